#include "ops/qr/ormqr/vendor.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

void apply(Context& context, const AnyMatrix& v, const AnyMatrix& tau, bool adjoint, const AnyMatrix& c) {
  const cublasOperation_t trans = operation(adjoint ? Transpose::ConjTrans : Transpose::NoTrans, c.dtype);
  const int elements = work_elements(context, "ormqr_bufferSize", [&](auto handle, int* count) {
    return dispatch<cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize, cusolverDnCunmqr_bufferSize,
                    cusolverDnZunmqr_bufferSize>(c.dtype, handle, CUBLAS_SIDE_LEFT, trans, c.rows, c.cols, v.cols,
                                                 nullptr, leading(v), nullptr, nullptr, leading(c), count);
  });
  for_each_item(context, "ormqr", c.batch, work_size(c.dtype, elements), [&](const Solver& own, int64_t index) {
    return dispatch<cusolverDnSormqr, cusolverDnDormqr, cusolverDnCunmqr, cusolverDnZunmqr>(
        c.dtype, own.handle, CUBLAS_SIDE_LEFT, trans, c.rows, c.cols, v.cols, item(v, index), leading(v),
        item(tau, index), item(c, index), leading(c), own.work, elements, own.unread_info);
  });
}

void form(Context& context, const AnyMatrix& tau, const AnyMatrix& q) {
  const int elements = work_elements(context, "orgqr_bufferSize", [&](auto handle, int* count) {
    return dispatch<cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize, cusolverDnCungqr_bufferSize,
                    cusolverDnZungqr_bufferSize>(q.dtype, handle, q.rows, q.cols, tau.rows, nullptr, leading(q),
                                                 nullptr, count);
  });
  for_each_item(context, "orgqr", q.batch, work_size(q.dtype, elements), [&](const Solver& own, int64_t index) {
    return dispatch<cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr>(
        q.dtype, own.handle, q.rows, q.cols, tau.rows, item(q, index), leading(q), item(tau, index), own.work, elements,
        own.unread_info);
  });
}

/// The routines take a few hundred elements of workspace for each row and column, and count them in 32 bits.
constexpr int64_t longest_side = 1 << 21;

Refusal can_run(const Context& context, const ItemByItem<Ormqr>& call) {
  if (call.v.empty() || call.out.empty()) return "there is no reflector, or nothing to apply one to";
  if (std::max(call.out.rows, call.out.cols) > longest_side)
    return "its workspace has more elements than 32-bit sizes count";
  return solver_refusal(context, {call.tau, call.out}, {call.v});
}

void run(Context& context, const ItemByItem<Ormqr>& call) { ormqr<Library>(context, call, apply, form); }

const select::VendorRoutine<ItemByItem<Ormqr>> loop(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
