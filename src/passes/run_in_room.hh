// Runs a group pass whose local memory grows with the square of the order.
#pragma once

#include "passes/alone.hh"
#include "passes/run_groups.hh"

namespace batchlas::passes {

/// The pass has `bytes()` for each item, and works in `room` if that is set. A CPU's thread would keep a large local
/// memory after the call, so that comes from the call's scratch instead.
template <class Pass>
void run_in_room(select::Context& context, Pass pass) {
  constexpr int64_t most_local_bytes = 4 << 20;
  if (context.device().is_gpu() && pass.bytes() <= AloneGroup::most_bytes) {
    const Alone<Pass> alone{pass, AnyMatrix::packed(nullptr, pass.needs().dtype, 1, 1, pass.needs().items)};
    return context.step(Pass::name, [&] { run_on_gpu(context.stream(), alone); });
  }
  const select::Context::Scope scope(context);
  if (!context.device().is_gpu() && pass.bytes() > most_local_bytes)
    pass.room = static_cast<char*>(context.scratch(static_cast<std::size_t>(pass.bytes() * pass.needs().items)));
  run_groups(context, pass);
}

}  // namespace batchlas::passes
