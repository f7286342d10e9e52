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

/// How far `left * right` is from Hermitian. The product of a long item is huge, so only some of its columns are
/// formed. Each of them depends on every entry of both factors.
template <class W>
long double asymmetry(const Dense<W>& left, const Dense<W>& right) {
  constexpr int64_t most_columns = 512;
  return (left * right.sampled(most_columns) - right.adjoint() * left.adjoint().sampled(most_columns)).norm();
}

/// Penrose's four conditions.
Ratios inverse_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const Judge judge("pinv", "A", before["A"]);
  return verify::worst(rank_residuals(problem, before, after), judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> a(before["A"], item);
    const Dense<W> x(after["X"], item);
    const bool tall = a.rows() >= a.cols();
    const Dense<W> small = tall ? x * a : a * x;
    const long double condition = norm_of(a) * norm_of(x);
    return std::max({judge.ratio(((tall ? a * small : small * a) - a).norm(), condition * norm_of(a)),
                     judge.ratio(((tall ? small * x : x * small) - x).norm(), condition * norm_of(x)),
                     judge.ratio((small - small.adjoint()).norm(), condition),
                     judge.ratio(tall ? asymmetry(a, x) : asymmetry(x, a), condition)});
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
