// The reduction of a band by Householder reflectors (Lang, 1993). Sweep j clears column j.
// Each of its reflectors makes a bulge below the band, whose first column the next one clears.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "device/sum.hh"
#include "ops/tridiagonal/sytrd_sb2st/call.hh"
#include "ops/tridiagonal/sytrd_sy2sb/call.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

struct ChaseBulges {
  static constexpr const char* name = "chase bulges";
  static constexpr bool real_only = false;

  FromBand call;  ///< Its `a` is scaled scratch with room for 2 `kd` diagonals.
  passes::Scales scales;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {call.dtype(), call.a.batch, 3 * call.kd, 6 * call.kd * call.a.rows * call.a.rows,
            2 * call.kd * size_of(call.dtype())};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const auto n = static_cast<int>(call.a.rows);
    const auto kd = static_cast<int>(call.kd);
    const auto a = passes::Packed<T>::of(call.a, item);
    T* const v = group.template local_memory<T>();
    for (int sweep = 0; sweep + 1 < n; ++sweep) {
      for (int top = sweep + 1, col = sweep; top < n; col = top, top += kd) {
        const int rows = gpu::min(kd, n - top);
        T* const column = &a(top, col);
        gpu::RealOf<T> tail = 0;
        for (int i = 1 + group.lane(); i < rows; i += group.size()) tail += gpu::norm(column[i]);
        tail = group.sum(tail);
        const device::Reflector<T> reflector(column[0], tail);
        for (int i = group.lane(); i < rows; i += group.size()) {
          v[i] = i == 0 ? gpu::make<T>(1) : column[i] * reflector.scale;
          if (call.reflectors.given())
            passes::put(call.reflectors, {top + i, sweep, item}, i == 0 ? reflector.tau : v[i]);
        }
        group.sync();
        for (int i = group.lane(); i < rows; i += group.size()) column[i] = gpu::make<T>(i == 0 ? reflector.beta : 0);
        reflect(group, a.from(top, top), rows, top - col - 1, gpu::min(kd, n - top - rows), reflector.tau, v, v + kd);
      }
    }
    const auto unit = scales.unit<gpu::RealOf<T>>(item);
    for (int i = group.lane(); i < n; i += group.size()) {
      passes::put(call.d, {i, 0, item}, gpu::real(a(i, i)) * unit);
      if (i + 1 < n) passes::put(call.e, {i, 0, item}, gpu::real(a(i + 1, i)) * unit);
    }
  }

 private:
  /// Applies a reflector to both sides of a diagonal block, to the `before` columns on its left and to the `after`
  /// rows below it. A thread takes a whole line of one of the three.
  template <class T, class Group>
  BATCHLAS_DEVICE static void reflect(Group& group, passes::Packed<T> a, int rows, int before, int after, T tau,
                                      const T* v, T* y) {
    using namespace device;
    Sum<RealOf<T>> form;
    for (int line = group.lane(); line < rows + before + after; line += group.size()) {
      T sum{};
      if (line < rows) {
        BATCHLAS_UNROLL_BY(8)
        for (int j = 0; j < rows; ++j)
          sum = add_product(sum, conj_if(j > line, a(max(line, j), min(line, j))), choose(j == line, T{}, v[j]));
        // The diagonal term is added last. Many small terms that were added after it could all round the same way.
        y[line] = sum + v[line] * real(a(line, line));
        form.add(real(conj(v[line]) * y[line]));
        continue;
      }
      // Applying the adjoint reflector to a column from the left is the same as applying the reflector to its conjugate
      // from the right.
      const bool left = line >= rows + after;
      T* const entries = left ? &a(0, rows + after - line - 1) : &a(line, 0);
      const int64_t step = left ? 1 : a.ld;
      BATCHLAS_UNROLL_BY(8)
      for (int j = 0; j < rows; ++j) sum = add_product(sum, entries[j * step], conj_if(left, v[j]));
      sum = sum * conj_if(left, tau);
      BATCHLAS_UNROLL_BY(8)
      for (int j = 0; j < rows; ++j) entries[j * step] = subtract_product(entries[j * step], sum, conj_if(!left, v[j]));
    }
    const RealOf<T> correction = RealOf<T>(0.5) * norm(tau) * group.sum(form.total());
    passes::each_entry(group, rows, rows, 0, rows, [&](int64_t i, int64_t j) {
      T& entry = a(static_cast<int>(i), static_cast<int>(j));
      const T value =
          entry - v[i] * conj(tau * y[j] - v[j] * correction) - (tau * y[i] - v[i] * correction) * conj(v[j]);
      entry = i == j ? make<T>(real(value)) : value;
    });
    group.sync();
  }
};

}  // namespace batchlas::ops
