// The functions that stand in for PyTorch's and JAX's kernels, where those of linalg answer otherwise than LAPACK does.
// They return their factors, keep them for a singular item, and let NaN spread without calling it a failure.
#include "batchlas/ops/gels.hh"
#include "batchlas/ops/inv.hh"
#include "batchlas/ops/orgqr.hh"
#include "batchlas/ops/ormqr.hh"
#include "linalg/kernel_lapack_codes.hh"
#include "linalg/stacks.hh"
#include "ops/lu/det/kernel_pivots.hh"
#include "ops/lu/getrf/call.hh"
#include "passes/run.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

void require(const Plan& plan, bool shapes_fit) {
  if (!shapes_fit)
    runtime::reject("{}: the shapes {} and {} do not fit", plan.title(), plan.shape_of(0), plan.shape_of(1));
}

/// Adds the factors and the pivots of the first input, with the batch of the input `like`.
void plan_factors(Plan& plan, int like = -1) {
  const AnyMatrix& a = plan.in(0);
  plan.matrix("the factors", a.rows, a.cols).like = like;
  plan.vector("the pivots", std::min(a.rows, a.cols), DType::I32).like = like;
}

/// Into the first two outputs.
void factorise(const Work& work, const AnyMatrix& a, int32_t* info = nullptr, bool from_zero = false) {
  if (a.empty()) return;
  work.context.run(ops::Getrf{
      .a = a, .out = work.out[0], .pivots = work.out[1].item<int32_t>(0), .info = info, .from_zero = from_zero});
}

void factorise_with_codes(Work& work) {
  auto* const codes = work.out[2].item<int32_t>(0);
  factorise(work, work.in[0], codes);
  passes::run_pass(work.context, FindZeroPivot{work.out[0], codes});
}

[[maybe_unused]] const Function& lu_with_codes = define({
    .name = "lu_with_codes",
    .title = "lu_factor",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          plan_factors(plan);
          plan.count("the codes");
        },
    .run = factorise_with_codes,
    .fails = false,
});

/// Its pivots count from 0.
[[maybe_unused]] const Function& lu_with_permutation = define({
    .name = "lu_with_permutation",
    .title = "lu",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          plan_factors(plan);
          plan.vector("the permutation", plan.in(0).rows, DType::I32);
        },
    .run =
        [](Work& work) {
          factorise(work, work.in[0], nullptr, true);
          passes::run_pass(work.context, passes::TracePivots{.factors = work.out[0],
                                                             .pivots = work.out[1].item<int32_t>(0),
                                                             .first_row = 0,
                                                             .origins = work.out[2].item<int32_t>(0)});
        },
    .fails = false,
});

/// Flags: whether it gives a sign and a logarithm, and whether the factors are those of the transpose.
[[maybe_unused]] const Function& lu_with_determinant = define({
    .name = "lu_with_determinant",
    .title = "det",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          plan.order(0);
          plan_factors(plan);
          plan.number("the determinants");
          if (plan.flag(0).as<bool>()) plan.number("logabsdet", plan.real());
        },
    .run =
        [](Work& work) {
          const AnyMatrix a = work.flags[1].as<bool>() ? work.in[0].transposed() : work.in[0];
          const AnyMatrix logs = work.flags[0].as<bool>() ? work.out[3] : AnyMatrix{};
          factorise(work, a);
          const ops::MultiplyPivots product{a, work.out[0], work.out[1].item<int32_t>(0), work.out[2], logs};
          passes::run_groups(work.context, ops::RetryPass(product, work.context.device().is_gpu()));
        },
    .fails = false,
});

[[maybe_unused]] const Function& inverse_with_codes = define({
    .name = "inverse_with_codes",
    .title = "inv",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          plan.matrix("the inverse", plan.order(0), plan.order(0));
          plan.count("the codes");
        },
    .run =
        [](Work& work) {
          batchlas::erased::inv(work.queue, work.in[0], work.out[0], {span_of(work.out[1])});
          passes::run_pass(work.context, KeepSingular{work.in[0], work.out[1].item<int32_t>(0)});
        },
    .fails = false,
});

// The first flag of each solver is the `Side` of the matrix. On the right it solves the transposed system.

bool on_the_left(const Flags& flags) { return flags[0].as<Side>() == Side::Left; }

void plan_solution(Plan& plan) {
  const AnyMatrix& b = plan.in(1);
  require(plan, (on_the_left(plan.flags()) ? b.rows : b.cols) == plan.order(0));
  plan.matrix("X", b.rows, b.cols);
}

/// Runs a solver of linalg, with the call's second input and first output as the sides and the solution.
void solve_by(const Function& solver, const Stacks& stacks, const Flags& flags, const Stack& a, const Stack& pivots) {
  const auto oriented = [&](const Stack& x) { return on_the_left(stacks.flags) ? x : transposed(x); };
  const std::array inputs{a, oriented(stacks.in[1]), pivots};
  const std::array outputs{oriented(stacks.out[0])};
  Stacks system{{stacks.queue, stacks.context, flags, stacks.care}, stacks.batch, inputs, outputs, stacks.info};
  solver.run_stacks(system);
}

