#include "batchlas/ops/trsyl.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/general/trsyl/kernel_sylvester.hh"
#include "passes/run_in_room.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Trsyl checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
              const TrsylOptions& options) {
  arguments.lead("C", c);
  if (options.sign != 1 && options.sign != -1) runtime::reject("trsyl: sign is {}, but must be 1 or -1", options.sign);
  const AnyMatrix left = square(arguments.input("A", a, {c.rows, c.rows}));
  const AnyMatrix right = square(arguments.input("B", b, {c.cols, c.cols}));
  AnyMatrix sides = arguments.with_active_rows("C", c, left.active_rows);
  sides.active_cols = arguments.with_active_rows("C", c.transposed(), right.active_rows).active_rows;
  return {.a = left,
          .b = right,
          .c = sides,
          .x = arguments.updated("C", sides, options.out, {c.rows, c.cols}),
          .trans_a = arguments.flag("transA", options.transA),
          .trans_b = arguments.flag("transB", options.transB),
          .sign = static_cast<int>(options.sign),
          .discrete = options.discrete,
          .info = arguments.info(options.info)};
}

void by_tiles(Context& context, const Trsyl& call, const Knobs& /*knobs*/) {
  passes::run_in_room(context, SolveSylvester{call});
}

const auto& trsyl_op = define_op<Trsyl>({
    .name = "trsyl",
    .fields = {exact_key("type"), log_key("m"), log_key("n"), log_key("batch")},
    .key = [](const Trsyl& call) { return Key{call.dtype(), call.x.rows, call.x.cols, call.x.batch}; },
    .families = {ragged_too(driver<Trsyl>("tiles", passes::always, by_tiles))},
});

const Described trsyl_description(erased::trsyl, trsyl<Complex>, trsyl_op, checked,
                                  {.summary = {.does = "Sylvester equation with Schur forms"},
                                   .operands = {input("a"), input("b"), "c"},
                                   .c = "transA transB sign discrete m n a[m] b[n] c[m,n] info"});

}  // namespace

constinit decltype(erased::trsyl) erased::trsyl{trsyl_description};

}  // namespace batchlas
