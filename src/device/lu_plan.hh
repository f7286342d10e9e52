// What the kernels that hold an LU factorisation share: their shapes, and their room in shared memory.
#pragma once

#include "batchlas/device/detail/lu.hh"
#include "batchlas/device/detail/tiers.hh"
#include "device/transfer.hh"

namespace batchlas::device {

/// A shape says who factorises an item: `height` is the most rows, and columns come in slabs of `width`.
template <class T>
struct ThreadLu {
  using Scalar = T;
  using Group = gpu::Alone;
  static constexpr int height = quad;
  static constexpr int width = 1;
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int max_registers = 0;

  BATCHLAS_DEVICE static Group group(gpu::Block block) { return {block, 1}; }
  BATCHLAS_DEVICE static void factorise(gpu::Block /*block*/, const LuMatrix<T>& lu) { lu_by_thread(lu); }
};

template <class T, int Lanes, int Rows, int Width>
struct TeamLu {
  using Scalar = T;
  using Group = gpu::Team<Lanes>;
  static constexpr int rows_per_lane = Rows;
  static constexpr int height = Lanes * Rows;
  static constexpr int width = Width;
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int max_registers = 0;

  BATCHLAS_DEVICE static Group group(gpu::Block block) { return block.team<Lanes>(); }
  BATCHLAS_DEVICE static void factorise(gpu::Block block, const LuMatrix<T>& lu) {
    lu_by_team<Rows, Width>(group(block), lu);
  }
};

template <class Shape>
class LuSlots {
 public:
  using T = typename Shape::Scalar;

  LuSlots(Packing& packing, const AnyMatrix& matrix)
      : rows_(static_cast<int>(matrix.rows)),
        cols_(rows_ == 0 ? 0 : static_cast<int>(matrix.cols)),
        steps_(rows_ < cols_ ? rows_ : cols_) {
    const int before = cols_ == 0 ? 0 : -first_slab<Shape::width>(cols_);
    a_ = packing.reserve<T>(Shape::height, before + round_up(cols_ == 0 ? Shape::width : cols_, quad));
    a_.offset += before * a_.ld * int{sizeof(T)};
    pivots_ = packing.reserve<int>(Shape::height);
    origins_ = packing.reserve<int>(Shape::height);
  }

  Transfer<T> matrix_transfer(const Packing& packing, const AnyMatrix& global) const { return {packing, global, a_}; }
  /// `global` may be null.
  Transfer<int> pivot_transfer(const Packing& packing, int32_t* global, int64_t batch) const {
    return {packing, AnyMatrix::packed(global, DType::I32, steps_, 1, batch), pivots_};
  }

  BATCHLAS_DEVICE LuMatrix<T> local(gpu::Block block, const Packing& packing) const {
    const LocalMatrix<T> a{packing.local(block, a_).data, local_ld<T>(Shape::height)};
    return {a, packing.local(block, pivots_), packing.local(block, origins_), rows_, cols_, steps_};
  }

 private:
  int rows_;
  int cols_;
  int steps_;
  Slot<T> a_;
  Slot<int> pivots_;
  Slot<int> origins_;
};

/// Calls `launch` with the first of `Shapes` that has `lanes` lanes and room for `rows`.
template <class... Shapes, class Launch>
Refusal launch_first_fit(int64_t rows, int lanes, const Launch& launch) {
  Refusal result = "the team has too few lanes for the rows";
  const auto tried = [&]<class Shape>(Shape shape) {
    if (gpu::widest_team_of<typename Shape::Group> != lanes || rows > Shape::height) return false;
    result = launch(shape, lanes);
    return true;
  };
  (tried(Shapes{}) || ...);
  return result;
}

/// A lane holds two or three rows, so that each shuffled entry of the pivot row serves several updates.
template <class T, class Launch>
Refusal launch_team(int64_t rows, int lanes, const Launch& launch) {
  if constexpr (is_complex_v<T>) {
    return launch_first_fit<TeamLu<T, 4, 2, 8>, TeamLu<T, 8, 2, 8>, TeamLu<T, 16, 2, 8>, TeamLu<T, 32, 2, 8>>(
        rows, lanes, launch);
  } else {
    return launch_first_fit<TeamLu<T, 4, 2, 8>, TeamLu<T, 4, 3, 12>, TeamLu<T, 8, 2, 16>, TeamLu<T, 8, 3, 8>,
                            TeamLu<T, 16, 2, 16>, TeamLu<T, 16, 3, 8>, TeamLu<T, 32, 2, 16>>(rows, lanes, launch);
  }
}

/// Calls `launch(shape, threads per item)` for `a`. Only a team has a choice of `lanes`.
template <class Group, class Launch>
Refusal with_lu_shape(const AnyMatrix& a, int lanes, const Launch& launch) {
  const int64_t order = a.rows > a.cols ? a.rows : a.cols;
  if (__is_same(Group, gpu::Alone) && order > quad) return order_refusal<Group>(order);
  if (__is_same(Group, gpu::Lanes) && order > 64) return "the order is above 64";
  return gpu::with_scalar(a.dtype, [&]<class T>(T) -> Refusal {
    if constexpr (__is_same(Group, gpu::Alone)) {
      return launch(ThreadLu<T>{}, 1);
    } else {
      return launch_team<T>(a.rows, lanes, launch);
    }
  });
}

}  // namespace batchlas::device
