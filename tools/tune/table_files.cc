#include "tune/table_files.hh"

#include <algorithm>
#include <iterator>

#include "cells.hh"
#include "files.hh"
#include "runtime/settings.hh"
#include "runtime/text.hh"
#include "select/ranking.hh"

namespace batchlas::tools {
namespace {

using select::Table;

std::string spaced(const auto& words) { return runtime::join({words.begin(), words.end()}, " "); }

/// Takes "# timed TYPES | FAMILIES | REVISIONS | MACHINE" and "# sources TYPE HASH MACHINE".
void read_origin(std::string_view line, std::map<std::string, TableFile::Origin>& origins) {
  const auto fields = runtime::split(line, '|');
  const auto head = runtime::words(fields.front());
  if (head.size() < 3 || head[0] != "#") return;
  if (head[1] == "sources" && head.size() >= 4) origins[std::string(head[2])] = {spaced(std::span(head).subspan(4))};
  if (head[1] != "timed" || fields.size() != 4) return;
  TableFile::Origin origin{.machine = std::string(fields[3]), .revisions = Revisions::parse(fields[2])};
  for (const std::string_view family : runtime::words(fields[1])) origin.families.emplace(family);
  for (const std::string_view type : std::span(head).subspan(2)) origins[std::string(type)] = origin;
}

/// Takes "# full KEY" and "# untimed KEY | ROUTES".
void read_note(std::string_view line, std::map<RowKey, CellNote>& notes) {
  const auto fields = runtime::split(line, '|');
  const auto head = runtime::words(fields.front());
  if (head.size() < 3 || head[0] != "#") return;
  const RowKey key(head.begin() + 2, head.end());
  if (head[1] == "full") notes[key].full = true;
  if (head[1] != "untimed" || fields.size() != 2) return;
  for (const std::string_view route : runtime::words(fields[1])) notes[key].untimed.emplace_back(route);
}

/// `older` is the machine of the thinned rows that remain, if any do.
TableFile::Origin origin_today(const TableUpdate& update, bool gpu, const std::string& older) {
  const Machine& machine = update.machine;
  const bool same = older.find(machine.hardware) != std::string::npos;
  TableFile::Origin origin{.machine = older.empty() ? machine.hardware + "; " + machine.software
                                      : same        ? older
                                                    : older + "; in part " + machine.hardware,
                           .families = family_names(*update.operation, gpu)};
  for (const select::Operation* reached : operations_under(*update.operation)) origin.revisions.add(*reached, gpu);
  return origin;
}

/// Words in the order of the alphabet, and numbers in that of their size.
struct KeyOrder {
  bool operator()(const std::vector<std::string>& a, const std::vector<std::string>& b) const {
    return std::ranges::lexicographical_compare(a, b, {}, rank, rank);
  }
  static std::pair<int64_t, std::string_view> rank(const std::string& word) {
    return {runtime::parse_number<int64_t>(word).value_or(0), word};
  }
};

std::filesystem::path path_of(const std::filesystem::path& folder, const TableUpdate& update) {
  return folder / fmt::format("{}.{}.txt", update.operation->name(), update.device);
}

RowKey plainest_key(const select::Operation& operation) {
  Queue queue(Device("cpu"));
  return key_words(survey(queue, cases::Problem(cases::find(operation.name()), DType::F32, 8)).key());
}

/// Gives the rows today's keys. One that they lack is any size, or the flag of the op's plainest call. Returns false if
/// they have a key that the op has lost.
bool adopt_keys(TableFile& file, const select::Operation& operation) {
  const std::vector<select::KeyField> old = std::exchange(file.table.fields, operation.fields());
  if (std::ranges::equal(old, operation.fields(), {}, &select::KeyField::name, &select::KeyField::name)) return true;
  const auto is_lost = [&](const select::KeyField& field) {
    const select::KeyField* own = select::find_field(operation.fields(), field.name);
    return own == nullptr || own->exact() != field.exact();
  };
  if (std::ranges::any_of(old, is_lost) || select::find_field(old, "type") == nullptr) return false;
  const RowKey plain = plainest_key(operation);
  for (Table::Row& row : file.table.rows) {
    RowKey key;
    for (const select::KeyField& field : operation.fields()) {
      const select::KeyField* had = select::find_field(old, field.name);
      key.push_back(had != nullptr ? row.key.at(had - old.data()) : (field.exact() ? plain.at(key.size()) : "1+"));
    }
    if (auto note = file.notes.extract(row.key)) file.notes[key] = note.mapped();
    row.key = key;
  }
  return true;
}

}  // namespace

TableFile TableFile::parse(std::string_view text, std::string_view source) {
  TableFile file{Table::parse(text, source)};
  int number = 0;
  for (const std::string_view line : runtime::split(text, '\n')) {
    try {
      ++number;
      if (line.find('#') == std::string_view::npos) continue;
      read_origin(line, file.origins);
      read_note(line, file.notes);
    } catch (const std::invalid_argument& error) {
      runtime::reject("{}:{}: {}", source, number, error.what());
    }
  }
  return file;
}

std::string TableFile::text() const {
  std::map<std::string, std::vector<std::string>> types_by_origin;
  for (const auto& [type, origin] : origins) {
    const std::string rest =
        fmt::format("{} | {} | {}", spaced(origin.families), origin.revisions.text(), origin.machine);
    types_by_origin[rest].push_back(type);
  }
  std::string text;
  for (const auto& [rest, types] : types_by_origin) text += fmt::format("# timed {} | {}\n", spaced(types), rest);
  text += table.text();
  for (const Table::Row& row : table.rows) {
    const auto note = notes.find(row.key);
    if (row.thinned || note == notes.end()) continue;
    if (note->second.full) text += fmt::format("# full {}\n", spaced(row.key));
    if (!note->second.untimed.empty())
      text += fmt::format("# untimed {} | {}\n", spaced(row.key), spaced(note->second.untimed));
  }
  return text;
}

std::string TableFile::type_of(const Table::Row& row) const {
  const select::KeyField* field = select::find_field(table.fields, "type");
  return field == nullptr ? "" : row.key.at(field - table.fields.data());
}

std::set<std::string> TableFile::types() const {
  std::set<std::string> all;
  for (const Table::Row& row : table.rows) all.insert(type_of(row));
  return all;
}

std::set<std::string> TableFile::changes_since_timing(const std::string& type) const {
  const select::Operation& operation = select::find_operation(table.op);
  const Origin origin = origins.contains(type) ? origins.at(type) : Origin();
  std::set<std::string> changes;
  if (!origin.families.empty()) {
    std::vector<std::string> added_or_removed;
    std::ranges::set_symmetric_difference(origin.families, family_names(operation, is_for_gpu()),
                                          std::back_inserter(added_or_removed));
    for (const std::string& name : added_or_removed) changes.insert(table.op + '.' + name);
  }
  for (const select::Operation* reached : operations_under(operation)) {
    for (const select::Candidate& candidate : reached->candidates(is_for_gpu())) {
      if (!origin.revisions.holds(*reached, *candidate.family))
        changes.insert(qualified_name(*reached, *candidate.family));
    }
  }
  return changes;
}

std::set<std::string> family_names(const select::Operation& operation, bool gpu) {
  std::set<std::string> names;
  for (const select::Candidate& candidate : operation.candidates(gpu)) names.insert(candidate.family->name);
  return names;
}

RowKey key_words(std::string_view described) {
  std::vector<std::string> words;
  for (const std::string_view pair : runtime::words(described)) words.emplace_back(runtime::split(pair, '=').back());
  return words;
}

std::filesystem::path tuning_folder(const std::string& given) {
  if (!given.empty()) return given;
  return runtime::settings().tuned_dir.empty() ? "tuned" : runtime::settings().tuned_dir;
}

std::set<std::filesystem::path> tables_in(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".txt" && entry.path().stem().has_extension()) paths.insert(entry.path());
  }
  return paths;
}

