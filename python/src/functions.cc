// The functions of linalg, each of whose calls crosses into C++ once. _core.pyi describes the ways in.
#include "functions.hh"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "call.hh"
#include "library.hh"
#include "linalg/adjoints/layout.hh"
#include "linalg/checks.hh"
#include "linalg/invocation.hh"
#include "linalg/sized.hh"
#include "runtime/host_memory.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"
#include "select/waiting.hh"

namespace batchlas::python {
namespace {

using linalg::Axes;
using linalg::Care;
using linalg::Few;
using linalg::Function;
using linalg::Invocation;
using linalg::Operand;
using linalg::Output;

/// The backward passes, which have more, take no sizes.
constexpr std::size_t most_inputs_with_sizes = 3;
/// A longer `info` is reduced on its device, so that checking it does not move it to the host.
constexpr int64_t longest_copied_info = 1 << 14;

/// Where a queue's calls copy their `info` to.
struct Inbox {
  int32_t* codes = static_cast<int32_t*>(runtime::allocate_for_downloads(longest_copied_info * sizeof(int32_t)));
};

/// The inputs of a call, which are all on one device.
class Inputs {
 public:
  /// `read(array, dimensions)` gives a `Tensor`. None stands for an input that is not given.
  Inputs(const Function& function, nb::handle arrays, bool as_matrices, const auto& read) {
    for (const nb::handle array : arrays) {
      const linalg::Input& input = function.inputs.at(operands_.size());
      Operand& operand = operands_.push_back({});
      if (array.is_none()) continue;
      const Tensor tensor = read(array, dimensions_);
      if (!device_) first_ = array;
      const Device device = device_.emplace(device_.value_or(tensor.device));
      if (tensor.device != device) {
        runtime::reject("{}: {} is on {}, but the call is on {}", function.title, input.name, tensor.device.name(),
                        device.name());
      }
      placeholders_ |= tensor.placeholder;
      readable_ &= tensor.dtype != DType::None;
      if (readable_) operand = read_input(input, tensor, as_matrices);
    }
  }

  /// Whether each is of a type that ops take.
  bool readable() const { return readable_ && device_; }
  bool placeholders() const { return placeholders_; }
  Device device() const { return device_.value(); }  // NOLINT(bugprone-unchecked-optional-access): it throws
  nb::handle first() const { return first_; }
  std::span<const Operand> operands() const { return operands_; }

 private:
  Dimensions dimensions_;
  Few<Operand> operands_;
  std::optional<Device> device_;
  nb::handle first_;
  bool readable_ = true;
  bool placeholders_ = false;
};

Inputs inputs_of(const Library& library, const Function& function, nb::handle arrays, bool as_matrices) {
  return {function, arrays, as_matrices,
          [&](nb::handle array, Dimensions& dimensions) { return library.read(array, dimensions); }};
}

AnyMatrix row_major(const Invocation& call, const Output& output, void* data) {
  const auto columns = AnyMatrix::packed(data, output.dtype, output.rows, output.cols, product(call.batch_of(output)));
  return output.axes < 2 ? columns
                         : AnyMatrix::packed(data, output.dtype, output.cols, output.rows, columns.batch).transposed();
}

/// An array in the shape in which a user gets the output.
AnyMatrix items_of(const Invocation& call, const Output& output, const Tensor& tensor) {
  const Extents batch = call.batch_of(output);
  Few<int64_t, 2> item;
  add_item_shape(output, true, item);
  const std::optional<int64_t> stride = tensor.batch_stride(item.size(), batch);
  if (!stride || tensor.dtype != output.dtype || !std::ranges::equal(tensor.shape.last(item.size()), item))
    runtime::reject("{}: the array for {} does not fit the inputs", call.title(), output.name);
  AnyMatrix items = AnyMatrix::packed(tensor.data, output.dtype, output.rows, output.cols, product(batch));
  if (items.batch > 1) items.stride = *stride;
  if (item.size() == 2 && output.rows > 1) items.inc = tensor.strides[batch.size()];
  if (item.size() == 2 && output.cols > 1) items.ld = tensor.strides[batch.size() + 1];
  items.any_strides = true;
  return items;
}

/// A call whose outputs and scratch come from the library of its inputs.
class OwnedCall {
 public:
  OwnedCall(const Library& library, const Function& function, const nb::tuple& flags, const Inputs& inputs,
            nb::handle stream, nb::handle settings)
      : OwnedCall(library, function, flags_of(flags), inputs, inputs.operands(), stream, settings) {}

