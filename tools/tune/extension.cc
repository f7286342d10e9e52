#include "tune/extension.hh"

#include <algorithm>
#include <cmath>

#include "batchlas/settings.hh"
#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

constexpr int64_t batch_step = 16;
constexpr int64_t most_elements = int64_t{1} << 24;
/// A new route must be this much faster than a row's to take its place.
constexpr double clear_win = 1.05;
/// A size or a batch is added between two others if the choice for one is this much slower at the other.
constexpr double worth_refining = 1.3;
/// The table is written this often, so that a driver's parts are chosen from the rows before it.
constexpr std::chrono::milliseconds writing_interval{500};

int64_t elements_in(const cases::Problem& problem) {
  int64_t most = 0;
  for (const cases::Operand& operand : cases::Operands(problem)) most = std::max(most, operand.rows * operand.cols);
  return most;
}

/// The largest items are the dearest to make, time and check.
Extension::Stage stage_of(const Ladder& ladder, int64_t elements, const Device& device) {
  if (!ladder.essential || elements > (device.is_gpu() ? 1 << 22 : 1 << 21)) return Extension::Optional;
  return elements <= 1 << 18 ? Extension::Small : Extension::Large;
}

int64_t midway(int64_t low, int64_t high) {
  return std::llround(std::sqrt(static_cast<double>(low) * static_cast<double>(high)));
}

/// A route that was spared in one of the cells counts as far slower there.
bool disagree(const Ranked& a, const Ranked& b) {
  const auto loses = [](const Ranked& row, const Ranked& cell) { return regret({row.front()}, cell) > worth_refining; };
  return !a.empty() && !b.empty() && (loses(a, b) || loses(b, a));
}

/// The table's choice with vendors and without.
Routes incumbents_of(const Survey& routes) {
  const Routes runnable = routes.runnable();
  Routes incumbents{routes.chosen()};
  const auto native = std::ranges::find_if(runnable, is_native);
  if (!is_native(routes.chosen()) && native != runnable.end()) incumbents.push_back(*native);
  return incumbents;
}

/// Whether an incumbent failed, or clearly lost to a route that may stand in for it.
bool is_overturned(const Routes& incumbents, const Routes& runnable, const Ranked& entries) {
  const auto ns_of = [&](const select::Candidate* route) {
    const auto entry = std::ranges::find(entries, route->spelling, &select::Table::Entry::spelling);
    return entry == entries.end() ? INFINITY : entry->ns;
  };
  return std::ranges::any_of(incumbents, [&](const select::Candidate* incumbent) {
    return std::ranges::any_of(runnable, [&](const select::Candidate* route) {
      return (incumbent == incumbents.front() || is_native(route)) && clear_win * ns_of(route) < ns_of(incumbent);
    });
  });
}

enum class Coverage : uint8_t {
  Open,      ///< No row is near it, or it has a row of its own that can be timed again.
  Covered,   ///< Another cell's row is near it.
  Borrowed,  ///< No row has its flags, so a row for it would take over all calls with those.
};

/// Thinning drops the rows of a grid where others serve as well, so `is_gridded` says whether the cell lies within it.
Coverage coverage_of(const select::Ranking& table, const select::Decision& decision, bool is_gridded) {
  const select::Ranking::Row* row = table.nearest(decision.key, false);
  if (row == nullptr) return Coverage::Open;
  const RowKey key = key_words(decision.operation->describe(decision.key));
  for (std::size_t field = 0; field < key.size(); ++field) {
    if (decision.operation->fields()[field].exact() && key[field] != row->text->key[field]) return Coverage::Borrowed;
  }
  if (!row->box.thinned && row->text->key == key) return Coverage::Open;
  const float gap = table.metric().distance(row->box, table.position_of(decision.key)) - (row->box.thinned ? 1.F : 0.F);
  return gap < 1 || is_gridded ? Coverage::Covered : Coverage::Open;
}

}  // namespace

