// Linear systems. A matrix that several items share is factorised once, and solves for all their columns together.
#include "linalg/solves.hh"

#include "batchlas/ops/gesv.hh"
#include "batchlas/ops/getrs.hh"
#include "batchlas/ops/gtsv.hh"
#include "batchlas/ops/posv.hh"
#include "batchlas/ops/potrf.hh"
#include "batchlas/ops/potrs.hh"
#include "batchlas/ops/trsm.hh"
#include "linalg/checks.hh"
#include "linalg/request.hh"
#include "linalg/sized.hh"
#include "linalg/stacks.hh"
#include "ops/lu/gesv/kernel_shared_rescue.hh"
#include "ops/lu/getrf/call.hh"
#include "ops/lu/getrs/call.hh"
#include "passes/run_groups.hh"

namespace batchlas::linalg {
namespace {

using Role = Diagnosis::Role;

void run_general(Stacks& stacks) {
  Diagnosis diagnosis = system_of(stacks, Role::General);
  if (const std::optional<Batch> own = distinct_items(stacks, stacks.in.first(1))) {
    runtime::Arguments("solve", stacks.queue).flag("trans", stacks.flags[0].as(Transpose::NoTrans));
    diagnosis.shared_codes = solve_by_shared_lu(stacks, *own).codes;
  } else {
    diagnosis.codes = stacks.info;
    each_run(stacks, [](Work& work) {
      // An item that leaves the type's range is solved again, from B.
      const bool in_place = work.in[1].data == work.out[0].data;
      const AnyMatrix b = in_place ? copy_of(work.queue, work.context, work.in[1]) : work.in[1];
      batchlas::erased::gesv(work.queue, work.in[0], b, {},
                             {.trans = work.flags[0].as(Transpose::NoTrans), .info = work.info, .out = work.out[0]});
    });
  }
  diagnose(stacks, diagnosis);
}

/// Flag: perhaps a `Transpose`.
const Function& solve_general = define({
    .name = "solve_general",
    .title = "solve",
    .inputs = system_inputs(),
    .plan = plan_system,
    .run_stacks = run_general,
    .diagnoses = Care::Failures,
    .ignores_identity = true,
});

/// For a backward pass, which then need not factorise again.
const Function& solve_keeping_factors = define({
    .name = "solve_keeping_factors",
    .title = "solve",
    .inputs = system_inputs(),
    .plan =
        [](Plan& plan) {
          plan_system(plan);
          plan_kept_factors(plan);
        },
    .run_stacks =
        [](Stacks& stacks) {
          const SharedFactors found = solve_by_shared_lu(stacks, own_items(stacks.batch, stacks.in.first(1)));
          copy_items(stacks, stacks.batch, found.factors, stacks.out[1]);
          copy_items(stacks, stacks.batch, found.pivots, stacks.out[2]);
          copy_items(stacks, stacks.batch, found.codes, stacks.out[3]);
          Diagnosis diagnosis = system_of(stacks, Role::General);
          diagnosis.shared_codes = found.codes;
          diagnose(stacks, diagnosis);
        },
    .diagnoses = Care::Failures,
});

void substitute_cholesky(Work& work) {
  batchlas::erased::potrs(work.queue, work.in[0], work.in[1], {.uplo = work.flags[0].as<Uplo>(), .out = work.out[0]});
}

void run_positive(Stacks& stacks) {
  Diagnosis diagnosis = system_of(stacks, Role::Hermitian, stacks.flags[0].as<Uplo>());
  if (const std::optional<Batch> own = distinct_items(stacks, stacks.in.first(1))) {
    diagnosis.shared_codes = solve_by_shared_cholesky(stacks, *own).codes;
  } else {
    diagnosis.codes = stacks.info;
    each_run(stacks, [](Work& work) {
      batchlas::erased::posv(work.queue, work.in[0], work.in[1],
                             {.uplo = work.flags[0].as<Uplo>(), .info = work.info, .out = work.out[0]});
    });
  }
  diagnose(stacks, diagnosis);
}

/// Flag: the `Uplo`.
const Function& solve_positive = define({
    .name = "solve_positive",
    .title = "solve",
    .inputs = system_inputs(),
    .plan = plan_system,
    .run_stacks = run_positive,
    .diagnoses = Care::Failures,
    .ignores_identity = true,
});

/// Flag: the `Uplo`.
const Function& solve_with_cholesky = define({
    .name = "solve_with_cholesky",
    .title = "cho_solve",
    .inputs = system_inputs(),
    .plan = plan_system,
    .run_stacks =
        [](Stacks& stacks) {
          by_columns(stacks, {stacks.in[0], stacks.in[1]}, {stacks.out[0]}, substitute_cholesky);
          diagnose(stacks, system_of(stacks, Role::Triangle, stacks.flags[0].as<Uplo>()));
        },
    .diagnoses = Care::Failures,
    .ignores_identity = true,
});

void run_triangle(Stacks& stacks) {
  by_columns(stacks, {stacks.in[0], stacks.in[1]}, {stacks.out[0]}, [](Work& work) {
    batchlas::erased::trsm(work.queue, work.in[0], work.in[1],
                           {.uplo = work.flags[0].as<Uplo>(),
                            .trans = work.flags[1].as<Transpose>(),
                            .diag = work.flags[2].as<Diag>(),
                            .out = work.out[0]});
  });
  const Role role = stacks.flags[2].as<Diag>() == Diag::Unit ? Role::UnitTriangle : Role::Triangle;
  diagnose(stacks, system_of(stacks, role, stacks.flags[0].as<Uplo>()));
}

/// Flags: the `Uplo`, the `Transpose` and the `Diag`.
const Function& solve_triangle = define({
    .name = "solve_triangle",
    .title = "solve_triangular",
    .inputs = system_inputs(),
    .plan = plan_system,
    .run_stacks = run_triangle,
    .diagnoses = Care::Failures,
    .ignores_identity = true,
});

/// As a vector with all of its entries, which start at this place.
AnyMatrix diagonal_at(const AnyMatrix& a, int64_t row, int64_t col) {
  AnyMatrix entries = AnyMatrix::packed(a.block(row, col, 0, 0).data, a.dtype, a.rows - row - col, 1, a.batch);
  entries.inc = a.inc + a.ld;
  entries.stride = a.stride;
  entries.any_strides = true;
  return entries;
}

void solve_in_band(Work& work) {
  const AnyMatrix& a = work.in[0];
  if (a.rows == 0) return;
  AnyMatrix diagonal = diagonal_at(a, 0, 0);
  diagonal.active_rows = a.active_rows;
  AnyMatrix below = diagonal_at(a, 1, 0);
  AnyMatrix above = diagonal_at(a, 0, 1);
  if (!work.flags[0].as<bool>()) {
    below = above = work.scratch(a.dtype, a.rows - 1);
    clear(work.context, below);
  }
  batchlas::erased::gtsv(work.queue, below, diagonal, above, work.in[1], {.info = work.info, .out = work.out[0]});
}

/// Flag: how many diagonals on each side of the main one are read, which is 0 or 1.
[[maybe_unused]] const Function& solve_band = define({
    .name = "solve_band",
    .title = "solve",
    .inputs = system_inputs(),
    .plan = plan_system,
    .run_stacks =
        [](Stacks& stacks) {
          Diagnosis diagnosis = system_of(stacks, Role::General);
          diagnosis.codes = stacks.info;
          each_run(stacks, solve_in_band);
          diagnose(stacks, diagnosis);
        },
    .diagnoses = Care::Failures,
});

void plan_with_lu(Plan& plan) {
  plan_system(plan);
  if (plan.operand(2).axes == 0 || plan.in(2).rows != plan.in(0).rows || plan.in(2).cols != 1)
    runtime::reject("lu_solve: piv has the shape {}; it needs {} integers an item", plan.shape_of(2), plan.in(0).rows);
}

void run_with_lu(Stacks& stacks) {
  by_columns(stacks, {stacks.in[0], stacks.in[2], stacks.in[1]}, {stacks.out[0]}, [](Work& work) {
    batchlas::erased::getrs(
        work.queue, work.in[0], work.in[2], span_of(without_padding(work, work.in[1])),
        {.trans = work.flags[0].as<Transpose>(), .out = work.out[0], .from_zero = !work.flags[1].as<bool>()});
  });
  const bool plain = stacks.flags[0].as<Transpose>() == Transpose::NoTrans;
  Diagnosis diagnosis = system_of(stacks, plain ? Role::Lu : Role::TransposedLu);
  diagnosis.pivots = stacks.in[2];
  diagnosis.first_row = stacks.flags[1].as<int32_t>();
  diagnose(stacks, diagnosis);
}

/// Flags: the `Transpose`, and whether the pivots count from 1.
const Function& solve_with_lu = define({
    .name = "solve_with_lu",
    .title = "lu_solve",
    .inputs = {{"lu"}, system_inputs()[1], {"piv", Axes::Vector, Type::Index}},
    .plan = plan_with_lu,
    .run_stacks = run_with_lu,
    .diagnoses = Care::Failures,
});

}  // namespace

std::vector<Input> system_inputs() { return {{"a"}, {.name = "b", .axes = Axes::Sides, .reusable = true}}; }

void plan_system(Plan& plan) {
  const int64_t order = plan.order(0);
  const Operand& b = plan.operand(1);
  if (b.axes == 0 || b.item.rows != order) {
    runtime::reject("{}: b has the shape {}, but a of {} needs ({},) or (..., {}, k)", plan.title(), plan.shape_of(1),
                    plan.shape_of(0), order, order);
  }
  plan.matrix("X", order, b.item.cols).drops_cols = b.axes == 1;
}

Diagnosis system_of(const Stacks& stacks, Role role, Uplo uplo) {
  return {.role = role,
          .batch = stacks.batch,
          .a = as_lower(stacks.in[0], uplo),
          .b = stacks.in[1],
          .x = flat(stacks.out[0], stacks.batch)};
}

SharedFactors factorise_each(const Scene& scene, const Batch& own, const Stack& a, Uplo uplo) {
  const SharedFactors found{.factors = scratch_stack(scene, own, a.item.dtype, a.item.rows, a.item.cols),
                            .codes = scratch_stack(scene, own, DType::I32, 1)};
  each_run(scene, own, {a}, {found.factors, found.codes}, [uplo](Work& work) {
    batchlas::erased::potrf(work.queue, work.in[0],
                            {.uplo = uplo, .info = span_of(work.out[1]), .out = work.out[0], .fill = true});
  });
  return found;
}

SharedFactors solve_by_shared_cholesky(const Stacks& stacks, const Batch& own) {
  const SharedFactors found = factorise_each(stacks, own, stacks.in[0], stacks.flags[0].as<Uplo>());
  by_columns(stacks, {found.factors, stacks.in[1]}, {stacks.out[0]}, substitute_cholesky);
  return found;
}

void plan_kept_factors(Plan& plan) {
  plan.matrix("the factors", plan.order(0), plan.order(0)).kept = true;
  plan.vector("the pivots", plan.order(0), DType::I32).kept = true;
  plan.count("the codes").kept = true;
}

void substitute_lu(Work& work) {
  const AnyMatrix& factors = work.in[0];
  const AnyMatrix& x = work.out[0];
  const auto trans = work.flags[0].as(Transpose::NoTrans);
  const AnyMatrix b = work.in[4].data == x.data ? copy_of(work.queue, work.context, work.in[4]) : work.in[4];
  auto* const pivots = without_padding(work, work.in[1]).item<int32_t>(0);
  auto* const codes = without_padding(work, work.in[2]).item<int32_t>(0);
  work.context.run(ops::Getrs{{.factors = factors, .b = b, .x = x, .trans = trans, .pivots = pivots, .failed = codes}});
  // The groups' matrices together take no more room than X, or than one matrix.
  const int64_t columns = x.cols * x.batch;
  const int64_t groups =
      std::max<int64_t>(columns / std::max<int64_t>(x.rows, 4 * ops::RetryColumns::usual_threads), 1);
  passes::run_groups(
      work.context,
      ops::RetryColumns{
          .call = {.a = work.in[3], .b = b, .x = x, .in_place = false, .trans = trans, .pivots = pivots, .info = codes},
          .factors = factors,
          .rooms = work.context.scratch(x.dtype, x.rows, x.rows, groups)});
}

SharedFactors room_for_factors(const Stacks& stacks, const Batch& own) {
  const AnyMatrix& a = stacks.in[0].item;
  return {.factors = scratch_stack(stacks, own, a.dtype, a.rows, a.cols),
          .pivots = scratch_stack(stacks, own, DType::I32, a.rows),
          .codes = scratch_stack(stacks, own, DType::I32, 1)};
}

SharedFactors solve_by_shared_lu(const Stacks& stacks, const Batch& own) {
  const Stack& a = stacks.in[0];
  const SharedFactors found = room_for_factors(stacks, own);
  each_run(stacks, own, {a}, {found.factors, found.pivots, found.codes}, [](Work& work) {
    work.context.run(ops::Getrf{.a = work.in[0],
                                .out = work.out[0],
                                .pivots = work.out[1].item<int32_t>(0),
                                .info = work.out[2].item<int32_t>(0)});
  });
  by_columns(stacks, {found.factors, found.pivots, found.codes, a, stacks.in[1]}, {stacks.out[0]}, substitute_lu);
  return found;
}

erased::Request erased::solve(const AnyMatrix& a, const AnyMatrix& b, const SolveOptions& options) {
  if (!options.positive_definite) return request(solve_general, {options.trans}, {a, b}, options.info, options.shapes);
  if (options.trans != Transpose::Trans || !is_complex(a.dtype))
    return request(solve_positive, {options.uplo}, {a, b}, options.info, options.shapes);
  const Uplo other = options.uplo == Uplo::Lower ? Uplo::Upper : Uplo::Lower;
  return request(solve_positive, {other}, {a.transposed(), b}, options.info, options.shapes);
}

erased::Request erased::lu_solve(const AnyMatrix& factors, Span<const int32_t> pivots, const AnyMatrix& b,
                                 const LuSolveOptions& options) {
  const std::size_t needed = Allocation::size_for("lu_solve", {factors.rows, factors.batch});
  if (pivots.size() < needed) runtime::reject("lu_solve: pivots has {} entries, but needs {}", pivots.size(), needed);
  const auto rows = AnyMatrix::packed(const_cast<int32_t*>(pivots.data()), DType::I32, factors.rows, 1, factors.batch);
  return request(solve_with_lu, {options.trans, true}, {factors, b, rows}, options.info, options.shapes);
}

erased::Request erased::cho_solve(const AnyMatrix& factor, const AnyMatrix& b, const ChoSolveOptions& options) {
  return request(solve_with_cholesky, {options.uplo}, {factor, b}, options.info, options.shapes);
}

erased::Request erased::solve_triangular(const AnyMatrix& a, const AnyMatrix& b, const TriangularOptions& options) {
  return request(solve_triangle, {options.uplo, options.trans, options.diag}, {a, b}, options.info, options.shapes);
}

}  // namespace batchlas::linalg
