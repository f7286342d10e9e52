// The Schur form of a matrix on chip, by Householder's reduction and Francis's double-shift QR iteration (Golub and Van
// Loan, 7.4 and 7.5). `h` and `z` give a reference to the entry (row, col), at constant strides, and the entries of `h`
// are at most about 1. Each function expects a barrier before it, and ends with one.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "ops/general/geev/kernel_chase.hh"

namespace batchlas::device {

/// Makes the leading `n` x `n` corner of `h` upper Hessenberg. Its rows go on to `cols` columns, and the first `z_rows`
/// rows of `z` are multiplied by the transformation.
template <class Crew, class H, class Z>
BATCHLAS_DEVICE void reduce_to_hessenberg(const Crew& crew, H& h, Z& z, int n, int cols, int z_rows) {
  using T = EntryOf<H>;
  using R = RealOf<T>;
  crew.steps(1, n - 1, [&](int first) {
    const auto v = [&](int i) -> T& { return h(i, first - 1); };
    R largest{};
    crew.share(first + 1, n, [&](int i) { largest = max(largest, size1(v(i))); });
    largest = crew.max(largest);
    const auto needed = largest > R(0);
    if (!crew.any(needed)) return;
    const T alpha = v(first);
    const QuickScale<R> unit(max(largest, size1(alpha)));
    R tail{};
    crew.share(first + 1, n, [&](int i) { tail = tail + norm(v(i) * unit.factor); });
    const Reflector<T> p(choose(needed, alpha * unit.factor, T{}), crew.sum(tail));
    crew.share(first + 1, n, [&](int i) { v(i) = v(i) * unit.factor * p.scale; });
    crew.sync();

    const auto reflect = [&](const auto& x, bool from_left) {
      T sum = x(first);
      crew.along(first + 1, n, [&](int i) { sum = add_product(sum, conj_if(from_left, v(i)), x(i)); });
      sum = sum * conj_if(from_left, p.tau);
      x(first) = x(first) - sum;
      crew.assign(first + 1, n, x, [&](int i) { return subtract_product(x(i), conj_if(!from_left, v(i)), sum); });
    };
    crew.share(first, cols, [&](int j) { reflect([&](int i) -> T& { return h(i, j); }, true); });
    crew.sync();
    crew.share(0, n, [&](int i) { reflect([&](int j) -> T& { return h(i, j); }, false); });
    crew.share(0, z_rows, [&](int i) { reflect([&](int j) -> T& { return z(i, j); }, false); });
    crew.sync();
    const T beta = choose(needed, make<T>(p.beta * unit.inverse), alpha);
    crew.share(first, n, [&](int i) { v(i) = i == first ? beta : T{}; });
  });
  crew.sync();
}

template <class Crew, class H, class Z>
class Francis {
 public:
  using Index = typename Crew::Index;

  BATCHLAS_DEVICE Francis(const Crew& crew, H& h, Z& z, int n, int z_rows, bool whole)
      : crew_(crew), h_(h), z_(z), n_(n), z_rows_(z_rows), whole_(whole), last_(n - 1), bottom_(n - 1) {}

  BATCHLAS_DEVICE Index run() {
    for (int sweeps = sweeps_for_each_value * max(n_, 10); n_ > 1; --sweeps) {
      deflate();
      if (n_ == 2 || bottom_ == 0 || sweeps == 0) break;
      sweep();
    }
    const Index unconverged = select(last_ > Index(1), last_ + Index(1), Index(0));
    crew_.steps(0, n_ - 1, [&](int k) { standardise(k, Index(k) >= unconverged); });
    return unconverged;
  }

 private:
  using T = EntryOf<H>;
  using R = RealOf<T>;
  using Mask = MaskFor<Crew>;

  static constexpr int sweeps_for_each_value = 30;
  /// The sweeps without a deflation after which the shifts are exceptional, and those after which an entry is
  /// negligible if it is so beside the whole matrix.
  static constexpr int period = 10;
  static constexpr int patience = 40;

  /// Whether row k is coupled to the one above.
  BATCHLAS_DEVICE Mask coupled(int k) const { return size1(h_(k, k - 1)) != R(0); }

