// The incomplete factorisation. A group takes an item, and its threads share the rows of one level, which do not depend
// on one another.
#pragma once

#include "batchlas/gpu/parameter.hh"
#include "device/norms.hh"
#include "ops/sparse/iluk_apply/kernel_levels.hh"
#include "ops/sparse/spmm/kernel_entries.hh"
#include "passes/group_pass.hh"

namespace batchlas::ops {

/// A pivot is judged against the terms that were summed into it, and an entry against the diagonal entries of its row
/// and its column, so that the units of the rows and columns decide nothing.
struct IluFactorize {
  static constexpr const char* name = "eliminate rows";
  static constexpr bool real_only = false;

  AnyCsr a;
  AnyIlu factors;
  gpu::Parameter drop_tolerance;
  int32_t* repairs;  ///< May be null, as may `info`.
  int32_t* info;
  AnyMatrix original{};  ///< Scratch for A in the pattern of the factors.

  BATCHLAS_INLINE DType dtype() const { return a.values.dtype; }
  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {dtype(), a.values.batch, 64, 30 * factors.lu.values.rows};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const Item<T> lu{{factors.lu, item}, factors.schedule.item<int32_t>(item), original.item<T>(item)};
    for (int32_t row = group.lane(); row < a.rows; row += group.size()) lu.gather({a, item}, row);
    group.sync();
    int32_t replaced = 0;
    int32_t broken = 0;
    by_levels(group, factors, item, ForwardOrder, 1, [&](int32_t row, int64_t /*j*/) {
      const int32_t diagonal = lu.diagonals[row];
      const int32_t end = lu.offsets[row + 1];
      for (int32_t p = lu.offsets[row]; p < end; ++p) lu.values[p] = lu.original[p];
      T& pivot = lu.values[diagonal];
      R largest_sum = device::size1(pivot);
      for (int32_t p = lu.offsets[row]; p < end; ++p) {
        if (p != diagonal && lu.is_negligible(row, p, drop_tolerance.as<R>())) {
          lu.values[p] = T{};
        } else if (p < diagonal) {
          lu.eliminate(p, end);
          largest_sum = gpu::max(largest_sum, device::size1(pivot));
        }
        broken |= passes::is_finite(lu.values[p]) ? 0 : 1;
      }
      if (!passes::is_finite(pivot) || device::size1(pivot) > 2 * gpu::Constants<R>::epsilon * largest_sum) return;
      const R size = largest_sum > 0 ? largest_sum : lu.size_for_zero_pivot(row);
      const R raised = gpu::max(size * (sizeof(R) == 4 ? R(0x1p-12) : R(0x1p-26)), gpu::Constants<R>::smallest);
      pivot = gpu::make<T>(gpu::copysign(size > 0 ? raised : 1, gpu::real(pivot)));
      broken |= passes::is_finite(pivot) ? 0 : 1;
      ++replaced;
    });
    replaced = group.sum(replaced);
    broken = group.max(broken);
    const R nan = gpu::Constants<R>::nan;
    for (int64_t p = group.lane(); broken != 0 && p < lu.offsets[a.rows]; p += group.size())
      lu.values[p] = gpu::make<T>(nan, nan);
    if (group.lane() == 0 && repairs != nullptr) repairs[item] = replaced;
    if (group.lane() == 0 && info != nullptr) info[item] = -broken;
  }

 private:
  template <class T>
  struct Item : SparseItem<T> {
    using R = gpu::RealOf<T>;
    using SparseItem<T>::values;
    using SparseItem<T>::offsets;
    using SparseItem<T>::columns;

    const int32_t* diagonals;
    T* original;

    /// The first place from `low` on whose column is at least `column`, or `end`. It takes the log of the distance.
    BATCHLAS_DEVICE int32_t seek(int32_t low, int32_t end, int32_t column) const {
      int32_t high = low;
      for (int64_t stride = 1; high < end && columns[high] < column; stride *= 2) {
        low = high + 1;
        high = static_cast<int32_t>(gpu::min<int64_t>(high + stride, end));
      }
      while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        columns[middle] < column ? low = middle + 1 : high = middle;
      }
      return low;
    }

    BATCHLAS_DEVICE void gather(const SparseItem<T>& given, int32_t row) const {
      for (int32_t p = offsets[row]; p < offsets[row + 1]; ++p) original[p] = T{};
      for (int32_t k = given.offsets[row], p = offsets[row]; k < given.offsets[row + 1]; ++k) {
        p = seek(columns[p] <= given.columns[k] ? p : offsets[row], offsets[row + 1], given.columns[k]);
        original[p] = original[p] + given.value(k);
      }
    }

    BATCHLAS_DEVICE R size_in_a(int32_t row, int32_t column) const {
      const int32_t p = seek(offsets[row], offsets[row + 1], column);
      return p < offsets[row + 1] && columns[p] == column ? device::size1(original[p]) : 0;
    }

    /// Scaling a row makes its entries small only by making their mirror images large, so those count too.
    BATCHLAS_DEVICE bool is_negligible(int32_t row, int32_t p, R tolerance) const {
      const R size = device::size1(values[p]);
      if (size == 0 || tolerance == 0) return size == 0;
      const auto root = [&](int32_t i) { return device::root_of(device::size1(original[diagonals[i]])); };
      const R small = tolerance * root(row) * root(columns[p]);
      return size <= small && passes::is_finite(values[p]) && size_in_a(columns[p], row) <= small;
    }

    /// The largest term that a later row would have given this pivot had it come first; else the row's largest entry.
    BATCHLAS_DEVICE R size_for_zero_pivot(int32_t row) const {
      R term = 0;
      R largest = 0;
      for (int32_t p = offsets[row]; p < offsets[row + 1]; ++p) {
        const R size = device::size1(original[p]);
        const R divisor = device::size1(original[diagonals[columns[p]]]);
        if (divisor > 0) term = gpu::max(term, size * (size_in_a(columns[p], row) / divisor));
        largest = gpu::max(largest, size);
      }
      return term > 0 && passes::is_finite(term) ? term : largest;
    }

    /// Clears entry `p` of a row that runs to `end`. Each of the two rows skips ahead to the other's next column, so
    /// the shorter sets the cost.
    BATCHLAS_DEVICE void eliminate(int32_t p, int32_t end) const {
      int32_t q = diagonals[columns[p]];
      const int32_t last = offsets[columns[p] + 1];
      const T multiple = values[p] = quotient(values[p], values[q]);
      for (++p, ++q; p < end && q < last;) {
        if (columns[p] == columns[q]) {
          values[p] = gpu::subtract_product(values[p], multiple, values[q++]);
          ++p;
        } else if (columns[p] < columns[q]) {
          p = seek(p + 1, end, columns[q]);
        } else {
          q = seek(q + 1, last, columns[p]);
        }
      }
    }
  };
};

}  // namespace batchlas::ops
