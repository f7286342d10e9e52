#include "batchlas/ops/syev.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/eigen/syev/drivers.hh"
#include "passes/drivers.hh"

namespace batchlas {
namespace {

using ops::Syev;
using namespace descriptions;
using namespace select;

Syev checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& w, const SyevOptions& options) {
  arguments.lead("A", a);
  const runtime::Shape square{a.rows, a.rows};
  const bool vectors = arguments.flag("jobz", options.jobz, {Job::None, Job::Vectors}) == Job::Vectors;
  return {.a = ops::square(vectors ? a : arguments.input("A", a, square)),
          .w = arguments.output("w", w, {a.rows, 1, real_type(a.dtype)}),
          .vectors = vectors ? arguments.updated("A", a, options.out, square) : AnyMatrix{},
          .uplo = arguments.flag("uplo", options.uplo),
          .info = arguments.info(options.info)};
}

Refusal small_and_ragged(const Syev& call) { return call.a.ragged() ? order_at_most<128>(call) : "it is not ragged"; }

Refusal pairs_by_division(const gpu::Stream& stream, const Syev& call, const Knobs& /*knobs*/) {
  return ops::syev_divide(stream, call, {});
}

const auto& syev_op = define_op<Syev>({
    .name = "syev",
    .fields = {exact_key("type"), exact_key("jobz"), exact_key("ragged"), log_key("n", 3), log_key("batch")},
    .key =
        [](const Syev& call) {
          return Key{call.dtype(), call.vectors.given() ? Job::Vectors : Job::None, KeyValue::whether(call.a.ragged()),
                     call.order(), call.a.batch};
        },
    .families = {ragged_too(gpu_family<Syev>("jacobi", ops::syev_jacobi)),
                 revised(2, gpu_family<Syev>("ql", ops::syev_ql)),
                 ragged_too(gpu_family<Syev>("divide", pairs_by_division)),
                 cpu_family<Syev>("ql", order_at_most<128>, BATCHLAS_PER_ISA(ops::syev_lanes_ql)),
                 ragged_too(cpu_family<Syev>("sorted", small_and_ragged, BATCHLAS_PER_ISA(ops::syev_lanes_ql))),
                 cpu_family<Syev>("jacobi", order_at_most<64>, BATCHLAS_PER_ISA(ops::syev_lanes_jacobi)),
                 ragged_too(driver<Syev>("blocked", passes::always, ops::syev_blocked)),
                 driver<Syev>("two_stage", passes::always, ops::syev_two_stage), vendor_family<Syev>()},
});

const Described syev_description(
    erased::syev, syev<Complex>, syev_op, checked,
    {.summary = {.does = "Hermitian eigenproblem", .cuda = "`syevjBatched`, to order 32", .cpu = "`syevd`, `heevd`"},
     .operands = {"a", "w"},
     .c = "jobz uplo n a[n] w[n] info"});

}  // namespace

constinit decltype(erased::syev) erased::syev{syev_description};

}  // namespace batchlas
