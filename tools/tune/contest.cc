#include "tune/contest.hh"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace batchlas::tools {
namespace {

/// A run this short is made whatever its prospects.
constexpr double cheap_seconds = 5e-4;
/// A run this long is made only once.
constexpr double slow_seconds = 0.01;
constexpr double far_behind = 2.5;
/// A vendor's route is tried on batches this many times larger each, before it is trusted with a large one.
constexpr int64_t scouting_step = 16;

constexpr Effort glance{.least_rounds = 1, .most_rounds = 1, .seconds = 0, .hopeless = 1, .items = 2};

struct Point {
  int64_t x;
  double seconds;
};

/// The power law through the last two points, damped and no steeper than `steepest`.
double extrapolated(const std::vector<Point>& points, int64_t x, double steepest, double damping) {
  if (points.size() < 2) return points.empty() ? 0 : points.back().seconds;
  const auto ratio = [](int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); };
  const Point& last = points.back();
  const Point& before = points[points.size() - 2];
  const double power = std::log(last.seconds / before.seconds) / std::log(ratio(last.x, before.x));
  return last.seconds * std::pow(ratio(x, last.x), damping * std::clamp(power, 0.0, steepest));
}

bool competes(const select::Candidate& route, const select::Candidate* rival) {
  return rival != &route && (is_native(rival) || !is_native(&route));
}

}  // namespace

double Forecast::seconds(int64_t size, int64_t batch) const {
  std::vector<Point> by_size;
  double own = 0;
  for (const auto& [timed_size, times] : times_) {
    if (timed_size > size) break;
    std::vector<Point> by_batch;
    for (const auto& [timed_batch, seconds] : times) {
      if (timed_batch <= batch) by_batch.push_back({timed_batch, seconds});
    }
    if (by_batch.empty()) continue;
    const double estimate = extrapolated(by_batch, batch, 1, 1);
    if (timed_size == size && (by_batch.size() > 1 || by_batch.back().x == batch)) return estimate;
    if (timed_size == size) {
      own = estimate;
    } else {
      by_size.push_back({timed_size, estimate});
    }
  }
  // One step up in a route's time must not rule it out for good.
  return std::max(own, extrapolated(by_size, size, 3, 0.85));
}

int64_t Forecast::largest_batch(int64_t size) const {
  int64_t largest = 0;
  for (const auto& [timed_size, times] : times_) {
    if (timed_size <= size) largest = std::max(largest, times.rbegin()->first);
  }
  return largest;
}

Place Place::by_order(const cases::Problem& problem) {
  cases::Problem any = problem;
  any.n = any.batch = 0;
  return {any.describe(), problem.n};
}

void Contest::record(const Place& place, int64_t batch, const select::Table::Entry& entry) {
  forecasts_[{place.series, entry.spelling}].record(place.size, batch, 1e-9 * entry.ns * static_cast<double>(batch));
}

double Contest::forecast(const Place& place, int64_t batch, const select::Candidate& route) const {
  const auto found = forecasts_.find({place.series, route.spelling});
  return found == forecasts_.end() ? 0 : found->second.seconds(place.size, batch);
}

bool Contest::is_far_behind(const Place& place, int64_t batch, const select::Candidate& route,
                            const Routes& rivals) const {
  const double seconds = forecast(place, batch, route);
  return seconds > cheap_seconds && std::ranges::any_of(rivals, [&](const select::Candidate* rival) {
           return competes(route, rival) && seconds > far_behind * forecast(place, batch, *rival);
         });
}

std::vector<Outcome> Contest::run(const cases::Problem& problem, const Place& place, const Routes& routes,
                                  const Effort& effort, Spares spares, const Routes& rivals,
                                  const select::Candidate* favoured) {
  Routes field = rivals;
  field.insert(field.end(), routes.begin(), routes.end());
  Routes first;
  Routes doubtful;
  std::vector<Outcome> outcomes;
  for (const select::Candidate* route : routes) {
    const bool may_spare = route != favoured && (spares == Spares::Any || !is_native(route));
    if (const auto failure = may_spare && !is_native(route) ? scout(problem, place, *route) : std::nullopt) {
      outcomes.push_back(*failure);
      continue;
    }
    (may_spare && is_far_behind(place, problem.batch, *route, field) ? doubtful : first).push_back(route);
  }
  std::optional<cases::Instance> instance;
  Routes timed = rivals;
  const auto race_all = [&](const Routes& entrants) {
    if (entrants.empty()) return;
    if (!instance) instance.emplace(queue(), problem, 1, cases::Care::Quick);
    race_on(*instance, place, entrants, effort, outcomes);
    std::ranges::copy_if(entrants, std::back_inserter(timed), [&](const select::Candidate* route) {
      return std::ranges::find(outcomes, route->spelling, &Outcome::name)->passed();
    });
  };
  race_all(first);
  // The others are now judged against measured times, the most promising first.
  std::ranges::stable_sort(doubtful, {}, [&](const auto* route) { return forecast(place, problem.batch, *route); });
  for (const select::Candidate* route : doubtful) {
    if (!is_far_behind(place, problem.batch, *route, timed)) race_all({route});
  }
  return outcomes;
}

void Contest::race_on(cases::Instance& instance, const Place& place, const Routes& routes, const Effort& effort,
                      std::vector<Outcome>& outcomes) {
  const int64_t batch = instance.problem().batch;
  std::vector<Arm> arms;
  for (const select::Candidate* route : routes) {
    Arm& arm = arms.emplace_back(pinned_arm(instance, route->spelling));
    // A first run that takes far longer than was forecast may have loaded a kernel.
    if (const double seconds = forecast(place, batch, *route); seconds > slow_seconds && effort.hurries)
      arm.once_below = 4 * seconds;
  }
  for (Outcome& outcome : race(stopwatch_, arms, effort)) {
    // A vendor may load a kernel during any run, and that time would rule its route out of all larger cells.
    const double seconds = 1e-9 * outcome.ns * static_cast<double>(batch);
    const select::Candidate* route = *std::ranges::find(routes, outcome.name, &select::Candidate::spelling);
    if (!is_native(route) && seconds > slow_seconds && seconds < 1 && seconds > 20 * forecast(place, batch, *route))
      outcome = race(stopwatch_, {pinned_arm(instance, outcome.name)}, glance).front();
    if (outcome.passed()) record(place, batch, {outcome.name, outcome.ns});
    outcomes.push_back(std::move(outcome));
  }
}

std::optional<Outcome> Contest::scout(const cases::Problem& problem, const Place& place,
                                      const select::Candidate& route) {
  const int64_t known = forecasts_[{place.series, route.spelling}].largest_batch(place.size);
  if (known * scouting_step >= problem.batch) return {};
  cases::Problem smaller = problem;
  for (smaller.batch = 2; smaller.batch * scouting_step <= problem.batch; smaller.batch *= scouting_step) {
    if (forecast(place, problem.batch, route) > slow_seconds) break;
    if (smaller.batch <= known) continue;
    cases::Instance instance(queue(), smaller, 1, cases::Care::Quick);
    std::vector<Outcome> outcomes;
    race_on(instance, place, {&route}, glance, outcomes);
    if (!outcomes.front().passed()) return outcomes.front();
  }
  return {};
}

}  // namespace batchlas::tools
