#include "machine.hh"

#include <algorithm>

#include "batchlas/version.hh"
#include "runtime/driver.hh"
#include "runtime/text.hh"
#include "vendor/libraries.hh"

namespace batchlas::tools {

Machine machine_of(const Device& device) {
  std::vector<std::string> versions{fmt::format("BatchLAS {}", version), BATCHLAS_COMPILER};
  if (device.is_gpu()) versions.push_back(runtime::gpu_backend::description());
  for (const auto& library : vendor::libraries()) {
    // A GPU's libraries are named after it, as cuBLAS and rocSPARSE are.
    const bool for_gpu = library.name.starts_with("cu") || library.name.starts_with("roc");
    if (for_gpu == device.is_gpu()) versions.push_back(library.name + " " + library.version);
  }
  Machine machine{
      fmt::format("{}, {} {}", device.model(), device.compute_units(), device.is_gpu() ? "multiprocessors" : "threads"),
      runtime::join(versions, ", ")};
  for (std::string* text : {&machine.hardware, &machine.software}) {
    std::erase_if(*text, [](char letter) { return letter == '|' || letter == '#' || letter == '\n'; });
    *text = std::string(runtime::trim(*text));
  }
  return machine;
}

bool same_dependencies(std::string_view a, std::string_view b) {
  const auto dependencies = [](std::string_view software) {
    auto versions = runtime::split(software, ',');
    std::erase_if(versions, [](std::string_view name) { return name.starts_with("BatchLAS "); });
    return versions;
  };
  return dependencies(a) == dependencies(b);
}

}  // namespace batchlas::tools
