// linalg's factorisations, and what the ops promise beyond a residual.
#include <gmock/gmock.h>

#include <span>

#include "batchlas/batchlas.hh"
#include "batchlas/verify.hh"
#include "support/devices.hh"
#include "support/matchers.hh"

namespace batchlas::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

Queue host() { return Queue(Device("cpu")); }

class Factors : public DeviceTest {
 protected:
  /// `values` by columns.
  Matrix<double> matrix(int64_t rows, int64_t cols, const std::vector<double>& values) {
    return Matrix<double>::from_host(queue(), values, rows, cols, std::ssize(values) / (rows * cols));
  }
};

TEST_P(Factors, InvertAndMarkASingularItem) {
  const auto a = matrix(2, 2, {1, 3, 2, 4, 1, 2, 2, 4});
  const Buffer<int32_t> info(queue(), 2);
  const std::vector inverse = linalg::inv(queue(), a, {.info = info}).to_host();
  EXPECT_THAT(std::span(inverse).first(4), near({-2, 1.5, 1, -0.5}));
  EXPECT_THAT(std::span(inverse).last(4), Each(IsNan()));
  EXPECT_THAT(info.to_host(), ElementsAre(0, 2));
  EXPECT_THAT(linalg::det(queue(), a).to_host(), near({-2, 0}));
  const auto [sign, logarithm] = linalg::slogdet(queue(), a);
  EXPECT_THAT(sign.to_host(), ElementsAre(-1, 0));
  EXPECT_THAT(logarithm.to_host(), ElementsAre(testing::DoubleEq(std::log(2)), -INFINITY));
}

TEST_P(Factors, GiveNumbersForItemsThatAreNotFinite) {
  const auto a = matrix(2, 2, {NAN, 0, 0, 1, 1, 0, 0, INFINITY, 1, 2, 2, 4});
  EXPECT_THAT(linalg::det(queue(), a).to_host(), ElementsAre(IsNan(), IsNan(), 0));
  const Vector<double> conditions(queue(), 1, 3);
  cond(queue(), a, conditions);
  EXPECT_THAT(conditions.to_host(), ElementsAre(IsNan(), INFINITY, INFINITY));
}

TEST_P(Factors, ServeManySystemsFromOneItem) {
  const auto a = matrix(2, 2, {4, 6, 6, 10});
  const auto b = Vector<double>::from_host(queue(), std::vector<double>{16, 26, 4, 6}, 2, 2);
  EXPECT_THAT(linalg::lu_solve(queue(), linalg::lu_factor(queue(), a), b).to_host(), near({1, 2, 1, 0}));
  const auto factor = linalg::cholesky(queue(), a);
  EXPECT_THAT(linalg::cho_solve(queue(), factor, b).to_host(), near({1, 2, 1, 0}));
  EXPECT_THAT(linalg::solve_triangular(queue(), factor, b).to_host(), near({8, 2, 2, 0}));
  EXPECT_THAT(linalg::cholesky_inverse(queue(), factor).to_host(), near(linalg::inv(queue(), a).to_host()));
}

TEST_P(Factors, ComeInEveryModeOfQr) {
  for (const auto& [m, n] : {std::pair{7, 3}, {3, 7}, {70, 40}, {4, 0}}) {
    const auto a = Matrix<double>::Random(queue(), m, n, 2);
    for (const auto mode : {linalg::QrMode::Reduced, linalg::QrMode::Complete}) {
      const auto [q, r] = linalg::qr(queue(), a, {mode});
      EXPECT_EQ(q.cols(), mode == linalg::QrMode::Complete ? m : std::min(m, n));
      EXPECT_TRUE(verify::passes(verify::orthogonality(q.to(host()))));
      EXPECT_THAT(linalg::matmul(queue(), q, r).to_host(), near(a.to_host()));
    }
    EXPECT_EQ(linalg::qr(queue(), a, {linalg::QrMode::R}).r.to_host(), linalg::qr(queue(), a).r.to_host());
  }
  EXPECT_THAT(linalg::qr(queue(), matrix(2, 2, {3, 4, 0, 5})).r.to_host(), near({-5, 0, -4, 3}));
}

