// A block stages its items' reflectors in shared memory, and a team forms each Q in registers.
#include "ops/qr/geqrf/gpu_registers.hh"
#include "device/transfer.hh"
#include "ops/qr/ormqr/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class Columns>
struct FormingKernel {
  using T = typename Columns::Scalar;
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int widest_team = Columns::lanes;
  Packing packing;
  Transfer<T, Region::Lower> reflectors;
  Transfer<T> taus;
  Transfer<T> out;
  int rows;
  int count;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    reflectors.start_load(block, packing);
    taus.start_load(block, packing);
    reflectors.prefetch(block, packing);
    block.finish_copies();
    Columns q(block, packing.local(block, out.slot()).data, rows, count);
    q.form_q(count, packing.local(block, taus.slot()).data);
    block.sync();
    out.store(block, packing);
  }
};

}  // namespace

Refusal orgqr_registers(const gpu::Stream& stream, const Ormqr& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return register_qr::with_columns<T>(call.order(), [&]<class Columns>() {
      const auto [packing, a, taus] = register_qr::Room<Columns>(stream.limits, call.out.batch);
      const FormingKernel<Columns> kernel{.packing = packing,
                                          .reflectors = {packing, call.v, a},
                                          .taus = {packing, call.tau, taus},
                                          .out = {packing, call.out, a},
                                          .rows = static_cast<int>(call.order()),
                                          .count = static_cast<int>(call.v.cols)};
      return gpu::launch(stream, packing.grid(), kernel);
    });
  });
}

}  // namespace batchlas::ops
