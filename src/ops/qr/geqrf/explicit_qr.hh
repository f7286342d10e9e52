// QR for a caller that has no use for the reflectors.
#pragma once

#include "ops/qr/geqrf/call.hh"
#include "select/context.hh"

namespace batchlas::ops {

/// Writes `tau`, R to the upper triangle of `out`, and the first columns of Q to `q` if that is given. The rest of
/// `out` is scratch.
void factor_explicitly(select::Context& context, Geqrf call, const AnyMatrix& q);

}  // namespace batchlas::ops
