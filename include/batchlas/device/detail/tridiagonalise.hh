// Householder reduction of a Hermitian matrix in shared memory to real tridiagonal form, and its Q. Each lane of a team
// owns some rows, so a product with a vector needs no reduction. One pass over the columns applies a step's update
// and forms the next step's product.
#pragma once

#include "batchlas/device/detail/owned_rows.hh"
#include "batchlas/device/detail/reflector.hh"

namespace batchlas::device {

/// A diagonal entry of a tridiagonal matrix, and the one below it.
template <class R>
struct alignas(2 * sizeof(R)) Band {
  R d;
  R e;
};

/// Calls `visit(row, col)` for this lane's share of a lower triangle.
template <class Visit>
BATCHLAS_DEVICE void for_lower_triangle(const gpu::Lanes& team, int n, const Visit& visit) {
  BATCHLAS_ROLLED
  for (int row = team.lane(); row < n; row += team.size()) {
    BATCHLAS_ROLLED
    for (int col = 0; col <= row; ++col) visit(row, col);
  }
}

/// Scales the lower triangle of an item, times `sign`, and mirrors it. One that is not finite or not `present` becomes
/// zero.
template <class T>
struct ScaledHermitian {
  using R = RealOf<T>;
  bool finite;
  R unit;  ///< What undoes the scaling.

  BATCHLAS_DEVICE ScaledHermitian(const gpu::Lanes& team, LocalMatrix<T> a, int n, bool present, bool conjugate,
                                  R sign = 1) {
    const auto entry = [&](int row, int col) { return make<T>(real(a(row, col)), row == col ? 0 : imag(a(row, col))); };
    Magnitude<R> magnitude;
    if (present) for_lower_triangle(team, n, [&](int row, int col) { magnitude.see(entry(row, col)); });
    const R largest = team.max(magnitude.finite() ? magnitude.largest : Constants<R>::infinity);
    const UnitScale<R> scale(largest);
    finite = largest < Constants<R>::infinity;
    unit = scale.inverse;
    for_lower_triangle(team, n, [&](int row, int col) {
      const T value = choose(finite && largest > 0, conj_if(conjugate, entry(row, col)) * (sign * scale.factor), T{});
      a(row, col) = value;
      a(col, row) = conj(value);
    });
    team.sync();
  }
};

template <class T, int Chunks>
class Tridiagonalisation {
 public:
  using R = RealOf<T>;
  using Rows = OwnedRows<T, Chunks>;
  using Column = typename Rows::Column;

  /// `a` holds both triangles, scaled by `UnitScale`. `w` is scratch of one column's size, and `tau` has n elements.
  BATCHLAS_DEVICE Tridiagonalisation(const gpu::Lanes& team, LocalMatrix<T> a, int n, LocalMatrix<T> w,
                                     LocalMatrix<T> tau)
      : team_(team), rows_(team, n), a_(a), w_(w), tau_(tau), n_(n) {}

  /// Leaves reflector k in column k, and returns the largest entry of the tridiagonal matrix.
  BATCHLAS_DEVICE R reduce(LocalMatrix<Band<R>> bands) const {
    Update update{{}, {}, w_};
    if (rows_.any()) rows_.store(update.w, w_);
    team_.sync();
    R largest = 0;
    BATCHLAS_ROLLED
    for (int k = 0; k < n_; ++k) {
      Column x{};
      if (rows_.any()) {
        x = updated(rows_.load(a_, k), update, update.all_of_v[k], w_[k]);
        rows_.store(x, a_, k);
      }
      x = below(k + 1, x);
      const R tail = team_.sum(real_product(x, x));
      team_.sync();
      const R diagonal = real(a_(k, k));
      const Reflector<T> reflector(k + 1 < n_ ? a_(k + 1, k) : T{}, tail);
      largest = max(largest, max(abs(diagonal), abs(reflector.beta)));
      if (team_.lane() == 0) {
        bands[k] = {diagonal, reflector.beta};
        tau_[k] = reflector.tau;
      }
      team_.sync();
      if (k + 1 < n_) update = reflect(k, reflector, x, update);
    }
    return largest;
  }

  /// Overwrites the reflectors with Q. Its adjoint is built first, as that takes operations on rows.
  BATCHLAS_DEVICE void form_q() const {
    Column product = rows_.unit(n_ - 1);
    BATCHLAS_ROLLED
    for (int k = n_ - 2; k >= -1; --k) {
      if (rows_.any()) {
        rows_.store(rows_.unit(k + 1), a_, k + 1);
        if (k >= 0) product = accumulate(k, product);
      }
      team_.sync();
    }
    for_lower_triangle(team_, n_, [&](int row, int col) {
      const T lower = a_(row, col);
      a_(row, col) = conj(a_(col, row));
      a_(col, row) = conj(lower);
    });
    team_.sync();
  }

