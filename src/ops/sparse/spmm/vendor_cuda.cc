#include <memory>

#include "ops/sparse/spmm/vendor.hh"
#include "vendor/cuda.hh"

namespace batchlas::vendor::cuda {
namespace {

using ops::Spmm;

auto describe(const AnyMatrix& x) {
  cusparseDnMatDescr_t made = nullptr;
  check(loaded<cusparseCreateDnMat>(&made, x.rows * x.batch, x.cols, x.cols, x.data, data_type(x.dtype),
                                    CUSPARSE_ORDER_ROW),
        "SpMM");
  return std::shared_ptr<cusparseDnMatDescr>(made, loaded<cusparseDestroyDnMat>.get());
}

void multiply(Context& context, const StackedProduct& product) {
  const DType type = product.c.dtype;
  cusparseSpMatDescr_t made = nullptr;
  check(loaded<cusparseCreateCsr>(&made, product.rows, product.cols, product.count, product.a.offsets,
                                  product.a.columns, product.a.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                  CUSPARSE_INDEX_BASE_ZERO, data_type(type)),
        "SpMM");
  const std::shared_ptr<cusparseSpMatDescr> a(made, loaded<cusparseDestroySpMat>.get());
  const auto right = describe(product.b);
  const auto result = describe(product.c);
  const auto with = [&, handle = sparse(context.queue())](const auto& routine, auto last) {
    return routine(handle, product.a.call.transposed ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE,
                   CUSPARSE_OPERATION_NON_TRANSPOSE, Coefficient(type, 1), a.get(), right.get(), Coefficient(type, 0),
                   result.get(), data_type(type), CUSPARSE_SPMM_CSR_ALG2, last);
  };
  std::size_t bytes = 0;
  check(with(loaded<cusparseSpMM_bufferSize>, &bytes), "SpMM_bufferSize");
  void* const work = context.scratch(bytes);
  call(context, "cusparseSpMM", [&] { return with(loaded<cusparseSpMM>, work); });
}

Refusal can_run(const Context& context, const Spmm& call) {
  const Refusal refused = stacking_refusal(context, call);
  return refused != nullptr ? refused : sparse_refusal();
}

void run(Context& context, const Spmm& call) { multiply_stacked(context, call, multiply); }

const select::VendorRoutine<Spmm> routine(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
