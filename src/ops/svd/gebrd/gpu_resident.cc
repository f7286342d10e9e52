// A crew of blocks shares an item, and each keeps every so many of its columns in shared memory. They meet once in each
// step, to add up their products with the row through the cache. An item that is too large for the whole card's shared
// memory stays where it is, so that the cache holds what it can.
#include "batchlas/gpu/letter.hh"
#include "batchlas/gpu/together.hh"
#include "ops/svd/gebrd/call.hh"
#include "ops/svd/gebrd/gpu_sharing.hh"
#include "ops/svd/gebrd/kernel_columns.hh"

namespace batchlas::ops {
namespace {

using namespace crews;

template <class T, bool OnChip>
struct ResidentKernel {
  using R = RealOf<T>;
  using Steps = BidiagonalSteps<T>;
  using Letter = gpu::Letter<T>;
  static constexpr int max_threads = most_threads;
  static constexpr int max_registers = 128;

  Gebrd call;
  Sharing sharing;
  Layout<T> layout;
  Divider ranks;
  int count;  ///< Of the steps.
  /// For each crew and for odd and even steps: the blocks' sums, column k + 1, and the total.
  Letter* letters;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int crew = static_cast<int>(block.index() / sharing.blocks);
    const int rank = static_cast<int>(block.index()) - crew * sharing.blocks;
    uint32_t stamp = 0;
    for (int64_t item = crew; item < call.a.batch; item += sharing.crews) {
      Reduction{*this, block, item, crew, rank, stamp}.run();
      if (sharing.blocks == 1) return;
    }
  }

  struct Reduction {
    const ResidentKernel& kernel;
    gpu::Block block;
    int64_t item;
    int crew;
    int rank;
    uint32_t& stamp;  ///< Counts the crew's exchanges.
    const Gebrd& call = kernel.call;
    const Layout<T>& layout = kernel.layout;
    int blocks = kernel.sharing.blocks;
    int m = static_cast<int>(call.a.rows_of(item));
    int n = static_cast<int>(call.a.cols_of(item));
    int cols = before(n);
    ColumnThreads<any_bits> threads{block, layout.bits, layout.teams, 1};
    Steps steps{block.shared<T>(), m};
    LocalMatrix<T> global{call.a.item<T>(item) + rank * call.a.ld, static_cast<int>(call.a.ld) * blocks};
    LocalMatrix<T> a = OnChip ? LocalMatrix<T>{block.shared<T>() + layout.columns, layout.ld} : global;
    T* sums = block.shared<T>() + layout.sums;
    T* scales = block.shared<T>() + layout.scales;

    /// How many of this block's columns come before column j.
    BATCHLAS_DEVICE int before(int j) const { return kernel.ranks.quotient(j - rank + blocks - 1); }
    BATCHLAS_DEVICE bool owns(int j) const { return before(j + 1) > before(j); }

    BATCHLAS_DEVICE void run() {
      if (n == 0) return;
      load();
      const int end = min(kernel.count, n);
      BATCHLAS_ROLLED
      for (int k = 0; k < n; ++k) {
        from_the_left(k, k < end);
        block.sync();
        if (k == end || k == n - 1) break;
        multiply_rows(k);
        block.sync();
        conclude(k);
        block.sync();
      }
      if (end == n && rank == 0 && block.thread() == 0) gpu::store(gpu::address<T>(call.taup, {n - 1, 0, item}), T{});
      store(before(end));
      block.sync();
    }

    BATCHLAS_DEVICE void load() const {
      if constexpr (OnChip) {
        each_place(threads, m, cols, false,
                   [&](int i, int j) { block.start_copy<sizeof(T)>(&a(i, j), &global(i, j)); });
      }
      each_place(threads, steps.tail_place() - m, cols, false, [&](int i, int j) { a(m + i, j) = T{}; });
      steps.start(threads, call.a.item<T>(item), cols);
      block.finish_copies();
    }

    /// The first `reduced` columns hold reflectors.
    BATCHLAS_DEVICE void store(int reduced) const {
      each_place(threads, m, OnChip ? cols : reduced, false, [&](int i, int j) {
        global(i, j) = j < reduced && i > rank + j * blocks ? a(i, j) * scales[j] : a(i, j);
      });
    }

