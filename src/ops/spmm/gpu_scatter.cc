// The product with the transpose of A, without atomics. A team of 32 keeps a panel of the result in shared memory, and
// walks all entries of A in order, a lane for each. Lanes that meet in one row of the panel take turns in that order.
#include "batchlas/device/local.hh"
#include "batchlas/gpu/bits.hh"
#include "ops/spmm/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Cols>
struct alignas(Cols * sizeof(T) < 16 ? Cols * sizeof(T) : 16) Line {
  T at[Cols];
};

template <class T, int Cols>
struct ScatterKernel {
  static constexpr int max_threads = 64;
  /// The groups of 32 entries that are fetched together.
  static constexpr int ahead = 4;
  using Team = gpu::Team<32>;

  Spmm call;
  AnyMatrix tasks;  ///< A row for each panel of rows, and a column for each strip.
  int height;       ///< Of a panel.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Team team;
    const gpu::Place task = gpu::place_in(tasks, block.index());
    const SparseItem<T> a(call.a, task.item);
    const int64_t top = task.row * height;
    const int64_t col = task.col * Cols;
    const auto rows = static_cast<int>(min<int64_t>(call.out.rows - top, height));
    const auto cols = static_cast<int>(min<int64_t>(call.out.cols - col, Cols));
    auto* const panel = block.shared<Line<T, Cols>>();
    for (int i = block.thread(); i < rows; i += block.threads()) panel[i] = {};
    block.sync();

    // The second team of a wide subgroup only keeps in step.
    const int32_t count = call.offset(a, call.a.rows);
    int64_t row = 0;
    for (int64_t first = 0; first < count; first += ahead * 32) {
      int places[ahead];
      Line<T, Cols> terms[ahead];
      T factors[ahead];
      BATCHLAS_UNROLL
      for (int i = 0; i < ahead; ++i) {
        const int64_t k = first + 32 * i + team.lane();
        const int64_t place = k < count && team.index() == 0 ? a.columns[k] - top : -1;
        places[i] = place >= 0 && place < rows ? static_cast<int>(place) : -1;
        factors[i] = k < count ? call.factor(a, static_cast<int32_t>(k)) : T{};
      }
      int64_t sources[ahead];
      find_rows(team, a, row, first, count, sources);
      BATCHLAS_UNROLL
      for (int i = 0; i < ahead; ++i) {
        BATCHLAS_UNROLL
        for (int j = 0; j < Cols; ++j)
          terms[i].at[j] = j < cols && places[i] >= 0 ? passes::get<T>(call.b, {sources[i], col + j, task.item}) : T{};
      }
      BATCHLAS_UNROLL
      for (int i = 0; i < ahead; ++i) {
        for (int wait = turn_of(team, places[i]); team.any_in_subgroup(wait >= 0); --wait) {
          if (wait == 0) {
            Line<T, Cols> sums = panel[places[i]];
            BATCHLAS_UNROLL
            for (int j = 0; j < Cols; ++j) sums.at[j] = add_product(sums.at[j], factors[i], terms[i].at[j]);
            panel[places[i]] = sums;
          }
          team.sync();
        }
      }
    }
    block.sync();
    for (int i = block.thread(); i < rows; i += block.threads()) {
      const Line<T, Cols> sums = panel[i];
      BATCHLAS_UNROLL
      for (int j = 0; j < Cols; ++j) {
        if (j < cols) call.finish({top + i, col + j, task.item}, sums.at[j]);
      }
    }
  }

  /// Finds the rows of this lane's entries from `first` on, by bisection in windows of 32 offsets. `row` is the first
  /// row of the window, and moves on.
  BATCHLAS_DEVICE void find_rows(const Team& team, const SparseItem<T>& a, int64_t& row, int64_t first, int32_t count,
                                 int64_t (&sources)[ahead]) const {
    const auto last = static_cast<int32_t>(min<int64_t>(first + ahead * 32, count) - 1);
    BATCHLAS_UNROLL
    for (int i = 0; i < ahead; ++i) sources[i] = row;
    for (;; row += 32) {
      const int32_t end = row + team.lane() < call.a.rows ? a.offsets[row + team.lane() + 1] : count;
      const int passed = gpu::count_bits(team.ballot(end <= last));
      const int32_t beyond = team.broadcast(end, 31);
      BATCHLAS_UNROLL
      for (int i = 0; i < ahead; ++i) {
        const auto k = static_cast<int32_t>(min<int64_t>(first + 32 * i + team.lane(), last));
        int before = 0;
        BATCHLAS_UNROLL
        for (int step = 16; step > 0; step /= 2) before += team.broadcast(end, before + step - 1) <= k ? step : 0;
        sources[i] += beyond <= k ? 32 : before;
      }
      if (passed == 32) continue;
      row += passed;
      return;
    }
  }

  /// How many earlier lanes have the same place; -1 for a lane that has none.
  BATCHLAS_DEVICE int turn_of(const Team& team, int place) const {
    uint32_t same = team.ballot(place >= 0) & ((1U << team.lane()) - 1);
    BATCHLAS_UNROLL
    for (int bit = 1; bit < 4096; bit *= 2) {
      const bool set = (place & bit) != 0;
      same &= team.ballot(set) ^ (set ? 0 : ~0U);
    }
    return place < 0 ? -1 : gpu::count_bits(same);
  }
};

template <class T, int Cols>
Refusal launch(const gpu::Stream& stream, const Spmm& call) {
  constexpr int line = sizeof(Line<T, Cols>);
  const auto height =
      static_cast<int>(least(least(call.out.rows, 4096), least(stream.limits.shared_bytes, 1 << 16) / line));
  const AnyMatrix tasks{.rows = (call.out.rows + height - 1) / height,
                        .cols = (call.out.cols + Cols - 1) / Cols,
                        .batch = call.out.batch};
  return gpu::launch(stream, {gpu::entries(tasks), stream.limits.width, height * line},
                     ScatterKernel<T, Cols>{call, tasks, height});
}

}  // namespace

Refusal spmm_scatter(const gpu::Stream& stream, const Spmm& call, const select::Knobs& knobs) {
  if (!call.transposed) return "it only transposes A";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return knobs["columns"] == 2 ? launch<T, 2>(stream, call) : launch<T, 4>(stream, call);
  });
}

}  // namespace batchlas::ops
