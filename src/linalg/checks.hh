// How the functions of linalg find the items that failed.
#pragma once

#include "linalg/function.hh"
#include "passes/diagnosis.hh"

namespace batchlas::linalg {

using passes::Diagnosis;

/// Sets `info` to -1 for each item with an input that is not finite, and else to 0.
void mark_non_finite(const Stacks& stacks);

/// Sets one integer to 0, or to some code of `info` that is not.
void find_any_failure(select::Context& context, const int32_t* info, int64_t items, int32_t* found);

/// Diagnoses the items, if the caller cares. It fills in the batch and `info`. Without an X, the `codes` alone say
/// which have failed.
void diagnose(const Stacks& stacks, Diagnosis diagnosis);
/// The same after a factorisation of A, whose own `info` is that of the work. It runs only to find causes.
void explain(const Work& work, Diagnosis::Role role, const AnyMatrix& a, const AnyMatrix& factors = {});

/// A stack in which the named triangle is the lower one.
Stack as_lower(const Stack& a, Uplo uplo);

}  // namespace batchlas::linalg
