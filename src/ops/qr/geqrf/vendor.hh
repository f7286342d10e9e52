// geqrf around a vendor's routine.
#pragma once

#include "ops/qr/geqrf/call.hh"
#include "vendor/columns.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Geqrf;

/// `factor(context, a, tau)` works in place. `sparingly` is as in `ScaleColumns`, for a routine that scales its norms.
template <class Library>
void geqrf(Context& context, const Geqrf& call, bool sparingly, const auto& factor) {
  const int64_t chunk = Library::chunk_size(context, item_bytes(call.a));
  for_each_chunk(context, call.a.batch, chunk, [&](int64_t first, int64_t count) {
    const AnyMatrix out = call.out.items(first, count);
    const AnyMatrix a = itself_or_scratch(context, out);
    const AnyMatrix tau = scratch_like(context, call.tau.items(first, count));
    void* const units = context.scratch(real_type(a.dtype), a.cols, 1, count).data;
    transfer<Library>(context, {.from = call.a.items(first, count), .to = a});
    Library::run(context, ScaleColumns{.from = a, .to = a, .units = units, .sparingly = sparingly});
    factor(context, a, tau);
    Library::run(context, UnscaleColumns{.factors = a, .units = units});
    Library::run(context, SpreadNan{.factors = a, .tau = tau, .units = units});
    transfer<Library>(context, {.from = a, .to = out});
    transfer<Library>(context, {.from = tau, .to = call.tau.items(first, count)});
  });
}

}  // namespace batchlas::vendor
