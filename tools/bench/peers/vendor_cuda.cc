// The batched routines of cuBLAS and cuSOLVER, with their pointer arrays and workspaces made beforehand.
#include <algorithm>

#include "bench/peers/cuda_library.hh"
#include "bench/peers/peers.hh"

namespace batchlas::tools::cuda {
namespace {

using cases::Operands;
using cases::Problem;

template <class T, bool Loop = false>
Peer::Run gemm(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const Batch<T> b(operands["B"]);
  const Batch<T> c(operands["C"]);
  const auto trans_a = operation(problem, "transA");
  const auto trans_b = operation(problem, "transB");
  const auto alpha = native<T>(problem.number("alpha"));
  const auto beta = native<T>(problem.number("beta"));
  const auto k = static_cast<int>(problem.size("k"));
  if (Loop) {
    return for_each_item(problem, [=](int64_t i) {
      check(BATCHLAS_FORM(cublas, gemm_v2)(handles->blas, trans_a, trans_b, c.rows, c.cols, k, &alpha, a.item(i), a.ld,
                                           b.item(i), b.ld, &beta, c.item(i), c.ld));
    });
  }
  return [=] {
    check(BATCHLAS_FORM(cublas, gemmStridedBatched)(handles->blas, trans_a, trans_b, c.rows, c.cols, k, &alpha, a.data,
                                                    a.ld, a.stride, b.data, b.ld, b.stride, &beta, c.data, c.ld,
                                                    c.stride, c.count));
  };
}

/// The whole of A Aᵀ or Aᵀ A, as no library has a batched rank-k update.
template <class T>
Peer::Run gram(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const Batch<T> c(operands["C"]);
  const auto first = operation(problem, "trans");
  const auto transposed = problem.op().name == "herk" && is_complex(problem.dtype) ? CUBLAS_OP_C : CUBLAS_OP_T;
  const auto alpha = native<T>(problem.number("alpha"));
  const auto beta = native<T>(problem.number("beta"));
  const auto k = static_cast<int>(problem.size("k"));
  return [=] {
    check(BATCHLAS_FORM(cublas, gemmStridedBatched)(
        handles->blas, first, first == CUBLAS_OP_N ? transposed : CUBLAS_OP_N, c.rows, c.cols, k, &alpha, a.data, a.ld,
        a.stride, a.data, a.ld, a.stride, &beta, c.data, c.ld, c.stride, c.count));
  };
}

template <class T>
Peer::Run gemv(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const Batch<T> x(operands["x"]);
  const Batch<T> y(operands["y"]);
  const auto trans = operation(problem, "transA");
  const auto alpha = native<T>(problem.number("alpha"));
  const auto beta = native<T>(problem.number("beta"));
  return [=] {
    check(BATCHLAS_FORM(cublas, gemvStridedBatched)(handles->blas, trans, a.rows, a.cols, &alpha, a.data, a.ld,
                                                    a.stride, x.data, 1, x.stride, &beta, y.data, 1, y.stride,
                                                    y.count));
  };
}

template <class T, bool Loop = false>
Peer::Run trsm(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(queue, operands["A"]);
  const Batch<T> b(queue, operands["B"]);
  const auto side = side_mode(problem);
  const auto uplo = fill_mode(problem);
  const auto trans = operation(problem, "trans");
  const auto diag = diagonal_mode(problem);
  const auto alpha = native<T>(problem.number("alpha"));
  if (Loop) {
    return for_each_item(problem, [=](int64_t i) {
      check(BATCHLAS_FORM(cublas, trsm_v2)(handles->blas, side, uplo, trans, diag, b.rows, b.cols, &alpha, a.item(i),
                                           a.ld, b.item(i), b.ld));
    });
  }
  return [=] {
    check(BATCHLAS_FORM(cublas, trsmBatched)(handles->blas, side, uplo, trans, diag, b.rows, b.cols, &alpha,
                                             a.pointers(), a.ld, b.pointers(), b.ld, b.count));
  };
}

template <class T>
Peer::Run cholesky(const Queue& queue, const Problem& problem, const Operands& operands, const Batch<T>& a) {
  const Handles* handles = Handles::of(queue);
  const auto uplo = fill_mode(problem);
  int32_t* info = operands.integers("info").data();
  return [=] {
    check(BATCHLAS_FORM(cusolverDn, potrfBatched)(handles->solver, uplo, a.rows, a.pointers(), a.ld, info, a.count));
  };
}

template <class T>
Peer::Run potrf(const Queue& queue, const Problem& problem, const Operands& operands) {
  return cholesky(queue, problem, operands, Batch<T>(queue, operands["A"]));
}

template <class T>
Peer::Run posv_potrs(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(queue, operands["A"]);
  const Batch<T> b(queue, operands["B"]);
  const Peer::Run factor = cholesky(queue, problem, operands, a);
  const auto uplo = fill_mode(problem);
  const Memory status{queue.workspace(sizeof(int))};
  return [=] {
    factor();
    check(BATCHLAS_FORM(cusolverDn, potrsBatched)(handles->solver, uplo, a.rows, 1, a.pointers(), a.ld, b.pointers(),
                                                  b.ld, status.as<int>(), a.count));
  };
}

template <class T>
Peer::Run posv_trsm(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(queue, operands["A"]);
  const Batch<T> b(queue, operands["B"]);
  const Peer::Run factor = cholesky(queue, problem, operands, a);
  const auto uplo = fill_mode(problem);
  const auto adjoint = is_complex(problem.dtype) ? CUBLAS_OP_C : CUBLAS_OP_T;
  const auto one = native<T>(1);
  return [=] {
    factor();
    for (const auto plain_if : {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER}) {
      check(BATCHLAS_FORM(cublas, trsmBatched)(handles->blas, CUBLAS_SIDE_LEFT, uplo,
                                               uplo == plain_if ? CUBLAS_OP_N : adjoint, CUBLAS_DIAG_NON_UNIT, b.rows,
                                               b.cols, &one, a.pointers(), a.ld, b.pointers(), b.ld, a.count));
    }
  };
}

template <class T>
Peer::Run lu(const Queue& queue, const Operands& operands, const Batch<T>& a) {
  const Handles* handles = Handles::of(queue);
  int32_t* pivots = operands.integers("pivots").data();
  int32_t* info = operands.integers("info").data();
  return [=] {
    check(BATCHLAS_FORM(cublas, getrfBatched)(handles->blas, a.rows, a.pointers(), a.ld, pivots, info, a.count));
  };
}

template <class T>
Peer::Run getrf(const Queue& queue, const Problem& /*problem*/, const Operands& operands) {
  return lu(queue, operands, Batch<T>(queue, operands["A"]));
}

template <class T>
Peer::Run gesv(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(queue, operands["A"]);
  const Batch<T> b(queue, operands["B"]);
  const Peer::Run factor = lu(queue, operands, a);
  const auto trans = operation(problem, "trans");
  const int32_t* pivots = operands.integers("pivots").data();
  return [=] {
    factor();
    int status = 0;
    check(BATCHLAS_FORM(cublas, getrsBatched)(handles->blas, trans, a.rows, b.cols, a.pointers(), a.ld, pivots,
                                              b.pointers(), b.ld, &status, a.count));
  };
}

template <class T>
Peer::Run inv_getri(const Queue& queue, const Problem& /*problem*/, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(queue, operands["A"]);
  const Batch<T> c(queue, operands["C"]);
  // getrf overwrites its matrix, and the op does not.
  const std::size_t bytes = a.stride * a.count * sizeof(T);
  const Memory copy{queue.workspace(bytes)};
  AnyMatrix factors = operands["A"];
  factors.data = copy.as<void>();
  const Batch<T> lu(queue, factors);
  const Memory pivots{queue.workspace(sizeof(int) * a.rows * a.count)};
  int32_t* info = operands.integers("info").data();
  return [=] {
    queue.copy_bytes(copy.as<void>(), a.data, bytes);
    check(BATCHLAS_FORM(cublas, getrfBatched)(handles->blas, a.rows, lu.pointers(), a.ld, pivots.as<int>(), info,
                                              a.count));
    check(BATCHLAS_FORM(cublas, getriBatched)(handles->blas, a.rows, lu.pointers(), a.ld, pivots.as<int>(),
                                              c.pointers(), c.ld, info, a.count));
  };
}

template <class T>
Peer::Run matinv(const Queue& queue, const Problem& /*problem*/, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(queue, operands["A"]);
  const Batch<T> c(queue, operands["C"]);
  int32_t* info = operands.integers("info").data();
  return [=] {
    check(BATCHLAS_FORM(cublas, matinvBatched)(handles->blas, a.rows, a.pointers(), a.ld, c.pointers(), c.ld, info,
                                               a.count));
  };
}

template <class T>
Peer::Run geqrf(const Queue& queue, const Problem& /*problem*/, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(queue, operands["A"]);
  const Batch<T> tau(queue, operands["tau"]);
  return [=] {
    int status = 0;
    check(BATCHLAS_FORM(cublas, geqrfBatched)(handles->blas, a.rows, a.cols, a.pointers(), a.ld, tau.pointers(),
                                              &status, a.count));
  };
}

template <class T>
Peer::Run gels(const Queue& queue, const Problem& /*problem*/, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(queue, operands["A"]);
  const Batch<T> b(queue, operands["B"]);
  int32_t* info = operands.integers("info").data();
  return [=] {
    int status = 0;
    check(BATCHLAS_FORM(cublas, gelsBatched)(handles->blas, CUBLAS_OP_N, a.rows, a.cols, b.cols, a.pointers(), a.ld,
                                             b.pointers(), b.ld, &status, info, a.count));
  };
}

template <class T>
Peer::Run ormqr(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const Batch<T> tau(operands["tau"]);
  const Batch<T> c(operands["C"]);
  const auto side = side_mode(problem);
  const auto adjoint = is_complex(problem.dtype) ? CUBLAS_OP_C : CUBLAS_OP_T;
  const auto trans = problem.flag<Transpose>("trans") == Transpose::NoTrans ? CUBLAS_OP_N : adjoint;
  int length = 0;
  check(pick<T>(cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize, cusolverDnCunmqr_bufferSize,
                cusolverDnZunmqr_bufferSize)(handles->solver, side, trans, c.rows, c.cols, a.cols, a.data, a.ld,
                                             tau.data, c.data, c.ld, &length));
  const Memory work{queue.workspace(Allocation::size_for("ormqr", {length, sizeof(T)}))};
  const Memory info{queue.workspace(sizeof(int))};
  return [=] {
    for (int64_t i = 0; i < a.count; ++i) {
      check(pick<T>(cusolverDnSormqr, cusolverDnDormqr, cusolverDnCunmqr, cusolverDnZunmqr)(
          handles->solver, side, trans, c.rows, c.cols, a.cols, a.data + i * a.stride, a.ld, tau.data + i * tau.stride,
          c.data + i * c.stride, c.ld, work.as<Native<T>>(), length, info.as<int>()));
    }
  };
}

template <class T>
std::vector<Peer> offer(const Problem& problem) {
  const std::string& op = problem.op().name;
  // Milliseconds of work even at the least order.
  constexpr int64_t solver_batch = 1 << 21;
  if (op == "gemm") return {{"gemmStridedBatched", gemm<T>}, loop_peer("gemm loop", gemm<T, true>)};
  if (op == "gemv") return {{"gemvStridedBatched", gemv<T>}};
  if (op == "trsm") return {{"trsmBatched", trsm<T>, solver_batch}, loop_peer("trsm loop", trsm<T, true>)};
  if (op == "syrk" || op == "herk") return {{"gemmStridedBatched", gram<T>}};
  if (op == "potrf") return {{"potrfBatched", potrf<T>, solver_batch}};
  // These give each item one block, which takes minutes over a large one.
  const bool by_blocks = op == "getrf" || op == "gesv" || op == "inv" || op == "geqrf" || op == "gels";
  if (by_blocks && problem.flops() > 1e10) return {};
  if (op == "getrf" && problem.size("m") == problem.n) return {{"getrfBatched", getrf<T>}};
  if (op == "gesv") return {{"getrfBatched + getrsBatched", gesv<T>}};
  if (op == "geqrf") return {{"geqrfBatched", geqrf<T>}};
  if (op == "gels" && problem.size("m") >= problem.n && problem.flag<Transpose>("trans") == Transpose::NoTrans)
    return {{"gelsBatched", gels<T>}};
  if (op == "ormqr" && (!is_complex(problem.dtype) || problem.flag<Transpose>("trans") != Transpose::Trans))
    return {{"ormqr loop", ormqr<T>, 8}};
  if (op == "inv") {
    std::vector<Peer> peers{{"copy + getrfBatched + getriBatched", inv_getri<T>}};
    if (problem.n <= 32) peers.push_back({"matinvBatched", matinv<T>});
    return peers;
  }
  if (op == "posv") {
    std::vector<Peer> peers{{"potrfBatched + 2 trsmBatched", posv_trsm<T>, solver_batch}};
    if (problem.size("nrhs") == 1) peers.push_back({"potrfBatched + potrsBatched", posv_potrs<T>, solver_batch});
    return peers;
  }
  if (op == "gtsv" || op == "gbsv") return tridiagonal_peers(problem);
  if (op == "cg" || op == "bicgstab") return krylov_peers(problem);
  return op == "spmm" ? sparse_peers(problem) : spectral_peers(problem);
}

std::string version(auto get) {
  std::vector<std::string> parts;
  for (const libraryPropertyType part : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    int value = 0;
    check(get(part, &value));
    parts.push_back(std::to_string(value));
  }
  return runtime::join(parts, ".");
}

const PeerLibrary library(
    Backend::CUDA,
    [] { return fmt::format("cuBLAS {}, cuSOLVER {}", version(cublasGetProperty), version(cusolverGetProperty)); },
    [](const Problem& problem) { return visit(problem.dtype, [&]<class T>(T) { return offer<T>(problem); }); });

}  // namespace
}  // namespace batchlas::tools::cuda
