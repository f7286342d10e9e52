// gemm around a vendor's routine, which takes column-major operands and their transposes.
#pragma once

#include <optional>

#include "ops/blas/gemm/call.hh"
#include "select/op.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Gemm;

/// An operand as BLAS takes it.
struct GemmOperand {
  AnyMatrix stored;
  Transpose trans = Transpose::NoTrans;
};

/// The operand as BLAS can take it in place, or nothing if it must be copied first. BLAS conjugates only what it
/// transposes.
inline std::optional<GemmOperand> as_it_lies(const AnyMatrix& a, bool conjugate) {
  if (!conjugate && is_column_major(a)) return GemmOperand{a};
  if (!is_column_major(a.transposed())) return std::nullopt;
  return GemmOperand{a.transposed(), conjugate ? Transpose::ConjTrans : Transpose::Trans};
}

template <class Library>
GemmOperand gemm_operand(Context& context, const AnyMatrix& a, bool conjugate) {
  if (const auto operand = as_it_lies(a, conjugate)) return *operand;
  const AnyMatrix copy = scratch_like(context, a);
  transfer<Library>(context, {.from = a, .to = copy, .conjugate = conjugate});
  return {copy};
}

/// out = beta c, for a product whose depth is 0.
template <class Library>
void scale_only(Context& context, const AnyMatrix& c, const AnyMatrix& out, ops::Coefficient beta) {
  if (!beta.is_zero()) transfer<Library>(context, {.from = c, .to = out});
  if (beta.real != 1 || beta.imag != 0) Library::run(context, Multiply{.a = out, .real = beta.real, .imag = beta.imag});
}

/// `multiply(context, call, a, b, c)` updates `c`, with the call's alpha and beta and a depth that is not 0.
template <class Library>
void gemm(Context& context, Gemm call, const auto& multiply) {
  if (!is_column_major(call.out) && is_column_major(call.out.transposed())) {
    call = {call.transposed()};
  }
  if (call.a.cols == 0) return scale_only<Library>(context, call.c, call.out, call.beta);
  const bool direct = is_column_major(call.out);
  const int64_t copied = (as_it_lies(call.a, call.conjugate_a) ? 0 : item_bytes(call.a)) +
                         (as_it_lies(call.b, call.conjugate_b) ? 0 : item_bytes(call.b)) +
                         (direct ? 0 : item_bytes(call.out));
  for_each_chunk(context, call.out.batch, Library::chunk_size(context, copied), [&](int64_t first, int64_t count) {
    const GemmOperand a = gemm_operand<Library>(context, call.a.items(first, count), call.conjugate_a);
    const GemmOperand b = gemm_operand<Library>(context, call.b.items(first, count), call.conjugate_b);
    const AnyMatrix out = call.out.items(first, count);
    const AnyMatrix c = itself_or_scratch(context, out);
    if (!call.beta.is_zero()) transfer<Library>(context, {.from = call.c.items(first, count), .to = c});
    multiply(context, call, a, b, c);
    transfer<Library>(context, {.from = c, .to = out});
  });
}

}  // namespace batchlas::vendor
