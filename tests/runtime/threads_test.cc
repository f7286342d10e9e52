// The CPU's loops and their helper threads.
#include <gtest/gtest.h>
#include <omp.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <thread>
#include <vector>

#include "simd/cores.hh"
#include "simd/cpu.hh"
#include "simd/team.hh"

namespace batchlas::simd {
namespace {

using namespace std::chrono_literals;

bool comes_true(const auto& condition) {
  const auto end = std::chrono::steady_clock::now() + 30s;
  while (!condition() && std::chrono::steady_clock::now() < end) std::this_thread::sleep_for(100us);
  return condition();
}

/// Calls `body(worker)` on `count` threads at once.
void on_threads(int count, const std::function<void(int)>& body) {
  std::atomic<int> arrived = 0;
  for_each_index(count, count, [&](int64_t /*index*/, int worker) {
    ++arrived;
    ASSERT_TRUE(comes_true([&] { return arrived == count; }));
    body(worker);
  });
}

void expect_each_step_once(int64_t steps, int64_t cycles) {
  std::vector<int> visits(steps);
  const int workers = threads_for(steps, cycles);
  std::vector<int64_t> taken(workers);
  share_steps(steps, cycles, workers, [&](int64_t begin, int64_t end, int worker) {
    taken.at(worker) += end - begin;
    for (int64_t step = begin; step < end; ++step) ++visits.at(step);
  });
  EXPECT_EQ(visits, std::vector<int>(steps, 1));
}

class Threads : public testing::Test {
 protected:
  void SetUp() override {
    omp_set_num_threads(5);
    if (Cores::allowed().count() < 2 || thread_count() != 5) GTEST_SKIP() << "it needs several cores";
  }
  void TearDown() override { omp_set_num_threads(threads_); }

 private:
  int threads_ = omp_get_max_threads();
};

TEST_F(Threads, EachStepRunsOnce) {
  for (const int64_t steps : {0, 1, 2, 3, 5, 6, 79, 1000, 4099}) {
    for (const int64_t cycles : {0LL, 100LL, 20'000LL, 1LL << 62}) expect_each_step_once(steps, cycles);
  }
}

TEST_F(Threads, SeveralCallersAndNestedLoopsShareThePool) {
  std::vector<std::jthread> callers;
  callers.reserve(3);
  for (int caller = 0; caller < 3; ++caller) {
    callers.emplace_back([] {
      omp_set_num_threads(5);
      for (int round = 0; round < 100; ++round)
        for_each_index(2, 2, [&](int64_t /*index*/, int /*worker*/) { expect_each_step_once(500 + round, 1000); });
    });
  }
}

TEST_F(Threads, NestedLoopsGetTheThreadsThatAreLeft) {
  on_threads(5, [](int /*worker*/) { EXPECT_EQ(thread_count(), 1); });
  on_threads(2, [](int /*worker*/) {
    EXPECT_EQ(thread_count(), 2);
    on_threads(2, [](int /*worker*/) { EXPECT_EQ(thread_count(), 1); });
  });
  EXPECT_EQ(thread_count(), 5);
}

TEST_F(Threads, AHelpersExceptionReachesTheCaller) {
  const auto fail = [](int worker) {
    if (worker == 2) throw std::range_error("helper");
  };
  EXPECT_THROW(on_threads(3, fail), std::range_error);
  expect_each_step_once(1000, 1000);
}

TEST_F(Threads, EveryThreadRoundsToNearest) {
  std::fesetround(FE_UPWARD);
  on_threads(5, [](int /*worker*/) { EXPECT_EQ(std::fegetround(), FE_TONEAREST); });
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST_F(Threads, HelpersKeepToTheCallersCores) {
  const Cores all = Cores::allowed();
  if (omp_get_num_places() > 0) GTEST_SKIP() << "OpenMP binds the threads";
  on_threads(5, [](int /*worker*/) {});
  const Cores fewer = all.count() > 2 ? all.without(sched_getcpu()) : Cores::only(sched_getcpu());
  fewer.confine(pthread_self());
  const auto expect_inside = [&](int64_t /*index*/, int /*worker*/) {
    std::this_thread::sleep_for(200us);
    EXPECT_EQ(fewer.without(sched_getcpu()).count(), fewer.count() - 1);
  };
  for_each_index(100, 5, expect_inside);
  all.confine(pthread_self());
}

// ThreadSanitizer holds a signal back until its thread calls the C library, which a sleeping helper does not.
#ifndef __SANITIZE_THREAD__
TEST_F(Threads, ACallerDoesNotWaitForHelpersThatCannotRun) {
  static std::atomic<int> frozen;
  static sem_t thaw;
  sem_init(&thaw, 0, 0);
  const auto old = std::signal(SIGUSR1, [](int /*signal*/) {
    ++frozen;
    while (sem_wait(&thaw) != 0) {
    }
    --frozen;
  });
  std::vector<pthread_t> threads(5);
  on_threads(5, [&](int worker) { threads[worker] = pthread_self(); });
  for (int worker = 1; worker < 5; ++worker) pthread_kill(threads[worker], SIGUSR1);
  ASSERT_TRUE(comes_true([] { return frozen == 4; }));
  expect_each_step_once(1000, 100'000);
  for (int worker = 1; worker < 5; ++worker) sem_post(&thaw);
  EXPECT_TRUE(comes_true([] { return frozen == 0; }));
  std::signal(SIGUSR1, old);
}
#endif

TEST_F(Threads, AHelperThatStallsIsLentTheCallersCore) {
  const auto time_run = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_nsec;
  };
  if (const auto before = time_run(); time_run() == before) GTEST_SKIP() << "threads' clocks are coarse";
  if (omp_get_num_places() > 0) GTEST_SKIP() << "OpenMP binds the threads";
  std::atomic<int> callers_core = -1;
  const Cores all = Cores::allowed();
  on_threads(2, [&](int worker) {
    if (worker == 0) {
      Cores::only(callers_core = sched_getcpu()).confine(pthread_self());
    } else {
      EXPECT_TRUE(comes_true([&] { return Cores::allowed() == Cores::only(callers_core); }));
    }
  });
  all.confine(pthread_self());
}

TEST(Cores, TheQuotaIsTheLeastOfAGroupAndItsAncestors) {
  const std::filesystem::path root = testing::TempDir() + "batchlas_groups_" + std::to_string(getpid());
  const auto write = [&](const std::filesystem::path& file, const char* text) {
    create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  const auto quota = [&](const char* membership) {
    write("membership", membership);
    return core_quota(root / "membership", root);
  };
  write("a/cpu.max", "250000 100000\n");
  write("a/b/cpu.max", "800000 100000\n");
  write("c/cpu.max", "max 100000\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("cpu/cpu.cfs_quota_us", "-1\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota("0::/a/b\n"), 3);
  EXPECT_EQ(quota("0::/c\n"), std::nullopt);
  EXPECT_EQ(quota("3:cpuset:/a\n2:cpu,cpuacct:/docker/unseen\n"), 2);
  EXPECT_EQ(quota("1:cpu:/\n0::/\n"), std::nullopt);
  EXPECT_EQ(quota(""), std::nullopt);
  remove_all(root);
}

}  // namespace
}  // namespace batchlas::simd
