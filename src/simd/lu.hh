// LU factorisation of a tile with partial pivoting, in Crout's order. Each lane has its own pivots, held as whole
// numbers in a real pack and counted from 0, and rows are exchanged by blending.
#pragma once

#include "simd/triangular.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// Finds the first largest of the numbers that it sees. One that is not finite counts as infinite.
template <class P>
class PivotSearch {
 public:
  using R = RealOf<P>;

  BATCHLAS_INLINE PivotSearch(P first, int row) : value_(first), size_(size_of(first)), row_(row), last_(row) {}

  /// Takes the next row's number.
  BATCHLAS_INLINE void see(P x) {
    const R size = size_of(x);
    const auto larger = size > size_;
    last_ = last_ + R(1);
    row_ = select(larger, last_, row_);
    value_ = choose(larger, x, value_);
    size_ = max(size, size_);
  }

  BATCHLAS_INLINE R row() const { return row_; }
  BATCHLAS_INLINE MaskOf<P> regular() const { return (size_ > R(0)) & is_finite(value_); }
  /// A column of zeros is divided by 1.
  BATCHLAS_INLINE Divisor<P> divisor() const { return Divisor<P>(choose(size_ > R(0), value_, make<P>(R(1)))); }

 private:
  BATCHLAS_INLINE static R size_of(P x) { return min(size1(x), R(Constants<R>::infinity)); }

  P value_;
  R size_;
  R row_;
  R last_;
};

/// Blends row k with the first `Count` of the `named` rows, which has a bit for each. Returns the rest.
template <int Count, class P>
BATCHLAS_INLINE uint64_t exchange_some_rows(Tile<P> a, int cols, int k, RealOf<P> pivot, uint64_t named) {
  P* others[Count];
  MaskOf<P> masks[Count];
  BATCHLAS_STRAIGHT
  for (int i = 0; i < Count; ++i, named &= named - 1) {
    const int row = __builtin_ctzll(named);
    others[i] = &a(row, 0);
    masks[i] = pivot == RealOf<P>(row);
  }
  for (int j = 0; j < cols; ++j) {
    const P old = a(k, j);
    P top = old;
    P values[Count];
    BATCHLAS_STRAIGHT
    for (int i = 0; i < Count; ++i) values[i] = others[i][j * a.ld];
    BATCHLAS_STRAIGHT
    for (int i = 0; i < Count; ++i) {
      top = choose(masks[i], values[i], top);
      others[i][j * a.ld] = choose(masks[i], old, values[i]);
    }
    a(k, j) = top;
  }
  return named;
}

/// Exchanges row k with row `pivot`, by blending it once with each row that some lane names, a few at a time.
template <class P>
[[gnu::noinline]] void exchange_named_rows(Tile<P> a, int cols, int k, RealOf<P> pivot) {
  static_assert(max_order <= 64);
  constexpr int together = width_of<P> < 4 || is_complex_v<P> ? 2 : 4;
  const auto rows = to_integers(pivot);
  uint64_t named = 0;
  for (int lane = 0; lane < width_of<P>; ++lane) named |= uint64_t{1} << rows[lane];
  named &= ~(uint64_t{1} << k);
  int count = __builtin_popcountll(named);
  for (; count >= together; count -= together) named = exchange_some_rows<together>(a, cols, k, pivot, named);
  for_constants<together - 1>([&]<int Last>(Constant<Last>) {
    if (count == Last + 1) exchange_some_rows<Last + 1>(a, cols, k, pivot, named);
  });
}

/// The exchange of row `First` with a row that is not above it, for a column of `Order` rows in registers.
template <class P, int Order, int First>
class ColumnExchange {
 public:
  using Column = Block<P, Order - First, 1>;

  BATCHLAS_INLINE explicit ColumnExchange(RealOf<P> pivot) {
    Column::for_each([&](int i, int) { named_[i] = pivot == RealOf<P>(First + i); });
  }

  /// Column j from row `First` down, exchanged.
  BATCHLAS_INLINE Column operator()(Tile<P> a, int j) const {
    Column column(a.from(First, j));
    const P old = column.at[0][0];
    BATCHLAS_STRAIGHT
    for (int i = 1; i < Order - First; ++i) {
      column.at[0][0] = choose(named_[i], column.at[i][0], column.at[0][0]);
      column.at[i][0] = choose(named_[i], old, column.at[i][0]);
    }
    return column;
  }

