// Products with the Q of sytrd. Below its first rows that is the Q of a QR factorisation, so ormqr does the work.
#include "batchlas/ops/ormtr.hh"

#include "descriptions/described.hh"
#include "ops/tridiagonal/ormtr/call.hh"
#include "ops/tridiagonal/ormtr/families.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

Ormtr checked_ormtr(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                    const OrmtrOptions& options) {
  Ormtr call = checked_square(arguments, a, c, tau, a.rows - 1, false, options);
  if (arguments.flag("uplo", options.uplo) == Uplo::Lower) return call;
  call.v = reversed(a);
  call.tau = reversed(tau);
  call.c = reversed(call.c, false);
  call.out = reversed(call.out, false);
  return call;
}

void apply_shifted(Context& context, const Ormtr& call, const Knobs& /*knobs*/) {
  const int64_t rows = call.order() - call.shift;
  const int64_t count = std::min(call.tau.rows, rows);
  const int64_t spared = count > 0 ? call.shift : call.order();
  if (call.c.data != call.out.data) {
    run_pass(context,
             Move{.from = call.c.block(0, 0, spared, call.c.cols), .to = call.out.block(0, 0, spared, call.c.cols)});
  }
  if (count <= 0) return;
  AnyMatrix tau = call.tau.block(0, 0, count, 1);
  if (call.conjugate_tau) {
    tau = scratch_like(context, tau);
    run_groups(context, CopyBand{.from = call.tau, .to = tau, .conjugate = true});
  }
  context.run(Ormqr{.v = call.v.block(spared, 0, rows, count),
                    .tau = tau,
                    .c = call.c.block(spared, 0, rows, call.c.cols),
                    .out = call.out.block(spared, 0, rows, call.c.cols),
                    .adjoint = call.adjoint,
                    .conjugate = call.conjugate});
}

const auto& ormtr_op = define_op<Ormtr>(shifted_op("ormtr"));

const Described ormtr_description(erased::ormtr, ormtr<Complex>, ormtr_op, checked_ormtr,
                                  {.summary = {.does = "Applies the Q of `sytrd`"},
                                   .operands = {input("a"), "c", input("tau")},
                                   .c = "side uplo trans m n a[on(side,m,n)] tau[on(side,m,n)-1] c[m,n]"});

}  // namespace

Op<Ormtr>::Definition ops::shifted_op(std::string name) {
  return {.name = std::move(name),
          .fields = {exact_key("type"), log_key("m", 2), log_key("columns"), log_key("batch")},
          .key = [](const Ormtr& call) { return Key{call.dtype(), call.order(), call.out.cols, call.out.batch}; },
          .families = {driver<Ormtr>("shifted", always, apply_shifted)}};
}

constinit decltype(erased::ormtr) erased::ormtr{ormtr_description};

}  // namespace batchlas
