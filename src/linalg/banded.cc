// Band and block tridiagonal systems. A matrix that several items share solves for all their columns in one call.
#include "batchlas/linalg_banded.hh"
#include "batchlas/ops/copy.hh"
#include "batchlas/ops/gbsv.hh"
#include "batchlas/ops/gtsv.hh"
#include "batchlas/ops/pbsv.hh"
#include "batchlas/ops/pbtrf.hh"
#include "batchlas/ops/pbtrs.hh"
#include "linalg/checks.hh"
#include "linalg/kernel_banded.hh"
#include "linalg/request.hh"
#include "linalg/stacks.hh"
#include "ops/banded/solve_block_tridiagonal/call.hh"
#include "passes/drivers.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

using Role = Diagnosis::Role;

constexpr Input right_hand_sides{.name = "b", .axes = Axes::Sides, .reusable = true};

void plan_solution(Plan& plan, std::size_t side, int64_t order) {
  const Operand& b = plan.operand(side);
  if (b.axes == 0 || b.item.rows != order) {
    runtime::reject("{}: b has the shape {}, but {} of {} needs ({},) or (..., {}, k)", plan.title(),
                    plan.shape_of(side), plan.function().inputs[0].name, plan.shape_of(0), order, order);
  }
  plan.matrix("X", order, b.item.cols).drops_cols = b.axes == 1;
}

/// An empty band may have no rows.
void require_diagonal(const Plan& plan) {
  if (plan.in(0).rows == 0 && plan.in(0).cols > 0)
    runtime::reject("{}: ab has the shape {}; it needs a row for the diagonal", plan.title(), plan.shape_of(0));
}

void plan_definite(Plan& plan) {
  require_diagonal(plan);
  plan_solution(plan, 1, plan.in(0).cols);
}

Diagnosis diagnosis_of(const Stacks& stacks) {
  return {.role = Role::General,
          .batch = stacks.batch,
          .a = stacks.in.front(),
          .b = stacks.in.back(),
          .x = flat(stacks.out[0], stacks.batch)};
}

/// `in` are the inputs, with the right-hand sides last. `solve` gives the op's `info` to its work's.
void run_solver(const Stacks& stacks, StackList in, void (*solve)(Work&)) {
  Diagnosis diagnosis = diagnosis_of(stacks);
  if (diagnosis.x.empty()) return diagnose(stacks, diagnosis);
  if (const std::optional<Batch> own = distinct_items(stacks, stacks.in.first(in.size() - 1))) {
    diagnosis.shared_codes = scratch_stack(stacks, *own, DType::I32, 1);
    const auto solve_folded = [solve](Work& work) {
      work.info = span_of(work.out[1]);
      solve(work);
    };
    by_columns(stacks, in, {stacks.out[0]}, solve_folded, {diagnosis.shared_codes});
  } else {
    diagnosis.codes = stacks.info;
    each_run(stacks, solve);
  }
  diagnose(stacks, diagnosis);
}

void solve_general(Work& work) {
  batchlas::erased::gbsv(work.queue, work.in[0], work.in[1], {},
                         {.kl = work.flags[0].as<int64_t>(),
                          .ku = work.flags[1].as<int64_t>(),
                          .trans = work.flags[2].as(Transpose::NoTrans),
                          .info = work.info,
                          .out = work.out[0]});
}

/// Flags: the diagonals below and above the main one, and perhaps a `Transpose`.
const Function& solve_general_band = define({
    .name = "solve_general_band",
    .title = "solve_banded",
    .inputs = {{"ab"}, right_hand_sides},
    .plan =
        [](Plan& plan) {
          const auto [below, above] = std::pair(plan.flag(0).as<double>(), plan.flag(1).as<double>());
          const AnyMatrix& ab = plan.in(0);
          if (below < 0 || above < 0 || (below + above + 1 != static_cast<double>(ab.rows) && ab.rows + ab.cols > 0)) {
            runtime::reject(
                "solve_banded: ab has the shape {}; it needs a row for the diagonal, and for each of the {} "
                "below and the {} above it",
                plan.shape_of(0), below, above);
          }
          plan_solution(plan, 1, ab.cols);
        },
    .run_stacks = [](Stacks& stacks) { run_solver(stacks, {stacks.in[0], stacks.in[1]}, solve_general); },
    .diagnoses = Care::Failures,
});

void solve_positive(Work& work) {
  batchlas::erased::pbsv(work.queue, work.in[0], work.in[1], {work.flags[0].as<Uplo>(), work.info, work.out[0]});
}

