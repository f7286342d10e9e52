// The value-returning forms of geev.
#include <gmock/gmock.h>

#include "batchlas/linalg_eig.hh"
#include "batchlas/verify_general.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using Complex = std::complex<double>;

class Eig : public DeviceTest {};

TEST_P(Eig, GivesComplexPairsOfARealMatrixOnBothSides) {
  Queue host(Device("cpu"));
  const auto a = Matrix<double>::Random(queue(), 6, 6, 5);
  const Matrix<Complex> left(queue(), 6, 6, 5);
  const auto [w, v] = linalg::eig(queue(), a, {.left = left});
  EXPECT_TRUE(verify::passes(verify::general_eigenpairs(a.to(host), w.to(host), left.to(host), v.to(host))));
  EXPECT_FALSE(verify::passes(verify::general_eigenpairs(a.to(host), w.to(host), v.to(host), left.to(host))));
  EXPECT_THROW(linalg::eigvals(queue(), a, {.left = left}), std::invalid_argument);
}

TEST_P(Eig, WritesValuesAndNamesAFailedItem) {
  const auto a = Matrix<double>::from_host(queue(), std::vector<double>{0, 2, -2, 0, 1, NAN, 0, 1}, 2, 2, 2);
  const Vector<Complex> w(queue(), 2, 2);
  Buffer<int32_t> info(queue(), 2);
  linalg::eigvals_into(queue(), a, w, {.info = info});
  EXPECT_THAT(info.to_host(), testing::ElementsAre(0, -1));
  const std::vector<Complex> values = w.to_host();
  EXPECT_LT(std::abs(values[0] - Complex(0, 2)) + std::abs(values[1] - Complex(0, -2)), 1e-14);
  EXPECT_TRUE(std::isnan(values[2].real()));
}

TEST(GeneralEigenvalues, FailTheirCheckIfTheyOnlyKeepTheTraces) {
  // The roots of x⁴ − 1 and of x⁴ + 1 have the same sum, and the same sum of squares.
  std::array<double, 16> cycle{0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0};
  const double r = std::sqrt(0.5);
  std::array<Complex, 4> right{{{1, 0}, {0, 1}, {0, -1}, {-1, 0}}};
  std::array<Complex, 4> wrong{{{r, r}, {r, -r}, {-r, r}, {-r, -r}}};
  const auto passes = [&](std::array<Complex, 4>& w) {
    return verify::passes(verify::general_eigenvalues(AnyMatrix::packed(cycle.data(), DType::F64, 4, 4, 1),
                                                      AnyMatrix::packed(w.data(), DType::C128, 4, 1, 1)));
  };
  EXPECT_TRUE(passes(right));
  EXPECT_FALSE(passes(wrong));
}

INSTANTIATE_TEST_SUITE_P(, Eig, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
