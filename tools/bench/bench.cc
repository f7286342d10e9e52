#include <algorithm>
#include <map>

#include "bench/peers/peers.hh"
#include "bench/results.hh"
#include "bench/roof.hh"
#include "bench/targets.hh"
#include "cells.hh"
#include "commands.hh"
#include "files.hh"
#include "machine.hh"
#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

constexpr Effort effort{.least_rounds = 3, .most_rounds = 41, .seconds = 0.04, .hopeless = 1.5, .items = 64};

/// The data of one cell, and of the same call at the smaller batches of slow peers.
class Instances {
 public:
  Instances(Queue& queue, cases::Problem problem) : queue_(queue), problem_(std::move(problem)) {}

  cases::Instance& at_most(int64_t batch) {
    cases::Problem problem = problem_;
    problem.batch = std::min(problem.batch, batch);
    return by_batch_.try_emplace(problem.batch, queue_, problem).first->second;
  }

 private:
  Queue& queue_;
  cases::Problem problem_;
  std::map<int64_t, cases::Instance> by_batch_;
};

/// Prepares on its first run, which is not timed, so that the race reports an error there as it does any other.
Arm peer_arm(const Peer& peer, cases::Instance& instance) {
  const auto run = [&instance, prepare = peer.prepare, prepared = Peer::Run()]() mutable {
    if (!prepared) prepared = prepare(instance.queue(), instance.problem(), instance.operands());
    prepared();
  };
  return {.name = peer.name, .instance = &instance, .run = run, .team = 1, .approximate = peer.approximate};
}

class Benchmark {
 public:
  Benchmark(const BenchOptions& options, const Queue& queue, const std::vector<DType>& types, int64_t operand_bytes)
      : options_(options), stopwatch_(queue), roof_(stopwatch_, operand_bytes, types) {}

  const Roof& roof() const { return roof_; }

  CellResult measure(const cases::Problem& problem) {
    CellResult cell{problem, roof_.ns(problem)};
    const Survey routes = survey(stopwatch_.queue(), problem);
    std::string error(runtime::split(routes.error, '\n').front());
    if (error.empty()) error = attempt(stopwatch_.queue(), problem.describe(), [&] { run_race(routes, cell); });
    if (!error.empty())
      cell.routes = {{.name = routes.chosen() ? routes.chosen()->spelling : "none", .failure = error}};
    return cell;
  }

 private:
  void run_race(const Survey& routes, CellResult& cell) {
    Instances instances(stopwatch_.queue(), cell.problem);
    cases::Instance& ours = instances.at_most(cell.problem.batch);
    std::vector<Arm> arms{
        {.name = routes.chosen()->spelling, .instance = &ours, .run = [&] { ours.run(); }, .favoured = true}};
    for (const select::Candidate* candidate : routes.runnable()) {
      if (options_.candidates && candidate != routes.chosen() && is_native(candidate)) {
        arms.push_back(pinned_arm(ours, candidate->spelling));
      }
    }
    const auto route_count = std::ssize(arms);
    if (!options_.no_peers) {
      for (const Peer& peer : peers_for(stopwatch_.queue().device(), cell.problem)) {
        arms.push_back(peer_arm(peer, instances.at_most(peer.largest_batch)));
      }
    }
    const std::vector<Outcome> outcomes = race(stopwatch_, arms, effort);
    cell.routes.assign(outcomes.begin(), outcomes.begin() + route_count);
    cell.peers.assign(outcomes.begin() + route_count, outcomes.end());
  }

  const BenchOptions& options_;
  Stopwatch stopwatch_;
  Roof roof_;
};

void report_losses(const std::vector<CellResult>& cells) {
  const auto has_ratio = [](const CellResult& cell) { return cell.ratio(cell.chosen()) > 0; };
  const auto loses = [&](const CellResult& cell) { return has_ratio(cell) && cell.ratio(cell.chosen()) < 0.95; };
  if (std::ranges::none_of(cells, has_ratio)) return;
  fmt::print("The automatic choice is below 0.95 of the fastest peer in {} of {} cells.\n",
             std::ranges::count_if(cells, loses), std::ranges::count_if(cells, has_ratio));
}

}  // namespace

int bench(const BenchOptions& options) {
  if (options.targets) change_setting("BATCHLAS_NO_VENDOR", "1");
  Queue queue = open_queue(options.scope);
  const Device& device = queue.device();
  const Extent extent{.types = {DType::F32, DType::F64},
                      .orders = ladder(device.is_gpu()),
                      .batches = {full_batch},
                      .operand_bytes = static_cast<int64_t>(options.operand_mib * (1 << 20))};
  std::vector<cases::Problem> problems = problems_of(options.scope, device, extent);
  std::erase_if(problems, [&](const cases::Problem& problem) {
    return !survey(queue, problem).has_native_route() && options.scope.orders.empty();
  });
  if (problems.empty())
    runtime::reject("no order of the ladder has a native route for these calls; name some with --n");
  std::optional<AppendedFile> csv;
  if (!options.csv.empty()) {
    replace_file(options.csv, csv_header());
    csv.emplace(options.csv);
  }

  Benchmark benchmark(options, queue, types_of(options.scope, device, extent.types), extent.operand_bytes);
  const Machine machine = machine_of(device);
  fmt::print("{} ({}); {}\nPeers: {}\nRoof: {}\n\n{}", machine.hardware, device.architecture(), machine.software,
             options.no_peers ? "skipped" : describe_peers(device.backend()), benchmark.roof().describe(),
             options.candidates ? candidates_header() : table_header());
  std::vector<CellResult> cells;
  bool passed = true;
  for (const cases::Problem& problem : problems) {
    const CellResult& cell = cells.emplace_back(benchmark.measure(problem));
    fmt::print("{}{}", options.candidates ? candidates_line(cell) : table_line(cell), failure_lines(cell));
    if (csv) csv->append(csv_rows(cell, machine.hardware));
    passed &= std::ranges::all_of(cell.routes, &Outcome::passed);
  }

  if (options.targets) {
    fmt::print("\nTargets, for the {}\n",
               options.candidates ? "fastest native route" : "automatic choice without vendors");
    passed &= report_targets(cells, device.is_gpu());
  } else {
    report_losses(cells);
  }
  return passed ? 0 : 1;
}

}  // namespace batchlas::tools
