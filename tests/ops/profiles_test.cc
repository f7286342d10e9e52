// Every op within the limits of other makers' devices, on the emulator.
#include <gmock/gmock.h>

#include "batchlas/errors.hh"
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

class Profiles : public OpTest {};

TEST_P(Profiles, LeaveEveryCallARoute) {
  const auto lacks_type = [&](DType type) { return real_type(type) == DType::F64 && !queue().device().has_fp64(); };
  if (lacks_type(dtype())) {
    Trial trial(rig(), problem(3), usual_items(problem(3)));
    EXPECT_THAT([&] { op().bind(trial.problem(), trial.on_device()).run(queue(), {}); },
                testing::ThrowsMessage<NoRouteError>(testing::HasSubstr("no FP64; use a CPU queue")));
    return;
  }
  // Sizing walks the whole route, nested ops included, and runs nothing.
  for (const int64_t n : {1, 4, 16, 32, 33, 48, 64, 65, 96, 128, 176, 257, 512, 2048}) {
    if (n > largest_order && !op().any_order) break;
    const cases::Problem sized(op(), dtype(), n, 3, variant(n));
    if (std::ranges::any_of(cases::Operands(sized), lacks_type, &cases::Operand::dtype)) continue;
    EXPECT_NO_THROW(op().bind(sized, cases::Operands(sized)).buffer_size(queue())) << sized.settings() << " n=" << n;
  }
  for (const int64_t n : {3, 12, takes(0, 2) ? 33 : 64}) {
    const cases::Problem small(op(), dtype(), n, n > 32 ? 1 : 5);
    expect(Trial(rig(), small, random_items(small, 2)).run(nullptr).failure);
  }
}

std::vector<TestDevice> profiles() {
  std::vector<TestDevice> all = with_profile({}, "like_amd", "width=64,shared=65536");
  all = with_profile(all, "like_intel", "narrow=1,shared=65536,threads=512,cluster=1");
  all = with_profile(all, "like_geforce", "shared=101376,cluster=1");
  return with_profile(all, "like_apple", "shared=32768,fp64=0");
}

INSTANTIATE_TEST_SUITE_P(, Profiles, testing::ValuesIn(targets(profiles())), testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Profiles);

}  // namespace
}  // namespace batchlas::test
