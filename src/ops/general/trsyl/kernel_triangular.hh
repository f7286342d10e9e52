// Equations in complex upper triangular matrices, which a group solves in its own memory (Bartels and Stewart, 1972;
// Björck and Hammarling, 1983). A real Schur form is first made triangular by a rotation of each of its 2 x 2 blocks.
#pragma once

#include "batchlas/flags.hh"
#include "device/largest.hh"
#include "ops/general/hseqr/kernel_blocks.hh"
#include "passes/group_pass.hh"

namespace batchlas::device {

using passes::Packed;

/// An entry of an item of either kind, as a complex number.
template <class R>
BATCHLAS_DEVICE Complex<R> complex_entry(const AnyMatrix& a, gpu::Place at) {
  return is_complex(a.dtype) ? passes::get<Complex<R>>(a, at) : Complex<R>{passes::get<R>(a, at), 0};
}

/// A real item takes the real part.
template <class R>
BATCHLAS_DEVICE void put_entry(const AnyMatrix& a, gpu::Place at, Complex<R> value) {
  is_complex(a.dtype) ? passes::put(a, at, value) : passes::put(a, at, value.re);
}

/// Calls `visit(row, col)` for this thread's share of a matrix.
template <class Group, class Visit>
BATCHLAS_DEVICE void each_place(const Group& group, int rows, int cols, const Visit& visit) {
  const int rows_on = group.size() % rows;
  const int cols_on = group.size() / rows;
  BATCHLAS_ROLLED
  for (int row = group.lane() % rows, col = group.lane() / rows; col < cols;) {
    visit(row, col);
    row += rows_on;
    col += cols_on + (row >= rows ? 1 : 0);
    if (row >= rows) row -= rows;
  }
}

/// A column of the unitary matrix G that makes a Schur form triangular: its diagonal entry, and the one `partner` rows
/// below that.
template <class R>
struct Mixing {
  Complex<R> other{};
  R own = 1;
  int partner = 0;

  /// That of Gᴴ.
  BATCHLAS_DEVICE Mixing inverse() const { return {-other, own, partner}; }
};

/// Entry (i, j) of Gᴴ M H, from column i of G, column j of H and the entries of M.
template <class R, class Entries>
BATCHLAS_DEVICE Complex<R> mixed(const Mixing<R>& g, const Mixing<R>& h, int i, int j, const Entries& entry) {
  const auto in_row = [&](int row) {
    const Complex<R> own = entry(row, j) * h.own;
    return h.partner == 0 ? own : add_product(own, entry(row, j + h.partner), h.other);
  };
  const Complex<R> own = in_row(i) * g.own;
  return g.partner == 0 ? own : add_product(own, conj(g.other), in_row(i + g.partner));
}

/// Hands out the parts of a group's memory. Without memory it only counts them.
template <class R>
class Room {
 public:
  BATCHLAS_INLINE explicit Room(char* memory = nullptr) : memory_(memory) {}

  /// An even leading dimension spreads a diagonal over the banks, and one off a power of two a row over the cache.
  BATCHLAS_INLINE Packed<Complex<R>> matrix(int64_t rows, int64_t cols) {
    const int64_t ld = rows < 64 ? rows + (rows > 4 ? rows % 2 : 0) : (rows + 3) / 8 * 8 + 4;
    return {take<Complex<R>>(ld * cols), ld};
  }
  template <class T>
  BATCHLAS_INLINE T* take(int64_t count) {
    T* const part = memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + bytes_);
    bytes_ += (count * int64_t{sizeof(T)} + 15) / 16 * 16;
    return part;
  }
  BATCHLAS_INLINE int64_t bytes() const { return bytes_; }

 private:
  char* memory_;
  int64_t bytes_ = 0;
};

/// A Schur form S as G T Gᴴ, where T is triangular and has zeros below its diagonal.
template <class R>
struct TriangularForm {
  using C = Complex<R>;
  Packed<C> t;
  Mixing<R>* g;

