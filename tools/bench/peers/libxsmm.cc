// The kernels that LIBXSMM generates for one shape of product, through the interface of version 1 or 2.
#include <stdexcept>

#include "bench/peers/host_library.hh"
#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

using cases::Operands;
using cases::Problem;

const HostLibrary& libxsmm() {
  static const HostLibrary library({"libxsmm.so.2", "libxsmm.so.1", "libxsmm.so"});
  return library;
}

/// The structs and the flags of libxsmm_typedefs.h.
struct Shape {
  int m, n, k, lda, ldb, ldc;
  std::array<int, 4> types;
};
struct Arguments {
  std::array<void*, 4> state;
  std::array<void*, 6> a, b, c;  ///< The first is the matrix, and the fourth is the one to prefetch.
};
enum : uint8_t { TransposedB = 2, BetaZero = 4, PrefetchA = 1, PrefetchBothInVersion1 = 6 };

Routine generated(void* kernel) {
  if (kernel == nullptr) throw std::runtime_error("it has no kernel for this product");
  return Routine(kernel);
}

template <bool Prefetches>
Share gemm(const HostLibrary& library, const Problem& problem, const Operands& operands) {
  const HostOperand a(operands["A"]);
  const HostOperand b(operands["B"]);
  const HostOperand c(operands["C"]);
  const int flags = problem.flag<char>("transB") == 'N' ? 0 : TransposedB;
  const auto next = [last = problem.batch - 1](int64_t item) { return std::min(item + 1, last); };
  if (const Routine dispatch = library.find("libxsmm_dispatch_gemm")) {
    const int type = problem.dtype == DType::F32 ? 1 : 0;
    const Shape shape{c.rows, c.cols, a.cols, a.ld, b.ld, c.ld, {type, type, type, type}};
    const Routine kernel = generated(dispatch.call<void*>(shape, flags | (problem.number("beta") == 0.0 ? BetaZero : 0),
                                                          Prefetches ? PrefetchA : 0));
    return [=](int, int64_t first, int64_t count) {
      Arguments arguments{};
      for (int64_t item = first; item < first + count; ++item) {
        arguments.a[0] = a.item(item);
        arguments.a[3] = a.item(next(item));
        arguments.b[0] = b.item(item);
        arguments.c[0] = c.item(item);
        kernel.call(&arguments);
      }
    };
  }
  const HostScalar alpha(problem, "alpha");
  const HostScalar beta(problem, "beta");
  const int prefetch = Prefetches ? PrefetchBothInVersion1 : 0;
  const Routine kernel =
      generated(library.get("libxsmm_?mmdispatch", problem.dtype)
                    .call<void*>(c.rows, c.cols, a.cols, &a.ld, &b.ld, &c.ld, &alpha, &beta, &flags, &prefetch));
  return for_each_item([=](int, int64_t item) {
    kernel.call(a.item(item), b.item(item), c.item(item), a.item(next(item)), b.item(next(item)), c.item(next(item)));
  });
}

std::string describe() {
  const Routine target = libxsmm().find("libxsmm_get_target_arch");
  if (!target) return {};
  return fmt::format("LIBXSMM {} ({})", libxsmm().find("libxsmm_dispatch_gemm") ? 2 : 1, target.call<const char*>());
}

std::vector<Peer> offer(const Problem& problem) {
  if (!libxsmm().installed() || problem.op().name != "gemm" || is_complex(problem.dtype)) return {};
  const bool plain = problem.number("alpha") == 1.0 && (problem.number("beta") == 0.0 || problem.number("beta") == 1.0);
  // It does not block for the caches.
  const bool small = std::max({problem.size("m"), problem.n, problem.size("k")}) <= 512;
  if (!plain || !small || problem.flag<char>("transA") != 'N') return {};
  return {threaded_peer("LIBXSMM", libxsmm(), gemm<false>),
          threaded_peer("LIBXSMM prefetching", libxsmm(), gemm<true>)};
}

const PeerLibrary library(Backend::CPU, describe, offer);

}  // namespace
}  // namespace batchlas::tools
