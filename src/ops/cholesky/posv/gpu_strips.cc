// A block factorises one item in its shared memory, and its warps then take the right-hand sides in turn.
#include "ops/cholesky/potrf/gpu_strips.hh"

#include "batchlas/gpu/atomics.hh"
#include "device/overflow.hh"
#include "ops/cholesky/posv/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T>
struct Kernel {
  using Factor = StripCholesky<T>;
  static constexpr int max_threads = Factor::max_threads;
  static constexpr int max_registers = Factor::max_registers;

  Posv call;  ///< With the triangle in the lower half of `a`, which conjugates an upper one.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Factor factor(block, call.a);
    const auto team = factor.warps.lane.team;
    const int n = factor.n;
    const auto cols = static_cast<int>(call.x.cols_of(block.index()));
    const Item<T> b = Item<T>::of(call.b, block.index());
    const Item<T> x = Item<T>::of(call.x, block.index());
    T* const vector =
        block.shared<T>(Factor::bytes(n)) + (factor.warps.own < cols ? factor.warps.own : 0) * factor.l.rows();
    OverflowCheck<RealOf<T>> watch;
    const auto fetch = [&](int col) {
      for (int row = team.lane(); row < n && col < cols; row += 32) {
        vector[row] = b.get(row, col);
        watch.sides.see(vector[row]);
      }
    };

    fetch(factor.warps.own);
    const int failure = factor.factorise(call.info);
    if (call.in_place) factor.l.store(factor.warps, factor.triangle_of(call.a));
    if (failure != 0) return call.in_place ? void() : x.fill_with_nan(block, n, cols);
    const auto entry = [&](int k) -> T& { return vector[k]; };
    const auto divide = [&](int k) { return [inverse = factor.inverses[k]](T value) { return value * inverse; }; };
    BATCHLAS_ROLLED
    for (int col = factor.warps.own; col < cols; col += factor.warps.count) {
      team.sync();
      substitute<false>(team, factor.l, call.uplo == Uplo::Upper, n, entry, divide);
      substitute<true>(team, factor.l, call.uplo == Uplo::Lower, n, entry, divide);
      for (int row = team.lane(); row < n; row += 32) {
        watch.solution.see(vector[row]);
        x.put(row, col, vector[row]);
      }
      fetch(col + factor.warps.count);
    }
    if (call.info != nullptr) report_overflow(block, watch, cols > 1 && factor.warps.count > 1);
  }

  BATCHLAS_DEVICE void report_overflow(gpu::Block block, const OverflowCheck<RealOf<T>>& watch, bool shared) const {
    bool finite_sides = block.team<32>().ballot(!watch.sides.finite()) == 0;
    if (shared) {
      int& spoilt = block.shared<int>()[1];
      if (block.thread() == 0) spoilt = 0;
      block.sync();
      if (!finite_sides) gpu::fetch_add(spoilt, 1);
      block.sync();
      finite_sides = spoilt == 0;
    }
    if (finite_sides && !watch.solution.finite()) call.info[block.index()] = out_of_range;
  }
};

}  // namespace

Refusal posv_strips(const gpu::Stream& stream, const Posv& call, const select::Knobs& knobs) {
  Posv lower = call;
  if (call.uplo == Uplo::Upper) lower.a = call.a.transposed();
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (const Refusal refusal = StripCholesky<T>::refusal(stream, call.order(), call.a, call.b, call.x)) return refusal;
    const auto order = static_cast<int>(call.order());
    const int warps = knobs["warps"];
    const int vectors = call.x.cols < warps ? static_cast<int>(call.x.cols) : warps;
    const int bytes = StripCholesky<T>::bytes(order) + vectors * round_up(order, block_side) * int{sizeof(T)};
    return gpu::launch(stream, {call.a.batch, 32 * warps, bytes}, Kernel<T>{lower});
  });
}

}  // namespace batchlas::ops
