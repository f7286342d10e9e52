#include "ops/general/geev/case.hh"

#include "batchlas/ops/gees.hh"
#include "batchlas/verify_general.hh"
#include "verify/elements.hh"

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

/// An exchange may move an ill-conditioned value by the square root of a rounding error.
const char* broken_promise(const Problem& problem, const Operands& after, int64_t item) {
  const auto sort = problem.flag<Sort>("sort");
  const int32_t count = after.integers("count").data()[item];
  if (sort == Sort::None) return count != 0 ? "it counts values that it has not sorted" : nullptr;
  const AnyMatrix t = after.result("A");
  double largest = 0;
  for (int64_t k = 0; k < t.rows * t.rows; ++k)
    largest = std::max(largest, std::abs(verify::load(t, k % t.rows, k / t.rows, item)));
  const double slack = 10 * std::sqrt(verify::Tolerance::roundoff(t.dtype)) * largest;
  for (int64_t k = 0; k < t.rows; ++k) {
    const std::complex<double> value = verify::load(after["w"], k, 0, item);
    const double beyond =
        sort == Sort::LeftHalfPlane || sort == Sort::RightHalfPlane ? value.real() : std::abs(value) - 1;
    const bool is_within = (k < count) == (sort == Sort::LeftHalfPlane || sort == Sort::InsideCircle);
    if ((is_within ? beyond : -beyond) > slack) return "its values are not sorted";
  }
  return nullptr;
}

Case define() {
  return {.name = "gees",
          .parameters = {flag("jobz", "VN"), flag("sort", "NLRIO"), toggle("out"), toggle("ragged")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem& problem) { return schur_flops(problem, wants_vectors(problem)); },
          .variants = {"", "jobz=N out=1", "sort=L", "out=1 ragged=1", "sort=I jobz=N ragged=1"},
          .quick = general_grid({""}),
          .full = full_tiered_grid({""}),
          .broken_promise = broken_promise,
          .any_order = true,
          .borrows_kernels = true,
          .level = 4};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
