// Exact tests of whether strided operands share memory, so that interleaved slices of one buffer are legal.
#pragma once

#include "batchlas/any_matrix.hh"

namespace batchlas::runtime {

/// Whether the distance in bytes between the operand's first and last element is far from overflowing. The tests
/// below need that.
bool is_addressable(const AnyMatrix& matrix);
/// Whether an item has more than 2^40 elements. No memory holds one, and merely to walk a driver over it could take
/// hours.
bool is_absurd(int64_t rows, int64_t cols);
/// Whether some byte belongs to both.
bool overlap(const AnyMatrix& a, const AnyMatrix& b);
/// Whether both are views of the very same elements.
bool same_elements(const AnyMatrix& a, const AnyMatrix& b);
/// Whether two different indices name the same element.
bool overlaps_itself(const AnyMatrix& matrix);

}  // namespace batchlas::runtime
