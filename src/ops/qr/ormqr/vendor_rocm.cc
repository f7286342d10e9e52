// rocSOLVER has no batched form of these routines.
#include "ops/qr/ormqr/vendor.hh"
#include "vendor/rocm.hh"

namespace batchlas::vendor::rocm {
namespace {

/// The routines do not take tau as const, and the caller's may be read-only or shared by several items.
AnyMatrix copy_of(Context& context, const AnyMatrix& tau) {
  const AnyMatrix copy = scratch_like(context, tau);
  transfer<Library>(context, {.from = tau, .to = copy});
  return copy;
}

void apply(Context& context, const AnyMatrix& v, const AnyMatrix& tau, bool adjoint, const AnyMatrix& c) {
  const rocblas_operation trans = operation(adjoint ? Transpose::ConjTrans : Transpose::NoTrans, c.dtype);
  const AnyMatrix own_tau = copy_of(context, tau);
  for_each_item(context, "ormqr", c.batch, [&](rocblas_handle handle, int64_t index) {
    return dispatch<rocsolver_sormqr, rocsolver_dormqr, rocsolver_cunmqr, rocsolver_zunmqr>(
        c.dtype, handle, rocblas_side_left, trans, c.rows, c.cols, v.cols, item(v, index), leading(v),
        item(own_tau, index), item(c, index), leading(c));
  });
}

void form(Context& context, const AnyMatrix& tau, const AnyMatrix& q) {
  const AnyMatrix own_tau = copy_of(context, tau);
  for_each_item(context, "orgqr", q.batch, [&](rocblas_handle handle, int64_t index) {
    return dispatch<rocsolver_sorgqr, rocsolver_dorgqr, rocsolver_cungqr, rocsolver_zungqr>(
        q.dtype, handle, q.rows, q.cols, tau.rows, item(q, index), leading(q), item(own_tau, index));
  });
}

Refusal can_run(const Context& context, const ItemByItem<Ormqr>& call) {
  if (call.v.empty() || call.out.empty()) return "there is no reflector, or nothing to apply one to";
  return solver_refusal(context, {call.tau, call.out}, {call.v});
}

void run(Context& context, const ItemByItem<Ormqr>& call) { ormqr<Library>(context, call, apply, form); }

const select::VendorRoutine<ItemByItem<Ormqr>> loop(backend, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::rocm
