// ormqr and orgqr around a vendor's routines.
#pragma once

#include "ops/qr/ormqr/call.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

using ops::Ormqr;

/// `apply(context, v, tau, adjoint, c)` overwrites `c`, and gets a copy of the reflectors, as LAPACK writes to them
/// while it works. `form(context, tau, q)` finds the reflectors in the first columns of `q`.
template <class Library>
void ormqr(Context& context, const Ormqr& call, const auto& apply, const auto& form) {
  const int64_t chunk = Library::chunk_size(context, item_bytes(call.v) + item_bytes(call.out));
  for_each_chunk(context, call.out.batch, chunk, [&](int64_t first, int64_t count) {
    const AnyMatrix out = call.out.items(first, count);
    const AnyMatrix given = call.v.items(first, count);
    const AnyMatrix c = itself_or_scratch(context, out);
    const AnyMatrix v = call.c.given() ? scratch_like(context, given) : c.block(0, 0, given.rows, given.cols);
    const AnyMatrix tau = column_major<Library>(context, call.tau.items(first, count));
    transfer<Library>(context, {.from = given, .to = v});
    if (call.c.given()) {
      transfer<Library>(context, {.from = call.c.items(first, count), .to = c, .conjugate = call.conjugate});
      apply(context, v, tau, call.adjoint, c);
    } else {
      form(context, tau.block(0, 0, v.cols, 1), c);
    }
    transfer<Library>(context, {.from = c, .to = out, .conjugate = call.conjugate});
  });
}

}  // namespace batchlas::vendor
