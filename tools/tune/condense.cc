#include "tune/condense.hh"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <map>
#include <optional>

namespace batchlas::tools {
namespace {

constexpr int none = -1;
/// A row tries to merge with this many of its nearest rows.
constexpr std::size_t partners = 16;
/// About what a row's keys take, and what each range adds to that.
constexpr int key_bytes = 18;
constexpr int range_bytes = 4;

/// The sum of the route's times over those of the best, in the timed cells where it can run.
double slowness(int route, const std::vector<Demand>& demands) {
  double sum = 0;
  for (const Demand& demand : demands) {
    if (demand.cell == nullptr || (demand.runnable & only(route)) == 0) continue;
    sum += demand.cell->ns[route] / demand.cell->ns[demand.cell->choice(demand.runnable)];
  }
  return sum;
}

/// Entries from `available` that meet the demands, if there are such. A route may come next if it is good wherever it
/// can run, and taking any such route never spoils a solution. The one that settles the most required demands is taken.
std::optional<RouteList> entries_for(std::vector<Demand> demands, RouteSet available, bool prefer_faster) {
  RouteList entries;
  while (std::ranges::any_of(demands, &Demand::required)) {
    RouteSet harmless = available;
    for (const Demand& demand : demands) harmless &= demand.good | ~demand.runnable;
    int best = none;
    std::ptrdiff_t most = 0;
    for (; harmless != 0; harmless &= harmless - 1) {
      const int route = std::countr_zero(harmless);
      std::ptrdiff_t settled = 0;
      for (const Demand& demand : demands) {
        if ((demand.good & only(route)) != 0) settled += demand.required ? std::ssize(demands) : 1;
      }
      const bool tied = prefer_faster && settled == most && best != none;
      if (settled > most || (tied && slowness(route, demands) < slowness(best, demands))) {
        best = route;
        most = settled;
      }
    }
    if (best == none) return std::nullopt;
    entries.push_back(best);
    std::erase_if(demands, [&](const Demand& demand) { return (demand.good & only(best)) != 0; });
  }
  return entries;
}

/// The cell's box, stretched halfway to each neighbour that differs from the cell in one key. Where gaps are left
/// between rows, a merged row draws in the calls that lie in them, and few merges pass.
select::Box stretched_box(const select::Metric& metric, const std::vector<TimedCell>& cells, const TimedCell& cell) {
  select::Box box = cell.thinned_box(metric);
  for (const TimedCell& other : cells) {
    const auto column =
        static_cast<std::size_t>(std::ranges::mismatch(cell.position, other.position).in1 - cell.position.begin());
    if (column >= metric.weights.size()) continue;
    select::Position edge = other.position;
    edge[column] = cell.position[column];
    if (edge != cell.position) continue;
    const auto half = static_cast<int64_t>(std::exp2((edge[column] + other.position[column]) / 2.0) + 1e-3);
    edge[column] = select::logarithm(other.position[column] > edge[column] ? half : half + 1);
    const float own = metric.distance(cell.box(), edge);
    const auto is_nearer = [&](const TimedCell& third) { return metric.distance(third.box(), edge) < own - 1e-3F; };
    if (std::ranges::any_of(cells, is_nearer)) continue;
    box.low[column] = std::min(box.low[column], edge[column]);
    box.high[column] = std::max(box.high[column], edge[column]);
  }
  return box;
}

MergedRow merged(const MergedRow& a, const MergedRow& b) {
  MergedRow row{.box = a.box, .cells = {}, .timed = a.timed | b.timed};
  std::ranges::transform(a.box.low, b.box.low, row.box.low.begin(), std::ranges::min);
  std::ranges::transform(a.box.high, b.box.high, row.box.high.begin(), std::ranges::max);
  std::ranges::merge(a.cells, b.cells, std::back_inserter(row.cells));
  return row;
}

/// The rows that are kept so far, each with the probes that are nearest to it. It starts with a row for each cell.
class Search {
 public:
  Search(const select::Metric& metric, const std::vector<TimedCell>& cells, std::vector<Probe> probes,
         const std::vector<int>& entry_bytes)
      : metric_(metric),
        probes_(std::move(probes)),
        entry_bytes_(entry_bytes),
        older_(static_cast<int>(cells.size())),
        served_(cells.size() + 1) {
    for (const TimedCell& cell : cells) {
      const int place = kept_.emplace_back(static_cast<int>(rows_.size()));
      rows_.push_back({stretched_box(metric, cells, cell), {place}, cell.timed});
    }
    for (bool shrunk = true; shrunk;) {
      link_probes();
      shrunk = false;
      for (const int row : kept_) shrunk |= shrink_on_conflict(row, cells[row].thinned_box(metric));
    }
    for (const int row : kept_) {
      waive_conflicts(row);
      bytes_.push_back(bytes_of(rows_[row], served_[row]).value_or(0));
    }
  }

