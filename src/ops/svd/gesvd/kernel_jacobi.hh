// What the one-sided Jacobi kernels share: the test for a rotation, and all that comes before and after the sweeps.
// Rotating the columns of G = A V until they are orthogonal keeps the relative accuracy of a matrix whose columns are
// scaled (Demmel and Veselić, 1992).
#pragma once

#include "batchlas/device/detail/jacobi.hh"
#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/entries.hh"
#include "ops/svd/gesvd/call.hh"

namespace batchlas::ops {

/// The limit is high because a spectrum that is graded over all the digits of a double can take more than 40 sweeps.
inline constexpr int svd_sweep_limit = 100;

/// `E` is float or double.
template <class E>
struct SvdLimits {
  /// The matrix is scaled to about this size, so that a product of two squared column lengths is a normal number.
  static constexpr E size = sizeof(E) == 4 ? 0x1p16 : 1;
  /// A squared length below this would break that, and is treated as zero.
  static constexpr E least_square = sizeof(E) == 4 ? 0x1p-42 : 0x1p-208;

  E orthogonal;  ///< The squared cosine of columns that are left alone.
  E noticeable;  ///< A sweep whose squared cosines and sines are all below this leaves nothing for another to do.

  BATCHLAS_DEVICE SvdLimits(int rows, int cols) {
    constexpr E roundoff = gpu::Constants<E>::epsilon / 2;
    orthogonal = static_cast<E>(gpu::max(rows, 64)) * roundoff * roundoff;
    noticeable = 8 * roundoff / static_cast<E>(gpu::max(cols, 1));
  }
};

/// The rotation that makes two columns x and y orthogonal. `T` is a scalar or a pack.
template <class T>
struct ColumnPair {
  using R = gpu::RealOf<T>;
  R xx{};
  R yy{};
  T yx{};

  BATCHLAS_DEVICE void see(T x, T y) {
    xx = gpu::real(gpu::add_product(gpu::make<T>(xx), gpu::conj(x), x));
    yy = gpu::real(gpu::add_product(gpu::make<T>(yy), gpu::conj(y), y));
    yx = gpu::add_product(yx, gpu::conj(y), x);
  }

  BATCHLAS_DEVICE ColumnPair operator+(const ColumnPair& other) const {
    return {xx + other.xx, yy + other.yy, yx + other.yx};
  }

  template <class E>
  BATCHLAS_DEVICE auto needs_rotation(R orthogonal) const {
    using namespace device;
    return (norm(yx) > orthogonal * xx * yy) & (min(xx, yy) > R(SvdLimits<E>::least_square));
  }
  BATCHLAS_DEVICE auto is_noticeable(R noticeable, const device::Rotation<T>& rotation) const {
    return (gpu::norm(yx) > noticeable * xx * yy) | (gpu::norm(rotation.s) > noticeable);
  }
};

/// Where the parts of an item lie in its memory. Columns are padded with zeros to whole chunks.
struct SvdLayout {
  int g_ld = 0;
  int g_cols = 0;
  int v_ld = 0;
  int v_offset = 0;  ///< In bytes, as are the rest.
  int notes_offset = 0;
  int bytes = 0;

  BATCHLAS_INLINE SvdLayout(const Gesvd& call, int g_ld, int v_ld)
      : g_ld(g_ld), g_cols(static_cast<int>(call.left_cols())), v_ld(call.wants_right() ? v_ld : 0) {
    const auto size = static_cast<int>(size_of(call.dtype()));
    v_offset = g_ld * g_cols * size;
    notes_offset = v_offset + this->v_ld * static_cast<int>(call.short_side()) * size;
    bytes =
        device::round_up(notes_offset + g_cols * (size + static_cast<int>(size_of(real_type(call.dtype()))) + 12), 16);
  }
};

/// One item in shared memory or the cache. Its `Group` has `lane`, `size`, `sync` and `any`. `any` is a barrier that
/// returns whether its argument is true in any thread, over all the items that run in step with this one. All of those
/// threads must make each call.
template <class T>
class SvdItem {
 public:
  using R = gpu::RealOf<T>;
  using Matrix = device::LocalMatrix<T>;
  using Chunk = device::Chunk<T>;

  /// An item beyond the batch has no rows and no columns.
  BATCHLAS_DEVICE SvdItem(const Gesvd& call, const SvdLayout& layout, int64_t index, char* memory)
      : call_(call),
        index_(index),
        g_{reinterpret_cast<T*>(memory), layout.g_ld},
        v_{reinterpret_cast<T*>(memory + layout.v_offset), layout.v_ld},
        phases_(reinterpret_cast<T*>(memory + layout.notes_offset)),
        sizes_(reinterpret_cast<R*>(phases_ + layout.g_cols)),
        order_(reinterpret_cast<int*>(sizes_ + layout.g_cols)),
        peaks_(order_ + layout.g_cols) {
    const auto m = static_cast<int>(index < call.a.batch ? call.a.rows_of(index) : 0);
    const auto n = static_cast<int>(index < call.a.batch ? call.a.cols_of(index) : 0);
    wide_ = m < n;
    rows_ = gpu::max(m, n);
    cols_ = gpu::min(m, n);
  }

