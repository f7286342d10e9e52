// A block stages its items in shared memory, where a team or the whole block factorises each. An item that is too tall
// for that is factorised in the output, by a block with a team of 32 lanes on each column.
#include "batchlas/device/detail/tiers.hh"
#include "device/householder.hh"
#include "device/panels.hh"
#include "device/ragged_transfer.hh"
#include "ops/qr/geqrf/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int most_threads = 512;

/// For a block that has one item.
template <class T>
BATCHLAS_DEVICE void store_taus(gpu::Block block, const Geqrf& call, LocalMatrix<T> taus, int count) {
  for (int k = block.thread(); k < count; k += block.threads())
    gpu::store(gpu::address<T>(call.tau, {k, 0, block.index()}), taus[k]);
}

template <class T, class Group>
struct StagedKernel {
  static constexpr bool whole_block = __is_same(Group, gpu::WholeBlock);
  static constexpr int max_threads = whole_block ? most_threads : Packing::usual_threads;

  Packing packing;
  Geqrf call;
  QrScalarSlots<T> slots;
  Transfer<T> in;
  Transfer<T> out;
  Transfer<T> taus;
  int parts;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const bool ragged = whole_block && call.a.ragged();
    const auto rows = static_cast<int>(ragged ? call.a.rows_of(block.index()) : call.a.rows);
    const auto cols = static_cast<int>(ragged ? call.a.cols_of(block.index()) : call.a.cols);
    const LocalColumns<T> a{packing.local(block, in.slot())};
    if (ragged) {
      if (rows == 0 || cols == 0) return;
      start_load_active(block, call.a, block.index(), a.a, rows, cols, TransferThreads::of(block));
    } else {
      in.start_load(block, packing);
      in.prefetch(block, packing);
    }
    block.finish_copies();
    const QrScalars<T> scalars = slots.local(block, packing);
    const ColumnTeams teams(block, packing.lane(block), packing.lanes(), parts);
    Householder<Group, LocalColumns<T>>(Group(block, packing.lanes()), teams, a, rows, cols, scalars).factorise(a);
    block.sync();
    if (!ragged) {
      out.store(block, packing);
      return taus.store(block, packing);
    }
    store_active(call.out, block.index(), a.a, rows, cols, TransferThreads::of(block));
    store_taus(block, call, scalars.taus, min(rows, cols));
  }
};

template <class T>
struct StreamedKernel {
  static constexpr int max_threads = most_threads;

  Packing packing;
  Geqrf call;
  QrScalarSlots<T> slots;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto rows = static_cast<int>(call.a.rows_of(block.index()));
    const auto cols = static_cast<int>(call.a.cols_of(block.index()));
    const QrScalars<T> scalars = slots.local(block, packing);
    const ColumnTeams teams(block, block.thread(), block.threads(), 32);
    const Householder<gpu::WholeBlock, GlobalColumns<T>> qr({block, block.threads()}, teams, {call.out, block.index()},
                                                            rows, cols, scalars);
    qr.factorise({call.a, block.index()});
    store_taus(block, call, scalars.taus, min(rows, cols));
  }
};

template <class Group>
Refusal launch(const gpu::Stream& stream, const Geqrf& call, int lanes) {
  if (call.order() >= most_positions || call.a.rows * call.a.cols >= most_positions) return "it has too many entries";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const auto cols = static_cast<int>(call.a.cols);
    const int parts = column_parts(lanes, cols);
    Packing packing(call.a.batch);
    const Slot<T> a = reserve_columns<T>(packing, static_cast<int>(call.a.rows), cols, parts);
    const QrScalarSlots<T> slots(packing, cols);
    assign_threads<Group>(packing, stream.limits, lanes);
    const StagedKernel<T, Group> kernel{.packing = packing,
                                        .call = call,
                                        .slots = slots,
                                        .in = {packing, call.a, a},
                                        .out = {packing, call.out, a},
                                        .taus = {packing, call.tau, slots.taus},
                                        .parts = parts};
    return gpu::launch(stream, packing.grid(), kernel);
  });
}

}  // namespace

Refusal geqrf_team(const gpu::Stream& stream, const Geqrf& call, const select::Knobs& knobs) {
  if (const Refusal refusal = order_refusal<gpu::Lanes>(call.order())) return refusal;
  return launch<gpu::Lanes>(stream, call, knobs["lanes"]);
}

Refusal geqrf_block(const gpu::Stream& stream, const Geqrf& call, const select::Knobs& knobs) {
  return launch<gpu::WholeBlock>(stream, call, knobs["threads"]);
}

Refusal geqrf_streamed(const gpu::Stream& stream, const Geqrf& call, const select::Knobs& /*knobs*/) {
  if (call.a.cols > most_threads / 32 || call.a.rows > most_qr_rows) return "it has more than 16 columns or 2^30 rows";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    Packing packing(call.a.batch);
    const QrScalarSlots<T> slots(packing, static_cast<int>(call.a.cols));
    const int threads = round_up(32 * whole_power(call.a.cols), stream.limits.width);
    packing.dedicate(threads < stream.limits.threads ? threads : stream.limits.threads);
    return gpu::launch(stream, packing.grid(), StreamedKernel<T>{packing, call, slots});
  });
}

}  // namespace batchlas::ops
