// An SVD that finds each value of a graded or bidiagonal item to its own precision, over the type's whole range: QR
// with complete pivoting, and then one-sided Jacobi on X = Rᴴ (Drmač and Veselić, 2008). A group works on one item,
// with a team for each column or pair of columns. Nothing is squared before it is scaled by its own column's size.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "device/exponent.hh"
#include "device/sum.hh"
#include "ops/svd/gesvd/kernel_jacobi.hh"
#include "ops/svd/gesvd/kernel_products.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// A view of an item if it is tall, and else of its adjoint.
template <class T>
class TallItem {
 public:
  int64_t rows;
  int64_t cols;
  bool wide;  ///< It is the adjoint.

  BATCHLAS_DEVICE TallItem(const Gesvd& call, int64_t item)
      : rows(gpu::max(call.a.rows_of(item), call.a.cols_of(item))),
        cols(gpu::min(call.a.rows_of(item), call.a.cols_of(item))),
        wide(call.a.rows_of(item) < rows),
        first_(call.a.item<T>(item)),
        down_(wide ? call.a.ld : call.a.inc),
        across_(wide ? call.a.inc : call.a.ld) {}

  BATCHLAS_DEVICE T operator()(int64_t row, int64_t col) const {
    return gpu::conj_if(wide, gpu::load(first_ + row * down_ + col * across_));
  }

  /// Infinity if an entry is not finite.
  template <class Group>
  BATCHLAS_DEVICE gpu::RealOf<T> largest(Group& group) const {
    device::Magnitude<gpu::RealOf<T>> size;
    for (int64_t col = 0; col < cols; ++col) {
      for (int64_t row = group.lane(); row < rows; row += group.size()) size.see((*this)(row, col));
    }
    return passes::largest_seen(group, size);
  }

 private:
  const T* first_;
  int64_t down_;
  int64_t across_;
};

/// Where the parts of an item lie in its memory, in elements. If Q is not wanted, X takes the place of the factors.
struct GradedLayout {
  int64_t x_offset;
  int64_t lists_offset;
  int64_t bytes;

  BATCHLAS_INLINE explicit GradedLayout(const Gesvd& call) {
    const int64_t m = call.long_side();
    const int64_t k = call.short_side();
    x_offset = call.wants_left() ? m * call.left_cols() : 0;
    lists_offset = call.wants_left() ? x_offset + k * k : m * k;
    bytes = ((lists_offset + m + 2 * k) * size_of(call.dtype()) + 12 * k + 4 + 15) / 16 * 16;
  }
};

template <class T, class Group>
class GradedSvd {
 public:
  using R = gpu::RealOf<T>;
  using Matrix = passes::Packed<T>;

  /// The item is finite, and not empty.
  BATCHLAS_DEVICE GradedSvd(const Gesvd& call, Group& group, int64_t item, char* memory)
      : call_(call), group_(group), item_(item), tall_(call, item) {
    const GradedLayout layout(call);
    m_ = static_cast<int>(tall_.rows);
    k_ = static_cast<int>(tall_.cols);
    q_cols_ = call.wants_left() ? ((tall_.wide ? call.all_v : call.all_u) ? m_ : k_) : 0;
    q_ = {reinterpret_cast<T*>(memory), m_};
    x_ = {q_.data + layout.x_offset, q_cols_ > 0 ? k_ : m_};
    v_ = q_.data + layout.lists_offset;
    taus_ = v_ + m_;
    sizes_ = reinterpret_cast<R*>(taus_ + k_);
    row_pivots_ = reinterpret_cast<int32_t*>(taus_ + 2 * k_);
    col_pivots_ = row_pivots_ + k_;
    exponents_ = col_pivots_ + k_;
  }

