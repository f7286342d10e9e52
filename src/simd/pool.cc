// A busy machine can delay a caller in three ways, and each has its remedy here. A helper that has no core takes no
// seat. A helper never runs on its caller's core. One that loses its core in the middle of a job is lent the caller's.
#include "simd/pool.hh"

#include <linux/futex.h>
#include <omp.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <span>

#include "simd/cpu.hh"

namespace batchlas::simd {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Waking a helper costs its caller microseconds, so a thread does it at most once for this much work.
constexpr int64_t cycles_worth_waking = 250'000;
/// The caller wakes this many helpers, and they wake the rest.
constexpr int woken_by_caller = 2;
/// How long a thread spins between two looks at what the scheduler is doing.
constexpr auto glance = 20us;
/// An idle helper stays awake this long. It is well below a time slice, so that a caller that has lost its own core
/// soon finds an idle one.
constexpr auto idle_spin = 600us;
/// A helper that found another thread wanting its core sleeps between jobs for this long.
constexpr auto crowded_spell = 50ms;
/// A caller spins this long for a helper that is running. A core that it gave up might go to another process.
constexpr auto waiting_spin = 2ms;

std::atomic<bool> forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

/// The threads that this thread may use while it has a seat, and otherwise 0.
thread_local int seat_threads = 0;
/// Where this thread's helpers may run. A helper has its caller's.
thread_local Cores own_cores;
/// A helper's place in the pool.
thread_local int own_place = -1;
thread_local int64_t cycles_since_waking = 0;

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

bool spin_until(const auto& ready, Clock::duration limit) {
  if (ready()) return true;
  for (const auto end = Clock::now() + limit; Clock::now() < end;) {
    for (int turn = 0; turn < 16; ++turn) {
      if (ready()) return true;
      relax();
    }
  }
  return false;
}

/// `std::atomic::wait` will not do, as it yields the core before it sleeps and has no time limit.
template <class State>
void sleep_while(const std::atomic<State>& word, State state, const timespec* limit = nullptr) {
  static_assert(sizeof(word) == sizeof(uint32_t));
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, static_cast<uint32_t>(state), limit);
}

void wake_sleeper(const void* word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1); }

