// Runs a block's threads as fibres. Each runs until it reaches a barrier or a collective, so that a missing barrier
// gives a wrong answer in at least one order of the threads.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <vector>

#include "batchlas/errors.hh"
#include "batchlas/gpu/cluster.hh"
#include "batchlas/gpu/mma.hh"
#include "batchlas/gpu/port_emulator.hh"
#include "runtime/driver_emulator.hh"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace batchlas::gpu::native {
namespace {

namespace context = boost::context;
using runtime::EmulatorProfile;
using runtime::ThreadOrder;

/// All ones are a NaN in every scalar type, and -1 as an index.
constexpr unsigned char poison = 0xFF;
constexpr int guard_bytes = 1024;

/// A fibre's stack, kept from launch to launch.
class Stack {
 public:
  Stack() : memory_(allocator().allocate()) {}
  Stack(Stack&& other) noexcept : memory_(std::exchange(other.memory_, {})) {}
  ~Stack() {
    if (memory_.sp != nullptr) allocator().deallocate(memory_);
  }

  /// The stack allocator that a fibre takes.
  struct StackAllocator {
    context::stack_context memory;
    context::stack_context allocate() const { return memory; }
    void deallocate(context::stack_context& /*memory*/) const noexcept {}
  };

  StackAllocator lend() const {
#ifdef __SANITIZE_ADDRESS__
    // A fibre's first frames never return, so they leave their red zones behind.
    constexpr std::size_t first_frames = 16384;
    ASAN_UNPOISON_MEMORY_REGION(static_cast<char*>(memory_.sp) - first_frames, first_frames);
#endif
    return {memory_};
  }

 private:
  static context::protected_fixedsize_stack allocator() { return {std::size_t{256} * 1024}; }

  context::stack_context memory_;
};

/// Where some threads wait for each other.
struct Rendezvous {
  int expected = 0;
  int arrived = 0;
  int site = 0;  ///< A barrier's line, or a negative number for a kind of collective.
  unsigned passed = 0;

  void arrive() {
    if (++arrived < expected) return;
    arrived = 0;
    ++passed;
  }
};

struct Copy {
  void* to;
  const void* from;
  int bytes;
  int group = 0;
};

struct Fibre {
  context::fiber fibre;
  context::fiber scheduler;
  const Rendezvous* waits_at = nullptr;
  unsigned waits_for = 0;
  bool (*ready)(const void*) = nullptr;  ///< What else it waits for, if anything.
  const void* closure = nullptr;
  unsigned cluster_arrivals = 0;
  /// Successive collectives use these two words in turn. Two are enough, as no thread can get two collectives ahead of
  /// one that has yet to read.
  std::array<uint32_t, 2> words{};
  std::vector<Copy> copies;
  int closed_groups = 0;
};

const EmulatorProfile& profile_of(const Stream& stream) { return *static_cast<const EmulatorProfile*>(stream.native); }

class Machine;

/// The blocks that run together.
struct Company {
  std::deque<Machine> blocks;
  Rendezvous barrier;
};

/// Runs one block at a time.
class Machine {
 public:
  Machine(const Stream& stream, const Grid& grid, Company& company, int rank)
      : company_(&company),
        rank_(rank),
        width_(stream.limits.width),
        thread_order_(profile_of(stream).order),
        shared_bytes_(grid.shared_bytes),
        memory_(grid.shared_bytes + 2 * guard_bytes),
        threads_(grid.threads),
        mailboxes_(grid.threads),
        subgroups_((grid.threads + width_ - 1) / width_),
        order_(grid.threads) {
    block_.expected = grid.threads;
    for (int index = 0; index < grid.threads; ++index) ++subgroups_[index / width_].expected;
    std::iota(order_.begin(), order_.end(), 0);
    if (thread_order_ == ThreadOrder::Reverse) std::ranges::reverse(order_);
  }

  void start(ThreadBody body, const void* kernel, int64_t block) {
    thread_local std::vector<Stack> stacks;
    const std::size_t first = rank_ * threads_.size();
    stacks.resize(std::max(stacks.size(), first + threads_.size()));
    index_ = block;
    std::ranges::fill(memory_, poison);
    for (int index = 0; index < threads(); ++index) {
      Fibre& thread = threads_[index];
      thread.copies.clear();
      thread.fibre =
          context::fiber(std::allocator_arg, stacks[first + index].lend(), [=, &thread](context::fiber&& scheduler) {
            thread.scheduler = std::move(scheduler);
            body(kernel, block);
            return std::move(thread.scheduler);
          });
    }
  }

