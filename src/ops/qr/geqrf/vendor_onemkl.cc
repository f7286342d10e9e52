#include "ops/qr/geqrf/vendor.hh"
#include "vendor/onemkl.hh"

namespace batchlas::vendor::onemkl {
namespace {

void factor(Context& context, const AnyMatrix& a, const AnyMatrix& tau) {
  Library::run(context, Dither{.a = a});
  call_with_work<onemkl_geqrf>(context, "geqrf_batch", a.dtype, a, tau);
}

Refusal can_run(const Context& /*context*/, const Geqrf& call) {
  return call.a.empty() ? "it is empty" : refusal({call.out});
}

void run(Context& context, const Geqrf& call) { geqrf<Library>(context, call, /*sparingly=*/false, factor); }

const select::VendorRoutine<Geqrf> routine(Backend::SYCL, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::onemkl
