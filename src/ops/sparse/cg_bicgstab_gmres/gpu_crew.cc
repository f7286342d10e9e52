// How the crews of gpu_crew.hh are sized, and their memory is laid out. Neither depends on the batch, so no bit does.
#include "ops/sparse/cg_bicgstab_gmres/gpu_crew.hh"

namespace batchlas::ops {
namespace {

/// Puts each array on chip if it still fits, in the order of their worth.
void lay_out(CrewPlan& plan, const Krylov& call, const gpu::Limits& limits, int neighbours) {
  const int64_t budget = shared_for_each_of(limits, neighbours);
  const int64_t scalar = size_of(call.dtype());
  const int64_t vector = plan.rows * scalar;
  plan.shared_bytes = BlockTotals<double>::bytes / 8 * size_of(real_type(call.dtype()));
  plan.block_bytes = 0;
  const auto lodge = [&](int64_t wanted) {
    const int64_t bytes = rounded_up(wanted, 16);
    const bool fits = plan.shared_bytes + bytes <= budget || bytes == 0;
    int64_t& used = fits ? plan.shared_bytes : plan.block_bytes;
    used += fits ? bytes : rounded_up(bytes, 256);
    return Lodging{fits, used - (fits ? bytes : rounded_up(bytes, 256))};
  };
  plan.extents = lodge(plan.bundles / 4);
  plan.dots = lodge(call.restart * (plan.threads / 32) * scalar);
  plan.seen = lodge(plan.size == 1 ? vector : 0);
  plan.numbers = lodge(call.numbers() * scalar);
  plan.near_count = static_cast<int>(smaller(larger(budget - plan.shared_bytes, 0) / vector, call.vectors()));
  plan.near_vectors = lodge(plan.near_count * vector);
  plan.far_vectors = {false, plan.block_bytes - plan.near_count * vector};
  plan.block_bytes += rounded_up((call.vectors() - plan.near_count) * vector, 256);
  plan.weights = lodge(call.jacobi ? vector : 0);
  // The copy of A is narrowed, as far as its average row, if it then fits.
  const int64_t mean = smaller(mean_row_length(call.a), 1 << 16);
  const int64_t places = 4 * (16 / scalar);
  const int64_t padded = plan.bundles + plan.bundles / 32;
  const int64_t fitting = (budget - plan.shared_bytes - 16) / (padded * (16 + places));
  plan.room = static_cast<int>(fitting >= least_room(call.a, neighbours) ? smaller(fitting, 2 * mean) : 2 * mean);
  plan.values = lodge(plan.room * padded * 16);
  plan.places = lodge(plan.room * padded * places);
  plan.step = plan.threads + (plan.values.on_chip ? 1 : 0);
}

/// A plan for crews of at most `size` blocks, of which `neighbours` share a multiprocessor.
CrewPlan plan_for(const gpu::Limits& limits, const Krylov& call, int64_t size, int neighbours) {
  const int64_t most =
      larger(smaller(most_crew_threads / neighbours, limits.threads) / limits.width, 1) * int64_t{limits.width};
  const int64_t in_bundle = 16 / size_of(call.dtype());
  const int64_t share = larger((call.a.rows + size * in_bundle - 1) / (size * in_bundle), 1);
  const int64_t rounds = (share + most - 1) / most;
  CrewPlan plan;
  plan.threads = static_cast<int>(rounded_up((share + rounds - 1) / rounds, limits.width));
  plan.bundles = static_cast<int>(rounds * plan.threads);
  plan.rows = static_cast<int>(plan.bundles * in_bundle);
  plan.size = static_cast<int>(larger((call.a.rows + plan.rows - 1) / plan.rows, 1));
  plan.crews = int64_t{limits.multiprocessors} * neighbours;
  lay_out(plan, call, limits, neighbours);
  return plan;
}

/// A block for each item. As many share a multiprocessor as can keep everything on chip, and at least `fewest`.
CrewPlan plan_for_blocks(const gpu::Limits& limits, const Krylov& call, int fewest) {
  for (int neighbours = most_crew_threads / limits.width;; neighbours /= 2) {
    const CrewPlan plan = plan_for(limits, call, 1, neighbours);
    if (plan.block_bytes == 0 || neighbours <= fewest) return plan;
  }
}

Refusal launch(const gpu::Stream& stream, const Krylov& call, CrewPlan plan, select::Scratch& scratch) {
  // Blocks that need no scratch are handed out by the device, which evens out their iterations.
  const bool needs_none = plan.size == 1 && plan.block_bytes == 0;
  plan.crews = smaller(needs_none ? 1 << 30 : plan.crews, call.x.batch);
  if (plan.size > 1) {
    constexpr int64_t letters = int64_t{sizeof(gpu::Letter<double>)} * 2 * BlockTotals<double>::most;
    plan.counts = static_cast<int>(2 + plan.size * letters / int64_t{sizeof(gpu::Progress)});
    plan.crew_bytes = rounded_up(plan.size * (int64_t{plan.rows} + call.restart) * size_of(call.dtype()), 256);
  }
  const int64_t counts = rounded_up((1 + plan.crews * plan.counts) * int64_t{sizeof(gpu::Progress)}, 256);
  if (static_cast<double>(plan.crews * plan.size) * static_cast<double>(plan.block_bytes) > 0x1p60)
    return "its scratch is larger than any device";
  scratch.bytes = counts + plan.crews * (plan.crew_bytes + plan.size * plan.block_bytes);
  if (!stream.probe) {
    plan.progress = static_cast<gpu::Progress*>(scratch.data);
    plan.crew_scratch = static_cast<char*>(scratch.data) + counts;
    plan.block_scratch = plan.crew_scratch + plan.crews * plan.crew_bytes;
  }
  const gpu::Grid grid{plan.crews * plan.size, plan.threads, static_cast<int>(plan.shared_bytes)};
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const CrewKernel<T> kernel{call, plan};
    return plan.size == 1 ? gpu::launch(stream, grid, kernel)
                          : gpu::launch_together(stream, grid, kernel, plan.progress, plan.crews * plan.counts);
  });
}

