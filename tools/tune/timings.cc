#include "tune/timings.hh"

#include <algorithm>

#include "progress.hh"
#include "runtime/text.hh"
#include "select/ranking.hh"

namespace batchlas::tools {
namespace {

using Entry = select::Table::Entry;

std::filesystem::path created(std::filesystem::path folder) {
  create_directories(folder);
  return folder;
}

bool names(const Ranked& entries, const select::Candidate* route) {
  return std::ranges::count(entries, route->spelling, &Entry::spelling) > 0;
}

}  // namespace

Queue queue_to_tune(const Scope& scope) {
  Queue queue = open_queue(scope);
  if (queue.backend() == Backend::Emulator) runtime::reject("the emulator's speed means nothing, so it is not tuned");
  return queue;
}

Ranked passed_in(Ranked entries) {
  std::erase_if(entries, [](const Entry& entry) { return entry.ns == 0; });
  return entries;
}

Ranked runnable_in(const Ledger::Cell& cell, const Survey& routes, const Ledger& ledger, bool gpu) {
  const select::Operation& operation = select::find_operation(cell.op);
  const Routes runnable = routes.runnable();
  Ranked entries;
  for (const Entry& entry : cell.entries) {
    const Routes named = operation.named_by(entry.spelling, gpu);
    if (named.empty()) select::warn_of_unknown_route(operation, gpu, entry.spelling, ledger.path().string());
    if (std::ranges::count(runnable, entry.spelling, &select::Candidate::spelling) > 0) entries.push_back(entry);
  }
  return passed_in(entries);
}

Ranked ranked(const cases::Problem& problem, const std::vector<Outcome>& outcomes, Ranked known) {
  for (const Outcome& outcome : outcomes) {
    known.push_back({outcome.name, outcome.ns});
    if (!outcome.passed())
      Progress::say(fmt::format("FAILED {}: {}: {}", problem.describe(), outcome.name, outcome.failure));
  }
  std::ranges::stable_sort(known, {}, [](const Entry& entry) { return std::pair(entry.ns == 0, entry.ns); });
  return known;
}

Timings::Timings(const TuneOptions& options)
    : fresh_(options.fresh),
      tier_(Tier::named(options.tier)),
      contest_(queue_to_tune(options.scope)),
      folder_(created(tuning_folder(options.folder))),
      ledger_(Ledger::path_in(folder_, device()), machine_of(device()), Ledger::Access::Append) {}

/// The ledger's cell, if it was timed with today's compiler and libraries and at least as carefully; or null.
const Ledger::Cell* Timings::reusable(const std::string& op, const std::string& key) const {
  const Ledger::Cell* cell = ledger_.find(op, key);
  if (fresh_ || cell == nullptr) return nullptr;
  const bool careful = cell->tier == tier_.name || cell->tier == "full";
  return careful && same_dependencies(cell->software, ledger_.machine().software) ? cell : nullptr;
}

Ranked Timings::rank(const cases::Problem& problem, const Place& place, const Survey& routes, const Routes& wanted,
                     Contest::Spares spares) {
  const bool gpu = device().is_gpu();
  Ledger::Cell cell{.op = problem.op().name, .key = routes.key(), .tier = tier_.name};
  const Ledger::Cell* old = reusable(cell.op, cell.key);
  const Ranked stored = old == nullptr ? Ranked() : runnable_in(*old, routes, ledger_, gpu);
  // Records the revisions under the route, and returns whether the ledger's time was taken at those.
  const auto note_revisions = [&](const select::Candidate& route) {
    bool current = old != nullptr;
    for (const auto& [operation, family] : families_under(queue(), problem, route)) {
      cell.revisions.add(*operation, gpu);
      current = current && old->revisions.holds(*operation, *family);
    }
    return current;
  };
  const Routes runnable = routes.runnable();
  const auto route_of = [&](const std::string& name) {
    return *std::ranges::find(runnable, name, &select::Candidate::spelling);
  };
  Routes known;
  for (const Entry& entry : stored) {
    if (!note_revisions(*route_of(entry.spelling))) continue;
    known.push_back(route_of(entry.spelling));
    contest_.record(place, problem.batch, cell.entries.emplace_back(entry));
  }
  Routes due = wanted;
  std::erase_if(due, [&](const select::Candidate* route) { return names(cell.entries, route); });
  Effort effort = tier_.effort_on(device());
  effort.hurries = effort.hurries && spares == Contest::Spares::Any;
  const std::vector<Outcome> outcomes = contest_.run(problem, place, due, effort, spares, known);
  if (outcomes.empty()) return cell.entries;
  ++timed_;
  for (const Outcome& outcome : outcomes) note_revisions(*route_of(outcome.name));
  cell.entries = ranked(problem, outcomes, cell.entries);
  Ranked passed = passed_in(cell.entries);
  failures_ += cell.entries.size() - passed.size();
  ledger_.append(std::move(cell));
  return passed;
}

TableUpdate Timings::blank_update(const cases::Case& op) {
  return {
      .operation = &select::find_operation(op.name), .device = device().architecture(), .machine = ledger_.machine()};
}

std::filesystem::path Timings::write(const TableUpdate& update) const {
  std::filesystem::path path = update_table(folder_, update);
  change_setting("BATCHLAS_TUNED_DIR", folder_.string());
  return path;
}

void add_row(TableUpdate& update, const Survey& routes, const Ranked& entries) {
  const RowKey& key = update.rows.emplace_back(key_words(routes.key()), entries).key;
  for (const select::Candidate* route : routes.runnable()) {
    if (!names(entries, route)) update.notes[key].untimed.push_back(route->spelling);
  }
}

}  // namespace batchlas::tools
