#include "cases/case.hh"

#include "batchlas/ops/orgqr.hh"
#include "batchlas/verify.hh"
#include "ops/qr/ormqr/case.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> orgqr_operands(const Problem& problem) {
  std::vector list{tau_operand(problem)};
  add_updated(list, problem,
              {"A", problem.dtype, problem.n + problem.size("extra"), problem.n, Part::Below, Part::All,
               Structure::Reflectors});
  return list;
}

BoundCall bind_orgqr(const Problem& /*problem*/, const Operands& given) {
  return bind_call(erased::orgqr, erased::orgqr_buffer_size, given["A"], given["tau"], OrgqrOptions{given["out"]});
}

verify::Ratios orgqr_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::reflection(before["A"], before["tau"], {}, after.result("A"), {.sample = sample_of(problem)});
}

double orgqr_flops(const Problem& problem) {
  const double m = static_cast<double>(problem.n + problem.size("extra"));
  const auto k = static_cast<double>(reflector_count(problem));
  return k * (4 * m * problem.n - 2 * (m + problem.n) * k + 4 * k * k / 3);
}

/// "extra" is what the rows exceed the columns by.
Case define() {
  return {.name = "orgqr",
          .parameters = {size("extra", "0"), size("k", "n"), toggle("out"), toggle("ragged")},
          .operands = orgqr_operands,
          .bind = bind_orgqr,
          .residuals = orgqr_residuals,
          .flops = orgqr_flops,
          .variants = {"", "extra=3 out=1", "extra=40", "k=2 out=1", "k=35 extra=1", "k=0", "ragged=1",
                       "ragged=1 extra=9 k=20 out=1"},
          .quick = TuningGrid{{3, 4, 8, 9, 16, 17, 24, 32, 33, 48, 64, 96, 128, 256}, {""}, {128}}.with({"extra=7n"},
                                                                                                        {8, 16, 32}),
          .full = full_tiered_grid().with({"extra=7n"}, {4, 8, 16, 32, 64}),
          .any_order = true,
          .borrows_kernels = true,
          .level = 3};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
