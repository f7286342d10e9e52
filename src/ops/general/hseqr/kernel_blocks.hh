// The scalar mathematics of Schur forms: blocks of order 2, shifts, and the reflectors that chase a bulge. It branches
// only through `select` and `any`, so it serves a GPU thread, a CPU thread and a SIMD pack. Entries may be as small as
// they like, but sums of a few must not overflow.
#pragma once

#include "device/quick_scale.hh"

namespace batchlas::device {

/// √x, and 0 unless x is positive.
template <class R>
BATCHLAS_DEVICE R square_root(R x) {
  return select(x > R(0), SquareRoot<R>(select(x > R(0), x, R(1))).root, R(0));
}

/// |x|.
template <class T>
BATCHLAS_DEVICE RealOf<T> modulus(T x) {
  if constexpr (is_complex_v<T>) {
    const QuickScale<RealOf<T>> unit(size1(x));
    return square_root(norm(x * unit.factor)) * unit.inverse;
  } else {
    return abs(x);
  }
}

/// x / |x|, and 1 for 0.
template <class T>
BATCHLAS_DEVICE T phase_of(T x) {
  using R = RealOf<T>;
  if constexpr (is_complex_v<T>) {
    const T scaled = choose(size1(x) > R(0), x * QuickScale<R>(size1(x)).factor, make<T>(R(1)));
    return scaled * rsqrt(norm(scaled));
  } else {
    return select(x < R(0), R(-1), R(1));
  }
}

/// x / y without needless overflow or underflow, and 0 if y is 0.
template <class T>
BATCHLAS_DEVICE T quotient(T x, T y) {
  using R = RealOf<T>;
  const auto defined = size1(y) != R(0);
  return choose(defined, Divisor<T>(choose(defined, y, make<T>(R(1)))).divide(x), T{});
}

/// The square root whose real part is not negative.
template <class R>
BATCHLAS_DEVICE Complex<R> complex_root(Complex<R> x) {
  const R larger = square_root(R(0.5) * modulus(x) + R(0.5) * abs(x.re));
  const R smaller = R(0.5) * quotient(abs(x.im), larger);
  return {select(x.re < R(0), smaller, larger), copysign(select(x.re < R(0), larger, smaller), x.im)};
}

/// The unitary matrix G = (c, −conj(s); s, c).
template <class T>
struct Givens {
  using R = RealOf<T>;
  R c;
  T s;

  /// The one with Gᴴ (x, y) = (r, 0).
  BATCHLAS_DEVICE static Givens zeroing(T x, T y) {
    const auto needed = size1(y) > R(0);
    const R factor = QuickScale<R>(max(size1(x), size1(y))).factor;
    const R inverse = rsqrt(select(needed, norm(x * factor) + norm(y * factor), R(1)));
    const T turn = conj(phase_of(x));
    return {select(needed, real(x * factor * turn) * inverse, R(1)), y * factor * turn * inverse};
  }

  /// Gᴴ from the left, on the entries of two rows in one column.
  BATCHLAS_DEVICE void from_left(T& x, T& y) const { Givens{c, conj(s)}.from_right(x, y); }
  /// G from the right, on the entries of two columns in one row.
  BATCHLAS_DEVICE void from_right(T& x, T& y) const {
    const T first = add_product(x * c, s, y);
    y = subtract_product(y * c, conj(s), x);
    x = first;
  }
};

/// The matrix (a, b; c, d).
template <class T>
struct Block2 {
  T a;
  T b;
  T c;
  T d;

  /// The block of `h` whose corner is on the diagonal in row `k`.
  template <class Matrix>
  BATCHLAS_DEVICE static Block2 at(const Matrix& h, int k) {
    return {h(k, k), h(k, k + 1), h(k + 1, k), h(k + 1, k + 1)};
  }
  template <class Matrix>
  BATCHLAS_DEVICE void put(Matrix&& h, int k) const {
    h(k, k) = a;
    h(k, k + 1) = b;
    h(k + 1, k) = c;
    h(k + 1, k + 1) = d;
  }