  BATCHLAS_INLINE void apply(Tile<P> a, int cols) const {
    for (int j = 0; j < cols; ++j) (*this)(a, j).store(a.from(First, j));
  }

 private:
  MaskOf<P> named_[Order - First];
};

/// The factors of a tile, which overwrite it. A constant `Order` is for a square one.
template <class P, int Order>
class Lu {
 public:
  using R = RealOf<P>;

  /// The work that the factorisation reports to the lookahead for each entry, where a load reports 1. Most prefetches
  /// are then issued during the arithmetic, and not during the loads and stores, which compete with them for fill
  /// buffers.
  static constexpr int effort = Order == any_order ? 4 : 1;

  /// The packs of scratch that it takes.
  BATCHLAS_INLINE static int64_t size(int rows, int cols) { return Tile<P>::size(height(rows), cols); }

  /// Loads the group's items from `matrix` into the start of `scratch`, and factorises them there.
  BATCHLAS_INLINE Lu(const AnyMatrix& matrix, Group group, P* scratch)
      : data_(scratch), rows_(static_cast<int>(matrix.rows)), cols_(static_cast<int>(matrix.cols)) {
    if constexpr (is_tiny<Order>) {
      factorise(matrix, group);
    } else {
      factorise_apart(matrix, group);
    }
  }

  BATCHLAS_INLINE Tile<P> tile() const { return Tile<P>::column_major(data_, height(order_or<Order>(rows_))); }
  BATCHLAS_INLINE const FirstFailure<R>& status() const { return status_; }
  BATCHLAS_INLINE int steps() const { return order_or<Order>(min(rows_, cols_)); }
  BATCHLAS_INLINE R pivot(int k) const { return pivots_[k]; }

  /// Packed, and counted from `first_row`, which is 1 in LAPACK.
  BATCHLAS_INLINE void store_pivots(int32_t* pivots, Group group, int32_t first_row = 1) const {
    const int steps = this->steps();
    if constexpr (Order != any_order) {
      if (group.count == width_of<P>) {
        R rows[Order];
        BATCHLAS_STRAIGHT
        for (int k = 0; k < Order; ++k) rows[k] = pivots_[k];
        riffle<true>(rows);
        BATCHLAS_STRAIGHT
        for (int k = 0; k < Order; ++k)
          write(pivots + group.first * Order + k * width_of<P>, to_integers(rows[k]) + first_row);
        return;
      }
    }
    int32_t rows[capacity<Order>][width_of<P>];
    for (int k = 0; k < steps; ++k) write(rows[k], to_integers(pivots_[k]) + first_row);
    _Pragma("GCC unroll 1") for (int lane = 0; lane < group.count; ++lane) {
      for (int k = 0; k < steps; ++k) pivots[(group.first + lane) * steps + k] = rows[k][lane];
    }
  }

  /// Overwrites `b` with A⁻¹ b.
  BATCHLAS_INLINE void solve(Tile<P> b, int cols) const {
    permute<false>(b, cols);
    solve_lower<Order>(tile(), UnitDiagonal{}, b, order_or<Order>(rows_), cols);
    solve_upper<Order>(tile(), InverseDiagonal<Divisor<P>>{divisors_}, b, order_or<Order>(rows_), cols);
  }

  /// Overwrites `b` with A⁻ᵀ b.
  BATCHLAS_INLINE void solve_transposed(Tile<P> b, int cols) const {
    const int n = order_or<Order>(rows_);
    solve_lower<Order>(tile().transposed(), InverseDiagonal<Divisor<P>>{divisors_}, b, n, cols);
    solve_upper<Order>(tile().transposed(), UnitDiagonal{}, b, n, cols);
    permute<true>(b, cols);
  }

 private:
  /// The height of the tile. With exactly 16 packs to a column, a row would fall into a few cache sets, and exchanges
  /// run along rows.
  BATCHLAS_INLINE static int height(int rows) { return rows == 16 ? 17 : rows; }

  BATCHLAS_INLINE void factorise(const AnyMatrix& matrix, Group group) {
    load<Order, Order>(matrix, group, tile());
    if constexpr (Order == any_order) {
      factorise_by_blocks(group.ahead);
    } else {
      for_constants<Order>([&]<int K>(Constant<K>) {
        if (!is_tiny<Order>) group.ahead.advance(effort * Order);
        eliminate<K>();
      });
    }
  }

  /// The same in a function that all kernels share.
  void factorise_apart(const AnyMatrix& matrix, Group group);

