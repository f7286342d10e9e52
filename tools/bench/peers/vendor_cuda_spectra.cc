// The eigensolvers and singular value decompositions of cuSOLVER.
#include <algorithm>

#include "batchlas/ops/copy.hh"
#include "bench/peers/cuda_library.hh"

namespace batchlas::tools::cuda {
namespace {

using cases::Operands;
using cases::Problem;

/// The eigensolvers take the stride of `w` to be the order.
bool has_packed_values(const Problem& problem) { return Operands(problem)["w"].stride == problem.n; }

template <class T>
Peer::Run syevj(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  auto* w = static_cast<Real<T>*>(operands["w"].data);
  int32_t* info = operands.integers("info").data();
  const auto jobz = eigen_mode(problem);
  const auto uplo = fill_mode(problem);
  int length = 0;
  check(BATCHLAS_JACOBI(evjBatched_bufferSize)(handles->solver, jobz, uplo, a.rows, a.data, a.ld, w, &length,
                                               handles->jacobi, a.count));
  const Memory work{queue.workspace(Allocation::size_for("syevjBatched", {length, sizeof(T)}))};
  return [=] {
    check(BATCHLAS_JACOBI(evjBatched)(handles->solver, jobz, uplo, a.rows, a.data, a.ld, w, work.as<Native<T>>(),
                                      length, info, handles->jacobi, a.count));
  };
}

template <class T>
Peer::Run xsyev(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  void* w = operands["w"].data;
  int32_t* info = operands.integers("info").data();
  const auto jobz = eigen_mode(problem);
  const auto uplo = fill_mode(problem);
  const cudaDataType type = pick<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);
  const cudaDataType real = pick<T>(CUDA_R_32F, CUDA_R_64F, CUDA_R_32F, CUDA_R_64F);
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  check(cusolverDnXsyevBatched_bufferSize(handles->solver, handles->parameters, jobz, uplo, a.rows, type, a.data, a.ld,
                                          real, w, type, &device_bytes, &host_bytes, a.count));
  const Memory work{queue.workspace(device_bytes)};
  const auto host = std::make_shared<std::vector<std::byte>>(host_bytes);
  return [=] {
    check(cusolverDnXsyevBatched(handles->solver, handles->parameters, jobz, uplo, a.rows, type, a.data, a.ld, real, w,
                                 type, work.as<void>(), device_bytes, host->data(), host_bytes, info, a.count));
  };
}

template <class T>
Peer::Run sygvd(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const Spare factors(queue, operands["B"]);
  const Batch<T> b(factors.matrix);
  auto* w = static_cast<Real<T>*>(operands["w"].data);
  int32_t* info = operands.integers("info").data();
  const auto jobz = eigen_mode(problem);
  const auto uplo = fill_mode(problem);
  int length = 0;
  check(BATCHLAS_JACOBI(gvd_bufferSize)(handles->solver, CUSOLVER_EIG_TYPE_1, jobz, uplo, a.rows, a.data, a.ld, b.data,
                                        b.ld, w, &length));
  const Memory work{queue.workspace(Allocation::size_for("sygvd", {length, sizeof(T)}))};
  return [=, queue = queue, given = operands["B"]]() mutable {
    erased::copy(queue, given, factors.matrix);
    for (int64_t i = 0; i < a.count; ++i) {
      check(BATCHLAS_JACOBI(gvd)(handles->solver, CUSOLVER_EIG_TYPE_1, jobz, uplo, a.rows, a.data + i * a.stride, a.ld,
                                 b.data + i * b.stride, b.ld, w + i * a.rows, work.as<Native<T>>(), length, info + i));
    }
  };
}

enum class Svd : uint8_t { Batched, Approximate, Loop };

/// These give V and spoil A, so their time includes a copy of A and the adjoint of V.
template <class T, Svd Routine>
Peer::Run gesvd(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const bool vectors = operands["U"].given();
  const Spare copy(queue, operands["A"]);
  const Spare left(queue, operands["A"]);
  const Spare right(queue, operands["A"].block(0, 0, problem.n, problem.n));
  const Batch<T> a(copy.matrix);
  const Batch<T> u(vectors ? operands["U"] : left.matrix);
  const Batch<T> v(right.matrix);
  auto* s = static_cast<Real<T>*>(operands["s"].data);
  int32_t* info = operands.integers("info").data();
  const auto jobz = vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const int m = a.rows;
  const int n = a.cols;
  int length = 0;
  if (Routine == Svd::Batched) {
    check(BATCHLAS_FORM(cusolverDn, gesvdjBatched_bufferSize)(handles->solver, jobz, m, n, a.data, m, s, u.data, m,
                                                              v.data, n, &length, handles->svd_jacobi, a.count));
  } else if (Routine == Svd::Approximate) {
    check(BATCHLAS_FORM(cusolverDn, gesvdaStridedBatched_bufferSize)(handles->solver, jobz, n, m, n, a.data, m,
                                                                     a.stride, s, n, u.data, m, u.stride, v.data, n,
                                                                     v.stride, &length, a.count));
  } else {
    check(BATCHLAS_FORM(cusolverDn, gesvdj_bufferSize)(handles->solver, jobz, 1, m, n, a.data, m, s, u.data, m, v.data,
                                                       n, &length, handles->svd_jacobi));
  }
  const Memory memory{queue.workspace(Allocation::size_for("gesvd", {length, sizeof(T)}))};
  return [=, queue = queue, given = operands["A"], vh = operands["Vh"], kept = left]() mutable {
    auto* const work = memory.as<Native<T>>();
    erased::copy(queue, given, copy.matrix);
    if (Routine == Svd::Batched) {
      check(BATCHLAS_FORM(cusolverDn, gesvdjBatched)(handles->solver, jobz, m, n, a.data, m, s, u.data, m, v.data, n,
                                                     work, length, info, handles->svd_jacobi, a.count));
    } else if (Routine == Svd::Approximate) {
      check(BATCHLAS_FORM(cusolverDn, gesvdaStridedBatched)(handles->solver, jobz, n, m, n, a.data, m, a.stride, s, n,
                                                            u.data, m, u.stride, v.data, n, v.stride, work, length,
                                                            info, nullptr, a.count));
    }
    for (int64_t i = 0; Routine == Svd::Loop && i < a.count; ++i) {
      check(BATCHLAS_FORM(cusolverDn, gesvdj)(handles->solver, jobz, 1, m, n, a.data + i * a.stride, m, s + i * n,
                                              u.data + i * u.stride, m, v.data + i * v.stride, n, work, length,
                                              info + i, handles->svd_jacobi));
    }
    if (vh.given()) erased::copy(queue, right.matrix.transposed(), vh, {.conjugate = true});
  };
}

template <class T>
std::vector<Peer> singular_peers(const Problem& problem) {
  const int64_t m = problem.size("m");
  const auto job = problem.flag<Job>("jobu");
  if (m < problem.n || problem.pad != 0 || job != problem.flag<Job>("jobvh") || (job == Job::All && m != problem.n))
    return {};
  if (m == problem.n && m <= 32) return {{"gesvdjBatched", gesvd<T, Svd::Batched>, 1 << 14}};
  std::vector<Peer> peers{{"gesvdj loop", gesvd<T, Svd::Loop>, problem.n <= 128 ? 8 : 2}};
  if (problem.n <= 128)
    peers.push_back({.name = "gesvdaStridedBatched",
                     .prepare = gesvd<T, Svd::Approximate>,
                     .largest_batch = 2048,
                     .approximate = true});
  return peers;
}

template <class T>
std::vector<Peer> offer(const Problem& problem) {
  const std::string& op = problem.op().name;
  if (op == "syev" && has_packed_values(problem)) {
    const int64_t filling = std::clamp<int64_t>((1 << 24) / (problem.n * problem.n), 256, 1 << 18);
    // XsyevBatched takes about 300 kB of workspace for each item, however small.
    std::vector<Peer> peers{{"XsyevBatched", xsyev<T>, std::min<int64_t>(filling, 1 << 14)}};
    if (problem.n <= 512) peers.push_back({"syevjBatched", syevj<T>, problem.n <= 32 ? filling : filling / 4});
    return peers;
  }
  if (op == "sygv" && has_packed_values(problem) && problem.flag<Job>("jobz") == Job::Vectors)
    return {{"sygvd loop", sygvd<T>, 4}};
  return op == "gesvd" ? singular_peers<T>(problem) : std::vector<Peer>();
}

}  // namespace

std::vector<Peer> spectral_peers(const Problem& problem) {
  return visit(problem.dtype, [&]<class T>(T) { return offer<T>(problem); });
}

}  // namespace batchlas::tools::cuda