  /// A real block in standard form has the eigenvalues a + i `imaginary()` and d − i `imaginary()`.
  BATCHLAS_DEVICE RealOf<T> imaginary() const { return square_root(size1(b)) * square_root(size1(c)); }
};

/// The Schur form Gᴴ B G of a block B, as from LAPACK's lanv2. It is triangular, unless it is real and has complex
/// eigenvalues. Then a = d and b c < 0.
template <class T>
struct StandardBlock : Block2<T> {
  using R = RealOf<T>;
  using Block2<T>::a, Block2<T>::b, Block2<T>::c, Block2<T>::d;
  Givens<T> rotation{R(1), T{}};

  BATCHLAS_DEVICE explicit StandardBlock(Block2<T> block) : Block2<T>(block) {
    if constexpr (is_complex_v<T>) {
      triangularise_complex();
    } else {
      const R mean = this->imaginary();
      const auto uneven = opposed() & (abs(half_gap()) < mean) & (a != d);
      if (any(uneven)) equalise(uneven);
      // Rounding may have made the eigenvalues real.
      const auto real_pair = (c != R(0)) & !(opposed() & (a == d));
      if (any(real_pair)) triangularise(real_pair, any(uneven) ? select(uneven, this->imaginary(), mean) : mean);
    }
  }

 private:
  BATCHLAS_DEVICE T half_gap() const { return (a - d) * R(0.5); }
  BATCHLAS_DEVICE auto opposed() const { return ((b < R(0)) & (c > R(0))) | ((b > R(0)) & (c < R(0))); }

  template <class Mask>
  BATCHLAS_DEVICE void equalise(Mask wanted) {
    const Givens<T> twice = Givens<T>::zeroing(b + c, d - a);
    const R cosine = square_root(R(0.5) + R(0.5) * twice.c);
    rotation = {select(wanted, cosine, R(1)), select(wanted, R(0.5) * twice.s * reciprocal(cosine), R(0))};
    rotation.from_right(a, b);
    rotation.from_right(c, d);
    rotation.from_left(a, c);
    rotation.from_left(b, d);
    a = select(wanted, R(0.5) * (a + d), a);
    d = select(wanted, a, d);
  }

  /// `mean` is √|b c|. The eigenvalue d + z has the vector (z, c).
  template <class Mask>
  BATCHLAS_DEVICE void triangularise(Mask wanted, R mean) {
    const R p = half_gap();
    const R signed_mean = select(opposed(), -mean, mean);
    const QuickScale<R> unit(max(abs(p), mean));
    const R root = square_root(norm(p * unit.factor) + (signed_mean * unit.factor) * (mean * unit.factor));
    const R z = p + copysign(root * unit.inverse, p);
    const Givens<T> next = Givens<T>::zeroing(z, select(wanted, c, R(0)));
    rotation = {rotation.c * next.c - rotation.s * next.s, rotation.c * next.s + rotation.s * next.c};
    a = select(wanted, d + z, a);
    d = select(wanted, d - signed_mean * quotient(mean, z), d);
    b = select(wanted, b - c, b);
    c = select(wanted, R(0), c);
  }

  BATCHLAS_DEVICE void triangularise_complex() {
    const auto wanted = size1(c) > R(0);
    const T p = half_gap();
    const T mean = complex_root(b) * complex_root(c);
    const QuickScale<R> unit(max(size1(p), size1(mean)));
    const T x = p * unit.factor;
    const T y = mean * unit.factor;
    const T root = complex_root(x * x + y * y);
    const T z = p + choose(real(conj(x) * root) < R(0), -root, root) * unit.inverse;
    rotation = Givens<T>::zeroing(z, c);
    const T sine = conj(rotation.s);
    b = b * (rotation.c * rotation.c) - sine * (sine * c + (a - d) * rotation.c);
    a = choose(wanted, d + z, a);
    d = choose(wanted, d - mean * quotient(mean, z), d);
    c = T{};
  }
};

/// In a matrix that `UnitScale` has scaled, an entry below this is treated as zero.
template <class R>
BATCHLAS_DEVICE R negligible_entry() {
  return R(Constants<R>::smallest / Constants<R>::epsilon);
}

/// Whether c, below the diagonal of a Hessenberg matrix, may be set to zero, by the test of Ahues and Tisseur (1997).
/// `beside` is the size of its two neighbours on that diagonal. An entry up to `floor` always may.
template <class T>
BATCHLAS_DEVICE auto negligible(Block2<T> h, RealOf<T> beside, RealOf<T> floor) {
  using R = RealOf<T>;
  const R epsilon(Constants<R>::epsilon);
  const R below = size1(h.c);
  const R diagonal = size1(h.a) + size1(h.d);
  const auto small = below <= epsilon * select(diagonal == R(0), beside, diagonal);
  if (!any(small)) return below <= floor;
  const R above = size1(h.b);
  const R gap = size1(h.a - h.d);
  const R last = size1(h.d);
  const R scale = reciprocal(max(max(below, above) + max(gap, last), negligible_entry<R>()));
  const R bound = max(floor, epsilon * min(gap, last) * (max(gap, last) * scale));
  return select(small, min(below, above) * (max(below, above) * scale), below) <= select(small, bound, floor);
}

/// The two shifts of a bulge: the roots of (x − first) (x − second) + imaginary².
template <class T>
struct Shifts {
  using R = RealOf<T>;
  T first;
  T second;
  R imaginary;

