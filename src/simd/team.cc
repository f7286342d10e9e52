#include "simd/team.hh"

#include <dlfcn.h>
#include <link.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <exception>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>

#include "simd/cpu.hh"

namespace batchlas::simd {
namespace {

std::string first_line(pid_t process, const char* file) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/" + file), line);
  return line;
}

/// Whether this process is a fork that has not called exec. Linux keeps that as a flag in the ninth field of its stat.
/// gVisor shows no flags at all, but there too a fork has its parent's command line.
bool is_fork() {
  constexpr unsigned fork_without_exec = 0x40;
  const std::string line = first_line(getpid(), "stat");
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string skipped;
  for (int field = 3; field < 9; ++field) fields >> skipped;
  unsigned flags = 0;
  if (!(fields >> flags)) return false;
  if (flags != 0) return (flags & fork_without_exec) != 0;
  return first_line(getpid(), "cmdline") == first_line(getppid(), "cmdline");
}

const link_map* library_of(void* function) {
  Dl_info info{};
  void* library = nullptr;
  dladdr1(function, &info, &library, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(library);
}

bool openmp_was_loaded_first() {
  const link_map* const openmp = library_of(reinterpret_cast<void*>(&omp_get_max_threads));
  const link_map* library = library_of(reinterpret_cast<void*>(&is_fork));
  while (library != nullptr && library != openmp) library = library->l_prev;
  return library != nullptr;
}

/// A fork keeps OpenMP's record of its threads, but not the threads, so a team would wait for ever. The fork may have
/// happened before this library was loaded.
bool forked = openmp_was_loaded_first() && is_fork();
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

thread_local Interruption* newest = nullptr;

}  // namespace

int thread_count() { return forked ? 1 : omp_get_max_threads(); }

Interruption::Interruption() : outer_(std::exchange(newest, this)) {}

Interruption::~Interruption() { newest = outer_; }

void Interruption::poll() {
  if (newest != nullptr) newest->check();
}

void run_team(int workers, const std::function<void(const Worker&)>& body) {
  const StandardArithmetic for_new_threads;
  std::atomic<bool> stopped = false;
  if (workers == 1) return body(Worker(0, 1, stopped));
  std::exception_ptr error;
  // The team is always whole, because OpenMP ends the threads that a smaller one leaves out.
#pragma omp parallel num_threads(thread_count())
  try {
    const StandardArithmetic for_this_thread;
    for (int index = omp_get_thread_num(); index < workers; index += omp_get_num_threads()) {
      body(Worker(index, workers, stopped));
    }
  } catch (...) {
    if (!stopped.exchange(true)) error = std::current_exception();
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace batchlas::simd
