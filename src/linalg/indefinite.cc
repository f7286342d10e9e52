// Hermitian and symmetric matrices that need not be definite. The first two flags of each function are the `Uplo` and
// whether a complex matrix is symmetric.
#include "batchlas/linalg_pivoted.hh"
#include "batchlas/ops/sysv.hh"
#include "batchlas/ops/sytrf.hh"
#include "batchlas/ops/sytrs.hh"
#include "linalg/checks.hh"
#include "linalg/kernel_indefinite.hh"
#include "linalg/request.hh"
#include "linalg/solves.hh"
#include "linalg/stacks.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

using Role = Diagnosis::Role;

Uplo uplo_of(const Scene& scene) { return scene.flags[0].as<Uplo>(); }
bool is_symmetric(const Work& work) { return work.flags[1].as(false) && is_complex(work.in[0].dtype); }

/// Only the entries of L gain by the bounded search, so where they are not shown, the pivots are those of LAPACK's
/// `hesv`. The outputs are the factors, the pivots and `info`.
void factorise_for_solves(Work& work) {
  (is_symmetric(work) ? batchlas::erased::sytrf : batchlas::erased::hetrf)(
      work.queue, work.in[0], span_of(work.out[1]),
      {.uplo = uplo_of(work), .info = span_of(work.out[2]), .out = work.out[0], .bounded = false});
}

/// The inputs are the factors, the pivots and B.
void substitute(Work& work) {
  (is_symmetric(work) ? batchlas::erased::sytrs : batchlas::erased::hetrs)(
      work.queue, work.in[0], work.in[2], span_of(without_padding(work, work.in[1])),
      {.uplo = uplo_of(work), .out = work.out[0], .bounded = false});
}

void solve_each(Work& work) {
  (is_symmetric(work) ? batchlas::erased::sysv : batchlas::erased::hesv)(
      work.queue, work.in[0], work.in[1], {},
      {.uplo = uplo_of(work), .info = work.info, .out = work.out[0], .bounded = false});
}

void run_solve(Stacks& stacks) {
  Diagnosis diagnosis = system_of(stacks, Role::Hermitian, uplo_of(stacks));
  if (const std::optional<Batch> own = distinct_items(stacks, stacks.in.first(1))) {
    const SharedFactors found = room_for_factors(stacks, *own);
    each_run(stacks, *own, {stacks.in[0]}, {found.factors, found.pivots, found.codes}, factorise_for_solves);
    by_columns(stacks, {found.factors, found.pivots, stacks.in[1]}, {stacks.out[0]}, substitute);
    diagnosis.shared_codes = found.codes;
  } else {
    diagnosis.codes = stacks.info;
    each_run(stacks, solve_each);
  }
  diagnose(stacks, diagnosis);
}

const Function& solve_symmetric = define({
    .name = "solve_symmetric",
    .title = "solve",
    .inputs = system_inputs(),
    .plan = plan_system,
    .run_stacks = run_solve,
    .diagnoses = Care::Failures,
    .ignores_identity = true,
});

/// Factorises the first input into scratch. An item fails only if it is not finite, or overflows.
ops::Ldl factorise_any(const Work& work, const AnyMatrix& counts = {}) {
  AnyMatrix a = work.in[0];
  a.active_rows = a.active_cols = a.active_rows == nullptr ? a.active_cols : a.active_rows;
  const ops::Ldl call{.a = a,
                      .factors = passes::scratch_like(work.context, a),
                      .pivots = passes::integers(work.context, a.rows, work.batch),
                      .upper = uplo_of(work) == Uplo::Upper,
                      .hermitian = is_complex(a.dtype) && !is_symmetric(work),
                      .info = passes::integers(work.context, 1, work.batch, work.info.data()),
                      .positive = passes::integers(work.context, 1, work.batch),
                      .negative = passes::integers(work.context, 1, work.batch)};
  runtime::Arguments(counts.given() ? "inertia" : "ldl", work.queue).flag("uplo", uplo_of(work));
  work.context.run(ops::Hetrf{call});
  passes::run_pass(work.context, SettleBlocks{call, counts});
  explain(work, Role::Hermitian, call.upper ? a.transposed() : a);
  return call;
}

void run_ldl(Work& work) {
  ops::Ldl call = factorise_any(work);
  call.a = call.factors;
  passes::run_pass(work.context, ExpandLdl{ops::ldl::unpack(work.context, call), work.out[0], work.out[1],
                                           work.out[2].item<int32_t>(0), work.flags[2].as(0)});
}

/// Further flag: what the permutation counts from.
const Function& factor_ldl = define({
    .name = "factor_ldl",
    .title = "ldl",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          const int64_t n = plan.order(0);
          plan.matrix("L", n, n);
          plan.matrix("D", n, n);
          plan.vector("the permutation", n, DType::I32);
        },
    .run = run_ldl,
    .diagnoses = Care::Causes,
});

const Function& count_signs = define({
    .name = "count_signs",
    .title = "inertia",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          plan.order(0);
          plan.vector("the counts", 3, DType::I32);
        },
    .run = [](Work& work) { factorise_any(work, work.out[0]); },
    .diagnoses = Care::Causes,
});

// These two stand in for PyTorch's kernels, whose factors and pivots are those of LAPACK's `hetrf`.

[[maybe_unused]] const Function& ldl_with_codes = define({
    .name = "ldl_with_codes",
    .title = "ldl_factor",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          plan.matrix("the factors", plan.order(0), plan.order(0));
          plan.vector("the pivots", plan.order(0), DType::I32);
          plan.count("the codes");
        },
    .run =
        [](Work& work) {
          factorise_for_solves(work);
          passes::run_pass(work.context,
                           passes::Move{.from = work.out[0], .to = work.out[0], .portion = Portion::Lower});
        },
    .fails = false,
});

[[maybe_unused]] const Function& solve_with_ldl = define({
    .name = "solve_with_ldl",
    .title = "ldl_solve",
    .inputs = {{"factors"}, {"b"}, {"pivots", Axes::Vector, Type::Index}},
    .plan =
        [](Plan& plan) {
          plan_system(plan);
          if (plan.in(2).rows != plan.order(0))
            runtime::reject("ldl_solve: the pivots have the shape {}; each item needs {}", plan.shape_of(2),
                            plan.order(0));
        },
    .run_stacks =
        [](Stacks& stacks) {
          by_columns(stacks, {stacks.in[0], stacks.in[2], stacks.in[1]}, {stacks.out[0]}, substitute);
          diagnose(stacks, system_of(stacks, Role::Hermitian, uplo_of(stacks)));
        },
    .diagnoses = Care::Failures,
});

}  // namespace

erased::Request erased::solve_indefinite(const AnyMatrix& a, const AnyMatrix& b, const IndefiniteOptions& options) {
  return request(solve_symmetric, {options.uplo, !options.hermitian}, {a, b}, options.info, options.shapes);
}

erased::Request erased::ldl(const AnyMatrix& a, const IndefiniteOptions& options) {
  return request(factor_ldl, {options.uplo, !options.hermitian, 1}, {a}, options.info);
}

erased::Request erased::inertia(const AnyMatrix& a, const InertiaOptions& options) {
  return request(count_signs, {options.uplo}, {a}, options.info);
}

}  // namespace batchlas::linalg
