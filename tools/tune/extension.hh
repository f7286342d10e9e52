// Times an op's ladders, and adds to its table the cells that it had no row for, or a worse route.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <set>

#include "select/ranking.hh"
#include "tune/ladders.hh"
#include "tune/timings.hh"

namespace batchlas::tools {

class Extension {
 public:
  using Clock = std::chrono::steady_clock;

  /// Takes the table as it is now for the one to extend.
  Extension(Timings& timings, const cases::Case& op, const std::vector<DType>& types);

  /// All ops go through one before any starts the next. The first has the essential shapes as far as grids reach.
  enum Stage : uint8_t { Small, Large, Optional };

  bool has_work(Stage stage) const { return !lines_.at(stage).empty(); }
  /// Starts no shape after the deadline, and writes the table. Once a type's first stage is done, its old rows have met
  /// the families that were added or revised, and are no longer outdated.
  void run(Stage stage, Clock::time_point deadline);
  /// What was done and what was left, in a line.
  std::string summary() const;

 private:
  /// One shape, at all its batches.
  struct Line {
    const Ladder* ladder;
    DType type;
    int64_t size;
  };
  struct Findings {
    int64_t size = 0;
    std::map<int64_t, Ranked> rankings{};  ///< By batch. Empty for a cell that was not timed.
    bool overturned = false;               ///< A route has beaten a row's choice.
  };

  void time_line(const Line& line);
  /// The batch after this one, at which the fastest native route is still quick enough; 0 if there is none.
  int64_t next_batch(const Place& place, int64_t batch, int64_t full) const;
  double least_native_seconds(const Place& place, int64_t batch) const;
  Ranked time_cell(const cases::Problem& problem, const Place& place, bool is_gridded, bool is_full);
  Routes challengers_in(const cases::Problem& problem, const Routes& runnable);
  void refine_sizes(const Line& line);
  void write();

  Timings& timings_;
  const cases::Case& op_;
  std::vector<Ladder> ladders_;
  std::array<std::deque<Line>, 3> lines_;           ///< By stage.
  std::map<DType, std::set<std::string>> changes_;  ///< Since the type's rows were timed.
  std::unique_ptr<select::Ranking> table_;
  std::map<std::pair<const Ladder*, DType>, Findings> last_lines_;
  Routes runnable_;    ///< On the shape in hand.
  Findings findings_;  ///< The same.
  std::set<std::string> seen_;
  TableUpdate update_;
  int timed_ = 0;
  std::size_t added_ = 0;
  std::chrono::duration<double> spent_{};
};

}  // namespace batchlas::tools
