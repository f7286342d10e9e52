// Loads a group's items into a tile and stores them, whatever their strides. Only the named part is written.
#pragma once

#include "batchlas/flags.hh"
#include "simd/group.hh"
#include "simd/tile.hh"
#include "simd/transpose.hh"

namespace batchlas::simd::BATCHLAS_ISA {

enum class Direction : uint8_t { Load, Store };

/// From a group's first item to each lane's, in real numbers.
template <class P>
struct LaneOffsets {
  int64_t of_lane[width_of<P>];

  BATCHLAS_INLINE LaneOffsets(int count, int64_t stride) {
    BATCHLAS_STRAIGHT
    for (int lane = 0; lane < width_of<P>; ++lane) of_lane[lane] = lane * stride * parts<P>;
    for (int lane = count; lane < width_of<P>; ++lane) of_lane[lane] = (count - 1) * stride * parts<P>;
  }
  BATCHLAS_INLINE int64_t operator[](int lane) const { return of_lane[lane]; }
};

/// The same for a whole group with a constant stride.
template <int Stride>
struct EvenOffsets {
  BATCHLAS_INLINE int64_t operator[](int lane) const { return lane * Stride; }
};

template <class P>
BATCHLAS_INLINE ElementOf<P>* first_item(const AnyMatrix& matrix, Group group) {
  return static_cast<ElementOf<P>*>(matrix.data) + group.first * matrix.stride * parts<P>;
}

template <class P>
BATCHLAS_INLINE RealOf<P>& part_of(P& x, [[maybe_unused]] int part) {
  if constexpr (is_complex_v<P>) {
    return part == 0 ? x.re : x.im;
  } else {
    return x;
  }
}

/// Moves `Count` consecutive real numbers of each item, to or from the packs that lie `step` apart from `packs` on.
template <Direction Way, int Count, class P, class Offsets>
BATCHLAS_INLINE void move_piece(ElementOf<P>* data, const Offsets& offsets, P* packs, int64_t step) {
  Vector<ElementOf<P>> vectors[Count];
  if constexpr (Way == Direction::Load) interleave<Count>(data, offsets, vectors);
  BATCHLAS_STRAIGHT
  for (int i = 0; i < Count; ++i) {
    RealOf<P>& pack = part_of(packs[i / parts<P> * step], i % parts<P>);
    if constexpr (Way == Direction::Load) {
      pack = vectors[i];
    } else {
      vectors[i] = pack.lanes;
    }
  }
  if constexpr (Way == Direction::Store) deinterleave<Count>(data, offsets, vectors);
}

/// Moves `length` consecutive scalars of each item: pieces of `Count` while they fit, and then the smallest piece that
/// covers the rest. That one ends with the run, and so may overlap those before. The first `done` have been moved.
template <Direction Way, class P, class Offsets, int Count = width_of<P> / parts<P>>
BATCHLAS_INLINE void move_run(ElementOf<P>* data, const Offsets& offsets, P* packs, int64_t step, int length,
                              int done = 0, Constant<Count> = {}) {
  if (length >= Count) {
    for (; length - done > Count / 2; done += Count) {
      const int64_t first = min(done, length - Count);
      move_piece<Way, Count * parts<P>>(data + first * parts<P>, offsets, packs + first * step, step);
    }
    if (done >= length) return;
  }
  if constexpr (Count > 1) move_run<Way>(data, offsets, packs, step, length, done, Constant<Count / 2>{});
}

/// The same for scalars that lie `inc` apart.
template <Direction Way, class P, class Offsets>
BATCHLAS_INLINE void move_line(ElementOf<P>* data, int64_t inc, const Offsets& offsets, P* packs, int64_t step,
                               int length) {
  if (inc == 1) return move_run<Way>(data, offsets, packs, step, length);
  for (int i = 0; i < length; ++i)
    move_piece<Way, parts<P>>(data + i * inc * parts<P>, offsets, packs + i * step, step);
}

BATCHLAS_INLINE constexpr Part mirrored(Part part) {
  if (part == Part::Whole) return part;
  return part == Part::Lower ? Part::Upper : Part::Lower;
}

/// The rows of a column that are moved for a part. A load goes on into the other triangle to fill its last piece.
template <Direction Way, class P>
struct RowRange {
  int count;
  int first;

  BATCHLAS_INLINE RowRange(Part part, int rows, int col)
      : count(part == Part::Whole ? rows : min(widened(part == Part::Upper ? col + 1 : rows - col), rows)),
        first(part == Part::Lower ? rows - count : 0) {}

