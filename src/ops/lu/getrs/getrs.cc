// Solves with LU factors. potrs and getri use the same kernels and driver.
#include "batchlas/ops/getrs.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/families.hh"
#include "ops/lu/getrs/kernel_checks.hh"
#include "passes/drivers.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Solve checked_getrs(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, Span<const int32_t> pivots,
                    const GetrsOptions& options) {
  Solve call = checked_solve(arguments, a, b, options.out);
  call.trans = arguments.flag("trans", options.trans);
  call.pivots = arguments.given_indices("pivots", pivots, a.rows);
  call.first_row = options.from_zero ? 0 : 1;
  return call;
}

/// Solves forwards on an `x` that holds the identity, a block of columns at a time, without the zeros above each block.
void invert_triangle(Context& context, Trsm call) {
  const AnyMatrix a = call.a;
  const AnyMatrix x = call.x;
  const int64_t width = std::max<int64_t>(a.rows / 512 * 64, 128);
  for (int64_t first = 0; first < a.rows; first += width) {
    const int64_t rest = a.rows - first;
    call.a = a.block(first, first, rest, rest);
    call.b = call.x = x.block(first, first, rest, std::min(width, rest));
    context.run(call);
  }
}

/// Solves with two calls of trsm. All row exchanges are done as one gather, into or out of scratch.
void solve_in_steps(Context& context, const Solve& call, const Knobs& /*knobs*/) {
  const int64_t batch = call.x.batch;
  const int32_t* failed = call.failed;
  if (call.checks) {
    int32_t* const info = integers(context, 1, batch, call.info);
    run_pass(context, CheckDiagonal{.factor = call.factors, .info = info});
    failed = info;
  }
  // An inverse is U⁻¹ L⁻¹ with its columns exchanged. A GPU would lose more to the longer chain of solves than it
  // saves.
  const bool inverts = !call.b.given() && !context.device().is_gpu();
  const bool exchanges_columns = inverts && call.exchanges_first();
  int32_t* const origins = integers(context, call.cholesky ? 0 : call.order(), batch);
  if (!call.cholesky) {
    run_pass(context, TracePivots{.factors = call.factors,
                                  .pivots = call.pivots,
                                  .first_row = call.first_row,
                                  .undo = call.transposed() || exchanges_columns,
                                  .origins = origins});
  }

  const bool gathers_first = call.exchanges_first() || !call.b.given();
  const bool gathers_last = call.exchanges_last() || exchanges_columns || failed != nullptr;
  const AnyMatrix work = gathers_first || gathers_last ? scratch_like(context, call.x) : call.x;
  if (gathers_first)
    run_pass(context,
             Move{.from = call.b, .to = work, .origins = call.exchanges_first() && !inverts ? origins : nullptr});
  const auto [lower, lower_unit, lower_conjugate] = call.first();
  const auto [upper, upper_unit, upper_conjugate] = call.second();
  const Trsm forwards{.a = lower,
                      .b = gathers_first ? work : call.b,
                      .x = work,
                      .alpha = {1},
                      .unit = lower_unit,
                      .conjugate = lower_conjugate};
  inverts ? invert_triangle(context, forwards) : context.run(forwards);
  context.run(Trsm{.a = upper.transposed(),
                   .b = work,
                   .x = gathers_last ? work : call.x,
                   .alpha = {1},
                   .upper = true,
                   .unit = upper_unit,
                   .conjugate = upper_conjugate});
  if (call.info != nullptr) {
    run_pass(context, CheckSolution{.b = call.b,
                                    .x = work.block(0, 0, 1, work.cols),
                                    .info = call.info,
                                    .factors = call.checks ? call.factors : AnyMatrix{}});
  }
  if (gathers_last) {
    run_pass(context, Move{.from = exchanges_columns ? work.transposed() : work,
                           .to = exchanges_columns ? call.x.transposed() : call.x,
                           .origins = call.exchanges_last() || exchanges_columns ? origins : nullptr,
                           .info = failed,
                           .spares_failed = call.in_place});
  }
  if (call.checks_pivots()) {
    run_pass(context, FailBadPivots{.factors = call.factors,
                                    .pivots = call.pivots,
                                    .first_row = call.first_row,
                                    .x = call.x,
                                    .info = call.info});
  }
}

const auto& getrs_op = define_op<Solve, Getrs>(solve_op("getrs"));

const Described getrs_description(
    erased::getrs, getrs<Complex>, getrs_op, checked_getrs,
    {.summary = {.does = "Solve with LU factors", .cuda = "`getrsBatched`", .cpu = "`getrs`"},
     .operands = {input("a"), "b", input(vectors("pivots"))},
     .c = "trans n nrhs a[n] pivots[n] b[n,nrhs]"});

}  // namespace

Op<Solve>::Definition ops::solve_op(std::string name) {
  return {.name = std::move(name),
          .fields = {exact_key("type"), log_key("n", 3), log_key("nrhs"), log_key("batch")},
          .key = [](const Solve& call) { return Key{call.dtype(), call.order(), call.x.cols, call.x.batch}; },
          .families = {gpu_family<Solve>("columns", solve_columns, {{"rows", {8, 4}}, {"share", {1, 4}}}),
                       cpu_family<Solve>("lanes", fits_a_lane, BATCHLAS_PER_ISA(solve_lanes)),
                       ragged_too(driver<Solve>("steps", always, solve_in_steps)),
                       ragged_too(gpu_family<Solve>("resident", solve_resident)), vendor_family<Solve>()}};
}

Solve ops::checked_solve(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& out) {
  arguments.lead("B", b);
  const AnyMatrix factors = square(arguments.input("A", a, {b.rows, b.rows}));
  const AnyMatrix sides = arguments.with_active_rows("B", b, factors.active_rows);
  return {.factors = factors, .b = sides, .x = arguments.updated("B", sides, out, {b.rows, b.cols})};
}

void check_pivots(Queue& queue, Span<const int32_t> pivots, int64_t order, bool from_zero) {
  if (order < 0 || (order == 0 ? !pivots.empty() : pivots.size() % order != 0))
    runtime::reject("check_pivots: {} pivots are not {} for each item", pivots.size(), order);
  if (!pivots.empty() && !queue.is_device_accessible(pivots.data()))
    runtime::reject("check_pivots: the pivots are in memory that {} cannot reach", queue.device().name());
  std::vector<int32_t> host(pivots.size());
  queue.copy_bytes(host.data(), pivots.data(), host.size() * sizeof(int32_t));
  queue.wait();
  const int first = from_zero ? 0 : 1;
  for (int64_t at = 0; at < std::ssize(host); ++at) {
    if (host[at] >= first + at % order && host[at] < first + order) continue;
    runtime::reject("check_pivots: item {} has the pivot {} at index {}, but needs one from {} to {}", at / order,
                    host[at], at % order, first + at % order, first + order - 1);
  }
}

constinit decltype(erased::getrs) erased::getrs{getrs_description};

}  // namespace batchlas
