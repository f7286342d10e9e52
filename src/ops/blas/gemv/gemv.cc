#include "batchlas/ops/gemv.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/gemv/call.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Gemv checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& x, const AnyMatrix& y,
             const GemvOptions& options) {
  arguments.lead("y", y);
  const bool flip = arguments.flag("transA", options.transA) != Transpose::NoTrans;
  const int64_t m = y.rows;
  const int64_t k = flip ? a.rows : a.cols;
  arguments.input("A", a, {flip ? k : m, flip ? m : k});
  arguments.input("x", x, {k, 1});
  const Coefficient alpha = k == 0 ? Coefficient{} : coefficient(arguments.scalar("alpha", options.alpha));
  const int64_t depth = alpha.is_zero() ? 0 : k;
  return {{.a = (flip ? a.transposed() : a).block(0, 0, m, depth),
           .b = x.block(0, 0, depth, 1),
           .c = y,
           .out = arguments.updated("y", y, options.out, {m, 1}),
           .alpha = alpha,
           .beta = coefficient(arguments.scalar("beta", options.beta)),
           .conjugate_a = is_complex(y.dtype) && options.transA == Transpose::ConjTrans}};
}

const auto& gemv_op = define_op<Gemv>({
    .name = "gemv",
    .fields = {exact_key("type"), exact_key("transA"), log_key("m"), log_key("k"), log_key("batch")},
    .key =
        [](const Gemv& call) { return Key{call.dtype(), storage(call.a), call.out.rows, call.a.cols, call.out.batch}; },
    .families = {ragged_too(gpu_family<Gemv>("team", gemv_team, {{"lanes", {1, 2, 4, 8, 16, 32}}})),
                 gpu_family<Gemv>("chunks", gemv_chunks, {{"parts", {4, 1, 16}}}),
                 ragged_too(cpu_family<Gemv>("vectors", any_size, BATCHLAS_PER_ISA(gemv_vectors))),
                 cpu_family<Gemv, Product>("lanes", order_at_most<16>, BATCHLAS_PER_ISA(product_lanes)),
                 vendor_family<Gemv>()},
});

const Described gemv_description(
    erased::gemv, gemv<Complex>, gemv_op, checked,
    {.summary = {.does = "Matrix times vector", .cuda = "`gemvStridedBatched`", .cpu = "`gemv`"},
     .operands = {input("a"), input("x"), "y"},
     .options = {vectors("out")},
     .c = "transA m n alpha a[m,n] x[transA=='N'?n:m]:inc beta y[transA=='N'?m:n]:inc"});

}  // namespace

constinit decltype(erased::gemv) erased::gemv{gemv_description};

}  // namespace batchlas
