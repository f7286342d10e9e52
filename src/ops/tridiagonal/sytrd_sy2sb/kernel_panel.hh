// The parts of the band reduction's trailing update that gemm would sum too inaccurately. For the identity plus a
// constant matrix, every panel has constant reflectors, whose many equal terms all round the same way.
#pragma once

#include "passes/group_pass.hh"

namespace batchlas::ops {

/// out = xᴴ y, for scratch. Each sum is shared among the lanes of a team or a pack.
struct InnerProducts {
  static constexpr const char* name = "inner products";
  static constexpr bool real_only = false;

  AnyMatrix x;
  AnyMatrix y;
  AnyMatrix out;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {x.dtype, x.batch, 8 * x.cols, x.rows * x.cols * y.cols / 4};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using Packed = passes::Packed<T>;
    for (int col = 0; col < y.cols; ++col) {
      group.adjoint_times(Packed::of(x, item), static_cast<int>(x.rows), static_cast<int>(x.cols),
                          &Packed::of(y, item)(0, col), &Packed::of(out, item)(0, col));
    }
  }
};

/// Moves the diagonal of `a` out, so that it can come last in a product's sums.
struct TakeDiagonal {
  static constexpr const char* name = "take diagonal";

  AnyMatrix a;
  AnyMatrix diagonal;

  BATCHLAS_INLINE AnyMatrix extent() const { return diagonal; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const passes::Place on_diagonal{at.row, at.row, at.item};
    passes::put(diagonal, at, passes::get<T>(a, on_diagonal));
    passes::put(a, on_diagonal, T{});
  }
};

/// Puts the diagonal back, and adds its contribution to the `product` of `a` and `p`.
struct RestoreDiagonal {
  static constexpr const char* name = "restore diagonal";

  AnyMatrix a;
  AnyMatrix diagonal;
  AnyMatrix p;
  AnyMatrix product;

  BATCHLAS_INLINE AnyMatrix extent() const { return diagonal; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using passes::get, passes::put;
    const T entry = get<T>(diagonal, at);
    put(a, {at.row, at.row, at.item}, entry);
    for (; at.col < p.cols; ++at.col) put(product, at, get<T>(product, at) + get<T>(p, at) * gpu::real(entry));
  }
};

}  // namespace batchlas::ops
