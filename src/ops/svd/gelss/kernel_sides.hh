// The passes of gelss over the right-hand sides.
#pragma once

#include "device/exponent.hh"
#include "device/sum.hh"
#include "ops/svd/pinv/kernel_truncate.hh"
#include "passes/item_pass.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// What the passes that have a group for each column of B share.
struct EachSide {
  static constexpr bool real_only = false;

  AnyMatrix sides;         ///< A copy of B, and then the residuals.
  int32_t* shifts;         ///< Of each of its columns.
  const int32_t* pending;  ///< As in `Truncation`.

  BATCHLAS_DEVICE bool is_settled(int64_t index) const {
    return pending != nullptr && pending[index / sides.cols] == 0;
  }
  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {sides.dtype, sides.cols * sides.batch, sides.rows / 16, 4 * sides.rows};
  }
  BATCHLAS_DEVICE passes::Place place(int64_t row, int64_t index) const {
    return sides.cols == 1 ? passes::Place{row, 0, index} : passes::Place{row, index % sides.cols, index / sides.cols};
  }
  /// The active rows of a column, which are none if it is not active.
  BATCHLAS_DEVICE int64_t length(int64_t index) const {
    if (!sides.ragged()) return sides.rows;
    const passes::Place at = place(0, index);
    return at.col < sides.cols_of(at.item) ? sides.rows_of(at.item) : 0;
  }
  template <class T>
  BATCHLAS_DEVICE T* column(int64_t index) const {
    return static_cast<T*>(sides.data) + index * sides.rows;
  }
};

struct CopySides : EachSide {
  static constexpr const char* name = "copy sides";

  AnyMatrix b;

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    using R = gpu::RealOf<T>;
    if (is_settled(index)) return;
    T* const copy = column<T>(index);
    const int64_t rows = length(index);
    device::Magnitude<R> size;
    for (passes::Place at = place(group.lane(), index); at.row < rows; at.row += group.size())
      size.see(copy[at.row] = passes::get<T>(b, at));
    const R largest = passes::largest_seen(group, size);
    const bool finite = largest < gpu::Constants<R>::infinity;
    const int shift = finite && largest > 0 ? device::excess_of<R>(device::exponent_of(largest)) : 0;
    if (group.lane() == 0) shifts[index] = finite ? shift : not_finite;
    for (int64_t row = group.lane(); shift != 0 && row < rows; row += group.size())
      copy[row] = device::shifted(copy[row], -shift);
  }
};

struct SumResiduals : EachSide {
  static constexpr const char* name = "sum residuals";

  AnyMatrix residuals;

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    using R = gpu::RealOf<T>;
    if (is_settled(index)) return;
    const int shift = shifts[index] == not_finite ? 0 : shifts[index];
    device::Sum<R> squares;
    for (int64_t row = group.lane(), rows = length(index); row < rows; row += group.size())
      squares.add(gpu::norm(device::shifted(column<T>(index)[row], shift)));
    const R total = group.sum(passes::is_finite(squares.rounded) ? squares.total() : squares.rounded);
    const passes::Place at = place(0, index);
    if (group.lane() == 0 && at.col < residuals.rows_of(at.item)) passes::put(residuals, {at.col, 0, at.item}, total);
  }
};

/// Divides a column of Uᴴ B by the values that are kept, and clears the rest of it.
struct DivideSides {
  static constexpr const char* name = "divide sides";

  SingularValues found;
  const int32_t* ranks;
  AnyMatrix along;
  const int32_t* side_shifts;
  AnyMatrix quotients;
  int32_t* shifts;         ///< Of each column of these, and so of X.
  const int32_t* pending;  ///< As in `Truncation`.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(along, along.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using namespace device;
    using R = RealOf<T>;
    if (at.row >= along.cols_of(at.item)) return;
    if (pending != nullptr && pending[at.item] == 0) return;
    const int64_t index = at.item * along.cols + at.row;
    const R* const s = found.values.item<R>(at.item);
    T* const c = static_cast<T*>(along.data) + index * along.rows;
    T* const y = static_cast<T*>(quotients.data) + index * along.rows;
    const bool finite = side_shifts[index] != not_finite;
    const int32_t rank = finite ? ranks[at.item] : 0;
    R largest = 0;
    for (int32_t k = 0; k < rank; ++k) largest = max(largest, larger_part(y[k] = quotient(c[k], s[k])));
    for (int64_t k = rank; k < along.rows; ++k) y[k] = c[k] = T{};
    shifts[index] = finite ? 0 : not_finite;
    if (rank == 0) return;
    const int given = side_shifts[index] - found.shift(at.item);
    if (given == 0 && excess_of<R>(exponent_of(largest)) == 0) return;

    const auto exponent = [&](int32_t k) { return exponent_of(larger_part(c[k])) - exponent_of(s[k]) + given; };
    int top = -4 * top_exponent<R>;
    for (int32_t k = 0; k < rank; ++k) top = larger_part(c[k]) > 0 ? max(top, exponent(k)) : top;
    const int shift = shifts[index] = excess_of<R>(top);
    const auto near_one = [](auto x) { return shifted(x, -exponent_of(larger_part(x))); };
    for (int32_t k = 0; k < rank; ++k) y[k] = shifted(quotient(near_one(c[k]), near_one(s[k])), exponent(k) - shift);
  }
};

/// All the steps for one column of B, in one thread.
struct SolvePending {
  static constexpr const char* name = "solve pending";

  CopySides load;
  DivideSides division;
  SumResiduals sum;
  AnyMatrix u;
  AnyMatrix v;  ///< The transpose of Vh.
  AnyMatrix x;

  BATCHLAS_INLINE AnyMatrix extent() const { return division.extent(); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (load.pending[at.item] == 0) return;
    const int64_t index = at.item * x.cols + at.row;
    const auto left = passes::Packed<T>::of(u, at.item);
    const auto right = passes::Packed<T>::of(v, at.item);
    T* const side = load.column<T>(index);
    T* const along = static_cast<T*>(division.along.data) + index * u.cols;
    const T* const quotients = static_cast<T*>(division.quotients.data) + index * u.cols;
    passes::OneThread group;
    load.run<T>(group, index);
    for (int k = 0; k < u.cols; ++k) along[k] = dot<T>(u.rows, [&](int i) { return gpu::conj(left(i, k)) * side[i]; });
    division.run<T>(at);
    for (int i = 0; i < v.rows; ++i)
      passes::put(x, {i, at.row, at.item},
                  dot<T>(v.cols, [&](int k) { return gpu::conj(right(i, k)) * quotients[k]; }));
    if (!sum.residuals.given()) return;
    for (int i = 0; i < u.rows; ++i) side[i] = side[i] - dot<T>(u.cols, [&](int k) { return left(i, k) * along[k]; });
    sum.run<T>(group, index);
  }

 private:
  template <class T, class Term>
  BATCHLAS_DEVICE static T dot(int64_t count, const Term& term) {
    device::Sum<T> total;
    for (int i = 0; i < count; ++i) total.add(term(i));
    return total.total();
  }
};

}  // namespace batchlas::ops