  /// Lets each row merge with one of its `reach` nearest. Returns whether any did.
  bool merge_rows(std::size_t reach) {
    const std::size_t before = kept_.size();
    for (const int row : std::vector(kept_)) {
      if (!std::ranges::binary_search(kept_, row)) continue;
      for (const int other : neighbours_of(row, reach)) {
        const MergedRow both = merged(rows_[row], rows_[other]);
        // The merged row may take the place of either, which decides its ties with other rows.
        if (try_change(other, row, both) || try_change(row, other, both)) break;
      }
    }
    return kept_.size() < before;
  }

  /// Drops the rows whose calls the others serve as well. Returns whether there were any.
  bool drop_rows() {
    const std::size_t before = kept_.size();
    for (const int row : std::vector(kept_)) {
      if (kept_.size() > 1) try_change(row, none, {});
    }
    return kept_.size() < before;
  }

  std::vector<MergedRow> rows() const {
    std::vector<MergedRow> rows;
    for (const int row : kept_) {
      const auto entries = entries_for(demands_of(served_[row]), rows_[row].timed, true);
      if (entries && !entries->empty()) rows.emplace_back(rows_[row]).entries = *entries;
    }
    return rows;
  }

 private:
  /// Links compare as the lookup does: by distance, and then in favour of the earlier row.
  struct Link {
    float distance = INFINITY;
    int row = none;

    bool operator<(const Link& other) const {
      return distance < other.distance || (distance == other.distance && row < other.row);
    }
  };

  Link link(const Probe& probe, const MergedRow& row, int place) const {
    return {metric_.distance(row.box, probe.position, probe.ignores_batch), place};
  }

  Link nearest(const Probe& probe, int except, int and_except) const {
    Link best{probe.reach, older_};
    for (const int row : kept_) {
      if (row != except && row != and_except) best = std::min(best, link(probe, rows_[row], row));
    }
    return best;
  }

  /// By the gap between the boxes.
  std::vector<int> neighbours_of(int row, std::size_t count) const {
    std::vector<Link> links;
    for (const int other : kept_) {
      select::Position closest;
      for (std::size_t column = 0; column < closest.size(); ++column) {
        closest[column] =
            std::clamp(rows_[other].box.low[column], rows_[row].box.low[column], rows_[row].box.high[column]);
      }
      if (other != row) links.push_back({metric_.distance(rows_[other].box, closest), other});
    }
    std::sort(links.begin(), links.end());
    std::vector<int> rows(std::min(count, links.size()));
    for (std::size_t place = 0; place < rows.size(); ++place) rows[place] = links[place].row;
    return rows;
  }

  void link_probes() {
    links_.clear();
    for (std::vector<int>& served : served_) served.clear();
    for (int probe = 0; probe < std::ssize(probes_); ++probe) {
      served_[links_.emplace_back(nearest(probes_[probe], none, none)).row].push_back(probe);
    }
  }

  /// Gives up a row's stretch if that has drawn in a probe which it cannot serve. Returns whether it did.
  bool shrink_on_conflict(int row, const select::Box& plain) {
    select::Box& box = rows_[row].box;
    if ((box.low == plain.low && box.high == plain.high) || bytes_of(rows_[row], served_[row])) return false;
    box = plain;
    return true;
  }

  void waive_conflicts(int row) {
    std::vector<Demand> met;
    for (const int probe : served_[row]) {
      std::erase_if(probes_[probe].demands, [&](const Demand& demand) {
        met.push_back(demand);
        const bool conflicts = !entries_for(met, rows_[row].timed, false);
        if (conflicts) met.pop_back();
        return conflicts;
      });
    }
  }

  std::vector<Demand> demands_of(const std::vector<int>& served) const {
    std::vector<Demand> demands;
    for (const int probe : served)
      demands.insert(demands.end(), probes_[probe].demands.begin(), probes_[probe].demands.end());
    return demands;
  }

