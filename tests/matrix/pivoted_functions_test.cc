// The C++ forms of the functions for indefinite and rank-deficient matrices.
#include <gmock/gmock.h>

#include <span>

#include "batchlas/batchlas.hh"
#include "batchlas/linalg_pivoted.hh"
#include "support/devices.hh"
#include "support/matchers.hh"

namespace batchlas::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

class PivotedFunctions : public DeviceTest {
 protected:
  /// `values` by columns.
  Matrix<double> square(int64_t n, const std::vector<double>& values) {
    return Matrix<double>::from_host(queue(), values, n, n, std::ssize(values) / (n * n));
  }
  Matrix<double> room(int64_t rows, int64_t cols) { return {queue(), rows, cols, 1}; }
};

TEST_P(PivotedFunctions, FactoriseAndSolveAnIndefiniteMatrix) {
  const auto a = square(3, {0, 0, 2, NAN, -3, 0, NAN, NAN, 1});
  const auto [l, d, permutation] = linalg::ldl(queue(), a);
  EXPECT_THAT(permutation.to_host(), ElementsAre(1, 3, 2));
  EXPECT_THAT(l.to_host(), ElementsAre(1, 0, 0, 0, 0, 1, 0, 1, 0));
  EXPECT_THAT(d.to_host(), ElementsAre(0, 2, 0, 2, 1, 0, 0, 0, -3));
  EXPECT_THAT(linalg::inertia(queue(), a).to_host(), ElementsAre(1, 2, 0));
  const auto b = Matrix<double>::from_host(queue(), std::vector<double>{6, -6, 5, 2, 0, 1}, 3, 1, 2);
  EXPECT_THAT(linalg::solve_indefinite(queue(), a, b).to_host(), near({1, 2, 3, 0, 0, 1}));

  const Buffer<int32_t> info(queue(), 1);
  const Buffer<int32_t> integers(queue(), 3);
  linalg::ldl_into(queue(), a, l, d, integers, {.uplo = Uplo::Upper, .info = info});
  EXPECT_THAT(info.to_host(), ElementsAre(-1));
  EXPECT_THAT(l.to_host(), Each(IsNan()));
  const auto singular = square(2, {1, 1, 1, 1});
  linalg::inertia_into(queue(), singular, integers);
  EXPECT_THAT(integers.to_host(), ElementsAre(1, 0, 1));
}

TEST_P(PivotedFunctions, RevealARank) {
  const auto a = square(2, {1, 2, 2, 4});
  const Buffer<int32_t> ranks(queue(), 1);
  const auto [factor, permutation] = linalg::pivoted_cholesky(queue(), a, {.ranks = ranks});
  EXPECT_THAT(factor.to_host(), near({1, 2, 0, 0}));
  EXPECT_THAT(permutation.to_host(), ElementsAre(2, 1));
  EXPECT_THAT(ranks.to_host(), ElementsAre(1));
  const auto column = room(2, 1);
  linalg::pivoted_cholesky_into(queue(), a, column, permutation, {.max_rank = 1});
  EXPECT_THAT(column.to_host(), near({1, 2}));

  const auto [q, r, columns] = linalg::pivoted_qr(queue(), square(2, {1, 0, 3, 4}));
  EXPECT_THAT(columns.to_host(), ElementsAre(2, 1));
  EXPECT_THAT(linalg::matmul(queue(), q, r).to_host(), near({3, 4, 1, 0}));
  linalg::pivoted_qr_into(queue(), square(2, {0, 0, 0, 5}), {}, r, columns, {linalg::QrMode::R});
  EXPECT_THAT(r.to_host(), near({-5, 0, 0, 0}));
}

TEST_P(PivotedFunctions, UpdateAFactorAndFailADowndate) {
  const auto factor = square(2, {3, 0, NAN, 1});
  const auto v = Matrix<double>::from_host(queue(), std::vector<double>{4, 0}, 2, 1, 1);
  EXPECT_THAT(linalg::cholesky_update(queue(), factor, v).to_host(), near({5, 0, 0, 1}));
  const Buffer<int32_t> info(queue(), 1);
  linalg::cholesky_update_into(queue(), factor, v, factor, {.downdate = true, .info = info});
  EXPECT_THAT(info.to_host(), ElementsAre(1));
  EXPECT_THAT(factor.to_host(), Each(IsNan()));
}

INSTANTIATE_TEST_SUITE_P(, PivotedFunctions, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
