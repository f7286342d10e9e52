#include "batchlas/ops/hseqr.hh"

#include "descriptions/described.hh"
#include "ops/general/hseqr/call.hh"
#include "ops/general/hseqr/kernel_iteration.hh"
#include "ops/general/hseqr/kernel_write.hh"
#include "ops/general/hseqr/shared_passes.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Hseqr checked(runtime::Arguments& arguments, const AnyMatrix& h, const AnyMatrix& w, const AnyMatrix& z,
              const HseqrOptions& options) {
  arguments.lead("H", h);
  const runtime::Shape square{h.rows, h.rows};
  const bool vectors = arguments.flag("jobz", options.jobz, {Job::None, Job::Vectors}) == Job::Vectors;
  const Hseqr call{.h = h,
                   .t = arguments.updated("H", h, options.out, square),
                   .w = arguments.output("w", w, {h.rows, 1, complex_type(h.dtype)}),
                   .z = vectors ? arguments.output("Z", z, square) : AnyMatrix{},
                   .accumulates = options.accumulate,
                   .info = arguments.info(options.info)};
  refuse_ragged(arguments);
  return call;
}

/// A chain fills half of a window. A GPU is slow at the serial steps of early deflation, and so takes fewer.
Pace pace_for(const Context& context, const AnyMatrix& h, int widest) {
  const int capacity = window_capacity(context, h, std::min(widest, h.rows < 600 ? 64 : widest));
  const bool on_gpu = context.device().is_gpu();
  return {.capacity = capacity,
          .chain = capacity / 6,
          .deflation = on_gpu ? std::min(capacity, widest_small_matrix - 1) : capacity,
          .least = on_gpu ? 13 : 10,
          .growth = on_gpu ? 40 : 16,
          .patience = on_gpu ? 2 : 3,
          .enough = 35};
}

void multishift(Context& context, const Hseqr& call, const Knobs& knobs) {
  const auto iterate = [&](const AnyMatrix& h, const AnyMatrix& z, int32_t* status) {
    run_shared(context, IterateQr{h, z, call.whole, status, pace_for(context, h, knobs["window"])},
               blocks_to_share(context, h));
  };
  if (!call.t.given()) return iterate(call.h, call.z, call.info);
  const ScaledForm form(context, call.h);
  const AnyMatrix z = call.z.given() ? square_scratch(context, call.h) : AnyMatrix{};
  if (z.given()) run_pass(context, Move{.from = call.accumulates ? call.z : AnyMatrix{}, .to = z});
  iterate(form.h, z, form.scales.status);
  run_pass(context, WriteSchur{.h = form.h,
                               .units = form.scales.units,
                               .status = form.scales.status,
                               .vectors = z,
                               .t = call.t,
                               .z = call.z,
                               .w = call.w,
                               .info = call.info});
}

Refusal makes_a_difference(const Hseqr& call, const Knobs& knobs) {
  return knobs["window"] == widest_cpu_window || call.h.rows > 48 ? nullptr : "a wider window serves so small an item";
}

const auto& hseqr_op = define_op<Hseqr>({
    .name = "hseqr",
    .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
    .key = [](const Hseqr& call) { return Key{call.dtype(), call.h.rows, call.h.batch}; },
    .families = {ragged_too(
        driver<Hseqr>("multishift", makes_a_difference, multishift, {{"window", {widest_cpu_window, 32}}}))},
});

const Described hseqr_description(erased::hseqr, hseqr<Complex>, hseqr_op, checked,
                                  {.summary = {.does = "Schur form of a Hessenberg matrix"},
                                   .operands = {"h", "w", optional("z")},
                                   .c = "jobz accumulate n h[n] w[n]:complex z[n] info"});

}  // namespace

constinit decltype(erased::hseqr) erased::hseqr{hseqr_description};

}  // namespace batchlas
