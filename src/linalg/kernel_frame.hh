// How the basis Q of a Hessenberg or Schur form H = Qᴴ A Q turns as A moves. With E = Qᴴ dA Q, the skew-Hermitian
// Ω = Qᴴ dQ is the one for which E + H Ω − Ω H keeps the shape of H. That equation is triangular in the lower part of
// Ω.
#pragma once

#include "ops/general/hseqr/kernel_blocks.hh"
#include "passes/spectra.hh"

namespace batchlas::linalg {

/// Finds Ω from E, or applies the adjoint of that map. The phases of complex Schur vectors are left alone. Where
/// rounding could make the equation singular, the result is NaN.
struct SolveFrame {
  static constexpr const char* name = "solve for the frame";
  static constexpr bool real_only = false;

  AnyMatrix h;
  AnyMatrix given;
  AnyMatrix orders;  ///< If given, each item is a corner of this order, and the rest of the result is zero.
  AnyMatrix result;
  bool schur;
  bool adjoint;

  BATCHLAS_INLINE passes::GroupNeeds needs() const { return {h.dtype, h.batch, h.rows, h.rows * h.rows * h.rows}; }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using namespace device;
    using R = RealOf<T>;
    const int64_t order = orders.given() ? *orders.item<int32_t>(item) : h.rows;
    const auto n = static_cast<int>(gpu::min(gpu::max<int64_t>(order, 0), h.rows));
    const auto each = [&](int64_t size, const auto& visit) {
      passes::each_entry(group, size, size, passes::all_diagonals, passes::all_diagonals, visit);
    };
    Magnitude<R> size;
    each(n, [&](int64_t i, int64_t j) { size.see(passes::get<T>(h, {i, j, item})); });
    each(h.rows, [&](int64_t i, int64_t j) { passes::put(result, {i, j, item}, T{}); });
    const R floor = max(R(8) * Constants<R>::epsilon * passes::largest_seen(group, size), Constants<R>::smallest);
    const Equation<T> equation{*this, item, n, floor};
    const bool regular = schur ? equation.by_diagonals(group) : equation.by_columns(group);
    const bool failed = group.max(regular ? 0 : 1) != 0;
    each(n, [&](int64_t i, int64_t j) {
      if (failed) return passes::put(result, {i, j, item}, make<T>(Constants<R>::nan, Constants<R>::nan));
      if (!adjoint && i < j) passes::put(result, {i, j, item}, -conj(passes::get<T>(result, {j, i, item})));
    });
  }

 private:
  template <class T>
  struct Equation {
    using R = gpu::RealOf<T>;

    const SolveFrame& pass;
    int64_t item;
    int n;
    R floor;

    BATCHLAS_DEVICE T h(int i, int j) const { return passes::get<T>(pass.h, {i, j, item}); }
    BATCHLAS_DEVICE T x(int i, int j) const { return passes::get<T>(pass.result, {i, j, item}); }
    BATCHLAS_DEVICE void set(int i, int j, T value) const { passes::put(pass.result, {i, j, item}, value); }
    /// The matrix that multiplies the unknowns: H, or −Hᴴ for the adjoint.
    BATCHLAS_DEVICE T factor(int i, int j) const { return pass.adjoint ? -gpu::conj(h(j, i)) : h(i, j); }

    /// Entry (i, j) of the equation, with the unknowns that have been found in these ranges of rows and of columns.
    BATCHLAS_DEVICE T remainder(int i, int j, int first_row, int end_row, int first_col, int end_col) const {
      using namespace device;
      T sum = passes::get<T>(pass.given, {i, j, item});
      if (pass.adjoint && i != j) sum = sum - conj(passes::get<T>(pass.given, {j, i, item}));
      T known{};
      for (int m = first_row; m < end_row; ++m) known = add_product(known, factor(i, m), x(m, j));
      for (int m = first_col; m < end_col; ++m) known = subtract_product(known, x(i, m), factor(m, j));
      return pass.adjoint ? sum - known : sum + known;
    }

