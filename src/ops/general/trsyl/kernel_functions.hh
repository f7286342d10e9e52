// The principal square root and logarithm of a Schur form. The logarithm is by inverse scaling and squaring: roots
// bring the matrix near the identity, and Gauss's quadrature then gives a Padé approximant (Al-Mohy and Higham, 2012).
#pragma once

#include "device/exponent.hh"
#include "ops/general/trsyl/call.hh"
#include "ops/general/trsyl/kernel_triangular.hh"

namespace batchlas::ops {

/// A pass for the square roots of items of order 1, which need no Schur form.
struct RootsOfNumbers {
  static constexpr const char* name = "roots of numbers";

  AnyMatrix a;
  AnyMatrix root;  ///< It may be complex where `a` is real.
  int32_t* info;

  /// The batch as one column, so that a CPU's loop over it is short.
  BATCHLAS_INLINE AnyMatrix extent() const { return AnyMatrix::packed(nullptr, a.dtype, a.batch, 1, 1); }

  template <class T>
  BATCHLAS_DEVICE void run(gpu::Place at) const {
    using namespace device;
    using R = RealOf<T>;
    const gpu::Place place{0, 0, at.row};
    info[place.item] = 0;
    if (a.rows_of(place.item) == 0) return;
    const T x = passes::get<T>(a, place);
    // It keeps the steps away from both ends of the range.
    const bool large = larger_part(x) > 1;
    const T scaled = x * R(large ? 0x1p-4 : 0x1p4);
    Complex<R> found;
    if constexpr (is_complex_v<T>) {
      found = complex_root(T{scaled.re, scaled.im + 0});
    } else {
      const R size = square_root(abs(scaled));
      found = {x < 0 ? 0 : size, x < 0 ? size : 0};
    }
    if (!passes::is_finite(x) || (found.im != 0 && !is_complex(root.dtype))) {
      info[place.item] = passes::is_finite(x) ? not_real_code : -1;
      found = {Constants<R>::nan, Constants<R>::nan};
    }
    put_entry(root, place, found * R(large ? 4 : 0.25));
  }
};

struct SchurFunction {
  static constexpr const char* name = "function of Schur form";
  static constexpr bool real_only = true;
  static constexpr bool reads_ahead = true;

  bool logarithm;
  AnyMatrix t;          ///< The result overwrites it; of a real form, its real part does.
  AnyMatrix imaginary;  ///< Of a real form. If it is not given, a result that has such a part is a failure.
  int32_t* info;        ///< That of the Schur form. An item that fails becomes NaN.
  char* room = nullptr;

  template <class R>
  struct Parts : device::Room<R> {
    using C = gpu::Complex<R>;
    device::TriangularForm<R> form;
    passes::Packed<C> term;
    passes::Packed<C> sum;
    C* excess;  ///< The diagonal less 1, without the cancellation.

    BATCHLAS_INLINE Parts(const SchurFunction& pass, char* memory)
        : device::Room<R>(memory),
          form(*this, pass.t.rows),
          term(pass.logarithm ? this->matrix(pass.t.rows, pass.t.rows) : form.t),
          sum(pass.logarithm ? this->matrix(pass.t.rows, pass.t.rows) : form.t),
          excess(this->template take<C>(pass.t.rows)) {}
  };

  int64_t bytes() const {
    return real_type(t.dtype) == DType::F32 ? Parts<float>(*this, nullptr).bytes()
                                            : Parts<double>(*this, nullptr).bytes();
  }
  passes::GroupNeeds needs() const { return device::triangular_needs(t, bytes(), logarithm ? 4 : 1, room); }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using namespace device;
    const auto n = static_cast<int>(t.rows_of(item));
    if (n == 0) return;
    const int64_t bytes = Parts<R>(*this, nullptr).bytes();
    const Parts<R> parts(*this, room == nullptr ? group.template local_memory<char>() : room + item * bytes);
    const int32_t before = info[item];
    const R error = schur_error(parts.form.load(group, t, item, n));
    bool negative = false;
    int32_t code = before != 0 ? before : judge_eigenvalues(group, parts, n, error, negative);
    if (code == 0) code = take_roots(group, parts, n, error);

    const auto write = [&](int i, int j, Complex<R> entry) {
      put_entry(t, {i, j, item}, entry);
      if (imaginary.given()) passes::put(imaginary, {i, j, item}, entry.im);
    };
    if (code == 0) {
      Magnitude<R> found;
      each_place(group, n, n, [&](int i, int j) {
        const Complex<R> entry = mixed(parts.form.g[i].inverse(), parts.form.g[j].inverse(), i, j, parts.sum);
        found.see(entry);
        write(i, j, {entry.re, negative || is_complex(t.dtype) ? entry.im : 0});
      });
      if (group.max(largest_or_infinity(found)) < Constants<R>::infinity) return;
      code = -2;
    }
    each_place(group, n, n, [&](int i, int j) { write(i, j, {Constants<R>::nan, Constants<R>::nan}); });
    if (group.lane() == 0) info[item] = before > 0 ? no_schur_form_code : code;
  }

