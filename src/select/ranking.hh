// A table bound to an op, and the search for the table that a device uses.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "select/metric.hh"
#include "select/table.hh"

namespace batchlas::select {

class Ranking {
 public:
  struct Row {
    const Table::Row* text = nullptr;
    std::vector<const Candidate*> candidates{};  ///< In the row's order, without routes that the op does not have.
    Box box{};
  };
  /// The rows that have the same exact values.
  struct Group {
    std::vector<std::string_view> words;
    std::vector<Row> rows;
  };

  /// Throws std::invalid_argument, naming `source` and the line, if the table does not fit the op.
  Ranking(const Operation& operation, bool gpu, Table table, std::string source);
  Ranking(const Ranking&) = delete;
  Ranking& operator=(const Ranking&) = delete;

  /// Among the rows that share the longest prefix of exact values with `key`, the nearest; null if there are no rows.
  /// With `ignore_batch` it takes the row with the largest batch.
  const Row* nearest(const Key& key, bool ignore_batch) const { return nearest_naming({}, key, ignore_batch); }
  /// The same among the rows that name one of `wanted`, unless that is empty.
  const Row* nearest_naming(std::span<const Candidate* const> wanted, const Key& key, bool ignore_batch) const;

  Position position_of(const Key& key) const;
  const std::string& source() const { return source_; }
  const std::vector<Group>& groups() const { return groups_; }
  const Metric& metric() const { return metric_; }

 private:
  struct Column {
    std::size_t in_table;
    std::size_t in_key;
  };

  /// The candidates of each spelling, cached because a table repeats a few spellings thousands of times.
  using Named = std::map<std::string_view, std::vector<const Candidate*>>;

  void add(const Operation& operation, bool gpu, const Table::Row& text, Named& named);
  std::size_t shared_prefix(const Group& group, const Key& key) const;

  Table table_;
  std::string source_;
  std::vector<Column> exact_;
  std::vector<Column> logarithmic_;
  Metric metric_;
  std::vector<Group> groups_;
};

/// Warns that a stored file's entries for a route are skipped: once for an unknown family, and once for each unknown
/// spelling of a known one.
void warn_of_unknown_route(const Operation& operation, bool gpu, std::string_view spelling, std::string_view source);

/// The op's table for a device such as "sm_90", from `directory` if it is there and else from the library. A device
/// without one borrows that of the nearest device of its kind, and a GPU then warns once. Null if there is none to
/// borrow.
std::unique_ptr<Ranking> load_ranking(const Operation& operation, bool gpu, const std::string& device,
                                      const std::string& directory);

}  // namespace batchlas::select
