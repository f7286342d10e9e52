// The three Krylov methods, each written once over an engine, which holds an item's matrix and vectors on some device.
//
// A vector is indexed by `i`, which stands for one row on a GPU and a pack of rows on a CPU. Its elements are of the
// engine's type `Lane`, and rows beyond the last hold zeros. All threads of an item make every call, and get the same
// sums. An engine offers:
//
//   vector(k)                  The k-th vector, with any contents. Only GMRES asks for one more than once.
//   spread(number)             A `Lane` with the number in each row.
//   each(body)                 Calls `body(i)` for every i.
//   reduce<N>(combine, body)   Calls `body(i, totals)` for every i, and combines the N totals over all rows.
//   expose(body)               Lets all rows see the vector whose elements `body(i)` returns. `exposed(i)` reads it.
//   multiply<N>(out, body)     Sets `out` to A times the exposed vector, and then sums as `reduce` does.
//   weighted(i, lane)          Applies Jacobi's preconditioner, if there is one.
//   sweeps(), sweep()          Whether there is any other preconditioner; and applies that to the exposed vector.
//
// GMRES also needs `numbers()`, which is memory that all threads see; `together(count, body)`, which calls `body(k)`
// once for each k and is a barrier; and `project(count, w, dots)`, which stores w's products with vectors 1 to `count`.
//
// A cycle starts from the residual r, of norm `length`, and leaves a correction in d. It reports each iteration to
// `step(square)`, with the square of the norm that its recurrence gives the residual, and goes on while that says so.
#pragma once

#include "ops/sparse/cg_bicgstab_gmres/call.hh"
#include "ops/sparse/cg_bicgstab_gmres/kernel_sums.hh"
#include "passes/pass.hh"

