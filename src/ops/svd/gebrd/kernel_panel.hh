// The group pass that reduces a panel to bidiagonal form.
#pragma once

#include "ops/svd/gebrd/call.hh"
#include "ops/tridiagonal/sytrd/kernel_panel.hh"

namespace batchlas::ops {

/// Reduces a panel as LAPACK's labrd does, and leaves the trailing update A − L Rᴴ to the driver. Each reflector adds a
/// column to both L and R. A step reads the trailing matrix from memory only once, because a column's product with the
/// left reflector gives that column's entry of the right reflector, up to a common factor.
struct ReduceGeneralPanel {
  static constexpr const char* name = "reduce general panel";
  static constexpr bool real_only = false;
  static constexpr bool reads_ahead = true;

  Gebrd call;
  AnyMatrix left;
  AnyMatrix right;
  int first;
  int count;

  /// Each team needs a vector of partial sums in local memory, so an item with few columns gets few teams.
  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    const int64_t m = call.a.rows;
    const int64_t threads = panel_threads(m - first);
    const int64_t size = size_of(call.dtype());
    return {call.dtype(),
            call.a.batch,
            threads < 32 * call.a.cols ? threads : 32 * call.a.cols,
            count * m * call.a.cols / 2,
            (left.cols + m) * size,
            m * size};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using namespace device;
    const auto m = static_cast<int>(call.a.rows_of(item));
    const auto n = static_cast<int>(call.a.cols_of(item));
    if (first >= n) return;
    const auto a = passes::Packed<T>::of(call.a, item);
    const auto l = passes::Packed<T>::of(left, item);
    const auto r = passes::Packed<T>::of(right, item);
    T* const dots = group.template local_memory<T>();
    T* const parts = dots + left.cols;
    const auto record = [&](int k, const Reflector<T>& reflector, const AnyMatrix& betas, const AnyMatrix& taus) {
      if (group.lane() != 0) return;
      passes::put(betas, {k, 0, item}, reflector.beta);
      passes::put(taus, {k, 0, item}, reflector.tau);
    };

    for (int k = first, done = 0; k < first + count; ++k, done += 2) {
      const int cols = n - k - 1;
      T* const v = &l(k, done);
      update(group, &a(k, k), 1, false, m - k, l.from(k, 0), r.from(k, 0), done, v);
      const Reflector<T> h = reflect(group, v, m - k, &a(k, k), 1, false);
      record(k, h, call.d, call.tauq);
      if (cols == 0) {
        if (group.lane() == 0) passes::put(call.taup, {k, 0, item}, T{});
        return;
      }
      T* const y = &r(k + 1, done);
      T* const u = &r(k + 1, done + 1);
      group.adjoint_times(l.from(k, 0), m - k, done, v, dots);
      update(group, &a(k, k + 1), a.ld, true, cols, r.from(k + 1, 0), l.from(k, 0), done, u);
      group.times(
          r.from(k + 1, 0), cols, done, [&](int c) { return dots[c]; }, [&](int j, T pending) { y[j] = pending; });
      group.sync();
      const auto entry_of_u = [&](int j, T product) {
        y[j] = h.tau * (product - y[j]);
        u[j] = u[j] - y[j];
        return j == 0 ? T{} : u[j];
      };
      group.fused_gemv_pair(a.from(k, k + 1), m - k, cols, v, entry_of_u, parts);
      group.sync();

      const Reflector<T> g = reflect(group, u, cols, &a(k, k + 1), a.ld, true);
      record(k, g, call.e, call.taup);
      T* const x = &l(k + 1, done + 1);
      group.adjoint_times(r.from(k + 1, 0), cols, done + 1, u, dots);
      group.sync();
      group.times(
          l.from(k + 1, 0), m - k - 1, done + 1, [&](int c) { return dots[c]; },
          [&](int i, T pending) {
            x[i] = g.tau * (a(k + 1 + i, k + 1) + g.scale * group.gather(parts, m - k, i + 1) - pending);
          });
      group.sync();
    }
  }

 private:
  /// Copies a column of A, or the conjugate of a row, to `to` with the panel's pending update applied: minus `own`
  /// times the conjugate of the first row of `other`.
  template <class T, class Group>
  BATCHLAS_DEVICE static void update(Group& group, const T* line, int64_t step, bool conjugate, int length,
                                     passes::Packed<T> own, passes::Packed<T> other, int done, T* to) {
    group.times(
        own, length, done, [&](int c) { return gpu::conj(other(0, c)); },
        [&](int i, T pending) { to[i] = gpu::conj_if(conjugate, line[i * step]) - pending; });
    group.sync();
  }

  /// Turns `v` into a Householder vector, and stores all but its first entry in the column or row that it came from.
  template <class T, class Group>
  BATCHLAS_DEVICE static device::Reflector<T> reflect(Group& group, T* v, int length, T* line, int64_t step,
                                                      bool conjugate) {
    using namespace device;
    const T head = v[0];
    Sum<RealOf<T>> tail;
    for (int i = group.lane(); i < length; i += group.size()) tail.add(i > 0 ? norm(v[i]) : 0);
    const Reflector<T> reflector(head, group.sum(tail.total()));
    for (int i = group.lane(); i < length; i += group.size()) {
      v[i] = i == 0 ? make<T>(1) : v[i] * reflector.scale;
      if (i > 0) line[i * step] = conj_if(conjugate, v[i]);
    }
    group.sync();
    return reflector;
  }
};

}  // namespace batchlas::ops
