// Each check passes a result that is known to be right, and gives one with a known error the ratio that it states.
#include "batchlas/verify.hh"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "cases/case.hh"
#include "support/matchers.hh"
#include "verify/elements.hh"

namespace batchlas::verify {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using Entry = std::complex<double>;
using Rows = std::vector<std::vector<Entry>>;

constexpr double nan = NAN;
constexpr double infinity = INFINITY;

class Verify : public testing::TestWithParam<DType> {
 protected:
  /// Row-major, to show that any layout is read.
  AnyMatrix matrix(const Rows& rows, DType type = GetParam()) {
    const int64_t m = std::ssize(rows);
    const int64_t n = std::ssize(rows.front());
    const AnyMatrix a = AnyMatrix::packed(memory_.emplace_back(m * n).data(), type, n, m, 1).transposed();
    for (int64_t i = 0; i < m; ++i) {
      for (int64_t j = 0; j < n; ++j) store(a, i, j, 0, rows[i][j]);
    }
    return a;
  }
  AnyMatrix values(const std::vector<Entry>& list) { return matrix({list}, real_type(GetParam())).transposed(); }

  /// The imaginary unit, or 1 in a real type.
  static Entry unit() { return is_complex(GetParam()) ? Entry(0, 1) : 1; }
  static double roundings(double count) { return count * Tolerance::roundoff(GetParam()); }
  static auto is(double ratio) {
    return ElementsAre(std::isinf(ratio) ? DoubleNear(ratio, 0) : DoubleNear(ratio, 0.1));
  }

 private:
  std::vector<std::vector<Entry>> memory_;
};

TEST_P(Verify, Product) {
  const Entry u = unit();
  const AnyMatrix a = matrix({{u}, {u}, {u}, {u}});
  const AnyMatrix c = matrix({{8}});
  const ProductOptions options{.alpha = 2, .beta = -1, .transA = Transpose::ConjTrans};
  EXPECT_THAT(product(a, a, c, matrix({{0}}), options), is(0));
  EXPECT_THAT(product(a, a, c, matrix({{roundings(3200)}}), options), is(100));
  EXPECT_THAT(product(a, a, c, matrix({{nan}}), options), is(infinity));
  EXPECT_THAT(product(a, a, c, matrix({{4.0 * u * u}}), {.transA = Transpose::Trans}), is(0));
}

TEST_P(Verify, ProductSkipsWhatAZeroFactorMultiplies) {
  EXPECT_THAT(product(matrix({{2}}), matrix({{3}}), matrix({{nan}}), matrix({{6}})), is(0));
  EXPECT_THAT(product(matrix({{nan}}), matrix({{nan}}), matrix({{3}}), matrix({{6}}), {.alpha = 0, .beta = 2}), is(0));
  EXPECT_FALSE(passes(product(matrix({{0}}), matrix({{0}}), matrix({{0}}), matrix({{1e-30}}))));
}

TEST_P(Verify, Tf32LoosensOnlyFloats) {
  const AnyMatrix one = matrix({{1}});
  EXPECT_FALSE(passes(product(one, one, one, matrix({{1.001}}))));
  EXPECT_EQ(passes(product(one, one, one, matrix({{1.001}}), {.precision = Precision::TF32})),
            real_type(GetParam()) == DType::F32);
}

TEST_P(Verify, Cholesky) {
  const Entry u = unit();
  const AnyMatrix a = matrix({{{4, nan}, nan}, {2.0 * u, 2}});
  EXPECT_THAT(cholesky(a, matrix({{2, nan}, {u, 1}})), is(0));
  EXPECT_THAT(cholesky(a.transposed(), matrix({{2, u}, {nan, 1}}), Uplo::Upper), is(0));
  EXPECT_THAT(cholesky(a, matrix({{2, 0}, {u, 1 + roundings(600)}})), is(100));
  EXPECT_THAT(cholesky(a, matrix({{2, 0}, {u, -1}})), is(infinity));
  EXPECT_THAT(cholesky(a, matrix({{2, 0}, {nan, 1}})), is(infinity));
}

TEST_P(Verify, Lu) {
  const AnyMatrix a = matrix({{1, 3, 1}, {2, 2, 0}});
  const std::vector<int32_t> pivots{2, 2};
  EXPECT_THAT(lu(a, matrix({{2, 2, 0}, {0.5, 2, 1}}), pivots), is(0));
  EXPECT_THAT(lu(a, matrix({{2, 2, 0}, {0.5, 2, 1 + roundings(1500)}}), pivots), is(100));
  EXPECT_THAT(lu(a, matrix({{1, 3, 1}, {2, -4, -2}}), std::vector{1, 2}), is(infinity)) << "a small pivot";
  for (const int32_t second : {0, 1, 3}) {
    EXPECT_THAT(lu(a, matrix({{2, 2, 0}, {0.5, 2, 1}}), std::vector{2, second}), is(infinity));
  }
  EXPECT_THAT(lu(matrix({{1}, {unit()}, {4}}), matrix({{4}, {unit() / 4.0}, {0.25}}), std::vector{3}), is(0));
}

TEST_P(Verify, Solve) {
  const Entry u = unit();
  const AnyMatrix a = matrix({{1, u}, {0, 1}});
  const AnyMatrix x = matrix({{1}, {1}});
  EXPECT_THAT(solve(a, matrix({{1.0 + u}, {1}}), x), is(0));
  EXPECT_THAT(solve(a, matrix({{1}, {1.0 + u}}), x, Transpose::Trans), is(0));
  EXPECT_THAT(solve(a, matrix({{1}, {1.0 + std::conj(u)}}), x, Transpose::ConjTrans), is(0));
  EXPECT_THAT(solve(a, matrix({{1e9, 1.0 + u}, {0, 1 + roundings(800)}}), matrix({{1e9, 1}, {0, 1}})), is(100));
  EXPECT_THAT(solve(a, x, matrix({{infinity}, {1}})), is(infinity));
  EXPECT_FALSE(passes(solve(a, x, matrix({{0}, {0}}))));
  EXPECT_THAT(hermitian_solve(a, matrix({{1.0 + u}, {1.0 + std::conj(u)}}), x, Uplo::Upper), is(0));
  EXPECT_THAT(hermitian_solve(a, x, x, Uplo::Lower), is(0));
}

TEST_P(Verify, Eigenpairs) {
  const AnyMatrix a = matrix({{2, nan}, {0, 1}});
  const AnyMatrix v = matrix({{0, unit()}, {1, 0}});
  EXPECT_THAT(orthogonality(v), is(0));
  EXPECT_THAT(orthogonality(matrix({{1 + roundings(100)}, {0}})), is(100));
  EXPECT_THAT(eigenpairs(a, values({1, 2}), v), is(0));
  EXPECT_THAT(eigenpairs(a, values({1 + roundings(400), 2}), v), is(100));
  EXPECT_FALSE(passes(eigenpairs(a, values({1, 1}), matrix({{0, 0}, {1, 1}})))) << "one vector twice";
  EXPECT_THAT(eigenpairs(a, values({2, 1}), matrix({{1, 0}, {0, 1}})), is(infinity)) << "descending";
  EXPECT_THAT(eigenpairs(a, values({1, nan}), v), is(infinity));
}

// The matrix min(i, j), whose spectrum is known, under a diagonal unitary similarity.
TEST_P(Verify, EigenvaluesAtEveryScale) {
  constexpr int n = 9;
  const double far = real_type(GetParam()) == DType::F32 ? 0x1p100 : 0x1p960;
  for (const double scale : {1.0, far, 1 / far}) {
    Rows a(n, std::vector<Entry>(n, nan));
    std::vector<Entry> w;
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j <= i; ++j)
        a[i][j] = scale * (j + 1) * (i % 2 == 0 ? unit() : 1) * (j % 2 == 0 ? std::conj(unit()) : 1);
      w.emplace_back(scale / 4 / std::pow(std::sin((2 * (n - i) - 1) * std::numbers::pi / (4 * n + 2)), 2));
    }
    EXPECT_LT(worst(eigenvalues(matrix(a), values(w))), 1) << scale;
    w[4] += scale * roundings(100 * n * 45);
    EXPECT_THAT(eigenvalues(matrix(a), values(w)), is(100)) << scale;
  }
  EXPECT_THAT(eigenvalues(matrix({{0, 0}, {0, 0}}), values({0, 0})), is(0));
  EXPECT_FALSE(passes(eigenvalues(matrix({{1, 0}, {0, 2}}), values({1, 1})))) << "one value twice";
  EXPECT_THAT(eigenvalues(matrix({{1, 0}, {0, 2}}), values({nan, 2})), is(infinity));
  EXPECT_THAT(eigenvalues(matrix({{nan, 0}, {0, 2}}), values({1, 2})), is(infinity));
}

