// The panel of Quintana-Ortí, Sun and Bischof (1998), on a copy whose columns are scaled. What is left of the matrix is
// A − V Gᵀ, where V holds the panel's reflectors, and only the pivot's column and row are brought up to date. A norm
// that has become unsafe is summed again from that difference, so every item's panel has the same width.
#pragma once

#include "ops/qr/geqp3/call.hh"
#include "ops/qr/geqp3/kernel_norms.hh"
#include "passes/pivoting.hh"

namespace batchlas::ops::pivoted_qr {

/// A step has two halves, and between them comes the product of its reflector with the matrix. The pass takes the
/// halves from `begin` to `end` − 1, which count from the first step's. It makes the copy first of all, and writes the
/// results last.
struct PanelSteps {
  static constexpr const char* name = "pivoted panel";
  static constexpr bool real_only = false;
  static constexpr bool reads_ahead = true;

  Geqp3 call;
  AnyMatrix
      copy;     ///< A ragged item is padded with zeros. A finished diagonal entry is 1, and R's is its column's square.
  AnyMatrix g;  ///< A row for each column of A.
  AnyMatrix dots;   ///< The products of the columns with the last reflector.
  AnyMatrix norms;  ///< Real, with room for each column's `ColumnNorm`.
  int first = 0;    ///< The panel's first step.
  int begin = 0;
  int end = 0;
  bool finds_dots = true;  ///< If not, the driver does.

  passes::GroupNeeds needs() const {
    const int64_t rows = call.a.rows - first;
    const int64_t cols = call.a.cols - first;
    const int64_t threads = rows > 4 * cols ? rows : 4 * cols;
    return {call.dtype(), call.a.batch, threads,
            (end - begin + 1) * (rows + cols) * (finds_dots ? cols / 16 + 20 : 20)};
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const Work<T, Group> work{group,
                              passes::Packed<T>::of(copy, item),
                              passes::Packed<T>::of(g, item),
                              dots.item<T>(item),
                              norms.item<ColumnNorm<RealOf<T>>>(0) + item * call.a.cols,
                              call.permutation + item * call.a.cols,
                              static_cast<int>(call.a.rows_of(item)),
                              static_cast<int>(call.a.cols_of(item)),
                              first};
    if (begin == 0) work.load(call, item);
    if (begin == 2 * first)
      passes::each_in_order(group, g.rows, g.cols, false, false, [&](int j, int t) { work.g(j, t) = T{}; });
    for (int half = begin; half < min(end, 2 * min(work.m, work.n)); ++half) {
      const int k = half / 2;
      T* const tau = gpu::address<T>(call.tau, {k, 0, item});
      if (half % 2 == 0) {
        work.find_reflector(k, tau);
        continue;
      }
      if (finds_dots)
        group.adjoint_times(work.a.from(k, first), work.m - k, work.n - first, &work.a(k, k), work.dots + first);
      group.sync();
      work.finish_row(k, gpu::load(tau));
    }
    if (end == 2 * call.tau.rows) work.store(call, item);
  }

 private:
  template <class T, class Group>
  struct Work {
    using R = RealOf<T>;

    Group& group;
    passes::Packed<T> a;
    passes::Packed<T> g;
    T* dots;
    ColumnNorm<R>* norms;
    int32_t* origins;
    int m;
    int n;
    int first;

    BATCHLAS_DEVICE void load(const Geqp3& call, int64_t item) const {
      const auto given = passes::Strided<T>::of(call.a, item);
      passes::each_in_order(group, call.a.rows, call.a.cols, call.a.lies_by_rows(), false,
                            [&](int i, int j) { a(i, j) = i < m && j < n ? given.get(i, j) : T{}; });
      group.sync();
      const auto add = [](R x, R y) { return x + y; };
      for (int base = 0; base < n; base += group.teams()) {
        const int j = base + group.team();
        const int rows = j < n ? m : 0;
        Magnitude<R> size;
        for (int i = group.team_lane(); i < rows; i += Group::width) size.see(a(i, j));
        const UnitScale<R> scale(group.team_reduce(size.largest, [](R x, R y) { return max(x, y); }));
        const R factor = scale.factor + group.team_reduce(size.zero_or_nan, add);
        for (int i = group.team_lane(); i < rows; i += Group::width) a(i, j) = a(i, j) * factor;
        const R sum = group.team_reduce(sum_of_squares(j, group.team_lane(), rows, Group::width), add);
        if (j >= n || group.team_lane() != 0) continue;
        norms[j].unit = scale.inverse;
        norms[j].set(sum);
        origins[j] = j + call.first_col;
      }
      group.sync();
    }

