#include "ops/eigen/syev/vendor.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

/// Enough for each of ?syevd's and ?heevd's arrays, with room for their blocked stages. A query would answer in
/// floating point, and so round a large size down.
int64_t work_elements(Job jobz, int64_t n) { return (jobz == Job::Vectors ? 2 * n * n : 0) + 70 * n + 8192; }

void solve(Context& context, Job jobz, const AnyMatrix& a, const AnyMatrix& w, int32_t* info) {
  const int64_t n = a.rows;
  const int64_t size = work_elements(jobz, n);
  const AnyMatrix work = context.scratch(a.dtype, size, 1, workers(a.batch));
  const AnyMatrix reals = context.scratch(w.dtype, is_complex(a.dtype) ? size : 0, 1, work.batch);
  const AnyMatrix integers = context.scratch(DType::I32, 5 * n + 3, 1, work.batch);
  for_each_item(context, "LAPACK syevd", a, info, [&](int64_t index, int64_t worker) {
    const auto with = [&](const auto& routine, const auto&... more) {
      return routine(LAPACK_COL_MAJOR, static_cast<char>(jobz), 'L', n, item(a, index), n, item(w, index),
                     item(work, worker), size, more..., item(integers, worker), integers.rows);
    };
    if (a.dtype == DType::F32) return with(loaded<LAPACKE_ssyevd_work>);
    if (a.dtype == DType::F64) return with(loaded<LAPACKE_dsyevd_work>);
    if (a.dtype == DType::C64) return with(loaded<LAPACKE_cheevd_work>, item(reals, worker), size);
    return with(loaded<LAPACKE_zheevd_work>, item(reals, worker), size);
  });
}

Refusal can_run(const Context& /*context*/, const Syev& call) {
  if (const Refusal refused = refusal({call.a})) return refused;
  const int64_t size = work_elements(call.vectors.given() ? Job::Vectors : Job::None, call.order());
  return size > INT_MAX ? "its workspace has more elements than 32-bit sizes count" : nullptr;
}

void run(Context& context, const Syev& call) {
  syev<Library>(context, call, Library::chunk_size(context, item_bytes(call.a)), /*flush=*/false, solve);
}

const select::VendorRoutine<Syev> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
