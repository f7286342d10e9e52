// Races an op's routes on a cell, but for those that smaller cells show to be far behind.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cells.hh"
#include "race.hh"
#include "select/table.hh"

namespace batchlas::tools {

using Routes = std::vector<const select::Candidate*>;

/// The time that one route will take for a whole call, from its times on smaller calls of the same kind.
class Forecast {
 public:
  void record(int64_t size, int64_t batch, double seconds) { times_[size][batch] = seconds; }
  /// It errs low, since times grow ever faster as a device fills. 0 if no smaller call was timed.
  double seconds(int64_t size, int64_t batch) const;
  /// The largest batch that was timed at this size or below.
  int64_t largest_batch(int64_t size) const;

 private:
  std::map<int64_t, std::map<int64_t, double>> times_;  ///< By size and batch.
};

/// A cell among those that differ only in one size and in the batch.
struct Place {
  std::string series;
  int64_t size;

  /// Among those that differ in their order.
  static Place by_order(const cases::Problem& problem);
};

class Contest {
 public:
  /// Which routes may go untimed. A vendor's loop over a million items would take minutes.
  enum class Spares : uint8_t { Vendors, Any };

  explicit Contest(const Queue& queue) : stopwatch_(queue) {}

  Queue& queue() { return stopwatch_.queue(); }

  /// Learns a time per matrix that was measured earlier.
  void record(const Place& place, int64_t batch, const select::Table::Entry& entry);
  double forecast(const Place& place, int64_t batch, const select::Candidate& route) const;

  /// Verifies and times the routes on new data. One that is spared has no outcome. The best native route is never
  /// spared for a vendor's. `rivals` are routes whose times were recorded, and `favoured` is always timed.
  std::vector<Outcome> run(const cases::Problem& problem, const Place& place, const Routes& routes,
                           const Effort& effort, Spares spares, const Routes& rivals = {},
                           const select::Candidate* favoured = nullptr);

  /// Whether the route would be spared, were the forecasts of its rivals right.
  bool is_far_behind(const Place& place, int64_t batch, const select::Candidate& route, const Routes& rivals) const;

 private:
  void race_on(cases::Instance& instance, const Place& place, const Routes& routes, const Effort& effort,
               std::vector<Outcome>& outcomes);
  /// Returns the outcome of a run that failed.
  std::optional<Outcome> scout(const cases::Problem& problem, const Place& place, const select::Candidate& route);

  Stopwatch stopwatch_;
  std::map<std::pair<std::string, std::string>, Forecast> forecasts_;  ///< By series and route.
};

}  // namespace batchlas::tools