  BATCHLAS_INLINE void factorise_by_blocks(Lookahead& ahead) {
    const Tile<P> a = tile();
    for_blocks<block_side<P>>(0, min(rows_, cols_), [&]<int Size>(Constant<Size>, int j) {
      update_panel<Size>(j);
      factor_panel<Size>(j, ahead);
      for_blocks<block_side<P>>(j + Size, cols_, [&]<int Cols>(Constant<Cols>, int c) {
        solve_block<Size, Cols>(a, UnitDiagonal{}, a.from(0, c), j);
      });
    });
    // Whatever is not finite spreads down its column, and these columns have no pivot to show it.
    for (int j = rows_; j < cols_; ++j) status_.also(is_finite(a(rows_ - 1, j)));
  }

  BATCHLAS_INLINE Divisor<P> choose_pivot(int k) {
    const Tile<P> a = tile();
    PivotSearch<P> search(a(k, k), k);
    for (int i = k + 1; i < order_or<Order>(rows_); ++i) search.see(a(i, k));
    status_.check(search.regular());
    pivots_[k] = search.row();
    return divisors_[k] = search.divisor();
  }

  /// A step of right-looking elimination at a constant order. A column is exchanged and updated in one pass.
  template <int K>
  BATCHLAS_INLINE void eliminate() {
    const Tile<P> a = tile();
    const Divisor<P> divisor = choose_pivot(K);
    if constexpr (K < Order - 1) {
      const ColumnExchange<P, Order, K> exchange(pivots_[K]);
      auto multipliers = exchange(a, K);
      BATCHLAS_STRAIGHT
      for (int i = 1; i < Order - K; ++i) multipliers.at[i][0] = divisor.divide(multipliers.at[i][0]);
      multipliers.store(a.from(K, K));
      for (int j = K + 1; j < Order; ++j) {
        auto column = exchange(a, j);
        BATCHLAS_STRAIGHT
        for (int i = 1; i < Order - K; ++i) {
          column.at[i][0] = subtract_product(column.at[i][0], multipliers.at[i][0], column.at[0][0]);
        }
        column.store(a.from(K, j));
      }
      exchange.apply(a, K);
    }
  }

  /// Repeats the exchanges on `b`, or undoes them.
  template <bool Backwards>
  BATCHLAS_INLINE void permute(Tile<P> b, int cols) const {
    if constexpr (Order != any_order) {
      for_constants<Order - 1>([&]<int Step>(Constant<Step>) {
        constexpr int k = Backwards ? Order - 2 - Step : Step;
        ColumnExchange<P, Order, k>(pivots_[k]).apply(b, cols);
      });
    } else {
      for (int step = 0; step < rows_ - 1; ++step) {
        const int k = Backwards ? rows_ - 2 - step : step;
        exchange_named_rows(b, cols, k, pivots_[k]);
      }
    }
  }

  /// Brings `Cols` columns, from (j, j) down, up to date with the columns to their left.
  template <int Cols>
  BATCHLAS_INLINE void update_panel(int j) {
    if (j == 0) return;
    const Tile<P> a = tile();
    for_blocks<block_side<P>>(j, rows_, [&]<int Rows>(Constant<Rows>, int i) {
      Block<P, Rows, Cols> block(a.from(i, j));
      block.subtract(a.from(i, 0), a.from(0, j), j);
      block.store(a.from(i, j));
    });
  }

  template <int Cols>
  BATCHLAS_INLINE void factor_panel(int j, Lookahead& ahead) {
    const Tile<P> a = tile();
    const int rows = rows_;
    BATCHLAS_STRAIGHT
    for (int step = 0; step < Cols; ++step) {
      const int k = j + step;
      const Divisor<P> divisor = choose_pivot(k);
      ahead.advance(effort * cols_);
      exchange_named_rows(a, cols_, k, pivots_[k]);
      const Block<P, 1, Cols> top(a.from(k, j));
      for (int i = k + 1; i < rows; ++i) {
        const P multiplier = a(i, k) = divisor.divide(a(i, k));
        BATCHLAS_STRAIGHT
        for (int c = step + 1; c < Cols; ++c) a(i, j + c) = subtract_product(a(i, j + c), multiplier, top.at[0][c]);
      }
    }
  }

  P* data_;
  int rows_;
  int cols_;
  FirstFailure<R> status_;
  R pivots_[capacity<Order>];
  Divisor<P> divisors_[capacity<Order>];
};

}  // namespace batchlas::simd::BATCHLAS_ISA