  /// The eigenvalues of a trailing block. Of two real ones, that nearer to d is taken twice.
  BATCHLAS_DEVICE static Shifts of(Block2<T> h) {
    const QuickScale<R> unit(size1(h.a - h.d) + size1(h.b) + size1(h.c));
    const T p = (h.a - h.d) * (R(0.5) * unit.factor);
    const T product = (h.b * unit.factor) * (h.c * unit.factor);
    const T discriminant = p * p + product;
    if constexpr (is_complex_v<T>) {
      const T root = complex_root(discriminant);
      const T z = p + choose(real(conj(p) * root) < R(0), -root, root);
      return {h.d + z * unit.inverse, h.d - quotient(product, z) * unit.inverse, R(0)};
    } else {
      const R root = square_root(abs(discriminant));
      const auto pair = discriminant < R(0);
      const R shift = h.d + select(pair, p, -quotient(product, p + copysign(root, p))) * unit.inverse;
      return {shift, shift, select(pair, root * unit.inverse, R(0))};
    }
  }

  /// Shifts that break a stall, from a diagonal entry and the size of two entries below the diagonal near it.
  BATCHLAS_DEVICE static Shifts exceptional(T diagonal, R size) {
    const T shift = diagonal + make<T>(R(0.75) * size, R(0.3125) * size);
    return {shift, shift, R(0.6614378) * size};
  }
};

template <class T>
struct Column3 {
  T x;
  T y;
  T z;
};

/// A multiple of the first column of the shifts' polynomial in a Hessenberg matrix, from the matrix's leading block
/// and the next entry below its diagonal.
template <class T>
BATCHLAS_DEVICE Column3<T> first_column(Block2<T> h, T next, Shifts<T> shifts) {
  using R = RealOf<T>;
  const R scale = reciprocal(max(size1(h.a - shifts.second) + shifts.imaginary + size1(h.c), negligible_entry<R>()));
  const T c = h.c * scale;
  const T square = (h.a - shifts.first) * ((h.a - shifts.second) * scale);
  return {c * h.b + square + make<T>(shifts.imaginary * (shifts.imaginary * scale)),
          c * ((h.a - shifts.first) + (h.d - shifts.second)), c * next};
}

/// The reflector P = I − tau v vᴴ, with v = (1, v1, v2), for which Pᴴ (x, y, z) = (beta, 0, 0). It is the identity only
/// if y and z are 0, because even a tiny bulge carries its shifts.
template <class T>
struct ShortReflector {
  using R = RealOf<T>;
  T tau;
  T v1;
  T v2;
  T beta;

  ShortReflector() = default;
  BATCHLAS_DEVICE explicit ShortReflector(Column3<T> column) {
    const auto needed = (size1(column.y) != R(0)) | (size1(column.z) != R(0));
    const auto square_of = [&](Column3<T> u) {
      R sum = select(needed, R(0), R(1)) + real(u.z) * real(u.z) + real(u.y) * real(u.y) + real(u.x) * real(u.x);
      if constexpr (is_complex_v<T>) sum = sum + u.z.im * u.z.im + u.y.im * u.y.im + u.x.im * u.x.im;
      return sum;
    };
    beta = column.x;
    R square = square_of(column);
    R unit(1);
    const R most(Constants<R>::headroom * Constants<R>::headroom);
    if (const auto extreme = (square < negligible_square<R>()) | (square > most); any(extreme)) {
      const QuickScale<R> scale(select(extreme, size1(column.x) + size1(column.y) + size1(column.z), R(1)));
      column = {column.x * scale.factor, column.y * scale.factor, column.z * scale.factor};
      square = select(extreme, square_of(column), square);
      unit = scale.inverse;
    }
    const R size = rsqrt(square);
    const R inverse = select(real(column.x) < R(0), -size, size);
    const R length = square * inverse;
    const T gap = column.x + make<T>(length);
    T scale;
    if constexpr (is_complex_v<T>) {
      scale = conj(gap) * reciprocal(norm(gap));
    } else {
      scale = reciprocal(gap);
    }
    tau = gap * select(needed, inverse, R(0));
    v1 = column.y * scale;
    v2 = column.z * scale;
    beta = choose(needed, make<T>(-length * unit), beta);
  }

