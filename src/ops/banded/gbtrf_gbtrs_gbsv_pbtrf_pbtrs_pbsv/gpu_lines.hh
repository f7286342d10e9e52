// Moves some rows of a few band matrices between global and shared memory. In shared memory a row's entries lie side by
// side, whichever way the band lies in global memory, and neighbouring threads take neighbouring addresses there.
#pragma once

#include "batchlas/device/detail/scaling.hh"
#include "batchlas/gpu/entries.hh"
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

/// The longest band that the kernels count in 32 bits.
inline constexpr int64_t longest_band = int64_t{1} << 30;

inline int power_of_two_from(int64_t least, int most) {
  int power = 1;
  while (power < least && power < most) power *= 2;
  return power;
}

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
  int height = 0;        ///< The lines that move at once: a power of two.
  bool down = true;      ///< Neighbouring threads take different lines, and else different places.
  bool slanted = false;  ///< They stay in one column of the matrix, so both the line and the place change.
  int group_bits = 0;    ///< The logarithm of the number of such neighbours.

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

  /// Starts to copy the lines from `top` on. A place that is no entry becomes zero.
  template <class T>
  BATCHLAS_DEVICE void start_load(gpu::Block block, BlockItems items, int top, LocalLines<T> to, int64_t offset = 0,
                                  int places = INT32_MAX) const {
    using R = gpu::RealOf<T>;
    each(block, items, top, to, offset, places, 0, [&](const T* global, T* local, bool is_entry) {
      BATCHLAS_UNROLL
      for (int part = 0; part < (gpu::is_complex_v<T> ? 2 : 1); ++part)
        block.start_copy_if<sizeof(R)>(is_entry, reinterpret_cast<R*>(local) + part,
                                       reinterpret_cast<const R*>(global) + part);
      if (!is_entry) *local = T{};
    });
  }

  /// Each bit of `skipped` leaves an item out.
  template <class T>
  BATCHLAS_DEVICE void store(gpu::Block block, BlockItems items, int top, LocalLines<T> from, int64_t offset = 0,
                             int places = INT32_MAX, uint64_t skipped = 0) const {
    each(block, items, top, from, offset, places, skipped, [&](T* global, const T* local, bool is_entry) {
      const T value = *local;
      if (is_entry) gpu::store(global, value);
    });
  }

 private:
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
    const auto length = [](int64_t step) { return step < 0 ? -step : step; };
    const int64_t slant = length(row_step - sign * col_step);
    height = lines;
    slanted = width > 1 && slant < length(row_step) && slant < length(col_step);
    down = slanted ? width >= 8 : width <= 1 || length(row_step) <= length(col_step);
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
    const int us = down ? height : cols;
    const int vs = down ? cols : height;
    const int step = block.threads() >> group_bits;
    const int own = block.thread() >> group_bits;
    const int64_t v_step = down ? col_step : row_step;
    const int v_pitch = down ? local.col_pitch : local.row_pitch;
    if (own >= vs) return;
    BATCHLAS_ROLLED
    for (int u = block.thread() & ((1 << group_bits) - 1); u < us; u += 1 << group_bits) {
      int least = 0;
      int count = 0;
      if (down) {
        least = sign == 0 ? 0 : (sign > 0 ? -(top + u + shift) : top + u + shift - n + 1);
        count = top + u < 0 || top + u >= n ? 0 : (sign == 0 ? vs : n);
      } else {
        const int beside = shift + sign * u;
        least = gpu::max(-beside, 0) - top;
        count = gpu::max(n - gpu::max(beside, -beside), 0);
      }
      const int start = slanted ? static_cast<int>(unsigned(own + (sign > 0 ? vs - 1 : 1) * u) % unsigned(vs)) : own;
      T* global =
          static_cast<T*>(data) + offset + items.first * stride + top * row_step + u * (down ? row_step : col_step);
      T* shared = local.data + u * (down ? local.row_pitch : local.col_pitch);
      BATCHLAS_ROLLED
      for (int item = 0; item < items.count; ++item, global += stride, shared += local.item_pitch) {
        if ((skipped >> item & 1) != 0) continue;
        int v = start;
        BATCHLAS_UNROLL_BY(4)
        for (int done = own; done < vs; done += step) {
          visit(global + v * v_step, shared + v * v_pitch, unsigned(v - least) < unsigned(count));
          v += v + step < vs ? step : step - vs;
        }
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
