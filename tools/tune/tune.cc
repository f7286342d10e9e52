// `batchlas tune`, and its gate and its list of stale tables.
#include <algorithm>
#include <set>

#include "batchlas/settings.hh"
#include "commands.hh"
#include "progress.hh"
#include "runtime/settings.hh"
#include "runtime/text.hh"
#include "source_hash.hh"
#include "tune/grid.hh"
#include "tune/ledger.hh"
#include "tune/table_files.hh"

namespace batchlas::tools {
namespace {

using Cell = Ledger::Cell;

std::filesystem::path folder_of(const TuneOptions& options) {
  if (!options.folder.empty()) return options.folder;
  return runtime::settings().tuned_dir.empty() ? "tuned" : runtime::settings().tuned_dir;
}

std::filesystem::path ledger_path(const std::filesystem::path& folder, const Device& device) {
  return folder / fmt::format("{}.ledger", device.architecture());
}

Ranked passed_in(const Cell& cell) {
  Ranked ranked = cell.entries;
  std::erase_if(ranked, [](const select::Table::Entry& entry) { return entry.ns == 0; });
  return ranked;
}

select::Table::Row row_of(const Cell& cell) {
  select::Table::Row row{.key = {}, .entries = passed_in(cell)};
  for (const std::string_view pair : runtime::words(cell.key)) row.key.emplace_back(runtime::split(pair, '=').back());
  return row;
}

/// The way through the cells that tuning and the gate share.
class Sweep {
 public:
  /// Returns the cell's ranking, which steers the refinement.
  using Visit = std::function<Ranked(const cases::Problem&, const Survey&)>;

  explicit Sweep(const TuneOptions& options)
      : tier_(Tier::named(options.tier)), stopwatch_(open_queue(options.scope)), ops_(cases_of(options.scope)) {
    if (device().backend() == Backend::Emulator)
      runtime::reject("the emulator's speed means nothing, so it is not tuned");
    std::ranges::stable_sort(ops_, {}, &cases::Case::level);
    std::size_t steps = 0;
    for (const cases::Case* op : ops_) {
      for (const Series& series : series_[op] = series_of(*op, tier_, options.scope, device(), options.dense))
        steps += series.orders.size();
    }
    progress_.expect(steps);
  }

  const Device& device() { return stopwatch_.queue().device(); }
  const Tier& tier() const { return tier_; }
  const std::vector<const cases::Case*>& ops() const { return ops_; }

  void run(const cases::Case& op, const Visit& visit) {
    const ScopedPin unpinned(op.name, "auto");
    for (const Series& series : series_.at(&op)) run(series, visit);
  }

  /// Verifies and times every candidate that can run, and reports those that fail.
  Cell time(const cases::Problem& problem, const Survey& routes) {
    const std::string& op = problem.op().name;
    // A GPU's times vary less.
    Effort effort = tier_.effort;
    if (device().is_gpu()) effort.seconds /= 2;
    Cell cell{op, routes.key(), tier_.name, source_hash(op, device().is_gpu())};
    for (const Outcome& outcome : race_routes(stopwatch_, problem, routes.runnable(), effort)) {
      cell.entries.push_back({outcome.name, outcome.ns});
      if (!outcome.passed())
        Progress::say(fmt::format("FAILED {}: {}: {}", problem.describe(), outcome.name, outcome.failure));
    }
    std::ranges::stable_sort(cell.entries, {}, [](const auto& entry) { return std::pair(entry.ns == 0, entry.ns); });
    return cell;
  }

 private:
  void run(const Series& series, const Visit& visit) {
    const auto time = [&](int64_t n) {
      Ranked ranked;
      const auto problem = series.at(n, tier_, device());
      if (problem) {
        const Survey routes = survey(stopwatch_.queue(), *problem);
        if (!routes.runnable().empty()) ranked = visit(*problem, routes);
      }
      if (std::ranges::count(series.orders, n) > 0)
        progress_.advance(problem ? problem->describe() : series.problem.op().name);
      return ranked;
    };
    const auto can_run = [&](int64_t n, const std::string& route) {
      const auto problem = series.at(n, tier_, device());
      return problem && std::ranges::count(survey(stopwatch_.queue(), *problem).runnable(), route,
                                           &select::Candidate::spelling) > 0;
    };
    walk(series.orders, tier_, time, can_run);
  }

  const Tier& tier_;
  Stopwatch stopwatch_;
  std::vector<const cases::Case*> ops_;
  std::map<const cases::Case*, std::vector<Series>> series_;
  Progress progress_;
};

class Tuner {
 public:
  explicit Tuner(const TuneOptions& options)
      : options_(options),
        sweep_(options),
        folder_(created(folder_of(options))),
        ledger_(ledger_path(folder_, sweep_.device()), machine_of(sweep_.device()), Ledger::Access::Append) {}

  int run() {
    for (const cases::Case* op : sweep_.ops()) tune_op(*op);
    Progress::say(fmt::format("To use the tables: export BATCHLAS_TUNED_DIR={}", absolute(folder_).string()));
    return failures_ == 0 ? 0 : 1;
  }

