#include "tune/probes.hh"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <utility>

namespace batchlas::tools {
namespace {

using select::Position;

// How many times as long as the full table's choice a thinned table's may take. The less is known of a call's times,
// the wider the bound.
constexpr double driver_bound = 1;
constexpr double saturated_bound = 1.02;
constexpr double timed_bound = 1.05;
constexpr double estimated_bound = 1.2;
constexpr double guessed_bound = 1.5;

constexpr RouteSet every_route = ~RouteSet{0};
/// Probes lie this far from a cell towards each of its nearest cells, so that two of them bracket the midpoint.
constexpr float share_of_the_way = 0.4F;
constexpr std::size_t neighbours = 8;
/// A route that takes a side this long is taken to have no limit on it.
constexpr int64_t beyond_kernel_limits = 2048;
/// Older rows keep the calls within this distance of them, unless a cell is nearer.
constexpr float guarded_reach = 4;
/// Each cell has a stray probe within each of these numbers of octaves in every key.
constexpr float stray_octaves[] = {0.5, 1, 2, 2, 4, 4};

double widened_driver_bound(double slack) { return driver_bound + (slack - 1) * (saturated_bound - 1); }

/// The nearest logarithm of a whole number.
float whole(float logarithm) { return select::logarithm(std::llround(std::exp2(std::min(logarithm, 62.0F)))); }

/// Whether `large` is at least as large in every key but the batch.
bool covers_sizes(const select::Metric& metric, const Position& large, const Position& small) {
  for (std::size_t column = 0; column < metric.weights.size(); ++column) {
    if (column != metric.batch_column && large[column] < small[column]) return false;
  }
  return true;
}

class Prober {
 public:
  Prober(const select::Metric& metric, const Evidence& evidence, const Restrictions& restrictions, double slack)
      : metric_(metric), cells_(evidence.cells), older_(evidence.older), restrictions_(restrictions), slack_(slack) {}

  std::vector<Probe> run(const std::vector<KnownCall>& calls) && {
    for (const TimedCell& cell : cells_) {
      if (!cell.stand_in) probe_cell(cell);
    }
    for (const TimedCell& cell : cells_) {
      if (cell.saturated && !cell.stand_in && has_batch()) probe_larger_batches(cell);
    }
    for (const KnownCall& call : calls) probe_call(call);
    for (const TimedCell& cell : cells_) {
      if (cell.stand_in) continue;
      probe_neighbourhood(cell);
      for (const float octaves : stray_octaves) probe_stray(cell, octaves);
    }
    for (const OlderRow& row : older_) guard_row(row.box);
    std::erase_if(probes_, [](const Probe& probe) { return probe.demands.empty(); });
    return std::move(probes_);
  }

 private:
  bool has_batch() const { return metric_.batch_column != select::Metric::no_column; }

  bool covers(const Position& large, const Position& small) const { return covers_sizes(metric_, large, small); }

  Position sizes_of(const TimedCell& cell) const {
    Position sizes = cell.position;
    if (has_batch()) sizes[metric_.batch_column] = 0;
    return sizes;
  }

  bool is_largest(const TimedCell& cell) const {
    return std::ranges::none_of(cells_, [&](const TimedCell& other) {
      return covers(other.position, cell.position) && !covers(cell.position, other.position);
    });
  }

  const TimedCell& nearest(const Position& position) const {
    return *std::ranges::min_element(cells_, {},
                                     [&](const TimedCell& cell) { return metric_.distance(cell.box(), position); });
  }

  /// Starts a probe, to which the demands that follow are added. It is to choose about as well as `row` does.
  void begin(const Position& position, const TimedCell& row, bool ignores_batch = false) {
    probes_.push_back({position, ignores_batch, {}, nearest_older(position, ignores_batch).first});
    full_row_ = &row;
  }

  /// With its distance, which is infinite if there is none.
  std::pair<float, const OlderRow*> nearest_older(const Position& position, bool ignores_batch = false) const {
    std::pair<float, const OlderRow*> best{INFINITY, nullptr};
    for (const OlderRow& row : older_) {
      const float distance = metric_.distance(row.box, position, ignores_batch);
      if (distance < best.first) best = {distance, &row};
    }
    return best;
  }

  /// Keeps new rows away from a call that older ones serve, unless a cell is about as near. Returns whether it does.
  bool guard(const Position& position) {
    const float reach = nearest_older(position).first;
    if (reach > guarded_reach) return false;
    // A cell within an older row has beaten it, and speaks for the calls as far as the next cell of a sparse grid.
    const TimedCell& cell = nearest(position);
    if (metric_.distance(cell.box(), position) <= (nearest_older(cell.position).first < 2 ? guarded_reach : reach))
      return false;
    probes_.push_back({position, false, {{.runnable = every_route, .good = 0}}, reach});
    return true;
  }

