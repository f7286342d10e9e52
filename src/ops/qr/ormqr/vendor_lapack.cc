#include "ops/qr/ormqr/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

AnyMatrix work_for(Context& context, const AnyMatrix& c) {
  return context.scratch(c.dtype, work_for_reflectors(c.cols), 1, workers(c.batch));
}

void apply(Context& context, const AnyMatrix& v, const AnyMatrix& tau, bool adjoint, const AnyMatrix& c) {
  const AnyMatrix work = work_for(context, c);
  const char trans = !adjoint ? 'N' : (is_complex(c.dtype) ? 'C' : 'T');
  for_each_item(context, "LAPACK ormqr", c, nullptr, [&](int64_t index, int64_t worker) {
    return dispatch<LAPACKE_sormqr_work, LAPACKE_dormqr_work, LAPACKE_cunmqr_work, LAPACKE_zunmqr_work>(
        c.dtype, LAPACK_COL_MAJOR, 'L', trans, c.rows, c.cols, v.cols, item(v, index), c.rows, item(tau, index),
        item(c, index), leading(c), item(work, worker), work.rows);
  });
}

void form(Context& context, const AnyMatrix& tau, const AnyMatrix& q) {
  const AnyMatrix work = work_for(context, q);
  for_each_item(context, "LAPACK orgqr", q, nullptr, [&](int64_t index, int64_t worker) {
    return dispatch<LAPACKE_sorgqr_work, LAPACKE_dorgqr_work, LAPACKE_cungqr_work, LAPACKE_zungqr_work>(
        q.dtype, LAPACK_COL_MAJOR, q.rows, q.cols, tau.rows, item(q, index), leading(q), item(tau, index),
        item(work, worker), work.rows);
  });
}

Refusal can_run(const Context& /*context*/, const Ormqr& call) {
  return reflectors_refusal(call.out.cols, {call.v, call.out});
}

void run(Context& context, const Ormqr& call) { ormqr<Library>(context, call, apply, form); }

const select::VendorRoutine<Ormqr> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
