// A check of a large item that reads each of its matrices a few times and copies none but reflectors (Freivalds, 1977).
#pragma once

#include <optional>

#include "cases/case.hh"

namespace batchlas::cases {

/// Applies both sides of the identities that define the op's result to a random vector, in complex double, and returns
/// the worst scaled difference. The operands hold one item, on the host, with entries of moderate size. Nothing if the
/// call has no such check.
std::optional<double> projected_residual(const Problem& problem, const Operands& before, const Operands& after);

}  // namespace batchlas::cases
