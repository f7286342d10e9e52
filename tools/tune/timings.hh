// The times of cells: from the ledger where it has them, and otherwise measured and recorded there.
#pragma once

#include <filesystem>

#include "commands.hh"
#include "tune/contest.hh"
#include "tune/grid.hh"
#include "tune/ledger.hh"
#include "tune/table_files.hh"

namespace batchlas::tools {

/// Throws std::invalid_argument for the emulator.
Queue queue_to_tune(const Scope& scope);

/// The ledger's entries for those routes that passed and can run the cell now.
Ranked runnable_in(const Ledger::Cell& cell, const Survey& routes, const Ledger& ledger, bool gpu);

/// Reports the outcomes that failed, and ranks all among the `known` entries, with failures last and at a time of 0.
Ranked ranked(const cases::Problem& problem, const std::vector<Outcome>& outcomes, Ranked known = {});
Ranked passed_in(Ranked entries);

class Timings {
 public:
  explicit Timings(const TuneOptions& options);

  Contest& contest() { return contest_; }
  Queue& queue() { return contest_.queue(); }
  const Device& device() { return queue().device(); }
  const Tier& tier() const { return tier_; }
  const std::filesystem::path& folder() const { return folder_; }
  /// The cells that were measured so far, and the routes that failed in them.
  int timed() const { return timed_; }
  std::size_t failures() const { return failures_; }

  /// The cell's ranking. Each of the `wanted` routes is timed unless it is spared, or the ledger has its time at
  /// today's revision of every family that it reaches.
  Ranked rank(const cases::Problem& problem, const Place& place, const Survey& routes, const Routes& wanted,
              Contest::Spares spares);

  /// One without rows, for the op's table on this device.
  TableUpdate blank_update(const cases::Case& op);
  /// Returns the table's path. Calls that follow take their routes from it.
  std::filesystem::path write(const TableUpdate& update) const;

 private:
  const Ledger::Cell* reusable(const std::string& op, const std::string& key) const;

  bool fresh_;
  const Tier& tier_;
  Contest contest_;
  std::filesystem::path folder_;
  Ledger ledger_;
  int timed_ = 0;
  std::size_t failures_ = 0;
};

/// Adds the cell's row, and notes the routes that can run it but have no time there.
void add_row(TableUpdate& update, const Survey& routes, const Ranked& entries);

}  // namespace batchlas::tools
