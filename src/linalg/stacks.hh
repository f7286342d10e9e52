// How a batch of several axes, with operands that are shared along some of them, reaches ops that take one stride.
#pragma once

#include <functional>
#include <optional>

#include "linalg/function.hh"

namespace batchlas::linalg {

using Body = std::function<void(Work&)>;
using StackList = std::initializer_list<Stack>;

/// The same matrices, so many elements further on.
AnyMatrix advanced(AnyMatrix a, int64_t elements);
Stack transposed(Stack stack);
/// The step from item to item, if `count` entries that are `step` apart continue through the batch with one.
std::optional<int64_t> one_stride(const Stack& stack, const Batch& batch, int64_t count = 1, int64_t step = 0);
/// The items of a stack that has one stride, as every output of a call has.
AnyMatrix flat(const Stack& stack, const Batch& batch);
/// The entries of a matrix of integers with no padding.
Span<int32_t> span_of(const AnyMatrix& integers);
/// The matrices of integers themselves, or a copy in scratch if they are shared or have padding.
AnyMatrix without_padding(const Scene& scene, const AnyMatrix& integers);

/// A packed copy in scratch, with the same active sizes.
AnyMatrix copy_of(Queue& queue, select::Context& context, const AnyMatrix& a);

/// The items for which any of the operands has a matrix of its own. The other axes have the length 1.
Batch own_items(const Batch& batch, std::span<const Stack> operands);
/// The same for a call, unless it may not or need not tell them from the items that share their operands.
std::optional<Batch> distinct_items(const Stacks& stacks, std::span<const Stack> operands);
/// Packed scratch, which is shared along the axes of length 1.
Stack scratch_stack(const Scene& scene, const Batch& batch, DType dtype, int64_t rows, int64_t cols = 1);
void copy_items(const Scene& scene, const Batch& batch, const Stack& from, const Stack& to);

/// Calls `body` for runs of consecutive items. An input that has no one stride is copied, a slab at a time, unless its
/// runs are long enough without that. The outputs must have one stride.
void each_run(const Stacks& stacks, const Body& body);
inline void each_run(const Scene& scene, const Batch& batch, StackList in, StackList out, const Body& body) {
  each_run({scene, batch, in, out, nullptr}, body);
}

/// A batch as the items that have matrices of their own, and the items that share each of those.
class Fold {
 public:
  Fold(const Batch& batch, std::span<const Stack> matrices);

  const Batch& own() const { return own_; }
  const Batch& sharing() const { return sharing_; }

  /// The columns of the items that share a matrix as those of one item, if their strides allow that.
  std::optional<Stack> view(Stack stack, bool written) const;
  /// Room for those columns. That of an input is shared as the input is.
  Stack room(const Scene& scene, const Stack& stack) const;
  /// That room, with the items apart again.
  Stack apart(Stack room) const;

 private:
  Batch own_;
  Batch sharing_;
};

/// As `each_run`, for a body that treats each column of the last input and of the outputs apart. The items that share
/// all the other inputs become the columns of one item, through a copy if their strides do not allow a view. They stay
/// apart if that copy would move more entries than reading the first input again for each of them does.
///
/// The body's outputs end with `per_matrix`, which those items share. They are then never left apart.
void by_columns(const Stacks& stacks, StackList in, StackList out, const Body& body, StackList per_matrix = {});

}  // namespace batchlas::linalg
