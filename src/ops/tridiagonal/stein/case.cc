#include "cases/spectra.hh"

#include <algorithm>

#include "batchlas/ops/stein.hh"
#include "batchlas/verify.hh"
#include "ops/tridiagonal/stebz/case.hh"
#include "verify/sturm.hh"

namespace batchlas::cases {
namespace {

void find_eigenvalues(const Problem& problem, const Operands& item) {
  using R = long double;
  const verify::Dense<R> d(item["A"], 0);
  const verify::Dense<R> e(item["e"], 0);
  verify::Sturm<R> matrix;
  R radius = 0;
  for (int64_t i = 0; i < d.rows(); ++i) {
    const R left = i > 0 ? e(i - 1, 0) : 0;
    matrix.add(d(i, 0), left * left);
    radius = std::max({radius, 3 * std::abs(d(i, 0)), 3 * std::abs(left)});
  }
  const AnyMatrix w = item["w"];
  for (int64_t k = 0; k < w.rows; ++k) {
    const R value = matrix.eigenvalue(subset_first(problem) + k, radius, w.dtype == DType::F32 ? 28 : 57);
    verify::store(w, k, 0, 0, static_cast<double>(value));
  }
}

Case define() {
  Case op = subset_case("stein");
  op.operands = [](const Problem& problem) {
    std::vector list = diagonal_operands(problem);
    const int64_t k = subset_count(problem);
    list.insert(list.end(), {{"w", real_type(problem.dtype), k, 1, Part::All, Part::None, Structure::Derived},
                             result_operand("Z", problem.dtype, problem.n, k),
                             info_operand()});
    return list;
  };
  op.derive = find_eigenvalues;
  op.bind = [](const Problem&, const Operands& given) {
    return bind_call(erased::stein, erased::stein_buffer_size, given["A"], given["e"], given["w"], given["Z"],
                     SteinOptions{given.integers("info")});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    return verify::eigenpairs(Expanded(problem, before), before["w"], after["Z"], Uplo::Lower, sample_of(problem));
  };
  op.broken_promise = [](const Problem&, const Operands& after, int64_t item) {
    return misaligned_columns(after["Z"], item);
  };
  return op;
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
