// BATCHLAS_COVERAGE_OUT: which routes a process has, and which its calls took. docs/tracing.md describes the file.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "select/operation.hh"

namespace batchlas::select {

struct Coverage {
  static constexpr int version = 1;

  /// A field that does not apply is "-".
  struct Row {
    std::string status;  ///< "linked", "reached" or "miss".
    std::string op;
    std::string type;
    std::string backend;
    std::string flags;  ///< As in "transa=N,transb=T".
    std::string shape;  ///< Each size rounded up to a power of two, as in "n<=8,batch<=4096".
    std::string route;

    auto operator<=>(const Row&) const = default;
  };

  std::map<Row, uint64_t> calls;

  /// Adds the rows of a file. Throws std::invalid_argument that begins with `source` and the line.
  void read(std::string_view text, std::string_view source);
  /// What `read` reads.
  std::string text() const;
};

/// Counts a call in this process's file: as reached, or with no `chosen` as a miss. Throws std::invalid_argument if the
/// file cannot be made.
void record_coverage(const Context& context, const Operation& operation, const Key& key, const Candidate* chosen);

}  // namespace batchlas::select
