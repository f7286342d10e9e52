// An eigenvector of a Schur form by back substitution, in one lane. As in LAPACK's trevc, a tiny pivot is replaced, and
// the vector shrinks before it can overflow.
#pragma once

#include "ops/general/geev/kernel_francis.hh"

namespace batchlas::device {

/// `x` has `get(k)` and `set(k, value)` for k up to `j`. If `paired`, rows j − 1 and j are a block, and the vector is
/// that of the value with the positive imaginary part. Its component j is real, and its largest is between about 1 and
/// 2¹⁸.
template <class Crew, class H, class Vector, class Mask>
BATCHLAS_DEVICE void substitute_back(const Crew& crew, H& h, int j, Mask paired, Vector& x,
                                     RealOf<EntryOf<H>> least_pivot = {}) {
  using T = EntryOf<H>;
  using R = RealOf<T>;
  using C = Complex<R>;
  const auto widened = [](T entry) { return C{real(entry), imag(entry)}; };
  C value = widened(h(j, j));
  C last{R(1), R(0)};
  C before_last{};
  if constexpr (!is_complex_v<T>) {
    if (j > 0 && any(paired)) {
      const R b = square_root(abs(h(j - 1, j)));
      const R c = square_root(abs(h(j, j - 1)));
      const R unit = QuickScale<R>(max(b, c)).factor;
      value.im = b * c;
      last.re = select(paired, c * unit, R(1));
      before_last.im = select(h(j - 1, j) < R(0), b, -b) * unit;
    }
  }
  x.set(j, last);
  const R floor = max(R(Constants<R>::epsilon) * size1(value) + least_pivot, negligible_entry<R>());

  crew.steps_down(j, [&](int i) {
    const Mask open = i == j - 1 ? Mask(!paired) : Mask(!Mask{});
    // Divides component k. The components from i on are all that have been set.
    const auto divide = [&](int k, C pivot, Mask wanted) {
      pivot = choose(size1(pivot) < floor, C{floor, R(0)}, pivot);
      const QuickScale<R> unit(size1(pivot));
      const C inverse = conj(pivot * unit.factor) * reciprocal(norm(pivot * unit.factor));
      const C sum = x.get(k);
      R scale = unit.factor;
      if (const Mask huge = wanted & (size1(sum) > R(65536) * size1(pivot)); any(huge)) {
        scale = select(huge, QuickScale<R>(size1(sum)).factor, scale);
        const R shrink = select(huge, scale * unit.inverse, R(1));
        crew.steps(i, j + 1, [&](int row) { x.set(row, x.get(row) * shrink); });
      }
      x.set(k, choose(wanted, sum * scale * inverse, x.get(k)));
    };
    C sum{};
    crew.along(i + 2, j + 1, [&](int k) { sum = sum - h(i, k) * x.get(k); });
    C pivot = widened(h(i, i)) - value;
    C beside = widened(h(i, i + 1));
    Mask alone = open;
    if constexpr (!is_complex_v<T>) {
      // The second row of a block keeps its sum until the first is reached.
      if (i > 0) alone = open & (h(i, i - 1) == R(0));
      if (const Mask first = open & (h(i + 1, i) != R(0)); i + 1 < j && any(first)) {
        const Mask exchange = first & (abs(h(i + 1, i)) > size1(pivot));
        const auto lower_of = [&](C& upper, C lower) {
          const C kept = upper;
          upper = choose(exchange, lower, upper);
          return choose(exchange, kept, lower);
        };
        const C below = lower_of(pivot, widened(h(i + 1, i)));
        const C corner = lower_of(beside, widened(h(i + 1, i + 1)) - value);
        const C other = lower_of(sum, x.get(i + 1));
        const R unit = QuickScale<R>(size1(pivot)).factor;
        const C multiplier = below * unit * conj(pivot * unit) * reciprocal(select(first, norm(pivot * unit), R(1)));
        x.set(i, sum);
        x.set(i + 1, choose(first, subtract_product(other, multiplier, sum), other));
        divide(i + 1, subtract_product(corner, multiplier, beside), first);
        sum = x.get(i);
      }
    }
    x.set(i, choose(open, subtract_product(sum, beside, x.get(i + 1)), before_last));
    divide(i, pivot, alone);
  });
}

}  // namespace batchlas::device
