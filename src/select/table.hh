// The text form of a tuned table. docs/tables.md describes it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "select/operation.hh"

namespace batchlas::select {

/// The value of a logarithmic key in a row: "32", "33-64" or "4096+".
struct Range {
  int64_t low = 0;
  int64_t high = 0;  ///< INT64_MAX if it has no end.

  static std::optional<Range> parse(std::string_view word);
  std::string text() const;
};

struct Table {
  static constexpr int version = 1;

  struct Entry {
    std::string spelling;
    double ns = 0;  ///< Per matrix.
  };
  struct Row {
    std::vector<std::string> key;  ///< A word or a `Range` for each field.
    std::vector<Entry> entries;    ///< In the order of preference.
    int line = 0;
    bool thinned = false;  ///< Whether it comes after the file's line "thinned".
  };

  std::string op;
  std::string device;
  std::vector<KeyField> fields;
  std::vector<Row> rows;
  int op_line = 0;
  int keys_line = 0;

  /// Takes any letter case. Throws std::invalid_argument that begins with `source` and the line.
  static Table parse(std::string_view text, std::string_view source);
  /// What `parse` reads.
  std::string text() const;
};

/// A row as it stands in a file.
std::string to_string(const Table::Row& row);

/// A table that was built into the library.
struct EmbeddedTable {
  std::string_view file;  ///< As in "potrf.sm_90.txt".
  std::string_view text;
};
const std::vector<EmbeddedTable>& embedded_tables();

}  // namespace batchlas::select
