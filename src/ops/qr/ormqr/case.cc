#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/orgqr.hh"
#include "batchlas/ops/ormqr.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

int64_t reflectors(const Problem& problem) { return std::min(problem.size("k"), problem.n); }

Operand weights(const Problem& problem) {
  return {"tau", problem.dtype, reflectors(problem), 1, Part::All, Part::None, Structure::Weights};
}

std::vector<Operand> ormqr_operands(const Problem& problem) {
  std::vector<Operand> list{
      {"A", problem.dtype, problem.n, reflectors(problem), Part::Below, Part::None, Structure::Reflectors},
      weights(problem)};
  Operand c{"C", problem.dtype, problem.n, problem.size("nrhs"), Part::All, Part::All};
  if (problem.flag<Side>("side") == Side::Right) std::swap(c.rows, c.cols);
  add_updated(list, problem, c);
  return list;
}

BoundCall bind_ormqr(const Problem& problem, const Operands& given) {
  return bind_call(erased::ormqr, erased::ormqr_buffer_size, given["A"], given["C"], given["tau"],
                   OrmqrOptions{problem.flag<Side>("side"), problem.flag<Transpose>("trans"), given["out"]});
}

verify::Ratios ormqr_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::reflection(before["A"], before["tau"], before["C"], after.result("C"),
                            {problem.flag<Side>("side"), problem.flag<Transpose>("trans"), sample_of(problem)});
}

double ormqr_flops(const Problem& problem) {
  return 2.0 * problem.size("nrhs") * reflectors(problem) * (2 * problem.n - reflectors(problem));
}

Case define_ormqr() {
  return {.name = "ormqr",
          .parameters = {size("nrhs", "n"), size("k", "n"), flag("side", "LR"), flag("trans", "NTC"), toggle("out"),
                         toggle("ragged")},
          .operands = ormqr_operands,
          .bind = bind_ormqr,
          .residuals = ormqr_residuals,
          .flops = ormqr_flops,
          .variants = {"", "trans=C nrhs=3 out=1", "side=R k=5", "side=R trans=C nrhs=19 out=1", "trans=T nrhs=1",
                       "side=R trans=T k=35", "k=0 trans=C out=1", "ragged=1 nrhs=5", "ragged=1 side=R k=20 out=1"},
          .quick = TuningGrid{{3, 4, 8, 16, 32, 48, 64, 96, 128, 256}, {"trans=C", "trans=C nrhs=1"}, {128}}.with(
              {"trans=C k=32 nrhs=32", "trans=C k=64 nrhs=64"}, {64, 128, 256, 512}),
          .full = full_tiered_grid(
              {"trans=C", "trans=C nrhs=1", "trans=C k=16 nrhs=16", "trans=C k=32 nrhs=32", "trans=C k=64 nrhs=64"}),
          .any_order = true,
          .borrows_kernels = true,
          .level = 2};
}

std::vector<Operand> orgqr_operands(const Problem& problem) {
  std::vector list{weights(problem)};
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
  const auto k = static_cast<double>(reflectors(problem));
  return k * (4 * m * problem.n - 2 * (m + problem.n) * k + 4 * k * k / 3);
}

/// "extra" is what the rows exceed the columns by.
Case define_orgqr() {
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
          .level = 2};
}

const Registration ormqr_registration(define_ormqr);
const Registration orgqr_registration(define_orgqr);

}  // namespace
}  // namespace batchlas::cases
