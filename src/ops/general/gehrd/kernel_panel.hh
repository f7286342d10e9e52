// The shared pass that reduces a panel to Hessenberg form.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "device/sum.hh"
#include "ops/general/hseqr/kernel_shared_pass.hh"

namespace batchlas::ops {

/// Reduces a panel as LAPACK's lahr2 does, in the rows below `first`. Its reflectors multiply to I − U Vᴴ, and Y is A
/// U. These three have only those rows. The driver updates the rest of A.
struct ReduceHessenbergPanel {
  static constexpr const char* name = "reduce Hessenberg panel";
  static constexpr int most_threads = panel_threads_at_most;
  static constexpr int widest = 32;

  AnyMatrix a;
  AnyMatrix tau;
  AnyMatrix v;
  AnyMatrix u;
  AnyMatrix y;
  AnyMatrix columns;  ///< Two for each block that may share an item.
  int first;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    const int64_t threads = a.rows <= 32 ? 32 : (a.rows <= 128 ? 128 : (a.rows <= 256 ? 256 : most_threads));
    return {a.dtype, a.batch, threads, v.cols * v.rows * (v.rows + 64) / 2,
            widest * size_of(a.dtype) + (threads + 32) * multiply_bytes_of_thread};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using namespace device;
    using passes::Packed;
    const int m = static_cast<int>(a.rows_of(item)) - first - 1;
    const auto below = Packed<T>::of(a, item).from(first + 1, first);
    const auto vs = Packed<T>::of(v, item);
    const auto us = Packed<T>::of(u, item);
    const auto ys = Packed<T>::of(y, item);
    T* const column = &Packed<T>::of(columns, item)(0, 2 * group.rank());
    T* const pending = column + columns.ld;
    T* const dots = group.template local_memory<T>();
    const auto dot = [&](int c) { return dots[c]; };

    for (int j = gpu::max(m, 0); j < v.cols; ++j) {
      for (int i = group.lane(); group.leads() && i < m; i += group.size()) vs(i, j) = us(i, j) = ys(i, j) = T{};
    }
    for (int j = 0; j < gpu::min<int>(v.cols, m + 1); ++j) {
      group.times(
          ys, m, j, [&](int c) { return conj(vs(j - 1, c)); }, [&](int i, T sum) { column[i] = below(i, j) - sum; });
      group.sync();
      group.adjoint_times(us, m, j, column, dots);
      group.sync();
      group.times(vs, m, j, dot, [&](int i, T sum) { column[i] = column[i] - sum; });
      if (j == m) {  // The last column of a ragged item, which the driver takes for part of the panel.
        group.meet();
        for (int i = group.lane(); group.leads() && i < m; i += group.size()) below(i, j) = column[i];
        return;
      }
      const Reflector<T> h = reflect(group, column, j, m);
      group.adjoint_times(vs.from(j, 0), m - j, j, column + j, dots);
      group.sync();
      if (group.leads()) {
        group.times(us, m, j, dot, [&](int i, T sum) {
          vs(i, j) = i < j ? T{} : column[i];
          us(i, j) = h.tau * (vs(i, j) - sum);
        });
      }
      group.times(ys, m, j, dot, [&](int i, T sum) { pending[i] = sum; });
      group.multiply(below.from(0, j + 1), m, m - j, column + j, dots + widest,
                     [&](int i, T sum) { ys(i, j) = h.tau * (sum - pending[i]); });
      group.meet();
      if (!group.leads()) continue;
      for (int i = group.lane(); i < m; i += group.size()) below(i, j) = i == j ? make<T>(h.beta) : column[i];
      if (group.lane() == 0) passes::put(tau, {first + j, 0, item}, h.tau);
    }
  }

 private:
  /// Turns the entries from `head` on into a Householder vector. A column has its own scale, so a block of tiny entries
  /// keeps its eigenvalues.
  template <class T, class Group>
  BATCHLAS_DEVICE static device::Reflector<T> reflect(Group& group, T* column, int head, int end) {
    using namespace device;
    using R = RealOf<T>;
    R largest = 0;
    for (int i = group.lane(); i < end; i += group.size()) largest = max(largest, i < head ? 0 : size1(column[i]));
    const UnitScale<R> unit(group.max(largest));
    const T alpha = column[head] * unit.factor;
    Sum<R> tail;
    for (int i = head + 1 + group.lane(); i < end; i += group.size()) tail.add(norm(column[i] * unit.factor));
    Reflector<T> reflector(alpha, group.sum(tail.total()));
    for (int i = head + group.lane(); i < end; i += group.size())
      column[i] = i == head ? make<T>(1) : column[i] * unit.factor * reflector.scale;
    group.sync();
    reflector.beta *= unit.inverse;
    return reflector;
  }
};

/// Writes H in its true scale, with the reflectors below it. An item that was not finite becomes NaN.
struct WriteHessenberg {
  static constexpr const char* name = "write Hessenberg form";

  AnyMatrix from;
  AnyMatrix to;
  AnyMatrix units;
  AnyMatrix tau;
  AnyMatrix q;
  bool keeps_reflectors;

  BATCHLAS_INLINE AnyMatrix extent() const { return to; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const int64_t n = from.rows_of(at.item);
    if (at.row >= n) return;
    const R unit = passes::get<R>(units, {0, 0, at.item});
    const bool failed = !passes::is_finite(unit);
    const T nan = gpu::make<T>(unit, unit);
    if (failed && at.col == 0 && at.row < tau.rows) passes::put(tau, at, nan);
    for (const int64_t end = gpu::min(at.col + passes::strip, n); at.col < end; ++at.col) {
      const T entry = passes::get<T>(from, at);
      passes::put(to, at, at.row <= at.col + 1 || failed ? entry * unit : (keeps_reflectors ? entry : T{}));
      if (failed && q.given()) passes::put(q, at, nan);
    }
  }
};

}  // namespace batchlas::ops
