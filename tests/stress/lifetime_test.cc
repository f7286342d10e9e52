// Many threads, objects that die while their work is queued, and a process that exits in the middle of it.
#include <gmock/gmock.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <future>
#include <latch>
#include <thread>

#include "batchlas/batchlas.hh"
#include "cases/instance.hh"
#include "support/devices.hh"

namespace batchlas::test {
namespace {

using testing::Each;
using testing::ExitedWithCode;

class Lifetimes : public DeviceTest {};

// The settings are read again all the while, so the threads also race to load each table.
TEST_P(Lifetimes, OfManyQueuesOnManyThreads) {
  constexpr int threads = 8;
  std::latch start(threads);
  const auto work = [&, device = queue().device()](int thread) {
    std::string failures;
    start.arrive_and_wait();
    for (std::size_t turn = thread % 4; turn < cases::all().size(); turn += 4) {
      const int64_t n = std::array{3, 9, 20, 34}[(thread + turn / 4) % (GetParam().stands_in() ? 3 : 4)];
      const cases::Problem problem(cases::all()[turn], cases::scalar_types[(thread + turn / 8) % 4], n,
                                   GetParam().stands_in() ? 2 : 70);
      cases::Instance instance(Queue(device), problem);
      instance.run();
      if (const cases::Check check = instance.check(4); !check.passed())
        failures += problem.describe() + ": " + check.failure + '\n';
      if (thread == 0 && turn % 16 == 0) reload_settings();
    }
    return failures;
  };
  std::vector<std::future<std::string>> results(threads);
  for (int thread = 0; thread < threads; ++thread) results[thread] = std::async(std::launch::async, work, thread);
  for (auto& result : results) EXPECT_EQ(result.get(), "");
}

TEST_P(Lifetimes, OfOperandsAndTheirQueueMayEndBeforeTheWork) {
  const int64_t batch = GetParam().stands_in() ? 1 : 256;
  const Vector<float> values(queue(), 40, batch);
  const Event done = [&] {
    Queue brief(queue().device());
    const ScopedPin takes_scratch("syev", "blocked");
    const Matrix<float> a(brief, 40, 40, batch, Allocation::Release::InStreamOrder);
    copy(brief, Matrix<float>::Identity(brief, 40, batch), a);
    return syev(brief, a, values);
  }();
  // Memory that was freed too soon would now be used again.
  const auto other = Matrix<float>::Ones(queue(), 40, 40, 4 * batch);
  queue().wait_for(done);
  EXPECT_THAT(values.to_host(), Each(1));
}

TEST_P(Lifetimes, OfQueuesMayEndOnAnotherThread) {
  auto [values, done] = std::async(std::launch::async, [device = queue().device()] {
                          Queue own(device);
                          auto found = linalg::eigvalsh(own, Matrix<double>::Identity(own, 9, 3));
                          return std::pair(std::move(found), own.record());
                        }).get();
  done.wait();
  EXPECT_THAT(values.to_host(), Each(1));
}

INSTANTIATE_TEST_SUITE_P(, Lifetimes, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

/// These start the program again, as a forked child has none of its threads and no GPU.
class Exits : public DeviceTest {
 protected:
  Exits() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

[[noreturn]] void exit_with_work_queued(const Device& device, int64_t batch) {
  static Queue queue(device);
  static const auto a = Matrix<float>::Random(queue, 24, 24, batch, {.hermitian = true});
  static const Vector<float> w(queue, 24, batch);
  static const ScopedPin takes_scratch("syev", "blocked");
  static const Event last = syev(queue, a, w);
  std::exit(0);
}

TEST_P(Exits, WithWorkQueued) {
  EXPECT_EXIT(exit_with_work_queued(queue().device(), GetParam().stands_in() ? 1 : 4096), ExitedWithCode(0), "");
}

INSTANTIATE_TEST_SUITE_P(, Exits, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

/// Ends the process unless some ops, one of which has not been called before, work on the CPU. They are too small to
/// need OpenMP, as LLVM's cannot be entered after its own destructor.
void use_the_library(bool late) {
  Queue queue(Device("cpu"), {.reproducible = true});
  const ScopedPin pin("potrf", "lanes");
  const auto a = Matrix<double>::from_host(queue, std::vector{1.0, 0.0, 0.0, 4.0}, 2, 2, 1);
  if (linalg::cholesky(queue, a).to_host().back() != 2) _exit(1);
  if (late && linalg::inv(queue, a).to_host().back() != 0.25) _exit(1);
}

/// The C library flushes its streams last of all, so this calls ops after every destructor has run: on the thread that
/// exits, and on one that was already calling them.
[[noreturn]] void exit_while_calling() {
  static std::atomic<int> rounds = 0;
  use_the_library(false);
  std::thread([] {
    for (;; ++rounds) use_the_library(false);
  }).detach();
  const auto flush = [](void*, const char*, std::size_t) -> ssize_t {
    use_the_library(true);
    for (const int seen = rounds; rounds < seen + 2;) std::this_thread::yield();
    _exit(0);
  };
  std::fputc(' ', fopencookie(nullptr, "w", {nullptr, flush, nullptr, nullptr}));
  std::exit(2);
}

TEST(Exit, LeavesTheLibraryWholeForOtherThreadsAndLateDestructors) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_while_calling(), ExitedWithCode(0), "");
}

}  // namespace
}  // namespace batchlas::test
