#include "cases/case.hh"

#include <cmath>

#include "batchlas/ops/sysv.hh"
#include "batchlas/ops/sytrf.hh"
#include "batchlas/ops/sytrs.hh"
#include "batchlas/verify_pivoted.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

bool is_hermitian(const Problem& problem) { return problem.op().name.starts_with("he"); }

verify::LdlOptions form_of(const Problem& problem) {
  return {problem.flag<Uplo>("uplo"), is_hermitian(problem), problem.enabled("bounded"), sample_of(problem)};
}

/// Any triangle stands for a symmetric matrix.
Operand matrix(const Problem& problem, bool written) {
  const Part part = triangle(problem.flag<Uplo>("uplo"));
  return {"A",
          problem.dtype,
          problem.n,
          problem.n,
          part,
          written ? part : Part::None,
          is_hermitian(problem) ? Structure::Hermitian : Structure::Derived};
}

std::vector<Operand> reports(const Problem& problem) {
  std::vector list{pivots_operand(problem.n), info_operand()};
  for (const char* name : {"positive", "negative"}) {
    if (is_hermitian(problem) && problem.enabled("inertia"))
      list.push_back({name, DType::I32, 1, 1, Part::None, Part::All});
  }
  return list;
}

template <class Options>
Options options_of(const Problem& problem, const Operands& given) {
  return {.uplo = problem.flag<Uplo>("uplo"),
          .info = given.integers("info"),
          .out = given["out"],
          .bounded = problem.enabled("bounded"),
          .positive = given.integers("positive"),
          .negative = given.integers("negative")};
}

std::vector<Operand> factor_operands(const Problem& problem) {
  std::vector<Operand> list = reports(problem);
  add_updated(list, problem, matrix(problem, true));
  return list;
}

BoundCall bind_factor(const Problem& problem, const Operands& given) {
  const auto& op = is_hermitian(problem) ? erased::hetrf : erased::sytrf;
  return bind_call(op, erased::BufferSize(op), given["A"], given.integers("pivots"),
                   options_of<HetrfOptions>(problem, given));
}

verify::Ratios factor_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::ldl(before["A"], after.result("A"), after.integers("pivots"), form_of(problem));
}

const char* wrong_inertia(const Problem& problem, const Operands& after, int64_t item) {
  if (!after["positive"].given() || (problem.has("nrhs") && problem.enabled("out"))) return nullptr;
  const AnyMatrix d = problem.has("nrhs") ? after["A"] : after.result("A");
  double positive = 0;
  double negative = 0;
  for (int64_t k = 0; k < d.rows; ++k) {
    const bool paired = verify::load(after["pivots"], k, 0, item).real() < 0;
    const double pivot = verify::load(d, k, k, item).real();
    positive += paired ? 0.5 : (pivot > 0 ? 1 : 0);
    negative += paired ? 0.5 : (pivot < 0 ? 1 : 0);
  }
  const bool right = verify::load(after["positive"], 0, 0, item) == positive &&
                     verify::load(after["negative"], 0, 0, item) == negative;
  return right ? nullptr : "its inertia is not that of D";
}

std::vector<Operand> solver_operands(const Problem& problem) {
  std::vector<Operand> list = reports(problem);
  list.push_back(matrix(problem, !problem.enabled("out")));
  add_updated(list, problem, right_hand_sides(problem));
  return list;
}

BoundCall bind_solver(const Problem& problem, const Operands& given) {
  const auto& op = is_hermitian(problem) ? erased::hesv : erased::sysv;
  return bind_call(op, erased::BufferSize(op), given["A"], given["B"], given.integers("pivots"),
                   options_of<HesvOptions>(problem, given));
}

verify::Ratios solver_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  verify::Ratios ratios = (is_hermitian(problem) ? verify::hermitian_solve : verify::symmetric_solve)(
      before["A"], judged_columns(problem, before["B"]), judged_columns(problem, after.result("B")),
      problem.flag<Uplo>("uplo"));
  return problem.enabled("out") ? ratios : verify::worst(std::move(ratios), factor_residuals(problem, before, after));
}

std::vector<Operand> substitution_operands(const Problem& problem) {
  std::vector list{matrix(problem, false), given_pivots(problem.n)};
  for (Operand& operand : list) operand.structure = Structure::Derived;
  add_updated(list, problem, {"B", problem.dtype, problem.n, problem.size("nrhs"), Part::All, Part::All});
  return list;
}