  /// For other operands on the device of `inputs`.
  OwnedCall(const Library& library, const Function& function, const linalg::Flags& flags, const Inputs& inputs,
            std::span<const Operand> operands, nb::handle stream, nb::handle settings)
      : library_(library),
        like_(inputs.first()),
        call_(function, flags, operands),
        session_(inputs.device(), stream_of(stream), settings) {}

  /// As a job has them or, `as_results`, as a user gets them: what only derivatives want is None, unless it `keeps`
  /// that.
  nb::list make_outputs(bool as_results, bool keeps = false) {
    nb::list arrays;
    for (const Output& output : call_.outputs()) {
      if (as_results && output.kept && !keeps) {
        arrays.append(nb::none());
        outputs_.push_back({});
        continue;
      }
      Few<int64_t, linalg::most_dimensions + 2> shape;
      for (const int64_t extent : call_.batch_of(output)) shape.push_back(extent);
      add_item_shape(output, as_results, shape);
      const Library::Array array = library_.make(like_, shape, output.dtype);
      arrays.append(array.object);
      outputs_.push_back(row_major(call_, output, array.data));
    }
    return arrays;
  }

  /// The caller's arrays in place of those, with any strides for an item. One that is None is not wanted.
  void adopt_outputs(const nb::list& arrays) {
    Dimensions dimensions;
    for (const Output& output : call_.outputs()) {
      const nb::handle array = arrays[outputs_.size()];
      AnyMatrix& items = outputs_.push_back({});
      if (!array.is_none()) items = items_of(call_, output, library_.read(array, dimensions));
    }
    if (arrays.size() > outputs_.size())
      given_info_ = static_cast<int32_t*>(library_.read(arrays[outputs_.size()], dimensions).data);
  }

  /// Whether an item has failed, if it `waits` to find out, which it cannot during a capture.
  bool run_adopted(bool waits) {
    const select::CallerWaits caller(waits && !session_.capturing());
    if (waits && !session_.capturing()) return has_failures(Care::Failures);
    run(given_info_, Care::None);
    return false;
  }

  Library::Array make_info() const { return library_.make(like_, call_.batch(), DType::I32); }

  void run(int32_t* info, Care care) {
    run([&](select::Context& context) { call_.run(session_.queue(), context, outputs_, info, care); });
  }

  /// Waits, and returns `info` as a NumPy array if an item has failed. The causes are sought only then, by a second
  /// run.
  nb::object run_checked() {
    session_.refuse_capture();
    const select::CallerWaits waits;
    if (!has_failures(Care::Failures)) return nb::none();
    if (call_.function().diagnoses == Care::Causes) has_failures(Care::Causes);
    const nb::object codes = nb::module_::import_("numpy").attr("empty")(tuple_of(call_.batch()), "int32");
    const nb::object capsule = codes.attr("__dlpack__")();
    download(Tensor::of(capsule).data, info_, call_.items());
    return codes;
  }

 private:
  void run(const select::Sequence::Body& body) {
    session_.run(call_.title(), body, {.ragged = call_.ragged()}, [this](std::size_t bytes) {
      if (!session_.queue().device().is_gpu() && bytes <= nearby_.size()) return Span<std::byte>(nearby_);
      const auto words = static_cast<int64_t>(bytes / sizeof(int32_t) + 1);
      scratch_ = {};
      scratch_ = library_.make(like_, {&words, 1}, DType::I32);
      return Span(static_cast<std::byte*>(scratch_.data), bytes);
    });
  }

  bool has_failures(Care care) {
    const int64_t items = call_.items();
    const bool on_gpu = session_.queue().device().is_gpu();
    const bool reduces = on_gpu && items > longest_copied_info;
    int32_t* summary = nullptr;
    run([&](select::Context& context) {
      auto* const room = context.scratch(DType::I32, 1, 1, items + 1).item<int32_t>(0);
      info_ = given_info_ != nullptr ? given_info_ : room;
      summary = room + items;
      call_.run(session_.queue(), context, outputs_, info_, care);
      if (reduces) linalg::find_any_failure(context, info_, items, summary);
    });
    std::span<int32_t> codes(info_, items);
    if (on_gpu) {
      codes = {session_.queue().state().attachment<Inbox>().codes, static_cast<std::size_t>(reduces ? 1 : items)};
      download(codes.data(), reduces ? summary : info_, std::ssize(codes));
    }
    int32_t any = 0;
    for (const int32_t code : codes) any |= code;
    return any != 0;
  }

