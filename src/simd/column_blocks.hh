// The level-3 steps of a factorisation of `Columns`: a few runs of a few columns stay in registers, and the other
// factor is read by single numbers.
#pragma once

#include "simd/columns.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Covers `begin` to `end - 1` with calls `function(Constant<size>, first)`: of `Size`, and then of about half, and so
/// on.
template <int Size, class Function>
BATCHLAS_INLINE void for_halving_blocks(int begin, int end, const Function& function) {
  for (; end - begin >= Size; begin += Size) function(Constant<Size>{}, begin);
  if constexpr (Size > 1) for_halving_blocks<(Size + 1) / 2>(begin, end, function);
}

/// A tall block has so many runs, of `tall_cols` columns.
template <class P>
inline constexpr int tall_runs = vector_registers == 32 ? 4 : 4 - parts<P>;
template <class P>
inline constexpr int tall_cols = is_complex_v<P> || width_of<P> == 2 ? 2 : 4;

template <int Lane>
struct OneLane {
  static consteval int source(int /*i*/) { return Lane; }
};

template <int Lane, class P>
BATCHLAS_INLINE P spread_lane(P x) {
  const auto spread = [](RealOf<P> part) { return RealOf<P>(shuffle<OneLane<Lane>>(part.lanes, part.lanes)); };
  return make<P>(spread(real(x)), spread(imag(x)));
}

template <class P, int Runs, int Cols>
class ColumnBlock : public Block<P, Runs, Cols> {
 public:
  using Block<P, Runs, Cols>::at;
  static constexpr int width = width_of<P>;

  /// The block of `a` from `run` and `col` on.
  BATCHLAS_INLINE ColumnBlock(const Columns<P>& a, int run, int col)
      : Block<P, Runs, Cols>(a.from(run, col)), a_(a), run_(run), col_(col) {}

  BATCHLAS_INLINE void store() const { Block<P, Runs, Cols>::store(a_.from(run_, col_)); }

  /// Subtracts the first `depth` columns times the first `depth` rows, which must fill whole runs.
  BATCHLAS_INLINE void subtract_factors(int depth) {
    const int64_t step = a_.column_step();
    const int piece = is_complex_v<P> ? width : depth;
    for (int first = 0; first < depth; first += piece) {
      const ElementOf<P>* weights = a_.place(first, col_);
      const Tile<P> left = a_.from(run_, first);
      for (int k = 0; k < piece; ++k) subtract(&left(0, k), [&](int j) { return a_.at(weights + k + j * step); });
    }
  }

  /// Subtracts the first `depth` columns times the adjoint of their rows from `col` on, which must lie in one run.
  BATCHLAS_INLINE void subtract_square(int depth) {
    const int64_t step = a_.column_step();
    const ElementOf<P>* weights = a_.place(col_, 0);
    const Tile<P> left = a_.from(run_, 0);
    for (int k = 0; k < depth; ++k) subtract(&left(0, k), [&](int j) { return conj(a_.at(weights + k * step + j)); });
  }

  /// Solves with the unit lower triangle that lies on the diagonal in the block's rows.
  BATCHLAS_INLINE void eliminate() {
    for_constants<Runs * width - 1>([&]<int K>(Constant<K>) {
      constexpr int own = K / width;
      if (run_ * width + K >= a_.rows()) return;
      const P* const column = &a_(run_, run_ * width + K);
      const P head = choose(a_.below(own, K), column[own], P{});
      BATCHLAS_STRAIGHT
      for (int j = 0; j < Cols; ++j) {
        const P unknown = spread_lane<K % width>(at[own][j]);
        BATCHLAS_STRAIGHT
        for (int i = own; i < Runs; ++i) at[i][j] = subtract_product(at[i][j], i == own ? head : column[i], unknown);
      }
    });
  }

 private:
  template <class Weight>
  BATCHLAS_INLINE void subtract(const P* column, const Weight& weight) {
    BATCHLAS_STRAIGHT
    for (int j = 0; j < Cols; ++j) {
      const P factor = in_every_lane<P>(weight(j));
      BATCHLAS_STRAIGHT
      for (int i = 0; i < Runs; ++i) at[i][j] = subtract_product(at[i][j], column[i], factor);
    }
  }

  const Columns<P>& a_;
  int run_;
  int col_;
};

}  // namespace batchlas::simd::BATCHLAS_ISA