 private:
  /// Puts the negative eigenvalues on the upper side of the cut. For a root, one within a rounding of zero is zero.
  template <class R, class Group>
  BATCHLAS_DEVICE int32_t judge_eigenvalues(Group& group, const Parts<R>& parts, int n, R error, bool& negative) const {
    int worst = 0;
    for (int k = group.lane(); k < n; k += group.size()) {
      gpu::Complex<R>& value = parts.form.t(k, k);
      if (value.im == 0) value = {!logarithm && value.re < 0 && -value.re <= error ? 0 : value.re, 0};
      if (value.im == 0 && value.re < 0) worst = gpu::max(worst, 1);
      if (value.im == 0 && value.re == 0 && logarithm) worst = 2;
      parts.excess[k] = {value.re - 1, value.im};
    }
    worst = group.max(worst);
    negative = worst == 1;
    if (worst == 2) return singular_code;
    return negative && !is_complex(t.dtype) && !imaginary.given() ? not_real_code : 0;
  }

  /// Leaves the function in `sum`, and returns `info`.
  template <class R, class Group>
  BATCHLAS_DEVICE int32_t take_roots(Group& group, const Parts<R>& parts, int n, R error) const {
    using namespace device;
    using Equation = TriangularEquation<R>;
    // Each root about halves the distance, so this many bring in any finite matrix.
    constexpr int most_roots = top_exponent<R> + 32;
    // The approximant has an error of about one rounding up to this distance.
    constexpr R reach = sizeof(R) == 4 ? 0.35 : 0.25;
    const Packed<Complex<R>> u = parts.form.t;
    const Equation root{
        .kind = Equation::Kind::Root, .m = n, .n = n, .a = u, .b = u, .x = u, .w = u, .error_a = logarithm ? 0 : error};
    int roots = 0;
    BATCHLAS_ROLLED
    for (;; ++roots) {
      if (logarithm) {
        const R distance = distance_from_identity(group, parts, n);
        if (distance <= reach) break;
        if (roots == most_roots || !(distance < Constants<R>::infinity)) return -2;
      }
      for (int k = group.lane(); k < n; k += group.size()) {
        u(k, k) = complex_root(u(k, k));
        parts.excess[k] = quotient(parts.excess[k], Complex<R>{u(k, k).re + 1, u(k, k).im});
      }
      group.sync();
      if (group.max(solved(group, root) ? 0 : 1) != 0) return singular_code;
      if (!logarithm) return 0;
    }
    sum_fractions(group, parts, n, roots);
    return 0;
  }

  /// In the 1-norm, or a little more. It is infinite if an entry is not finite.
  template <class R, class Group>
  BATCHLAS_DEVICE static R distance_from_identity(Group& group, const Parts<R>& parts, int n) {
    device::Magnitude<R> sums;
    for (int j = group.lane(); j < n; j += group.size()) {
      R sum = device::size1(parts.excess[j]) / 4;
      for (int i = 0; i < j; ++i) sum += device::size1(parts.form.t(i, j)) / 4;
      sums.see(sum);
    }
    const R most = group.max(device::largest_or_infinity(sums));
    return most < 1 ? 4 * most : most;
  }

  /// log(I + E) is the integral of (I + x E)⁻¹ E from 0 to 1.
  template <class R, class Group>
  BATCHLAS_DEVICE static void sum_fractions(Group& group, const Parts<R>& parts, int n, int roots) {
    using namespace device;
    using Equation = TriangularEquation<R>;
    constexpr bool single = sizeof(R) == 4;
    const Packed<Complex<R>> e = parts.form.t;
    each_place(group, n, n, [&](int i, int j) {
      if (i == j) e(i, j) = parts.excess[i];
      parts.sum(i, j) = {};
    });
    BATCHLAS_ROLLED
    for (int point = single ? 0 : 1; point < (single ? 4 : 8); ++point) {
      // The points of Gauss and Legendre come in pairs about the middle, which is one too if their number is odd.
      const int pair = point / 2;
      const auto of_pair = [&](double a, double b, double c, double d) {
        return pair == 0 ? R(a) : (pair == 1 ? R(b) : (pair == 2 ? R(c) : R(d)));
      };
      const R offset = single ? of_pair(0.16999052179242813, 0.4305681557970263, 0, 0)
                              : of_pair(0, 0.2029225756886986, 0.37076559279969723, 0.47455395617137924);
      const R weight = single
                           ? of_pair(0.32607257743127305, 0.17392742256872692, 0, 0)
                           : of_pair(0.2089795918367347, 0.19091502525255946, 0.13985269574463832, 0.06474248308443485);
      const R shift = 1 / (R(0.5) + (point % 2 == 0 ? offset : -offset));
      each_place(group, n, n, [&](int i, int j) { parts.term(i, j) = e(i, j); });
      group.sync();
      solved(group, Equation{Equation::Kind::Shifted, n, n, e, e, parts.term, parts.term, shift});
      const bool last = point == (single ? 3 : 7);
      each_place(group, n, n, [&](int i, int j) {
        parts.sum(i, j) = shifted(parts.sum(i, j) + parts.term(i, j) * (weight * shift), last ? roots : 0);
      });
    }
    group.sync();
  }
};

}  // namespace batchlas::ops