  /// At its smallest and its largest sizes, for its smallest, middle and largest batch.
  void guard_row(const select::Box& box) {
    for (Position corner : {box.low, box.high}) {
      for (const float share : {0.0F, 0.5F, 1.0F}) {
        const std::size_t batch = metric_.batch_column;
        if (has_batch())
          corner[batch] = std::lerp(box.low[batch], std::min(box.high[batch], box.low[batch] + 8), share);
        guard(corner);
      }
    }
  }

  /// Whether an older row meets the demands of the cell's probe, which is the newest, and the table loses no reach.
  bool is_served_by_older(const TimedCell& cell) const {
    const Probe& probe = probes_.back();
    const OlderRow* row = nearest_older(probe.position).second;
    return (covers(row->box.high, probe.position) || !is_largest(cell)) &&
           std::ranges::all_of(probe.demands, [&](const Demand& demand) {
             const int route = first_of(row->entries, demand.runnable);
             return route >= 0 && (demand.good & only(route)) != 0;
           });
  }

  /// By the times of `estimate`, a choice among `routes` may take `bound` times as long as the full table's.
  void demand(const TimedCell& estimate, RouteSet routes, double bound, bool is_timed = false) {
    Demand demand{
        .runnable = routes & (estimate.timed | estimate.untimed), .good = 0, .cell = is_timed ? &estimate : nullptr};
    const int choice = full_row_->choice(routes & estimate.timed);
    if (bound == driver_bound) {
      bound = widened_driver_bound(slack_);
    } else if (bound > saturated_bound || !older_.empty()) {
      bound = 1 + slack_ * (bound - 1);
    }
    if (choice < 0) return;
    for (const int route : estimate.ranked) {
      if (estimate.ns[route] <= bound * estimate.ns[choice]) demand.good |= only(route) & demand.runnable;
    }
    probes_.back().demands.push_back(demand);
  }

  void demand_with_and_without_vendor(const TimedCell& estimate, RouteSet routes, double bound, bool is_timed = false) {
    demand(estimate, routes, bound, is_timed);
    if ((estimate.timed & routes & ~restrictions_.native) != 0)
      demand(estimate, routes & restrictions_.native, bound, is_timed);
  }

  void probe_cell(const TimedCell& cell) {
    begin(cell.position, cell);
    demand_with_and_without_vendor(cell, every_route, cell.saturated ? saturated_bound : timed_bound, true);
    probes_.back().needs_new_row = older_.empty() ? is_largest(cell) : !is_served_by_older(cell);
    demand(cell, restrictions_.ragged & restrictions_.native, estimated_bound);
    for (const RouteSet family : restrictions_.families) {
      if (std::popcount(family & cell.timed) < 2) continue;
      demand(cell, family, guessed_bound);
      probes_.back().demands.back().required = false;
    }
    // Beyond the largest cell the routes reach their limits in an order that is not known.
    const bool is_small = std::ranges::max(sizes_of(cell)) < select::logarithm(beyond_kernel_limits);
    for (RouteSet left = is_small && is_largest(cell) ? cell.timed : 0; left != 0; left &= ~only(cell.choice(left))) {
      demand_with_and_without_vendor(cell, left, guessed_bound);
    }
  }

  /// A larger batch than one that saturates the device has the same time for each item.
  void probe_larger_batches(const TimedCell& cell) {
    for (const float octaves : {1.0F, 2.0F, 32.0F}) {
      Position larger = cell.position;
      larger[metric_.batch_column] += octaves;
      begin(larger, cell);
      demand_with_and_without_vendor(cell, every_route, octaves == 1 ? saturated_bound : timed_bound);
    }
    begin(cell.position, cell, true);
    demand(cell, restrictions_.native, timed_bound);
  }

  /// A route that can run the call but not its nearest cell has no time to judge it by, and so is never good. A
  /// driver's call has another shape than that cell, so routes that tie there may not tie on the call.
  void probe_call(const KnownCall& call) {
    if (guard(call.position)) return;
    const TimedCell& row = nearest(call.position);
    begin(call.position, row);
    demand_with_and_without_vendor(row, call.runnable, call.saturating ? driver_bound : guessed_bound);
    for (Demand& demand : probes_.back().demands) demand.runnable |= call.runnable & restrictions_.native;
  }

