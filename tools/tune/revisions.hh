// The revisions of the families that a timing rests on.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "cases/case.hh"
#include "select/operation.hh"

namespace batchlas::tools {

/// The revision that each family had when something was timed.
class Revisions {
 public:
  /// Reads `text()`. Any other word without an equals sign, such as a hash, leaves every family at revision 1.
  static Revisions parse(std::string_view word);
  /// Those other than 1, as in "gemm.tiled=3,stedc.levels=2"; or "-".
  std::string text() const;

  /// Records today's revisions of the op's families for a GPU, or for the CPU.
  void add(const select::Operation& operation, bool gpu);
  /// Whether the family is still at the recorded revision.
  bool holds(const select::Operation& operation, const select::Family& family) const;

 private:
  std::map<std::string, int> raised_;
};

/// As in "stedc.levels".
std::string qualified_name(const select::Operation& operation, const select::Family& family);

/// Every family that runs when the problem takes `route`, at any depth. It touches no data.
std::set<std::pair<const select::Operation*, const select::Family*>> families_under(Queue& queue,
                                                                                    const cases::Problem& problem,
                                                                                    const select::Candidate& route);

/// The op, and all that its drivers can reach. Drivers are the same on every device, so this walks them on the CPU.
std::set<const select::Operation*> operations_under(const select::Operation& operation);

}  // namespace batchlas::tools
