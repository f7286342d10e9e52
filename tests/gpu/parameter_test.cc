#include "batchlas/gpu/parameter.hh"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace batchlas::gpu {
namespace {

using Single = std::numeric_limits<float>;

TEST(Parameter, KeepsTheDoubleAndTheFloatsBesideIt) {
  const Parameter tenth = 0.1;
  EXPECT_EQ(tenth.as<double>(), 0.1);
  EXPECT_EQ(tenth.rounded_down<double>(), 0.1);
  EXPECT_EQ(tenth.as<float>(), 0.1F);
  EXPECT_EQ(tenth.rounded_down<float>(), std::nextafter(0.1F, 0.0F));
  EXPECT_EQ(Parameter(-0.1).rounded_down<float>(), -0.1F);
  EXPECT_EQ(Parameter(0.5).rounded_down<float>(), 0.5F);
}

TEST(Parameter, IsRightBeyondTheRangeOfFloats) {
  EXPECT_EQ(Parameter(1e300).rounded_down<float>(), Single::max());
  EXPECT_EQ(Parameter(-1e-300).rounded_down<float>(), -Single::denorm_min());
  EXPECT_FALSE(Parameter(1e-300).is_zero());
  EXPECT_TRUE(Parameter(-0.0).is_zero());
  EXPECT_TRUE(Parameter().is_zero());
  EXPECT_TRUE(std::isnan(Parameter(Single::quiet_NaN()).rounded_down<float>()));
}

}  // namespace
}  // namespace batchlas::gpu