  BATCHLAS_INLINE TriangularForm(Room<R>& room, int64_t n)
      : t(room.matrix(n, n)), g(room.template take<Mixing<R>>(n)) {}

  /// S is `sign` op(A). After a transpose, the order of its rows and columns is reversed, which makes it upper again.
  /// Returns the largest part of an entry of T, or infinity if one is not finite.
  template <class Group>
  BATCHLAS_DEVICE R load(Group& group, const AnyMatrix& a, int64_t item, int n, Transpose trans = Transpose::NoTrans,
                         int sign = 1) const {
    const int below = is_complex(a.dtype) ? 0 : 1;
    const auto s = [&](int i, int j) {
      if (i > j + below) return C{};
      const gpu::Place at =
          trans == Transpose::NoTrans ? gpu::Place{i, j, item} : gpu::Place{n - 1 - j, n - 1 - i, item};
      return conj_if(trans == Transpose::ConjTrans, complex_entry<R>(a, at)) * R(sign);
    };
    const auto couples = [&](int k) { return k >= 0 && k + 1 < n && s(k + 1, k).re != 0; };
    Magnitude<R> seen;
    BATCHLAS_ROLLED
    for (int k = group.lane(); k < n; k += group.size()) {
      if (k + 1 < n) seen.see(s(k + 1, k));
      if (couples(k - 1) && !couples(k - 2)) continue;
      if (!couples(k) || couples(k - 1)) {
        g[k] = {};
        t(k, k) = s(k, k);
        continue;
      }
      const StandardBlock<C> block(Block2<C>::at(s, k));
      block.put(t, k);
      g[k] = {block.rotation.s, block.rotation.c, 1};
      g[k + 1] = {-conj(block.rotation.s), block.rotation.c, -1};
    }
    group.sync();
    each_place(group, n, n, [&](int i, int j) {
      if (i != j && i + g[i].partner != j) t(i, j) = i < j ? mixed(g[i], g[j], i, j, s) : C{};
      seen.see(t(i, j));
    });
    return group.max(largest_or_infinity(seen));
  }
};

/// Solves for X, which first holds the right-hand side. The tiles of an antidiagonal are independent, so each takes a
/// team: a product brings in the tiles that are known, and then its own antidiagonals follow in turn.
template <class R>
struct TriangularEquation {
  using C = Complex<R>;
  static constexpr int tile = 16;

  enum class Kind : uint8_t {
    Continuous,  ///< A X + X B.
    Discrete,    ///< A X B + X. W is zero at first, and becomes X B.
    Shifted,     ///< (A + shift I) X, for a triangular X.
    Root,        ///< X², for a triangular X whose diagonal is known. A and B are X.
  };

  Kind kind;
  int m;
  int n;
  Packed<C> a;
  Packed<C> b;
  Packed<C> x;
  Packed<C> w;  ///< X, unless the equation is discrete.
  R shift = 0;
  R error_a = 0;  ///< What rounding may have added to an entry of A, or for a root to one of its square.
  R error_b = 0;

  /// Returns false if this thread has met a pivot that may be zero. It ends with a barrier. Passes call it through
  /// `solved(group, equation)`, which each kind of group defines.
  template <class Group>
  BATCHLAS_DEVICE bool solve(Group& group) const {
    const bool triangular = kind >= Kind::Shifted;
    const int height = min(m, tile);
    const int width = min(n, tile);
    const int down = (m + tile - 1) / tile;
    const int across = (n + tile - 1) / tile;
    bool regular = true;
    BATCHLAS_ROLLED
    for (int wave = triangular ? down - 1 : 0; wave < down + across - 1; ++wave) {
      const auto each_tile = [&](const auto& visit) {
        BATCHLAS_ROLLED
        for (int col = max(wave - down + 1, 0) + group.team(); col <= min(wave, across - 1); col += group.teams())
          visit((down - 1 - wave + col) * tile, col * tile);
      };
      if (wave > 0) {
        each_tile([&](int top, int side) { take_known_tiles(group, top, side); });
        group.sync();
      }
      BATCHLAS_ROLLED
      for (int step = triangular && wave == down - 1 ? height - 1 : 0; step < height + width - 1; ++step) {
        each_tile([&](int top, int side) {
          BATCHLAS_ROLLED
          for (int j = max(step - height + 1, 0) + group.team_lane(); j <= min(step, width - 1); j += Group::width) {
            const int i = top + height - 1 - step + j;
            if (i < m && side + j < n && !solve_entry(i, side + j, top, side)) regular = false;
          }
        });
        group.sync();
      }
    }
    return regular;
  }

