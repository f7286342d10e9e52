// The generalised eigenproblem A v = λ B v, by the QZ algorithm of Moler and Stewart (1973) in complex arithmetic.
// A group keeps S, T and the vectors in its local memory. All its lanes find each rotation, and share its lines.
#pragma once

#include "ops/general/geev/kernel_normalise.hh"
#include "ops/general/geev/kernel_substitute.hh"
#include "passes/group_pass.hh"

namespace batchlas::linalg {

/// Brings S and T to triangular form, and keeps Q S Zᴴ and Q T Zᴴ as they were. `q` and `z` may have no data.
template <class C, class Crew>
class Qz {
 public:
  using R = gpu::RealOf<C>;
  using Square = passes::Packed<C>;

  const Crew& crew;
  int n;
  Square s;
  Square t;
  Square q;
  Square z;
  R least_pivot;  ///< An entry on the diagonal of T counts as zero up to this size.

  /// Returns 0, or the number of rows that have not converged.
  BATCHLAS_DEVICE int run() const {
    for (int j = 0; j + 1 < n; ++j) {
      for (int i = n - 2; i >= j; --i) clear_by_rows(t, i, j, 0);
    }
    for (int j = 0; j + 2 < n; ++j) {
      for (int i = n - 2; i > j; --i) chase(i, j, n);
    }
    int stalled = 0;
    for (int last = n - 1, sweeps = 30 * gpu::max(n, 10); last > 0; --sweeps) {
      if (sweeps == 0) return last + 1;
      const int first = split_above(last, stalled);
      int pole = last;
      while (pole >= first && device::size1(t(pole, pole)) > least_pivot) --pole;
      if (first == last) {
        --last;
        stalled = 0;
      } else if (pole >= first) {
        move_to_end(pole, first, last);
      } else {
        sweep(first, last, ++stalled % 10 == 0);
      }
    }
    return 0;
  }

 private:
  using Givens = device::Givens<C>;

  BATCHLAS_DEVICE void clear(C& entry) const {
    crew.sync();
    crew.once([&] { entry = C{}; });
    crew.sync();
  }

  /// Rows i and i + 1, from the column `first` on.
  BATCHLAS_DEVICE void rotate_rows(Givens g, int i, int first) const {
    crew.sync();
    crew.share(first, n, [&](int j) {
      g.from_left(s(i, j), s(i + 1, j));
      g.from_left(t(i, j), t(i + 1, j));
    });
    crew.share(0, q.data == nullptr ? 0 : n, [&](int k) { g.from_right(q(k, i), q(k, i + 1)); });
  }

  /// Clears a(i + 1, j) against the entry above it.
  BATCHLAS_DEVICE void clear_by_rows(Square a, int i, int j, int first) const {
    if (device::size1(a(i + 1, j)) == 0) return;
    rotate_rows(Givens::zeroing(a(i, j), a(i + 1, j)), i, first);
    clear(a(i + 1, j));
  }

  /// Clears a(i, j) against the entry to its right, in the rows before `end`.
  BATCHLAS_DEVICE void clear_by_columns(Square a, int i, int j, int end) const {
    if (device::size1(a(i, j)) == 0) return;
    const Givens g = Givens::zeroing(gpu::conj(a(i, j + 1)), gpu::conj(a(i, j)));
    crew.sync();
    crew.share(0, end, [&](int k) {
      g.from_right(s(k, j + 1), s(k, j));
      g.from_right(t(k, j + 1), t(k, j));
    });
    crew.share(0, z.data == nullptr ? 0 : n, [&](int k) { g.from_right(z(k, j + 1), z(k, j)); });
    clear(a(i, j));
  }

  /// Clears S(i + 1, j), and then what that has put below the diagonal of T.
  BATCHLAS_DEVICE void chase(int i, int j, int end) const {
    clear_by_rows(s, i, j, j);
    clear_by_columns(t, i + 1, i, end);
  }

