// The calls that programs and drivers make of each op, found by walking dry. A driver's shapes lie far from any grid.
#pragma once

#include <map>
#include <vector>

#include "batchlas/queue.hh"
#include "select/operation.hh"

namespace batchlas::tools {

struct WalkedCall {
  std::vector<const select::Candidate*> runnable{};
  bool saturating = false;  ///< A driver makes it for real items in a batch that saturates the device.
};

using WalkedCalls = std::map<select::Key, WalkedCall>;

/// Every call, at any depth, that the ladder, each order up to 128 and the quick grids lead to under the tables in
/// effect. Each order of a grid is joined by the next, which may be just past a kernel's limit.
std::map<const select::Operation*, WalkedCalls> walk_calls(const Device& device);

}  // namespace batchlas::tools
