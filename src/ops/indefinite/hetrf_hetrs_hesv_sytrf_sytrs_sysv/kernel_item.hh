// One item of a call, its pivots in the kernels' own form, and the solve with its factors.
#pragma once

#include "device/overflow.hh"
#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/call.hh"
#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_pivot.hh"
#include "passes/pivoting.hh"

namespace batchlas::ops::ldl {

using passes::Strided;

/// Row k was exchanged with its partner, in the columns from those of its own block on.
struct Step {
  enum Kind : uint8_t { Single, First, Second };

  int32_t word;

  BATCHLAS_DEVICE static Step of(int partner, Kind kind) { return {4 * partner + kind}; }
  BATCHLAS_DEVICE int partner() const { return word >> 2; }
  BATCHLAS_DEVICE bool is(Kind kind) const { return (word & 3) == kind; }
};

/// What an item that has been given impossible pivots has in place of an `info`.
inline constexpr int32_t bad_pivots = -3;

template <class T>
struct Item {
  const Ldl& call;
  int64_t index;
  int n;

  BATCHLAS_DEVICE static Item of(const Ldl& call, int64_t index) {
    return {call, index, static_cast<int>(call.a.rows_of(index))};
  }

  /// The user's number for a row.
  BATCHLAS_DEVICE int row(int k) const { return call.upper ? n - 1 - k : k; }
  BATCHLAS_DEVICE Strided<T> sides(const AnyMatrix& b) const {
    const auto whole = Strided<T>::of(b, index);
    return call.upper ? Strided<T>{whole.address(n - 1, 0), -b.inc, b.ld} : whole;
  }
  BATCHLAS_DEVICE Strided<T> triangle(const AnyMatrix& a) const {
    const auto whole = Strided<T>::of(a, index);
    return call.upper ? Strided<T>{whole.address(n - 1, n - 1), -a.inc, -a.ld} : whole;
  }
  BATCHLAS_DEVICE int32_t& pivot(int k) const { return call.pivots[index * call.a.rows + row(k)]; }

  /// Writes all that a factorisation gives but the factors.
  template <class Group>
  BATCHLAS_DEVICE void report(const Group& group, const Step* steps, const Tally<int>& tally) const {
    for (int k = group.lane(); call.pivots != nullptr && k < n; k += group.size()) {
      const int number = row(steps[!call.bounded && steps[k].is(Step::First) ? k + 1 : k].partner()) + 1;
      pivot(k) = steps[k].is(Step::Single) ? number : -number;
    }
    if (group.lane() != 0) return;
    if (call.info != nullptr) call.info[index] = tally.info(n, call.upper);
    if (call.positive != nullptr) call.positive[index] = tally.positive;
    if (call.negative != nullptr) call.negative[index] = tally.negative;
  }

  /// Turns the user's pivots, which `given(k)` reads, into steps. Returns the item's `info`, or `bad_pivots`.
  template <class Given>
  BATCHLAS_DEVICE int32_t decode(Step* steps, const Given& given) const {
    bool valid = true;
    Step::Kind kind = Step::Single;
    for (int k = 0; k < n; ++k) {
      const int32_t number = given(k);
      const int named = row(number < 0 ? ~number : number - 1);
      const bool fits = named >= k && named < n;
      valid &= fits && (kind != Step::First || number < 0) && (kind == Step::First || number > 0 || k + 1 < n);
      kind = kind == Step::First ? Step::Second : (number < 0 && k + 1 < n ? Step::First : Step::Single);
      steps[k] = Step::of(fits && (call.bounded || kind != Step::First) ? named : k, kind);
    }
    if (!valid) return bad_pivots;
    return call.info == nullptr ? 0 : call.info[index];
  }

  /// Whether an item with this `info` has NaN written to its X.
  BATCHLAS_DEVICE bool is_voided(int32_t code) const { return code == bad_pivots || (code != 0 && !call.in_place); }
};

/// Overwrites x(k), and x(k + 1) if those rows are a pair, with its quotient by their block of D. `a(i, j)` reads the
/// factors.
template <class T, class Factors>
BATCHLAS_DEVICE void divide_by_block(const Factors& a, Step step, int k, bool hermitian, T* x) {
  if (step.is(Step::Second)) return;
  const bool pair = step.is(Step::First);
  const int last = pair ? k + 1 : k;
  T y = x[last];
  PivotInverse<T>(pair, a(k, k), a(last, k), a(last, last), hermitian, Constants<RealOf<T>>::nan)
      .divide_column(x[k], y);
  if (pair) x[last] = y;
}

/// Solves for one column of an item whose `info` is `code`, unless the item lacks that column. `solve(rows)` overwrites
/// the vector whose entries are `x(i)`. It is given 0 if there is nothing to do.
template <class T, class Team, class Vector, class Solve>
BATCHLAS_DEVICE void solve_column(const Team& team, const Item<T>& item, int32_t code, int64_t col,
                                  OverflowCheck<RealOf<T>>& watch, const Vector& x, const Solve& solve) {
  const int n = col < item.call.x.cols_of(item.index) ? item.n : 0;
  const Strided<T> from = item.sides(item.call.b);
  const Strided<T> to = item.sides(item.call.x);
  const int solved = code == 0 ? n : 0;
  BATCHLAS_ROLLED
  for (int i = team.lane(); i < solved; i += team.size()) watch.sides.see(x(i) = from.get(i, col));
  solve(solved);
  BATCHLAS_ROLLED
  for (int i = team.lane(); i < solved; i += team.size()) {
    watch.solution.see(x(i));
    to.put(i, col, x(i));
  }
  constexpr auto nan = Constants<RealOf<T>>::nan;
  BATCHLAS_ROLLED
  for (int i = team.lane(); item.is_voided(code) && i < n; i += team.size()) to.put(i, col, make<T>(nan, nan));
}

}  // namespace batchlas::ops::ldl