  /// The first row of the unreduced block that ends at `last`. After a long stall the test is against all of S.
  BATCHLAS_DEVICE int split_above(int last, int stalled) const {
    constexpr R epsilon = gpu::Constants<R>::epsilon;
    const R floor = stalled < 40 ? device::negligible_entry<R>() : epsilon;
    for (int k = last; k > 0; --k) {
      const R beside = device::size1(s(k, k)) + device::size1(s(k - 1, k - 1));
      if (device::size1(s(k, k - 1)) > gpu::max(epsilon * beside, floor)) continue;
      clear(s(k, k - 1));
      return k;
    }
    return 0;
  }

  /// Splits off an infinite eigenvalue, whose zero in T is at `pole`.
  BATCHLAS_DEVICE void move_to_end(int pole, int first, int last) const {
    clear(t(pole, pole));
    for (int k = pole; k < last; ++k) {
      clear_by_rows(t, k, k + 1, gpu::max(k - 1, 0));
      if (k > first) clear_by_columns(s, k + 1, k - 1, k + 2);
    }
    clear_by_columns(s, last, last - 1, last + 1);
  }

  BATCHLAS_DEVICE void sweep(int first, int last, bool exceptional) const {
    const auto corner = device::Block2<C>::at(s, last - 1);
    const device::Divisor<C> upper(t(last - 1, last - 1));
    const device::Divisor<C> lower(t(last, last));
    const C u = lower.divide(t(last - 1, last));
    const device::Block2<C> quotient{upper.divide(corner.a - u * corner.c), upper.divide(corner.b - u * corner.d),
                                     lower.divide(corner.c), lower.divide(corner.d)};
    using Shifts = device::Shifts<C>;
    const C shift =
        (exceptional ? Shifts::exceptional(quotient.d, device::size1(upper.divide(corner.c))) : Shifts::of(quotient))
            .second;
    rotate_rows(Givens::zeroing(s(first, first) - shift * t(first, first), s(first + 1, first)), first, first);
    crew.sync();
    clear_by_columns(t, first + 1, first, gpu::min(first + 3, n));
    for (int k = first + 1; k < last; ++k) chase(k, k - 1, gpu::min(k + 3, n));
  }
};

/// The eigenvalues as pairs (alpha, beta) with beta real and not negative, and perhaps the vectors. Results are
/// complex.
struct SolvePencils {
  static constexpr const char* name = "QZ";
  static constexpr bool real_only = true;

  AnyMatrix a;
  AnyMatrix b;
  AnyMatrix alpha;
  AnyMatrix beta;
  AnyMatrix right;
  AnyMatrix left;
  int32_t* info;

  passes::GroupNeeds needs() const {
    const int64_t n = a.rows;
    const int64_t squares = 2 + (right.given() ? 1 : 0) + (left.given() ? 1 : 0);
    return {real_type(a.dtype), a.batch, n, 100 * n * n * (n + 10), squares * ((n + 1) | 1) * n * size_of(alpha.dtype)};
  }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using namespace device;
    using C = Complex<R>;
    const Crew crew(group);
    const auto n = static_cast<int>(a.rows_of(item));
    const OneItem items{item, n};
    const int64_t ld = (n + 1) | 1;
    const auto square = [&](int index, bool wanted) {
      return passes::Packed<C>{wanted ? group.template local_memory<C>() + index * ld * n : nullptr, ld};
    };
    Qz<C, Crew<Group>> qz{crew, n, square(0, true), square(1, true), square(3, left.given()), square(2, right.given()),
                          0};
    R a_length = 0;
    R b_length = 0;
    const R a_unit = load(crew, items, a, qz.s, a_length);
    const R b_unit = load(crew, items, b, qz.t, b_length);
    share_square(crew, n, a, [&](int i, int j) {
      if (left.given()) qz.q(i, j) = make<C>(R(i == j));
      if (right.given()) qz.z(i, j) = make<C>(R(i == j));
    });
    crew.sync();
    qz.least_pivot = Constants<R>::epsilon * b_length;
    const int code = a_length + b_length >= 0 ? qz.run() : -1;
    const C nan{Constants<R>::nan, Constants<R>::nan};
    crew.once([&] { items.report(info, code); });
    crew.sync();
    crew.share(0, n, [&](int k) {
      if (size1(qz.t(k, k)) <= qz.least_pivot) qz.t(k, k) = C{};
      items.put(true, alpha, k, 0, code != 0 ? nan : qz.s(k, k) * conj(phase_of(qz.t(k, k))) * a_unit);
      items.put(true, beta, k, 0, code != 0 ? nan : make<C>(modulus(qz.t(k, k)) * b_unit));
    });
    for (int side = 0; side < (right.given() ? 1 : 0) + (left.given() ? 1 : 0); ++side) {
      crew.sync();
      crew.share(0, n, [&](int j) {
        find_vector(qz, Constants<R>::epsilon * a_length, j, side == 1, [&](int i, C component) {
          items.put(true, side == 1 ? left : right, i, side == 1 ? n - 1 - j : j, code != 0 ? nan : component);
        });
      });
    }
  }

