// A lane's share of a `WarpTile`, and the user's item that it is loaded from.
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

/// The blocks of a product's depth that are taken together, so that a lane's share of a row is at least 16 bytes.
template <class T>
inline constexpr int strip_blocks = sizeof(T) == 4 ? 2 : 1;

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

}  // namespace batchlas::device
