#pragma once

#include "ops/fixture.hh"

namespace batchlas::test {

/// The ops in every type, on one device of each kind that runs GPU kernels.
inline std::vector<Target> on_gpus(const std::vector<std::string>& ops) {
  std::vector<TestDevice> devices = device_kinds();
  std::erase_if(devices, [](const TestDevice& device) { return device.name == "cpu"; });
  return targets_of(ops, devices);
}

}  // namespace batchlas::test
