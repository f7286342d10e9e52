// linalg's spectral functions, and the stages as a user composes them.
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
using Complex = std::complex<double>;

class Spectra : public DeviceTest {
 protected:
  /// `values` by columns.
  Matrix<double> matrix(int64_t rows, int64_t cols, const std::vector<double>& values) {
    return Matrix<double>::from_host(queue(), values, rows, cols, std::ssize(values) / (rows * cols));
  }
  Vector<double> vector(int64_t size, const std::vector<double>& values) {
    return Vector<double>::from_host(queue(), values, size, std::ssize(values) / size);
  }
  template <class Owner>
  Owner on_host(const Owner& a) {
    return a.to(host_);
  }
  double distance(const Matrix<Complex>& a, const Matrix<Complex>& b) {
    const Vector<double> norms(queue(), 1, a.batch());
    norm(queue(), linalg::subtract(queue(), a, b), norms, {Norm::Max});
    return verify::worst(norms.to_host());
  }

 private:
  Queue host_{Device("cpu")};
};

TEST_P(Spectra, SvdIsThinOrFull) {
  const auto a = Matrix<Complex>::Random(queue(), 3, 7, 2);
  for (const bool full : {false, true}) {
    const auto [u, s, vh] = linalg::svd(queue(), a, {.full_matrices = full});
    EXPECT_EQ(vh.rows(), full ? 7 : 3);
    EXPECT_TRUE(verify::passes(verify::svd(on_host(a), on_host(s), on_host(u), on_host(vh))));
  }
  EXPECT_THAT(linalg::svdvals(queue(), matrix(2, 2, {3, 4, 0, 5})).to_host(), near({std::sqrt(45), std::sqrt(5)}));
}

TEST_P(Spectra, DefaultCutoffsFollowTheType) {
  const auto a = Matrix<float>::from_host(queue(), std::vector<float>{1, 2, 1, 2, 1, 0, 0, 1e-5F}, 2, 2, 2);
  EXPECT_THAT(linalg::matrix_rank(queue(), a).to_host(), ElementsAre(1, 2));
  EXPECT_THAT(linalg::pinv(queue(), a).to_host(),
              testing::Pointwise(testing::FloatNear(1e-2F), std::vector<float>{0.1F, 0.1F, 0.2F, 0.2F, 1, 0, 0, 1e5F}));
}

TEST_P(Spectra, ResultsInRangeSurviveValuesThatAreNot) {
  constexpr double huge = 1.5e308;
  const auto a = matrix(2, 2, {huge, huge, huge, -huge});
  EXPECT_THAT(linalg::matrix_rank(queue(), a).to_host(), ElementsAre(2));
  EXPECT_THAT(linalg::lstsq(queue(), a, vector(2, {huge, huge})).x.to_host(), near({1, 0}));
  const auto shrunk = [&](const Matrix<double>& x, double size) {
    return linalg::scale(queue(), 1 / size, x).to_host();
  };
  const auto ones = matrix(2, 2, {huge, huge / 2, huge / 2, huge});
  EXPECT_THAT(shrunk(linalg::polar(queue(), ones).p, 1e300),
              testing::Pointwise(testing::DoubleNear(1e-5), {1.5e8, 0.75e8, 0.75e8, 1.5e8}));
  const double sum = std::sqrt(1.5) + std::sqrt(0.5);
  const double gap = std::sqrt(1.5) - std::sqrt(0.5);
  EXPECT_THAT(shrunk(linalg::hermitian_function(queue(), ones), std::sqrt(huge) / 2), near({sum, gap, gap, sum}));

  Buffer<int32_t> info(queue(), 2);
  EXPECT_THAT(linalg::pinv(queue(), matrix(1, 1, {1e-310, 4}), {.info = info}).to_host(), near_with_nans({NAN, 0.25}));
  EXPECT_THAT(info.to_host(), ElementsAre(-2, 0));
}

TEST_P(Spectra, LstsqHasARankForEachItem) {
  const std::vector<double> singular{1, 4, 7, 2, 5, 8, 3, 6, 9};
  const std::vector<double> identity{1, 0, 0, 0, 1, 0, 0, 0, 1};
  for (const bool singular_first : {true, false}) {
    const auto both = [&](std::vector<double> first, const std::vector<double>& second) {
      first.insert(singular_first ? first.end() : first.begin(), second.begin(), second.end());
      return first;
    };
    const auto a = matrix(3, 3, both(singular, identity));
    const auto [x, rank, s] = linalg::lstsq(queue(), a, vector(3, {6, 15, 24}));
    EXPECT_THAT(x.to_host(), near(both({1, 1, 1}, {6, 15, 24})));
    EXPECT_THAT(rank.to_host(), ElementsAre(singular_first ? 2 : 3, singular_first ? 3 : 2));
    EXPECT_EQ(linalg::matrix_rank(queue(), a).to_host(), rank.to_host());
    EXPECT_THAT(s.to_host(), near(linalg::svdvals(queue(), a).to_host()));
  }
}

