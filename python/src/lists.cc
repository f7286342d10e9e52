// A function of linalg on lists of arrays, in one crossing.
#include <limits>

#include "batchlas/errors.hh"
#include "call.hh"
#include "functions.hh"
#include "linalg/lists.hh"

namespace batchlas::python {
namespace {

using linalg::Function;
using linalg::List;
using linalg::ListCall;
using linalg::Output;

/// The inputs of a call. It has no lists unless each item is one matrix or vector, as all others of its list are, in
/// the type that the function needs and on one device.
class Lists {
 public:
  Lists(const Library& library, const Function& function, const nb::tuple& arguments) {
    linalg::Few<linalg::Operand> examples;
    for (const nb::handle items : arguments) {
      const linalg::Input& input = function.inputs.at(lists_.size());
      List& list = lists_.emplace_back();
      list.pieces.reserve(nb::len(items));
      for (const nb::handle item : items) {
        if (!add(library, input, item, list)) return;
      }
      if (list.pieces.size() != lists_.front().pieces.size()) return;
      examples.push_back({.item = {.dtype = list.dtype}});
    }
    readable_ = have_their_types(function, examples);
  }

  bool readable() const { return readable_ && device_; }
  Device device() const { return device_.value(); }  // NOLINT(bugprone-unchecked-optional-access): it throws
  std::span<const List> all() const { return lists_; }

 private:
  bool add(const Library& library, const linalg::Input& input, nb::handle array, List& list) {
    Dimensions dimensions;
    const Tensor tensor = library.read(array, dimensions);
    if (tensor.dtype == DType::None) return false;
    const auto [item, batch, strides, axes] = read_input(input, tensor, false);
    if (!device_) device_ = tensor.device;
    if (list.pieces.empty()) list = {item.dtype, axes, std::move(list.pieces)};
    list.pieces.push_back(
        {item.data, static_cast<int32_t>(item.rows), static_cast<int32_t>(item.cols), item.inc, item.ld});
    return batch.empty() && axes == list.axes && item.dtype == list.dtype && tensor.device == *device_ &&
           (item.data != nullptr || item.empty()) &&
           std::max(item.rows, item.cols) <= std::numeric_limits<int32_t>::max();
  }

  std::vector<List> lists_;
  std::optional<Device> device_;
  bool readable_ = false;
};

/// The results of one output, in the order of the lists.
nb::list results_of(const ListCall& call, std::size_t index, nb::handle flat, nb::handle split) {
  nb::list runs;
  const std::span<const ListCall::Kind> kinds = call.kinds();
  for (auto first = kinds.begin(), end = first; first != kinds.end(); first = end) {
    const Output& output = first->outputs[index];
    int64_t count = 0;
    for (; end != kinds.end() && end->outputs[index].rows == output.rows && end->outputs[index].cols == output.cols;
         ++end)
      count += end->count;
    linalg::Few<int64_t> shape;
    add_item_shape(output, true, shape);
    runs.append(nb::make_tuple(first->offsets[index], count, tuple_of(shape)));
  }
  const auto sorted = nb::cast<nb::list>(split(flat, runs));
  nb::list results;
  for (const int64_t rank : call.ranks()) results.append(sorted[rank]);
  return results;
}

nb::object run_lists(const Library& library, const Function& function, const nb::tuple& flags, const Lists& inputs,
                     nb::handle like, bool check, Session& session, nb::handle split) {
  const ListCall call(function, flags_of(flags), inputs.all(), session.queue());
  const std::vector<Output>& outputs = call.kinds().front().outputs;
  const auto make = [&](int64_t length, DType dtype) { return library.make(like, {&length, 1}, dtype); };
  std::vector<nb::object> flat;
  std::vector<void*> memory;
  for (const Output& output : outputs) {
    const Library::Array array = output.kept ? Library::Array{} : make(call.length(flat.size()), output.dtype);
    flat.push_back(array.object);
    memory.push_back(array.data);
  }
  const Library::Array info = check ? make(std::ssize(call.ranks()), DType::I32) : Library::Array{nb::none(), nullptr};

  Library::Array scratch{};
  std::size_t capacity = 0;
  const auto allocate = [&](std::size_t bytes) {
    if (bytes > capacity) {
      scratch = {};
      scratch = make(static_cast<int64_t>(bytes / sizeof(int32_t) + 1), DType::I32);
      capacity = bytes;
    }
    return Span(static_cast<std::byte*>(scratch.data), bytes);
  };
  call.run(session.queue(), memory, static_cast<int32_t*>(info.data),
           [&](const select::Sequence::Body& body, bool ragged) {
             session.run(function.title, body, {.ragged = ragged}, allocate);
           });

  // A GPU works while the results are made.
  nb::list results;
  for (std::size_t index = 0; index < outputs.size(); ++index)
    results.append(outputs[index].kept ? nb::none() : nb::object(results_of(call, index, flat[index], split)));
  results.append(info.object);
  return results;
}

}  // namespace

nb::object call_on_lists(const Library& library, const Function& function, const nb::tuple& flags,
                         const nb::tuple& lists, bool check, nb::handle stream, nb::handle settings, nb::handle split) {
  // Whatever is refused here is left to the caller's general way, which either takes it or names the item at fault.
  try {
    const Lists inputs(library, function, lists);
    if (!inputs.readable()) return nb::none();
    Session session(inputs.device(), stream_of(stream), settings);
    // A graph would keep the address of the tables on the host.
    if (session.capturing()) return nb::none();
    return run_lists(library, function, flags, inputs, nb::object(lists[0][0]), check, session, split);
  } catch (const std::invalid_argument&) {
    return nb::none();
  } catch (const NoRouteError&) {
    return nb::none();
  }
}

}  // namespace batchlas::python
