// Python's arrays as the library sees them: DLPack capsules, and arrays in the library's own memory.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "batchlas/any_matrix.hh"
#include "batchlas/buffer.hh"

namespace batchlas::python {

namespace nb = nanobind;

using Extents = std::span<const int64_t>;

int64_t product(Extents extents);

/// Borrowed from the Python object that it was read from, and valid while that lives.
struct Tensor {
  Device device;
  void* data = nullptr;
  DType dtype = DType::None;  ///< `None` for a type that no op takes.
  int64_t element_bytes = 0;
  Extents shape{};
  const int64_t* strides = nullptr;  ///< Null for row-major order.
  bool read_only = false;
  bool placeholder = false;  ///< It has a shape and no memory.

  /// Reads a DLPack capsule, without consuming it, a `DeviceArray`, or one of XLA's buffers.
  static Tensor of(nb::handle object);

  int64_t stride(std::size_t axis) const;
  bool is_row_major() const;
  std::size_t bytes() const { return static_cast<std::size_t>(product(shape) * element_bytes); }
  /// The step from item to item, when all but the last `rank` axes are broadcast to `batch` and walked in row-major
  /// order. Empty if they do not broadcast, or if there is no one step.
  std::optional<int64_t> batch_stride(std::size_t rank, Extents batch) const;
};

/// A row-major array on a device, whose copies go by `stream`. It carries host arrays through a GPU, or, with no
/// memory, stands in for an array when a call is only checked and sized.
class DeviceArray {
 public:
  /// `dtype` is NumPy's name.
  DeviceArray(std::string_view device, nb::handle shape, std::string_view dtype, bool placeholder, void* stream);

  Tensor tensor() const;
  /// Each takes a row-major host array of the same size, and waits.
  void upload(nb::handle host);
  void download(nb::handle host) const;

 private:
  void* host_address(nb::handle host) const;
  void transfer(void* to, const void* from) const;

  Queue queue_;
  std::vector<int64_t> shape_;
  DType dtype_;
  bool placeholder_;
  Allocation memory_;
};

Tensor tensor_of(const nb::dlpack::dltensor& tensor, bool read_only);
std::vector<int64_t> extents_of(nb::handle tuple);
/// From NumPy's name of a type, and back.
DType type_of(std::string_view name);
std::string_view name_of(DType dtype);

}  // namespace batchlas::python