  BATCHLAS_DEVICE int rows() const { return rows_; }
  BATCHLAS_DEVICE int cols() const { return cols_; }
  BATCHLAS_DEVICE Matrix g() const { return g_; }
  BATCHLAS_DEVICE Matrix v() const { return v_; }

  /// Takes entry (i, j) of A, if it has one. G must be zero first.
  BATCHLAS_DEVICE void load(int i, int j) const {
    const int row = wide_ ? j : i;
    const int col = wide_ ? i : j;
    if (row < rows_ && col < cols_)
      g_(row, col) = gpu::conj_if(wide_, gpu::load(gpu::address<T>(call_.a, {i, j, index_})));
  }

  /// Scales G, and makes V the identity from zeros. Returns what undoes the scaling; NaN if an entry is not finite, and
  /// then G is zero.
  template <class Group>
  BATCHLAS_DEVICE R start(const Group& group) const {
    for (int j = group.lane(); j < cols_; j += group.size()) {
      device::Magnitude<R> size;
      each(g_, rows_, j, [&](int /*row*/, T& value) { size.see(value); });
      sizes_[j] = size.finite() ? size.largest : gpu::Constants<R>::infinity;
    }
    group.sync();
    R largest = 0;
    for (int j = 0; j < cols_; ++j) largest = gpu::max(largest, sizes_[j]);
    const device::UnitScale<R> scale(largest);
    const bool finite = largest < gpu::Constants<R>::infinity;
    for (int j = group.lane(); j < cols_; j += group.size()) {
      each<true>(g_, rows_, j,
                 [&](int /*row*/, T& value) { value = finite ? value * scale.factor * SvdLimits<R>::size : T{}; });
      if (v_.ld > 0) v_(j, j) = gpu::make<T>(1);
    }
    group.sync();
    return finite ? scale.inverse : gpu::Constants<R>::nan;
  }

  BATCHLAS_DEVICE int status(R unit, bool converged) const { return unit > 0 ? (converged ? 0 : cols_) : -1; }

  /// After the sweeps: stores the values and the status, and prepares the vectors for `store`.
  template <class Group>
  BATCHLAS_DEVICE void finish(Group& group, R unit, bool converged) const {
    const int code = status(unit, converged);
    if (call_.info != nullptr && group.lane() == 0 && index_ < call_.a.batch) call_.info[index_] = code;
    for (int j = group.lane(); j < cols_; j += group.size()) sizes_[j] = squared_length(j);
    group.sync();
    const int count = left_cols();
    for (int j = group.lane(); j < gpu::max(cols_, count); j += group.size())
      j < cols_ ? sort(j, unit, code) : void(order_[j] = j);
    int known = 0;
    for (int j = 0; j < cols_; ++j) known += sizes_[j] > SvdLimits<R>::least_square ? 1 : 0;
    for (; group.any(known < count); ++known) complete(group, known < count ? known : -1);
    if (!call_.vectors()) return;
    for (int j = group.lane(); j < gpu::max(cols_, count); j += group.size()) align(j, code);
    group.sync();
  }

  /// Writes entry (i, j) of U, or of the transpose of Vh, if it has one.
  BATCHLAS_DEVICE void store(bool right, int i, int j) const {
    const bool from_g = right == wide_;
    if (i >= (from_g ? rows_ : cols_) || j >= (from_g ? left_cols() : cols_)) return;
    const T value = gpu::conj_if(right, (from_g ? g_ : v_)(i, order_[j]) * phases_[j]) + T{};
    const bool peak = peaks_[j] == 2 * i + (from_g ? 1 : 0);
    gpu::store(gpu::address<T>(right ? call_.v : call_.u, {i, j, index_}),
               peak ? gpu::make<T>(gpu::real(value)) : value);
  }

  /// After `store` and a barrier: writes the call's products with `Products`, which is an `SvdProducts`.
  template <class Products, class Group>
  BATCHLAS_DEVICE void write_products(const Group& group, int shift, int code) const {
    R* const values = reinterpret_cast<R*>(phases_);
    for (int j = group.lane(); j < cols_; j += group.size()) values[j] = value_of(sizes_[order_[j]]);
    group.sync();
    Products{call_, index_, wide_ ? v_ : g_, wide_ ? g_ : v_, order_, values, peaks_, shift, code}.write(group);
  }

