// An item in each SIMD lane.
#include "ops/cholesky/potri/call.hh"
#include "simd/triangular.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Writes the columns of L⁻¹ from `j` on, without the zeros above their block.
template <int Order, int Cols, class P>
BATCHLAS_INLINE void invert_columns(Tile<P> l, const Divisor<P>* divisors, Tile<P> w, int j, int n) {
  for (int c = j; c < j + Cols; ++c) {
    for (int i = j; i < n; ++i) w(i, c) = make<P>(RealOf<P>(i == c ? 1 : 0));
  }
  solve_lower<Order>(l.from(j, j), InverseDiagonal<Divisor<P>>{divisors + j}, w.from(j, j), n - j, Cols);
}

/// Writes the block of Wᴴ W at (i, j), which is on or below the diagonal, and its mirror image.
template <int Rows, int Cols, class P>
BATCHLAS_INLINE void multiply_block(Tile<P> w, Tile<P> x, int i, int j, int n) {
  P zero{};
  Block<P, Rows, Cols> block(Tile<P>{&zero, 0, 0});
  block.template subtract<true>(w.from(i, i).transposed(), w.from(i, j), n - i);
  block.for_each([&](int r, int c) {
    if (i + r < j + c) return;
    const P mirrored = i + r == j + c ? make<P>(-real(block.at[r][c])) : P{} - block.at[r][c];
    x(i + r, j + c) = conj(mirrored);
    x(j + c, i + r) = mirrored;
  });
}

template <int Order, class P>
BATCHLAS_INLINE void invert(Tile<P> a, const Divisor<P>* divisors, Tile<P> w, int n, Lookahead& ahead) {
  if constexpr (Order != any_order) {
    invert_columns<Order, Order>(a, divisors, w, 0, n);
    multiply_block<Order, Order>(w, a, 0, 0, n);
  } else {
    for_blocks<block_side<P>>(
        0, n, [&]<int Cols>(Constant<Cols>, int j) { invert_columns<any_order, Cols>(a, divisors, w, j, n); });
    for_blocks<block_side<P>>(0, n, [&]<int Cols>(Constant<Cols>, int j) {
      multiply_block<Cols, Cols>(w, a, j, j, n);
      for_blocks<block_side<P>>(j + Cols, n, [&]<int Rows>(Constant<Rows>, int i) {
        ahead.advance(Rows * Cols);
        multiply_block<Rows, Cols>(w, a, i, j, n);
      });
    });
  }
}

template <class P, int Order>
void invert(const ops::Potri& call, Constant<Order>) {
  using R = RealOf<P>;
  const int order = static_cast<int>(call.order());
  const int cycles = order * (40 + order * (6 + order / 4));
  const Lookahead ahead = lookahead_for<P, Order>(2 * order * order).add(call.factor).add(call.out);
  for_each_group<P>(call.out.batch, cycles, 2 * Tile<P>::size(order, order), ahead, [&](Group group, P* scratch) {
    const int n = order_or<Order>(order);
    const auto tile = Tile<P>::column_major(scratch, n);
    load<Order, Order, Part::Lower>(call.factor, group, tile);
    Divisor<P> divisors[capacity<Order>];
    FirstFailure<R> status;
    for (int k = 0; k < n; ++k) {
      status.check((size1(tile(k, k)) > R(0)) & is_finite(tile(k, k)));
      divisors[k] = Divisor<P>(tile(k, k));
    }
    invert<Order>(tile, divisors, tile.from(0, n), n, group.ahead);
    MaskOf<P> failed = status.failed();
    for (int k = 0; k < n; ++k) failed = failed | !is_finite(tile(k, k));
    report(call.info, group, select(failed & !status.failed(), R(device::out_of_range), status.info()));
    for (int at = 0; any(failed) && at < n * n; ++at)
      tile(at % n, at / n) = choose(failed, not_a_number<P>(), tile(at % n, at / n));
    call.fill ? store<Order, Order>(call.out, group, tile) : store<Order, Order, Part::Lower>(call.out, group, tile);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::potri_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Potri& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack_and_order<3>(call.dtype(), call.order(), [&]<class P>(P, auto order) { invert<P>(call, order); });
}
