// The norm and the condition number that come from singular values.
#pragma once

#include "select/context.hh"

namespace batchlas::ops {

/// Sets each of `results` to its item's largest singular value, or with `ratio` to that over the smallest.
void measure_spectrum(select::Context& context, const AnyMatrix& a, const AnyMatrix& results, bool ratio);

}  // namespace batchlas::ops
