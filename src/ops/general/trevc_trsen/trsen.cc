#include "batchlas/ops/trsen.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/general/hseqr/kernel_write.hh"
#include "ops/general/hseqr/shared_passes.hh"
#include "ops/general/trevc_trsen/call.hh"
#include "ops/general/trevc_trsen/kernel_reorder.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Trsen checked(runtime::Arguments& arguments, const AnyMatrix& t, const AnyMatrix& w, const AnyMatrix& z,
              const Span<const int32_t>& select, const TrsenOptions& options) {
  arguments.lead("T", t);
  const runtime::Shape shape{t.rows, t.rows};
  const bool vectors = arguments.flag("jobz", options.jobz, {Job::None, Job::Vectors}) == Job::Vectors;
  return {.t = square(t),
          .out = arguments.updated("T", t, options.out, shape),
          .w = arguments.output("w", w, {t.rows, 1, complex_type(t.dtype)}),
          .z = vectors ? arguments.output("Z", z, shape) : AnyMatrix{},
          .select = arguments.given_indices("select", select, t.rows),
          .count = arguments.optional_indices("count", options.count, 1),
          .info = arguments.info(options.info)};
}

void in_windows(Context& context, const Trsen& call, const Knobs& knobs) {
  const ScaledForm form(context, call.t);
  const auto [units, status] = form.scales;
  run_pass(context, KeepBlocks{call.t, form.h, status});
  const AnyMatrix z = call.z.given() ? square_scratch(context, call.t) : AnyMatrix{};
  if (z.given()) run_pass(context, Move{.from = sized(call.z, call.t, call.t), .to = z});
  int32_t* const marks = integers(context, call.t.rows, call.t.batch);
  run_pass(context,
           MarkValues{form.h, form.scales, call.continues ? call.info : nullptr, call.select, call.region, marks});
  run_shared(context, Reorder{form.h, z, marks, status, call.count, window_capacity(context, form.h, knobs["window"])},
             blocks_to_share(context, form.h));
  run_pass(context, WriteSchur{.h = form.h,
                               .units = units,
                               .status = status,
                               .vectors = z,
                               .t = call.out,
                               .z = call.z,
                               .w = call.w,
                               .info = call.info});
}

const auto& trsen_op = define_op<Trsen>({
    .name = "trsen",
    .fields = {exact_key("type"), log_key("n", 3)},
    .key = [](const Trsen& call) { return Key{call.dtype(), call.t.rows}; },
    .families = {ragged_too(driver<Trsen>("windows", always, in_windows, {{"window", {widest_gpu_window, 8}}}))},
});

const Described trsen_description(erased::trsen, trsen<Complex>, trsen_op, checked,
                                  {.summary = {.does = "Reorders a Schur form"},
                                   .operands = {"t", "w", optional("z"), input(vectors("select"))},
                                   .c = "jobz n t[n] w[n]:complex z[n] select[n] count info"});

}  // namespace

constinit decltype(erased::trsen) erased::trsen{trsen_description};

}  // namespace batchlas
