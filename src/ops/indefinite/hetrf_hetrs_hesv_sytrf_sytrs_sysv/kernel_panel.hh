// A group factorises a panel of a copy of the item, and brings a column up to date only when the search looks at it.
#pragma once

#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_item.hh"

namespace batchlas::ops::ldl {

BATCHLAS_INLINE int64_t rows_of_copy(const Ldl& call) { return passes::padded_rows(call.order() + 3, call.dtype()); }

/// The copy has a further column that holds the steps and the tally.
/// Above the diagonal, the rows of the panel hold those of D Lᴴ.
template <class T, class Group>
class Panel {
 public:
  using R = RealOf<T>;

  /// `vectors` has room for two columns.
  BATCHLAS_DEVICE Panel(Group& group, const Item<T>& item, passes::Packed<T> copy, T* vectors)
      : group_(group), item_(item), a_(copy), n_(item.n), x_(vectors), y_(vectors + copy.ld) {}

  BATCHLAS_DEVICE Step* steps() const { return reinterpret_cast<Step*>(&a_(0, item_.call.order())); }
  BATCHLAS_DEVICE Tally<int>& tally() const { return *reinterpret_cast<Tally<int>*>(steps() + n_); }

  /// What a product reads beside the triangle is 0, so that no result depends on the workspace.
  BATCHLAS_STAGE void load() const {
    const int64_t entries = a_.ld * (item_.call.order() + 1);
    for (int64_t at = group_.lane(); at < entries; at += group_.size()) a_.data[at] = T{};
    group_.sync();
    const Strided<T> from = item_.triangle(item_.call.a);
    passes::each_in_order(group_, n_, n_, item_.call.a.lies_by_rows(), true,
                          [&](int i, int j) { a_(i, j) = from.get(i, j); });
    group_.sync();
    if constexpr (is_complex_v<T>) {
      for (int k = group_.lane(); k < n_; k += group_.size()) a_(k, k) = on_diagonal(a_(k, k), hermitian());
      group_.sync();
    }
  }

  BATCHLAS_STAGE void store() const {
    item_.report(group_, steps(), tally());
    if (!item_.call.factors.given()) return;
    const Strided<T> to = item_.triangle(item_.call.factors);
    passes::each_in_order(group_, n_, n_, item_.call.factors.lies_by_rows(), true,
                          [&](int i, int j) { to.put(i, j, a_(i, j)); });
  }

  /// Finishes the blocks that start in columns `begin` to `end` − 1, so it may take column `end` too.
  BATCHLAS_STAGE void factorise(int begin, int end) {
    first_ = k_ = begin > 0 && begin < n_ && steps()[begin].is(Step::Second) ? begin + 1 : begin;
    Tally<int> seen = tally();
    for (int i = group_.lane(); i < a_.ld; i += group_.size()) x_[i] = y_[i] = T{};
    group_.sync();
    while (k_ < min(end, n_)) {
      Column column = look_at(k_, x_);
      PivotWalk<R, int> walk(k_, column.diagonal, column.largest, column.row);
      while (walk.searching) {
        column = look_at(walk.second, y_);
        if (walk.see(item_.call.bounded, column.diagonal, column.largest, column.row)) passes::exchange(x_, y_);
      }
      // Rounding can lead the walk back to where it began.
      const int second = walk.second == k_ ? walk.first : walk.second;
      group_.sync();
      bring(k_, walk.first, walk.pair() ? Step::First : Step::Single);
      if (walk.pair()) bring(k_ + 1, second, Step::Second);
      eliminate(walk.pair(), seen);
    }
    if (group_.lane() == 0) tally() = seen;
  }

  /// Writes the two factors of the update of the rows and columns from `end` on. Each has a column more than the panel.
  BATCHLAS_DEVICE void copy_update(int end, const AnyMatrix& left, const AnyMatrix& right) const {
    const auto rows = static_cast<int>(left.rows);
    const auto cols = static_cast<int>(left.cols);
    const auto is_used = [&](int i, int j) { return end + i >= k_ && end + i < n_ && first_ + j < k_; };
    passes::each_in_order(group_, rows, cols, false, false, [&](int i, int j) {
      passes::Packed<T>::of(left, item_.index)(i, j) = is_used(i, j) ? a_(end + i, first_ + j) : T{};
    });
    passes::each_in_order(group_, rows, cols, true, false, [&](int i, int j) {
      passes::Packed<T>::of(right, item_.index)(j, i) = is_used(i, j) ? a_(first_ + j, end + i) : T{};
    });
    group_.sync();
  }

