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

/// A block keeps some columns of B in shared memory, by rows. A team takes a row of A, and each lane a chunk of those.
template <class T, int Lanes>
struct StagedKernel {
  static constexpr int max_threads = 1024;
  static constexpr int size = Chunk<T>::size;
  /// The entries that a lane fetches at a time.
  static constexpr int ahead = Lanes < 4 ? 4 : 16 / Lanes;

  Spmm call;
  AnyMatrix tasks;  ///< A row for each part of the rows, and a column for each strip.
  int pitch;        ///< The chunks of a strip.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Place task = gpu::place_in(tasks, block.index());
    const int64_t col = task.col * pitch * size;
    const auto cols = static_cast<int>(min<int64_t>(call.out.cols - col, pitch * size));
    const SparseItem<T> a(call.a, task.item);
    Chunk<T>* const lines = block.shared<Chunk<T>>();
    for (int part = 0; part * size < cols; ++part) {
      BATCHLAS_UNROLL_BY(4)
      for (int k = block.thread(); k < call.b.rows; k += block.threads()) {
        Chunk<T> chunk;
        BATCHLAS_UNROLL
        for (int j = 0; j < size; ++j)
          chunk[j] = part * size + j < cols ? get<T>(call.b, {k, col + part * size + j, task.item}) : T{};
        lines[k * pitch + part] = chunk;
      }
    }
    block.sync();

    const auto team = block.team<Lanes>();
    const int own = team.lane() * size;
    const int teams = block.threads() / Lanes;
    int32_t next_start = row_start(call, a, task.row * teams + team.index());
    int32_t next_end = row_start(call, a, task.row * teams + team.index() + 1);
    for (int64_t top = task.row * teams; top < call.out.rows; top += tasks.rows * teams) {
      const int64_t row = top + team.index();
      const int32_t start = next_start;
      const int32_t count = next_end - start;
      next_start = row_start(call, a, row + tasks.rows * teams);
      next_end = row_start(call, a, row + tasks.rows * teams + 1);
      Chunk<T> sums{};
      for (int32_t done = 0; team.any_in_subgroup(done < count); done += ahead * Lanes) {
        int32_t places[ahead];
        T factors[ahead];
        BATCHLAS_UNROLL
        for (int i = 0; i < ahead; ++i) {
          const int32_t k = done + i * Lanes + team.lane();
          places[i] = k < count ? a.columns[start + k] * pitch : 0;
          factors[i] = k < count ? factor_at(call, a, start + k) : T{};
        }
        BATCHLAS_UNROLL
        for (int i = 0; i < ahead * Lanes; ++i) {
          if (i % 4 == 0 && i > 0 && !team.any_in_subgroup(done + i < count)) break;
          const int32_t place = team.broadcast(places[i / Lanes], i % Lanes);
          const T factor = team.broadcast(factors[i / Lanes], i % Lanes);
          if (done + i >= count || own >= cols) continue;
          const Chunk<T> line = lines[place + team.lane()];
          BATCHLAS_UNROLL
          for (int j = 0; j < size; ++j) sums[j] = add_product(sums[j], factor, line[j]);
        }
      }
      BATCHLAS_UNROLL
      for (int j = 0; j < size; ++j) {
        if (own + j < cols && row < call.out.rows) store_sum(call, {row, col + own + j, task.item}, sums[j]);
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
  if (call.b.rows * pitch > limits.shared_bytes / 16) return "a block needs more shared memory than the device has";
  const auto bytes = static_cast<int>(16 * call.b.rows * pitch);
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
