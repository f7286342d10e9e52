// Eigen as a peer: real types, with each op's default options.
#include <map>

#include "bench/peers/eigen_kernels.hh"
#include "bench/peers/host_library.hh"
#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

Peer::Run prepare(eigen::Kernel* kernel, const cases::Problem& problem, const cases::Operands& operands) {
  const HostOperand a(operands["A"]);
  const HostOperand b(operands[operands["w"].given() ? "w" : (operands["s"].given() ? "s" : "B")]);
  const HostOperand c(operands[operands["U"].given() ? "U" : "C"]);
  const HostOperand vh(operands["Vh"]);
  const HostOperand pivots(operands["pivots"]);
  const HostOperand info(operands["info"]);
  const Share share = [=](int, int64_t first, int64_t count) {
    kernel({count, a.item(first), b.item(first), c.item(first), vh.item(first),
            static_cast<int32_t*>(pivots.item(first)), static_cast<int32_t*>(info.item(first))});
  };
  return [share, batch = problem.batch] { on_each_thread(batch, share); };
}

std::string describe() {
  if (!simd::is_usable(eigen::needed_isa)) return {};
  return fmt::format("Eigen {}.{}.{}", eigen::version[0], eigen::version[1], eigen::version[2]);
}

std::vector<Peer> offer(const cases::Problem& problem) {
  using enum eigen::Op;
  const std::map<std::string, eigen::Op> ops{{"gemm", Gemm},   {"trsm", Trsm}, {"potrf", Potrf}, {"posv", Posv},
                                             {"getrf", Getrf}, {"gesv", Gesv}, {"syev", Syev},   {"gesvd", Gesvd}};
  const auto found = ops.find(problem.op().name);
  if (found == ops.end() || is_complex(problem.dtype) || !problem.settings().empty() || describe().empty()) return {};
  const auto find = problem.dtype == DType::F32 ? eigen::kernel_for<float> : eigen::kernel_for<double>;
  eigen::Kernel* kernel = find(found->second, problem.n);
  if (kernel == nullptr) return {};
  Peer peer{"Eigen fixed-size loop",
            [kernel](const Queue&, const cases::Problem& timed, const cases::Operands& operands) {
              return prepare(kernel, timed, operands);
            }};
  if (found->second == Syev || found->second == Gesvd) peer.largest_batch = loop_batch(problem);
  return {peer};
}

const PeerLibrary library(Backend::CPU, describe, offer);

}  // namespace
}  // namespace batchlas::tools
