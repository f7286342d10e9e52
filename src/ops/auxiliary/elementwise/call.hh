// A checked entrywise call, and the kernels that take it.
#pragma once

#include "batchlas/device/detail/scaling.hh"
#include "batchlas/gpu/entries.hh"
#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {

/// out = (alpha a) combined with (beta b), and then times each of `further`. Transposes are in the strides.
struct Map {
  AnyMatrix a;
  AnyMatrix b;  ///< Has the active sizes of `out`.
  AnyMatrix out;
  Combine combine = Combine::Add;
  Coefficient alpha{1};
  Coefficient beta{};
  bool reads_a = true;
  bool reads_b = false;
  bool conjugate = false;  ///< Of `a`.
  Portion portion = Portion::All;
  gpu::Parameter further[2] = {1, 1};

  BATCHLAS_INLINE DType dtype() const { return out.dtype; }
  BATCHLAS_INLINE bool ragged() const { return a.ragged() || out.ragged(); }
  BATCHLAS_INLINE int64_t rows_of(int64_t item) const { return least(a.rows_of(item), out.rows_of(item)); }
  BATCHLAS_INLINE int64_t cols_of(int64_t item) const { return least(a.cols_of(item), out.cols_of(item)); }

  /// The same call, with columns that run along the result's memory.
  BATCHLAS_INLINE Map by_columns() const {
    if (!out.lies_by_rows()) return *this;
    Map map = changed([](const AnyMatrix& x) { return x.transposed(); });
    if (portion != Portion::All) map.portion = portion == Portion::Lower ? Portion::Upper : Portion::Lower;
    return map;
  }

  /// As `by_columns`, and it also joins the columns into longer ones wherever the layouts allow.
  BATCHLAS_INLINE Map along_memory() const {
    Map map = by_columns();
    for (int pass = 0; pass < 2 && portion == Portion::All && !ragged(); ++pass) {
      if (gpu::columns_adjoin(map.a) && gpu::columns_adjoin(map.b) && gpu::columns_adjoin(map.out)) {
        map = map.changed([](const AnyMatrix& x) { return gpu::joined(x); });
      }
    }
    return map;
  }

 private:
  template <class Change>
  BATCHLAS_INLINE Map changed(const Change& change) const {
    Map map = *this;
    map.a = change(a);
    map.b = change(b);
    map.out = change(out);
    return map;
  }
};

select::GpuKernel<Map> map_strided, map_tiled;

template <simd::Isa>
void map_columns(const Map& call, const select::Knobs& knobs);

}  // namespace batchlas::ops
