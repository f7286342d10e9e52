// The Krylov methods for one system on the host whose matrix and preconditioner are a caller's functions.
#pragma once

#include <functional>

#include "ops/sparse/cg_bicgstab_gmres/call.hh"

namespace batchlas::ops {

/// Each function works on the contiguous vector at `shared`, and may throw.
struct Operators {
  void* shared;
  std::function<void()> multiply;      ///< Replaces it by its product with A.
  std::function<void()> precondition;  ///< The same for the preconditioner. It may be empty, as may the next two.
  /// Follows each iteration, with the recurrence's residual over ‖b‖₂.
  std::function<void(double)> see_residual;
  /// The vector is x. It follows each iteration, or for GMRES each restart.
  std::function<void()> see_solution;
};

/// It reads neither `call.a` nor the call's own preconditioner. A is not scaled, and the true residual is only as
/// accurate as `multiply`.
void solve_matrix_free(const Krylov& call, const Operators& operators);

}  // namespace batchlas::ops
