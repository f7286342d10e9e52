#include "tune/grid.hh"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

constexpr int64_t least_items_per_thread = 8;

/// A GPU's winner changes several times on the way from an idle device to a full one, and its time steps up with each
/// wave of blocks. On a CPU a small batch leaves some of the SIMD lanes idle.
std::vector<int64_t> default_batches(const cases::TuningGrid& grid, const Device& device, int density) {
  std::set<int64_t> small(grid.small_batches.begin(), grid.small_batches.end());
  if (device.is_gpu()) small.insert({16, 1024, 4096, 32768});
  if (!device.is_gpu() || density >= 1) small.insert(32);
  if (density >= 1) small.insert({16, 64, 256, 512, 1024, 2048, 4096, 8192});
  if (density >= 2) small.insert({20, 25, 40, 51, 81, 102, 152, 181, 215, 362, 724});
  std::vector<int64_t> batches(small.begin(), small.end());
  batches.push_back(full_batch);
  return batches;
}

/// Orders at which two neighbouring cells lie, and how often the gap between them may yet be divided.
struct Gap {
  int64_t low;
  int64_t high;
  int divisions;
};

/// Just past the range of the lower cell's winner if that ends within the gap, for the winner must change there.
int64_t dividing_order(const Gap& gap, const std::string& winner, const auto& can_run) {
  if (can_run(gap.high, winner)) return (gap.low + gap.high) / 2;
  int64_t beyond = gap.low + 1;
  while (beyond < gap.high - 1 && can_run(beyond, winner)) ++beyond;
  return beyond;
}

}  // namespace

const Tier& Tier::named(std::string_view name) {
  static const Tier quick{.name = "quick",
                          .grid = &cases::Case::quick,
                          .effort = {.least_rounds = 2,
                                     .most_rounds = 7,
                                     .seconds = 0.005,
                                     .hopeless = 1.4,
                                     .items = 8,
                                     .jitter = 0,
                                     .hurries = true},
                          .gpu_operand_bytes = int64_t{128} << 20,
                          .cpu_operand_bytes = int64_t{1} << 20,
                          .worth_refining = 1.15,
                          .refinements = 2,
                          .widest_step = 16,
                          .gpu_density = 0,
                          .extension_seconds = 4,
                          .longest_call = 0.15};
  static const Tier full{.name = "full",
                         .grid = &cases::Case::full,
                         .effort = {.least_rounds = 5, .most_rounds = 21, .seconds = 0.03, .hopeless = 2, .items = 64},
                         .gpu_operand_bytes = int64_t{256} << 20,
                         .cpu_operand_bytes = int64_t{32} << 20,
                         .worth_refining = 1.05,
                         .refinements = 16,
                         .widest_step = 0,
                         .gpu_density = 1,
                         .extension_seconds = 60,
                         .longest_call = 2};
  for (const Tier* tier : {&quick, &full}) {
    if (tier->name == runtime::fold(name)) return *tier;
  }
  runtime::reject("--tier is '{}', but must be quick or full", name);
}

int64_t Tier::saturating_batch(const Device& device, const cases::Problem& problem) const {
  if (device.is_gpu()) return problem.batch_filling(gpu_operand_bytes);
  // A loop over tiny items costs by the call, and not by the byte.
  return device.compute_units() *
         std::clamp(problem.batch_filling(cpu_operand_bytes), least_items_per_thread, cpu_operand_bytes / 256);
}

int64_t Tier::full_batch(const Device& device, const cases::Problem& problem, int64_t most) const {
  return int64_t{1} << std::lround(std::log2(std::min(saturating_batch(device, problem), most)));
}

Effort Tier::effort_on(const Device& device) const {
  // A GPU's times vary less.
  Effort adapted = effort;
  if (device.is_gpu()) adapted.seconds /= 2;
  return adapted;
}

std::optional<cases::Problem> Series::at(int64_t n, const Tier& tier, const Device& device) const {
  cases::Problem cell = problem;
  cell.n = n;
  const int64_t full = tier.full_batch(device, cell, largest_batch);
  if (problem.batch == full_batch) cell.batch = full;
  return below_full && cell.batch >= full ? std::nullopt : std::optional(cell);
}

std::vector<Series> series_of(const cases::Case& op, const Tier& tier, const Scope& scope, const Device& device,
                              int dense) {
  const cases::TuningGrid& grid = op.*tier.grid;
  const auto orders = orders_of(scope, grid.orders);
  const auto batches =
      batches_of(scope, default_batches(grid, device, dense + (device.is_gpu() ? tier.gpu_density : 0)));
  std::vector<Series> list;
  if (orders.empty()) return list;
  for (const DType type : types_of(scope, device, {std::begin(cases::scalar_types), std::end(cases::scalar_types)})) {
    const auto add = [&](const cases::TuningGrid::Extra& cells) {
      for (const int64_t batch : batches) {
        list.push_back({cases::Problem(op, type, 1, batch, cells.variant), cells.orders,
                        scope.batches.empty() && batch != full_batch, cells.largest_batch});
      }
    };
    for (const std::string& variant : variants_of(scope, op, grid.variants)) add({variant, orders, INT64_MAX});
    if (!scope.variants.empty() || !scope.orders.empty()) continue;
    std::ranges::for_each(grid.extras, add);
  }
  return list;
}

double regret(const Ranked& row, const Ranked& cell) {
  if (row.empty() || cell.empty()) return 1;
  for (const select::Table::Entry& entry : row) {
    const auto there = std::ranges::find(cell, entry.spelling, &select::Table::Entry::spelling);
    if (there != cell.end()) return there->ns / cell.front().ns;
  }
  return INFINITY;
}

void walk(const std::vector<int64_t>& orders, const Tier& tier, const std::function<Ranked(int64_t)>& time,
          const std::function<bool(int64_t, const std::string&)>& can_run) {
  std::map<int64_t, Ranked> ranked;
  std::vector<Gap> gaps;
  for (const int64_t n : orders) {
    if (!ranked.empty()) gaps.push_back({ranked.rbegin()->first, n, tier.refinements});
    ranked[n] = time(n);
  }
  while (!gaps.empty()) {
    const Gap gap = gaps.back();
    gaps.pop_back();
    const Ranked& low = ranked[gap.low];
    const Ranked& high = ranked[gap.high];
    if (gap.divisions == 0 || gap.high - gap.low < 2) continue;
    if (gap.low >= 64 && gap.high - gap.low <= tier.widest_step) continue;
    if (std::max(regret(low, high), regret(high, low)) < tier.worth_refining) continue;
    const int64_t n = dividing_order(gap, low.front().spelling, can_run);
    ranked[n] = time(n);
    gaps.insert(gaps.end(), {{gap.low, n, gap.divisions - 1}, {n, gap.high, gap.divisions - 1}});
  }
}

}  // namespace batchlas::tools
