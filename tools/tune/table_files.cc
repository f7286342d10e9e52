#include "tune/table_files.hh"

#include <algorithm>
#include <map>
#include <set>

#include "files.hh"
#include "runtime/text.hh"
#include "source_hash.hh"

namespace batchlas::tools {
namespace {

using select::Table;

/// A table, and for each type the hash that its "# sources TYPE HASH MACHINE" comment gives.
struct TableFile {
  struct Origin {
    std::string hash;
    std::string machine;
  };

  Table table;
  std::map<std::string, Origin> origins{};

  static TableFile parse(std::string_view text, std::string_view source) {
    TableFile file{Table::parse(text, source)};
    for (const std::string_view line : runtime::split(text, '\n')) {
      const auto words = runtime::words(line);
      if (words.size() < 4 || words[0] != "#" || words[1] != "sources") continue;
      file.origins[std::string(words[2])] = {std::string(words[3]),
                                             runtime::join({words.begin() + 4, words.end()}, " ")};
    }
    return file;
  }

  std::string text() const {
    std::string text = "# Written by `batchlas tune`. Times are in nanoseconds per matrix.\n";
    for (const auto& [type, origin] : origins) {
      text += fmt::format("# sources {} {} {}\n", type, origin.hash, origin.machine);
    }
    return text + table.text();
  }

  bool is_for_gpu() const { return !table.device.starts_with("cpu_"); }
  const char* current_hash() const { return source_hash(table.op, is_for_gpu()); }

  std::set<std::string> stale_types() const {
    std::set<std::string> types;
    for (const Table::Row& row : table.rows) {
      const auto origin = origins.find(row.key.front());
      if (origin == origins.end() || origin->second.hash != current_hash()) types.insert(row.key.front());
    }
    return types;
  }
};

/// Words in the order of the alphabet, and numbers in that of their size.
struct KeyOrder {
  bool operator()(const std::vector<std::string>& a, const std::vector<std::string>& b) const {
    return std::ranges::lexicographical_compare(a, b, {}, rank, rank);
  }
  static std::pair<int64_t, std::string_view> rank(const std::string& word) {
    return {runtime::parse_number<int64_t>(word).value_or(0), word};
  }
};

/// The table so far, without what the op can no longer read.
TableFile starting_point(const std::filesystem::path& path, const select::Operation& operation, const Table& blank) {
  TableFile file{blank};
  const auto& built_in = select::embedded_tables();
  const auto embedded = std::ranges::find(built_in, path.filename().string(), &select::EmbeddedTable::file);
  if (std::filesystem::exists(path)) {
    file = TableFile::parse(read_file(path), path.string());
  } else if (embedded != built_in.end()) {
    file = TableFile::parse(embedded->text, embedded->file);
  }
  if (!std::ranges::equal(file.table.fields, blank.fields, {}, &select::KeyField::name, &select::KeyField::name)) {
    runtime::warn_once(fmt::format("{}: the op's keys have changed, so the old rows are dropped", path.string()));
    return {blank};
  }
  file.table = {blank.op, blank.device, blank.fields, std::move(file.table.rows)};
  const auto& candidates = operation.candidates(file.is_for_gpu());
  for (Table::Row& row : file.table.rows) {
    std::erase_if(row.entries, [&](const Table::Entry& entry) {
      return std::ranges::count(candidates, entry.spelling, &select::Candidate::spelling) == 0;
    });
  }
  return file;
}

}  // namespace

std::filesystem::path update_table(const std::filesystem::path& folder, const TableUpdate& update) {
  const select::Operation& operation = *update.operation;
  std::filesystem::path path = folder / fmt::format("{}.{}.txt", operation.name(), update.device);
  TableFile file = starting_point(path, operation, {operation.name(), update.device, operation.fields(), {}});

  std::set<std::string> types;
  std::map<std::vector<std::string>, Table::Row, KeyOrder> rows;
  for (const Table::Row& row : update.rows) {
    types.insert(row.key.front());
    rows[row.key] = row;
  }
  const std::set<std::string> stale = file.stale_types();
  std::set<std::string> still_stale;
  for (const Table::Row& old : file.table.rows) {
    const std::string& type = old.key.front();
    if (rows.contains(old.key) || (update.whole_grid && types.contains(type) && stale.contains(type))) continue;
    rows[old.key] = old;
    if (stale.contains(type)) still_stale.insert(type);
  }
  for (const std::string& type : types) {
    if (!still_stale.contains(type)) file.origins[type] = {file.current_hash(), update.machine};
  }

  file.table.rows.clear();
  for (auto& [key, row] : rows) {
    if (!row.entries.empty()) file.table.rows.push_back(std::move(row));
  }
  replace_file(path, file.text());
  return path;
}

std::vector<std::string> stale_tables(const std::filesystem::path& folder, bool built_in,
                                      const std::vector<std::string>& ops) {
  std::map<std::string, std::pair<std::string, std::string>> tables;  // By file name: where it is, and its text.
  for (const auto& [file, text] : select::embedded_tables()) {
    if (built_in) tables[std::string(file)] = {fmt::format("built-in {}", file), std::string(text)};
  }
  if (!folder.empty()) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      const std::filesystem::path& path = entry.path();
      if (path.extension() == ".txt" && path.stem().has_extension()) {
        tables[path.filename().string()] = {path.string(), read_file(path)};
      }
    }
  }
  std::vector<std::string> lines;
  for (const auto& [name, table] : tables) {
    if (std::ranges::count(ops, runtime::split(name, '.').front()) == 0) continue;
    const std::set<std::string> types = TableFile::parse(table.second, table.first).stale_types();
    if (types.empty()) continue;
    lines.push_back(fmt::format("{}: the rows for {} were not timed on this build's kernels", table.first,
                                runtime::join({types.begin(), types.end()}, ", ")));
  }
  return lines;
}

}  // namespace batchlas::tools
