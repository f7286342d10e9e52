#include "ops/lu/getrs/vendor.hh"
#include "vendor/onemkl.hh"

namespace batchlas::vendor::onemkl {
namespace {

void solve_cholesky(Context& context, const AnyMatrix& l, const AnyMatrix& b) {
  call_with_work<onemkl_potrs>(context, "potrs_batch", b.dtype, l, b);
}

void solve_lu(Context& context, Transpose trans, const AnyMatrix& lu, const int32_t* pivots, const AnyMatrix& b) {
  const AnyMatrix factors = lies_apart(lu) ? lu : scratch_like(context, lu);
  if (!lies_apart(lu)) transfer<Library>(context, {.from = lu, .to = factors});
  call_with_work<onemkl_getrs>(context, "getrs_batch", b.dtype, trans, factors, pivots,
                               wide_pivots(context, b.rows * b.batch), b);
}

Refusal can_run(const Context& /*context*/, const Solve& call) { return refusal({}, {call.factors}, {call.x}); }

void run(Context& context, const Solve& call) { solve<Library>(context, call, solve_cholesky, solve_lu); }

const select::VendorRoutine<Solve> routine(Backend::SYCL, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::onemkl
