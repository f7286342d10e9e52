// What the cases of the spectral ops share.
#pragma once

#include "cases/case.hh"

namespace batchlas::cases {

/// The entries beside a diagonal of this length.
inline int64_t beside(int64_t length) { return length > 0 ? length - 1 : 0; }

/// The parameter "kd", which is at least 1.
inline int64_t bandwidth(const Problem& problem) { return problem.size("kd") > 0 ? problem.size("kd") : 1; }

/// A result that is NaN if its item fails.
inline Operand result_operand(std::string name, DType dtype, int64_t rows, int64_t cols = 1) {
  return {std::move(name), dtype, rows, cols, Part::None, Part::All, Structure::General, OnFailure::NaN};
}

/// Returns a message if the largest component of some column is not real and positive, and else null.
const char* misaligned_columns(const AnyMatrix& vectors, int64_t item);

/// The real operands "A", which is the diagonal, and "e".
std::vector<Operand> diagonal_operands(const Problem& problem);

/// The matrices that "A" and "e" stand for, in the problem's type. `e` lies on the side `uplo`.
class Expanded {
 public:
  Expanded(const Problem& problem, const Operands& operands, Uplo uplo = Uplo::Lower);

  operator const AnyMatrix&() const { return matrix_; }

 private:
  std::vector<std::complex<double>> memory_;
  AnyMatrix matrix_;
};

/// The cases of steqr and stedc, and of bdsqr and bdsdc, but for their names, `bind` and grids.
Case tridiagonal_case();
Case bidiagonal_case();

}  // namespace batchlas::cases
