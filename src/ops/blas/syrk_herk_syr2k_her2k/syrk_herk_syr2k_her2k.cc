// The rank-k updates: syrk, herk, syr2k and her2k. An upper triangle is the lower one of the transpose.
#include "batchlas/ops/syrk.hh"

#include "batchlas/ops/her2k.hh"
#include "batchlas/ops/herk.hh"
#include "batchlas/ops/syr2k.hh"
#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/syrk_herk_syr2k_her2k/call.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

/// `b` is null for an update with one factor.
StructuredProduct checked_update(runtime::Arguments& arguments, Form kind, const AnyMatrix& a, const AnyMatrix* b,
                                 const AnyMatrix& c, const SyrkOptions& options) {
  arguments.lead("C", c);
  const bool hermitian = kind == Form::Hermitian && is_complex(c.dtype);
  const bool flip = arguments.flag("trans", options.trans) != Transpose::NoTrans;
  const Transpose transposed = hermitian ? Transpose::ConjTrans : Transpose::Trans;
  if (flip && is_complex(c.dtype) && options.trans != transposed) {
    runtime::reject("{}: trans must be NoTrans or {} for complex items", arguments.op(),
                    hermitian ? "ConjTrans" : "Trans");
  }
  const auto scalar = [&](const char* name, Number number, bool real) {
    return coefficient(real ? arguments.real_scalar(name, number) : arguments.scalar(name, number));
  };
  const int64_t n = c.rows;
  const int64_t k = flip ? a.rows : a.cols;
  const runtime::Shape shape{flip ? k : n, flip ? n : k};
  const StructuredProduct::Terms terms{.a = arguments.input("A", a, shape),
                                       .b = b == nullptr ? AnyMatrix{} : arguments.input("B", *b, shape),
                                       .c = c,
                                       .out = arguments.updated("C", c, options.out, {n, n}),
                                       .alpha = scalar("alpha", options.alpha, hermitian && b == nullptr),
                                       .uplo = arguments.flag("uplo", options.uplo),
                                       .trans = flip ? transposed : Transpose::NoTrans};
  const int64_t depth = terms.alpha.is_zero() ? 0 : k;
  const auto tall = [&](const AnyMatrix& x) { return (flip ? x.transposed() : x).block(0, 0, n, depth); };
  Product product{.a = tall(a),
                  .b = tall(b == nullptr ? a : *b).transposed(),
                  .c = c,
                  .out = terms.out,
                  .alpha = depth == 0 ? Coefficient{} : terms.alpha,
                  .beta = scalar("beta", options.beta, hermitian),
                  .conjugate_a = hermitian && flip,
                  .conjugate_b = hermitian && !flip};
  if (options.uplo == Uplo::Upper) product = product.transposed();
  product.result = hermitian ? Form::Hermitian : Form::Symmetric;
  product.twofold = b != nullptr;
  return {product, terms};
}

template <Form Kind, class Options>
StructuredProduct checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c,
                          const Options& options) {
  return checked_update(arguments, Kind, a, nullptr, c,
                        {options.alpha, options.beta, options.uplo, options.trans, options.out});
}

template <Form Kind, class Options>
StructuredProduct checked_pair(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b,
                               const AnyMatrix& c, const Options& options) {
  return checked_update(arguments, Kind, a, &b, c,
                        {options.alpha, options.beta, options.uplo, options.trans, options.out});
}

Op<StructuredProduct>::Definition one_factor_op(std::string name) {
  auto definition = structured_op(std::move(name));
  definition.families.push_back(revised(2, ragged_too(gpu_family<StructuredProduct>("direct", update_direct))));
  return definition;
}

const auto& syrk_op = define_op<StructuredProduct>(one_factor_op("syrk"));
const auto& herk_op = define_op<StructuredProduct, Herk>(one_factor_op("herk"));
const auto& syr2k_op = define_op<StructuredProduct>(structured_op("syr2k"));
const auto& her2k_op = define_op<StructuredProduct, Her2k>(structured_op("her2k"));

const Described syrk_description(
    erased::syrk, syrk<Complex>, syrk_op, checked<Form::Symmetric, SyrkOptions>,
    {.summary = {.does = "Symmetric update of rank k", .cuda = "A loop of `syrk`", .cpu = "`syrk`"},
     .operands = {input("a"), "c"},
     .c = "uplo trans n k alpha a[n,k]^trans beta c[n]"});

const Described herk_description(
    erased::herk, herk<Complex>, herk_op, checked<Form::Hermitian, HerkOptions>,
    {.summary = {.does = "Hermitian update of rank k", .cuda = "A loop of `herk`", .cpu = "`herk`"},
     .operands = {input("a"), "c"},
     .c = "uplo trans n k alpha:real a[n,k]^trans beta:real c[n]"});

const Described syr2k_description(
    erased::syr2k, syr2k<Complex>, syr2k_op, checked_pair<Form::Symmetric, Syr2kOptions>,
    {.summary = {.does = "Symmetric update of rank 2k", .cuda = "A loop of `syr2k`", .cpu = "`syr2k`"},
     .operands = {input("a"), input("b"), "c"},
     .c = "uplo trans n k alpha a[n,k]^trans b[n,k]^trans beta c[n]"});

const Described her2k_description(
    erased::her2k, her2k<Complex>, her2k_op, checked_pair<Form::Hermitian, Her2kOptions>,
    {.summary = {.does = "Hermitian update of rank 2k", .cuda = "A loop of `her2k`", .cpu = "`her2k`"},
     .operands = {input("a"), input("b"), "c"},
     .c = "uplo trans n k alpha a[n,k]^trans b[n,k]^trans beta:real c[n]"});

}  // namespace

constinit decltype(erased::syrk) erased::syrk{syrk_description};
constinit decltype(erased::herk) erased::herk{herk_description};
constinit decltype(erased::syr2k) erased::syr2k{syr2k_description};
constinit decltype(erased::her2k) erased::her2k{her2k_description};

}  // namespace batchlas
