// The eigenpairs of a tiny Hermitian matrix in the registers of one thread, by Householder reduction and the QL
// iteration. Every loop over rows is unrolled, and a row of zeros at the end stays there.
#pragma once

#include "batchlas/device/detail/jacobi.hh"
#include "batchlas/device/detail/reflector.hh"
#include "batchlas/gpu/rough.hh"

namespace batchlas::device {

/// An entry beside the diagonal may be dropped if it is at most this, where `a` and `b` are on the diagonal of the same
/// unreduced block. The square of any other entry has all its digits.
template <class R>
BATCHLAS_DEVICE R negligible_beside(R a, R b) {
  return Constants<R>::epsilon * (abs(a) + abs(b)) + R(sizeof(R) == 4 ? 0x1p-51 : 0x1p-485);
}

template <class T, int Order, bool Vectors>
class ThreadQl {
 public:
  using R = RealOf<T>;

  /// `a[j][i]` for i ≥ j is the lower triangle, which `UnitScale` has scaled. It is overwritten.
  BATCHLAS_DEVICE explicit ThreadQl(T (&a)[Order][Order]) {
    T taus[Order];
    BATCHLAS_UNROLL
    for (int k = 0; k < Order; ++k) {
      values[k] = real(a[k][k]);
      if (k < reflectors) {
        taus[k] = reduce(a, k);
      } else {
        e_[k] = k + 1 < Order ? real(a[k][Order - 1]) : 0;
      }
    }
    if constexpr (Vectors) form_q(a, taus);
    BATCHLAS_UNROLL
    for (int top = 0; top < Order - 2; ++top) deflate(top);
    solve_last_pair();
  }

  R values[Order];          ///< Not sorted.
  T vectors[Order][Order];  ///< By columns.
  bool converged = true;

 private:
  /// A last reflector only makes a complex entry real.
  static constexpr int reflectors = is_complex_v<T> ? Order - 1 : Order - 2;

  /// Calls `visit(i)` for the rows after `row`.
  template <class Visit>
  BATCHLAS_DEVICE static void after(int row, const Visit& visit) {
    BATCHLAS_UNROLL
    for (int i = 0; i < Order; ++i) {
      if (i > row) visit(i);
    }
  }

  /// Leaves reflector k in column k, and returns its tau.
  BATCHLAS_DEVICE T reduce(T (&a)[Order][Order], int k) {
    T(&v)[Order] = a[k];
    R tail = 0;
    after(k + 1, [&](int i) { tail += norm(v[i]); });
    const Reflector<T> reflector(v[k + 1], tail);
    e_[k] = reflector.beta;
    if (k + 2 == Order) return reflector.tau;
    after(k, [&](int i) { v[i] = i == k + 1 ? make<T>(1) : v[i] * reflector.scale; });
    T w[Order];
    R form = 0;
    after(k, [&](int i) {
      T sum = a[k + 1][i];
      after(k + 1, [&](int j) { sum = add_product(sum, i >= j ? a[j][i] : conj(a[i][j]), v[j]); });
      form = real(add_product(make<T>(form), conj(v[i]), sum));
      w[i] = reflector.tau * sum;
    });
    form *= R(0.5) * norm(reflector.tau);
    after(k, [&](int i) { w[i] = w[i] - v[i] * form; });
    after(k, [&](int j) {
      after(j - 1, [&](int i) {
        const T entry = subtract_product(subtract_product(a[j][i], v[i], conj(w[j])), w[i], conj(v[j]));
        a[j][i] = i == j ? make<T>(real(entry)) : entry;
      });
    });
    return reflector.tau;
  }

  BATCHLAS_DEVICE void form_q(const T (&a)[Order][Order], const T (&taus)[Order]) {
    after(-1, [&](int j) { after(-1, [&](int i) { vectors[j][i] = make<T>(i == j ? 1 : 0); }); });
    BATCHLAS_UNROLL
    for (int k = reflectors - 1; k >= 0; --k) {
      after(k, [&](int j) {
        T along{};
        after(k + 1, [&](int i) { along = add_product(along, conj(a[k][i]), vectors[j][i]); });
        along = j == k + 1 ? taus[k] : taus[k] * along;
        vectors[j][k + 1] = vectors[j][k + 1] - along;
        after(k + 1, [&](int i) { vectors[j][i] = subtract_product(vectors[j][i], a[k][i], along); });
      });
    }
  }

