#include "library.hh"

#include <nanobind/ndarray.h>

#include "batchlas/views.hh"

namespace batchlas::python {

/// The table of functions with which DLPack 1.2 and later reads an array without making a capsule.
struct ExchangeApi {
  uint32_t major;
  uint32_t minor;
  const void* older;
  std::array<const void*, 3> unused;
  int (*describe)(void* array, nb::dlpack::dltensor* tensor);  ///< May be null.
};

namespace {

/// An array as the buffer protocol shows it.
class Buffer {
 public:
  Buffer(nb::handle array, int flags) : taken_(PyObject_GetBuffer(array.ptr(), &view_, flags) == 0) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { taken_ ? PyBuffer_Release(&view_) : PyErr_Clear(); }

  /// Null if the array has no buffer.
  const Py_buffer* view() const { return taken_ ? &view_ : nullptr; }

 private:
  Py_buffer view_{};
  bool taken_;
};

DType type_of_format(std::string_view format) {
  if (format.starts_with('<') || format.starts_with('=')) format.remove_prefix(1);
  if (format == "d") return DType::F64;
  if (format == "f") return DType::F32;
  if (format == "Zd") return DType::C128;
  if (format == "Zf") return DType::C64;
  return format == "i" ? DType::I32 : DType::None;
}

Tensor read_buffer(nb::handle array, Dimensions& dimensions) {
  static const Device cpu("cpu");
  const Buffer buffer(array, PyBUF_RECORDS_RO);
  const Py_buffer* const view = buffer.view();
  const DType dtype = view == nullptr ? DType::None : type_of_format(view->format);
  if (dtype == DType::None) return {.device = cpu};
  bool aligned = reinterpret_cast<uintptr_t>(view->buf) % size_of(real_type(dtype)) == 0;
  const int64_t* const shape = dimensions.end();
  for (int axis = 0; axis < view->ndim; ++axis) dimensions.push_back(view->shape[axis]);
  for (int axis = 0; axis < view->ndim; ++axis) {
    aligned &= dimensions.push_back(view->strides[axis] / view->itemsize) * view->itemsize == view->strides[axis] ||
               view->shape[axis] <= 1;
  }
  return {.device = cpu,
          .data = view->buf,
          .dtype = aligned || view->len == 0 ? dtype : DType::None,
          .element_bytes = view->itemsize,
          .shape = {shape, static_cast<std::size_t>(view->ndim)},
          .strides = shape + view->ndim};
}

Tensor describe(const ExchangeApi& api, nb::handle array) {
  nb::dlpack::dltensor tensor;
  if (api.describe(array.ptr(), &tensor) != 0) throw nb::python_error();
  return tensor_of(tensor, false);
}

}  // namespace

nb::tuple tuple_of(Extents extents) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(extents)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t axis = 0; axis < std::ssize(extents); ++axis)
    PyTuple_SetItem(tuple.ptr(), axis, nb::int_(extents[axis]).release().ptr());
  return tuple;
}

Library::Library(nb::object empty, const nb::tuple& dtypes, nb::object export_array, nb::handle exchange_api)
    : empty_(std::move(empty)), export_(std::move(export_array)) {
  for (std::size_t index = 0; index < dtypes.size(); ++index) dtypes_.at(index + 1) = dtypes[index];
  const char* const name = "dlpack_exchange_api";
  if (PyCapsule_IsValid(exchange_api.ptr(), name) == 0) return;
  const auto* const api = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(exchange_api.ptr(), name));
  if (api->major == 1 && api->describe != nullptr) api_ = api;
}

Tensor Library::read(nb::handle array, Dimensions& dimensions) const {
  if (export_.is_none()) return read_buffer(array, dimensions);
  const nb::object capsule = api_ == nullptr ? export_(array) : nb::object();
  return held_in(api_ == nullptr ? Tensor::of(capsule) : describe(*api_, array), dimensions);
}

Library::Array Library::make(nb::handle like, Extents shape, DType dtype) const {
  linalg::Few<int64_t, 66> strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) strides.push_back(1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = detail::wrapping_product(strides[axis], std::max<int64_t>(shape[axis], 1));
  const nb::object array =
      empty_(like, tuple_of(shape), tuple_of(strides), dtypes_.at(static_cast<std::size_t>(dtype)));
  if (api_ != nullptr) return {array, describe(*api_, array).data};
  if (!export_.is_none()) return {array, Tensor::of(export_(array)).data};
  const Buffer buffer(array, PyBUF_WRITABLE);
  if (buffer.view() == nullptr) throw nb::python_error();
  return {array, buffer.view()->buf};
}

Tensor held_in(Tensor tensor, Dimensions& dimensions) {
  const int64_t* const shape = dimensions.end();
  for (const int64_t extent : tensor.shape) dimensions.push_back(extent);
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) dimensions.push_back(tensor.stride(axis));
  tensor.shape = {shape, tensor.shape.size()};
  tensor.strides = shape + tensor.shape.size();
  return tensor;
}

}  // namespace batchlas::python
