// These loop over the items, as cuBLAS has no batched form of them.
#include "ops/blas/gemm/vendor_structured.hh"
#include "vendor/gpu_blas.hh"

namespace batchlas::vendor {
namespace {

using namespace gpu_blas;

struct Routines : Blas {
  static constexpr auto side = side_flag;
  static constexpr auto triangle = triangle_flag;
  static constexpr auto diagonal = diagonal_flag;
  static constexpr auto transposition = operation;
};

void multiply(Context& context, const StructuredProduct& call) {
  for_each_item(context, "level 3", call.terms.out.batch,
                [&](auto* handle, int64_t index) { return structured_item<Routines>(call, index, handle); });
}

Refusal can_run(const Context& context, const ItemByItem<StructuredProduct>& call) {
  const Refusal refused = depth_refusal(call);
  return refused != nullptr ? refused : blas_refusal(context, {call.terms.a, call.terms.b, call.terms.out});
}

void run(Context& context, const ItemByItem<StructuredProduct>& call) {
  structured_product<Library, Routines>(context, call, multiply);
}

const select::VendorRoutine<ItemByItem<StructuredProduct>> loop(backend, can_run, run);

}  // namespace
}  // namespace batchlas::vendor
