// Products with the rows of A: each gathers the rows of B that it names.
#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/bits.hh"
#include "ops/sparse/spmm/kernel_entries.hh"

namespace batchlas::ops {
namespace {

using namespace device;
using passes::get;

/// A thread takes a row and a few columns. With `Adaptive`, its team of 32 takes the long rows together afterwards.
template <class T, bool Adaptive>
struct GatherKernel {
  static constexpr int max_threads = 128;
  static constexpr int strip = 4;
  static constexpr int longest_alone = 48;

  Spmm call;
  AnyMatrix tasks;  ///< A row for each block of rows, and a column for each strip.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Place task = gpu::place_in(tasks, block.index());
    const SparseItem<T> a(call.a, task.item);
    const int64_t row = task.row * max_threads + block.thread();
    const int64_t col = task.col * strip;
    const auto cols = static_cast<int>(min<int64_t>(call.out.cols - col, strip));
    const T* const b = gpu::address<T>(call.b, {0, col, task.item});
    const auto add = [&](T(&sums)[strip], int32_t first, int32_t end, int step) {
      BATCHLAS_UNROLL_BY(4)
      for (int64_t k = first; k < end; k += step) {
        const T* const line = b + a.columns[k] * call.b.inc;
        const T factor = factor_at(call, a, static_cast<int32_t>(k));
        BATCHLAS_UNROLL
        for (int j = 0; j < strip; ++j) {
          if (j < cols) sums[j] = add_product(sums[j], factor, gpu::load(line + j * call.b.ld));
        }
      }
    };
    const int32_t first = row_start(call, a, row);
    const int32_t end = row_start(call, a, row + 1);
    const bool is_long = Adaptive && end - first > longest_alone;
    T sums[strip] = {};
    if (!is_long) add(sums, first, end, 1);
    if constexpr (Adaptive) {
      const auto team = block.team<32>();
      for (uint32_t left = team.ballot(is_long); team.any_in_subgroup(left != 0); left &= left - 1) {
        const int owner = left == 0 ? 0 : gpu::count_bits((left - 1) & ~left);
        const int32_t from = team.broadcast(first, owner);
        const int32_t to = team.broadcast(left == 0 ? 0 : end, owner);
        T parts[strip] = {};
        add(parts, from + team.lane(), to, team.size());
        BATCHLAS_UNROLL
        for (int j = 0; j < strip; ++j)
          sums[j] = choose(left != 0 && team.lane() == owner, team.sum(parts[j]), sums[j]);
      }
    }
    BATCHLAS_UNROLL
    for (int j = 0; j < strip; ++j) {
      if (j < cols && row < call.out.rows) store_sum(call, {row, col + j, task.item}, sums[j]);
    }
  }
};

/// A block keeps some columns of B in shared memory, by rows, and after them a row of zeros. A team takes a row of A,
/// and each lane a chunk of those columns. It loads the entries of its next row before it works on this one.
template <class T, int Lanes>
struct StagedKernel {
  static constexpr int max_threads = 1024;
  static constexpr int size = Chunk<T>::size;
  /// The entries that a lane fetches at a time.
  static constexpr int ahead = Lanes < 4 ? 4 : 16 / Lanes;

  Spmm call;
  AnyMatrix tasks;  ///< A row for each part of the rows, and a column for each strip.
  int pitch;        ///< The chunks of a strip.

  struct Range {
    int32_t start;
    int32_t end;
  };

  struct Entries {
    int32_t columns[ahead];
    T values[ahead];
  };

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Place task = gpu::place_in(tasks, block.index());
    const int64_t col = task.col * pitch * size;
    const auto cols = static_cast<int>(min<int64_t>(call.out.cols - col, pitch * size));
    const SparseItem<T> a(call.a, task.item);
    const auto team = block.team<Lanes>();
    const int teams = block.threads() / Lanes;
    const int64_t leap = tasks.rows * teams;
    int64_t row = task.row * teams + team.index();
    const auto range_of = [&](int64_t at) {
      return call.b.rows > 0 && at < call.a.rows ? Range{a.offsets[at], a.offsets[at + 1]} : Range{0, 0};
    };
    const auto fetch = [&](Range range) {
      Entries entries;
      const int32_t* const columns = gpu::as_base(a.columns + range.start + team.lane());
      const T* const values = gpu::as_base(a.values + (int64_t{range.start} + team.lane()) * a.inc);
      BATCHLAS_UNROLL
      for (int i = 0; i < ahead; ++i) {
        const bool exists = i * Lanes + team.lane() < range.end - range.start;
        entries.columns[i] = exists ? columns[i * Lanes] : static_cast<int32_t>(call.b.rows);
        entries.values[i] = exists ? gpu::load(values + i * Lanes * a.inc) : T{};
      }
      return entries;
    };

    Range range = range_of(row);
    Range next = range_of(row + leap);
    stage(block, gpu::address<T>(call.b, {0, col, task.item}), cols);
    Entries entries = fetch(range);
    block.finish_copies();

