#pragma once

#include "cases/case.hh"

namespace batchlas::cases {

/// Fills whole items of `host` with entries of order 1. They depend on the operand's name, structure and shape, the
/// seed and the item's index, but not on the layout. Positive definite items are well conditioned.
void generate(const Operand& operand, const AnyMatrix& host, uint64_t seed);

/// If the problem's flag "spectrum" is not Random, overwrites `host` with items whose eigenvalues or singular values
/// are Clustered, Graded or of Low rank.
void impose_spectrum(const Problem& problem, const Operand& operand, const AnyMatrix& host, uint64_t seed);

/// Makes one item's generated pivots valid for an active `order`, and counts them from the problem's first row.
void fit_pivots(const Problem& problem, const AnyMatrix& pivots, int64_t item, int64_t order);

}  // namespace batchlas::cases
