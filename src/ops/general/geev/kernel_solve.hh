// geev and gees on chip, from the items in the operands to the results there.
#pragma once

#include "ops/general/gebal/kernel_balance.hh"
#include "ops/general/geev/kernel_call.hh"
#include "ops/general/geev/kernel_harm.hh"
#include "ops/general/geev/kernel_normalise.hh"
#include "ops/general/geev/kernel_substitute.hh"

namespace batchlas::device {

/// Beside what `Balancing` needs, the room has the matrix `z`, and `vector(j, paired)` for `substitute_back`.
template <class T, class Crew, class Items, class Room>
class GeneralSolver {
 public:
  BATCHLAS_DEVICE GeneralSolver(const Crew& crew, const Items& items, Room& room, const ops::OnChip& call, int n)
      : crew_(crew), items_(items), room_(room), call_(call), n_(n) {}

  /// An item that scaling has harmed is solved again with half of it, which keeps most of its gain for the small
  /// eigenvalues, and then with none. The other items of the crew repeat their results.
  BATCHLAS_DEVICE void run() {
    Mask scales = call_.scales ? all : Mask{};
    Mask halves{};
    BATCHLAS_ROLLED
    for (int attempt = 0; attempt < 3; ++attempt) {
      harmed_ = Index(0);
      solve(scales, halves);
      if (!call_.scales || !call_.has_eigenvectors()) return;
      const Mask sound = crew_.max(harmed_) == Index(0);
      if (!crew_.any(!sound)) return;
      scales = scales & (sound | !halves);
      halves = scales & (halves | !sound);
      crew_.sync();
    }
  }

 private:
  using R = RealOf<T>;
  using C = Complex<R>;
  using Index = typename Crew::Index;
  using Mask = MaskFor<Crew>;

  BATCHLAS_DEVICE void solve(Mask scales, Mask halves) {
    const Balancing<T, Crew, Items, Room> balanced(crew_, items_, room_, call_.a, n_, call_.permutes, scales);
    balanced.halve_scaling(halves);
    const R unit = unit_ = balanced.normalise();
    peak_ = balanced.peak;
    const int z_rows = call_.accumulates() ? n_ : 0;
    crew_.share(0, z_rows, [&](int i) { crew_.along(0, n_, [&](int j) { room_.z(i, j) = make<T>(R(i == j)); }); });
    reduce_to_hessenberg(crew_, room_.h, room_.z, n_, n_, z_rows);
    const bool whole = Crew::unrolled || call_.accumulates() || call_.t.given();
    const Index info = select(balanced.finite, francis(crew_, room_.h, room_.z, n_, z_rows, whole), Index(-1));
    solved_ = info == Index(0);
    crew_.once([&] {
      items_.report(call_.info, info);
      items_.report(call_.count, Index(0));
    });

    crew_.share(0, call_.w.given() ? n_ : 0, [&](int k) {
      C value = eigenvalue(room_.h, n_, k) * unit;
      // An isolated value may be too small for the unit. A Schur form may have overwritten it.
      const Mask isolated = (balanced.low == balanced.high) | !balanced.is_coupled(Index(k));
      if (!call_.t.given() && any(isolated)) {
        const T entry = items_.template get<T>(call_.a, room_.source[k], room_.source[k]);
        value = choose(isolated, C{real(entry), imag(entry)}, value);
      }
      items_.put(all, call_.w, k, 0, result(value));
    });
    if (call_.t.given()) {
      share_square(crew_, n_, call_.t, [&](int i, int j) {
        items_.put(all, call_.t, i, j, result(room_.h(i, j) * unit));
        if (call_.z.given()) items_.put(all, call_.z, room_.source[i], j, result(room_.z(i, j)));
      });
    }
    BATCHLAS_ROLLED
    for (int side = 0; side < 2; ++side) {
      const bool left = side == 1;
      if (!(left ? call_.left : call_.right).given()) continue;
      if (left) mirror();
      R largest{};
      crew_.share(0, n_, [&](int i) { largest = max(largest, room_.scale[i]); });
      const R safe = R(4) * (peak_ * reciprocal(unit)) * reciprocal(crew_.max(largest));
      crew_.share(0, n_, [&](int j) { write_vector(j, left, safe); });
    }
  }

