// A view of a batch of sparse matrices in compressed rows.
#pragma once

#include <concepts>

#include "batchlas/any_csr.hh"
#include "batchlas/views.hh"

namespace batchlas {

/// Elements from one item to the next in each array. 0 shares an array among all items.
struct CsrStrides {
  int64_t values = 0;
  int64_t row_offsets = 0;
  int64_t column_indices = 0;
};

/// In each item, row i has the entries `row_offsets[i]` to `row_offsets[i + 1] - 1`, counted from the item's own
/// start, so every item has its own pattern and count. Each has room for `capacity` entries, and the rest is padding.
/// Columns count from 0 and may come in any order; repeats add. `T` may be const.
template <Scalar T>
class CsrView {
 public:
  CsrView() : CsrView(nullptr, nullptr, nullptr, 0, 0, 0, 0) {}
  CsrView(T* values, const int32_t* row_offsets, const int32_t* column_indices, int64_t rows, int64_t cols,
          int64_t capacity, int64_t batch = 1)
      : CsrView(values, row_offsets, column_indices, rows, cols, capacity, batch, {capacity, rows + 1, capacity}) {}
  CsrView(T* values, const int32_t* row_offsets, const int32_t* column_indices, int64_t rows, int64_t cols,
          int64_t capacity, int64_t batch, CsrStrides strides)
      : any_{rows, cols, VectorView<T>(values, capacity, batch, 1, strides.values),
             indices(row_offsets, rows + 1, batch, strides.row_offsets),
             indices(column_indices, capacity, batch, strides.column_indices)} {}
  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  CsrView(const CsrView<Mutable>& other) : any_(other.erased()) {
    any_.values.read_only = true;
  }

  int64_t rows() const { return any_.rows; }
  int64_t cols() const { return any_.cols; }
  int64_t capacity() const { return any_.values.rows; }
  int64_t batch() const { return any_.values.batch; }
  CsrStrides strides() const { return {any_.values.stride, any_.row_offsets.stride, any_.column_indices.stride}; }

  T* values(int64_t item = 0) const { return any_.values.item<T>(item); }
  const int32_t* row_offsets(int64_t item = 0) const { return any_.row_offsets.item<int32_t>(item); }
  const int32_t* column_indices(int64_t item = 0) const { return any_.column_indices.item<int32_t>(item); }

  /// `count` items from `first` on.
  CsrView items(int64_t first, int64_t count) const {
    detail::check_slice("items", first, count, batch());
    return {values(first), row_offsets(first), column_indices(first), rows(), cols(), capacity(), count, strides()};
  }
  CsrView batch_item(int64_t index) const { return items(index, 1); }

  const AnyCsr& erased() const { return any_; }

 protected:
  explicit CsrView(const AnyCsr& any) : any_(any) {}

 private:
  static AnyMatrix indices(const int32_t* data, int64_t size, int64_t batch, int64_t stride) {
    return {const_cast<int32_t*>(data), DType::I32, size, 1, batch, 1, size, stride, true};
  }

  AnyCsr any_;
};

/// A batch of dense or sparse matrices: a view or an owner.
template <class A>
concept Operator = requires(const A& a) {
  { a.erased() } -> std::convertible_to<AnyOperator>;
};

namespace detail {
template <class T>
std::remove_const_t<T> scalar_in(const MatrixView<T>&);
template <class T>
std::remove_const_t<T> scalar_in(const CsrView<T>&);
}  // namespace detail

template <Operator A>
using ScalarIn = decltype(detail::scalar_in(std::declval<const A&>()));

}  // namespace batchlas
