#include "cases/case.hh"

#include <cmath>

#include "batchlas/ops/cholesky_update.hh"
#include "batchlas/verify_pivoted.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> operands(const Problem& problem) {
  const Part part = triangle(problem.flag<Uplo>("uplo"));
  const bool fill = problem.enabled("fill");
  std::vector<Operand> list{info_operand(),
                            {"V", problem.dtype, problem.n, problem.size("k"), Part::All, Part::None,
                             problem.enabled("downdate") ? Structure::Derived : Structure::General}};
  add_updated(list, problem,
              {"A", problem.dtype, problem.n, problem.n, part, fill ? Part::All : part, Structure::Triangular,
               fill ? OnFailure::NaN : OnFailure::Unspecified});
  return list;
}

/// Multiplies V by L and a small factor, so that a downdate leaves a definite matrix.
void make_removable(const Problem& problem, const Operands& item) {
  if (!problem.enabled("downdate")) return;
  const AnyMatrix v = item["V"];
  const bool upper = problem.flag<Uplo>("uplo") == Uplo::Upper;
  for (int64_t c = 0; c < v.cols; ++c) {
    for (int64_t i = v.rows - 1; i >= 0; --i) {
      std::complex<double> sum = verify::load(item["A"], i, i, 0).real() * verify::load(v, i, c, 0);
      for (int64_t j = 0; j < i; ++j) {
        const auto entry = upper ? std::conj(verify::load(item["A"], j, i, 0)) : verify::load(item["A"], i, j, 0);
        sum += entry * verify::load(v, j, c, 0);
      }
      verify::store(v, i, c, 0, sum * (0.7 / std::sqrt(v.rows * v.cols)));
    }
  }
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::cholesky_update, erased::cholesky_update_buffer_size, given["A"], given["V"],
                   CholeskyUpdateOptions{problem.flag<Uplo>("uplo"), problem.enabled("downdate"),
                                         given.integers("info"), given["out"], problem.enabled("fill")});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::updated_cholesky(before["A"], before["V"], after.result("A"), problem.flag<Uplo>("uplo"),
                                  problem.enabled("downdate"), sample_of(problem));
}

Case define() {
  return {.name = "cholesky_update",
          .parameters = {size("k", "1"), flag("uplo", "LU"), toggle("downdate"), toggle("out"), toggle("fill"),
                         toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return 2.0 * problem.n * problem.n * problem.size("k"); },
          .variants = {"", "uplo=U k=3 out=1 fill=1", "downdate=1 k=9", "downdate=1 uplo=U ragged=1 k=2 fill=1",
                       "k=0 out=1"},
          .quick = {{4, 12, 24, 48, 96, 256}, {""}, {16}},
          .full = full_tiered_grid({"", "k=8"}),
          .broken_promise = [](const Problem& problem, const Operands& after,
                               int64_t item) { return find("potrf").broken_promise(problem, after, item); },
          .derive = make_removable,
          .any_order = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
