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

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const bool failed = info != nullptr && info[at.item] != 0;
    if (at.row >= to.rows_of(at.item) || (failed && spares_failed)) return;
    const auto count = static_cast<int>(gpu::min<int64_t>(to.cols_of(at.item) - at.col, strip));
    const int64_t origin = origins == nullptr ? at.row : origins[at.item * to.rows + at.row];
    const auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
    const auto inside = [&](int j) {
      return portion == Portion::All || (portion == Portion::Lower ? at.row >= at.col + j : at.row <= at.col + j);
    };
    const bool stays = from.given() && from.data == to.data && !failed;
    const bool plain = from.given() && !stays && !failed && portion == Portion::All && count == strip;
    T values[strip];
    if (plain) {
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) values[j] = get<T>(from, {origin, at.col + j, at.item});
      BATCHLAS_UNROLL
      for (int j = 0; j < strip; ++j) put(to, {at.row, at.col + j, at.item}, values[j]);
      return;
    }
    BATCHLAS_UNROLL
    for (int j = 0; j < strip; ++j) {
      values[j] = failed ? gpu::make<T>(nan, nan) : T{};
      if (j >= count || failed || stays || !inside(j)) continue;
      values[j] = from.given() ? get<T>(from, {origin, at.col + j, at.item})
                               : gpu::make<T>(origin == at.col + j ? diagonal : 0);
    }
    BATCHLAS_UNROLL
    for (int j = 0; j < strip; ++j) {
      if (j < count && !(stays && inside(j))) put(to, {at.row, at.col + j, at.item}, values[j]);
    }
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
