// The generators and linalg, which check one another.
#include <gmock/gmock.h>

#include <numbers>

#include "batchlas/batchlas.hh"
#include "batchlas/verify.hh"
#include "support/devices.hh"
#include "support/matchers.hh"

namespace batchlas::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsNan;
using Wide = std::complex<double>;

Queue host() { return Queue(Device("cpu")); }

/// Whether `holds(i, j, item)` for every element.
bool everywhere(const AnyMatrix& a, const std::function<bool(int64_t, int64_t, int64_t)>& holds) {
  for (int64_t k = 0; k < a.rows * a.cols * a.batch; ++k) {
    if (!holds(k % a.rows, k / a.rows % a.cols, k / (a.rows * a.cols))) return false;
  }
  return true;
}

bool is_hermitian(const MatrixView<Wide>& a) {
  return everywhere(a, [&](int64_t i, int64_t j, int64_t item) { return a(i, j, item) == conj(a(j, i, item)); });
}

class Generators : public DeviceTest {};

TEST_P(Generators, MakeThePlainPatterns) {
  EXPECT_THAT(Matrix<float>::Zeros(queue(), 1, 2, 2).to_host(), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(Matrix<float>::Ones(queue(), 2, 1, 2).to_host(), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(Matrix<float>::Identity(queue(), 2, 2).to_host(), ElementsAre(1, 0, 0, 1, 1, 0, 0, 1));
  EXPECT_THAT(Matrix<float>::TridiagonalToeplitz(queue(), 3, 1, 4, 5, 6).to_host(),
              ElementsAre(5, 4, 0, 6, 5, 4, 0, 6, 5));
  const auto entries = Vector<float>::from_host(queue(), std::vector{1.F, 2.F, 3.F, 4.F}, 2, 2);
  EXPECT_THAT(Matrix<float>::Diagonal(queue(), entries).to_host(), ElementsAre(1, 0, 0, 2, 3, 0, 0, 4));
}

TEST_P(Generators, DependOnTheSeedAndThePlaceAlone) {
  const auto many = Matrix<double>::Random(queue(), 7, 5, 9000, {.seed = 3}).to_host();
  EXPECT_EQ(many, Matrix<double>::Random(host(), 7, 5, 9000, {.seed = 3}).to_host());
  EXPECT_EQ(std::vector(many.begin(), many.begin() + 70),
            Matrix<double>::Random(queue(), 7, 5, 2, {.seed = 3}).to_host());
  EXPECT_NE(many[0], Matrix<double>::Random(queue(), 7, 5, 1, {.seed = 4}).to_host()[0]);

  std::vector<double> sorted = many;
  std::ranges::sort(sorted);
  EXPECT_EQ(std::ranges::adjacent_find(sorted), sorted.end());
  for (std::size_t quarter = 0; quarter <= 4; ++quarter) {
    EXPECT_NEAR(sorted[(sorted.size() - 1) * quarter / 4], 0.5 * static_cast<double>(quarter) - 1, 0.01);
  }
}

TEST_P(Generators, KeepTheStructureAskedFor) {
  const auto hermitian = Matrix<Wide>::Random(queue(), 6, 6, 3, {.hermitian = true}).to(host());
  EXPECT_TRUE(is_hermitian(hermitian));
  EXPECT_NE(hermitian(1, 0).imag(), 0);
  const auto upper = Matrix<float>::Triangular(queue(), 5, 2, {.uplo = Uplo::Upper, .diag = Diag::Unit}).to(host());
  EXPECT_TRUE(everywhere(upper, [&](int64_t i, int64_t j, int64_t item) {
    return (upper(i, j, item) == 0) == (i > j) && (upper(i, j, item) == 1) == (i == j);
  }));

  const auto sparse = CsrMatrix<Wide>::RandomHermitian(queue(), 30, 2, {.per_row = 4, .positive_definite = true});
  const auto dense = to_dense(queue(), sparse);
  EXPECT_TRUE(is_hermitian(dense.to(host())));
  EXPECT_THAT(sparse.capacity(), testing::AllOf(testing::Gt(120), testing::Le(150)));
  EXPECT_THAT(linalg::eigvalsh(queue(), dense).to_host(), Each(testing::Gt(0)));
}

TEST_P(Generators, PrescribeTheSingularValues) {
  using Shape = std::pair<int64_t, int64_t>;
  for (const auto& [rows, cols] : {Shape{5, 5}, {8, 5}, {5, 8}}) {
    for (const int64_t bandwidth : {0, 1, 2, 100}) {
      for (const bool hermitian : {false, true}) {
        if (hermitian && rows != cols) continue;
        SCOPED_TRACE(testing::Message() << rows << "x" << cols << " bandwidth " << bandwidth << " " << hermitian);
        const auto a = Matrix<Wide>::Conditioned(queue(), rows, cols, 1, {100, hermitian, bandwidth});
        const auto seen = a.to(host());
        EXPECT_TRUE(everywhere(a, [&](int64_t i, int64_t j, int64_t) {
          return std::abs(i - j) > bandwidth ? seen(i, j) == 0.0 : seen(i, j) != 0.0;
        }));
        EXPECT_TRUE(!hermitian || is_hermitian(seen));
        linalg::MatmulOptions gram;
        (rows < cols ? gram.transB : gram.transA) = Transpose::ConjTrans;
        EXPECT_THAT(linalg::eigvalsh(queue(), linalg::matmul(queue(), a, a, gram)).to_host(),
                    near({1e-4, 1e-3, 1e-2, 1e-1, 1}));
      }
    }
  }
}

TEST_P(Generators, RefuseWhatCannotBe) {
  EXPECT_THAT([&] { Matrix<float>::Random(queue(), 2, 3, 1, {.hermitian = true}); }, refuses("must be square"));
  EXPECT_THAT([&] { Matrix<float>::Conditioned(queue(), 2, 2, 1, {.condition = 0.5}); }, refuses("at least 1"));
  EXPECT_THAT([&] { Matrix<float>::Conditioned(queue(), 2, 2, 1, {.bandwidth = -1}); }, refuses("bandwidth is -1"));
  EXPECT_THAT([&] { Matrix<float>::TridiagonalToeplitz(queue(), 2, 1, Wide(0, 1), 0, 0); }, refuses("is complex"));
}

class Linalg : public DeviceTest {
 protected:
  /// [4 2; 2 5], and then the singular [1 1; 1 1].
  Matrix<double> good_and_bad() {
    return Matrix<double>::from_host(queue(), std::vector<double>{4, 2, 2, 5, 1, 1, 1, 1}, 2, 2, 2);
  }
};

TEST_P(Linalg, MultipliesAndSharesASingleItem) {
  const auto row = Matrix<double>::from_host(queue(), std::vector<double>{1, 10}, 2, 1);
  const auto product = linalg::matmul(queue(), row, good_and_bad(), {.transA = Transpose::Trans});
  EXPECT_EQ(product.rows(), 1);
  EXPECT_THAT(product.to_host(), ElementsAre(24, 52, 11, 11));
  const auto target = Matrix<double>::Ones(queue(), 3, 1, 2);
  linalg::matmul_into(queue(), good_and_bad(), row, target.slice(1, 0, 2, 1));
  EXPECT_THAT(target.to_host(), ElementsAre(1, 24, 52, 1, 11, 11));
  EXPECT_THAT([&] { linalg::matmul(queue(), row, row); }, refuses("need a shared inner dimension"));
}

TEST_P(Linalg, FactorsAndMarksAFailedItem) {
  const auto a = good_and_bad();
  const Buffer<int32_t> info(queue(), 2);
  const auto lower = linalg::cholesky(queue(), a, {.info = info});
  EXPECT_THAT(Matrix<double>(queue(), lower.batch_item(0)).to_host(), near({2, 1, 0, 2}));
  EXPECT_THAT(Matrix<double>(queue(), lower.batch_item(1)).to_host(), Each(IsNan()));
  EXPECT_THAT(info.to_host(), ElementsAre(0, 2));
  const auto upper = Matrix<double>::Ones(queue(), 2, 2);
  linalg::cholesky_into(queue(), a.batch_item(0), upper, {.uplo = Uplo::Upper});
  EXPECT_THAT(upper.to_host(), near({2, 0, 1, 2}));
  EXPECT_EQ(a.to_host(), good_and_bad().to_host());
}

TEST_P(Linalg, SolvesAndMarksAFailedItem) {
  const auto a = good_and_bad();
  const auto b = Vector<double>::from_host(queue(), std::vector<double>{8, 12}, 2);
  const Buffer<int32_t> info(queue(), 2);
  EXPECT_THAT(linalg::solve(queue(), a, b, {.info = info}).to_host(), ElementsAre(1, 2, IsNan(), IsNan()));
  EXPECT_THAT(info.to_host(), ElementsAre(0, 2));
  EXPECT_EQ(a.to_host(), good_and_bad().to_host());
  EXPECT_THAT(b.to_host(), ElementsAre(8, 12));

  const auto shared = Matrix<Wide>::Random(queue(), 9, 9);
  const auto sides = Matrix<Wide>::Random(queue(), 9, 3, 5);
  const Matrix<Wide> x(queue(), 9, 3, 5);
  linalg::solve_into(queue(), shared, sides, x, {.trans = Transpose::ConjTrans});
  EXPECT_TRUE(verify::passes(
      verify::solve(shared.to(host()).broadcast(5), sides.to(host()), x.to(host()), Transpose::ConjTrans)));
}

TEST_P(Linalg, FindsEigenpairsOfTheNamedTriangle) {
  const auto a = Matrix<std::complex<float>>::Random(queue(), 11, 11, 4);
  const auto before = a.to(host());
  const auto [w, v] = linalg::eigh(queue(), a, {.uplo = Uplo::Upper});
  EXPECT_TRUE(verify::passes(verify::eigenpairs(before, w.to(host()), v.to(host()), Uplo::Upper)));
  linalg::eigh_into(queue(), a, w, v);
  EXPECT_TRUE(verify::passes(verify::eigenpairs(before, w.to(host()), v.to(host()))));
  linalg::eigvalsh_into(queue(), a, w, {.uplo = Uplo::Upper});
  EXPECT_TRUE(verify::passes(verify::eigenvalues(before, w.to(host()), Uplo::Upper)));
  EXPECT_EQ(a.to_host(), before.to_host());

  constexpr double root = std::numbers::sqrt2;
  EXPECT_THAT(linalg::eigvalsh(queue(), Matrix<double>::TridiagonalToeplitz(queue(), 3, 1, -1, 2, -1)).to_host(),
              near({2 - root, 2, 2 + root}));
}

TEST_P(Linalg, TakesEmptyOperands) {
  EXPECT_EQ(linalg::eigh(queue(), Matrix<float>(queue(), 0, 0, 3)).eigenvalues.batch(), 3);
  EXPECT_EQ(linalg::solve(queue(), Matrix<float>::Identity(queue(), 2), Matrix<float>(queue(), 2, 1, 0)).batch(), 0);
  EXPECT_THAT(linalg::matmul(queue(), Matrix<float>(queue(), 2, 0), Matrix<float>(queue(), 0, 1)).to_host(),
              ElementsAre(0, 0));
}

TEST_P(Linalg, NamesItsRoute) {
  const auto a = good_and_bad();
  const ScopedPin pin("syev", "jacobi");
  const Route route = route_of([&] { linalg::eigh(queue(), a); });
  EXPECT_EQ(route.op, "syev");
  EXPECT_THAT(route.spelling, testing::StartsWith("jacobi"));
  EXPECT_EQ(route_of([] {}).op, "");
}

INSTANTIATE_TEST_SUITE_P(, Generators, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Linalg, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
