#include "batchlas/ops/gemm.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"

namespace batchlas {
namespace {

using ops::Gemm;
using namespace descriptions;
using namespace select;

Gemm checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
             const GemmOptions& options) {
  arguments.lead("C", c);
  const bool flip_a = arguments.flag("transA", options.transA) != Transpose::NoTrans;
  const bool flip_b = arguments.flag("transB", options.transB) != Transpose::NoTrans;
  arguments.flag("precision", options.precision, {Precision::Exact, Precision::TF32});
  const int64_t m = c.rows;
  const int64_t n = c.cols;
  const int64_t k = flip_a ? a.rows : a.cols;
  arguments.input("A", a, {flip_a ? k : m, flip_a ? m : k});
  arguments.input("B", b, {flip_b ? n : k, flip_b ? k : n});
  const std::complex<double> alpha = k == 0 ? 0 : arguments.scalar("alpha", options.alpha);
  const std::complex<double> beta = arguments.scalar("beta", options.beta);
  const int64_t depth = alpha == 0.0 ? 0 : k;
  return {{.a = (flip_a ? a.transposed() : a).block(0, 0, m, depth),
           .b = (flip_b ? b.transposed() : b).block(0, 0, depth, n),
           .c = c,
           .out = arguments.updated("C", c, options.out, {m, n}),
           .alpha = {alpha.real(), alpha.imag()},
           .beta = {beta.real(), beta.imag()},
           .conjugate_a = is_complex(c.dtype) && options.transA == Transpose::ConjTrans,
           .conjugate_b = is_complex(c.dtype) && options.transB == Transpose::ConjTrans,
           .precision = c.dtype == DType::F32 ? options.precision : Precision::Exact}};
}

const auto& gemm_op = define_op<Gemm>({
    .name = "gemm",
    .fields = {exact_key("type"), exact_key("ragged"), exact_key("precision"), exact_key("transA"), exact_key("transB"),
               log_key("m"), log_key("n"), log_key("k"), log_key("batch")},
    .key =
        [](const Gemm& call) {
          // Sizes on the result alone are how a driver leaves whole items out, and the others are then uniform.
          return Key{call.dtype(),         KeyValue::whether(call.a.ragged() || call.b.ragged()),
                     call.precision,       ops::storage(call.a),
                     ops::storage(call.b), call.out.rows,
                     call.out.cols,        call.a.cols,
                     call.out.batch};
        },
    .families = ops::product_families<Gemm>(),
});

const Described gemm_description(
    erased::gemm, gemm<Complex>, gemm_op, checked,
    {.summary = {.does = "Matrix product", .cuda = "`gemmStridedBatched`, or a loop of `gemm`", .cpu = "`gemm`"},
     .operands = {input("a"), input("b"), "c"},
     .c = "transA transB m n k alpha a[m,k]^transA b[k,n]^transB beta c[m,n]"});

}  // namespace

constinit decltype(erased::gemm) erased::gemm{gemm_description};

}  // namespace batchlas