  void download(void* to, const int32_t* from, int64_t count) {
    const nb::gil_scoped_release release;
    session_.queue().copy_bytes(to, from, count * sizeof(int32_t));
    session_.queue().wait();
  }

  const Library& library_;
  nb::handle like_;
  Invocation call_;
  Session session_;
  Few<AnyMatrix> outputs_;
  int32_t* info_ = nullptr;
  int32_t* given_info_ = nullptr;
  Library::Array scratch_{};
  std::array<std::byte, 8192> nearby_;  // NOLINT(cppcoreguidelines-pro-type-member-init): a small CPU call's scratch
};

nb::object call_directly(const Library& library, const Function& function, const nb::tuple& flags, nb::handle arrays,
                         bool check, nb::handle stream, nb::handle settings, bool keeps) {
  const Inputs inputs = inputs_of(library, function, arrays, false);
  if (!inputs.readable() || !have_their_types(function, inputs.operands())) return nb::none();
  OwnedCall call(library, function, flags, inputs, stream, settings);
  nb::list results = call.make_outputs(true, keeps);
  check ? results.append(call.run_checked()) : call.run(nullptr, Care::Failures);
  return results;
}

bool fill(const Library& library, const Function& function, const nb::tuple& flags, nb::handle arrays,
          const nb::list& outputs, bool waits, nb::handle stream, nb::handle settings) {
  const Inputs inputs = inputs_of(library, function, arrays, false);
  OwnedCall call(library, function, flags, inputs, stream, settings);
  call.adopt_outputs(outputs);
  return call.run_adopted(waits);
}

/// A result of `call_directly`, or its cotangent, as a stack of matrices. A vector of values is a row.
Operand read_result(const Invocation& call, const Output& output, const Tensor& tensor) {
  const std::size_t axes = tensor.shape.size() - call.batch().size();
  Operand operand =
      read_input({"", axes == 0 ? Axes::Number : (axes == 1 ? Axes::Vector : Axes::Matrix)}, tensor, false);
  if (axes == 1 && !output.drops_cols) operand.item = operand.item.transposed();
  return operand;
}

nb::list pull_back(const Library& library, const Function& function, const Function& backward, const nb::tuple& flags,
                   const nb::tuple& saved, const nb::tuple& cotangents, const nb::tuple& wanted, nb::handle stream,
                   nb::handle settings) {
  const std::size_t count = wanted.size();
  const nb::object arrays = nb::steal(PyTuple_GetSlice(saved.ptr(), 0, static_cast<Py_ssize_t>(count)));
  const Inputs inputs = inputs_of(library, function, arrays, false);
  linalg::Flags given = flags_of(flags);
  const Invocation forward(function, given, inputs.operands());
  Few<Operand> operands;
  unsigned present = 0;
  unsigned gradients = 0;
  for (std::size_t index = 0; index < count; ++index) {
    operands.push_back(inputs.operands()[index]);
    present |= 1U << index;
    if (nb::cast<bool>(wanted[index]) && function.inputs[index].axes != Axes::Number) gradients |= 1U << index;
  }
  Dimensions dimensions;
  for (const std::size_t first : {adjoints::first_output, adjoints::first_cotangent}) {
    for (std::size_t index = 0; index < cotangents.size(); ++index) {
      const nb::handle array = first == adjoints::first_output ? saved[count + index] : cotangents[index];
      if (array.is_none()) continue;
      operands.push_back(read_result(forward, forward.outputs()[index], library.read(array, dimensions)));
      present |= 1U << (first + index);
    }
  }
  if (present >> adjoints::first_cotangent == 0) gradients = 0;
  given[adjoints::wanted_flag] = gradients;
  given[adjoints::present_flag] = present;
  OwnedCall call(library, backward, given, inputs, operands, stream, settings);
  nb::list found = call.make_outputs(true);
  call.run(nullptr, Care::None);
  for (std::size_t index = 0; index < count; ++index) {
    if ((gradients >> index & 1U) == 0) found.insert(static_cast<Py_ssize_t>(index), nb::none());
  }
  return found;
}

void require_readable(const Function& function, const Inputs& inputs) {
  if (!inputs.readable()) runtime::reject("{}: an operand is of a type that no op takes", function.title);
}

/// A job has `info` in order to check it. Only a solver has it in any case.
bool is_checked(const Function& function, bool has_info) { return has_info && function.diagnoses != Care::Failures; }

nb::list run_job(const Library& library, const Function& function, const nb::tuple& flags, nb::handle arrays,
                 std::size_t count, nb::handle stream, nb::handle settings) {
  const Inputs inputs = inputs_of(library, function, arrays, true);
  require_readable(function, inputs);
  OwnedCall call(library, function, flags, inputs, stream, settings);
  nb::list outputs = call.make_outputs(false);
  const Library::Array info = count > outputs.size() ? call.make_info() : Library::Array{};
  if (info.object.is_valid()) outputs.append(info.object);
  const select::CallerWaits waits(is_checked(function, info.object.is_valid()));
  call.run(static_cast<int32_t*>(info.data), info.object.is_valid() ? Care::Causes : Care::None);
  return outputs;
}

std::size_t run_on_views(const Function& function, const nb::tuple& site, const nb::tuple& flags, nb::handle views,
                         const nb::sequence& written) {
  const Inputs inputs(function, views, true,
                      [](nb::handle view, Dimensions& dimensions) { return held_in(Tensor::of(view), dimensions); });
  require_readable(function, inputs);
  std::vector<Tensor> outputs;
  for (const nb::handle view : written) outputs.push_back(Tensor::of(view));
  JobOnViews job(function, flags_of(flags), inputs.operands(), outputs);
  Session session(inputs.device(), stream_of(site[1]), site[2]);
  const select::Sequence::Body body = [&](select::Context& context) { job.run(session.queue(), context); };
  return session.run_at(function.title, body, {}, site[3], inputs.placeholders());
}

nb::tuple plan(const Function& function, const nb::tuple& flags, const nb::tuple& arrays, bool as_matrices) {
  const Inputs inputs(function, arrays, as_matrices, [](nb::handle array, Dimensions& dimensions) {
    static const Device cpu("cpu");
    const std::vector<int64_t> shape = extents_of(array[0]);
    const std::vector<int64_t> strides(shape.size());
    const DType dtype = type_of(nb::cast<std::string_view>(array[1]));
    return held_in({.device = cpu, .dtype = dtype, .element_bytes = 1, .shape = shape, .strides = strides.data()},
                   dimensions);
  });
  const Invocation call(function, flags_of(flags), inputs.operands());
  nb::list outputs;
  for (const Output& output : call.outputs()) {
    std::vector<int64_t> shape;
    add_item_shape(output, false, shape);
    const nb::tuple dropped = nb::make_tuple(output.drops_rows, output.drops_cols);
    outputs.append(nb::make_tuple(tuple_of(shape), name_of(output.dtype), dropped, output.like));
  }
  return nb::make_tuple(tuple_of(call.batch()), outputs);
}

nb::object publish(const nb::module_& functions, const Function& function) {
  constexpr std::array axes{"matrix", "sides", "row", "vector", "number"};
  constexpr std::array types{"scalar", "real", "index", "any"};
  nb::list inputs;
  for (const linalg::Input& input : function.inputs) {
    inputs.append(nb::make_tuple(input.name, axes.at(static_cast<std::size_t>(input.axes)),
                                 types.at(static_cast<std::size_t>(input.type))));
  }
  nb::object object = nb::cast(function, nb::rv_policy::copy);
  object.attr("__name__") = function.name;
  object.attr("inputs") = nb::tuple(inputs);
  object.attr("fails") = function.fails;
  object.attr("is_solver") = function.diagnoses == Care::Failures;
  functions.attr(function.name) = object;
  return object;
}

}  // namespace

JobOnViews::JobOnViews(const Function& function, const linalg::Flags& flags, std::span<const Operand> inputs,
                       std::span<const Tensor> written)
    : call_(function, flags, inputs) {
  const auto memory_of = [&](const Output& output) {
    if (outputs_.size() >= written.size()) runtime::reject("{}: there is no array for {}", function.title, output.name);
    const Tensor& tensor = written[outputs_.size()];
    if (tensor.dtype != output.dtype || !tensor.is_row_major() ||
        product(tensor.shape) != product(call_.batch_of(output)) * output.rows * output.cols) {
      runtime::reject("{}: {} has the shape {}, which does not fit the inputs", function.title, output.name,
                      linalg::to_string(tensor.shape));
    }
    return tensor.data;
  };
  for (const Output& output : call_.outputs()) outputs_.push_back(row_major(call_, output, memory_of(output)));
  if (written.size() == outputs_.size()) return;
  info_ = static_cast<int32_t*>(memory_of({"info", DType::I32, 0}));
  // A placeholder has no address, but a call with `info` may need more scratch than one without.
  if (info_ == nullptr) info_ = &stand_in_;
}

void JobOnViews::run(Queue& queue, select::Context& context) {
  const select::CallerWaits waits(is_checked(call_.function(), info_ != nullptr));
  call_.run(queue, context, outputs_, info_, info_ != nullptr ? Care::Causes : Care::None);
}

linalg::Flags flags_of(const nb::tuple& given) {
  linalg::Flags flags;
  for (std::size_t index = 0; index < given.size(); ++index) {
    const nb::handle flag = given[index];
    if (flag.is_none()) continue;
    flags.at(index) = nb::isinstance<nb::str>(flag) ? linalg::Flag(nb::cast<char>(flag)) : nb::cast<double>(flag);
  }
  return flags;
}

Operand read_input(const linalg::Input& input, const Tensor& tensor, bool as_matrices) {
  const std::size_t rank = tensor.shape.size();
  const std::size_t wanted = as_matrices ? 2 : (input.axes == Axes::Number ? 0 : (input.axes == Axes::Vector ? 1 : 2));
  const std::size_t axes = std::min(rank, wanted);
  const std::size_t first = rank - axes;
  const int64_t rows = axes > 0 ? tensor.shape[first] : 1;
  const AnyMatrix item{.data = tensor.data,
                       .dtype = tensor.dtype,
                       .rows = rows,
                       .cols = axes > 1 ? tensor.shape[first + 1] : 1,
                       .batch = 1,
                       .inc = axes > 0 ? tensor.strides[first] : 1,
                       .ld = axes > 1 ? tensor.strides[first + 1] : rows,
                       .read_only = true,
                       .any_strides = true};
  return {.item = axes == 1 && input.axes == Axes::Row ? item.transposed() : item,
          .shape = tensor.shape.first(first),
          .strides = {tensor.strides, first},
          .axes = static_cast<int>(axes)};
}

bool have_their_types(const Function& function, std::span<const Operand> inputs) {
  DType scalar = DType::None;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const DType dtype = inputs[index].item.dtype;
    const linalg::Type type = function.inputs[index].type;
    if (scalar == DType::None && type == linalg::Type::Scalar) scalar = dtype;
    const DType wanted = linalg::type_beside(type, scalar);
    if (scalar == DType::I32 || (dtype != DType::None && wanted != DType::None && dtype != wanted)) return false;
  }
  return true;
}

