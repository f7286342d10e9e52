// A team keeps its item in shared memory throughout: scaling, Householder reduction, Q, the QL iteration and the sort.
// Its size follows from the order. It takes the calls of the family `ql` that the kernels in registers do not.
#include "batchlas/device/detail/ql.hh"
#include "batchlas/device/detail/tiers.hh"
#include "device/transfer.hh"
#include "ops/eigen/syev/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// The chunks of rows that a lane owns.
constexpr int chunks = 2;

/// An item's share of shared memory. Two of the slots are reused for other data in later phases.
template <class T>
struct QlSlots {
  using R = RealOf<T>;
  Slot<T> a;
  Slot<Band<R>> bands;
  Slot<T> scratch;
  Slot<T> tau;
  Slot<Band<R>> spare;
  Slot<R> values;
  Slot<int> order;

  QlSlots(Packing& packing, int n, int padded_rows) : a(packing.reserve<T>(padded_rows, n)) {
    constexpr int band = sizeof(Band<R>);
    bands = packing.reserve<R>(2 * n + 2).template reused<Band<R>>(band);
    const int column = round_up(padded_rows, quad);
    scratch = packing.reserve<T>(column + n + 2);
    tau = scratch.template reused<T>(column * sizeof(T));
    spare = scratch.template reused<Band<R>>(band);
    values = scratch.template reused<R>();
    order = tau.template reused<int>();
  }
};

template <class T>
struct QlKernel {
  using R = RealOf<T>;
  static constexpr int max_threads = Packing::usual_threads;
  Packing packing;
  QlSlots<T> slots;
  Transfer<T, Region::Lower> in;
  Transfer<R> values;
  Transfer<T, Region::Whole, Runs::ThroughItems> vectors;
  int n;
  bool conjugate;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    block.finish_copies();
    const gpu::Lanes team(block, packing.lanes());
    const auto local = [&](auto slot) { return packing.local(block, slot); };
    const LocalMatrix<T> a = local(slots.a);

    const ScaledHermitian<T> item(team, a, n, packing.item(block) < packing.count(block), conjugate);
    const Tridiagonalisation<T, chunks> reduction(team, a, n, local(slots.scratch), local(slots.tau));
    const R largest = reduction.reduce(local(slots.bands));
    reduction.form_q();
    const int unknown = QlIteration<T, chunks, true>(team, n, largest, a).run(local(slots.bands), local(slots.spare));
    packing.report(block, info, item.finite ? unknown : -1);

    const bool failed = !item.finite || unknown != 0;
    BATCHLAS_ROLLED
    for (int j = team.lane(); j < n; j += team.size()) {
      const int place = rank(local(slots.bands), j);
      local(slots.values)[place] = failed ? Constants<R>::nan : local(slots.bands)[j].d * item.unit;
      local(slots.order)[place] = j;
      fix_phase(a.column(j), failed);
    }
    block.sync();
    values.store(block, packing);
    vectors.store_in_order(block, packing, slots.order);
  }

  BATCHLAS_DEVICE int rank(LocalMatrix<Band<R>> bands, int j) const {
    const R value = bands[j].d;
    int smaller = 0;
    BATCHLAS_UNROLL_BY(4)
    for (int i = 0; i < n; ++i) smaller += bands[i].d < value || (bands[i].d == value && i < j) ? 1 : 0;
    return smaller;
  }

  /// Makes the largest component real and positive.
  BATCHLAS_DEVICE void fix_phase(LocalMatrix<T> vector, bool failed) const {
    T peak{};
    int peak_row = 0;
    BATCHLAS_ROLLED
    for (int row = 0; row < n; row += Chunk<T>::size) {
      const Chunk<T> chunk = vector.chunk_at(row);
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk<T>::size; ++i) {
        if (!exceeds(chunk[i], peak)) continue;
        peak = chunk[i];
        peak_row = row + i;
      }
    }
    const T phase = failed ? not_a_number<T>() : aligning_phase(peak);
    BATCHLAS_ROLLED
    for (int row = 0; row < n; row += Chunk<T>::size) {
      Chunk<T> chunk = vector.chunk_at(row);
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk<T>::size; ++i) chunk[i] = chunk[i] * phase;
      vector.chunk_at(row) = chunk;
    }
    if (is_complex_v<T> && !failed) vector[peak_row] = make<T>(real(peak * phase));
  }
};

template <class T>
Refusal launch(const gpu::Stream& stream, const Syev& call) {
  const auto n = static_cast<int>(call.order());
  const int owners = owners_of<T>(n, chunks);
  if (owners > 32) return "a team has at most 32 lanes";
  int lanes = 1;
  while (lanes < owners) lanes *= 2;
  // The lower triangle of the transpose is that of the conjugate.
  const bool upper = call.uplo == Uplo::Upper;
  Packing packing(call.a.batch);
  const QlSlots<T> slots(packing, n, owners * OwnedRows<T, chunks>::count);
  packing.spread(stream.limits, lanes);
  const QlKernel<T> kernel{.packing = packing,
                           .slots = slots,
                           .in = {packing, upper ? call.a.transposed() : call.a, slots.a},
                           .values = {packing, call.w, slots.values},
                           .vectors = {packing, call.vectors, slots.a},
                           .n = n,
                           .conjugate = upper,
                           .info = call.info};
  return gpu::launch(stream, packing.grid(), kernel);
}

}  // namespace

Refusal syev_ql(const gpu::Stream& stream, const Syev& call, const select::Knobs& /*knobs*/) {
  if (syev_thread(stream, call, {}) == nullptr || syev_values(stream, call) == nullptr) return nullptr;
  if (const Refusal refusal = order_refusal<gpu::Lanes>(call.order())) return refusal;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T>(stream, call); });
}

}  // namespace batchlas::ops
