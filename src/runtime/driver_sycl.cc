// The driver of SYCL 2020, over in-order queues and device USM.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <deque>
#include <list>
#include <mutex>

#include "batchlas/gpu/port.hh"
#include "runtime/driver.hh"
#include "runtime/text.hh"

namespace batchlas::runtime {
namespace {

namespace info = sycl::info::device;

using gpu::native::checked;

struct SyclState : DeviceState {
  sycl::device device;
};

/// The queues of the live drivers. Memory may pass from one to another.
struct Queues {
  std::mutex mutex;
  std::list<sycl::queue> all;

  static Queues& instance() {
    static auto& queues = *new Queues;
    return queues;
  }

  static std::list<sycl::queue> snapshot() {
    const std::scoped_lock lock(instance().mutex);
    return instance().all;
  }
};

void rethrow(const sycl::exception_list& errors) {
  for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
}

bool has_happened(const sycl::event& event) {
  return event.get_info<sycl::info::event::command_execution_status>() == sycl::info::event_command_status::complete;
}

/// A user's queue need not have profiling, so a timed marker is waited for, and reads the host's clock.
class SyclMarker final : public Marker {
 public:
  explicit SyclMarker(sycl::event event) : event_(std::move(event)) {}

  void wait() const override {
    checked("finish the queued work", [&] { sycl::event(event_).wait_and_throw(); });
  }
  bool ready() const override {
    return checked("query an event", [&] { return has_happened(event_); });
  }
  double seconds_since(const Marker& start) const override {
    return std::chrono::duration<double>(time_ - dynamic_cast<const SyclMarker&>(start).time_).count();
  }

  const sycl::event& event() const { return event_; }

 private:
  sycl::event event_;
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

struct Nothing {
  void operator()() const {}
};

class SyclDriver final : public BackendDriver {
 public:
  /// `handle` is the caller's queue, or null.
  SyclDriver(const sycl::queue& queue, void* handle) : queue_(queue), handle_(handle == nullptr ? &queue_ : handle) {
    const std::scoped_lock lock(Queues::instance().mutex);
    listed_ = Queues::instance().all.insert(Queues::instance().all.end(), queue_);
  }
  SyclDriver(const SyclDriver&) = delete;
  SyclDriver& operator=(const SyclDriver&) = delete;
  ~SyclDriver() override {
    settle(queue_);
    for (const PendingFree& pending : pending_frees_) sycl::free(pending.pointer, queue_);
    const std::scoped_lock lock(Queues::instance().mutex);
    Queues::instance().all.erase(listed_);
  }

  void* native_handle() const override { return handle_; }

  bool is_accessible(const void* pointer) const override {
    const auto kind = sycl::get_pointer_type(pointer, queue_.get_context());
    if (kind != sycl::usm::alloc::device) return kind != sycl::usm::alloc::unknown;
    return sycl::get_pointer_device(pointer, queue_.get_context()) == queue_.get_device();
  }

  void* allocate(std::size_t bytes, Allocation::Release /*release*/) override {
    return checked("allocate memory", [&] {
      free_parted();
      if (void* pointer = try_to_allocate(bytes)) return pointer;
      wait();
      return try_to_allocate(bytes);
    });
  }

  void free(void* pointer, Allocation::Release release) noexcept override {
    try {
      if (release == Allocation::Release::InStreamOrder) return pending_frees_.push_back({pointer, mark({})});
      for (sycl::queue& queue : Queues::snapshot()) settle(queue);
    } catch (const std::exception&) {
      settle(queue_);
    }
    sycl::free(pointer, queue_);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    checked("copy memory", [&] {
      sycl::event copied = queue_.memcpy(to, from, bytes);
      // The caller may reuse ordinary host memory at once.
      if (sycl::get_pointer_type(from, queue_.get_context()) == sycl::usm::alloc::unknown) copied.wait_and_throw();
    });
  }

  void zero(void* to, std::size_t bytes) override {
    checked("clear memory", [&] { queue_.memset(to, 0, bytes); });
  }

  void wait() override {
    checked("finish the queued work", [&] {
      queue_.wait_and_throw();
      free_parted();
    });
  }

  void wait_for(const Marker& marker) override {
    // Every other kind of marker has already happened.
    if (const auto* other = dynamic_cast<const SyclMarker*>(&marker)) mark(other->event());
  }

  std::shared_ptr<Marker> record(bool timed) override {
    if (timed) wait();
    return std::make_shared<SyclMarker>(timed ? sycl::event() : mark({}));
  }

 private:
  /// Memory that is to be freed once the work before `after` is done. SYCL has no stream-ordered free of its own.
  struct PendingFree {
    void* pointer;
    sycl::event after;
  };

