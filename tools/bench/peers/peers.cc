#include "bench/peers/peers.hh"

#include <algorithm>
#include <climits>
#include <memory>

#include "runtime/text.hh"
#include "simd/cpu.hh"
#include "simd/team.hh"

namespace batchlas::tools {
namespace {

std::vector<const PeerLibrary*>& libraries() {
  static std::vector<const PeerLibrary*> list;
  return list;
}

/// Whether BLAS and LAPACK have such a call: in place, not empty, and with 32-bit sizes.
bool is_conventional(const cases::Problem& problem) {
  for (const char* extension : {"out", "fill", "ragged", "from_zero"}) {
    // cuSPARSE's band solver gives no factors, as `gbsv` with `out` does not.
    if (problem.op().name == "gbsv" && extension == std::string_view("out")) continue;
    if (problem.has(extension) && problem.enabled(extension)) return false;
  }
  if (problem.row_major) return false;
  if (problem.has("pivots") && !problem.enabled("pivots")) return false;
  return std::ranges::all_of(cases::Operands(problem), [](const cases::Operand& operand) {
    return !operand.matrix.empty() && operand.matrix.stride <= INT_MAX && operand.matrix.batch <= INT_MAX;
  });
}

/// A CPU's peer as one of a GPU. It has its inputs on the host beforehand, and sends only the results.
Peer on_host(Peer peer) {
  peer.name += " on the host";
  peer.prepare = [prepare = peer.prepare](const Queue& queue, const cases::Problem& problem,
                                          const cases::Operands& on_device) -> Peer::Run {
    const auto bytes = [](const AnyMatrix& a) {
      return static_cast<std::size_t>(a.batch * a.stride * size_of(a.dtype));
    };
    const auto memory = std::make_shared<std::vector<std::vector<std::byte>>>();
    cases::Operands copies = on_device;
    for (cases::Operand& copy : copies) {
      void* const data = memory->emplace_back(bytes(copy.matrix)).data();
      queue.copy_bytes(data, copy.matrix.data, bytes(copy.matrix));
      copy.matrix.data = data;
    }
    queue.wait();
    return [=, kept = memory, run = prepare(queue, problem, copies)] {
      queue.wait();
      run();
      for (const cases::Operand& copy : copies) {
        if (copy.writes != cases::Part::None)
          queue.copy_bytes(on_device[copy.name].data, copy.matrix.data, bytes(copy.matrix));
      }
    };
  };
  return peer;
}

}  // namespace

PeerLibrary::PeerLibrary(Backend backend, Describe* describe, Offer* offer) noexcept
    : backend(backend), describe(describe), offer(offer) {
  libraries().push_back(this);
}

std::vector<Peer> peers_for(const Device& device, const cases::Problem& problem, Field field) {
  std::vector<Peer> peers;
  if (!is_conventional(problem)) return peers;
  // No GPU library batches the general eigenproblem, so the host's cores are its strongest rival.
  const bool races_host = device.backend() == Backend::CUDA && problem.op().name == "geev";
  for (const PeerLibrary* library : libraries()) {
    if (library->backend == device.backend()) std::ranges::move(library->offer(problem), std::back_inserter(peers));
    if (races_host && library->backend == Backend::CPU)
      std::ranges::transform(library->offer(problem), std::back_inserter(peers), on_host);
  }
  std::erase_if(peers, [&](const Peer& peer) { return peer.field > field; });
  return peers;
}

std::string describe_peers(Backend backend) {
  std::vector<std::string> names;
  for (const PeerLibrary* library : libraries()) {
    if (library->backend == backend) names.push_back(library->describe());
  }
  std::erase(names, "");
  return names.empty() ? "none" : runtime::join(names, ", ");
}

int64_t loop_batch(const cases::Problem& problem) {
  // Where the arithmetic far outweighs the memory traffic, nothing is gained by outgrowing the caches.
  const bool arithmetic = problem.op().name == "syev" || problem.op().name == "geev" || problem.op().name == "gesvd";
  const int64_t each = arithmetic ? std::clamp<int64_t>((1 << 18) / (problem.n * problem.n), 2, 1 << 13) : 1 << 18;
  return each * simd::thread_count();
}

void on_each_thread(int64_t batch, const std::function<void(int, int64_t, int64_t)>& work) {
  const int threads = static_cast<int>(std::min<int64_t>(simd::thread_count(), batch));
  simd::for_each_index(threads, std::max(threads, 1), [&](int64_t share, int thread) {
    const int64_t first = batch * share / threads;
    work(thread, first, batch * (share + 1) / threads - first);
  });
}

}  // namespace batchlas::tools
