// A share of a triangle that is too large for a block's registers (gpu_triangles.hh). The columns of its first slots
// are in tiles, which each sweep reads and writes. The tiles of the later columns live longest, so they are in shared
// memory, and the rest in scratch.
#pragma once

#include "ops/tridiagonal/sytrd/gpu_triangles.hh"

namespace batchlas::ops::triangles {

/// The slots across a tile. It is one chunk high.
template <class T>
inline constexpr int tile_slots = sizeof(T) == 16 ? 2 : 4;

/// It offers the same as `Held`.
template <class T, int Slots>
class Extended {
 public:
  using Scalar = T;
  using R = RealOf<T>;
  using L = Lines<T>;
  static constexpr int per = L::per;
  static constexpr int width = tile_slots<T>;
  static constexpr int tile_entries = width * per * threads;

  struct Shape {
    int extra;       ///< The slots before the held ones: whole strips of tiles.
    int near_tiles;  ///< In shared memory.

    BATCHLAS_INLINE int slots() const { return Slots + extra; }
    BATCHLAS_INLINE int tiles() const { return extra / width * (2 * Slots + extra + width) / (2 * per); }
    BATCHLAS_INLINE int64_t scratch_entries() const { return int64_t{tiles() - near_tiles} * tile_entries; }
    BATCHLAS_INLINE int sums_offset() const {
      return Held<T, Slots>::Shape::shared_entries() + RowParts<T>::size(extra);
    }
    BATCHLAS_INLINE int tiles_offset() const { return sums_offset() + side * extra; }
    BATCHLAS_INLINE int shared_entries() const { return tiles_offset() + near_tiles * tile_entries; }
  };

  BATCHLAS_DEVICE Extended(const Seat& seat, Shape shape, const Memory<T>& memory)
      : held_(seat, shape.extra, memory.shared),
        team_(memory.team),
        seat_(seat),
        shape_(shape),
        row_parts_{memory.shared + Held<T, Slots>::ColumnParts::size(Slots)},
        column_sums_(memory.shared + shape.sums_offset()),
        near_(memory.shared + shape.tiles_offset() + memory.thread * per),
        far_(memory.scratch + memory.thread * per) {}

  BATCHLAS_DEVICE void load(const Source<T>& source) {
    each_tile([&](int top, int left, int number) {
      Tile tile;
      BATCHLAS_UNROLL
      for (int at = 0; at < per * width; ++at)
        tile.columns[at / per][at % per] = source.get(top + at % per, left + at / per);
      write(number, tile);
    });
    held_.load(source.from(shape_.extra));
  }
  BATCHLAS_DEVICE void store(const Source<T>& source, int first) const {
    held_.store(source.from(shape_.extra), first);
    each_tile([&](int top, int left, int number) {
      const Tile tile = read(number);
      BATCHLAS_UNROLL
      for (int at = 0; at < per * width; ++at)
        source.put(top + at % per, left + at / per, first, tile.columns[at / per][at % per]);
    });
  }

  BATCHLAS_DEVICE R sweep(const L& rows, const L& cols, const Head& head) {
    R form = held_.sweep(rows.from(shape_.extra), cols.from(shape_.extra), head.from(shape_.extra));
    const int copied = head.is_with(seat_) ? head.slot : -1;
    int number = 0;
    BATCHLAS_ROLLED
    for (int left = shape_.extra - width; left + width > head.slot; left -= width) {
      Strip strip;
      BATCHLAS_UNROLL
      for (int c = 0; c < chunks; ++c) {
        strip.v[c] = L::chunk(cols.v, left / per + c, seat_.across);
        strip.w[c] = L::chunk(cols.w, left / per + c, seat_.across);
        strip.x[c] = L::chunk(cols.x, left / per + c, seat_.across);
      }
      BATCHLAS_UNROLL
      for (int c = 0; c < chunks; ++c) pass(number++, rows, left / per + c, c * per, copied - left, strip);
      BATCHLAS_ROLLED
      for (int chunk = left / per + chunks; chunk < shape_.slots() / per; ++chunk)
        pass(number++, rows, chunk, width, copied - left, strip);
      form += finish(strip, left);
    }
    return form;
  }

  BATCHLAS_DEVICE T row_sum(int place) const { return row_parts_.sum(place); }
  BATCHLAS_DEVICE T column_sum(int place) const {
    return place < side * shape_.extra ? column_sums_[place] : held_.column_sum(place - side * shape_.extra);
  }

