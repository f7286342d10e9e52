#include "runtime/obstacles.hh"

#include <fmt/core.h>

#include "runtime/driver.hh"

namespace batchlas::runtime {
namespace {

std::vector<std::string>& messages() {
  static auto& all = *new std::vector<std::string>;
  return all;
}

std::string spelled(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace

void add_obstacle(std::string message) { messages().push_back(std::move(message)); }

std::vector<std::string> obstacles() {
  gpu_backend::devices();
  return messages();
}

// A driver serves every runtime of its own major version, and the version 0 stands for no driver.
std::string driver_obstacle(int driver_version, int runtime_version) {
  if (driver_version == 0 || driver_version / 1000 >= runtime_version / 1000) return {};
  return fmt::format(
      "the NVIDIA driver is for CUDA {0}, but this BatchLAS was built with CUDA {1}; update the driver, or build "
      "BatchLAS with a toolkit no later than {0}",
      spelled(driver_version), spelled(runtime_version));
}

std::string card_obstacle(const std::string& card, int architecture, int least_architecture) {
  if (architecture >= least_architecture) return {};
  return fmt::format(
      "{0} is an sm_{1} card, but this BatchLAS has code only for sm_{2} and later; build it from source with "
      "CUDAARCHS={1} and a toolkit that supports the card",
      card, architecture, least_architecture);
}

}  // namespace batchlas::runtime
