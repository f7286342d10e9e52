// A way for a layer above the ops to take some of their public calls before a family is chosen.
#pragma once

#include "select/context.hh"

namespace batchlas::select {

/// One at namespace scope registers itself. It is not asked about a call that is pinned, ragged or reproducible, nor
/// about one that a driver makes.
class Shortcut {
 public:
  /// `Take(context, call)` either runs the call, as a driver would, or does nothing and returns false.
  template <class Call, auto Take, class Tag = Call>
  static Shortcut of() noexcept {
    return {operation_for<Tag>,
            [](Context& context, const void* call) { return Take(context, *static_cast<const Call*>(call)); }};
  }
  Shortcut(const Shortcut&) = delete;
  Shortcut& operator=(const Shortcut&) = delete;
  ~Shortcut() = default;

  /// Whether the op's shortcut, if it has one, has run the call.
  static bool took(Context& context, const Operation& operation, const void* call) {
    for (const Shortcut* each = newest; each != nullptr; each = each->older_) {
      if (each->operation_ == &operation) return each->take_(context, call);
    }
    return false;
  }

 private:
  using Taker = bool(Context&, const void*);

  Shortcut(const Operation* const& operation, Taker* take) noexcept
      : operation_(operation), take_(take), older_(std::exchange(newest, this)) {}

  static inline const Shortcut* newest = nullptr;

  const Operation* const& operation_;  ///< It is set once the op has been defined, which may be later.
  Taker* take_;
  const Shortcut* older_;
};

}  // namespace batchlas::select
