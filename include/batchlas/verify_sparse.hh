// Checks of the solutions of sparse systems, in the manner of verify.hh.
#pragma once

#include "batchlas/verify.hh"

namespace batchlas::verify {

/// For `cg`, `bicgstab` and `gmres` with no tolerance: ‖b − A x‖₂ over ε ‖|A| |x| + |b|‖₂. If `residuals` is given, the
/// ratio is at least its error over the same.
Ratios sparse_solution(const AnyCsr& a, const AnyMatrix& b, const AnyMatrix& x, const AnyMatrix& residuals = {});

}  // namespace batchlas::verify
