// A checked gebrd call, and the crew pass that reduces a panel.
#pragma once

#include "ops/sytrd/call.hh"

namespace batchlas::ops {

struct Gebrd {
  AnyMatrix a;
  AnyMatrix out;  ///< If not given, `a` is tall scratch that `Normalise` has filled, and is worked on in place.
  AnyMatrix d;
  AnyMatrix e;
  AnyMatrix tauq;
  AnyMatrix taup;

  BATCHLAS_INLINE DType dtype() const { return a.dtype; }
};

/// For scratch.
Refusal gebrd_in_registers(const gpu::Stream& stream, const Gebrd& call);

/// Reduces some rows and columns as LAPACK's labrd does, and leaves the update A − L Rᴴ of the rest to the driver. Each
/// reflector adds a column to both L and R.
struct ReduceGeneralPanel {
  static constexpr const char* name = "reduce general panel";
  static constexpr bool real_only = false;

  Gebrd call;
  AnyMatrix left;
  AnyMatrix right;
  int first;
  int count;

  BATCHLAS_INLINE passes::CrewNeeds needs() const {
    return {call.dtype(), call.a.batch, panel_threads(call.a.rows - first), count * call.a.rows * call.a.cols / 2,
            left.cols * size_of(call.dtype())};
  }

  template <class T, class Crew>
  BATCHLAS_DEVICE void run(Crew& crew, int64_t item) const {
    using namespace device;
    const auto m = static_cast<int>(call.a.rows_of(item));
    const auto n = static_cast<int>(call.a.cols_of(item));
    if (first >= n) return;
    const auto a = passes::Packed<T>::of(call.a, item);
    const auto l = passes::Packed<T>::of(left, item);
    const auto r = passes::Packed<T>::of(right, item);
    T* const dots = crew.template notes<T>();
    const auto record = [&](int k, const Reflector<T>& reflector, const AnyMatrix& betas, const AnyMatrix& taus) {
      if (crew.lane() != 0) return;
      passes::put(betas, {k, 0, item}, reflector.beta);
      passes::put(taus, {k, 0, item}, reflector.tau);
    };

    for (int k = first, done = 0; k < first + count; ++k, done += 2) {
      const int cols = n - k - 1;
      const Reflector<T> h = reflect(crew, &a(k, k), 1, false, m - k, l.from(k, 0), r.from(k, 0), done);
      record(k, h, call.d, call.tauq);
      if (cols == 0) {
        if (crew.lane() == 0) passes::put(call.taup, {k, 0, item}, T{});
        return;
      }
      T* const y = &r(k + 1, done);
      crew.adjoint_times(a.from(k, k + 1), m - k, cols, &l(k, done), y);
      crew.adjoint_times(l.from(k, 0), m - k, done, &l(k, done), dots);
      crew.sync();
      crew.times(
          r.from(k + 1, 0), cols, done, [&](int c) { return dots[c]; },
          [&](int j, T pending) { y[j] = h.tau * (y[j] - pending); });

      const Reflector<T> g = reflect(crew, &a(k, k + 1), a.ld, true, cols, r.from(k + 1, 0), l.from(k, 0), done + 1);
      record(k, g, call.e, call.taup);
      const T* const u = &r(k + 1, done + 1);
      T* const x = &l(k + 1, done + 1);
      crew.adjoint_times(r.from(k + 1, 0), cols, done + 1, u, dots);
      crew.times(
          a.from(k + 1, k + 1), m - k - 1, cols, [&](int j) { return u[j]; },
          [&](int i, T product) { x[i] = product; });
      crew.sync();
      crew.times(
          l.from(k + 1, 0), m - k - 1, done + 1, [&](int c) { return dots[c]; },
          [&](int i, T pending) { x[i] = g.tau * (x[i] - pending); });
      crew.sync();
    }
  }

 private:
  /// Brings a column of A, or the conjugate of a row, up to date by subtracting `own` times the first row of `other`.
  /// Its reflector then goes to column `done` of `own`, and replaces all but the first entry of the line.
  template <class T, class Crew>
  BATCHLAS_DEVICE static device::Reflector<T> reflect(Crew& crew, T* line, int64_t step, bool conjugate, int length,
                                                      passes::Packed<T> own, passes::Packed<T> other, int done) {
    using namespace device;
    T* const v = &own(0, done);
    RealOf<T> tail = 0;
    crew.times(
        own, length, done, [&](int c) { return conj(other(0, c)); },
        [&](int i, T update) {
          const T value = conj_if(conjugate, line[i * step]) - update;
          (i == 0 ? *line : v[i]) = value;
          tail += i > 0 ? norm(value) : 0;
        });
    tail = crew.sum(tail);
    const Reflector<T> reflector(*line, tail);
    for (int i = crew.lane(); i < length; i += crew.size()) {
      v[i] = i == 0 ? make<T>(1) : v[i] * reflector.scale;
      if (i > 0) line[i * step] = conj_if(conjugate, v[i]);
    }
    crew.sync();
    return reflector;
  }
};

}  // namespace batchlas::ops
