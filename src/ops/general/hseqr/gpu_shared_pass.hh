// A block of a cluster as the group of a shared pass.
#pragma once

#include <type_traits>

#include "batchlas/gpu/cluster.hh"
#include "batchlas/gpu/rare.hh"
#include "device/warp_tile.hh"
#include "ops/general/geev/kernel_crew.hh"
#include "ops/general/hseqr/kernel_shared_pass.hh"
#include "passes/gpu_group.hh"

namespace batchlas::ops {

/// The first subgroup of a block.
class FirstLanes {
 public:
  BATCHLAS_DEVICE explicit FirstLanes(gpu::Block block)
      : team_(block.team<32>()), lane_(block.thread()), has_two_teams_(team_.any_in_subgroup(team_.index() == 1)) {}

  BATCHLAS_DEVICE int lane() const { return lane_; }
  BATCHLAS_DEVICE static constexpr int size() { return widest_small_matrix; }
  BATCHLAS_DEVICE void sync(int line = __builtin_LINE()) const { team_.sync(line); }

  /// Only the first team has work, so its result is everyone's.
  template <class R>
  BATCHLAS_DEVICE R sum(R value) const {
    return of_first(team_.sum(value));
  }
  template <class R>
  BATCHLAS_DEVICE R max(R value) const {
    return of_first(team_.max(value));
  }
  /// It is not negative.
  BATCHLAS_DEVICE int max(int value) const { return static_cast<int>(max(static_cast<uint32_t>(value))); }

 private:
  template <class R>
  BATCHLAS_DEVICE R of_first(R value) const {
    if (!has_two_teams_) return value;
    const R other = team_.exchange(value, 32);
    return lane_ < 32 ? value : other;
  }

  [[no_unique_address]] gpu::Team<32> team_;
  int lane_;
  bool has_two_teams_;
};

/// A crew with a lane for each row or column.
class NarrowCrew : public device::Crew<const FirstLanes> {
 public:
  static constexpr int most_lines = 1;

  using Crew::Crew;

  template <class Body>
  BATCHLAS_DEVICE void share(int begin, int end, const Body& body) const {
    if (begin + lane() < end) body(begin + lane());
  }
};

class ClusterGroup : public passes::BlockGroup {
 public:
  BATCHLAS_DEVICE explicit ClusterGroup(gpu::Block block)
      : BlockGroup(block, block.shared<char>(passes::reduction_bytes)), block_(block) {}

  BATCHLAS_DEVICE static int rank() { return gpu::Cluster::rank(); }
  BATCHLAS_DEVICE static bool leads() { return rank() == 0; }
  BATCHLAS_DEVICE void team_sync() const { block_.team<width>().sync(); }
  BATCHLAS_DEVICE void meet() const { gpu::Cluster::size() == 1 ? sync() : gpu::Cluster(block_).sync(); }

  /// Returns `work(crew)`, which is not negative. It is a barrier.
  template <class Work>
  BATCHLAS_DEVICE int on_small_matrix(const Work& work) {
    int result = 0;
    if (block_.subgroup() == 0) {
      const FirstLanes lanes(block_);
      result = work(NarrowCrew(lanes));
    }
    return max(result);
  }

  template <class From, class To>
  BATCHLAS_DEVICE void copy(const From& from, const To& to, int order) const {
    constexpr int depth = 4;
    for (int row = team_lane(); row < order; row += width) {
      BATCHLAS_ROLLED
      for (int first = team(); first < order; first += depth * teams()) {
        std::remove_reference_t<decltype(from(0, 0))> values[depth];
        BATCHLAS_UNROLL
        for (int k = 0; k < depth; ++k) values[k] = from(row, gpu::min(first + k * teams(), order - 1));
        BATCHLAS_UNROLL
        for (int k = 0; k < depth; ++k) {
          if (first + k * teams() < order) to(row, first + k * teams()) = values[k];
        }
      }
    }
  }

  /// A warp takes 16 lines at a time into its registers, and multiplies them by U on the tensor cores.
  template <class T>
  BATCHLAS_DEVICE void rotate(const Similarity<T>& job) const {
    rotate_apart(block_, job, static_cast<int>(job.u.data - block_.shared<T>()));
  }

  /// It needs most of the registers, so it is kept out of line. U begins `offset` entries into shared memory.
  template <class T>
  BATCHLAS_RARE static void rotate_apart(gpu::Block block, Similarity<T> job, int offset) {
    job.u.data = block.shared<T>() + offset;
    const device::BlockLane lane(block);
    const auto strips = [](int lines) { return (lines + 15) / 16; };
    const int side_end = strips(job.side.lines);
    const int top_end = side_end + strips(job.top.lines);
    const int end = top_end + strips(job.vectors.lines);
    BATCHLAS_ROLLED
    for (int at = lane.warp * gpu::Cluster::size() + gpu::Cluster::rank(); lane.team.any_in_subgroup(at < end);
         at += block.threads() / width * gpu::Cluster::size()) {
      const bool columns = at < side_end;
      const auto part = columns ? job.side : (at < top_end ? job.top : job.vectors);
      const int first = 16 * (at - (columns ? 0 : (at < top_end ? side_end : top_end))) + lane.row;
      const int64_t across = columns ? part.entries.ld : 1;
      const int64_t along = columns ? 1 : part.entries.ld;
      rotate_strip(lane, job, {part.entries.data + first * across, 8 * across, along, part.lines - first, columns});
    }
  }

