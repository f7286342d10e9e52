// A batch as one product of a block-diagonal matrix, for a vendor's library on a GPU.
#pragma once

#include "ops/sparse/spmm/kernel_stacking.hh"
#include "passes/run.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor {

/// `c` = op(A) `b`, where `b` and `c` are packed by rows when their items are taken one above another.
struct StackedProduct {
  ops::StackBlocks a;
  int64_t rows;
  int64_t cols;
  int64_t count;
  AnyMatrix b;
  AnyMatrix c;
};

inline int64_t stacked_bytes(const ops::Spmm& call) {
  return (2 * (call.a.values.rows + call.a.rows) + (call.a.rows + call.a.cols + 2) * call.out.cols) *
         size_of(call.dtype());
}

inline Refusal stacking_refusal(const Context& context, const ops::Spmm& call) {
  if (call.b.empty() || call.a.values.empty()) return "there is nothing to multiply";
  if (call.a.values.rows > call.a.rows * call.a.cols) return "an item has room for more entries than it has places";
  return stacked_bytes(call) > INT_MAX ? "an item has more elements than 32-bit sizes count" : capture_refusal(context);
}

/// Calls `multiply(context, product)` for each chunk of the batch.
inline void multiply_stacked(Context& context, const ops::Spmm& call,
                             void (*multiply)(Context&, const StackedProduct&)) {
  using passes::run_pass;
  // Each item has a spare row.
  const auto stacked = [&](const AnyMatrix& like) {
    return context.scratch(like.dtype, like.cols, like.rows + 1, like.batch).transposed();
  };
  for_each_chunk(context, call.out.batch, gpu_chunk_size(context, stacked_bytes(call)),
                 [&](int64_t first, int64_t batch) {
                   ops::Spmm part = call;
                   part.a = call.a.items(first, batch);
                   for (AnyMatrix* operand : {&part.b, &part.c, &part.out}) *operand = operand->items(first, batch);
                   const int64_t count = part.a.values.rows * batch;
                   const ops::StackBlocks blocks{
                       .call = part,
                       .values = context.scratch(part.dtype(), count, 1, 1).data,
                       .offsets = integers_or_scratch(context, nullptr, 0, (part.a.rows + 1) * batch + 1),
                       .columns = integers_or_scratch(context, nullptr, 0, count)};
                   const AnyMatrix b = stacked(part.b);
                   const AnyMatrix c = stacked(part.out);
                   run_pass(context, blocks);
                   run_pass(context, passes::Move{.from = part.b, .to = b.block(0, 0, part.b.rows, b.cols)});
                   run_pass(context, passes::Move{.to = b.block(part.b.rows, 0, 1, b.cols), .diagonal = 0});
                   run_pass(context, passes::Move{.to = c, .diagonal = 0});
                   multiply(context, {blocks, (part.a.rows + 1) * batch, (part.a.cols + 1) * batch, count, b, c});
                   run_pass(context, ops::FinishSums{.call = part, .sums = c});
                 });
}

}  // namespace batchlas::vendor