  /// Takes back, in each column of the panel, the exchanges of the later blocks.
  BATCHLAS_STAGE void undo_exchanges() const {
    const Step* const steps = this->steps();
    for (int j = first_ + group_.lane(); j < k_; j += group_.size()) {
      const int last = steps[j].is(Step::First) ? j + 1 : j;
      for (int k = k_ - 1; k > last; --k) passes::exchange(a_(k, j), a_(steps[k].partner(), j));
    }
    group_.sync();
  }

 private:
  struct Column {
    R diagonal;
    R largest;
    int row;
  };

  BATCHLAS_DEVICE bool hermitian() const { return item_.call.hermitian; }

  /// Brings column `col` up to date in `to`, from row k on.
  BATCHLAS_STAGE Column look_at(int col, T* to) const {
    using passes::subtract_times;
    const passes::Packed<T> a = a_;
    const int n = n_;
    const bool conjugates = hermitian();
    for (int i = k_ + group_.lane(); i < col; i += group_.size()) to[i] = conj_if(conjugates, a(col, i));
    for (int i = col + group_.lane(); i < n; i += group_.size()) to[i] = a(i, col);
    group_.sync();
    subtract_times(group_, a.from(0, first_), k_, n, k_ - first_, &a(first_, col), to);
    const int row = passes::first_largest(group_, k_, n, [=](int i) {
      const auto bits = passes::magnitude_bits(size1(to[i]));
      return i == col ? 0 : bits;
    });
    return {size1(on_diagonal(to[col], conjugates)), row == col ? R(0) : size1(to[row]), row};
  }

  /// Exchanges row k with row p in all that the panel works with.
  BATCHLAS_STAGE void bring(int k, int p, Step::Kind kind) const {
    if (group_.lane() == 0) steps()[k] = Step::of(p, kind);
    if (p == k) return;
    passes::exchange_symmetric(group_, a_, n_, k, p, hermitian());
    passes::exchange_rows(group_, a_, first_, k, p);
    for (int t = first_ + group_.lane(); t < k_; t += group_.size()) passes::exchange(a_(t, k), a_(t, p));
    if (group_.lane() == 0) {
      passes::exchange(x_[k], x_[p]);
      passes::exchange(y_[k], y_[p]);
    }
    group_.sync();
  }

  BATCHLAS_DEVICE void eliminate(bool pair, Tally<int>& seen) {
    const passes::Packed<T> a = a_;
    const int n = n_;
    const int k = k_;
    const int last = pair ? k + 1 : k;
    const bool conjugates = hermitian();
    const T* const x = x_;
    const T* const y = y_;
    // Each column has its own rounding of the entry that they share. The larger keeps the block far from singular.
    const T b = size1(y[k]) > size1(x[last]) ? conj_if(conjugates, y[k]) : x[last];
    const PivotInverse<T> inverse(pair, x[k], b, y[last], conjugates, R(0));
    seen.see(true, k, pair, inverse);
    if (group_.lane() == 0) {
      a(last, k) = b;
      a(last, last) = on_diagonal(y[last], conjugates);
      a(k, k) = on_diagonal(x[k], conjugates);
    }
    for (int i = last + 1 + group_.lane(); i < n; i += group_.size()) {
      T u = x[i];
      T v = y[i];
      inverse.divide_row(u, v);
      a(i, k) = u;
      if (pair) a(i, last) = v;
    }
    for (int i = last + 1 + group_.lane(); i < n; i += group_.size()) {
      a(k, i) = conj_if(conjugates, x[i]);
      if (pair) a(last, i) = conj_if(conjugates, y[i]);
    }
    group_.sync();
    k_ = last + 1;
  }

  Group& group_;
  const Item<T>& item_;
  passes::Packed<T> a_;
  int n_;
  int first_ = 0;  ///< Of the panel's columns.
  int k_ = 0;      ///< The first column that is not finished.
  T* x_;           ///< The columns of the walk's `first` and `second`.
  T* y_;
};

/// The first panel makes the copy, and the last writes the results.
struct FactorPanel {
  static constexpr const char* name = "indefinite panel";
  static constexpr bool real_only = false;

  Ldl call;
  AnyMatrix copy;
  int begin;
  int end;
  AnyMatrix left;  ///< The trailing matrix is to lose the product of these two.
  AnyMatrix right;

  passes::GroupNeeds needs() const {
    const int64_t rows = call.order() - begin;
    return {call.dtype(), call.a.batch, rows, rows * (end - begin) * 20, 2 * copy.ld * size_of(call.dtype())};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    const Item<T> item = Item<T>::of(call, index);
    Panel<T, Group> panel(group, item, passes::Packed<T>::of(copy, index), group.template local_memory<T>());
    if (begin == 0) panel.load();
    panel.factorise(begin, end);
    panel.copy_update(end, left, right);
    panel.undo_exchanges();
    if (end == call.order()) panel.store();
  }
};

}  // namespace batchlas::ops::ldl
