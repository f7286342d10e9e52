#include "ops/blas/gemm/vendor_structured.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

struct Routines {
  static constexpr Forms<cblas_ssymm, cblas_dsymm, cblas_csymm, cblas_zsymm> symm{};
  static constexpr Forms<cblas_ssymm, cblas_dsymm, cblas_chemm, cblas_zhemm> hemm{};
  static constexpr Forms<cblas_strmm, cblas_dtrmm, cblas_ctrmm, cblas_ztrmm> trmm{};
  static constexpr Forms<cblas_ssyrk, cblas_dsyrk, cblas_csyrk, cblas_zsyrk> syrk{};
  static constexpr Forms<cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk> herk{};
  static constexpr Forms<cblas_ssyr2k, cblas_dsyr2k, cblas_csyr2k, cblas_zsyr2k> syr2k{};
  static constexpr Forms<cblas_ssyr2k, cblas_dsyr2k, cblas_cher2k, cblas_zher2k> her2k{};
  static constexpr bool trmm_in_place = true;
  static constexpr auto side = side_flag;
  static constexpr auto triangle = triangle_flag;
  static constexpr auto diagonal = diagonal_flag;

  static CBLAS_TRANSPOSE transposition(Transpose trans, DType /*type*/) { return operation(trans); }
};

void multiply(Context& context, const StructuredProduct& call) {
  for_each_item(context, "CBLAS level 3", call.terms.out, nullptr, [&](int64_t index, int64_t /*worker*/) {
    structured_item<Routines>(call, index, CblasColMajor);
    return 0;
  });
}

Refusal can_run(const Context& /*context*/, const StructuredProduct& call) {
  const Refusal refused = depth_refusal(call);
  return refused != nullptr ? refused : refusal({call.terms.a, call.terms.b, call.terms.out});
}

void run(Context& context, const StructuredProduct& call) {
  structured_product<Library, Routines>(context, call, multiply);
}

const select::VendorRoutine<StructuredProduct> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
