// The command line of `batchlas`.
#include <CLI/CLI.hpp>
#include <climits>
#include <cstdio>
#include <iostream>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "batchlas/version.hh"
#include "commands.hh"
#include "files.hh"
#include "inspect/routes.hh"

namespace batchlas::tools {
namespace {

/// The exit status for a command that could not be carried out. 1 is a check that failed.
constexpr int trouble = 2;

const CLI::Validator positive(
    [](const std::string& text) {
      double value = 0;
      const bool good = CLI::detail::lexical_cast(text, value) && value > 0 && value <= 1e6;
      return good ? "" : "'" + text + "' is not a number above 0 and up to 1000000";
    },
    "");

void add_scope(CLI::App& command, Scope& scope, const std::string& types, const std::string& batches) {
  command.add_option("--type", scope.types, "f32, f64, c64 or c128 (default: " + types + ")");
  command.add_option("--n", scope.orders, "Orders, or ranges such as 1-32");
  command.add_option("--batch", scope.batches,
                     "Batch sizes, or 'full' to saturate the device (default: " + batches + ")");
  command.add_option("--set", scope.variants, "An op's options, as in uplo=U,nrhs=3; repeat it for more cells")
      ->allow_extra_args(false);
  command.add_option("--device", scope.device, "cpu, gpu, cuda:1 and so on (default: a GPU if there is one)");
}

class Program {
 public:
  Program() {
    app_.require_subcommand(0, 1)->set_version_flag("--version", std::string("BatchLAS ") + version);
    on(*app_.add_subcommand("info", "Describe the build, the devices and the ops"), info);
    add_bench();
    add_tune();
    add_explain();
    add_routes();
  }

  int run(int count, char** arguments) {
    try {
      app_.parse(count, arguments);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : trouble;
    }
    if (action_) return action_();
    std::cerr << app_.help();
    return trouble;
  }

 private:
  void on(CLI::App& command, const std::function<int()>& action) {
    command.callback([this, action] { action_ = action; });
  }

  void add_bench() {
    CLI::App& command = *app_.add_subcommand("bench", "Time ops beside other libraries' routines");
    command.add_option("OP", bench_.scope.ops, "Ops (default: all)");
    add_scope(command, bench_.scope, "f32 f64, and on a CPU c64 c128", "full");
    command
        .add_option("--mib", bench_.operand_mib,
                    "MiB in the largest operand of a full batch (default: 256, or 16 for drawn calls on a CPU)")
        ->check(positive);
    command.add_option("--csv", bench_.csv, "Write a row for each cell and peer to this file");
    command.add_flag("--candidates", bench_.candidates, "Time every native family and knob as well");
    CLI::Option* targets = command.add_flag("--targets", bench_.targets, "Use no vendor route, and judge the targets");
    command.add_flag("--no-peers", bench_.no_peers, "Time no other library")->excludes(targets);
    CLI::Option* seed = command.add_option("--seed", bench_.seed, "Draw calls of any shape, and print the worst first")
                            ->excludes(targets);
    command.add_option("--cells", bench_.cells, "How many to draw (default: 200)")->check(positive)->needs(seed);
    on(command, [this] { return bench(bench_); });
  }

  void add_tune() {
    CLI::App& command = *app_.add_subcommand("tune", "Time every candidate, and write the tables that rank them");
    command.add_option("OP", tune_.scope.ops, "Ops (default: all)");
    add_scope(command, tune_.scope, "all", "the tier's");
    command.add_option("--tier", tune_.tier, "quick (the default) or full");
    command.add_flag("--dense", tune_.dense, "Also time batches between the tier's; twice for yet more");
    command.add_option("--out", tune_.folder,
                       "The folder of the tables and the ledger (default: BATCHLAS_TUNED_DIR, or tuned)");
    CLI::Option* extending =
        command.add_flag("--extend", tune_.extend, "Time only the sparse grid of large, tall and few items");
    command.add_option("--seconds", tune_.seconds, "The time for that grid (default: the tier's)")->check(positive);
    CLI::Option* fresh = command.add_flag("--fresh", tune_.fresh, "Time again what the ledger already has");
    CLI::Option* gating =
        command.add_flag("--gate", gate_, "Fail if a cell is slower than in the ledger")->excludes(fresh, extending);
    CLI::Option* stale =
        command.add_flag("--stale", stale_, "List the tables that a change of families or revisions outdates")
            ->excludes(fresh, extending, gating);
    CLI::Option* auditing =
        command.add_flag("--audit", audit_, "Measure how good the automatic choice is off the grid")
            ->excludes(fresh, extending, gating, stale);
    CLI::Option* thinning = command.add_flag("--thin", thin_, "Keep only what decides a choice in the folder's tables")
                                ->excludes(fresh, extending, gating, stale, auditing);
    command.add_option("--slack", tune_.slack, "Widen thinning's bounds for small batches by this factor (default: 1)")
        ->check(CLI::Range(1.0, 100.0))
        ->needs(thinning);
    command.add_option("--tolerance", tune_.tolerance, "Per cent that the gate and the audit allow (default: 10)")
        ->check(positive);
    command.add_option("--calls", tune_.calls, "The audit's number of calls (default: 200)")
        ->check(positive)
        ->needs(auditing);
    command.add_option("--seed", tune_.seed, "The seed of the audit's calls (default: 1)")->needs(auditing);
    on(command, [this] {
      if (gate_) return gate(tune_);
      if (stale_) return list_stale(tune_);
      if (thin_) return thin(tune_);
      return audit_ ? audit(tune_) : tune(tune_);
    });
  }

  void add_explain() {
    CLI::App& command = *app_.add_subcommand("explain", "Show the route that a call takes, and why");
    command.add_option("OP", explain_.ops, "The op")->required();
    add_scope(command, explain_, "f32", "4096");
    command.get_option("--n")->required();
    on(command, [this] { return explain(explain_); });
  }

  void add_routes() {
    CLI::App& command = *app_.add_subcommand("routes", "Work on the files that BATCHLAS_COVERAGE_OUT leaves");
    command.require_subcommand(1);
    CLI::App& merge = *command.add_subcommand("merge", "Add coverage files together");
    merge.add_option("CAPTURE", captures_, "Coverage files, or folders of them")->required();
    merge.add_option("--out", merged_, "The file to write (default: standard output)");
    on(merge, [this] {
      const std::string text = merge_routes(captures_);
      merged_.empty() ? void(std::cout << text) : replace_file(merged_, text);
      return 0;
    });
    CLI::App& diff = *command.add_subcommand("diff", "Show which calls changed family");
    diff.add_option("CAPTURE", captures_, "The captures from before and after")->required()->expected(2);
    on(diff, [this] { return diff_routes(captures_.at(0), captures_.at(1), std::cout) ? 1 : 0; });
  }

  CLI::App app_{"Benchmarks, tunes and explains BatchLAS.", "batchlas"};
  std::function<int()> action_;
  BenchOptions bench_;
  TuneOptions tune_;
  bool gate_ = false;
  bool stale_ = false;
  bool audit_ = false;
  bool thin_ = false;
  Scope explain_;
  std::vector<std::string> captures_;
  std::string merged_;
};

}  // namespace
}  // namespace batchlas::tools

int main(int count, char** arguments) {
  // Results appear as they come, in a pipe too.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
#ifdef __GLIBC__
  // Each cell takes and frees large buffers, and new pages from the system cost more than the cell's check.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
#endif
  try {
    return batchlas::tools::Program().run(count, arguments);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "batchlas: %s\n", error.what());
    return batchlas::tools::trouble;
  }
}