 private:
  /// `subtract_tile(group, c, a, b, rows, cols, depth)` is a team's product, which each kind of group defines.
  template <class Group>
  BATCHLAS_DEVICE void take_known_tiles(Group& group, int top, int side) const {
    const int rows = min(m - top, tile);
    const int cols = min(n - side, tile);
    BATCHLAS_ROLLED
    for (int term = 0; term < (kind >= Kind::Shifted ? 1 : 2); ++term) {
      const int end = kind == Kind::Root ? side : (kind == Kind::Shifted ? side + cols : m);
      const int depth = term == 0 ? end - top - tile : side;
      if (depth <= 0) continue;
      subtract_tile(group, (term == 0 ? x : w).from(top, side), term == 0 ? a.from(top, top + tile) : x.from(top, 0),
                    term == 0 ? w.from(top + tile, side) : b.from(0, side), rows, cols, depth);
    }
  }

  BATCHLAS_DEVICE static C dot(Packed<C> left, Packed<C> right, int i, int j, int begin, int end) {
    C sum{};
    BATCHLAS_UNROLL_BY(2)
    for (int k = begin; k < end; ++k) sum = sum + left(i, k) * right(k, j);
    return sum;
  }

  BATCHLAS_DEVICE bool solve_entry(int i, int j, int top, int side) const {
    if (kind == Kind::Root && i == j) return true;
    const int end = kind == Kind::Root ? j : (kind == Kind::Shifted ? j + 1 : m);
    C rest = x(i, j) - dot(a, w, i, j, i + 1, min(top + tile, end));
    const bool has_b = kind != Kind::Shifted && (kind != Kind::Root || top != side);
    C known = dot(x, b, i, j, side, has_b ? j : side);
    const C left = a(i, i);
    const C right = kind == Kind::Shifted ? C{shift, 0} : b(j, j);
    C pivot = left + right;
    R error = max(error_a, error_b);
    if (kind == Kind::Discrete) {
      known = known - w(i, j);
      pivot = add_product(C{1, 0}, left, right);
      error = max(error_a * size1(right), error_b * size1(left));
    }
    rest = rest - (kind == Kind::Discrete ? left * known : known);
    if (kind == Kind::Root) {
      // Between eigenvalues that are nearly zero, rounding errors must not become a nilpotent part of the root.
      const R size = size1(rest);
      if (size <= error && size >= size1(pivot) * square_root(error)) {
        x(i, j) = {};
        return true;
      }
      error = 0;
    }
    const C found = Divisor<C>(pivot).divide(rest);
    x(i, j) = found;
    if (kind == Kind::Discrete) w(i, j) = add_product(known, found, right);
    return !(size1(pivot) <= error);
  }
};

/// What rounding may add to the entries of a Schur form, whose largest is given.
template <class R>
BATCHLAS_DEVICE R schur_error(R largest) {
  return 4 * Constants<R>::epsilon * largest;
}

/// The needs of a group pass over triangular matrices. It takes `room` in place of local memory if that is given.
inline passes::GroupNeeds triangular_needs(const AnyMatrix& x, int64_t bytes, int64_t solves, const char* room) {
  const int64_t side = x.rows < x.cols ? x.rows : x.cols;
  return {.dtype = real_type(x.dtype),
          .items = x.batch,
          .threads = 2 * side + x.rows * x.cols / 64,
          .cycles = 200 + x.rows * x.cols * solves * (60 + x.rows + x.cols),
          .bytes = room == nullptr ? bytes : 0};
}

}  // namespace batchlas::device
