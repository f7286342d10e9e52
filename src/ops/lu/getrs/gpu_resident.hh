// Both triangular solves of an item by one block, which takes the factors through shared memory a panel at a time. The
// second triangle is seen from its last entry, so that it is lower too.
#pragma once

#include "ops/lu/getrf/gpu_resident.hh"
#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/gpu_substitute.hh"

namespace batchlas::ops::blocked_lu {

template <class T>
struct Triangles {
  /// The most right-hand sides that stay in shared memory.
  static constexpr int few = 4;
  Solve::Triangle first;
  Solve::Triangle second;
  bool exchanges_first;
  bool exchanges_last;

  explicit Triangles(const Solve& call)
      : first(call.first()),
        second(call.second()),
        exchanges_first(call.exchanges_first()),
        exchanges_last(call.exchanges_last()) {}

  /// The integers of a `Room`'s table that `cols` right-hand sides take.
  static int table_for(int height, int cols) { return (cols * (height + side) + side) * int{sizeof(T)} / 4; }

  /// Loads panels of up to `most` columns, and calls `apply(panel, backward, done, steps, unit)` for each. That must
  /// start and end with a barrier.
  template <class Apply>
  BATCHLAS_DEVICE void each_panel(gpu::Block block, const Room<T>& room, int64_t item, int n, int most,
                                  const Apply& apply) const {
    BATCHLAS_ROLLED
    for (int backward = 0; backward < 2; ++backward) {
      const Solve::Triangle& triangle = backward == 0 ? first : second;
      Item<T> lower = Item<T>::of(triangle.held, item);
      if (backward == 1) lower = lower.upside_down(n).transposed().upside_down(n);
      BATCHLAS_ROLLED
      for (int done = 0; done < n;) {
        const int height = Sweep<T>::padded(n - done);
        const int steps = min(min(room.width(height), most), n - done);
        const SharedMatrix<T> panel = room.layout.matrix(block, height);
        panel.start_load(block, {lower.from(done, done), n - done, steps}, height, Sweep<T>::padded(steps) / side);
        block.finish_copies();
        BATCHLAS_ROLLED
        for (int at = block.thread(); is_complex_v<T> && triangle.conjugate && at < height * steps;
             at += block.threads())
          panel(at % height, at / height) = conj(panel(at % height, at / height));
        apply(panel, backward == 1, done, steps, triangle.unit);
        done += steps;
      }
    }
  }
};

/// A few right-hand sides in the table of a `Room`. Each has padding before and after it.
template <class T>
class FewSides {
 public:
  BATCHLAS_DEVICE FewSides(gpu::Block block, const Room<T>& room, const Triangles<T>& triangles, int n, int cols)
      : block_(block), room_(room), triangles_(triangles), n_(n), cols_(cols), ld_(side * strips_of(n) + side) {
    data_ = reinterpret_cast<T*>(room.layout.table(block)) + side;
  }

  BATCHLAS_DEVICE T& operator()(int row, int col) const { return data_[row + col * ld_]; }

  /// `b` may be absent, for the identity. Ends with a barrier.
  BATCHLAS_DEVICE void solve(const AnyMatrix& b, int64_t item) const {
    const int* const pivots = room_.layout.pivots(block_);
    const Item<T> given = Item<T>::of(b, b.given() ? item : 0);
    BATCHLAS_ROLLED
    for (int row = block_.thread(); row < n_; row += block_.threads()) {
      const int origin = triangles_.exchanges_first ? origin_of(row, pivots, 0, row + 1) : row;
      BATCHLAS_ROLLED
      for (int col = 0; col < cols_; ++col)
        (*this)(row, col) = b.given() ? given.get(origin, col) : make<T>(origin == col ? 1 : 0);
    }
    const auto apply = [&](SharedMatrix<T> panel, bool backward, int done, int steps, bool unit) {
      block_.sync();
      T* const first = data_ + (backward ? n_ - 1 - done : done);
      const int step = backward ? -1 : 1;
      Substitution<T, false>{panel, n_ - done, steps, unit}.run(
          block_, cols_, [&](int row, int col) -> T& { return first[row * step + col * ld_]; });
    };
    triangles_.each_panel(block_, room_, item, n_, 32, apply);
  }

  BATCHLAS_DEVICE void store(Item<T> x) const {
    BATCHLAS_ROLLED
    for (int row = block_.thread(); row < n_; row += block_.threads()) {
      const int target = triangles_.exchanges_last ? origin_of(row, room_.layout.pivots(block_), 0, row + 1) : row;
      BATCHLAS_ROLLED
      for (int col = 0; col < cols_; ++col) x.put(target, col, (*this)(row, col));
    }
  }

 private:
  gpu::Block block_;
  const Room<T>& room_;
  const Triangles<T>& triangles_;
  int n_;
  int cols_;
  int ld_;
  T* data_;
};

}  // namespace batchlas::ops::blocked_lu
