#include "cases/spectra.hh"

#include "batchlas/ops/pinv.hh"
#include "ops/svd/pinv/case.hh"
#include "verify/judge.hh"

namespace batchlas::cases {
namespace {

using verify::Dense, verify::Judge, verify::Ratios;

std::vector<Operand> inverse_operands(const Problem& problem) {
  std::vector list = rank_operands(problem);
  list.push_back(result_operand("X", problem.dtype, problem.n, problem.size("m")));
  return list;
}

BoundCall bind_inverse(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::pinv, erased::pinv_buffer_size, given["A"], given["X"], options_of<PinvOptions>(given));
}

/// Penrose's four conditions.
Ratios inverse_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const Judge judge("pinv", "A", before["A"]);
  return verify::worst(rank_residuals(problem, before, after), judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> a(before["A"], item);
    const Dense<W> x(after["X"], item);
    const Dense<W> left = x * a;
    const Dense<W> right = a * x;
    const long double condition = norm_of(a) * norm_of(x);
    return std::max({judge.ratio((right * a - a).norm(), condition * norm_of(a)),
                     judge.ratio((left * x - x).norm(), condition * norm_of(x)),
                     judge.ratio((left - left.adjoint()).norm(), condition),
                     judge.ratio((right - right.adjoint()).norm(), condition)});
  }));
}

Case define() {
  return truncating_case({.name = "pinv",
                          .parameters = {size("m", "n"), toggle("ragged")},
                          .operands = inverse_operands,
                          .bind = bind_inverse,
                          .residuals = inverse_residuals,
                          .variants = {"", "m=7", "ragged=1 m=7"}});
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
