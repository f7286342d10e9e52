#include "ops/svd/pinv/case.hh"

#include "batchlas/ops/matrix_rank.hh"
#include "verify/judge.hh"

namespace batchlas::cases {
namespace {

BoundCall bind_rank(const Problem& problem, const Operands& given) {
  return bind_call(
      erased::matrix_rank, erased::matrix_rank_buffer_size, given["A"], given.integers("counts"),
      MatrixRankOptions{.cutoff = cutoff_of(problem), .values = given["values"], .info = given.integers("info")});
}

Case define() {
  return truncating_case({.name = "matrix_rank",
                          .parameters = {size("m", "n"), number("cutoff", "0"), toggle("ragged")},
                          .operands = rank_operands,
                          .bind = bind_rank,
                          .residuals = rank_residuals,
                          .variants = {"", "m=7 cutoff=0.25", "ragged=1 m=7"}});
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
