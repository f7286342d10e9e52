// `batchlas tune --thin`: keeps only the rows and entries of a table that decide a choice.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "cells.hh"
#include "commands.hh"
#include "files.hh"
#include "runtime/text.hh"
#include "select/ranking.hh"
#include "tune/knobs.hh"
#include "tune/ledger.hh"
#include "tune/probes.hh"
#include "tune/table_files.hh"
#include "tune/walks.hh"

namespace batchlas::tools {
namespace {

using select::Ranking;
using select::Table;

/// How much longer than the full table's choices those of the thinned one take, over the timed cells.
struct Regret {
  double sum = 0;
  double worst = 0;
  int cells = 0;

  void add(double regret) {
    sum += regret;
    worst = std::max(worst, regret);
    ++cells;
  }
  std::string text() const {
    return fmt::format("{:.2f}% in the mean and {:.1f}% at worst", 100 * sum / std::max(cells, 1), 100 * worst);
  }
};

struct Summary {
  std::size_t rows_before = 0;
  std::size_t rows_after = 0;
  std::size_t bytes = 0;
  Regret automatic;
  Regret native;
};

/// As in "team:8".
std::string short_spelling(const select::Candidate& candidate) {
  std::string spelling = candidate.family->name;
  for (std::size_t knob = 0; knob < candidate.family->knobs.size(); ++knob) {
    spelling += fmt::format(":{}", candidate.knobs.values[knob]);
  }
  return spelling;
}

int64_t value_at(float logarithm) {
  return logarithm >= select::Box::endless ? INT64_MAX : std::llround(std::exp2(static_cast<double>(logarithm)));
}

double to_two_digits(double value) {
  return runtime::parse_number<double>(fmt::format("{:.2g}", value)).value_or(value);
}

/// Keeps the hardware of each run. The ledger has the versions.
std::string without_versions(std::string_view machine) {
  std::vector<std::string> parts;
  for (const std::string_view part : runtime::split(machine, ';')) {
    if (!part.starts_with("BatchLAS ")) parts.emplace_back(part);
  }
  return runtime::join(parts, "; ");
}

/// Thins one table, a group of rows with the same exact keys at a time.
class Thinner {
 public:
  Thinner(const TableFile& file, const std::string& source, const WalkedCalls& calls, double slack)
      : operation_(select::find_operation(file.table.op)),
        notes_(file.notes),
        slack_(slack),
        fields_(file.table.fields),
        gpu_(file.is_for_gpu()),
        routes_(operation_.candidates(gpu_)),
        full_(operation_, gpu_, file.table, source) {
    if (routes_.size() > std::numeric_limits<RouteSet>::digits) {
      runtime::reject("{}: an op with more than 64 routes cannot be thinned", source);
    }
    for (int route = 0; route < std::ssize(routes_); ++route) {
      const select::Candidate& candidate = routes_[route];
      if (route == 0 || candidate.family != routes_[route - 1].family) restrictions_.families.emplace_back();
      restrictions_.families.back() |= only(route);
      if (is_native(&candidate)) restrictions_.native |= only(route);
      if (candidate.family->takes_ragged) restrictions_.ragged |= only(route);
      entry_bytes_.push_back(static_cast<int>(fmt::format("|{} 1.2", short_spelling(candidate)).size()));
    }
    if (const select::KeyField* ragged = select::find_field(file.table.fields, "ragged")) {
      const auto is_ragged = [&](const Table::Row& row) { return row.key[ragged - file.table.fields.data()] == "Y"; };
      if (std::ranges::any_of(file.table.rows, is_ragged)) restrictions_.ragged = 0;
    }
    for (const auto& [key, call] : calls) {
      // The device that was walked may lack the vendor's library, so the table says where that can run.
      RouteSet runnable = ~restrictions_.native;
      for (const select::Candidate* candidate : call.runnable)
        runnable |= only(static_cast<int>(candidate - routes_.data()));
      calls_[full_.nearest(key, false)].push_back({full_.position_of(key), runnable, call.saturating});
    }
  }

  const std::vector<Ranking::Group>& groups() const { return full_.groups(); }

