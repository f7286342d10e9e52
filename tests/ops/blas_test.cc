// What the harness's random calls do not reach in the BLAS-like ops: known answers, extreme values and odd active
// sizes.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "batchlas/batchlas.hh"
#include "select/choose.hh"
#include "support/devices.hh"
#include "support/matchers.hh"

namespace batchlas::test {
namespace {

using testing::DoubleEq;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using testing::ThrowsMessage;
using Z = std::complex<double>;

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

class Blas : public DeviceTest {
 protected:
  /// `values` by columns.
  template <class T = double>
  Matrix<T> matrix(int64_t rows, const std::vector<T>& values, int64_t batch = 1) {
    return Matrix<T>::from_host(queue(), values, rows, std::ssize(values) / rows / batch, batch);
  }

  /// Calls `test` with each route of `op` that this device has, pinned.
  void for_each_route(const char* op, const std::function<void()>& test) {
    for (const select::Candidate& route : select::find_operation(op).candidates(queue().device().is_gpu())) {
      SCOPED_TRACE(route.spelling);
      const ScopedPin pin(op, route.spelling);
      test();
    }
  }

  template <class T>
  Real<T> norm_of(Norm kind, const std::vector<T>& entries) {
    const Vector<Real<T>> result(queue(), 1, 1);
    norm(queue(), matrix<T>(2, entries), result, {kind});
    return result.to_host().front();
  }
};

TEST_P(Blas, ProductsHaveTheirTextbookAnswers) {
  const auto a = matrix(2, {1, 2, nan, 3});
  const auto b = matrix(2, {1, 0, 1, -1});
  const auto c = matrix(2, {nan, nan, nan, nan});
  symm(queue(), a, b, c);
  EXPECT_THAT(c.to_host(), ElementsAre(1, 2, -1, -1));
  trmm(queue(), a, b, c, {.side = Side::Right, .diag = Diag::Unit});
  EXPECT_THAT(c.to_host(), ElementsAre(3, -2, 1, -1));
  trsm(queue(), a, c, {.alpha = 2, .side = Side::Right, .diag = Diag::Unit});
  EXPECT_THAT(c.to_host(), ElementsAre(2, 0, 2, -2));
  syrk(queue(), b, c, {.beta = 1, .uplo = Uplo::Upper});
  EXPECT_THAT(c.to_host(), ElementsAre(4, 0, 1, -1));
  const Vector<double> y(queue(), 2, 1);
  gemv(queue(), b, Vector<double>::Ones(queue(), 2, 1), y, {.transA = Transpose::Trans});
  EXPECT_THAT(y.to_host(), ElementsAre(1, 0));
}

TEST_P(Blas, HermitianOpsConjugateAndSymmetricOnesDoNot) {
  const Z i(0, 1);
  const auto a = matrix<Z>(1, {2.0 + i});
  const auto b = matrix<Z>(1, {i});
  const auto c = matrix<Z>(1, {{5, nan}});
  herk(queue(), a, c, {.beta = 1});
  EXPECT_THAT(c.to_host(), ElementsAre(10));
  her2k(queue(), a, b, c, {.alpha = i});
  EXPECT_THAT(c.to_host(), ElementsAre(4));
  syr2k(queue(), a, b, c);
  EXPECT_THAT(c.to_host(), ElementsAre(Z(-2, 4)));
  hemm(queue(), a, b, c);
  EXPECT_THAT(c.to_host(), ElementsAre(Z(0, 2)));
  transpose(queue(), a, c, {.conjugate = true});
  EXPECT_THAT(c.to_host(), ElementsAre(Z(2, -1)));

  EXPECT_THAT([&] { herk(queue(), a, c, {.alpha = i}); }, refuses("herk: alpha has the imaginary part 1"));
  EXPECT_THAT([&] { her2k(queue(), a, b, c, {.beta = i}); }, refuses("her2k: beta"));
  EXPECT_THAT([&] { herk(queue(), a, c, {.trans = Transpose::Trans}); }, refuses("NoTrans or ConjTrans"));
  EXPECT_THAT([&] { syrk(queue(), a, c, {.trans = Transpose::ConjTrans}); }, refuses("NoTrans or Trans"));
  EXPECT_THAT([&] { lascl(queue(), a, {.cfrom = 0}); }, refuses("lascl: cfrom is 0"));
}

TEST_P(Blas, NormsKeepNanAndInfinityAndAnyScale) {
  for_each_route("norm", [&] {
    if (*ScopedPin::find("norm") == "svd") return;
    for (const Norm kind : {Norm::Frobenius, Norm::One, Norm::Inf, Norm::Max}) {
      EXPECT_THAT(norm_of<double>(kind, {nan, 1, 2, 3}), IsNan());
      EXPECT_THAT(norm_of<Z>(kind, {1, 2, 3, {0, nan}}), IsNan());
      EXPECT_EQ(norm_of<Z>(kind, {1, {1, -infinity}, 3, 4}), infinity);
      EXPECT_EQ(norm_of<Z>(kind, {0, 0, 0, 0}), 0);
    }
    EXPECT_EQ(norm_of<double>(Norm::One, {1, -2, 3, 4}), 7);
    EXPECT_EQ(norm_of<double>(Norm::Inf, {1, -2, 3, 4}), 6);
    for (const int exponent : {-1070, -700, -260, 0, 510, 1020}) {
      const double unit = std::ldexp(1, exponent);
      EXPECT_THAT(norm_of<double>(Norm::Frobenius, {3 * unit, 0, 0, -4 * unit}), DoubleEq(5 * unit));
      EXPECT_THAT(norm_of<Z>(Norm::Max, {Z(3, 4) * unit, 0, unit, 0}), DoubleEq(5 * unit));
    }
    for (const int exponent : {-146, -100, -34, 62, 124}) {
      const float unit = std::ldexp(1.0F, exponent);
      EXPECT_FLOAT_EQ(norm_of<float>(Norm::Frobenius, {3 * unit, 0, 0, -4 * unit}), 5 * unit);
    }
  });
}

TEST_P(Blas, LasclSpansMoreThanTheRangeOfItsType) {
  const auto a = matrix(1, {0x3p-1074, 0});
  lascl(queue(), a, {.cfrom = 0x3p-1074, .cto = 0x5p1020});
  EXPECT_THAT(a.to_host(), ElementsAre(DoubleEq(0x5p1020), 0));
  lascl(queue(), a, {.cfrom = 0x5p1020, .cto = -0x7p-1074});
  EXPECT_THAT(a.to_host(), ElementsAre(-0x7p-1074, 0));
  const auto single = matrix<float>(1, {0x1p-149F});
  lascl(queue(), single, {.cfrom = 0x1p-149, .cto = 0x1p127});
  EXPECT_THAT(single.to_host(), ElementsAre(0x1p127F));
}

TEST_P(Blas, LinalgCombinesEntriesAndMayWriteOverEitherOperand) {
  const auto a = matrix(2, {6, 8, 1, -1}, 2);
  const auto b = matrix(2, {2, 4});
  EXPECT_THAT(linalg::add(queue(), a, b).to_host(), ElementsAre(8, 12, 3, 3));
  EXPECT_THAT(linalg::subtract(queue(), b, a).to_host(), ElementsAre(-4, -4, 1, 5));
  EXPECT_THAT(linalg::multiply(queue(), a, b).to_host(), ElementsAre(12, 32, 2, -4));
  EXPECT_THAT(linalg::divide(queue(), a, b).to_host(), ElementsAre(3, 2, 0.5, -0.25));
  EXPECT_THAT(linalg::axpby(queue(), 2, b, 0, matrix(2, {nan, nan})).to_host(), ElementsAre(4, 8));
  const Vector<float> halves = linalg::scale(queue(), 0.5, Vector<float>::Ones(queue(), 3, 2));
  EXPECT_THAT(halves.to_host(), Each(0.5));
  linalg::subtract_into(queue(), a, b, a);
  linalg::divide_into(queue(), b, a, a);
  linalg::scale_into(queue(), 4, a, a);
  EXPECT_THAT(a.to_host(), ElementsAre(2, 4, -8, DoubleEq(-3.2)));
  const auto huge = matrix<Z>(1, {{3e300, 4e300}});
  EXPECT_THAT(linalg::divide(queue(), huge, huge).to_host(), ElementsAre(1));
}

TEST_P(Blas, ActiveSizesAreClampedAndTheLeastCounts) {
  const auto sizes = [&](const std::vector<int32_t>& values) { return Buffer<int32_t>::from_host(queue(), values); };
  const auto rows = sizes({1, 0, -7, 99, 2});
  const auto depth = sizes({2, 2, 2, 1, 0});
  const auto ones = Matrix<double>::Ones(queue(), 2, 2, 5);
  const auto c = Matrix<double>::Ones(queue(), 2, 1, 5);
  gemm(queue(), ones.ragged(rows, {}), ones.slice(0, 0, 2, 1).ragged(depth, {}), c, {.beta = 10});
  EXPECT_THAT(c.to_host(), ElementsAre(12, 1, 1, 1, 1, 1, 11, 11, 10, 10));

  const Vector<double> norms(queue(), 1, 5);
  norm(queue(), ones.ragged(rows, depth), norms, {Norm::One});
  EXPECT_THAT(norms.to_host(), ElementsAre(1, 0, 0, 2, 0));
  const auto y = Vector<double>::Zeros(queue(), 2, 5);
  gemv(queue(), ones, Vector<double>::Ones(queue(), 2, 5).ragged(depth), y.ragged(rows));
  EXPECT_THAT(y.to_host(), ElementsAre(2, 0, 0, 0, 0, 0, 1, 1, 0, 0));

  const auto other = Matrix<double>::Ones(queue(), 2, 1, 5);
  EXPECT_THAT([&] { lascl(queue(), c.ragged(rows, {}), {.out = other.ragged(depth, {})}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("out has active sizes of its own")));
  if (!queue().device().is_gpu()) return;
  const std::vector<int32_t> on_host(5, 1);
  EXPECT_THAT([&] { lascl(queue(), c.ragged(on_host, {})); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("active sizes of A")));
}

INSTANTIATE_TEST_SUITE_P(, Blas, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