namespace batchlas::ops {

/// Adds aᴴ b to one total, or to two if it is complex.
template <class R, class L>
BATCHLAS_DEVICE void add_dot(R* totals, L a, L b) {
  const L sum = gpu::add_product(gpu::make<L>(totals[0], totals[gpu::is_complex_v<L> ? 1 : 0]), gpu::conj(a), b);
  totals[0] = gpu::real(sum);
  if constexpr (gpu::is_complex_v<L>) totals[1] = sum.im;
}

/// Adds the real part of aᴴ b.
template <class R, class L>
BATCHLAS_DEVICE void add_real_dot(R& total, L a, L b) {
  total = total + gpu::real(a) * gpu::real(b);
  if constexpr (gpu::is_complex_v<L>) total = total + a.im * b.im;
}

/// The number that `add_dot` left in the last totals.
template <class T, class R, int Count>
BATCHLAS_DEVICE T last_dot(const Reals<R, Count>& totals) {
  return gpu::make<T>(totals[Count - (gpu::is_complex_v<T> ? 2 : 1)], totals[Count - 1]);
}

/// Hestenes and Stiefel's conjugate gradients.
template <class T, class Engine, class Vector, class Step>
BATCHLAS_DEVICE KrylovInfo cg_cycle(Engine& engine, Vector& r, Vector& d, const Step& step) {
  using R = gpu::RealOf<T>;
  using L = typename Engine::Lane;
  using Factor = gpu::RealOf<L>;
  const auto failure = [](R product) { return product <= 0 ? KrylovInfo::Indefinite : KrylovInfo::BrokeDown; };
  Vector p = engine.vector(2);
  Vector q = engine.vector(3);
  R rho = engine.template reduce<1>(Adding{}, [&](auto i, auto& totals) {
    d[i] = p[i] = L{};
    add_real_dot(totals[0], r[i], engine.weighted(i, r[i]));
  })[0];
  for (R previous = 1;;) {
    if (engine.sweeps()) {
      engine.expose([&](auto i) { return r[i]; });
      engine.sweep();
      rho = engine.template reduce<1>(
          Adding{}, [&](auto i, auto& totals) { add_real_dot(totals[0], r[i], engine.exposed(i)); })[0];
    }
    if (!(rho > 0)) return failure(rho);
    const Factor beta(rho * gpu::reciprocal(previous));
    engine.expose(
        [&](auto i) { return p[i] = (engine.sweeps() ? engine.exposed(i) : engine.weighted(i, r[i])) + beta * p[i]; });
    const R curvature =
        engine.template multiply<1>(q, [&](auto i, auto& totals) { add_real_dot(totals[0], p[i], q[i]); })[0];
    if (!(curvature > 0)) return failure(curvature);
    const Factor alpha(rho * gpu::reciprocal(curvature));
    const Reals<R, 2> next = engine.template reduce<2>(Adding{}, [&](auto i, auto& totals) {
      const L residual = r[i] - alpha * q[i];
      d[i] = d[i] + alpha * p[i];
      add_real_dot(totals[0], residual, residual);
      add_real_dot(totals[1], residual, engine.weighted(i, residual));
      r[i] = residual;
    });
    if (!step(next[0])) return KrylovInfo::Solved;
    previous = rho;
    rho = next[1];
  }
}

/// Van der Vorst's BiCGSTAB on A times the preconditioner, which is still to be applied to d. A breakdown makes the
/// residual the new shadow vector, and is final only if that has just been done.
template <class T, class Engine, class Vector, class Step>
BATCHLAS_DEVICE KrylovInfo bicgstab_cycle(Engine& engine, Vector& r, Vector& d, gpu::RealOf<T> length,
                                          const Step& step) {
  using R = gpu::RealOf<T>;
  using L = typename Engine::Lane;
  using gpu::add_product, gpu::subtract_product;
  constexpr int parts = gpu::is_complex_v<T> ? 2 : 1;
  const auto over = [](T a, T b) { return device::Divisor<T>(b).divide(a); };
  Vector shadow = engine.vector(2);
  Vector p = engine.vector(3);
  Vector v = engine.vector(4);
  Vector t = engine.vector(5);
  engine.each([&](auto i) { d[i] = L{}; });
  R square = length * length;
  T rho{};
  L beta{};
  L omega{};
  for (bool fresh = true;;) {
    if (fresh) {
      engine.each([&](auto i) {
        shadow[i] = r[i];
        p[i] = v[i] = L{};
      });
      rho = gpu::make<T>(square);
      beta = L{};
    }
    engine.expose([&](auto i) {
      return engine.weighted(i, p[i] = add_product(r[i], beta, subtract_product(p[i], omega, v[i])));
    });
    engine.sweep();
    const T sigma = last_dot<T>(
        engine.template multiply<parts>(v, [&](auto i, auto& totals) { add_dot(&totals[0], shadow[i], v[i]); }));
    const T first_step = over(rho, sigma);
    if (!passes::is_finite(first_step)) {
      if (fresh) return KrylovInfo::BrokeDown;
      fresh = true;
      continue;
    }
    const L alpha = engine.spread(first_step);
    engine.expose([&](auto i) { return engine.weighted(i, r[i] = subtract_product(r[i], alpha, v[i])); });
    engine.sweep();
    const auto products = engine.template multiply<1 + parts>(t, [&](auto i, auto& totals) {
      add_real_dot(totals[0], t[i], t[i]);
      add_dot(&totals[1], t[i], r[i]);
    });
    const T second_step = products[0] >= gpu::Constants<R>::smallest && products[0] < gpu::Constants<R>::infinity
                              ? last_dot<T>(products) * gpu::reciprocal(products[0])
                              : T{};
    omega = engine.spread(second_step);
    const auto next = engine.template reduce<1 + parts>(Adding{}, [&](auto i, auto& totals) {
      const L residual = subtract_product(r[i], omega, t[i]);
      d[i] = add_product(add_product(d[i], alpha, p[i]), omega, r[i]);
      add_real_dot(totals[0], residual, residual);
      add_dot(&totals[1], shadow[i], residual);
      r[i] = residual;
    });
    square = next[0];
    if (!step(square)) return KrylovInfo::Solved;
    rho = last_dot<T>(next);
    const T weight = over(rho, sigma * second_step);
    fresh = !passes::is_finite(weight) || device::size1(weight) == 0;
    beta = engine.spread(weight);
  }
}

/// The least-squares problem of GMRES, which rotations keep triangular. The diagonal holds its reciprocals.
template <class T>
class Hessenberg {
 public:
  using R = gpu::RealOf<T>;

  BATCHLAS_DEVICE Hessenberg(T* numbers, int64_t most)
      : spare(numbers),
        cosines_(numbers + most),
        sines_(numbers + 2 * most),
        side_(numbers + 3 * most),
        triangle_(numbers + 4 * most) {}

  BATCHLAS_DEVICE T* column(int64_t j) const { return triangle_ + j * (j + 1) / 2; }