  /// Runs until every thread has ended or waits for another block. False if none could run.
  bool run() {
    bool progress = false;
    while (fault_ == nullptr && run_round()) progress = true;
    throw_fault();
    return progress;
  }

  void finish() {
    fault_ = final_fault();
    throw_fault();
  }

  bool has_ended() const {
    return std::ranges::none_of(threads_, [](const Fibre& thread) { return static_cast<bool>(thread.fibre); });
  }

  void wait_until(bool (*ready)(const void*), const void* closure) {
    Fibre& thread = threads_[current_];
    thread.ready = ready;
    thread.closure = closure;
    thread.scheduler = std::move(thread.scheduler).resume();
  }

  void arrive_in_cluster() {
    Rendezvous& barrier = company_->barrier;
    threads_[current_].cluster_arrivals = barrier.passed + 1;
    barrier.arrive();
  }

  void await_cluster() {
    const unsigned arrivals = threads_[current_].cluster_arrivals;
    native::wait_until([&] { return company_->barrier.passed >= arrivals; });
  }

  void* shared_of(const void* mine, int rank) {
    Machine& other = company_->blocks.at(rank);
    if (other.has_ended()) fault_ = "a thread reaches into the shared memory of a block that has ended";
    return other.shared() + (static_cast<const unsigned char*>(mine) - shared());
  }

  int rank() const { return rank_; }
  int blocks() const { return static_cast<int>(company_->blocks.size()); }
  int width() const { return width_; }
  int current() const { return current_; }
  const void** mailboxes() { return mailboxes_.data(); }
  int threads() const { return static_cast<int>(threads_.size()); }
  unsigned char* shared() { return memory_.data() + guard_bytes; }

  void fail(const char* fault) { fault_ = fault; }
  void sync_block(int site) { meet(block_, site); }
  void sync_subgroup(int site) { meet(subgroups_[current_ / width_], site); }

  /// Publishes a word to the subgroup, and returns a function that gives any member's.
  auto publish(uint32_t word, int site) {
    const unsigned slot = subgroups_[current_ / width_].passed % 2;
    threads_[current_].words[slot] = word;
    sync_subgroup(site);
    return [this, slot](int source) { return source < threads() ? threads_[source].words[slot] : 0; };
  }

  void defer(const Copy& copy) {
    const auto offset = static_cast<unsigned char*>(copy.to) - shared();
    if (offset < 0 || offset + copy.bytes > shared_bytes_) {
      fault_ = "a copy ends outside shared memory";
    } else if (offset % copy.bytes != 0 || reinterpret_cast<uintptr_t>(copy.from) % copy.bytes != 0) {
      fault_ = "a copy is misaligned";
    } else {
      Fibre& thread = threads_[current_];
      thread.copies.emplace_back(copy).group = thread.closed_groups;
    }
  }

  void close_copies() { ++threads_[current_].closed_groups; }

  void await_groups(int pending) {
    Fibre& thread = threads_[current_];
    auto copy = thread.copies.begin();
    for (; copy != thread.copies.end() && copy->group < thread.closed_groups - pending; ++copy) {
      std::memcpy(copy->to, copy->from, copy->bytes);
    }
    thread.copies.erase(thread.copies.begin(), copy);
  }

 private:
  /// Resumes each thread that can go on. False if there was none.
  bool run_round() {
    if (thread_order_ == ThreadOrder::Shuffled) std::ranges::shuffle(order_, random_);
    bool progress = false;
    for (const int index : order_) {
      Fibre& thread = threads_[index];
      if (!thread.fibre || (thread.waits_at != nullptr && thread.waits_at->passed != thread.waits_for)) continue;
      if (thread.ready != nullptr && !thread.ready(thread.closure)) continue;
      current_ = index;
      thread.waits_at = nullptr;
      thread.ready = nullptr;
      thread.fibre = std::move(thread.fibre).resume();
      progress = true;
    }
    return progress;
  }

