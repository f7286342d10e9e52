// Applies the reflectors that chasing the bulges has left.
#pragma once

#include "ops/tridiagonal/ormtr_sb2st/call.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// A thread takes a column of C. The k-th reflectors of all sweeps form one factor of Q, and each lies one row below
/// the last, so the rows that they touch slide through a window of registers.
struct ApplyChased {
  static constexpr const char* name = "apply chased reflectors";
  static constexpr int window = 32;

  BandProduct call;  ///< In place.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(call.out, call.out.cols); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t factors = (call.order() + call.kd - 2) / call.kd;
    for (int64_t done = 0; done < factors; ++done) {
      const int64_t first = 1 + (call.adjoint ? factors - 1 - done : done) * call.kd;
      call.kd <= window ? slide<T>(at.row, at.item, first) : one_by_one<T>(at.row, at.item, first);
    }
  }

 private:
  /// An entry of the reflector of `sweep` that starts in row `top`, where its tau is.
  template <class T>
  BATCHLAS_DEVICE T stored(int64_t item, int64_t sweep, int64_t row) const {
    return gpu::conj_if(call.conjugate, passes::get<T>(call.v, {row, sweep, item}));
  }

  /// `first` is where the reflector of sweep 0 starts. Entry w of the window is w rows behind the one that came last.
  template <class T>
  BATCHLAS_DEVICE void slide(int64_t col, int64_t item, int64_t first) const {
    using namespace device;
    const int64_t n = call.order();
    const int64_t way = call.adjoint ? 1 : -1;
    T x[window] = {};
    for (int64_t count = 0, lead = call.adjoint ? first : n - 1; count < n - first + window - 1; ++count, lead += way) {
      BATCHLAS_UNROLL
      for (int w = window - 1; w > 0; --w) x[w] = x[w - 1];
      x[0] = count < n - first ? passes::get<T>(call.out, {lead, col, item}) : T{};
      const int64_t top = call.adjoint ? lead - call.kd + 1 : lead;
      if (top >= first && top < n) {
        const auto rows = static_cast<unsigned>(min(call.kd, n - top));
        const auto entry = [&](int w) {
          const int i = call.adjoint ? static_cast<int>(call.kd) - 1 - w : w;
          return i != 0 && static_cast<unsigned>(i) < rows ? stored<T>(item, top - first, top + i)
                                                           : make<T>(i == 0 ? 1 : 0);
        };
        T sum{};
        BATCHLAS_UNROLL
        for (int w = 0; w < window; ++w) sum = add_product(sum, conj(entry(w)), x[w]);
        sum = sum * conj_if(call.adjoint, stored<T>(item, top - first, top));
        BATCHLAS_UNROLL
        for (int w = 0; w < window; ++w) x[w] = subtract_product(x[w], entry(w), sum);
      }
      if (count >= window - 1) passes::put(call.out, {lead - way * (window - 1), col, item}, x[window - 1]);
    }
  }

  template <class T>
  BATCHLAS_DEVICE void one_by_one(int64_t col, int64_t item, int64_t first) const {
    using namespace device;
    const int64_t n = call.order();
    for (int64_t done = 0; done < n - first; ++done) {
      const int64_t top = call.adjoint ? first + done : n - 1 - done;
      const auto entry = [&](int64_t row) { return row == top ? make<T>(1) : stored<T>(item, top - first, row); };
      T sum{};
      for (passes::Place at{top, col, item}; at.row < min(top + call.kd, n); ++at.row)
        sum = add_product(sum, conj(entry(at.row)), passes::get<T>(call.out, at));
      sum = sum * conj_if(call.adjoint, stored<T>(item, top - first, top));
      for (passes::Place at{top, col, item}; at.row < min(top + call.kd, n); ++at.row)
        passes::put(call.out, at, subtract_product(passes::get<T>(call.out, at), entry(at.row), sum));
    }
  }
};

}  // namespace batchlas::ops
