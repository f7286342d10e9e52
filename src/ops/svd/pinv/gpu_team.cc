// A team factorises a small item by modified Gram-Schmidt, proves its rank, and solves with it. Each lane holds a few
// rows of Q in registers, and R lies in shared memory. The method is Householder QR of the item below a block of zeros,
// so its R and both kinds of solution are backward stable, though Q is not orthonormal (Björck and Paige, 1992).
#include "batchlas/gpu/groups.hh"
#include "ops/svd/pinv/kernel_full_rank.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int block_threads = 64;

/// The factors of A, or of the adjoint of a wide one. Row i is in lane i modulo the team's size.
template <class T, int Cols, int Rows>
class GramSchmidt {
 public:
  using R = RealOf<T>;
  using Long = T[Rows];
  using Short = T[Cols];
  /// An odd number, so that teams use different banks.
  static constexpr int shared_entries = Cols * (Cols + 1) / 2 | 1;

  /// A team that has no item has no `rows`.
  BATCHLAS_DEVICE GramSchmidt(gpu::Block block, gpu::Lanes team, T* r, int64_t item, int rows, int cols)
      : warp_(block.team<32>()), team_(team), r_(r), item_(item), rows_(rows), cols_(cols) {}

  /// Returns the Frobenius norm of R, which it also writes to `copy` if that is given.
  BATCHLAS_DEVICE R factorise(const AnyMatrix& tall, bool conjugate, const AnyMatrix& copy) {
    BATCHLAS_UNROLL
    for (int j = 0; j < Cols; ++j) load(tall, j, j < cols_, conjugate, q_[j]);
    R squares = 0;
    BATCHLAS_UNROLL
    for (int j = 0; j < Cols; ++j) {
      if (j >= cols_) continue;
      Short row = {};
      BATCHLAS_UNROLL
      for (int c = j; c < Cols; ++c) row[c] = own_dot(j, q_[c]);
      BATCHLAS_ROLLED
      for (int mask = 1; mask < team_.size(); mask *= 2) {
        BATCHLAS_UNROLL
        for (int c = j; c < Cols; ++c) row[c] = row[c] + warp_.exchange(row[c], mask);
      }
      row[j] = make<T>(real(row[j]));
      const R inverse = rsqrt(real(row[j]));
      BATCHLAS_UNROLL
      for (T& entry : q_[j]) entry = entry * inverse;
      BATCHLAS_UNROLL
      for (int c = j; c < Cols; ++c) {
        row[c] = row[c] * inverse;
        squares += norm(row[c]);
        if (c > j) subtract(q_[c], j, row[c]);
        if (team_.lane() == 0) r(j, c) = c == j ? make<T>(inverse) : row[c];
      }
      if (copy.given()) store(copy.transposed(), j, row);
    }
    team_.sync();
    return SquareRoot<R>(squares).root;
  }

  /// The Frobenius norm of R⁻¹.
  BATCHLAS_DEVICE R inverse_norm() const {
    R squares = 0;
    BATCHLAS_ROLLED
    for (int col = team_.lane(); col < cols_; col += team_.size()) {
      Short z;
      BATCHLAS_UNROLL
      for (int j = 0; j < Cols; ++j) z[j] = make<T>(j == col ? 1 : 0);
      solve_adjoint(z);
      BATCHLAS_UNROLL
      for (const T& entry : z) squares += norm(entry);
    }
    return SquareRoot<R>(team_.sum(squares)).root;
  }

  /// Writes column `col` of `x`, which minimises |Q R x − b|, and returns the square of that.
  BATCHLAS_DEVICE R fit(Long& b, const AnyMatrix& x, int col) const {
    Short y = {};
    BATCHLAS_UNROLL
    for (int j = 0; j < Cols; ++j) {
      if (j < cols_) subtract(b, j, y[j] = team_.sum(own_dot(j, b)));
    }
    BATCHLAS_UNROLL
    for (int j = Cols - 1; j >= 0; --j) {
      if (j >= cols_) continue;
      BATCHLAS_UNROLL
      for (int c = j + 1; c < Cols; ++c) y[j] = subtract_product(y[j], r(j, c), y[c]);
      y[j] = y[j] * real(r(j, j));
    }
    store(x, col, y);
    R squares = 0;
    BATCHLAS_UNROLL
    for (const T& entry : b) squares += norm(entry);
    return team_.sum(squares);
  }

  /// Writes column `col` of `x`, which is the least solution of (Q R)ᴴ x = b, or its conjugate.
  BATCHLAS_DEVICE void solve_least(Short& b, const AnyMatrix& x, int col, bool conjugate) const {
    solve_adjoint(b);
    Long sum = {};
    BATCHLAS_UNROLL
    for (int j = Cols - 1; j >= 0; --j) {
      if (j < cols_) subtract(sum, j, team_.sum(own_dot(j, sum)) - b[j]);
    }
    T* to = gpu::address<T>(x, {team_.lane(), col, item_});
    BATCHLAS_UNROLL
    for (int i = 0; i < Rows; ++i, to += team_.size() * x.inc) {
      if (holds(i)) gpu::store(to, conj_if(conjugate, sum[i]));
    }
  }

  /// This lane's rows of a column, or zeros.
  BATCHLAS_DEVICE void load(const AnyMatrix& a, int col, bool wanted, bool conjugate, Long& column) const {
    const T* from = gpu::address<T>(a, {team_.lane(), col, item_});
    BATCHLAS_UNROLL
    for (int i = 0; i < Rows; ++i, from += team_.size() * a.inc)
      column[i] = wanted && holds(i) ? conj_if(conjugate, gpu::load(from)) : T{};
  }

