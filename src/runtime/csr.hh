// The checks of sparse operands.
#pragma once

#include "batchlas/any_csr.hh"
#include "runtime/arguments.hh"

namespace batchlas::runtime {

/// Throws std::invalid_argument unless each size fits an index.
void check_csr_sizes(const char* name, int64_t rows, int64_t cols, int64_t capacity);
/// The same, naming the item and the row, unless the structure of an item in host memory is valid.
void check_csr_item(const AnyCsr& a, int64_t item);
/// Checks the arrays of an input, but not what they hold.
AnyCsr sparse_input(Arguments& arguments, const char* name, const AnyCsr& a);

}  // namespace batchlas::runtime
