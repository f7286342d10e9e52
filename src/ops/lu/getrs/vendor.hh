// A solve with factors around a vendor's routines.
#pragma once

#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/kernel_checks.hh"
#include "passes/run.hh"
#include "vendor/repair_solve.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Solve;

/// Both routines overwrite `b` with the solution: `cholesky(context, l, b)`, and `lu(context, trans, lu, pivots, b)`.
/// They get copies, which they may spoil.
template <class Library>
void solve(Context& context, const Solve& call, const auto& cholesky, const auto& lu) {
  using passes::Move, passes::run_pass, passes::TracePivots;
  const int64_t n = call.order();
  const int64_t chunk = Library::chunk_size(context, item_bytes(call.factors) + item_bytes(call.x));
  for_each_chunk(context, call.x.batch, chunk, [&](int64_t first, int64_t count) {
    const AnyMatrix x = call.x.items(first, count);
    const AnyMatrix given = call.factors.items(first, count);
    int32_t* const info = integers_or_scratch(context, call.info, first, count);
    if (call.checks) run_pass(context, passes::CheckDiagonal{.factor = given, .info = info});
    // The transpose of an upper Cholesky factor is the lower factor of the conjugate system.
    const bool conjugate = call.cholesky && call.transposed();
    const AnyMatrix b = scratch_like(context, x);
    call.b.given() ? transfer<Library>(context, {.from = call.b.items(first, count), .to = b, .conjugate = conjugate})
                   : run_pass(context, Move{.to = b});
    const AnyMatrix sides = call.b.items(first, count);
    int32_t* const pivots = call.cholesky ? nullptr : integers_or_scratch(context, nullptr, 0, count * n);
    const int32_t* const given_pivots = context.dry() || call.cholesky ? nullptr : call.pivots + first * n;
    if (call.cholesky) {
      const AnyMatrix lower = scratch_like(context, given);
      run_pass(context, Move{.from = call.first().held.items(first, count), .to = lower, .portion = Portion::Lower});
      cholesky(context, lower, b);
    } else {
      run_pass(
          context,
          TracePivots{
              .factors = given, .pivots = given_pivots, .first_row = call.first_row, .copy = pivots, .copy_stride = n});
      lu(context, call.trans, column_major<Library>(context, given), pivots, b);
    }
    transfer<Library>(context, {.from = b, .to = b, .conjugate = conjugate});
    const auto [lower, lower_unit, lower_conjugate] = call.first();
    const auto [upper, upper_unit, upper_conjugate] = call.second();
    repair_solutions<Library>(context,
                              {.first = {lower.items(first, count), false, lower_unit, lower_conjugate},
                               .second = {upper.transposed().items(first, count), true, upper_unit, upper_conjugate},
                               .b = sides,
                               .x = b,
                               .pivots = pivots,
                               .exchanges_last = call.exchanges_last()});
    if (call.info != nullptr) {
      const AnyMatrix telling = call.exchanges_last() ? b : b.block(0, 0, 1, b.cols);
      run_pass(context, ops::CheckSolution{
                            .b = sides, .x = telling, .info = info, .factors = call.checks ? given : AnyMatrix{}});
    }
    transfer<Library>(context, {.from = b,
                                .to = x,
                                .info = call.checks ? info : (call.failed == nullptr ? nullptr : call.failed + first),
                                .failed = call.in_place ? Transfer::Failed::Nothing : Transfer::Failed::Nan});
    if (call.checks_pivots()) {
      run_pass(context,
               ops::FailBadPivots{
                   .factors = given, .pivots = given_pivots, .first_row = call.first_row, .x = x, .info = info});
    }
  });
}

}  // namespace batchlas::vendor
