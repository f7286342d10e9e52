// The cells that the tuner times: an op's grid, and more orders around each change of winner.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cells.hh"
#include "race.hh"
#include "select/table.hh"

namespace batchlas::tools {

struct Tier {
  std::string name;
  cases::TuningGrid cases::Case::* grid;
  Effort effort;
  int64_t gpu_operand_bytes;  ///< In the largest operand of a full batch.
  int64_t cpu_operand_bytes;  ///< The same for each thread.
  double worth_refining;      ///< The least slow-down, as a factor, that more cells could prevent.
  int refinements;            ///< How many times a gap between orders is divided.
  /// From order 64 on, cells this near stand for whole steps of a tiled kernel, and no order is added between them.
  int widest_step;
  int gpu_density;           ///< Is added to `dense`.
  double extension_seconds;  ///< For the ladders of an op of usual worth.
  double longest_call;       ///< In seconds, on a ladder. A single item may take four times as long.

  /// Throws std::invalid_argument, listing the tiers.
  static const Tier& named(std::string_view name);

  /// The batch that saturates the device; a CPU's is short enough to be timed quickly.
  int64_t saturating_batch(const Device& device, const cases::Problem& problem) const;
  /// That or `most`, rounded to a power of two, so that no call is drawn to another order's row by a nearer batch.
  int64_t full_batch(const Device& device, const cases::Problem& problem, int64_t most = INT64_MAX) const;
  Effort effort_on(const Device& device) const;
};

/// Cells that differ only in their order, and in the batch if that is `full_batch`.
struct Series {
  cases::Problem problem;  ///< With any order.
  std::vector<int64_t> orders;
  bool below_full = false;            ///< Skips the orders at which the batch is not well below a full one.
  int64_t largest_batch = INT64_MAX;  ///< Of a full one.

  /// Nothing if the cell is skipped.
  std::optional<cases::Problem> at(int64_t n, const Tier& tier, const Device& device) const;
};

/// Each level of `dense`, up to 2, adds batches between those of the level below.
std::vector<Series> series_of(const cases::Case& op, const Tier& tier, const Scope& scope, const Device& device,
                              int dense);

/// A cell's routes that passed, the fastest first. Empty if it has none.
using Ranked = std::vector<select::Table::Entry>;

/// How many times slower than the best in `cell` the route is that `row` would pick there.
double regret(const Ranked& row, const Ranked& cell);

/// Calls `time(n)` for each of the orders, and then for orders between two whose rankings matter to each other.
/// `can_run(n, route)` finds the edge of a route's range without timing.
void walk(const std::vector<int64_t>& orders, const Tier& tier, const std::function<Ranked(int64_t n)>& time,
          const std::function<bool(int64_t n, const std::string& route)>& can_run);

}  // namespace batchlas::tools
