// A team goes along the chain of one item. A lane has one row of the diagonal block in registers, and the same row of
// the block below, and shifts both left as the columns are finished. The next two blocks load meanwhile. The factor is
// stored as a band, whose substitutions follow. With one right-hand side, the forward one rides along.
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/gpu_window.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/kernel_pivots.hh"
#include "ops/banded/solve_block_tridiagonal/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Lanes>
struct ChainKernel {
  using Row = WindowRow<T, Lanes>;
  static constexpr int max_threads = 64;
  static constexpr int pitch = Chunk<T>::pitch_for(Lanes);

  struct alignas(16) Memory {
    T diagonal[Lanes * pitch];
    T below[Lanes * pitch];
    T couplings[Lanes * Lanes];  ///< The columns of the factor's latest block below the diagonal.
    T columns[2][Lanes];         ///< The latest columns of its diagonal block, from the diagonal down.
    T unused[Chunk<T>::size];    ///< So that the teams use different banks.
  };

  Lines diagonal;
  Lines below;
  int64_t diagonal_step;
  int64_t below_step;
  int length;
  AnyMatrix factor;  ///< The transpose of L.
  AnyMatrix b;       ///< One right-hand side, and where it goes after the forward substitution. Need not be given.
  AnyMatrix y;
  int32_t* info;
  bool conjugated;

  /// A lane's part of the present block row.
  struct State {
    Row own;
    Row next;
    T side;
    T next_side;
    T* line;  ///< Of `factor`; null without an item.
    int failure;
  };

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto team = block.team<Lanes>();
    const int lane = team.lane();
    const int m = diagonal.n;
    const auto items = BlockItems::of(block.index(), block.threads() / Lanes, factor.batch);
    const int64_t item = items.first + team.index();
    const bool has_row = team.index() < items.count && lane < m;
    Memory& memory = block.shared<Memory>()[team.index()];
    const auto start = [&](int link) {
      const auto tile = [](T* data) { return LocalLines<T>{data, pitch, 1, sizeof(Memory) / sizeof(T)}; };
      if (link < length)
        diagonal.start_load(block, items, 0, tile(block.shared<Memory>()->diagonal), link * diagonal_step);
      if (link + 1 < length) below.start_load(block, items, 0, tile(block.shared<Memory>()->below), link * below_step);
      const bool has_side = has_row && b.given() && link < length;
      return has_side ? gpu::load(gpu::address<T>(b, {link * m + lane, 0, item})) : T{};
    };

