// A checked spmm call, and the kernels that take it.
#pragma once

#include "batchlas/any_csr.hh"
#include "ops/blas/gemm/call.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// One item of a sparse batch.
template <class T>
struct SparseItem {
  T* values;
  int64_t inc;
  const int32_t* offsets;
  const int32_t* columns;

  BATCHLAS_DEVICE SparseItem(const AnyCsr& a, int64_t item)
      : values(a.values.item<T>(item)),
        inc(a.values.inc),
        offsets(a.row_offsets.item<int32_t>(item)),
        columns(a.column_indices.item<int32_t>(item)) {}

  BATCHLAS_DEVICE T value(int32_t k) const { return gpu::load(values + k * inc); }
};

/// out = alpha a b + beta c, or the same with the transpose of a. A transpose of b is in its strides.
struct Spmm {
  AnyCsr a;
  AnyMatrix b;  ///< Has no rows if alpha is 0, and then `a` is not read.
  AnyMatrix c;
  AnyMatrix out;  ///< May be `c`.
  Coefficient alpha{1};
  Coefficient beta{};
  bool transposed = false;
  bool conjugate_a = false;
  bool conjugate_b = false;

  BATCHLAS_INLINE DType dtype() const { return out.dtype; }

  /// Where a row of an item starts.
  template <class T>
  BATCHLAS_DEVICE int32_t offset(const SparseItem<T>& item, int64_t row) const {
    return b.rows > 0 && row <= a.rows ? item.offsets[row] : 0;
  }

  /// Entry k of A, as the kernels multiply by it. They never conjugate b; if b is to be conjugated, they compute the
  /// conjugate of the sum.
  template <class T>
  BATCHLAS_DEVICE T factor(const SparseItem<T>& item, int32_t k) const {
    return gpu::conj_if(conjugate_a != conjugate_b, item.value(k));
  }

  /// Prefetches the entries of a small item. A block would otherwise stall on each of them in turn.
  template <class Block, class T>
  BATCHLAS_DEVICE void prefetch(const Block& block, const SparseItem<T>& item) const {
    if (b.rows == 0 || a.values.rows > 8192 || a.rows > 8192 || item.inc != 1) return;
    block.prefetch(item.offsets, static_cast<int>(4 * a.rows));
    block.prefetch(item.columns, static_cast<int>(4 * a.values.rows));
    block.prefetch(item.values, static_cast<int>(sizeof(T) * a.values.rows));
  }

  template <class T>
  BATCHLAS_DEVICE void finish(passes::Place at, T sum) const {
    const T product = alpha.as<T>() * gpu::conj_if(conjugate_b, sum);
    passes::put(out, at, beta.is_zero() ? product : gpu::add_product(product, beta.as<T>(), passes::get<T>(c, at)));
  }
};

select::GpuKernel<Spmm> spmm_gather, spmm_adaptive, spmm_staged, spmm_scatter, spmm_scatter_rows;

/// Writes the transpose of each item of `from`. A row of `to` has its entries in the order that they had in `from`.
Refusal transpose_sparse(const gpu::Stream& stream, const AnyCsr& from, const AnyCsr& to);

template <simd::Isa>
void spmm_strips(const Spmm& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
