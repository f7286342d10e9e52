// How linalg's functions size their results and share their operands.
#pragma once

#include "batchlas/linalg.hh"

namespace batchlas::linalg::erased {

using batchlas::erased::allocate;

inline Storage temporary(const char* name, const Queue& queue, DType dtype, int64_t rows, int64_t cols, int64_t batch) {
  return allocate(name, queue, dtype, rows, cols, batch, Allocation::Release::InStreamOrder);
}

inline int64_t common_batch(const AnyMatrix& a, const AnyMatrix& b) { return a.batch == 1 ? b.batch : a.batch; }

inline AnyMatrix shared(const AnyMatrix& operand, int64_t batch) {
  return operand.batch == 1 && batch != 1 ? detail::broadcast(operand, batch) : operand;
}

}  // namespace batchlas::linalg::erased
