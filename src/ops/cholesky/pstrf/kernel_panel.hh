// When the factorisation stops, and a group pass that finishes a panel of its columns.
#pragma once

#include "ops/cholesky/pstrf/call.hh"
#include "passes/pivoting.hh"

namespace batchlas::ops::semidefinite {

using namespace device;
using gpu::select;

/// What is left of the diagonal is judged beside its largest entry at the start. `R` may be a pack.
template <class R>
class Thresholds {
 public:
  BATCHLAS_DEVICE Thresholds(const Pstrf& call, int n, R largest) {
    using Real = decltype(+Constants<R>::epsilon);
    const Real tolerance = call.tolerance.as<Real>();
    const R given(tolerance < 0 ? static_cast<Real>(n) * Constants<Real>::epsilon / 2 : tolerance);
    least_pivot_ = call.relative || tolerance < 0 ? given * largest : given;
    least_rest_ = -max(least_pivot_, R(sizeof(Real) == 4 ? 0x1p-8F : 0x1p-26F) * largest);
  }

  BATCHLAS_DEVICE auto takes(R pivot) const { return (pivot > least_pivot_) & (pivot < R(Constants<R>::infinity)); }
  /// Whether rounding explains an entry that is left at the end.
  BATCHLAS_DEVICE auto allows(R rest) const { return (rest >= least_rest_) & (abs(rest) < R(Constants<R>::infinity)); }

 private:
  R least_pivot_;
  R least_rest_;
};

/// A diagonal entry as a candidate for the pivot: 0 if it is negative or NaN.
template <class R>
BATCHLAS_DEVICE R pivot_size(R entry) {
  return select(entry > R(0), entry, R(0));
}

struct Outcome {
  int rank;
  bool failed;

  /// Of the result, from the factor `l`.
  template <class T, class Factor>
  BATCHLAS_DEVICE T entry(const Factor& l, int i, int j) const {
    const RealOf<T> beyond = failed ? Constants<RealOf<T>>::nan : 0;
    return j < min(failed ? 0 : rank, i + 1) ? l(i, j) : make<T>(beyond, beyond);
  }

  /// Writes all of an item's results but the factor.
  template <class Group>
  BATCHLAS_DEVICE void report(const Pstrf& call, int64_t item, const Group& group, const int* origins) const {
    const auto n = static_cast<int>(call.a.rows_of(item));
    BATCHLAS_ROLLED
    for (int i = group.lane(); i < n; i += group.size())
      call.permutation[item * call.a.rows + i] = origins[i] + call.first_row;
    if (group.lane() != 0) return;
    call.ranks[item] = rank;
    if (call.info != nullptr) call.info[item] = failed ? rank + 1 : 0;
  }
};

/// Left-looking, in a room of `padded_rows` that holds the columns of L, and then the diagonal, the weights of a
/// product and the origins. With `copy` given, that is the room: it starts as the whole triangle, and the driver
/// updates it after each panel. Else one panel takes all the steps in local memory, and reads only the pivots' columns
/// of A.
struct FactorPanel {
  static constexpr const char* name = "semidefinite panel";
  static constexpr bool real_only = false;
  static constexpr int further_columns = 3;

  Pstrf call;
  AnyMatrix copy;
  int begin;
  int end;

  BATCHLAS_INLINE static int64_t rows_for(const Pstrf& call) {
    return passes::padded_rows(call.order() + 2, call.dtype());
  }

  passes::GroupNeeds needs() const {
    const int64_t rows = call.order() - begin;
    const int64_t bytes = copy.given() ? 0 : rows_for(call) * (end + further_columns) * size_of(call.dtype());
    return {call.dtype(), call.a.batch, rows, rows * (end - begin + 1) * (10 + (end - begin) / 16), bytes};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = RealOf<T>;
    using passes::subtract_times;
    const auto n = static_cast<int>(call.a.rows_of(item));
    const auto given = passes::Strided<T>::of(call.a, item);
    const passes::Packed<T> a{copy.given() ? copy.item<T>(item) : group.template local_memory<T>(), rows_for(call)};
    const auto cols = static_cast<int>(copy.given() ? call.order() : end);
    // Beyond its entries for the rows, the first holds the largest of A's diagonal, and the last the rank so far.
    R* const diagonal = reinterpret_cast<R*>(&a(0, cols));
    T* const weights = &a(0, cols + 1);
    int* const origins = reinterpret_cast<int*>(&a(0, cols + 2));
    const auto search = [&](int k) {
      return passes::first_largest(group, k, n, [=](int i) { return passes::magnitude_bits(pivot_size(diagonal[i])); });
    };

    if (begin == 0) {
      // What a product reads beside the triangle is 0, so that no result depends on the workspace.
      for (int64_t at = group.lane(); at < a.ld * cols; at += group.size()) a.data[at] = T{};
      for (int i = group.lane(); i < n; i += group.size()) {
        diagonal[i] = real(given.get(i, i));
        origins[i] = i;
      }
      const int first = search(0);
      if (group.lane() == 0) diagonal[n] = n > 0 ? pivot_size(diagonal[first]) : 0;
      if (group.lane() == 0) origins[n] = 0;
      if (copy.given())
        passes::each_in_order(group, n, n, call.a.lies_by_rows(), true,
                              [&](int i, int j) { a(i, j) = choose(i == j, T{}, given.get(i, j)); });
      group.sync();
    }

    const Thresholds<R> thresholds(call, n, diagonal[n]);
    int k = origins[n];
    while (k >= begin && k < min(end, n)) {
      const int p = search(k);
      const R pivot = diagonal[p];
      const int source = origins[p];
      if (!thresholds.takes(pivot)) break;
      group.sync();
      if (group.lane() == 0) {
        diagonal[p] = diagonal[k];
        passes::exchange(origins[k], origins[p]);
      }
      if (p != k) passes::exchange_rows(group, a, 0, k, p);
      if (p != k && copy.given()) passes::exchange_symmetric(group, a, n, k, p, true);
      group.sync();
      T* const column = &a(0, k);
      for (int j = begin + group.lane(); j < k; j += group.size()) weights[j - begin] = conj(a(k, j));
      if (!copy.given()) {
        BATCHLAS_UNROLL_BY(4)
        for (int i = k + 1 + group.lane(); i < n; i += group.size())
          column[i] = conj_if(origins[i] < source, given.get(max(origins[i], source), min(origins[i], source)));
      }
      group.sync();
      subtract_times(group, a.from(0, begin), k + 1, n, k - begin, weights, column);
      const SquareRoot<R> root(pivot);
      for (int i = k + 1 + group.lane(); i < n; i += group.size()) {
        column[i] = column[i] * root.inverse;
        diagonal[i] -= norm(column[i]);
      }
      if (group.lane() == 0) column[k] = make<T>(root.root);
      ++k;
    }
    group.sync();
    if (group.lane() == 0) origins[n] = k;
    if (end < call.out.cols) return;

    int failed = 0;
    for (int i = k + group.lane(); i < n; i += group.size()) failed |= thresholds.allows(diagonal[i]) ? 0 : 1;
    const Outcome outcome{k, group.max(failed) != 0};
    const auto out = passes::Strided<T>::of(call.out, item);
    passes::each_in_order(group, n, min(n, end), call.out.lies_by_rows(), !call.permute,
                          [&](int i, int j) { out.put(call.permute ? origins[i] : i, j, outcome.entry<T>(a, i, j)); });
    outcome.report(call, item, group, origins);
  }
};

}  // namespace batchlas::ops::semidefinite
