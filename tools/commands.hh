// The program's commands. Each prints its results and returns the exit status; docs/tools.md describes them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "scope.hh"

namespace batchlas::tools {

int info();

int explain(const Scope& scope);

struct BenchOptions {
  Scope scope;
  std::string csv;
  double operand_mib = 0;  ///< 0 for the default.
  bool targets = false;
  bool candidates = false;
  bool no_peers = false;
  std::optional<uint64_t> seed{};  ///< Draws the cells.
  int cells = 200;
};
int bench(const BenchOptions& options);

struct TuneOptions {
  Scope scope;
  std::string tier = "quick";
  std::string folder;
  bool fresh = false;
  double tolerance = 10;  ///< Per cent, for the gate and the audit.
  int calls = 200;
  uint64_t seed = 1;
  int dense = 0;
  bool extend = false;
  double seconds = 0;  ///< For the ladders; 0 for the tier's own limit.
  double slack = 1;    ///< What thinning multiplies its wider bounds by.
};
int tune(const TuneOptions& options);
int gate(const TuneOptions& options);
int list_stale(const TuneOptions& options);
int thin(const TuneOptions& options);
int audit(const TuneOptions& options);

}  // namespace batchlas::tools