    State state{};
    state.line = has_row ? factor.item<T>(item) : nullptr;
    T coming = start(0);
    BATCHLAS_ROLLED
    for (int link = 0; link < length; ++link) {
      block.finish_copies();
      state.own.load(memory.diagonal + lane * pitch);
      state.next = {};
      if (link + 1 < length) state.next.load(memory.below + lane * pitch);
      state.side = coming + state.next_side;
      state.next_side = T{};
      block.sync();
      coming = start(link + 1);
      BATCHLAS_ROLLED
      for (int t = 0; link > 0 && t < m; ++t) {
        Row column;
        column.load(memory.couplings + t * Lanes);
        const T entry = memory.couplings[t * Lanes + lane];
        BATCHLAS_UNROLL
        for (int j = 0; j < Lanes; ++j) state.own.at[j] = subtract_product(state.own.at[j], entry, conj(column.at[j]));
      }
      team.sync();
      factorise<Lanes>(team, memory, state, link * m, 0);
      if (has_row && y.given()) gpu::store(gpu::address<T>(y, {link * m + lane, 0, item}), state.side);
    }
    if (has_row && lane == 0) info[item] = state.failure;
  }

 private:
  /// The steps from `t` on, which have at most `Width` columns left.
  template <int Width>
  BATCHLAS_DEVICE void factorise(gpu::Team<Lanes> team, Memory& memory, State& state, int top, int t) const {
    constexpr int narrower = Width > 8 ? Width - 8 : 0;
    const int lane = team.lane();
    const int m = diagonal.n;
    BATCHLAS_ROLLED
    for (; t < m - narrower; ++t) {
      const PositivePivot<RealOf<T>> pivot(team.broadcast(real(state.own.at[0]), t));
      const T known = team.broadcast(state.side, t) * pivot.inverse;
      const T entry = state.own.at[0] * pivot.inverse;
      const T coupling = state.next.at[0] * pivot.inverse;
      if (lane >= t) memory.columns[t & 1][lane - t] = entry;
      memory.couplings[t * Lanes + lane] = coupling;
      team.sync();
      if (!pivot.is_sound() && state.failure == 0) state.failure = top + t + 1;
      if (state.line != nullptr) {
        state.line[lane >= t ? lane - t : 2 * m + lane - t] = lane > t ? entry : make<T>(lane == t ? pivot.root : 0);
        state.line[m + lane - t] = coupling;
        state.line += 2 * m + 1;
      }
      if (lane >= t) state.side = lane == t ? known : subtract_product(state.side, conj_if(conjugated, entry), known);
      state.next_side = subtract_product(state.next_side, conj_if(conjugated, coupling), known);
      Row column;
      column.load(memory.columns[t & 1]);
      state.own.template eliminate<1, true, Width>(entry, column);
      state.next.template eliminate<1, true, Width>(coupling, column);
    }
    if constexpr (narrower > 0) factorise<narrower>(team, memory, state, top, t);
  }
};

template <class T, int Lanes>
Refusal launch(const gpu::Stream& stream, const BlockTridiagonal& call, select::Scratch& scratch) {
  using Kernel = ChainKernel<T, Lanes>;
  const int64_t m = call.side();
  if (m > Lanes) {
    if constexpr (Lanes < 32 && Lanes * sizeof(T) < 256) return launch<T, 2 * Lanes>(stream, call, scratch);
    return "a block is too large for a team's registers";
  }
  const int64_t n = call.x.rows;
  const AnyMatrix like = call.x.block(0, 0, n, 1);
  const bool rides = call.x.cols == 1;
  ScratchParts parts(scratch);
  const Band factor = parts.rows(like, 2 * m - 1);
  const BandSystem system{.definite = true,
                          .a = factor.transposed(),
                          .info = parts.integers(like, 1, call.info),
                          .b = call.b,
                          .x = call.x,
                          .conjugated = call.conjugated,
                          .keeps_failed = call.keeps_failed};
  const AnyMatrix y = rides ? parts.halfway(system) : AnyMatrix{};
  Lines diagonal = Lines::dense(call.diagonal.first, static_cast<int>(m), Lanes);
  diagonal.sign = -1;
  const Kernel kernel{.diagonal = diagonal,
                      .below = Lines::dense(call.below.first, static_cast<int>(m), Lanes),
                      .diagonal_step = call.diagonal.step,
                      .below_step = call.below.step,
                      .length = static_cast<int>(call.length()),
                      .factor = factor.a,
                      .b = rides ? call.b : AnyMatrix{},
                      .y = y,
                      .info = system.info,
                      .conjugated = call.conjugated};
  const int teams = stream.limits.width / Lanes;
  const gpu::Grid grid{(like.batch + teams - 1) / teams, stream.limits.width,
                       teams * int{sizeof(typename Kernel::Memory)}};
  const Refusal refusal = gpu::launch(stream, grid, kernel);
  return refusal != nullptr ? refusal : finish_solve(stream, system.solve_with(system.a), y);
}

}  // namespace

Refusal block_tridiagonal_chain(const gpu::Stream& stream, const BlockTridiagonal& call, const select::Knobs& /*knobs*/,
                                select::Scratch& scratch) {
  if (call.x.rows > longest_band) return "the order is above its limit";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T, 4>(stream, call, scratch); });
}

}  // namespace batchlas::ops