 private:
  BATCHLAS_DEVICE static R value_of(R square) {
    return square > 0 ? device::SquareRoot<R>(square).root * (1 / SvdLimits<R>::size) : 0;
  }

  /// The number of columns of G that are wanted as left vectors.
  BATCHLAS_DEVICE int left_cols() const {
    if (!call_.products() && !(wide_ ? call_.v : call_.u).given()) return 0;
    return (wide_ ? call_.all_v : call_.all_u) ? rows_ : cols_;
  }

  /// Calls `visit(row, entry)` down a column and its padding.
  template <bool Writes = false, class Visit>
  BATCHLAS_DEVICE static void each(Matrix a, int rows, int col, const Visit& visit) {
    BATCHLAS_ROLLED
    for (int row = 0; row < rows; row += Chunk::size) {
      Chunk chunk = a.chunk_at(row, col);
      BATCHLAS_UNROLL
      for (int i = 0; i < Chunk::size; ++i) visit(row + i, chunk[i]);
      if (Writes) a.chunk_at(row, col) = chunk;
    }
  }

  BATCHLAS_DEVICE R squared_length(int col) const {
    R sum = 0;
    each(g_, rows_, col, [&](int /*row*/, T& value) { sum += gpu::norm(value); });
    return sum;
  }

  /// Finds column j's singular value and its place in the sorted order, and normalises the column.
  BATCHLAS_DEVICE void sort(int j, R unit, int code) const {
    const R square = sizes_[j];
    int place = 0;
    for (int i = 0; i < cols_; ++i) place += sizes_[i] > square || (sizes_[i] == square && i < j) ? 1 : 0;
    order_[place] = j;
    const device::SquareRoot<R> length(square > 0 ? square : 1);
    *gpu::address<R>(call_.s, {place, 0, index_}) = code == 0 ? value_of(square) * unit : gpu::Constants<R>::nan;
    if (left_cols() > 0) each<true>(g_, rows_, j, [&](int /*row*/, T& entry) { entry = entry * length.inverse; });
  }

  /// Completes the basis: makes left vector j from the coordinate axis that lies farthest from the vectors before it.
  /// With j = -1 it only takes part in the barriers.
  template <class Group>
  BATCHLAS_DEVICE void complete(const Group& group, int j) const {
    const int rows = j < 0 ? 0 : rows_;
    const Matrix x = g_.column(j < 0 ? 0 : order_[j]);
    T* const along = phases_;
    const auto own_rows = [&](const auto& visit) {
      for (int i = group.lane(); i < rows; i += group.size()) visit(i);
      group.sync();
    };
    own_rows([&](int i) {
      R covered = 0;
      for (int k = 0; k < j; ++k) covered += gpu::norm(g_(i, order_[k]));
      x[i] = gpu::make<T>(covered);
    });
    int axis = 0;
    for (int i = 1; i < rows; ++i) axis = gpu::real(x[i]) < gpu::real(x[axis]) ? i : axis;
    group.sync();
    own_rows([&](int i) { x[i] = gpu::make<T>(i == axis ? 1 : 0); });
    for (int round = 0; round < 2; ++round) {
      for (int k = group.lane(); k < j; k += group.size()) {
        T sum{};
        for (int i = 0; i < rows; ++i) sum = gpu::add_product(sum, gpu::conj(g_(i, order_[k])), x[i]);
        along[k] = sum;
      }
      group.sync();
      own_rows([&](int i) {
        for (int k = 0; k < j; ++k) x[i] = gpu::subtract_product(x[i], g_(i, order_[k]), along[k]);
      });
    }
    const R inverse = j < 0 ? 0 : gpu::rsqrt(squared_length(order_[j]));
    group.sync();
    own_rows([&](int i) { x[i] = x[i] * inverse; });
  }

  /// Finds the phase of pair j from its column of U if that is wanted, and else from its row of Vh.
  BATCHLAS_DEVICE void align(int j, int code) const {
    const bool from_g = j >= cols_ || call_.u.given() != wide_;
    T peak{};
    int peak_row = 0;
    each(from_g ? g_ : v_, from_g ? rows_ : cols_, order_[j], [&](int row, T& value) {
      if (!device::exceeds(value, peak)) return;
      peak = value;
      peak_row = row;
    });
    phases_[j] = code == 0 ? device::aligning_phase(peak) : device::not_a_number<T>();
    peaks_[j] = code == 0 ? 2 * peak_row + (from_g ? 1 : 0) : -1;
  }

  const Gesvd& call_;
  int64_t index_;
  Matrix g_;
  Matrix v_;
  T* phases_;
  R* sizes_;
  int* order_;  ///< The column of G and V for each place.
  int* peaks_;  ///< Twice the row that becomes real, plus 1 if that is in G.
  int rows_;
  int cols_;
  bool wide_;
};

}  // namespace batchlas::ops
