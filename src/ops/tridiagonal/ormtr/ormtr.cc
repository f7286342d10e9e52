// The products with the factors of sytrd, sytrd_sy2sb and gebrd, each of which is that of a QR factorisation.
#include "batchlas/ops/ormtr.hh"

#include "batchlas/ops/ormbr.hh"
#include "batchlas/ops/ormtr_sy2sb.hh"
#include "ops/tridiagonal/ormtr/call.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace passes;
using namespace select;

Ormtr checked_square(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                     int64_t most, bool fewer, const auto& options) {
  arguments.lead("C", c);
  arguments.input("A", a, {a.rows, a.rows});
  Ormtr call{checked_sides(arguments, a.rows, c, options)};
  call.v = a;
  call.tau = arguments.input("tau", tau, {std::max<int64_t>(fewer ? std::min(tau.rows, most) : most, 0), 1});
  call.shift = a.rows - tau.rows;
  return call;
}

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

/// The upper triangle is the lower one of the conjugate matrix.
Ormtr checked_sy2sb(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                    const OrmtrSy2sbOptions& options) {
  Ormtr call = checked_square(arguments, a, c, tau, a.rows - 1, true, options);
  if (arguments.flag("uplo", options.uplo) == Uplo::Lower) return call;
  call.v = a.transposed();
  call.conjugate = is_complex(a.dtype) && !call.conjugate;
  return call;
}

Ormtr checked_ormbr(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                    const OrmbrOptions& options) {
  arguments.lead("C", c);
  arguments.input("A", a, {a.rows, a.cols});
  const bool rows = arguments.flag("vect", options.vect, {Vect::Q, Vect::P}) == Vect::P;
  Ormtr call{checked_sides(arguments, rows ? a.cols : a.rows, c, options)};
  call.v = rows ? a.transposed() : a;
  call.shift = rows == (a.rows >= a.cols) ? 1 : 0;
  call.tau = arguments.input("tau", tau, {std::min(a.rows, a.cols), 1});
  call.conjugate_tau = rows && is_complex(a.dtype);
  call.conjugate = call.conjugate != call.conjugate_tau;
  return call;
}

void apply_shifted(Context& context, const Ormtr& call, const Knobs& /*knobs*/) {
  const int64_t rows = call.order() - call.shift;
  const int64_t count = std::min(call.tau.rows, rows);
  const int64_t spared = count > 0 ? call.shift : call.order();
  if (call.c.data != call.out.data)
    run_pass(context, Move{call.c.block(0, 0, spared, call.c.cols), call.out.block(0, 0, spared, call.c.cols)});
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

Op<Ormtr>::Definition shifted_op(std::string name) {
  return {.name = std::move(name),
          .fields = {exact_key("type"), log_key("m", 2), log_key("columns"), log_key("batch")},
          .key = [](const Ormtr& call) { return Key{call.dtype(), call.order(), call.out.cols, call.out.batch}; },
          .families = {driver<Ormtr>("shifted", always, apply_shifted)}};
}

const auto& ormtr_op = define_op<Ormtr>(shifted_op("ormtr"));
const auto& ormtr_sy2sb_op = define_op<Ormtr>(shifted_op("ormtr_sy2sb"));
const auto& ormbr_op = define_op<Ormtr>(shifted_op("ormbr"));

}  // namespace

Event erased::ormtr(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                    const OrmtrOptions& options, Workspace workspace) {
  return submit(ormtr_op, queue, workspace, checked_ormtr, a, c, tau, options);
}

std::size_t erased::ormtr_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                                      const OrmtrOptions& options) {
  return buffer_size(ormtr_op, queue, checked_ormtr, a, c, tau, options);
}

Event erased::ormtr_sy2sb(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                          const OrmtrSy2sbOptions& options, Workspace workspace) {
  return submit(ormtr_sy2sb_op, queue, workspace, checked_sy2sb, a, c, tau, options);
}

std::size_t erased::ormtr_sy2sb_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                                            const OrmtrSy2sbOptions& options) {
  return buffer_size(ormtr_sy2sb_op, queue, checked_sy2sb, a, c, tau, options);
}

Event erased::ormbr(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                    const OrmbrOptions& options, Workspace workspace) {
  return submit(ormbr_op, queue, workspace, checked_ormbr, a, c, tau, options);
}

std::size_t erased::ormbr_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                                      const OrmbrOptions& options) {
  return buffer_size(ormbr_op, queue, checked_ormbr, a, c, tau, options);
}

}  // namespace batchlas
