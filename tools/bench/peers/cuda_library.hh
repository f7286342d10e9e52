// The handles, operands and statuses of cuBLAS and cuSOLVER, as the peers use them.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <cstdlib>
#include <memory>
#include <tuple>

#include "batchlas/buffer.hh"
#include "batchlas/errors.hh"
#include "batchlas/scalar.hh"
#include "bench/peers/peers.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"

namespace batchlas::tools::cuda {

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw DeviceError(fmt::format("cuBLAS: {}", cublasGetStatusName(status)));
}

inline void check(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    throw DeviceError(fmt::format("cuSOLVER: status {}", static_cast<int>(status)));
}

/// Of a routine's four forms, the one for `T`.
template <class T>
auto pick(auto... forms) {
  return std::get<static_cast<int>(dtype_of<T>) - static_cast<int>(DType::F32)>(std::tuple(forms...));
}

#define BATCHLAS_FORM(library, name) pick<T>(library##S##name, library##D##name, library##C##name, library##Z##name)
#define BATCHLAS_JACOBI(name) \
  pick<T>(cusolverDnSsy##name, cusolverDnDsy##name, cusolverDnChe##name, cusolverDnZhe##name)

inline cublasFillMode_t fill_mode(const cases::Problem& problem) {
  return problem.flag<Uplo>("uplo") == Uplo::Lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
}

inline cublasOperation_t operation(const cases::Problem& problem, const char* name) {
  const auto flag = problem.flag<Transpose>(name);
  if (flag == Transpose::NoTrans) return CUBLAS_OP_N;
  return flag == Transpose::ConjTrans && is_complex(problem.dtype) ? CUBLAS_OP_C : CUBLAS_OP_T;
}

inline cublasSideMode_t side_mode(const cases::Problem& problem) {
  return problem.flag<Side>("side") == Side::Left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
}

inline cublasDiagType_t diagonal_mode(const cases::Problem& problem) {
  return problem.flag<Diag>("diag") == Diag::Unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
}

inline cusolverEigMode_t eigen_mode(const cases::Problem& problem) {
  return problem.flag<Job>("jobz") == Job::Vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

Peer::Run for_each_item(const cases::Problem& problem, const auto& work) {
  return [work, count = problem.batch] {
    for (int64_t item = 0; item < count; ++item) work(item);
  };
}

/// A loop takes the same time for each further item, so a few stand for all.
Peer loop_peer(const char* name, auto* prepare) {
  return {.name = name, .prepare = prepare, .largest_batch = 8, .field = Field::Whole};
}

/// The peers of gtsv and gbsv, of spmm, of cg and bicgstab, and of the spectral ops.
std::vector<Peer> tridiagonal_peers(const cases::Problem& problem);
std::vector<Peer> sparse_peers(const cases::Problem& problem);
std::vector<Peer> krylov_peers(const cases::Problem& problem);
std::vector<Peer> spectral_peers(const cases::Problem& problem);

/// CUDA's name for a scalar type.
template <class T>
using Native = decltype(pick<T>(float{}, double{}, cuComplex{}, cuDoubleComplex{}));

template <class T>
Native<T> native(std::complex<double> value) {
  if constexpr (is_complex(dtype_of<T>)) {
    return {static_cast<Real<T>>(value.real()), static_cast<Real<T>>(value.imag())};
  } else {
    return static_cast<T>(value.real());
  }
}

/// One queue's. It leaves the queue's device current.
struct Handles {
  static constexpr std::size_t workspace_bytes = std::size_t{32} << 20;

  explicit Handles(const Queue& queue) : driver(queue.state().driver) {
    for (const char* inexact : {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION",
                                "CUBLAS_EMULATE_DOUBLE_PRECISION", "CUBLAS_EMULATION_STRATEGY"}) {
      unsetenv(inexact);
    }
    driver->make_current();
    auto* stream = static_cast<cudaStream_t>(queue.native_handle());
    check(cublasCreate(&blas));
    check(cublasSetStream(blas, stream));
    workspace = driver->allocate(workspace_bytes, Allocation::Release::WhenIdle);
    if (workspace != nullptr) check(cublasSetWorkspace(blas, workspace, workspace_bytes));
    check(cusolverDnCreate(&solver));
    check(cusolverDnSetStream(solver, stream));
    check(cusolverDnCreateParams(&parameters));
    check(cusolverDnCreateSyevjInfo(&jacobi));
    check(cusolverDnCreateGesvdjInfo(&svd_jacobi));
  }
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    cusolverDnDestroyGesvdjInfo(svd_jacobi);
    cusolverDnDestroySyevjInfo(jacobi);
    cusolverDnDestroyParams(parameters);
    cusolverDnDestroy(solver);
    cublasDestroy(blas);
    driver->free(workspace, Allocation::Release::WhenIdle);
  }

  static const Handles* of(const Queue& queue) { return &queue.state().attachment<Handles>(queue); }

  std::shared_ptr<runtime::BackendDriver> driver;
  void* workspace = nullptr;
  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;
  cusolverDnParams_t parameters = nullptr;
  syevjInfo_t jacobi = nullptr;
  gesvdjInfo_t svd_jacobi = nullptr;
};

/// Device memory that a run keeps alive by capturing it.
struct Memory {
  WorkspaceLease lease;

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(lease.data());
  }
};

/// Packed items that a run keeps alive.
struct Spare {
  Spare(const Queue& queue, const AnyMatrix& like)
      : memory{queue.workspace(
            Allocation::size_for("a peer", {like.rows, like.cols, like.batch, size_of(like.dtype)}))},
        matrix(AnyMatrix::packed(memory.as<void>(), like.dtype, like.rows, like.cols, like.batch)) {}

  Memory memory;
  AnyMatrix matrix;
};

/// An operand as the libraries take it.
template <class T>
struct Batch {
  explicit Batch(const AnyMatrix& matrix)
      : data(static_cast<Native<T>*>(matrix.data)),
        rows(static_cast<int>(matrix.rows)),
        cols(static_cast<int>(matrix.cols)),
        count(static_cast<int>(matrix.batch)),
        ld(static_cast<int>(matrix.ld)),
        stride(matrix.stride) {}

  /// With an array of pointers to its items on the device.
  Batch(const Queue& queue, const AnyMatrix& matrix) : Batch(matrix) {
    std::vector<Native<T>*> host(count);
    for (int item = 0; item < count; ++item) host[item] = data + item * stride;
    array = {queue.workspace(host.size() * sizeof(void*))};
    queue.copy_bytes(array.as<void>(), static_cast<const void*>(host.data()), host.size() * sizeof(void*));
    queue.wait();
  }

  Native<T>* item(int64_t index) const { return data + index * stride; }
  Native<T>** pointers() const { return array.as<Native<T>*>(); }

  Native<T>* data;
  int rows;
  int cols;
  int count;
  int ld;
  int64_t stride;
  Memory array{};
};

}  // namespace batchlas::tools::cuda
