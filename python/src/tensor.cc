#include "tensor.hh"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "runtime/text.hh"

namespace batchlas::python {
namespace {

namespace dlpack = nb::dlpack;

/// What a "dltensor_versioned" capsule points to. A plain "dltensor" capsule's contents begin with the tensor.
struct VersionedTensor {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  uint64_t flags;
  dlpack::dltensor tensor;
};

/// Writes to a copy would be lost, so it counts as read-only too.
constexpr uint64_t read_only_or_copied = 0b11;

struct TypeName {
  DType dtype;
  dlpack::dtype_code code;
  std::string_view name;
};

constexpr std::array<TypeName, 5> type_names{{{DType::F32, dlpack::dtype_code::Float, "float32"},
                                              {DType::F64, dlpack::dtype_code::Float, "float64"},
                                              {DType::C64, dlpack::dtype_code::Complex, "complex64"},
                                              {DType::C128, dlpack::dtype_code::Complex, "complex128"},
                                              {DType::I32, dlpack::dtype_code::Int, "int32"}}};

DType dtype_of_dlpack(dlpack::dtype type) {
  for (const TypeName& known : type_names) {
    if (type == dlpack::dtype{static_cast<uint8_t>(known.code), static_cast<uint8_t>(8 * size_of(known.dtype)), 1}) {
      return known.dtype;
    }
  }
  return DType::None;
}

Device device_of(dlpack::device device) {
  static const Device cpu("cpu");
  static std::vector<Device> gpus;
  switch (device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return cpu;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      for (const Device& gpu : gpus) {
        if (gpu.index() == device.device_id) return gpu;
      }
      return gpus.emplace_back(fmt::format("cuda:{}", device.device_id));
    default:
      runtime::reject("an array is on a device of DLPack type {}; only the CPU and CUDA are supported",
                      device.device_type);
  }
}

template <class Contents>
const Contents* opened(nb::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  return static_cast<const Contents*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

}  // namespace

DType type_of(std::string_view name) {
  for (const TypeName& known : type_names) {
    if (name == known.name) return known.dtype;
  }
  runtime::reject("no op takes the type {}", name);
}

std::string_view name_of(DType dtype) { return std::ranges::find(type_names, dtype, &TypeName::dtype)->name; }

Tensor tensor_of(const dlpack::dltensor& tensor, bool read_only) {
  return {.device = device_of(tensor.device),
          .data = tensor.data == nullptr ? nullptr : static_cast<char*>(tensor.data) + tensor.byte_offset,
          .dtype = dtype_of_dlpack(tensor.dtype),
          .element_bytes = tensor.dtype.bits / 8,
          .shape = {tensor.shape, static_cast<std::size_t>(tensor.ndim)},
          .strides = tensor.strides,
          .read_only = read_only};
}

int64_t product(Extents extents) { return std::reduce(extents.begin(), extents.end(), int64_t{1}, std::multiplies()); }

std::vector<int64_t> extents_of(nb::handle tuple) {
  std::vector<int64_t> extents;
  for (const nb::handle extent : nb::cast<nb::tuple>(tuple)) extents.push_back(nb::cast<int64_t>(extent));
  return extents;
}

Tensor Tensor::of(nb::handle object) {
  if (const auto* plain = opened<dlpack::dltensor>(object, "dltensor")) return tensor_of(*plain, false);
  if (const auto* versioned = opened<VersionedTensor>(object, "dltensor_versioned")) {
    if (versioned->major != 1) runtime::reject("DLPack {} is not supported", versioned->major);
    return tensor_of(versioned->tensor, (versioned->flags & read_only_or_copied) != 0);
  }
  if (nb::isinstance<Tensor>(object)) return nb::cast<Tensor>(object);
  return nb::cast<const DeviceArray&>(object).tensor();
}

int64_t Tensor::stride(std::size_t axis) const {
  if (strides == nullptr) return product(shape.subspan(axis + 1));
  // CuPy divides a negative stride in bytes as an unsigned number. Going back to bytes restores the sign.
  return static_cast<int64_t>(static_cast<uint64_t>(strides[axis]) * static_cast<uint64_t>(element_bytes)) /
         element_bytes;
}

bool Tensor::is_row_major() const {
  const int64_t count = product(shape);
  return count <= 1 || batch_stride(0, shape) == 1;
}

std::optional<int64_t> Tensor::batch_stride(std::size_t rank, Extents batch) const {
  if (shape.size() < rank || shape.size() - rank > batch.size()) return std::nullopt;
  const std::size_t missing = batch.size() - (shape.size() - rank);
  const bool empty = product(batch) == 0 || product(shape) == 0;
  int64_t step = 0;
  int64_t inner_items = 1;
  for (std::size_t axis = batch.size(); axis-- > 0;) {
    const int64_t extent = axis < missing ? 1 : shape[axis - missing];
    if (extent != 1 && extent != batch[axis]) return std::nullopt;
    if (batch[axis] == 1 || empty) continue;
    const int64_t along = extent == 1 ? 0 : stride(axis - missing);
    if (inner_items == 1) step = along;
    if (along != step * inner_items) return std::nullopt;
    inner_items *= batch[axis];
  }
  return step;
}

DeviceArray::DeviceArray(std::string_view device, nb::handle shape, std::string_view dtype, bool placeholder,
                         void* stream)
    : queue_(Device(device), stream), shape_(extents_of(shape)), dtype_(type_of(dtype)), placeholder_(placeholder) {
  if (!placeholder) memory_ = Allocation(queue_, tensor().bytes());
}

Tensor DeviceArray::tensor() const {
  return {.device = queue_.device(),
          .data = memory_.data(),
          .dtype = dtype_,
          .element_bytes = size_of(dtype_),
          .shape = shape_,
          .placeholder = placeholder_};
}

void* DeviceArray::host_address(nb::handle host) const {
  const Tensor other = Tensor::of(host);
  if (placeholder_ || !other.is_row_major() || other.bytes() != tensor().bytes()) {
    runtime::reject("a host array must be row-major, and of the size of the device array");
  }
  return other.data;
}

void DeviceArray::transfer(void* to, const void* from) const {
  const nb::gil_scoped_release release;
  queue_.copy_bytes(to, from, tensor().bytes());
  queue_.wait();
}

void DeviceArray::upload(nb::handle host) { transfer(memory_.data(), host_address(host)); }

void DeviceArray::download(nb::handle host) const { transfer(host_address(host), memory_.data()); }

}  // namespace batchlas::python
