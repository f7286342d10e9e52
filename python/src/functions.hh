// What the ways from Python into the functions of linalg share.
#pragma once

#include "library.hh"
#include "linalg/function.hh"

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

/// `Library.call_on_lists` of _core.pyi, which lists.cc defines.
nb::object call_on_lists(const Library& library, const linalg::Function& function, const nb::tuple& flags,
                         const nb::tuple& lists, bool check, nb::handle stream, nb::handle settings, nb::handle split);

}  // namespace batchlas::python