  /// Calls `finish(i, Σ a(i, j) x[j])` in one thread of the cluster for each row. The teams share the columns, and a
  /// thread takes a few rows at a time.
  template <class T, class Finish>
  BATCHLAS_DEVICE void multiply(passes::Packed<T> a, int rows, int cols, const T* x, T* parts,
                                const Finish& finish) const {
    constexpr int depth = sizeof(T) == 16 ? 2 : 4;
    static_assert(depth * sizeof(T) <= multiply_bytes_of_thread);
    const int step = width * gpu::Cluster::size();
    for (int top = width * gpu::Cluster::rank(); top < rows; top += depth * step) {
      T sums[depth] = {};
      const int first = top + team_lane();
      const T* entries = &a(first, team());
      BATCHLAS_UNROLL_BY(4)
      for (int j = team(); j < cols; j += teams(), entries += teams() * a.ld) {
        const T weight = x[j];
        BATCHLAS_UNROLL
        for (int r = 0; r < depth; ++r)
          sums[r] = gpu::add_product(sums[r], first + r * step < rows ? entries[r * step] : T{}, weight);
      }
      BATCHLAS_UNROLL
      for (int r = 0; r < depth; ++r) parts[r * size() + lane()] = sums[r];
      sync();
      for (int r = team(); r < depth && first + r * step < rows; r += teams()) {
        T sum{};
        for (int other = 0; other < teams(); ++other) sum = sum + parts[r * size() + other * width + team_lane()];
        finish(first + r * step, sum);
      }
      sync();
    }
  }

 private:
  /// A lane's two lines, which lie `apart`. Of these and the lines after them, `left` exist.
  template <class T>
  struct Lines {
    T* data;
    int64_t apart;
    int64_t along;
    int left;
    bool conjugate;  ///< Of U.

    /// Calls `visit(value, entry)` for this lane's entries in block `index`.
    template <class Visit>
    BATCHLAS_DEVICE void each(device::Pair<T> (&pairs)[2], int first, int order, const Visit& visit) const {
      BATCHLAS_UNROLL
      for (int k = 0; k < 4; ++k) {
        if (k / 2 * 8 < left && first + k % 2 < order)
          visit(pairs[k / 2].x[k % 2], data[k / 2 * apart + (first + k % 2) * along]);
      }
    }
  };

  template <class T>
  BATCHLAS_DEVICE static void rotate_strip(device::BlockLane lane, const Similarity<T>& job, Lines<T> lines) {
    using Product = device::BlockProduct<T, gpu::Range::Moderate, 1>;
    constexpr int blocks = widest_gpu_window / 8;
    device::Pair<T> old[blocks][2] = {};
    BATCHLAS_UNROLL
    for (int k = 0; k < blocks; ++k) {
      lines.each(old[k], 8 * k + lane.col(), job.order, [&](T& value, T entry) { value = entry; });
    }
    typename Product::Left lefts[blocks];
    BATCHLAS_UNROLL
    for (int k = 0; k < blocks; ++k) {
      if (8 * k < job.order) lefts[k] = {lane, old[k][0], old[k][1]};
    }
    BATCHLAS_ROLLED
    for (int col = 0; col < job.order; col += 8) {
      device::Pair<T> sums[2] = {};
      const T* const factors = &job.u(lane.col(), gpu::min(col + lane.row, job.order - 1));
      BATCHLAS_UNROLL
      for (int k = 0; k < blocks; ++k) {
        if (8 * k + 7 < col - job.above || 8 * k >= gpu::min(job.order, col + 8 + job.below)) continue;
        const int rest = job.order - 8 * k - lane.col();
        const device::Pair<T> share{{gpu::conj_if(lines.conjugate, rest > 0 ? factors[8 * k] : T{}),
                                     gpu::conj_if(lines.conjugate, rest > 1 ? factors[8 * k + 1] : T{})}};
        Product::subtract(sums[0], sums[1], lefts[k], {lane, share});
      }
      lines.each(sums, col + lane.col(), job.order, [&](T value, T& entry) { entry = -value; });
    }
  }

  gpu::Block block_;
};

template <class T, class Pass>
struct SharedKernel {
  static constexpr int max_threads = Pass::most_threads;
  static constexpr int max_registers = gpu::is_complex_v<T> && max_threads == window_threads ? 255 : 128;

  Pass pass;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    ClusterGroup group(block);
    pass.template run<T>(group, gpu::Cluster::size() == 1 ? block.index() : gpu::Cluster(block).index());
  }
};

template <class Pass>
void run_shared_on_gpu(const gpu::Stream& stream, const Pass& pass, int blocks) {
  const passes::GroupNeeds needs = pass.needs();
  const gpu::Limits& limits = stream.limits;
  const int most = limits.threads < Pass::most_threads ? limits.threads : Pass::most_threads;
  const int wanted = needs.threads < most ? static_cast<int>(needs.threads) : most;
  const gpu::Grid grid{needs.items, (wanted + limits.width - 1) / limits.width * limits.width,
                       passes::reduction_bytes + static_cast<int>(needs.bytes)};
  // A cluster lies within one group of multiprocessors, so the largest ones leave some of those unused.
  int size = 1;
  while (2 * size <= blocks && 2 * size * needs.items <= limits.multiprocessors * (size < 4 ? 8 : 7) / 8 &&
         2 * size <= gpu::largest_cluster(stream))
    size *= 2;
  gpu::with_scalar(needs.dtype, [&]<class T>(T) {
    const SharedKernel<T, Pass> kernel{pass};
    size == 1 ? gpu::launch(stream, grid, kernel) : gpu::launch_clusters(stream, grid, size, kernel);
  });
}

}  // namespace batchlas::ops
