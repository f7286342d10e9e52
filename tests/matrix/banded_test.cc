// linalg's functions for band and block tridiagonal matrices, on the second difference matrix of order 4.
#include <gmock/gmock.h>

#include "batchlas/batchlas.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;
using testing::Pointwise;

class Banded : public DeviceTest {
 protected:
  /// `values` by columns.
  Matrix<double> matrix(int64_t rows, int64_t cols, const std::vector<double>& values) {
    return Matrix<double>::from_host(queue(), values, rows, cols, std::ssize(values) / (rows * cols));
  }

  /// Two items, which share a matrix that has only one.
  Matrix<double> sides() { return matrix(4, 1, {0, 0, 0, 5, 1, 0, 0, 1}); }
  static auto are_the_solutions() { return Pointwise(DoubleNear(1e-14), std::vector<double>{1, 2, 3, 4, 1, 1, 1, 1}); }
};

TEST_P(Banded, FunctionsAgreeOnOneSystem) {
  const auto whole = matrix(3, 4, {NAN, 2, -1, -1, 2, -1, -1, 2, -1, -1, 2, NAN});
  EXPECT_THAT(linalg::solve_banded(queue(), whole, sides(), {.kl = 1, .ku = 1}).to_host(), are_the_solutions());
  const auto upper = matrix(2, 4, {NAN, 2, -1, 2, -1, 2, -1, 2});
  EXPECT_THAT(linalg::solveh_banded(queue(), upper, sides(), {.uplo = Uplo::Upper}).to_host(), are_the_solutions());
  const auto factor = linalg::cholesky_banded(queue(), upper, {.uplo = Uplo::Upper});
  EXPECT_THAT(linalg::cho_solve_banded(queue(), factor, sides(), {.uplo = Uplo::Upper}).to_host(), are_the_solutions());
  const auto d = matrix(2, 4, {2, -1, NAN, 2, 2, -1, NAN, 2});
  const auto x = sides();
  linalg::solve_block_tridiagonal_into(queue(), d, matrix(2, 2, {0, 0, -1, 0}), x, x);
  EXPECT_THAT(x.to_host(), are_the_solutions());
}

TEST_P(Banded, OpsFactoriseASharedChainOnceAndFailEachOfItsItems) {
  const auto e = matrix(2, 2, {0, 0, -1, 0});
  const Buffer<int32_t> info(queue(), 2);
  const auto solve = [&](const Matrix<double>& d) {
    const auto x = sides();
    erased::solve_block_tridiagonal(queue(), detail::broadcast(d.erased(), 2), detail::broadcast(e.erased(), 2),
                                    sides(), {.info = info, .out = x});
    return x.to_host();
  };
  EXPECT_THAT(solve(matrix(2, 4, {2, -1, NAN, 2, 2, -1, NAN, 2})), are_the_solutions());
  EXPECT_THAT(info.to_host(), ElementsAre(0, 0));
  EXPECT_THAT(solve(matrix(2, 4, {2, -1, NAN, 2, 2, -1, NAN, -2})), Each(IsNan()));
  EXPECT_THAT(info.to_host(), ElementsAre(4, 4));
}

TEST_P(Banded, FactorsInPlaceAreNaNOnlyInAFailedItem) {
  const auto ab = matrix(2, 2, {4, 2, 5, 7, 1, 2, 1, 7});
  const Buffer<int32_t> info(queue(), 2);
  linalg::cholesky_banded_into(queue(), ab, ab, {.info = info});
  EXPECT_THAT(info.to_host(), ElementsAre(0, 2));
  EXPECT_THAT(ab.to_host(), ElementsAre(2, 1, 2, 7, IsNan(), IsNan(), IsNan(), IsNan()));
}

INSTANTIATE_TEST_SUITE_P(, Banded, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
