// Factorisations, inverses and determinants.
#include "batchlas/ops/copy.hh"
#include "batchlas/ops/det.hh"
#include "batchlas/ops/geqrf.hh"
#include "batchlas/ops/getrf.hh"
#include "batchlas/ops/inv.hh"
#include "batchlas/ops/potrf.hh"
#include "batchlas/ops/potri.hh"
#include "linalg/checks.hh"
#include "linalg/lu.hh"
#include "linalg/qr.hh"
#include "linalg/request.hh"
#include "linalg/solves.hh"
#include "linalg/stacks.hh"
#include "ops/lu/det/kernel_pivots.hh"
#include "ops/qr/geqrf/call.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

using Role = Diagnosis::Role;

void plan_square(Plan& plan) { plan.matrix("the result", plan.order(0), plan.order(0)); }

/// Flag: the `Uplo`.
const Function& factor_cholesky = define({
    .name = "factor_cholesky",
    .title = "cholesky",
    .inputs = {{.name = "a", .reusable = true}},
    .plan = plan_square,
    .run =
        [](Work& work) {
          const AnyMatrix& a = work.in[0];
          const auto uplo = work.flags[0].as<Uplo>();
          batchlas::erased::potrf(work.queue, a, {.uplo = uplo, .info = work.info, .out = work.out[0], .fill = true});
          explain(work, Role::Hermitian, uplo == Uplo::Upper ? a.transposed() : a);
        },
    .diagnoses = Care::Causes,
    .ignores_identity = true,
});

/// Flag: the `Uplo`.
const Function& invert_with_cholesky = define({
    .name = "invert_with_cholesky",
    .title = "cholesky_inverse",
    .inputs = {{"factor"}},
    .plan = plan_square,
    .run =
        [](Work& work) {
          const AnyMatrix& a = work.in[0];
          const auto uplo = work.flags[0].as<Uplo>();
          batchlas::erased::potri(work.queue, a, {.uplo = uplo, .info = work.info, .out = work.out[0], .fill = true});
          explain(work, Role::Triangle, uplo == Uplo::Upper ? a.transposed() : a);
        },
    .diagnoses = Care::Causes,
    .ignores_identity = true,
});

/// Flag: whether the pivots count from 1.
const Function& factor_lu = define({
    .name = "factor_lu",
    .title = "lu_factor",
    .inputs = {{.name = "a", .reusable = true}},
    .plan = plan_lu,
    .run =
        [](Work& work) {
          // The diagnosis reads the factors of a failed item, and fills them itself.
          batchlas::erased::getrf(work.queue, work.in[0], span_of(work.out[1]),
                                  {.info = work.info,
                                   .out = work.out[0],
                                   .fill = work.care != Care::Causes,
                                   .from_zero = !work.flags[0].as<bool>()});
          explain(work, Role::Factorised, work.in[0], work.out[0]);
        },
    .diagnoses = Care::Causes,
    .ignores_identity = true,
});

const Function& invert = define({
    .name = "invert",
    .title = "inv",
    .inputs = {{"a"}},
    .plan = plan_square,
    .run =
        [](Work& work) {
          batchlas::erased::inv(work.queue, work.in[0], work.out[0], {work.info});
          explain(work, Role::General, work.in[0]);
        },
    .diagnoses = Care::Causes,
    .ignores_identity = true,
});

const Function& determinant = define({
    .name = "determinant",
    .title = "det",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          plan.order(0);
          plan.number("the determinants");
        },
    .run = [](Work& work) { batchlas::erased::det(work.queue, work.in[0], work.out[0], {}); },
    .fails = false,
    .ignores_identity = true,
});

const Function& log_determinant = define({
    .name = "log_determinant",
    .title = "slogdet",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          plan.order(0);
          plan.number("sign");
          plan.number("logabsdet", plan.real());
        },
    .run = [](Work& work) { batchlas::erased::det(work.queue, work.in[0], work.out[0], {work.out[1]}); },
    .fails = false,
    .ignores_identity = true,
});

