#include "cases/case.hh"

#include <algorithm>
#include <cmath>

#include "batchlas/ops/trsyl.hh"
#include "batchlas/verify_functions.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

TrsylOptions options_of(const Problem& problem, const Operands& given) {
  return {.transA = problem.flag<Transpose>("transA"),
          .transB = problem.flag<Transpose>("transB"),
          .sign = problem.enabled("minus") ? -1 : 1,
          .discrete = problem.enabled("discrete"),
          .info = given.integers("info"),
          .out = given["out"]};
}

std::vector<Operand> operands(const Problem& problem) {
  const int64_t m = problem.size("m");
  const Part part = is_complex(problem.dtype) ? Part::Upper : Part::All;
  std::vector<Operand> list{{"A", problem.dtype, m, m, part, Part::None, Structure::Derived},
                            {"B", problem.dtype, problem.n, problem.n, part, Part::None, Structure::Derived},
                            info_operand()};
  add_updated(list, problem,
              {"C", problem.dtype, m, problem.n, Part::All, Part::All, Structure::General, OnFailure::NaN});
  return list;
}

/// Makes a well conditioned Schur form of the same scale, whose eigenvalues have real parts of one sign. A real one
/// gets a 2 x 2 block wherever the entry below the diagonal is positive and there is room.
void make_schur_form(const AnyMatrix& a, double sign) {
  const double shrink = 0.4 / std::sqrt(static_cast<double>(std::max<int64_t>(a.rows, 1)));
  double scale = 0;
  for (int64_t k = 0; k < a.rows; ++k) scale = std::max(scale, std::abs(verify::load(a, k, k, 0)));
  bool coupled = false;
  for (int64_t j = 0; j < a.cols; ++j) {
    const std::complex<double> diagonal = verify::load(a, j, j, 0);
    coupled = !coupled && !is_complex(a.dtype) && j + 1 < a.rows && verify::load(a, j + 1, j, 0).real() > 0;
    for (int64_t i = 0; i < a.rows; ++i) {
      const bool kept = i < j || (coupled && i == j + 1);
      verify::store(a, i, j, 0, kept ? verify::load(a, i, j, 0) * shrink : 0);
    }
    verify::store(a, j, j, 0, {sign * (std::abs(diagonal.real()) + scale), diagonal.imag()});
  }
}

Case define() {
  return {
      .name = "trsyl",
      .parameters = {size("m", "n"), flag("transA", "NTC"), flag("transB", "NTC"), toggle("minus"), toggle("discrete"),
                     toggle("out"), toggle("ragged")},
      .operands = operands,
      .bind =
          [](const Problem& problem, const Operands& given) {
            return bind_call(erased::trsyl, erased::trsyl_buffer_size, given["A"], given["B"], given["C"],
                             options_of(problem, given));
          },
      .residuals =
          [](const Problem& problem, const Operands& before, const Operands& after) {
            const TrsylOptions options = options_of(problem, after);
            return verify::sylvester(before["A"], before["B"], before["C"], after.result("C"),
                                     {options.transA, options.transB, options.sign, options.discrete, true});
          },
      .flops =
          [](const Problem& problem) { return 1.0 * problem.size("m") * problem.n * (problem.size("m") + problem.n); },
      .variants = {"", "transA=C minus=1 m=5 out=1", "transB=T discrete=1 m=19", "transA=T transB=C m=1",
                   "transB=C discrete=1 minus=1 out=1", "ragged=1 transA=T m=21", "m=0"},
      .derive =
          [](const Problem& problem, const Operands& item) {
            make_schur_form(item["A"], 1);
            make_schur_form(item["B"], problem.enabled("minus") ? -1 : 1);
          },
      .any_order = true,
      .tiled = true,
      .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