  /// Nothing if the row cannot serve these probes.
  std::optional<int> bytes_of(const MergedRow& row, const std::vector<int>& served) const {
    const auto entries = entries_for(demands_of(served), row.timed, false);
    if (!entries) return std::nullopt;
    int bytes = key_bytes;
    for (std::size_t column = 0; column < metric_.weights.size(); ++column) {
      if (row.box.low[column] < row.box.high[column]) bytes += range_bytes;
    }
    for (const int route : *entries) bytes += entry_bytes_[route];
    return bytes;
  }

  /// The probes whose link changes when `dropped` goes and the row `widened`, if any, becomes `wider`.
  std::vector<std::pair<int, Link>> moves_for(int dropped, int widened, const MergedRow& wider) const {
    std::vector<std::pair<int, Link>> moves;
    for (const int probe : served_[dropped]) {
      const Link other = nearest(probes_[probe], dropped, widened);
      moves.emplace_back(probe, widened == none ? other : std::min(other, link(probes_[probe], wider, widened)));
    }
    for (int probe = 0; widened != none && probe < std::ssize(probes_); ++probe) {
      const Link offered = link(probes_[probe], wider, widened);
      if (offered < links_[probe] && links_[probe].row != dropped) moves.emplace_back(probe, offered);
    }
    return moves;
  }

  /// Makes that change if every demand is still met and the table grows no longer.
  bool try_change(int dropped, int widened, const MergedRow& wider) {
    // Most merges fail on the two rows' own probes, which is quick to see.
    if (widened != none) {
      std::vector<int> both = served_[widened];
      both.insert(both.end(), served_[dropped].begin(), served_[dropped].end());
      if (!bytes_of(wider, both)) return false;
    }
    const auto moves = moves_for(dropped, widened, wider);
    std::map<int, std::vector<int>> changed;
    const auto served_by = [&](int row) -> auto& { return changed.try_emplace(row, served_[row]).first->second; };
    if (widened != none) served_by(widened);
    for (const auto& [probe, to] : moves) {
      if (probes_[probe].needs_new_row && to.distance > links_[probe].distance) return false;
      if (probes_[probe].needs_new_row && to.row == older_) return false;
      if (links_[probe].row != dropped && links_[probe].row != older_) std::erase(served_by(links_[probe].row), probe);
      if (to.row != older_) served_by(to.row).push_back(probe);
    }
    std::map<int, int> sizes{{dropped, 0}};
    int growth = -bytes_[dropped];
    for (const auto& [row, served] : changed) {
      const auto bytes = bytes_of(row == widened ? wider : rows_[row], served);
      if (!bytes) return false;
      growth += (sizes[row] = *bytes) - bytes_[row];
    }
    if (growth > 0) return false;

    for (const auto& [row, bytes] : sizes) {
      served_[row] = std::move(changed[row]);
      bytes_[row] = bytes;
    }
    for (const auto& [probe, to] : moves) links_[probe] = to;
    std::erase(kept_, dropped);
    if (widened != none) rows_[widened] = wider;
    return true;
  }

  const select::Metric& metric_;
  std::vector<Probe> probes_;
  const std::vector<int>& entry_bytes_;
  int older_;  ///< Stands for all the rows that were thinned before, which come last and never change.
  std::vector<MergedRow> rows_;           ///< In the places of the cells that they began as.
  std::vector<int> kept_;                 ///< Those places, in ascending order.
  std::vector<std::vector<int>> served_;  ///< The probes of each row.
  std::vector<int> bytes_;                ///< Of each row; 0 once it is dropped.
  std::vector<Link> links_;               ///< By probe.
};

}  // namespace

int first_of(const RouteList& ranked, RouteSet set) {
  const auto found = std::ranges::find_if(ranked, [&](int route) { return (set & only(route)) != 0; });
  return found == ranked.end() ? none : *found;
}

select::Box TimedCell::thinned_box(const select::Metric& metric) const {
  select::Box box{.low = position, .high = position, .thinned = true};
  if (saturated && metric.batch_column != select::Metric::no_column)
    box.high[metric.batch_column] = select::Box::endless;
  return box;
}

int TimedCell::choice(RouteSet runnable) const { return first_of(ranked, runnable); }

std::vector<MergedRow> condense(const select::Metric& metric, const std::vector<TimedCell>& cells,
                                std::vector<Probe> probes, const std::vector<int>& entry_bytes) {
  Search search(metric, cells, std::move(probes), entry_bytes);
  // Close rows merge first, which keeps the boxes compact.
  for (std::size_t reach = 1; reach < partners; reach *= 2) search.merge_rows(reach);
  for (bool shorter = true; shorter;) shorter = search.merge_rows(partners) || search.drop_rows();
  return search.rows();
}

}  // namespace batchlas::tools
