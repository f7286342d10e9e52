#include "batchlas/ops/gtsv.hh"

#include "descriptions/described.hh"
#include "ops/tridiagonal/gtsv/call.hh"
#include "ops/tridiagonal/gtsv/kernel_streamed.hh"
#include "passes/drivers.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Gtsv checked(runtime::Arguments& arguments, const AnyMatrix& dl, const AnyMatrix& d, const AnyMatrix& du,
             const AnyMatrix& b, const GtsvOptions& options) {
  arguments.lead("B", b);
  const runtime::Shape beside{std::max<int64_t>(b.rows - 1, 0), 1};
  const AnyMatrix sides = arguments.with_active_rows("B", b, d.active_rows);
  return {.dl = arguments.input("dl", dl, beside),
          .d = arguments.input("d", d, {b.rows, 1}),
          .du = arguments.input("du", du, beside),
          .b = sides,
          .x = arguments.updated("B", sides, options.out, {b.rows, b.cols}),
          .in_place = !options.out.given(),
          .info = arguments.info(options.info)};
}

/// On a GPU the factors of the items are interleaved, so that neighbouring threads take neighbouring addresses.
void solve_streamed(Context& context, const Gtsv& given, const Knobs& /*knobs*/) {
  Gtsv call = given;
  const int64_t batch = call.d.batch;
  AnyMatrix factors = context.scratch(call.dtype(), call.order(), 5, batch);
  if (context.device().is_gpu())
    factors = {factors.data, factors.dtype, factors.rows, 5, batch, batch, batch * factors.rows, 1};
  call.info = integers(context, 1, batch, call.info);
  run_pass(context, FactorTridiagonal{.call = call, .factors = factors});
  run_pass(context, SolveTridiagonal{.call = call, .factors = factors});
}

const auto& gtsv_op = define_op<Gtsv>({
    .name = "gtsv",
    .fields = {exact_key("type"), log_key("n", 3), log_key("nrhs"), log_key("batch")},
    .key = [](const Gtsv& call) { return Key{call.dtype(), call.order(), call.x.cols, call.x.batch}; },
    .families = {gpu_family<Gtsv>("staged", gtsv_staged), gpu_family<Gtsv>("twice", gtsv_twice),
                 cpu_family<Gtsv>("lanes", order_at_most<4096>, BATCHLAS_PER_ISA(gtsv_lanes)),
                 ragged_too(driver<Gtsv>("streamed", always, solve_streamed)), vendor_family<Gtsv>()},
});

const Described gtsv_description(erased::gtsv, gtsv<Complex>, gtsv_op, checked,
                                 {.summary = {.does = "Tridiagonal solve", .cpu = "`gtsv`"},
                                  .operands = {input("dl"), input("d"), input("du"), "b"},
                                  .c = "n nrhs dl[n-1] d[n] du[n-1] b[n,nrhs] info"});

}  // namespace

constinit decltype(erased::gtsv) erased::gtsv{gtsv_description};

}  // namespace batchlas