    /// Unless it `reflects`, it only applies the pending update.
    BATCHLAS_DEVICE void from_the_left(int k, bool reflects) const {
      const int first = before(k);
      const int later = before(k + 1);
      const int teams = layout.teams.divisor();
      BATCHLAS_ROLLED
      for (int col = first + threads.column(); threads.team().any_in_subgroup(col < cols); col += 2 * teams) {
        const bool live[2] = {col >= later && col < cols, col + teams < cols};
        const auto products =
            threads.sum(steps.template update<OnChip>(a, k, col, teams, live, threads.part(), threads.bits()));
        threads.team().sync();
        const int own = col + threads.part() * teams;
        if (!reflects || threads.part() > 1 || own >= cols) continue;
        const Reflector<T> h = steps.left_reflector(products.tail);
        if (own >= later) {
          steps.reflect(a, k, own, h, own == col ? products.dots[0] : products.dots[1]);
        } else {
          scales[own] = h.scale;
          *gpu::address<R>(call.d, {k, 0, item}) = h.beta;
          gpu::store(gpu::address<T>(call.tauq, {k, 0, item}), h.tau);
        }
      }
    }

    BATCHLAS_DEVICE void multiply_rows(int k) const {
      const int first = before(k + 2);
      const int share = ((cols - first - 1) >> layout.row_bits) + 1;
      const int lanes = block.threads() >> layout.row_bits;
      const int part = (block.thread() << layout.row_bits) / block.threads();
      const int begin = first + part * share;
      BATCHLAS_ROLLED
      for (int chunk = k / Chunk<T>::size + block.thread() - part * lanes; chunk < steps.chunks(); chunk += lanes)
        steps.multiply_rows(a, chunk, begin, min(begin + share, cols), sums + part * layout.length);
    }

    BATCHLAS_DEVICE void conclude(int k) {
      const int own = before(k + 1);
      T* const kept = owns(k + 1) ? &a(0, own) : nullptr;
      const auto record = [&](const Reflector<T>& g) {
        if (rank != 0) return;
        *gpu::address<R>(call.e, {k, 0, item}) = g.beta;
        gpu::store(gpu::address<T>(call.taup, {k, 0, item}), g.tau);
      };
      const T* next = kept;
      const T* row_head = &steps.row_entry(own);
      if (blocks > 1) {
        T* const received = block.shared<T>() + layout.next;
        exchange(k, kept, *row_head, received);
        next = received;
        row_head = received + steps.tail_place();
        block.sync();
      }
      steps.conclude(threads, k, {sums, layout.length}, blocks > 1 ? 1 : 1 << layout.row_bits, next, *row_head, kept,
                     record);
    }

    /// Leaves the crew's total in the first of `sums`. The block that has column k + 1 sends it to the others' `next`,
    /// with its `row_head` at the end.
    BATCHLAS_DEVICE void exchange(int k, const T* column, const T& row_head, T* next) {
      // A block may be a step ahead of another, so the steps take turns with two sets of letters.
      ++stamp;
      const int length = layout.length;
      Letter* const parts = kernel.letters + int64_t{2 * crew + stamp % 2} * (blocks + 2) * length;
      Letter* const columns = parts + blocks * length;
      Letter* const totals = columns + length;
      BATCHLAS_ROLLED
      for (int i = k + block.thread(); i <= steps.tail_place(); i += block.threads()) {
        T sum = sums[i];
        for (int part = 1; part < 1 << layout.row_bits; ++part) sum = sum + sums[part * length + i];
        parts[rank * length + i].post(sum, stamp);
        if (column != nullptr) columns[i].post(i < steps.tail_place() ? column[i] : row_head, stamp);
      }
      if (blocks > one_round) add_up(k, parts, totals);
      BATCHLAS_ROLLED
      for (int i = k + block.thread(); i <= steps.tail_place(); i += block.threads()) {
        if (blocks > one_round || blocks == 2) {
          collect<2>(blocks == 2 ? parts + i : totals + i, blocks == 2 ? 2 : 1, columns[i], sums[i], next[i]);
        } else {
          collect<6>(parts + i, blocks, columns[i], sums[i], next[i]);
        }
      }
    }

