#include "ops/blas/trsm/vendor.hh"
#include "vendor/onemkl.hh"

namespace batchlas::vendor::onemkl {
namespace {

void solve(Context& context, const Trsm& system, const TrsmOperands& given) {
  call<onemkl_trsm>(context, "trsm_batch", given.side, given.uplo, system.unit, value_of(system.alpha), given.a.stored,
                    given.a.trans, given.b);
}

Refusal can_run(const Context& /*context*/, const Trsm& call) {
  return call.alpha.is_zero() ? nullptr : refusal({call.x}, {call.a});
}

void run(Context& context, const Trsm& call) { trsm<Library>(context, call, /*only_left=*/false, solve); }

const select::VendorRoutine<Trsm> routine(Backend::SYCL, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::onemkl