void bind_functions(nb::module_& module) {
  using namespace nb::literals;
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const linalg::TypeError& error) {
      PyErr_SetString(PyExc_TypeError, error.what());
    } catch (const linalg::ShapeError& error) {
      PyErr_SetString(nb::module_::import_("batchlas").attr("LinAlgError").ptr(), error.what());
    }
  });
  const nb::module_ functions = module.def_submodule("functions");
  module.attr("Function") =
      nb::class_<Function>(functions, "Function", nb::dynamic_attr()).def("plan", &plan).def("run", &run_on_views);
  // It is a copy, as the loop defines further functions.
  const auto defined = linalg::functions();  // NOLINT(performance-unnecessary-copy-initialization)
  for (const auto& [name, function] : defined) {
    const nb::object object = publish(functions, *function);
    if (function->inputs.size() <= most_inputs_with_sizes)
      object.attr("sized") = publish(functions, linalg::define_sized(*function));
  }
  nb::class_<Library>(module, "Library")
      .def(nb::init<nb::object, const nb::tuple&, nb::object, nb::handle>(), "empty"_a, "dtypes"_a,
           "export"_a.none() = nb::none(), "exchange_api"_a.none() = nb::none())
      .def("call", &call_directly, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg() = false)
      .def("fill", &fill)
      .def("pull_back", &pull_back)
      .def("call_on_lists", &call_on_lists)
      .def("run", &run_job);
}

}  // namespace batchlas::python
