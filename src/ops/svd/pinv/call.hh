// A checked call of the ops that truncate an SVD, and their passes.
//
// A result may be in range where the singular values, their reciprocals or the sums on the way are not. Such numbers
// are held with a `shift`: they stand for themselves times 2 to that power. An ordinary item's shifts are all 0.
#pragma once

#include "device/exponent.hh"
#include "device/overflow.hh"
#include "device/sum.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

struct Truncation {
  AnyMatrix a;
  AnyMatrix b{};  ///< Given for least squares,
  AnyMatrix x{};  ///< and this unless only the rank is wanted.
  AnyMatrix values{};
  AnyMatrix residuals{};
  AnyMatrix cutoffs{};
  double cutoff = 0;
  double noise = 0;  ///< The relative cut-off that rounding sets.
  bool denoise = false;
  bool absolute = false;
  int32_t* counts = nullptr;  ///< May be null until the driver has taken scratch, as may `info`.
  int32_t* info = nullptr;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

/// What gesvd found. Items that share their A have the batch stride 0.
struct SingularValues {
  AnyMatrix values;
  AnyMatrix shifts;
  AnyMatrix codes;

  BATCHLAS_DEVICE int shift(int64_t item) const { return values.rows > 0 ? *shifts.item<int32_t>(item) : 0; }
  BATCHLAS_DEVICE int32_t code(int64_t item) const { return values.rows > 0 ? *codes.item<int32_t>(item) : 0; }
};

/// The shift of a column of B that is not finite.
inline constexpr int32_t not_finite = INT32_MIN;

/// Finds the rank. For the pseudoinverse it then turns the values into the divisors of U's columns.
struct Truncate {
  static constexpr const char* name = "truncate";

  Truncation call;
  SingularValues found;
  int32_t* shifts = nullptr;  ///< Of the pseudoinverse.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(found.values); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using namespace device;
    R* const s = found.values.item<R>(at.item);
    const int64_t count = found.values.rows;
    const int shift = found.shift(at.item);
    const double cutoff = call.cutoffs.given() ? passes::get<R>(call.cutoffs, at) : call.cutoff;
    const int32_t code = cutoff == cutoff ? found.code(at.item) : -1;
    const double largest = count > 0 ? s[0] : 0;
    const double bound = call.absolute ? shifted(cutoff, -shift) : cutoff * largest;
    const bool denoise = call.denoise || (call.b.given() && cutoff < 0);
    // A rank may count zeros, but nothing is divided by them.
    const double floor = denoise || call.x.given() ? max(bound, denoise ? call.noise * largest : 0) : bound;
    int32_t rank = 0;
    while (code == 0 && rank < count && s[rank] > floor) ++rank;
    call.counts[at.item] = rank;
    call.info[at.item] = code;
    for (int64_t k = 0; call.values.given() && k < count; ++k)
      passes::put(call.values, {k, 0, at.item}, shifted(s[k], shift));
    if (shifts == nullptr) return;
    const int own = shifts[at.item] = rank > 0 ? excess_of<R>(-exponent_of(s[rank - 1]) - shift) : 0;
    for (int64_t k = 0; k < count; ++k) s[k] = k < rank ? shifted(s[k], shift + own) : Constants<R>::infinity;
  }
};

/// What the passes that have a group for each column of B share.
struct EachSide {
  static constexpr bool real_only = false;

  AnyMatrix sides;  ///< A copy of B, and then the residuals.
  int32_t* shifts;  ///< Of each of its columns.

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {sides.dtype, sides.cols * sides.batch, sides.rows / 16, 4 * sides.rows};
  }
  BATCHLAS_DEVICE passes::Place place(int64_t row, int64_t index) const {
    return sides.cols == 1 ? passes::Place{row, 0, index} : passes::Place{row, index % sides.cols, index / sides.cols};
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
    T* const copy = column<T>(index);
    device::Magnitude<R> size;
    for (passes::Place at = place(group.lane(), index); at.row < sides.rows; at.row += group.size())
      size.see(copy[at.row] = passes::get<T>(b, at));
    const R largest = passes::largest_seen(group, size);
    const bool finite = largest < gpu::Constants<R>::infinity;
    const int shift = finite && largest > 0 ? device::excess_of<R>(device::exponent_of(largest)) : 0;
    if (group.lane() == 0) shifts[index] = finite ? shift : not_finite;
    for (int64_t row = group.lane(); shift != 0 && row < sides.rows; row += group.size())
      copy[row] = device::shifted(copy[row], -shift);
  }
};

struct SumResiduals : EachSide {
  static constexpr const char* name = "sum residuals";

  AnyMatrix residuals;

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    using R = gpu::RealOf<T>;
    const int shift = shifts[index] == not_finite ? 0 : shifts[index];
    device::Sum<R> squares;
    for (int64_t row = group.lane(); row < sides.rows; row += group.size())
      squares.add(gpu::norm(device::shifted(column<T>(index)[row], shift)));
    const R total = group.sum(passes::is_finite(squares.rounded) ? squares.total() : squares.rounded);
    const passes::Place at = place(0, index);
    if (group.lane() == 0) passes::put(residuals, {at.col, 0, at.item}, total);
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
  int32_t* shifts;  ///< Of each column of these, and so of X.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(along, along.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using namespace device;
    using R = RealOf<T>;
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

/// Takes the shifts out of X, and gives a failed item NaN.
struct UnscaleSolution {
  static constexpr const char* name = "conclude";

  Truncation call;
  const int32_t* shifts;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(call.x); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    // Each column of a solution has its own shift, and a pseudoinverse has one.
    const int64_t count = call.b.given() ? call.x.cols : 1;
    const int64_t width = call.b.given() ? 1 : call.x.cols;
    int32_t code = call.info[at.item];
    for (int64_t k = 0; k < count; ++k) {
      const int32_t shift = shifts[at.item * count + k];
      if (shift == not_finite) code = -1;
      if (shift == 0 || code != 0) continue;
      replace<T>(call.x.block(0, k, call.x.rows, width), at.item, [&](T value) {
        value = device::shifted(value, shift);
        if (!passes::is_finite(value)) code = device::out_of_range;
        return value;
      });
    }
    if (code == 0) return;
    call.info[at.item] = code;
    call.counts[at.item] = 0;
    constexpr R nan = gpu::Constants<R>::nan;
    replace<T>(call.x, at.item, [](T) { return gpu::make<T>(nan, nan); });
    replace<R>(call.values, at.item, [](R) { return nan; });
    replace<R>(call.residuals, at.item, [](R) { return nan; });
  }

 private:
  template <class T, class Function>
  BATCHLAS_DEVICE static void replace(const AnyMatrix& a, int64_t item, const Function& function) {
    for (passes::Place at{0, 0, item}; at.col < a.cols; ++at.col) {
      for (at.row = 0; at.row < a.rows; ++at.row) passes::put(a, at, function(passes::get<T>(a, at)));
    }
  }
};

}  // namespace batchlas::ops
