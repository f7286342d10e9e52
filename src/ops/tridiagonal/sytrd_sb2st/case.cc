#include "cases/spectra.hh"

#include "batchlas/ops/sytrd_sb2st.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

/// "A" is the band.
std::vector<Operand> band_operands(const Problem& problem) {
  const int64_t n = problem.n;
  std::vector<Operand> list{{"A", problem.dtype, bandwidth(problem) + 1, n, Part::All},
                            result_operand("d", real_type(problem.dtype), n),
                            result_operand("e", real_type(problem.dtype), beside(n))};
  if (problem.enabled("reflectors")) list.push_back({"reflectors", problem.dtype, n, n, Part::None, Part::Below});
  return list;
}

BoundCall bind_band(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::sytrd_sb2st, erased::sytrd_sb2st_buffer_size, given["A"], given["d"], given["e"],
                   SytrdSb2stOptions{given["reflectors"]});
}

verify::Ratios band_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::chased_band(before["A"], after["reflectors"], after["d"], after["e"], sample_of(problem));
}

Case define() {
  return {.name = "sytrd_sb2st",
          .parameters = {size("kd", "16"), toggle("reflectors", true)},
          .operands = band_operands,
          .bind = bind_band,
          .residuals = band_residuals,
          .flops = [](const Problem& problem) { return 6.0 * bandwidth(problem) * problem.n * problem.n; },
          .variants = {"", "kd=5 reflectors=0", "kd=1", "kd=7", "kd=33"},
          .any_order = true,
          .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