  /// Rows for the group's cells, which go before those that were thinned earlier.
  std::vector<Table::Row> thin(const Ranking::Group& group, Summary& summary) const {
    Evidence evidence;
    for (const Ranking::Row& row : group.rows) {
      if (row.box.thinned) {
        evidence.older.push_back({row.box, cell_of(row).ranked});
      } else {
        evidence.cells.push_back(cell_of(row));
      }
      if (calls_.contains(&row)) std::ranges::copy(calls_.at(&row), std::back_inserter(evidence.calls));
    }
    const std::vector<TimedCell>& cells = evidence.cells;
    if (cells.empty()) return {};
    const select::Metric& metric = full_.metric();
    summary.rows_before += cells.size();
    // Beside older rows, the cells alone do not show which batches are large.
    if (evidence.older.empty()) {
      mark_saturated(metric, evidence.cells);
      add_stand_ins(metric, evidence, slack_);
    }
    auto merged = condense(metric, cells, probes_for(metric, evidence, restrictions_, slack_), entry_bytes_);
    if (evidence.older.empty()) {
      for (const RouteSet family : restrictions_.families) add_knob_entries(metric, cells, family, merged);
    }
    judge(evidence, merged, summary);

    std::vector<Table::Row> rows;
    rows.reserve(merged.size());
    for (const MergedRow& row : merged) {
      rows.push_back({.key = key_of(row, group), .entries = entries_of(row, cells), .thinned = true});
    }
    summary.rows_after += rows.size();
    return rows;
  }

 private:
  TimedCell cell_of(const Ranking::Row& row) const {
    TimedCell cell{.position = row.box.low, .ns = std::vector<double>(routes_.size())};
    for (const Table::Entry& entry : row.text->entries) {
      for (const select::Candidate* candidate : operation_.named_by(entry.spelling, gpu_)) {
        const auto route = static_cast<int>(candidate - routes_.data());
        if ((cell.timed & only(route)) != 0) continue;
        cell.timed |= only(route);
        cell.ranked.push_back(route);
        cell.ns[route] = entry.ns;
      }
    }
    if (const auto note = notes_.find(row.text->key); note != notes_.end()) {
      cell.saturated = note->second.full;
      for (const std::string& spelling : note->second.untimed) {
        for (const select::Candidate* candidate : operation_.named_by(spelling, gpu_))
          cell.untimed |= only(static_cast<int>(candidate - routes_.data())) & ~cell.timed;
      }
    }
    return cell;
  }

  std::vector<std::string> key_of(const MergedRow& row, const Ranking::Group& group) const {
    std::vector<std::string> key = group.rows.front().text->key;
    for (std::size_t field = 0, column = 0; field < key.size(); ++field) {
      if (fields_[field].exact()) continue;
      key[field] = select::Range{value_at(row.box.low[column]), value_at(row.box.high[column])}.text();
      ++column;
    }
    return key;
  }

  /// Each with its time in the last of the row's cells that it can run.
  std::vector<Table::Entry> entries_of(const MergedRow& row, const std::vector<TimedCell>& cells) const {
    std::vector<Table::Entry> entries;
    for (const int route : row.entries) {
      const auto can_run = [&](int cell) { return (cells[cell].timed & only(route)) != 0; };
      const int last = *std::find_if(row.cells.rbegin(), row.cells.rend(), can_run);
      entries.push_back({short_spelling(routes_[route]), cells[last].ns[route]});
    }
    return entries;
  }

  void judge(const Evidence& evidence, std::vector<MergedRow> rows, Summary& summary) const {
    for (const OlderRow& row : evidence.older) rows.push_back({.box = row.box, .cells = {}, .entries = row.entries});
    if (rows.empty()) return;
    for (const TimedCell& cell : evidence.cells) {
      if (cell.stand_in) continue;
      const auto distance = [&](const MergedRow& row) { return full_.metric().distance(row.box, cell.position); };
      const RouteList& entries = std::ranges::min_element(rows, {}, distance)->entries;
      const auto count = [&](RouteSet runnable, Regret& regret) {
        const int route = first_of(entries, runnable);
        if (route >= 0) regret.add(cell.ns[route] / cell.ns[cell.choice(runnable)] - 1);
      };
      count(cell.timed, summary.automatic);
      count(cell.timed & restrictions_.native, summary.native);
    }
  }

