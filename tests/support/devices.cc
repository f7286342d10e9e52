#include "support/devices.hh"

#include "runtime/driver.hh"
#include "simd/cpu.hh"

namespace batchlas::test {

std::vector<TestDevice> device_kinds() {
  std::vector<TestDevice> devices{{"cpu", "cpu"}};
  if (Device::list().back().backend() == Backend::Emulator) devices.push_back({"emulator", "emulator"});
  if (const Device last = Device::list().back(); last.backend() == Backend::SYCL && last.state().stand_in) {
    devices.push_back({"sycl", last.name()});
  }
  const Device best = Device::default_device();
  devices.push_back({"gpu", best.is_gpu() ? best.name() : ""});
  return devices;
}

std::vector<TestDevice> test_devices() {
  std::vector<TestDevice> devices;
  for (const TestDevice& kind : device_kinds()) {
    if (kind.name == "cpu") {
      for (const simd::Isa isa : simd::all_isas) {
        devices.push_back({std::string("cpu_") + to_string(isa), simd::is_usable(isa) ? "cpu" : "", to_string(isa)});
      }
    } else if (kind.name == "emulator") {
      devices.push_back({"emulator_forward", "emulator:order=forward"});
      devices.push_back({"emulator_reverse", "emulator:order=reverse,narrow=1"});
      devices.push_back({"emulator_shuffled", "emulator:order=shuffled"});
      devices.push_back({"emulator_wide", "emulator:order=shuffled,width=64"});
    } else {
      devices.push_back(kind);
    }
  }
  return devices;
}

std::vector<TestDevice> kernel_devices() {
  std::vector<TestDevice> devices = test_devices();
  std::erase_if(devices, [](const TestDevice& device) { return !device.isa.empty(); });
  return devices;
}

std::vector<TestDevice> with_profile(std::vector<TestDevice> devices, const std::string& name,
                                     const std::string& profile) {
  if (Device::list().back().backend() == Backend::Emulator)
    devices.push_back({"emulator_" + name, "emulator:" + profile});
  return devices;
}

void DeviceFixture::use(const TestDevice& device) {
  if (device.spelling.empty()) GTEST_SKIP() << "this machine and build have no " << device.name;
  if (!device.isa.empty()) isa_.emplace("BATCHLAS_CPU_ISA", device.isa);
  queue_ = Queue(Device(device.spelling));
}

}  // namespace batchlas::test
