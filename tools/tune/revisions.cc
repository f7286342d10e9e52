#include "tune/revisions.hh"

#include <algorithm>

#include "batchlas/settings.hh"
#include "cells.hh"
#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

using Operations = std::set<const select::Operation*>;

/// A few calls from the op's grid, which between them are small and large, real and complex.
std::vector<cases::Problem> samples_of(const cases::Case& op) {
  std::vector<int64_t> orders = op.quick.orders;
  if (orders.empty()) orders = {8, 48, 200};
  std::vector<cases::Problem> problems;
  for (const std::string& variant : op.quick.variants) {
    for (const int64_t n : {orders.front(), orders[orders.size() / 2], orders.back()}) {
      for (const DType type : {DType::F32, DType::C64}) problems.emplace_back(op, type, n, 16, variant);
    }
  }
  return problems;
}

/// The ops that the samples reach by any of the op's own routes, with the nested choices that the CPU makes.
Operations walk_drivers(const select::Operation& operation) {
  Operations reached;
  const auto op = std::ranges::find(cases::all(), operation.name(), &cases::Case::name);
  if (op == cases::all().end()) return reached;
  Queue queue(Device("cpu"));
  const ScopedPin unpinned(op->name, "auto");
  for (const cases::Problem& problem : samples_of(*op)) {
    for (const select::Candidate* route : survey(queue, problem).runnable()) {
      for (const auto& [nested, family] : families_under(queue, problem, *route)) reached.insert(nested);
    }
  }
  return reached;
}

}  // namespace

Revisions Revisions::parse(std::string_view word) {
  Revisions revisions;
  if (word.find('=') == std::string_view::npos) return revisions;
  for (const std::string_view item : runtime::split(word, ',')) {
    const auto sides = runtime::split(item, '=');
    const auto revision = runtime::parse_number<int>(sides.back());
    if (sides.size() != 2 || !revision) runtime::reject("'{}' is not OP.FAMILY=REVISION", item);
    revisions.raised_[runtime::fold(sides.front())] = *revision;
  }
  return revisions;
}

std::string Revisions::text() const {
  std::vector<std::string> items;
  items.reserve(raised_.size());
  for (const auto& [name, revision] : raised_) items.push_back(fmt::format("{}={}", name, revision));
  return items.empty() ? "-" : runtime::join(items, ",");
}

void Revisions::add(const select::Operation& operation, bool gpu) {
  for (const select::Candidate& candidate : operation.candidates(gpu)) {
    const select::Family& family = *candidate.family;
    if (family.revision != 1) raised_[qualified_name(operation, family)] = family.revision;
  }
}

bool Revisions::holds(const select::Operation& operation, const select::Family& family) const {
  const auto found = raised_.find(qualified_name(operation, family));
  return family.revision == (found == raised_.end() ? 1 : found->second);
}

std::string qualified_name(const select::Operation& operation, const select::Family& family) {
  return operation.name() + '.' + family.name;
}

std::set<std::pair<const select::Operation*, const select::Family*>> families_under(Queue& queue,
                                                                                    const cases::Problem& problem,
                                                                                    const select::Candidate& route) {
  std::set<std::pair<const select::Operation*, const select::Family*>> families{
      {&select::find_operation(problem.op().name), route.family}};
  if (route.family->is_kernel()) return families;
  const ScopedPin pin(problem.op().name, route.spelling);
  for (const select::Decision& decision : survey(queue, problem).decisions) {
    if (decision.chosen != nullptr) families.emplace(decision.operation, decision.chosen->family);
  }
  return families;
}

Operations operations_under(const select::Operation& operation) {
  static std::map<const select::Operation*, Operations> walked;
  Operations reached{&operation};
  for (std::vector pending{&operation}; !pending.empty();) {
    const select::Operation* next = pending.back();
    pending.pop_back();
    if (!walked.contains(next)) walked[next] = walk_drivers(*next);
    for (const select::Operation* nested : walked[next]) {
      if (reached.insert(nested).second) pending.push_back(nested);
    }
  }
  return reached;
}

}  // namespace batchlas::tools
