#include "select/choose.hh"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <map>
#include <mutex>
#include <tuple>
#include <unordered_map>

#include "batchlas/errors.hh"
#include "batchlas/settings.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"
#include "select/coverage.hh"

namespace batchlas::select {
namespace {

thread_local const Observer* newest_observer = nullptr;

std::string route_variable(std::string op) {
  for (char& letter : op) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return fmt::format("BATCHLAS_{}_ROUTE", op);
}

/// A route variable for an unknown op is no error, since it may be meant for another version of the library.
void warn_of_unknown_ops(const runtime::Settings& settings) {
  for (const auto& [op, route] : settings.routes) {
    try {
      find_operation(op);
    } catch (const std::invalid_argument& error) {
      runtime::warn_once(fmt::format("{} is ignored: {}", route_variable(op), error.what()));
    }
  }
}

/// Loads each table once for each reading of the settings.
const Ranking* shared_ranking(const Context& context, const Operation& operation) {
  using Identity = std::tuple<const runtime::Settings*, const Operation*, std::string>;
  static std::mutex mutex;
  static auto& loaded = *new std::map<Identity, std::unique_ptr<Ranking>>;
  const std::scoped_lock lock(mutex);
  const Identity identity{&context.settings(), &operation, context.device().architecture()};
  if (!loaded.contains(identity)) {
    warn_of_unknown_ops(context.settings());
    auto ranking = load_ranking(operation, context.device().is_gpu(), context.device().architecture(),
                                context.settings().tuned_dir);
    loaded[identity] = std::move(ranking);
  }
  return loaded[identity].get();
}

/// A queue's cache for one op. With it a call takes no lock to find its table, and a repeated call neither searches the
/// table nor parses its pin again.
class RouteCache {
 public:
  static RouteCache& of(const Context& context, const Operation& operation) {
    RouteCache& cache =
        context.queue().state().attachment<std::unordered_map<const Operation*, RouteCache>>()[&operation];
    if (cache.settings_ != &context.settings()) {
      cache.ranking_ = shared_ranking(context, operation);
      cache.settings_ = &context.settings();
      cache.rows_.clear();
    }
    return cache;
  }

  const Ranking* ranking() const { return ranking_; }

  const Ranking::Row* row(const Key& key, bool reproducible) {
    if (ranking_ == nullptr) return nullptr;
    if (rows_.size() >= most_keys) rows_.clear();
    const auto [known, is_new] = rows_.try_emplace(key);
    if (is_new) known->second = ranking_->nearest(key, reproducible);
    return known->second;
  }

  const std::vector<const Candidate*>& resolve(const Operation& operation, std::string_view pin, bool gpu) {
    if (pin_ != pin) {
      named_ = operation.resolve(pin, gpu);
      pin_ = pin;
    }
    return named_;
  }

 private:
  /// Large enough for the many shapes that one blocked driver calls an op with.
  static constexpr std::size_t most_keys = 512;

  const runtime::Settings* settings_ = nullptr;
  const Ranking* ranking_ = nullptr;
  std::map<Key, const Ranking::Row*> rows_;
  std::string pin_;
  std::vector<const Candidate*> named_;
};

class Selection {
 public:
  Selection(const Context& context, const Operation& operation, const void* call)
      : context_(context),
        operation_(operation),
        call_(call),
        key_(operation.key(call)),
        pin_(pin_of(context, operation)),
        cache_(RouteCache::of(context, operation)),
        ranking_(cache_.ranking()),
        row_(cache_.row(key_, context.reproducible())) {}

  /// Null if nothing can run.
  const Candidate* best() {
    if (pin_ == "native" || pin_ == "vendor") {
      const auto of_kind = [&](const Candidate& candidate) {
        return (candidate.family->kind == FamilyKind::Vendor) == (pin_ == "vendor");
      };
      // The family that has the pin's own name comes first, as it has no other spelling.
      const auto of_name = [&](const Candidate& candidate) { return candidate.family->name == pin_; };
      if (const Candidate* found = first_runnable(of_name)) return found;
      if (const Candidate* found = first_runnable(of_kind)) return found;
      runtime::warn_once(fmt::format("{}: no {} route can run a call that is pinned to one, so it is routed freely",
                                     operation_.name(), pin_));
    } else if (!pin_.empty()) {
      const auto& named = pinned_candidates();
      pin_binds_ = true;
      return first_runnable([&](const Candidate& candidate) { return std::ranges::count(named, &candidate) > 0; });
    }
    return first_runnable([&](const Candidate& candidate) { return !is_untried(candidate); });
  }

  Decision decision(const Candidate* chosen) const {
    Decision decision{.operation = &operation_,
                      .key = key_,
                      .device = context_.device().architecture(),
                      .depth = context_.callers().size(),
                      .dry = context_.dry(),
                      .pin = std::string(pin_),
                      .table = ranking_ == nullptr ? "" : ranking_->source(),
                      .row = row_ == nullptr ? "" : to_string(*row_->text),
                      .knob_row = knob_row_ == nullptr ? "" : to_string(*knob_row_->text),
                      .chosen = chosen};
    const auto judge = [&](const Candidate* candidate) {
      if (std::ranges::count(decision.verdicts, candidate, &Decision::Verdict::candidate) == 0) {
        decision.verdicts.push_back({candidate, refusal(*candidate)});
      }
    };
    if (row_ != nullptr) std::ranges::for_each(row_->candidates, judge);
    for (const Candidate& candidate : last_resort()) {
      if (chosen != nullptr && candidate.family == chosen->family) judge(chosen);
      judge(&candidate);
    }
    return decision;
  }

