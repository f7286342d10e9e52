// The product with the transpose of A, without atomics. A team of 32 keeps a panel of the result in shared memory, and
// walks the entries of A in a fixed order, a lane for each. Lanes that meet in one row of the panel take turns.
#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/bits.hh"
#include "ops/sparse/spmm/kernel_entries.hh"

namespace batchlas::ops {
namespace {

using namespace device;
using Team = gpu::Team<32>;

constexpr int most_places = 4096;
/// The entries that a lane fetches at a time.
constexpr int ahead = 4;

/// Calls `visit()` in each lane whose place is not negative, and in the order of the lanes where places are equal.
template <class Visit>
BATCHLAS_DEVICE void in_turn(Team team, int place, const Visit& visit) {
  uint32_t same = team.ballot(place >= 0) & ((1U << team.lane()) - 1);
  BATCHLAS_UNROLL
  for (int bit = 1; bit < most_places; bit *= 2) {
    const bool set = (place & bit) != 0;
    same &= team.ballot(set) ^ (set ? 0 : ~0U);
  }
  for (int wait = place < 0 ? -1 : gpu::count_bits(same); team.any_in_subgroup(wait >= 0); --wait) {
    if (wait == 0) visit();
    team.sync();
  }
}

/// Visits an item's entries in `places` columns from `first` on. Both methods call `visit(place, value, load(row))`. In
/// a warp of 64 lanes, the second team only takes part in the collective operations.
template <class T>
struct Walk {
  const Spmm& call;
  SparseItem<T> a;
  int64_t first;
  int places;
  [[no_unique_address]] Team team;

  /// A lane takes a row. It needs no search, but a long row holds up the others.
  template <class Load, class Visit>
  BATCHLAS_DEVICE void by_rows(const Load& load, const Visit& visit) const {
    int32_t start = row_start(call, a, team.lane());
    int32_t end = row_start(call, a, team.lane() + 1);
    for (int64_t row = team.lane(); row - team.lane() < call.b.rows; row += 32) {
      const int32_t next_start = row_start(call, a, row + 32);
      const int32_t next_end = row_start(call, a, row + 33);
      const auto line = load(min(row, call.b.rows - 1));
      for (int64_t k = start; team.any_in_subgroup(k < end); k += ahead) {
        Entry entries[ahead];
        BATCHLAS_UNROLL
        for (int i = 0; i < ahead; ++i) entries[i] = entry(k + i, end);
        BATCHLAS_UNROLL
        for (int i = 0; i < ahead; ++i) {
          if (i > 0 && !team.any_in_subgroup(k + i < end)) break;
          in_turn(team, entries[i].place, [&] { visit(entries[i].place, entries[i].value, line); });
        }
      }
      start = next_start;
      end = next_end;
    }
  }

  /// The lanes take neighbouring entries, however long the rows are.
  template <class Load, class Visit>
  BATCHLAS_DEVICE void by_entries(const Load& load, const Visit& visit) const {
    const int32_t count = row_start(call, a, call.a.rows);
    int64_t row = 0;
    for (int64_t k = 0; k < count; k += int64_t{ahead} * 32) {
      Entry entries[ahead];
      int64_t rows[ahead];
      decltype(load(row)) lines[ahead];
      BATCHLAS_UNROLL
      for (int i = 0; i < ahead; ++i) entries[i] = entry(k + (32 * i + team.lane()), count);
      find_rows(row, k, count, rows);
      BATCHLAS_UNROLL
      for (int i = 0; i < ahead; ++i) lines[i] = load(rows[i]);
      BATCHLAS_UNROLL
      for (int i = 0; i < ahead; ++i)
        in_turn(team, entries[i].place, [&] { visit(entries[i].place, entries[i].value, lines[i]); });
    }
  }

 private:
  struct Entry {
    int place;
    T value;
  };

  BATCHLAS_DEVICE Entry entry(int64_t k, int32_t end) const {
    const int64_t place = k < end && team.index() == 0 ? a.columns[k] - first : -1;
    return {place >= 0 && place < places ? static_cast<int>(place) : -1,
            k < end ? factor_at(call, a, static_cast<int32_t>(k)) : T{}};
  }

