// trsm around a vendor's routine.
#pragma once

#include "ops/blas/gemm/vendor.hh"
#include "ops/blas/trsm/call.hh"
#include "vendor/repair_solve.hh"

namespace batchlas::vendor {

using ops::Trsm;

/// A solve as BLAS takes it.
struct TrsmOperands {
  GemmOperand a;
  AnyMatrix b;
  Side side;
  Uplo uplo;
};

/// `solve(context, call, operands)` overwrites their `b`, with the call's alpha, which is not 0, and its diagonal.
/// With `only_left`, row-major right-hand sides are copied, and not passed as a solve from the right.
template <class Library>
void trsm(Context& context, const Trsm& call, bool only_left, const auto& solve) {
  if (call.alpha.is_zero()) return scale_only<Library>(context, call.b, call.x, {});
  const bool right = !only_left && !is_column_major(call.x) && is_column_major(call.x.transposed());
  const auto turned = [&](const AnyMatrix& x) { return right ? x.transposed() : x; };
  const int64_t copied = (as_it_lies(turned(call.a), call.conjugate) ? 0 : item_bytes(call.a)) +
                         (call.unit ? copied_bytes(turned(call.x)) : item_bytes(call.x));
  // A call may be sized with null pointers, which are equal.
  const bool overwrites = !call.unit && (context.dry() || call.b.data == call.x.data);
  for_each_chunk(context, call.x.batch, Library::chunk_size(context, copied), [&](int64_t first, int64_t count) {
    const GemmOperand a = gemm_operand<Library>(context, turned(call.a).items(first, count), call.conjugate);
    const AnyMatrix x = turned(call.x).items(first, count);
    const AnyMatrix work = itself_or_scratch(context, x);
    const bool upper = (call.upper != right) != (a.trans != Transpose::NoTrans);
    const Triangle triangle{call.a.items(first, count), call.upper, call.unit, call.conjugate};
    const AnyMatrix b = call.b.items(first, count);
    const AnyMatrix kept = overwrites && is_column_major(x) ? scratch_like(context, b) : b;
    if (kept.data != b.data) Library::run(context, KeepSides{.triangle = triangle, .b = b, .kept = kept});
    transfer<Library>(context, {.from = turned(call.b).items(first, count), .to = work});
    solve(context, call, TrsmOperands{a, work, right ? Side::Right : Side::Left, upper ? Uplo::Upper : Uplo::Lower});
    repair_solutions<Library>(context, {.first = triangle,
                                        .b = kept,
                                        .x = turned(work),
                                        .alpha_real = call.alpha.real,
                                        .alpha_imag = call.alpha.imag});
    transfer<Library>(context, {.from = work, .to = x});
  });
}

}  // namespace batchlas::vendor