 private:
  BATCHLAS_DEVICE bool holds(int i) const { return team_.lane() + i * team_.size() < rows_; }
  /// The diagonal holds reciprocals.
  BATCHLAS_DEVICE T& r(int row, int col) const { return r_[col * (col + 1) / 2 + row]; }

  BATCHLAS_DEVICE T own_dot(int j, const Long& x) const {
    T sum{};
    BATCHLAS_UNROLL
    for (int i = 0; i < Rows; ++i) sum = add_product(sum, conj(q_[j][i]), x[i]);
    return sum;
  }

  BATCHLAS_DEVICE void subtract(Long& x, int j, T factor) const {
    BATCHLAS_UNROLL
    for (int i = 0; i < Rows; ++i) x[i] = subtract_product(x[i], q_[j][i], factor);
  }

  /// Multiplies z by R⁻ᴴ.
  BATCHLAS_DEVICE void solve_adjoint(Short& z) const {
    BATCHLAS_UNROLL
    for (int j = 0; j < Cols; ++j) {
      if (j >= cols_) continue;
      BATCHLAS_UNROLL
      for (int i = 0; i < j; ++i) z[j] = subtract_product(z[j], conj(r(i, j)), z[i]);
      z[j] = z[j] * real(r(j, j));
    }
  }

  /// Every lane has the whole column, and they take turns.
  BATCHLAS_DEVICE void store(const AnyMatrix& to, int col, const Short& column) const {
    T* const first = gpu::address<T>(to, {0, col, item_});
    BATCHLAS_UNROLL
    for (int j = 0; j < Cols; ++j) {
      if (rows_ > 0 && j < cols_ && (j & (team_.size() - 1)) == team_.lane()) gpu::store(first + j * to.inc, column[j]);
    }
  }

  [[no_unique_address]] gpu::Team<32> warp_;
  gpu::Lanes team_;
  T* r_;
  int64_t item_;
  int rows_;
  int cols_;
  Long q_[Cols];
};

template <class T, int Cols, int Rows>
struct TeamKernel {
  using Factors = GramSchmidt<T, Cols, Rows>;
  using R = RealOf<T>;
  static constexpr int max_threads = block_threads;

  Truncation call;
  AnyMatrix tall;
  AnyMatrix triangles;
  int team_bits;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const gpu::Lanes team(block, 1 << team_bits);
    const int64_t index = (block.index() * max_threads + block.thread()) >> team_bits;
    const bool present = index < tall.batch;
    const int64_t item = present ? index : 0;
    const bool wide = call.a.rows < call.a.cols;
    const auto order = static_cast<int>(tall.cols);
    Factors factors(block, team, block.shared<T>() + (block.thread() >> team_bits) * Factors::shared_entries, item,
                    present ? static_cast<int>(tall.rows) : 0, order);
    const R largest = factors.factorise(tall, wide, triangles);
    bool proven = proves_full_rank(call, item, largest, factors.inverse_norm());

    // The pseudoinverse of a tall item is the adjoint of that of its adjoint.
    const bool has_sides = call.b.given();
    const bool turned = !has_sides && !wide;
    const int count = call.x.given() ? (has_sides ? static_cast<int>(call.b.cols) : order) : 0;
    BATCHLAS_ROLLED
    for (int col = 0; col < count; ++col) {
      Magnitude<R> size;
      R residual = 0;
      if (has_sides && !wide) {
        typename Factors::Long b;
        factors.load(call.b, col, true, false, b);
        BATCHLAS_UNROLL
        for (const T& entry : b) size.see(entry);
        residual = factors.fit(b, call.x, col);
      } else {
        typename Factors::Short b;
        BATCHLAS_UNROLL
        for (int j = 0; j < Cols; ++j) {
          b[j] =
              has_sides && j < order ? passes::get<T>(call.b, {j, col, item}) : make<T>(!has_sides && j == col ? 1 : 0);
          size.see(b[j]);
        }
        factors.solve_least(b, turned ? call.x.transposed() : call.x, col, turned);
      }
      const R side = team.max(size.finite() ? size.largest : Constants<R>::infinity);
      proven &= side == 0 || is_moderate(side);
      if (present && team.lane() == 0 && call.residuals.given()) passes::put(call.residuals, {col, 0, item}, residual);
    }
    if (present && team.lane() == 0) record_proof(call, item, proven);
  }
};

template <class T, int Cols, int Rows>
Refusal launch(const gpu::Stream& stream, const Truncation& call, const AnyMatrix& triangles) {
  const AnyMatrix tall = call.tall();
  if (tall.rows > 32 * Rows) return "a column does not fit in the registers of a team";
  int bits = 0;
  while (Rows << bits < tall.rows) ++bits;
  const int bytes = (block_threads >> bits) * GramSchmidt<T, Cols, Rows>::shared_entries * int{sizeof(T)};
  const gpu::Grid grid{((tall.batch << bits) + block_threads - 1) / block_threads, block_threads, bytes};
  return gpu::launch(stream, grid, TeamKernel<T, Cols, Rows>{call, tall, triangles, bits});
}

}  // namespace

Refusal solve_full_rank_in_teams(const gpu::Stream& stream, const Truncation& call, const AnyMatrix& triangles) {
  if (call.b.cols > 64) return "it has more than 64 right-hand sides";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) -> Refusal {
    constexpr bool widest = sizeof(T) == 16;
    if (call.short_side() <= 4) return launch<T, 4, 8>(stream, call, triangles);
    if (call.short_side() <= 8) return launch<T, 8, widest ? 4 : 8>(stream, call, triangles);
    if constexpr (!widest) {
      if (call.short_side() <= 16) return launch<T, 16, 4>(stream, call, triangles);
    }
    return "the columns do not fit in the registers of a team";
  });
}

}  // namespace batchlas::ops
