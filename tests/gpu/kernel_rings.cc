#include "batchlas/gpu/cluster.hh"
#include "batchlas/gpu/together.hh"
#include "gpu/probes.hh"

namespace batchlas::test {
namespace {

struct RingKernel {
  static constexpr int max_threads = 128;
  Meeting meeting;
  bool meets;
  int blocks;
  double* out;
  gpu::Progress* progress;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int place = static_cast<int>(block.index()) * max_threads + block.thread();
    if (meeting == Meeting::Gate) out[place] = through_gates(block, place);
    if (meeting == Meeting::Crew) out[place] = in_crew(block, place);
    if (meeting == Meeting::Cluster) out[place] = in_cluster(block, place);
  }

  /// Each step writes `mine`, and reads `next`.
  template <class Meet>
  BATCHLAS_DEVICE double pass(double value, double* mine, const double* next, Meet meet) const {
    for (int step = 0; step < ring_steps; ++step) {
      *mine = value;
      if (meets) meet(2 * step);
      value = *next;
      if (meets) meet(2 * step + 1);
    }
    return value;
  }

  BATCHLAS_DEVICE double through_gates(gpu::Block block, int place) const {
    auto* const values = block.shared<double>();
    auto* const gates = block.shared<gpu::Gate>(max_threads * sizeof(double));
    if (block.thread() < 2) gates[block.thread()].expect(max_threads);
    block.sync();
    return pass(place, values + block.thread(), values + (block.thread() + 32) % max_threads, [&](int turn) {
      gates[turn % 2].arrive();
      gates[turn % 2].await(turn / 2);
    });
  }

  BATCHLAS_DEVICE double in_crew(gpu::Block block, int place) const {
    const int total = blocks * max_threads;
    gpu::Crew crew(block, blocks, *progress);
    return pass(place, out + total + place, out + total + (place + max_threads) % total, [&](int) { crew.sync(); });
  }

  BATCHLAS_DEVICE double in_cluster(gpu::Block block, int place) const {
    const gpu::Cluster cluster(block);
    double* const mine = block.shared<double>() + block.thread();
    cluster.sync();
    const double* const next = gpu::Cluster::of((gpu::Cluster::rank() + 1) % gpu::Cluster::size(), mine);
    const double value = pass(place, mine, next, [&](int) { cluster.sync(); });
    cluster.sync();
    return value;
  }
};

}  // namespace

Refusal launch_ring(const gpu::Stream& stream, const gpu::Grid& grid, Meeting meeting, bool meets, double* out,
                    void* progress) {
  const RingKernel kernel{meeting, meets, static_cast<int>(grid.blocks), out, static_cast<gpu::Progress*>(progress)};
  const int bytes = RingKernel::max_threads * sizeof(double) + 2 * sizeof(gpu::Gate);
  if (meeting == Meeting::Cluster) return gpu::launch_clusters(stream, {1, grid.threads, bytes}, kernel.blocks, kernel);
  if (meeting == Meeting::Crew) {
    return gpu::launch_together(stream, {grid.blocks, grid.threads, bytes}, kernel, kernel.progress, 1);
  }
  if (gpu::gates_refusal != nullptr) return gpu::gates_refusal;
  return gpu::launch(stream, {grid.blocks, grid.threads, bytes}, kernel);
}

}  // namespace batchlas::test
