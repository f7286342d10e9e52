// A group of threads for each item, from one thread to a block. Teams within it take a column at a time, and are single
// threads where rows lie along memory. Nothing but their tallies goes through shared memory.
#include "batchlas/gpu/entries.hh"
#include "batchlas/gpu/groups.hh"
#include "ops/auxiliary/norm/call.hh"
#include "ops/auxiliary/norm/kernel_partial_norm.hh"

namespace batchlas::ops {
namespace {

template <class T, Norm Kind>
struct NormKernel {
  using R = gpu::RealOf<T>;
  using Seen = PartialNorm<R, Kind>;
  static constexpr int max_threads = 512;
  /// Entries that a thread has in flight.
  static constexpr int together = 8;

  NormOf call;
  int group_bits;
  int team_bits;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = (block.index() * block.threads() + block.thread()) >> group_bits;
    const int member = block.thread() & ((1 << group_bits) - 1);
    const bool present = item < call.a.batch;
    const int64_t rows = present ? call.a.rows_of(item) : 0;
    const int64_t cols = present ? call.a.cols_of(item) : 0;
    const gpu::Lanes team(block, 1 << team_bits);
    const int teams = 1 << (group_bits - team_bits);

    Seen all;
    BATCHLAS_ROLLED
    for (int64_t first = member >> team_bits; team.any_in_subgroup(first < cols); first += 2 * teams) {
      Seen one = column(item, team, first, first < cols ? rows : 0);
      Seen other = column(item, team, first + teams, first + teams < cols ? rows : 0);
      if constexpr (Kind == Norm::One) {
        one.value = team.sum(one.value);
        other.value = team.sum(other.value);
      }
      one.join_columns(other);
      all.join_columns(one);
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

  BATCHLAS_DEVICE Seen column(int64_t item, const gpu::Lanes& team, int64_t col, int64_t rows) const {
    const T* from = gpu::address<T>(call.a, {team.lane(), col, item});
    const int64_t step = call.a.inc << team_bits;
    int64_t left = (rows - team.lane() + team.size() - 1) >> team_bits;
    Seen seen;
    BATCHLAS_ROLLED
    for (; left > 0; left -= together) {
      const auto count = static_cast<int>(gpu::min<int64_t>(left, together));
      T values[together];
      BATCHLAS_UNROLL
      for (int k = 0; k < together; ++k, from += step) values[k] = k < count ? gpu::load(from) : T{};
      Seen few;
      BATCHLAS_UNROLL
      for (int k = 0; k < together && k < count; ++k) few.see(values[k]);
      seen.join(few);
    }
    return seen;
  }
};

}  // namespace

Refusal norm_group(const gpu::Stream& stream, const NormOf& given, const select::Knobs& knobs) {
  NormOf call = given;
  const AnyMatrix& a = given.a;
  if (call.kind != Norm::One && !a.ragged() && gpu::columns_adjoin(a) && a.cols > 0) {
    // This norm does not depend on where the columns end, so the entries are recut into one column for each team if
    // they divide evenly.
    const int64_t teams = knobs["threads"] > 32 ? knobs["threads"] / 32 : 1;
    const int64_t entries = a.rows * a.cols;
    if (entries % teams == 0)
      call.a = {a.data, a.dtype, entries / teams, teams, a.batch, a.inc, a.inc * entries / teams, a.stride};
  }
  const int group_bits = __builtin_ctz(knobs["threads"]);
  int team_bits = 0;
  // A thread takes at least four rows of a column, and a team at least a sector of memory.
  const int64_t wanted =
      call.a.lies_by_rows() ? 1 : (call.a.rows > 32 ? call.a.rows / 4 : (call.a.rows > 8 ? 8 : call.a.rows));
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
