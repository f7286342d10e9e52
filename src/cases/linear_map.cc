#include "cases/linear_map.hh"

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include "verify/reflectors.hh"

namespace batchlas::cases {
namespace {

using Complex = std::complex<double>;
using Image = LinearMap::Image;
using Vector = std::vector<Complex>;

double length(const Vector& x) {
  double squares = 0;
  for (const Complex& value : x) squares += value.real() * value.real() + value.imag() * value.imag();
  return std::sqrt(squares);
}

/// The image of `x` under a matrix whose entries have this sum of squares.
Image image_of(const Image& x, Vector values, double squares) {
  const double size = std::max(length(values), x.size * std::sqrt(squares / static_cast<double>(x.values.size())));
  return {std::move(values), size};
}

Part transposed(Part part) {
  using enum Part;
  if (part == Lower || part == Upper) return part == Lower ? Upper : Lower;
  if (part == Below || part == Above) return part == Below ? Above : Below;
  return part;
}

/// The rows that a part has in a column.
std::pair<int64_t, int64_t> rows_of(Part part, int64_t column, int64_t rows) {
  if (part == Part::Lower || part == Part::Below) return {column + (part == Part::Below ? 1 : 0), rows};
  if (part == Part::All) return {0, rows};
  return {0, std::min(rows, column + (part == Part::Upper ? 1 : 0))};
}

/// Adds A x to `y`, or Aᵀ x, walking down A's columns. Returns the sum of the entries' squares.
template <class T>
double add_product(const AnyMatrix& a, Part part, bool transpose, const Vector& x, Vector& y) {
  using Wide = std::conditional_t<verify::is_real<T>, double, Complex>;
  const auto times = [](Wide entry, Complex value) {
    if constexpr (verify::is_real<T>) {
      return entry * value;
    } else {
      return verify::times(entry, value);
    }
  };
  double squares = 0;
  for (int64_t j = 0; j < a.cols; ++j) {
    const T* const column = a.item<T>(0) + j * a.ld;
    const auto [first, end] = rows_of(part, j, a.rows);
    Complex sum = 0;
    for (int64_t i = first; i < end; ++i) {
      const auto entry = static_cast<Wide>(column[i * a.inc]);
      squares += std::real(verify::times(entry, verify::conjugate(entry)));
      transpose ? sum += times(entry, x[i]) : y[i] += times(entry, x[j]);
    }
    if (transpose) y[j] = sum;
  }
  return squares;
}

Vector conjugated(Vector x, bool wanted) {
  for (Complex& value : x) value = wanted ? std::conj(value) : value;
  return x;
}

}  // namespace

LinearMap LinearMap::of(const AnyMatrix& a, Part part, Transpose trans) {
  const bool transpose = trans != Transpose::NoTrans;
  const bool by_rows = a.lies_by_rows();
  const bool conjugate = trans == Transpose::ConjTrans;
  return {transpose ? a.rows : a.cols, [=](const Image& x) {
            Vector y(transpose ? a.cols : a.rows);
            const double squares = visit(a.dtype, [&]<class T>(T) {
              using Stored = std::conditional_t<verify::is_real<T>, T, std::complex<Real<T>>>;
              return add_product<Stored>(by_rows ? a.transposed() : a, by_rows ? transposed(part) : part,
                                         transpose != by_rows, conjugated(x.values, conjugate), y);
            });
            return image_of(x, conjugated(std::move(y), conjugate), squares);
          }};
}

LinearMap LinearMap::hermitian(const AnyMatrix& a, Uplo uplo) {
  AnyMatrix main_diagonal = a.block(0, 0, a.rows, 1);
  main_diagonal.inc += a.ld;
  const Part beside = triangle(uplo, Diag::Unit);
  return of(a, beside) + adjoint(a, beside) + diagonal(main_diagonal, a.rows, a.rows);
}

LinearMap LinearMap::identity(int64_t rows, int64_t cols) {
  return {cols, [=](const Image& x) {
            Vector y = x.values;
            y.resize(rows);
            return image_of(x, std::move(y), static_cast<double>(std::min(rows, cols)));
          }};
}

LinearMap LinearMap::diagonal(const AnyMatrix& column, int64_t rows, int64_t cols, int64_t below) {
  return {cols, [=](const Image& x) {
            Vector y(rows);
            double squares = 0;
            for (int64_t k = 0; k < column.rows; ++k) {
              const double entry = verify::load(column, k, 0, 0).real();
              y.at(k + std::max<int64_t>(below, 0)) = entry * x.values.at(k - std::min<int64_t>(below, 0));
              squares += entry * entry;
            }
            return image_of(x, std::move(y), squares);
          }};
}

LinearMap LinearMap::exchanges(std::vector<int32_t> pivots, int64_t order, bool inverse) {
  return {order, [=, pivots = std::move(pivots)](Image x) {
            for (int64_t step = 0; step < std::ssize(pivots); ++step) {
              const int64_t row = inverse ? std::ssize(pivots) - 1 - step : step;
              if (pivots[row] <= row || pivots[row] > order) return Image{x.values, INFINITY};
              std::swap(x.values[row], x.values[pivots[row] - 1]);
            }
            return x;
          }};
}

LinearMap LinearMap::reflectors(const AnyMatrix& stored, const AnyMatrix& tau, int64_t order,
                                const verify::Factor& factor, bool adjoint) {
  const auto list = std::make_shared<const verify::Reflectors<Complex>>(stored, tau, 0, factor);
  return {order, [=](Image x) {
            verify::Dense<Complex> column(order, 1);
            std::ranges::copy(x.values, &column(0, 0));
            column = list->applied_to(std::move(column), adjoint);
            std::copy_n(&column(0, 0), order, x.values.begin());
            return x;
          }};
}

LinearMap operator*(const LinearMap& left, const LinearMap& right) {
  return {right.cols, [=](const Image& x) { return left.apply(right.apply(x)); }};
}

LinearMap operator*(Complex factor, const LinearMap& map) {
  return {map.cols, [=](const Image& x) {
            Image y = map.apply(x);
            for (Complex& value : y.values) value *= factor;
            y.size *= std::abs(factor);
            return y;
          }};
}

LinearMap operator+(const LinearMap& first, const LinearMap& second) {
  return {first.cols, [=](const Image& x) {
            Image sum = first.apply(x);
            const Image other = second.apply(x);
            std::ranges::transform(sum.values, other.values, sum.values.begin(), std::plus());
            sum.size = std::hypot(sum.size, other.size);
            return sum;
          }};
}

double difference(const LinearMap& first, const LinearMap& second) {
  // No entry is near 0, so that every column counts.
  std::minstd_rand engine(1);
  Image x{Vector(first.cols), std::sqrt(static_cast<double>(first.cols))};
  for (Complex& value : x.values) value = std::polar(1.0, static_cast<double>(engine() % 6283) / 1000);
  const Image gap = (first + -1.0 * second).apply(x);
  const double share = length(gap.values) / gap.size;
  return std::isfinite(share) && std::isfinite(gap.size) ? share : INFINITY;
}

}  // namespace batchlas::cases
