// An item's room in shared memory, for a team or a block.
#pragma once

#include "ops/general/geev/kernel_solve.hh"

namespace batchlas::device {

/// An odd number spreads both a row and a column over the banks. Eigenvectors need two spare rows.
BATCHLAS_INLINE int rows_in_room(const ops::OnChip& call) {
  return static_cast<int>(call.a.rows + (call.has_eigenvectors() ? 2 : 0)) | 1;
}

/// Schur vectors in global memory.
template <class T>
struct FarColumns : BalancingRoom<T>::Columns {
  static constexpr bool is_far = true;
};

template <class T, class Z>
struct SharedRoom : BalancingRoom<T> {
  using C = Complex<RealOf<T>>;

  /// Vector j lies in row j + 2 of `h`, below the Schur form. That of a real pair has its imaginary parts in the row
  /// above, which the pair's other lane does not need. Its last component is real, and would not fit there.
  struct Vector {
    typename BalancingRoom<T>::Columns row;
    int complex_end;

    BATCHLAS_DEVICE C get(int k) const {
      return {real(row(0, k)), k < complex_end ? real(row(-1, k)) : imag(row(0, k))};
    }
    BATCHLAS_DEVICE void set(int k, C value) const {
      row(0, k) = make<T>(value.re, value.im);
      if (k < complex_end) row(-1, k) = make<T>(value.im);
    }
  };

  Z z;

  BATCHLAS_DEVICE Vector vector(int j, bool paired) const { return {{&this->h(j + 2, 0), this->h.ld}, paired ? j : 0}; }
};

}  // namespace batchlas::device
