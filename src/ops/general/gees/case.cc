#include "ops/general/geev/case.hh"

#include "batchlas/ops/gees.hh"
#include "batchlas/verify_general.hh"

namespace batchlas::cases {
namespace {

bool wants_vectors(const Problem& problem) { return problem.flag<Job>("jobz") == Job::Vectors; }

std::vector<Operand> operands(const Problem& problem) {
  std::vector<Operand> list{complex_result("w", problem), info_operand()};
  list.push_back({"count", DType::I32, 1, 1, Part::None, Part::All});
  add_updated(list, problem, general_operand(problem, Part::All));
  if (wants_vectors(problem)) list.push_back(result_operand("Z", problem.dtype, problem.n, problem.n));
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::gees, erased::gees_buffer_size, given["A"], given["w"], given["Z"],
                   GeesOptions{problem.flag<Job>("jobz"), problem.flag<Sort>("sort"), given.integers("count"),
                               given.integers("info"), given["out"]});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::schur_form(before["A"], after.result("A"), after["Z"], after["w"], sample_of(problem));
}

const char* broken_promise(const Problem& problem, const Operands& after, int64_t item) {
  const bool sorts = problem.flag<Sort>("sort") != Sort::None;
  return !sorts && after.integers("count").data()[item] != 0 ? "it counts values that it has not sorted" : nullptr;
}

Case define() {
  return {.name = "gees",
          .parameters = {flag("jobz", "VN"), flag("sort", "N"), toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return schur_flops(problem, wants_vectors(problem)); },
          .variants = {"", "jobz=N out=1", "out=1 ragged=1"},
          .quick = general_grid({""}),
          .full = full_tiered_grid({""}),
          .broken_promise = broken_promise,
          .borrows_kernels = true,
          .level = 4};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
