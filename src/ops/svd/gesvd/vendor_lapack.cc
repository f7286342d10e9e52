// LAPACK only ever sees finite, tall matrices of a size near 1. CUDA has no such family: gesvdjBatched is less accurate
// than LAPACK, tighter tolerances included, and gesvdaStridedBatched goes through Aᴴ A.
#include "ops/svd/gesvd/scaled.hh"
#include "vendor/lapack.hh"
#include "vendor/staging.hh"

namespace batchlas::vendor::lapack {
namespace {

using ops::Gesvd, ops::ScaledSvd;

/// Enough for ?gesdd's arrays, with room for its blocked stages.
int64_t work_elements(int64_t m, int64_t n) { return 5 * n * n + 2 * m * n + 80 * (m + n); }

void solve(Context& context, const ScaledSvd& svd) {
  const AnyMatrix& a = svd.work;
  const bool vectors = svd.right.given();
  const char jobz = !vectors ? 'N' : (svd.left.cols > a.cols ? 'A' : 'S');
  const int64_t size = work_elements(a.rows, a.cols);
  const AnyMatrix work = context.scratch(a.dtype, size, 1, workers(a.batch));
  const AnyMatrix reals = context.scratch(svd.values.dtype, is_complex(a.dtype) ? size : 0, 1, work.batch);
  const AnyMatrix integers = context.scratch(DType::I32, 8 * a.cols, 1, work.batch);
  const AnyMatrix vh = vectors ? scratch_like(context, svd.right) : AnyMatrix{};
  for_each_item(context, "LAPACK gesdd", a.batch, svd.failures, [&](int64_t index, int64_t worker) {
    const auto with = [&](auto routine, const auto&... more) {
      return routine(LAPACK_COL_MAJOR, jobz, a.rows, a.cols, item(a, index), a.rows, item(svd.values, index),
                     item(svd.left, index), a.rows, item(vh, index), a.cols, item(work, worker), size, more...,
                     item(integers, worker));
    };
    if (a.dtype == DType::F32) return with(LAPACKE_sgesdd_work);
    if (a.dtype == DType::F64) return with(LAPACKE_dgesdd_work);
    if (a.dtype == DType::C64) return with(LAPACKE_cgesdd_work, item(reals, worker));
    return with(LAPACKE_zgesdd_work, item(reals, worker));
  });
  transfer<Library>(context, {.from = vh.transposed(), .to = svd.right, .conjugate = true});
}

Refusal can_run(const Context& /*context*/, const Gesvd& call) {
  if (call.a.empty()) return "it has no singular values";
  if (const Refusal refused = size_refusal({call.a, call.u, call.v})) return refused;
  if (work_elements(call.long_side(), call.short_side()) > INT_MAX)
    return "its workspace has more elements than 32-bit sizes count";
  return refusal({call.a});
}

void run(Context& context, const Gesvd& call) {
  const int64_t bytes = (call.long_side() + 32) * call.short_side() * 4 * size_of(call.dtype());
  for_each_chunk(context, call.a.batch, Library::chunk_size(context, bytes), [&](int64_t first, int64_t count) {
    Gesvd part = call;
    for (AnyMatrix* operand : {&part.a, &part.s, &part.u, &part.v}) *operand = operand->items(first, count);
    part.info = call.info == nullptr ? nullptr : call.info + first;
    const AnyMatrix work = context.scratch(call.dtype(), call.long_side(), call.short_side(), count);
    // The routine gives both sides' vectors or none.
    const ScaledSvd svd(context, part, work, call.vectors());
    solve(context, svd);
    svd.write_results(context, part);
  });
}

const select::VendorRoutine<Gesvd> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
