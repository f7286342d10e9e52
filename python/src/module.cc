// batchlas._core. _core.pyi describes it.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "batchlas/errors.hh"
#include "batchlas/version.hh"
#include "call.hh"
#include "runtime/driver.hh"
#include "runtime/obstacles.hh"
#include "runtime/text.hh"
#include "runtime/write_log.hh"
#include "sparse.hh"
#include "vendor/libraries.hh"
#include "xla.hh"

namespace batchlas::python {
namespace {

bool any_nonzero(nb::handle view, nb::handle stream) {
  const Tensor tensor = Tensor::of(view);
  if (!tensor.is_row_major()) runtime::reject("any_nonzero: the array must be contiguous");
  Session session(tensor.device, stream_of(stream), nb::make_tuple(nb::tuple(), false));
  session.refuse_capture();
  const nb::gil_scoped_release release;
  std::vector<unsigned char> bytes(tensor.bytes());
  session.queue().copy_bytes(bytes.data(), tensor.data, bytes.size());
  session.queue().wait();
  return bytes != std::vector<unsigned char>(bytes.size());
}

bool has_one_stride(nb::handle view, nb::handle batch) {
  return Tensor::of(view).batch_stride(2, extents_of(batch)).has_value();
}

/// Idle queues outlive their users and keep their streams' handles, so the stream is never destroyed.
uintptr_t new_stream(std::string_view device) {
  static auto& owners = *new std::vector<Queue>;
  return reinterpret_cast<uintptr_t>(owners.emplace_back(Device(device)).native_handle());
}

nb::dict vendor_libraries() {
  nb::dict versions;
  for (const vendor::LoadedLibrary& library : vendor::libraries()) versions[library.name.c_str()] = library.version;
  return versions;
}

nb::list devices() {
  nb::list all;
  for (const Device& device : Device::list()) {
    all.append(nb::make_tuple(device.name(), to_string(device.backend()), device.model(), device.architecture(),
                              device.memory_bytes(), device.compute_units(), device.description()));
  }
  return all;
}

}  // namespace
}  // namespace batchlas::python

NB_MODULE(_core, module) {
  using namespace batchlas;
  using namespace batchlas::python;
  using namespace nb::literals;

  // Arrays that a framework's caches still hold at exit are no leak of ours.
  nb::set_leak_warnings(false);
  const nb::exception<NoRouteError> no_route(module, "NoRouteError", PyExc_RuntimeError);
  const nb::exception<DeviceError> device_error(module, "DeviceError", PyExc_RuntimeError);

  nb::class_<DeviceArray>(module, "DeviceArray")
      .def(
          "__init__",
          [](DeviceArray* self, std::string_view device, nb::handle shape, std::string_view dtype, bool placeholder,
             nb::handle stream) { new (self) DeviceArray(device, shape, dtype, placeholder, stream_of(stream)); },
          "device"_a, "shape"_a, "dtype"_a, "placeholder"_a = false, "stream"_a = 0)
      .def("upload", &DeviceArray::upload)
      .def("download", &DeviceArray::download);

  nb::class_<Sparse>(module, "Sparse", nb::is_weak_referenceable())
      .def(nb::init<nb::handle, nb::handle, nb::handle, int64_t, int64_t>())
      .def("with_values", &Sparse::with_values)
      .def("converted", &Sparse::converted)
      .def("stored_items", &Sparse::stored_items)
      .def("read", &Sparse::read, "values"_a.none(), "offsets"_a.none(), "columns"_a.none())
      .def("hermitian_part", &Sparse::hermitian_part);
  nb::class_<Ilu>(module, "Ilu")
      .def(nb::init<Sparse&, std::string_view, int64_t, double, double>())
      .def(nb::init<const nb::tuple&, nb::handle, int64_t, double, double>())
      .def("converted", &Ilu::converted, nb::keep_alive<0, 1>())
      .def_ro("repairs", &Ilu::repairs)
      .def_ro("info", &Ilu::info);

  module.def("solve_matrix_free", &solve_matrix_free);

  module.attr("version") = version;
  module.def("gpu_backend", &runtime::gpu_backend::description);
  module.def("vendor_libraries", &vendor_libraries);
  module.def("vendor_refusals", &vendor::refusals);
  module.def("prefer_vendor_folders", &vendor::prefer_folders);
  module.def("gpu_obstacles", &runtime::obstacles);
  module.def("devices", &devices);
  module.def("device_name", [](std::string_view name) { return Device(name).name(); });
  module.def("new_stream", &new_stream);
  module.def("check_op_name", [](std::string_view op) { const ScopedPin pin(op, "auto"); });
  module.def("reload_settings", &reload_settings);
  module.def("addresses_written_by", [](const nb::callable& call) {
    const runtime::WriteLog log;
    call();
    nb::list addresses;
    for (const void* address : log.addresses()) addresses.append(reinterpret_cast<uintptr_t>(address));
    return addresses;
  });
  module.def("any_nonzero", &any_nonzero);
  module.def("has_one_stride", &has_one_stride);
  bind_functions(module);
  bind_ops(module);
  bind_xla(module);
}