  /// If the sweeps do not converge, it leaves the results as they are.
  BATCHLAS_DEVICE void run() {
    const int shift = load();
    for (int j = 0; j < k_; ++j) eliminate(j);
    const bool diagonal = transpose();
    for (int j = q_cols_ - 1; j >= 0; --j) form_column(j);
    bool working = !diagonal;
    for (int sweep = 0; working && sweep < svd_sweep_limit; ++sweep) {
      rescale();
      working = rotate_pairs();
    }
    if (working) return;
    rescale();
    normalise(call_.shifts == nullptr ? shift : 0);
    sort();
    unpivot(q_, q_cols_, row_pivots_);
    unpivot(x_, k_, col_pivots_);
    write_results(shift);
    if constexpr (Group::width > 1) {
      if (call_.products()) write_products(shift);
    }
  }

 private:
  /// The exponent that marks a zero row of R. Such a row is stored as a coordinate axis, so that the sweeps complete
  /// the basis of vectors.
  static constexpr int32_t vanishing = -8 * device::top_exponent<R>;

  /// Calls `visit(index, wanted)` equally often in every team, so that `visit` may use a team's reductions.
  template <class Visit>
  BATCHLAS_DEVICE void each_by_teams(int begin, int end, const Visit& visit) const {
    for (int first = begin; first < end; first += group_.teams())
      visit(first + group_.team(), first + group_.team() < end);
    group_.sync();
  }

  /// Calls `visit(row)` for this thread's share of its team's rows.
  template <class Visit>
  BATCHLAS_DEVICE void each_row(int begin, int end, const Visit& visit) const {
    for (int row = begin + group_.team_lane(); row < end; row += Group::width) visit(row);
  }

  BATCHLAS_DEVICE R largest_in(Matrix a, int col, int begin, int end) const {
    R most = 0;
    each_row(begin, end, [&](int row) { most = gpu::max(most, device::larger_part(a(row, col))); });
    return group_.team_reduce(most, [](R a, R b) { return gpu::max(a, b); });
  }

  /// vᴴ times a column of the factors, from row `begin` on; or 0.
  BATCHLAS_DEVICE T along_v(int col, int begin, bool wanted) const {
    device::Sum<T> sum;
    each_row(begin, wanted ? m_ : 0, [&](int row) { sum.add(gpu::conj(v_[row]) * q_(row, col)); });
    return group_.team_reduce(sum.total(), [](T a, T b) { return a + b; });
  }

  template <class Value>
  BATCHLAS_DEVICE void exchange(Value* a, Value* b, int count, int64_t step = 1) const {
    for (int i = group_.lane(); i < count && a != b; i += group_.size()) {
      const Value held = a[i * step];
      a[i * step] = b[i * step];
      b[i * step] = held;
    }
  }

  /// Loads the item, scaled as high as its norm safely allows, which keeps its small entries farthest from underflow.
  /// Returns the exponent that undoes the scaling.
  BATCHLAS_DEVICE int load() const {
    const int margin = device::exponent_of(static_cast<R>(tall_.rows * tall_.cols)) / 2 + 5;
    const int shift = device::exponent_of(tall_.largest(group_)) - (device::top_exponent<R> - margin);
    each_by_teams(0, k_, [&](int col, bool wanted) {
      each_row(0, wanted ? m_ : 0, [&](int row) { q_(row, col) = device::shifted(tall_(row, col), -shift); });
      const R size = largest_in(q_, col, 0, wanted ? m_ : 0);
      if (wanted && group_.team_lane() == 0) sizes_[col] = size;
    });
    return shift;
  }

  /// Complete pivoting: brings the largest entry of the trailing matrix to (j, j), and returns its size. `sizes_` has
  /// each column's largest.
  BATCHLAS_DEVICE R pivot(int j) const {
    int col = j;
    for (int other = j + 1; other < k_; ++other) col = sizes_[other] > sizes_[col] ? other : col;
    const R size = sizes_[col];
    int row = m_ - 1;
    for (int i = j + group_.lane(); i < row; i += group_.size())
      row = device::larger_part(q_(i, col)) == size ? i : row;
    row = -group_.max(-row);
    if (group_.lane() == 0) {
      row_pivots_[j] = row;
      col_pivots_[j] = col;
      sizes_[col] = sizes_[j];
    }
    exchange(&q_(0, j), &q_(0, col), m_);
    group_.sync();
    exchange(&q_(j, 0), &q_(row, 0), k_, q_.ld);
    group_.sync();
    return size;
  }