void drop_idle_keys(Table& table) {
  const select::Operation& operation = select::find_operation(table.op);
  const RowKey plain = plainest_key(operation);
  for (auto column = std::ssize(table.fields) - 1; column >= 0; --column) {
    const select::KeyField* field = select::find_field(operation.fields(), table.fields[column].name);
    const auto is_plain = [&](const Table::Row& row) {
      return row.key[column] == plain.at(field - operation.fields().data());
    };
    if (!field->exact() || field->name == "type" || !std::ranges::all_of(table.rows, is_plain)) continue;
    table.fields.erase(table.fields.begin() + column);
    for (Table::Row& row : table.rows) row.key.erase(row.key.begin() + column);
  }
}

TableFile table_to_update(const std::filesystem::path& folder, const TableUpdate& update) {
  const select::Operation& operation = *update.operation;
  const std::filesystem::path path = path_of(folder, update);
  const Table blank{operation.name(), update.device, operation.fields(), {}};
  TableFile file{blank};
  const auto& built_in = select::embedded_tables();
  const auto embedded = std::ranges::find(built_in, path.filename().string(), &select::EmbeddedTable::file);
  if (std::filesystem::exists(path)) {
    file = TableFile::parse(read_file(path), path.string());
  } else if (embedded != built_in.end()) {
    file = TableFile::parse(embedded->text, embedded->file);
  }
  if (!adopt_keys(file, operation)) {
    runtime::warn_once(fmt::format("{}: the op's keys have changed, so the old rows are dropped", path.string()));
    return {blank};
  }
  file.table = {blank.op, blank.device, blank.fields, std::move(file.table.rows)};
  for (Table::Row& row : file.table.rows) {
    std::erase_if(row.entries, [&](const Table::Entry& entry) {
      const bool unknown = operation.named_by(entry.spelling, file.is_for_gpu()).empty();
      if (unknown) select::warn_of_unknown_route(operation, file.is_for_gpu(), entry.spelling, path.string());
      return unknown;
    });
  }
  return file;
}

