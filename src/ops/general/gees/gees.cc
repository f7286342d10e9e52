#include "batchlas/ops/gees.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/general/gees/call.hh"
#include "ops/general/geev/families.hh"
#include "ops/general/hseqr/drivers.hh"

namespace batchlas {
namespace {

using ops::Gees;
using namespace descriptions;
using namespace select;

Gees checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& w, const AnyMatrix& z,
             const GeesOptions& options) {
  using enum Sort;
  arguments.lead("A", a);
  const runtime::Shape square{a.rows, a.rows};
  const bool vectors = arguments.flag("jobz", options.jobz, {Job::None, Job::Vectors}) == Job::Vectors;
  return {
      .a = ops::square(a),
      .t = arguments.updated("A", a, options.out, square),
      .w = arguments.output("w", w, {a.rows, 1, ops::complex_type(a.dtype)}),
      .z = vectors ? arguments.output("Z", z, square) : AnyMatrix{},
      .sort = arguments.flag("sort", options.sort, {None, LeftHalfPlane, RightHalfPlane, InsideCircle, OutsideCircle}),
      .count = arguments.optional_indices("count", options.count, 1),
      .info = arguments.info(options.info)};
}

ops::OnChip on_chip(const Gees& call) {
  return {.a = call.a, .w = call.w, .t = call.t, .z = call.z, .count = call.count, .info = call.info};
}

Refusal unsorted(const Gees& call) { return call.sorts() ? "it does not sort" : nullptr; }

const auto& gees_op = define_op<Gees>({
    .name = "gees",
    .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
    .key = [](const Gees& call) { return Key{call.dtype(), call.order(), call.a.batch}; },
    .families = ops::OnChipFamilies<Gees, on_chip, unsorted>::and_then({ops::blocked_gees(), ops::sorting_gees()}),
});

const Described gees_description(erased::gees, gees<Complex>, gees_op, checked,
                                 {.summary = {.does = "Schur form"},
                                  .operands = {"a", "w", optional("z")},
                                  .c = "jobz sort n a[n] w[n]:complex z[n] count info"});

}  // namespace

constinit decltype(erased::gees) erased::gees{gees_description};

}  // namespace batchlas
