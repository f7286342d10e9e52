// Dense generators. Items are made on the host in double precision, then rounded and uploaded.
#include "batchlas/generators.hh"

#include <algorithm>
#include <cmath>
#include <functional>

#include "batchlas/matrix.hh"
#include "matrix/random.hh"
#include "runtime/text.hh"
#include "simd/cpu.hh"
#include "simd/team.hh"

namespace batchlas::erased {
namespace {

using matrix::RandomStream;
using matrix::Wide;
using Item = MatrixView<Wide>;

/// `fill` is given each item as zeros.
Storage generate(const char* name, const Queue& queue, DType dtype, int64_t rows, int64_t cols, int64_t batch,
                 uint64_t seed, const std::function<void(const Item&, RandomStream&)>& fill) {
  Storage result = allocate(name, queue, dtype, rows, cols, batch);
  if (result.view.empty()) return result;
  constexpr int64_t elements_per_thread = 1 << 15;
  const int threads = simd::thread_count();
  const int64_t chunk = std::min(batch, threads * std::max<int64_t>(elements_per_thread / (rows * cols), 1));
  Queue host = detail::host_queue();
  const Matrix<Wide> wide(host, rows, cols, chunk);
  const Storage rounded = allocate(name, host, dtype, rows, cols, chunk);
  for (int64_t first = 0; first < batch; first += chunk) {
    const int64_t count = std::min(chunk, batch - first);
    simd::for_each_index(count, count * rows * cols >= elements_per_thread ? threads : 1, [&](int64_t index, int) {
      const Item item = wide.batch_item(index);
      std::fill_n(item.data(), rows * cols, 0);
      RandomStream stream(seed, first + index, dtype);
      fill(item, stream);
    });
    erased::copy(host, wide.items(0, count), rounded.view.items(0, count));
    queue.copy_bytes(result.view.items(first, count).data, rounded.view.data, count * rows * cols * size_of(dtype));
  }
  queue.wait();
  return result;
}

/// Copies of one item.
Storage repeat(const char* name, Queue queue, DType dtype, int64_t rows, int64_t cols, int64_t batch,
               const std::function<Wide(int64_t row, int64_t col)>& entry) {
  Storage result = allocate(name, queue, dtype, rows, cols, batch);
  if (result.view.empty()) return result;
  const Storage one = generate(name, queue, dtype, rows, cols, 1, 0, [&](const Item& a, RandomStream&) {
    for (int64_t j = 0; j < cols; ++j) {
      for (int64_t i = 0; i < rows; ++i) a(i, j) = entry(i, j);
    }
  });
  erased::copy(queue, detail::broadcast(one.view, batch), result.view);
  return result;
}

void require_square(const char* name, int64_t rows, int64_t cols) {
  if (rows != cols) runtime::reject("{}: a Hermitian matrix must be square, but {}x{} was asked for", name, rows, cols);
}

void mirror_lower(const Item& a) {
  for (int64_t j = 0; j < a.cols(); ++j) {
    a(j, j).imag(0);
    for (int64_t i = j + 1; i < a.rows(); ++i) a(j, i) = {a(i, j).real(), 0 - a(i, j).imag()};
  }
}

/// I - 2 v vᴴ / vᴴ v, acting on the indices from `first` on.
struct Reflector {
  int64_t first;
  std::vector<Wide> v;

  static Reflector random(int64_t first, int64_t end, RandomStream& stream) {
    Reflector reflector{first, std::vector<Wide>(end - first)};
    for (Wide& element : reflector.v) element = stream.scalar();
    return reflector;
  }

  /// The one that maps `x` to a multiple of its first axis.
  static Reflector clearing(int64_t first, std::vector<Wide> x) {
    const double head = std::abs(x[0]);
    x[0] += (head == 0 ? 1 : x[0] / head) * std::sqrt(squared_norm(x));
    return {first, std::move(x)};
  }

  static double squared_norm(const std::vector<Wide>& x) {
    double sum = 0;
    for (const Wide element : x) sum += std::norm(element);
    return sum;
  }

