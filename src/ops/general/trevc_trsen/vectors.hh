// The eigenvectors of a Schur form in scratch, for trevc and for geev's driver.
#pragma once

#include "ops/general/geev/kernel_finish.hh"
#include "select/context.hh"

namespace batchlas::ops {

/// Finds the vectors of Z T Zᴴ on the side that `finish` names, and runs it with them as its `packed`.
/// `t` is scaled and finite, with zeros below it, and `z` need not be given.
void find_vectors(select::Context& context, const AnyMatrix& t, const AnyMatrix& z, FinishVectors finish);

}  // namespace batchlas::ops
