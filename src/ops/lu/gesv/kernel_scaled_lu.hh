// The slow elimination, which no scaling of rows or columns can spoil. A group factorises a scaled copy of one finite
// item by rook pivoting, starting from the entries that `Matching` chose. Solutions and determinants are `Wide`.
#pragma once

#include "ops/lu/gesv/kernel_matching.hh"

namespace batchlas::ops {

/// The memory of a `ScaledLu`, aligned to 16 bytes.
struct ScaledLuRoom {
  void* matrix;  ///< n² entries.
  void* local_memory;
  int width;  ///< The right-hand sides that it solves for at a time; at least 1.

  BATCHLAS_INLINE static constexpr int64_t local_bytes(DType type, int64_t n, int64_t width) {
    return (n * (width * 2 * size_of(type) + 4 * int64_t{sizeof(int)}) + 15) / 16 * 16;
  }
};

template <class T>
class ScaledLu {
 public:
  BATCHLAS_DEVICE ScaledLu(const ScaledLuRoom& room, int n)
      : s_(static_cast<T*>(room.matrix)),
        panel_(static_cast<Number*>(room.local_memory)),
        integers_(reinterpret_cast<int*>(panel_ + int64_t{n} * room.width)),
        n_(n),
        width_(room.width) {}

  /// Returns whether the matrix is regular.
  template <class Group>
  BATCHLAS_DEVICE bool factorise(Group& group, const EntriesOf<T>& a) const {
    int* const spare = reinterpret_cast<int*>(panel_);
    if (!Matching<T>{a, n_, row_powers(), col_powers(), rows(), cols(), spare, spare + n_}.find(group)) return false;
    each(group, 0, n_, 0, n_, [&](int i, int j) {
      s(i, j) = Number::of(a(rows()[i], j)).rounded(top - row_powers()[rows()[i]] - col_powers()[j]);
      if (i == 0) cols()[j] = j;
    });
    BATCHLAS_ROLLED
    for (int k = 0; k < n_; ++k) {
      if (!bring_pivot(group, k)) return false;
      eliminate(group, k);
    }
    return true;
  }

  /// Only the group's first thread gets it.
  template <class Group>
  BATCHLAS_DEVICE Wide<T> determinant(Group& group) const {
    int inversions = 0;
    each(group, 0, n_, 0, n_,
         [&](int i, int j) { inversions ^= i < j && (rows()[i] > rows()[j]) != (cols()[i] > cols()[j]) ? 1 : 0; });
    Number product = Number::of(gpu::make<T>(group.sum(inversions) % 2 == 0 ? 1 : -1));
    BATCHLAS_ROLLED
    for (int k = 0; group.lane() == 0 && k < n_; ++k)
      product = product.times(Number::of(s(k, k), row_powers()[k] + col_powers()[k] - top));
    return product;
  }

  /// Calls `put(row, col, value)` for the solution of the `count` right-hand sides `side(row, col)`. Returns whether a
  /// finite one has a solution that overflows.
  template <class Group, class Side, class Put>
  BATCHLAS_DEVICE bool solve(Group& group, int64_t count, const Side& side, const Put& put) const {
    bool overflows = false;
    BATCHLAS_ROLLED
    for (int64_t first = 0; first < count; first += width_) {
      const auto width = static_cast<int>(gpu::min<int64_t>(count - first, width_));
      each(group, 0, n_, 0, width,
           [&](int i, int j) { x(i, j) = Number::of(side(rows()[i], first + j), top - row_powers()[rows()[i]]); });
      BATCHLAS_ROLLED
      for (int step = 0; step < 2 * n_; ++step) {
        const int k = step < n_ ? step : 2 * n_ - 1 - step;
        substitute(group, k, step < n_ ? k + 1 : 0, step < n_ ? n_ : k, width);
      }
      each(group, 0, n_, 0, width, [&](int i, int j) {
        const Number unknown = x(i, j).over(Number::of(s(i, i)));
        const T value = unknown.rounded(-col_powers()[cols()[i]]);
        overflows |= unknown.is_finite() && !passes::is_finite(value);
        put(cols()[i], first + j, value);
      });
    }
    return group.max(overflows ? 1U : 0U) != 0;
  }

 private:
  using R = gpu::RealOf<T>;
  using Number = Wide<T>;
  /// The matched entries are scaled to near 2^`top`, so that almost the type's whole range lies below them.
  static constexpr int top = Number::bias - 16;

  /// A multiplier as a product of two numbers that are in range.
  struct Multiplier {
    T fine;
    R coarse;
  };
  static_assert(sizeof(Multiplier) <= sizeof(Number) && sizeof(Number) == 2 * sizeof(T));

  /// Below the diagonal it keeps the columns as they were before their division by the pivot.
  BATCHLAS_DEVICE T& s(int i, int j) const { return s_[i + int64_t{j} * n_]; }
  BATCHLAS_DEVICE Number& x(int i, int j) const { return panel_[i + j * n_]; }
  /// The row and the column of A at each position, and the powers of each row and column of A.
  BATCHLAS_DEVICE int* rows() const { return integers_; }
  BATCHLAS_DEVICE int* cols() const { return integers_ + n_; }
  BATCHLAS_DEVICE int* row_powers() const { return cols() + n_; }
  BATCHLAS_DEVICE int* col_powers() const { return row_powers() + n_; }

