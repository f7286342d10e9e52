#include "cases/case.hh"

#include "batchlas/ops/ortho.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

/// There are n vectors, "against" in the basis, and room for "extra" more.
int64_t length(const Problem& problem) { return problem.n + problem.size("against") + problem.size("extra"); }

std::vector<Operand> operands(const Problem& problem) {
  std::vector list{info_operand()};
  if (problem.size("against") > 0) {
    list.push_back({"basis", problem.dtype, length(problem), problem.size("against"), Part::All, Part::None,
                    Structure::Orthonormal});
  }
  add_updated(
      list, problem,
      {"A", problem.dtype, length(problem), problem.n, Part::All, Part::All, Structure::Independent, OnFailure::NaN});
  return list;
}

// Rows are passed as the transposes of the operands.
BoundCall bind(const Problem& problem, const Operands& given) {
  const auto trans = problem.flag<Transpose>("trans");
  const auto vectors = [&](const char* name) {
    return trans == Transpose::NoTrans ? given[name] : given[name].transposed();
  };
  return bind_call(erased::ortho, erased::ortho_buffer_size, vectors("A"),
                   OrthoOptions{.algorithm = problem.flag<Ortho>("algorithm"),
                                .trans = trans,
                                .basis = vectors("basis"),
                                .info = given.integers("info"),
                                .out = vectors("out")});
}

verify::Ratios residuals(const Problem& /*problem*/, const Operands& before, const Operands& after) {
  return verify::orthonormal_basis(before["A"], after.result("A"), before["basis"]);
}

Case define() {
  return {.name = "ortho",
          .parameters = {flag("algorithm", "HCDSGVW"), size("extra", "n"), size("against", "0"), flag("trans", "NT"),
                         toggle("out")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops =
              [](const Problem& problem) {
                return 2.0 * length(problem) * problem.n * (problem.n + 2 * problem.size("against"));
              },
          .variants = {"", "algorithm=C out=1", "algorithm=D against=3", "algorithm=S extra=0", "algorithm=G trans=T",
                       "algorithm=V", "algorithm=W trans=T against=5 out=1", "against=2 extra=40"},
          .borrows_kernels = true,
          .level = 4};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
