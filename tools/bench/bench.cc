#include <algorithm>
#include <map>

#include "batchlas/settings.hh"
#include "bench/drawn.hh"
#include "bench/peers/peers.hh"
#include "bench/results.hh"
#include "bench/roof.hh"
#include "bench/targets.hh"
#include "cells.hh"
#include "commands.hh"
#include "files.hh"
#include "machine.hh"
#include "progress.hh"
#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

constexpr Effort effort{.least_rounds = 3, .most_rounds = 41, .seconds = 0.04, .hopeless = 1.5, .items = 64};
constexpr Effort drawn_effort{.least_rounds = 2, .most_rounds = 21, .seconds = 0.01, .hopeless = 1.5, .items = 8};

/// The data of one cell, and of the same call as its peers take it.
class Instances {
 public:
  Instances(Queue& queue, cases::Care care) : queue_(queue), care_(care) {}

  cases::Instance& of(cases::Problem problem, int64_t largest_batch = INT64_MAX) {
    problem.batch = std::min(problem.batch, largest_batch);
    return made_.try_emplace(problem.describe(), queue_, problem, 1, care_).first->second;
  }

 private:
  Queue& queue_;
  cases::Care care_;
  std::map<std::string, cases::Instance> made_;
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
    const bool drawn = options_.seed.has_value();
    Instances instances(stopwatch_.queue(), drawn ? cases::Care::Quick : cases::Care::Thorough);
    cases::Instance& ours = instances.of(cell.problem);
    std::vector<Arm> arms{
        {.name = routes.chosen()->spelling, .instance = &ours, .run = [&] { ours.run(); }, .favoured = true}};
    if (options_.candidates) {
      // Without a pin, a call with a shared operand turns into other calls, which have other routes.
      std::optional<ScopedPin> pin;
      if (!cell.problem.shared.empty()) pin.emplace(cell.problem.op().name, "native");
      for (const select::Candidate* candidate : survey(stopwatch_.queue(), cell.problem).runnable()) {
        if (candidate != routes.chosen() && is_native(candidate)) arms.push_back(pinned_arm(ours, candidate->spelling));
      }
    }
    const auto route_count = std::ssize(arms);
    if (!options_.no_peers) {
      const cases::Problem theirs = drawn ? for_peers(cell.problem) : cell.problem;
      for (const Peer& peer : peers_for(stopwatch_.queue().device(), theirs, drawn ? Field::Whole : Field::Ladder)) {
        arms.push_back(peer_arm(peer, instances.of(theirs, peer.largest_batch)));
      }
    }
    const std::vector<Outcome> outcomes = race(stopwatch_, arms, drawn ? drawn_effort : effort);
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

/// Failures come before all, and cells without a peer's time last.
void print_worst_first(std::vector<CellResult> cells, const std::function<void(const CellResult&)>& print) {
  std::ranges::stable_sort(cells, {}, [](const CellResult& cell) {
    const double ratio = cell.ratio(cell.chosen());
    return cell.chosen().passed() && ratio == 0 ? INFINITY : ratio;
  });
  std::ranges::for_each(cells, print);
  std::erase_if(cells,
                [](const CellResult& cell) { return cell.problem.op().tiled && cell.problem.op().name != "trsm"; });
  fmt::print("Products aside, it reaches 2 in {} of {} cells.\n",
             std::ranges::count_if(cells, [](const CellResult& cell) { return cell.ratio(cell.chosen()) >= 2; }),
             cells.size());
}

std::vector<cases::Problem> ladder_problems(const Scope& scope, Queue& queue, int64_t operand_bytes) {
  std::vector<DType> types{DType::F32, DType::F64};
  if (!queue.device().is_gpu()) types.insert(types.end(), {DType::C64, DType::C128});
  const Extent extent{.types = types, .orders = ladder(), .batches = {full_batch}, .operand_bytes = operand_bytes};
  std::vector<cases::Problem> problems = problems_of(scope, queue.device(), extent);
  std::erase_if(problems, [&](const cases::Problem& problem) {
    return !survey(queue, problem).has_native_route() && scope.orders.empty();
  });
  if (problems.empty())
    runtime::reject("no order of the ladder has a native route for these calls; name some with --n");
  return problems;
}

}  // namespace

int bench(const BenchOptions& options) {
  if (options.targets) change_setting("BATCHLAS_NO_VENDOR", "1");
  Queue queue = open_queue(options.scope);
  const Device& device = queue.device();
  const double usual_mib = options.seed && !device.is_gpu() ? 16 : 256;
  const auto operand_bytes =
      static_cast<int64_t>((options.operand_mib > 0 ? options.operand_mib : usual_mib) * (1 << 20));
  const std::vector<cases::Problem> problems =
      options.seed ? drawn_problems(options.scope, device, operand_bytes, *options.seed, options.cells)
                   : ladder_problems(options.scope, queue, operand_bytes);
  std::optional<AppendedFile> csv;
  if (!options.csv.empty()) {
    replace_file(options.csv, csv_header());
    csv.emplace(options.csv);
  }

  Benchmark benchmark(options, queue, types_of(options.scope, device, {DType::F32, DType::F64}), operand_bytes);
  const Machine machine = machine_of(device);
  fmt::print("{} ({}); {}\nPeers: {}\nRoof: {}\n\n{}", machine.hardware, device.architecture(), machine.software,
             options.no_peers ? "skipped" : describe_peers(device.backend()), benchmark.roof().describe(),
             options.candidates ? candidates_header() : table_header());
  const auto print = [&](const CellResult& cell) {
    fmt::print("{}{}", options.candidates ? candidates_line(cell) : table_line(cell), failure_lines(cell));
  };
  std::optional<Progress> progress;
  if (options.seed) progress.emplace().expect(problems.size());
  std::vector<CellResult> cells;
  bool passed = true;
  for (const cases::Problem& problem : problems) {
    const CellResult& cell = cells.emplace_back(benchmark.measure(problem));
    progress ? progress->advance(problem.describe()) : print(cell);
    if (csv) csv->append(csv_rows(cell, machine.hardware));
    passed &= std::ranges::all_of(cell.routes, &Outcome::passed);
  }
  progress.reset();

  if (options.seed) print_worst_first(cells, print);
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
