#include "ops/auxiliary/norm/call.hh"
#include "ops/auxiliary/norm/kernel_partial_norm.hh"
#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using ops::NormKind;
using ops::PartialNorm;

/// Each lane's tally of `count` runs, in short pieces so that a long sum keeps its digits.
template <Norm Kind, class P, class Load>
BATCHLAS_INLINE PartialNorm<RealOf<P>, Kind> partial_norm_of(int64_t count, const Load& load) {
  constexpr int piece = 64;
  PartialNorm<RealOf<P>, Kind> all;
  for (int64_t first = 0; first < count; first += piece) {
    // Two tallies hide each other's latency.
    PartialNorm<RealOf<P>, Kind> even;
    PartialNorm<RealOf<P>, Kind> odd;
    const int64_t end = min(first + piece, count);
    int64_t index = first;
    for (; index + 1 < end; index += 2) {
      even.see(load(index));
      odd.see(load(index + 1));
    }
    if (index < end) even.see(load(index));
    even.join(odd);
    all.join(even);
  }
  return all;
}

/// The tallies of a pack of columns from `first` on, in an item whose rows lie along memory.
template <Norm Kind, class P>
BATCHLAS_INLINE PartialNorm<RealOf<P>, Kind> across_columns(const AnyMatrix& a, int64_t first) {
  const auto* data = static_cast<const ScalarOf<P>*>(a.data) + first * a.ld;
  return partial_norm_of<Kind, P>(a.rows,
                                  [&](int64_t i) { return load_run<P>(data + i * a.inc, a.ld, a.cols - first); });
}

/// The Frobenius norm from a plain sum of squares, or 0 if that has left its range. The columns are contiguous.
template <class P>
ElementOf<P> unscaled_norm(const AnyMatrix& a) {
  using R = RealOf<P>;
  constexpr int64_t width = width_of<P>;
  constexpr int sums = 4;
  constexpr int64_t piece = 64 * sums * width;
  const int64_t length = a.rows * parts<P>;
  R total{};
  for (int64_t j = 0; j < a.cols; ++j) {
    const auto* column = static_cast<const ElementOf<P>*>(a.data) + j * a.ld * parts<P>;
    for (int64_t at = 0; at < length;) {
      const int64_t end = min(at + piece, length);
      R some[sums] = {};
      for (; at + sums * width <= end; at += sums * width) {
        BATCHLAS_STRAIGHT
        for (int k = 0; k < sums; ++k) some[k] = some[k] + norm(load_run<R>(column + at + k * width, 1, width));
      }
      for (; at < end; at += width) some[0] = some[0] + norm(load_run<R>(column + at, 1, end - at));
      total = total + ((some[0] + some[1]) + (some[2] + some[3]));
    }
  }
  return SquareSum<ElementOf<P>>{.plain = sum_of_lanes(total)}.root();
}

/// One item, with vectors along its memory.
template <class P, Norm Kind>
ElementOf<P> norm_of(AnyMatrix a) {
  using R = RealOf<P>;
  constexpr int width = width_of<P>;
  if (Kind != Norm::One) a = ops::flattened(a);
  if (Kind == Norm::Frobenius && a.inc == 1) {
    if (const ElementOf<P> norm = unscaled_norm<P>(a); norm > 0) return norm;
  }
  const auto* data = static_cast<const ScalarOf<P>*>(a.data);
  const bool across = a.lies_by_rows();
  PartialNorm<R, Kind> all;
  for (int64_t j = 0; j < a.cols; j += across ? width : 1) {
    auto seen = across ? across_columns<Kind, P>(a, j)
                       : partial_norm_of<Kind, P>((a.rows + width - 1) / width, [&](int64_t run) {
                           return load_run<P>(data + run * width * a.inc + j * a.ld, a.inc, a.rows - run * width);
                         });
    if constexpr (Kind == Norm::One) seen.value = across ? seen.value : R(sum_of_lanes(seen.value));
    all.join_columns(seen);
  }
  if constexpr (Kind == Norm::Frobenius) {
    const SquareSum<R>& sums = all.squares;
    return SquareSum<ElementOf<P>>{sum_of_lanes(sums.shrunk), sum_of_lanes(sums.plain), sum_of_lanes(sums.grown)}
        .root();
  } else {
    ElementOf<P> most = 0;
    for (int lane = 0; lane < width; ++lane) most = larger(most, in_lane(all.value, lane));
    return most;
  }
}

