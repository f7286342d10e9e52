#include <algorithm>

#include "cells.hh"
#include "commands.hh"
#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

void print_decision(const select::Decision& decision) {
  const std::string indent(2 * decision.depth, ' ');
  const auto print = [&](std::string_view name, std::string_view text) {
    fmt::print("{}  {:<12}{}\n", indent, name, text);
  };
  fmt::print("{}{} {} on {}\n", indent, decision.operation->name(), decision.operation->describe(decision.key),
             decision.device);
  print("route", decision.chosen == nullptr ? "none" : decision.chosen->spelling);
  if (!decision.pin.empty()) print("pin", decision.pin);
  print("table", decision.row.empty() ? "none, so the op's own order applies" : decision.table);
  if (!decision.row.empty()) print("row", decision.row);
  if (!decision.knob_row.empty()) print("knobs from", decision.knob_row);

  std::size_t width = 0;
  for (const auto& verdict : decision.verdicts) width = std::max(width, verdict.candidate->spelling.size());
  std::string_view heading = "candidates";
  for (const auto& [candidate, refusal] : decision.verdicts) {
    const char* accepted = candidate == decision.chosen ? "chosen" : "can run";
    print(std::exchange(heading, ""),
          fmt::format("{:<{}}  {}{}", candidate->spelling, width,
                      refusal == nullptr ? accepted : "refuses: ", refusal == nullptr ? "" : refusal));
  }
}

/// Returns whether the call has a route.
bool explain_call(Queue& queue, const cases::Problem& problem) {
  const Survey result = survey(queue, problem);
  if (result.decisions.empty()) {
    fmt::print("{}: {}\n", problem.describe(), result.error);
    return true;
  }
  for (const select::Decision& decision : result.decisions) print_decision(decision);
  if (result.error.empty()) {
    fmt::print("  {:<12}{} bytes\n", "workspace", result.workspace);
  } else {
    fmt::print("  {:<12}{}\n", "error", runtime::split(result.error, '\n').front());
  }
  return result.error.empty();
}

}  // namespace

int explain(const Scope& scope) {
  Queue queue = open_queue(scope);
  const Extent extent{.types = {DType::F32}, .batches = {4096}, .operand_bytes = int64_t{256} << 20};
  bool routed = true;
  for (const cases::Problem& problem : problems_of(scope, queue.device(), extent))
    routed &= explain_call(queue, problem);
  return routed ? 0 : 1;
}

}  // namespace batchlas::tools
