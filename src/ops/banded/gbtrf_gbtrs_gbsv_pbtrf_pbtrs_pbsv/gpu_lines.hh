// Moves some rows of a few band matrices between global and shared memory. In shared memory a row's entries lie side by
// side, whichever way the band lies in global memory, and neighbouring threads take neighbouring addresses there.
#pragma once

#include "batchlas/device/detail/scaling.hh"
#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/hints.hh"
#include "batchlas/gpu/port.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/call.hh"

namespace batchlas::ops {

/// What one instruction reads from shared memory.
template <class T>
struct alignas(16) Chunk {
  static constexpr int size = 16 / sizeof(T);
  T at[size];

  /// The least odd number of chunks that hold so many entries, in entries. At that pitch, lines use different banks.
  BATCHLAS_INLINE static constexpr int pitch_for(int entries) { return ((entries + size - 1) / size | 1) * size; }
};

/// Entries in a lane's registers, which move to and from shared memory by chunks.
template <class T, int Size>
struct WindowRow {
  static constexpr int chunks = (Size + Chunk<T>::size - 1) / Chunk<T>::size;
  static constexpr int size = chunks * Chunk<T>::size;

  T at[size];

  BATCHLAS_DEVICE void load(const T* from) {
    BATCHLAS_UNROLL
    for (int q = 0; q < chunks; ++q) {
      const Chunk<T> chunk = reinterpret_cast<const Chunk<T>*>(from)[q];
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk<T>::size; ++i) at[q * Chunk<T>::size + i] = chunk.at[i];
    }
  }

  BATCHLAS_DEVICE void store(T* to) const {
    BATCHLAS_UNROLL
    for (int q = 0; q < chunks; ++q) {
      Chunk<T> chunk;
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk<T>::size; ++i) chunk.at[i] = at[q * Chunk<T>::size + i];
      reinterpret_cast<Chunk<T>*>(to)[q] = chunk;
    }
  }

  /// Subtracts `multiplier` times the places from `First` to `Size` of `row`, or their conjugates, and shifts left.
  template <int First, bool Conjugate, int End = Size>
  BATCHLAS_DEVICE void eliminate(T multiplier, const WindowRow& row) {
    BATCHLAS_UNROLL
    for (int c = First; c < End; ++c)
      at[c - 1] = gpu::subtract_product(at[c], multiplier, gpu::conj_if(Conjugate, row.at[c]));
  }
};

/// How far apart the lines of a triangle lie for `band_solve_team`, whose lanes read along a slant. At an even pitch
/// they use different banks.
inline int line_pitch(int64_t width) { return static_cast<int>(width < 8 ? width : width + width % 2); }

/// The longest band that the kernels count in 32 bits.
inline constexpr int64_t longest_band = int64_t{1} << 30;

inline int power_of_two_from(int64_t least, int most) {
  int power = 1;
  while (power < least && power < most) power *= 2;
  return power;
}

/// A complex number in global memory may be aligned only as its parts are.
template <class T>
BATCHLAS_DEVICE void start_entry(gpu::Block block, bool wanted, T* to, const T* from) {
  using R = gpu::RealOf<T>;
  BATCHLAS_UNROLL
  for (int part = 0; part < (gpu::is_complex_v<T> ? 2 : 1); ++part)
    block.start_copy_if<sizeof(R)>(wanted, reinterpret_cast<R*>(to) + part, reinterpret_cast<const R*>(from) + part);
}

template <class T, class Bytes>
BATCHLAS_DEVICE T* further(T* place, Bytes bytes) {
  return reinterpret_cast<T*>(reinterpret_cast<char*>(place) + bytes);
}

inline constexpr Refusal too_far_apart = "the entries of an operand lie too far apart";

/// The items of a block.
struct BlockItems {
  int64_t first;
  int count;

  BATCHLAS_DEVICE static BlockItems of(int64_t index, int each, int64_t batch) {
    return {index * each, static_cast<int>(gpu::min<int64_t>(batch - index * each, each))};
  }
};

