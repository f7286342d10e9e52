#include "cases/case.hh"

#include "batchlas/ops/elementwise.hh"
#include "batchlas/ops/lascl.hh"
#include "batchlas/ops/transpose.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

Operand whole(const Problem& problem, const char* name, Part reads, Part writes = Part::None) {
  return {name, problem.dtype, problem.size("m"), problem.n, reads, writes};
}

/// What the three share. An op with a single route needs few cells in its table.
Case entrywise(Case op) {
  op.parameters.insert(op.parameters.end(), {size("m", "n"), toggle("ragged")});
  op.flops = [](const Problem& problem) { return 1.0 * problem.size("m") * problem.n; };
  if (op.quick.orders.empty()) op.quick = op.full = {{32}};
  op.any_order = op.tiled = op.borrows_kernels = true;
  return op;
}

Case define_elementwise() {
  return entrywise({
      .name = "elementwise",
      .parameters = {flag("combine", "AMD"), number("alpha", "1"), number("beta", "1"), toggle("out")},
      .operands =
          [](const Problem& problem) {
            const bool adds = problem.flag<Combine>("combine") == Combine::Add;
            std::vector list{whole(problem, "A", adds ? factor_part(problem) : Part::All)};
            add_updated(list, problem, whole(problem, "B", adds ? added_part(problem) : Part::All, Part::All));
            return list;
          },
      .bind =
          [](const Problem& problem, const Operands& given) {
            return bind_call(erased::elementwise, erased::elementwise_buffer_size, given["A"], given["B"],
                             ElementwiseOptions{problem.flag<Combine>("combine"), problem.number("alpha"),
                                                problem.number("beta"), given["out"]});
          },
      .residuals =
          [](const Problem& problem, const Operands& before, const Operands& after) {
            return verify::entrywise(
                before["A"], before["B"], after.result("B"),
                {problem.flag<Combine>("combine"), problem.number("alpha"), problem.number("beta")});
          },
      .variants = {"", "combine=D alpha=2 out=1", "combine=M beta=-1+2i m=19", "alpha=-0.75+0.5i beta=-1 out=1",
                   "beta=0 alpha=3", "alpha=0 beta=1i", "alpha=0 beta=0", "ragged=1 combine=M", "ragged=1 m=37 out=1",
                   "m=0"},
  });
}

Part part_of(const Problem& problem) {
  return problem.flag<Portion>("portion") == Portion::All ? Part::All : triangle(problem.flag<Uplo>("portion"));
}

/// The real part of a parameter, or 1 for 0.
double bound(const Problem& problem, const char* name) {
  const double value = problem.number(name).real();
  if (value == 0) return 1;
  return real_type(problem.dtype) == DType::F32 ? static_cast<float>(value) : value;
}

Case define_lascl() {
  return entrywise({
      .name = "lascl",
      .parameters = {number("cfrom", "3"), number("cto", "2"), flag("portion", "ALU"), toggle("out")},
      .operands =
          [](const Problem& problem) {
            std::vector<Operand> list;
            add_updated(list, problem, whole(problem, "A", part_of(problem), part_of(problem)));
            return list;
          },
      .bind =
          [](const Problem& problem, const Operands& given) {
            return bind_call(erased::lascl, erased::lascl_buffer_size, given["A"],
                             LasclOptions{bound(problem, "cfrom"), bound(problem, "cto"),
                                          problem.flag<Portion>("portion"), given["out"]});
          },
      .residuals =
          [](const Problem& problem, const Operands& before, const Operands& after) {
            return verify::entrywise(before["A"], before["A"], after.result("A"),
                                     {.alpha = bound(problem, "cto"),
                                      .beta = 0,
                                      .divisor = bound(problem, "cfrom"),
                                      .portion = problem.flag<Portion>("portion")});
          },
      .variants = {"", "portion=L cfrom=-1e-30 cto=7e-30", "portion=U out=1", "portion=U m=19", "portion=L m=5 out=1",
                   "ragged=1", "ragged=1 portion=U m=37"},
  });
}

Case define_transpose() {
  return entrywise({
      .name = "transpose",
      .parameters = {toggle("conjugate")},
      .operands =
          [](const Problem& problem) {
            return std::vector{whole(problem, "A", Part::All),
                               Operand{"B", problem.dtype, problem.n, problem.size("m"), Part::None, Part::All}};
          },
      .bind =
          [](const Problem& problem, const Operands& given) {
            return bind_call(erased::transpose, erased::transpose_buffer_size, given["A"], given["B"],
                             TransposeOptions{problem.enabled("conjugate")});
          },
      .residuals =
          [](const Problem& problem, const Operands& before, const Operands& after) {
            return verify::entrywise(
                before["A"], after["B"], after["B"],
                {.beta = 0, .transA = problem.enabled("conjugate") ? Transpose::ConjTrans : Transpose::Trans});
          },
      .variants = {"", "conjugate=1", "m=19", "m=70 conjugate=1", "m=1", "ragged=1", "ragged=1 m=37"},
      .quick = {{4, 8, 16, 24, 32, 33, 64, 128}, {""}, {128}},
      .full = full_wide_grid(),
  });
}

const Registration elementwise_registration(define_elementwise);
const Registration lascl_registration(define_lascl);
const Registration transpose_registration(define_transpose);

}  // namespace
}  // namespace batchlas::cases