  /// One step of the factorisation. A column that is clear already takes no reflector, and so no rounding.
  BATCHLAS_DEVICE void eliminate(int j) const {
    using namespace device;
    const UnitScale<R> scale(pivot(j));
    T* const column = &q_(0, j);
    const T head = column[j] * scale.factor;
    Sum<R> tail;
    R any = 0;
    for (int i = j + 1 + group_.lane(); i < m_; i += group_.size()) {
      tail.add(norm(column[i] * scale.factor));
      any = max(any, larger_part(column[i]));
    }
    const bool reflects = group_.max(any) > 0;
    // An entry whose square is negligible still changes its own row.
    const Reflector<T> h(head, group_.sum(tail.total()) + 2 * negligible_square<R>());
    if (reflects) {
      for (int i = j + group_.lane(); i < m_; i += group_.size())
        v_[i] = i == j ? make<T>(1) : column[i] * scale.factor * h.scale;
      group_.sync();
    }
    each_by_teams(j + 1, k_, [&](int col, bool wanted) {
      const T w = conj(h.tau) * along_v(col, j, wanted && reflects);
      // In a small row v may underflow, and in a small column the multiple of the pivot's column.
      const T multiple = w * scale.factor * h.scale;
      const bool by_v = larger_part(multiple) < negligible_square<R>();
      const T* const source = by_v ? v_ : column;
      const T factor = by_v ? w : multiple;
      each_row(j + 1, size1(w) > 0 ? m_ : 0,
               [&](int row) { q_(row, col) = subtract_product(q_(row, col), source[row], factor); });
      const bool changed = wanted && (reflects || size1(q_(j, col)) > 0);
      const R size = largest_in(q_, col, j + 1, changed ? m_ : 0);
      if (!changed || group_.team_lane() != 0) return;
      sizes_[col] = size;
      q_(j, col) = q_(j, col) - w;
    });
    for (int i = j + group_.lane(); reflects && i < m_; i += group_.size())
      column[i] = i == j ? make<T>(h.beta * scale.inverse) : v_[i];
    if (group_.lane() == 0) taus_[j] = reflects ? h.tau : T{};
    group_.sync();
  }

  /// Sets X, and returns whether it is diagonal.
  BATCHLAS_DEVICE bool transpose() const {
    R beside = 0;
    each_by_teams(0, k_, [&](int col, bool wanted) {
      each_row(0, wanted ? col + 1 : 0, [&](int row) {
        const T entry = q_(row, col);
        const bool missing = row == col && device::size1(entry) == 0;
        x_(row, col) = T{};
        x_(col, row) = missing ? gpu::make<T>(1) : gpu::conj(entry);
        if (row == col) exponents_[col] = missing ? vanishing : 0;
        if (row != col) beside = gpu::max(beside, device::larger_part(entry));
      });
    });
    return group_.max(beside) == 0;
  }

  /// One step, from the last, of forming Q in the place of its reflectors.
  BATCHLAS_DEVICE void form_column(int j) const {
    const T tau = j < k_ ? taus_[j] : T{};
    const bool reflects = device::size1(tau) > 0;
    for (int i = group_.lane(); i < m_; i += group_.size()) {
      v_[i] = i > j && reflects ? q_(i, j) : gpu::make<T>(i == j ? 1 : 0);
      q_(i, j) = gpu::make<T>(i == j ? 1 : 0) - tau * v_[i];
    }
    group_.sync();
    if (!reflects) return;
    each_by_teams(j + 1, q_cols_, [&](int col, bool wanted) {
      const T w = tau * along_v(col, j, wanted);
      each_row(j, wanted ? m_ : 0, [&](int row) { q_(row, col) = gpu::subtract_product(q_(row, col), v_[row], w); });
    });
  }

