// Loops over the routines of cuSOLVER for one matrix, which are the fastest for a few large items.
#include <algorithm>

#include "batchlas/ops/copy.hh"
#include "bench/peers/conjugate_pairs.hh"
#include "bench/peers/cuda_library.hh"

namespace batchlas::tools::cuda {
namespace {

using cases::Operands;
using cases::Problem;

Peer::Run in_turn(const Peer::Run& first, const Peer::Run& second) {
  return [=] {
    first();
    second();
  };
}

template <class T>
Memory elements(const Queue& queue, int count) {
  return {queue.workspace(Allocation::size_for("a peer", {count + 1, sizeof(T)}))};
}

template <class T>
Peer::Run potrf(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const auto uplo = fill_mode(problem);
  int32_t* info = operands.integers("info").data();
  int length = 0;
  check(BATCHLAS_FORM(cusolverDn, potrf_bufferSize)(handles->solver, uplo, a.rows, a.data, a.ld, &length));
  const Memory work = elements<T>(queue, length);
  return for_each_item(problem, [=](int64_t i) {
    check(BATCHLAS_FORM(cusolverDn, potrf)(handles->solver, uplo, a.rows, a.item(i), a.ld, work.as<Native<T>>(), length,
                                           info + i));
  });
}

template <class T>
Peer::Run potrs(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const Batch<T> b(operands["B"]);
  const auto uplo = fill_mode(problem);
  const Memory status = elements<int>(queue, 1);
  return for_each_item(problem, [=](int64_t i) {
    check(BATCHLAS_FORM(cusolverDn, potrs)(handles->solver, uplo, a.rows, b.cols, a.item(i), a.ld, b.item(i), b.ld,
                                           status.as<int>()));
  });
}

template <class T>
Peer::Run posv(const Queue& queue, const Problem& problem, const Operands& operands) {
  return in_turn(potrf<T>(queue, problem, operands), potrs<T>(queue, problem, operands));
}

template <class T>
Peer::Run getrf(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  int32_t* pivots = operands.integers("pivots").data();
  int32_t* info = operands.integers("info").data();
  int length = 0;
  check(BATCHLAS_FORM(cusolverDn, getrf_bufferSize)(handles->solver, a.rows, a.cols, a.data, a.ld, &length));
  const Memory work = elements<T>(queue, length);
  return for_each_item(problem, [=](int64_t i) {
    check(BATCHLAS_FORM(cusolverDn, getrf)(handles->solver, a.rows, a.cols, a.item(i), a.ld, work.as<Native<T>>(),
                                           pivots + i * std::min(a.rows, a.cols), info + i));
  });
}

template <class T>
Peer::Run getrs(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const Batch<T> b(operands["B"]);
  const auto trans = operation(problem, "trans");
  const int32_t* pivots = operands.integers("pivots").data();
  const Memory status = elements<int>(queue, 1);
  return for_each_item(problem, [=](int64_t i) {
    check(BATCHLAS_FORM(cusolverDn, getrs)(handles->solver, trans, a.rows, b.cols, a.item(i), a.ld, pivots + i * a.rows,
                                           b.item(i), b.ld, status.as<int>()));
  });
}

template <class T>
Peer::Run gesv(const Queue& queue, const Problem& problem, const Operands& operands) {
  return in_turn(getrf<T>(queue, problem, operands), getrs<T>(queue, problem, operands));
}

template <class T>
Peer::Run geqrf(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const Batch<T> tau(operands["tau"]);
  int length = 0;
  check(BATCHLAS_FORM(cusolverDn, geqrf_bufferSize)(handles->solver, a.rows, a.cols, a.data, a.ld, &length));
  const Memory work = elements<T>(queue, length);
  const Memory status = elements<int>(queue, 1);
  return for_each_item(problem, [=](int64_t i) {
    check(BATCHLAS_FORM(cusolverDn, geqrf)(handles->solver, a.rows, a.cols, a.item(i), a.ld, tau.item(i),
                                           work.as<Native<T>>(), length, status.as<int>()));
  });
}

template <class T>
Peer::Run orgqr(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Batch<T> a(operands["A"]);
  const Batch<T> tau(operands["tau"]);
  int length = 0;
  check(
      pick<T>(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize, cusolverDnCungqr_bufferSize,
              cusolverDnZungqr_bufferSize)(handles->solver, a.rows, a.cols, tau.rows, a.data, a.ld, tau.data, &length));
  const Memory work = elements<T>(queue, length);
  const Memory status = elements<int>(queue, 1);
  return for_each_item(problem, [=](int64_t i) {
    check(pick<T>(cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr)(
        handles->solver, a.rows, a.cols, tau.rows, a.item(i), a.ld, tau.item(i), work.as<Native<T>>(), length,
        status.as<int>()));
  });
}

/// Without vectors the op leaves A alone and cuSOLVER does not, so it is then given a copy.
template <class T>
Peer::Run syevd(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const auto jobz = eigen_mode(problem);
  const auto uplo = fill_mode(problem);
  const Spare copy(queue, operands["A"]);
  const Batch<T> a(jobz == CUSOLVER_EIG_MODE_VECTOR ? operands["A"] : copy.matrix);
  const Batch<Real<T>> w(operands["w"]);
  int32_t* info = operands.integers("info").data();
  int length = 0;
  check(BATCHLAS_JACOBI(evd_bufferSize)(handles->solver, jobz, uplo, a.rows, a.data, a.ld, w.data, &length));
  const Memory work = elements<T>(queue, length);
  const Peer::Run solve = for_each_item(problem, [=](int64_t i) {
    check(BATCHLAS_JACOBI(evd)(handles->solver, jobz, uplo, a.rows, a.item(i), a.ld, w.item(i), work.as<Native<T>>(),
                               length, info + i));
  });
  return [=, queue = queue, given = operands["A"]]() mutable {
    if (jobz != CUSOLVER_EIG_MODE_VECTOR) erased::copy(queue, given, copy.matrix);
    solve();
  };
}

/// It spoils A, and the op does not.
template <class T>
Peer::Run gesvd(const Queue& queue, const Problem& problem, const Operands& operands) {
  const Handles* handles = Handles::of(queue);
  const Spare copy(queue, operands["A"]);
  const Batch<T> a(copy.matrix);
  const Batch<T> u(operands["U"]);
  const Batch<T> vh(operands["Vh"]);
  const Batch<Real<T>> s(operands["s"]);
  int32_t* info = operands.integers("info").data();
  const signed char job = operands["U"].given() ? 'S' : 'N';
  int length = 0;
  check(BATCHLAS_FORM(cusolverDn, gesvd_bufferSize)(handles->solver, a.rows, a.cols, &length));
  const Memory work = elements<T>(queue, length);
  const Memory unconverged = elements<T>(queue, a.cols);
  const Peer::Run solve = for_each_item(problem, [=](int64_t i) {
    check(BATCHLAS_FORM(cusolverDn, gesvd)(handles->solver, job, job, a.rows, a.cols, a.item(i), a.ld, s.item(i),
                                           u.item(i), std::max(u.ld, a.rows), vh.item(i), std::max(vh.ld, a.cols),
                                           work.as<Native<T>>(), length, unconverged.as<Real<T>>(), info + i));
  });
  return [=, queue = queue, given = operands["A"]]() mutable {
    erased::copy(queue, given, copy.matrix);
    solve();
  };
}

/// It spoils A, and gives a real item real vectors, which are unpacked on the host.
template <class T>
Peer::Run geev(const Queue& queue, const Problem& /*problem*/, const Operands& operands) {
  using Complex = std::complex<Real<T>>;
  const Handles* handles = Handles::of(queue);
  const Spare copy(queue, operands["A"]);
  const Spare packed(queue, operands["A"]);
  const Batch<T> a(copy.matrix);
  const Batch<Complex> w(operands["w"]);
  const Batch<Complex> result(operands["VR"]);
  const bool vectors = operands["VR"].given();
  const bool unpacks = vectors && !is_complex(dtype_of<T>);
  const Batch<T> v(vectors && !unpacks ? operands["VR"] : packed.matrix);
  int32_t* info = operands.integers("info").data();
  const auto call = [=](auto routine, int64_t i, auto... rest) {
    const cudaDataType type = pick<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);
    check(routine(handles->solver, handles->parameters, CUSOLVER_EIG_MODE_NOVECTOR,
                  vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR, a.rows, type, a.item(i), a.ld,
                  pick<T>(CUDA_C_32F, CUDA_C_64F, CUDA_C_32F, CUDA_C_64F), w.item(i), type, nullptr, a.rows, type,
                  v.item(i), v.ld, type, rest...));
  };
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  call(cusolverDnXgeev_bufferSize, 0, &device_bytes, &host_bytes);
  const Memory work{queue.workspace(device_bytes + 1)};
  return [=, kept = packed, queue = queue, given = operands["A"], host = std::vector<std::byte>(host_bytes)]() mutable {
    erased::copy(queue, given, copy.matrix);
    for (int64_t i = 0; i < a.count; ++i) {
      call(cusolverDnXgeev, i, work.as<void>(), device_bytes, host.data(), host_bytes, info + i);
      if (!unpacks) continue;
      std::vector<Complex> values(a.rows);
      std::vector<Real<T>> parts(v.stride);
      std::vector<Complex> columns(result.stride);
      queue.copy_bytes(values.data(), w.item(i), values.size() * sizeof(Complex));
      queue.copy_bytes(parts.data(), v.item(i), parts.size() * sizeof(Real<T>));
      queue.wait();
      unpack_pairs(a.rows, values.data(), parts.data(), columns.data(), result.ld);
      queue.copy_bytes(result.item(i), columns.data(), columns.size() * sizeof(Complex));
      queue.wait();
    }
  };
}

template <class T>
std::vector<Peer> offer(const Problem& problem) {
  const std::string& op = problem.op().name;
  if (op == "potrf") return {loop_peer("potrf loop", potrf<T>)};
  if (op == "potrs") return {loop_peer("potrs loop", potrs<T>)};
  if (op == "posv") return {loop_peer("potrf + potrs loop", posv<T>)};
  if (op == "getrf") return {loop_peer("getrf loop", getrf<T>)};
  if (op == "getrs") return {loop_peer("getrs loop", getrs<T>)};
  if (op == "gesv") return {loop_peer("getrf + getrs loop", gesv<T>)};
  if (op == "geqrf") return {loop_peer("geqrf loop", geqrf<T>)};
  if (op == "orgqr") return {loop_peer("orgqr loop", orgqr<T>)};
  if (op == "syev") return {loop_peer("syevd loop", syevd<T>)};
  if (op == "geev" && problem.flag<Job>("jobvl") == Job::None)
    return {{.name = "Xgeev loop", .prepare = geev<T>, .largest_batch = 2}};
  if (op != "gesvd" || problem.size("m") < problem.n) return {};
  const auto job = problem.flag<Job>("jobu");
  if (job != problem.flag<Job>("jobvh") || job == Job::All) return {};
  return {loop_peer("gesvd loop", gesvd<T>)};
}

const PeerLibrary library(
    Backend::CUDA, [] { return std::string(); },
    [](const Problem& problem) { return visit(problem.dtype, [&]<class T>(T) { return offer<T>(problem); }); });

}  // namespace
}  // namespace batchlas::tools::cuda
