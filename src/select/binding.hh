// For a driver whose shortcut makes calls that a pinned route may refuse.
#pragma once

#include <algorithm>

#include "batchlas/settings.hh"
#include "select/choose.hh"

namespace batchlas::select {

/// Whether one of these ops is pinned to a family, so that a call which that family refuses would throw.
inline bool binds_any(const Context& context, std::initializer_list<std::string_view> ops) {
  return std::ranges::any_of(ops, [&](std::string_view op) {
    if (ScopedPin::find(op) == nullptr && !context.settings().routes.contains(op)) return false;
    const std::string_view pin = pin_of(context, find_operation(op));
    return !pin.empty() && pin != "native" && pin != "vendor";
  });
}

}  // namespace batchlas::select