    /// For a Hessenberg form, whose first vector is fixed and whose subdiagonal is real.
    template <class Group>
    BATCHLAS_DEVICE bool by_columns(Group& group) const {
      using namespace device;
      const int count = n - (is_complex_v<T> ? 1 : 2);
      bool regular = true;
      for (int step = 0; step < count; ++step) {
        const int j = pass.adjoint ? count - 1 - step : step;
        const R below = real(h(j + 1, j));
        regular &= abs(below) > floor;
        for (int i = j + 1 + group.lane(); i < n; i += group.size()) {
          const T sum =
              pass.adjoint ? remainder(i, j + 1, j + 2, min(i + 2, n), j + 1, i) : remainder(i, j, i - 1, n, 0, j + 1);
          set(i, pass.adjoint ? j : j + 1,
              make<T>(i > j + 1 ? quotient(real(sum), below) : 0, quotient(imag(sum), below)));
        }
        group.sync();
      }
      return regular;
    }

    BATCHLAS_DEVICE bool joined(int k) const {
      return !gpu::is_complex_v<T> && k > 0 && k < n && gpu::real(h(k, k - 1)) != 0;
    }

    /// For a Schur form. A block depends on those whose lower left corner is further from the diagonal, or for the
    /// adjoint nearer to it.
    template <class Group>
    BATCHLAS_DEVICE bool by_diagonals(Group& group) const {
      bool regular = true;
      for (int step = 1; step < n; ++step) {
        const int distance = pass.adjoint ? step : n - step;
        for (int j = group.lane(); j + distance < n; j += group.size()) {
          const int last = j + distance;
          if (joined(j) || joined(last + 1)) continue;
          const int i = joined(last) ? last - 1 : last;
          regular &= i == j ? turn_block(j) : couple_blocks(i, last + 1, j, j + (joined(j + 1) ? 2 : 1));
        }
        group.sync();
      }
      return regular;
    }

    /// A block of order 2 turns so that its diagonal entries stay equal.
    BATCHLAS_DEVICE bool turn_block(int k) const {
      const T slope = (h(k, k + 1) + h(k + 1, k)) * R(2);
      if (pass.adjoint) {
        const T weight = device::quotient(remainder(k + 1, k, 0, 0, 0, 0), slope);
        set(k, k, -weight);
        set(k + 1, k + 1, weight);
      } else {
        const T gap = remainder(k + 1, k + 1, k + 2, n, 0, k) - remainder(k, k, k + 2, n, 0, k);
        set(k + 1, k, device::quotient(gap, slope));
      }
      return device::size1(slope) > floor;
    }

    BATCHLAS_DEVICE bool couple_blocks(int top, int bottom, int left, int right) const {
      using namespace device;
      const auto side = [&](int i, int j) {
        if (i >= bottom || j >= right) return T{};
        return pass.adjoint ? remainder(i, j, left, top, right, bottom) : remainder(i, j, bottom, n, 0, left);
      };
      const auto block = [&](int k, int end, R sign) {
        const T first = factor(k, k) * sign;
        if (end == k + 1) return Block2<T>{first, T{}, T{}, first};
        return Block2<T>{first, factor(k, k + 1) * sign, factor(k + 1, k) * sign, factor(k + 1, k + 1) * sign};
      };
      const R sign = pass.adjoint ? -1 : 1;
      const Block2<T> from_left = block(top, bottom, -sign);
      const Block2<T> from_right = block(left, right, sign);
      if (is_complex_v<T> || (bottom == top + 1 && right == left + 1)) {
        set(top, left, quotient(side(top, left), from_left.a + from_right.a));
        return size1(from_left.a + from_right.a) > floor;
      }
      Block2<T> y{side(top, left), side(top, left + 1), side(top + 1, left), side(top + 1, left + 1)};
      const R least = solve_tiny_sylvester(from_left, from_right, y, floor);
      set(top, left, y.a);
      if (right > left + 1) set(top, left + 1, y.b);
      if (bottom > top + 1) set(top + 1, left, y.c);
      if (bottom > top + 1 && right > left + 1) set(top + 1, left + 1, y.d);
      return least > floor;
    }
  };
};

}  // namespace batchlas::linalg