  /// Clears the negligible entries, and finds the last unreduced block of order 3 or more.
  BATCHLAS_DEVICE void deflate() {
    const R floor = select(stalled_ >= Index(patience), R(Constants<R>::epsilon), negligible_entry<R>());
    crew_.share(1, bottom_ + 1, [&](int k) {
      const Block2<T> around = Block2<T>::at(h_, k - 1);
      h_(k, k - 1) = choose(negligible(around, R(0), floor) & (Index(k) <= last_), T{}, around.c);
    });
    crew_.sync();
    Index last(0);
    crew_.share(2, bottom_ + 1, [&](int k) { last = select(coupled(k) & coupled(k - 1), Index(k), last); });
    last = crew_.max(last);
    stalled_ = select(last == last_, stalled_ + Index(1), Index(0));
    turn_ = select((last == last_) & (turn_ < Index(period)), turn_ + Index(1), Index(0));
    last_ = last;
    bottom_ = crew_.most(last, bottom_);
  }

  BATCHLAS_DEVICE Shifts<T> shifts() const {
    Block2<T> corner{};
    T above{};
    crew_.at(max(last_, Index(2)), 2, bottom_ + 1, [&](int k, Mask own) {
      const Block2<T> found = plain_block(h_, k - 1);
      corner = {choose(own, found.a, corner.a), choose(own, found.b, corner.b), choose(own, found.c, corner.c),
                choose(own, found.d, corner.d)};
      above = choose(own, h_(k - 1, k - 2), above);
    });
    Shifts<T> usual = Shifts<T>::of(corner);
    // Two shifts can each lie midway between two eigenvalues for many sweeps.
    if constexpr (is_complex_v<T>) usual.first = choose(turn_ > Index(period / 2), usual.second, usual.first);
    const Mask stuck = turn_ == Index(period);
    if (!any(stuck)) return usual;
    const auto other = Shifts<T>::exceptional(corner.d, size1(corner.c) + size1(above));
    return {choose(stuck, other.first, usual.first), choose(stuck, other.second, usual.second),
            select(stuck, other.imaginary, usual.imaginary)};
  }

  BATCHLAS_DEVICE void sweep() {
    Index first(0);
    crew_.share(1, bottom_, [&](int k) { first = select((Index(k) < last_) & !coupled(k), Index(k), first); });
    chase(crew_, h_, z_, Sweep<T, Index>{crew_.max(first), last_, bottom_, n_, z_rows_, whole_, shifts()});
  }

  BATCHLAS_DEVICE void standardise(int k, Mask converged) {
    if (!crew_.any(converged & coupled(k + 1))) return;
    Block2<T> given = plain_block(h_, k);
    const T below = given.c;
    given.c = choose(converged, below, T{});
    StandardBlock<T> standard(given);
    standard.c = choose(converged, standard.c, below);
    const Givens<T> rotation = standard.rotation;
    crew_.sync();
    crew_.once([&] { standard.put(h_, k); });
    crew_.share(k + 2, whole_ ? n_ : 0, [&](int j) { rotation.from_left(h_(k, j), h_(k + 1, j)); });
    crew_.share(0, whole_ ? k : 0, [&](int i) { rotation.from_right(h_(i, k), h_(i, k + 1)); });
    crew_.share(0, z_rows_, [&](int i) { rotation.from_right(z_(i, k), z_(i, k + 1)); });
    crew_.sync();
  }

  const Crew& crew_;
  H& h_;
  Z& z_;
  int n_;
  int z_rows_;
  bool whole_;
  Index last_;  ///< The last row of the block that is being swept, or 0 if none is left.
  int bottom_;  ///< The largest `last_` in the crew.
  Index stalled_{};
  Index turn_{};
};

/// Brings the Hessenberg matrix `h` of order `n` to Schur form with standard blocks, and multiplies the first `z_rows`
/// rows of `z` by the transformation. Without `whole`, only the blocks on the diagonal are right. Returns 0, or the
/// number of leading rows that have not converged and are still in Hessenberg form.
template <class Crew, class H, class Z>
BATCHLAS_DEVICE auto francis(const Crew& crew, H& h, Z& z, int n, int z_rows, bool whole) {
  return Francis<Crew, H, Z>(crew, h, z, n, z_rows, whole).run();
}

/// Eigenvalue number k of a Schur form of order n.
template <class H, class T = EntryOf<H>>
BATCHLAS_DEVICE Complex<RealOf<T>> eigenvalue(H& h, int n, int k) {
  if constexpr (is_complex_v<T>) {
    return h(k, k);
  } else {
    const T below = k + 1 < n ? h(k + 1, k) : T{};
    const T before = k > 0 ? h(k, k - 1) : T{};
    const auto leads = below != T(0);
    const T size = Block2<T>{
        {},
        select(leads, k + 1 < n ? h(k, k + 1) : T{}, k > 0 ? h(k - 1, k) : T{}),
        select(leads, below, before),
        {}}.imaginary();
    return {h(k, k), select(leads, size, T(0) - size)};
  }
}

}  // namespace batchlas::device