  BATCHLAS_DEVICE void rotate(int col, const Rotation<R>& rotation) {
    // Each entry is fused with its own cosine, so it stays in its register.
    const auto turned = [&](T own, T other, R s) {
      return make<T>(gpu::fused(real(own), rotation.c, real(other) * s),
                     gpu::fused(imag(own), rotation.c, imag(other) * s));
    };
    after(Vectors ? -1 : Order, [&](int i) {
      const T left = vectors[col][i];
      vectors[col][i] = turned(left, vectors[col + 1][i], -rotation.s);
      vectors[col + 1][i] = turned(vectors[col + 1][i], left, rotation.s);
    });
  }

  BATCHLAS_DEVICE R negligible(int top) const { return negligible_beside(values[top], values[top + 1]); }

  /// The eigenvalue of an unreduced matrix of order 3 that is farthest from the others, from its cubic x³ − 3 x = 2 r.
  /// It only serves as a shift, so an error in it costs a step and no digits.
  BATCHLAS_DEVICE R outermost_value() const {
    const R mean = (values[0] + values[1] + values[Order - 1]) * R(1.0 / 3);
    const R b[] = {values[0] - mean, values[1] - mean, values[Order - 1] - mean};
    const R squares[] = {e_[0] * e_[0], e_[1] * e_[1]};
    const R variance = (b[0] * b[0] + b[1] * b[1] + b[2] * b[2] + 2 * (squares[0] + squares[1])) * R(1.0 / 6);
    const R inverse = gpu::rough_rsqrt(variance);
    const R determinant =
        (b[0] * inverse * (b[1] * b[2] - squares[1]) - b[2] * inverse * squares[0]) * inverse * inverse;
    const R twice_r = abs(determinant);
    R x = R(1.7325) + twice_r * (R(0.1604) - R(0.01345) * twice_r);
    x -= (x * (x * x - 3) - twice_r) * gpu::rough_reciprocal(3 * x * x - 3);
    return mean + copysign(x * variance * inverse, determinant);
  }

  /// Iterates until row `top` splits off.
  BATCHLAS_DEVICE void deflate(int top) {
    constexpr int step_limit = 60;
    BATCHLAS_ROLLED
    for (int step = 0; abs(e_[top]) > negligible(top); ++step) {
      if (step == step_limit) {
        converged = false;
        break;
      }
      int bottom = Order - 1;
      R last = values[bottom];
      BATCHLAS_UNROLL
      for (int i = Order - 2; i > 0; --i) {
        const bool split = i > top && abs(e_[i]) <= negligible(top);
        bottom = split ? i : bottom;
        last = split ? values[i] : last;
      }
      const bool knows_value = Order == 3 && step == 0 && bottom == 2;
      QlStep<R> chase(knows_value ? outermost_value() : wilkinson_shift(values[top], e_[top], values[top + 1]), last);
      BATCHLAS_UNROLL
      for (int i = Order - 2; i >= 0; --i) {
        if (i < top || (i > top && i >= bottom)) continue;
        const auto [d, e] = chase.advance({values[i], e_[i]});
        values[i + 1] = d;
        e_[i + 1] = e;
        rotate(i, chase.rotation);
      }
      const auto [d, e] = chase.finish();
      values[top] = d;
      e_[top] = e;
    }
  }

  BATCHLAS_DEVICE void solve_last_pair() {
    constexpr int top = Order - 2;
    const JacobiRotation<R> pair(e_[top] * e_[top] > negligible_square<R>(), values[top], e_[top], values[top + 1]);
    values[top] -= pair.shift;
    values[top + 1] += pair.shift;
    rotate(top, pair.rotation);
  }

  R e_[Order];
};

}  // namespace batchlas::device