Refusal size_refusal(const Krylov& call) {
  if (call.a.rows > INT32_MAX - (1 << 25)) return "the order is above its limit";
  return call.vectors() * call.a.rows > int64_t{1} << 50 ? "its basis is larger than any device" : nullptr;
}

}  // namespace

/// The sweeps with incomplete factors mostly wait for memory, so many small blocks take them best. A level of a
/// square grid has about √n rows.
Refusal krylov_block(const gpu::Stream& stream, const Krylov& call, const select::Knobs& /*knobs*/,
                     select::Scratch& scratch) {
  if (const Refusal refusal = size_refusal(call)) return refusal;
  int64_t threads = call.factors.given() ? 64 : most_crew_threads;
  while (threads < most_crew_threads && threads * threads < call.a.rows) threads *= 2;
  return launch(stream, call, plan_for_blocks(stream.limits, call, static_cast<int>(most_crew_threads / threads)),
                scratch);
}

/// The fewest blocks that keep an item on chip, or else all there are.
Refusal krylov_crew(const gpu::Stream& stream, const Krylov& call, const select::Knobs& /*knobs*/,
                    select::Scratch& scratch) {
  if (const Refusal refusal = size_refusal(call)) return refusal;
  const gpu::Limits& limits = stream.limits;
  CrewPlan plan = plan_for_blocks(limits, call, 1);
  const int64_t most = gpu::blocks_at_once<CrewKernel<float>>(limits, 32, limits.shared_bytes);
  for (int64_t size = 2; plan.block_bytes > 0 && size <= most && plan.bundles > limits.width;) {
    const int64_t least = plan.block_bytes * plan.size / limits.shared_bytes / 2;
    plan = plan_for(limits, call, size, 1);
    plan.crews = most / plan.size;
    size = size == most ? most + 1 : smaller(larger(size + 1 + size / 16, least), most);
  }
  return launch(stream, call, plan, scratch);
}

}  // namespace batchlas::ops
