// What the ways from Python into the functions of linalg share.
#pragma once

#include "library.hh"
#include "linalg/invocation.hh"

namespace batchlas::python {

linalg::Flags flags_of(const nb::tuple& given);
/// Splits an array into its batch and its items. In a job every input is a stack of matrices.
linalg::Operand read_input(const linalg::Input& input, const Tensor& tensor, bool as_matrices);
/// Whether the inputs need no conversion.
bool have_their_types(const linalg::Function& function, std::span<const linalg::Operand> inputs);

/// The axes of an output's items. With `drops`, those that a user does not see are left out.
void add_item_shape(const linalg::Output& output, bool drops, auto& shape) {
  if (output.axes > 0 && !(drops && output.drops_rows)) shape.push_back(output.rows);
  if (output.axes > 1 && !(drops && output.drops_cols)) shape.push_back(output.cols);
}

/// A job that writes to its caller's arrays, of which a last one beyond the function's outputs is `info`. It does not
/// need the GIL.
class JobOnViews {
 public:
  JobOnViews(const linalg::Function& function, const linalg::Flags& flags, std::span<const linalg::Operand> inputs,
             std::span<const Tensor> written);

  /// As the body of a sequence.
  void run(Queue& queue, select::Context& context);

 private:
  linalg::Invocation call_;
  linalg::Few<AnyMatrix> outputs_;
  int32_t* info_ = nullptr;
  int32_t stand_in_ = 0;
};

/// `Library.call_on_lists` of _core.pyi, which lists.cc defines.
nb::object call_on_lists(const Library& library, const linalg::Function& function, const nb::tuple& flags,
                         const nb::tuple& lists, bool check, nb::handle stream, nb::handle settings, nb::handle split);

}  // namespace batchlas::python
