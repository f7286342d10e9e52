// Tuned tables as files: bringing new rows into them, and telling which kernels their rows were timed on.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "select/table.hh"

namespace batchlas::tools {

/// New rows for an op's table.
struct TableUpdate {
  const select::Operation* operation;
  std::string device;                      ///< As in tables.
  std::string machine;                     ///< For the reader.
  std::vector<select::Table::Row> rows{};  ///< One without entries takes the old row of its key away.
  bool whole_grid = true;                  ///< The rows cover their types, whose stale rows are therefore dropped.
};

/// Merges the rows into the table in `folder`, or else into the built-in one, and replaces the file. Returns its path.
std::filesystem::path update_table(const std::filesystem::path& folder, const TableUpdate& update);

/// A line for each table of `ops` that holds rows from other kernel sources than this build's. It looks at the files in
/// `folder`, unless that is empty, and with `built_in` at the library's tables that they do not override.
std::vector<std::string> stale_tables(const std::filesystem::path& folder, bool built_in,
                                      const std::vector<std::string>& ops);

}  // namespace batchlas::tools
