// The passes of the band functions. The derivatives of a solve are made of the two products, and so are their own.
#pragma once

#include "device/overflow.hh"
#include "passes/pass.hh"
#include "passes/stacks.hh"

namespace batchlas::linalg {

/// What the band in SciPy's storage stands for.
struct BandForm {
  int64_t above;   ///< Its diagonals above the main one.
  bool adjoint;    ///< The adjoint of the band.
  bool hermitian;  ///< The Hermitian matrix of which it is a triangle.
};

/// y = A x.
struct BandProduct {
  static constexpr const char* name = "band product";

  BandForm form;
  AnyMatrix ab;
  AnyMatrix x;
  AnyMatrix y;

  BATCHLAS_INLINE AnyMatrix extent() const { return y; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const auto exists = [&](int64_t index) { return index >= 0 && index < x.rows; };
    for (const int64_t end = gpu::min(at.col + passes::strip, y.cols); at.col < end; ++at.col) {
      const auto side = [&](int64_t row) { return passes::get<T>(x, {row, at.col, at.item}); };
      T sum{};
      for (int64_t place = 0; place < ab.rows; ++place) {
        const int64_t below = place - form.above;
        const auto entry = [&](int64_t col) { return passes::get<T>(ab, {place, col, at.item}); };
        if (form.hermitian && below == 0) {
          sum = sum + side(at.row) * gpu::real(entry(at.row));
          continue;
        }
        if (!form.adjoint && exists(at.row - below))
          sum = gpu::add_product(sum, entry(at.row - below), side(at.row - below));
        if ((form.adjoint || form.hermitian) && exists(at.row + below))
          sum = gpu::add_product(sum, gpu::conj(entry(at.row)), side(at.row + below));
      }
      passes::put(y, at, sum);
    }
  }
};

/// The band of y xᴴ, with zeros where there is no entry. A Hermitian form adds x yᴴ, and halves the diagonal.
struct BandOuterProduct {
  static constexpr const char* name = "band outer product";

  BandForm form;
  AnyMatrix y;
  AnyMatrix x;
  AnyMatrix ab;

  BATCHLAS_INLINE AnyMatrix extent() const { return ab.transposed(); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t j = at.row;
    for (int64_t place = at.col; place < gpu::min(at.col + passes::strip, ab.rows); ++place) {
      const int64_t i = j + place - form.above;
      T sum{};
      for (int64_t col = 0; i >= 0 && i < x.rows && col < x.cols; ++col) {
        const auto of = [&](const AnyMatrix& a, int64_t row) { return passes::get<T>(a, {row, col, at.item}); };
        sum = gpu::add_product(sum, of(y, i), gpu::conj(of(x, j)));
        if (form.hermitian && i != j) sum = gpu::add_product(sum, of(x, i), gpu::conj(of(y, j)));
      }
      passes::put(ab, {place, j, at.item}, form.hermitian && i == j ? gpu::make<T>(gpu::real(sum)) : sum);
    }
  }
};

/// Gives an item that has failed with finite operands the first zero, from 1, among its divisors, if it has one.
struct FindZeroDivisor {
  static constexpr const char* name = "find zero divisor";

  passes::Batch batch;
  passes::Stack divisors;  ///< A row for each item.
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const {
    return AnyMatrix::packed(nullptr, divisors.item.dtype, 1, 1, batch.items());
  }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    if (info[at.item] != device::out_of_range) return;
    const AnyMatrix own = divisors.at(batch, at.item);
    for (int64_t k = own.cols; k > 0; --k) {
      if (device::size1(passes::get<T>(own, {0, k - 1, 0})) == 0) info[at.item] = static_cast<int32_t>(k);
    }
  }
};

}  // namespace batchlas::linalg
