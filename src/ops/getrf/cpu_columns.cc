// An item at a time, with vectors down its columns. Each column is brought up to date just before its pivot is chosen.
#include "ops/getrf/call.hh"
#include "simd/columns.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Applies the first `steps` steps to column j.
template <class P>
void update(const Columns<P>& a, int j, int steps) {
  constexpr int width = width_of<P>;
  const auto subtract = [&]<int Runs>(Constant<Runs>, int first, int count) {
    Block<P, Runs, 1> block(Tile<P>{&a(first, j), 1, 0});
    for (int k = 0; k < count; ++k) {
      const P weight = in_every_lane<P>(a.get(k, j));
      block.for_each([&](int i, int) { block.at[i][0] = subtract_product(block.at[i][0], a(first + i, k), weight); });
    }
    block.store({&a(first, j), 1, 0});
  };
  // The runs that hold entries of U depend on one another.
  const int upper = (steps + width - 1) / width;
  for (int run = 0; run < upper; ++run) {
    subtract(Constant<1>{}, run, run * width);
    for (int k = run * width; k < min(steps, (run + 1) * width); ++k) {
      const P x = a(run, j);
      a(run, j) = choose(a.below(run, k), subtract_product(x, a(run, k), in_every_lane<P>(a.get(k, j))), x);
    }
  }
  for_blocks<block_side<P>>(upper, a.runs(), [&](auto runs, int first) { subtract(runs, first, steps); });
}

/// The first row from k on with the largest size in column k, where NaN counts as infinity.
template <class P>
int find_pivot(const Columns<P>& a, int k) {
  using R = RealOf<P>;
  const int first = k / a.width;
  const auto sizes = [&](int run) {
    const R size = min(size1(a(run, k)), R(Constants<R>::infinity));
    const R inside = run + 1 < a.runs() ? size : select(a.below(run, a.rows() - 1), R(-1), size);
    return run > first ? inside : select(a.below(run, k - 1), inside, R(-1));
  };
  R each(-1);
  for (int run = first; run < a.runs(); ++run) each = max(each, sizes(run));
  ElementOf<P> largest = 0;
  for (int lane = 0; lane < a.width; ++lane) largest = max<ElementOf<P>>(largest, each.lanes[lane]);
  int run = first;
  while (!any(sizes(run) == R(largest))) ++run;
  const R found = sizes(run);
  int lane = 0;
  while (found.lanes[lane] != largest) ++lane;
  return run * a.width + lane;
}

/// Returns `info`.
template <class P>
int factorise(const Columns<P>& a, int32_t* pivots, int first_row) {
  using T = ScalarOf<P>;
  constexpr auto infinity = Constants<ElementOf<P>>::infinity;
  int failure = 0;
  for (int k = 0; k < (a.rows() == 0 ? 0 : a.cols()); ++k) {
    update(a, k, min(k, a.rows()));
    if (k >= a.rows()) {
      if (failure == 0 && !(size1(a.get(a.rows() - 1, k)) < infinity)) failure = a.rows();
      continue;
    }
    const int row = find_pivot(a, k);
    pivots[k] = row + first_row;
    for (int j = 0; row != k && j < a.cols(); ++j) {
      const T top = a.get(k, j);
      a.set(k, j, a.get(row, j));
      a.set(row, j, top);
    }
    const T pivot = a.get(k, k);
    if (failure == 0 && !(size1(pivot) > 0 && size1(pivot) < infinity)) failure = k + 1;
    const Divisor<T> divisor(size1(pivot) == 0 ? make<T>(1) : pivot);
    const auto divided = [&](P x) { return x * RealOf<P>(divisor.scale) * in_every_lane<P>(divisor.inverse); };
    const int first = k / a.width;
    a(first, k) = choose(a.below(first, k), divided(a(first, k)), a(first, k));
    for (int run = first + 1; run < a.runs(); ++run) a(run, k) = divided(a(run, k));
  }
  return failure;
}

template <class P>
void factor(const ops::Getrf& call) {
  const int64_t steps = min(call.a.rows, call.a.cols);
  Columns<P>::for_each(call.a, steps / 2, [&](int64_t item, const Columns<P>& a) {
    const int failure = factorise(a, call.pivots + item * steps, call.from_zero ? 0 : 1);
    if (call.info != nullptr) call.info[item] = failure;
    if (call.fill && failure != 0) a.fill(not_a_number<P>());
    a.store(call.out.active(item));
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::getrf_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Getrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { factor<P>(call); });
}
