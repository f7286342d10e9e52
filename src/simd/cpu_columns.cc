#include "simd/columns.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Writes lanes `begin` to `end` − 1 of a run as consecutive entries, where `to` is the place of lane 0.
template <class P>
BATCHLAS_INLINE void store_lanes(ScalarOf<P>* to, const P& run, int begin, int end) {
#ifdef __AVX512F__
  constexpr int width = width_of<P>;
  Vector<ElementOf<P>> vectors[parts<P>];
  store_run(reinterpret_cast<ScalarOf<P>*>(vectors), run);
  const uint64_t mask = (uint64_t{1} << end * parts<P>)-(uint64_t{1} << begin * parts<P>);
  BATCHLAS_STRAIGHT
  for (int k = 0; k < parts<P>; ++k) {
    if constexpr (width == 16) {
      _mm512_mask_storeu_ps(reinterpret_cast<float*>(to) + k * width, mask >> k * width, vectors[k]);
    } else {
      _mm512_mask_storeu_pd(reinterpret_cast<double*>(to) + k * width, mask >> k * width, vectors[k]);
    }
  }
#else
  _Pragma("GCC unroll 1") for (int lane = begin; lane < end; ++lane) gpu::store(to + lane, in_lane(run, lane));
#endif
}

/// Moves the first columns of a run of a row-major item, by transposing in registers. Lanes below the item repeat its
/// last row.
template <Direction Way, class P>
BATCHLAS_INLINE void move_rows(const AnyMatrix& item, const Columns<P>& a, int run, int count) {
  constexpr int width = width_of<P>;
  auto* const data = reinterpret_cast<ElementOf<P>*>(item.item<ScalarOf<P>>(0) + run * width * item.inc);
  const Tile<P> packs = a.from(run, 0);
  move_run<Way>(data, LaneOffsets<P>(min(width, a.rows() - run * width), item.inc), packs.data, packs.ld, count);
}

}  // namespace

template <class P>
[[gnu::flatten]] void Columns<P>::load(const AnyMatrix& item, Part part) const {
  const Columns a = *this;
  const T* const data = item.item<T>(0);
  const int64_t inc = item.inc;
  const int64_t ld = item.ld;
  const int whole = a.rows_ / width;
  if (inc != 1 && ld == 1) {
    const auto cols_of = [&](int run) { return part == Part::Lower ? min((run + 1) * width, a.cols_) : a.cols_; };
    for (int run = 0; run < a.runs(); ++run) move_rows<Direction::Load>(item, a, run, cols_of(run));
    for (int j = 0; whole < a.runs() && j < cols_of(whole); ++j)
      a(whole, j) = choose(below(whole, a.rows_ - 1), P{}, a(whole, j));
    return;
  }
  for (int j = 0; j < a.cols_; ++j) {
    int run = part == Part::Lower ? j / width : 0;
    for (; inc == 1 && run < whole; ++run) a(run, j) = load_run<P>(data + j * ld + run * width, 1, width);
    for (; run < a.runs(); ++run)
      a(run, j) = load_run<P>(data + j * ld + run * width * inc, inc, a.rows_ - run * width);
  }
}

template <class P>
[[gnu::flatten]] void Columns<P>::store(const AnyMatrix& to, Part part) const {
  const Columns a = *this;
  T* const data = to.item<T>(0);
  const int64_t inc = to.inc;
  const int64_t ld = to.ld;
  const int whole = inc == 1 || ld == 1 ? a.rows_ / width : 0;
  const int lag = part == Part::Lower ? 0 : a.cols_;
  for (int run = 0; inc != 1 && run < whole; ++run)
    move_rows<Direction::Store>(to, a, run, min(run * width + 1 + lag, a.cols_));
  for (int j = 0; j < a.cols_; ++j) {
    T* const column = data + j * ld;
    const int top = max(j - lag, 0);
    const int first = min((top + width - 1) / width, whole);
    // Where the column is contiguous, these rows lie in one run.
    const auto store_rows = [&](int begin, int end) {
      if (begin >= end) return;
      const int run = begin / width;
      if (inc == 1) return store_lanes(column + run * width, a(run, j), begin - run * width, end - run * width);
      _Pragma("GCC unroll 1") for (int i = begin; i < end; ++i) gpu::store(column + i * inc, a.get(i, j));
    };
    store_rows(top, first * width);
    for (int run = first; inc == 1 && run < whole; ++run) store_run(column + run * width, a(run, j));
    store_rows(max(whole * width, top), a.rows_);
  }
}

#define BATCHLAS_MOVES(P)                                       \
  template void Columns<P>::load(const AnyMatrix&, Part) const; \
  template void Columns<P>::store(const AnyMatrix&, Part) const;
BATCHLAS_FOR_EACH_PACK(BATCHLAS_MOVES)

}  // namespace batchlas::simd::BATCHLAS_ISA
