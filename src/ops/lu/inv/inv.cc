// The inverse is the solution of a system whose right-hand sides are the identity.
#include "batchlas/ops/inv.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/lu/gesv/families.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Gesv checked_inverse(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const InvOptions& options) {
  arguments.lead("A", a);
  const AnyMatrix matrix = square(arguments.input("A", a, {a.rows, a.rows}));
  const AnyMatrix x = arguments.with_active_rows("C", square(c), matrix.active_rows);
  return {.a = matrix,
          .b = {},
          .x = square(arguments.output("C", x, {a.rows, a.rows})),
          .in_place = false,
          .info = arguments.info(options.info)};
}

const auto& inv_op = define_op<Gesv, Inv>({
    .name = "inv",
    .fields = {exact_key("type"), log_key("n", 3), log_key("batch")},
    .key = [](const Gesv& call) { return Key{call.dtype(), call.order(), call.a.batch}; },
    .families = gesv_families(/*inverts=*/true),
});

const Described inv_description(erased::inv, inv<Complex>, inv_op, checked_inverse,
                                {.summary = {.does = "Inverse", .cuda = "`getrsBatched`", .cpu = "`getrs`"},
                                 .operands = {input("a"), "c"},
                                 .c = "n a[n] c[n] info"});

}  // namespace

constinit decltype(erased::inv) erased::inv{inv_description};

}  // namespace batchlas
