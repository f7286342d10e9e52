#include "stress/failures.hh"

#include <atomic>
#include <cstdlib>
#include <new>

#include "runtime/queue_state.hh"

namespace batchlas::test {
namespace {

std::atomic<int64_t> live = 0;
std::atomic<int64_t> countdown = 0;
std::atomic<bool> heap_fails = false;

bool fails_now() { return countdown > 0 && --countdown == 0; }

void* counted(void* pointer) {
  if (pointer != nullptr) ++live;
  return pointer;
}

void* heap_allocate(std::size_t bytes, std::size_t alignment, bool may_fail = true) noexcept {
  void* pointer = nullptr;
  if (may_fail && heap_fails && fails_now()) return nullptr;
  return posix_memalign(&pointer, alignment, std::max<std::size_t>(bytes, 1)) == 0 ? counted(pointer) : nullptr;
}

void* or_throw(void* pointer) { return pointer != nullptr ? pointer : throw std::bad_alloc(); }

void heap_free(void* pointer) noexcept {
  if (pointer != nullptr) --live;
  std::free(pointer);
}

class WatchedDriver final : public runtime::BackendDriver {
 public:
  explicit WatchedDriver(std::shared_ptr<BackendDriver> inner) : inner_(std::move(inner)) {}

  void* allocate(std::size_t bytes, Allocation::Release release) override {
    return fails_now() ? nullptr : counted(inner_->allocate(bytes, release));
  }
  void free(void* pointer, Allocation::Release release) noexcept override {
    --live;
    inner_->free(pointer, release);
  }

  runtime::Previous make_current() const override { return inner_->make_current(); }
  void restore_current(runtime::Previous previous) const noexcept override { inner_->restore_current(previous); }
  void* native_handle() const override { return inner_->native_handle(); }
  void* launch_handle() override { return inner_->launch_handle(); }
  bool is_accessible(const void* pointer) const override { return inner_->is_accessible(pointer); }
  void copy(void* to, const void* from, std::size_t bytes) override { inner_->copy(to, from, bytes); }
  void zero(void* to, std::size_t bytes) override { inner_->zero(to, bytes); }
  void wait() override { inner_->wait(); }
  void wait_for(const runtime::Marker& marker) override { inner_->wait_for(marker); }
  std::shared_ptr<runtime::Marker> record(bool timed) override { return inner_->record(timed); }

 private:
  std::shared_ptr<BackendDriver> inner_;
};

}  // namespace

FailingAllocation::FailingAllocation(int64_t number, bool on_heap) {
  countdown = number;
  heap_fails = on_heap;
}

FailingAllocation::~FailingAllocation() {
  countdown = 0;
  heap_fails = false;
}

bool FailingAllocation::happened() const { return countdown <= 0; }

Queue watched_queue(const Device& device) {
  const Queue queue(device);
  runtime::QueueState& state = queue.state();
  state.driver = std::make_shared<WatchedDriver>(state.driver);
  state.arena = {state.driver, device.name()};
  return queue;
}

int64_t live_allocations() { return live; }

}  // namespace batchlas::test

// A sanitizer has its own version of each form, so each is replaced.
using batchlas::test::heap_allocate, batchlas::test::heap_free, batchlas::test::or_throw;
using std::size_t, std::align_val_t, std::nothrow_t;
constexpr size_t usual = __STDCPP_DEFAULT_NEW_ALIGNMENT__;

void* operator new(size_t bytes) { return or_throw(heap_allocate(bytes, usual)); }
void* operator new[](size_t bytes) { return or_throw(heap_allocate(bytes, usual)); }
void* operator new(size_t bytes, align_val_t to) { return or_throw(heap_allocate(bytes, size_t(to))); }
void* operator new[](size_t bytes, align_val_t to) { return or_throw(heap_allocate(bytes, size_t(to))); }
// This one is for the standard library's stable sort, which can do without.
void* operator new(size_t bytes, const nothrow_t&) noexcept { return heap_allocate(bytes, usual, false); }
void* operator new[](size_t bytes, const nothrow_t&) noexcept { return heap_allocate(bytes, usual); }
void* operator new(size_t bytes, align_val_t to, const nothrow_t&) noexcept { return heap_allocate(bytes, size_t(to)); }
void* operator new[](size_t bytes, align_val_t to, const nothrow_t&) noexcept {
  return heap_allocate(bytes, size_t(to));
}
void operator delete(void* pointer) noexcept { heap_free(pointer); }
void operator delete[](void* pointer) noexcept { heap_free(pointer); }
void operator delete(void* pointer, size_t) noexcept { heap_free(pointer); }
void operator delete[](void* pointer, size_t) noexcept { heap_free(pointer); }
void operator delete(void* pointer, align_val_t) noexcept { heap_free(pointer); }
void operator delete[](void* pointer, align_val_t) noexcept { heap_free(pointer); }
void operator delete(void* pointer, size_t, align_val_t) noexcept { heap_free(pointer); }
void operator delete[](void* pointer, size_t, align_val_t) noexcept { heap_free(pointer); }
