// getrf around a vendor's routine.
#pragma once

#include "ops/lu/getrf/call.hh"
#include "ops/lu/getrf/kernel_range.hh"
#include "passes/run_groups.hh"
#include "vendor/repair_lu.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Getrf;

/// `factor(context, a, pivots, info)` works in place. `trusts_zero_pivots` is for a routine that goes on properly after
/// one.
template <class Library>
void getrf(Context& context, const Getrf& call, bool trusts_zero_pivots, const auto& factor) {
  // A repair needs the input. A call may be sized with null pointers, so the sizing walk always takes the scratch.
  const bool direct = !context.dry() && call.a.data != call.out.data && is_aligned(call.out);
  // The factors of a singular item do not matter if they are to become NaN.
  const bool spares_singular = trusts_zero_pivots || call.fill;
  // Only a determinant has factors that are not a user's, and no status.
  const bool ends_at_zero = call.info == nullptr && !call.checks_range && !call.fill;
  const int64_t chunk = Library::chunk_size(context, item_bytes(call.a));
  for_each_chunk(context, call.a.batch, chunk, [&](int64_t first, int64_t count) {
    const AnyMatrix out = call.out.items(first, count);
    const AnyMatrix work = direct ? itself_or_scratch(context, out) : scratch_like(context, out);
    int32_t* info = integers_or_scratch(context, call.info, first, count);
    int32_t* pivots = context.dry() ? nullptr : call.pivots + first * std::min(out.rows, out.cols);
    transfer<Library>(context, {.from = call.a.items(first, count), .to = work});
    const AnyMatrix sizes = column_sizes<Library>(context, work);
    factor(context, work, pivots, info);
    Library::run(context, RepairLu{.input = call.a.items(first, count),
                                   .sizes = sizes,
                                   .factors = work,
                                   .pivots = pivots,
                                   .info = info,
                                   .trusts_zero_pivots = spares_singular,
                                   .ends_at_zero = ends_at_zero});
    Library::run(context, CheckDiagonal{.factor = work,
                                        .info = info,
                                        .pivots = pivots,
                                        .sizes = column_sizes<Library>(context, work),
                                        .from_zero = call.from_zero});
    if (call.checks_range) {
      passes::run_groups(context, ops::CheckMultipliers{.a = call.a.items(first, count),
                                                        .factors = work,
                                                        .pivots = pivots,
                                                        .first_row = call.from_zero ? 0 : 1,
                                                        .info = info,
                                                        .fill = false});
    }
    transfer<Library>(context, {.from = work,
                                .to = out,
                                .info = call.fill ? info : nullptr,
                                .failed = Transfer::Failed::Nan,
                                .only_failed = call.fill && work.data == out.data});
  });
}

}  // namespace batchlas::vendor