 private:
  BATCHLAS_INLINE static int widened(int count) {
    if (Way == Direction::Store || count <= 2) return count;
    const int piece = min(1 << (32 - __builtin_clz(count - 1)), width_of<P> / parts<P>);
    return (count + piece - 1) & -piece;
  }
};

/// Moves a part of items of any shape and strides.
template <Direction Way, class P>
void move_strided(const AnyMatrix& matrix, Group group, Tile<P> tile, Part part);

/// These three are for a whole group of column-major items with no padding, whose offsets are all constants.
template <Direction Way, int Rows, int Cols, class P>
BATCHLAS_INLINE void move_as_run(ElementOf<P>* data, Tile<P> tile) {
  constexpr int count = Rows * Cols;
  P run[count];
  const auto move_all = [&]() __attribute__((always_inline)) {
    if constexpr (vector_bytes == 64 && !is_complex_v<P> && count % width_of<P> != 0) {
      Way == Direction::Load ? read_items(data, run) : write_items(data, run);
    } else {
      move_run<Way>(data, EvenOffsets<count * parts<P>>{}, run, 1, count);
    }
  };
  if constexpr (Way == Direction::Load) move_all();
  BATCHLAS_STRAIGHT
  for (int i = 0; i < count; ++i) {
    Way == Direction::Load ? tile(i % Rows, i / Rows) = run[i] : run[i] = tile(i % Rows, i / Rows);
  }
  if constexpr (Way == Direction::Store) move_all();
}

template <Direction Way, int Order, class P>
[[gnu::noinline, gnu::flatten]] void move_columns(ElementOf<P>* data, Tile<P> tile, Lookahead& ahead) {
  _Pragma("GCC unroll 1") for (int j = 0; j < Order; ++j) {
    move_run<Way>(data + j * Order * parts<P>, EvenOffsets<Order * Order * parts<P>>{}, &tile(0, j), tile.inc, Order);
    ahead.advance(Order);
  }
}

template <int Order, Part Stored, class P>
BATCHLAS_INLINE void store_triangle(ElementOf<P>* data, Tile<P> tile, Lookahead& ahead) {
  BATCHLAS_STRAIGHT
  for (int j = 0; j < Order; ++j) {
    const RowRange<Direction::Store, P> range(Stored, Order, j);
    move_run<Direction::Store>(data + (range.first + j * Order) * parts<P>, EvenOffsets<Order * Order * parts<P>>{},
                               &tile(range.first, j), tile.inc, range.count);
    if (!is_tiny<Order> && j == Order / 2) ahead.advance(Order * Order / 2);
  }
}

/// A load takes the other triangle too.
template <Direction Way, int Rows, int Cols, Part Moved, class P>
BATCHLAS_INLINE void move_packed(ElementOf<P>* data, Tile<P> tile, Lookahead& ahead) {
  if constexpr (Way == Direction::Store && Moved != Part::Whole) {
    store_triangle<Rows, Moved>(data, tile, ahead);
  } else if constexpr (is_tiny<Rows> || is_tiny<Cols>) {
    move_as_run<Way, Rows, Cols>(data, tile);
  } else {
    move_columns<Way, Rows>(data, tile, ahead);
  }
}

/// Unless they are `any_order`, `Rows` and `Cols` are the shape of `matrix`.
template <Direction Way, int Rows, int Cols, Part Moved, class P>
BATCHLAS_INLINE void move(const AnyMatrix& matrix, Group group, Tile<P> tile) {
  if constexpr (Rows != any_order && (is_tiny<Cols> || Rows == Cols)) {
    if (group.count == width_of<P> && matrix.stride == Rows * Cols) {
      ElementOf<P>* data = first_item<P>(matrix, group);
      if (matrix.inc == 1 && (Cols == 1 || matrix.ld == Rows))
        return move_packed<Way, Rows, Cols, Moved>(data, tile, group.ahead);
      if (Cols > 1 && matrix.ld == 1 && matrix.inc == Cols)
        return move_packed<Way, Cols, Rows, mirrored(Moved)>(data, tile.transposed(), group.ahead);
    }
  }
  move_strided<Way>(matrix, group, tile, Moved);
}

/// What it leaves in the rest of the tile is unspecified.
template <int Rows, int Cols, Part Moved = Part::Whole, class P>
BATCHLAS_INLINE void load(const AnyMatrix& matrix, Group group, Tile<P> tile) {
  move<Direction::Load, Rows, Cols, Moved>(matrix, group, tile);
}

template <int Rows, int Cols, Part Moved = Part::Whole, class P>
BATCHLAS_INLINE void store(const AnyMatrix& matrix, Group group, Tile<P> tile) {
  move<Direction::Store, Rows, Cols, Moved>(matrix, group, tile);
}

/// A view whose lower triangle is the `uplo` triangle of `matrix`. For an upper one it stands for the conjugate of the
/// Hermitian matrix.
BATCHLAS_INLINE AnyMatrix as_lower(const AnyMatrix& matrix, Uplo uplo) {
  return uplo == Uplo::Lower ? matrix : matrix.transposed();
}

}  // namespace batchlas::simd::BATCHLAS_ISA
