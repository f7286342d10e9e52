#include "cases/case.hh"

#include <algorithm>

#include "batchlas/ops/ormqr.hh"
#include "batchlas/verify.hh"
#include "ops/qr/ormqr/case.hh"

namespace batchlas::cases {
namespace {

std::vector<Operand> ormqr_operands(const Problem& problem) {
  std::vector<Operand> list{
      {"A", problem.dtype, problem.n, reflector_count(problem), Part::Below, Part::None, Structure::Reflectors},
      tau_operand(problem)};
  Operand c{"C", problem.dtype, problem.n, problem.size("nrhs"), Part::All, Part::All};
  if (problem.flag<Side>("side") == Side::Right) std::swap(c.rows, c.cols);
  add_updated(list, problem, c);
  return list;
}

BoundCall bind_ormqr(const Problem& problem, const Operands& given) {
  return bind_call(
      erased::ormqr, erased::ormqr_buffer_size, given["A"], given["C"], given["tau"],
      OrmqrOptions{.side = problem.flag<Side>("side"), .trans = problem.flag<Transpose>("trans"), .out = given["out"]});
}

verify::Ratios ormqr_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::reflection(before["A"], before["tau"], before["C"], after.result("C"),
                            {problem.flag<Side>("side"), problem.flag<Transpose>("trans"), sample_of(problem)});
}

double ormqr_flops(const Problem& problem) {
  return 2.0 * problem.size("nrhs") * reflector_count(problem) * (2 * problem.n - reflector_count(problem));
}

Case define() {
  return {.name = "ormqr",
          .parameters = {size("nrhs", "n"), size("k", "n"), flag("side", "LR"), flag("trans", "NTC"), toggle("out"),
                         toggle("ragged")},
          .operands = ormqr_operands,
          .bind = bind_ormqr,
          .residuals = ormqr_residuals,
          .flops = ormqr_flops,
          .variants = {"", "trans=C nrhs=3 out=1", "side=R k=2", "side=R trans=C nrhs=19 out=1", "trans=T nrhs=1",
                       "side=R trans=T k=35", "k=0 trans=C out=1", "ragged=1 nrhs=5", "ragged=1 side=R k=20 out=1"},
          .quick = TuningGrid{{3, 4, 8, 16, 32, 48, 64, 96, 128, 256}, {"trans=C", "trans=C nrhs=1"}, {128}}.with(
              {"trans=C k=32 nrhs=32", "trans=C k=64 nrhs=64"}, {64, 128, 256, 512}),
          .full = full_tiered_grid(
              {"trans=C", "trans=C nrhs=1", "trans=C k=16 nrhs=16", "trans=C k=32 nrhs=32", "trans=C k=64 nrhs=64"}),
          .any_order = true,
          .borrows_kernels = true,
          .level = 2};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
