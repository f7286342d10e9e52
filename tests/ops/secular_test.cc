// The root finder of divide and conquer. A launch lasts as long as its slowest root.
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "ops/tridiagonal/stedc_bdsdc/kernel_secular.hh"

namespace batchlas::test {
namespace {

using Poles = std::vector<ops::Pole<double>>;

/// The equation's value over the size of its terms, in roundings.
template <bool Singular>
double residual(const Poles& poles, ops::Root<double, Singular> root) {
  long double value = 1;
  long double size = 1;
  for (const auto& [d, z] : poles) {
    const long double wide = d;
    const long double term = z * z / ((wide - root.origin) * (Singular ? wide + root.origin : 1) - root.offset);
    value += term;
    size += std::abs(term);
  }
  return static_cast<double>(std::abs(value) / size) / gpu::Constants<double>::epsilon;
}

template <bool Singular>
void expect_roots_within(int steps, const Poles& poles) {
  const ops::SecularEquation<double, Singular> equation(poles.data(), static_cast<int>(poles.size()));
  for (int j = 0; j < std::ssize(poles); ++j) ASSERT_LT(residual(poles, equation.solve(j, steps)), 8) << "root " << j;
}

// A light pole with heavy ones behind it makes a model with fixed poles overshoot both ways.
TEST(SecularEquation, NeedsFewStepsWhateverTheWeights) {
  std::mt19937 bits(1);
  const auto uniform = [&] { return (static_cast<double>(bits()) + 1) * 0x1p-32; };
  for (int trial = 0; trial < 200; ++trial) {
    Poles poles;
    for (double d = 0; poles.size() < 40; d += uniform() / 10) poles.push_back({d, std::pow(100, -uniform()) / 3});
    SCOPED_TRACE(trial);
    expect_roots_within<false>(7, poles);
    expect_roots_within<true>(7, poles);
  }
}

}  // namespace
}  // namespace batchlas::test
