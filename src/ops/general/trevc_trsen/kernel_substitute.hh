// Eigenvectors of a Schur form by back substitution, a panel of rows at a time for all of them (Gates, Haidar and
// Dongarra, 2014). A thread takes a vector. One that grows is scaled down, so nothing overflows.
#pragma once

#include "ops/general/geev/kernel_francis.hh"
#include "passes/group_pass.hh"

namespace batchlas::ops {

/// Solves rows `top` to `end` − 1 of each vector, with the row before if a block joins it to them, and without the last
/// if a block joins that to the next. A complex vector of a real form takes two columns, as in LAPACK.
struct SubstitutePanel {
  static constexpr const char* name = "substitute eigenvectors";
  static constexpr bool real_only = false;
  static constexpr bool reads_ahead = true;
  static constexpr int height = 32;
  static constexpr int vectors_of_group = 32;

  AnyMatrix t;       ///< Scaled.
  AnyMatrix x;       ///< Starts as zeros. Above the solved rows it holds the right-hand sides.
  AnyMatrix solved;  ///< Takes what is solved of rows `top` − 1 on, and zeros, for the driver's product.
  int top;
  int end;

  BATCHLAS_INLINE int base() const { return top > 0 ? top - 1 : 0; }
  BATCHLAS_INLINE int64_t shares() const { return (t.rows - base() + vectors_of_group - 1) / vectors_of_group; }
  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {t.dtype, t.batch * shares(), vectors_of_group, 50 * vectors_of_group * (end - top)};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    const int first = base() + static_cast<int>(index % shares()) * vectors_of_group;
    const auto n = static_cast<int>(t.rows_of(index / shares()));
    const int last = gpu::min(first + vectors_of_group, n);
    for (int col = first + group.lane(); col < last; col += group.size())
      Vector<T>(*this, index / shares(), n, col).run();
  }

 private:
  template <class T>
  class Vector {
   public:
    BATCHLAS_DEVICE Vector(const SubstitutePanel& pass, int64_t item, int n, int col)
        : pass_(pass),
          t_(passes::Packed<T>::of(pass.t, item)),
          item_(item),
          n_(n),
          end_(gpu::min(pass.end, n)),
          col_(col),
          base_(pass.base()) {}

    BATCHLAS_DEVICE void run() {
      const auto solved = passes::Packed<T>::of(pass_.solved, item_).from(0, col_);
      if (joined(col_)) {
        for (int i = base_; col_ == base_ && i < end_; ++i) solved(i - base_, 0) = T{};
        return;
      }
      const int low = pass_.top - (joined(pass_.top) ? 1 : 0);
      const int high = end_ - (joined(end_) ? 1 : 0);
      const int columns = joined(col_ + 1) ? 2 : 1;
      const auto x = passes::Packed<T>::of(pass_.x, item_).from(0, col_);
      for (int part = 0; part < parts; ++part) {
        for (int i = base_; i < high; ++i) rows_[part][i - base_] = part < columns ? x(i, part) : T{};
      }
      const C value = device::eigenvalue(t_, n_, col_);
      const R floor = gpu::max(gpu::Constants<R>::epsilon * device::size1(value), device::negligible_entry<R>());
      if (col_ >= low && col_ < high) start(value);
      for (int row = gpu::min(col_, high); row > low;) {
        const int order = joined(row - 1) ? 2 : 1;
        row -= order;
        if (parts == 2 && order == 2) {
          solve<parts>(row, value, floor, high);
        } else {
          solve<1>(row, value, floor, high);
        }
      }
      for (int part = 0; part < columns; ++part) {
        for (int i = 0; shrink_ != 1 && i < col_ + columns; ++i) x(i, part) = x(i, part) * shrink_;
        for (int i = base_; i < high; ++i) x(i, part) = rows_[part][i - base_];
        for (int i = base_; pass_.top > 0 && i < end_; ++i)
          solved(i - base_, part) = i >= low && i < high ? rows_[part][i - base_] : T{};
      }
    }

   private:
    using R = gpu::RealOf<T>;
    using C = gpu::Complex<R>;
    static constexpr int parts = gpu::is_complex_v<T> ? 1 : 2;

    BATCHLAS_DEVICE bool joined(int k) const { return parts == 2 && k > 0 && k < n_ && gpu::real(t_(k, k - 1)) != 0; }