 private:
  static constexpr int chunks = width / per;

  /// A thread's entries. In memory, the threads' chunks are side by side.
  struct Tile {
    Chunk<T> columns[width];
  };

  /// The vectors' entries for a strip's columns.
  struct Strip {
    Chunk<T> v[chunks];
    Chunk<T> w[chunks];
    Chunk<T> x[chunks];
    Chunk<T> dots[chunks] = {};
  };

  /// Tiles are numbered down each strip, from the last strip back.
  template <class Visit>
  BATCHLAS_DEVICE void each_tile(const Visit& visit) const {
    BATCHLAS_ROLLED
    for (int left = shape_.extra - width, number = 0; left >= 0; left -= width) {
      BATCHLAS_ROLLED
      for (int top = left; top < shape_.slots(); top += per) visit(top, left, number++);
    }
  }

  /// Calls `use(chunks)` in a branch for each kind of memory, so that the compiler knows which it is.
  template <class Use>
  BATCHLAS_DEVICE void with_tile(int number, const Use& use) const {
    if (number < shape_.near_tiles) return use(reinterpret_cast<Chunk<T>*>(near_ + number * tile_entries));
    use(reinterpret_cast<Chunk<T>*>(far_ + (number - shape_.near_tiles) * tile_entries));
  }
  BATCHLAS_DEVICE Tile read(int number) const {
    Tile tile;
    with_tile(number, [&](const Chunk<T>* from) {
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j) tile.columns[j] = from[j * threads];
    });
    return tile;
  }
  BATCHLAS_DEVICE void write(int number, const Tile& tile) const {
    with_tile(number, [&](Chunk<T>* to) {
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j) to[j * threads] = tile.columns[j];
    });
  }

  /// Sweeps over a tile whose first row is `top` slots below the strip's diagonal, or `width` if it is wholly below it.
  /// The others are the first in their rows that a sweep meets.
  BATCHLAS_DEVICE void pass(int number, const L& rows, int chunk, int top, int copied, Strip& strip) const {
    Tile tile = read(number);
    const Chunk<T> v = L::chunk(rows.v, chunk, seat_.down);
    const Chunk<T> w = L::chunk(rows.w, chunk, seat_.down);
    const Chunk<T> x = L::chunk(rows.x, chunk, seat_.down);
    Chunk<T>& part = row_parts_.chunk(chunk, seat_.across, seat_.down);
    Chunk<T> sums{};
    if (top == width) sums = part;
    BATCHLAS_UNROLL
    for (int at = 0; at < per * width; ++at) {
      const int i = at % per;
      const int j = at / per;
      if (top + i < j) continue;
      T& a = tile.columns[j][i];
      const T after = updated(top + i == j ? T{} : a, v[i], w[i], strip.v[j / per][j % per], strip.w[j / per][j % per]);
      a = top + i == j ? a + after * seat_.share_of_diagonal<R>() : after;
      sums[i] = add_product(sums[i], a, strip.x[j / per][j % per]);
      strip.dots[j / per][j % per] = add_product(strip.dots[j / per][j % per], conj(a), x[i]);
    }
    write(number, tile);
    part = sums;
    if (static_cast<unsigned>(copied) >= width) return;
    BATCHLAS_UNROLL
    for (int j = 0; j < width; ++j) {
      if (j == copied) L::chunk(rows.column, chunk, seat_.down) = tile.columns[j];
    }
  }

  /// Writes a strip's column sums, and returns this thread's part of the form.
  BATCHLAS_DEVICE R finish(Strip& strip, int left) const {
    R form = 0;
    BATCHLAS_UNROLL
    for (int j = 0; j < width; ++j) {
      T& dot = strip.dots[j / per][j % per];
      form += form_term(dot, strip.x[j / per][j % per]);
      BATCHLAS_UNROLL
      for (int mask = 2; mask < 32; mask *= 2) dot = dot + team_.exchange(dot, mask);
    }
    BATCHLAS_UNROLL
    for (int c = 0; c < chunks; ++c) {
      if (seat_.down == 0) L::chunk(column_sums_, left / per + c, seat_.across) = strip.dots[c];
    }
    return form;
  }

  Held<T, Slots> held_;
  [[no_unique_address]] gpu::Team<32> team_;
  Seat seat_;
  Shape shape_;
  RowParts<T> row_parts_;
  T* column_sums_;
  T* near_;
  T* far_;
};

}  // namespace batchlas::ops::triangles