    const Chunk<T>* const lines = block.shared<Chunk<T>>() + min(team.lane(), (cols - 1) / size);
    const Results<T> results(call, col + team.lane() * size, task.item);
    T sums[size]{};
    BATCHLAS_ROLLED
    while (team.any_in_subgroup(row < call.out.rows)) {
      const Entries now = entries;
      const int32_t count = range.end - range.start;
      const bool ends = count <= ahead * Lanes;
      range = ends ? next : Range{range.start + ahead * Lanes, range.end};
      entries = fetch(range);
      if (ends) next = range_of(row + 2 * leap);
      add(team, now, count, lines, sums);
      if (!ends) continue;
      if (row < call.out.rows) results.store(row, cols - team.lane() * size, sums);
      BATCHLAS_UNROLL
      for (T& sum : sums) sum = T{};
      row += leap;
    }
  }

  /// Eight threads take neighbouring rows, and the next eight the next column.
  BATCHLAS_DEVICE void stage(gpu::Block block, const T* b, int cols) const {
    T* const lines = block.shared<T>();
    const auto depth = static_cast<int>(call.b.rows);
    const int rows = block.threads() / size;
    const int first = block.thread() / (8 * size) * 8 + block.thread() % 8;
    BATCHLAS_ROLLED
    for (int j = block.thread() / 8 % size; j < cols; j += size) {
      const T* from = gpu::as_base(b + first * call.b.inc + j * call.b.ld);
      BATCHLAS_UNROLL_BY(4)
      for (int k = first; k < depth; k += rows, from += rows * call.b.inc)
        start_entry_copy(block, lines + k * pitch * size + j, from);
    }
    if (block.thread() < pitch * size) lines[depth * pitch * size + block.thread()] = T{};
  }

  /// Two places fit the word that a shuffle moves.
  BATCHLAS_DEVICE void add(gpu::Team<Lanes> team, const Entries& entries, int32_t count, const Chunk<T>* lines,
                           T (&sums)[size]) const {
    BATCHLAS_UNROLL
    for (int pair = 0; pair < ahead; pair += 2) {
      if (pair > 0 && !team.any_in_subgroup(pair * Lanes < count)) break;
      const int32_t places = (entries.columns[pair] | entries.columns[pair + 1] << 16) * pitch;
      BATCHLAS_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) {
        const int32_t both = team.broadcast(places, lane);
        BATCHLAS_UNROLL
        for (int i = 0; i < 2; ++i) {
          const T factor =
              team.broadcast(conj_if(call.conjugate_a != call.conjugate_b, entries.values[pair + i]), lane);
          const Chunk<T> line = lines[i == 0 ? both & 0xFFFF : both >> 16];
          BATCHLAS_UNROLL
          for (int j = 0; j < size; ++j) sums[j] = add_product(sums[j], factor, line[j]);
        }
      }
    }
  }
};

constexpr int64_t parts_of(int64_t count, int64_t size) { return (count + size - 1) / size; }

template <bool Adaptive>
Refusal gather(const gpu::Stream& stream, const Spmm& call) {
  if (call.transposed) return "it does not transpose A";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    using Kernel = GatherKernel<T, Adaptive>;
    const AnyMatrix tasks{.rows = parts_of(call.out.rows, Kernel::max_threads),
                          .cols = parts_of(call.out.cols, Kernel::strip),
                          .batch = call.out.batch};
    return gpu::launch(stream, {gpu::entries(tasks), Kernel::max_threads}, Kernel{call, tasks});
  });
}

template <class T>
Refusal stage(const gpu::Stream& stream, const Spmm& call, int most_chunks) {
  const gpu::Limits& limits = stream.limits;
  const int64_t chunks = parts_of(call.out.cols, Chunk<T>::size);
  const int64_t strips = parts_of(chunks, most_chunks);
  const auto pitch = static_cast<int>(parts_of(chunks, strips));
  if ((call.b.rows + 1) * pitch > least(limits.shared_bytes / 16, 0x7FFF))
    return "a block needs more shared memory than the device has";
  const auto bytes = static_cast<int>(16 * (call.b.rows + 1) * pitch);
  // The fewer blocks share a multiprocessor, the larger each must be.
  int threads = 128;
  while (2 * threads <= limits.threads && threads < 1024 && 1024 / threads * (bytes + 1024) > limits.shared_bytes)
    threads *= 2;
  const int64_t idle = 2 * limits.multiprocessors / (strips * call.out.batch);
  const int64_t most = parts_of(call.out.rows, threads);
  const AnyMatrix tasks{.rows = idle < 1 ? 1 : least(idle, most), .cols = strips, .batch = call.out.batch};
  const gpu::Grid grid{gpu::entries(tasks), threads, bytes};
  if (pitch == 1) return gpu::launch(stream, grid, StagedKernel<T, 1>{call, tasks, pitch});
  if (pitch == 2) return gpu::launch(stream, grid, StagedKernel<T, 2>{call, tasks, pitch});
  if (pitch <= 4) return gpu::launch(stream, grid, StagedKernel<T, 4>{call, tasks, pitch});
  return gpu::launch(stream, grid, StagedKernel<T, 8>{call, tasks, pitch});
}

}  // namespace

Refusal spmm_gather(const gpu::Stream& stream, const Spmm& call, const select::Knobs& /*knobs*/) {
  return gather<false>(stream, call);
}

Refusal spmm_adaptive(const gpu::Stream& stream, const Spmm& call, const select::Knobs& /*knobs*/) {
  return gather<true>(stream, call);
}

Refusal spmm_staged(const gpu::Stream& stream, const Spmm& call, const select::Knobs& knobs) {
  if (call.transposed) return "it does not transpose A";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return stage<T>(stream, call, knobs["chunks"]); });
}

}  // namespace batchlas::ops
