#include "cases/case.hh"

#include <cmath>

#include "batchlas/ops/copy.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

/// B has the other precision, or is complex where A is real and the reverse, if those switches are on.
DType type_of_b(const Problem& problem) {
  const bool single = (real_type(problem.dtype) == DType::F32) != problem.enabled("other_precision");
  if (is_complex(problem.dtype) != problem.enabled("other_field")) return single ? DType::C64 : DType::C128;
  return single ? DType::F32 : DType::F64;
}

std::vector<Operand> operands(const Problem& problem) {
  return {{"A", problem.dtype, problem.size("m"), problem.n, Part::All},
          {"B", type_of_b(problem), problem.size("m"), problem.n, Part::None, Part::All}};
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::copy, erased::copy_buffer_size, given["A"], given["B"],
                   CopyOptions{problem.enabled("conjugate")});
}

/// A copy is exact or wrong.
std::vector<double> residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const AnyMatrix a = before["A"];
  const AnyMatrix b = after["B"];
  const bool conjugate = problem.enabled("conjugate");
  std::complex<double> memory;
  const AnyMatrix rounded = AnyMatrix::packed(&memory, b.dtype, 1, 1, 1);
  std::vector<double> ratios(a.batch);
  for (int64_t item = 0; item < a.batch; ++item) {
    for (int64_t j = 0; j < a.cols; ++j) {
      for (int64_t i = 0; i < a.rows; ++i) {
        const std::complex<double> value = verify::load(a, i, j, item);
        verify::store(rounded, 0, 0, 0, conjugate ? std::conj(value) : value);
        if (verify::load(rounded, 0, 0, 0) != verify::load(b, i, j, item)) ratios[item] = INFINITY;
      }
    }
  }
  return ratios;
}

Case define() {
  return {.name = "copy",
          .parameters = {size("m", "n"), toggle("conjugate"), toggle("other_precision"), toggle("other_field")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops = [](const Problem&) { return 0.0; },
          .variants = {"", "conjugate=1 m=19", "other_precision=1", "other_field=1 m=70",
                       "other_precision=1 other_field=1 conjugate=1", "m=1", "m=0"},
          .any_order = true,
          .tiled = true,
          .borrows_kernels = true};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
