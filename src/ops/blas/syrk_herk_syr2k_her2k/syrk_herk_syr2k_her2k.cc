// The rank-k updates: syrk, herk, syr2k and her2k. An upper triangle is the lower one of the transpose.
#include "batchlas/ops/syrk.hh"

#include "batchlas/ops/her2k.hh"
#include "batchlas/ops/herk.hh"
#include "batchlas/ops/syr2k.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/syrk_herk_syr2k_her2k/call.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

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
  definition.families.push_back(ragged_too(gpu_family<StructuredProduct>("direct", update_direct)));
  return definition;
}

const auto& syrk_op = define_op<StructuredProduct>(one_factor_op("syrk"));
const auto& herk_op = define_op<StructuredProduct>(one_factor_op("herk"));
const auto& syr2k_op = define_op<StructuredProduct>(structured_op("syr2k"));
const auto& her2k_op = define_op<StructuredProduct>(structured_op("her2k"));

}  // namespace

template <>
const Operation& select::operation_for<Herk>() {
  return herk_op;
}

Event erased::syrk(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const SyrkOptions& options,
                   Workspace workspace) {
  return submit(syrk_op, queue, workspace, checked<Form::Symmetric, SyrkOptions>, a, c, options);
}

std::size_t erased::syrk_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const SyrkOptions& options) {
  return buffer_size(syrk_op, queue, checked<Form::Symmetric, SyrkOptions>, a, c, options);
}

Event erased::herk(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const HerkOptions& options,
                   Workspace workspace) {
  return submit(herk_op, queue, workspace, checked<Form::Hermitian, HerkOptions>, a, c, options);
}

std::size_t erased::herk_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const HerkOptions& options) {
  return buffer_size(herk_op, queue, checked<Form::Hermitian, HerkOptions>, a, c, options);
}

Event erased::syr2k(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
                    const Syr2kOptions& options, Workspace workspace) {
  return submit(syr2k_op, queue, workspace, checked_pair<Form::Symmetric, Syr2kOptions>, a, b, c, options);
}

std::size_t erased::syr2k_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
                                      const Syr2kOptions& options) {
  return buffer_size(syr2k_op, queue, checked_pair<Form::Symmetric, Syr2kOptions>, a, b, c, options);
}

Event erased::her2k(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
                    const Her2kOptions& options, Workspace workspace) {
  return submit(her2k_op, queue, workspace, checked_pair<Form::Hermitian, Her2kOptions>, a, b, c, options);
}

std::size_t erased::her2k_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
                                      const Her2kOptions& options) {
  return buffer_size(her2k_op, queue, checked_pair<Form::Hermitian, Her2kOptions>, a, b, c, options);
}

}  // namespace batchlas
