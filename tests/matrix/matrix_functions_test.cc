// The typed forms of expm, sqrtm, logm and the matrix equations.
#include <gmock/gmock.h>

#include "batchlas/batchlas.hh"
#include "batchlas/verify_functions.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using Complex = std::complex<double>;
using testing::ElementsAre;

class MatrixFunctions : public DeviceTest {
 protected:
  template <class T>
  Matrix<T> host(const Matrix<T>& a) {
    return Matrix<T>::from_host(cpu_, a.to_host(), a.rows(), a.cols(), a.batch());
  }

 private:
  Queue cpu_{Device("cpu")};
};

TEST_P(MatrixFunctions, InvertEachOther) {
  for (const int64_t n : {3, 19}) {
    const auto a = linalg::scale(queue(), 0.4, Matrix<double>::Random(queue(), n, n, 2));
    const auto exponential = linalg::expm(queue(), a);
    EXPECT_TRUE(verify::passes(verify::exponential(host(a), host(exponential))));
    EXPECT_TRUE(verify::passes(verify::exponential(host(linalg::logm(queue(), exponential)), host(exponential))));
    const auto half = linalg::scale(queue(), 0.5, a);
    EXPECT_TRUE(verify::passes(verify::exponential(host(half), host(linalg::sqrtm(queue(), exponential)))));
    EXPECT_FALSE(verify::passes(verify::exponential(host(half), host(exponential))));
  }
}

TEST_P(MatrixFunctions, OfANegativeEigenvalueNeedAComplexResult) {
  const auto a = Matrix<double>::from_host(queue(), std::vector<double>{4, -4, 0}, 1, 1, 3);
  Buffer<int32_t> info(queue(), 3);
  EXPECT_THAT(linalg::sqrtm(queue(), a, {.info = info}).to_host(), ElementsAre(2, testing::IsNan(), 0));
  EXPECT_THAT(info.to_host(), ElementsAre(0, 2, 0));
  Matrix<Complex> result(queue(), 1, 1, 3);
  linalg::sqrtm_into(queue(), a, result, {.info = info});
  EXPECT_THAT(result.to_host(), ElementsAre(Complex(2), Complex(0, 2), Complex(0)));
  linalg::logm_into(queue(), a, result, {.info = info});
  EXPECT_THAT(info.to_host(), ElementsAre(0, 0, 1));
}

TEST_P(MatrixFunctions, SolveTheirEquations) {
  const auto a = Matrix<Complex>::Random(queue(), 7, 7, 2);
  const auto b = Matrix<Complex>::Random(queue(), 3, 3, 2);
  const auto c = Matrix<Complex>::Random(queue(), 7, 3, 2);
  const auto q = linalg::matmul(queue(), c, c, {.transB = Transpose::ConjTrans});
  const auto x = linalg::solve_sylvester(queue(), a, b, c);
  EXPECT_TRUE(verify::passes(verify::sylvester(host(a), host(b), host(c), host(x))));
  const auto y = linalg::solve_continuous_lyapunov(queue(), a, q);
  EXPECT_TRUE(verify::passes(verify::sylvester(host(a), host(a), host(q), host(y), {.transB = Transpose::ConjTrans})));
  EXPECT_FALSE(verify::passes(verify::sylvester(host(a), host(a), host(q), host(y))));
  const auto z = linalg::scale(queue(), -1.0, linalg::solve_discrete_lyapunov(queue(), a, q));
  EXPECT_TRUE(verify::passes(verify::sylvester(host(a), host(a), host(q), host(z),
                                               {.transB = Transpose::ConjTrans, .sign = -1, .discrete = true})));
}

INSTANTIATE_TEST_SUITE_P(, MatrixFunctions, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
