#include <algorithm>

#include "batchlas/version.hh"
#include "bench/peers/peers.hh"
#include "cases/case.hh"
#include "commands.hh"
#include "runtime/driver.hh"
#include "runtime/obstacles.hh"
#include "runtime/settings.hh"
#include "runtime/text.hh"
#include "select/ranking.hh"
#include "vendor/libraries.hh"

namespace batchlas::tools {
namespace {

void print_field(std::string_view name, const std::vector<std::string>& values) {
  fmt::print("  {:<18}{}\n", name, values.empty() ? "none" : runtime::join(values, ", "));
}

void print_build() {
  std::vector<std::string> isas;
  for (const simd::Isa isa : simd::all_isas) {
    const char* note = simd::is_usable(isa) ? "" : " (not on this processor)";
    isas.push_back(std::string(simd::to_string(isa)) + (isa == runtime::settings().cpu_isa ? " (in use)" : note));
  }
  std::vector<std::string> vendors;
  for (const auto& library : vendor::libraries()) vendors.push_back(library.name + " " + library.version);
  fmt::print("BatchLAS {}\n", version);
  print_field("Compiler", {BATCHLAS_COMPILER});
  print_field("GPU back end", {runtime::gpu_backend::description()});
  print_field("Instruction sets", isas);
  print_field("Vendor libraries", vendors);
  for (const std::string& refusal : vendor::refusals()) print_field("", {refusal});
  for (const std::string& obstacle : runtime::obstacles()) print_field("Unusable GPU", {obstacle});
}

/// Each family with all values of its knobs, as in "team:lanes=4|8".
std::vector<std::string> families_of(const select::Operation& operation, bool gpu) {
  std::vector<std::string> families;
  const select::Family* previous = nullptr;
  for (const select::Candidate& candidate : operation.candidates(gpu)) {
    if (std::exchange(previous, candidate.family) == candidate.family) continue;
    std::string& text = families.emplace_back(candidate.family->name);
    for (const select::Knob& knob : candidate.family->knobs) {
      text += fmt::format(":{}", knob.name);
      for (const int& value : knob.values) text += fmt::format("{}{}", &value == knob.values.data() ? '=' : '|', value);
    }
  }
  return families;
}

void print_device(const Device& device) {
  fmt::print("\n{}{}\n", device.description(), device == Device::default_device() ? ", the default" : "");
  print_field("Benchmark peers", {describe_peers(device.backend())});
  for (const select::Operation* operation : select::operations()) {
    const auto ranking =
        select::load_ranking(*operation, device.is_gpu(), device.architecture(), runtime::settings().tuned_dir);
    print_field(operation->name(), {fmt::format("{}; {}", runtime::join(families_of(*operation, device.is_gpu()), " "),
                                                ranking ? ranking->source() : "no table")});
  }
}

void print_options() {
  fmt::print("\nOptions for --set, with their defaults\n");
  for (const cases::Case& op : cases::all()) {
    std::string text = "pad=0";
    for (const cases::Parameter& parameter : op.parameters) text += " " + parameter.name + "=" + parameter.initial;
    print_field(op.name, {text});
  }
}

}  // namespace

int info() {
  print_build();
  for (const Device& device : Device::list()) print_device(device);
  print_options();
  return 0;
}

}  // namespace batchlas::tools
