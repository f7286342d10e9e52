// One extreme eigenpair on chip. A team reduces its item as for the whole spectrum, but then finds one eigenvalue, and
// applies the reflectors to one vector.
#include "batchlas/device/detail/tridiagonalise.hh"
#include "batchlas/gpu/entries.hh"
#include "device/lowest_pair.hh"
#include "device/transfer.hh"
#include "ops/eigen/syevx/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int largest_order = 96;

template <class T, int Chunks>
struct ExtremeKernel {
  using R = RealOf<T>;
  using Rows = OwnedRows<T, Chunks>;
  static constexpr int max_threads = Packing::usual_threads;

  Packing packing;
  Transfer<T, Region::Lower> in;
  Slot<Band<R>> bands;
  Slot<T> column;
  Slot<T> tau;
  Syev call;
  R sign;
  int32_t* counts;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    block.finish_copies();
    const gpu::Lanes team(block, packing.lanes());
    const auto local = [&](auto slot) { return packing.local(block, slot); };
    const auto n = static_cast<int>(call.order());
    const bool present = packing.item(block) < packing.count(block);
    const ScaledHermitian<T> item(team, local(in.slot()), n, present, call.uplo == Uplo::Upper, sign);
    const Tridiagonalisation<T, Chunks> reduction(team, local(in.slot()), n, local(column), local(tau));
    reduction.reduce(local(bands));

    const auto d = [rows = local(bands)](int i) -> R& { return rows[i].d; };
    const auto e = [rows = local(bands)](int i) -> R& { return rows[i].e; };
    const LowestPair<R> pair(R{}, n, d, e);
    const int64_t index = packing.first(block) + packing.item(block);
    packing.report(block, call.info, item.finite ? 0 : -1);
    packing.report(block, counts, item.finite ? 1 : 0);
    if (present && team.lane() == 0)
      *call.w.item<R>(index) = item.finite ? sign * pair.value() * item.unit + 0 : Constants<R>::nan;
    if (!call.vectors.given()) return;

    team.sync();
    R* const z = reinterpret_cast<R*>(local(column).data);
    const R inverse = team.sum(team.lane() == 0 ? pair.vector(d, e, [=](int i) -> R& { return z[i]; }) : 0);
    team.sync();
    const Rows rows(team, n);
    const auto vector = reduction.times_q(
        Rows::generate([&](int i) { return make<T>(rows.row(i) < n ? z[rows.row(i)] * inverse : 0); }));
    struct Peak {
      T value;
      int row;
    } peak{T{}, 0};
    BATCHLAS_UNROLL
    for (int i = 0; i < Rows::count; ++i) peak = exceeds(vector[i], peak.value) ? Peak{vector[i], rows.row(i)} : peak;
    peak = team.reduce(peak, [](Peak a, Peak b) {
      return exceeds(a.value, b.value) || (!exceeds(b.value, a.value) && a.row < b.row) ? a : b;
    });
    const T phase = item.finite ? aligning_phase(peak.value) : not_a_number<T>();
    BATCHLAS_UNROLL
    for (int i = 0; i < Rows::count; ++i) {
      const T value = vector[i] * phase;
      if (!present || rows.row(i) >= n) continue;
      gpu::store(gpu::address<T>(call.vectors, {rows.row(i), 0, index}),
                 rows.row(i) == peak.row && item.finite ? make<T>(real(value)) : value);
    }
  }
};

template <class T, int Chunks>
Refusal launch(const gpu::Stream& stream, const Syevx& call) {
  using R = RealOf<T>;
  const auto n = static_cast<int>(call.order());
  const int owners = owners_of<T>(n, Chunks);
  if (owners > 32) return "a team has at most 32 lanes";
  int lanes = 1;
  while (lanes < owners) lanes *= 2;
  const int padded_rows = owners * OwnedRows<T, Chunks>::count;
  Packing packing(call.w.batch);
  const Slot<T> a = packing.reserve<T>(padded_rows, n);
  const Slot<Band<R>> bands = packing.reserve<R>(2 * n).template reused<Band<R>>();
  const Slot<T> column = packing.reserve<T>(padded_rows);
  const Slot<T> tau = packing.reserve<T>(n);
  packing.spread(stream.limits, lanes);
  const AnyMatrix lower = call.uplo == Uplo::Upper ? call.a.dense.transposed() : call.a.dense;
  return gpu::launch(
      stream, packing.grid(),
      ExtremeKernel<T, Chunks>{
          packing, {packing, lower, a}, bands, column, tau, call.as_syev(), R(call.largest ? -1 : 1), call.counts});
}

}  // namespace

Refusal syevx_extreme(const gpu::Stream& stream, const Syevx& call, const select::Knobs& knobs) {
  if (call.order() > largest_order) return "the order is above 96";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (knobs["chunks"] == 1) return launch<T, 1>(stream, call);
    return knobs["chunks"] == 2 ? launch<T, 2>(stream, call) : launch<T, 3>(stream, call);
  });
}

}  // namespace batchlas::ops
