#include "cases/inputs.hh"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "verify/dense.hh"

namespace batchlas::cases {
namespace {

using verify::load;
using verify::store;

/// Mirrors the lower triangle. A diagonal that just dominates its row makes the item positive definite.
void make_hermitian(const AnyMatrix& a, int64_t item, bool definite) {
  for (int64_t j = 0; j < a.cols; ++j) {
    double radius = 0;
    for (int64_t i = 0; i < a.rows; ++i) {
      if (i < j) store(a, i, j, item, std::conj(load(a, j, i, item)));
      if (i != j && definite) radius += std::sqrt(std::norm(load(a, i, j, item)));
    }
    const double diagonal = load(a, j, j, item).real();
    store(a, j, j, item, definite ? radius + 1 + diagonal / 2 : diagonal);
  }
}

/// Small entries beside a diagonal that is far from 0.
void make_triangles_regular(const AnyMatrix& a, int64_t item) {
  const double shrink = 0.7 / std::sqrt(static_cast<double>(std::max(a.rows, a.cols)));
  for (int64_t j = 0; j < a.cols; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) {
      const std::complex<double> value = load(a, i, j, item);
      store(a, i, j, item, i == j ? value + std::copysign(1, value.real()) : value * shrink);
    }
  }
}

/// Gram-Schmidt with a second pass.
void make_orthonormal(const AnyMatrix& a, int64_t item) {
  verify::Dense<std::complex<double>> q(a, item);
  for (int64_t j = 0; j < a.cols; ++j) {
    for (int64_t step = 0; step < 2 * j; ++step) {
      std::complex<double> along = 0;
      for (int64_t i = 0; i < a.rows; ++i) along += verify::times(std::conj(q(i, step % j)), q(i, j));
      for (int64_t i = 0; i < a.rows; ++i) q(i, j) -= verify::times(along, q(i, step % j));
    }
    double square = 0;
    for (int64_t i = 0; i < a.rows; ++i) square += std::norm(q(i, j));
    for (int64_t i = 0; i < a.rows; ++i) store(a, i, j, item, q(i, j) /= std::sqrt(square));
  }
}

void make_reflectors(const AnyMatrix& a, int64_t item) {
  for (int64_t j = 0; j < a.cols; ++j) {
    double square = 0;
    for (int64_t i = j + 1; i < a.rows; ++i) square += std::norm(load(a, i, j, item));
    for (int64_t i = j + 1; i < a.rows; ++i) store(a, i, j, item, load(a, i, j, item) / std::sqrt(square));
  }
}

void shorten(const AnyMatrix& a, int64_t item) {
  const double shrink = 1 / std::sqrt(2.0 * static_cast<double>(std::max(a.rows, a.cols)));
  for (int64_t j = 0; j < a.cols; ++j) {
    for (int64_t i = 0; i < a.rows; ++i) store(a, i, j, item, load(a, i, j, item) * shrink);
  }
}

/// Some are 0, and the others within 1/2 of 1/2.
void make_weights(const AnyMatrix& tau, int64_t item) {
  for (int64_t k = 0; k < tau.rows; ++k) {
    const std::complex<double> value = load(tau, k, 0, item);
    store(tau, k, 0, item, value.real() < -0.8 ? 0 : 0.5 + 0.35 * value);
  }
}

/// Value number k of `count`. Four clusters are each a thousand roundings wide, graded values span nearly all the
/// digits of the type, and a low rank is an eighth of the order.
double spectrum_value(char kind, int64_t k, int64_t count, bool single, double noise) {
  if (kind == 'C') return static_cast<double>(1 + k % 4) / 4 + noise * 500 * (single ? 0x1p-23 : 0x1p-52);
  if (kind == 'L') return 8 * k < count ? 1 + noise / 2 : 0;
  return std::pow(single ? 1e-6 : 1e-14, static_cast<double>(k) / static_cast<double>(std::max<int64_t>(count - 1, 1)));
}

/// Multiplies by a dense unitary matrix from the right. Rounds of rotations cost far less than a product.
void mix_columns(verify::Dense<std::complex<double>>& a, bool complex, uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::uniform_real_distribution<double> angle(0.5, 1);
  std::vector<int64_t> order(a.cols());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t reach = 1; reach < 8 * a.cols(); reach *= 2) {
    std::ranges::shuffle(order, engine);
    for (int64_t pair = 1; pair < a.cols(); pair += 2) {
      const double c = std::cos(angle(engine));
      const std::complex<double> s = std::polar(std::sqrt(1 - c * c), complex ? 6 * angle(engine) : 0);
      for (int64_t i = 0; i < a.rows(); ++i) {
        const std::complex<double> x = a(i, order[pair - 1]);
        const std::complex<double> y = a(i, order[pair]);
        a(i, order[pair - 1]) = c * x - verify::times(std::conj(s), y);
        a(i, order[pair]) = c * y + verify::times(s, x);
      }
    }
  }
}

}  // namespace

