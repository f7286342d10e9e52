// The Schur and Hessenberg forms of linalg.
#include <gtest/gtest.h>

#include <algorithm>

#include "batchlas/linalg.hh"

#include "support/devices.hh"

namespace batchlas::test {
namespace {

using Complex = std::complex<double>;

class SchurForms : public DeviceTest {
 protected:
  /// Whether A = Z T Zᴴ.
  template <class T>
  bool is_similar(const Matrix<T>& a, const Matrix<T>& t, const Matrix<T>& z) {
    const auto left = linalg::matmul(queue(), a, z).to_host();
    const auto right = linalg::matmul(queue(), z, t).to_host();
    return std::ranges::equal(left, right, [](T x, T y) { return std::abs(x - y) < 1e-13; });
  }
};

TEST_P(SchurForms, AreRealOrComplexAndSorted) {
  const std::vector<double> entries{3, 0, 1, 2, -1, 2, 0, -2, -1};
  const auto a = Matrix<double>::from_host(queue(), entries, 3, 3, 1);
  const auto [t, z, count] = linalg::schur(queue(), a, {.sort = Sort::LeftHalfPlane});
  EXPECT_TRUE(is_similar(a, t, z));
  EXPECT_EQ(count.to_host(), std::vector<int32_t>{2});
  EXPECT_NE(t.to_host()[1], 0);
  EXPECT_GT(t.to_host()[8], 2);

  const auto wide = Matrix<Complex>::from_host(queue(), std::vector<Complex>(entries.begin(), entries.end()), 3, 3, 1);
  const auto complex = linalg::complex_schur(queue(), a);
  EXPECT_TRUE(is_similar(wide, complex.t, complex.z));
  EXPECT_EQ(complex.t.to_host()[1], Complex());
  EXPECT_EQ(complex.t.to_host()[5], Complex());

  Matrix<Complex> form(queue(), 3, 3, 1);
  Matrix<Complex> vectors(queue(), 3, 3, 1);
  linalg::schur_into(queue(), a, form, vectors);
  EXPECT_EQ(form.to_host(), complex.t.to_host());
  EXPECT_EQ(vectors.to_host(), complex.z.to_host());
}

TEST_P(SchurForms, HessenbergsComesWithItsBasisOrAlone) {
  const auto a = Matrix<Complex>::Random(queue(), 5, 5, 2);
  const auto [h, q] = linalg::hessenberg(queue(), a);
  EXPECT_TRUE(is_similar(a, h, q));
  EXPECT_EQ(h.to_host()[2], Complex());
  Matrix<Complex> alone(queue(), 5, 5, 2);
  linalg::hessenberg_into(queue(), a, alone);
  EXPECT_EQ(alone.to_host(), h.to_host());
}

INSTANTIATE_TEST_SUITE_P(, SchurForms, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