  /// The true value of a column of X is the stored one times 2 to the column's exponent. This brings each stored column
  /// to a size near 1.
  BATCHLAS_DEVICE void rescale() const {
    each_by_teams(0, k_, [&](int col, bool wanted) {
      const R size = largest_in(x_, col, 0, wanted ? k_ : 0);
      const int exponent = size > 0 ? device::exponent_of(size) : 0;
      each_row(0, exponent != 0 ? k_ : 0, [&](int row) { x_(row, col) = device::shifted(x_(row, col), -exponent); });
      if (wanted && group_.team_lane() == 0) exponents_[col] += exponent;
    });
  }

  /// A sweep, in rounds of disjoint pairs. Returns whether another is needed.
  BATCHLAS_DEVICE bool rotate_pairs() const {
    int places = 1;
    while (places < k_) places *= 2;
    bool noticed = false;
    for (int round = 1, bit = 1; round < places; ++round) {
      if (round == 2 * bit) bit = round;
      each_by_teams(0, places / 2, [&](int index, bool wanted) {
        const int p = 2 * index - (index & (bit - 1));
        const int q = p ^ round;
        wanted = wanted && q < k_;
        const bool turned = wanted && exponents_[p] < exponents_[q];
        noticed |= rotate(turned ? q : p, turned ? p : q, wanted);
      });
    }
    return group_.max(noticed ? 1 : 0) != 0;
  }

  /// Column p has the larger exponent. Returns whether the pair needs another sweep.
  BATCHLAS_DEVICE bool rotate(int p, int q, bool wanted) const {
    using namespace device;
    ColumnPair<T> pair;
    each_row(0, wanted ? k_ : 0, [&](int row) { pair.see(x_(row, p), x_(row, q)); });
    pair = group_.team_reduce(pair, [](ColumnPair<T> a, ColumnPair<T> b) { return a + b; });
    const SvdLimits<R> limits(k_, k_);
    if (!wanted) return false;
    if (!pair.template needs_rotation<R>(limits.orthogonal)) return min(pair.xx, pair.yy) <= SvdLimits<R>::least_square;

    // The true sine is `ratio` times `sine`, and may underflow where its effect on column q does not.
    const R ratio = shifted(R(1), exponents_[q] - exponents_[p]);
    const R half_gap = (ratio * ratio * pair.yy - pair.xx) / 2;
    const R radius = SquareRoot<R>(half_gap * half_gap + norm(pair.yx * ratio)).root;
    const T tangent = conj(pair.yx) * (1 / (half_gap + copysign(radius, half_gap)));
    const R cosine = rsqrt(1 + norm(tangent * ratio));
    const T sine = tangent * cosine;
    const Rotation<T> rotation{cosine, sine * ratio};
    const R versine = norm(rotation.s) / (1 + cosine);
    const auto apply = [&](Matrix a, int rows, T onto_p, T onto_q) {
      each_row(0, rows, [&](int row) {
        const T x = a(row, p);
        const T y = a(row, q);
        a(row, p) = x - add_product(x * versine, onto_p, y);
        a(row, q) = y + add_product(y * -versine, onto_q, x);
      });
    };
    apply(x_, k_, conj(rotation.s) * ratio, sine);
    apply(q_, q_cols_ > 0 ? m_ : 0, conj(rotation.s), rotation.s);
    return pair.is_noticeable(limits.noticeable, rotation);
  }

