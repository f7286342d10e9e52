#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "batchlas/buffer.hh"
#include "batchlas/errors.hh"
#include "gpu/probes.hh"
#include "runtime/queue_state.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr gpu::Grid grid{.blocks = 3, .threads = 128, .shared_bytes = 128 * sizeof(double)};
constexpr int total = grid.blocks * grid.threads;

std::vector<TestDevice> emulators() {
  std::vector<TestDevice> devices = test_devices();
  std::erase_if(devices, [](const TestDevice& device) { return !device.name.starts_with("emulator"); });
  return devices;
}

double expected(Collective collective, int lanes, int thread) {
  const int first = thread / lanes * lanes;
  const int last = first + lanes - 1;
  if (collective == Collective::Broadcast || collective == Collective::Max) return 3 * last + 1;
  if (collective == Collective::Exchange) return 3 * (first + last - thread) + 1;
  double sum = 0;
  for (int other = first; other <= last; ++other) {
    sum += collective == Collective::Ballot ? std::ldexp(other % 3 == 0 ? 1 : 0, other - first) : 3 * other + 1;
  }
  return sum;
}

class Port : public DeviceTest {
 protected:
  gpu::Stream stream() { return {queue().state().driver->launch_handle(), queue().device().state().limits}; }

  bool reverses(Flaw flaw) {
    std::vector<double> values(total);
    std::iota(values.begin(), values.end(), 1);
    const auto in = Buffer<double>::from_host(queue(), values);
    const Buffer<double> out(queue(), total);
    EXPECT_EQ(launch_reversal(stream(), grid, flaw, in.data(), out.data()), nullptr);
    for (auto block = values.begin(); block != values.end(); block += grid.threads) {
      std::reverse(block, block + grid.threads);
    }
    return out.to_host() == values;
  }

  bool rotates(Meeting meeting, bool meets) {
    const Buffer<double> out(queue(), 2 * total);
    const auto progress = Buffer<int32_t>::from_host(queue(), std::vector<int32_t>(32, 1000));
    EXPECT_EQ(launch_ring(stream(), grid, meeting, meets, out.data(), progress.data()), nullptr);
    const std::vector<double> values = out.to_host();
    const int ring = meeting == Meeting::Gate ? grid.threads : total;
    const int step = meeting == Meeting::Gate ? 32 : grid.threads;
    for (int i = 0; i < total; ++i) {
      const int origin = i / ring * ring + (i + ring_steps * step) % ring;
      if (values[i] != origin) return false;
    }
    return true;
  }

  bool offers(Meeting meeting) {
    return launch_ring({stream().native, stream().limits, true}, grid, meeting, true, nullptr, nullptr) == nullptr;
  }
};

TEST_P(Port, TeamsOfEverySizeCommunicate) {
  const Buffer<double> out(queue(), total);
  for (const Collective collective : {Collective::Broadcast, Collective::Exchange, Collective::Sum,
                                      Collective::SumAtRunTime, Collective::Max, Collective::Ballot}) {
    for (const int lanes : {1, 2, 4, 8, 16, 32}) {
      ASSERT_EQ(launch_collective(stream(), grid, collective, lanes, out.data()), nullptr);
      std::vector<double> wanted(total);
      for (int i = 0; i < total; ++i) wanted[i] = expected(collective, lanes, i % grid.threads);
      EXPECT_EQ(out.to_host(), wanted) << "collective " << static_cast<int>(collective) << ", lanes " << lanes;
    }
  }
}

TEST_P(Port, CopiesReachEveryThreadOfTheBlock) { EXPECT_TRUE(reverses(Flaw::None)); }

TEST_P(Port, ThreadsAndBlocksWaitForEachOther) {
  for (const Meeting meeting : {Meeting::Gate, Meeting::Crew, Meeting::Cluster}) {
    if (!offers(meeting)) GTEST_SKIP() << "The device lacks gates, crews or clusters.";
    EXPECT_TRUE(rotates(meeting, true)) << static_cast<int>(meeting);
  }
}

TEST_P(Port, InversesAreRightToTheLastPlaces) {
  for (const bool single : {true, false}) {
    std::mt19937 random(1);
    std::uniform_real_distribution<double> exponent(single ? -120 : -1000, single ? 120 : 1000);
    std::vector<double> pairs(2 * total);
    for (double& value : pairs) value = std::exp2(exponent(random));
    if (single) std::ranges::transform(pairs, pairs.begin(), [](double value) { return static_cast<float>(value); });
    const auto buffer = Buffer<double>::from_host(queue(), pairs);
    ASSERT_EQ(launch_inverses(stream(), grid, single, buffer.data()), nullptr);
    const std::vector<double> inverses = buffer.to_host();
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const long double argument = i % 2 == 0 ? pairs[i] : std::sqrt(static_cast<long double>(pairs[i]));
      EXPECT_LE(std::abs(inverses[i] * argument - 1), single ? 0x1p-23 : 0x1p-52) << pairs[i];
    }
  }
}

TEST_P(Port, RefusesBlocksBeyondTheLimitsAndRunsThoseAtThem) {
  const int most_bytes = stream().limits.shared_bytes;
  const auto buffer = Buffer<double>::from_host(queue(), std::vector<double>(512, 1));
  const auto refusal = [&](int threads, int bytes) {
    return launch_reversal(stream(), {1, threads, bytes}, Flaw::None, buffer.data(), buffer.data() + 256);
  };
  EXPECT_EQ(refusal(256, most_bytes), nullptr);
  EXPECT_THAT(refusal(257, most_bytes), HasSubstr("threads"));
  EXPECT_THAT(refusal(256, most_bytes + 1), HasSubstr("shared memory"));
  queue().wait();
}

INSTANTIATE_TEST_SUITE_P(, Port, testing::ValuesIn(kernel_devices()), testing::PrintToStringParamName());

using Emulator = Port;

TEST_P(Emulator, GivesAWrongAnswerWithoutABarrierOrAWait) {
  EXPECT_FALSE(reverses(Flaw::NoBarrier));
  EXPECT_FALSE(reverses(Flaw::NoWait));
  for (const Meeting meeting : {Meeting::Gate, Meeting::Crew, Meeting::Cluster}) EXPECT_FALSE(rotates(meeting, false));
}

TEST_P(Emulator, ReportsFaultsAndRunsOnAfterThem) {
  const std::pair<Flaw, const char*> faults[] = {{Flaw::TwoBarriers, "wait at different ones"},
                                                 {Flaw::EarlyReturn, "never reach"},
                                                 {Flaw::WriteBeyond, "outside shared memory"},
                                                 {Flaw::MisalignedCopy, "misaligned"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { reverses(fault.first); }, ThrowsMessage<DeviceError>(HasSubstr(fault.second)));
  }
  EXPECT_TRUE(reverses(Flaw::None));
}

INSTANTIATE_TEST_SUITE_P(, Emulator, testing::ValuesIn(emulators()), testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Emulator);

}  // namespace
}  // namespace batchlas::test