/// Flag: the `Uplo`.
const Function& solve_positive_band = define({
    .name = "solve_positive_band",
    .title = "solveh_banded",
    .inputs = {{"ab"}, right_hand_sides},
    .plan = plan_definite,
    .run_stacks = [](Stacks& stacks) { run_solver(stacks, {stacks.in[0], stacks.in[1]}, solve_positive); },
    .diagnoses = Care::Failures,
});

void factorise(Work& work) {
  const AnyMatrix& ab = work.in[0];
  const AnyMatrix& factor = work.out[0];
  const auto uplo = work.flags[0].as<Uplo>();
  int32_t* const info = passes::integers(work.context, 1, work.batch, work.info.empty() ? nullptr : work.info.data());
  if (ab.empty())
    return diagnose({work, {1, {work.batch}}, {}, {}, info},
                    {.role = Role::General, .batch = {}, .a = {}, .x = factor});
  // Only these columns have places that the op leaves alone.
  const int64_t cols = std::min(ab.rows - 1, ab.cols);
  const auto corner = [&](const AnyMatrix& a) {
    return a.block(0, uplo == Uplo::Lower ? a.cols - cols : 0, a.rows, cols);
  };
  if (ab.data != factor.data) batchlas::erased::copy(work.queue, corner(ab), corner(factor));
  batchlas::erased::pbtrf(work.queue, ab, {uplo, {info, static_cast<std::size_t>(work.batch)}, factor});
  passes::run_pass(work.context, passes::Move{.from = factor, .to = factor, .info = info});
  explain(work, Role::General, ab);
}

/// Flag: the `Uplo`.
const Function& factor_cholesky_band = define({
    .name = "factor_cholesky_band",
    .title = "cholesky_banded",
    .inputs = {{.name = "ab", .reusable = true}},
    .plan =
        [](Plan& plan) {
          require_diagonal(plan);
          plan.matrix("the result", plan.in(0).rows, plan.in(0).cols);
        },
    .run = factorise,
    .diagnoses = Care::Causes,
});

void run_with_factor(Stacks& stacks) {
  Diagnosis diagnosis = diagnosis_of(stacks);
  if (diagnosis.x.empty()) return diagnose(stacks, diagnosis);
  by_columns(stacks, {stacks.in[0], stacks.in[1]}, {stacks.out[0]}, [](Work& work) {
    batchlas::erased::pbtrs(work.queue, work.in[0], work.in[1], {work.flags[0].as<Uplo>(), work.out[0]});
  });
  diagnose(stacks, diagnosis);
  Stack divisors = stacks.in[0];
  const int64_t row = stacks.flags[0].as<Uplo>() == Uplo::Lower ? 0 : divisors.item.rows - 1;
  divisors.item = divisors.item.block(row, 0, 1, divisors.item.cols);
  if (stacks.info != nullptr) passes::run_pass(stacks.context, FindZeroDivisor{stacks.batch, divisors, stacks.info});
}

/// Flag: the `Uplo`.
const Function& solve_with_cholesky_band = define({
    .name = "solve_with_cholesky_band",
    .title = "cho_solve_banded",
    .inputs = {{"cb"}, right_hand_sides},
    .plan = plan_definite,
    .run_stacks = run_with_factor,
    .diagnoses = Care::Failures,
});

bool are_stacked(const Flags& flags) { return flags[1].as(false); }

void plan_chain(Plan& plan) {
  const auto across = [&](std::size_t at) {
    return are_stacked(plan.flags()) ? plan.in(at).transposed() : plan.in(at);
  };
  const AnyMatrix d = across(0);
  const AnyMatrix e = across(1);
  if ((d.rows == 0 ? d.cols : d.cols % d.rows) != 0 || e.rows != d.rows ||
      e.cols != std::max<int64_t>(d.cols - d.rows, 0)) {
    runtime::reject("{}: d has the shape {} and e {}; they need square blocks of one size, and e one fewer",
                    plan.title(), plan.shape_of(0), plan.shape_of(1));
  }
  plan_solution(plan, 2, d.cols);
}

void solve_blocks(Work& work) {
  const auto blocks = [&](const AnyMatrix& a) {
    return are_stacked(work.flags) ? ops::Blocks::across(a.transposed()).transposed() : ops::Blocks::across(a);
  };
  runtime::Arguments arguments("solve_block_tridiagonal", work.queue);
  const ops::BlockTridiagonal call{.diagonal = blocks(work.in[0]),
                                   .below = blocks(work.in[1]),
                                   .b = work.in[2],
                                   .x = work.out[0],
                                   .info = work.info.empty() ? nullptr : work.info.data()};
  work.context.run(arguments.flag("uplo", work.flags[0].as<Uplo>()) == Uplo::Lower ? call : call.upper());
}

