// What the cases of syevx, lanczos and ritz_values share.
#pragma once

#include <cmath>

#include "cases/sparse.hh"
#include "cases/spectra.hh"
#include "verify/dense.hh"

namespace batchlas::cases {

inline int64_t pair_count(const Problem& problem) { return std::min(problem.size("k"), problem.n); }

inline std::vector<Operand> operator_operands(const Problem& problem, Structure dense) {
  const int64_t n = problem.n;
  if (problem.enabled("sparse")) return sparse_operands(problem, n, 5 * n, Structure::Derived);
  return {{"A", problem.dtype, n, n, triangle(problem.flag<Uplo>("uplo")), Part::None, dense}};
}

/// A sparse item is the Laplacian of a square grid, plus a random potential; if complex, in a magnetic field.
inline void make_laplacian(const Problem& problem, const Operands& item) {
  if (!problem.enabled("sparse")) return;
  const int64_t n = problem.n;
  const auto side = static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(n))));
  int32_t* const offsets = item.integers("offsets").data();
  int32_t* const columns = item.integers("columns").data();
  const verify::Dense<double> potential(item["A"], 0);
  std::fill_n(columns, 5 * n, 0);
  int32_t count = offsets[0] = 0;
  for (int64_t i = 0; i < n; ++i) {
    const auto add = [&](int64_t j, std::complex<double> value) {
      if (j < 0 || j >= n) return;
      verify::store(item["A"], count, 0, 0, value);
      columns[count++] = static_cast<int32_t>(j);
    };
    const std::complex<double> hop =
        -std::polar(1.0, is_complex(problem.dtype) ? 0.1 * static_cast<double>(i % side) : 0);
    add(i - side, hop);
    if (i % side > 0) add(i - 1, -1);
    add(i, 4 + potential(i, 0));
    if ((i + 1) % side > 0) add(i + 1, -1);
    add(i + side, std::conj(hop));
    offsets[i + 1] = count;
  }
}

inline AnyOperator operator_of(const Problem& problem, const Operands& given) {
  return problem.enabled("sparse") ? AnyOperator(csr_of(given, problem.n, problem.n)) : given["A"];
}

/// A, which if it is sparse is expanded into `memory`.
inline AnyMatrix dense_of(const Problem& problem, const Operands& item, std::vector<std::complex<double>>& memory) {
  if (!problem.enabled("sparse")) return item["A"];
  const int64_t n = problem.n;
  memory.assign(n * n, 0);
  const auto a = AnyMatrix::packed(memory.data(), problem.dtype, n, n, 1);
  const int32_t* const offsets = item.integers("offsets").data();
  for (int64_t i = 0; i < n; ++i) {
    for (int32_t k = offsets[i]; k < offsets[i + 1]; ++k)
      verify::store(a, i, item.integers("columns").data()[k], 0, verify::load(item["A"], k, 0, 0));
  }
  return a;
}

inline const char* misaligned_vectors(const Problem& /*problem*/, const Operands& after, int64_t item) {
  return misaligned_columns(after["V"], item);
}

/// What the cases of lanczos and ritz_values share.
inline Case subspace_case(std::string name, const char* count) {
  return {.name = std::move(name),
          .parameters = {size("k", count), flag("uplo", "LU"), toggle("sparse")},
          .flops = [](const Problem& problem) { return 2.0 * problem.n * problem.n * pair_count(problem); },
          .variants = {"", "k=3 uplo=U", "k=n uplo=U", "k=1", "k=2 sparse=1"},
          .derive = make_laplacian,
          .any_order = true,
          .borrows_kernels = true,
          .level = 4};
}

}  // namespace batchlas::cases
