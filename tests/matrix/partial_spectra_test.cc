// What the cases leave out of the partial spectra and the incomplete LU, through their typed entry points.
#include <gmock/gmock.h>

#include <numbers>

#include "batchlas/batchlas.hh"
#include "batchlas/verify.hh"
#include "support/devices.hh"
#include "support/matchers.hh"

namespace batchlas::test {
namespace {

using testing::ElementsAre;
using Complex = std::complex<double>;

class PartialSpectra : public DeviceTest {
 protected:
  bool are_eigenpairs(const Matrix<Complex>& a, const Vector<double>& w, const Matrix<Complex>& v) {
    const Queue host(Device("cpu"));
    return verify::passes(verify::eigenpairs(a.to(host), w.to(host), v.to(host)));
  }
};

TEST_P(PartialSpectra, LanczosFindsEveryPairInAsManySteps) {
  constexpr int64_t n = 19;
  const auto sparse = CsrMatrix<Complex>::RandomHermitian(queue(), n, 2, {.per_row = 3});
  const auto dense = to_dense(queue(), sparse);
  const Vector<double> w(queue(), n, 2);
  const Matrix<Complex> v(queue(), n, n, 2);
  lanczos(queue(), sparse, w, v);
  EXPECT_TRUE(are_eigenpairs(dense, w, v));
  lanczos(queue(), dense, w, v, {.uplo = Uplo::Upper});
  EXPECT_TRUE(are_eigenpairs(dense, w, v));
  const Vector<double> quotients(queue(), n, 2);
  ritz_values(queue(), sparse, linalg::scale(queue(), 1e-200, v), quotients);
  EXPECT_THAT(quotients.to_host(), near(w.to_host()));
}

TEST_P(PartialSpectra, LanczosRecoversFromEveryBreakdown) {
  const Vector<double> w(queue(), 5, 1);
  const Matrix<Complex> v(queue(), 9, 5, 1);
  const Buffer<int32_t> info(queue(), 1);
  const auto identity = Matrix<Complex>::Identity(queue(), 9);
  const auto zeros = Matrix<Complex>::Zeros(queue(), 9, 9);
  for (const auto* a : {&identity, &zeros}) {
    lanczos(queue(), *a, w, v, {.start = zeros.slice(0, 0, 9, 1), .info = info});
    EXPECT_TRUE(are_eigenpairs(*a, w, v));
    EXPECT_THAT(info.to_host(), ElementsAre(0));
  }
}

TEST_P(PartialSpectra, LanczosStartsWhereItIsToldAndMarksWhatIsNotFinite) {
  const auto a = Matrix<double>::from_host(queue(), std::vector<double>{1, 0, 0, 3, 1, 0, 0, 3, NAN, 0, 0, 1}, 2, 2, 3);
  const auto start = Matrix<double>::from_host(queue(), std::vector<double>{1e200, 1e200, NAN, 1, 1, 0}, 2, 1, 3);
  const Vector<double> w(queue(), 1, 3);
  const Buffer<int32_t> info(queue(), 3);
  lanczos(queue(), a, w, {}, {.jobz = Job::None, .start = start, .info = info});
  EXPECT_THAT(w.to_host(), near_with_nans({2, NAN, NAN}));
  EXPECT_THAT(info.to_host(), ElementsAre(0, -1, -1));
  ritz_values(queue(), a, start, w);
  EXPECT_THAT(w.to_host(), near_with_nans({2, NAN, NAN}));
}

TEST_P(PartialSpectra, CompleteFactorsSolveAndPrecondition) {
  constexpr int64_t n = 24;
  const auto a = CsrMatrix<Complex>::RandomHermitian(queue(), n, 2, {.per_row = 3, .positive_definite = true});
  const IluFactors factors = iluk_factorize(queue(), a, {.levels = n, .fill_factor = n});
  const auto x = Matrix<Complex>::Random(queue(), n, 3, 2);
  const Matrix<Complex> b(queue(), n, 3, 2);
  spmm(queue(), a, x, b);
  iluk_apply(queue(), factors, b);
  const Vector<double> errors(queue(), 1, 2);
  norm(queue(), linalg::subtract(queue(), b, x), errors);
  EXPECT_THAT(errors.to_host(), near({0, 0}));

  const Vector<double> w(queue(), 1, 2);
  const Matrix<Complex> v(queue(), n, 1, 2);
  syevx(queue(), a, w, v, {.preconditioner = Preconditioner::ILUK, .factors = factors});
  EXPECT_TRUE(are_eigenpairs(to_dense(queue(), a), w, v));
}

/// The second difference, whose entry (0, 0) is `corner`. `below` is under the diagonal.
CsrMatrix<double> chain(Queue& queue, int64_t n, double corner, double below = -1) {
  std::vector<double> a(n * n);
  for (int64_t i = 0; i < n; ++i) {
    a[i + i * n] = i == 0 ? corner : 2;
    if (i == 0) continue;
    a[i - 1 + i * n] = -1;
    a[i + (i - 1) * n] = below;
  }
  return to_csr(queue, Matrix<double>::from_host(queue, a, n, n, 1));
}

double level_of_chain(int64_t n, int64_t rank) { return 2 - 2 * std::cos(std::numbers::pi * (rank + 1) / (n + 1)); }

TEST_P(PartialSpectra, APenaltyCostsTheLowValuesNoDigits) {
  const Vector<double> w(queue(), 1, 1);
  for (const Method method : {Method::Auto, Method::Filtered}) {
    syevx(queue(), chain(queue(), 24, 1e20), w, {}, {.jobz = Job::None, .method = method});
    EXPECT_THAT(w.to_host(), near({level_of_chain(23, 0)}));
  }
}

TEST_P(PartialSpectra, AGuessNeedNotHoldTheWantedVector) {
  const auto a = chain(queue(), 24, 2);
  const Vector<double> w(queue(), 1, 1);
  const Matrix<double> v(queue(), 24, 1, 1);
  for (const Method method : {Method::Filtered, Method::LOBPCG}) {
    syevx(queue(), a, w, v, {.range = Range::Index, .first = 1});
    syevx(queue(), a, w, v, {.method = method, .guess = v});
    EXPECT_THAT(w.to_host(), near({level_of_chain(24, 0)}));
  }
}

TEST_P(PartialSpectra, TheLargestMagnitudesComeFromBothEnds) {
  const auto a = chain(queue(), 24, -8);
  const Vector<double> all(queue(), 24, 1);
  syevx(queue(), a, all, {}, {.jobz = Job::None, .method = Method::Direct});
  const Vector<double> w(queue(), 2, 1);
  const Matrix<double> v(queue(), 24, 2, 1);
  const Queue host(Device("cpu"));
  for (const Method method : {Method::Direct, Method::DirectSubset, Method::Filtered}) {
    syevx(queue(), a, w, v, {.range = Range::LargestMagnitude, .method = method});
    EXPECT_THAT(w.to_host(), near({all.to_host().front(), all.to_host().back()}));
    EXPECT_TRUE(verify::passes(verify::eigenpairs(to_dense(queue(), a).to(host), w.to(host), v.to(host))));
  }
}

TEST_P(PartialSpectra, ASparseItemThatIsNotHermitianFails) {
  const Vector<double> w(queue(), 1, 1);
  const Buffer<int32_t> info(queue(), 1);
  for (const double below : {0.0, -1 - 1e-9}) {
    const auto a = chain(queue(), 24, 2, below);
    for (const Method method : {Method::Direct, Method::Filtered}) {
      syevx(queue(), a, w, {}, {.jobz = Job::None, .method = method, .info = info});
      EXPECT_THAT(info.to_host(), ElementsAre(-4));
      EXPECT_THAT(w.to_host(), near_with_nans({NAN}));
    }
    lanczos(queue(), a, w, {}, {.jobz = Job::None, .info = info});
    EXPECT_THAT(info.to_host(), ElementsAre(-4));
  }
}

TEST_P(PartialSpectra, IterateOnRowsThatAreTinyBesideTheRoundingOfAnother) {
  for (const int64_t n : {21, 32, 64}) {
    std::vector<Complex> entries(n * n);
    for (int64_t at = 0; at < n * n; ++at) entries[at] = at == 0 ? 1 : 1e-290 * std::cos(at / n * (at % n));
    const auto a = Matrix<Complex>::from_host(queue(), entries, n, n);
    for (const Method method : {Method::Filtered, Method::LOBPCG}) {
      const Vector<double> w(queue(), 1, 1);
      const Matrix<Complex> v(queue(), n, 1, 1);
      syevx(queue(), a, w, v, {.method = method});
      EXPECT_TRUE(are_eigenpairs(a, w, v)) << n;
    }
  }
}

TEST_P(PartialSpectra, RefuseWhatTheyCannotDo) {
  const auto a = CsrMatrix<double>::RandomHermitian(queue(), 6);
  const Vector<double> w(queue(), 2, 1);
  const auto call = [&](const SyevxOptions& options) {
    syevx(queue(), a, w, Matrix<double>(queue(), 6, 2, 1), options);
  };
  EXPECT_THAT([&] { call({.range = Range::Index, .first = 5}); }, refuses("syevx: first is 5"));
  EXPECT_THAT([&] { call({.range = Range::Value, .method = Method::LOBPCG}); }, refuses("only the smallest"));
  EXPECT_THAT([&] { call({.preconditioner = Preconditioner::ILUK}); }, refuses("need each other"));
  EXPECT_THAT([&] { call({.tolerance = NAN}); }, refuses("syevx: tolerance"));
  EXPECT_THAT([&] { iluk_factorize(queue(), a, {.levels = -1}); }, refuses("iluk_factorize: levels is -1"));
  EXPECT_THAT([&] { iluk_apply(queue(), iluk_factorize(queue(), a), Matrix<double>(queue(), 5, 1, 1)); },
              refuses("iluk_apply: B is 5x1"));
  const CsrView<const double> narrow(a.values(), a.row_offsets(), a.column_indices(), 1, 1, a.capacity());
  EXPECT_THAT([&] { iluk_factorize(queue(), narrow); }, refuses("row 0 of item 0"));
}

INSTANTIATE_TEST_SUITE_P(, PartialSpectra, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
