// BLASFEO's routines on column-major matrices, and those on its own panels with their packing. It ends the process if
// it is asked for what it has not implemented, so it is a peer only with each op's default options.
#include <algorithm>
#include <memory>
#include <optional>

#include "batchlas/buffer.hh"
#include "bench/peers/host_library.hh"
#include "runtime/text.hh"
#include "simd/cpu.hh"

namespace batchlas::tools {
namespace {

using cases::Operands;
using cases::Problem;

const HostLibrary& blasfeo() {
  static const HostLibrary library({"libblasfeo.so.0", "libblasfeo.so"}, {"blasfeo_blas_", "blasfeo_lapack_"});
  return library;
}

/// A square matrix in panels for each thread.
class Panels {
 public:
  explicit Panels(const Problem& problem)
      : n_(static_cast<int>(problem.n)),
        pack_(blasfeo().get("blasfeo_pack_?mat", problem.dtype)),
        unpack_(blasfeo().get("blasfeo_unpack_?mat", problem.dtype)),
        pack_turned_(blasfeo().get("blasfeo_pack_tran_?mat", problem.dtype)),
        unpack_turned_(blasfeo().get("blasfeo_unpack_tran_?mat", problem.dtype)) {
    const auto bytes = blasfeo().get("blasfeo_memsize_?mat", problem.dtype).call<std::size_t>(n_, n_);
    for (int thread = 0; thread < simd::thread_count(); ++thread) {
      auto* const memory = static_cast<std::byte*>(memory_.emplace_back(Queue(Device("cpu")), header + bytes).data());
      blasfeo().get("blasfeo_create_?mat", problem.dtype).call(n_, n_, memory, memory + header);
    }
  }

  void* of(int thread) const { return memory_[thread].data(); }
  /// Where a factorisation leaves its diagonal, or its taus.
  const void* diagonal(int thread) const { return static_cast<void**>(of(thread))[2]; }

  void* pack(int thread, const HostOperand& from, int64_t item, bool turned = false) const {
    (turned ? pack_turned_ : pack_).call(n_, n_, from.item(item), from.ld, of(thread), 0, 0);
    return of(thread);
  }
  void unpack(int thread, const HostOperand& to, int64_t item, bool turned = false) const {
    (turned ? unpack_turned_ : unpack_).call(n_, n_, of(thread), 0, 0, to.item(item), to.ld);
  }

 private:
  static constexpr std::size_t header = 128;  ///< Room for its struct.

