// A group of threads for each item, from one thread to a block. If the item is one column, they all go down it.
// Otherwise teams within the group take a column at a time, and where rows lie along memory they have only the threads
// that the columns leave over. Nothing but their tallies goes through shared memory.
#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/groups.hh"
#include "ops/auxiliary/norm/call.hh"
#include "ops/auxiliary/norm/kernel_partial_norm.hh"

namespace batchlas::ops {
namespace {

/// The tally of `count` entries that lie `step` apart.
template <Norm Kind, class T>
BATCHLAS_DEVICE PartialNorm<gpu::RealOf<T>, Kind> tally(const T* from, int64_t step, int64_t count) {
  constexpr int in_flight = 8;
  PartialNorm<gpu::RealOf<T>, Kind> seen;
  const auto take = [&](int wanted) {
    T values[in_flight];
    BATCHLAS_UNROLL
    for (int k = 0; k < in_flight; ++k, from += step) values[k] = k < wanted ? gpu::load(from) : T{};
    PartialNorm<gpu::RealOf<T>, Kind> few;
    BATCHLAS_UNROLL
    for (int k = 0; k < in_flight && k < wanted; ++k) few.see(values[k]);
    seen.join(few);
  };
  BATCHLAS_ROLLED
  for (; count >= in_flight; count -= in_flight) take(in_flight);
  if (count > 0) take(static_cast<int>(count));
  return seen;
}

template <class T, Norm Kind>
struct NormKernel {
  using R = gpu::RealOf<T>;
  using Seen = PartialNorm<R, Kind>;
  static constexpr int max_threads = 512;

  NormOf call;
  int group_bits;
  int team_bits;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = (block.index() * block.threads() + block.thread()) >> group_bits;
    const int member = block.thread() & ((1 << group_bits) - 1);
    const bool present = item < call.a.batch;
    Seen all;
    if (Kind == Norm::One || call.a.cols != 1 || call.a.ragged()) {
      all = by_columns(block, item, member, present);
    } else if (present) {
      all = column(item, member, group_bits, 0, call.a.rows);
    }

    const auto joined = [](Seen a, Seen b) {
      a.join_columns(b);
      return a;
    };
    all = gpu::Lanes(block, 1 << gpu::min(group_bits, 5)).reduce(all, joined);
    if (group_bits > 5) {
      Seen* const shared = block.shared<Seen>();
      if (member % 32 == 0) shared[member / 32] = all;
      block.sync();
      for (int index = 1; member == 0 && index < 1 << (group_bits - 5); ++index) all.join_columns(shared[index]);
    }
    if (present && member == 0) *call.norms.item<R>(item) = all.norm();
  }

  BATCHLAS_DEVICE Seen by_columns(gpu::Block block, int64_t item, int member, bool present) const {
    const int64_t rows = present ? call.a.rows_of(item) : 0;
    const int64_t cols = present ? call.a.cols_of(item) : 0;
    const gpu::Lanes team(block, 1 << team_bits);
    const int teams = 1 << (group_bits - team_bits);
    Seen all;
    BATCHLAS_ROLLED
    for (int64_t first = member >> team_bits; team.any_in_subgroup(first < cols); first += 2 * teams) {
      Seen one = column(item, team.lane(), team_bits, first, first < cols ? rows : 0);
      Seen other = column(item, team.lane(), team_bits, first + teams, first + teams < cols ? rows : 0);
      if constexpr (Kind == Norm::One) {
        one.value = team.sum(one.value);
        other.value = team.sum(other.value);
      }
      one.join_columns(other);
      all.join_columns(one);
    }
    return all;
  }

  /// The share of one of 2^`bits` lanes.
  BATCHLAS_DEVICE Seen column(int64_t item, int lane, int bits, int64_t col, int64_t rows) const {
    return tally<Kind>(gpu::address<T>(call.a, {lane, col, item}), call.a.inc * (1 << bits),
                       (rows - lane + (1 << bits) - 1) >> bits);
  }
};

/// A thread or a team for each share. The shares of a column are interleaved, so that neighbouring threads read
/// neighbouring entries.
template <class T, Norm Kind>
struct SharesKernel {
  using Seen = PartialNorm<gpu::RealOf<T>, Kind>;
  static constexpr int max_threads = 128;

  NormsOfShares call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Lanes team(block, call.lanes);
    const bool across = call.a.lies_by_rows();
    const int64_t index = block.index() * (max_threads / call.lanes) + block.thread() / call.lanes;
    gpu::Place at = gpu::place_in(across ? call.norms.transposed() : call.norms, index);
    if (across) at = {at.col, at.row, at.item};
    const bool present = at.item < call.a.batch;
    const int64_t first = at.row * call.lanes + team.lane();
    const int64_t step = call.norms.rows * call.lanes;
    const int64_t count = present ? (call.a.rows - first + step - 1) / step : 0;
    Seen seen = tally<Kind>(gpu::address<T>(call.a, {first, at.col, present ? at.item : 0}), step * call.a.inc, count);
    seen = team.reduce(seen, [](Seen a, Seen b) {
      a.join(b);
      return a;
    });
    if (present && team.lane() == 0) *gpu::address<gpu::RealOf<T>>(call.norms, at) = seen.norm();
  }
};

}  // namespace

void norm_shares_on_gpu(const gpu::Stream& stream, const NormsOfShares& call) {
  gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    with_kind(call.kind, [&]<Norm Kind>(NormKind<Kind>) {
      constexpr int threads = SharesKernel<T, Kind>::max_threads;
      gpu::launch(stream, {(gpu::entries(call.norms) * call.lanes + threads - 1) / threads, threads},
                  SharesKernel<T, Kind>{call});
    });
  });
}

Refusal norm_group(const gpu::Stream& stream, const NormOf& given, const select::Knobs& knobs) {
  NormOf call = given;
  const AnyMatrix& a = given.a;
  if (call.kind != Norm::One) call.a = flattened(a);
  const int group_bits = __builtin_ctz(knobs["threads"]);
  int team_bits = 0;
  // A thread takes at least four rows of a column, and a team at least a sector of memory.
  const int64_t rows = call.a.rows;
  const int64_t spare = 2 * knobs["threads"] / (call.a.cols > 0 ? call.a.cols : 1);
  const int64_t wanted =
      call.a.lies_by_rows() ? (rows / 4 < spare ? rows / 4 : spare) : (rows > 32 ? rows / 4 : (rows > 8 ? 8 : rows));
  while (team_bits < group_bits && team_bits < 5 && (2 << team_bits) <= wanted) ++team_bits;
  const int threads = knobs["threads"] > 128 ? knobs["threads"] : 128;
  const gpu::Grid grid{((a.batch << group_bits) + threads - 1) / threads, threads, threads};
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return with_kind(call.kind, [&]<Norm Kind>(NormKind<Kind>) {
      return gpu::launch(stream, grid, NormKernel<T, Kind>{call, group_bits, team_bits});
    });
  });
}

}  // namespace batchlas::ops
