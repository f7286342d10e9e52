#include "ops/qr/gels/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

void solve(Context& context, const AnyMatrix& a, const AnyMatrix& b) {
  const AnyMatrix work = context.scratch(a.dtype, work_for_reflectors(a.cols + b.cols), 1, workers(a.batch));
  for_each_item(context, "LAPACK gels", a, nullptr, [&](int64_t index, int64_t worker) {
    return dispatch<LAPACKE_sgels_work, LAPACKE_dgels_work, LAPACKE_cgels_work, LAPACKE_zgels_work>(
        a.dtype, LAPACK_COL_MAJOR, 'N', a.rows, a.cols, b.cols, item(a, index), leading(a), item(b, index), leading(b),
        item(work, worker), work.rows);
  });
}

Refusal can_run(const Context& /*context*/, const Gels& call) {
  const Refusal refused = least_squares_refusal(call);
  return refused != nullptr ? refused : reflectors_refusal(call.tall.cols + call.x.cols, {call.tall, call.x});
}

void run(Context& context, const Gels& call) { gels<Library>(context, call, solve); }

const select::VendorRoutine<Gels> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
