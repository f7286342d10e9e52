#include "cases/spectra.hh"

#include <algorithm>

#include "batchlas/ops/sytrd_sb2st.hh"
#include "batchlas/ops/sytrd_sy2sb.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> dense_operands(const Problem& problem) {
  const int64_t n = problem.n;
  const Part part = triangle(problem.flag<Uplo>("uplo"));
  std::vector<Operand> list{
      {"band", problem.dtype, bandwidth(problem) + 1, n, Part::None, Part::All},
      {"tau", problem.dtype, std::max<int64_t>(n - bandwidth(problem), 0), 1, Part::None, Part::All}};
  add_updated(list, problem, {"A", problem.dtype, n, n, part, part, Structure::Hermitian});
  return list;
}

BoundCall bind_dense(const Problem& problem, const Operands& given) {
  return bind_call(erased::sytrd_sy2sb, erased::sytrd_sy2sb_buffer_size, given["A"], given["band"], given["tau"],
                   SytrdSy2sbOptions{problem.flag<Uplo>("uplo"), given["out"]});
}

verify::Ratios dense_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::band_form(before["A"], after.result("A"), after["band"], after["tau"], problem.flag<Uplo>("uplo"),
                           sample_of(problem));
}

Case define_sy2sb() {
  return {.name = "sytrd_sy2sb",
          .parameters = {size("kd", "16"), flag("uplo", "LU"), toggle("out")},
          .operands = dense_operands,
          .bind = bind_dense,
          .residuals = dense_residuals,
          .flops = [](const Problem& problem) { return 4.0 / 3 * problem.n * problem.n * problem.n; },
          .variants = {"", "kd=3 uplo=U out=1", "kd=2", "kd=7 uplo=U", "kd=33 out=1"},
          .any_order = true,
          .borrows_kernels = true};
}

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

Case define_sb2st() {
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

const Registration sy2sb_registration(define_sy2sb);
const Registration sb2st_registration(define_sb2st);

}  // namespace
}  // namespace batchlas::cases
