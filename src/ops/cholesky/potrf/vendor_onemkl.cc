#include "ops/cholesky/potrf/vendor.hh"
#include "vendor/onemkl.hh"

namespace batchlas::vendor::onemkl {
namespace {

void factor(Context& context, const AnyMatrix& a, Uplo uplo, int32_t* info) {
  call_with_work<onemkl_potrf>(context, "potrf_batch", a.dtype, uplo, a, info);
}

Refusal can_run(const Context& /*context*/, const Potrf& call) { return refusal({call.out}); }

void run(Context& context, const Potrf& call) { potrf_as_it_lies<Library>(context, call, factor); }

const select::VendorRoutine<Potrf> routine(Backend::SYCL, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::onemkl