/// For a backward pass, which then need not factorise again. Flag: whether it is `log_determinant`.
const Function& determinant_keeping_factors = define({
    .name = "determinant_keeping_factors",
    .title = "det",
    .inputs = {{"a"}},
    .plan =
        [](Plan& plan) {
          (plan.flag(0).as<bool>() ? log_determinant : determinant).plan(plan);
          plan_kept_factors(plan);
        },
    .run =
        [](Work& work) {
          const AnyMatrix& a = work.in[0];
          const std::span<const AnyMatrix> kept = work.out.last(3);
          const AnyMatrix factors = work.scratch(a.dtype, a.rows, a.cols);
          const AnyMatrix logs = work.flags[0].as<bool>() ? work.out[1] : AnyMatrix{};
          batchlas::erased::getrf(work.queue, a, span_of(kept[1]), {.info = span_of(kept[2]), .out = factors});
          batchlas::erased::copy(work.queue, factors, kept[0]);
          const ops::MultiplyPivots product{a, factors, kept[1].item<int32_t>(0), work.out[0], logs};
          passes::run_groups(work.context, ops::RetryPass(product, work.context.device().is_gpu()));
        },
    .fails = false,
});

void run_qr(Work& work) {
  const AnyMatrix& a = work.in[0];
  const AnyMatrix factors = room_for_reflectors(work);
  if (work.flags[0].as<QrForm>() == QrForm::Reflectors)
    return static_cast<void>(batchlas::erased::geqrf(work.queue, a, work.out[1], {.out = factors}));
  ops::factor_explicitly(work.context, {.a = a, .out = factors, .tau = work.out[1]}, q_among_outputs(work));
  write_r(work, factors);
}

/// Flags: the `QrForm`, and perhaps the rows of R.
const Function& factor_qr = define({
    .name = "factor_qr",
    .title = "qr",
    .inputs = {{.name = "a", .reusable = true}},
    .plan = plan_qr,
    .run = run_qr,
    .fails = false,
    .ignores_identity = true,
});

}  // namespace

void plan_qr(Plan& plan) {
  const AnyMatrix& a = plan.in(0);
  const auto mode = plan.flag(0).as<QrForm>();
  const int64_t steps = std::min(a.rows, a.cols);
  const int64_t inner = plan.flag(1).as(mode == QrForm::All || mode == QrForm::Reflectors ? a.rows : steps);
  if (inner < steps || inner > a.rows)
    runtime::reject("qr: R has {} rows, but needs from {} to {}", inner, steps, a.rows);
  plan.matrix("R", inner, a.cols);
  plan.vector("tau", steps).kept = mode != QrForm::Reflectors;
  if (mode == QrForm::Thin || mode == QrForm::All) plan.matrix("Q", a.rows, inner);
}

AnyMatrix room_for_reflectors(const Work& work) {
  const AnyMatrix& a = work.in[0];
  return work.out[0].rows == a.rows ? passes::sized(work.out[0], a, a) : passes::scratch_like(work.context, a);
}

AnyMatrix q_among_outputs(const Work& work) {
  const AnyMatrix& a = work.in[0];
  const auto form = work.flags[0].as<QrForm>();
  if (form != QrForm::Thin && form != QrForm::All) return {};
  return passes::sized(work.out[2], a, form == QrForm::All ? a.transposed() : a);
}

void write_r(const Work& work, const AnyMatrix& factors) {
  if (work.flags[0].as<QrForm>() == QrForm::Reflectors) return;
  const AnyMatrix r = passes::sized(work.out[0], work.in[0], work.in[0]);
  const AnyMatrix top = factors.block(0, 0, r.rows, r.cols);
  const passes::Move by_rows{.from = top.transposed(), .to = r.transposed(), .portion = Portion::Lower};
  passes::run_pass(work.context,
                   r.lies_by_rows() ? by_rows : passes::Move{.from = top, .to = r, .portion = Portion::Upper});
}

erased::Request erased::cholesky(const AnyMatrix& a, const CholeskyOptions& options) {
  return request(factor_cholesky, {options.uplo}, {a}, options.info);
}

erased::Request erased::cholesky_inverse(const AnyMatrix& factor, const CholeskyInverseOptions& options) {
  return request(invert_with_cholesky, {options.uplo}, {factor}, options.info);
}

erased::Request erased::lu_factor(const AnyMatrix& a, const LuOptions& options) {
  return request(factor_lu, {true}, {a}, options.info);
}

erased::Request erased::inv(const AnyMatrix& a, const LuOptions& options) {
  return request(invert, {}, {a}, options.info);
}

erased::Request erased::det(const AnyMatrix& a) { return request(determinant, {}, {a}); }

erased::Request erased::slogdet(const AnyMatrix& a) { return request(log_determinant, {}, {a}); }

erased::Request erased::qr(const AnyMatrix& a, int64_t rows_of_r, QrMode mode) {
  return request(factor_qr, {form_for(mode), rows_of_r}, {a});
}

}  // namespace batchlas::linalg
