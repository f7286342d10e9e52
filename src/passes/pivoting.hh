// What the group passes that factorise with pivoting share. A CPU file includes passes/cpu_pivoting.hh instead.
#pragma once

#include "passes/group_pass.hh"

/// For a long function with several callers: a kernel inlines it, and the CPU compiles it once.
#ifdef BATCHLAS_ISA
#define BATCHLAS_STAGE __attribute__((noinline))
#else
#define BATCHLAS_STAGE BATCHLAS_DEVICE
#endif

namespace batchlas::passes {

/// One item of a user's matrix.
template <class T>
struct Strided {
  T* data;
  int64_t inc;
  int64_t ld;

  BATCHLAS_DEVICE static Strided of(const AnyMatrix& a, int64_t item) { return {a.item<T>(item), a.inc, a.ld}; }

  BATCHLAS_DEVICE T* address(int64_t row, int64_t col) const { return data + row * inc + col * ld; }
  BATCHLAS_DEVICE T get(int64_t row, int64_t col) const { return gpu::load(address(row, col)); }
  BATCHLAS_DEVICE void put(int64_t row, int64_t col, T value) const { gpu::store(address(row, col), value); }
};

/// Calls `visit(row, col)` for this thread's share of a matrix or of its lower triangle, along the rows if `by_rows`.
template <class Group, class Visit>
BATCHLAS_DEVICE void each_in_order(const Group& group, int rows, int cols, bool by_rows, bool lower,
                                   const Visit& visit) {
  if (by_rows) return each_entry(group, cols, rows, rows, lower ? 0 : cols, [&](int j, int i) { visit(i, j); });
  each_entry(group, rows, cols, lower ? 0 : cols, rows, [&](int i, int j) { visit(i, j); });
}

/// The length of a column of scratch that `subtract_times` can work with: an odd number of cache lines, which spreads a
/// row over the cache.
BATCHLAS_INLINE int64_t padded_rows(int64_t rows, DType dtype) {
  const int64_t line = 64 / size_of(dtype);
  return ((rows + line - 1) / line | 1) * line;
}

template <class T>
BATCHLAS_DEVICE void exchange(T& x, T& y) {
  const T old = x;
  x = y;
  y = old;
}

/// A whole number that orders as the size of a number does, with NaN above everything.
BATCHLAS_DEVICE int32_t magnitude_bits(float x) { return gpu::bit_cast<int32_t>(x) & 0x7FFFFFFF; }
BATCHLAS_DEVICE int64_t magnitude_bits(double x) { return gpu::bit_cast<int64_t>(x) & 0x7FFFFFFFFFFFFFFF; }

/// The first index from `begin` to `end` − 1 with the largest `key(index)`, which is a whole number from 0. It is a
/// barrier too.
template <class Group, class Key>
BATCHLAS_DEVICE int first_largest(Group& group, int begin, int end, const Key& key) {
  decltype(key(0)) most = 0;
  for (int i = begin + group.lane(); i < end; i += group.size()) most = gpu::max(most, key(i));
  most = group.max(most);
  int found = begin + group.lane();
  while (found < end && key(found) != most) found += group.size();
  return -group.max(-found);
}

/// Subtracts the product of `cols` columns and `weights` from `y`, in rows `first` to `end` − 1. The columns and `y`
/// have `padded_rows`, and the other rows of `y` may be spoilt. Row i is left to the lane i − `first` modulo the size.
template <class Group, class T>
BATCHLAS_DEVICE void subtract_times(Group& group, Packed<T> a, int first, int end, int cols, const T* weights, T* y) {
  group.times(
      a.from(first, 0), end - first, cols, [&](int j) { return weights[j]; },
      [&](int i, T sum) { y[first + i] = y[first + i] - sum; });
}

/// Exchanges rows k and p in columns `first` to k − 1.
template <class Group, class T>
BATCHLAS_DEVICE void exchange_rows(const Group& group, Packed<T> a, int first, int k, int p) {
  for (int t = first + group.lane(); t < k; t += group.size()) exchange(a(k, t), a(p, t));
}

/// Exchanges rows and columns k and p, which is later, of the matrix that the lower triangle stands for from k on.
template <class Group, class T>
BATCHLAS_DEVICE void exchange_symmetric(const Group& group, Packed<T> a, int n, int k, int p, bool hermitian) {
  for (int t = k + 1 + group.lane(); t < p; t += group.size()) {
    const T old = a(t, k);
    a(t, k) = gpu::conj_if(hermitian, a(p, t));
    a(p, t) = gpu::conj_if(hermitian, old);
  }
  for (int t = p + 1 + group.lane(); t < n; t += group.size()) exchange(a(t, k), a(t, p));
  if (group.lane() != 0) return;
  exchange(a(k, k), a(p, p));
  a(p, k) = gpu::conj_if(hermitian, a(p, k));
}

}  // namespace batchlas::passes