/// A diagnosis reads one matrix, so a second one looks at the blocks beside the diagonal.
void run_chain(Stacks& stacks) {
  if (stacks.context.ragged()) runtime::reject("solve_block_tridiagonal: it takes no ragged batch");
  Stacks first = stacks;
  Diagnosis second = diagnosis_of(stacks);
  second.a = stacks.in[1];
  second.shared_codes = scratch_stack(stacks, stacks.batch, DType::I32, 1);
  first.info = second.shared_codes.item.item<int32_t>(0);
  run_solver(first, {stacks.in[0], stacks.in[1], stacks.in[2]}, solve_blocks);
  if (stacks.info != nullptr) diagnose(stacks, second);
}

/// Flags: the `Uplo`, and whether the blocks stand one above the other, and not side by side.
const Function& solve_chain = define({
    .name = "solve_chain",
    .title = "solve_block_tridiagonal",
    .inputs = {{"d"}, {"e"}, right_hand_sides},
    .plan = plan_chain,
    .run_stacks = run_chain,
    .diagnoses = Care::Failures,
});

/// As in JAX, the three diagonals have one length, and the first entry of `dl` and the last of `du` are not read.
[[maybe_unused]] const Function& solve_with_diagonals = define({
    .name = "solve_with_diagonals",
    .title = "tridiagonal_solve",
    .inputs = {{"b"}, {"dl", Axes::Vector}, {"d", Axes::Vector}, {"du", Axes::Vector}},
    .plan = [](Plan& plan) { plan.matrix("X", plan.in(0).rows, plan.in(0).cols); },
    .run =
        [](Work& work) {
          const auto beside = [&](const AnyMatrix& a, int64_t first) { return a.block(first, 0, a.rows - 1, 1); };
          batchlas::erased::gtsv(work.queue, beside(work.in[1], 1), work.in[2], beside(work.in[3], 0), work.in[0],
                                 {.info = work.info, .out = work.out[0]});
        },
});

/// From the flags of the next two: the diagonals below and above the main one, and 'N', 'C' or for Hermitian 'H'.
BandForm form_of(const Flags& flags) {
  return {flags[1].as<int64_t>(), flags[2].as<char>() == 'C', flags[2].as<char>() == 'H'};
}

[[maybe_unused]] const Function& multiply_by_band = define({
    .name = "multiply_by_band",
    .title = "backward",
    .inputs = {{"ab"}, {"b"}},
    .plan = [](Plan& plan) { plan_solution(plan, 1, plan.in(0).cols); },
    .run =
        [](Work& work) {
          passes::run_pass(work.context, BandProduct{form_of(work.flags), work.in[0], work.in[1], work.out[0]});
        },
    .fails = false,
});

[[maybe_unused]] const Function& band_of_product = define({
    .name = "band_of_product",
    .title = "backward",
    .inputs = {{"y"}, {"x"}},
    .plan =
        [](Plan& plan) {
          if (plan.in(0).rows != plan.in(1).rows || plan.in(0).cols != plan.in(1).cols)
            runtime::reject("backward: y has the shape {}, but x {}", plan.shape_of(0), plan.shape_of(1));
          plan.matrix("ab", plan.flag(0).as<int64_t>() + plan.flag(1).as<int64_t>() + 1, plan.in(0).rows);
        },
    .run =
        [](Work& work) {
          passes::run_pass(work.context, BandOuterProduct{form_of(work.flags), work.in[0], work.in[1], work.out[0]});
        },
    .fails = false,
});

}  // namespace

erased::Request erased::solve_banded(const AnyMatrix& ab, const AnyMatrix& b, const BandedOptions& options) {
  return request(solve_general_band, {options.kl, options.ku, options.trans}, {ab, b}, options.info, options.shapes);
}

erased::Request erased::solveh_banded(const AnyMatrix& ab, const AnyMatrix& b, const ChoSolveOptions& options) {
  return request(solve_positive_band, {options.uplo}, {ab, b}, options.info, options.shapes);
}

erased::Request erased::cholesky_banded(const AnyMatrix& ab, const TriangleOptions& options) {
  return request(factor_cholesky_band, {options.uplo}, {ab}, options.info);
}

erased::Request erased::cho_solve_banded(const AnyMatrix& factor, const AnyMatrix& b, const ChoSolveOptions& options) {
  return request(solve_with_cholesky_band, {options.uplo}, {factor, b}, options.info, options.shapes);
}

erased::Request erased::solve_block_tridiagonal(const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& b,
                                                const TriangleOptions& options) {
  return request(solve_chain, {options.uplo}, {d, e, b}, options.info);
}

}  // namespace batchlas::linalg
