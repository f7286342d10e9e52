// The family that calls a GPU vendor's routine for one matrix on each item.
#pragma once

#include "select/op.hh"

namespace batchlas::select {

/// A vendor's file registers its loop as the `VendorRoutine` of this type.
template <class Call>
struct ItemByItem : Call {};

template <class Call>
FamilyOf<Call> vendor_loop_family() {
  const Family inner = vendor_family<ItemByItem<Call>>();
  const auto can_run = [=](const Context& context, const Call& call, const Knobs& knobs) {
    const ItemByItem<Call> same{call};
    return inner.can_run(context, &same, knobs);
  };
  const auto run = [=](Context& context, const Call& call, const Knobs& knobs) {
    const ItemByItem<Call> same{call};
    inner.run(context, &same, knobs);
  };
  FamilyOf<Call> loop = family<Call>("vendor_loop", FamilyKind::Vendor, {}, can_run, run);
  loop.linked = inner.linked;
  return loop;
}

}  // namespace batchlas::select
