// Inverses of small orders. A team holds a whole item in registers, which its block stages in shared memory.
#include <type_traits>

#include "device/lu_plan.hh"
#include "ops/lu/gesv/gpu_rescue.hh"
#include "ops/lu/inv/gpu_jordan.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Lanes, int Rows, int Order>
struct TeamKernel {
  using Group = gpu::Team<Lanes>;
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int widest_team = Lanes;
  /// The small kernels get what they need themselves, as the rescue would otherwise set their count.
  static constexpr int slab_bytes = Rows * Order * sizeof(T);
  static constexpr int max_registers =
      slab_bytes <= 64
          ? 48
          : (slab_bytes > 144 || (is_complex_v<T> && Lanes > 4) ? 0 : (sizeof(T) == 4 && Rows == 2 ? 64 : 72));
  Packing packing;
  Transfer<T> in;
  Transfer<T> out;
  Slot<T> pivots;
  Slot<int> steps;
  Slot<int> origins;
  int n;
  Rescue<T> rescue;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    in.prefetch(block, packing);
    rescue.start(block);
    block.finish_copies();
    const auto local = [&](auto slot) { return packing.local(block, slot).data; };
    const LocalMatrix<T> a{local(in.slot()), local_ld<T>(Order)};
    const auto team = block.team<Lanes>();
    jordan::Slab<T, Lanes, Rows, Order> slab(
        team, {local(pivots), local(steps), local(origins)}, n,
        [&](int row, int col) { return a(Order < Lanes * Rows ? min(row, Order - 1) : row, col); });
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k) slab.advance(k);
    team.sync();
    int failure = 0;
    const auto range_check = slab.finish(failure, [&](int row, int col, T value) { a(row, col) = value; });
    packing.report(block, rescue.call().info, failure);
    const bool claimed = rescue.claim(block, team, packing.first(block) + packing.item(block), range_check);
    block.sync();
    out.store(block, packing);
    rescue.finish(block, packing.first(block), claimed ? packing.item(block) : -1);
  }
};

template <class T, int Lanes, int Rows, int Order = Lanes * Rows>
struct TeamShape {
  using Kernel = TeamKernel<T, Lanes, Rows, Order>;
  using Group = gpu::Team<Lanes>;
  using Scalar = T;
  static constexpr int height = Order;
  static constexpr int rows = Lanes * Rows;
};

template <class... Shapes>
Refusal launch_team(const gpu::Stream& stream, const Gesv& call, int lanes) {
  return launch_first_fit<Shapes...>(call.order(), lanes, [&]<class Shape>(Shape, int) {
    using T = typename Shape::Scalar;
    Packing packing(call.a.batch);
    const Slot<T> a = packing.reserve<T>(Shape::height, Shape::height);
    const Slot<T> pivots = packing.reserve<T>(Shape::rows);
    const Slot<int> steps = packing.reserve<int>(Shape::rows);
    const Slot<int> origins = packing.reserve<int>(Shape::height);
    packing.spread(stream.limits, lanes, sizeof(T));
    gpu::Grid grid = packing.grid();
    const typename Shape::Kernel kernel{
        packing, {packing, call.a, a},           {packing, call.x, a},       pivots, steps,
        origins, static_cast<int>(call.order()), {call, stream.limits, grid}};
    return gpu::launch(stream, grid, kernel);
  });
}

}  // namespace

Refusal inv_thread(const gpu::Stream& stream, const Gesv& call, const select::Knobs& /*knobs*/) {
  if (const Refusal refusal = order_refusal<gpu::Alone>(call.order())) return refusal;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch_team<TeamShape<T, 1, 4>>(stream, call, 1); });
}

Refusal inv_team(const gpu::Stream& stream, const Gesv& call, const select::Knobs& knobs) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if constexpr (sizeof(T) == 16) {
      return launch_team<TeamShape<T, 4, 2>, TeamShape<T, 8, 2, 12>, TeamShape<T, 8, 2>, TeamShape<T, 16, 1>,
                         TeamShape<T, 16, 2, 18>, TeamShape<T, 32, 1, 24>, TeamShape<T, 32, 1>>(stream, call,
                                                                                                knobs["lanes"]);
    } else {
      // Above these, a block is faster.
      using Tall = std::conditional_t<sizeof(T) == 4, TeamShape<T, 8, 5, 36>, TeamShape<T, 32, 1>>;
      using Tallest = std::conditional_t<is_complex_v<T>, Tall, TeamShape<T, 16, 3, sizeof(T) == 4 ? 48 : 36>>;
      return launch_team<TeamShape<T, 4, 2>, TeamShape<T, 4, 3>, TeamShape<T, 8, 2>, TeamShape<T, 8, 3>,
                         TeamShape<T, 16, 1>, TeamShape<T, 16, 2>, TeamShape<T, 32, 1>, Tall, Tallest>(stream, call,
                                                                                                       knobs["lanes"]);
    }
  });
}

}  // namespace batchlas::ops
