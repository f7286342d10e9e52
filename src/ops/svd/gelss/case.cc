#include "cases/spectra.hh"

#include "batchlas/ops/gelss.hh"
#include "ops/svd/pinv/case.hh"
#include "verify/judge.hh"

namespace batchlas::cases {
namespace {

using verify::Dense, verify::Judge, verify::Ratios;

std::vector<Operand> system_operands(const Problem& problem) {
  const int64_t nrhs = problem.size("nrhs");
  std::vector list = rank_operands(problem);
  list.push_back({"B", problem.dtype, problem.size("m"), nrhs, Part::All, Part::None});
  list.push_back(result_operand("X", problem.dtype, problem.n, nrhs));
  if (problem.enabled("residuals")) list.push_back(result_operand("residuals", real_type(problem.dtype), nrhs));
  return list;
}

BoundCall bind_system(const Problem& /*problem*/, const Operands& given) {
  auto options = options_of<GelssOptions>(given);
  options.residuals = given["residuals"];
  return bind_call(erased::gelss, erased::gelss_buffer_size, given["A"], given["B"], given["X"], options);
}

/// The normal equations, and the squares of the residuals where those are in range.
Ratios system_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const Judge judge("gelss", "A", before["A"]);
  const long double largest = real_type(problem.dtype) == DType::F32 ? 0x1p127 : 0x1p1023;
  return verify::worst(rank_residuals(problem, before, after), judge.each([&]<class W>(W, int64_t item) {
    const Dense<W> a(before["A"], item);
    const Dense<W> b(before["B"], item);
    const Dense<W> x(after["X"], item);
    const Dense<W> residuals = b - a * x;
    const Dense<W> gradients = a.adjoint() * residuals;
    const long double norm = norm_of(a);
    double ratio = 0;
    for (int64_t j = 0; j < b.cols(); ++j) {
      const long double size = norm * x.column_norm(j) + b.column_norm(j);
      ratio = std::max(ratio, judge.ratio(gradients.column_norm(j) / (norm > 0 ? norm : 1), size));
      if (!after["residuals"].given() || size * size > largest) continue;
      long double error = verify::load(after["residuals"], j, 0, item).real();
      for (int64_t i = 0; i < b.rows(); ++i) error -= std::norm(residuals(i, j));
      ratio = std::max(ratio, judge.ratio(std::abs(error), size * size));
    }
    return ratio;
  }));
}

Case define() {
  return truncating_case({.name = "gelss",
                          .parameters = {size("m", "n"), size("nrhs", "1"), toggle("residuals"), toggle("ragged")},
                          .operands = system_operands,
                          .bind = bind_system,
                          .residuals = system_residuals,
                          .variants = {"", "m=7 nrhs=3 residuals=1", "ragged=1 m=7 nrhs=3 residuals=1"}});
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
