// symm, hemm, trmm and the rank-k updates through CBLAS. No GPU library has a batched form of them.
#include "ops/blas/gemm/call.hh"
#include "select/op.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

using ops::Form;
using ops::StructuredProduct;

/// Updates item `index` of `c`, which for trmm holds B.
void multiply(const StructuredProduct& call, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
              int64_t index) {
  const StructuredProduct::Terms& terms = call.terms;
  const DType type = c.dtype;
  const Coefficient alpha(type, terms.alpha.real, terms.alpha.imag);
  const Coefficient beta(type, call.beta.real, call.beta.imag);
  const CBLAS_UPLO uplo = triangle_flag(terms.uplo);
  const CBLAS_TRANSPOSE trans = operation(terms.trans);
  const int64_t k = call.a.cols;
  const auto square = [&](auto form) {
    form(type, CblasColMajor, side_flag(terms.side), uplo, c.rows, c.cols, alpha, item(a, index), leading(a),
         item(b, index), leading(b), beta, item(c, index), leading(c));
  };
  const auto update = [&](auto form, const auto&... second) {
    form(type, CblasColMajor, uplo, trans, c.rows, k, alpha, item(a, index), leading(a), second..., beta,
         item(c, index), leading(c));
  };
  if (call.form == Form::Symmetric) return square(Forms<cblas_ssymm, cblas_dsymm, cblas_csymm, cblas_zsymm>{});
  if (call.form == Form::Hermitian) return square(Forms<cblas_ssymm, cblas_dsymm, cblas_chemm, cblas_zhemm>{});
  if (call.form != Form::General) {
    return dispatch<cblas_strmm, cblas_dtrmm, cblas_ctrmm, cblas_ztrmm>(
        type, CblasColMajor, side_flag(terms.side), uplo, trans, call.unit ? CblasUnit : CblasNonUnit, c.rows, c.cols,
        alpha, item(a, index), leading(a), item(c, index), leading(c));
  }
  const bool adjoint = call.result == Form::Hermitian;
  if (!call.twofold) {
    return adjoint ? update(Forms<cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk>{})
                   : update(Forms<cblas_ssyrk, cblas_dsyrk, cblas_csyrk, cblas_zsyrk>{});
  }
  adjoint ? update(Forms<cblas_ssyr2k, cblas_dsyr2k, cblas_cher2k, cblas_zher2k>{}, item(b, index), leading(b))
          : update(Forms<cblas_ssyr2k, cblas_dsyr2k, cblas_csyr2k, cblas_zsyr2k>{}, item(b, index), leading(b));
}

Refusal can_run(const Context& /*context*/, const StructuredProduct& call) {
  if (call.a.cols == 0) return "some libraries read the factors even when there is nothing to add";
  return refusal({call.terms.a, call.terms.b, call.terms.out});
}

void run(Context& context, const StructuredProduct& call) {
  const StructuredProduct::Terms& terms = call.terms;
  const bool triangular = call.form >= Form::Lower;
  const int64_t copied = copied_bytes(terms.a) + copied_bytes(terms.b) + copied_bytes(terms.out);
  for_each_chunk(context, terms.out.batch, Library::chunk_size(context, copied), [&](int64_t first, int64_t count) {
    const AnyMatrix a = column_major<Library>(context, terms.a.items(first, count));
    const AnyMatrix b =
        triangular || !terms.b.given() ? a : column_major<Library>(context, terms.b.items(first, count));
    const AnyMatrix out = terms.out.items(first, count);
    const AnyMatrix c = is_column_major(out) ? out : scratch_like(context, out);
    const Part part = call.result == Form::General ? Part::All : triangle(terms.uplo);
    const bool hermitian = call.result == Form::Hermitian;
    if (triangular || !call.beta.is_zero()) {
      const AnyMatrix old = (triangular ? terms.b : terms.c).items(first, count);
      transfer<Library>(context, {.from = old, .to = c, .part = part, .hermitian = hermitian});
    }
    for_each_item(context, "CBLAS level 3", count, nullptr, [&](int64_t index, int64_t /*worker*/) {
      multiply(call, a, b, c, index);
      return 0;
    });
    transfer<Library>(context, {.from = c, .to = out, .part = part, .hermitian = hermitian});
  });
}

const select::VendorRoutine<StructuredProduct> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