  int n_;
  Routine pack_;
  Routine unpack_;
  Routine pack_turned_;
  Routine unpack_turned_;
  std::vector<Allocation> memory_;
};

template <class T>
Share gemm(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("blasfeo_?gemm_nn", problem.dtype);
  const auto left = std::make_shared<Panels>(problem);
  const auto right = std::make_shared<Panels>(problem);
  const auto product = std::make_shared<Panels>(problem);
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostOperand c(operands["C"]);
  // It reads C even where beta is 0.
  for (int thread = 0; thread < simd::thread_count(); ++thread) product->pack(thread, a, 0);
  return for_each_item([=](int thread, int64_t item) {
    routine.call(c.rows, c.rows, c.rows, T{1}, left->pack(thread, a, item), 0, 0, right->pack(thread, b, item), 0, 0,
                 T{0}, product->of(thread), 0, 0, product->of(thread), 0, 0);
    product->unpack(thread, c, item);
  });
}

template <class T>
Share trsm(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("blasfeo_?trsm_llnn", problem.dtype);
  const auto triangle = std::make_shared<Panels>(problem);
  const auto sides = std::make_shared<Panels>(problem);
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  return for_each_item([=](int thread, int64_t item) {
    routine.call(b.rows, b.cols, T{1}, triangle->pack(thread, a, item), 0, 0, sides->pack(thread, b, item), 0, 0,
                 sides->of(thread), 0, 0);
    sides->unpack(thread, b, item);
  });
}

Share potrf(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("blasfeo_?potrf_l", problem.dtype);
  const auto panels = std::make_shared<Panels>(problem);
  const HostOperand a(operands["A"]);
  const HostOperand info(operands["info"]);
  return for_each_item([=](int thread, int64_t item) {
    routine.call(a.rows, panels->pack(thread, a, item), 0, 0, panels->of(thread), 0, 0);
    panels->unpack(thread, a, item);
    *static_cast<int32_t*>(info.item(item)) = 0;
  });
}

Share getrf(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const Routine routine = library.get("blasfeo_?getrf_rp", problem.dtype);
  const auto panels = std::make_shared<Panels>(problem);
  const HostOperand a(operands["A"]);
  const HostOperand pivots(operands["pivots"]);
  const HostOperand info(operands["info"]);
  return for_each_item([=](int thread, int64_t item) {
    auto* const rows = static_cast<int32_t*>(pivots.item(item));
    routine.call(a.rows, a.cols, panels->pack(thread, a, item), 0, 0, panels->of(thread), 0, 0, rows);
    panels->unpack(thread, a, item);
    for (int k = 0; k < a.rows; ++k) ++rows[k];
    *static_cast<int32_t*>(info.item(item)) = 0;
  });
}

/// `Turned`, as the LQ factorisation of the transpose, which has kernels of its own.
template <bool Turned>
Share geqrf(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const std::string name = Turned ? "blasfeo_?gelqf" : "blasfeo_?geqrf";
  const Routine routine = library.get(name, problem.dtype);
  const auto panels = std::make_shared<Panels>(problem);
  const HostOperand a(operands["A"]);
  const HostOperand tau(operands["tau"]);
  const int64_t bytes = library.get(name + "_worksize", problem.dtype).call<int>(a.rows, a.cols) / 64 * 64 + 128;
  const auto work = std::make_shared<Allocation>(Queue(Device("cpu")), bytes * simd::thread_count());
  return for_each_item([=, tau_bytes = tau.rows * size_of(problem.dtype)](int thread, int64_t item) {
    routine.call(a.rows, a.cols, panels->pack(thread, a, item, Turned), 0, 0, panels->of(thread), 0, 0,
                 static_cast<std::byte*>(work->data()) + thread * bytes);
    panels->unpack(thread, a, item, Turned);
    std::copy_n(static_cast<const std::byte*>(panels->diagonal(thread)), tau_bytes,
                static_cast<std::byte*>(tau.item(item)));
  });
}

std::optional<LoopMaker> in_panels(const std::string& op, bool single) {
  if (op == "gemm") return single ? gemm<float> : gemm<double>;
  if (op == "trsm") return single ? trsm<float> : trsm<double>;
  if (op == "potrf") return potrf;
  if (op == "getrf") return getrf;
  return op == "geqrf" && !single ? std::optional<LoopMaker>(geqrf<false>) : std::nullopt;
}

std::string describe() {
  const Routine target = blasfeo().find("blasfeo_processor_library_string");
  if (!target) return {};
  std::array<char, 64> features{};
  target.call(features.data());
  return fmt::format("BLASFEO ({})", std::string_view(features.data()).substr(features[0] == ' ' ? 1 : 0));
}

std::vector<Peer> offer(const Problem& problem) {
  std::vector<Peer> peers;
  if (!blasfeo().installed() || is_complex(problem.dtype) || !problem.settings().empty()) return peers;
  const std::string& op = problem.op().name;
  const bool single = problem.dtype == DType::F32;
  const bool has_loop =
      op == "gemm" || op == "trsm" || op == "potrf" || (!single && (op == "posv" || op == "getrf" || op == "gesv"));
  for (const Loop& loop : has_loop ? loops_for(problem) : std::vector<Loop>()) {
    peers.push_back(threaded_peer(fmt::format("BLASFEO {} loop", loop.routine), blasfeo(), loop.make));
  }
  if (const auto make = in_panels(op, single)) peers.push_back(threaded_peer("BLASFEO panels", blasfeo(), *make));
  if (op == "geqrf") peers.push_back(threaded_peer("BLASFEO LQ in panels", blasfeo(), geqrf<true>));
  for (Peer& peer : peers) peer.largest_batch = loop_batch(problem);
  return peers;
}

const PeerLibrary library(Backend::CPU, describe, offer);

}  // namespace
}  // namespace batchlas::tools
