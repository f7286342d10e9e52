// The passes of a bisection, which the solvers for whole spectra share.
#pragma once

#include "ops/tridiagonal/planned_batch.hh"
#include "ops/tridiagonal/stebz/kernel_bisect.hh"
#include "passes/run_per_isa.hh"

namespace batchlas::ops {

/// Whether a GPU has room for a warp for each value.
inline bool has_spare_warps(const select::Context& context, const AnyMatrix& w) {
  if (!context.device().is_gpu()) return false;
  const gpu::Limits limits = context.stream().limits;
  return limits.width == 32 && limits.threads >= 128 &&
         w.rows * planned_batch(context, w.batch) <= 32 * limits.multiprocessors;
}

/// With `Singular` the matrix is bidiagonal, and `w` gets all its singular values, descending.
template <bool Singular>
void run_bisection(select::Context& context, const Stebz& call) {
  CountAtNodes<Singular> top{
      .call = call, .matrix = passes::normalised(context, call.d, call.e, call.d.rows), .counts = nullptr};
  top.counts = passes::integers(context, top.nodes(), call.d.batch);
  passes::run_real_pass(context, top, BATCHLAS_PER_ISA(bisect_on_cpu));
  const Bisect<Singular> pass{top};
  if (!has_spare_warps(context, pass.extent()))
    return passes::run_real_pass(context, pass, BATCHLAS_PER_ISA(bisect_on_cpu));
  context.step(pass.name, [&] { bisect_by_warps(context.stream(), pass); });
}

}  // namespace batchlas::ops
