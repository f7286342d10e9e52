#include "cases/spectra.hh"

#include "batchlas/ops/gelss.hh"
#include "batchlas/ops/matrix_rank.hh"
#include "batchlas/ops/pinv.hh"
#include "verify/judge.hh"

namespace batchlas::cases {
namespace {

using verify::Dense, verify::Judge, verify::Ratios;

std::vector<Operand> rank_operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  return {{"A", problem.dtype, m, problem.n, Part::All, Part::None, Structure::AnyRank},
          result_operand("values", real_type(problem.dtype), std::min(m, problem.n)),
          {"counts", DType::I32, 1, 1, Part::None, Part::All},
          info_operand()};
}

std::vector<Operand> inverse_operands(const Problem& problem) {
  std::vector list = rank_operands(problem);
  list.push_back(result_operand("X", problem.dtype, problem.n, problem.size("m")));
  return list;
}

std::vector<Operand> system_operands(const Problem& problem) {
  const int64_t nrhs = problem.size("nrhs");
  std::vector list = rank_operands(problem);
  list.push_back({"B", problem.dtype, problem.size("m"), nrhs, Part::All, Part::None});
  list.push_back(result_operand("X", problem.dtype, problem.n, nrhs));
  if (problem.enabled("residuals")) list.push_back(result_operand("residuals", real_type(problem.dtype), nrhs));
  return list;
}

double cutoff_of(const Problem& problem) { return problem.has("cutoff") ? problem.number("cutoff").real() : 0; }

BoundCall bind_rank(const Problem& problem, const Operands& given) {
  return bind_call(
      erased::matrix_rank, erased::matrix_rank_buffer_size, given["A"], given.integers("counts"),
      MatrixRankOptions{.cutoff = cutoff_of(problem), .values = given["values"], .info = given.integers("info")});
}

template <class Options>
Options options_of(const Operands& given) {
  return {.values = given["values"], .counts = given.integers("counts"), .info = given.integers("info")};
}

BoundCall bind_inverse(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::pinv, erased::pinv_buffer_size, given["A"], given["X"], options_of<PinvOptions>(given));
}

BoundCall bind_system(const Problem& /*problem*/, const Operands& given) {
  auto options = options_of<GelssOptions>(given);
  options.residuals = given["residuals"];
  return bind_call(erased::gelss, erased::gelss_buffer_size, given["A"], given["B"], given["X"], options);
}

/// The values are judged as gesvd's are, and the rank by them.
Ratios rank_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const AnyMatrix values = after["values"];
  const double noise =
      8 * std::sqrt(std::max(problem.size("m"), problem.n)) * verify::Tolerance::roundoff(problem.dtype);
  Ratios ratios = verify::svd(before["A"], values, {}, {}, sample_of(problem));
  for (int64_t item = 0; item < problem.batch; ++item) {
    const auto value = [&](int64_t k) { return verify::load(values, k, 0, item).real(); };
    const auto count_above = [&](double margin) {
      int64_t count = 0;
      while (count < values.rows && value(count) > margin * std::max(cutoff_of(problem), noise) * value(0)) ++count;
      return count;
    };
    // A subnormal value has been rounded since it was counted.
    const int64_t rank = after.integers("counts").data()[item];
    if (rank < count_above(1.01) || rank > count_above(0.99)) ratios[item] = verify::failed;
  }
  return ratios;
}

template <class W>
long double norm_of(const Dense<W>& a) {
  return std::max(a.norm(), a.adjoint().norm());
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

Case truncating_case(Case op) {
  op.flops = [](const Problem& problem) {
    const auto k = static_cast<double>(std::min(problem.size("m"), problem.n));
    const auto tall = static_cast<double>(std::max(problem.size("m"), problem.n));
    return k * k * (problem.has("cutoff") ? 4 * tall - 4 * k / 3 : 14 * tall + 8 * k);
  };
  op.any_order = op.borrows_kernels = true;
  op.level = 4;
  return op;
}

Case define_rank() {
  return truncating_case({.name = "matrix_rank",
                          .parameters = {size("m", "n"), number("cutoff", "0")},
                          .operands = rank_operands,
                          .bind = bind_rank,
                          .residuals = rank_residuals,
                          .variants = {"", "m=7 cutoff=0.25"}});
}

Case define_inverse() {
  return truncating_case({.name = "pinv",
                          .parameters = {size("m", "n")},
                          .operands = inverse_operands,
                          .bind = bind_inverse,
                          .residuals = inverse_residuals,
                          .variants = {"", "m=7"}});
}

Case define_system() {
  return truncating_case({.name = "gelss",
                          .parameters = {size("m", "n"), size("nrhs", "1"), toggle("residuals")},
                          .operands = system_operands,
                          .bind = bind_system,
                          .residuals = system_residuals,
                          .variants = {"", "m=7 nrhs=3 residuals=1"}});
}

const Registration rank_registration(define_rank);
const Registration inverse_registration(define_inverse);
const Registration system_registration(define_system);

}  // namespace
}  // namespace batchlas::cases
