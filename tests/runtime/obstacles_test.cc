#include "runtime/obstacles.hh"

#include <gmock/gmock.h>

namespace batchlas::runtime {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(Obstacles, AnOldDriverIsNamedWithItsRemedy) {
  EXPECT_THAT(driver_obstacle(12040, 13000),
              AllOf(HasSubstr("for CUDA 12.4"), HasSubstr("with CUDA 13.0"), HasSubstr("update the driver")));
  EXPECT_EQ(driver_obstacle(13000, 13020), "");
  EXPECT_EQ(driver_obstacle(0, 13000), "");
}

TEST(Obstacles, AnOldCardIsNamedWithItsRemedy) {
  EXPECT_THAT(card_obstacle("Tesla T4", 75, 80), AllOf(HasSubstr("Tesla T4 is an sm_75"), HasSubstr("CUDAARCHS=75")));
  EXPECT_EQ(card_obstacle("A100", 80, 80), "");
  EXPECT_EQ(card_obstacle("RTX 5090", 120, 80), "");
}

}  // namespace
}  // namespace batchlas::runtime