TEST_P(Spectra, LstsqSharesOneMatrixAndSurvivesTinyOnes) {
  const auto [x, rank, s] = linalg::lstsq(queue(), matrix(1, 2, {3e-310, 4e-310}), vector(1, {25e-310, 0}));
  EXPECT_THAT(x.to_host(), testing::Pointwise(testing::DoubleNear(1e-11), {3, 4, 0, 0}));
  EXPECT_THAT(rank.to_host(), ElementsAre(1, 1));
}

TEST_P(Spectra, PinvCutsSmallValuesAndMarksAFailedItem) {
  const auto a = matrix(2, 2, {4, 0, 0, 1e-3, NAN, 0, 0, 1});
  const Buffer<int32_t> info(queue(), 2);
  EXPECT_THAT(linalg::pinv(queue(), a, {.rcond = 1e-3, .info = info}).to_host(),
              near_with_nans({0.25, 0, 0, 0, NAN, NAN, NAN, NAN}));
  EXPECT_THAT(info.to_host(), ElementsAre(0, -1));
  EXPECT_THAT(linalg::matrix_rank(queue(), a).to_host(), ElementsAre(2, 0));
  const auto tall = Matrix<Complex>::Random(queue(), 9, 4, 2);
  EXPECT_LT(
      distance(linalg::matmul(queue(), linalg::pinv(queue(), tall), tall), Matrix<Complex>::Identity(queue(), 4, 2)),
      1e-14);
}

TEST_P(Spectra, PolarHasItsHermitianFactorOnEitherSide) {
  const auto a = Matrix<Complex>::Random(queue(), 5, 3, 2);
  const auto [u, p] = linalg::polar(queue(), a);
  EXPECT_TRUE(verify::passes(verify::orthogonality(on_host(u))));
  EXPECT_LT(distance(linalg::matmul(queue(), u, p), a), 1e-14);
  const auto gram = linalg::matmul(queue(), a, a, {.transA = Transpose::ConjTrans});
  EXPECT_LT(distance(linalg::hermitian_function(queue(), gram), p), 1e-13);
  EXPECT_LT(distance(linalg::matmul(queue(), linalg::polar(queue(), a, {Side::Left}).p, u), a), 1e-14);
}

TEST_P(Spectra, FunctionsCountTheValuesOutsideTheirDomain) {
  const auto a = matrix(2, 2, {5, 4, 99, 5, -1, 0, 0, -2, 1, 1, 1, 1, INFINITY, 0, 0, 1});
  const Buffer<int32_t> info(queue(), 4);
  const auto first_of = [&](Weight function, double power) {
    std::vector values = linalg::hermitian_function(queue(), a, {function, power, Uplo::Lower, info}).to_host();
    EXPECT_THAT(std::span(values).last(4), Each(IsNan()));
    values.resize(2);
    return values;
  };
  EXPECT_THAT(first_of(Weight::Power, 0.5), near({2, 1}));
  EXPECT_THAT(info.to_host(), ElementsAre(0, 2, 0, -1));
  EXPECT_THAT(first_of(Weight::Power, 2), near({41, 40}));
  EXPECT_THAT(info.to_host(), ElementsAre(0, 0, 0, -1));
  EXPECT_THAT(first_of(Weight::Log, 0), near({std::log(3), std::log(3)}));
  EXPECT_NEAR(first_of(Weight::Exp, 0)[1], (std::exp(9) - std::exp(1)) / 2, 1e-10);
}

TEST_P(Spectra, GiveNormsAndConditionNumbersOfAnyShape) {
  const auto a = matrix(3, 2, {0, 3, 0, 0, 0, -2, 1, 0, 0, 0, 0, 0, NAN, 0, 0, 0, 0, 0});
  const Vector<double> results(queue(), 1, 3);
  norm(queue(), a, results, {Norm::Spectral});
  EXPECT_THAT(results.to_host(), near_with_nans({3, 1, NAN}));
  cond(queue(), a, results, {Norm::Spectral});
  EXPECT_THAT(results.to_host(), near_with_nans({1.5, INFINITY, NAN}));
}

TEST_P(Spectra, OfATridiagonalMatrixComeWholeOrByValue) {
  const auto d = vector(3, {2, 2, 2, 5, 5, 5});
  const auto e = vector(2, {-1, -1, 0, 0});
  const double root = std::sqrt(2);
  EXPECT_THAT(linalg::eigh_tridiagonal(queue(), d, e).eigenvalues.to_host(), near({2 - root, 2, 2 + root, 5, 5, 5}));
  const Vector<double> w(queue(), 2, 2);
  const Buffer<int32_t> counts(queue(), 2);
  stebz(queue(), d, e, w, {.range = Range::Value, .low = 3, .high = 5, .counts = counts});
  EXPECT_THAT(w.to_host(), near_with_nans({2 + root, NAN, 5, 5}));
  EXPECT_THAT(counts.to_host(), ElementsAre(1, 3));
  stebz(queue(), d, e, w, {.range = Range::Value, .low = -INFINITY, .high = 1, .counts = counts});
  EXPECT_THAT(counts.to_host(), ElementsAre(1, 0));
}

