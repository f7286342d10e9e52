// The unitary factors that the factorisations and reductions store as Householder reflectors.
#pragma once

#include "batchlas/verify.hh"
#include "verify/dense.hh"

namespace batchlas::verify {

template <class W>
class Reflectors {
 public:
  /// `tau` is not read for `Factor::Chased`.
  Reflectors(const AnyMatrix& stored, const AnyMatrix& tau, int64_t item, const Factor& factor = {}) {
    const auto in_column = [&](int64_t j) { return [&, j](int64_t i) { return widen<W>(load(stored, i, j, item)); }; };
    const auto in_row = [&](int64_t i) { return [&, i](int64_t j) { return conjugate(in_column(j)(i)); }; };
    const auto weight = [&](int64_t k) { return widen<W>(load(tau, k, 0, item)); };
    const int64_t m = stored.rows;
    const int64_t n = stored.cols;
    const bool upper = factor.uplo == Uplo::Upper;
    switch (factor.kind) {
      case Factor::Qr:
      case Factor::BidiagonalQ:
        for (int64_t k = 0, shift = factor.kind != Factor::Qr && m < n ? 1 : 0; k < tau.rows && k + shift < m; ++k)
          add(weight(k), k + shift, k + shift, m, in_column(k));
        break;
      case Factor::BidiagonalP:
        for (int64_t k = 0, shift = m < n ? 0 : 1; k < tau.rows && k + shift < n; ++k)
          add(weight(k), k + shift, k + shift, n, in_row(k));
        break;
      case Factor::Tridiagonal:
        for (int64_t k = 0; k < n - 1; ++k) {
          const int64_t back = n - 2 - k;
          upper ? add(weight(back), back, 0, back + 1, in_column(back + 1))
                : add(weight(k), k + 1, k + 1, n, in_column(k));
        }
        break;
      case Factor::Band:
        for (int64_t k = 0, kd = n - tau.rows; k < tau.rows; ++k)
          upper ? add(conjugate(weight(k)), k + kd, k + kd, n, in_row(k))
                : add(weight(k), k + kd, k + kd, n, in_column(k));
        break;
      case Factor::Chased:
        for (int64_t k = 0, kd = std::max<int64_t>(factor.kd, 1); k < n - 1; ++k) {
          for (int64_t top = k + 1; top < n; top += kd)
            add(in_column(k)(top), top, top, std::min(top + kd, n), in_column(k));
        }
    }
  }

  Dense<W> applied_to(Dense<W> c, bool adjoint = false) const {
    for (std::size_t done = 0; done < list_.size(); ++done) {
      const auto& [tau, top, v] = list_[adjoint ? done : list_.size() - 1 - done];
      for (int64_t j = 0; j < c.cols(); ++j) {
        W* const column = &c(top, j);
        W weight = 0;
        for (std::size_t i = 0; i < v.size(); ++i) weight += times(conjugate(v[i]), column[i]);
        weight = times(weight, adjoint ? conjugate(tau) : tau);
        for (std::size_t i = 0; i < v.size(); ++i) column[i] -= times(v[i], weight);
      }
    }
    return c;
  }

  /// The largest ‖I − Hᴴ H‖₂.
  long double departure() const {
    long double most = 0;
    for (const auto& [tau, top, v] : list_) {
      long double square = 0;
      for (const W& entry : v) square += std::norm(entry);
      most = larger(most, std::abs(std::norm(tau) * square - 2 * std::real(tau)) * square);
    }
    return most;
  }

 private:
  struct Reflector {
    W tau;
    int64_t top;
    std::vector<W> v;
  };

  /// The next factor from the left has rows `top` to `end` − 1, and its 1 in row `unit`.
  void add(W tau, int64_t unit, int64_t top, int64_t end, const auto& entry) {
    std::vector<W> v(end - top);
    for (int64_t i = top; i < end; ++i) v[i - top] = i == unit ? W(1) : entry(i);
    list_.push_back({tau, top, std::move(v)});
  }

  std::vector<Reflector> list_;
};

}  // namespace batchlas::verify