  /// One thread takes in column j, with `height` below it. `left` is what the earlier ones left of the residual.
  BATCHLAS_DEVICE void rotate(int j, R height, R left) const {
    T* const entries = column(j);
    T pivot = entries[0];
    BATCHLAS_UNROLL_BY(4)
    for (int k = 0; k < j; ++k) {
      const T below = entries[k + 1];
      const T cosine = cosines_[k];
      const R sine = gpu::real(sines_[k]);
      entries[k] = gpu::add_product(sine * below, gpu::conj(cosine), pivot);
      pivot = gpu::add_product(-sine * pivot, cosine, below);
    }
    const R inverse = gpu::rsqrt(gpu::norm(pivot) + height * height);
    entries[j] = gpu::make<T>(inverse);
    cosines_[j] = pivot * inverse;
    sines_[j] = gpu::make<T>(height * inverse);
    side_[j] = gpu::conj(pivot * inverse) * left;
  }

  BATCHLAS_DEVICE R inverse_pivot(int j) const { return gpu::real(column(j)[j]); }
  BATCHLAS_DEVICE R sine(int j) const { return gpu::real(sines_[j]); }

  /// Leaves the coefficients of the first `count` vectors in `spare`.
  template <class Engine>
  BATCHLAS_DEVICE void solve(Engine& engine, int count) const {
    for (int j = count - 1; j >= 0; --j) {
      const T found = side_[j] * inverse_pivot(j);
      engine.together(j + 1, [&](int k) {
        k == j ? spare[k] = found : side_[k] = gpu::subtract_product(side_[k], column(j)[k], found);
      });
    }
  }

  T* spare;

 private:
  T* cosines_;
  T* sines_;
  T* side_;
  T* triangle_;
};

/// Saad and Schultz's GMRES, with the preconditioner as in BiCGSTAB. r becomes the first vector of the basis. Classical
/// Gram-Schmidt needs one reduction for all the vectors, and is done twice once its cancellations, multiplied together,
/// could have cost the basis its orthogonality.
template <class T, class Engine, class Vector, class Step>
BATCHLAS_DEVICE KrylovInfo gmres_cycle(Engine& engine, Vector& d, gpu::RealOf<T> length, int restart,
                                       const Step& step) {
  using R = gpu::RealOf<T>;
  using L = typename Engine::Lane;
  constexpr R epsilon = gpu::Constants<R>::epsilon;
  const Hessenberg<T> h(engine.numbers(), restart);
  const auto combination = [&](auto i, const T* coefficients, int count) {
    L sum{};
    BATCHLAS_UNROLL_BY(4)
    for (int k = 0; k < count; ++k)
      sum = gpu::add_product(sum, engine.spread(coefficients[k]), engine.vector(1 + k)[i]);
    return sum;
  };
  R left = length;
  R height = length;
  R loss = epsilon;
  int j = 0;
  for (bool going = true; going && j < restart;) {
    Vector v = engine.vector(1 + j);
    Vector w = engine.vector(2 + j);
    const gpu::RealOf<L> inverse(gpu::reciprocal(height));
    engine.expose([&](auto i) { return engine.weighted(i, v[i] = v[i] * inverse); });
    engine.sweep();
    const R before = square_root(
        engine.template multiply<1>(w, [&](auto i, auto& totals) { add_real_dot(totals[0], w[i], w[i]); })[0]);
    for (T* dots = h.column(j);; dots = h.spare) {
      engine.project(j + 1, w, dots);
      height = square_root(engine.template reduce<1>(Adding{}, [&](auto i, auto& totals) {
        const L rest = w[i] - combination(i, dots, j + 1);
        add_real_dot(totals[0], rest, rest);
        w[i] = rest;
      })[0]);
      if (dots == h.spare) {
        engine.together(j + 1, [&](int k) { h.column(j)[k] = h.column(j)[k] + dots[k]; });
        break;
      }
      loss *= before * gpu::reciprocal(height);
      if (loss < R(1) / 64) break;
    }
    engine.together(1, [&](int /*k*/) { h.rotate(j, height, left); });
    // A maps this vector into the span of the others' images, so it can add nothing.
    if (!(h.inverse_pivot(j) * before * epsilon < 1)) break;
    left *= -h.sine(j++);
    going = step(left * left) && height > epsilon * before;
  }
  h.solve(engine, j);
  engine.each([&](auto i) { d[i] = combination(i, h.spare, j); });
  return j == 0 ? KrylovInfo::BrokeDown : KrylovInfo::Solved;
}

}  // namespace batchlas::ops
