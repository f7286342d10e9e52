// A product of floats behaves as FP32 multiply-adds do, also on a route that splits them for the tensor cores.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include "batchlas/batchlas.hh"
#include "select/choose.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using Floats = std::vector<float>;
constexpr int order = 40;

class FloatProducts : public DeviceTest {
 protected:
  /// `count` values of `entry(u)`, for u from 0 to 1.
  Floats drawn(int count, const std::function<float(float)>& entry) {
    Floats values(count);
    for (float& value : values) value = entry(std::uniform_real_distribution<float>()(random_));
    return values;
  }

  /// Calls `check(A B)` for each of our own routes that takes the product, whose order is `order`.
  void for_each_product(const Floats& a, const Floats& b, const std::function<void(const Floats&)>& check) {
    const int64_t depth = std::ssize(a) / order;
    const auto left = Matrix<float>::from_host(queue(), a, order, depth, 1);
    const auto right = Matrix<float>::from_host(queue(), b, depth, order, 1);
    const Matrix<float> result(queue(), order, order, 1);
    int routes = 0;
    for (const select::Candidate& route : select::find_operation("gemm").candidates(queue().device().is_gpu())) {
      if (route.family->kind == select::FamilyKind::Vendor) continue;
      SCOPED_TRACE(route.spelling);
      const ScopedPin pin("gemm", route.spelling);
      try {
        gemm(queue(), left, right, result);
      } catch (const std::invalid_argument&) {
        continue;
      }
      check(result.to_host());
      ++routes;
    }
    EXPECT_GT(routes, 0);
  }

  template <class R>
  static std::vector<R> by_loops(const Floats& a, const Floats& b) {
    const int64_t depth = std::ssize(a) / order;
    std::vector<R> sums(std::size_t{order} * order);
    for (int at = 0; at < order * order; ++at) {
      for (int64_t k = 0; k < depth; ++k)
        sums[at] = std::fma(R{a[at % order + k * order]}, R{b[k + at / order * depth]}, sums[at]);
    }
    return sums;
  }

 private:
  std::mt19937 random_{std::random_device::result_type{1}};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

TEST_P(FloatProducts, WithTheIdentityKeepEveryBit) {
  Floats identity(std::size_t{order} * order);
  for (int at = 0; at < order * order; at += order + 1) identity[at] = 1;
  for (const int least : {-100, -149}) {
    int exponent = 0;
    Floats a = drawn(order * order, [&](float u) { return std::ldexp(1 + u, least + exponent++ % (127 - least)); });
    for (const float corner : {1 - 0x1p-24F, std::numeric_limits<float>::max()}) {
      a.front() = corner;
      for_each_product(a, identity, [&](const Floats& found) { EXPECT_EQ(found, a); });
      for_each_product(identity, a, [&](const Floats& found) { EXPECT_EQ(found, a); });
    }
  }
}

TEST_P(FloatProducts, OfIntegersAreExact) {
  const Floats a = drawn(order * order, [](float u) { return std::round(200'000 * u - 100'000); });
  const Floats b = drawn(order * order, [](float u) { return std::round(8 * u - 4); });
  for_each_product(a, b, [&](const Floats& found) { EXPECT_EQ(found, by_loops<float>(a, b)); });
}

TEST_P(FloatProducts, CarryInfinityAndNan) {
  Floats a = drawn(order * order, [](float u) { return 1 + u; });
  Floats b = drawn(order * order, [](float u) { return std::round(4 * u - 2); });
  a[3] = std::numeric_limits<float>::infinity();
  b[order + 7] = std::numeric_limits<float>::quiet_NaN();
  const Floats wanted = by_loops<float>(a, b);
  for_each_product(a, b, [&](const Floats& found) {
    EXPECT_THAT(found, testing::Pointwise(testing::NanSensitiveFloatNear(1e-4), wanted));
  });
}

TEST_P(FloatProducts, OfOneSignHaveAtMostTwiceTheErrorAtEveryScale) {
  for (const auto& [depth, scale] : {std::pair{16, 1.0F}, {600, 1.0F}, {70, 1e17F}, {70, 1e-15F}, {70, 1e-20F}}) {
    const auto entry = [scale = scale](float u) { return u * scale; };
    const Floats a = drawn(order * depth, entry);
    const Floats b = drawn(order * depth, entry);
    const auto error = [exact = by_loops<double>(a, b)](const Floats& found) {
      double sum = 0;
      for (std::size_t at = 0; at < found.size(); ++at) sum = std::hypot(sum, found[at] - exact[at]);
      return sum;
    };
    const double plain = error(by_loops<float>(a, b));
    for_each_product(a, b, [&](const Floats& found) { EXPECT_LE(error(found), 2 * plain); });
  }
}

INSTANTIATE_TEST_SUITE_P(, FloatProducts, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