  const select::Operation& operation_;
  std::map<RowKey, CellNote> notes_;
  double slack_;
  std::vector<select::KeyField> fields_;
  bool gpu_;
  const std::vector<select::Candidate>& routes_;
  Ranking full_;
  Restrictions restrictions_;
  std::vector<int> entry_bytes_;
  std::map<const Ranking::Row*, std::vector<KnownCall>> calls_;  ///< By the row that serves them.
};

void thin_file(const std::filesystem::path& path, const WalkedCalls& calls, double slack, Summary& summary) {
  const std::string before = read_file(path);
  TableFile file = TableFile::parse(before, path.string());
  if (file.types().contains("")) runtime::reject("{}: a table without the key 'type' cannot be thinned", path.string());

  const Thinner thinner(file, path.string(), calls, slack);
  const std::size_t rows_before = file.table.rows.size();
  std::vector<Table::Row> rows;
  for (const Ranking::Group& group : thinner.groups()) {
    std::ranges::move(thinner.thin(group, summary), std::back_inserter(rows));
    for (const Ranking::Row& row : group.rows) {
      if (row.box.thinned) rows.push_back(*row.text);
    }
  }
  for (Table::Row& row : rows) {
    for (Table::Entry& entry : row.entries) entry.ns = to_two_digits(entry.ns);
  }
  file.table.rows = std::move(rows);
  drop_idle_keys(file.table);
  for (auto& [type, origin] : file.origins) {
    origin.machine = without_versions(origin.machine);
    if (origin.families.empty())
      origin.families = family_names(select::find_operation(file.table.op), file.is_for_gpu());
  }
  const std::string text = file.text();
  if (text == before) return;
  replace_file(path, text);
  summary.bytes += text.size();
  fmt::print("{}: {} of {} rows are kept, in {} bytes\n", path.string(), file.table.rows.size(), rows_before,
             text.size());
}

/// A table does not tell a route that failed a cell from one that refuses it, so a merged row could rank it there.
void refuse_failures(const std::filesystem::path& folder, const Device& device, const Scope& scope) {
  const std::filesystem::path path = Ledger::path_in(folder, device);
  if (!exists(path)) return;
  const Ledger ledger(path, machine_of(device), Ledger::Access::Read);
  for (const cases::Case* op : cases_of(scope)) {
    if (ledger.has_failure(op->name)) {
      runtime::reject("{}: a route of {} failed; mend it and tune again before thinning", path.string(), op->name);
    }
  }
}

}  // namespace

int thin(const TuneOptions& options) {
  const std::filesystem::path folder = tuning_folder(options.folder);
  const Device device = open_queue(options.scope).device();
  const auto tables = tables_in(folder);
  refuse_failures(folder, device, options.scope);
  change_setting("BATCHLAS_TUNED_DIR", folder.string());
  // A vendor's routine would hide the calls that the native driver makes.
  change_setting("BATCHLAS_NO_VENDOR", "1");
  auto walks = walk_calls(device);
  Summary summary;
  for (const cases::Case* op : cases_of(options.scope)) {
    const select::Operation& operation = select::find_operation(op->name);
    const auto in_effect = select::load_ranking(operation, device.is_gpu(), device.architecture(), folder.string());
    if (in_effect && tables.contains(in_effect->source()))
      thin_file(in_effect->source(), walks[&operation], options.slack, summary);
  }
  if (summary.bytes == 0) {
    fmt::print("{} has no table for {} that is still to be thinned.\n", folder.string(), device.architecture());
  } else {
    fmt::print("{} of {} rows are kept, in {} bytes. The regret is {}; without vendors it is {}.\n", summary.rows_after,
               summary.rows_before, summary.bytes, summary.automatic.text(), summary.native.text());
  }
  return 0;
}

}  // namespace batchlas::tools
