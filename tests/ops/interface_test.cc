// The typed entry points as a user calls them, on systems whose answers are known.
#include <gmock/gmock.h>

#include "batchlas/batchlas.hh"
#include "support/devices.hh"
#include "support/matchers.hh"

namespace batchlas::test {
namespace {

using testing::ElementsAre;

class Interface : public DeviceTest {
 protected:
  /// A view of new memory that holds `values` by columns.
  MatrixView<double> matrix(int64_t rows, const std::vector<double>& values) {
    buffers_.push_back(Buffer<double>::from_host(queue(), values));
    return {buffers_.back().data(), rows, std::ssize(values) / rows};
  }
  std::vector<double> contents(MatrixView<double> view) {
    return std::ranges::find(buffers_, view.data(), &Buffer<double>::data)->to_host();
  }
  static auto near(const std::vector<double>& values) { return testing::Pointwise(testing::DoubleNear(1e-14), values); }

 private:
  std::vector<Buffer<double>> buffers_;
};

TEST_P(Interface, Gemm) {
  const MatrixView<const double> a = matrix(2, {1, 2, 3, 4});
  const auto c = matrix(2, {10, 20});
  gemm(queue(), a, matrix(2, {1, -1}), c, {.alpha = 2, .beta = 1, .transA = Transpose::Trans});
  EXPECT_THAT(contents(c), ElementsAre(8, 18));
}

TEST_P(Interface, Cholesky) {
  const auto a = matrix(2, {4, 2, 99, 10});
  const auto out = matrix(2, {7, 7, 7, 7});
  potrf(queue(), a, {.out = out, .fill = true});
  EXPECT_THAT(contents(out), near({2, 1, 0, 3}));
  const auto b = matrix(2, {8, 22});
  posv(queue(), a, b);
  EXPECT_THAT(contents(a), near({2, 1, 99, 3}));
  EXPECT_THAT(contents(b), near({1, 2}));
}

TEST_P(Interface, Lu) {
  const Buffer<int32_t> pivots(queue(), 2);
  const auto a = matrix(2, {1, 2, 3, 2});
  const auto x = matrix(2, {0, 0});
  gesv(queue(), a, matrix(2, {5, 7}), {}, {.trans = Transpose::Trans, .out = x});
  EXPECT_THAT(contents(x), near({1, 2}));
  getrf(queue(), a, pivots);
  EXPECT_THAT(contents(a), near({2, 0.5, 2, 2}));
  EXPECT_THAT(pivots.to_host(), ElementsAre(2, 2));
}

TEST_P(Interface, SyevReadsOneTriangle) {
  const auto a = matrix(2, {41, -1000, 12, 34});
  const auto w = matrix(2, {0, 0});
  syev(queue(), a, VectorView<double>(w.data(), 2), {.uplo = Uplo::Upper});
  EXPECT_THAT(contents(w), testing::Pointwise(testing::DoubleNear(1e-13), {25, 50}));
  EXPECT_THAT(contents(a), near({-0.6, 0.8, 0.8, 0.6}));
}

TEST_P(Interface, TakesDisjointSlicesOfOneMatrix) {
  const auto whole = matrix(3, {4, 2, 0, 2, 10, 0, 8, 22, 0});
  posv(queue(), whole.slice(0, 0, 2, 2), whole.slice(0, 2, 2, 1));
  gemm(queue(), whole.slice(1, 0, 1, 1), whole.slice(1, 0, 1, 3), whole.slice(2, 0, 1, 3));
  EXPECT_THAT(contents(whole), near({2, 1, 1, 2, 3, 3, 1, 2, 2}));
}

TEST_P(Interface, RejectsOptionsThatMeanNothing) {
  const auto a = matrix(1, {1});
  const auto b = matrix(1, {2});
  const VectorView<double> w(b.data(), 1);
  EXPECT_THAT([&] { gemm(queue(), a, a, b, {.alpha = std::complex(0.0, 1.0)}); }, refuses("gemm: alpha"));
  // NOLINTBEGIN(bugprone-invalid-enum-default-initialization)
  EXPECT_THAT([&] { gemm(queue(), a, a, b, {.transB = Transpose{}}); }, refuses("gemm: transB"));
  EXPECT_THAT([&] { potrf(queue(), a, {.uplo = Uplo{}}); }, refuses("potrf: uplo"));
  EXPECT_THAT([&] { posv(queue(), a, b, {.uplo = Uplo{}}); }, refuses("posv: uplo"));
  EXPECT_THAT([&] { gesv(queue(), a, b, {}, {.trans = Transpose{}}); }, refuses("gesv: trans"));
  EXPECT_THAT([&] { getrf(queue(), a, {}); }, refuses("getrf: pivots"));
  EXPECT_THAT([&] { syev(queue(), a, w, {.jobz = Job{}}); }, refuses("syev: jobz"));
  // NOLINTEND(bugprone-invalid-enum-default-initialization)
  EXPECT_THAT([&] { potrf(queue(), matrix(1, {1, 2})); }, refuses("potrf: A is 1x2"));
  EXPECT_THAT(contents(b), ElementsAre(2));
}

INSTANTIATE_TEST_SUITE_P(, Interface, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
