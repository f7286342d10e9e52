// One item with consecutive rows in the lanes of a pack, for kernels that take any number of rows, or ragged items.
#pragma once

#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// A copy of the active part of an item, with zeros below it up to a whole pack. Row i is in run i / `width`.
template <class P>
class Columns {
 public:
  using T = ScalarOf<P>;
  using R = RealOf<P>;
  static constexpr int width = width_of<P>;

  /// Calls `body(item, columns)` with each item of `a`, which takes about `passes` over its entries.
  template <class Body>
  static void for_each(const AnyMatrix& a, int64_t passes, const Body& body) {
    const int64_t packs = (runs_of(a.rows) | 1) * a.cols;
    for_each_range({a.batch, packs * (passes + 8) * parts<P> * parts<P>, packs * sizeof(P)},
                   [&](int64_t begin, int64_t end, void* scratch) {
                     for (int64_t item = begin; item < end; ++item)
                       body(item, Columns(a.active(item), static_cast<P*>(scratch)));
                   });
  }

  int rows() const { return rows_; }
  int cols() const { return cols_; }
  int runs() const { return runs_of(rows_); }
  P& operator()(int run, int col) const { return packs_(run, col); }

  T get(int row, int col) const { return in_lane(packs_(row / width, col), row % width); }
  void set(int row, int col, T value) const {
    P& pack = packs_(row / width, col);
    part_of(pack, parts<P> - 1).lanes[row % width] = imag(value);
    part_of(pack, 0).lanes[row % width] = real(value);
  }

  /// The lanes of a run whose rows come after `row`.
  static MaskOf<P> below(int run, int row) {
    R numbers{};
    for (int lane = 0; lane < width; ++lane) numbers.lanes[lane] = static_cast<ElementOf<P>>(lane);
    return numbers > R(row - run * width);
  }

  /// Writes the columns, or their lower triangle, to one item.
  void store(const AnyMatrix& to, Part part = Part::Whole) const {
    for (int j = 0; j < cols_; ++j) {
      T* const column = to.item<T>(0) + j * to.ld;
      for (int i = part == Part::Lower ? j : 0; i < rows_;) {
        const bool whole = !is_complex_v<P> && to.inc == 1 && i % width == 0 && i + width <= rows_;
        whole ? write(column + i, real(packs_(i / width, j)).lanes) : gpu::store(column + i * to.inc, get(i, j));
        i += whole ? width : 1;
      }
    }
  }

  void fill(P value) const {
    for (int j = 0; j < cols_; ++j) {
      for (int run = 0; run < runs(); ++run) packs_(run, j) = value;
    }
  }

 private:
  static int runs_of(int64_t rows) { return static_cast<int>((rows + width - 1) / width); }

  Columns(const AnyMatrix& item, P* scratch)
      : packs_{scratch, 1, runs_of(item.rows) | 1},
        rows_(static_cast<int>(item.rows)),
        cols_(static_cast<int>(item.cols)) {
    for (int j = 0; j < cols_; ++j) {
      for (int run = 0; run < runs(); ++run)
        packs_(run, j) =
            load_run<P>(item.item<T>(0) + run * width * item.inc + j * item.ld, item.inc, rows_ - run * width);
    }
  }

  Tile<P> packs_;
  int rows_;
  int cols_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
