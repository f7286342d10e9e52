#include "cases/spectra.hh"

#include <algorithm>

#include "batchlas/ops/ormbr.hh"
#include "batchlas/ops/ormtr.hh"
#include "batchlas/ops/ormtr_sb2st.hh"
#include "batchlas/ops/ormtr_sy2sb.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

using verify::Factor;

/// Of a factor of order `order` in an "A" of `rows` x n: "A", "tau" if there are `weights`, and "C".
std::vector<Operand> operands(const Problem& problem, int64_t rows, Part part, int64_t order, int64_t weights = -1) {
  std::vector<Operand> list{{"A", problem.dtype, rows, problem.n, part, Part::None, Structure::ShortReflectors}};
  if (weights >= 0) list.push_back({"tau", problem.dtype, weights, 1, Part::All, Part::None, Structure::Weights});
  Operand c{"C", problem.dtype, order, problem.size("nrhs"), Part::All, Part::All};
  if (problem.flag<Side>("side") == Side::Right) std::swap(c.rows, c.cols);
  add_updated(list, problem, c);
  return list;
}

std::vector<Operand> hermitian_operands(const Problem& problem, int64_t kd) {
  return operands(problem, problem.n, triangle(problem.flag<Uplo>("uplo"), Diag::Unit), problem.n,
                  std::max<int64_t>(problem.n - kd, 0));
}

template <class Options>
Options hermitian_options(const Problem& problem, const Operands& given) {
  return {problem.flag<Side>("side"), problem.flag<Uplo>("uplo"), problem.flag<Transpose>("trans"), given["out"]};
}

template <Factor::Kind Kind>
verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  Factor factor{Kind};
  if (problem.has("uplo")) factor.uplo = problem.flag<Uplo>("uplo");
  if (problem.has("kd")) factor.kd = bandwidth(problem);
  if (problem.has("vect") && problem.flag<Vect>("vect") == Vect::P) factor.kind = Factor::BidiagonalP;
  return verify::reflection(before["A"], before["tau"], before["C"], after.result("C"),
                            {problem.flag<Side>("side"), problem.flag<Transpose>("trans"), sample_of(problem), factor});
}

/// Each of `own` settings goes with another side and transpose.
Case product_case(std::string name, std::vector<Parameter> parameters, const std::array<std::string, 5>& own) {
  parameters.insert(parameters.end(), {size("nrhs", "n"), flag("side", "LR"), flag("trans", "NTC"), toggle("out")});
  return {.name = std::move(name),
          .parameters = std::move(parameters),
          .flops = [](const Problem& problem) { return 2.0 * problem.size("nrhs") * problem.n * problem.n; },
          .variants = {"", own[0] + " trans=C nrhs=3 out=1", own[1] + " side=R", own[2] + " trans=T nrhs=2",
                       own[3] + " side=R trans=C nrhs=19 out=1", own[4] + " side=R trans=T nrhs=5"},
          .any_order = true,
          .borrows_kernels = true};
}

Case define_ormtr() {
  Case op = product_case("ormtr", {flag("uplo", "LU")}, {"uplo=U", "uplo=U", "", "", "uplo=U"});
  op.operands = [](const Problem& problem) { return hermitian_operands(problem, 1); };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ormtr, erased::ormtr_buffer_size, given["A"], given["C"], given["tau"],
                     hermitian_options<OrmtrOptions>(problem, given));
  };
  op.residuals = residuals<Factor::Tridiagonal>;
  return op;
}

Case define_ormtr_sy2sb() {
  Case op = product_case("ormtr_sy2sb", {size("kd", "2"), flag("uplo", "LU")},
                         {"uplo=U", "uplo=U kd=1", "kd=3", "kd=16", "uplo=U kd=7"});
  op.operands = [](const Problem& problem) { return hermitian_operands(problem, bandwidth(problem)); };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ormtr_sy2sb, erased::ormtr_sy2sb_buffer_size, given["A"], given["C"], given["tau"],
                     hermitian_options<OrmtrSy2sbOptions>(problem, given));
  };
  op.residuals = residuals<Factor::Band>;
  return op;
}

Case define_ormtr_sb2st() {
  Case op = product_case("ormtr_sb2st", {size("kd", "16")}, {"kd=3", "kd=32", "kd=1", "kd=33", "kd=7"});
  op.operands = [](const Problem& problem) { return operands(problem, problem.n, Part::Below, problem.n); };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ormtr_sb2st, erased::ormtr_sb2st_buffer_size, given["A"], given["C"],
                     OrmtrSb2stOptions{bandwidth(problem), problem.flag<Side>("side"), problem.flag<Transpose>("trans"),
                                       given["out"]});
  };
  op.residuals = residuals<Factor::Chased>;
  return op;
}

Case define_ormbr() {
  Case op = product_case("ormbr", {size("m", "n"), flag("vect", "QP")},
                         {"vect=P", "m=7", "vect=P m=7", "vect=P m=2n", "m=2n"});
  op.operands = [](const Problem& problem) {
    const int64_t m = problem.size("m");
    const bool rows = problem.flag<Vect>("vect") == Vect::P;
    return operands(problem, m, rows ? Part::Above : Part::Below, rows ? problem.n : m, std::min(m, problem.n));
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ormbr, erased::ormbr_buffer_size, given["A"], given["C"], given["tau"],
                     OrmbrOptions{problem.flag<Vect>("vect"), problem.flag<Side>("side"),
                                  problem.flag<Transpose>("trans"), given["out"]});
  };
  op.residuals = residuals<Factor::BidiagonalQ>;
  return op;
}

const Registration ormtr_registration(define_ormtr);
const Registration sy2sb_registration(define_ormtr_sy2sb);
const Registration sb2st_registration(define_ormtr_sb2st);
const Registration ormbr_registration(define_ormbr);

}  // namespace
}  // namespace batchlas::cases
