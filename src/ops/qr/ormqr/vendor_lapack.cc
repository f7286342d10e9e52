#include <cmath>

#include "ops/qr/ormqr/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

AnyMatrix work_for(Context& context, const AnyMatrix& c) {
  return context.scratch(c.dtype, work_for_reflectors(c.cols), 1, workers(c.batch));
}

/// LAPACK skips a reflector whose tau is zero, which the native geqrf also gives a column that is not finite. This
/// copies an item's tau to the worker's room, with NaN for those columns.
void copy_tau(const AnyMatrix& v, const AnyMatrix& tau, int64_t index, const AnyMatrix& rooms, int64_t worker) {
  gpu::with_scalar(v.dtype, [&]<class T>(T) {
    const auto is_nan = [](T x) { return std::isnan(gpu::real(x)) || std::isnan(gpu::imag(x)); };
    for (int64_t k = 0; k < rooms.rows; ++k) {
      T value = gpu::load(gpu::address<T>(tau, {k, 0, index}));
      for (int64_t row = k + 1; gpu::norm(value) == 0 && row < v.rows; ++row) {
        if (const T entry = gpu::load(gpu::address<T>(v, {row, k, index})); is_nan(entry)) value = entry;
      }
      *gpu::address<T>(rooms, {k, 0, worker}) = value;
    }
  });
}

void apply(Context& context, const AnyMatrix& v, const AnyMatrix& tau, bool adjoint, const AnyMatrix& c) {
  const AnyMatrix work = work_for(context, c);
  const AnyMatrix taus = context.scratch(c.dtype, v.cols, 1, work.batch);
  const char trans = !adjoint ? 'N' : (is_complex(c.dtype) ? 'C' : 'T');
  for_each_item(context, "LAPACK ormqr", c, nullptr, [&](int64_t index, int64_t worker) {
    copy_tau(v, tau, index, taus, worker);
    return dispatch<LAPACKE_sormqr_work, LAPACKE_dormqr_work, LAPACKE_cunmqr_work, LAPACKE_zunmqr_work>(
        c.dtype, LAPACK_COL_MAJOR, 'L', trans, c.rows, c.cols, v.cols, item(v, index), c.rows, item(taus, worker),
        item(c, index), leading(c), item(work, worker), work.rows);
  });
}

void form(Context& context, const AnyMatrix& tau, const AnyMatrix& q) {
  const AnyMatrix work = work_for(context, q);
  const AnyMatrix taus = context.scratch(q.dtype, tau.rows, 1, work.batch);
  for_each_item(context, "LAPACK orgqr", q, nullptr, [&](int64_t index, int64_t worker) {
    copy_tau(q, tau, index, taus, worker);
    return dispatch<LAPACKE_sorgqr_work, LAPACKE_dorgqr_work, LAPACKE_cungqr_work, LAPACKE_zungqr_work>(
        q.dtype, LAPACK_COL_MAJOR, q.rows, q.cols, tau.rows, item(q, index), leading(q), item(taus, worker),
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
