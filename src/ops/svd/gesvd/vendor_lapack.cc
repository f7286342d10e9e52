#include "ops/svd/gesvd/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

/// ?gesdd's `work` for a tall matrix since LAPACK 3.7, with room for its blocked stages.
int64_t work_elements(DType dtype, int64_t m, int64_t n, bool vectors) {
  return (vectors ? (is_complex(dtype) ? 2 : 4) * n * n : 0) + 80 * (m + n);
}

/// Its `rwork`.
int64_t real_elements(DType dtype, int64_t m, int64_t n, bool vectors) {
  if (!is_complex(dtype)) return 0;
  return n * (vectors ? std::max(5 * n + 7, 2 * (m + n) + 1) : 7);
}

void solve(Context& context, const ScaledSvd& svd, const AnyMatrix& vh) {
  const AnyMatrix& a = svd.work;
  const int64_t size = work_elements(a.dtype, a.rows, a.cols, vh.given());
  const AnyMatrix work = context.scratch(a.dtype, size, 1, workers(a.batch));
  const AnyMatrix reals =
      context.scratch(svd.values.dtype, real_elements(a.dtype, a.rows, a.cols, vh.given()), 1, work.batch);
  const AnyMatrix integers = context.scratch(DType::I32, 8 * a.cols, 1, work.batch);
  for_each_item(context, "LAPACK gesdd", a, svd.failures, [&](int64_t index, int64_t worker) {
    const auto with = [&](const auto& routine, const auto&... more) {
      return routine(LAPACK_COL_MAJOR, left_job(svd), a.rows, a.cols, item(a, index), a.rows, item(svd.values, index),
                     item(svd.left, index), a.rows, item(vh, index), a.cols, item(work, worker), size, more...,
                     item(integers, worker));
    };
    if (a.dtype == DType::F32) return with(loaded<LAPACKE_sgesdd_work>);
    if (a.dtype == DType::F64) return with(loaded<LAPACKE_dgesdd_work>);
    if (a.dtype == DType::C64) return with(loaded<LAPACKE_cgesdd_work>, item(reals, worker));
    return with(loaded<LAPACKE_zgesdd_work>, item(reals, worker));
  });
}

Refusal can_run(const Context& /*context*/, const Gesvd& call) {
  if (const Refusal refused = spectrum_refusal(call)) return refused;
  for (const auto elements : {work_elements, real_elements}) {
    if (elements(call.dtype(), call.long_side(), call.short_side(), call.vectors()) > INT_MAX)
      return "its workspace has more elements than 32-bit sizes count";
  }
  return refusal({call.a});
}

void run(Context& context, const Gesvd& call) { gesvd<Library>(context, call, solve); }

const select::VendorRoutine<Gesvd> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
