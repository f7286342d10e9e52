// Tuned tables as files: what their rows were timed on, and how new rows come into them.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "select/table.hh"
#include "tune/revisions.hh"

namespace batchlas::tools {

/// A table, and the comments in which the tuner says where its rows come from. docs/tables.md gives their form.
struct TableFile {
  struct Origin {
    std::string machine{};
    std::set<std::string> families{};  ///< The op's own, when it was timed. Empty if the file does not say.
    Revisions revisions{};
  };

  select::Table table;
  std::map<std::string, Origin> origins{};  ///< By type.

  /// Throws std::invalid_argument that begins with `source` and the line.
  static TableFile parse(std::string_view text, std::string_view source);
  std::string text() const;

  bool is_for_gpu() const { return !table.device.starts_with("cpu_"); }
  /// Empty for a table that has no such key.
  std::string type_of(const select::Table::Row& row) const;
  std::set<std::string> types() const;
  /// The families that were added, removed or revised since the type's rows were timed, as in "stedc.levels".
  std::set<std::string> changes_since_timing(const std::string& type) const;
};

/// The names of the op's families for a GPU, or for the CPU.
std::set<std::string> family_names(const select::Operation& operation, bool gpu);

/// The values in a key such as "type=f32 n=8".
std::vector<std::string> key_words(std::string_view described);

/// `given`, or else BATCHLAS_TUNED_DIR, or else "tuned".
std::filesystem::path tuning_folder(const std::string& given);
/// The files in a folder that are named as tables are.
std::set<std::filesystem::path> tables_in(const std::filesystem::path& folder);

/// New rows for an op's table.
struct TableUpdate {
  const select::Operation* operation;
  std::string device;                      ///< As in tables.
  std::string machine;                     ///< For the reader.
  std::vector<select::Table::Row> rows{};  ///< One without entries takes the old row of its key away.
  bool whole_grid = true;  ///< The rows cover their types, whose outdated or thinned rows are therefore dropped.
};

/// Merges the rows into the table in `folder`, or else into the built-in one, and replaces the file. Returns its path.
std::filesystem::path update_table(const std::filesystem::path& folder, const TableUpdate& update);

}  // namespace batchlas::tools