    BATCHLAS_DEVICE void store(const Geqp3& call, int64_t item) const {
      const auto out = passes::Strided<T>::of(call.out, item);
      passes::each_in_order(group, m, n, call.out.lies_by_rows(), false, [&](int i, int j) {
        out.put(i, j, i > j ? a(i, j) : (i == j ? make<T>(norms[j].square) : a(i, j)) * norms[j].unit);
      });
    }

    /// A long sum is made in pieces, as the error of one sum of equal terms grows with their count.
    BATCHLAS_DEVICE R sum_of_squares(int col, int from, int to, int step) const {
      R total = 0;
      while (from < to) {
        R sum = 0;
        for (const int stop = from + min(to - from, 64 * step); from < stop; from += step) sum += norm(a(from, col));
        total += sum;
      }
      return total;
    }

    BATCHLAS_DEVICE void find_reflector(int k, T* tau) const {
      const int p = passes::first_largest(group, k, n, [&](int j) { return norms[j].key(); });
      if (p != k) {
        for (int i = group.lane(); i < m; i += group.size()) passes::exchange(a(i, k), a(i, p));
        for (int t = group.lane(); t < k - first; t += group.size()) passes::exchange(g(k, t), g(p, t));
        if (group.lane() == 0) passes::exchange(norms[k], norms[p]);
        if (group.lane() == 0) passes::exchange(origins[k], origins[p]);
        group.sync();
      }
      group.times(
          a.from(k, first), m - k, k - first, [&](int t) { return g(k, t); },
          [&](int i, T sum) { a(k + i, k) = a(k + i, k) - sum; });
      group.sync();
      const T alpha = a(k, k);
      const Reflector<T> reflector(alpha, group.sum(sum_of_squares(k, k + 1 + group.lane(), m, group.size())));
      for (int i = k + 1 + group.lane(); i < m; i += group.size()) a(i, k) = a(i, k) * reflector.scale;
      if (group.lane() == 0) {
        a(k, k) = make<T>(1);
        norms[k].square = reflector.beta;
        gpu::store(tau, reflector.tau);
      }
      group.sync();
    }

    BATCHLAS_DEVICE void finish_row(int k, T tau) const {
      const int done = k - first;
      const int rest = n - k - 1;
      const passes::Packed<T> below = g.from(k + 1, 0);
      group.times(
          below, rest, done, [&](int t) { return conj(dots[first + t]); },
          [&](int j, T sum) { below(j, done) = conj(tau) * (conj(dots[k + 1 + j]) - sum); });
      int stale = 0;
      group.times(
          below, rest, done + 1, [&](int t) { return a(k, first + t); },
          [&](int j, T sum) {
            const T entry = a(k, k + 1 + j) = a(k, k + 1 + j) - sum;
            norms[k + 1 + j].subtract(norm(entry));
            stale |= norms[k + 1 + j].is_stale() ? 1 : 0;
          });
      if (group.max(stale) == 0 || k + 1 == m) return;
      for (int j = k + 1; j < n; ++j) {
        if (!norms[j].is_stale()) continue;
        R own = 0;
        group.times(
            a.from(k + 1, first), m - k - 1, done + 1, [&](int t) { return g(j, t); },
            [&](int i, T sum) { own += norm(a(k + 1 + i, j) - sum); });
        const R sum = group.sum(own);
        if (group.lane() == 0) norms[j].set(sum);
      }
      group.sync();
    }
  };
};

}  // namespace batchlas::ops::pivoted_qr
