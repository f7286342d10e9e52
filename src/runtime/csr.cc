#include "runtime/csr.hh"

#include <algorithm>

#include "runtime/text.hh"

namespace batchlas::runtime {

void check_csr_sizes(const char* name, int64_t rows, int64_t cols, int64_t capacity) {
  if (std::min({rows, cols, capacity}) < 0 || std::max({rows, cols, capacity}) > INT32_MAX) {
    reject("{}: an item is {}x{} with {} entries; each must be from 0 to {}", name, rows, cols, capacity, INT32_MAX);
  }
}

void check_csr_item(const AnyCsr& a, int64_t item) {
  const auto* offsets = a.row_offsets.item<int32_t>(item);
  const auto* columns = a.column_indices.item<int32_t>(item);
  if (offsets[0] != 0) reject("CSR: item {} has the first row offset {}; it must be 0", item, offsets[0]);
  for (int64_t row = 0; row < a.rows; ++row) {
    if (offsets[row + 1] < offsets[row] || offsets[row + 1] > a.values.rows) {
      reject("CSR: row {} of item {} runs from offset {} to {}; offsets must not fall or pass the capacity of {}", row,
             item, offsets[row], offsets[row + 1], a.values.rows);
    }
    for (int32_t k = offsets[row]; k < offsets[row + 1]; ++k) {
      if (columns[k] < 0 || columns[k] >= a.cols) {
        reject("CSR: row {} of item {} has the column {}, but there are {} columns, counted from 0", row, item,
               columns[k], a.cols);
      }
    }
  }
}

AnyCsr sparse_input(Arguments& arguments, const char* name, const AnyCsr& a) {
  arguments.input(name, a.values, {a.values.rows, 1});
  check_csr_sizes(arguments.op(), a.rows, a.cols, a.values.rows);
  arguments.input("the row offsets", a.row_offsets, {a.rows + 1, 1, DType::I32});
  arguments.input("the column indices", a.column_indices, {a.values.rows, 1, DType::I32});
  if (a.row_offsets.inc != 1 || a.column_indices.inc != 1)
    reject("{}: the row offsets and column indices of {} must each be contiguous", arguments.op(), name);
  return a;
}

}  // namespace batchlas::runtime
