// Tuned tables as files: what their rows were timed on, and how new rows come into them.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "machine.hh"
#include "select/table.hh"
#include "tune/revisions.hh"

namespace batchlas::tools {

using RowKey = std::vector<std::string>;

/// What thinning must know of a cell, and its row cannot say.
struct CellNote {
  std::vector<std::string> untimed{};  ///< Routes that can run it, but were spared or failed.
  bool full = false;                   ///< It stands for all larger batches.
};

/// A table, and the comments in which the tuner says where its rows come from. docs/tables.md gives their form.
struct TableFile {
  struct Origin {
    std::string machine{};
    std::set<std::string> families{};  ///< The op's own, when it was timed. Empty if the file does not say.
    Revisions revisions{};
  };

  select::Table table;
  std::map<std::string, Origin> origins{};  ///< By type.
  std::map<RowKey, CellNote> notes{};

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
RowKey key_words(std::string_view described);

/// `given`, or else BATCHLAS_TUNED_DIR, or else "tuned".
std::filesystem::path tuning_folder(const std::string& given);
/// The files in a folder that are named as tables are.
std::set<std::filesystem::path> tables_in(const std::filesystem::path& folder);

/// New rows for an op's table.
struct TableUpdate {
  const select::Operation* operation;
  std::string device;  ///< As in tables.
  Machine machine;
  std::vector<select::Table::Row> rows{};  ///< One without entries takes the old row of its key away.
  std::map<RowKey, CellNote> notes{};
  /// Types whose old rows were raced against the families that have changed, and are therefore no longer outdated.
  std::set<std::string> refreshed{};
  bool whole_grid = false;  ///< The rows cover their types, whose outdated or thinned rows are therefore dropped.
};

/// Leaves out each flag that is the same in all rows, and that `table_to_update` would put back. The rows must be
/// thinned.
void drop_idle_keys(select::Table& table);

/// The op's table in `folder`, or else the built-in one, with today's keys and without routes that no longer exist.
TableFile table_to_update(const std::filesystem::path& folder, const TableUpdate& update);

/// Merges the rows into that table, and replaces the file in `folder`. Returns its path.
std::filesystem::path update_table(const std::filesystem::path& folder, const TableUpdate& update);

}  // namespace batchlas::tools
