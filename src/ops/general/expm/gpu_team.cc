// Exponentials up to order 8. Each lane of a team holds some columns of every matrix in registers. The left factor of a
// product goes through shared memory, unless the team is one thread.
#include "batchlas/gpu/entries.hh"
#include "device/transfer.hh"
#include "ops/general/expm/call.hh"
#include "ops/general/expm/kernel_exponential.hh"
#include "ops/general/expm/kernel_scalar.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Order, int Lanes>
class TeamWork {
 public:
  using R = RealOf<T>;

  /// Takes the item of order `n` that is in `shared`, with zeros around it.
  BATCHLAS_DEVICE TeamWork(gpu::Team<Lanes> team, LocalMatrix<T> shared, int n) : team_(team), shared_(shared), n_(n) {
    each_place([&](int i, int c) { sum_[c][i] = i < n && column(c) < n ? shared(i, column(c)) : T{}; });
  }

  BATCHLAS_DEVICE void store() {
    team_.sync();
    each_place([&](int i, int c) { shared_(i, column(c)) = sum_[c][i]; });
  }

  BATCHLAS_DEVICE bool any(bool condition) const { return team_.any_in_subgroup(condition); }

  template <class Visit>
  BATCHLAS_DEVICE void each(const Visit& visit) {
    each_place([&](int i, int c) { visit(sum_[c][i]); });
  }

  template <class Visit>
  BATCHLAS_DEVICE void each_diagonal(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int c = 0; c < own; ++c) {
      T entry = sum_[c][c * Lanes];
      BATCHLAS_UNROLL
      for (int lane = 1; lane < Lanes; ++lane) entry = choose(team_.lane() == lane, sum_[c][c * Lanes + lane], entry);
      visit(entry, one_[c]);
      BATCHLAS_UNROLL
      for (int lane = 0; lane < Lanes; ++lane)
        sum_[c][c * Lanes + lane] = choose(team_.lane() == lane, entry, sum_[c][c * Lanes + lane]);
    }
  }

  BATCHLAS_DEVICE R largest() {
    Magnitude<R> seen;
    each([&](T entry) { seen.see(entry); });
    return team_.max(largest_or_infinity(seen));
  }

  BATCHLAS_DEVICE R squares() {
    R total = 0;
    each([&](T entry) { total += norm(entry); });
    return team_.sum(total);
  }

  template <class Prepare>
  BATCHLAS_DEVICE void multiply(bool wanted, const Prepare& prepare) {
    uint32_t ones[own];
    BATCHLAS_UNROLL
    for (int c = 0; c < own; ++c) ones[c] = team_.ballot(one_[c] != 0);
    Column right[own];
    team_.sync();
    BATCHLAS_UNROLL
    for (int c = 0; c < own; ++c) {
      Column left = left_column(column(c));
      BATCHLAS_UNROLL
      for (int i = 0; i < Order; ++i) {
        const bool in_row = (ones[i / Lanes] >> i % Lanes & 1) != 0;
        const R both = Lanes == 1 ? one_[c] + one_[i / Lanes] : (in_row ? one_[c] + 1 : one_[c]);
        prepare(ExponentialEntry<T>{sum_[c][i], first_[c][i], second_[c][i], left[i], right[c][i], both});
      }
      left_column(column(c)) = left;
    }
    team_.sync();
    if (!wanted) return;
    BATCHLAS_UNROLL
    for (int k = 0; k < Order; ++k) {
      if (k > quad && k >= n_) break;
      const Column left = left_column(k);
      each_place([&](int i, int c) { sum_[c][i] = subtract_product(sum_[c][i], left[i], right[c][k]); });
    }
  }

 private:
  static constexpr int own = Order / Lanes;
  using Column = Run<T, Order>;

  /// A lane's columns lie `Lanes` apart, which spreads the team over the banks.
  BATCHLAS_DEVICE int column(int c) const { return c * Lanes + team_.lane(); }

  BATCHLAS_DEVICE Column& left_column(int col) {
    if constexpr (Lanes == 1) {
      return left_[col];
    } else {
      return reinterpret_cast<Column&>(shared_(0, col));
    }
  }

  template <class Visit>
  BATCHLAS_DEVICE static void each_place(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int at = 0; at < Order * own; ++at) visit(at % Order, at / Order);
  }

  [[no_unique_address]] gpu::Team<Lanes> team_;
  LocalMatrix<T> shared_;
  int n_;
  T sum_[own][Order];
  T first_[own][Order] = {};
  T second_[own][Order] = {};
  Column left_[own] = {};
  R one_[own] = {};
};

template <class T, int Order, int Lanes>
struct TeamKernel {
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int widest_team = Lanes;

  Packing packing;
  Transfer<T> in;
  Transfer<T> out;
  int32_t* info;
  int n;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    in.prefetch(block, packing);
    block.finish_copies();
    const LocalMatrix<T> shared{packing.local(block, in.slot()).data, local_ld<T>(Order)};
    TeamWork<T, Order, Lanes> work(block.team<Lanes>(), shared, packing.item(block) < packing.count(block) ? n : 0);
    packing.report(block, info, static_cast<int>(exponentiate<T, RealOf<T>>(work, n)));
    work.store();
    block.sync();
    out.store(block, packing);
  }
};

template <class T, int Order, int Lanes>
Refusal launch(const gpu::Stream& stream, const Expm& call) {
  if (call.order() > Order) return "the order is above its limit";
  Packing packing(call.a.batch);
  const Slot<T> slot = packing.reserve<T>(Order, Order);
  packing.spread(stream.limits, Lanes);
  return gpu::launch(
      stream, packing.grid(),
      TeamKernel<T, Order, Lanes>{
          packing, {packing, call.a, slot}, {packing, call.x, slot}, call.info, static_cast<int>(call.order())});
}

/// Items of order 1. A thread takes several, so that their loads overlap.
template <class T>
struct NumberKernel {
  static constexpr int max_threads = 128;
  static constexpr int widest_team = 1;
  static constexpr int each = 4;

  Expm call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto item = [&](int k) { return (block.index() * each + k) * max_threads + block.thread(); };
    T numbers[each];
    BATCHLAS_UNROLL
    for (int k = 0; k < each; ++k) numbers[k] = item(k) < call.a.batch ? gpu::load(call.a.item<T>(item(k))) : T{};
    BATCHLAS_UNROLL
    for (int k = 0; k < each; ++k) {
      const auto info = static_cast<int32_t>(exponentiate_number<T, RealOf<T>>(numbers[k]));
      if (item(k) >= call.a.batch) return;
      gpu::store(call.x.item<T>(item(k)), numbers[k]);
      if (call.info != nullptr) call.info[item(k)] = info;
    }
  }

  static Refusal launch(const gpu::Stream& stream, const Expm& call) {
    constexpr int items = each * max_threads;
    return gpu::launch(stream, {(call.a.batch + items - 1) / items, max_threads}, NumberKernel{call});
  }
};

}  // namespace

Refusal expm_thread(const gpu::Stream& stream, const Expm& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (call.order() == 1) return NumberKernel<T>::launch(stream, call);
    if constexpr (!is_complex_v<T>) {
      if (call.order() > 2) return launch<T, 3, 1>(stream, call);
    }
    return launch<T, 2, 1>(stream, call);
  });
}

Refusal expm_team(const gpu::Stream& stream, const Expm& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (call.order() <= 4) return launch<T, 4, sizeof(T) / 4>(stream, call);
    return launch<T, 8, (sizeof(T) == 16 ? 8 : 4)>(stream, call);
  });
}

}  // namespace batchlas::ops