  /// Finds the rows of this lane's entries from `from` on, by bisection in windows of 32 offsets. `row` is the first
  /// row of the window, and moves on.
  BATCHLAS_DEVICE void find_rows(int64_t& row, int64_t from, int32_t count, int64_t (&rows)[ahead]) const {
    const auto last = static_cast<int32_t>(min<int64_t>(from + int64_t{ahead} * 32, count) - 1);
    BATCHLAS_UNROLL
    for (int64_t& own : rows) own = row;
    for (int passed = 32; passed == 32; row += passed) {
      const int32_t end = row + team.lane() < call.a.rows ? a.offsets[row + team.lane() + 1] : count;
      const int32_t beyond = team.broadcast(end, 31);
      passed = gpu::count_bits(team.ballot(end <= last));
      BATCHLAS_UNROLL
      for (int i = 0; i < ahead; ++i) {
        const auto k = static_cast<int32_t>(min<int64_t>(from + (32 * i + team.lane()), last));
        int before = 0;
        BATCHLAS_UNROLL
        for (int step = 16; step > 0; step /= 2) before += team.broadcast(end, before + step - 1) <= k ? step : 0;
        rows[i] += beyond <= k ? 32 : before;
      }
    }
  }
};

template <class T, int Cols>
struct alignas(Cols * sizeof(T) < 16 ? Cols * sizeof(T) : 16) Line {
  T at[Cols];
};

template <class T, int Cols, bool ByRows>
struct ScatterKernel {
  static constexpr int max_threads = 64;

  Spmm call;
  AnyMatrix tasks;  ///< A row for each panel of rows, and a column for each strip.
  int height;       ///< Of a panel.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Place task = gpu::place_in(tasks, block.index());
    const int64_t top = task.row * height;
    const int64_t col = task.col * Cols;
    const auto rows = static_cast<int>(min<int64_t>(call.out.rows - top, height));
    const auto cols = static_cast<int>(min<int64_t>(call.out.cols - col, Cols));
    const Walk<T> walk{call, {call.a, task.item}, top, rows, block.team<32>()};
    if (block.thread() == 0) prefetch_item(call, block, walk.a);
    auto* const panel = block.shared<Line<T, Cols>>();
    for (int i = block.thread(); i < rows; i += block.threads()) panel[i] = {};
    block.sync();
    const auto load = [&](int64_t row) {
      Line<T, Cols> line;
      BATCHLAS_UNROLL
      for (int j = 0; j < Cols; ++j) line.at[j] = j < cols ? passes::get<T>(call.b, {row, col + j, task.item}) : T{};
      return line;
    };
    const auto add = [&](int place, T value, const Line<T, Cols>& line) {
      Line<T, Cols> sums = panel[place];
      BATCHLAS_UNROLL
      for (int j = 0; j < Cols; ++j) sums.at[j] = add_product(sums.at[j], value, line.at[j]);
      panel[place] = sums;
    };
    if constexpr (ByRows) {
      walk.by_rows(load, add);
    } else {
      walk.by_entries(load, add);
    }
    block.sync();
    BATCHLAS_UNROLL_BY(4)
    for (int i = block.thread(); i < rows; i += block.threads()) {
      const Line<T, Cols> sums = panel[i];
      BATCHLAS_UNROLL
      for (int j = 0; j < Cols; ++j) {
        if (j < cols) store_sum(call, {top + i, col + j, task.item}, sums.at[j]);
      }
    }
  }
};

template <class T, int Cols, bool ByRows>
Refusal launch(const gpu::Stream& stream, const Spmm& call) {
  constexpr int line = sizeof(Line<T, Cols>);
  const int64_t room = least(stream.limits.shared_bytes, 1 << 16) / line;
  const auto height = static_cast<int>(least(least(call.out.rows, most_places), room));
  const AnyMatrix tasks{.rows = (call.out.rows + height - 1) / height,
                        .cols = (call.out.cols + Cols - 1) / Cols,
                        .batch = call.out.batch};
  return gpu::launch(stream, {gpu::entries(tasks), stream.limits.width, height * line},
                     ScatterKernel<T, Cols, ByRows>{call, tasks, height});
}

}  // namespace

Refusal spmm_scatter(const gpu::Stream& stream, const Spmm& call, const select::Knobs& /*knobs*/) {
  if (!call.transposed) return "it only transposes A";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T, 4, false>(stream, call); });
}

Refusal spmm_scatter_rows(const gpu::Stream& stream, const Spmm& call, const select::Knobs& knobs) {
  if (!call.transposed) return "it only transposes A";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return knobs["columns"] == 2 ? launch<T, 2, true>(stream, call) : launch<T, 4, true>(stream, call);
  });
}

}  // namespace batchlas::ops
