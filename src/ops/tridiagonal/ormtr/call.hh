// A product with the Q of a reduction to tridiagonal, band or bidiagonal form. Its reflectors leave the first rows
// alone.
#pragma once

#include "batchlas/flags.hh"
#include "ops/qr/ormqr/call.hh"

namespace batchlas::ops {

struct Ormtr : Ormqr {
  int64_t shift = 1;           ///< The first row of `v` that a reflector touches.
  bool conjugate_tau = false;  ///< The reflectors are stored as conjugated rows, but their tau as it is.
};

/// The checks that every such op makes of C, and the flags that follow from its side. `order` is that of Q.
template <class Arguments>
Ormqr checked_sides(Arguments& arguments, int64_t order, const AnyMatrix& c, const auto& options) {
  const bool right = arguments.flag("side", options.side) == Side::Right;
  const Transpose trans = arguments.flag("trans", options.trans);
  const AnyMatrix out = arguments.updated("C", c, options.out, {right ? c.rows : order, right ? order : c.cols});
  return {.v = {},
          .tau = {},
          .c = right ? c.transposed() : c,
          .out = right ? out.transposed() : out,
          .adjoint = right != (trans != Transpose::NoTrans),
          .conjugate = is_complex(c.dtype) && right != (trans == Transpose::Trans)};
}

}  // namespace batchlas::ops
