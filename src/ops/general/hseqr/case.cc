#include "ops/general/hseqr/case.hh"

#include "batchlas/ops/hseqr.hh"
#include "batchlas/verify_general.hh"

namespace batchlas::cases {
namespace {

bool wants_vectors(const Problem& problem) { return problem.flag<Job>("jobz") == Job::Vectors; }

std::vector<Operand> operands(const Problem& problem) {
  std::vector<Operand> list{complex_result("w", problem), info_operand()};
  add_updated(list, problem, general_operand(problem, Part::All));
  if (!wants_vectors(problem)) return list;
  list.push_back(problem.enabled("accumulate") ? given_vectors(problem, Part::All)
                                               : result_operand("Z", problem.dtype, problem.n, problem.n));
  return list;
}

void derive(const Problem& problem, const Operands& item) {
  expose_failures(item);
  if (problem.enabled("accumulate")) set_identity(upside_down(item["Z"]));
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(
      erased::hseqr, erased::hseqr_buffer_size, given["A"], given["w"], given["Z"],
      HseqrOptions{problem.flag<Job>("jobz"), problem.enabled("accumulate"), given.integers("info"), given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const AnyMatrix a = before["A"];
  const HostCopy h(a.dtype, a.rows, a.cols, a.batch,
                   [&](int64_t i, int64_t j, int64_t item) { return i <= j + 1 ? verify::load(a, i, j, item) : 0; });
  const AnyMatrix z = problem.enabled("accumulate") ? upside_down(after["Z"]) : after["Z"];
  return verify::schur_form(h, after.result("A"), z, after["w"], sample_of(problem));
}

Case define() {
  return {.name = "hseqr",
          .parameters = {flag("jobz", "VN"), toggle("accumulate"), toggle("out")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return 0.8 * schur_flops(problem, wants_vectors(problem)); },
          .variants = {"", "accumulate=1 out=1", "jobz=N"},
          .quick = {{128, 256}, {""}, {16}},
          .full = {{64, 128, 256, 512}, {""}, {16}},
          .derive = derive,
          .any_order = true,
          .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
