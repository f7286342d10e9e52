// `batchlas tune --audit`: how near the automatic choice is to the best candidate, on calls that were never tuned.
#include <algorithm>
#include <cmath>
#include <random>

#include "commands.hh"
#include "progress.hh"
#include "runtime/text.hh"
#include "tune/contest.hh"
#include "tune/grid.hh"

namespace batchlas::tools {
namespace {

constexpr Effort effort{.least_rounds = 7, .most_rounds = 21, .seconds = 0.03, .hopeless = 1.5, .items = 8};
constexpr int64_t least_batch = 16;
constexpr double wanted_share = 0.95;

/// Draws the same calls from the same seed with any standard library.
class RandomCalls {
 public:
  RandomCalls(const TuneOptions& options, const Queue& queue)
      : scope_(options.scope), tier_(Tier::named(options.tier)), queue_(queue), engine_(options.seed) {}

  /// One that is on no row of its table, and that some route can run.
  cases::Problem next() {
    for (int draw = 0; draw < 1000; ++draw) {
      const cases::Case& op = *one_of(cases_of(scope_));
      if ((op.*tier_.grid).orders.empty()) continue;
      cases::Problem problem = any_call(op);
      const Survey routes = survey(queue_, problem);
      if (routes.chosen() != nullptr && !is_on_row(routes)) return problem;
    }
    runtime::reject("none of these calls has a route and is off the grid");
  }

 private:
  template <class T>
  T one_of(const std::vector<T>& values) {
    return values[engine_() % values.size()];
  }

  /// The order is uniform up to the grid's last, and the batch uniform in its logarithm up to a full one.
  cases::Problem any_call(const cases::Case& op) {
    const cases::TuningGrid& grid = op.*tier_.grid;
    const DType type =
        one_of(types_of(scope_, queue_.device(), {std::begin(cases::scalar_types), std::end(cases::scalar_types)}));
    const int64_t n = one_of(orders_of(scope_, {1 + static_cast<int64_t>(engine_() % std::ranges::max(grid.orders))}));
    cases::Problem problem(op, type, n, 1, one_of(variants_of(scope_, op, grid.variants)));
    const int64_t full = tier_.saturating_batch(queue_.device(), problem);
    const double span = std::max(1.0, static_cast<double>(full) / least_batch);
    const double batch = least_batch * std::pow(span, static_cast<double>(engine_()) * 0x1p-64);
    problem.batch = one_of(batches_of(scope_, {std::llround(batch)}));
    if (problem.batch == full_batch) problem.batch = full;
    return problem;
  }

  static bool is_on_row(const Survey& routes) {
    const std::string key = routes.key();
    const auto value = [](std::string_view pair) { return runtime::split(pair, '=').back(); };
    const auto row = runtime::words(runtime::split(routes.decisions.front().row, '|').front());
    return std::ranges::equal(runtime::words(key), row, {}, value);
  }

  const Scope& scope_;
  const Tier& tier_;
  Queue queue_;
  std::mt19937_64 engine_;
};

}  // namespace

int audit(const TuneOptions& options) {
  if (!options.folder.empty()) change_setting("BATCHLAS_TUNED_DIR", options.folder);
  Contest contest(open_queue(options.scope));
  RandomCalls calls(options, contest.queue());
  Progress progress;
  progress.expect(options.calls);
  int good = 0;
  int contested = 0;
  std::vector<double> factors;
  for (int call = 0; call < options.calls; ++call) {
    const cases::Problem problem = calls.next();
    const Survey routes = survey(contest.queue(), problem);
    const std::vector<Outcome> outcomes = contest.run(problem, {problem.describe(), problem.n}, routes.runnable(),
                                                      effort, Contest::Spares::Vendors, {}, routes.chosen());
    const Outcome& chosen = *std::ranges::find(outcomes, routes.chosen()->spelling, &Outcome::name);
    contested += outcomes.size() > 1 ? 1 : 0;
    if (!chosen.passed()) {
      Progress::say(fmt::format("FAILED {}: {}: {}", problem.describe(), chosen.name, chosen.failure));
    } else if (const Outcome& best = *fastest(outcomes);
               factors.emplace_back(chosen.ns / best.ns) <= 1 + options.tolerance / 100) {
      ++good;
    } else {
      Progress::say(fmt::format("{}: {} takes {}x as long as {}", problem.describe(), chosen.name,
                                figure(factors.back()), best.name));
    }
    progress.advance(problem.describe());
  }

  Progress::say(
      fmt::format("The automatic choice is within {:g}% of the best candidate on {} of {} calls ({:.1f}%); {} had more "
                  "than one candidate.",
                  options.tolerance, good, options.calls, 100.0 * good / options.calls, contested));
  if (factors.empty()) return 1;
  double logarithms = 0;
  for (const double factor : factors) logarithms += std::log(factor);
  fmt::print("It takes {:.3f} times as long in the geometric mean, and at worst {:.2f} times.\n",
             std::exp(logarithms / static_cast<double>(factors.size())), std::ranges::max(factors));
  return std::ssize(factors) == options.calls && good >= wanted_share * options.calls ? 0 : 1;
}

}  // namespace batchlas::tools