/// Makes well conditioned factors of random entries, which also decide the blocks and the exchanges.
void make_factors(const Problem& problem, const Operands& item) {
  const int64_t n = problem.n;
  const auto row = [&](int64_t k) { return problem.flag<Uplo>("uplo") == Uplo::Upper ? n - 1 - k : k; };
  const auto entry = [&](int64_t i, int64_t j) { return verify::load(item["A"], row(i), row(j), 0); };
  const auto set = [&](int64_t i, int64_t j, std::complex<double> x) {
    verify::store(item["A"], row(i), row(j), 0, x);
  };
  for (int64_t k = 0; k < n;) {
    const int64_t last = k + 1 < n && entry(k, k).real() > 0 ? k + 1 : k;
    for (int64_t j = k; j <= last; ++j) {
      const int64_t own = problem.enabled("bounded") ? j : last;
      const int64_t number = row(own + static_cast<int64_t>(std::abs(entry(own, k)) * 1e5) % (n - own)) + 1;
      verify::store(item["pivots"], row(j), 0, 0, static_cast<double>(last > k ? -number : number));
      for (int64_t i = last + 1; i < n; ++i) set(i, j, entry(i, j) * (0.7 / std::sqrt(n)));
    }
    set(last, k, entry(last, k) + std::copysign(2, entry(last, k).real()));
    k = last + 1;
  }
}

BoundCall bind_substitution(const Problem& problem, const Operands& given) {
  const auto& op = is_hermitian(problem) ? erased::hetrs : erased::sytrs;
  return bind_call(op, erased::BufferSize(op), given["A"], given["B"], given.integers("pivots"),
                   HetrsOptions{problem.flag<Uplo>("uplo"), given["out"], problem.enabled("bounded")});
}

verify::Ratios substitution_residuals(const Problem& problem, const Operands& before, const Operands& after) {
  return verify::ldl_solve(before["A"], before.integers("pivots"), judged_columns(problem, before["B"]),
                           judged_columns(problem, after.result("B")), form_of(problem));
}

double factor_flops(const Problem& problem) { return 1.0 / 3 * problem.n * problem.n * problem.n; }
double solve_flops(const Problem& problem) { return 2.0 * problem.n * problem.n * problem.size("nrhs"); }

std::vector<Parameter> parameters(std::initializer_list<Parameter> further) {
  std::vector list{flag("uplo", "LU"), toggle("out"), toggle("bounded", true)};
  list.insert(list.end(), further);
  return list;
}

TuningGrid grid(std::vector<std::string> variants) {
  return {{4, 12, 24, 40, 64, 96, 128, 176, 256}, std::move(variants), {16}};
}

Case hetrf_case() {
  return {.name = "hetrf",
          .parameters = parameters({toggle("inertia"), toggle("ragged")}),
          .operands = factor_operands,
          .bind = bind_factor,
          .residuals = factor_residuals,
          .flops = factor_flops,
          .variants = {"", "uplo=U out=1 inertia=1", "bounded=0 inertia=1", "ragged=1 uplo=U bounded=0"},
          .quick = grid({""}),
          .full = full_tiered_grid(),
          .broken_promise = wrong_inertia,
          .any_order = true,
          .borrows_kernels = true,
          .level = 1};
}

Case hetrs_case() {
  return {.name = "hetrs",
          .parameters = parameters({size("nrhs", "1")}),
          .operands = substitution_operands,
          .bind = bind_substitution,
          .residuals = substitution_residuals,
          .flops = solve_flops,
          .variants = {"", "uplo=U nrhs=3 out=1", "bounded=0 nrhs=n", "uplo=U bounded=0"},
          .quick = grid({"", "nrhs=n"}),
          .full = full_tiered_grid({"", "nrhs=8", "nrhs=n"}),
          .derive = make_factors,
          .any_order = true,
          .borrows_kernels = true,
          .level = 2};
}

Case hesv_case() {
  return {
      .name = "hesv",
      .parameters = parameters({size("nrhs", "1"), toggle("inertia"), toggle("ragged")}),
      .operands = solver_operands,
      .bind = bind_solver,
      .residuals = solver_residuals,
      .flops = [](const Problem& problem) { return factor_flops(problem) + solve_flops(problem); },
      .variants = {"", "uplo=U nrhs=3 inertia=1", "out=1 bounded=0 nrhs=2", "ragged=1 uplo=U out=1 nrhs=5", "nrhs=0"},
      .quick = grid({"", "nrhs=n"}),
      .full = full_tiered_grid({"", "nrhs=n"}),
      .broken_promise = wrong_inertia,
      .any_order = true,
      .level = 3};
}

/// It has a single family, and so nothing to tune.
template <Case (*Hermitian)()>
Case symmetric_case() {
  Case op = Hermitian();
  op.name.replace(0, 2, "sy");
  std::erase_if(op.parameters, [](const Parameter& parameter) { return parameter.name == "inertia"; });
  op.variants = {"", op.name == "sytrf" ? "uplo=U out=1 bounded=0" : "uplo=U out=1 bounded=0 nrhs=2"};
  op.quick = op.full = {};
  op.any_order = false;
  op.borrows_kernels = true;
  ++op.level;
  return op;
}

const Registration registrations[] = {Registration(hetrf_case),
                                      Registration(hetrs_case),
                                      Registration(hesv_case),
                                      Registration(symmetric_case<hetrf_case>),
                                      Registration(symmetric_case<hetrs_case>),
                                      Registration(symmetric_case<hesv_case>)};

}  // namespace
}  // namespace batchlas::cases
