// As potrf's kernel, and then the right-hand sides stream past the factor while it is still in shared memory.
#include "batchlas/device/detail/cholesky.hh"
#include "batchlas/device/detail/substitute.hh"
#include "batchlas/device/detail/tiers.hh"
#include "device/right_sides.hh"
#include "ops/cholesky/posv/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T>
struct CholeskySolver {
  LocalMatrix<T> factor;
  int n;

  BATCHLAS_DEVICE static int source(int row) { return row; }
  BATCHLAS_DEVICE static int target(int row) { return row; }

  template <class Group>
  BATCHLAS_DEVICE void solve(const Group& group, LocalMatrix<T> b) const {
    Substitution<T, Triangle::Lower, Diagonal::Roots, false>(factor, n).solve(group, b);
    Substitution<T, Triangle::Lower, Diagonal::Roots, true>(factor, n).solve(group, b);
  }
};

template <class T, class Group>
struct PosvKernel {
  static constexpr int max_threads = cholesky_threads<Group>;
  static constexpr int widest_team = gpu::widest_team_of<Group>;
  Packing packing;
  Transfer<T, Region::Lower> matrix;
  RightSides<T> right_sides;
  Slot<int> status;
  int order;
  bool in_place;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    matrix.start_load(block, packing);
    right_sides.start_load(block, packing);
    block.finish_copies();
    const int n = bounded<Group>(order);
    const Group group(block, packing.lanes());
    const LocalMatrix<T> a = packing.local(block, matrix.slot());
    const int failure = share_status(group, cholesky(group, a, n), packing.local(block, status));
    if (in_place) {
      block.sync();
      matrix.store(block, packing);
    }
    const auto watch = right_sides.solve(block, packing, group, n, failure != 0, CholeskySolver<T>{a, n});
    const bool overflowed = watch.overflowed_in(reduction_team(block, group)) && failure == 0;
    packing.report(block, info, overflowed ? out_of_range : failure);
  }
};

template <class Group>
Refusal launch(const gpu::Stream& stream, const Posv& call, int lanes) {
  if (const Refusal refusal = cholesky_refusal<Group>(call.order())) return refusal;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const auto n = static_cast<int>(call.order());
    // The lower triangle of the transpose is that of the conjugate.
    const bool upper = call.uplo == Uplo::Upper;
    Packing packing(call.a.batch);
    const Slot<T> a = packing.reserve<T>(n, round_up(n, quad));
    const RightSideSlots<T> slots(packing, call.b, lanes);
    const Slot<int> status = packing.reserve<int>(1);
    assign_threads<Group>(packing, stream.limits, lanes);
    const PosvKernel<T, Group> kernel{.packing = packing,
                                      .matrix = {packing, upper ? call.a.transposed() : call.a, a},
                                      .right_sides = {packing, slots, call.b, call.x, call.in_place, upper},
                                      .status = status,
                                      .order = n,
                                      .in_place = call.in_place,
                                      .info = call.info};
    return gpu::launch(stream, packing.grid(), kernel);
  });
}

}  // namespace

Refusal posv_thread(const gpu::Stream& stream, const Posv& call, const select::Knobs& /*knobs*/) {
  return launch<gpu::Alone>(stream, call, 1);
}

Refusal posv_team(const gpu::Stream& stream, const Posv& call, const select::Knobs& knobs) {
  return launch<gpu::Lanes>(stream, call, knobs["lanes"]);
}

Refusal posv_block(const gpu::Stream& stream, const Posv& call, const select::Knobs& knobs) {
  return launch<gpu::WholeBlock>(stream, call, knobs["threads"]);
}

}  // namespace batchlas::ops
