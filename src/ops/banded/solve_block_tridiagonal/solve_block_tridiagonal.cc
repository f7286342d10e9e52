#include "batchlas/ops/solve_block_tridiagonal.hh"

#include "descriptions/described.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/drivers.hh"
#include "ops/banded/gbtrf_gbtrs_gbsv_pbtrf_pbtrs_pbsv/kernel_panels.hh"
#include "ops/banded/solve_block_tridiagonal/kernel_passes.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/cholesky/potrf/call.hh"
#include "passes/run_groups.hh"
#include "select/scratch_family.hh"
#include "select/shortcut.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

BlockTridiagonal checked(runtime::Arguments& arguments, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& b,
                         const SolveBlockTridiagonalOptions& options) {
  arguments.lead("d", d);
  if (d.rows == 0 ? d.cols != 0 : d.cols % d.rows != 0)
    runtime::reject("solve_block_tridiagonal: d is {}x{}, but must be square blocks side by side", d.rows, d.cols);
  if (d.cols > INT32_MAX)
    runtime::reject("solve_block_tridiagonal: the order is {}, but info counts in 32 bits", d.cols);
  const BlockTridiagonal call{
      .diagonal = Blocks::across(arguments.input("d", d, {d.rows, d.cols})),
      .below = Blocks::across(arguments.input("e", e, {d.rows, std::max<int64_t>(d.cols - d.rows, 0)})),
      .b = b,
      .x = arguments.updated("B", b, options.out, {d.cols, b.cols}),
      .keeps_failed = !options.out.given(),
      .info = arguments.info(options.info)};
  refuse_ragged(arguments);
  return arguments.flag("uplo", options.uplo) == Uplo::Lower ? call : call.upper();
}

void solve_as_band(Context& context, const BlockTridiagonal& whole, const Knobs& /*knobs*/) {
  const int64_t m = whole.side();
  const int64_t few = items_in_cache(context, whole.x.batch, 2 * m * whole.x.rows * size_of(whole.dtype()), 16);
  for_each_chunk(context, whole.x.batch, few, [&](int64_t first, int64_t count) {
    BlockTridiagonal call = whole;
    for (AnyMatrix* operand : {&call.diagonal.first, &call.below.first, &call.b, &call.x})
      *operand = operand->items(first, count);
    const AnyMatrix ab = context.scratch(call.dtype(), 2 * m, call.x.rows, count);
    run_pass(context, PackBlocks{call, ab});
    const Band band = Band::stored(ab, 2 * m - 1, 0);
    context.run(Pbsv{{.definite = true,
                      .a = band,
                      .factors = band,
                      .info = call.info == nullptr ? nullptr : call.info + first,
                      .b = call.b,
                      .x = call.x,
                      .conjugated = call.conjugated,
                      .keeps_failed = call.keeps_failed,
                      .block = m}});
  });
}

/// Cyclic reduction is Cholesky's method with every second link first, so it is as stable. All
/// of those links are one batch. The chain that is left selects its own family.
void reduce_cyclically(Context& context, const BlockTridiagonal& given, const Knobs& /*knobs*/) {
  const int64_t m = given.side();
  const int64_t cols = given.x.cols;
  const int64_t batch = given.x.batch;
  const int64_t kept = given.length() / 2;
  const int64_t eliminated = given.length() - kept;
  const auto scratch = [&](int64_t rows, int64_t width, int64_t each) {
    return context.scratch(given.dtype(), rows, width, each * batch);
  };
  const AnyMatrix sides = scratch(kept * m, cols, 1);
  ReductionLevel level{.call = given,
                       .reduced = {.diagonal = Blocks::across(scratch(m, kept * m, 1)),
                                   .below = Blocks::across(scratch(m, std::max<int64_t>(kept - 1, 0) * m, 1)),
                                   .b = sides,
                                   .x = sides,
                                   .info = integers(context, 1, batch)},
                       .eliminated = eliminated,
                       .factors = scratch(m, m, eliminated),
                       .rest = scratch(m, 2 * m + cols, eliminated),
                       .work = {},
                       .codes = integers(context, eliminated, batch)};
  level.call.info = integers(context, 1, batch, given.info);
  const AnyMatrix couplings = level.rest.block(0, 0, m, 2 * m);
  const AnyMatrix solved = level.rest.block(0, 2 * m, m, cols);

  run_pass(context, GatherEliminated{level});
  context.run(Potrf{.a = level.factors, .out = level.factors, .info = level.codes});
  context.run(Trsm{.a = level.factors, .b = level.rest, .x = level.rest, .alpha = {1}});
  if (kept > 0) {
    {
      const Context::Scope scope(context);
      level.work = scratch(2 * m, 2 * m + cols, eliminated);
      context.run(Gemm{{.a = couplings.transposed(),
                        .b = level.rest,
                        .c = level.work,
                        .out = level.work,
                        .alpha = {1},
                        .conjugate_a = true}});
      run_pass(context, FormComplement{level});
    }
    context.run(level.reduced);
    level.work = scratch(2 * m, cols, eliminated);
    run_pass(context, GatherNeighbours{level});
    context.run(Gemm{{.a = couplings, .b = level.work, .c = solved, .out = solved, .alpha = {-1}, .beta = {1}}});
  }
  context.run(
      Trsm{.a = level.factors.transposed(), .b = solved, .x = solved, .alpha = {1}, .upper = true, .conjugate = true});
  run_groups(context, MergeLevels{level});
  run_pass(context, InterleaveSolutions{level});
}

const auto& block_tridiagonal_op = define_op<BlockTridiagonal>({
    .name = "solve_block_tridiagonal",
    .fields = {exact_key("type"), log_key("n", 2), log_key("length"), log_key("batch")},
    .key = [](const BlockTridiagonal& call) { return Key{call.dtype(), call.side(), call.length(), call.x.batch}; },
    .families = {scratch_family<BlockTridiagonal>("chain", block_tridiagonal_chain),
                 driver<BlockTridiagonal>("band", always, solve_as_band),
                 driver<BlockTridiagonal>("cyclic", always, reduce_cyclically)},
});

/// A matrix that every item shares is factorised once, if the right-hand sides can be the columns of one item.
bool take_shared(Context& context, const BlockTridiagonal& given) {
  BlockTridiagonal call = given;
  const bool is_shared = call.diagonal.first.stride == 0 && (call.length() == 1 || call.below.first.stride == 0);
  if (!is_shared || call.x.batch < 2 || call.x.empty() || !fold_columns(call.b, call.x)) return false;
  call.diagonal.first.batch = call.below.first.batch = 1;
  call.info = integers(context, 1, 1);
  context.run(call);
  if (given.info != nullptr) run_pass(context, SpreadInfo{.x = given.x, .shared = call.info, .info = given.info});
  return true;
}

const Shortcut shortcut = Shortcut::of<BlockTridiagonal, take_shared>();

const Described block_tridiagonal_description(
    erased::solve_block_tridiagonal, solve_block_tridiagonal<Complex>, block_tridiagonal_op, checked,
    {.summary = {.does = "Positive definite block tridiagonal solve"},
     .operands = {input("d"), input("e"), "b"},
     .c = "uplo n length nrhs d[n,n*length] e[n,n*(length-1)] b[n*length,nrhs] info"});

}  // namespace

constinit decltype(erased::solve_block_tridiagonal) erased::solve_block_tridiagonal{block_tridiagonal_description};

}  // namespace batchlas