TEST_P(Spectra, ComeFromTheStagesOfEitherReduction) {
  constexpr int64_t n = 37;
  constexpr int64_t kd = 5;
  const auto a = Matrix<Complex>::Random(queue(), n, n, 1, {.hermitian = true});
  const Matrix<Complex> stored(queue(), n, n, 1);
  const Matrix<Complex> z(queue(), n, n, 1);
  const Vector<double> d(queue(), n, 1);
  const Vector<double> e(queue(), n - 1, 1);
  const auto passes = [&] { return verify::passes(verify::eigenpairs(on_host(a), on_host(d), on_host(z))); };
  for (const Uplo uplo : {Uplo::Lower, Uplo::Upper}) {
    const Vector<Complex> tau(queue(), n - 1, 1);
    sytrd(queue(), a, d, e, tau, {uplo, stored});
    steqr(queue(), d, e, z);
    ormtr(queue(), stored, z, tau, {.uplo = uplo});
    EXPECT_TRUE(passes());

    const Matrix<Complex> band(queue(), kd + 1, n, 1);
    const Matrix<Complex> chased(queue(), n, n, 1);
    const Vector<Complex> band_tau(queue(), n - kd, 1);
    sytrd_sy2sb(queue(), a, band, band_tau, {uplo, stored});
    sytrd_sb2st(queue(), band, d, e, {chased});
    stedc(queue(), d, e, z);
    ormtr_sb2st(queue(), chased, z, {kd});
    ormtr_sy2sb(queue(), stored, z, band_tau, {.uplo = uplo});
    EXPECT_TRUE(passes());
  }
}

TEST_P(Spectra, ComeFromTheStagesOfAnSvd) {
  constexpr int64_t n = 21;
  const auto a = Matrix<Complex>::Random(queue(), n, n, 1);
  const Matrix<Complex> stored(queue(), n, n, 1);
  const Matrix<Complex> u(queue(), n, n, 1);
  const Matrix<Complex> vh(queue(), n, n, 1);
  const Vector<Complex> tauq(queue(), n, 1);
  const Vector<Complex> taup(queue(), n, 1);
  const Vector<double> d(queue(), n, 1);
  const Vector<double> e(queue(), n - 1, 1);
  gebrd(queue(), a, d, e, tauq, taup, {stored});
  bdsdc(queue(), d, e, u, vh);
  ormbr(queue(), stored, u, tauq);
  ormbr(queue(), stored, vh, taup, {Vect::P, Side::Right, Transpose::ConjTrans});
  EXPECT_TRUE(verify::passes(verify::svd(on_host(a), on_host(d), on_host(u), on_host(vh))));
}

TEST_P(Spectra, CountValuesThatAreNoEigenvalues) {
  const Matrix<double> z(queue(), 3, 2, 2);
  const Buffer<int32_t> info(queue(), 2);
  stein(queue(), vector(3, {1, 2, 3, 1, 2, 3}), vector(2, {0, 0, 0, 0}), vector(2, {1, 3, 1, 2.6}), z, {info});
  EXPECT_THAT(info.to_host(), ElementsAre(0, 1));
  EXPECT_THAT(z.to_host(), near_with_nans({1, 0, 0, 0, 0, 1, NAN, NAN, NAN, NAN, NAN, NAN}));
}

TEST_P(Spectra, RefuseBadCallsBeforeAnyWrite) {
  const auto a = matrix(2, 3, {1, 2, 3, 4, 5, 6});
  const auto u = matrix(2, 3, {7, 7, 7, 7, 7, 7});
  EXPECT_THAT([&] { linalg::polar_into(queue(), a, u, matrix(2, 2, {0, 0, 0, 0})); }, refuses("polar: P is f64 2x2"));
  EXPECT_THAT([&] { linalg::pinv_into(queue(), a, u); }, refuses("pinv: the inverse is f64 2x3"));
  EXPECT_THAT([&] { linalg::pinv(queue(), a, {.rcond = NAN}); }, refuses("pinv: rcond"));
  EXPECT_THAT([&] { linalg::lstsq(queue(), a, vector(3, {1, 2, 3})); },
              refuses("lstsq: Incompatible dimensions: b has the shape (1, 3, 1)"));
  EXPECT_THAT([&] { weigh(queue(), u, vector(2, {1, 2})); }, refuses("weigh: w"));
  EXPECT_THAT(u.to_host(), Each(7));
}

INSTANTIATE_TEST_SUITE_P(, Spectra, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