 private:
  static std::filesystem::path created(std::filesystem::path folder) {
    create_directories(folder);
    return folder;
  }

  /// Whether the ledger's cell is what timing it now would give.
  bool is_current(const Cell& cell, const Survey& routes) {
    const auto was_timed = [&](const select::Candidate* candidate) {
      return std::ranges::count(cell.entries, candidate->spelling, &select::Table::Entry::spelling) > 0;
    };
    const auto runnable = routes.runnable();
    return cell.sources == source_hash(cell.op, sweep_.device().is_gpu()) &&
           cell.software == ledger_.machine().software && (cell.tier == sweep_.tier().name || cell.tier == "full") &&
           passed_in(cell).size() == runnable.size() && std::ranges::all_of(runnable, was_timed);
  }

  void tune_op(const cases::Case& op) {
    const Scope& scope = options_.scope;
    TableUpdate update{.operation = &select::find_operation(op.name),
                       .device = sweep_.device().architecture(),
                       .machine = ledger_.machine().hardware + "; " + ledger_.machine().software,
                       .whole_grid = scope.orders.empty() && scope.batches.empty() && scope.variants.empty()};
    std::set<std::string> seen;
    int timed = 0;
    sweep_.run(op, [&](const cases::Problem& problem, const Survey& routes) {
      const Cell* cell = ledger_.find(op.name, routes.key());
      if (!seen.insert(routes.key()).second) return passed_in(*cell);
      if (options_.fresh || cell == nullptr || !is_current(*cell, routes)) {
        cell = &ledger_.append(sweep_.time(problem, routes));
        ++timed;
      }
      failures_ += cell->entries.size() - passed_in(*cell).size();
      return update.rows.emplace_back(row_of(*cell)).entries;
    });
    if ((op.*sweep_.tier().grid).orders.empty() && scope.orders.empty()) {
      if (!scope.ops.empty())
        Progress::say(fmt::format("{}: it has no grid, so it gets a table only with --n", op.name));
      return;
    }
    if (update.rows.empty())
      return Progress::say(fmt::format("{}: no cell has a route, so there is no table", op.name));
    Progress::say(fmt::format("{}: {} cells timed, {} from the ledger", update_table(folder_, update).string(), timed,
                              std::ssize(update.rows) - timed));
    // Ops that call this one are tuned over its new choices.
    change_setting("BATCHLAS_TUNED_DIR", folder_.string());
  }

  const TuneOptions& options_;
  Sweep sweep_;
  std::filesystem::path folder_;
  Ledger ledger_;
  std::size_t failures_ = 0;
};

/// Whether the cell still has no failure, and a route as fast as the ledger's best. Noise only ever slows a run down,
/// so a slow one is repeated.
bool holds(Sweep& sweep, const cases::Problem& problem, const Survey& routes, const Ranked& before, double tolerance) {
  Ranked now;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Cell cell = sweep.time(problem, routes);
    now = passed_in(cell);
    if (now.size() < cell.entries.size()) return false;
    if (now.front().ns <= before.front().ns * (1 + tolerance / 100)) return true;
  }
  Progress::say(fmt::format("SLOWER {}: {} {} ns, was {} {} ns", problem.describe(), now.front().spelling,
                            figure(now.front().ns), before.front().spelling, figure(before.front().ns)));
  return false;
}

}  // namespace

int tune(const TuneOptions& options) { return Tuner(options).run(); }

int gate(const TuneOptions& options) {
  Sweep sweep(options);
  const std::filesystem::path path = ledger_path(folder_of(options), sweep.device());
  const Ledger ledger(path, machine_of(sweep.device()), Ledger::Access::Read);
  int compared = 0;
  int worse = 0;
  for (const cases::Case* op : sweep.ops()) {
    sweep.run(*op, [&](const cases::Problem& problem, const Survey& routes) {
      const Cell* cell = ledger.find(op->name, routes.key());
      Ranked before = cell == nullptr ? Ranked() : passed_in(*cell);
      if (before.empty()) return before;
      ++compared;
      worse += holds(sweep, problem, routes, before, options.tolerance) ? 0 : 1;
      return before;
    });
  }
  if (compared == 0) {
    runtime::reject("{} has none of these cells for {}; run `batchlas tune` first", path.string(),
                    ledger.machine().hardware);
  }
  Progress::say(fmt::format("{} of {} cells fail, or are over {:g}% slower than in {}.", worse, compared,
                            options.tolerance, path.string()));
  return worse == 0 ? 0 : 1;
}

int list_stale(const TuneOptions& options) {
  std::vector<std::string> ops;
  for (const cases::Case* op : cases_of(options.scope)) ops.push_back(op->name);
  const bool in_effect = options.folder.empty();
  const auto lines = stale_tables(in_effect ? runtime::settings().tuned_dir : options.folder, in_effect, ops);
  for (const std::string& line : lines) fmt::print("{}\n", line);
  return lines.empty() ? 0 : 1;
}

}  // namespace batchlas::tools
