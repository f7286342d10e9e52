#include "session.hh"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "signals.hh"
#include "tensor.hh"

namespace batchlas::python {

Settings Settings::of(nb::handle tuple) {
  const auto fields = nb::cast<nb::tuple>(tuple);
  Settings settings{{}, nb::cast<bool>(fields[1])};
  for (const nb::handle pin : nb::cast<nb::tuple>(fields[0]))
    settings.pins.push_back(nb::cast<std::pair<std::string, std::string>>(pin));
  return settings;
}

Session::Session(const Device& device, void* stream, const Settings& settings)
    : lease_(device, stream, settings.reproducible) {
  for (const auto& [op, route] : settings.pins) pins_.emplace_back(op, route);
}

void Session::refuse_capture() const {
  if (lease_.capturing())
    throw std::runtime_error("check=True waits for the result, which a graph capture cannot do; pass check=False");
}

void Session::run(const char* name, const select::Sequence::Body& body, select::SequenceOptions options,
                  const std::function<Workspace(std::size_t)>& allocate) {
  // A capture runs on a stream of its own, where a vendor library would have to allocate a new handle.
  options.native = lease_.capturing();
  select::Sequence sequence(name, queue(), body, options);
  const std::size_t bytes = sequence.scratch_bytes();
  const Workspace workspace = bytes == 0 ? Workspace() : allocate(bytes);
  const Interruptible without_gil(holds_gil_);
  sequence.run(workspace);
}

std::size_t Session::run_at(const char* name, const select::Sequence::Body& body, select::SequenceOptions options,
                            nb::handle allocate, bool placeholders) {
  if (placeholders)
    return select::Sequence(name, queue(), body, {.ragged = options.ragged, .only_sizes = true}).scratch_bytes();
  std::size_t needed = 0;
  nb::object scratch;
  run(name, body, options, [&](std::size_t bytes) -> Workspace {
    scratch = allocate(needed = bytes);
    if (scratch.is_none()) return {};
    const Tensor tensor = Tensor::of(scratch);
    return Span(static_cast<std::byte*>(tensor.data), tensor.bytes());
  });
  return needed;
}

}  // namespace batchlas::python
