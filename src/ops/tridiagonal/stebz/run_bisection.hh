// The passes of a bisection, which the solvers for whole spectra share.
#pragma once

#include "ops/tridiagonal/stebz/kernel_bisect.hh"
#include "passes/run_per_isa.hh"

namespace batchlas::ops {

/// With `Singular` the matrix is bidiagonal, and `w` gets all its singular values, descending.
template <bool Singular>
void run_bisection(select::Context& context, const Stebz& call) {
  CountAtNodes<Singular> top{
      .call = call, .matrix = passes::normalised(context, call.d, call.e, call.d.rows), .counts = nullptr};
  top.counts = passes::integers(context, top.nodes(), call.d.batch);
  passes::run_real_pass(context, top, BATCHLAS_PER_ISA(bisect_on_cpu));
  passes::run_real_pass(context, Bisect<Singular>{top}, BATCHLAS_PER_ISA(bisect_on_cpu));
}

}  // namespace batchlas::ops
