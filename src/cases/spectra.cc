#include "cases/spectra.hh"

#include <algorithm>

#include "batchlas/verify.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

bool wants_vectors(const Problem& problem) { return problem.flag<Job>("jobz") == Job::Vectors; }

std::vector<Operand> solver_operands(const Problem& problem, const std::vector<const char*>& vectors) {
  std::vector<Operand> given = diagonal_operands(problem);
  std::vector list{given.back(), info_operand()};
  given.front().writes = Part::All;
  given.front().on_failure = OnFailure::NaN;
  add_updated(list, problem, given.front());
  for (const char* name : vectors) {
    if (wants_vectors(problem)) list.push_back(result_operand(name, problem.dtype, problem.n, problem.n));
  }
  return list;
}

verify::Ratios tridiagonal_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const Expanded t(problem, before);
  if (!wants_vectors(problem)) return verify::eigenvalues(t, after.result("A"), Uplo::Lower, sample_of(problem));
  return verify::eigenpairs(t, after.result("A"), after["Z"], Uplo::Lower, sample_of(problem));
}

verify::Ratios bidiagonal_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::svd(Expanded(problem, before, problem.flag<Uplo>("uplo")), after.result("A"), after["U"], after["Vh"],
                     sample_of(problem));
}

/// The QR algorithm's count, for vectors on this many `Sides`.
template <int Sides>
double iteration_flops(const Problem& problem) {
  return (30 + (wants_vectors(problem) ? 6.0 * Sides * problem.n : 0)) * problem.n * problem.n;
}

}  // namespace

/// Among components that are as large as each other to rounding, any may be the positive one.
const char* misaligned_columns(const AnyMatrix& vectors, int64_t item) {
  const double slack = 1 + verify::Tolerance::ratio * verify::Tolerance::roundoff(vectors.dtype);
  for (int64_t j = 0; j < vectors.cols; ++j) {
    double largest_square = 0;
    double positive = 0;
    for (int64_t i = 0; i < vectors.rows; ++i) {
      const std::complex<double> component = verify::load(vectors, i, j, item);
      largest_square = std::max(largest_square, std::norm(component));
      if (component.imag() == 0) positive = std::max(positive, component.real());
    }
    if (positive * slack < std::sqrt(largest_square)) return "a vector's largest component is not real and positive";
  }
  return nullptr;
}

std::vector<Operand> diagonal_operands(const Problem& problem) {
  const DType real = real_type(problem.dtype);
  return {{"A", real, problem.n, 1, Part::All, Part::None, Structure::Diagonal},
          {"e", real, beside(problem.n), 1, Part::All}};
}

Expanded::Expanded(const Problem& problem, const Operands& operands, Uplo uplo) {
  const AnyMatrix d = operands["A"];
  const AnyMatrix e = operands["e"];
  memory_.resize(d.rows * d.rows * d.batch);
  matrix_ = AnyMatrix::packed(memory_.data(), problem.dtype, d.rows, d.rows, d.batch);
  const AnyMatrix lower = uplo == Uplo::Lower ? matrix_ : matrix_.transposed();
  for (int64_t item = 0; item < d.batch; ++item) {
    for (int64_t k = 0; k < d.rows; ++k) {
      verify::store(lower, k, k, item, verify::load(d, k, 0, item));
      if (k > 0) verify::store(lower, k, k - 1, item, verify::load(e, k - 1, 0, item));
    }
  }
}

Case tridiagonal_case() {
  return {.name = {},
          .parameters = {flag("jobz", "VN"), toggle("out"), toggle("ragged")},
          .operands = [](const Problem& problem) { return solver_operands(problem, {"Z"}); },
          .residuals = tridiagonal_residuals,
          .flops = iteration_flops<1>,
          .variants = {"", "jobz=N", "out=1", "jobz=N out=1", "ragged=1", "ragged=1 jobz=N out=1"},
          .broken_promise = [](const Problem&, const Operands& after,
                               int64_t item) { return misaligned_columns(after["Z"], item); },
          .any_order = true,
          .borrows_kernels = true};
}

Case bidiagonal_case() {
  Case op = tridiagonal_case();
  op.parameters.push_back(flag("uplo", "UL"));
  op.operands = [](const Problem& problem) { return solver_operands(problem, {"U", "Vh"}); };
  op.residuals = bidiagonal_residuals;
  op.flops = iteration_flops<2>;
  op.variants = {"", "jobz=N", "uplo=L out=1", "jobz=N uplo=L out=1", "ragged=1", "ragged=1 uplo=L", "ragged=1 jobz=N"};
  op.broken_promise = [](const Problem&, const Operands& after, int64_t item) {
    return misaligned_columns(after["U"], item);
  };
  return op;
}

}  // namespace batchlas::cases
