// The functions of linalg on padded items, whose sizes come as an array.
#pragma once

#include "linalg/function.hh"

namespace batchlas::linalg {

/// Large items are few unless there is one for every so many rows or columns. They then avoid the ragged routes, among
/// which none gives an item a vendor's routine or the whole device.
inline constexpr int64_t side_for_each_item = 128;

/// The function that runs `whole` on a ragged batch, and pads the results with zeros.
///
/// Its first input has a column of sizes for each item: the order of the first operand, or its rows and its columns,
/// and then perhaps the columns of the second. The other sizes follow from those. Its outputs have no padding between
/// their entries.
const Function& define_sized(const Function& whole);

/// What such a function runs.
void run_sized(const Stacks& stacks, const Function& whole);

/// How many padded items of these bytes make a batch. It keeps a GPU busy, and its scratch stays in a CPU's cache.
int64_t items_at_once(const Queue& queue, int64_t bytes);

/// Writes zeros to a batch that has no padding between its entries.
void clear(select::Context& context, const AnyMatrix& items);

}  // namespace batchlas::linalg