/// Where the rows lie in shared memory.
template <class T>
struct LocalLines {
  T* data;
  int row_pitch;
  int col_pitch;
  int item_pitch;
};

/// Line i has `width` places. Place c is an entry if column i + `shift` + `sign` c is within the matrix.
struct Lines {
  void* data = nullptr;
  int64_t stride = 0;
  int64_t row_step = 0;
  int64_t col_step = 0;
  int n = 0;
  int width = 0;  ///< 0 if there is nothing to move.
  int shift = 0;
  int sign = 0;
  int height = 0;    ///< The lines that move at once: a power of two.
  bool down = true;  ///< Neighbouring threads take different lines, and else different places.
  int skew = 0;      ///< If it is not 0, they stay in one column of the matrix, so both the line and the place change.
  int group_bits = 0;  ///< The logarithm of the number of such neighbours.

  /// Each row of a band, from its first diagonal.
  static Lines rows_of(const Band& band, int height) {
    return from(band.a, -band.below, band.diagonals(), 1).planned(height);
  }
  /// Each row of a triangle, from the main diagonal outwards, without the first `skipped` places.
  static Lines outwards(const Band& triangle, bool is_lower, int height, int skipped = 0) {
    const int sign = is_lower ? -1 : 1;
    return from(triangle.a, sign * skipped, triangle.diagonals() - skipped, sign).planned(height);
  }
  /// Each row of a dense matrix, of which `width` columns move at once.
  static Lines dense(const AnyMatrix& a, int width, int height) {
    return Lines{a.data, a.stride, a.inc, a.ld, static_cast<int>(a.rows), width}.planned(height);
  }

  /// Whether the kernels can count the bytes of its steps in 32 bits.
  bool is_near() const { return width == 0 || (length(row_step) | length(col_step)) < 1 << 27; }

  /// Whether every place of the lines from `top` on is an entry.
  BATCHLAS_DEVICE bool is_full(int top) const {
    const int far = shift + sign * (width - 1);
    return top + gpu::min(gpu::min(shift, far), 0) >= 0 && top + height + gpu::max(gpu::max(shift, far), 0) <= n;
  }

  /// Starts to copy the entries of the lines from `top` on.
  template <class T>
  BATCHLAS_DEVICE void start_load(gpu::Block block, BlockItems items, int top, LocalLines<T> to, int64_t offset = 0,
                                  int places = INT32_MAX) const {
    each(block, items, top, to, offset, places, 0,
         [&](const T* global, T* local, bool is_entry) { start_entry(block, is_entry, local, global); });
  }

  /// Each bit of `skipped` leaves an item out.
  template <class T>
  BATCHLAS_DEVICE void store(gpu::Block block, BlockItems items, int top, LocalLines<T> from, int64_t offset = 0,
                             int places = INT32_MAX, uint64_t skipped = 0) const {
    each(block, items, top, from, offset, places, skipped, [&](T* global, const T* local, bool is_entry) {
      T value{};
      if (is_entry) value = *local;
      if (is_entry) gpu::store(global, value);
    });
  }

 private:
  static int64_t length(int64_t step) { return step < 0 ? -step : step; }

  static Lines from(const AnyMatrix& a, int64_t shift, int64_t width, int sign) {
    return {a.block(0, shift, 0, 0).data,
            a.stride,
            a.inc + a.ld,
            sign * a.ld,
            static_cast<int>(a.rows),
            a.given() ? static_cast<int>(width) : 0,
            static_cast<int>(shift),
            sign};
  }

  Lines planned(int lines) {
    const int64_t slant = length(row_step - sign * col_step);
    height = lines;
    const bool slanted = width > 1 && slant < length(row_step) && slant < length(col_step);
    down = slanted ? width >= 8 : width <= 1 || length(row_step) <= length(col_step);
    skew = !slanted ? 0 : (sign < 0 ? 1 : (down ? width : height) - 1);
    const int group = power_of_two_from(down ? height : width, !down && width > 32 ? 16 : 32);
    while (1 << group_bits < group) ++group_bits;
    return *this;
  }

