// Loops over OpenBLAS, one matrix to a thread at a time, or for few items one at a time on its own threads.
#include "bench/peers/host_library.hh"
#include "runtime/text.hh"
#include "simd/cpu.hh"

namespace batchlas::tools {
namespace {

const HostLibrary& openblas() {
  static const HostLibrary library({"libopenblas.so.0", "libopenblas.so"});
  return library;
}

std::string describe() {
  const Routine configuration = openblas().find("openblas_get_config");
  const Routine core = openblas().find("openblas_get_corename");
  if (!configuration || !core) return {};
  return fmt::format("OpenBLAS {} ({})", runtime::words(configuration.call<const char*>()).at(1),
                     core.call<const char*>());
}

std::vector<Peer> offer(const cases::Problem& problem) {
  std::vector<Peer> peers;
  const Routine get_threads = openblas().find("openblas_get_num_threads");
  const Routine set_threads = openblas().find("openblas_set_num_threads");
  if (!get_threads || !set_threads) return peers;
  for (const Loop& loop : loops_for(problem)) {
    const auto prepare = [=](const Queue&, const cases::Problem& timed, const cases::Operands& operands) -> Peer::Run {
      return [=, batch = timed.batch, share = loop.make(openblas(), timed, operands)] {
        const int threads = get_threads.call<int>();
        set_threads.call(1);
        on_each_thread(batch, share);
        set_threads.call(threads);
      };
    };
    peers.push_back({fmt::format("OpenBLAS {} loop", loop.routine), prepare, loop_batch(problem)});
    if (problem.batch >= 2 * simd::thread_count()) continue;
    const auto threaded = [=](const Queue&, const cases::Problem& timed, const cases::Operands& operands) -> Peer::Run {
      return [batch = timed.batch, share = loop.make(openblas(), timed, operands)] { share(0, 0, batch); };
    };
    peers.push_back(
        {.name = fmt::format("OpenBLAS threaded {}", loop.routine), .prepare = threaded, .field = Field::Whole});
  }
  return peers;
}

const PeerLibrary library(Backend::CPU, describe, offer);

}  // namespace
}  // namespace batchlas::tools
