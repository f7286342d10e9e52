// The sums of a `Rows` x `Cols` part of a product, in the registers of a team of 32 lanes. `add` takes eight steps of
// the depth from two slices in shared memory, and `store` writes the sums to another. A slice's columns are its depth,
// and it has a plane for each part of a complex number.
#pragma once

#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/mma.hh"

namespace batchlas::device {

inline constexpr int product_step = 8;

template <class R, int Inc, int Ld, int Plane>
struct Planes {
  R* data;

  BATCHLAS_DEVICE R* at(int row, int col, int part = 0) const { return data + row * Inc + col * Ld + part * Plane; }
  BATCHLAS_DEVICE Planes from(int row, int col) const { return {at(row, col)}; }
};

/// Each lane multiplies runs of rows by runs of columns. The runs of neighbouring lanes interleave, and each pair of
/// lanes shares its reads of one factor, which halves the passes that shared memory takes.
template <class T, int Rows, int Cols>
class LaneProduct {
 public:
  using R = RealOf<T>;
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
  /// The padding of a slice's leading dimension, and that of the stored sums.
  static constexpr int slice_pad = 4;
  static constexpr int sum_pad = 4;
  /// Whether a slice may lie by rows.
  static constexpr bool takes_rows = false;

  BATCHLAS_DEVICE explicit LaneProduct(int lane)
      : row_(lane / 2 % down * quad), col_((lane % 2 + lane / (2 * down) * 2) * run) {}

  template <class A, class B>
  BATCHLAS_DEVICE void add(A a, B b) {
    BATCHLAS_UNROLL
    for (int k = 0; k < product_step; ++k) {
      T left[own_rows];
      T right[own_cols];
      read<quad, down>(left, a.from(row_, k));
      read<run, across>(right, b.from(col_, k));
      BATCHLAS_UNROLL
      for (int j = 0; j < own_cols; ++j) {
        BATCHLAS_UNROLL
        for (int i = 0; i < own_rows; ++i) sums_[j][i] = add_product(sums_[j][i], left[i], right[j]);
      }
    }
  }

  BATCHLAS_DEVICE void scale(T factor) {
    BATCHLAS_UNROLL
    for (int index = 0; index < own_rows * own_cols; ++index) {
      T& sum = sums_[index / own_rows][index % own_rows];
      sum = sum * factor;
    }
  }

  template <class Sums>
  BATCHLAS_DEVICE void store(Sums to) const {
    BATCHLAS_UNROLL
    for (int index = 0; index < parts * own_cols * own_rows; index += quad) {
      const int i = index % own_rows;
      const int j = index / own_rows % own_cols;
      const int part = index / (own_rows * own_cols);
      Short<quad> values;
      BATCHLAS_UNROLL
      for (int e = 0; e < quad; ++e) values.each[e] = part == 0 ? real(sums_[j][i + e]) : imag(sums_[j][i + e]);
      *reinterpret_cast<Short<quad>*>(to.at(row_ + i * down, col_ + j / run * run * across + j % run, part)) = values;
    }
  }

 private:
  static constexpr int parts = is_complex_v<T> ? 2 : 1;
  static constexpr int down = Rows >= 32 ? 8 : 4;
  static constexpr int across = 32 / down;
  static constexpr int own_rows = Rows / down;
  static constexpr int own_cols = Cols / across;
  static constexpr int run = own_cols < quad ? own_cols : quad;

  template <int Length>
  struct alignas(Length * sizeof(R) < 16 ? Length * sizeof(R) : 16) Short {
    R each[Length];
  };

  template <int Length, int Lanes, int Count, class Slice>
  BATCHLAS_DEVICE static void read(T (&values)[Count], Slice slice) {
    BATCHLAS_UNROLL
    for (int first = 0; first < Count; first += Length) {
      const auto re = *reinterpret_cast<const Short<Length>*>(slice.at(first * Lanes, 0));
      const auto im = *reinterpret_cast<const Short<Length>*>(slice.at(first * Lanes, 0, parts - 1));
      BATCHLAS_UNROLL
      for (int e = 0; e < Length; ++e) values[first + e] = make<T>(re.each[e], im.each[e]);
    }
  }

  int row_;
  int col_;
  T sums_[own_cols][own_rows] = {};
};

/// The same sums on tensor cores. A complex product takes four real ones.
template <class T, int Rows, int Cols>
class TensorProduct {
 public:
  using R = RealOf<T>;
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
  static constexpr int slice_pad = 32 / sizeof(R);
  static constexpr int sum_pad = 16 / sizeof(R);
  static constexpr bool takes_rows = true;

  BATCHLAS_DEVICE explicit TensorProduct(int lane) : lane_(lane) {}

  template <class A, class B>
  BATCHLAS_DEVICE void add(A a, B b) {
    // For each part of the sum, and each part of A: the part of B that it meets.
    BATCHLAS_UNROLL
    for (int index = 0; index < parts * parts; ++index) {
      const int part = index % parts;
      const int of_a = index / parts;
      typename Mma::Right right[across];
      BATCHLAS_UNROLL
      for (int j = 0; j < across; ++j) {
        const auto entry = [&](int col, int k) { return *b.at(j * Mma::cols + col, k, part ^ of_a); };
        right[j] = {lane_, entry, R(of_a > part ? -1 : 1)};
      }
      BATCHLAS_UNROLL
      for (int i = 0; i < down; ++i) {
        const typename Mma::Left left(lane_, [&](int row, int k) { return *a.at(i * Mma::rows + row, k, of_a); });
        BATCHLAS_UNROLL
        for (int j = 0; j < across; ++j) Mma::add(sums_[part][i + j * down], left, right[j]);
      }
    }
  }

  BATCHLAS_DEVICE void scale(T factor) {
    BATCHLAS_UNROLL
    for (int index = 0; index < 4 * down * across; ++index) {
      R& re = sums_[0][index / 4][index % 4];
      R& im = sums_[parts - 1][index / 4][index % 4];
      const T value = make<T>(re, im) * factor;
      im = imag(value);
      re = real(value);
    }
  }

  template <class Sums>
  BATCHLAS_DEVICE void store(Sums to) const {
    BATCHLAS_UNROLL
    for (int index = 0; index < parts * down * across * 4; ++index) {
      const int e = index % 4;
      const int tile = index / 4 % (down * across);
      const int part = index / (4 * down * across);
      *to.at(tile % down * Mma::rows + Mma::row(lane_, e), tile / down * Mma::cols + Mma::col(lane_, e), part) =
          sums_[part][tile][e];
    }
  }

 private:
  using Mma = gpu::Mma<R>;
  static constexpr int parts = is_complex_v<T> ? 2 : 1;
  static constexpr int down = Rows / Mma::rows;
  static constexpr int across = Cols / Mma::cols;

  int lane_;
  R sums_[parts][down * across][4] = {};
};

}  // namespace batchlas::device
