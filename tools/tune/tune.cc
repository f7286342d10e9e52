// `batchlas tune` and its gate.
#include <algorithm>
#include <map>

#include "batchlas/settings.hh"
#include "commands.hh"
#include "progress.hh"
#include "runtime/text.hh"
#include "tune/grid.hh"
#include "tune/ledger.hh"
#include "tune/table_files.hh"

namespace batchlas::tools {
namespace {

using Cell = Ledger::Cell;
using Routes = std::vector<const select::Candidate*>;

Ranked passed_in(Ranked entries) {
  std::erase_if(entries, [](const select::Table::Entry& entry) { return entry.ns == 0; });
  return entries;
}

/// The cell's entries for routes that can run it now.
Ranked runnable_in(const Cell& cell, const Survey& routes, const Ledger& ledger, bool gpu) {
  const select::Operation& operation = select::find_operation(cell.op);
  const Routes runnable = routes.runnable();
  Ranked entries;
  for (const select::Table::Entry& entry : cell.entries) {
    const Routes named = operation.named_by(entry.spelling, gpu);
    if (named.empty()) select::warn_of_unknown_route(operation, gpu, entry.spelling, ledger.path().string());
    if (std::ranges::count(runnable, entry.spelling, &select::Candidate::spelling) > 0) entries.push_back(entry);
  }
  return entries;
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

  Queue& queue() { return stopwatch_.queue(); }

  /// Verifies and times the routes, reports those that fail, and ranks them among the `known` ones with failures last.
  Ranked time(const cases::Problem& problem, const Routes& routes, Ranked known = {}) {
    // A GPU's times vary less.
    Effort effort = tier_.effort;
    if (device().is_gpu()) effort.seconds /= 2;
    for (const Outcome& outcome : race_routes(stopwatch_, problem, routes, effort)) {
      known.push_back({outcome.name, outcome.ns});
      if (!outcome.passed())
        Progress::say(fmt::format("FAILED {}: {}: {}", problem.describe(), outcome.name, outcome.failure));
    }
    std::ranges::stable_sort(known, {}, [](const auto& entry) { return std::pair(entry.ns == 0, entry.ns); });
    return known;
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
        folder_(created(tuning_folder(options.folder))),
        ledger_(Ledger::path_in(folder_, sweep_.device()), machine_of(sweep_.device()), Ledger::Access::Append) {}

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

  /// The ledger's cell, if it was timed with today's compiler and libraries and at least as carefully; or null.
  const Cell* reusable(const std::string& op, const std::string& key) const {
    const Cell* cell = ledger_.find(op, key);
    if (options_.fresh || cell == nullptr) return nullptr;
    const bool careful = cell->tier == sweep_.tier().name || cell->tier == "full";
    return careful && same_dependencies(cell->software, ledger_.machine().software) ? cell : nullptr;
  }

  /// The cell's ranking. A route is timed unless the ledger has its time, at today's revision of every family that it
  /// reaches.
  Ranked rank(const cases::Problem& problem, const Survey& routes) {
    const bool gpu = sweep_.device().is_gpu();
    Cell cell{.op = problem.op().name, .key = routes.key(), .tier = sweep_.tier().name};
    const Cell* old = reusable(cell.op, cell.key);
    if (old != nullptr) cell.entries = passed_in(runnable_in(*old, routes, ledger_, gpu));
    Routes due;
    for (const select::Candidate* route : routes.runnable()) {
      const auto is_route = [&](const select::Table::Entry& entry) { return entry.spelling == route->spelling; };
      for (const auto& [operation, family] : families_under(sweep_.queue(), problem, *route)) {
        cell.revisions.add(*operation, gpu);
        if (old != nullptr && !old->revisions.holds(*operation, *family)) std::erase_if(cell.entries, is_route);
      }
      if (std::ranges::none_of(cell.entries, is_route)) due.push_back(route);
    }
    if (due.empty()) return cell.entries;
    ++timed_;
    cell.entries = sweep_.time(problem, due, cell.entries);
    Ranked passed = passed_in(cell.entries);
    failures_ += cell.entries.size() - passed.size();
    ledger_.append(std::move(cell));
    return passed;
  }

  void tune_op(const cases::Case& op) {
    const Scope& scope = options_.scope;
    TableUpdate update{.operation = &select::find_operation(op.name),
                       .device = sweep_.device().architecture(),
                       .machine = ledger_.machine().hardware + "; " + ledger_.machine().software,
                       .whole_grid = scope.orders.empty() && scope.batches.empty() && scope.variants.empty()};
    std::map<std::string, Ranked> ranked;
    timed_ = 0;
    sweep_.run(op, [&](const cases::Problem& problem, const Survey& routes) {
      const auto [cell, is_new] = ranked.try_emplace(routes.key());
      if (is_new) update.rows.push_back({key_words(cell->first), cell->second = rank(problem, routes)});
      return cell->second;
    });
    if ((op.*sweep_.tier().grid).orders.empty() && scope.orders.empty()) {
      if (!scope.ops.empty())
        Progress::say(fmt::format("{}: it has no grid, so it gets a table only with --n", op.name));
      return;
    }
    if (update.rows.empty())
      return Progress::say(fmt::format("{}: no cell has a route, so there is no table", op.name));
    Progress::say(fmt::format("{}: {} cells timed, {} from the ledger", update_table(folder_, update).string(), timed_,
                              std::ssize(update.rows) - timed_));
    // Ops that call this one are tuned over its new choices.
    change_setting("BATCHLAS_TUNED_DIR", folder_.string());
  }

  const TuneOptions& options_;
  Sweep sweep_;
  std::filesystem::path folder_;
  Ledger ledger_;
  std::size_t failures_ = 0;
  int timed_ = 0;  ///< Cells of the op in hand.
};

/// Whether the cell still has no failure, and a route as fast as the ledger's best. Noise only ever slows a run down,
/// so a slow one is repeated.
bool holds(Sweep& sweep, const cases::Problem& problem, const Survey& routes, const Ranked& before, double tolerance) {
  const Routes runnable = routes.runnable();
  Ranked now;
  for (int attempt = 0; attempt < 3; ++attempt) {
    now = passed_in(sweep.time(problem, runnable));
    if (now.size() < runnable.size()) return false;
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
  const std::filesystem::path path = Ledger::path_in(tuning_folder(options.folder), sweep.device());
  const Ledger ledger(path, machine_of(sweep.device()), Ledger::Access::Read);
  int compared = 0;
  int worse = 0;
  for (const cases::Case* op : sweep.ops()) {
    sweep.run(*op, [&](const cases::Problem& problem, const Survey& routes) {
      const Cell* cell = ledger.find(op->name, routes.key());
      Ranked before =
          cell == nullptr ? Ranked() : passed_in(runnable_in(*cell, routes, ledger, sweep.device().is_gpu()));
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

}  // namespace batchlas::tools
