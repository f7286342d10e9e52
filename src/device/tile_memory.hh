// The memory that a `WarpTile` is loaded from: a user's item, scratch, and a panel in shared memory.
#pragma once

#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/hints.hh"

namespace batchlas::device {

inline constexpr int block_side = 8;

/// `Blocks` pairs: a lane's share of as many blocks side by side. Which of a row's entries each lane has does not
/// matter to a product, if its factors agree.
template <class T, int Blocks = 1>
struct alignas(sizeof(T) * Blocks == 4 ? 8 : 16) Pair {
  T x[2 * Blocks];

  BATCHLAS_DEVICE Pair conjugated() const {
    Pair result = *this;  // A copy of the whole is one wide load.
    BATCHLAS_UNROLL
    for (int e = 0; e < 2 * Blocks; ++e) result.x[e] = conj(result.x[e]);
    return result;
  }
};

template <class T>
BATCHLAS_DEVICE Pair<T> choose(bool condition, Pair<T> yes, Pair<T> no) {
  return {{choose(condition, yes.x[0], no.x[0]), choose(condition, yes.x[1], no.x[1])}};
}

/// The blocks across a strip of scratch, so that a lane's share of a row is at least 16 bytes.
template <class T>
inline constexpr int strip_blocks = sizeof(T) == 4 ? 2 : 1;

/// A matrix in strips of `Blocks` blocks across, each of which is row-major. A warp reads any eight rows of a strip in
/// whole sectors of memory.
template <class T, int Blocks = strip_blocks<T>>
struct Strips {
  static constexpr int width = Blocks * block_side;

  T* data;
  int rows;

  /// The least multiple of the width that holds `size`.
  BATCHLAS_INLINE static int padded(int64_t size) { return static_cast<int>(size + width - 1) & -width; }

  BATCHLAS_DEVICE T& operator()(unsigned row, unsigned col) const {
    return data[(col / width * rows + row) * width + col % width];
  }
  /// The entries at an even `col` and the next.
  BATCHLAS_DEVICE Pair<T>& at(int row, int col) const { return reinterpret_cast<Pair<T>&>((*this)(row, col)); }
  /// The share of a row of a strip that goes to the lanes which hold pair number `pair` of a block.
  BATCHLAS_DEVICE Pair<T, Blocks>& share(int row, int strip, int pair) const {
    return reinterpret_cast<Pair<T, Blocks>*>(data)[strip * rows * 4 + (row * 4 + pair)];
  }

  BATCHLAS_DEVICE void prefetch(int row, int strip) const {
    BATCHLAS_UNROLL
    for (int pair = 0; pair < 4; pair += 32 / sizeof(Pair<T, Blocks>)) gpu::prefetch_sector(&share(row, strip, pair));
  }
};

/// One item of a user's matrix, seen from one of its entries. Offsets have 32 bits, which makes an address one or two
/// instructions.
template <class T>
struct Item {
  T* data;
  int inc;
  int ld;

  /// Whether they reach every entry, and those of a tile that overhangs it.
  static bool reaches(const AnyMatrix& a) {
    constexpr double overhang = 1024;
    return (a.rows + overhang) * __builtin_fabs(a.inc) + (a.cols + overhang) * __builtin_fabs(a.ld) < 0x1p31;
  }
  BATCHLAS_DEVICE static Item of(const AnyMatrix& a, int64_t item) {
    return {gpu::as_base(a.item<T>(item)), static_cast<int>(a.inc), static_cast<int>(a.ld)};
  }

  BATCHLAS_DEVICE T* address(int row, int col) const { return data + (row * inc + col * ld); }
  BATCHLAS_DEVICE Item from(int row, int col) const { return {gpu::as_base(address(row, col)), inc, ld}; }
  BATCHLAS_DEVICE Item transposed() const { return {data, ld, inc}; }
  BATCHLAS_DEVICE Item upside_down(int rows) const { return {from(rows - 1, 0).data, -inc, ld}; }
  BATCHLAS_DEVICE T get(int row, int col) const { return gpu::load(address(row, col)); }
  BATCHLAS_DEVICE void put(int row, int col, T value) const { gpu::store(address(row, col), value); }

  BATCHLAS_DEVICE void fill_with_nan(gpu::Block block, int rows, int cols) const {
    constexpr auto nan = Constants<RealOf<T>>::nan;
    BATCHLAS_ROLLED
    for (int at = block.thread(); at < rows * cols; at += block.threads()) put(at % rows, at / rows, make<T>(nan, nan));
  }
};

/// A panel in shared memory, as 32 lines that run along the depth of a product.
template <class T>
struct Lines {
  static constexpr int count = 32;

  T* data;
  int ld;

  /// For lines of up to `length`. Neighbours start 16 bytes apart in the banks.
  BATCHLAS_INLINE static int ld_for(int64_t length) { return (static_cast<int>(length + 31) & -32) + Chunk<T>::size; }

  BATCHLAS_DEVICE T& operator()(int line, int at) const { return data[line * ld + at]; }
  BATCHLAS_DEVICE Pair<T> pair(int line, int at) const { return reinterpret_cast<const Pair<T>&>((*this)(line, at)); }
  /// As that of `Strips`.
  BATCHLAS_DEVICE auto share(int line, int strip, int pair) const {
    return reinterpret_cast<const Pair<T, strip_blocks<T>>*>(data + line * ld)[strip * 4 + pair];
  }

  /// The block sets the first `length` entries of each line, a multiple of 8, to `entry(line, at)`. Neighbouring
  /// threads go `across` the lines or along them, whichever way the source lies.
  template <class Entry>
  BATCHLAS_DEVICE void fill(gpu::Block block, int length, bool across, const Entry& entry) const {
    constexpr int together = 8;
    const auto team = block.team<32>();
    const int pieces = across ? length / together : (length + 31) / 32 * (count / together);
    BATCHLAS_ROLLED
    for (int piece = team.index(); piece < pieces; piece += block.threads() / 32) {
      const int line = across ? team.lane() : piece % (count / together) * together;
      const int at = across ? piece * together : piece / (count / together) * 32 + team.lane();
      if (at >= length) continue;
      T values[together];
      BATCHLAS_UNROLL
      for (int e = 0; e < together; ++e) values[e] = entry(across ? line : line + e, across ? at + e : at);
      BATCHLAS_UNROLL
      for (int e = 0; e < together; ++e) (&(*this)(line, at))[across ? e : e * ld] = values[e];
    }
  }
};

}  // namespace batchlas::device
