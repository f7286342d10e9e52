// symm, hemm, trmm and the rank-k updates around a vendor's routines.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "vendor/dispatch.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Form;
using ops::StructuredProduct;

/// The call on the transposes of all its terms.
inline StructuredProduct with_terms_transposed(StructuredProduct call) {
  StructuredProduct::Terms& terms = call.terms;
  for (AnyMatrix* term : {&terms.a, &terms.b, &terms.c, &terms.out}) *term = term->transposed();
  terms.side = terms.side == Side::Left ? Side::Right : Side::Left;
  terms.uplo = terms.uplo == Uplo::Lower ? Uplo::Upper : Uplo::Lower;
  if (call.result == Form::General) return call;
  const bool hermitian = call.result == Form::Hermitian;
  const Transpose flipped = hermitian ? Transpose::ConjTrans : Transpose::Trans;
  terms.trans = terms.trans == Transpose::NoTrans ? flipped : Transpose::NoTrans;
  if (hermitian) terms.alpha.imag = -terms.alpha.imag;
  return call;
}

/// Calls the one of `Routines` that `call` needs on item `index`. Each takes `leading_argument` and then those of BLAS,
/// but a `trmm` that is not in place takes both B and C.
template <class Routines>
auto structured_item(const StructuredProduct& call, int64_t index, const auto& leading_argument) {
  const StructuredProduct::Terms& terms = call.terms;
  const AnyMatrix& a = terms.a;
  const AnyMatrix& b = terms.b;
  const AnyMatrix& c = terms.out;
  const DType type = c.dtype;
  const Coefficient alpha(type, terms.alpha.real, terms.alpha.imag);
  const Coefficient beta(type, call.beta.real, call.beta.imag);
  const auto side = Routines::side(terms.side);
  const auto uplo = Routines::triangle(terms.uplo);
  const auto trans = Routines::transposition(terms.trans, type);
  const auto square = [&](auto forms) {
    return forms(type, leading_argument, side, uplo, c.rows, c.cols, alpha, item(a, index), leading(a), item(b, index),
                 leading(b), beta, item(c, index), leading(c));
  };
  const auto update = [&](auto forms, const auto&... second) {
    return forms(type, leading_argument, uplo, trans, c.rows, call.a.cols, alpha, item(a, index), leading(a), second...,
                 beta, item(c, index), leading(c));
  };
  if (call.form == Form::Symmetric) return square(Routines::symm);
  if (call.form == Form::Hermitian) return square(Routines::hemm);
  if (call.form != Form::General) {
    const auto triangular = [&](const auto&... source) {
      return Routines::trmm(type, leading_argument, side, uplo, trans, Routines::diagonal(call.unit), c.rows, c.cols,
                            alpha, item(a, index), leading(a), source..., item(c, index), leading(c));
    };
    if constexpr (Routines::trmm_in_place) {
      return triangular();
    } else {
      return triangular(item(b, index), leading(b));
    }
  }
  const bool adjoint = call.result == Form::Hermitian;
  if (!call.twofold) return adjoint ? update(Routines::herk) : update(Routines::syrk);
  return adjoint ? update(Routines::her2k, item(b, index), leading(b))
                 : update(Routines::syr2k, item(b, index), leading(b));
}

inline Refusal depth_refusal(const StructuredProduct& call) {
  return call.a.cols == 0 ? "some libraries read the factors even when there is nothing to add" : nullptr;
}

/// `multiply(context, call)` gets terms that are column-major, and updates their `out`.
template <class Library, class Routines>
void structured_product(Context& context, const StructuredProduct& given, const auto& multiply) {
  const StructuredProduct call = is_column_major(given.terms.out) ? given : with_terms_transposed(given);
  const StructuredProduct::Terms& terms = call.terms;
  const bool overwrites_b = call.form >= Form::Lower && Routines::trmm_in_place;
  const Part part = call.result == Form::General ? Part::All : triangle(terms.uplo);
  const bool hermitian = call.result == Form::Hermitian;
  const int64_t copied = copied_bytes(terms.a) + copied_bytes(terms.b) + copied_bytes(terms.out);
  for_each_chunk(context, terms.out.batch, Library::chunk_size(context, copied), [&](int64_t first, int64_t count) {
    const AnyMatrix out = terms.out.items(first, count);
    StructuredProduct staged = call;
    staged.terms.a = column_major<Library>(context, terms.a.items(first, count));
    if (terms.b.given() && !overwrites_b) staged.terms.b = column_major<Library>(context, terms.b.items(first, count));
    staged.terms.out = itself_or_scratch(context, out);
    if (overwrites_b || !call.beta.is_zero()) {
      const AnyMatrix old = (overwrites_b ? terms.b : terms.c).items(first, count);
      transfer<Library>(context, {.from = old, .to = staged.terms.out, .part = part, .hermitian = hermitian});
    }
    multiply(context, staged);
    transfer<Library>(context, {.from = staged.terms.out, .to = out, .part = part, .hermitian = hermitian});
  });
}

}  // namespace batchlas::vendor
