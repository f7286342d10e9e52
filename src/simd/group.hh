// The loop over a batch in groups, an item to a lane.
#pragma once

#include "simd/lookahead.hh"
#include "simd/pack.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Consecutive items. The lanes beyond `count` repeat the last item, so they compute and store the same bits as it.
struct Group {
  int64_t first;
  int count;
  Lookahead& ahead;  ///< Its unit of work is a pack that is loaded, finished or stored.
};

/// `parallel_for` with `body(begin, end, scratch)`.
template <class Body>
void for_each_range(const Loop& loop, const Body& body) {
  LoopBody* run = [](const void* closure, int64_t begin, int64_t end, void* scratch)
                      __attribute__((flatten)) { (*static_cast<const Body*>(closure))(begin, end, scratch); };
  parallel_for(loop, run, &body);
}

/// Calls `body(group, scratch)` over the batch, with `packs` uninitialised packs. A group takes roughly `cycles`.
template <class P, class Body>
void for_each_group(int64_t batch, int64_t cycles, int64_t packs, const Lookahead& lookahead, const Body& body) {
  constexpr int64_t width = width_of<P>;
  const Loop loop{(batch + width - 1) / width, cycles * parts<P> * parts<P>, packs * sizeof(P)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    Lookahead ahead = lookahead;
    for (int64_t first = begin * width; first < end * width; first += width) {
      ahead.start(first);
      body(Group{first, static_cast<int>(min(width, batch - first)), ahead}, static_cast<P*>(scratch));
    }
  });
}

/// Stands for an order that is known only at run time.
inline constexpr int any_order = 0;

template <int Order>
BATCHLAS_INLINE int order_or(int64_t n) {
  return Order == any_order ? static_cast<int>(n) : Order;
}

/// Whether a group takes so few instructions that its loads and stores are worth inlining.
template <int Order>
inline constexpr bool is_tiny = Order != any_order && Order <= 4;

/// The largest order that a factorisation has code of its own for. SSE2 is only a fallback.
#if defined(__x86_64__) && !defined(__AVX2__)
inline constexpr int largest_fixed_order = 3;
#else
inline constexpr int largest_fixed_order = 8;
#endif

/// The `Lookahead` for groups that each report `work`.
template <class P, int Order>
BATCHLAS_INLINE Lookahead lookahead_for(int64_t work) {
  return {width_of<P>, is_tiny<Order> ? 0 : work};
}

/// The length of an array with an element for each row.
template <int Order>
inline constexpr int capacity = Order == any_order ? max_order : Order;

/// Calls `function(Constant<n>)` if n is from 2 to `Largest`, and else `function(Constant<any_order>)`.
template <int Largest, class Function>
BATCHLAS_INLINE void with_order(int64_t n, const Function& function) {
  if constexpr (Largest < 2) {
    function(Constant<any_order>{});
  } else if (n == Largest) {
    function(Constant<Largest>{});
  } else {
    with_order<Largest - 1>(n, function);
  }
}

/// Calls `function(P{}, Constant<Order>)`. Real orders up to `Largest` get code of their own, free of loops.
template <int Largest, class Function>
BATCHLAS_INLINE void with_pack_and_order(DType type, int64_t n, const Function& function) {
  with_pack(type, [&]<class P>(P) {
    with_order<(is_complex_v<P> ? 0 : Largest)>(n, [&](auto order) { function(P{}, order); });
  });
}

/// For each lane, the number, from 1, of the first check that failed.
template <class R>
class FirstFailure {
 public:
  BATCHLAS_INLINE void check(MaskOf<R> passed) {
    number_ = number_ + select(failed_, R(0), R(1));
    failed_ = failed_ | !passed;
  }
  /// Adds a condition to the last check.
  BATCHLAS_INLINE void also(MaskOf<R> passed) { failed_ = failed_ | !passed; }

  BATCHLAS_INLINE MaskOf<R> failed() const { return failed_; }
  /// 0 where none failed.
  BATCHLAS_INLINE R info() const { return select(failed_, number_, R(0)); }

 private:
  MaskOf<R> failed_{};
  R number_{};
};

/// `info` may be null.
template <class R>
BATCHLAS_INLINE void report(int32_t* info, Group group, Pack<R> codes) {
  if (info == nullptr) return;
  const auto integers = to_integers(codes);
  if (group.count == codes.width) return write(info + group.first, integers);
  for (int lane = 0; lane < group.count; ++lane) info[group.first + lane] = integers[lane];
}

}  // namespace batchlas::simd::BATCHLAS_ISA
