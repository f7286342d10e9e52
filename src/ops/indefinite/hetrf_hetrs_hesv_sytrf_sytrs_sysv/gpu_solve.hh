// The solve with factors that are in shared memory.
#pragma once

#include "device/packed_triangle.hh"
#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_item.hh"

namespace batchlas::ops::ldl {

/// It first makes each exchange of rows in the earlier columns too. L is then a plain triangle, which a solve takes a
/// quad of rows at a time, with no regard to the pivots.
template <class T>
class Solver {
 public:
  /// The triangle has room for whole quads of rows.
  template <class Group>
  BATCHLAS_DEVICE Solver(const Group& group, const TriangleRows<T>& a, const Step* steps, int* places, int n,
                         bool hermitian)
      : a_(a), steps_(steps), places_(places), hermitian_(hermitian) {
    constexpr int count = TriangleRows<T>::count;
    int own[count];
    BATCHLAS_UNROLL
    for (int r = 0; r < count; ++r) own[r] = a.rows[r];
    group.sync();
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k) {
      const int p = steps[k].partner();
      const auto end = static_cast<unsigned>(steps[k].is(Step::Second) ? k - 1 : k);
      T* const upper = a.base_of(k);
      T* const lower = a.base_of(p);
      BATCHLAS_UNROLL
      for (int r = 0; r < count; ++r) {
        if (static_cast<unsigned>(a.rows[r]) < end) passes::exchange(upper[a.rows[r]], lower[a.rows[r]]);
        own[r] = own[r] == k ? p : (own[r] == p ? k : own[r]);
      }
    }
    BATCHLAS_UNROLL
    for (int r = 0; r < count; ++r) {
      const int k = a.rows[r];
      if (k < 0) continue;
      places[k] = own[r];
      // The entry below the diagonal of a pair moves above it.
      a.lines[r][k + 1] = T{};
      if (steps[k].is(Step::First)) passes::exchange(a.lines[r][k + 1], a(k + 1, k));
    }
    BATCHLAS_ROLLED
    for (T* entry = a.line(n) + group.lane(); entry < a.line(round_up(n, quad)); entry += group.size()) *entry = T{};
    group.sync();
  }

  /// Where in `x` a row of the system is.
  BATCHLAS_DEVICE int place(int row) const { return places_[row]; }

  /// The teams of a warp take their steps together. One that has nothing to solve gives the order 0.
  BATCHLAS_DEVICE void solve(const gpu::Lanes& team, T* x, int n) const {
    BATCHLAS_ROLLED
    for (int i = n + team.lane(); i < round_up(n, quad); i += team.size()) x[i] = T{};
    team.sync();
    BATCHLAS_ROLLED
    for (int k = 0; team.any_in_subgroup(k < n); k += quad) forward(team, x, k, n);
    team.sync();
    const auto of_d = [&](int i, int j) { return a_(j, i); };
    BATCHLAS_ROLLED
    for (int k = team.lane(); k < n; k += team.size()) divide_by_block(of_d, steps_[k], k, hermitian_, x);
    team.sync();
    BATCHLAS_ROLLED
    for (int k = (n - 1) & -quad; team.any_in_subgroup(k >= 0); k -= quad) backward(team, x, k);
    team.sync();
  }

 private:
  /// The rows of one quad are this far apart.
  BATCHLAS_DEVICE static int pitch(int k) { return (k | 7) + 1 + Chunk<T>::size; }

  BATCHLAS_DEVICE void forward(const gpu::Lanes& team, T* x, int k, int n) const {
    Quad<T> top;
    if (k < n) {
      top = quad_at(x + k);
      T* const corner = a_.line(k) + k;
      BATCHLAS_UNROLL
      for (int i = 1; i < quad; ++i) top[i] = subtract_first(i, top[i], quad_at(corner + i * pitch(k)), top);
    }
    BATCHLAS_ROLLED
    for (int i = k + quad + team.lane(); i < n; i += team.size())
      x[i] = subtract_first(quad, x[i], quad_at(a_.line(i) + k), top);
    team.sync();
    if (k < n && team.lane() == 0) quad_at(x + k) = top;
  }

  BATCHLAS_DEVICE static T subtract_first(int count, T sum, const Quad<T> row, const Quad<T>& top) {
    BATCHLAS_UNROLL
    for (int j = 0; j < count; ++j) sum = subtract_product(sum, row[j], top[j]);
    return sum;
  }

  BATCHLAS_DEVICE void backward(const gpu::Lanes& team, T* x, int k) const {
    Quad<T> bottom;
    T* const lines = a_.line(max(k, 0));
    if (k >= 0) {
      bottom = quad_at(x + k);
      BATCHLAS_UNROLL
      for (int i = quad - 1; i > 0; --i) {
        const Quad<T> row = quad_at(lines + k + i * pitch(k));
        BATCHLAS_UNROLL
        for (int j = 0; j < i; ++j) bottom[j] = subtract_product(bottom[j], conj_if(hermitian_, row[j]), bottom[i]);
      }
    }
    BATCHLAS_ROLLED
    for (int j = team.lane(); j < k; j += team.size()) {
      T sum = x[j];
      BATCHLAS_UNROLL
      for (int i = quad - 1; i >= 0; --i)
        sum = subtract_product(sum, conj_if(hermitian_, lines[j + i * pitch(k)]), bottom[i]);
      x[j] = sum;
    }
    team.sync();
    if (k >= 0 && team.lane() == 0) quad_at(x + k) = bottom;
  }

  PackedTriangle<T> a_;
  const Step* steps_;
  const int* places_;
  bool hermitian_;
};

}  // namespace batchlas::ops::ldl
