#include "batchlas/ops/posv.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/cholesky/posv/call.hh"
#include "ops/cholesky/potrf/call.hh"
#include "ops/lu/getrs/after_factors.hh"
#include "select/scratch_family.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Posv checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const PosvOptions& options) {
  auto call = checked_system<Posv>(arguments, a, b, options.out);
  call.uplo = arguments.flag("uplo", options.uplo);
  call.info = arguments.info(options.info);
  return call;
}

Potrs factorise(Context& context, const Posv& call) {
  const AnyMatrix factor = call.in_place ? call.a : scratch_like(context, call.a);
  int32_t* const info = integers(context, 1, call.a.batch, call.info);
  context.run(Potrf{.a = call.a, .out = factor, .uplo = call.uplo, .info = info});
  return {{.factors = factor,
           .b = call.b,
           .x = call.x,
           .cholesky = true,
           .uplo = call.uplo,
           .failed = info,
           .info = call.info,
           .in_place = call.in_place}};
}

const auto& posv_op = define_op<Posv>({
    .name = "posv",
    .fields = {exact_key("type"), exact_key("uplo"), log_key("n", 3), log_key("nrhs"), log_key("batch")},
    .key = [](const Posv& call) { return Key{call.dtype(), call.uplo, call.order(), call.b.cols, call.a.batch}; },
    .families = after_factors(
        {gpu_family<Posv>("thread", ops::posv_thread),
         gpu_family<Posv>("team", ops::posv_team, {{"lanes", {8, 1, 2, 4, 16, 32}}}),
         gpu_family<Posv>("block", ops::posv_block, {{"threads", {64, 128, 256}}}),
         ragged_too(gpu_family<Posv>("strips", ops::posv_strips, {{"warps", {2, 1, 4}}})),
         ragged_too(scratch_family<Posv>("tiles", ops::posv_tiles)),
         cpu_family<Posv>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(ops::posv_lanes)),
         ragged_too(cpu_family<Posv>("columns", order_at_most<256>, BATCHLAS_PER_ISA(ops::posv_columns)))},
        factorise),
});

const Described posv_description(erased::posv, posv<Complex>, posv_op, checked,
                                 {.summary = {.does = "Positive definite solve",
                                              .cuda = "`potrsBatched`, or two `trsmBatched` for several columns",
                                              .cpu = "`potrs`"},
                                  .operands = {"a", "b"},
                                  .c = "uplo n nrhs a[n] b[n,nrhs] info"});

}  // namespace

constinit decltype(erased::posv) erased::posv{posv_description};

}  // namespace batchlas
