// A block of a few warps factorises one item in its shared memory.
#pragma once

#include "device/strip_solves.hh"

namespace batchlas::ops {

/// The first part of a block's shared memory: the item's triangle, the inverses of its diagonal, and `info`.
template <class T>
class StripCholesky {
 public:
  using R = gpu::RealOf<T>;
  using Matrix = device::StripMatrix<T>;
  static constexpr int max_threads = 128;
  static constexpr int max_registers = sizeof(T) == 4 ? 80 : (sizeof(T) == 8 ? 128 : 255);

  BATCHLAS_INLINE static int bytes(int order) {
    return Matrix::triangle_size(order) * sizeof(T) + device::round_up(order, device::block_side) * sizeof(R) + 16;
  }

  template <class... Operands>
  static Refusal refusal(const gpu::Stream& stream, int64_t order, const Operands&... operands) {
    if (stream.limits.width != 32) return "it needs subgroups of 32 threads";
    if (order > 1024) return "a block needs more shared memory than the device has";
    return (device::Item<T>::reaches(operands) && ...) ? nullptr : "an item spans 2^31 entries or more";
  }

  /// Starts to load the lower triangle of the block's item.
  BATCHLAS_DEVICE StripCholesky(gpu::Block block, const AnyMatrix& a)
      : warps(block, block.threads() / 32),
        n(static_cast<int>(a.rows_of(block.index()))),
        l(Matrix::triangle(block.shared<T>(16), n)),
        inverses(block.shared<R>(16 + Matrix::triangle_size(n) * sizeof(T))),
        block_(block) {
    l.start_load(block, warps, triangle_of(a));
  }

  /// Returns `info`, in every thread.
  BATCHLAS_DEVICE int factorise(int32_t* info) const {
    block_.finish_copies();
    const int failure = device::factor_strips(block_, warps, l, n, inverses);
    if (warps.own == 0 && warps.lane.team.lane() == 0) {
      *block_.shared<int>() = failure;
      if (info != nullptr) info[block_.index()] = failure;
    }
    block_.sync();
    return *block_.shared<int>();
  }

  BATCHLAS_DEVICE device::Region<T> triangle_of(const AnyMatrix& x) const {
    return {device::Item<T>::of(x, block_.index()), x.lies_by_rows(), n, n, device::WithDiagonal};
  }

  device::Warps warps;
  int n;
  Matrix l;
  R* inverses;

 private:
  gpu::Block block_;
};

}  // namespace batchlas::ops
