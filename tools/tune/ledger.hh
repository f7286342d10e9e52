// Every timing that the tuner has made on a device, in a file that only grows. docs/tables.md gives the format.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "files.hh"
#include "machine.hh"
#include "select/table.hh"
#include "tune/revisions.hh"

namespace batchlas::tools {

class Ledger {
 public:
  static constexpr int version = 1;

  struct Cell {
    std::string op;
    std::string key;  ///< As `Operation::describe` gives it.
    std::string tier{};
    Revisions revisions{};                        ///< Of the op, and of those that its drivers reached.
    std::vector<select::Table::Entry> entries{};  ///< The fastest first. A time of 0 stands for a failure.
    std::string software{};                       ///< That of the run which timed it.
  };

  enum class Access : uint8_t { Read, Append };

  /// Reads the cells that were timed on this machine's hardware. A last line that was cut short is dropped; any other
  /// fault throws std::invalid_argument, naming the line. Only one process at a time may append.
  Ledger(const std::filesystem::path& path, Machine machine, Access access);

  static std::filesystem::path path_in(const std::filesystem::path& folder, const Device& device);

  const std::filesystem::path& path() const { return path_; }
  const Machine& machine() const { return machine_; }
  /// The latest timing of a cell, or null.
  const Cell* find(const std::string& op, const std::string& key) const;
  /// Whether a route failed in the latest timing of any of the op's cells.
  bool has_failure(const std::string& op) const;
  void append(Cell cell);

 private:
  void parse(std::string_view text);
  void remember(Cell cell);

  std::filesystem::path path_;
  Machine machine_;
  std::optional<AppendedFile> file_;
  std::string preamble_;  ///< Goes before the next cell.
  std::map<std::pair<std::string, std::string>, Cell> cells_;
};

}  // namespace batchlas::tools
