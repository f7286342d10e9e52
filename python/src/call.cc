#include "call.hh"

#include <algorithm>

#include "linalg/function.hh"
#include "runtime/text.hh"
#include "sparse.hh"

namespace batchlas::python {

using linalg::to_string;

void* stream_of(nb::handle integer) {
  return reinterpret_cast<void*>(nb::cast<uintptr_t>(integer));  // NOLINT(performance-no-int-to-ptr)
}

Call::Call(const char* op, const nb::tuple& site)
    : op_(op), batch_(extents_of(site[0])), stream_(stream_of(site[1])), settings_(site[2]), allocate_(site[3]) {}

Tensor Call::read(const char* name, nb::handle object) {
  const Tensor tensor = Tensor::of(object);
  if (!device_) device_ = tensor.device;
  if (tensor.device != *device_) {
    runtime::reject("{}: {} is on {}, but the call is on {}", op_, name, tensor.device.name(), device_->name());
  }
  placeholders_ |= tensor.placeholder;
  return tensor;
}

AnyMatrix Call::operand(const char* name, nb::handle object, std::size_t rank) {
  if (object.is_none()) return {};
  const Tensor tensor = read(name, object);
  if (tensor.dtype == DType::None) runtime::reject("{}: {} is of a type that no op takes", op_, name);
  const std::optional<int64_t> stride = tensor.batch_stride(rank, batch_);
  if (!stride) {
    runtime::reject(
        "{}: {} has the shape {}, but needs {} axes after the batch {}, and one stride from item to item (as in a "
        "contiguous copy)",
        op_, name, to_string(tensor.shape), rank, to_string(batch_));
  }
  const std::size_t row = tensor.shape.size() - rank;
  const AnyMatrix view{.data = tensor.data,
                       .dtype = tensor.dtype,
                       .rows = tensor.shape[row],
                       .cols = rank == 2 ? tensor.shape.back() : 1,
                       .batch = product(batch_),
                       .inc = tensor.stride(row),
                       .ld = rank == 2 ? tensor.stride(row + 1) : tensor.shape[row],
                       .stride = *stride,
                       .read_only = tensor.read_only,
                       .any_strides = true};
  if (!first_.given()) first_ = view;
  return view;
}

Span<int32_t> Call::indices(const char* name, nb::handle object, Extents shape, bool written) {
  if (object.is_none()) return {};
  const Tensor tensor = read(name, object);
  if (tensor.dtype != DType::I32) throw nb::type_error(fmt::format("{}: {} must be of type int32", op_, name).c_str());
  if (!std::ranges::equal(tensor.shape, shape)) {
    runtime::reject("{}: {} has the shape {}, but needs {}", op_, name, to_string(tensor.shape), to_string(shape));
  }
  if ((written && tensor.read_only) || !tensor.is_row_major())
    runtime::reject("{}: {} must be {}contiguous", op_, name, written ? "writable and " : "");
  return {static_cast<int32_t*>(tensor.data), static_cast<std::size_t>(product(shape))};
}

std::vector<int64_t> Call::pivots_shape(std::string_view name) const {
  std::vector<int64_t> shape = batch_;
  // The storage of a band has a column for each step, however few its rows are.
  const bool for_each_column = name == "permutation" || std::string_view(op_).starts_with("gb");
  shape.push_back(for_each_column ? first_.cols : std::min(first_.rows, first_.cols));
  return shape;
}

Span<const int32_t> Call::given_pivots(const char* name, nb::handle object) {
  std::vector<int64_t> shape = pivots_shape(name);
  if (!object.is_none() && Tensor::of(object).shape.size() > shape.size()) shape.push_back(1);
  return indices(name, object, shape, false);
}

AnyCsr Call::sparse(const char* name, nb::handle object) {
  if (nb::isinstance<nb::tuple>(object)) {
    const AnyMatrix offsets = matrix(name, object[1]);
    return {offsets.rows - 1, offsets.rows - 1, matrix(name, object[0]), offsets, matrix(name, object[2])};
  }
  if (!nb::isinstance<Sparse>(object))
    throw nb::type_error(fmt::format("{}: {} must be a CsrBatch", op_, name).c_str());
  if (!device_) runtime::reject("{}: no array was given", op_);
  AnyCsr a = nb::cast<Sparse&>(object).on(*device_);
  for (AnyMatrix* array : {&a.values, &a.row_offsets, &a.column_indices}) {
    if (array->batch == 1) *array = detail::broadcast(*array, product(batch_));
  }
  return a;
}

AnyOperator Call::dense_or_sparse(const char* name, nb::handle object) {
  return nb::isinstance<Sparse>(object) ? AnyOperator(sparse(name, object)) : matrix(name, object);
}

AnyIlu Call::factors(const char* name, nb::handle object) {
  if (object.is_none()) return {};
  if (!nb::isinstance<Ilu>(object)) throw nb::type_error(fmt::format("{} must come from iluk_factorize", name).c_str());
  return nb::cast<const Ilu&>(object).factors;
}

std::size_t Call::run(const std::function<void(Queue&, select::Context&)>& body) {
  if (!device_) runtime::reject("{}: no operand was given", op_);
  Session session(*device_, stream_, settings_);
  return session.run_at(
      op_, [&](select::Context& context) { body(session.queue(), context); }, {.checks_memory = true}, allocate_,
      placeholders_);
}

void Call::run_waiting(const std::function<void(Queue&)>& body) {
  if (placeholders_ || !device_) return;
  Session session(*device_, stream_, settings_);
  session.refuse_capture();
  const nb::gil_scoped_release release;
  body(session.queue());
}

}  // namespace batchlas::python
