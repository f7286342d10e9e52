// The fixed length and phase of an eigenvector of a general matrix.
#pragma once

#include "device/quick_scale.hh"

namespace batchlas::device {

/// Calls `put(i, component)` with the multiple of the vector `get(0)`, …, `get(n − 1)` whose norm is 1 and whose first
/// largest component is real and positive. The vector may be of any scale, and is read twice. No zero is negative.
template <class Index, class Loops, class Get, class Put>
BATCHLAS_DEVICE void normalise_vector(const Loops& loops, int n, const Get& get, const Put& put) {
  using C = decltype(get(0));
  using R = RealOf<C>;
  // The sum and the peak are in a unit that grows with the components.
  QuickScale<R> unit(negligible_square<R>());
  R sum{};
  C peak{};
  Index peak_row{};
  loops.steps(0, n, [&](int i) {
    const C given = get(i);
    const QuickScale<R> next(max(unit.inverse, size1(given)));
    const R shrink = unit.inverse * next.factor;
    const C component = given * next.factor;
    peak = peak * shrink;
    const auto larger = norm(component) > norm(peak);
    peak = choose(larger, component, peak);
    peak_row = select(larger, Index(i), peak_row);
    sum = sum * shrink * shrink + norm(component);
    unit = next;
  });
  const C factor = aligning_phase(peak) * rsqrt(sum);
  loops.steps(0, n, [&](int i) {
    const C component = get(i) * unit.factor * factor;
    put(i, C{component.re, select(peak_row == Index(i), R(0), component.im)} + C{});
  });
}

/// The conjugate, with no negative zero.
template <class R>
BATCHLAS_DEVICE Complex<R> mirrored(Complex<R> x) {
  return {x.re, R(0) - x.im};
}

}  // namespace batchlas::device
