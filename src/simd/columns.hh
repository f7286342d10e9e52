// One item with consecutive rows in the lanes of a pack, for kernels that take any number of rows, or ragged items.
#pragma once

#include <type_traits>

#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// A copy of the active part of an item, with zeros below it up to a whole pack. Row i is in run i / `width`.
template <class P>
class Columns {
 public:
  using T = ScalarOf<P>;
  using R = RealOf<P>;
  static constexpr int width = width_of<P>;

  /// Calls `body(item, columns, ahead)` with each item of `a`, which takes about `passes` over its entries and reports
  /// each of its columns to `ahead`. Of a lower triangle, only the runs that meet it are loaded.
  template <class Body>
  static void for_each(const AnyMatrix& a, const AnyMatrix& out, Part part, int64_t passes, const Body& body) {
    const int64_t packs = (runs_of(a.rows) | 1) * a.cols;
    const Loop loop{a.batch, packs * (passes + 8) * parts<P> * parts<P>, packs * sizeof(P)};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      Lookahead ahead(1, a.cols);
      if (!a.ragged()) ahead.add(a).add(out);
      for (int64_t item = begin; item < end; ++item) {
        ahead.start(item);
        body(item, Columns(a.active(item), part, static_cast<P*>(scratch)), ahead);
      }
    });
  }

  /// A column has an odd number of packs, so that the entries of a row fall into different cache sets.
  BATCHLAS_INLINE Columns(const AnyMatrix& item, Part part, P* scratch)
      : packs_{scratch, 1, runs_of(item.rows) | 1},
        rows_(static_cast<int>(item.rows)),
        cols_(static_cast<int>(item.cols)) {
    load(item, part);
  }

  BATCHLAS_INLINE int rows() const { return rows_; }
  BATCHLAS_INLINE int cols() const { return cols_; }
  BATCHLAS_INLINE int runs() const { return runs_of(rows_); }
  BATCHLAS_INLINE P& operator()(int run, int col) const { return packs_(run, col); }
  BATCHLAS_INLINE Tile<P> from(int run, int col) const { return {&packs_(run, col), 1, packs_.ld}; }

  /// Where the real part of an entry lies. The imaginary part is `width` further.
  BATCHLAS_INLINE ElementOf<P>* place(unsigned row, int col) const {
    return reinterpret_cast<ElementOf<P>*>(&packs_(0, col)) + row + (parts<P> - 1) * (row / width * width);
  }
  /// The distance from an entry to the one in the next column.
  BATCHLAS_INLINE int64_t column_step() const { return packs_.ld * width * parts<P>; }
  BATCHLAS_INLINE static T at(const ElementOf<P>* place) { return make<T>(place[0], place[(parts<P> - 1) * width]); }

  BATCHLAS_INLINE T get(int row, int col) const { return at(place(row, col)); }
  BATCHLAS_INLINE void set(int row, int col, T value) const {
    place(row, col)[(parts<P> - 1) * width] = imag(value);
    place(row, col)[0] = real(value);
  }

  /// Exchanges the entries at two places, as integers, of which a processor can store more at once.
  BATCHLAS_INLINE static void exchange(ElementOf<P>* x, ElementOf<P>* y) {
    using Word = std::conditional_t<sizeof(*x) == 4, uint32_t, uint64_t>;
    for (int part = 0; part < parts<P> * width; part += width) {
      const auto old = read<Word>(x + part);
      write(x + part, read<Word>(y + part));
      write(y + part, old);
    }
  }

  /// The lanes of a run whose rows come after `row`.
  BATCHLAS_INLINE static MaskOf<P> below(int run, int row) {
    R numbers{};
    for (int lane = 0; lane < width; ++lane) numbers.lanes[lane] = static_cast<ElementOf<P>>(lane);
    return numbers > R(row - run * width);
  }

  /// Writes the columns, or their lower triangle, to one item.
  [[gnu::noinline, gnu::flatten]] void store(const AnyMatrix& to, Part part = Part::Whole) const {
    const Columns a = *this;
    const auto store_rows = [&](int j, int begin, int end) {
      for (int i = begin; i < end; ++i) gpu::store(to.item<T>(0) + i * to.inc + j * to.ld, a.get(i, j));
    };
    const int whole = to.inc == 1 || to.ld == 1 ? a.rows_ / width : 0;
    const int lag = part == Part::Lower ? 0 : a.cols_;
    for (int run = 0; to.inc != 1 && run < whole; ++run)
      a.template move_rows<Direction::Store>(to, run, min(run * width + 1 + lag, a.cols_));
    for (int j = 0; j < a.cols_; ++j) {
      const int top = max(j - lag, 0);
      const int first = min((top + width - 1) / width, whole);
      store_rows(j, top, first * width);
      T* const column = to.item<T>(0) + j * to.ld;
      for (int run = first; to.inc == 1 && run < whole; ++run) store_run(column + run * width, a(run, j));
      store_rows(j, max(whole * width, top), a.rows_);
    }
  }

  void fill(P value) const {
    for (int j = 0; j < cols_; ++j) {
      for (int run = 0; run < runs(); ++run) packs_(run, j) = value;
    }
  }

 private:
  BATCHLAS_INLINE static int runs_of(int64_t rows) { return static_cast<int>((rows + width - 1) / width); }

  /// Moves the first columns of a whole run of a row-major item, by transposing in registers.
  template <Direction Way>
  BATCHLAS_INLINE void move_rows(const AnyMatrix& item, int run, int count) const {
    auto* const data = reinterpret_cast<ElementOf<P>*>(item.item<T>(0) + run * width * item.inc);
    move_run<Way>(data, LaneOffsets<P>(width, item.inc), &packs_(run, 0), packs_.ld, count);
  }

  [[gnu::noinline, gnu::flatten]] void load(const AnyMatrix& item, Part part) const {
    const Columns a = *this;
    const int whole = item.inc == 1 || item.ld == 1 ? a.rows_ / width : 0;
    for (int run = 0; item.inc != 1 && run < whole; ++run)
      a.template move_rows<Direction::Load>(item, run, part == Part::Lower ? (run + 1) * width : a.cols_);
    for (int j = 0; j < a.cols_; ++j) {
      const T* const column = item.item<T>(0) + j * item.ld;
      const int first = part == Part::Lower ? j / width : 0;
      for (int run = first; item.inc == 1 && run < whole; ++run)
        a(run, j) = load_run<P>(column + run * width, 1, width);
      for (int run = max(whole, first); run < a.runs(); ++run)
        a(run, j) = load_run<P>(column + run * width * item.inc, item.inc, a.rows_ - run * width);
    }
  }

  Tile<P> packs_;
  int rows_;
  int cols_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
