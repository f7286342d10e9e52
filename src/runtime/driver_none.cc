// The GPU back end of a build that has none.
#include "runtime/driver.hh"

namespace batchlas::runtime::gpu_backend {

std::string description() { return "none"; }
std::vector<const DeviceState*> devices() { return {}; }
const DeviceState* find(std::string_view /*kind*/, std::string_view /*detail*/) { return nullptr; }
bool is_device_only(const void* /*pointer*/) { return false; }
std::unique_ptr<BackendDriver> make_driver(const DeviceState& /*device*/, std::optional<void*> /*stream*/) {
  return nullptr;
}

}  // namespace batchlas::runtime::gpu_backend
