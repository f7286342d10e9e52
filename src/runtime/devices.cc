#include "batchlas/devices.hh"

#include <array>

#include "runtime/driver.hh"
#include "runtime/obstacles.hh"
#include "runtime/settings.hh"
#include "runtime/text.hh"
#include "simd/cpu.hh"

namespace batchlas {
namespace {

const runtime::DeviceState& find_device(std::string_view name) {
  const std::string folded = runtime::fold(name);
  if (folded == "cpu" || folded == "cpu:0") return runtime::cpu_device();
  const std::string_view text = folded;
  const auto colon = text.find(':');
  const auto detail = colon == std::string_view::npos ? std::string_view() : runtime::trim(text.substr(colon + 1));
  if (const auto* device = runtime::gpu_backend::find(runtime::trim(text.substr(0, colon)), detail)) return *device;
  std::vector<std::string> names;
  for (const Device& device : Device::list()) names.push_back(device.name());
  std::string causes;
  for (const std::string& obstacle : runtime::obstacles()) causes += fmt::format(", as {}", obstacle);
  runtime::reject("Device: there is no '{}'; the devices are {} (GPU back end: {}){}", name, runtime::join(names, ", "),
                  runtime::gpu_backend::description(), causes);
}

}  // namespace

const char* to_string(Backend backend) {
  return std::array{"cpu", "cuda", "hip", "sycl", "emulator"}.at(static_cast<std::size_t>(backend));
}

Device::Device(std::string_view name) : state_(&find_device(name)) {}

Device Device::default_device() {
  for (const auto* device : runtime::gpu_backend::devices()) {
    if (!device->stand_in) return Device(*device);
  }
  for (const std::string& obstacle : runtime::obstacles()) runtime::warn_once("the CPU is used, as " + obstacle);
  return Device(runtime::cpu_device());
}

std::vector<Device> Device::list() {
  std::vector<Device> all{Device(runtime::cpu_device())};
  for (const auto* device : runtime::gpu_backend::devices()) all.push_back(Device(*device));
  return all;
}

Backend Device::backend() const { return state_->backend; }

int Device::index() const { return state_->index; }

const std::string& Device::name() const { return state_->name; }

const std::string& Device::model() const { return state_->model; }

std::string Device::architecture() const {
  return is_gpu() ? state_->architecture : std::string("cpu_") + simd::to_string(runtime::settings().cpu_isa);
}

int64_t Device::memory_bytes() const { return state_->memory_bytes; }

int Device::compute_units() const { return is_gpu() ? state_->limits.multiprocessors : simd::thread_count(); }

bool Device::has_fp64() const { return state_->limits.fp64; }

std::string Device::description() const {
  return fmt::format("{}: {} ({}, {} {}, {:.1f} GiB{})", name(), model(), architecture(), compute_units(),
                     is_gpu() ? "multiprocessors" : "threads", static_cast<double>(memory_bytes()) / (1 << 30),
                     has_fp64() ? "" : ", no FP64");
}

}  // namespace batchlas