    /// Adds up `count` blocks' letters, `Batch` at a time, and reads `other` meanwhile.
    template <int Batch>
    BATCHLAS_DEVICE void collect(const Letter* first, int count, const Letter& other, T& sum, T& read) const {
      T total{};
      BATCHLAS_ROLLED
      for (int done = 0; done < count; done += Batch) {
        const Letter* letters[Batch + 1];
        T values[Batch + 1];
        BATCHLAS_UNROLL
        for (int j = 0; j <= Batch; ++j)
          letters[j] = j < Batch && done + j < count ? first + (done + j) * layout.length : &other;
        gpu::receive(letters, stamp, values);
        BATCHLAS_UNROLL
        for (int j = 0; j < Batch; ++j) total = done + j < count ? total + values[j] : total;
        read = values[Batch];
      }
      sum = total;
    }

    /// Each team of the crew adds up two rows of all the blocks' sums.
    BATCHLAS_DEVICE void add_up(int k, const Letter* parts, Letter* totals) const {
      constexpr int rounds = most_blocks / 32;
      const gpu::Team<32> team = threads.team();
      const int last = steps.tail_place();
      BATCHLAS_ROLLED
      for (int pair = k / 2 + rank + team.index() * blocks; team.any_in_subgroup(2 * pair <= last);
           pair += block.threads() / 32 * blocks) {
        const Letter* letters[2 * rounds];
        T values[2 * rounds];
        BATCHLAS_UNROLL
        for (int j = 0; j < 2 * rounds; ++j)
          letters[j] =
              parts + min(j / 2 * 32 + team.lane(), blocks - 1) * layout.length + max(k, min(2 * pair + j % 2, last));
        gpu::receive(letters, stamp, values);
        T pairs[2]{};
        BATCHLAS_UNROLL
        for (int j = 0; j < 2 * rounds; ++j)
          pairs[j % 2] = j / 2 * 32 + team.lane() < blocks ? pairs[j % 2] + values[j] : pairs[j % 2];
        const bool odd = team.lane() % 2 != 0;
        T sum = choose(odd, pairs[1], pairs[0]) + team.exchange(choose(odd, pairs[0], pairs[1]), 1);
        BATCHLAS_UNROLL
        for (int mask = 2; mask < 32; mask *= 2) sum = sum + team.exchange(sum, mask);
        if (team.lane() < 2 && 2 * pair + team.lane() <= last) totals[2 * pair + team.lane()].post(sum, stamp);
      }
    }
  };
};

template <class T>
Refusal launch(const gpu::Stream& stream, const Gebrd& call, CrewStage& stage) {
  if (call.a.rows > 16384) return "the vectors of a step do not fit in shared memory";
  const auto m = static_cast<int>(call.a.rows);
  const auto n = static_cast<int>(call.a.cols);
  const int64_t at_once =
      gpu::blocks_at_once<ResidentKernel<T, true>>(stream.limits, most_threads, stream.limits.shared_bytes);
  const Planner<T> planner(stream.limits, at_once, call.a.batch, stage.spreads);
  const Sharing sharing = planner.share(m, n);
  if (sharing.blocks == 0) return "the vectors of a step do not fit in shared memory";
  const Layout<T> layout(m, n, sharing, stream.limits);
  const int64_t letters = sharing.blocks > 1 ? int64_t{2} * sharing.crews * (sharing.blocks + 2) * layout.length : 0;
  // The launch clears the letters as if they were its counts.
  const int64_t counts =
      (letters * int64_t{sizeof(gpu::Letter<T>)} - 1 + int64_t{sizeof(gpu::Progress)}) / int64_t{sizeof(gpu::Progress)};
  stage.steps = planner.steps(m, n, sharing);
  stage.scratch.bytes = counts * int64_t{sizeof(gpu::Progress)};
  const auto with = [&]<bool OnChip>() {
    const ResidentKernel<T, OnChip> kernel{call,
                                           sharing,
                                           layout,
                                           Divider(sharing.blocks),
                                           static_cast<int>(stage.steps),
                                           static_cast<gpu::Letter<T>*>(stage.scratch.data)};
    const auto bytes = static_cast<int>(layout.bytes);
    if (sharing.blocks == 1) return gpu::launch(stream, {call.a.batch, layout.threads, bytes}, kernel);
    return gpu::launch_together(stream, {int64_t{sharing.crews} * sharing.blocks, layout.threads, bytes}, kernel,
                                static_cast<gpu::Progress*>(stage.scratch.data), counts);
  };
  return sharing.on_chip ? with.template operator()<true>() : with.template operator()<false>();
}

}  // namespace

Refusal gebrd_resident(const gpu::Stream& stream, const Gebrd& call, CrewStage& stage) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T>(stream, call, stage); });
}

}  // namespace batchlas::ops