  void meet(Rendezvous& place, int site) {
    if (place.arrived > 0 && place.site != site) fault_ = "a barrier diverges: threads wait at different ones";
    Fibre& thread = threads_[current_];
    place.site = site;
    thread.waits_at = &place;
    thread.waits_for = place.passed + 1;
    place.arrive();
    thread.scheduler = std::move(thread.scheduler).resume();
  }

  void throw_fault() const {
    if (fault_ != nullptr) throw DeviceError(fmt::format("emulator: in block {}, {}", index_, fault_));
  }

  const char* final_fault() const {
    if (!has_ended()) return "a barrier diverges: some threads wait at one that the others never reach";
    const auto intact = [](const auto& guard) { return std::count(guard, guard + guard_bytes, poison) == guard_bytes; };
    return intact(memory_.begin()) && intact(memory_.rbegin()) ? nullptr : "a thread wrote outside shared memory";
  }

  Company* company_;
  int rank_;
  int64_t index_ = 0;
  int width_;
  ThreadOrder thread_order_;
  int shared_bytes_;
  std::vector<unsigned char> memory_;
  std::vector<Fibre> threads_;
  std::vector<const void*> mailboxes_;
  std::vector<Rendezvous> subgroups_;
  Rendezvous block_;
  std::vector<int> order_;
  std::minstd_rand random_;
  int current_ = 0;
  const char* fault_ = nullptr;
};

__attribute__((tls_model("initial-exec"))) thread_local Machine* machine = nullptr;

constexpr int shuffle_site = -1;
constexpr int ballot_site = -2;

}  // namespace

const void** mailboxes() { return machine->mailboxes(); }

int Thread::width() { return machine->width(); }
int Thread::index() { return machine->current(); }
int Thread::count() { return machine->threads(); }
void* Thread::shared() { return machine->shared(); }
void Thread::sync_block(int line) { machine->sync_block(line); }
void Thread::sync_subgroup(int line) { machine->sync_subgroup(line); }
void defer_copy(void* to, const void* from, int bytes) { machine->defer({to, from, bytes}); }
void close_copies() { machine->close_copies(); }
void await_groups(int pending) { machine->await_groups(pending); }

uint32_t Thread::word_of(uint32_t word, int source) {
  if (source / width() != index() / width()) machine->fail("a shuffle reaches beyond its subgroup");
  return machine->publish(word, shuffle_site)(source);
}

LaneMask Thread::ballot(bool vote) {
  const auto vote_of = machine->publish(vote ? 1 : 0, ballot_site);
  const int first = index() / width() * width();
  LaneMask votes = 0;
  for (int lane = 0; lane < width(); ++lane) votes |= LaneMask{vote_of(first + lane)} << lane;
  return votes;
}

void wait_until(bool (*ready)(const void*), const void* closure) { machine->wait_until(ready, closure); }

int largest_cluster(const Stream& stream) { return profile_of(stream).cluster; }
int cluster_rank() { return machine->rank(); }
int cluster_size() { return machine->blocks(); }
void arrive_in_cluster() { machine->arrive_in_cluster(); }
void await_cluster() { machine->await_cluster(); }
void* shared_of(const void* mine, int rank) { return machine->shared_of(mine, rank); }

void emulate_together(const Stream& stream, const Grid& grid, int64_t size, ThreadBody body, const void* kernel) {
  Company company{.blocks = {}, .barrier = {.expected = static_cast<int>(size) * grid.threads}};
  std::vector<Machine*> turns(size);
  for (int rank = 0; rank < size; ++rank) turns[rank] = &company.blocks.emplace_back(stream, grid, company, rank);
  const ThreadOrder order = profile_of(stream).order;
  if (order == ThreadOrder::Reverse) std::ranges::reverse(turns);
  std::minstd_rand random;
  for (int64_t first = 0; first < grid.blocks; first += size) {
    for (Machine& block : company.blocks) block.start(body, kernel, first + block.rank());
    // Each block goes as far as it can, so that a missing wait shows.
    for (bool progress = true; progress;) {
      if (order == ThreadOrder::Shuffled) std::ranges::shuffle(turns, random);
      progress = false;
      for (Machine* const block : turns) {
        machine = block;
        progress |= block->run();
      }
    }
    for (Machine& block : company.blocks) block.finish();
  }
}

void emulate(const Stream& stream, const Grid& grid, ThreadBody body, const void* kernel) {
  emulate_together(stream, grid, 1, body, kernel);
}

}  // namespace batchlas::gpu::native
