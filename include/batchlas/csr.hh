// Batches of sparse matrices in compressed rows.
#pragma once

#include "batchlas/csr_view.hh"
#include "batchlas/matrix.hh"

namespace batchlas {

namespace erased {

struct CsrStorage {
  AnyCsr view;
  Allocation values;
  Allocation row_offsets;
  Allocation column_indices;
};

/// A copy on `target`, in which shared arrays stay shared. Waits for both queues.
CsrStorage transfer(const Queue& source, const AnyCsr& a, const Queue& target);
/// As `transfer`, after the checks of `check_structure`.
CsrStorage checked_transfer(const Queue& source, const AnyCsr& a, const Queue& target);
CsrStorage convert(const Queue& queue, const AnyCsr& a, DType dtype);
CsrStorage to_csr(const Queue& queue, const AnyMatrix& a);
Storage to_dense(const Queue& queue, const AnyCsr& a);
CsrStorage random_hermitian(const Queue& queue, DType dtype, int64_t order, int64_t batch,
                            const SparseOptions& options);
std::ostream& print(std::ostream& stream, const Queue& queue, const AnyCsr& a);

}  // namespace erased

/// Sparse matrices on a queue's device, whose structure is known to be valid. Binds as a `CsrView`.
template <Scalar T>
class CsrMatrix : public CsrView<T> {
 public:
  CsrMatrix() = default;
  explicit CsrMatrix(erased::CsrStorage storage) : CsrView<T>(storage.view), storage_(std::move(storage)) {}
  CsrMatrix(CsrMatrix&& other) noexcept
      : CsrView<T>(std::exchange(other.view(), {})), storage_(std::move(other.storage_)) {}
  CsrMatrix& operator=(CsrMatrix&& other) noexcept {
    view() = std::exchange(other.view(), {});
    storage_ = std::move(other.storage_);
    return *this;
  }

  /// Checks a view of the host's memory as `check_structure` does, uploads it, and waits.
  static CsrMatrix from_host(const Queue& queue, const CsrView<const T>& view) {
    return CsrMatrix(erased::checked_transfer(detail::host_queue(), view.erased(), queue));
  }

  /// Each item has its own random pattern, with sorted columns and a full diagonal.
  static CsrMatrix RandomHermitian(const Queue& queue, int64_t order, int64_t batch = 1,
                                   const SparseOptions& options = {}) {
    return CsrMatrix(erased::random_hermitian(queue, dtype_of<T>, order, batch, options));
  }

  const Queue& queue() const { return storage_.values.queue(); }

  /// A copy on another queue, of any device. Waits for both.
  CsrMatrix to(const Queue& target) const { return CsrMatrix(erased::transfer(queue(), this->erased(), target)); }
  /// A copy whose arrays the host can read. Waits.
  CsrMatrix to_host() const { return to(detail::host_queue()); }
  CsrMatrix clone() const { return astype<T>(); }
  /// A copy rounded to `To`. A real type takes the real parts.
  template <Scalar To>
  CsrMatrix<To> astype() const {
    return CsrMatrix<To>(erased::convert(queue(), this->erased(), dtype_of<To>));
  }

  friend std::ostream& operator<<(std::ostream& stream, const CsrMatrix& a) {
    return erased::print(stream, a.batch() == 0 ? detail::host_queue() : a.queue(), a.erased());
  }

 private:
  CsrView<T>& view() { return *this; }

  erased::CsrStorage storage_;
};

/// The checked entry for structure from outside that is on the queue's device. Throws std::invalid_argument, naming
/// the item and the row, unless offsets start at 0, never fall and fit the capacity, and columns are in range. Waits.
template <Scalar T>
void check_structure(const Queue& queue, const CsrView<T>& a) {
  erased::checked_transfer(queue, a.erased(), detail::host_queue());
}

/// The entries of `a` that are not zero, with sorted columns. Waits.
template <Scalar T>
CsrMatrix<std::remove_const_t<T>> to_csr(const Queue& queue, MatrixView<T> a) {
  return CsrMatrix<std::remove_const_t<T>>(erased::to_csr(queue, a));
}

/// Checks the structure, and waits.
template <Scalar T>
Matrix<std::remove_const_t<T>> to_dense(const Queue& queue, const CsrView<T>& a) {
  return Matrix<std::remove_const_t<T>>(erased::to_dense(queue, a.erased()));
}

}  // namespace batchlas
