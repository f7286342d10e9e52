// What the cases of the general eigenproblem share.
#pragma once

#include "cases/spectra.hh"

namespace batchlas::cases {

/// A result that is complex for every type.
inline Operand complex_result(std::string name, const Problem& problem, int64_t cols = 1) {
  return result_operand(std::move(name), real_type(problem.dtype) == DType::F32 ? DType::C64 : DType::C128, problem.n,
                        cols);
}

/// The operand "A", which the op overwrites or leaves alone.
inline Operand general_operand(const Problem& problem, Part writes) {
  return {"A", problem.dtype, problem.n, problem.n, Part::All, writes, Structure::AnyRank, OnFailure::NaN};
}

/// The count of Golub and Van Loan.
inline double schur_flops(const Problem& problem, bool vectors) {
  return (vectors ? 25.0 : 10.0) * problem.n * problem.n * problem.n;
}

inline TuningGrid general_grid(std::vector<std::string> variants) {
  return {{2, 4, 5, 8, 12, 16, 24, 32, 48, 64, 96, 128}, std::move(variants), {2, 64}};
}

}  // namespace batchlas::cases
