#include <memory>

#include "ops/sparse/spmm/vendor.hh"
#include "vendor/rocsparse.hh"

namespace batchlas::vendor::rocm {
namespace {

using ops::Spmm;

auto describe(const AnyMatrix& x) {
  rocsparse_dnmat_descr made = nullptr;
  check(loaded<rocsparse_create_dnmat_descr>(&made, x.rows * x.batch, x.cols, x.cols, x.data, data_type(x.dtype),
                                             rocsparse_order_row),
        "spmm");
  return std::shared_ptr<_rocsparse_dnmat_descr>(made, loaded<rocsparse_destroy_dnmat_descr>.get());
}

void multiply(Context& context, const StackedProduct& product) {
  const DType type = product.c.dtype;
  rocsparse_spmat_descr made = nullptr;
  check(loaded<rocsparse_create_csr_descr>(&made, product.rows, product.cols, product.count, product.a.offsets,
                                           product.a.columns, product.a.values, rocsparse_indextype_i32,
                                           rocsparse_indextype_i32, rocsparse_index_base_zero, data_type(type)),
        "spmm");
  const std::shared_ptr<_rocsparse_spmat_descr> a(made, loaded<rocsparse_destroy_spmat_descr>.get());
  const auto right = describe(product.b);
  const auto result = describe(product.c);
  std::size_t bytes = 0;
  const auto take = [&, handle = sparse(context.queue())](rocsparse_spmm_stage stage, void* work) {
    check(loaded<rocsparse_spmm>(
              handle, product.a.call.transposed ? rocsparse_operation_transpose : rocsparse_operation_none,
              rocsparse_operation_none, Coefficient(type, 1), a.get(), right.get(), Coefficient(type, 0), result.get(),
              data_type(type), rocsparse_spmm_alg_csr, stage, &bytes, work),
          "spmm");
  };
  take(rocsparse_spmm_stage_buffer_size, nullptr);
  void* const work = context.scratch(bytes);
  context.step("rocsparse_spmm", [&] {
    take(rocsparse_spmm_stage_preprocess, work);
    take(rocsparse_spmm_stage_compute, work);
  });
}

Refusal can_run(const Context& context, const Spmm& call) {
  const Refusal refused = stacking_refusal(context, call);
  return refused != nullptr ? refused : sparse_refusal();
}

void run(Context& context, const Spmm& call) { multiply_stacked(context, call, multiply); }

const select::VendorRoutine<Spmm> routine(Backend::HIP, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::rocm
