// A GPU forms a function of a small Hermitian matrix in one kernel. These compare it with the CPU's separate steps in
// double precision.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "batchlas/batchlas.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using testing::ElementsAre;
using Wide = std::complex<double>;

template <class T>
std::vector<Wide> widened(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

class HermitianFunctions : public DeviceTest {
 protected:
  /// The items are one of the given scale, its negative, the first with a NaN, and another of that scale. The triangle
  /// that is not named holds other numbers.
  template <class T>
  std::vector<T> items(int64_t n, double scale, Uplo uplo) {
    std::vector entries = Matrix<T>::Random(host_, n, n, 4, {.positive_definite = true}).to_host();
    for (int64_t at = 0; at < std::ssize(entries); ++at) {
      const int64_t below = at % n - at / n % n;
      const double factor = (at / (n * n) == 1 ? -scale : scale) / static_cast<double>(n + 1);
      entries[at] = (uplo == Uplo::Lower ? below < 0 : below > 0) ? T(7) : entries[at] * static_cast<Real<T>>(factor);
    }
    entries[3 * n * n - 1] = std::numeric_limits<Real<T>>::quiet_NaN();
    return entries;
  }

  template <class T>
  void compare(int64_t n, Weight function, double power, double scale = 1) {
    SCOPED_TRACE(testing::Message() << "n=" << n << " bytes=" << sizeof(T) << " power=" << power << " scale=" << scale);
    const Uplo uplo = n % 2 == 0 ? Uplo::Lower : Uplo::Upper;
    const std::vector entries = items<T>(n, scale, uplo);
    const auto wide = Matrix<Wide>::from_host(host_, widened(entries), n, n, 4);
    const std::vector expected = linalg::hermitian_function(host_, wide, {function, power, uplo}).to_host();

    const auto a = Matrix<T>::from_host(queue(), entries, n, n, 4);
    const Buffer<int32_t> info(queue(), 4);
    linalg::hermitian_function_into<T>(queue(), a, a, {function, power, uplo, info});
    const bool takes_negatives = function == Weight::Exp || (function == Weight::Power && power == std::floor(power));
    EXPECT_THAT(info.to_host(), ElementsAre(0, takes_negatives ? 0 : n, -1, 0));
    const std::vector found = widened(a.to_host());
    for (int64_t at = 0; at < std::ssize(found); ++at) {
      const double size = std::abs(expected[at / (n * n) * n * n]) + (function == Weight::Log ? 1 : 0);
      const double tolerance = 30 * static_cast<double>(n) * std::numeric_limits<Real<T>>::epsilon() * size;
      ASSERT_EQ(std::isnan(found[at].real()), std::isnan(size)) << "entry " << at;
      if (!std::isnan(size)) {
        ASSERT_LE(std::abs(found[at] - expected[at]), tolerance) << "entry " << at;
      }
    }
  }

  template <class T>
  void compare_orders() {
    for (const int64_t n : {1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 25, 32}) {
      compare<T>(n, Weight::Power, n % 3 == 0 ? 0.5 : -0.5);
      compare<T>(n, std::array{Weight::Log, Weight::Exp, Weight::Power}.at(n % 3), 3);
    }
  }

 private:
  Queue host_{Device("cpu")};
};

TEST_P(HermitianFunctions, AreRightInPlaceAtEachOrder) {
  compare_orders<float>();
  compare_orders<double>();
  compare_orders<std::complex<float>>();
  compare_orders<Wide>();
}

TEST_P(HermitianFunctions, AreRightNearTheEndsOfTheRange) {
  for (const int64_t n : {3, 20}) {
    for (const double scale : {1e-36, 1e38}) {
      compare<float>(n, Weight::Power, -0.5, scale);
      compare<float>(n, Weight::Power, 0.25, scale);
      compare<float>(n, Weight::Log, 0, scale);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, HermitianFunctions, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
