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
    return lane_numbers<ElementOf<P>>() > R(row - run * width);
  }

  /// Writes the columns, or their lower triangle, to one item.
  void store(const AnyMatrix& to, Part part = Part::Whole) const;

  void fill(P value) const {
    for (int j = 0; j < cols_; ++j) {
      for (int run = 0; run < runs(); ++run) packs_(run, j) = value;
    }
  }

 private:
  BATCHLAS_INLINE static int runs_of(int64_t rows) { return static_cast<int>((rows + width - 1) / width); }

  void load(const AnyMatrix& item, Part part) const;

  Tile<P> packs_;
  int rows_;
  int cols_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
