// Passes that copy matrices. They write the active part of `to`.
#pragma once

#include "batchlas/flags.hh"
#include "passes/pass.hh"

namespace batchlas::passes {

struct Move {
  static constexpr const char* name = "move";

  AnyMatrix from{};  ///< If not given, `diagonal` times the identity. It may be `to`, but not with `origins`.
  AnyMatrix to;
  const int32_t* origins = nullptr;  ///< For each item and row of `to`: the row of `from` that it takes.
  int diagonal = 1;
  Portion portion = Portion::All;  ///< What lies outside it becomes 0.
  const int32_t* info = nullptr;   ///< Where it is not 0, the item becomes NaN.
  bool spares_failed = false;      ///< Such an item is left alone instead.

  BATCHLAS_INLINE AnyMatrix extent() const { return to; }

  BATCHLAS_INLINE bool has_failed(int64_t item) const { return info != nullptr && info[item] != 0; }
  /// Whether an active entry of `to` is written.
  BATCHLAS_INLINE bool writes(Place at, bool failed) const {
    return failed ? !spares_failed : !(from.given() && from.data == to.data && inside(at));
  }

  /// What an entry of `to` becomes.
  template <class T>
  BATCHLAS_DEVICE T entry(Place at, bool failed) const {
    const auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
    if (failed || !inside(at)) return failed ? gpu::make<T>(nan, nan) : T{};
    const int64_t row = origin(at);
    return from.given() ? get<T>(from, {row, at.col, at.item}) : gpu::make<T>(row == at.col ? diagonal : 0);
  }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    if (at.row >= to.rows_of(at.item)) return;
    const bool failed = has_failed(at.item);
    const auto count = static_cast<int>(gpu::min<int64_t>(to.cols_of(at.item) - at.col, strip));
    const auto place = [&](int j) { return Place{at.row, at.col + j, at.item}; };
    T values[strip];
    if (from.given() && from.data != to.data && !failed && portion == Portion::All && count == strip) {
      const int64_t row = origin(at);
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) values[j] = get<T>(from, {row, at.col + j, at.item});
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) put(to, place(j), values[j]);
      return;
    }
    BATCHLAS_UNROLL
    for (int j = 0; j < strip; ++j)
      values[j] = j < count && writes(place(j), failed) ? entry<T>(place(j), failed) : T{};
    BATCHLAS_UNROLL
    for (int j = 0; j < strip; ++j) {
      if (j < count && writes(place(j), failed)) put(to, place(j), values[j]);
    }
  }

  BATCHLAS_INLINE bool inside(Place at) const {
    return portion == Portion::All || (portion == Portion::Lower ? at.row >= at.col : at.row <= at.col);
  }
  BATCHLAS_INLINE int64_t origin(Place at) const {
    return origins == nullptr ? at.row : origins[at.item * to.rows + at.row];
  }
};

void run_on_gpu(const gpu::Stream& stream, const Move& pass);

/// Divides each column by a real number, unless that is 0.
struct Rescale {
  static constexpr const char* name = "rescale";

  AnyMatrix from;
  AnyMatrix to;
  AnyMatrix divisors;    ///< A vector with an entry for each column; its `inc` may be 0.
  bool roughly = false;  ///< By the power of two below each, which is exact.

  BATCHLAS_INLINE AnyMatrix extent() const { return to; }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    using R = gpu::RealOf<T>;
    if (at.row >= to.rows_of(at.item)) return;
    const int64_t end = gpu::min(to.cols_of(at.item), at.col + strip);
    BATCHLAS_UNROLL_BY(4)
    for (; at.col < end; ++at.col) {
      const R size = get<R>(divisors, {at.col, 0, at.item});
      const T value = get<T>(from, at);
      const device::Divisor<R> divisor(size == 0 ? 1 : size);
      put(to, at, roughly ? value * device::UnitScale<R>(size).factor : value * divisor.scale * divisor.inverse);
    }
  }
};

}  // namespace batchlas::passes
