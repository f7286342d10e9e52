// What the cases of the ops on Hessenberg and Schur forms share.
#pragma once

#include <cmath>

#include "ops/general/geev/case.hh"
#include "verify/elements.hh"

namespace batchlas::cases {

/// Moves what is not finite from below the diagonal of "A" to its first entry, where the op reads it.
inline void expose_failures(const Operands& item) {
  const AnyMatrix a = item["A"];
  for (int64_t j = 0; j < a.cols; ++j) {
    for (int64_t i = j + 1; i < a.rows; ++i) {
      if (const auto entry = verify::load(a, i, j, 0); !std::isfinite(entry.real() + entry.imag()))
        verify::store(a, 0, 0, 0, entry);
    }
  }
}

/// The operand "Z" as an input, which `derive` writes.
inline Operand given_vectors(const Problem& problem, Part writes) {
  return {"Z", problem.dtype, problem.n, problem.n, Part::All, writes, Structure::Derived, OnFailure::NaN};
}

/// Its product with the exchange matrix.
inline AnyMatrix upside_down(const AnyMatrix& a) {
  if (a.empty()) return a;
  AnyMatrix turned = a.block(a.rows - 1, 0, a.rows, a.cols);
  turned.inc = -a.inc;
  turned.any_strides = true;
  return turned;
}

inline void set_identity(const AnyMatrix& a) {
  for (int64_t j = 0; j < a.cols; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) verify::store(a, i, j, 0, i == j ? 1 : 0);
  }
}

/// A batch on the host.
class HostCopy {
 public:
  /// Its entries are `entry(row, col, item)`.
  HostCopy(DType dtype, int64_t rows, int64_t cols, int64_t batch, const auto& entry)
      : memory_(rows * cols * batch), matrix_(AnyMatrix::packed(memory_.data(), dtype, rows, cols, batch)) {
    for (int64_t at = 0; at < rows * cols * batch; ++at) {
      const int64_t item = at / rows / cols;
      verify::store(matrix_, at % rows, at / rows % cols, item, entry(at % rows, at / rows % cols, item));
    }
  }

  operator const AnyMatrix&() const { return matrix_; }

 private:
  std::vector<std::complex<double>> memory_;
  AnyMatrix matrix_;
};

}  // namespace batchlas::cases