  /// Gives each column of X the length 1, and `sizes_` its value times 2 to the `shift`.
  BATCHLAS_DEVICE void normalise(int shift) const {
    each_by_teams(0, k_, [&](int col, bool wanted) {
      device::Sum<R> squares;
      each_row(0, wanted ? k_ : 0, [&](int row) { squares.add(gpu::norm(x_(row, col))); });
      const R square = group_.team_reduce(squares.total(), [](R a, R b) { return a + b; });
      if (!wanted) return;
      const R length = device::SquareRoot<R>(square).root;
      each_row(0, k_, [&](int row) { x_(row, col) = device::quotient(x_(row, col), length); });
      if (group_.team_lane() == 0) sizes_[col] = length;
    });
    // Values are sorted in the working scale, in which none overflows.
    for (int j = group_.lane(); j < k_; j += group_.size()) {
      keys()[j] = device::shifted(sizes_[j], exponents_[j]);
      sizes_[j] = device::shifted(sizes_[j], exponents_[j] + shift);
    }
    group_.sync();
  }

  BATCHLAS_DEVICE R* keys() const { return reinterpret_cast<R*>(taus_); }

  BATCHLAS_DEVICE void sort() const {
    for (int j = 0; j < k_; ++j) {
      int best = j;
      for (int other = j + 1; other < k_; ++other) best = keys()[other] > keys()[best] ? other : best;
      group_.sync();
      exchange(keys() + j, keys() + best, 1);
      exchange(sizes_ + j, sizes_ + best, 1);
      exchange(&x_(0, j), &x_(0, best), k_);
      exchange(&q_(0, j), &q_(0, best), q_cols_ > 0 ? m_ : 0);
      group_.sync();
    }
  }

  /// Each thread keeps to its own columns.
  BATCHLAS_DEVICE void unpivot(Matrix a, int cols, const int32_t* pivots) const {
    for (int j = k_ - 1; j >= 0; --j) exchange(&a(j, 0), &a(pivots[j], 0), cols, a.ld);
  }

  BATCHLAS_DEVICE void write_results(int shift) const {
    int32_t* const status = exponents_ + k_;
    if (group_.lane() == 0) {
      *status = 0;
      if (call_.info != nullptr) call_.info[item_] = 0;
      if (call_.shifts != nullptr) call_.shifts[item_] = shift;
    }
    group_.sync();
    const auto own = [&](Matrix a) { return AnyMatrix::packed(a.data, call_.dtype(), a.ld, 0, 1); };
    // The item is the first of a batch that is too large for several groups to share it.
    const auto result = [&](const AnyMatrix& a) { return a.items(item_, passes::enough_groups); };
    const passes::WriteResults pass{.shape = call_.a.active(item_),
                                    .scales = {{}, status},
                                    .values = {AnyMatrix::packed(sizes_, call_.s.dtype, k_, 1, 1), result(call_.s)},
                                    .left = {own(q_), result(call_.u), call_.all_u},
                                    .right = {own(x_), result(call_.v), call_.all_v}};
    pass.run<T>(group_, 0);
  }

  BATCHLAS_DEVICE void write_products(int shift) const {
    const device::LocalMatrix<T> left{q_.data, m_};
    const device::LocalMatrix<T> right{x_.data, k_};
    group_.sync();
    SvdProducts<T, false>{
        call_, item_, tall_.wide ? right : left, tall_.wide ? left : right, nullptr, keys(), row_pivots_, shift, 0}
        .write(group_);
  }

  const Gesvd& call_;
  Group& group_;
  int64_t item_;
  TallItem<T> tall_;
  int m_;
  int k_;
  int q_cols_;  ///< 0 if the left vectors are not wanted.
  Matrix q_;    ///< The item, then its factors, then Q, and at last the left vectors.
  Matrix x_;    ///< Becomes the right vectors.
  T* v_;
  T* taus_;
  R* sizes_;
  int32_t* row_pivots_;
  int32_t* col_pivots_;
  int32_t* exponents_;
};

}  // namespace batchlas::ops
