// One call of an op from Python. A binding hands it each argument, and then what to run.
#pragma once

#include <optional>

#include "batchlas/any_csr.hh"
#include "session.hh"
#include "tensor.hh"

namespace batchlas::python {

/// Defined by ops.cc.
void bind_ops(nb::module_& module);
/// Defined by functions.cc.
void bind_functions(nb::module_& module);

/// A stream's handle, from the integer that Python holds it in.
void* stream_of(nb::handle integer);

class Call {
 public:
  /// `site` is the `Site` of _core.pyi. The first operand names the device.
  Call(const char* op, const nb::tuple& site);

  /// Each reads an operand, whose leading axes must broadcast to the batch. None stands for one that is not given.
  AnyMatrix matrix(const char* name, nb::handle object) { return operand(name, object, 2); }
  /// One that has all axes of the batch may be a column.
  AnyMatrix vector(const char* name, nb::handle object) {
    return operand(name, object, !object.is_none() && Tensor::of(object).shape.size() == batch_.size() + 2 ? 2 : 1);
  }
  Span<int32_t> info(const char* name, nb::handle object) { return indices(name, object, batch_); }
  Span<int32_t> counts(const char* name, nb::handle object) { return indices(name, object, batch_); }
  /// The pivots of the first operand, or the "permutation" of its columns.
  Span<int32_t> pivots(const char* name, nb::handle object) { return indices(name, object, pivots_shape(name)); }
  /// The same as an input, which may have a last axis of 1.
  Span<const int32_t> given_pivots(const char* name, nb::handle object);

  /// These come after an array, which has named the device. One item serves a whole batch. A square sparse operand may
  /// also be a tuple of its values, row offsets and column indices, as columns, whose structure has been checked.
  AnyCsr sparse(const char* name, nb::handle object);
  AnyOperator dense_or_sparse(const char* name, nb::handle object);
  static AnyIlu factors(const char* name, nb::handle object);

  /// Runs the body of a `select::Sequence` without the GIL, or only checks it if the operands are placeholders. Returns
  /// its bytes of scratch.
  std::size_t run(const std::function<void(Queue&, select::Context&)>& body);
  /// Runs a body that allocates and waits, without the GIL, unless the operands are placeholders.
  void run_waiting(const std::function<void(Queue&)>& body);

 private:
  Tensor read(const char* name, nb::handle object);
  AnyMatrix operand(const char* name, nb::handle object, std::size_t rank);
  Span<int32_t> indices(const char* name, nb::handle object, Extents shape, bool written = true);
  std::vector<int64_t> pivots_shape(std::string_view name) const;

  const char* op_;
  std::vector<int64_t> batch_;
  void* stream_;
  nb::object settings_;
  nb::object allocate_;
  std::optional<Device> device_;
  AnyMatrix first_;
  bool placeholders_ = false;
};

}  // namespace batchlas::python
