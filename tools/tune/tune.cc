// `batchlas tune` and its gate.
#include <algorithm>
#include <map>

#include "batchlas/settings.hh"
#include "commands.hh"
#include "progress.hh"
#include "runtime/text.hh"
#include "tune/extension.hh"
#include "tune/timings.hh"

namespace batchlas::tools {
namespace {

using Clock = Extension::Clock;

Clock::time_point after(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

/// An op comes after those that it calls.
std::vector<const cases::Case*> ops_in_order(const Scope& scope) {
  std::vector<const cases::Case*> ops = cases_of(scope);
  std::ranges::stable_sort(ops, {}, &cases::Case::level);
  return ops;
}

/// The way through the cells of the grids that tuning and the gate share.
class Sweep {
 public:
  /// Returns the cell's ranking, which steers the refinement.
  using Visit = std::function<Ranked(const cases::Problem&, const Survey&)>;

  Sweep(const TuneOptions& options, Queue& queue, const std::vector<const cases::Case*>& ops)
      : tier_(Tier::named(options.tier)), queue_(queue) {
    std::size_t steps = 0;
    for (const cases::Case* op : ops) {
      for (const Series& series : series_[op] = series_of(*op, tier_, options.scope, queue.device(), options.dense))
        steps += series.orders.size();
    }
    progress_.expect(steps);
  }

  void run(const cases::Case& op, const Visit& visit) {
    const ScopedPin unpinned(op.name, "auto");
    for (const Series& series : series_.at(&op)) run(series, visit);
  }

 private:
  void run(const Series& series, const Visit& visit) {
    const auto time = [&](int64_t n) {
      Ranked entries;
      const auto problem = series.at(n, tier_, queue_.device());
      if (problem) {
        const Survey routes = survey(queue_, *problem);
        if (!routes.runnable().empty()) entries = visit(*problem, routes);
      }
      if (std::ranges::count(series.orders, n) > 0)
        progress_.advance(problem ? problem->describe() : series.problem.op().name);
      return entries;
    };
    const auto can_run = [&](int64_t n, const std::string& route) {
      const auto problem = series.at(n, tier_, queue_.device());
      return problem &&
             std::ranges::count(survey(queue_, *problem).runnable(), route, &select::Candidate::spelling) > 0;
    };
    walk(series.orders, tier_, time, can_run);
  }

  const Tier& tier_;
  Queue& queue_;
  std::map<const cases::Case*, std::vector<Series>> series_;
  Progress progress_;
};

class Tuner {
 public:
  explicit Tuner(const TuneOptions& options) : options_(options), ops_(ops_in_order(options.scope)), timings_(options) {
    if (options.extend && !is_whole_grid())
      runtime::reject("--extend has its own grid, and takes no --n, --batch or --set");
  }

  int run() {
    const Clock::time_point start = Clock::now();
    // A table that only has the ladders' rows would serve most calls badly.
    std::vector<const cases::Case*> gridded = ops_;
    std::erase_if(gridded, [&](const cases::Case* op) {
      return options_.extend && !table_to_update(timings_.folder(), timings_.blank_update(*op)).table.rows.empty();
    });
    Sweep sweep(options_, timings_.queue(), gridded);
    for (const cases::Case* op : gridded) tune_grid(sweep, *op);
    if (is_whole_grid()) extend(options_.extend ? start : Clock::now());
    Progress::say(fmt::format("To use the tables: export BATCHLAS_TUNED_DIR={}", absolute(timings_.folder()).string()));
    return timings_.failures() == 0 ? 0 : 1;
  }

 private:
  bool is_whole_grid() const {
    const Scope& scope = options_.scope;
    return scope.orders.empty() && scope.batches.empty() && scope.variants.empty();
  }

  void tune_grid(Sweep& sweep, const cases::Case& op) {
    const Scope& scope = options_.scope;
    TableUpdate update = timings_.blank_update(op);
    update.whole_grid = is_whole_grid();
    std::map<std::string, Ranked> cells;
    const int timed_before = timings_.timed();
    sweep.run(op, [&](const cases::Problem& problem, const Survey& routes) {
      if (!problem.shared.empty()) runtime::reject("{}: tables have no rows for a shared operand", op.name);
      const auto [cell, is_new] = cells.try_emplace(routes.key());
      if (is_new) {
        cell->second =
            timings_.rank(problem, Place::by_order(problem), routes, routes.runnable(), Contest::Spares::Vendors);
        add_row(update, routes, cell->second);
        if (!update.whole_grid && problem.batch >= timings_.tier().full_batch(timings_.device(), problem))
          update.notes[update.rows.back().key].full = true;
      }
      return cell->second;
    });
    if ((op.*timings_.tier().grid).orders.empty() && scope.orders.empty()) {
      if (!scope.ops.empty())
        Progress::say(fmt::format("{}: it has no grid, so it gets a table only with --n", op.name));
      return;
    }
    if (update.rows.empty())
      return Progress::say(fmt::format("{}: no cell has a route, so there is no table", op.name));
    const int timed = timings_.timed() - timed_before;
    Progress::say(fmt::format("{}: {} cells timed, {} from the ledger", timings_.write(update).string(), timed,
                              std::ssize(update.rows) - timed));
  }

  /// Each op in turn has its share of the time that is left, and what it leaves goes to the others.
  void extend(Clock::time_point start) {
    const auto types =
        types_of(options_.scope, timings_.device(), {std::begin(cases::scalar_types), std::end(cases::scalar_types)});
    std::deque<std::pair<Extension, double>> extensions;
    double seconds = 0;
    for (const cases::Case* op : ops_) {
      const bool has_choice = select::find_operation(op->name).candidates(timings_.device().is_gpu()).size() > 1;
      if (!has_choice || ladders_of(*op).empty()) continue;
      extensions.emplace_back(Extension(timings_, *op, types), worth_of(*op));
      seconds += worth_of(*op) * timings_.tier().extension_seconds;
    }
    const Clock::time_point end = after(options_.seconds > 0 ? options_.seconds : seconds) - (Clock::now() - start);
    for (const auto stage : {Extension::Small, Extension::Large, Extension::Optional}) {
      const auto waiting_worth = [&](auto from) {
        double sum = 0;
        for (; from != extensions.end(); ++from) sum += from->first.has_work(stage) ? from->second : 0;
        return sum;
      };
      while (waiting_worth(extensions.begin()) > 0 && Clock::now() < end) {
        for (auto next = extensions.begin(); next != extensions.end(); ++next) {
          if (!next->first.has_work(stage)) continue;
          const std::chrono::duration<double> left = end - Clock::now();
          next->first.run(stage, after(left.count() * next->second / waiting_worth(next)));
        }
      }
    }
    for (const auto& [extension, worth] : extensions) Progress::say(extension.summary());
  }

  const TuneOptions& options_;
  std::vector<const cases::Case*> ops_;
  Timings timings_;
};

/// Whether the cell still has no failure, and a route as fast as the ledger's best. Noise only ever slows a run down,
/// so a slow one is repeated.
bool holds(Contest& contest, const cases::Problem& problem, const Survey& routes, const Ranked& before,
           const TuneOptions& options) {
  const Effort effort = Tier::named(options.tier).effort_on(contest.queue().device());
  Ranked now;
  for (int attempt = 0; attempt < 3; ++attempt) {
    now = ranked(problem,
                 contest.run(problem, Place::by_order(problem), routes.runnable(), effort, Contest::Spares::Vendors));
    if (now.back().ns == 0) return false;
    if (now.front().ns <= before.front().ns * (1 + options.tolerance / 100)) return true;
  }
  Progress::say(fmt::format("SLOWER {}: {} {} ns, was {} {} ns", problem.describe(), now.front().spelling,
                            figure(now.front().ns), before.front().spelling, figure(before.front().ns)));
  return false;
}

}  // namespace

int tune(const TuneOptions& options) { return Tuner(options).run(); }

int gate(const TuneOptions& options) {
  Contest contest(queue_to_tune(options.scope));
  const Device& device = contest.queue().device();
  const auto ops = ops_in_order(options.scope);
  Sweep sweep(options, contest.queue(), ops);
  const std::filesystem::path path = Ledger::path_in(tuning_folder(options.folder), device);
  const Ledger ledger(path, machine_of(device), Ledger::Access::Read);
  int compared = 0;
  int worse = 0;
  for (const cases::Case* op : ops) {
    sweep.run(*op, [&](const cases::Problem& problem, const Survey& routes) {
      const Ledger::Cell* cell = ledger.find(op->name, routes.key());
      Ranked before = cell == nullptr ? Ranked() : runnable_in(*cell, routes, ledger, device.is_gpu());
      if (before.empty()) return before;
      ++compared;
      worse += holds(contest, problem, routes, before, options) ? 0 : 1;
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
