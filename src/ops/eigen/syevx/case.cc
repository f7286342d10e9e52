#include "cases/spectra.hh"

#include "batchlas/ops/syevx.hh"
#include "batchlas/verify.hh"
#include "ops/eigen/syevx/case.hh"

namespace batchlas::cases {
namespace {

int64_t first_of(const Problem& problem) {
  const int64_t spare = problem.n - pair_count(problem);
  if (problem.flag<Range>("range") == Range::Index) return std::min(problem.size("first"), spare);
  return problem.flag<Range>("range") == Range::Largest ? spare : 0;
}

std::vector<Operand> operands(const Problem& problem) {
  const int64_t n = problem.n;
  std::vector list = operator_operands(problem, Structure::Hermitian);
  list.insert(list.end(), {result_operand("w", real_type(problem.dtype), pair_count(problem)), info_operand()});
  if (problem.flag<Job>("jobz") == Job::Vectors)
    list.push_back(result_operand("V", problem.dtype, n, pair_count(problem)));
  return list;
}

BoundCall bind(const Problem& problem, const Operands& given) {
  const bool inner = problem.flag<Range>("range") == Range::Index;
  return bind_call(erased::syevx, erased::syevx_buffer_size, operator_of(problem, given), given["w"], given["V"],
                   SyevxOptions{.jobz = problem.flag<Job>("jobz"),
                                .uplo = problem.flag<Uplo>("uplo"),
                                .range = problem.flag<Range>("range"),
                                .first = first_of(problem),
                                .method = inner ? Method::Auto : problem.flag<Method>("method"),
                                .info = given.integers("info")});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  const int64_t n = problem.n;
  std::vector<std::complex<double>> memory;
  const AnyMatrix a = dense_of(problem, before, memory);
  const auto uplo = problem.flag<Uplo>("uplo");
  const auto ranks = [&] { return verify::eigenvalues(a, after["w"], uplo, 0, first_of(problem)); };
  if (!after["V"].given()) return ranks();
  const verify::Ratios pairs = verify::eigenpairs(a, after["w"], after["V"], uplo, sample_of(problem));
  return problem.spot_check && n > 64 ? pairs : verify::worst(pairs, ranks());
}

Case define() {
  return {.name = "syevx",
          .parameters = {size("k", "1"), flag("range", "SLI"), size("first", "3"), flag("jobz", "VN"),
                         flag("uplo", "LU"), flag("method", "ADSFL"), toggle("sparse")},
          .operands = operands,
          .bind = bind,
          .residuals = residuals,
          .flops =
              [](const Problem& problem) {
                return (problem.enabled("sparse") ? 100.0 : 4.0 / 3 * problem.n) * problem.n * problem.n;
              },
          .variants = {"", "range=L uplo=U", "k=4 range=I", "k=3 range=L", "sparse=1 k=2", "sparse=1 k=5 method=F",
                       "k=2 method=L range=L", "jobz=N uplo=U", "k=3 jobz=N", "sparse=1 range=I k=n jobz=N"},
          .quick = TuningGrid{{16, 32, 48, 64, 80}, {""}, {128}}
                       .with({"k=8"}, {32, 128})
                       .with({"k=8 sparse=1"}, {128, 512}, 512),
          .full = TuningGrid{{4, 8, 16, 24, 32, 48, 64, 80, 96, 128, 256, 512}, {"", "k=8"}, {16, 128, 1024}}.with(
              {"k=8 sparse=1", "sparse=1"}, {64, 128, 256, 512, 1024}),
          .broken_promise = misaligned_vectors,
          .derive = make_laplacian,
          .any_order = true,
          .borrows_kernels = true,
          .level = 4};
}

const Registration registration(define);

}  // namespace
}  // namespace batchlas::cases
