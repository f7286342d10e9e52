// Devices, queues, events, memory and the arena.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <future>

#include "batchlas/batchlas.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

bool is_aligned(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer) % 256 == 0; }

TEST(Devices, AreFoundByTheirOwnNames) {
  const auto devices = Device::list();
  EXPECT_EQ(devices.front(), Device(" CPU "));
  for (const Device& device : devices) {
    EXPECT_EQ(Device(device.name()), device);
    EXPECT_GT(device.memory_bytes(), 0);
    EXPECT_GT(device.compute_units(), 0);
    EXPECT_THAT(device.description(), HasSubstr(device.architecture()));
  }
}

TEST(Devices, DefaultToRealHardware) {
  const auto devices = Device::list();
  const bool has_card =
      devices.size() > 1 && devices[1].architecture() != "emulator" && devices[1].architecture() != "sycl_cpu";
  EXPECT_EQ(Device::default_device(), devices[has_card ? 1 : 0]);
  EXPECT_EQ(Queue().device(), Device::default_device());
}

TEST(Devices, AreListedWhenANameIsWrong) {
  for (const char* name : {"", "tpu", "cpu:1", "cuda:99", "gpu:-1", "gpu:x"}) {
    EXPECT_THAT([&] { return Device(name); }, ThrowsMessage<std::invalid_argument>(HasSubstr("the devices are cpu")));
  }
}

// NOLINTBEGIN(bugprone-use-after-move,performance-move-const-arg)
TEST(HostQueue, AndItsLeaseStayUsableWhenMovedFrom) {
  Queue first(Device("cpu"));
  WorkspaceLease lease = first.workspace(100);
  {
    const Queue second = std::move(first);
    const WorkspaceLease taken = std::move(lease);
  }
  EXPECT_THAT(Vector<float>::Ones(first, 2).to_host(), ElementsAre(1, 1));
  EXPECT_NE(first.workspace(100).data(), lease.data());
}
// NOLINTEND(bugprone-use-after-move,performance-move-const-arg)

TEST(HostQueue, RoundsToNearestAndLeavesTheCallersModeAlone) {
  Queue queue(Device("cpu"));
  const auto a = Matrix<float>::Random(queue, 8, 8, 5000);
  const auto expected = linalg::matmul(queue, a, a).to_host();
  std::fesetround(FE_UPWARD);
  const auto found = linalg::matmul(queue, a, a).to_host();
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(mode, FE_UPWARD);
  EXPECT_TRUE(found == expected);
}

TEST(HostQueue, TakesNoStream) {
  int stream = 0;
  EXPECT_THROW(Queue(Device("cpu"), &stream), std::invalid_argument);
  EXPECT_EQ(Queue(Device("cpu")).native_handle(), nullptr);
}

