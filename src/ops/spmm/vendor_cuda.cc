#include <memory>

#include "ops/spmm/steps.hh"
#include "passes/run.hh"
#include "vendor/cuda.hh"

namespace batchlas::vendor::cuda {
namespace {

using ops::Spmm;
using passes::run_pass;

int64_t bytes_of(const Spmm& call) {
  return (2 * (call.a.values.rows + call.a.rows) + (call.a.rows + call.a.cols + 2) * call.out.cols) *
         size_of(call.dtype());
}

Refusal can_run(const Context& context, const Spmm& call) {
  if (call.b.empty() || call.a.values.empty()) return "there is nothing to multiply";
  if (call.a.values.rows > call.a.rows * call.a.cols) return "an item has room for more entries than it has places";
  return bytes_of(call) > INT_MAX ? "an item has more elements than 32-bit sizes count" : capture_refusal(context);
}

/// The items one above another, by rows, each with a spare row.
AnyMatrix stacked(Context& context, const AnyMatrix& like) {
  return context.scratch(like.dtype, like.cols, like.rows + 1, like.batch).transposed();
}

auto describe(const AnyMatrix& x) {
  cusparseDnMatDescr_t made = nullptr;
  check(cusparseCreateDnMat(&made, x.rows * x.batch, x.cols, x.cols, x.data, data_type(x.dtype), CUSPARSE_ORDER_ROW),
        "SpMM");
  return std::shared_ptr<cusparseDnMatDescr>(made, cusparseDestroyDnMat);
}

void multiply(Context& context, const Spmm& part) {
  const int64_t batch = part.out.batch;
  const int64_t count = part.a.values.rows * batch;
  const DType type = part.dtype();
  const ops::StackBlocks blocks{part, context.scratch(type, count, 1, 1).data,
                                integers_or_scratch(context, nullptr, 0, (part.a.rows + 1) * batch + 1),
                                integers_or_scratch(context, nullptr, 0, count)};
  const AnyMatrix b = stacked(context, part.b);
  const AnyMatrix c = stacked(context, part.out);
  run_pass(context, blocks);
  run_pass(context, passes::Move{part.b, b.block(0, 0, part.b.rows, b.cols)});
  run_pass(context, passes::Move{.to = b.block(part.b.rows, 0, 1, b.cols), .diagonal = 0});
  run_pass(context, passes::Move{.to = c, .diagonal = 0});

  cusparseSpMatDescr_t made = nullptr;
  check(cusparseCreateCsr(&made, (part.a.rows + 1) * batch, (part.a.cols + 1) * batch, count, blocks.offsets,
                          blocks.columns, blocks.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, data_type(type)),
        "SpMM");
  const std::shared_ptr<cusparseSpMatDescr> a(made, cusparseDestroySpMat);
  const auto right = describe(b);
  const auto result = describe(c);
  const auto with = [&, handle = sparse(context.queue())](auto routine, auto last) {
    return routine(handle, part.transposed ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE,
                   CUSPARSE_OPERATION_NON_TRANSPOSE, Coefficient(type, 1), a.get(), right.get(), Coefficient(type, 0),
                   result.get(), data_type(type), CUSPARSE_SPMM_CSR_ALG2, last);
  };
  std::size_t bytes = 0;
  check(with(cusparseSpMM_bufferSize, &bytes), "SpMM_bufferSize");
  void* const work = context.scratch(bytes);
  call(context, "cusparseSpMM", [&] { return with(cusparseSpMM, work); });
  run_pass(context, ops::FinishSums{part, c});
}

void run(Context& context, const Spmm& call) {
  for_each_chunk(context, call.out.batch, Library::chunk_size(context, bytes_of(call)),
                 [&](int64_t first, int64_t count) {
                   Spmm part = call;
                   part.a = call.a.items(first, count);
                   for (AnyMatrix* operand : {&part.b, &part.c, &part.out}) *operand = operand->items(first, count);
                   multiply(context, part);
                 });
}

const select::VendorRoutine<Spmm> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
