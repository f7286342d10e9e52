// A block stages its items in shared memory, with a panel of each one's right-hand sides. One thread factorises an
// item, and then each column has a thread.
#include "passes/gpu.hh"
#include "device/panels.hh"
#include "ops/lu/getrs/kernel_checks.hh"
#include "ops/tridiagonal/gtsv/call.hh"
#include "ops/tridiagonal/gtsv/kernel_streamed.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T>
struct StagedKernel {
  static constexpr int max_threads = Packing::usual_threads;

  Packing packing;
  Transfer<T> dl;
  Transfer<T> d;
  Transfer<T> du;
  Transfer<T> b;
  Transfer<T> x;
  Slot<T> seconds;
  Slot<T> exchanges;
  Slot<int> status;
  PanelGrid panels;
  int n;
  bool in_place;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block place) const {
    const gpu::Block block = panels.block_of(place);
    const Panel panel = panels.panel_of(place);
    dl.start_load(block, packing);
    d.start_load(block, packing);
    du.start_load(block, packing);
    b.start_load(block, packing, panel);
    block.finish_copies();
    const bool present = packing.item(block) < packing.count(block);
    const int lane = packing.lane(block);
    const auto vector = [&](Slot<T> slot) { return Consecutive<T>{packing.local(block, slot).data}; };
    const TridiagonalLu<T, Consecutive<T>> lu{vector(dl.slot()), vector(d.slot()), vector(du.slot()), vector(seconds),
                                              vector(exchanges)};
    if (present && lane == 0) {
      int failure = 0;
      lu.factorise(lu.multipliers, lu.pivots, lu.firsts, n,
                   [&](int k, bool sound) { failure = failure == 0 && !sound ? k + 1 : failure; });
      packing.local(block, status)[0] = failure;
      if (failure != 0 || panels.count() == 1) packing.report(block, info, failure);
    }
    block.sync();
    if (present && lane < panel.count) {
      const Consecutive<T> side{packing.local(block, b.slot()).column(lane).data};
      const bool failed = packing.local(block, status)[0] != 0;
      if (!failed && lu.solve(side, side, n) && info != nullptr)
        info[packing.first(block) + packing.item(block)] = out_of_range;
      for (int k = 0; failed && !in_place && k < n; ++k) side.set(k, not_a_number<T>());
    }
    block.sync();
    x.store(block, packing, panel);
  }
};

template <class T>
Refusal launch(const gpu::Stream& stream, const Gtsv& call) {
  const int n = call.order() > 0 ? static_cast<int>(call.order()) : 1;
  Packing packing(call.x.batch);
  Slot<T> vectors[5];
  for (Slot<T>& vector : vectors) vector = packing.reserve<T>(n);
  const Slot<int> status = packing.reserve<int>(1);
  const PanelGrid panels(stream.limits, call.x.cols, packing.stride(), local_ld<T>(n) * sizeof(T));
  if (n * panels.width() >= most_positions) return "a panel has too many entries";
  const Slot<T> b = packing.reserve<T>(n, panels.width());
  packing.spread(stream.limits, panels.width());
  packing.thin_out(stream.limits);
  const StagedKernel<T> kernel{.packing = packing,
                               .dl = {packing, call.dl, vectors[0]},
                               .d = {packing, call.d, vectors[1]},
                               .du = {packing, call.du, vectors[2]},
                               .b = {packing, panels.first_of(call.b), b},
                               .x = {packing, panels.first_of(call.x), b},
                               .seconds = vectors[3],
                               .exchanges = vectors[4],
                               .status = status,
                               .panels = panels,
                               .n = n,
                               .in_place = call.in_place,
                               .info = call.info};
  if (call.info != nullptr && panels.count() > 1) passes::run_on_gpu(stream, ClearInfo{.x = call.x, .info = call.info});
  return gpu::launch(stream, panels.grid(packing), kernel);
}

}  // namespace

Refusal gtsv_staged(const gpu::Stream& stream, const Gtsv& call, const select::Knobs& /*knobs*/) {
  if (call.order() >= most_positions) return "it has too many entries";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T>(stream, call); });
}

}  // namespace batchlas::ops

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::FactorTridiagonal&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::SolveTridiagonal&);