std::filesystem::path update_table(const std::filesystem::path& folder, const TableUpdate& update) {
  TableFile file = table_to_update(folder, update);
  std::map<std::vector<std::string>, Table::Row, KeyOrder> rows;
  std::map<std::string, bool> outdated;  // By type, for those that were timed.
  for (const Table::Row& row : update.rows) {
    outdated[file.type_of(row)] = false;
    rows[row.key] = row;
    file.notes[row.key] = update.notes.contains(row.key) ? update.notes.at(row.key) : CellNote();
  }
  for (auto& [type, is_outdated] : outdated) is_outdated = !file.changes_since_timing(type).empty();

  for (const std::string& type : update.refreshed) outdated[type] = false;

  std::vector<Table::Row> thinned;  // Their order breaks ties, so it is kept.
  std::set<std::string> still_outdated;
  for (const Table::Row& old : file.table.rows) {
    const auto timed = outdated.find(file.type_of(old));
    if (timed != outdated.end()) {
      const auto& [type, is_outdated] = *timed;
      if (old.thinned ? update.whole_grid : rows.contains(old.key) || (update.whole_grid && is_outdated)) continue;
      if (is_outdated) still_outdated.insert(type);
    }
    (old.thinned ? thinned.emplace_back() : rows[old.key]) = old;
  }
  for (const auto& [type, is_outdated] : outdated) {
    if (still_outdated.contains(type)) continue;
    const bool keeps_thinned = std::ranges::any_of(thinned, [&](const auto& row) { return file.type_of(row) == type; });
    file.origins[type] = origin_today(update, file.is_for_gpu(), keeps_thinned ? file.origins[type].machine : "");
  }

  file.table.rows.clear();
  for (auto& [key, row] : rows) file.table.rows.push_back(std::move(row));
  std::ranges::move(thinned, std::back_inserter(file.table.rows));
  std::erase_if(file.table.rows, [](const Table::Row& row) { return row.entries.empty(); });
  std::filesystem::path path = path_of(folder, update);
  replace_file(path, file.text());
  return path;
}

}  // namespace batchlas::tools
