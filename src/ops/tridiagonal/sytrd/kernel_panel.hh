// The passes that reduce a panel to tridiagonal form, and write the result.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "device/sum.hh"
#include "ops/tridiagonal/sytrd/call.hh"
#include "passes/group_pass.hh"

namespace batchlas::ops {

/// The threads that keep the memory busy while a group reduces a matrix of this many rows.
BATCHLAS_INLINE int64_t panel_threads(int64_t rows) {
  return rows <= 64 ? 64 : (rows <= 160 ? 128 : (rows <= 320 ? 256 : 512));
}

/// Reduces a panel as LAPACK's latrd does, and leaves the trailing update A − V Wᴴ − W Vᴴ to the driver. The columns of
/// V and W alternate in `panel`, so that one product serves both.
struct ReduceHermitianPanel {
  static constexpr const char* name = "reduce Hermitian panel";
  static constexpr bool real_only = false;
  static constexpr bool reads_ahead = true;  ///< So its threads need more registers.

  Sytrd call;
  AnyMatrix panel;
  int count;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    const int64_t n = call.a.rows;
    const int64_t size = size_of(call.dtype());
    return {call.dtype(), call.a.batch, panel_threads(n), count * n * n / 4, (2 * n + panel.cols) * size, n * size};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using namespace device;
    using R = RealOf<T>;
    const auto n = static_cast<int>(call.a.rows_of(item));
    if (n == 0) return;
    const auto a = passes::Packed<T>::of(call.a, item);
    const auto p = passes::Packed<T>::of(panel, item);
    T* const diagonal = group.template local_memory<T>();
    T* const dots = diagonal + n;
    T* const parts = dots + panel.cols;
    for (int i = group.lane(); i < n; i += group.size()) diagonal[i] = make<T>(real(a(i, i)));
    group.sync();

    for (int k = 0, done = 0; k < count; ++k, done += 2) {
      T* const column = &a(k, k);
      Sum<R> squares;
      group.times(
          p.from(k, 0), n - k, done, [&](int c) { return conj(p(k, c ^ 1)); },
          [&](int i, T update) {
            const T value = column[i] = column[i] - update;
            squares.add(i > 1 ? norm(value) : 0);
          });
      const R tail = group.sum(squares.total());
      if (group.lane() == 0) passes::put(call.d, {k, 0, item}, real(column[0]));
      if (k + 1 == n) return;
      const Reflector<T> reflector(column[1], tail);
      if (group.lane() == 0) {
        passes::put(call.e, {k, 0, item}, reflector.beta);
        passes::put(call.tau, {k, 0, item}, reflector.tau);
      }
      const int rows = n - k - 1;
      T* const v = &p(k + 1, done);
      T* const w = &p(k + 1, done + 1);
      for (int i = group.lane(); i < rows; i += group.size()) {
        v[i] = i == 0 ? make<T>(1) : (column[i + 1] = column[i + 1] * reflector.scale);
      }
      group.sync();

      group.hermitian_times(a, k + 1, n, &p(0, done), parts);
      group.adjoint_times(p.from(k + 1, 0), rows, done, v, dots);
      group.sync();
      Sum<R> form;
      group.times(
          p.from(k + 1, 0), rows, done, [&](int c) { return dots[c ^ 1]; },
          [&](int i, T pending) {
            const T product = w[i] = group.gather(parts, n, k + 1 + i) + v[i] * real(diagonal[k + 1 + i]) - pending;
            form.add(real(conj(v[i]) * product));
          });
      const R correction = R(0.5) * norm(reflector.tau) * group.sum(form.total());
      for (int i = group.lane(); i < rows; i += group.size()) w[i] = reflector.tau * w[i] - v[i] * correction;
      group.sync();
    }
  }
};

/// Writes the diagonal and its neighbours from scaled scratch: to the results, and into the matrix as LAPACK does.
struct WriteDiagonals {
  static constexpr const char* name = "write diagonals";

  AnyMatrix units;
  AnyMatrix d;  ///< Updated in place, as is `e`.
  AnyMatrix e;
  AnyMatrix a;  ///< Takes `e` below its diagonal.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(a, d.rows); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const auto write = [&](const AnyMatrix& vector, int64_t below) {
      const R value = passes::get<R>(vector, at) * passes::get<R>(units, {0, 0, at.item});
      passes::put(vector, at, value);
      passes::put(a, {at.row + below, at.row, at.item}, gpu::make<T>(value));
    };
    write(d, 0);
    if (at.row < e.rows) write(e, 1);
  }
};

}  // namespace batchlas::ops
