#include "cases/sparse.hh"

#include <cmath>

#include "batchlas/ops/lanczos.hh"
#include "batchlas/ops/ritz_values.hh"
#include "batchlas/ops/syevx.hh"
#include "batchlas/verify.hh"
#include "cases/spectra.hh"
#include "verify/dense.hh"

namespace batchlas::cases {
namespace {

int64_t count_of(const Problem& problem) { return std::min(problem.size("k"), problem.n); }

int64_t first_of(const Problem& problem) {
  const int64_t spare = problem.n - count_of(problem);
  if (problem.flag<Range>("range") == Range::Index) return std::min(problem.size("first"), spare);
  return problem.flag<Range>("range") == Range::Largest ? spare : 0;
}

std::vector<Operand> operator_operands(const Problem& problem, Structure dense) {
  const int64_t n = problem.n;
  if (problem.enabled("sparse")) return sparse_operands(problem, n, 5 * n, Structure::Derived);
  return {{"A", problem.dtype, n, n, triangle(problem.flag<Uplo>("uplo")), Part::None, dense}};
}

std::vector<Operand> operands(const Problem& problem) {
  const int64_t n = problem.n;
  std::vector list = operator_operands(problem, Structure::Hermitian);
  list.insert(list.end(), {result_operand("w", real_type(problem.dtype), count_of(problem)), info_operand()});
  if (problem.flag<Job>("jobz") == Job::Vectors)
    list.push_back(result_operand("V", problem.dtype, n, count_of(problem)));
  return list;
}

/// A sparse item is the Laplacian of a square grid, plus a random potential; if complex, in a magnetic field.
void make_laplacian(const Problem& problem, const Operands& item) {
  if (!problem.enabled("sparse")) return;
  const int64_t n = problem.n;
  const auto side = static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(n))));
  int32_t* const offsets = item.integers("offsets").data();
  int32_t* const columns = item.integers("columns").data();
  const verify::Dense<double> potential(item["A"], 0);
  std::fill_n(columns, 5 * n, 0);
  int32_t count = offsets[0] = 0;
  for (int64_t i = 0; i < n; ++i) {
    const auto add = [&](int64_t j, std::complex<double> value) {
      if (j < 0 || j >= n) return;
      verify::store(item["A"], count, 0, 0, value);
      columns[count++] = static_cast<int32_t>(j);
    };
    const std::complex<double> hop =
        -std::polar(1.0, is_complex(problem.dtype) ? 0.1 * static_cast<double>(i % side) : 0);
    add(i - side, hop);
    if (i % side > 0) add(i - 1, -1);
    add(i, 4 + potential(i, 0));
    if ((i + 1) % side > 0) add(i + 1, -1);
    add(i + side, std::conj(hop));
    offsets[i + 1] = count;
  }
}

AnyOperator operator_of(const Problem& problem, const Operands& given) {
  return problem.enabled("sparse") ? AnyOperator(csr_of(given, problem.n, problem.n)) : given["A"];
}

/// A, which if it is sparse is expanded into `memory`.
AnyMatrix dense_of(const Problem& problem, const Operands& item, std::vector<std::complex<double>>& memory) {
  if (!problem.enabled("sparse")) return item["A"];
  const int64_t n = problem.n;
  memory.assign(n * n, 0);
  const auto a = AnyMatrix::packed(memory.data(), problem.dtype, n, n, 1);
  const int32_t* const offsets = item.integers("offsets").data();
  for (int64_t i = 0; i < n; ++i) {
    for (int32_t k = offsets[i]; k < offsets[i + 1]; ++k)
      verify::store(a, i, item.integers("columns").data()[k], 0, verify::load(item["A"], k, 0, 0));
  }
  return a;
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

const char* misaligned_vectors(const Problem& /*problem*/, const Operands& after, int64_t item) {
  return misaligned_columns(after["V"], item);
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

/// What the cases of lanczos and ritz_values share.
Case subspace_case(std::string name, const char* count) {
  return {.name = std::move(name),
          .parameters = {size("k", count), flag("uplo", "LU"), toggle("sparse")},
          .flops = [](const Problem& problem) { return 2.0 * problem.n * problem.n * count_of(problem); },
          .variants = {"", "k=3 uplo=U", "k=n uplo=U", "k=1", "k=2 sparse=1"},
          .derive = make_laplacian,
          .any_order = true,
          .borrows_kernels = true,
          .level = 4};
}

Case define_lanczos() {
  Case op = subspace_case("lanczos", "n");
  op.operands = [](const Problem& problem) {
    std::vector list = operator_operands(problem, Structure::Hermitian);
    list.insert(list.end(), {result_operand("w", real_type(problem.dtype), count_of(problem)), info_operand(),
                             result_operand("V", problem.dtype, problem.n, count_of(problem))});
    return list;
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::lanczos, erased::lanczos_buffer_size, operator_of(problem, given), given["w"], given["V"],
                     LanczosOptions{.uplo = problem.flag<Uplo>("uplo"), .info = given.integers("info")});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    std::vector<std::complex<double>> memory;
    const AnyMatrix a = dense_of(problem, before, memory);
    const auto uplo = problem.flag<Uplo>("uplo");
    if (count_of(problem) == problem.n) return verify::eigenpairs(a, after["w"], after["V"], uplo, sample_of(problem));
    return verify::worst(verify::rayleigh_quotients(a, after["w"], after["V"], uplo),
                         verify::orthogonality(after["V"]));
  };
  op.broken_promise = misaligned_vectors;
  return op;
}

Case define_quotients() {
  Case op = subspace_case("ritz_values", "4");
  op.operands = [](const Problem& problem) {
    std::vector list = operator_operands(problem, Structure::RealDiagonal);
    list.push_back({"X", problem.dtype, problem.n, count_of(problem), Part::All, Part::None, Structure::Independent});
    list.push_back({"w", real_type(problem.dtype), count_of(problem), 1, Part::None, Part::All});
    return list;
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::ritz_values, erased::ritz_values_buffer_size, operator_of(problem, given), given["X"],
                     given["w"], RitzValuesOptions{problem.flag<Uplo>("uplo")});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    std::vector<std::complex<double>> memory;
    return verify::rayleigh_quotients(dense_of(problem, before, memory), after["w"], before["X"],
                                      problem.flag<Uplo>("uplo"));
  };
  return op;
}

const Registration registrations[] = {Registration(define), Registration(define_lanczos),
                                      Registration(define_quotients)};

}  // namespace
}  // namespace batchlas::cases