template <class P, Norm Kind>
void by_items(const ops::NormOf& call) {
  const Loop loop{call.a.batch, 40 + call.a.rows * call.a.cols * parts<P> / 2, 0};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* /*scratch*/) {
    for (int64_t item = begin; item < end; ++item)
      *call.norms.item<ElementOf<P>>(item) = norm_of<P, Kind>(call.a.active(item));
  });
}

/// A share is a range of rows. A step takes one of a column, or of a pack of them if rows lie along memory.
template <class P, Norm Kind>
void by_shares(const ops::NormsOfShares& call) {
  const AnyMatrix& a = call.a;
  const bool across = a.lies_by_rows();
  const int64_t width = across ? width_of<P> : 1;
  const int64_t height = (a.rows + call.norms.rows - 1) / call.norms.rows;
  const AnyMatrix steps{.rows = (a.cols + width - 1) / width, .cols = call.norms.rows, .batch = a.batch};
  const Loop loop{gpu::entries(steps), 40 + height * width * parts<P> / 2, 0};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* /*scratch*/) {
    gpu::Place step = gpu::place_in(steps, begin);
    for (int64_t done = begin; done < end; ++done, step = gpu::advanced(steps, step, {1, 0, 0})) {
      const gpu::Place at{step.col, step.row * width, step.item};
      const int64_t top = min(at.row * height, a.rows);
      const AnyMatrix share =
          a.active(at.item).block(top, at.col, min(height, a.rows - top), min(width, a.cols - at.col));
      const RealOf<P> norms = across ? across_columns<Kind, P>(share, 0).norm() : RealOf<P>(norm_of<P, Kind>(share));
      for (int lane = 0; lane < share.cols; ++lane)
        gpu::address<ElementOf<P>>(call.norms, at)[lane * call.norms.ld] = in_lane(norms, lane);
    }
  });
}

/// An item in each lane.
template <class P, Norm Kind>
void by_lanes(const ops::NormOf& call) {
  using R = RealOf<P>;
  const int rows = static_cast<int>(call.a.rows);
  const int cols = static_cast<int>(call.a.cols);
  const Lookahead ahead = Lookahead(width_of<P>, rows * cols).add(call.a);
  for_each_group<P>(call.a.batch, 40 + 6 * rows * cols, rows * cols, ahead, [&](Group group, P* scratch) {
    const Tile<P> a{scratch, 1, rows};
    move_strided<Direction::Load>(call.a, group, a, Part::Whole);
    PartialNorm<R, Kind> all;
    for (int j = 0; j < cols; ++j) all.join_columns(partial_norm_of<Kind, P>(rows, [&](int64_t i) { return a(i, j); }));
    const R norms = all.norm();
    for (int lane = 0; lane < group.count; ++lane)
      *call.norms.item<ElementOf<P>>(group.first + lane) = in_lane(norms, lane);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::norm_vectors<batchlas::simd::Isa::BATCHLAS_ISA>(const NormOf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(),
            [&]<class P>(P) { with_kind(call.kind, [&]<Norm Kind>(NormKind<Kind>) { by_items<P, Kind>(call); }); });
}

template <>
void batchlas::ops::norm_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const NormOf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(),
            [&]<class P>(P) { with_kind(call.kind, [&]<Norm Kind>(NormKind<Kind>) { by_lanes<P, Kind>(call); }); });
}

template <>
void batchlas::ops::norm_shares_on_cpu<batchlas::simd::Isa::BATCHLAS_ISA>(const NormsOfShares& call,
                                                                          const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(),
            [&]<class P>(P) { with_kind(call.kind, [&]<Norm Kind>(NormKind<Kind>) { by_shares<P, Kind>(call); }); });
}
