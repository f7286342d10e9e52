// The devices that tests run on.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "batchlas/queue.hh"
#include "support/environment.hh"

namespace batchlas::test {

struct TestDevice {
  std::string name;      ///< In the names of tests: "cpu_avx2", "emulator_reverse" or "gpu".
  std::string spelling;  ///< For `Device`; empty if this machine lacks it.
  std::string isa{};     ///< For BATCHLAS_CPU_ISA.

  /// Whether it runs GPU kernels on a CPU, and so slowly.
  bool stands_in() const { return name.starts_with("emulator") || name == "sycl"; }

  friend std::ostream& operator<<(std::ostream& stream, const TestDevice& device) { return stream << device.name; }
};

/// The CPU under each instruction set, the emulator in each thread order and 64 wide or SYCL on a CPU if this build has
/// it, and "gpu".
std::vector<TestDevice> test_devices();
/// One of each kind: "cpu" as it is by default, "emulator" or "sycl" (on a CPU) if this build has it, and "gpu".
std::vector<TestDevice> device_kinds();
/// Those of `test_devices` that run GPU kernels.
std::vector<TestDevice> kernel_devices();
/// Adds an emulator profile to `devices`, if this build has the emulator.
std::vector<TestDevice> with_profile(std::vector<TestDevice> devices, const std::string& name,
                                     const std::string& profile);

/// A fixture with a queue. Its tests skip if the machine lacks the device.
class DeviceFixture : public testing::Test {
 protected:
  /// For `SetUp` to call.
  void use(const TestDevice& device);
  Queue& queue() { return queue_; }

 private:
  std::optional<ScopedSetting> isa_;
  Queue queue_{Device("cpu")};
};

/// Derive a suite from this, and instantiate it with `testing::ValuesIn(test_devices())` or `device_kinds()`, and
/// `testing::PrintToStringParamName()`.
class DeviceTest : public DeviceFixture, public testing::WithParamInterface<TestDevice> {
 protected:
  void SetUp() override { use(GetParam()); }
};

}  // namespace batchlas::test
