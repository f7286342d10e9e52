// How the kernels of a sparse product read A and write the result.
#pragma once

#include "batchlas/gpu/hints.hh"
#include "ops/sparse/spmm/call.hh"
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

/// Where a row of an item starts.
template <class T>
BATCHLAS_DEVICE int32_t row_start(const Spmm& call, const SparseItem<T>& item, int64_t row) {
  return call.b.rows > 0 && row <= call.a.rows ? item.offsets[row] : 0;
}

/// Entry k of A, as the kernels multiply by it. They never conjugate b; if b is to be conjugated, they compute the
/// conjugate of the sum.
template <class T>
BATCHLAS_DEVICE T factor_at(const Spmm& call, const SparseItem<T>& item, int32_t k) {
  return gpu::conj_if(call.conjugate_a != call.conjugate_b, item.value(k));
}

/// Prefetches the entries of a small item. A block would otherwise stall on each of them in turn.
template <class Block, class T>
BATCHLAS_DEVICE void prefetch_item(const Spmm& call, const Block& block, const SparseItem<T>& item) {
  const AnyCsr& a = call.a;
  if (call.b.rows == 0 || a.values.rows > 8192 || a.rows > 8192 || item.inc != 1) return;
  block.prefetch(item.offsets, static_cast<int>(4 * a.rows));
  block.prefetch(item.columns, static_cast<int>(4 * a.values.rows));
  block.prefetch(item.values, static_cast<int>(sizeof(T) * a.values.rows));
}

/// Writes alpha times a sum of products, plus beta times the entry of c.
template <class T>
BATCHLAS_DEVICE void store_sum(const Spmm& call, passes::Place at, T sum) {
  const T product = call.alpha.as<T>() * gpu::conj_if(call.conjugate_b, sum);
  passes::put(call.out, at,
              call.beta.is_zero() ? product : gpu::add_product(product, call.beta.as<T>(), passes::get<T>(call.c, at)));
}

/// Starts to copy an entry to shared memory. A complex one may be aligned only as its parts are.
template <class Block, class T>
BATCHLAS_DEVICE void start_entry_copy(const Block& block, T* to, const T* from) {
  using R = gpu::RealOf<T>;
  BATCHLAS_UNROLL
  for (int part = 0; part < (gpu::is_complex_v<T> ? 2 : 1); ++part)
    block.template start_copy<sizeof(R)>(reinterpret_cast<R*>(to) + part, reinterpret_cast<const R*>(from) + part);
}

/// What `store_sum` does, for many rows of a few neighbouring columns.
template <class T>
class Results {
 public:
  BATCHLAS_DEVICE Results(const Spmm& call, int64_t col, int64_t item)
      : call_(call),
        out_(gpu::as_base(gpu::address<T>(call.out, {0, col, item}))),
        c_(gpu::as_base(gpu::address<T>(call.c, {0, col, item}))) {}

  template <int Size>
  BATCHLAS_DEVICE void store(int64_t row, int cols, T (&sums)[Size]) const {
    BATCHLAS_UNROLL
    for (T& sum : sums) sum = call_.alpha.as<T>() * gpu::conj_if(call_.conjugate_b, sum);
    if (!call_.beta.is_zero()) {
      const T* entry = c_ + row * call_.c.inc;
      BATCHLAS_UNROLL
      for (int j = 0; j < Size; ++j, entry += call_.c.ld) {
        if (j < cols) sums[j] = gpu::add_product(sums[j], call_.beta.as<T>(), gpu::load(entry));
      }
    }
    T* entry = out_ + row * call_.out.inc;
    BATCHLAS_UNROLL
    for (int j = 0; j < Size; ++j, entry += call_.out.ld) {
      if (j < cols) gpu::store(entry, sums[j]);
    }
  }

 private:
  const Spmm& call_;
  T* out_;
  const T* c_;
};

}  // namespace batchlas::ops
