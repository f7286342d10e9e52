// The cores that the system lets our threads use.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <filesystem>
#include <optional>

namespace batchlas::simd {

/// A set of cores. It is empty if the system would not tell, and then it moves no thread.
class Cores {
 public:
  /// The calling thread's affinity mask. If OpenMP binds threads, which narrows that mask, all of OpenMP's places.
  static Cores allowed();
  static Cores only(int core);

  int count() const { return count_; }
  Cores without(int core) const;
  void confine(pthread_t thread) const;
  bool operator==(const Cores& other) const { return CPU_EQUAL(&set_, &other.set_); }

 private:
  void add(int core);

  cpu_set_t set_{};
  int count_ = 0;
};

/// The cores' worth of time that the process's control groups grant it, rounded up, if they set a limit.
std::optional<int> core_quota(const std::filesystem::path& membership = "/proc/self/cgroup",
                              const std::filesystem::path& mount = "/sys/fs/cgroup");

}  // namespace batchlas::simd
