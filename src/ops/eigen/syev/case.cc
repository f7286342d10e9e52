#include "cases/spectra.hh"

#include "batchlas/ops/syev.hh"
#include "batchlas/ops/sygv.hh"
#include "batchlas/verify.hh"

namespace batchlas::cases {
namespace {

bool wants_vectors(const Problem& problem) { return problem.flag<Job>("jobz") == Job::Vectors; }

std::vector<Operand> operands(const Problem& problem) {
  const int64_t n = problem.n;
  Operand a{"A", problem.dtype, n, n, triangle(problem.flag<Uplo>("uplo")), Part::None, Structure::Hermitian};
  std::vector<Operand> list{result_operand("w", real_type(problem.dtype), n), info_operand()};
  if (wants_vectors(problem)) {
    a.writes = Part::All;
    a.on_failure = OnFailure::NaN;
    add_updated(list, problem, a);
  } else {
    list.push_back(a);
  }
  return list;
}

template <class Options>
Options options(const Problem& problem, const Operands& given) {
  return {problem.flag<Job>("jobz"), problem.flag<Uplo>("uplo"), given.integers("info"), given["out"]};
}

BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(erased::syev, erased::syev_buffer_size, given["A"], given["w"],
                   options<SyevOptions>(problem, given));
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const auto uplo = problem.flag<Uplo>("uplo");
  if (!wants_vectors(problem)) return verify::eigenvalues(before["A"], after["w"], uplo, sample_of(problem));
  return verify::eigenpairs(before["A"], after["w"], after.result("A"), uplo, sample_of(problem));
}

const char* broken_promise(const Problem& problem, const Operands& after, int64_t item) {
  return wants_vectors(problem) ? misaligned_columns(after.result("A"), item) : nullptr;
}

/// The symmetric QR algorithm's count.
double flops(const Problem& problem) {
  return (wants_vectors(problem) ? 9 : 4.0 / 3) * problem.n * problem.n * problem.n;
}

Case define_syev() {
  return {
      .name = "syev",
      .parameters = {flag("jobz", "VN"), flag("uplo", "LU"), toggle("out"), toggle("ragged"), flag("spectrum", "RCGL")},
      .operands = operands,
      .bind = bind,
      .residuals = residuals,
      .flops = flops,
      .variants = {"", "jobz=N uplo=U", "uplo=U out=1", "jobz=N", "uplo=U", "out=1", "ragged=1",
                   "ragged=1 uplo=U out=1", "ragged=1 jobz=N"},
      .quick =
          quick_grid({"", "jobz=N"}).with({"", "jobz=N"}, {65, 96, 128, 256}).with({"ragged=1"}, {16, 32, 64, 128}),
      .full = full_tiered_grid({"", "jobz=N", "ragged=1"}),
      .broken_promise = broken_promise,
      .any_order = true,
      .level = 3};
}

Case define_sygv() {
  return {.name = "sygv",
          .parameters = {flag("jobz", "VN"), flag("uplo", "LU"), toggle("out"), toggle("ragged")},
          .operands =
              [](const Problem& problem) {
                std::vector list = operands(problem);
                list.push_back({"B", problem.dtype, problem.n, problem.n, triangle(problem.flag<Uplo>("uplo")),
                                Part::None, Structure::PositiveDefinite});
                return list;
              },
          .bind =
              [](const Problem& problem, const Operands& given) {
                return bind_call(erased::sygv, erased::sygv_buffer_size, given["A"], given["B"], given["w"],
                                 options<SygvOptions>(problem, given));
              },
          .residuals =
              [](const Problem& problem, const Operands& before, const Operands& after) {
                return verify::generalised_eigenpairs(before["A"], before["B"], after["w"],
                                                      wants_vectors(problem) ? after.result("A") : AnyMatrix{},
                                                      problem.flag<Uplo>("uplo"), sample_of(problem));
              },
          .flops = [](const Problem& problem) { return flops(problem) + 7.0 / 3 * problem.n * problem.n * problem.n; },
          .variants = {"", "jobz=N uplo=U", "uplo=U out=1", "jobz=N", "uplo=U", "out=1", "ragged=1",
                       "ragged=1 uplo=U out=1"},
          .broken_promise = broken_promise,
          .any_order = true,
          .borrows_kernels = true};
}

const Registration syev_registration(define_syev);
const Registration sygv_registration(define_sygv);

}  // namespace
}  // namespace batchlas::cases
