// LU of tall and narrow items, with a block for each. Threads hold whole rows, in registers or else in the output. Rows
// in registers never move; each records the position that pivoting has given it. Each warp writes the whole row of its
// best pivot candidate to shared memory, so a step needs only one barrier.
#include "batchlas/device/detail/lu_slab.hh"
#include "batchlas/gpu/entries.hh"
#include "ops/lu/getrf/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int most_threads = 512;
constexpr int most_teams = most_threads / 32;

/// A candidate for the pivot. The larger size wins, and of equal sizes the earlier position. The default loses to every
/// row.
template <class R>
struct Candidate {
  uint32_t high = 0;
  uint32_t low = 0;
  uint32_t rank = 0;

  template <class T>
  BATCHLAS_DEVICE static Candidate of(T value, int position) {
    const uint64_t bits = size_bits(size1(value));
    const auto rank = ~static_cast<uint32_t>(position);
    return sizeof(R) == 4 ? Candidate{static_cast<uint32_t>(bits), 0, rank}
                          : Candidate{static_cast<uint32_t>(bits >> 32), static_cast<uint32_t>(bits), rank};
  }

  BATCHLAS_DEVICE int position() const { return static_cast<int>(~rank); }
  BATCHLAS_DEVICE bool beats(const Candidate& other) const {
    return high != other.high ? high > other.high : (low != other.low ? low > other.low : rank > other.rank);
  }

  BATCHLAS_DEVICE Candidate best_of(const gpu::Team<32>& team) const {
    Candidate best{team.max(high)};
    if constexpr (sizeof(R) == 8) best.low = team.max(high == best.high ? low : 0);
    best.rank = team.max(high == best.high && low == best.low ? rank : 0);
    return best;
  }
};

template <class T>
BATCHLAS_DEVICE bool is_bounded(T x) {
  return size1(x) < Constants<RealOf<T>>::infinity;
}

/// The sizes of a block's item, and the record of its steps.
class Progress {
 public:
  BATCHLAS_DEVICE Progress(gpu::Block block, const Getrf& call)
      : rows(static_cast<int>(call.a.rows_of(block.index()))),
        cols(static_cast<int>(call.a.cols_of(block.index()))),
        steps(min(rows, cols)),
        block_(block),
        call_(call) {}

  /// Returns what the column below the pivot is divided by.
  template <class T>
  BATCHLAS_DEVICE Divisor<T> record(int k, int position, T pivot) {
    if (block_.thread() == 0)
      call_.pivots[block_.index() * min(call_.a.rows, call_.a.cols) + k] = position + (call_.from_zero ? 0 : 1);
    const bool zero = size1(pivot) == 0;
    if (zero || !is_bounded(pivot)) fail(k);
    return Divisor<T>(zero ? make<T>(1) : pivot);
  }

  BATCHLAS_DEVICE void fail(int k) { failure_ = failure_ == 0 ? k + 1 : failure_; }

  /// Returns whether the factors are to be NaN.
  BATCHLAS_DEVICE bool report() const {
    if (block_.thread() == 0 && call_.info != nullptr) call_.info[block_.index()] = failure_;
    return call_.fill && failure_ != 0;
  }

  int rows;
  int cols;
  int steps;

 private:
  gpu::Block block_;
  const Getrf& call_;
  int failure_ = 0;
};

template <class T, int Rows>
struct PanelKernel {
  using Choice = Candidate<RealOf<T>>;
  static constexpr int max_threads = most_threads;
  static constexpr int width = Rows * sizeof(T) <= 8 ? 32 : 256 / (Rows * sizeof(T));

  /// Where the warps post their pivot candidates. Steps alternate between two of these, because slower threads may
  /// still be reading the previous step's.
  struct PivotBuffer {
    Run<T, width> rows[most_teams];
    Choice choices[most_teams];
  };

  Getrf call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Progress progress(block, call);
    T x[Rows][width];
    int positions[Rows];
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const int row = block.thread() + r * block.threads();
      positions[r] = row < progress.rows ? row : -1;
      const T* entry = gpu::address<T>(call.a, {row, 0, block.index()});
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j, entry += call.a.ld)
        x[r][j] = row < progress.rows && j < progress.cols ? gpu::load(entry) : T{};
    }
    BATCHLAS_UNROLL
    for (int k = 0; k < width; ++k) {
      if (k < progress.steps) step(block, progress, x, positions, k);
    }
    const bool spoilt = progress.report();
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      T* entry = gpu::address<T>(call.out, {positions[r], 0, block.index()});
      BATCHLAS_UNROLL
      for (int j = 0; j < width; ++j, entry += call.out.ld) {
        if (positions[r] >= 0 && j < progress.cols) gpu::store(entry, spoilt ? not_a_number<T>() : x[r][j]);
      }
    }
  }

  BATCHLAS_DEVICE static void step(gpu::Block block, Progress& progress, T (&x)[Rows][width], int (&positions)[Rows],
                                   int k) {
    const auto team = block.team<32>();
    PivotBuffer& board = block.shared<PivotBuffer>()[k % 2];
    Choice own;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Choice row = Choice::of(x[r][k], positions[r]);
      if (positions[r] >= k && row.beats(own)) own = row;
    }
    const Choice offered = own.best_of(team);
    if (team.lane() == 0) board.choices[team.index()] = offered;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (offered.rank == 0 || positions[r] != offered.position()) continue;
      BATCHLAS_UNROLL
      for (int j = k / Chunk<T>::size * Chunk<T>::size; j < width; ++j) board.rows[team.index()][j] = x[r][j];
    }
    block.sync();

    const Choice seen = team.lane() < block.threads() / 32 ? board.choices[team.lane()] : Choice{};
    const Choice best = seen.best_of(team);
    const Run<T, width>& top = board.rows[team.max<uint32_t>(seen.rank == best.rank ? team.lane() : 0)];
    const Divisor<T> divisor = progress.record(k, best.position(), top[k]);
    BATCHLAS_ROLLED
    for (int j = k + 1 == progress.rows ? k + 1 : width; j < width; ++j) {
      if (!is_bounded(top[j])) progress.fail(k);
    }
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows; ++r) {
      positions[r] = positions[r] == best.position() ? k : (positions[r] == k ? best.position() : positions[r]);
      if (positions[r] <= k) continue;
      x[r][k] = divisor.divide(x[r][k]);
      BATCHLAS_UNROLL
      for (int j = k + 1; j < width; ++j) x[r][j] = subtract_product(x[r][j], x[r][k], top[j]);
    }
  }
};