  template <class X>
  BATCHLAS_DEVICE X result(X value) const {
    return choose(solved_, value + X{}, make<X>(R(Constants<R>::nan), R(Constants<R>::nan)));
  }

  /// Makes the room that of the adjoint, whose Schur form is upper too once its rows and columns are reversed.
  BATCHLAS_DEVICE void mirror() {
    crew_.sync();
    const int last = n_ - 1;
    crew_.share(0, n_, [&](int i) {
      crew_.steps(max(i - 1, 0), n_ - i, [&](int j) {
        const T entry = conj(room_.h(i, j));
        room_.h(i, j) = conj(room_.h(last - j, last - i));
        room_.h(last - j, last - i) = entry;
      });
      crew_.steps(0, n_ / 2, [&](int j) {
        const T entry = room_.z(i, j);
        room_.z(i, j) = room_.z(i, last - j);
        room_.z(i, last - j) = entry;
      });
      room_.scale[i] = reciprocal(room_.scale[i]);
    });
    crew_.sync();
  }

  /// The lane of a block's second row writes both of its vectors. Scaling has not magnified the residual of one
  /// whose components are at most `safe` times their scales.
  BATCHLAS_DEVICE void write_vector(int j, bool left, R safe) {
    Mask paired{};
    Mask wanted = all;
    if constexpr (!is_complex_v<T>) {
      if (j > 0) paired = solved_ & (room_.h(j, j - 1) != R(0));
      if (j + 1 < n_) wanted = (!solved_) | (room_.h(j + 1, j) == R(0));
    }
    if (!any(wanted)) return;
    auto x = room_.vector(j, paired);
    substitute_back(crew_, room_.h, j, paired, x);
    const auto get = [&](int i) {
      C sum{};
      crew_.along(0, j + 1, [&](int k) { sum = sum + room_.z(i, k) * x.get(k); });
      return sum * room_.scale[i];
    };
    const AnyMatrix& vectors = left ? call_.left : call_.right;
    const int col = left ? n_ - 1 - j : j;
    Mask suspect{};
    normalise_vector<Index>(crew_, n_, get, [&](int i, C component) {
      const Index row = room_.source[i];
      items_.put(wanted, vectors, row, col, result(choose(paired, conj(component), component)));
      if (!is_complex_v<T> && j > 0) items_.put(paired, vectors, row, left ? col + 1 : col - 1, component);
      suspect = suspect | (size1(component) > safe * room_.scale[i]);
    });
    suspect = suspect & wanted & solved_ & (Index(col) < items_.order);
    if (!any(suspect)) return;
    const C value = conj_if(left, eigenvalue(room_.h, n_, j)) * unit_;
    const Mask large = has_large_residual<T>(items_, n_, call_.a, QuickScale<R>(peak_), vectors, col, value, left);
    harmed_ = select(suspect & large, Index(1), harmed_);
  }

  const Mask all = !Mask{};
  const Crew& crew_;
  const Items& items_;
  Room& room_;
  const ops::OnChip& call_;
  int n_;
  Mask solved_{};
  Index harmed_{};
  R unit_{};
  R peak_{};
};

template <class T, class Crew, class Items, class Room>
BATCHLAS_DEVICE void solve_general(const Crew& crew, const Items& items, Room& room, const ops::OnChip& call, int n) {
  GeneralSolver<T, Crew, Items, Room>(crew, items, room, call, n).run();
}

/// A vector for a crew that has one lane.
template <class C>
struct PlainVector {
  C* data;

  BATCHLAS_DEVICE C get(int k) const { return data[k]; }
  BATCHLAS_DEVICE void set(int k, C value) const { data[k] = value; }
};

}  // namespace batchlas::device
