// The emulator as a device: its profiles and its memory.
#include "runtime/driver_emulator.hh"

#include <map>
#include <mutex>

#include "runtime/driver_host.hh"
#include "runtime/text.hh"

namespace batchlas::runtime {
namespace {

struct EmulatorState : DeviceState {
  EmulatorProfile profile{};
};

/// The live allocations of all emulator queues, so that they can tell them from host memory as a GPU does.
class Allocations {
 public:
  static Allocations& instance() {
    static auto& allocations = *new Allocations;
    return allocations;
  }

  void add(const void* pointer, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    starts_[address(pointer) + bytes] = address(pointer);
  }

  void remove(const void* pointer) {
    const std::scoped_lock lock(mutex_);
    starts_.erase(starts_.upper_bound(address(pointer)));
  }

  bool contains(const void* pointer) {
    const std::scoped_lock lock(mutex_);
    const auto found = starts_.upper_bound(address(pointer));
    return found != starts_.end() && found->second <= address(pointer);
  }

 private:
  static uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

  std::mutex mutex_;
  std::map<uintptr_t, uintptr_t> starts_;  ///< By end.
};

class EmulatorDriver final : public HostDriver {
 public:
  explicit EmulatorDriver(EmulatorProfile profile) : profile_(profile) {}

  void* launch_handle() override { return &profile_; }
  bool is_accessible(const void* pointer) const override { return Allocations::instance().contains(pointer); }

  void* allocate(std::size_t bytes, Allocation::Release release) override {
    void* pointer = HostDriver::allocate(bytes, release);
    if (pointer != nullptr) Allocations::instance().add(pointer, bytes);
    return pointer;
  }

  void free(void* pointer, Allocation::Release release) noexcept override {
    Allocations::instance().remove(pointer);
    HostDriver::free(pointer, release);
  }

 private:
  EmulatorProfile profile_;
};

void apply(EmulatorState& state, std::string_view option) {
  const auto sides = split(option, '=');
  const std::string_view name = sides.size() == 2 ? sides[0] : "";
  const int number = parse_number<int>(sides.back()).value_or(-1);
  const std::map<std::string_view, ThreadOrder> orders{
      {"forward", ThreadOrder::Forward}, {"reverse", ThreadOrder::Reverse}, {"shuffled", ThreadOrder::Shuffled}};
  if (name == "order" && orders.contains(sides[1])) {
    state.profile.order = orders.at(sides[1]);
  } else if (name == "width" && (number == 32 || number == 64)) {
    state.limits.width = number;
  } else if (name == "shared" && number >= 0) {
    state.limits.shared_bytes = number;
  } else if (name == "threads" && number >= 1 && number <= 1024) {
    state.limits.threads = number;
  } else if (name == "multiprocessors" && number >= 1 && number <= 1024) {
    state.limits.multiprocessors = number;
  } else if (name == "cluster" && number >= 1 && number <= 16) {
    state.profile.cluster = number;
  } else if (name == "fp64" && (number == 0 || number == 1)) {
    state.limits.fp64 = number == 1;
  } else if (name == "narrow" && (number == 0 || number == 1)) {
    state.limits.narrow = number == 1;
  } else {
    reject(
        "Device: the emulator has no option '{}'; it takes order=forward|reverse|shuffled, width=32|64, "
        "narrow=0|1, shared=BYTES, threads=1..1024, multiprocessors=1..1024, cluster=1..16 and fp64=0|1",
        option);
  }
}

}  // namespace

namespace gpu_backend {

std::string description() { return "emulator"; }

std::vector<const DeviceState*> devices() { return {find("emulator", "")}; }

const DeviceState* find(std::string_view kind, std::string_view detail) {
  if (kind != "emulator") return nullptr;
  EmulatorState state{{.backend = Backend::Emulator,
                       .name = detail.empty() ? "emulator" : fmt::format("emulator:{}", detail),
                       .model = "GPU kernels as fibres on the CPU, for tests",
                       .architecture = "emulator",
                       .memory_bytes = cpu_device().memory_bytes,
                       .stand_in = true}};
  for (const std::string_view option : split(detail, ',')) {
    if (!option.empty()) apply(state, option);
  }
  static std::mutex mutex;
  static auto& known = *new std::map<std::string, EmulatorState>;
  const std::scoped_lock lock(mutex);
  return &known.try_emplace(state.name, state).first->second;
}

bool is_device_only(const void* pointer) { return Allocations::instance().contains(pointer); }

std::unique_ptr<BackendDriver> make_driver(const DeviceState& device, std::optional<void*> /*stream*/) {
  return std::make_unique<EmulatorDriver>(static_cast<const EmulatorState&>(device).profile);
}

}  // namespace gpu_backend
}  // namespace batchlas::runtime
