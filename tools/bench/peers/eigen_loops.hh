// The loops behind eigen_kernels.hh. Each type has a file of its own, as both together take 90 s to compile.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/SVD>

#include "bench/peers/eigen_kernels.hh"

namespace batchlas::tools::eigen {

template <class T, int N, int Cols = N>
Eigen::Map<Eigen::Matrix<T, N, Cols>> item(void* data, int64_t index) {
  return Eigen::Map<Eigen::Matrix<T, N, Cols>>(static_cast<T*>(data) + index * N * Cols);
}

template <class T, int N>
void gemm(const Items& items) {
  for (int64_t i = 0; i < items.count; ++i) {
    item<T, N>(items.c, i).noalias() = item<T, N>(items.a, i).lazyProduct(item<T, N>(items.b, i));
  }
}

template <class T, int N>
void trsm(const Items& items) {
  for (int64_t i = 0; i < items.count; ++i) {
    auto b = item<T, N>(items.b, i);
    const auto a = item<T, N>(items.a, i);
    // Only a solve with one column is unrolled.
    for (int j = 0; j < N; ++j) a.template triangularView<Eigen::Lower>().solveInPlace(b.col(j));
  }
}

// The factorisations are those that LLT and PartialPivLU call at these sizes, without the copy and the norm that the
// classes add.

template <class T, int N>
void cholesky(const Items& items) {
  for (int64_t i = 0; i < items.count; ++i) {
    auto a = item<T, N>(items.a, i);
    items.info[i] = static_cast<int32_t>(Eigen::internal::llt_inplace<T, Eigen::Lower>::unblocked(a) + 1);
    if (items.b == nullptr) continue;
    auto b = item<T, N, 1>(items.b, i);
    a.template triangularView<Eigen::Lower>().solveInPlace(b);
    a.transpose().template triangularView<Eigen::Upper>().solveInPlace(b);
  }
}

template <class T, int N>
void lu(const Items& items) {
  using Factor = Eigen::internal::partial_lu_impl<T, Eigen::ColMajor, int32_t, N>;
  for (int64_t i = 0; i < items.count; ++i) {
    auto a = item<T, N>(items.a, i);
    int32_t* pivots = items.pivots + i * N;
    int32_t exchanges = 0;
    typename Factor::MatrixTypeRef view(a);
    items.info[i] = static_cast<int32_t>(Factor::unblocked_lu(view, pivots, exchanges) + 1);
    if (items.b != nullptr) {
      auto b = item<T, N, 1>(items.b, i);
      for (int row = 0; row < N; ++row) std::swap(b[row], b[pivots[row]]);
      a.template triangularView<Eigen::UnitLower>().solveInPlace(b);
      a.template triangularView<Eigen::Upper>().solveInPlace(b);
    }
    for (int row = 0; row < N; ++row) ++pivots[row];
  }
}

template <class T, int N>
void syev(const Items& items) {
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix<T, N, N>> solver;
  for (int64_t i = 0; i < items.count; ++i) {
    auto a = item<T, N>(items.a, i);
    items.info[i] = solver.compute(a).info() == Eigen::Success ? 0 : 1;
    a = solver.eigenvectors();
    item<T, N, 1>(items.b, i) = solver.eigenvalues();
  }
}

template <class T, int N>
void gesvd(const Items& items) {
  Eigen::JacobiSVD<Eigen::Matrix<T, N, N>, Eigen::NoQRPreconditioner> solver;
  for (int64_t i = 0; i < items.count; ++i) {
    solver.compute(item<T, N>(items.a, i), Eigen::ComputeFullU | Eigen::ComputeFullV);
    items.info[i] = solver.info() == Eigen::Success ? 0 : 1;
    item<T, N, 1>(items.b, i) = solver.singularValues();
    item<T, N>(items.c, i) = solver.matrixU();
    item<T, N>(items.vh, i) = solver.matrixV().transpose();
  }
}

/// Each size takes seconds to compile, an eigensolver most of all. Beyond these, Eigen's work is in loops of run-time
/// length whatever the type says.
template <class T, int N>
Kernel* kernel_at(Op op) {
  if (op == Op::Gemm) return gemm<T, N>;
  if constexpr (N <= 16) {
    if (op == Op::Potrf || op == Op::Posv) return cholesky<T, N>;
    if (op == Op::Getrf || op == Op::Gesv) return lu<T, N>;
  }
  if constexpr (N <= 8) {
    if (op == Op::Trsm) return trsm<T, N>;
    if (op == Op::Syev) return syev<T, N>;
    if (op == Op::Gesvd) return gesvd<T, N>;
  }
  return nullptr;
}

template <class T, int... Orders>
Kernel* kernel_among(Op op, int64_t n) {
  Kernel* kernel = nullptr;
  ((kernel = n == Orders ? kernel_at<T, Orders>(op) : kernel), ...);
  return kernel;
}

template <class T>
Kernel* kernel_for(Op op, int64_t n) {
  return kernel_among<T, 3, 4, 8, 16, 24, 32>(op, n);
}

}  // namespace batchlas::tools::eigen
