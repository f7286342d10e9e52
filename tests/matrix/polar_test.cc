// polar and pinv, which the kernels of small SVDs finish on chip.
#include <gmock/gmock.h>

#include "batchlas/batchlas.hh"
#include "batchlas/verify.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using Complex = std::complex<double>;

class SvdProducts : public DeviceTest {
 protected:
  /// Calls `run()` with each kernel that takes the shape pinned in turn, and with a route that leaves the products to
  /// gemm.
  void each_route(int64_t m, int64_t n, const auto& run) {
    for (const std::string route : {"thread", "jacobi", "bidiagonal", "blocked"}) {
      if (route == "thread" && (!queue().device().is_gpu() || std::max(m, n) > 4)) continue;
      SCOPED_TRACE(route + " on " + std::to_string(m) + "x" + std::to_string(n));
      const ScopedPin pin("gesvd", route);
      run();
    }
  }

  double distance(const Matrix<Complex>& a, const Matrix<Complex>& b) {
    const Vector<double> norms(queue(), 1, a.batch());
    norm(queue(), linalg::subtract(queue(), a, b), norms, {Norm::Max});
    return verify::worst(norms.to_host());
  }

  template <class T>
  Matrix<T> square(const std::vector<T>& by_columns, int64_t n) {
    return Matrix<T>::from_host(queue(), by_columns, n, n, std::ssize(by_columns) / (n * n));
  }
};

TEST_P(SvdProducts, MatchThoseOfTheVectorsOnEitherSide) {
  for (const auto& [m, n] : {std::pair{2, 2}, {3, 3}, {2, 4}, {4, 3}, {7, 5}, {6, 19}}) {
    const auto a = Matrix<Complex>::Random(queue(), m, n, 3);
    const auto [u, s, vh] = linalg::svd(queue(), a, {.full_matrices = false});
    const auto unitary = linalg::matmul(queue(), u, vh);
    const auto on_right = linalg::matmul(queue(), unitary, a, {.transA = Transpose::ConjTrans});
    const auto on_left = linalg::matmul(queue(), a, unitary, {.transB = Transpose::ConjTrans});
    each_route(m, n, [&] {
      for (const Side side : {Side::Right, Side::Left}) {
        const auto [q, p] = linalg::polar(queue(), a, {side});
        EXPECT_LT(distance(q, unitary), 1e-12);
        EXPECT_LT(distance(p, side == Side::Left ? on_left : on_right), 1e-12);
      }
    });
  }
}

// The second item's larger value overflows, and the third is singular.
TEST_P(SvdProducts, PolarKeepsItsRangeAndFailsOnlyABadItem) {
  const auto a = square<float>({0, 3e-30F, -3e-30F, 0, 3e38F, 2e38F, 2e38F, 3e38F, 2, 0, 0, 0, 1, NAN, 0, 1}, 2);
  each_route(2, 2, [&] {
    const Buffer<int32_t> info(queue(), 4);
    const auto [q, p] = linalg::polar(queue(), a, {.info = info});
    const std::vector<float> unitary = q.to_host();
    const std::vector<float> positive = p.to_host();
    EXPECT_THAT(info.to_host(), testing::ElementsAre(0, 0, 0, -1));
    const std::array<float, 12> expected_q{0, 1, -1, 0, 1, 0, 0, 1, 1, 0, 0, std::copysign(1.0F, unitary[11])};
    const std::array<float, 12> expected_p{3e-30F, 0, 0, 3e-30F, 3e38F, 2e38F, 2e38F, 3e38F, 2, 0, 0, 0};
    for (int at = 0; at < 12; ++at) {
      EXPECT_NEAR(unitary[at], expected_q.at(at), 1e-6) << at;
      EXPECT_NEAR(positive[at], expected_p.at(at), 1e-6 * expected_p.at(at / 4 * 4)) << at;
      EXPECT_TRUE(std::isnan(unitary[12 + at % 4]) && std::isnan(positive[12 + at % 4]));
    }
  });
}

// Only the second look at a graded item finds the small values, so it must form the products again.
TEST_P(SvdProducts, OfAGradedItemKeepTheirDigits) {
  const auto a = square<float>({0.6e25F, 0.8e25F, -0.8e-25F, 0.6e-25F}, 2);
  for (const char* const route : {"jacobi", "bidiagonal"}) {
    const ScopedPin pin("gesvd", route);
    const std::vector<float> x = linalg::pinv(queue(), a, {.rcond = 0}).to_host();
    const std::array expected{0.6e-25F, -0.8e25F, 0.8e-25F, 0.6e25F};
    for (int at = 0; at < 4; ++at) EXPECT_NEAR(x[at] / expected.at(at), 1, 1e-5) << route << " at " << at;
    EXPECT_THAT(linalg::polar(queue(), a).u.to_host(),
                testing::Pointwise(testing::FloatNear(1e-6F), {0.6F, 0.8F, -0.8F, 0.6F}));
  }
}

INSTANTIATE_TEST_SUITE_P(, SvdProducts, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
