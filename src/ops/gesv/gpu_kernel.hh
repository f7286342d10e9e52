// As getrf's kernel, and then the right-hand sides stream past the factors while they are still in shared memory.
#pragma once

#include "batchlas/device/lu_plan.hh"
#include "batchlas/device/right_sides.hh"
#include "batchlas/device/substitute.hh"
#include "ops/gesv/call.hh"

namespace batchlas::ops::fused_lu {

using namespace device;

template <class T>
struct LuSolver {
  LuMatrix<T> lu;
  int n;
  bool adjoint;

  BATCHLAS_DEVICE int source(int row) const { return adjoint ? row : lu.origins[row]; }
  BATCHLAS_DEVICE int target(int row) const { return adjoint ? lu.origins[row] : row; }

  template <class Group>
  BATCHLAS_DEVICE void solve(const Group& group, LocalMatrix<T> b) const {
    if (adjoint) {
      Substitution<T, Triangle::Upper, Diagonal::General, true>(lu.a, n).solve(group, b);
      Substitution<T, Triangle::Lower, Diagonal::Ones, true>(lu.a, n).solve(group, b);
    } else {
      Substitution<T, Triangle::Lower, Diagonal::Ones, false>(lu.a, n).solve(group, b);
      Substitution<T, Triangle::Upper, Diagonal::General, false>(lu.a, n).solve(group, b);
    }
  }
};

/// A narrow team loses more to the shuffles' latency than it saves.
template <class Shape>
constexpr bool solves_in_registers = requires { requires Shape::rows_per_lane > 0 && Shape::height > 12; };

template <class Shape>
struct GesvKernel {
  using T = typename Shape::Scalar;
  using Group = typename Shape::Group;
  static constexpr int max_threads = Shape::max_threads;
  static constexpr int max_registers = Shape::max_registers;
  static constexpr int widest_team = gpu::widest_team_of<Group>;
  Packing packing;
  LuSlots<Shape> slots;
  Transfer<T> matrix;
  Transfer<int> pivots;
  RightSides<T> right_sides;
  bool in_place;
  bool adjoint;
  bool in_registers;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    matrix.start_load(block, packing);
    right_sides.start_load(block, packing);
    matrix.prefetch(block, packing);
    block.finish_copies();
    const LuMatrix<T> lu = slots.local(block, packing);
    const int failure = Shape::factorise(block, lu);
    packing.report(block, info, failure);
    if constexpr (solves_in_registers<Shape>) {
      if (in_registers) solve_one(Shape::group(block), lu, right_sides.local(block, packing), failure != 0);
    }
    block.sync();
    if (in_place) matrix.store(block, packing);
    pivots.store(block, packing);
    if (solves_in_registers<Shape> && in_registers) return right_sides.store(block, packing);
    const int n = bounded<Group>(lu.rows);
    right_sides.solve(block, packing, Shape::group(block), n, failure != 0, LuSolver<T>{lu, n, adjoint});
  }

  BATCHLAS_DEVICE void solve_one(const Group& team, const LuMatrix<T>& lu, LocalMatrix<T> b, bool failed) const {
    T x[Shape::rows_per_lane];
    const auto for_own_rows = [&](const auto& visit) {
      BATCHLAS_UNROLL
      for (int r = 0; r < Shape::rows_per_lane; ++r) visit(x[r], team.lane() + r * team.size());
    };
    for_own_rows([&](T& value, int row) { value = row < lu.rows ? b[lu.origins[row]] : T{}; });
    team.sync();
    solve_in_registers(team, lu.a, lu.rows, x);
    for_own_rows([&](T value, int row) {
      if (row < lu.rows && !(failed && in_place)) b[row] = failed ? not_a_number<T>() : value;
    });
  }
};

template <class Group>
Refusal launch(const gpu::Stream& stream, const Gesv& call, int team_lanes = 0) {
  return with_lu_shape<Group>(stream.limits, call.a, team_lanes, [&]<class Shape>(Shape, int lanes) {
    using T = typename Shape::Scalar;
    Packing packing(call.a.batch);
    const LuSlots<Shape> slots(packing, call.a);
    const bool in_registers = solves_in_registers<Shape> && call.b.cols == 1 && call.trans == Transpose::NoTrans;
    const RightSideSlots<T> sides(packing, call.x, in_registers ? 0 : lanes);
    assign_threads<Group>(packing, stream.limits, lanes, sizeof(T));
    const bool conjugate = call.trans == Transpose::Trans;
    const GesvKernel<Shape> kernel{.packing = packing,
                                   .slots = slots,
                                   .matrix = slots.matrix_transfer(packing, call.a),
                                   .pivots = slots.pivot_transfer(packing, call.pivots, call.a.batch),
                                   .right_sides = {packing, sides, call.b, call.x, call.in_place, conjugate},
                                   .in_place = call.in_place,
                                   .adjoint = call.trans != Transpose::NoTrans,
                                   .in_registers = in_registers,
                                   .info = call.info};
    return gpu::launch(stream, packing.grid(), kernel);
  });
}

}  // namespace batchlas::ops::fused_lu