TEST_P(Factors, FitALineAndFindTheLeastSolution) {
  const auto a = matrix(3, 2, {1, 1, 1, 0, 1, 2});
  const auto x = matrix(3, 1, {0, 0, 0});
  gels(queue(), a, matrix(3, 1, {1, 1, 7}), {.out = x});
  const std::vector fit = x.to_host();
  EXPECT_THAT((std::vector{fit[0], fit[1], fit[2] * fit[2]}), near({0, 3, 6}));
  gels(queue(), a, matrix(2, 1, {3, 3}), {.trans = Transpose::Trans, .out = x});
  EXPECT_THAT(x.to_host(), near({1, 1, 1}));
}

TEST_P(Factors, HaveTheirPivotsCheckedOnRequest) {
  const auto pivots = Buffer<int32_t>::from_host(queue(), std::vector{2, 2, 1, 1});
  check_pivots(queue(), pivots.subspan(0, 2), 2);
  check_pivots(queue(), pivots.subspan(2, 2), 2, true);
  EXPECT_THAT([&] { check_pivots(queue(), pivots, 2); }, refuses("item 1 has the pivot 1 at index 1"));
  EXPECT_THAT([&] { check_pivots(queue(), pivots, 3); }, refuses("4 pivots are not 3 for each item"));
}

TEST_P(Factors, RefuseShapesThatCannotBe) {
  const auto wide = matrix(1, 2, {1, 2});
  const Vector<double> tau(queue(), 1, 1);
  EXPECT_THAT([&] { orgqr(queue(), wide, tau); }, refuses("orgqr: A has 2 columns"));
  EXPECT_THAT([&] { ortho(queue(), wide); }, refuses("only 1 of that length"));
  const auto a = matrix(1, 1, {1});
  const auto sizes = Buffer<int32_t>::from_host(queue(), std::vector{1});
  EXPECT_THAT([&] { posv(queue(), a, wide.ragged(sizes, {})); }, refuses("posv: B has active sizes of its own"));
}

TEST_P(Factors, AreOrthonormalWithinEachAlgorithmsRange) {
  using enum Ortho;
  const int64_t n = GetParam().stands_in() ? 6 : 30;
  for (const auto& [algorithm, single, twice] : {std::tuple{Cholesky, 10.0, 10.0},
                                                 {SVQB, 10.0, 10.0},
                                                 {Chol2, 2e2, 1e6},
                                                 {SVQB2, 2e2, 1e6},
                                                 {ShiftChol3, 1e4, 1e12},
                                                 {CGS2, 1e5, 1e13},
                                                 {Householder, 1e5, 1e13}}) {
    const auto check = [&, algorithm = algorithm]<class T>(T, double condition) {
      const auto a = Matrix<T>::Conditioned(queue(), 4 * n, n, 3, {.condition = condition});
      const Matrix<T> q(queue(), 4 * n, n, 3);
      const Buffer<int32_t> info(queue(), 3);
      ortho(queue(), a, {.algorithm = algorithm, .info = info, .out = q});
      EXPECT_THAT(info.to_host(), Each(0)) << static_cast<char>(algorithm);
      EXPECT_LT(verify::worst(verify::orthonormal_basis(a.to(host()), q.to(host()))), verify::Tolerance::ratio)
          << static_cast<char>(algorithm);
    };
    check(float{}, single);
    check(std::complex<double>{}, twice);
  }
}

TEST_P(Factors, ReportAVectorThatIsInTheBasis) {
  using enum Ortho;
  const auto basis = matrix(3, 1, {0.6, 0.8, 0});
  for (const Ortho algorithm : {Cholesky, Chol2, ShiftChol3, Householder, CGS2, SVQB, SVQB2}) {
    const auto a = matrix(3, 2, {0, 0, 1, 3, 4, 0});
    const Buffer<int32_t> info(queue(), 1);
    ortho(queue(), a, {.algorithm = algorithm, .basis = basis, .info = info});
    EXPECT_THAT(info.to_host(), ElementsAre(2));
    EXPECT_THAT(a.to_host(), Each(IsNan()));
  }
}

INSTANTIATE_TEST_SUITE_P(, Factors, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
