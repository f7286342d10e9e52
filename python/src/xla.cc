#include "xla.hh"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "batchlas/errors.hh"
#include "functions.hh"
#include "runtime/text.hh"
#include "session.hh"
#include "xla_abi.hh"

namespace batchlas::python {
namespace {

/// What the handlers call. Each holds the mutex shared, so that the interpreter does not exit under one.
struct Runner {
  std::shared_mutex mutex;
  nb::handle function;
  nb::handle reader;
};

Runner& runner() {
  static auto& only = *new Runner;
  return only;
}

/// Calls one of XLA's functions, and returns its arguments with the answer among them.
template <class Arguments, class... Fields>
Arguments ask(const xla::Frame& frame, xla::Error* (*function)(Arguments*), Fields... fields) {
  Arguments arguments{{sizeof(Arguments)}, frame.context, fields...};
  xla::Error* const error = function(&arguments);
  if (error == nullptr) return arguments;
  xla::ErrorMessage reading{{sizeof reading}, error};
  frame.api->error_message(&reading);
  const std::string message = reading.message;
  xla::DestroyError done{{sizeof done}, error};
  frame.api->destroy_error(&done);
  throw DeviceError(message);
}

DType type_of(xla::Type type) {
  switch (type) {
    case xla::Type::I32:
      return DType::I32;
    case xla::Type::F32:
      return DType::F32;
    case xla::Type::F64:
      return DType::F64;
    case xla::Type::C64:
      return DType::C64;
    case xla::Type::C128:
      return DType::C128;
  }
  runtime::reject("no op takes XLA's type {}", static_cast<int>(type));
}

/// The scratch of one op at a time. On a GPU it is from XLA's allocator, which frees in the order of the stream.
class Scratch {
 public:
  Scratch(const xla::Frame& frame, const Device& device) : frame_(frame), device_(device) {}

  Tensor take(std::size_t bytes) {
    memory_.reset();
    bytes_ = static_cast<int64_t>(bytes);
    if (device_.is_gpu()) {
      const auto free = [&frame = frame_, bytes](void* data) {
        xla::Free arguments{{sizeof arguments}, frame.context, bytes, data};
        frame.api->free(&arguments);
      };
      memory_ = {ask(frame_, frame_.api->allocate, bytes, alignof(std::max_align_t)).data, free};
    } else {
      memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    }
    return {.device = device_, .data = memory_.get(), .element_bytes = 1, .shape = {&bytes_, 1}};
  }