  /// Ends with a barrier.
  template <class Group, class Visit>
  BATCHLAS_DEVICE static void each(const Group& group, int top_row, int end_row, int first_col, int end_col,
                                   const Visit& visit) {
    BATCHLAS_ROLLED
    for (int j = first_col + group.team(); j < end_col; j += group.teams()) {
      BATCHLAS_ROLLED
      for (int i = top_row + group.team_lane(); i < end_row; i += Group::width) visit(i, j);
    }
    group.sync();
  }

  template <class Value>
  BATCHLAS_DEVICE static void swap(Value& a, Value& b) {
    const Value first = a;
    a = b;
    b = first;
  }

  /// The position m for which the product of the entries (k, m) and (m, k) is largest, if that outweighs the product of
  /// the two on the diagonal; else k. No scaling changes which, and it is k where the two belong to different blocks of
  /// a block triangular matrix, whose zeros therefore stay.
  template <class Group>
  BATCHLAS_DEVICE int rival(Group& group, int k) const {
    // A key is about a logarithm.
    const auto key = [&](int i, int j) -> int64_t { return device::size_key(Number::largest_part(s(i, j))); };
    int64_t best = n_ - k;
    BATCHLAS_ROLLED
    for (int m = k + 1 + group.lane(); m < n_; m += group.size()) {
      const int64_t pair = key(k, m) == 0 || key(m, k) == 0 ? 0 : key(k, m) + key(m, k);
      if (pair > key(k, k) + key(m, m)) best = gpu::max(best, (pair << 31) | (n_ - m));
    }
    return n_ - static_cast<int>(group.max(best) & 0x7FFFFFFF);
  }

  /// Takes the diagonal entry or one of its `rival`'s, unless that would let the entries grow. Then it moves along a
  /// row and a column in turn, to an entry of more than twice the size, until there is none.
  template <class Group>
  BATCHLAS_DEVICE bool bring_pivot(Group& group, int k) const {
    const int other = rival(group, k);
    const bool across = Number::largest_part(s(k, other)) > Number::largest_part(s(other, k));
    int row = across ? k : other;
    int col = across ? other : k;
    R size = Number::largest_part(s(row, col));
    R tolerated = 16;
    BATCHLAS_ROLLED
    for (int turn = 0, idle = 0; idle < 2; ++turn) {
      const bool along_row = turn % 2 == 0;
      int64_t best = 0;
      BATCHLAS_ROLLED
      for (int m = k + group.lane(); m < n_; m += group.size()) {
        const R entry = Number::largest_part(along_row ? s(row, m) : s(m, col));
        best = gpu::max(best, (int64_t{device::size_key(entry)} << 32) | (n_ - m));
      }
      best = group.max(best);
      const R largest = device::size_of_key<R>(static_cast<uint32_t>(best >> 32));
      const bool moves = largest > tolerated * size;
      idle = moves ? 1 : idle + 1;
      if (!moves) continue;
      size = largest;
      tolerated = 2;
      (along_row ? col : row) = n_ - static_cast<int>(best & 0x7FFFFFFF);
    }
    if (!(size > 0 && size < gpu::Constants<R>::infinity)) return false;
    if (row != k) exchange(group, &s(k, 0), &s(row, 0), n_, rows()[k], rows()[row]);
    if (col != k) exchange(group, &s(0, k), &s(0, col), 1, cols()[k], cols()[col]);
    return true;
  }

  template <class Group>
  BATCHLAS_DEVICE void exchange(const Group& group, T* one, T* other, int64_t step, int& name, int& other_name) const {
    BATCHLAS_ROLLED
    for (int m = group.lane(); m < n_; m += group.size()) swap(one[m * step], other[m * step]);
    if (group.lane() == 0) swap(name, other_name);
    group.sync();
  }

  template <class Group>
  BATCHLAS_DEVICE void eliminate(const Group& group, int k) const {
    auto* const multipliers = reinterpret_cast<Multiplier*>(panel_);
    const Number pivot = Number::of(s(k, k));
    BATCHLAS_ROLLED
    for (int i = k + 1 + group.lane(); i < n_; i += group.size()) {
      const Number whole = Number::of(s(i, k)).over(pivot);
      const int power = gpu::max(whole.exponent, 2 - Number::bias);
      multipliers[i] = {whole.mantissa * Number::two_to(power), Number::two_to(whole.exponent - power)};
    }
    group.sync();
    BATCHLAS_ROLLED
    for (int j = k + 1 + group.team(); j < n_; j += group.teams()) {
      const T above = s(k, j);
      if (device::size1(above) == 0) continue;
      T* const column = &s(0, j);
      BATCHLAS_ROLLED
      for (int i = k + 1 + group.team_lane(), end = n_; i < end; i += Group::width)
        column[i] = gpu::subtract_product(column[i], multipliers[i].fine, above * multipliers[i].coarse);
    }
    group.sync();
  }

  /// Takes row `k` of the panel, over its pivot and times column `k`, from the rows `begin` up to `end`.
  template <class Group>
  BATCHLAS_DEVICE void substitute(const Group& group, int k, int begin, int end, int width) const {
    const T* const column = &s(0, k);
    const Number pivot = Number::of(column[k]);
    BATCHLAS_ROLLED
    for (int j = group.team(); j < width; j += group.teams()) {
      Number* const side = &x(0, j);
      if (side[k].is_zero()) continue;
      const Number known = side[k].over(pivot);
      BATCHLAS_ROLLED
      for (int i = begin + group.team_lane(); i < end; i += Group::width)
        side[i] = side[i].minus_product(Number::of(column[i]), known);
    }
    group.sync();
  }

  T* s_;
  Number* panel_;
  int* integers_;
  int n_;
  int width_;
};

}  // namespace batchlas::ops