  /// A call on the way from `near` to `far`, with interpolated times. Only the routes that run at both ends count, so
  /// that a row has a good entry just past the limit of its first.
  void probe_between(const TimedCell& near, const TimedCell& far) {
    TimedCell between{.timed = near.timed & far.timed, .untimed = near.untimed, .ns = near.ns};
    std::ranges::transform(near.position, far.position, between.position.begin(),
                           [](float from, float to) { return whole(std::lerp(from, to, share_of_the_way)); });
    if (between.position == near.position || &nearest(between.position) != &near) return;
    const double share = metric_.distance(near.box(), between.position) / metric_.distance(near.box(), far.position);
    for (const int route : near.ranked) {
      if ((between.timed & only(route)) == 0) continue;
      between.ranked.push_back(route);
      between.ns[route] *= std::pow(far.ns[route] / near.ns[route], share);
    }
    begin(between.position, near);
    demand_with_and_without_vendor(between, every_route, estimated_bound);
  }

  void probe_neighbourhood(const TimedCell& cell) {
    std::vector<std::pair<float, const TimedCell*>> others;
    for (const TimedCell& other : cells_) {
      if (&other != &cell) others.emplace_back(metric_.distance(other.box(), cell.position), &other);
    }
    std::ranges::sort(others);
    others.resize(std::min(others.size(), neighbours));
    for (const auto& [distance, other] : others) probe_between(cell, *other);
  }

  /// A grid holds few shapes, so most calls lie far from it. One that is larger than its cell in some key may be
  /// refused by the routes that refuse some larger cell.
  void probe_stray(const TimedCell& cell, float octaves) {
    Position position = cell.position;
    for (std::size_t column = 0; column < metric_.weights.size(); ++column) {
      position[column] = whole(position[column] + octaves * (static_cast<float>(engine_() % 2001) / 1000 - 1));
    }
    const TimedCell& row = nearest(position);
    begin(position, row);
    demand_with_and_without_vendor(row, every_route, guessed_bound);
    if (covers(row.position, position)) return;
    const TimedCell& next = *std::ranges::min_element(cells_, {}, [&](const TimedCell& other) {
      return std::pair(!covers(other.position, position), metric_.distance(other.box(), position));
    });
    if ((row.timed & ~next.timed) != 0) demand_with_and_without_vendor(row, next.timed, guessed_bound);
  }

  const select::Metric& metric_;
  const std::vector<TimedCell>& cells_;
  const std::vector<OlderRow>& older_;
  Restrictions restrictions_;
  double slack_;
  std::mt19937 engine_;  ///< Its seed is fixed, so that a table always thins to the same rows.
  std::vector<Probe> probes_;
  const TimedCell* full_row_ = nullptr;  ///< The row that the newest probe is compared with.
};

}  // namespace

void mark_saturated(const select::Metric& metric, std::vector<TimedCell>& cells) {
  const std::size_t batch = metric.batch_column;
  for (TimedCell& cell : cells) {
    Position doubled = cell.position;
    for (float& logarithm : doubled) ++logarithm;
    cell.saturated = batch == select::Metric::no_column || std::ranges::none_of(cells, [&](const TimedCell& other) {
                       return other.position[batch] > cell.position[batch] &&
                              covers_sizes(metric, other.position, cell.position) &&
                              covers_sizes(metric, doubled, other.position);
                     });
  }
}

void add_stand_ins(const select::Metric& metric, Evidence& evidence, double slack) {
  const std::vector<TimedCell> timed = evidence.cells;
  const auto nearest = [&](const std::vector<TimedCell>& cells, const Position& call, bool thinned) {
    return std::ranges::min_element(cells, {}, [&](const TimedCell& cell) {
      return metric.distance(thinned ? cell.thinned_box(metric) : cell.box(), call);
    });
  };
  // A copy draws in calls too.
  for (std::size_t before = 0; std::exchange(before, evidence.cells.size()) < evidence.cells.size();) {
    for (const KnownCall& call : evidence.calls) {
      if (!call.saturating) continue;
      const TimedCell& full = *nearest(timed, call.position, false);
      const TimedCell& drawing = *nearest(evidence.cells, call.position, true);
      const auto has_its_shape = [&](const TimedCell& cell) {
        return covers_sizes(metric, cell.position, call.position) && covers_sizes(metric, call.position, cell.position);
      };
      const int wanted = full.choice(call.runnable);
      const int taken = drawing.choice(call.runnable & full.timed);
      if (wanted < 0 || (taken >= 0 && full.ns[taken] <= widened_driver_bound(slack) * full.ns[wanted])) continue;
      if (has_its_shape(drawing) || std::ranges::any_of(timed, has_its_shape)) continue;
      TimedCell& copy = *evidence.cells.insert(evidence.cells.begin(), full);
      copy.position = call.position;
      copy.stand_in = true;
    }
  }
}

std::vector<Probe> probes_for(const select::Metric& metric, const Evidence& evidence, const Restrictions& restrictions,
                              double slack) {
  return Prober(metric, evidence, restrictions, slack).run(evidence.calls);
}

}  // namespace batchlas::tools