void impose_spectrum(const Problem& problem, const Operand& operand, const AnyMatrix& host, uint64_t seed) {
  if (operand.name != "A" || !problem.has("spectrum") || problem.flag<char>("spectrum") == 'R') return;
  const bool hermitian = operand.structure == Structure::Hermitian;
  const int64_t count = std::min(host.rows, host.cols);
  std::mt19937_64 engine(seed);
  std::uniform_real_distribution<double> noise(-1, 1);
  for (int64_t item = 0; item < host.batch; ++item) {
    verify::Dense<std::complex<double>> adjoint(host.cols, host.rows);
    for (int64_t k = 0; k < count; ++k) {
      adjoint(k, k) =
          spectrum_value(problem.flag<char>("spectrum"), k, count, real_type(host.dtype) == DType::F32, noise(engine));
    }
    const uint64_t left = engine();
    mix_columns(adjoint, is_complex(host.dtype), left);
    verify::Dense<std::complex<double>> a(host.rows, host.cols);
    for (int64_t j = 0; j < host.cols; ++j) {
      for (int64_t i = 0; i < host.rows; ++i) a(i, j) = std::conj(adjoint(j, i));
    }
    mix_columns(a, is_complex(host.dtype), hermitian ? left : engine());
    for (int64_t j = 0; j < host.cols; ++j) {
      for (int64_t i = 0; i < host.rows; ++i) store(host, i, j, item, a(i, j));
    }
    if (hermitian) make_hermitian(host, item, false);
  }
}

void fit_pivots(const Problem& problem, const AnyMatrix& pivots, int64_t item, int64_t order) {
  int32_t* const own = pivots.item<int32_t>(item);
  for (int64_t k = 0; k < pivots.rows; ++k)
    own[k] = static_cast<int32_t>(std::max(k + 1, std::min<int64_t>(own[k], order)) - 1 + first_row(problem));
}

void generate(const Operand& operand, const AnyMatrix& host, uint64_t seed) {
  std::mt19937_64 engine(seed ^ std::hash<std::string>{}(operand.name));
  const auto uniform = [&] { return static_cast<double>(static_cast<int64_t>(engine())) * 0x1p-63; };
  const bool definite = operand.structure == Structure::PositiveDefinite;
  for (int64_t item = 0; item < host.batch; ++item) {
    for (int64_t j = 0; j < host.cols; ++j) {
      for (int64_t i = 0; i < host.rows; ++i) {
        if (operand.structure == Structure::Pivots) {
          store(host, i, j, item, static_cast<double>(i + 1 + engine() % (host.rows - i)));
        } else {
          store(host, i, j, item, {uniform(), is_complex(host.dtype) ? uniform() : 0});
        }
      }
    }
    using enum Structure;
    if (std::ranges::count(std::array{Triangular, Factors, Independent}, operand.structure) > 0)
      make_triangles_regular(host, item);
    for (int64_t k = 0; operand.structure == Factors && operand.reads != Part::All && k < host.rows; ++k)
      store(host, k, k, item, std::abs(load(host, k, k, item)));  // As in a Cholesky factor.
    if (operand.structure == Orthonormal) make_orthonormal(host, item);
    if (operand.structure == Reflectors) make_reflectors(host, item);
    if (operand.structure == ShortReflectors) shorten(host, item);
    if (operand.structure == Weights) make_weights(host, item);
    if (definite || operand.structure == Structure::Hermitian) make_hermitian(host, item, definite);
  }
}

}  // namespace batchlas::cases