  /// Waits, for callers that cannot throw. An error that is dropped here has left the queue unusable, so a later call
  /// reports it.
  static void settle(sycl::queue& queue) noexcept {
    try {
      queue.wait();
    } catch (const sycl::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void* try_to_allocate(std::size_t bytes) {
    void* const pointer = sycl::aligned_alloc_device(256, bytes, queue_);
#ifdef __ACPP__
    // AdaptiveCpp also keeps the failure as an error of the whole process, which the next wait would throw.
    try {
      if (pointer == nullptr) sycl::queue(queue_.get_device(), sycl::async_handler(rethrow)).throw_asynchronous();
    } catch (const sycl::exception& error) {
      if (error.code() != sycl::errc::memory_allocation) throw;
    }
#endif
    return pointer;
  }

  /// The point after the queue's work so far, the caller's own included, and after `other`.
  sycl::event mark(const sycl::event& other) {
    return checked("record an event", [&] { return queue_.single_task(other, Nothing{}); });
  }

  void free_parted() {
    for (; !pending_frees_.empty() && has_happened(pending_frees_.front().after); pending_frees_.pop_front()) {
      sycl::free(pending_frees_.front().pointer, queue_);
    }
  }

  sycl::queue queue_;
  void* handle_;
  std::list<sycl::queue>::iterator listed_;
  std::deque<PendingFree> pending_frees_;
};

bool has_width(const sycl::device& device, std::size_t width) {
  return std::ranges::count(device.get_info<info::sub_group_sizes>(), width) > 0;
}

/// As in "sycl_intel_r_arc_tm_a770_graphics".
std::string architecture_of(const sycl::device& device) {
  std::string name = "sycl_";
  for (const unsigned char letter : device.is_cpu() ? "cpu" : fold(device.get_info<info::name>())) {
    if (std::isalnum(letter) != 0 || name.back() != '_') name += std::isalnum(letter) != 0 ? letter : '_';
  }
  return name;
}

#ifdef BATCHLAS_SYCL_CPU
constexpr bool for_cpus = true;
#else
constexpr bool for_cpus = false;
#endif

/// The devices that can run the kernels as they were compiled.
std::vector<const DeviceState*> discover() {
#ifdef BATCHLAS_SYCL_NARROW
  constexpr bool narrow = true;
#else
  constexpr bool narrow = false;
#endif
  const auto kind = for_cpus ? sycl::info::device_type::cpu : sycl::info::device_type::gpu;
  std::vector<const DeviceState*> found;
  for (const sycl::device& device : sycl::device::get_devices(kind)) {
    if (!device.has(sycl::aspect::usm_device_allocations) || !has_width(device, BATCHLAS_SYCL_WIDTH)) continue;
    if (narrow && !has_width(device, gpu::narrow_width)) continue;
    const auto at_most = [](std::size_t limit, std::size_t most) { return static_cast<int>(std::min(limit, most)); };
    const gpu::Limits limits{.width = BATCHLAS_SYCL_WIDTH,
                             .threads = at_most(device.get_info<info::max_work_group_size>(), 1024),
                             .shared_bytes = at_most(gpu::native::shared_bytes_of(device), gpu::Limits{}.shared_bytes),
                             .multiprocessors = static_cast<int>(device.get_info<info::max_compute_units>()),
                             .fp64 = device.has(sycl::aspect::fp64),
                             .narrow = narrow};
    found.push_back(new SyclState{{.backend = Backend::SYCL,
                                   .index = static_cast<int>(found.size()),
                                   .name = fmt::format("sycl:{}", found.size()),
                                   .model = std::string(trim(device.get_info<info::name>())),
                                   .architecture = architecture_of(device),
                                   .memory_bytes = static_cast<int64_t>(device.get_info<info::global_mem_size>()),
                                   .limits = limits,
                                   .stand_in = for_cpus},
                                  device});
  }
  return found;
}

/// One context for each device, so that its queues share memory: the one that a plain `sycl::queue` gets first.
sycl::queue make_queue(const SyclState& state) {
  static std::mutex mutex;
  static auto& contexts = *new std::vector<std::optional<sycl::context>>(gpu_backend::devices().size());
  const std::scoped_lock lock(mutex);
  std::optional<sycl::context>& context = contexts[state.index];
  if (!context) context = sycl::queue(state.device).get_context();
  return sycl::queue(*context, state.device, sycl::async_handler(rethrow), {sycl::property::queue::in_order()});
}

}  // namespace

namespace gpu_backend {

std::string description() { return fmt::format("SYCL {}, for {}", SYCL_LANGUAGE_VERSION, for_cpus ? "CPUs" : "GPUs"); }

std::vector<const DeviceState*> devices() {
  static const auto& found = *new std::vector(checked("list its devices", discover));
  return found;
}

const DeviceState* find(std::string_view kind, std::string_view detail) {
  if (kind != "sycl" && kind != "gpu") return nullptr;
  const auto index = detail.empty() ? std::size_t{0} : parse_number<std::size_t>(detail);
  const auto all = devices();
  return index && *index < all.size() && (kind == "sycl" || !for_cpus) ? all[*index] : nullptr;
}

bool is_device_only(const void* pointer) {
  return std::ranges::any_of(Queues::snapshot(), [&](const sycl::queue& queue) {
    return sycl::get_pointer_type(pointer, queue.get_context()) == sycl::usm::alloc::device;
  });
}

std::unique_ptr<BackendDriver> make_driver(const DeviceState& device, std::optional<void*> stream) {
  const auto& state = static_cast<const SyclState&>(device);
  auto* const given = static_cast<sycl::queue*>(stream.value_or(nullptr));
  if (given == nullptr) {
    return std::make_unique<SyclDriver>(checked("create a queue", [&] { return make_queue(state); }), nullptr);
  }
  if (!given->is_in_order()) reject("Queue: the sycl::queue must have the property in_order");
  if (given->get_device() != state.device) {
    reject("Queue: the sycl::queue is on '{}', which is not {}", trim(given->get_device().get_info<info::name>()),
           device.name);
  }
  return std::make_unique<SyclDriver>(*given, given);
}

}  // namespace gpu_backend
}  // namespace batchlas::runtime
