// The parts of a band reduction's update that gemm would sum too coarsely. The identity plus a constant gives every
// panel constant reflectors, whose many equal terms all round the same way.
#pragma once

#include "passes/crew.hh"

namespace batchlas::ops {

/// out = xᴴ y, for scratch. Each sum is shared among the lanes of a team or a pack, and taken in pieces, since a
/// pack may have as few as two.
struct InnerProducts {
  static constexpr const char* name = "inner products";
  static constexpr bool real_only = false;

  AnyMatrix x;
  AnyMatrix y;
  AnyMatrix out;

  BATCHLAS_INLINE passes::CrewNeeds needs() const {
    return {x.dtype, x.batch, 8 * x.cols, x.rows * x.cols * y.cols / 4, x.cols * size_of(x.dtype)};
  }

  template <class T, class Crew>
  BATCHLAS_DEVICE void run(Crew& crew, int64_t item) const {
    using Packed = passes::Packed<T>;
    constexpr int piece = 32 * Crew::width;
    const auto rows = static_cast<int>(x.rows);
    const auto cols = static_cast<int>(x.cols);
    T* const dots = crew.template notes<T>();
    for (int col = 0; col < y.cols; ++col) {
      T* const sums = &Packed::of(out, item)(0, col);
      for (int top = 0; top < rows; top += piece) {
        crew.adjoint_times(Packed::of(x, item).from(top, 0), gpu::min(int{piece}, rows - top), cols,
                           &Packed::of(y, item)(top, col), dots);
        crew.sync();
        for (int i = crew.lane(); i < cols; i += crew.size()) sums[i] = top == 0 ? dots[i] : sums[i] + dots[i];
        crew.sync();
      }
    }
  }
};

/// Moves the diagonal of `a` out, so that it comes last in a product's sums. Given that `product` with `p`, moves it
/// back and adds its share.
struct MoveDiagonal {
  static constexpr const char* name = "move diagonal";

  AnyMatrix a;
  AnyMatrix diagonal;
  AnyMatrix p{};
  AnyMatrix product{};

  BATCHLAS_INLINE AnyMatrix extent() const { return diagonal; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using passes::get, passes::put;
    const passes::Place on_diagonal{at.row, at.row, at.item};
    if (!product.given()) {
      put(diagonal, at, get<T>(a, on_diagonal));
      return put(a, on_diagonal, T{});
    }
    const T entry = get<T>(diagonal, at);
    put(a, on_diagonal, entry);
    for (; at.col < p.cols; ++at.col) put(product, at, get<T>(product, at) + get<T>(p, at) * gpu::real(entry));
  }
};

}  // namespace batchlas::ops
