#include "cases/sparse.hh"

#include <cmath>

#include "batchlas/ops/bicgstab.hh"
#include "batchlas/ops/gmres.hh"
#include "batchlas/verify_sparse.hh"
#include "ops/sparse/iluk_apply/case.hh"
#include "verify/dense.hh"

namespace batchlas::cases {
namespace {

/// How many entries a row has on each side of its diagonal.
int64_t pairs_of(const Problem& problem) { return std::min<int64_t>(problem.size("per_row"), 64) / 2; }
int64_t capacity_of(const Problem& problem) {
  return problem.n * (1 + 2 * pairs_of(problem) + (problem.enabled("arrow") ? 2 : 0));
}
bool has_factors(const Problem& problem) {
  return problem.flag<Preconditioner>("preconditioner") == Preconditioner::ILUK;
}

std::vector<Operand> operands(const Problem& problem) {
  using enum Part;
  const int64_t n = problem.n;
  std::vector list = sparse_operands(problem, n, capacity_of(problem), Structure::Derived);
  list.insert(list.end(), {{"B", problem.dtype, n, 1, All},
                           {"X", problem.dtype, n, 1, None, All, Structure::General, OnFailure::NaN},
                           {"residuals", real_type(problem.dtype), 1, 1, None, All, Structure::General, OnFailure::NaN},
                           {"iterations", DType::I32, 1, 1, None, All},
                           info_operand()});
  if (problem.enabled("guess")) list.push_back({"guess", problem.dtype, n, 1, All});
  if (!has_factors(problem)) return list;
  for (Operand array : sparse_operands(problem, n, capacity_of(problem), Structure::Derived)) {
    array.name = "factors' " + array.name;
    list.push_back(array);
  }
  list.push_back({"schedule", DType::I32, n, 5, All, None, Structure::Derived});
  return list;
}

AnyIlu factors_of(const Problem& problem, const Operands& given) {
  return {{problem.n, problem.n, given["factors' A"], given["factors' offsets"], given["factors' columns"]},
          given["schedule"]};
}

/// Diffusion with random weights on a square grid, whose stencil of nine points is the usual one, and but for `cg` with
/// a drift. An arrow links every point to the first. Columns are unsorted, and in a small grid they repeat. A small
/// item is strongly dominant, which keeps the tests short.
void draw_matrix(const Problem& problem, const Operands& item) {
  const int64_t n = problem.n;
  const auto side = static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(n))));
  const double drift = problem.op().name == "cg" ? 0 : 0.25;
  const verify::Dense<double> random(item["A"], 0);
  int32_t* const offsets = item.integers("offsets").data();
  int32_t* const columns = item.integers("columns").data();
  std::fill_n(columns, capacity_of(problem), 0);
  int32_t count = offsets[0] = 0;
  for (int64_t i = 0; i < n; ++i) {
    double total = 0.01;
    const auto add = [&](int64_t j, std::complex<double> value) {
      verify::store(item["A"], count, 0, 0, value);
      columns[count++] = static_cast<int32_t>(j);
    };
    const auto link = [&](int64_t j, double strength) {
      if (j < 0 || j >= n || j == i) return;
      const double sign = j > i ? 1 : -1;
      const double weight = strength * (1 + random(std::min(i, j), 0) / 2) * (1 + sign * drift);
      add(j, -std::polar(weight, is_complex(problem.dtype) ? sign / 8 : 0));
      total += weight;
    };
    for (int64_t pair = 0; pair < pairs_of(problem); ++pair) {
      const int64_t step = (pair + 2) / 3 * side + (pair + 2) % 3 - 1;
      for (const int64_t j : {i - step, i + step}) {
        if (std::abs(j % side - i % side) <= 1) link(j, 1);
      }
    }
    for (int64_t j = 0; problem.enabled("arrow") && j < (i == 0 ? n : 1); ++j) link(j, 1.0 / static_cast<double>(n));
    add(i, total * (n <= 256 ? 12 : 1.05));
    offsets[i + 1] = count;
  }
}

void draw_inputs(const Problem& problem, const Operands& item) {
  draw_matrix(problem, item);
  if (has_factors(problem)) store_factors(csr_of(item, problem.n, problem.n), factors_of(problem, item));
}

template <const auto& Run, const auto& BufferSize>
BoundCall bind(const Problem& problem, const Operands& given) {
  return bind_call(Run, BufferSize, csr_of(given, problem.n, problem.n), given["B"], given["X"],
                   KrylovOptions{.preconditioner = problem.flag<Preconditioner>("preconditioner"),
                                 .factors = has_factors(problem) ? factors_of(problem, given) : AnyIlu{},
                                 .guess = given["guess"],
                                 .residuals = given["residuals"],
                                 .iterations = given.integers("iterations"),
                                 .info = given.integers("info")});
}

verify::Ratios residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::sparse_solution(csr_of(before, problem.n, problem.n), before["B"], after["X"], after["residuals"]);
}

template <const auto& Run, const auto& BufferSize>
Case solver_case(const char* name) {
  return {.name = name,
          .parameters = {size("per_row", "9"), flag("preconditioner", "NJI"), toggle("guess"), toggle("arrow")},
          .operands = operands,
          .bind = bind<Run, BufferSize>,
          .residuals = residuals,
          // The count of iterations depends on the data, so this is for a typical one.
          .flops = [](const Problem& problem) { return 100.0 * (capacity_of(problem) + 6.0 * problem.n); },
          .variants = {"", "preconditioner=I per_row=5", "preconditioner=J guess=1 arrow=1 per_row=2"},
          .quick = TuningGrid{{128, 1024, 2048, 8192}, {""}, {8}}.with({"preconditioner=I"}, {1024, 8192}, 512),
          .full = {{32, 128, 512, 1024, 2048, 4096, 16384}, {"", "per_row=27", "preconditioner=I"}, {8, 256}},
          .derive = draw_inputs,
          .any_order = true,
          .borrows_kernels = true};
}

const Registration of_cg([] { return solver_case<erased::cg, erased::cg_buffer_size>("cg"); });
const Registration of_bicgstab([] { return solver_case<erased::bicgstab, erased::bicgstab_buffer_size>("bicgstab"); });
const Registration of_gmres([] { return solver_case<erased::gmres, erased::gmres_buffer_size>("gmres"); });

}  // namespace
}  // namespace batchlas::cases
