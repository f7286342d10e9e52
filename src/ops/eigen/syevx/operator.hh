// The scaled copy of a dense or sparse Hermitian matrix that the solvers of partial spectra work with.
#pragma once

#include "ops/eigen/syevx/kernel_matrix.hh"
#include "passes/run_normalise.hh"
#include "runtime/csr.hh"

namespace batchlas::ops {

/// Makes A the lead.
inline AnyOperator checked_operator(runtime::Arguments& arguments, const AnyOperator& a) {
  arguments.lead("A", a.entries());
  if (!a.sparse.given()) return arguments.input("A", a.dense, {a.dense.rows, a.dense.rows});
  if (a.sparse.rows != a.sparse.cols)
    runtime::reject("{}: A is {}x{}, but must be square", arguments.op(), a.sparse.rows, a.sparse.cols);
  return runtime::sparse_input(arguments, "A", a.sparse);
}

class ScaledOperator {
 public:
  AnyOperator a;
  passes::Scales scales;
  GershgorinDiscs gershgorin;  ///< Is there after `find_discs`.

  /// Without `whole`, a dense copy has only its lower triangle.
  ScaledOperator(select::Context& context, const AnyOperator& given, Uplo uplo, bool whole = true)
      : a(given), scales(passes::scales_for(context, given.entries())) {
    using passes::Normalise;
    const AnyMatrix& from = given.entries();
    if (given.sparse.given()) {
      a.sparse.values = context.scratch(from.dtype, from.rows, 1, from.batch);
      passes::run_groups(context, NormaliseSparse{.from = given.sparse, .to = a.sparse.values, .scales = scales});
      return;
    }
    const bool upper = uplo == Uplo::Upper;
    a.dense = passes::aligned_scratch(context, from.dtype, from.rows, from.rows, from.batch);
    passes::normalise(context, {.from = upper ? from.transposed() : from,
                                .to = a.dense,
                                .scales = scales,
                                .shape = whole ? Normalise::Shape::Hermitian : Normalise::Shape::Lower,
                                .conjugate = upper});
  }

  /// Also finds out whether a sparse item is Hermitian.
  void find_discs(select::Context& context) {
    gershgorin = {passes::reals_for(context, a.entries(), 2 * a.order()), passes::reals_for(context, a.entries(), 4)};
    passes::run_groups(context, FindGershgorinDiscs{.a = a, .gershgorin = gershgorin, .status = scales.status});
  }

  void multiply(select::Context& context, const AnyMatrix& x, const AnyMatrix& product) const {
    a.sparse.given() ? context.run(Spmm{.a = a.sparse, .b = x, .c = product, .out = product})
                     : context.run(Gemm{{.a = a.dense, .b = x, .c = product, .out = product, .alpha = {1}}});
  }
};

}  // namespace batchlas::ops
