#include "ops/qr/geqrf/call.hh"
#include "vendor/lapack.hh"
#include "vendor/shift_columns.hh"

namespace batchlas::vendor::lapack {
namespace {

using ops::Geqrf;

Refusal can_run(const Context& /*context*/, const Geqrf& call) { return reflectors_refusal(call.a.cols, {call.a}); }

/// LAPACK skips a reflector whose tail is zero, and OpenBLAS loses infinities, so NaN is spread afterwards.
template <class T>
lapack_int factorise(const AnyMatrix& a, const AnyMatrix& tau, int64_t index, const AnyMatrix& work, int64_t worker,
                     int32_t* shifts) {
  const int64_t broken = prepare_columns<T>(a, index, shifts);
  const lapack_int info = dispatch<LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work, LAPACKE_zgeqrf_work>(
      a.dtype, LAPACK_COL_MAJOR, a.rows, a.cols, item(a, index), leading(a), item(tau, index), item(work, worker),
      work.rows);
  for (int64_t col = 0; col < a.cols; ++col)
    shift_column(Item<T>(a, index), std::min(col + 1, a.rows), col, shifts[col]);
  const auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
  for (int64_t col = broken; broken < tau.rows && col < a.cols; ++col) {
    for (int64_t row = 0; row < a.rows; ++row) Item<T>(a, index).set(row, col, gpu::make<T>(nan, nan));
    if (col < tau.rows) Item<T>(tau, index).set(col, 0, gpu::make<T>(nan, nan));
  }
  return info;
}

void run(Context& context, const Geqrf& call) {
  for_each_chunk(context, call.a.batch, Library::chunk_size(context, item_bytes(call.a)),
                 [&](int64_t first, int64_t count) {
                   const AnyMatrix out = call.out.items(first, count);
                   const AnyMatrix a = is_column_major(out) ? out : scratch_like(context, out);
                   const AnyMatrix tau = scratch_like(context, call.tau.items(first, count));
                   const AnyMatrix work = context.scratch(a.dtype, 32 * a.cols, 1, workers(count));
                   const AnyMatrix shifts = context.scratch(DType::I32, a.cols, 1, work.batch);
                   transfer<Library>(context, {.from = call.a.items(first, count), .to = a});
                   for_each_item(context, "LAPACK geqrf", count, nullptr, [&](int64_t index, int64_t worker) {
                     return gpu::with_scalar(a.dtype, [&]<class T>(T) {
                       return factorise<T>(a, tau, index, work, worker, shifts.item<int32_t>(worker));
                     });
                   });
                   transfer<Library>(context, {.from = a, .to = out});
                   transfer<Library>(context, {.from = tau, .to = call.tau.items(first, count)});
                 });
}

const select::VendorRoutine<Geqrf> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
