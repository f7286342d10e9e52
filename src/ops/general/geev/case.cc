#include "ops/general/geev/case.hh"

#include "batchlas/ops/geev.hh"
#include "batchlas/verify_general.hh"

namespace batchlas::cases {
namespace {

bool wants(const Problem& problem, const char* job) { return problem.flag<Job>(job) == Job::Vectors; }

std::vector<Operand> operands(const Problem& problem) {
  std::vector list{general_operand(problem, Part::None), complex_result("w", problem), info_operand()};
  if (wants(problem, "jobvl")) list.push_back(complex_result("VL", problem, problem.n));
  if (wants(problem, "jobvr")) list.push_back(complex_result("VR", problem, problem.n));
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::geev, erased::geev_buffer_size, given["A"], given["w"], given["VL"], given["VR"],
                   GeevOptions{problem.flag<Job>("jobvl"), problem.flag<Job>("jobvr"), problem.flag<Balance>("balance"),
                               given.integers("info")});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::general_eigenpairs(before["A"], after["w"], after["VL"], after["VR"], sample_of(problem));
}

const char* broken_promise(const Problem& /*problem*/, const Operands& after, int64_t item) {
  const char* const left = misaligned_columns(after["VL"], item);
  return left != nullptr ? left : misaligned_columns(after["VR"], item);
}

Case define() {
  return {.name = "geev",
          .parameters = {flag("jobvl", "NV"), flag("jobvr", "VN"), flag("balance", "BNPS"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops =
              [](const Problem& problem) {
                return schur_flops(problem, wants(problem, "jobvl") || wants(problem, "jobvr"));
              },
          .variants = {"", "jobvr=N", "jobvl=V balance=N", "jobvl=V jobvr=N balance=P", "jobvl=V ragged=1",
                       "jobvr=N balance=S ragged=1"},
          .quick = general_grid({"", "jobvr=N"}),
          .full = full_tiered_grid({"", "jobvr=N"}),
          .broken_promise = broken_promise,
          .any_order = true,
          .level = 4};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
