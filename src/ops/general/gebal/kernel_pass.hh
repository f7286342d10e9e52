#pragma once

#include "ops/general/gebal/call.hh"
#include "ops/general/gebal/kernel_balance.hh"
#include "passes/group_pass.hh"

namespace batchlas::ops {

/// Balances a copy of each item in the group's local memory.
struct BalanceItems {
  static constexpr const char* name = "balance";
  static constexpr bool real_only = false;

  Gebal call;

  passes::GroupNeeds needs() const {
    const int64_t n = call.order();
    return {call.dtype(), call.a.batch, n, 12 * n * n,
            device::balancing_room(call.dtype(), n | 1, n) * size_of(call.dtype())};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using namespace device;
    using R = RealOf<T>;
    const Crew crew(group);
    const auto n = static_cast<int>(call.a.rows_of(item));
    const OneItem items{item, n};
    BalancingRoom<T> room(group.template local_memory<T>(), n | 1, n);
    const Balancing<T, Crew<Group>, OneItem, BalancingRoom<T>> balanced(crew, items, room, call.a, n, call.permutes,
                                                                        call.scales);
    const R nan = Constants<R>::nan;
    const bool for_driver = call.unit.given();
    const bool kept = balanced.finite || for_driver;
    const R unit = for_driver ? balanced.normalise() : 1;
    if (!for_driver && call.scales) {
      // An entry may have underflowed between the steps, so each is scaled again at once.
      share_square(crew, n, call.a, [&](int i, int j) {
        const T entry = items.template get<T>(call.a, room.source[i], room.source[j]);
        const R up = room.scale[j];
        const R down = 1 / room.scale[i];
        room.h(i, j) = (up < 1) == (down < 1) ? entry * up * down : entry * (up * down);
      });
      crew.sync();
    }
    share_square(crew, n, call.balanced,
                 [&](int i, int j) { items.put(true, call.balanced, i, j, kept ? room.h(i, j) : make<T>(nan, nan)); });
    crew.share(0, n, [&](int i) {
      items.put(call.scale.given(), call.scale, i, 0, kept ? room.scale[i] : nan);
      call.permutation[item * call.order() + i] = room.source[i] + 1;
    });
    crew.once([&] {
      if (for_driver) *call.unit.item<R>(item) = balanced.finite ? unit : nan;
      items.report(call.low, balanced.low + 1);
      items.report(call.high, balanced.high + 1);
      items.report(call.info, balanced.finite ? 0 : -1);
    });
  }
};

}  // namespace batchlas::ops