    BATCHLAS_DEVICE C entry(int row) const {
      return {gpu::real(rows_[0][row - base_]),
              parts == 1 ? gpu::imag(rows_[0][row - base_]) : gpu::real(rows_[parts - 1][row - base_])};
    }

    /// Sets an entry, and takes its multiple of the column of T from the rows before `above`.
    BATCHLAS_DEVICE void eliminate(int row, C value, int above) {
      const T* const column = &t_(base_, row);
      if constexpr (parts == 1) {
        rows_[0][row - base_] = value;
        BATCHLAS_UNROLL_BY(4)
        for (int i = 0; i < above - base_; ++i) rows_[0][i] = gpu::subtract_product(rows_[0][i], column[i], value);
      } else {
        rows_[0][row - base_] = value.re;
        rows_[1][row - base_] = value.im;
        BATCHLAS_UNROLL_BY(4)
        for (int i = 0; i < above - base_; ++i) {
          const T factor = column[i];
          rows_[0][i] -= factor * value.re;
          rows_[1][i] -= factor * value.im;
        }
      }
    }

    /// The vector's entries in its own block.
    BATCHLAS_DEVICE void start(C value) {
      if (!joined(col_ + 1)) return eliminate(col_, {1, 0}, col_);
      const R b = gpu::real(t_(col_, col_ + 1));
      const R c = gpu::real(t_(col_ + 1, col_));
      const bool upper = gpu::abs(b) >= gpu::abs(c);
      const R ratio = device::quotient(value.im, upper ? b : -c);
      eliminate(col_ + 1, {0, upper ? ratio : 1}, col_);
      eliminate(col_, {upper ? 1 : ratio, 0}, col_);
    }

    /// Solves a block's rows with the matrix and the right-hand side both scaled to about 1.
    template <int Order>
    BATCHLAS_DEVICE void solve(int row, C value, R floor, int high) {
      using namespace device;
      C m[Order][Order];
      C y[Order];
      R matrix_size = floor;
      R side_size = 0;
      BATCHLAS_UNROLL
      for (int at = 0; at < Order * Order; ++at) {
        const int i = at % Order;
        const int j = at / Order;
        const T given = t_(row + i, row + j);
        m[i][j] = C{real(given), imag(given)} - (i == j ? value : C{});
        y[i] = entry(row + i);
        matrix_size = max(matrix_size, size1(m[i][j]));
        side_size = max(side_size, size1(y[i]));
      }
      const UnitScale<R> matrix(matrix_size);
      const UnitScale<R> side(side_size);
      BATCHLAS_UNROLL
      for (int at = 0; at < Order * Order; ++at) m[at % Order][at / Order] = m[at % Order][at / Order] * matrix.factor;
      BATCHLAS_UNROLL
      for (C& part : y) part = part * side.factor;
      solve_tiny(m, y, max(floor * matrix.factor, Constants<R>::epsilon * Constants<R>::epsilon));

      const R size = max(size1(y[0]), size1(y[Order - 1]));
      R scale = side.inverse * matrix.factor;
      if (size * scale > R(0x1p20)) {
        scale = UnitScale<R>(size).factor;
        const R shrink = matrix.inverse * side.factor * scale;
        shrink_ *= shrink;
        for (auto& part : rows_) {
          for (int i = 0; i < high - base_; ++i) part[i] = part[i] * shrink;
        }
      }
      BATCHLAS_UNROLL
      for (int i = Order - 1; i >= 0; --i) eliminate(row + i, y[i] * scale, row);
    }

    const SubstitutePanel& pass_;
    passes::Packed<T> t_;
    int64_t item_;
    int n_;
    int end_;
    int col_;
    int base_;
    R shrink_ = 1;  ///< What the rows outside the panel are to be multiplied by.
    T rows_[parts][height + 1];
  };
};

/// Reverses the rows and the columns of each item, or of its adjoint.
struct Reverse {
  static constexpr const char* name = "reverse";

  AnyMatrix from;
  AnyMatrix to;
  bool adjoint;

  BATCHLAS_INLINE AnyMatrix extent() const { return to; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t last = to.rows_of(at.item) - 1;
    for (const int64_t end = gpu::min(at.col + passes::strip - 1, last); at.row <= last && at.col <= end; ++at.col) {
      const passes::Place source{last - (adjoint ? at.col : at.row), last - (adjoint ? at.row : at.col), at.item};
      passes::put(to, at, gpu::conj_if(adjoint, passes::get<T>(from, source)));
    }
  }
};

}  // namespace batchlas::ops