Extension::Extension(Timings& timings, const cases::Case& op, const std::vector<DType>& types)
    : timings_(timings), op_(op), ladders_(ladders_of(op)), update_(timings.blank_update(op)) {
  const TableFile file = table_to_update(timings.folder(), update_);
  table_ = std::make_unique<select::Ranking>(*update_.operation, file.is_for_gpu(), file.table, "the table so far");
  for (const DType type : types) {
    const std::string name(to_string(type));
    changes_[type] = file.types().contains(name) ? file.changes_since_timing(name) : std::set<std::string>();
  }
  for (const Ladder& ladder : ladders_) {
    for (const DType type : types) {
      for (const int64_t size : ladder.sizes) {
        const int64_t elements = elements_in(ladder.at(op, type, size));
        if (elements <= most_elements)
          lines_.at(stage_of(ladder, elements, timings.device())).push_back({&ladder, type, size});
      }
    }
  }
  // The cheaper shapes of all ladders come first.
  for (const Stage stage : {Large, Optional}) {
    std::ranges::stable_sort(lines_.at(stage), {}, [&](const Line& line) {
      return elements_in(line.ladder->at(op, line.type, line.size)) >> 18;
    });
  }
}

void Extension::run(Stage stage, Clock::time_point deadline) {
  const ScopedPin unpinned(op_.name, "auto");
  const Clock::time_point start = Clock::now();
  const int timed_before = timings_.timed();
  std::deque<Line>& lines = lines_.at(stage);
  for (Clock::time_point written = start; !lines.empty() && Clock::now() < deadline;) {
    const Line line = lines.front();
    lines.pop_front();
    time_line(line);
    if (Clock::now() - written < writing_interval) continue;
    write();
    written = Clock::now();
  }
  write();
  timed_ += timings_.timed() - timed_before;
  spent_ += Clock::now() - start;
}

std::string Extension::summary() const {
  return fmt::format(
      "{}: {} cells timed and {} rows added in {:.1f} s; {} small shapes, {} large ones and {} others are left",
      op_.name, timed_, added_, spent_.count(), lines_[Small].size(), lines_[Large].size(), lines_[Optional].size());
}

void Extension::time_line(const Line& line) {
  cases::Problem problem = line.ladder->at(op_, line.type, line.size);
  const Place place{fmt::format("{} {} {}", op_.name, to_string(line.type), line.ladder->pattern), line.size};
  const int64_t full = timings_.tier().full_batch(timings_.device(), problem);
  runnable_ = survey(timings_.queue(), problem).runnable();
  if (least_native_seconds(place, 1) > 4 * timings_.tier().longest_call) return;
  findings_ = {line.size};
  const int64_t least_gridded = std::min<int64_t>(timings_.device().is_gpu() ? 16 : 32, full);
  const auto time_batch = [&](int64_t batch) {
    problem.batch = batch;
    findings_.rankings[batch] =
        time_cell(problem, place, line.size <= line.ladder->gridded && batch >= least_gridded, batch == full);
  };
  for (int64_t batch = 1; batch != 0; batch = next_batch(place, batch, full)) time_batch(batch);
  // Where the winner changes the steps shrink to four, and to two among few items.
  for (const int64_t most : {full, batch_step}) {
    const std::map coarse = findings_.rankings;
    for (auto low = coarse.begin(); low != coarse.end() && std::next(low) != coarse.end(); ++low) {
      const auto& [batch, entries] = *std::next(low);
      const int64_t between = int64_t{1} << std::ilogb(midway(low->first, batch));
      if (batch <= most && between > low->first && disagree(low->second, entries)) time_batch(between);
    }
  }
  refine_sizes(line);
}

double Extension::least_native_seconds(const Place& place, int64_t batch) const {
  double least = INFINITY;
  for (const select::Candidate* route : runnable_) {
    const double seconds = timings_.contest().forecast(place, batch, *route);
    if (is_native(route) && seconds > 0) least = std::min(least, seconds);
  }
  return std::isfinite(least) ? least : 0;
}

