// A checked gesvd call, and the kernels that take it.
#pragma once

#include "ops/svd/pinv/call.hh"
#include "passes/group_pass.hh"
#include "select/kernel.hh"

namespace batchlas::select {
class Context;
}

namespace batchlas::ops {

/// A is `unitary` times `positive`, or `on_left` the other way round.
struct PolarFactors {
  AnyMatrix unitary{};
  AnyMatrix positive{};
  bool on_left = false;
};

/// Every route decomposes A if it is tall, and else its adjoint. The active sizes of an item's results follow from
/// those of A.
struct Gesvd {
  AnyMatrix a;
  AnyMatrix s;
  AnyMatrix u{};  ///< Need not be given, and nor need `v`.
  AnyMatrix v{};  ///< The transpose of Vh.
  bool all_u = false;
  bool all_v = false;
  AnyMatrix loan{};  ///< For the `Spectrum` of one item that is not wide, and is whole or empty. It holds `u` and `v`.
  int32_t* info = nullptr;  ///< May be null.
  /// If not null: the values of an item are its `s` times 2 to this power, and `s` is far from the type's limits.
  int32_t* shifts = nullptr;
  bool relative = true;  ///< Small values that the entries determine well are to be found so.
  /// Products of the vectors, of which at most one is given, and only where `forms_products` allows it.
  PolarFactors polar{};
  Truncation inverse{};  ///< Its X takes the pseudoinverse.

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
  BATCHLAS_INLINE bool wide() const { return a.rows < a.cols; }
  BATCHLAS_INLINE int64_t long_side() const { return wide() ? a.cols : a.rows; }
  BATCHLAS_INLINE int64_t short_side() const { return wide() ? a.rows : a.cols; }
  BATCHLAS_INLINE bool vectors() const { return u.given() || v.given(); }
  BATCHLAS_INLINE bool products() const { return polar.unitary.given() || inverse.x.given(); }

  /// Whether the tall matrix's left vectors, or its right ones, are needed. In a ragged batch either may be U.
  BATCHLAS_INLINE bool wants_left() const { return products() || (a.ragged() ? vectors() : (wide() ? v : u).given()); }
  BATCHLAS_INLINE bool wants_right() const { return products() || (a.ragged() ? vectors() : (wide() ? u : v).given()); }
  BATCHLAS_INLINE int64_t left_cols() const { return (wide() ? all_v : all_u) ? long_side() : short_side(); }
};

/// Whether the call may be run with its products, which the kernel then forms while the vectors are on chip.
bool forms_products(const select::Context& context, const Gesvd& call);

struct SortSides {
  static constexpr const char* name = "sort sides";

  AnyMatrix a;
  int32_t* longer;
  int32_t* shorter;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(a); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    longer[at.item] = static_cast<int32_t>(gpu::max(a.rows_of(at.item), a.cols_of(at.item)));
    shorter[at.item] = static_cast<int32_t>(gpu::min(a.rows_of(at.item), a.cols_of(at.item)));
  }
};

select::GpuKernel<Gesvd> gesvd_thread, gesvd_jacobi, gesvd_bidiagonal;

template <simd::Isa>
void gesvd_lanes_jacobi(const Gesvd& call, const select::Knobs& knobs);
template <simd::Isa>
void gesvd_lanes_bidiagonal(const Gesvd& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