  /// Pᴴ from the left, on the entries of three rows in one column.
  BATCHLAS_DEVICE void from_left(T& x, T& y, T& z) const {
    const T sum = add_product(add_product(x, conj(v1), y), conj(v2), z);
    x = subtract_product(x, conj(tau), sum);
    y = subtract_product(y, conj(tau) * v1, sum);
    z = subtract_product(z, conj(tau) * v2, sum);
  }

  /// P from the right, on the entries of three columns in one row.
  BATCHLAS_DEVICE void from_right(T& x, T& y, T& z) const {
    const T sum = add_product(add_product(x, v1, y), v2, z);
    x = subtract_product(x, tau, sum);
    y = subtract_product(y, tau * conj(v1), sum);
    z = subtract_product(z, tau * conj(v2), sum);
  }
};

/// Overwrites `x` with the solution of m y = x, by elimination with partial pivoting. A pivot below `floor` becomes
/// `floor`, which must be a normal number. Returns the size of the least pivot as it was found.
template <class T, int N>
BATCHLAS_DEVICE RealOf<T> solve_tiny(T (&m)[N][N], T (&x)[N], RealOf<T> floor) {
  RealOf<T> least(Constants<RealOf<T>>::infinity);
  Divisor<T> pivots[N];
  BATCHLAS_UNROLL
  for (int k = 0; k < N; ++k) {
    BATCHLAS_UNROLL
    for (int i = k + 1; i < N; ++i) {
      const auto larger = size1(m[i][k]) > size1(m[k][k]);
      const auto exchange = [&](T& upper, T& lower) {
        const T kept = upper;
        upper = choose(larger, lower, upper);
        lower = choose(larger, kept, lower);
      };
      BATCHLAS_UNROLL
      for (int j = k; j < N; ++j) exchange(m[k][j], m[i][j]);
      exchange(x[k], x[i]);
    }
    least = min(least, size1(m[k][k]));
    pivots[k] = Divisor<T>(choose(size1(m[k][k]) < floor, make<T>(floor), m[k][k]));
    BATCHLAS_UNROLL
    for (int i = k + 1; i < N; ++i) {
      const T multiplier = pivots[k].divide(m[i][k]);
      BATCHLAS_UNROLL
      for (int j = k + 1; j < N; ++j) m[i][j] = subtract_product(m[i][j], multiplier, m[k][j]);
      x[i] = subtract_product(x[i], multiplier, x[k]);
    }
  }
  BATCHLAS_UNROLL
  for (int k = N - 1; k >= 0; --k) {
    BATCHLAS_UNROLL
    for (int j = k + 1; j < N; ++j) x[k] = subtract_product(x[k], m[k][j], x[j]);
    x[k] = pivots[k].divide(x[k]);
  }
  return least;
}

/// Overwrites `x` with the solution of left Y + Y right = x, as LAPACK's lasy2 does. A block of order 1 is passed as a
/// multiple of the identity, with zeros in the rest of `x`. `floor` and the result are those of `solve_tiny`.
template <class T>
BATCHLAS_DEVICE RealOf<T> solve_tiny_sylvester(Block2<T> left, Block2<T> right, Block2<T>& x, RealOf<T> floor) {
  T m[4][4] = {{left.a + right.a, left.b, right.c, T{}},
               {left.c, left.d + right.a, T{}, right.c},
               {right.b, T{}, left.a + right.d, left.b},
               {T{}, right.b, left.c, left.d + right.d}};
  T y[4] = {x.a, x.c, x.b, x.d};
  const RealOf<T> least = solve_tiny(m, y, floor);
  x = {y[0], y[2], y[1], y[3]};
  return least;
}

}  // namespace batchlas::device
