#include "tune/walks.hh"

#include <algorithm>
#include <set>

#include "bench/targets.hh"
#include "cells.hh"
#include "tune/grid.hh"

namespace batchlas::tools {
namespace {

using Walks = std::map<const select::Operation*, WalkedCalls>;

constexpr int64_t full_operand_bytes = int64_t{256} << 20;

void walk(Queue& queue, const cases::Problem& problem, bool saturating, Walks& walks) {
  for (const select::Decision& decision : survey(queue, problem).decisions) {
    const auto [known, is_new] = walks[decision.operation].try_emplace(decision.key);
    known->second.saturating |= saturating && decision.depth > 0;
    for (const auto& [candidate, refusal] : decision.verdicts) {
      if (is_new && refusal == nullptr) known->second.runnable.push_back(candidate);
    }
  }
}

void walk_grid(Queue& queue, const cases::Case& op, DType type, Walks& walks) {
  std::set<int64_t> orders;
  for (const int64_t n : op.quick.orders) orders.insert({n, n + 1, 2 * op.quick.orders.back()});
  for (const std::string& variant : op.quick.variants) {
    for (const int64_t n : orders) {
      cases::Problem problem(op, type, n, 1, variant);
      const int64_t full = problem.batch_filling(full_operand_bytes);
      for (const int64_t batch : {int64_t{32}, int64_t{1024}, full}) {
        problem.batch = std::min(batch, full);
        walk(queue, problem, false, walks);
      }
    }
  }
}

}  // namespace

Walks walk_calls(const Device& device) {
  Queue queue(device);
  Walks walks;
  for (const DType type : types_of({}, device, {std::begin(cases::scalar_types), std::end(cases::scalar_types)})) {
    for (const cases::Case& op : cases::all()) {
      walk_grid(queue, op, type, walks);
      std::vector<int64_t> orders = ladder();
      for (int64_t n = 33; n < 128 && !is_complex(type) && !op.quick.orders.empty(); ++n) orders.push_back(n);
      for (const int64_t n : orders) {
        cases::Problem problem(op, type, n);
        problem.batch = problem.batch_filling(full_operand_bytes);
        walk(queue, problem, !is_complex(type), walks);
        // A driver's own time was taken at the tuner's batch, with the routes that its parts had there.
        if (is_complex(type) || n <= 32) continue;
        problem.batch = Tier::named("quick").full_batch(device, problem);
        walk(queue, problem, true, walks);
      }
    }
  }
  return walks;
}

}  // namespace batchlas::tools
