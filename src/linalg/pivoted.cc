// The factorisations that reveal a rank, and the update of a Cholesky factor.
#include "batchlas/linalg_pivoted.hh"

#include "batchlas/ops/cholesky_update.hh"
#include "batchlas/ops/geqp3.hh"
#include "batchlas/ops/pstrf.hh"
#include "linalg/checks.hh"
#include "linalg/qr.hh"
#include "linalg/request.hh"
#include "linalg/stacks.hh"
#include "ops/qr/ormqr/call.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

void run_pivoted_qr(Work& work) {
  const AnyMatrix& a = work.in[0];
  const AnyMatrix& tau = work.out[1];
  const AnyMatrix factors = room_for_reflectors(work);
  batchlas::erased::geqp3(work.queue, a, tau, span_of(work.out.back()),
                          {.out = factors, .from_zero = !work.flags[2].as(false)});
  const AnyMatrix q = q_among_outputs(work);
  if (!q.empty())
    work.context.run(ops::Orgqr{{.v = factors.block(0, 0, a.rows, tau.rows), .tau = tau, .c = {}, .out = q}});
  write_r(work, factors);
}

/// As `factor_qr`, with the permutation last. Further flag: whether that counts from 1.
const Function& factor_pivoted_qr = define({
    .name = "factor_pivoted_qr",
    .title = "qr",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          plan_qr(plan);
          plan.vector("the permutation", plan.in(0).cols, DType::I32);
        },
    .run = run_pivoted_qr,
    .fails = false,
});

void plan_semidefinite(Plan& plan) {
  const int64_t n = plan.order(0);
  const auto limit = plan.flag(1).as<double>(-1);
  const int64_t steps = limit < 0 || limit > static_cast<double>(n) ? n : static_cast<int64_t>(limit);
  const bool upper = plan.flag(0).as<Uplo>() == Uplo::Upper;
  plan.matrix("the factor", upper ? steps : n, upper ? n : steps);
  plan.vector("the permutation", n, DType::I32);
  plan.count("the ranks");
}

void run_semidefinite(Work& work) {
  const AnyMatrix& a = work.in[0];
  const auto uplo = work.flags[0].as<Uplo>();
  batchlas::erased::pstrf(work.queue, a, span_of(work.out[1]), span_of(work.out[2]),
                          {.uplo = uplo,
                           .tolerance = work.flags[2].as(-1.0),
                           .relative = work.flags[3].as(false),
                           .max_rank = std::min(work.out[0].rows, work.out[0].cols),
                           .info = work.info,
                           .out = work.out[0],
                           .permute = true,
                           .from_zero = !work.flags[4].as(false)});
  explain(work, Diagnosis::Role::Hermitian, uplo == Uplo::Upper ? a.transposed() : a);
}

/// Flags: the `Uplo`, the most steps, the tolerance, whether that is relative, and whether the permutation counts
/// from 1.
const Function& factor_semidefinite = define({
    .name = "factor_semidefinite",
    .title = "pivoted_cholesky",
    .inputs = {{"a"}},
    .plan = plan_semidefinite,
    .run = run_semidefinite,
    .diagnoses = Care::Causes,
});

void plan_update(Plan& plan) {
  const int64_t n = plan.order(0);
  if (plan.operand(1).axes == 0 || plan.in(1).rows != n) {
    runtime::reject("cholesky_update: b has the shape {}, but a of {} needs ({},) or (..., {}, k)", plan.shape_of(1),
                    plan.shape_of(0), n, n);
  }
  plan.matrix("the result", n, n);
}

void run_update(Stacks& stacks) {
  const auto uplo = stacks.flags[0].as<Uplo>();
  each_run(stacks, [uplo](Work& work) {
    batchlas::erased::cholesky_update(
        work.queue, work.in[0], work.in[1],
        {.uplo = uplo, .downdate = work.flags[1].as<bool>(), .info = work.info, .out = work.out[0], .fill = true});
  });
  if (stacks.care != Care::Causes) return;
  diagnose(stacks, {.role = Diagnosis::Role::Hermitian,
                    .batch = stacks.batch,
                    .a = as_lower(stacks.in[0], uplo),
                    .b = stacks.in[1],
                    .codes = stacks.info});
}

/// Flags: the `Uplo`, and whether it is a downdate.
const Function& update_cholesky = define({
    .name = "update_cholesky",
    .title = "cholesky_update",
    .inputs = {{.name = "a", .reusable = true}, {"b", Axes::Sides}},
    .plan = plan_update,
    .run_stacks = run_update,
    .diagnoses = Care::Causes,
});

}  // namespace

erased::Request erased::pivoted_qr(const AnyMatrix& a, QrMode mode) {
  return request(factor_pivoted_qr, {form_for(mode), {}, true}, {a});
}

erased::Request erased::pivoted_cholesky(const AnyMatrix& a, const PivotedCholeskyOptions& options) {
  if (std::isnan(options.tolerance)) runtime::reject("pivoted_cholesky: the tolerance is NaN");
  if (!options.ranks.empty() && std::cmp_less(options.ranks.size(), a.batch))
    runtime::reject("pivoted_cholesky: ranks has {} entries, but needs {}", options.ranks.size(), a.batch);
  Request made =
      request(factor_semidefinite, {options.uplo, options.max_rank, options.tolerance, options.relative, true}, {a},
              options.info);
  made.last = options.ranks.empty() ? AnyMatrix{} : AnyMatrix::packed(options.ranks.data(), DType::I32, 1, 1, a.batch);
  return made;
}

erased::Request erased::cholesky_update(const AnyMatrix& factor, const AnyMatrix& v,
                                        const CholeskyUpdateOptions& options) {
  return request(update_cholesky, {options.uplo, options.downdate}, {factor, v}, options.info, options.shapes);
}

}  // namespace batchlas::linalg
