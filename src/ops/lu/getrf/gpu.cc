// A block stages its items in shared memory, where a thread or a team factorises each.
#include "device/lu_plan.hh"
#include "device/reduction_team.hh"
#include "ops/lu/getrf/call.hh"
#include "ops/lu/getrf/gpu_status.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class Shape>
struct GetrfKernel {
  using T = typename Shape::Scalar;
  static constexpr int max_threads = Shape::max_threads;
  /// Some float kernels would otherwise lose a resident block to the call of `examine`.
  static constexpr int max_registers =
      sizeof(T) > 4
          ? Shape::max_registers
          : (Shape::height == quad ? 40 : (Shape::width == 8 && Shape::height % 3 == 0 ? 64 : Shape::max_registers));
  static constexpr int widest_team = gpu::widest_team_of<typename Shape::Group>;
  Packing packing;
  LuSlots<Shape> slots;
  Transfer<T> in;
  Transfer<T> out;
  Transfer<int> pivots;
  Getrf call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const LuMatrix<T> lu = slots.local(block, packing);
    in.start_load(block, packing);
    in.prefetch(block, packing);
    block.finish_copies();
    Shape::factorise(block, lu);
    const int64_t item = packing.first(block) + packing.item(block);
    const int failure =
        LuStatus<T>(reduction_team(block, Shape::group(block)), lu, call.checks_range, call.a, item).info;
    packing.report(block, call.info, failure);
    block.sync();
    if (call.fill || call.from_zero) amend(block, lu, call.fill && failure != 0);
    out.store(block, packing);
    pivots.store(block, packing);
  }

  BATCHLAS_DEVICE void amend(gpu::Block block, const LuMatrix<T>& lu, bool spoil) const {
    BATCHLAS_ROLLED
    for (int row = packing.lane(block); row < lu.rows; row += packing.lanes()) {
      if (call.from_zero && row < lu.steps) --lu.pivots[row];
      BATCHLAS_ROLLED
      for (int col = 0; spoil && col < lu.cols; ++col) lu.a(row, col) = not_a_number<T>();
    }
    block.sync();
  }
};

template <class Group>
Refusal launch(const gpu::Stream& stream, const Getrf& call, int team_lanes = 0) {
  return with_lu_shape<Group>(call.a, team_lanes, [&]<class Shape>(Shape, int lanes) {
    using T = typename Shape::Scalar;
    Packing packing(call.a.batch);
    const LuSlots<Shape> slots(packing, call.a);
    assign_threads<Group>(packing, stream.limits, lanes, sizeof(T));
    const GetrfKernel<Shape> kernel{.packing = packing,
                                    .slots = slots,
                                    .in = slots.matrix_transfer(packing, call.a),
                                    .out = slots.matrix_transfer(packing, call.out),
                                    .pivots = slots.pivot_transfer(packing, call.pivots, call.a.batch),
                                    .call = call};
    return gpu::launch(stream, packing.grid(), kernel);
  });
}

}  // namespace

Refusal getrf_thread(const gpu::Stream& stream, const Getrf& call, const select::Knobs& /*knobs*/) {
  return launch<gpu::Alone>(stream, call);
}

Refusal getrf_team(const gpu::Stream& stream, const Getrf& call, const select::Knobs& knobs) {
  return launch<gpu::Lanes>(stream, call, knobs["lanes"]);
}

}  // namespace batchlas::ops