TEST_P(Verify, JudgesEachItemAlone) {
  AnyMatrix q = matrix({{1, nan, -1}});
  q = AnyMatrix::packed(q.data, q.dtype, 1, 1, 3);
  EXPECT_THAT(orthogonality(q), ElementsAre(0, infinity, 0));
  EXPECT_THAT(orthogonality(q.block(0, 0, 0, 0)), ElementsAre(0, 0, 0));
  EXPECT_THAT(orthogonality(q.items(0, 0)), ElementsAre());
}

TEST_P(Verify, RejectsOperandsThatDoNotFit) {
  const AnyMatrix a = matrix({{1, 0}, {0, 1}});
  EXPECT_THAT([&] { cholesky(a, matrix({{1}})); }, test::refuses("verify::cholesky: the factor is"));
  EXPECT_THAT([&] { solve(a, a.items(0, 0), a); }, test::refuses("verify::solve: B is"));
  EXPECT_THAT([&] { lu(a, a, std::vector{1}); }, test::refuses("pivots has 1 entries, but needs 2"));
  EXPECT_THAT([&] { eigenvalues(a, matrix({{1}, {1}}, DType::C64)); }, test::refuses("w is c64"));
  EXPECT_THAT([&] { orthogonality({}); }, test::refuses("Q is not of type"));
  EXPECT_THAT([&] { orthogonality(AnyMatrix::packed(nullptr, a.dtype, 1, 1, 1)); },
              test::refuses("not in host memory"));
}

INSTANTIATE_TEST_SUITE_P(, Verify, testing::ValuesIn(cases::scalar_types),
                         [](const auto& info) { return to_string(info.param); });

TEST(Ratios, PassBelowThirty) {
  EXPECT_TRUE(passes(Ratios{0, 29.9}));
  EXPECT_FALSE(passes(Ratios{30, 0}));
  EXPECT_FALSE(passes(Ratios{nan, 0}));
  EXPECT_EQ(worst(Ratios{}), 0);
  EXPECT_THAT(worst({1, 5}, {2, 3}), ElementsAre(2, 5));
  EXPECT_THROW(worst({1}, {2, 3}), std::invalid_argument);
}

}  // namespace
}  // namespace batchlas::verify
