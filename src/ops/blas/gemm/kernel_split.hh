// The last pass of a product whose depth was split.
#pragma once

#include "ops/blas/gemm/call.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// Adds up the products of an item's pieces in a fixed order. A thread takes one entry.
struct AddPieces {
  static constexpr const char* name = "add pieces";

  AnyMatrix pieces;  ///< Packed, with those of an item together.
  AnyMatrix c;
  AnyMatrix out;
  Coefficient beta;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(out, pieces.stride); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place entry) const {
    constexpr int together = 16;
    const int64_t count = pieces.batch / out.batch;
    const T* const terms = pieces.item<T>(entry.item * count) + entry.row;
    T total{};
    for (int64_t first = 0; first < count; first += together) {
      T some{};
      BATCHLAS_UNROLL
      for (int k = 0; k < together; ++k) some = some + (first + k < count ? terms[(first + k) * pieces.stride] : T{});
      total = total + some;
    }
    const passes::Place at{entry.row % out.rows, entry.row / out.rows, entry.item};
    passes::put(out, at, beta.is_zero() ? total : gpu::add_product(total, beta.as<T>(), passes::get<T>(c, at)));
  }
};

}  // namespace batchlas::ops
