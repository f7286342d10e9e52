#include "tune/knobs.hh"

#include <algorithm>
#include <bit>
#include <cmath>

namespace batchlas::tools {
namespace {

/// An entry is kept if it lowers the sum of the cells' squared regrets by this much, as when it spares one cell 30%.
constexpr double least_gain = 0.09;
/// The loss of a cell that no row serves.
constexpr double unserved = 1e3;

/// A cell that has a choice of knobs, and the row that makes it.
struct PinnedCell {
  const TimedCell* cell;
  RouteSet runnable;
  double best_ns;
  std::pair<float, std::size_t> link{INFINITY, 0};  ///< The row's distance and its place, which breaks ties.
  double loss = unserved;

  double loss_with(int route) const {
    const double regret = cell->ns[route] / best_ns - 1;
    return regret * regret;
  }
};

class KnobRows {
 public:
  KnobRows(const select::Metric& metric, const std::vector<TimedCell>& cells, RouteSet family,
           const std::vector<MergedRow>& rows)
      : metric_(metric), rows_(rows) {
    for (const TimedCell& cell : cells) {
      const RouteSet runnable = cell.timed & family;
      if (std::popcount(runnable) > 1) pinned_.push_back({&cell, runnable, cell.ns[cell.choice(runnable)]});
    }
  }

  /// What appending the route to the row would save.
  double gain(std::size_t row, int route) const {
    double sum = 0;
    for (const PinnedCell& pinned : pinned_) {
      if (takes_over(row, route, pinned)) sum += pinned.loss - pinned.loss_with(route);
    }
    return sum;
  }

  void append(std::size_t row, int route) {
    for (PinnedCell& pinned : pinned_) {
      if (!takes_over(row, route, pinned)) continue;
      pinned.link = link(row, pinned);
      pinned.loss = pinned.loss_with(route);
    }
  }

 private:
  std::pair<float, std::size_t> link(std::size_t row, const PinnedCell& pinned) const {
    return {metric_.distance(rows_[row].box, pinned.cell->position), row};
  }

  bool takes_over(std::size_t row, int route, const PinnedCell& pinned) const {
    return (pinned.runnable & only(route)) != 0 && link(row, pinned) < pinned.link;
  }

  const select::Metric& metric_;
  const std::vector<MergedRow>& rows_;
  std::vector<PinnedCell> pinned_;
};

}  // namespace

void add_knob_entries(const select::Metric& metric, const std::vector<TimedCell>& cells, RouteSet family,
                      std::vector<MergedRow>& rows) {
  KnobRows knobs(metric, cells, family, rows);
  std::vector<std::pair<std::size_t, int>> offers;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const int route : rows[row].entries) knobs.append(row, route);
    for (RouteSet left = rows[row].timed & family; left != 0; left &= left - 1)
      offers.emplace_back(row, std::countr_zero(left));
  }
  while (!offers.empty()) {
    std::vector<double> gains;
    gains.reserve(offers.size());
    for (const auto& [row, route] : offers) gains.push_back(knobs.gain(row, route));
    const auto best = std::ranges::max_element(gains);
    if (*best < least_gain) return;
    const auto [row, route] = offers[best - gains.begin()];
    knobs.append(row, route);
    rows[row].entries.push_back(route);
  }
}

}  // namespace batchlas::tools
