#include "cases/spectra.hh"

#include <algorithm>

#include "batchlas/ops/stebz.hh"
#include "batchlas/ops/stein.hh"
#include "batchlas/verify.hh"
#include "verify/sturm.hh"

namespace batchlas::cases {
namespace {

int64_t count_of(const Problem& problem) { return std::min(problem.size("k"), problem.n); }
int64_t first_of(const Problem& problem) { return std::min(problem.size("first"), problem.n - count_of(problem)); }

Case subset_case(std::string name) {
  return {.name = std::move(name),
          .parameters = {size("k", "8"), size("first", "0")},
          .flops = [](const Problem& problem) { return 100.0 * problem.n * count_of(problem); },
          .variants = {"", "k=n", "k=3 first=2", "k=20 first=n", "k=1 first=5", "k=0"},
          .any_order = true,
          .borrows_kernels = true};
}

Case define_stebz() {
  Case op = subset_case("stebz");
  op.operands = [](const Problem& problem) {
    std::vector list = diagonal_operands(problem);
    list.insert(list.end(), {result_operand("w", real_type(problem.dtype), count_of(problem)), info_operand()});
    return list;
  };
  op.bind = [](const Problem& problem, const Operands& given) {
    return bind_call(erased::stebz, erased::stebz_buffer_size, given["A"], given["e"], given["w"],
                     StebzOptions{.first = first_of(problem), .info = given.integers("info")});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    return verify::eigenvalues(Expanded(problem, before), after["w"], Uplo::Lower, 0, first_of(problem));
  };
  return op;
}

void find_eigenvalues(const Problem& problem, const Operands& item) {
  using R = long double;
  const verify::Dense<R> d(item["A"], 0);
  const verify::Dense<R> e(item["e"], 0);
  verify::Sturm<R> matrix;
  R radius = 0;
  for (int64_t i = 0; i < d.rows(); ++i) {
    const R left = i > 0 ? e(i - 1, 0) : 0;
    matrix.add(d(i, 0), left * left);
    radius = std::max({radius, 3 * std::abs(d(i, 0)), 3 * std::abs(left)});
  }
  const AnyMatrix w = item["w"];
  for (int64_t k = 0; k < w.rows; ++k) {
    const R value = matrix.eigenvalue(first_of(problem) + k, radius, w.dtype == DType::F32 ? 28 : 57);
    verify::store(w, k, 0, 0, static_cast<double>(value));
  }
}

Case define_stein() {
  Case op = subset_case("stein");
  op.operands = [](const Problem& problem) {
    std::vector list = diagonal_operands(problem);
    const int64_t k = count_of(problem);
    list.insert(list.end(), {{"w", real_type(problem.dtype), k, 1, Part::All, Part::None, Structure::Derived},
                             result_operand("Z", problem.dtype, problem.n, k),
                             info_operand()});
    return list;
  };
  op.derive = find_eigenvalues;
  op.bind = [](const Problem&, const Operands& given) {
    return bind_call(erased::stein, erased::stein_buffer_size, given["A"], given["e"], given["w"], given["Z"],
                     SteinOptions{given.integers("info")});
  };
  op.residuals = [](const Problem& problem, const Operands& before, const Operands& after) {
    return verify::eigenpairs(Expanded(problem, before), before["w"], after["Z"], Uplo::Lower, sample_of(problem));
  };
  op.broken_promise = [](const Problem&, const Operands& after, int64_t item) {
    return misaligned_columns(after["Z"], item);
  };
  return op;
}

const Registration stebz_registration(define_stebz);
const Registration stein_registration(define_stein);

}  // namespace
}  // namespace batchlas::cases
