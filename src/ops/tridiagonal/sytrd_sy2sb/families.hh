// What the two stages of the reduction to tridiagonal form, and the product with the second's Q, share.
#pragma once

#include "passes/drivers.hh"

namespace batchlas::ops {

/// The square matrix whose lower diagonals are the rows of `band`.
inline AnyMatrix as_square(const AnyMatrix& band) {
  AnyMatrix square = band;
  square.rows = band.cols;
  square.ld -= band.inc;
  square.any_strides = true;
  return square;
}

template <class Call>
typename select::Op<Call>::Definition stage_op(const char* name, const char* family,
                                               void (*run)(select::Context&, const Call&, const select::Knobs&)) {
  return {.name = name,
          .fields = {select::exact_key("type"), select::log_key("kd")},
          .key = [](const Call& call) { return select::Key{call.dtype(), call.kd}; },
          .families = {select::driver<Call>(family, passes::always, run)}};
}

}  // namespace batchlas::ops
