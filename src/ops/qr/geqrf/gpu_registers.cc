// A block stages its items in shared memory, and a team factorises each in registers.
#include "ops/qr/geqrf/gpu_registers.hh"
#include "device/transfer.hh"
#include "ops/qr/geqrf/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class Columns>
struct RegistersKernel {
  using T = typename Columns::Scalar;
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int widest_team = Columns::lanes;
  Packing packing;
  Transfer<T> in;
  Transfer<T> out;
  Transfer<T> taus;
  int rows;
  int cols;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    in.prefetch(block, packing);
    block.finish_copies();
    Columns a(block, packing.local(block, in.slot()).data, rows, cols);
    a.factorise(min(rows, cols), packing.local(block, taus.slot()).data);
    block.sync();
    out.store(block, packing);
    taus.store(block, packing);
  }
};

}  // namespace

Refusal geqrf_registers(const gpu::Stream& stream, const Geqrf& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return register_qr::with_columns<T>(call.order(), [&]<class Columns>() {
      const auto [packing, a, taus] = register_qr::Room<Columns>(stream.limits, call.a.batch);
      const RegistersKernel<Columns> kernel{.packing = packing,
                                            .in = {packing, call.a, a},
                                            .out = {packing, call.out, a},
                                            .taus = {packing, call.tau, taus},
                                            .rows = static_cast<int>(call.a.rows),
                                            .cols = static_cast<int>(call.a.cols)};
      return gpu::launch(stream, packing.grid(), kernel);
    });
  });
}

}  // namespace batchlas::ops
