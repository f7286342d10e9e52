// A checked geqrf call, and the kernels that take it.
#pragma once

#include "select/scratch_kernel.hh"

namespace batchlas::select {
class Context;
}

namespace batchlas::ops {

/// Lets a family skip the reflectors. One that does so writes R, and the thin Q if that is given, and sets `taken`.
struct QrShortcut {
  AnyMatrix q;
  bool taken = false;
};

/// Lets a family multiply further columns by Qᴴ as it goes. One that does so sets `taken`.
struct QrSides {
  AnyMatrix c;
  AnyMatrix out;  ///< May be `c`, and has the active rows of A.
  bool taken = false;
};

struct Geqrf {
  AnyMatrix a;
  AnyMatrix out;  ///< May be `a`.
  AnyMatrix tau;  ///< Has no active sizes.
  QrShortcut* shortcut = nullptr;
  QrSides* sides = nullptr;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE int64_t order() const { return a.rows > a.cols ? a.rows : a.cols; }
};

/// For a caller that has no use for the reflectors. It writes `tau`, R to the upper triangle of `out`, and the first
/// columns of Q to `q` if that is given. The rest of `out` is scratch.
void factor_explicitly(select::Context& context, Geqrf call, const AnyMatrix& q);

/// Factorises, and sets `sides.out` to Qᴴ `sides.c`.
void factor_and_reflect(select::Context& context, Geqrf call, QrSides sides);

/// The most columns that `geqrf_columns` takes.
inline constexpr int most_qr_columns = 128;
/// The most rows that any kernel takes, so that a row index plus a loop's step fits in 32 bits.
inline constexpr int most_qr_rows = 1 << 30;

select::GpuKernel<Geqrf> geqrf_registers, geqrf_team, geqrf_block, geqrf_streamed;
select::ScratchKernel<Geqrf> geqrf_panels;

template <simd::Isa>
void geqrf_lanes(const Geqrf& call, const select::Knobs& knobs);
template <simd::Isa>
void geqrf_columns(const Geqrf& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