int64_t Extension::next_batch(const Place& place, int64_t batch, int64_t full) const {
  // A forecast errs low, so this one takes it that only a few more items fit in the same time.
  const double each =
      least_native_seconds(place, batch) / static_cast<double>((timings_.device().is_gpu() ? 8 : 2) * batch);
  int64_t next = batch * batch_step >= full / 2 && batch > 1 ? full : std::min(full, batch * batch_step);
  while (next > batch &&
         std::max(each * static_cast<double>(next), least_native_seconds(place, next)) > timings_.tier().longest_call)
    next /= 2;
  return next > batch && (next == full || next >= 4 * batch) ? next : 0;
}

Ranked Extension::time_cell(const cases::Problem& problem, const Place& place, bool is_gridded, bool is_full) {
  const Survey routes = survey(timings_.queue(), problem);
  if (routes.chosen() == nullptr) return {};
  const Coverage coverage = coverage_of(*table_, routes.decisions.front(), is_gridded);
  if (coverage == Coverage::Borrowed || !seen_.insert(routes.key()).second) return {};

  Contest& contest = timings_.contest();
  const Routes runnable = routes.runnable();
  const Routes incumbents = incumbents_of(routes);
  Routes wanted = runnable;
  if (coverage == Coverage::Covered) {
    Routes challengers = challengers_in(problem, runnable);
    // If the choice itself has changed, any route may now beat it.
    if (std::ranges::find_first_of(challengers, incumbents) == challengers.end()) {
      std::erase_if(challengers, [&](const select::Candidate* route) {
        return contest.forecast(place, problem.batch, *routes.chosen()) > 0 &&
               contest.is_far_behind(place, problem.batch, *route, incumbents);
      });
      if (challengers.empty()) return {};
      wanted = incumbents;
      wanted.insert(wanted.end(), challengers.begin(), challengers.end());
    }
  }
  const Ranked entries = timings_.rank(problem, place, routes, wanted, Contest::Spares::Any);
  if (coverage == Coverage::Open || is_overturned(incumbents, runnable, entries)) {
    findings_.overturned |= coverage == Coverage::Covered;
    add_row(update_, routes, entries);
    if (is_full) update_.notes[update_.rows.back().key].full = true;
  }
  return entries;
}

/// The routes that reach a family which was added or revised since the table's rows were timed.
Routes Extension::challengers_in(const cases::Problem& problem, const Routes& runnable) {
  const std::set<std::string>& changes = changes_.at(problem.dtype);
  Routes challengers = changes.empty() ? Routes() : runnable;
  std::erase_if(challengers, [&](const select::Candidate* route) {
    return std::ranges::none_of(families_under(timings_.queue(), problem, *route), [&](const auto& reached) {
      return changes.contains(qualified_name(*reached.first, *reached.second));
    });
  });
  return challengers;
}

void Extension::refine_sizes(const Line& line) {
  if (std::ranges::count(line.ladder->sizes, line.size) == 0) return;
  const Findings below = std::exchange(last_lines_[{line.ladder, line.type}], findings_);
  if (below.size == 0) return;
  // The rows between two sizes are as fine as the op's grid, so a route that has won at either must meet them too.
  if ((below.overturned || findings_.overturned) && line.size <= line.ladder->gridded) {
    const int64_t step = std::max<int64_t>((line.size - below.size) / 4, 2);
    for (int64_t size = below.size + step; size < line.size; size += step)
      lines_.at(line.ladder->essential ? Small : Optional).push_back({line.ladder, line.type, size});
    return;
  }
  const bool changed = std::ranges::any_of(below.rankings, [&](const auto& cell) {
    return findings_.rankings.contains(cell.first) && disagree(cell.second, findings_.rankings.at(cell.first));
  });
  // Drivers and vendors do best at multiples of 16.
  if (changed && below.size >= 256)
    lines_[Optional].push_back({line.ladder, line.type, midway(below.size, line.size) / 16 * 16});
}

void Extension::write() {
  for (auto& [type, changes] : changes_) {
    const bool done = std::ranges::count(lines_[Small], type, &Line::type) == 0;
    if (done && !changes.empty()) update_.refreshed.emplace(to_string(type));
  }
  if (update_.rows.empty() && update_.refreshed.empty()) return;
  added_ += update_.rows.size();
  timings_.write(update_);
  update_.rows.clear();
  update_.notes.clear();
}

}  // namespace batchlas::tools
