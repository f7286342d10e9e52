// A team goes along the chain of one item. A lane has one row of the diagonal block in registers, and the same row of
// the block below, and shifts both left as the columns are finished. The next two blocks load meanwhile. The factor is
// stored as a band, whose substitutions follow. With one right-hand side, the forward one rides along.
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/gpu_window.hh"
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

  Blocks diagonal;
  Blocks below;
  int m;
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
    T* place;        ///< In `factor`, of the lane's entry in the present column.
    RealOf<T> root;  ///< The lane's entry of the diagonal.
    bool has_row;
  };

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto team = block.team<Lanes>();
    const int lane = team.lane();
    const auto items = BlockItems::of(block.index(), block.threads() / Lanes, factor.batch);
    const int64_t item = items.first + team.index();
    const bool has_row = team.index() < items.count && lane < m;
    Memory& memory = block.shared<Memory>()[team.index()];
    const auto start = [&](int link) {
      if (has_row && link < length) start_block(block, diagonal, item, link, lane, true, memory.diagonal);
      if (has_row && link + 1 < length) start_block(block, below, item, link, lane, false, memory.below);
      const bool has_side = has_row && b.given() && link < length;
      return has_side ? gpu::load(gpu::address<T>(b, {link * m + lane, 0, item})) : T{};
    };

    State state{};
    state.place = factor.item<T>(item) + lane;
    state.has_row = has_row;
    uint32_t failure = UINT32_MAX;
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
      BATCHLAS_UNROLL_BY(2)
      for (int t = 0; t < (link > 0 ? m : 0); ++t) {
        Row column;
        column.load(memory.couplings + t * Lanes);
        const T entry = memory.couplings[t * Lanes + lane];
        BATCHLAS_UNROLL
        for (int j = 0; j < Lanes; ++j) state.own.at[j] = subtract_product(state.own.at[j], entry, conj(column.at[j]));
      }
      team.sync();
      factorise<Lanes>(team, memory, state, 0);
      state.place += m;
      if (has_row && !(state.root > 0)) failure = min<uint32_t>(failure, link * m + lane);
      if (has_row && y.given()) gpu::store(gpu::address<T>(y, {link * m + lane, 0, item}), state.side);
    }
    failure = 0 - team.max(~failure);
    if (has_row && lane == 0) info[item] = static_cast<int32_t>(failure);
  }

 private:
  /// The lanes lie along memory: each takes a row, or a column if the block lies by rows.
  BATCHLAS_DEVICE void start_block(gpu::Block block, const Blocks& blocks, int64_t item, int link, int lane,
                                   bool is_triangle, T* to) const {
    const bool by_rows = blocks.first.lies_by_rows();
    const T* from = gpu::as_base(blocks.at<T>(item, link, by_rows ? 0 : lane, by_rows ? lane : 0));
    const int64_t step = by_rows ? blocks.first.inc : blocks.first.ld;
    const int least = is_triangle && by_rows ? lane : 0;
    const auto count = static_cast<unsigned>((is_triangle && !by_rows ? lane + 1 : m) - least);
    to += lane * (by_rows ? 1 : pitch);
    BATCHLAS_UNROLL_BY(8)
    for (int j = 0; j < Lanes; ++j, from += step, to += by_rows ? pitch : 1)
      start_entry(block, static_cast<unsigned>(j - least) < count, to, from);
  }

  /// The steps from `t` on, which have at most `Width` columns left.
  template <int Width>
  BATCHLAS_DEVICE void factorise(gpu::Team<Lanes> team, Memory& memory, State& state, int t) const {
    constexpr int narrower = Width > 8 ? Width - 8 : 0;
    const int lane = team.lane();
    BATCHLAS_ROLLED
    for (; t < m - narrower; ++t) {
      const RealOf<T> inverse = SquareRoot(team.broadcast(real(state.own.at[0]), t)).inverse;
      const T known = team.broadcast(state.side, t) * inverse;
      T entry = state.own.at[0] * inverse;
      const T coupling = state.next.at[0] * inverse;
      // It is NaN unless the pivot is finite and positive.
      if (lane == t) entry = make<T>(state.root = real(entry));
      if (lane >= t) memory.columns[t & 1][lane - t] = entry;
      memory.couplings[t * Lanes + lane] = coupling;
      team.sync();
      T* const place = gpu::as_base(state.place);
      if (state.has_row) place[lane >= t ? 0 : 2 * m] = lane >= t ? entry : T{};
      if (state.has_row) place[m] = coupling;
      state.place = place + 2 * m - 1;
      if (lane >= t) state.side = lane == t ? known : subtract_product(state.side, conj_if(conjugated, entry), known);
      state.next_side = subtract_product(state.next_side, conj_if(conjugated, coupling), known);
      Row column;
      column.load(memory.columns[t & 1]);
      state.own.template eliminate<1, true, Width>(entry, column);
      state.next.template eliminate<1, true, Width>(coupling, column);
    }
    if constexpr (narrower > 0) factorise<narrower>(team, memory, state, t);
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
  const Kernel kernel{.diagonal = call.diagonal,
                      .below = call.below,
                      .m = static_cast<int>(m),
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