template <class T>
struct StreamedKernel {
  using Choice = Candidate<RealOf<T>>;
  static constexpr int max_threads = most_threads;
  static constexpr int width = 16;

  struct PivotBuffer {
    Run<T, width> top;
    Choice choices[most_teams];
  };

  Getrf call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Progress progress(block, call);
    const auto at = [&](int row, int col) { return gpu::address<T>(call.out, {row, col, block.index()}); };
    const auto for_rows_from = [&](int first, const auto& visit) {
      BATCHLAS_ROLLED
      for (int64_t row = first + block.thread(); row < progress.rows; row += block.threads()) visit(row);
    };
    for_rows_from(0, [&](int row) {
      BATCHLAS_UNROLL_BY(4)
      for (int j = 0; j < progress.cols; ++j)
        gpu::store(at(row, j), gpu::load(gpu::address<T>(call.a, {row, j, block.index()})));
    });
    const auto team = block.team<32>();
    PivotBuffer& board = *block.shared<PivotBuffer>();
    BATCHLAS_ROLLED
    for (int k = 0; k < progress.steps; ++k) {
      block.sync();
      Choice own;
      for_rows_from(k, [&](int row) {
        const Choice next = Choice::of(gpu::load(at(row, k)), row);
        if (next.beats(own)) own = next;
      });
      own = own.best_of(team);
      if (team.lane() == 0) board.choices[team.index()] = own;
      block.sync();
      const int pivot =
          (team.lane() < block.threads() / 32 ? board.choices[team.lane()] : Choice{}).best_of(team).position();
      if (const int j = block.thread(); j < progress.cols) {
        board.top[j] = gpu::load(at(pivot, j));
        gpu::store(at(pivot, j), gpu::load(at(k, j)));
        gpu::store(at(k, j), board.top[j]);
      }
      block.sync();
      const Divisor<T> divisor = progress.record(k, pivot, board.top[k]);
      for (int j = k + 1; k + 1 == progress.rows && j < progress.cols; ++j) {
        if (!is_bounded(board.top[j])) progress.fail(k);
      }
      for_rows_from(k + 1, [&](int row) {
        const T multiplier = divisor.divide(gpu::load(at(row, k)));
        gpu::store(at(row, k), multiplier);
        BATCHLAS_UNROLL_BY(4)
        for (int j = k + 1; j < progress.cols; ++j)
          gpu::store(at(row, j), subtract_product(gpu::load(at(row, j)), multiplier, board.top[j]));
      });
    }
    if (!progress.report()) return;
    block.sync();
    for_rows_from(0, [&](int row) {
      for (int j = 0; j < progress.cols; ++j) gpu::store(at(row, j), not_a_number<T>());
    });
  }
};

template <class Kernel>
Refusal launch(const gpu::Stream& stream, const Getrf& call, int64_t threads) {
  if (call.a.cols > Kernel::width) return "a row has too many columns for a thread";
  if (threads > most_threads) return "a block has too few threads for the rows";
  const int whole = round_up(threads > 0 ? static_cast<int>(threads) : 1, stream.limits.width);
  return gpu::launch(stream, {call.a.batch, whole, 2 * sizeof(typename Kernel::PivotBuffer)}, Kernel{call});
}

}  // namespace

Refusal getrf_panel(const gpu::Stream& stream, const Getrf& call, const select::Knobs& knobs) {
  const int rows = knobs["rows"];
  const int64_t threads = (call.a.rows + rows - 1) / rows;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (rows == 1) return launch<PanelKernel<T, 1>>(stream, call, threads);
    return rows == 2 ? launch<PanelKernel<T, 2>>(stream, call, threads)
                     : launch<PanelKernel<T, 4>>(stream, call, threads);
  });
}

Refusal getrf_streamed(const gpu::Stream& stream, const Getrf& call, const select::Knobs& /*knobs*/) {
  const int most = stream.limits.threads < most_threads ? stream.limits.threads : most_threads;
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return launch<StreamedKernel<T>>(stream, call, call.a.rows < most ? call.a.rows : most);
  });
}

}  // namespace batchlas::ops
