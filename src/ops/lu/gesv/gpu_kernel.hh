// As getrf's kernel, and then the right-hand sides stream past the factors while they are still in shared memory.
#pragma once

#include "batchlas/device/detail/substitute.hh"
#include "device/lu_plan.hh"
#include "device/right_sides.hh"
#include "ops/lu/gesv/gpu_rescue.hh"
#include "ops/lu/getrf/gpu_status.hh"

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

/// Only a wide team solves in registers. In a narrow one, the latency of the shuffles costs more than it saves.
template <class Shape>
constexpr bool solves_in_registers = requires { requires Shape::rows_per_lane > 0 && Shape::height > 12; };

template <class Shape>
struct GesvKernel {
  using T = typename Shape::Scalar;
  using Group = typename Shape::Group;
  static constexpr int max_threads = Shape::max_threads;
  /// The small kernels get what they need themselves, as the rescue would otherwise set their count.
  static constexpr int max_registers =
      sizeof(T) == 4 && Shape::height <= 8 ? 56 : (sizeof(T) == 8 && Shape::height == quad ? 64 : Shape::max_registers);
  static constexpr int widest_team = gpu::widest_team_of<Group>;
  Packing packing;
  LuSlots<Shape> slots;
  Transfer<T> matrix;
  Transfer<int> pivots;
  RightSides<T> right_sides;
  bool in_place;
  bool adjoint;
  bool in_registers;
  Rescue<T> rescue;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    matrix.start_load(block, packing);
    right_sides.start_load(block, packing);
    matrix.prefetch(block, packing);
    rescue.start(block);
    block.finish_copies();
    const LuMatrix<T> lu = slots.local(block, packing);
    Shape::factorise(block, lu);
    const auto team = reduction_team(block, Shape::group(block));
    const int64_t item = packing.first(block) + packing.item(block);
    const LuStatus<T> status(team, lu, in_place, rescue.call().a, item);
    const bool failed = status.info != 0;
    OverflowCheck<RealOf<T>> watch;
    if constexpr (solves_in_registers<Shape>) {
      if (in_registers) watch = solve_one(team, lu, right_sides.local(block, packing), failed);
    }
    block.sync();
    if (in_place) matrix.store(block, packing);
    pivots.store(block, packing);
    if (solves_in_registers<Shape> && in_registers) {
      right_sides.store(block, packing);
    } else {
      const int n = bounded<Group>(lu.rows);
      watch = right_sides.solve(block, packing, Shape::group(block), n, failed, LuSolver<T>{lu, n, adjoint});
    }
    const bool overflowed = in_place && watch.overflowed_in(team) && !failed;
    packing.report(block, rescue.call().info, overflowed ? out_of_range : status.info);
    if (in_place) return;
    const bool claimed = rescue.claim(block, team, item, {status.range, joined(team, watch.solution)});
    block.sync();
    rescue.finish(block, packing.first(block), claimed ? packing.item(block) : -1);
  }

  BATCHLAS_DEVICE OverflowCheck<RealOf<T>> solve_one(const Group& team, const LuMatrix<T>& lu, LocalMatrix<T> b,
                                                     bool failed) const {
    T x[Shape::rows_per_lane];
    const auto for_own_rows = [&](const auto& visit) {
      BATCHLAS_UNROLL
      for (int r = 0; r < Shape::rows_per_lane; ++r) visit(x[r], team.lane() + r * team.size());
    };
    OverflowCheck<RealOf<T>> watch;
    for_own_rows([&](T& value, int row) {
      value = row < lu.rows ? b[lu.origins[row]] : T{};
      watch.sides.see(value);
    });
    team.sync();
    solve_in_registers(team, lu.a, lu.rows, x);
    for_own_rows([&](T value, int row) {
      if (row < lu.rows && !(failed && in_place)) b[row] = failed ? not_a_number<T>() : value;
      if (row < lu.rows) watch.solution.see(value);
    });
    return watch;
  }
};

template <class Group>
Refusal launch(const gpu::Stream& stream, const Gesv& call, int team_lanes = 0) {
  return with_lu_shape<Group>(call.a, team_lanes, [&]<class Shape>(Shape, int lanes) {
    using T = typename Shape::Scalar;
    Packing packing(call.a.batch);
    const LuSlots<Shape> slots(packing, call.a);
    const bool in_registers = solves_in_registers<Shape> && call.b.cols == 1 && call.trans == Transpose::NoTrans;
    const RightSideSlots<T> sides(packing, call.x, in_registers ? 0 : lanes);
    assign_threads<Group>(packing, stream.limits, lanes, sizeof(T));
    const bool conjugate = call.trans == Transpose::Trans;
    gpu::Grid grid = packing.grid();
    const GesvKernel<Shape> kernel{.packing = packing,
                                   .slots = slots,
                                   .matrix = slots.matrix_transfer(packing, call.a),
                                   .pivots = slots.pivot_transfer(packing, call.pivots, call.a.batch),
                                   .right_sides = {packing, sides, call.b, call.x, call.in_place, conjugate},
                                   .in_place = call.in_place,
                                   .adjoint = call.trans != Transpose::NoTrans,
                                   .in_registers = in_registers,
                                   .rescue = {call, stream.limits, grid}};
    return gpu::launch(stream, grid, kernel);
  });
}

}  // namespace batchlas::ops::fused_lu
