#include "batchlas/ops/geev.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/general/geev/call.hh"
#include "ops/general/geev/families.hh"
#include "ops/general/hseqr/drivers.hh"

namespace batchlas {
namespace {

using ops::Geev;
using namespace descriptions;
using namespace select;

Geev checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& w, const AnyMatrix& vl,
             const AnyMatrix& vr, const GeevOptions& options) {
  using enum Balance;
  arguments.lead("A", a);
  const DType complex = ops::complex_type(a.dtype);
  const auto vectors = [&](const char* flag, Job job, const char* name, const AnyMatrix& v) {
    const bool wanted = arguments.flag(flag, job, {Job::None, Job::Vectors}) == Job::Vectors;
    return wanted ? arguments.output(name, v, {a.rows, a.rows, complex}) : AnyMatrix{};
  };
  const Balance balance = arguments.flag("balance", options.balance, {None, Permute, Scale, Both});
  return {.a = ops::square(arguments.input("A", a, {a.rows, a.rows})),
          .w = arguments.output("w", w, {a.rows, 1, complex}),
          .left = vectors("jobvl", options.jobvl, "VL", vl),
          .right = vectors("jobvr", options.jobvr, "VR", vr),
          .permutes = balance == Permute || balance == Both,
          .scales = balance == Scale || balance == Both,
          .info = arguments.info(options.info)};
}

ops::OnChip on_chip(const Geev& call) {
  return {.a = call.a,
          .w = call.w,
          .left = call.left,
          .right = call.right,
          .permutes = call.permutes,
          .scales = call.scales,
          .info = call.info};
}

const auto& geev_op = define_op<Geev>({
    .name = "geev",
    .fields = {exact_key("type"), exact_key("vectors"), log_key("n", 3), log_key("batch")},
    .key =
        [](const Geev& call) {
          return Key{call.dtype(), KeyValue::whether(call.left.given() || call.right.given()), call.order(),
                     call.a.batch};
        },
    .families = ops::OnChipFamilies<Geev, on_chip>::and_then({ops::blocked_geev()}),
});

const Described geev_description(erased::geev, geev<Complex>, geev_op, checked,
                                 {.summary = {.does = "General eigenproblem"},
                                  .operands = {input("a"), "w", optional("vl"), optional("vr")},
                                  .c = "balance jobvl jobvr n a[n] w[n]:complex vl[n]:complex vr[n]:complex info"});

}  // namespace

constinit decltype(erased::geev) erased::geev{geev_description};

}  // namespace batchlas
