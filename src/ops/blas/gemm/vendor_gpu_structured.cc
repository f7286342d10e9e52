// cuBLAS has no batched form of these routines.
#include "ops/blas/gemm/vendor_structured.hh"
#include "vendor/cuda_loop.hh"

namespace batchlas::vendor::cuda {
namespace {

struct Routines {
  static constexpr Forms<cublasSsymm, cublasDsymm, cublasCsymm, cublasZsymm> symm{};
  static constexpr Forms<cublasSsymm, cublasDsymm, cublasChemm, cublasZhemm> hemm{};
  static constexpr Forms<cublasStrmm, cublasDtrmm, cublasCtrmm, cublasZtrmm> trmm{};
  static constexpr Forms<cublasSsyrk, cublasDsyrk, cublasCsyrk, cublasZsyrk> syrk{};
  static constexpr Forms<cublasSsyrk, cublasDsyrk, cublasCherk, cublasZherk> herk{};
  static constexpr Forms<cublasSsyr2k, cublasDsyr2k, cublasCsyr2k, cublasZsyr2k> syr2k{};
  static constexpr Forms<cublasSsyr2k, cublasDsyr2k, cublasCher2k, cublasZher2k> her2k{};
  static constexpr bool trmm_in_place = false;
  static constexpr auto side = side_flag;
  static constexpr auto triangle = triangle_flag;
  static constexpr auto diagonal = diagonal_flag;
  static constexpr auto transposition = operation;
};

void multiply(Context& context, const StructuredProduct& call) {
  for_each_item(context, "cuBLAS level 3", call.terms.out.batch,
                [&](cublasHandle_t handle, int64_t index) { return structured_item<Routines>(call, index, handle); });
}

Refusal can_run(const Context& context, const ItemByItem<StructuredProduct>& call) {
  const Refusal refused = depth_refusal(call);
  return refused != nullptr ? refused : blas_refusal(context, {call.terms.a, call.terms.b, call.terms.out});
}

void run(Context& context, const ItemByItem<StructuredProduct>& call) {
  structured_product<Library, Routines>(context, call, multiply);
}

const select::VendorRoutine<ItemByItem<StructuredProduct>> loop(Backend::CUDA, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::cuda