void substitute(const Stacks& stacks, const Stack& factors, const Stack& pivots, Transpose trans) {
  static const Function& solver = *functions().at("solve_with_lu");
  if (!on_the_left(stacks.flags)) {
    if (trans == Transpose::ConjTrans) runtime::reject("lu_solve: it cannot solve with an adjoint on the right");
    trans = trans == Transpose::NoTrans ? Transpose::Trans : Transpose::NoTrans;
  }
  solve_by(solver, stacks, {trans, true}, factors, pivots);
}

/// Further flags: the `Uplo`, the `Transpose` and the `Diag`.
[[maybe_unused]] const Function& triangle_on_side = define({
    .name = "triangle_on_side",
    .title = "solve_triangular",
    .inputs = {{"a"}, {"b"}},
    .plan = plan_solution,
    .run_stacks =
        [](Stacks& stacks) {
          static const Function& solver = *functions().at("solve_triangle");
          const bool left = on_the_left(stacks.flags);
          const Uplo uplo = (stacks.flags[1].as<Uplo>() == Uplo::Lower) == left ? Uplo::Lower : Uplo::Upper;
          const Stack a = left ? stacks.in[0] : transposed(stacks.in[0]);
          solve_by(solver, stacks, {uplo, stacks.flags[2], stacks.flags[3]}, a, {});
        },
    .diagnoses = Care::Failures,
});

/// Further flag: the `Transpose`.
[[maybe_unused]] const Function& lu_on_side = define({
    .name = "lu_on_side",
    .title = "lu_solve",
    .inputs = {{"lu"}, {"b"}, {"piv", Axes::Vector, Type::Index}},
    .plan =
        [](Plan& plan) {
          plan_solution(plan);
          require(plan, plan.in(2).rows == plan.order(0));
        },
    .run_stacks =
        [](Stacks& stacks) { substitute(stacks, stacks.in[0], stacks.in[2], stacks.flags[1].as<Transpose>()); },
    .diagnoses = Care::Failures,
});

/// Further flag: whether the factors are those of the transpose. They have the batch of A.
[[maybe_unused]] const Function& solution_with_lu = define({
    .name = "solution_with_lu",
    .title = "solve",
    .inputs = {{"a"}, {"b"}},
    .plan =
        [](Plan& plan) {
          plan_solution(plan);
          plan_factors(plan, 0);
          plan.count("the codes").like = 0;
        },
    .run_stacks =
        [](Stacks& stacks) {
          const bool transposes = stacks.flags[1].as<bool>();
          each_run(stacks, own_items(stacks.batch, stacks.out.last(1)),
                   {transposes ? transposed(stacks.in[0]) : stacks.in[0]},
                   {stacks.out[1], stacks.out[2], stacks.out[3]}, factorise_with_codes);
          substitute(stacks, stacks.out[1], stacks.out[2], transposes ? Transpose::Trans : Transpose::NoTrans);
        },
    .fails = false,
});

[[maybe_unused]] const Function& form_q = define({
    .name = "form_q",
    .title = "householder_product",
    .inputs = {{"a"}, {"tau", Axes::Vector}},
    .plan =
        [](Plan& plan) {
          const AnyMatrix& a = plan.in(0);
          require(plan, plan.in(1).rows <= a.cols && a.cols <= a.rows);
          plan.matrix("Q", a.rows, a.cols);
        },
    .run = [](Work& work) { batchlas::erased::orgqr(work.queue, work.in[0], work.in[1], {work.out[0]}); },
    .fails = false,
});

/// Flags: the `Side` and the `Transpose`.
[[maybe_unused]] const Function& apply_q = define({
    .name = "apply_q",
    .title = "ormqr",
    .inputs = {{"a"}, {"c"}, {"tau", Axes::Vector}},
    .plan =
        [](Plan& plan) {
          const AnyMatrix& a = plan.in(0);
          const AnyMatrix& c = plan.in(1);
          require(plan, (on_the_left(plan.flags()) ? c.rows : c.cols) == a.rows &&
                            plan.in(2).rows == std::min(a.rows, a.cols));
          plan.matrix("the product", c.rows, c.cols);
        },
    .run =
        [](Work& work) {
          const AnyMatrix reflectors = work.in[0].block(0, 0, work.in[0].rows, work.in[2].rows);
          batchlas::erased::ormqr(work.queue, reflectors, work.in[1], work.in[2],
                                  {work.flags[0].as<Side>(), work.flags[1].as<Transpose>(), work.out[0]});
        },
    .fails = false,
});

/// X is followed by rows that have the norm of the residual, as in `gels`.
[[maybe_unused]] const Function& full_rank_solution = define({
    .name = "full_rank_solution",
    .title = "lstsq",
    .inputs = {{"a"}, {"b"}},
    .plan =
        [](Plan& plan) {
          const AnyMatrix& a = plan.in(0);
          require(plan, plan.in(1).rows == a.rows);
          plan.matrix("X", std::max(a.rows, a.cols), plan.in(1).cols);
        },
    .run =
        [](Work& work) {
          batchlas::erased::gels(work.queue, work.in[0], work.in[1], {.info = work.info, .out = work.out[0]});
        },
});

}  // namespace
}  // namespace batchlas::linalg
