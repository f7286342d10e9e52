// Spectra on which an iteration is apt to stall.
#include <gtest/gtest.h>

#include <cmath>

#include "batchlas/batchlas.hh"

namespace batchlas::test {
namespace {

/// `entry(i, j, item)` gives the items.
void expect_convergence(std::initializer_list<Method> methods, int64_t n, int64_t batch,
                        const std::function<double(int64_t, int64_t, int64_t)>& entry) {
  Queue queue(Device("cpu"));
  const Matrix<double> a(queue, n, n, batch);
  for (int64_t k = 0; k < n * n * batch; ++k) a.data()[k] = entry(k % n, k / n % n, k / n / n);
  const Vector<double> w(queue, 1, batch);
  const Matrix<double> v(queue, n, 1, batch);
  const Buffer<int32_t> info(queue, batch);
  for (const Method method : methods) {
    for (const Range range : {Range::Smallest, Range::Largest}) {
      syevx(queue, a, w, v, {.range = range, .method = method, .info = info});
      EXPECT_EQ(info.to_host(), std::vector<int32_t>(batch))
          << "n=" << n << " method=" << static_cast<char>(method) << " range=" << static_cast<char>(range);
    }
  }
}

TEST(Iterations, ConvergeWhereTheSpectrumIsNarrowBesideTheNorm) {
  for (const int64_t n : {18, 23, 40}) {
    const auto width = [](int64_t item) { return std::pow(10.0, -0.5 * item); };
    expect_convergence({Method::Filtered, Method::LOBPCG}, n, 36,
                       [&](int64_t i, int64_t j, int64_t item) { return i == j ? 1 : width(item); });
    expect_convergence({Method::Filtered, Method::LOBPCG}, n, 36, [&](int64_t i, int64_t j, int64_t item) {
      return (i == j ? 1 : 0) + std::cos(i * j) * width(item);
    });
  }
}

// No filter separates the lowest values of these.
TEST(Iterations, ConvergeOnGradedDiagonals) {
  for (int64_t n = 16; n <= 24; ++n) {
    expect_convergence({Method::Filtered, Method::LOBPCG}, n, 29, [&](int64_t i, int64_t j, int64_t item) {
      return i == j ? std::pow(10.0, 0.5 * item * i / (n - 1)) : 0;
    });
  }
}

}  // namespace
}  // namespace batchlas::test