  /// Q x, from the reflectors.
  BATCHLAS_DEVICE Column times_q(Column x) const {
    BATCHLAS_ROLLED
    for (int k = n_ - 2; k >= 0; --k) {
      const Column v = rows_.any() ? rows_.load(a_, k) : Column{};
      T along{};
      BATCHLAS_UNROLL
      for (int i = 0; i < Rows::count; ++i) along = add_product(along, conj(v[i]), x[i]);
      along = tau_[k] * team_.sum(along);
      x = Rows::generate([&](int i) { return subtract_product(x[i], v[i], along); });
    }
    return x;
  }

 private:
  /// A trailing update A − v wᴴ − w vᴴ that has not been applied yet. The whole of w is in `w_`.
  struct Update {
    Column v;
    Column w;
    LocalMatrix<T> all_of_v;
  };

  BATCHLAS_DEVICE static Column updated(const Column& x, const Update& update, T v, T w) {
    return Rows::generate(
        [&](int i) { return subtract_product(subtract_product(x[i], update.v[i], conj(w)), update.w[i], conj(v)); });
  }

  /// `x` with zeros down to `row`, and in the padding.
  BATCHLAS_DEVICE Column below(int row, const Column& x) const {
    return Rows::generate([&](int i) { return choose(rows_.row(i) > row && rows_.row(i) < n_, x[i], T{}); });
  }

  /// This lane's share of Re xᴴ y.
  BATCHLAS_DEVICE static R real_product(const Column& x, const Column& y) {
    R sum = 0;
    BATCHLAS_UNROLL
    for (int i = 0; i < Rows::count; ++i) sum = real(add_product(make<T>(sum), conj(x[i]), y[i]));
    return sum;
  }

  /// Applies `pending` to the columns after k, and returns reflector k's own update.
  BATCHLAS_DEVICE Update reflect(int k, const Reflector<T>& reflector, const Column& tail,
                                 const Update& pending) const {
    const Column v =
        Rows::generate([&](int i) { return choose(rows_.row(i) == k + 1, make<T>(1), tail[i] * reflector.scale); });
    if (rows_.any()) rows_.store(v, a_, k);
    team_.sync();
    Column product{};
    struct Operands {
      Column x;
      T pending_v;
      T pending_w;
      T v;
    };
    const auto fetch = [&](int j) { return Operands{rows_.load(a_, j), pending.all_of_v[j], w_[j], a_(j, k)}; };
    const auto use = [&](int j, const Operands& in) {
      const Column x = updated(in.x, pending, in.pending_v, in.pending_w);
      rows_.store(x, a_, j);
      product = Rows::generate([&](int i) { return add_product(product[i], x[i], in.v); });
    };
    if (rows_.any()) with_prefetch(k + 1, n_, fetch, use);
    product = below(k, product);
    const R correction = R(-0.5) * norm(reflector.tau) * team_.sum(real_product(v, product));
    const Column w = Rows::generate([&](int i) { return add_product(v[i] * correction, reflector.tau, product[i]); });
    team_.sync();
    if (rows_.any()) rows_.store(w, w_);
    team_.sync();
    return {v, w, a_.column(k)};
  }

  /// M ← M Hᴴ for reflector k, given M v. Returns the same product for reflector k − 1.
  BATCHLAS_DEVICE Column accumulate(int k, const Column& product) const {
    const T tau = conj(tau_[k]);
    const Column scaled = Rows::generate([&](int i) { return product[i] * tau; });
    Column next = rows_.unit(k);
    struct Operands {
      Column x;
      T v;
      T next_v;
    };
    const auto fetch = [&](int j) { return Operands{rows_.load(a_, j), a_(j, k), a_(j, max(k - 1, 0))}; };
    const auto use = [&](int j, const Operands& in) {
      const Column x = Rows::generate([&](int i) { return subtract_product(in.x[i], scaled[i], conj(in.v)); });
      rows_.store(x, a_, j);
      next = Rows::generate([&](int i) { return add_product(next[i], x[i], in.next_v); });
    };
    with_prefetch(k + 1, n_, fetch, use);
    return next;
  }

  gpu::Lanes team_;
  Rows rows_;
  LocalMatrix<T> a_;
  LocalMatrix<T> w_;
  LocalMatrix<T> tau_;
  int n_;
};

}  // namespace batchlas::device
