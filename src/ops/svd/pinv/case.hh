// What the cases of matrix_rank, pinv and gelss share.
#pragma once

#include "cases/spectra.hh"
#include "verify/judge.hh"

namespace batchlas::cases {

inline std::vector<Operand> rank_operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  std::vector<Operand> list{{"A", problem.dtype, m, problem.n, Part::All, Part::None, Structure::AnyRank},
                            {"counts", DType::I32, 1, 1, Part::None, Part::All},
                            info_operand()};
  if (problem.enabled("values"))
    list.push_back(result_operand("values", real_type(problem.dtype), std::min(m, problem.n)));
  return list;
}

inline double cutoff_of(const Problem& problem) { return problem.has("cutoff") ? problem.number("cutoff").real() : 0; }

template <class Options>
Options options_of(const Operands& given) {
  return {.values = given["values"], .counts = given.integers("counts"), .info = given.integers("info")};
}

/// The values are judged as gesvd's are, and the rank by them. Without them, only a rank's range can be judged.
inline verify::Ratios rank_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const AnyMatrix values = after["values"];
  const double noise =
      8 * std::sqrt(std::max(before["A"].rows, before["A"].cols)) * verify::Tolerance::roundoff(problem.dtype);
  verify::Ratios ratios =
      values.given() ? verify::svd(before["A"], values, {}, {}, sample_of(problem)) : verify::Ratios(problem.batch);
  for (int64_t item = 0; item < problem.batch; ++item) {
    const auto value = [&](int64_t k) { return verify::load(values, k, 0, item).real(); };
    const auto count_above = [&](double margin) -> int64_t {
      if (!values.given()) return margin > 1 ? 0 : std::min(problem.size("m"), problem.n);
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
long double norm_of(const verify::Dense<W>& a) {
  return std::max(a.norm(), a.adjoint().norm());
}

inline Case truncating_case(Case op) {
  op.flops = [](const Problem& problem) {
    const auto k = static_cast<double>(std::min(problem.size("m"), problem.n));
    const auto tall = static_cast<double>(std::max(problem.size("m"), problem.n));
    return k * k * (problem.has("cutoff") ? 4 * tall - 4 * k / 3 : 14 * tall + 8 * k);
  };
  op.parameters.push_back(toggle("values", true));
  op.variants.emplace_back("values=0 m=3n");
  const std::vector<std::string> shapes{"values=0", "values=0 m=8n"};
  op.quick = TuningGrid{{3, 8, 24}, shapes, {16}}.with({"values=0"}, {64, 256}, 64);
  op.full = TuningGrid{{2, 4, 8, 16, 32, 64}, shapes, {16}}.with(shapes, {256}, 64);
  op.any_order = op.borrows_kernels = true;
  op.level = 4;
  return op;
}

}  // namespace batchlas::cases