TEST(HostQueue, WorksInAForkedChild) {
  const Queue queue(Device("cpu"));
  const auto a = Matrix<float>::Ones(queue, 64, 64, 256);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(a.astype<double>()(63, 63, 255) == 1 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

class Queues : public DeviceTest {};

TEST_P(Queues, RunInOrder) {
  const auto a = Buffer<int32_t>::from_host(queue(), std::vector{1, 2, 3, 4});
  const Buffer<int32_t> b(queue(), 4);
  queue().zero_bytes(a.data() + 1, 8);
  queue().copy_bytes(b.data(), a.data(), 16);
  queue().zero_bytes(a.data(), 16);
  EXPECT_THAT(b.to_host(), ElementsAre(1, 0, 0, 4));
  EXPECT_TRUE(is_aligned(a.data()));
}

TEST_P(Queues, WaitForOneAnothersEvents) {
  Queue other(queue().device());
  const auto ones = Vector<float>::Ones(queue(), 1 << 14);
  const auto middle = Vector<float>::Zeros(queue(), 1 << 14);
  const Vector<float> last(other, 1 << 14);
  const Event event = copy(queue(), ones, middle);
  other.wait_for(event);
  other.wait_for(Event());
  copy(other, middle, last).wait();
  EXPECT_TRUE(event.ready());
  EXPECT_TRUE(Event().ready());
  EXPECT_THAT(last.to_host(), Each(1));
}

TEST_P(Queues, LeaveEventsThatOutliveThem) {
  const Event event = Queue(queue().device()).record();
  event.wait();
  EXPECT_TRUE(event.ready());
}

TEST_P(Queues, KnowWhichMemoryTheyReach) {
  std::vector<float> on_host(4);
  const auto on_device = Vector<float>::Zeros(queue(), 4);
  const bool is_gpu = queue().device().is_gpu();
  EXPECT_TRUE(queue().is_device_accessible(on_device.data() + 3));
  EXPECT_FALSE(queue().is_device_accessible(nullptr));
  EXPECT_EQ(queue().is_device_accessible(on_host.data()), !is_gpu);
  if (!is_gpu) return;
  Queue host(Device("cpu"));
  const VectorView<float> view(on_host.data(), 4);
  const auto unreachable = ThrowsMessage<std::invalid_argument>(HasSubstr("cannot reach"));
  EXPECT_THAT([&] { copy(queue(), view, on_device); }, unreachable);
  EXPECT_THAT([&] { copy(host, on_device, view); }, unreachable);
}

TEST_P(Queues, SurviveRunningOutOfMemory) {
  const auto names_the_bytes = ThrowsMessage<std::bad_alloc>(HasSubstr("1125899906842624 bytes"));
  EXPECT_THAT([&] { return Buffer<std::byte>(queue(), int64_t{1} << 50); }, names_the_bytes);
  EXPECT_THAT([&] { queue().workspace(std::size_t{1} << 50); }, names_the_bytes);
  EXPECT_THAT(Vector<float>::Ones(queue(), 2).to_host(), ElementsAre(1, 1));
  EXPECT_EQ(queue().workspace(8).size(), 8);
}

TEST_P(Queues, AreIndependentAcrossThreads) {
  const auto work = [device = queue().device()](uint64_t seed) {
    Queue own(device);
    auto a = Matrix<double>::Random(own, 5, 5, 9, {.seed = seed});
    for (int round = 0; round < 20; ++round) {
      const WorkspaceLease lease = own.workspace(64 << (round % 8));
      a = to_column_major(own, to_row_major(own, a), 5, 5, 9);
    }
    return linalg::eigvalsh(own, a).to_host();
  };
  std::vector<std::future<std::vector<double>>> results(4);
  for (std::size_t seed = 0; seed < results.size(); ++seed) results[seed] = std::async(std::launch::async, work, seed);
  for (std::size_t seed = 0; seed < results.size(); ++seed) EXPECT_EQ(results[seed].get(), work(seed));
}

class Arena : public DeviceTest {};

TEST_P(Arena, ReusesWhatComesBack) {
  EXPECT_TRUE(queue().workspace(0).empty());
  EXPECT_EQ(queue().workspace_capacity(), 0);
  const std::byte* first = queue().workspace(1000).data();
  EXPECT_TRUE(is_aligned(first));
  EXPECT_EQ(queue().workspace(10).data(), first);
  EXPECT_EQ(queue().workspace_capacity(), 1000);
  queue().workspace(5000);
  EXPECT_EQ(Queue(queue()).workspace_capacity(), 5000);
  queue().trim_workspace();
  EXPECT_EQ(queue().workspace_capacity(), 0);
}

TEST_P(Arena, KeepsWhatIsLent) {
  WorkspaceLease lease = queue().workspace(100);
  const WorkspaceLease second_copy = lease;
  lease = {};
  EXPECT_NE(queue().workspace(100).data(), second_copy.data());
  queue().trim_workspace();
  EXPECT_EQ(queue().workspace_capacity(), 100);
  EXPECT_TRUE(queue().is_device_accessible(second_copy.data()));
}

TEST_P(Arena, LendsBeyondTheLifeOfItsQueue) {
  const WorkspaceLease lease = [&] {
    const Queue brief(queue().device());
    WorkspaceLease lent = brief.workspace(64);
    brief.wait();
    return lent;
  }();
  EXPECT_TRUE(queue().is_device_accessible(lease.data()));
}

INSTANTIATE_TEST_SUITE_P(, Queues, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Arena, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
