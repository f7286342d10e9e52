// A slab's reflectors as one block, in the UT form that ormqr.cc describes.
#pragma once

#include "ops/qr/ormqr/kernel_reflectors.hh"
#include "simd/slabs.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <class T>
class ReflectorBlock {
 public:
  using V = typename Slab<T>::V;
  static constexpr int width = Slab<T>::width;
  /// The vectors that a block takes beside its slab.
  static constexpr int room = width * slab_vectors;

  /// Block `k` of one item's `call`, whose vectors are in `slabs`, and which has the k-th `room` of `spare`.
  ReflectorBlock(const ops::Ormqr& call, const Slabs<T>& slabs, int64_t k, V* spare)
      : call_(call),
        ahead_(slabs.ahead()),
        top_(k * width),
        rows_(call.order() - top_),
        count_(static_cast<int>(min<int64_t>(width, call.tau.rows - top_))),
        v_(slabs[k].from(top_)),
        gram_{spare + k * room, v_.vectors} {}

  int count() const { return count_; }
  /// From the block's first row on, as are the vectors.
  int64_t rows() const { return rows_; }
  const Slab<T>& vectors() const { return v_; }
  /// Vᴴ V, of which only the entries below the diagonal count.
  const Slab<T>& gram() const { return gram_; }

  /// Overwrites the top of one vector of columns with their ones and zeros.
  void complete(int vector) const {
    using R = Pack<RealOf<T>>;
    const R columns = Slab<T>::columns(vector);
    const R one = is_complex_v<T> ? R(repeated<V, RealOf<T>>(1, 0)) : R(1);
    for (int row = 0; row < min<int64_t>(rows_, (vector + 1) * Slab<T>::lanes); ++row)
      v_(row, vector) = select(columns < R(row), R(v_(row, vector)), select(columns == R(row), one, R(0))).lanes;
  }

  /// Computes rows `begin` to `end` − 1 of the Gram matrix, in its vectors from `first` to before `last`.
  void multiply_out(int begin, int end, int first, int last) const {
    const int64_t piece = min<int64_t>(ops::longest_sum(call_.order(), call_.tau.rows), longest_piece);
    project(gram_.part(first, last).from(begin), begin, end, v_.part(first, last), false, piece);
  }

  /// Applies reflectors `begin` to `end` − 1 to `c`, which starts at the block's first row.
  void apply(int begin, int end, const Slab<T>& c) const {
    const int size = end - begin;
    V entries[room];
    const Slab<T> w{entries, c.vectors};
    project(w, begin, end, c, call_.conjugate, longest_piece);
    Divisor<T> factors[width];
    for (int i = 0; i < size; ++i) {
      const T tau = passes::get<T>(call_.tau, {top_ + (call_.adjoint ? begin + i : end - 1 - i), 0, 0});
      factors[i].scale = 1;
      factors[i].inverse = conj_if(call_.conjugate != call_.adjoint, tau);
    }
    const Weights<T> lower = gram_.weights(call_.conjugate).from(begin, begin);
    call_.adjoint ? w.solve(size, lower, factors, ahead_)
                  : w.upside_down(size).solve(size, lower.adjoint().reversed(size), factors, ahead_);
    c.from(begin).add_product(rows_ - begin, -1, v_.weights(call_.conjugate).from(begin, begin), w, size, Part::Lower,
                              ahead_);
  }

  void apply(const Slab<T>& slab) const { apply(0, count_, slab.from(top_)); }

 private:
  /// So many rows of two slabs stay in the L1 cache.
  static constexpr int64_t longest_piece = 64;

  /// Sets `to` to the products of vectors `begin` to `end` − 1 with `c`.
  void project(const Slab<T>& to, int begin, int end, const Slab<T>& c, bool conjugate, int64_t piece) const {
    to.clear(end - begin);
    for (int64_t row = begin; row < rows_; row += piece) {
      to.add_product(end - begin, 1, v_.weights(conjugate).from(row, begin).adjoint(), c.from(row),
                     static_cast<int>(min(piece, rows_ - row)), row == begin ? Part::Upper : Part::Whole, ahead_);
    }
  }

  const ops::Ormqr& call_;
  Lookahead& ahead_;
  int64_t top_;
  int64_t rows_;
  int count_;
  Slab<T> v_;
  Slab<T> gram_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
