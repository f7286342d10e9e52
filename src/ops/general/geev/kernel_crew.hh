// The general eigenproblem is written once, for any crew: whoever works on an item, and on the items in step with it.
// Loop bounds are `int` and the same for all of those. What differs between items is a crew's `Index` or a mask.
//
//   steps, steps_down, along   a loop in order; `along` is for a short body
//   assign                     sets `place(i)` to `value(i)`, which reads no other place
//   share, once                a loop that is dealt to the item's lanes, and a step that one of them takes
//   sync, sum, max             over the item's lanes
//   any, most, least           over the items in step; all lanes of an item pass the same value
//   at                         calls `visit(k, mask)` so that each item sees its own index once
#pragma once

#include <type_traits>
#include <utility>

#include "batchlas/device/detail/scaling.hh"
#include "batchlas/gpu/entries.hh"

namespace batchlas::device {

/// The loops of a crew whose matrices are in memory.
struct RolledLoops {
  static constexpr bool unrolled = false;

  template <class Body>
  BATCHLAS_DEVICE static void steps(int begin, int end, const Body& body) {
    BATCHLAS_ROLLED
    for (int i = begin; i < end; ++i) body(i);
  }
  template <class Body>
  BATCHLAS_DEVICE static void steps_down(int end, const Body& body) {
    BATCHLAS_ROLLED
    for (int i = end - 1; i >= 0; --i) body(i);
  }
  template <class Body>
  BATCHLAS_DEVICE static void along(int begin, int end, const Body& body) {
    BATCHLAS_UNROLL_BY(4)
    for (int i = begin; i < end; ++i) body(i);
  }
};

/// The lanes of a group on one item in memory: a team, a block or a CPU thread. The teams of a subgroup are in step.
template <class Group>
class Crew : public RolledLoops {
 public:
  using Index = int;

  BATCHLAS_DEVICE explicit Crew(Group& group) : group_(group) {}

  BATCHLAS_DEVICE int lane() const { return group_.lane(); }
  BATCHLAS_DEVICE int size() const { return group_.size(); }

  template <class Body>
  BATCHLAS_DEVICE void share(int begin, int end, const Body& body) const {
    BATCHLAS_ROLLED
    for (int i = begin + group_.lane(); i < end; i += group_.size()) body(i);
  }

  template <class Body>
  BATCHLAS_DEVICE void once(const Body& body) const {
    if (group_.lane() == 0) body();
  }

  /// The compiler cannot move a load above a store, so this takes several values before it stores the first.
  template <class Place, class Value>
  BATCHLAS_DEVICE static void assign(int begin, int end, const Place& place, const Value& value) {
    BATCHLAS_ROLLED
    for (; begin + 4 <= end; begin += 4) {
      const decltype(value(0)) values[] = {value(begin), value(begin + 1), value(begin + 2), value(begin + 3)};
      BATCHLAS_UNROLL
      for (int i = 0; i < 4; ++i) place(begin + i) = values[i];
    }
    steps(begin, end, [&](int i) { place(i) = value(i); });
  }

  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const {
    if constexpr (requires { group_.sync(line); }) {
      group_.sync(line);
    } else {
      group_.sync();
    }
  }
  template <class X>
  BATCHLAS_DEVICE X sum(X value) const {
    return group_.sum(value);
  }
  template <class X>
  BATCHLAS_DEVICE X max(X value) const {
    return group_.max(value);
  }

  BATCHLAS_DEVICE bool any(bool vote) const {
    if constexpr (in_step) {
      return group_.any_in_subgroup(vote);
    } else {
      return vote;
    }
  }
  /// No item's value is beyond `bound`.
  BATCHLAS_DEVICE int most(int value, int bound) const {
    while (in_step && !any(value == bound)) --bound;
    return in_step ? bound : value;
  }
  BATCHLAS_DEVICE int least(int value, int bound) const { return -most(-value, -bound); }

  template <class Visit>
  BATCHLAS_DEVICE static void at(int index, int /*begin*/, int /*end*/, const Visit& visit) {
    visit(index, true);
  }

 private:
  static constexpr bool in_step = requires(Group& group) { group.any_in_subgroup(true); };

  Group& group_;
};

/// A crew with one lane for an item, which cannot index its matrices by an `Index`: they are registers or SIMD packs.
template <class Loops, class IndexType>
struct SoleLane : Loops {
  using Index = IndexType;

  template <class Body>
  BATCHLAS_DEVICE static void share(int begin, int end, const Body& body) {
    Loops::steps(begin, end, body);
  }
  template <class Body>
  BATCHLAS_DEVICE static void once(const Body& body) {
    body();
  }
  template <class Place, class Value>
  BATCHLAS_DEVICE static void assign(int begin, int end, const Place& place, const Value& value) {
    Loops::steps(begin, end, [&](int i) { place(i) = value(i); });
  }

  BATCHLAS_DEVICE static void sync() {}
  template <class X>
  BATCHLAS_DEVICE static X sum(X value) {
    return value;
  }
  template <class X>
  BATCHLAS_DEVICE static X max(X value) {
    return value;
  }

  template <class Mask>
  BATCHLAS_DEVICE static bool any(Mask vote) {
    using device::any;
    return any(vote);
  }
  BATCHLAS_DEVICE static int most(Index value, int bound) {
    if constexpr (__is_same(Index, int)) {
      return value;
    } else {
      while (!any(value == Index(bound))) --bound;
      return bound;
    }
  }
  BATCHLAS_DEVICE static int least(Index value, int bound) { return -most(-value, -bound); }

  template <class Visit>
  BATCHLAS_DEVICE static void at(Index index, int begin, int end, const Visit& visit) {
    Loops::steps(begin, end, [&](int k) {
      if (any(index == Index(k))) visit(k, index == Index(k));
    });
  }
};

template <class Crew>
using MaskFor = decltype(typename Crew::Index{} == typename Crew::Index{});

template <class Matrix>
using EntryOf = std::remove_cvref_t<decltype(std::declval<Matrix&>()(0, 0))>;

/// Calls `visit(row, col)` over a square. Neighbouring lanes take neighbours in the memory of `layout`.
template <class Crew, class Visit>
BATCHLAS_DEVICE void share_square(const Crew& crew, int n, const AnyMatrix& layout, const Visit& visit) {
  const bool by_rows = !Crew::unrolled && layout.lies_by_rows();
  crew.steps(0, n, [&](int line) { crew.share(0, n, [&](int k) { visit(by_rows ? line : k, by_rows ? k : line); }); });
}

/// A crew's way to its one item in the operands. Beyond the item's order it reads zeros and writes nothing.
struct OneItem {
  int64_t item;
  int order;
  bool exists = true;

  template <class T>
  BATCHLAS_DEVICE T get(const AnyMatrix& a, int row, int col) const {
    return row < order && col < order ? gpu::load(gpu::address<T>(a, {row, col, item})) : T{};
  }
  template <class T>
  BATCHLAS_DEVICE void put(bool wanted, const AnyMatrix& a, int row, int col, T value) const {
    if (!wanted || row >= order || col >= order) return;
    T* const entry = gpu::address<T>(a, {row, col, item});
    // The stores of neighbouring threads lie apart, so each instruction is a transaction for each thread.
    if (is_complex_v<T> && reinterpret_cast<uintptr_t>(a.data) % sizeof(T) != 0) return gpu::store(entry, value);
    *entry = value;
  }
  /// `list` may be null.
  BATCHLAS_DEVICE void report(int32_t* list, int value) const {
    if (list != nullptr && exists) list[item] = value;
  }
};

}  // namespace batchlas::device
