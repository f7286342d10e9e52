// What the short cuts of the bisection must keep: accuracy where the iteration crawls, order, and the bits of a subset.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "batchlas/batchlas.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

constexpr double epsilon = std::numeric_limits<double>::epsilon();

class Bisection : public DeviceTest {
 protected:
  template <class R>
  Vector<R> vector(const std::vector<R>& values) {
    return Vector<R>::from_host(queue(), values, std::ssize(values), 1);
  }

  template <class R>
  std::vector<R> values(const std::vector<R>& d, const std::vector<R>& e, int64_t count,
                        const StebzOptions& options = {}) {
    const Vector<R> w(queue(), count, 1);
    stebz(queue(), vector(d), vector(e), w, options);
    return w.to_host();
  }

  template <class R>
  void expect_subsets_to_match_the_whole() {
    constexpr int n = 45;
    const std::vector d = Vector<R>::Random(queue(), n, 1).to_host();
    const std::vector<R> e(n - 1, R(0.3));
    const std::vector whole = values(d, e, n);
    for (const int count : {1, 2, 7}) {
      for (const int first : {0, 20, n - count})
        EXPECT_THAT(values(d, e, count, {.first = first}), testing::ElementsAreArray(&whole[first], count));
    }
  }
};

// The first halving parts the last value from a crowd that then slows its iteration.
TEST_P(Bisection, FindsAValueBesideACrowd) {
  for (const double gap : {1e-2, 1e-5, 1e-9, 1e-13}) {
    std::vector d(32, -gap);
    d.front() = -1;
    d.back() = gap;
    EXPECT_THAT(values(d, std::vector(31, 0.0), 32), Pointwise(DoubleNear(3 * epsilon), d)) << gap;
  }
}

TEST_P(Bisection, NarrowsSmallValuesToATolerance) {
  // The pivots of this matrix, 1, 0.75e-40 and 2e-80 / 3, are its eigenvalues to forty digits.
  const std::vector found = values<double>({1, 1e-40, 1e-80}, {0.5e-20, 0.5e-60}, 3, {.tolerance = 1e-300});
  EXPECT_THAT(found, ElementsAre(DoubleNear(2e-80 / 3, 1e-94), DoubleNear(0.75e-40, 1e-54), DoubleNear(1, 1e-14)));
  EXPECT_THAT(values<float>({0, -3}, {0}, 2, {.tolerance = 1e-300}), ElementsAre(testing::FloatEq(-3), 0));
}

TEST_P(Bisection, KeepsCloseValuesInOrder) {
  constexpr int n = 63;
  std::vector<double> d(n);
  for (int i = 0; i < n; ++i) d[i] = std::abs(i % 21 - 10);
  for (const double glue : {1e-3, 1e-8, 1e-14}) {
    std::vector e(n - 1, 1.0);
    e[20] = e[41] = glue;
    EXPECT_TRUE(std::ranges::is_sorted(values(d, e, n))) << glue;
  }
}

TEST_P(Bisection, HasTheLastDigitsOfKnownSpectra) {
  const ScopedPin pin("bdsqr", "bisection");
  for (const int n : {1, 2, 7, 8, 9, 100}) {
    std::vector<double> eigenvalues;
    std::vector<double> singular_values;
    for (int k = 1; k <= n; ++k) {
      eigenvalues.push_back(static_cast<double>(2 - 2 * std::cos(std::numbers::pi_v<long double> * k / (n + 1))));
      singular_values.push_back(static_cast<double>(2 * std::cos(std::numbers::pi_v<long double> * k / (2 * n + 1))));
    }
    const std::vector e(n - 1, 1.0);
    EXPECT_THAT(values(std::vector(n, 2.0), e, n), Pointwise(DoubleNear(4 * epsilon), eigenvalues));
    const Vector<double> d = vector(std::vector(n, 1.0));
    bdsqr(queue(), d, vector(e), {}, {}, {.jobz = Job::None});
    EXPECT_THAT(d.to_host(), Pointwise(DoubleNear(2 * epsilon), singular_values));
  }
}

TEST_P(Bisection, GivesASubsetTheBitsOfTheWhole) {
  expect_subsets_to_match_the_whole<float>();
  expect_subsets_to_match_the_whole<double>();
}

TEST_P(Bisection, CountsAValueOnABoundExactly) {
  const Buffer<int32_t> counts(queue(), 1);
  for (const double zero : {0.0, -0.0}) {
    const StebzOptions options{.range = Range::Value, .low = zero, .high = 3, .counts = counts};
    EXPECT_THAT(values<float>({0, 3, -1, 3, 0, 4, 2}, {0, 0, 0, 0, 0, 0}, 3, options), ElementsAre(2, 3, 3));
    EXPECT_THAT(counts.to_host(), ElementsAre(3));
  }
}

INSTANTIATE_TEST_SUITE_P(, Bisection, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
