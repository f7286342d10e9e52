// BLAS for a group of threads: a `gpu::Team`, of which one lane is a thread alone, or a `gpu::WholeBlock`.
//
// Every thread of the group passes the same arguments, and every routine ends with the group's barrier, so all teams of
// a subgroup must call it. Sizes come from the views and are not checked. For a transposed operand pass
// `a.transposed()` or `a.adjoint()`; `uplo` names a triangle of the view that is passed. No output overlaps an input.
// With beta = 0 the output is not read, and with alpha = 0 the factors are not.
#pragma once

#include "batchlas/device/view.hh"

namespace batchlas::device {
namespace detail {

template <class T>
BATCHLAS_DEVICE bool is_zero(T x) {
  return real(x) == 0 && imag(x) == 0;
}

/// Which entries of the output a product writes.
enum class Written : uint8_t { All, Lower, HermitianLower };

/// c ← alpha Σₖ left(i, k) right(k, j) + beta c. A thread takes a row of four columns, which share each `left`.
template <Written Part, class Group, class T, class Left, class Right>
BATCHLAS_DEVICE void multiply(const Group& group, T alpha, int depth, const Left& left, const Right& right, T beta,
                              const View<T>& c) {
  for_entries(group, c.rows, round_up(c.cols, quad) / quad, [&](int i, int strip) {
    const int first = strip * quad;
    const int width = (Part == Written::All ? c.cols : i + 1) - first;
    T sums[quad]{};
    for (int k = 0; width > 0 && !is_zero(alpha) && k < depth; ++k) {
      const T factor = left(i, k);
      BATCHLAS_UNROLL
      for (int j = 0; j < quad; ++j) {
        if (j < width) sums[j] = add_product(sums[j], factor, right(k, first + j));
      }
    }
    BATCHLAS_UNROLL
    for (int j = 0; j < quad; ++j) {
      if (j >= width) break;
      const auto kept = [&](T x) { return Part == Written::HermitianLower && i == first + j ? make<T>(real(x)) : x; };
      const T product = alpha * sums[j];
      c.set(i, first + j, kept(is_zero(beta) ? product : add_product(product, beta, kept(c(i, first + j)))));
    }
  });
  group.sync();
}

/// c ← alpha A b + beta c or alpha b A + beta c. `entry(a, i, j, stored)` is A(i, j), given whether `uplo` holds it.
template <class Group, class T, class Entry>
BATCHLAS_DEVICE void multiply_structured(const Group& group, Side side, Uplo uplo, T alpha, const View<T>& a,
                                         const View<T>& b, T beta, const View<T>& c, const Entry& entry) {
  const auto turned = [&](const View<T>& x) { return side == Side::Left ? x : x.transposed(); };
  const bool lower = (uplo == Uplo::Lower) == (side == Side::Left);
  const View<T> square = turned(a);
  const auto left = [&](int i, int k) { return entry(square, i, k, lower ? i >= k : i <= k); };
  multiply<Written::All>(group, alpha, a.rows, left, turned(b), beta, turned(c));
}

/// One triangle of alpha a bᵀ + beta c, or of alpha a bᴴ + beta c. With `Twice` it adds the mirror image of the
/// product.
template <bool Hermitian, bool Twice, class Group, class T>
BATCHLAS_DEVICE void update_triangle(const Group& group, Uplo uplo, T alpha, const View<T>& a, const View<T>& b, T beta,
                                     const View<T>& c) {
  const int depth = is_zero(alpha) ? 0 : a.cols;
  const auto left = [&](int i, int k) {
    return k < depth ? alpha * a(i, k) : conj_if(Hermitian, alpha) * b(i, k - depth);
  };
  const auto right = [&](int k, int j) { return conj_if(Hermitian, k < depth ? b(j, k) : a(j, k - depth)); };
  const View<T> lower = Hermitian ? as_lower(uplo, c) : (uplo == Uplo::Lower ? c : c.transposed());
  multiply<Hermitian ? Written::HermitianLower : Written::Lower>(group, make<T>(1), Twice ? 2 * depth : depth, left,
                                                                 right, beta, lower);
}

}  // namespace detail

/// Sets each entry to `entry(row, col)`.
template <class Group, class T, class Entry>
BATCHLAS_DEVICE void assemble(const Group& group, const View<T>& a, const Entry& entry) {
  for_entries(group, a.rows, a.cols, [&](int i, int j) { a.set(i, j, entry(i, j)); });
  group.sync();
}

template <class Group, class T>
BATCHLAS_DEVICE void fill(const Group& group, const View<T>& a, ScalarOf<T> value) {
  assemble(group, a, [&](int, int) { return value; });
}

template <class Group, class T>
BATCHLAS_DEVICE void copy(const Group& group, const View<T>& from, const View<T>& to) {
  assemble(group, to, from);
}

/// x ← alpha x.
template <class Group, class T>
BATCHLAS_DEVICE void scal(const Group& group, ScalarOf<T> alpha, const View<T>& x) {
  assemble(group, x, [&](int i, int j) { return alpha * x(i, j); });
}

/// y ← alpha x + y.
template <class Group, class T>
BATCHLAS_DEVICE void axpy(const Group& group, ScalarOf<T> alpha, const View<T>& x, const View<T>& y) {
  assemble(group, y,
           [&](int i, int j) { return detail::is_zero(alpha) ? y(i, j) : add_product(y(i, j), alpha, x(i, j)); });
}

/// xᴴ y, with the same bits in every thread. Of matrices, it is the sum over their columns.
template <class Group, class T>
BATCHLAS_DEVICE T dot(const Group& group, const View<T>& x, const View<T>& y) {
  const auto team = reducer(group);
  T sum{};
  for_entries(team, x.rows, x.cols, [&](int i, int j) { sum = add_product(sum, conj(x(i, j)), y(i, j)); });
  sum = team.sum(sum);
  group.sync();
  return sum;
}

/// c ← alpha a b + beta c.
template <class Group, class T>
BATCHLAS_DEVICE void gemm(const Group& group, ScalarOf<T> alpha, const View<T>& a, const View<T>& b, ScalarOf<T> beta,
                          const View<T>& c) {
  detail::multiply<detail::Written::All>(group, alpha, a.cols, a, b, beta, c);
}

/// c ← alpha A b + beta c, or alpha b A + beta c, for the symmetric A that the `uplo` triangle of `a` stands for.
template <class Group, class T>
BATCHLAS_DEVICE void symm(const Group& group, Side side, Uplo uplo, ScalarOf<T> alpha, const View<T>& a,
                          const View<T>& b, ScalarOf<T> beta, const View<T>& c) {
  detail::multiply_structured(group, side, uplo, alpha, a, b, beta, c,
                              [](const View<T>& x, int i, int j, bool stored) { return stored ? x(i, j) : x(j, i); });
}

/// The same for a Hermitian A.
template <class Group, class T>
BATCHLAS_DEVICE void hemm(const Group& group, Side side, Uplo uplo, ScalarOf<T> alpha, const View<T>& a,
                          const View<T>& b, ScalarOf<T> beta, const View<T>& c) {
  detail::multiply_structured(group, side, uplo, alpha, a, b, beta, c, [](const View<T>& x, int i, int j, bool stored) {
    if (i == j) return make<T>(real(x(i, i)));
    return stored ? x(i, j) : conj(x(j, i));
  });
}

/// c ← alpha A b or alpha b A, for the `uplo` triangle A of `a`.
template <class Group, class T>
BATCHLAS_DEVICE void trmm(const Group& group, Side side, Uplo uplo, Diag diag, ScalarOf<T> alpha, const View<T>& a,
                          const View<T>& b, const View<T>& c) {
  detail::multiply_structured(group, side, uplo, alpha, a, b, T{}, c, [&](const View<T>& x, int i, int j, bool stored) {
    if (i == j && diag == Diag::Unit) return make<T>(1);
    return stored ? x(i, j) : T{};
  });
}

/// The `uplo` triangle of c ← alpha a aᵀ + beta c.
template <class Group, class T>
BATCHLAS_DEVICE void syrk(const Group& group, Uplo uplo, ScalarOf<T> alpha, const View<T>& a, ScalarOf<T> beta,
                          const View<T>& c) {
  detail::update_triangle<false, false>(group, uplo, alpha, a, a, beta, c);
}

/// The `uplo` triangle of c ← alpha a aᴴ + beta c.
template <class Group, class T>
BATCHLAS_DEVICE void herk(const Group& group, Uplo uplo, RealOf<T> alpha, const View<T>& a, RealOf<T> beta,
                          const View<T>& c) {
  detail::update_triangle<true, false>(group, uplo, make<T>(alpha), a, a, make<T>(beta), c);
}

/// The `uplo` triangle of c ← alpha a bᵀ + alpha b aᵀ + beta c.
template <class Group, class T>
BATCHLAS_DEVICE void syr2k(const Group& group, Uplo uplo, ScalarOf<T> alpha, const View<T>& a, const View<T>& b,
                           ScalarOf<T> beta, const View<T>& c) {
  detail::update_triangle<false, true>(group, uplo, alpha, a, b, beta, c);
}

/// The `uplo` triangle of c ← alpha a bᴴ + conj(alpha) b aᴴ + beta c.
template <class Group, class T>
BATCHLAS_DEVICE void her2k(const Group& group, Uplo uplo, ScalarOf<T> alpha, const View<T>& a, const View<T>& b,
                           RealOf<T> beta, const View<T>& c) {
  detail::update_triangle<true, true>(group, uplo, alpha, a, b, make<T>(beta), c);
}

/// y ← alpha a x + beta y.
template <class Group, class T>
BATCHLAS_DEVICE void gemv(const Group& group, ScalarOf<T> alpha, const View<T>& a, const View<T>& x, ScalarOf<T> beta,
                          const View<T>& y) {
  gemm(group, alpha, a, x.column(0), beta, y.column(0));
}

template <class Group, class T>
BATCHLAS_DEVICE void symv(const Group& group, Uplo uplo, ScalarOf<T> alpha, const View<T>& a, const View<T>& x,
                          ScalarOf<T> beta, const View<T>& y) {
  symm(group, Side::Left, uplo, alpha, a, x.column(0), beta, y.column(0));
}

template <class Group, class T>
BATCHLAS_DEVICE void hemv(const Group& group, Uplo uplo, ScalarOf<T> alpha, const View<T>& a, const View<T>& x,
                          ScalarOf<T> beta, const View<T>& y) {
  hemm(group, Side::Left, uplo, alpha, a, x.column(0), beta, y.column(0));
}

/// y ← A x, for the `uplo` triangle A of `a`.
template <class Group, class T>
BATCHLAS_DEVICE void trmv(const Group& group, Uplo uplo, Diag diag, const View<T>& a, const View<T>& x,
                          const View<T>& y) {
  trmm(group, Side::Left, uplo, diag, make<T>(1), a, x.column(0), y.column(0));
}

/// a ← alpha x yᵀ + a.
template <class Group, class T>
BATCHLAS_DEVICE void ger(const Group& group, ScalarOf<T> alpha, const View<T>& x, const View<T>& y, const View<T>& a) {
  gemm(group, alpha, x.column(0), y.transposed(), make<T>(1), a);
}

/// a ← alpha x yᴴ + a.
template <class Group, class T>
BATCHLAS_DEVICE void gerc(const Group& group, ScalarOf<T> alpha, const View<T>& x, const View<T>& y, const View<T>& a) {
  gemm(group, alpha, x.column(0), y.adjoint(), make<T>(1), a);
}

}  // namespace batchlas::device