 private:
  const xla::Frame& frame_;
  Device device_;
  int64_t bytes_ = 0;
  std::shared_ptr<void> memory_;
};

/// A job whose step is a function of the library.
struct Compiled {
  const linalg::Function* function;
  linalg::Flags flags;
  Settings settings;
};

/// Null for a step that is written in Python. Python reads each description only once.
std::shared_ptr<const Compiled> compiled_job(std::string_view description) {
  constexpr std::size_t most_known = 1024;
  static std::mutex mutex;
  static auto& known = *new std::map<std::string, std::shared_ptr<const Compiled>, std::less<>>;
  {
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find(description); found != known.end()) return found->second;
  }
  std::shared_ptr<const Compiled> job;
  {
    const nb::gil_scoped_acquire acquire;
    const auto parts = nb::cast<nb::tuple>(runner().reader(description));
    if (!parts.empty()) {
      job =
          std::make_shared<Compiled>(Compiled{linalg::functions().at(nb::cast<const linalg::Function&>(parts[0]).name),
                                              flags_of(nb::cast<nb::tuple>(parts[1])), Settings::of(parts[2])});
    }
  }
  const std::scoped_lock lock(mutex);
  if (known.size() >= most_known) known.clear();
  return known[std::string(description)] = job;
}

/// It does not take the GIL, for which XLA's threads would wait while the program goes on.
void run_compiled(const Compiled& job, std::span<const Tensor> inputs, std::span<const Tensor> outputs, void* stream,
                  Scratch& scratch) {
  Dimensions dimensions;
  linalg::Few<linalg::Operand> operands;
  for (const Tensor& input : inputs)
    operands.push_back(read_input(job.function->inputs.at(operands.size()), held_in(input, dimensions), true));
  JobOnViews call(*job.function, job.flags, operands, outputs);
  Session session(outputs.front().device, stream, job.settings);
  session.run(
      job.function->title, [&](select::Context& context) { call.run(session.queue(), context); }, {},
      [&](std::size_t bytes) { return Span(static_cast<std::byte*>(scratch.take(bytes).data), bytes); });
}

void run_in_python(std::string_view description, std::span<const Tensor> tensors, void* stream, Scratch& scratch) {
  const nb::gil_scoped_acquire acquire;
  nb::list buffers;
  for (const Tensor& tensor : tensors) buffers.append(Tensor(tensor));
  const nb::object allocate = nb::cpp_function([&scratch](std::size_t bytes) { return scratch.take(bytes); });
  runner().function(description, reinterpret_cast<uintptr_t>(stream), allocate, buffers);
}

void execute(const xla::Frame& frame, bool on_gpu) {
  const xla::Attributes& attributes = frame.attributes;
  if (attributes.count != 1 || attributes.kinds[0] != xla::Attributes::text || frame.outputs.count == 0) {
    runtime::reject("the custom call is not one that this version of batchlas made");
  }
  const auto& job = *static_cast<const xla::Text*>(attributes.values[0]);
  const Device device(on_gpu ? fmt::format("cuda:{}", ask(frame, frame.api->device_index).answer) : "cpu");
  void* const stream = on_gpu ? ask(frame, frame.api->stream).answer : nullptr;
  Scratch scratch(frame, device);

  const std::shared_lock lock(runner().mutex);
  if (!runner().function) throw std::runtime_error("Python is exiting");
  std::vector<Tensor> tensors;
  for (const xla::Buffers* side : {&frame.inputs, &frame.outputs}) {
    for (const xla::Buffer* buffer : std::span(side->buffers, side->count)) {
      const DType dtype = type_of(buffer->type);
      tensors.push_back({.device = device,
                         .data = buffer->data,
                         .dtype = dtype,
                         .element_bytes = size_of(dtype),
                         .shape = {buffer->shape, static_cast<std::size_t>(buffer->rank)}});
    }
  }
  try {
    const std::string_view description(job.data, job.size);
    const std::span<const Tensor> all = tensors;
    if (const auto compiled = compiled_job(description))
      return run_compiled(*compiled, all.first(frame.inputs.count), all.last(frame.outputs.count), stream, scratch);
    run_in_python(description, all, stream, scratch);
  } catch (const nb::python_error& error) {
    const nb::gil_scoped_acquire acquire;
    if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();  // XLA would make it an error of its own.
    throw std::runtime_error(nb::str("{0.__class__.__name__}: {0}").format(error.value()).c_str());
  }
}

template <bool OnGpu>
xla::Error* handle(const xla::Frame* frame) noexcept {
  const xla::Extension* const extension = frame->header.extensions;
  if (extension != nullptr && extension->kind == xla::Extension::asks_for_metadata) {
    xla::Metadata& metadata = *reinterpret_cast<const xla::MetadataExtension*>(extension)->metadata;
    // Older releases of XLA give no `api` here, and take only their own version, which is 0.1.
    const int minor = frame->api == nullptr ? 1 : std::min(frame->api->version.minor, xla::newest_minor_version);
    metadata.version = {.header = {sizeof(xla::Version)}, .major = 0, .minor = minor};
    metadata.traits = 0;
    return nullptr;
  }
  try {
    execute(*frame, OnGpu);
    return nullptr;
  } catch (const std::exception& error) {
    xla::NewError arguments{{sizeof arguments}, error.what(), xla::NewError::unknown};
    return frame->api->new_error(&arguments);
  }
}

void set_runner(nb::handle function, nb::handle reader) {
  function.inc_ref();
  reader.inc_ref();
  const nb::gil_scoped_release release;
  const std::unique_lock lock(runner().mutex);
  runner().function = function.ptr() == Py_None ? nb::handle() : function;
  runner().reader = reader;
}

}  // namespace

void bind_xla(nb::module_& module) {
  nb::class_<Tensor>(module, "XlaBuffer").def_prop_ro("shape", [](const Tensor& tensor) {
    nb::list extents;
    for (const int64_t extent : tensor.shape) extents.append(extent);
    return nb::tuple(extents);
  });
  nb::dict handlers;
  handlers["cpu"] = nb::capsule(reinterpret_cast<void*>(&handle<false>));
  handlers["CUDA"] = nb::capsule(reinterpret_cast<void*>(&handle<true>));
  module.attr("xla_handlers") = handlers;
  module.def("set_xla_runner", &set_runner, nb::arg("function").none(), nb::arg("reader").none());
}

}  // namespace batchlas::python
