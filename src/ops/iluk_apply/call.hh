// The checked calls of iluk_factorize and iluk_apply. Both are crew passes that take a level of rows at a time.
#pragma once

#include "ops/spmm/call.hh"
#include "passes/crew.hh"

namespace batchlas::ops {

/// The columns of `AnyIlu::schedule`. The ends of the levels follow their order.
enum ScheduleColumn : uint8_t { DiagonalPlaces = 0, ForwardOrder = 1, BackwardOrder = 3, ScheduleColumns = 5 };

/// Calls `visit(row, j)` for j below `each`, once the rows that `row` depends on are done.
template <class Crew, class Visit>
BATCHLAS_DEVICE void by_levels(const Crew& crew, const AnyIlu& factors, int64_t item, int column, int64_t each,
                               const Visit& visit) {
  const int32_t* const order = factors.schedule.item<int32_t>(item) + column * factors.schedule.ld;
  const int32_t* ends = order + factors.schedule.ld;
  for (int32_t first = 0; first < factors.lu.rows; first = *ends++) {
    const int64_t count = *ends - first;
    for (int64_t task = crew.lane(); task < count * each; task += crew.size())
      visit(order[first + task % count], task / count);
    crew.sync();
  }
}

/// x / y, whatever the size of y.
template <class T>
BATCHLAS_DEVICE T quotient(T x, T y) {
  const device::UnitScale<gpu::RealOf<T>> scale(device::size1(y));
  y = y * scale.factor;
  return x * gpu::conj(y) * (1 / gpu::norm(y)) * scale.factor;
}

struct IluFactorize {
  static constexpr const char* name = "eliminate rows";
  static constexpr bool real_only = false;

  AnyCsr a;
  AnyIlu factors;
  double drop_tolerance;
  int32_t* repairs;  ///< May be null, as may `info`.
  int32_t* info;

  BATCHLAS_INLINE DType dtype() const { return a.values.dtype; }
  BATCHLAS_INLINE passes::CrewNeeds needs() const { return {dtype(), a.values.batch, 64, 30 * factors.lu.values.rows}; }

  template <class T, class Crew>
  BATCHLAS_DEVICE void run(Crew& crew, int64_t item) const {
    using R = gpu::RealOf<T>;
    const SparseItem<T> given(a, item);
    const SparseItem<T> lu(factors.lu, item);
    const int32_t* const diagonals = factors.schedule.item<int32_t>(item);
    int32_t raised = 0;
    int32_t broken = 0;
    by_levels(crew, factors, item, ForwardOrder, 1, [&](int32_t row, int64_t /*j*/) {
      const int32_t end = lu.offsets[row + 1];
      for (int32_t p = lu.offsets[row]; p < end; ++p) lu.values[p] = T{};
      for (int32_t k = given.offsets[row]; k < given.offsets[row + 1]; ++k) {
        T& entry = lu.values[place_of(lu, row, given.columns[k])];
        entry = entry + given.value(k);
      }
      R largest = 0;
      for (int32_t p = lu.offsets[row]; p < end; ++p) largest = gpu::max(largest, device::size1(lu.values[p]));
      const R small = static_cast<R>(drop_tolerance) * largest;
      for (int32_t p = lu.offsets[row]; p < end; ++p) {
        if (p != diagonals[row] && device::size1(lu.values[p]) <= small) {
          lu.values[p] = T{};
        } else if (p < diagonals[row]) {
          eliminate(lu, p, end, diagonals[lu.columns[p]]);
        }
        broken |= passes::is_finite(lu.values[p]) ? 0 : 1;
      }
      T& pivot = lu.values[diagonals[row]];
      const R least = largest > 0 ? largest * (sizeof(R) == 4 ? R(0x1p-12) : R(0x1p-26)) : 1;
      if (!(device::size1(pivot) < least)) return;
      pivot = gpu::make<T>(gpu::copysign(least, gpu::real(pivot)));
      ++raised;
    });
    raised = crew.sum(raised);
    broken = crew.max(broken);
    if (crew.lane() == 0 && repairs != nullptr) repairs[item] = raised;
    if (crew.lane() == 0 && info != nullptr) info[item] = -broken;
  }

 private:
  template <class T>
  BATCHLAS_DEVICE static int32_t place_of(const SparseItem<T>& lu, int32_t row, int32_t column) {
    int32_t low = lu.offsets[row];
    for (int32_t high = lu.offsets[row + 1]; high - low > 1;) {
      const int32_t middle = low + (high - low) / 2;
      (lu.columns[middle] <= column ? low : high) = middle;
    }
    return low;
  }

  /// Clears entry `p` of a row that runs to `end`, with the row whose diagonal entry is at `pivot`.
  template <class T>
  BATCHLAS_DEVICE static void eliminate(const SparseItem<T>& lu, int32_t p, int32_t end, int32_t pivot) {
    const T multiple = lu.values[p] = quotient(lu.values[p], lu.values[pivot]);
    const int32_t last = lu.offsets[lu.columns[p] + 1];
    for (int32_t q = pivot + 1; q < last; ++q) {
      while (p < end && lu.columns[p] < lu.columns[q]) ++p;
      if (p < end && lu.columns[p] == lu.columns[q])
        lu.values[p] = gpu::subtract_product(lu.values[p], multiple, lu.values[q]);
    }
  }
};

struct IluApply {
  static constexpr const char* name = "solve by levels";
  static constexpr bool real_only = false;

  AnyIlu factors;
  AnyMatrix b;
  AnyMatrix x;  ///< May be `b`.

  BATCHLAS_INLINE DType dtype() const { return x.dtype; }
  BATCHLAS_INLINE passes::CrewNeeds needs() const {
    return {dtype(), x.batch, 16 * x.cols, 4 * factors.lu.values.rows * x.cols};
  }

  template <class T, class Crew>
  BATCHLAS_DEVICE void run(Crew& crew, int64_t item) const {
    const SparseItem<T> lu(factors.lu, item);
    const int32_t* const diagonals = factors.schedule.item<int32_t>(item);
    const auto rest = [&](T sum, int32_t first, int32_t end, int64_t col) {
      for (int32_t p = first; p < end; ++p)
        sum = gpu::subtract_product(sum, lu.value(p), passes::get<T>(x, {lu.columns[p], col, item}));
      return sum;
    };
    by_levels(crew, factors, item, ForwardOrder, x.cols, [&](int32_t row, int64_t col) {
      passes::put(x, {row, col, item}, rest(passes::get<T>(b, {row, col, item}), lu.offsets[row], diagonals[row], col));
    });
    by_levels(crew, factors, item, BackwardOrder, x.cols, [&](int32_t row, int64_t col) {
      const T sum = rest(passes::get<T>(x, {row, col, item}), diagonals[row] + 1, lu.offsets[row + 1], col);
      passes::put(x, {row, col, item}, quotient(sum, lu.value(diagonals[row])));
    });
  }
};

}  // namespace batchlas::ops