 private:
  /// Loads an item over the power of two that it returns. `length` takes the Frobenius norm, or NaN.
  template <class Crew, class R>
  BATCHLAS_DEVICE static R load(const Crew& crew, device::OneItem items, const AnyMatrix& from,
                                passes::Packed<gpu::Complex<R>> to, R& length) {
    using C = gpu::Complex<R>;
    device::Magnitude<R> magnitude;
    share_square(crew, items.order, from, [&](int i, int j) {
      to(i, j) = is_complex(from.dtype) ? items.get<C>(from, i, j) : gpu::make<C>(items.get<R>(from, i, j));
      magnitude.see(to(i, j));
    });
    const device::QuickScale<R> unit(crew.max(magnitude.largest));
    R sum = 0;
    share_square(crew, items.order, from, [&](int i, int j) { sum += gpu::norm(to(i, j) = to(i, j) * unit.factor); });
    length = device::square_root(crew.sum(sum)) + crew.sum(magnitude.zero_or_nan);
    return unit.inverse;
  }

  /// A right vector of the triangular pencil or, with `mirrored`, of its adjoint in reverse order. It is built in the
  /// row of S below its own.
  template <class C, class Crew, class Put>
  BATCHLAS_DEVICE static void find_vector(const Qz<C, Crew>& qz, gpu::RealOf<C> s_rounding, int j, bool mirrored,
                                          const Put& put) {
    using namespace device;
    const int last = qz.n - 1;
    const auto entry = [&](passes::Packed<C> m, int i, int k) {
      return mirrored ? conj(m(last - k, last - i)) : m(i, k);
    };
    const RealOf<C> unit = QuickScale<RealOf<C>>(size1(entry(qz.s, j, j)) + size1(entry(qz.t, j, j))).factor;
    const C own_alpha = entry(qz.s, j, j) * unit;
    const C own_beta = entry(qz.t, j, j) * unit;
    auto pencil = [&](int i, int k) { return own_beta * entry(qz.s, i, k) - own_alpha * entry(qz.t, i, k); };
    struct {
      passes::Packed<C> row;

      BATCHLAS_DEVICE C get(int k) const { return row(0, k); }
      BATCHLAS_DEVICE void set(int k, C value) const { row(0, k) = value; }
    } x{qz.s.from(j + 1, 0)};
    substitute_back(qz.crew, pencil, j, false, x, size1(own_beta) * s_rounding + size1(own_alpha) * qz.least_pivot);
    const auto component = [&](int i) {
      C sum{};
      for (int k = 0; k <= j; ++k) sum = add_product(sum, mirrored ? qz.q(i, last - k) : qz.z(i, k), x.get(k));
      return sum;
    };
    normalise_vector<int>(qz.crew, qz.n, component, put);
  }
};

}  // namespace batchlas::linalg
