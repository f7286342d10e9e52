// What the functions that solve a system share, and the solves with a matrix that items share.
#pragma once

#include "linalg/checks.hh"

namespace batchlas::linalg {

/// For a function of A and B that gives X.
std::vector<Input> system_inputs();
void plan_system(Plan& plan);
/// What the diagnosis of every system has. It reads the `uplo` triangle of a matrix that has a structure.
Diagnosis system_of(const Stacks& stacks, Diagnosis::Role role, Uplo uplo = Uplo::Lower);

/// In scratch, for the items that have a matrix of their own.
struct SharedFactors {
  Stack factors;
  Stack pivots{};
  Stack codes;  ///< The `info` of the factorisation.
};

/// For the factors of the first input.
SharedFactors room_for_factors(const Stacks& stacks, const Batch& own);

/// The factors of a matrix that fails are NaN.
SharedFactors factorise_each(const Scene& scene, const Batch& own, const Stack& a, Uplo uplo);

/// Adds the LU factors of the first input, their pivots and their `info` to the outputs.
void plan_kept_factors(Plan& plan);

/// Its inputs are LU factors, their pivots and their `info`, A, and B. Its flag is the `Transpose`.
void substitute_lu(Work& work);

/// Each takes A and B and gives X, which is not finite in an item that fails. The first flag is the `Transpose` for the
/// first, and the `Uplo` for the second.
SharedFactors solve_by_shared_lu(const Stacks& stacks, const Batch& own);
SharedFactors solve_by_shared_cholesky(const Stacks& stacks, const Batch& own);

}  // namespace batchlas::linalg