std::chrono::nanoseconds time_run(pthread_t thread) {
  clockid_t clock{};
  timespec time{};
  if (pthread_getcpuclockid(thread, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// From Linux 6.12, a thread that wakes with a shorter time slice than the running one takes the core at once. Its
/// share of the core stays the same. This gets helpers past the threads that other libraries leave spinning.
void ask_for_short_slices() {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0 || attributes.policy != SCHED_OTHER)
    return;
  attributes.slice_ns = 500'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

bool waits_passively() {
  static const bool passive = [] {
    const char* const policy = std::getenv("OMP_WAIT_POLICY");
    return policy != nullptr && strcasecmp(policy, "passive") == 0;
  }();
  return passive;
}

}  // namespace

/// One thread of the pool. A caller has it to itself from `hire` to `dismiss`.
class Helper {
 public:
  /// False if another caller has it, or if its thread cannot be started.
  bool hire(const Offer& offer, int seat) {
    if (hired_.load(std::memory_order_relaxed) || hired_.exchange(true, std::memory_order_acquire)) return false;
    if (!started_ && !start(offer)) {
      hired_.store(false, std::memory_order_release);
      return false;
    }
    offer_ = &offer;
    seat_ = seat;
    callers_core_.store(offer.core_, std::memory_order_relaxed);
    stage_.store(Stage::Offered, std::memory_order_release);
    return true;
  }

  /// Marks it as wanted if it sleeps, and returns whether it does.
  bool call() {
    Rest rest = Rest::Asleep;
    return rest_.compare_exchange_strong(rest, Rest::Called) || rest == Rest::Called;
  }

  void wake_if_called() {
    Rest rest = Rest::Called;
    if (rest_.load() == rest && rest_.compare_exchange_strong(rest, Rest::Awake)) wake_sleeper(&rest_);
  }

  void withdraw() {
    Stage stage = Stage::Offered;
    if (stage_.load(std::memory_order_relaxed) == stage) stage_.compare_exchange_strong(stage, Stage::Idle);
  }

  void dismiss() {
    if (!spin_until([&] { return is_idle(); }, glance)) await();
    hired_.store(false, std::memory_order_release);
  }

 private:
  enum class Stage : uint32_t { Idle, Offered, Working, Awaited };  // NOLINT(performance-enum-size): a futex
  enum class Rest : uint32_t { Awake, Asleep, Called };             // NOLINT(performance-enum-size): a futex

  bool is_idle() const { return stage_.load(std::memory_order_acquire) == Stage::Idle; }
  bool is_offered() const { return stage_.load() == Stage::Offered; }

  bool start(const Offer& offer);
  void await();
  void sleep_until_idle(const timespec* limit);
  [[noreturn]] void serve();
  void wait_for_offer(Clock::time_point& crowded_until);

  // Callers alone use the first line, the helper spins on the second, and the third changes seldom.
  alignas(128) std::atomic<bool> hired_ = false;
  bool started_ = false;
  pthread_t thread_{};
  alignas(128) std::atomic<Stage> stage_ = Stage::Idle;
  std::atomic<int> callers_core_ = 0;
  const Offer* offer_ = nullptr;
  int seat_ = 0;
  alignas(128) std::atomic<Rest> rest_ = Rest::Awake;
};

namespace {

/// It has no destructor, and its threads never end, so calls may go on while the process exits.
constinit std::array<Helper, most_threads - 1> pool;
/// The places that may be used: enough for every core, and for the largest team so far.
std::atomic<int> pool_size = 0;

}  // namespace

bool Helper::start(const Offer& offer) {
  const auto run = [](void* helper) -> void* { static_cast<Helper*>(helper)->serve(); };
  started_ = pthread_create(&thread_, nullptr, run, this) == 0;
  if (started_) offer.cores_.without(offer.core_).confine(thread_);
  return started_;
}

void Helper::await() {
  const auto sleep_from = Clock::now() + (waits_passively() ? 0ms : waiting_spin);
  while (!is_idle()) {
    const auto own = time_run(pthread_self());
    const auto its = time_run(thread_);
    if (spin_until([&] { return is_idle(); }, glance)) return;
    // Some sandboxes count a thread's time in coarse ticks, which the caller's own clock reveals.
    if (time_run(thread_) == its && time_run(pthread_self()) > own) {
      const int core = sched_getcpu();
      Cores::only(core).confine(thread_);
      while (!is_idle()) sleep_until_idle(nullptr);
      return own_cores.without(core).confine(thread_);
    }
    constexpr timespec nap{.tv_sec = 0, .tv_nsec = 1'000'000};
    if (Clock::now() > sleep_from) sleep_until_idle(&nap);
  }
}

void Helper::sleep_until_idle(const timespec* limit) {
  Stage stage = Stage::Working;
  stage_.compare_exchange_strong(stage, Stage::Awaited);
  sleep_while(stage_, Stage::Awaited, limit);
}

void Helper::wait_for_offer(Clock::time_point& crowded_until) {
  const auto offered = [&] { return is_offered(); };
  while (!offered()) {
    for (const auto end = Clock::now() + idle_spin; !waits_passively();) {
      if (spin_until(offered, glance)) return;
      const auto before = Clock::now();
      if (before > end || before < crowded_until) break;
      sched_yield();
      if (const auto after = Clock::now(); after - before > idle_spin / 2) crowded_until = after + crowded_spell;
    }
    rest_ = Rest::Asleep;
    for (Rest rest{}; !offered() && (rest = rest_) != Rest::Awake;) sleep_while(rest_, rest);
    rest_ = Rest::Awake;
    for (Helper& other : pool) other.wake_if_called();
  }
}

void Helper::serve() {
  pthread_setname_np(pthread_self(), "batchlas");
  ask_for_short_slices();
  own_place = static_cast<int>(this - pool.data());
  Clock::time_point crowded_until;
  for (int avoided = -1;;) {
    wait_for_offer(crowded_until);
    // Moving may leave it without a core, so it moves before it takes the seat.
    if (const int core = callers_core_.load(std::memory_order_relaxed); core != avoided || core == sched_getcpu()) {
      avoided = core;
      own_cores.without(avoided).confine(pthread_self());
    }
    if (Stage stage = Stage::Offered; !stage_.compare_exchange_strong(stage, Stage::Working)) continue;
    if (own_cores != offer_->cores_) {
      own_cores = offer_->cores_;
      own_cores.without(avoided).confine(pthread_self());
    }
    seat_threads = std::max(offer_->threads_ / offer_->seats_, 1);
    offer_->job_(offer_->closure_, seat_);
    if (stage_.exchange(Stage::Idle) == Stage::Awaited) wake_sleeper(&stage_);
  }
}

int thread_count() {
  if (forked.load(std::memory_order_relaxed)) return 1;
  if (seat_threads > 0) return seat_threads;
  if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  // OpenMP's default is a thread for each core, whatever the quota.
  static const int cores = omp_get_num_procs();
  static const int by_default = std::getenv("OMP_NUM_THREADS") == nullptr ? core_quota().value_or(cores) : cores;
  const int count = omp_get_max_threads();
  return std::min({count, count == cores ? by_default : count, omp_get_thread_limit(), most_threads});
}

Offer::Offer(int seats, int64_t cycles, Job* job, void* closure)
    : job_(job),
      closure_(closure),
      seats_(std::min(seats, most_threads)),
      threads_(thread_count()),
      outer_threads_(seat_threads),
      core_(sched_getcpu()) {
  cycles_since_waking += std::min(cycles, cycles_worth_waking);
  const bool wakes = cycles_since_waking >= cycles_worth_waking;
  if (wakes) cycles_since_waking = 0;
  if (outer_threads_ == 0 && (wakes || own_cores.count() == 0)) own_cores = Cores::allowed();
  cores_ = own_cores;
  if (cores_.count() == 1 || threads_ == 1) seats_ = 1;
  seat_threads = std::max(threads_ / seats_, 1);
  if (hire() && wakes) wake();
}

Offer::~Offer() {
  const auto hired = std::span(helpers_).first(hired_);
  for (const int place : hired) pool[place].withdraw();
  for (const int place : hired) pool[place].dismiss();
  seat_threads = outer_threads_;
}

void Offer::renew() {
  if (hire()) wake();
}

/// A seat goes to the same helper each time, whose cache may still hold its part of the data. The helpers between two
/// seats are left for nested offers.
bool Offer::hire() {
  const int before = hired_;
  const int wanted = std::min(std::max({threads_, seats_, cores_.count()}), most_threads) - 1;
  const int places = std::max(pool_size.load(std::memory_order_relaxed), wanted);
  if (places > pool_size.load(std::memory_order_relaxed)) pool_size.store(places, std::memory_order_relaxed);
  for (int misses = 0; hired_ + 1 < seats_ && misses < places;) {
    const int place = (own_place + (hired_ + 1) * seat_threads + misses) % places;
    if (pool[place].hire(*this, hired_ + 1)) {
      helpers_[hired_++] = static_cast<uint8_t>(place);
    } else {
      ++misses;
    }
  }
  return hired_ > before;
}

void Offer::wake() const {
  std::array<int, woken_by_caller> first{};
  int sleepers = 0;
  for (const int place : std::span(helpers_).first(hired_)) {
    if (pool[place].call() && sleepers < woken_by_caller) first.at(sleepers++) = place;
  }
  for (const int place : std::span(first).first(sleepers)) pool[place].wake_if_called();
}

}  // namespace batchlas::simd
