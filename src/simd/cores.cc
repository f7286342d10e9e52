#include "simd/cores.hh"

#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

namespace batchlas::simd {
namespace {

/// Version 2 of control groups keeps both numbers in one file. No limit reads "max" there, and -1 in version 1.
std::optional<int> quota_of(const std::filesystem::path& group) {
  int64_t time = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((time + period - 1) / period, CPU_SETSIZE));
}

}  // namespace

Cores Cores::allowed() {
  Cores cores;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> members(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, members.data());
    for (const int core : members) cores.add(core);
  }
  if (cores.count_ == 0 && sched_getaffinity(0, sizeof(cpu_set_t), &cores.set_) == 0)
    cores.count_ = CPU_COUNT(&cores.set_);
  return cores;
}

Cores Cores::only(int core) {
  Cores cores;
  cores.add(core);
  return cores;
}

void Cores::add(int core) {
  CPU_SET(core, &set_);
  count_ = CPU_COUNT(&set_);
}

Cores Cores::without(int core) const {
  Cores rest = *this;
  CPU_CLR(core, &rest.set_);
  rest.count_ = CPU_COUNT(&rest.set_);
  return rest;
}

void Cores::confine(pthread_t thread) const {
  if (count_ > 0) pthread_setaffinity_np(thread, sizeof(cpu_set_t), &set_);
}

std::optional<int> core_quota(const std::filesystem::path& membership, const std::filesystem::path& mount) {
  std::optional<int> least;
  std::ifstream lines(membership);
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // Each ancestor's limit holds too, and a container sees its own group as the root.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      const std::optional<int> quota = quota_of(mount / controllers / group);
      if (quota && (!least || *quota < *least)) least = quota;
      if (group.empty()) break;
    }
  }
  return least;
}

}  // namespace batchlas::simd