  /// A thread keeps one of the two coordinates, u, and walks the other, v. On a slant it starts further on than its
  /// neighbour, and wraps around.
  template <class T, class Visit>
  BATCHLAS_DEVICE void each(gpu::Block block, BlockItems items, int top, LocalLines<T> local, int64_t offset,
                            int places, uint64_t skipped, const Visit& visit) const {
    const int cols = gpu::min(width, places);
    if (cols == 0) return;
    const int us = down ? height : cols;
    const int vs = down ? cols : height;
    const int step = block.threads() >> group_bits;
    const int own = block.thread() >> group_bits;
    const auto v_step = static_cast<int>((down ? col_step : row_step) * int{sizeof(T)});
    const int v_pitch = (down ? local.col_pitch : local.row_pitch) * int{sizeof(T)};
    const int64_t item_step = stride * int{sizeof(T)};
    const int item_pitch = local.item_pitch * int{sizeof(T)};
    T* const corner = static_cast<T*>(data) + offset + items.first * stride + top * row_step;
    BATCHLAS_ROLLED
    for (int first = 0; first < us; first += 1 << group_bits) {
      const int u = first + (block.thread() & ((1 << group_bits) - 1));
      const int beside = shift + (down ? top + u : sign * u);
      const int least = down ? (sign == 0 ? 0 : (sign > 0 ? -beside : beside - n + 1)) : gpu::max(-beside, 0) - top;
      int count = down ? (sign == 0 ? vs : n) : gpu::max(n - gpu::max(beside, -beside), 0);
      if (u >= us || (down && static_cast<unsigned>(top + u) >= static_cast<unsigned>(n))) count = 0;
      const auto start = static_cast<int>(static_cast<unsigned>(own + skew * u) % static_cast<unsigned>(vs));
      const auto walk = [&](T* global, T* shared, const auto& take) {
        int v = start;
        BATCHLAS_UNROLL_BY(4)
        for (int done = 0; done < vs; done += step) {
          take(further(global, int64_t{v} * v_step), further(shared, v * v_pitch),
               done < vs - own && static_cast<unsigned>(v - least) < static_cast<unsigned>(count));
          v = static_cast<int>(gpu::min<unsigned>(v + step, v + step - vs));
        }
      };
      T* global = gpu::as_base(corner + u * static_cast<int64_t>(down ? row_step : col_step));
      T* shared = local.data + gpu::min(u, us - 1) * (down ? local.row_pitch : local.col_pitch);
      // Four items share the work on each place.
      int item = 0;
      BATCHLAS_ROLLED
      for (; item + 4 <= items.count && skipped == 0; item += 4) {
        walk(global, shared, [&](T* from, T* to, bool is_entry) {
          BATCHLAS_UNROLL
          for (int i = 0; i < 4; ++i) visit(further(from, i * item_step), further(to, i * item_pitch), is_entry);
        });
        global = further(global, 4 * item_step);
        shared = further(shared, 4 * item_pitch);
      }
      BATCHLAS_ROLLED
      for (; item < items.count; ++item, global = further(global, item_step), shared = further(shared, item_pitch)) {
        if ((skipped >> item & 1) == 0) walk(global, shared, visit);
      }
    }
  }
};

/// The most lines at once, from 32 down to `least`, with which a multiprocessor holds its share of the blocks, or
/// enough of them to be busy. A block needs `bytes(height)`.
template <class Bytes>
int height_for(const gpu::Limits& limits, int64_t blocks, int64_t lines, int least, const Bytes& bytes) {
  constexpr int64_t enough = 20;
  constexpr int64_t overhead = 1024;
  const int64_t share = (blocks + limits.multiprocessors - 1) / limits.multiprocessors;
  const int64_t resident = share < enough ? share : enough * 2 / 3;
  int height = 32;
  while (height > least && (height >= 2 * lines || resident * (bytes(height) + overhead) > limits.shared_bytes))
    height /= 2;
  return height;
}

}  // namespace batchlas::ops
