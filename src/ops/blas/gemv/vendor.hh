// gemv around a vendor's routine.
#pragma once

#include "ops/blas/gemm/vendor.hh"
#include "ops/blas/gemv/call.hh"

namespace batchlas::vendor {

using ops::Gemv;

/// `multiply(context, call, a, x, y)` updates `y`, with the call's alpha and beta and a depth that is not 0.
template <class Library>
void gemv(Context& context, const Gemv& call, const auto& multiply) {
  if (call.a.cols == 0) return scale_only<Library>(context, call.c, call.out, call.beta);
  const int64_t copied =
      (as_it_lies(call.a, call.conjugate_a) ? 0 : item_bytes(call.a)) + copied_bytes(call.b) + copied_bytes(call.out);
  for_each_chunk(context, call.out.batch, Library::chunk_size(context, copied), [&](int64_t first, int64_t count) {
    const GemmOperand a = gemm_operand<Library>(context, call.a.items(first, count), call.conjugate_a);
    const AnyMatrix x = column_major<Library>(context, call.b.items(first, count));
    const AnyMatrix out = call.out.items(first, count);
    const AnyMatrix y = itself_or_scratch(context, out);
    if (!call.beta.is_zero()) transfer<Library>(context, {.from = call.c.items(first, count), .to = y});
    multiply(context, call, a, x, y);
    transfer<Library>(context, {.from = y, .to = out});
  });
}

}  // namespace batchlas::vendor