  [[noreturn]] void fail() const {
    std::string reasons;
    for (const auto& [candidate, refusal] : decision(nullptr).verdicts) {
      reasons += fmt::format("\n  {}: {}", candidate->spelling, refusal == nullptr ? "can run it" : refusal);
    }
    const std::string call = fmt::format("{} on {}", operation_.describe(key_), context_.device().name());
    if (!context_.settings().coverage_out.empty()) record_coverage(context_, operation_, key_, nullptr);
    if (pin_binds_) {
      runtime::reject("{}: the route '{}', pinned by {}, cannot run {}{}", operation_.name(), pin_, pin_source(), call,
                      reasons);
    }
    throw NoRouteError(fmt::format("{}: no route can run {}{}", operation_.name(), call, reasons));
  }

 private:
  std::string pin_source() const {
    return ScopedPin::find(operation_.name()) != nullptr ? "a scoped pin" : route_variable(operation_.name());
  }

  const std::vector<const Candidate*>& pinned_candidates() {
    try {
      return cache_.resolve(operation_, pin_, context_.device().is_gpu());
    } catch (const std::invalid_argument& error) {
      runtime::reject("{} ({} may also be auto or native)", error.what(), pin_source());
    }
  }

  Refusal refusal(const Candidate& candidate) const {
    if (context_.ragged() && !candidate.family->takes_ragged) return "it does not take ragged batches";
    if (candidate.family->kind == FamilyKind::Vendor && std::ranges::count(context_.callers(), &operation_) > 0)
      return "the op's own driver is calling, and its parts are native too";
    return candidate.family->can_run(context_, call_, candidate.knobs);
  }

  /// The vendor families of HIP and SYCL have never run on a GPU, and a borrowed table has timed another library. So
  /// only a pin or the device's own table chooses one. It is not refused, as the tuner must still time it.
  bool is_untried(const Candidate& candidate) const {
    const Backend backend = context_.device().backend();
    if (candidate.family->kind != FamilyKind::Vendor || (backend != Backend::HIP && backend != Backend::SYCL))
      return false;
    const std::string own_table = fmt::format(".{}.txt", context_.device().architecture());
    return row_ == nullptr || !runtime::fold(ranking_->source()).ends_with(own_table) ||
           std::ranges::count(row_->candidates, &candidate) == 0;
  }

  const std::vector<Candidate>& last_resort() const { return operation_.candidates(context_.device().is_gpu()); }

  const Candidate* first_runnable(const auto& allowed) {
    const auto usable = [&](const Candidate& candidate) { return allowed(candidate) && refusal(candidate) == nullptr; };
    if (row_ != nullptr) {
      for (const Candidate* candidate : row_->candidates) {
        if (usable(*candidate)) return candidate;
      }
    }
    const auto first = std::ranges::find_if(last_resort(), usable);
    if (first == last_resort().end()) return nullptr;
    std::vector<const Candidate*> variants;
    for (auto other = first + 1; other != last_resort().end() && other->family == first->family; ++other) {
      if (usable(*other)) variants.push_back(&*other);
    }
    if (variants.empty() || ranking_ == nullptr) return &*first;
    variants.push_back(&*first);
    // A thinned table names a family's best knobs in only some of its rows.
    knob_row_ = ranking_->nearest_naming(variants, key_, context_.reproducible());
    return knob_row_ == nullptr ? &*first : *std::ranges::find_first_of(knob_row_->candidates, variants);
  }

  const Context& context_;
  const Operation& operation_;
  const void* call_;
  Key key_;
  std::string_view pin_;
  bool pin_binds_ = false;
  RouteCache& cache_;
  const Ranking* ranking_;
  const Ranking::Row* row_;
  const Ranking::Row* knob_row_ = nullptr;
};

void print_trace(const Decision& decision) {
  const auto spelling = [](const Candidate* candidate) { return candidate == nullptr ? "none" : candidate->spelling; };
  fmt::print(stderr, "batchlas: {:{}}{} {} on {} -> {}{}; runner-up {}; {}\n", "", 2 * decision.depth,
             decision.operation->name(), decision.operation->describe(decision.key), decision.device,
             spelling(decision.chosen), decision.pin.empty() ? "" : fmt::format(" (pinned to {})", decision.pin),
             spelling(decision.runner_up()),
             decision.row.empty() ? "no table" : fmt::format("{}: {}", decision.table, decision.row));
}

}  // namespace

std::string_view pin_of(const Context& context, const Operation& operation) {
  if (std::ranges::count(context.callers(), &operation) > 0) return {};
  const std::string* route = ScopedPin::find(operation.name());
  const auto& routes = context.settings().routes;
  if (const auto found = routes.find(operation.name()); route == nullptr && found != routes.end())
    route = &found->second;
  return route == nullptr || *route == "auto" ? std::string_view() : *route;
}

const Candidate& choose(const Context& context, const Operation& operation, const void* call) {
  Selection selection(context, operation, call);
  const Candidate* chosen = selection.best();
  const bool trace = context.settings().select_trace && !context.dry();
  if (trace || newest_observer != nullptr) {
    const Decision decision = selection.decision(chosen);
    if (trace) print_trace(decision);
    if (newest_observer != nullptr) (*newest_observer)(decision);
  }
  if (chosen == nullptr) selection.fail();
  return *chosen;
}

const Candidate* Decision::runner_up() const {
  for (const auto& [candidate, refusal] : verdicts) {
    if (candidate != chosen && refusal == nullptr) return candidate;
  }
  return nullptr;
}

Observer::Observer(std::function<void(const Decision&)> callback)
    : callback_(std::move(callback)), older_(std::exchange(newest_observer, this)) {}

Observer::~Observer() { newest_observer = older_; }

}  // namespace batchlas::select