  void apply(Side side, const Item& a) const {
    const double norm = squared_norm(v);
    if (!std::isnormal(norm)) return;
    const bool left = side == Side::Left;
    const int64_t step = left ? 1 : a.ld();
    for (int64_t line = 0; line < (left ? a.cols() : a.rows()); ++line) {
      Wide* x = left ? &a(first, line) : &a(line, first);
      Wide sum = 0;
      for (int64_t k = 0; k < std::ssize(v); ++k) sum += x[k * step] * (left ? conj(v[k]) : v[k]);
      sum *= 2 / norm;
      for (int64_t k = 0; k < std::ssize(v); ++k) x[k * step] -= sum * (left ? v[k] : conj(v[k]));
    }
  }
};

/// A = U A V with random unitary U and V, and V = Uᴴ if `hermitian`.
void rotate_randomly(const Item& a, bool hermitian, RandomStream& stream) {
  for (int64_t k = std::min(a.rows(), a.cols()) - 1; k >= 0; --k) {
    const auto left = Reflector::random(k, a.rows(), stream);
    left.apply(Side::Left, a);
    (hermitian ? left : Reflector::random(k, a.cols(), stream)).apply(Side::Right, a);
  }
}

/// Clears all but `bandwidth` > 0 diagonals on each side, and keeps the singular values.
void reduce_to_band(const Item& a, bool hermitian, int64_t bandwidth) {
  for (int64_t k = 0; k < std::min(a.rows(), a.cols()); ++k) {
    const int64_t edge = k + bandwidth;
    if (edge + 1 < a.rows()) {
      const auto left = Reflector::clearing(edge, {&a(edge, k), &a(0, k) + a.rows()});
      left.apply(Side::Left, a);
      if (hermitian) left.apply(Side::Right, a);
    }
    if (edge + 1 < a.cols() && !hermitian) {
      std::vector<Wide> row;
      for (int64_t j = edge; j < a.cols(); ++j) row.push_back(conj(a(k, j)));
      Reflector::clearing(edge, std::move(row)).apply(Side::Right, a);
    }
    for (int64_t i = edge + 1; i < a.rows(); ++i) a(i, k) = 0;
    for (int64_t j = edge + 1; j < a.cols(); ++j) a(k, j) = 0;
  }
}

}  // namespace

Storage zeros(const Queue& queue, DType dtype, int64_t rows, int64_t cols, int64_t batch) {
  Storage result = allocate("Zeros", queue, dtype, rows, cols, batch);
  queue.zero_bytes(result.view.data, rows * cols * batch * size_of(dtype));
  return result;
}

Storage ones(const Queue& queue, DType dtype, int64_t rows, int64_t cols, int64_t batch) {
  return repeat("Ones", queue, dtype, rows, cols, batch, [](int64_t, int64_t) { return Wide(1); });
}

Storage diagonal(Queue queue, const AnyMatrix& entries) {
  Storage result = zeros(queue, entries.dtype, entries.rows, entries.rows, entries.batch);
  AnyMatrix diagonals = result.view.block(0, 0, entries.rows, 1);
  diagonals.inc = diagonals.ld + 1;
  erased::copy(queue, entries, diagonals);
  return result;
}

Storage tridiagonal_toeplitz(const Queue& queue, DType dtype, int64_t order, int64_t batch, Number below, Number on,
                             Number above) {
  const std::array bands{above.value(), on.value(), below.value()};
  if (!is_complex(dtype) && std::ranges::any_of(bands, [](Wide value) { return value.imag() != 0; })) {
    runtime::reject("TridiagonalToeplitz: a diagonal is complex, but the type is {}", to_string(dtype));
  }
  return repeat("TridiagonalToeplitz", queue, dtype, order, order, batch,
                [&](int64_t i, int64_t j) { return std::abs(i - j) <= 1 ? bands[i - j + 1] : 0; });
}

Storage random(const Queue& queue, DType dtype, int64_t rows, int64_t cols, int64_t batch,
               const RandomOptions& options) {
  const bool hermitian = options.hermitian || options.positive_definite;
  if (hermitian) require_square("Random", rows, cols);
  return generate("Random", queue, dtype, rows, cols, batch, options.seed, [&](const Item& a, RandomStream& stream) {
    for (int64_t j = 0; j < cols; ++j) {
      for (int64_t i = hermitian ? j : 0; i < rows; ++i) a(i, j) = stream.scalar();
      if (options.positive_definite) a(j, j) += 1.5 * static_cast<double>(rows);  // No entry exceeds √2.
    }
    if (hermitian) mirror_lower(a);
  });
}

Storage triangular(const Queue& queue, DType dtype, int64_t order, int64_t batch, const TriangularOptions& options) {
  const auto fill = [&](const Item& a, RandomStream& stream) {
    for (int64_t j = 0; j < order; ++j) {
      a(j, j) = options.diag == Diag::Unit ? 1 : 2.0 + stream.scalar();
      for (int64_t i = j + 1; i < order; ++i) {
        (options.uplo == Uplo::Lower ? a(i, j) : a(j, i)) = stream.scalar() / static_cast<double>(order);
      }
    }
  };
  return generate("Triangular", queue, dtype, order, order, batch, options.seed, fill);
}

Storage conditioned(const Queue& queue, DType dtype, int64_t rows, int64_t cols, int64_t batch,
                    const ConditionedOptions& options) {
  if (options.hermitian) require_square("Conditioned", rows, cols);
  if (!std::isfinite(options.condition) || options.condition < 1) {
    runtime::reject("Conditioned: condition is {}; it must be finite and at least 1", options.condition);
  }
  if (options.bandwidth.value_or(0) < 0) {
    runtime::reject("Conditioned: bandwidth is {}; it must not be negative", options.bandwidth.value_or(0));
  }
  const int64_t rank = std::min(rows, cols);
  const int64_t bandwidth = std::min(options.bandwidth.value_or(INT64_MAX), std::max(rows, cols));
  const auto fill = [&](const Item& a, RandomStream& stream) {
    a(0, 0) = 1;
    for (int64_t k = 1; k < rank; ++k) {
      a(k, k) = std::pow(options.condition, -static_cast<double>(k) / static_cast<double>(rank - 1));
    }
    if (bandwidth == 0) return;
    rotate_randomly(a, options.hermitian, stream);
    reduce_to_band(a, options.hermitian, bandwidth);
    if (options.hermitian) mirror_lower(a);
  };
  return generate("Conditioned", queue, dtype, rows, cols, batch, options.seed, fill);
}

}  // namespace batchlas::erased
