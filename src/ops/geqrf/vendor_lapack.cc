#include "ops/geqrf/call.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

using ops::Geqrf;

Refusal can_run(const Context& /*context*/, const Geqrf& call) { return refusal({call.a}); }

void run(Context& context, const Geqrf& call) {
  for_each_chunk(
      context, call.a.batch, Library::chunk_size(context, item_bytes(call.a)), [&](int64_t first, int64_t count) {
        const AnyMatrix out = call.out.items(first, count);
        const AnyMatrix a = is_column_major(out) ? out : scratch_like(context, out);
        const AnyMatrix tau = scratch_like(context, call.tau.items(first, count));
        const AnyMatrix work = context.scratch(a.dtype, 32 * a.cols, 1, workers(count));
        transfer<Library>(context, {.from = call.a.items(first, count), .to = a});
        for_each_item(context, "LAPACK geqrf", count, nullptr, [&](int64_t index, int64_t worker) {
          return dispatch<LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work, LAPACKE_zgeqrf_work>(
              a.dtype, LAPACK_COL_MAJOR, a.rows, a.cols, item(a, index), leading(a), item(tau, index),
              item(work, worker), work.rows);
        });
        transfer<Library>(context, {.from = a, .to = out});
        transfer<Library>(context, {.from = tau, .to = call.tau.items(first, count)});
      });
}

const select::VendorRoutine<Geqrf> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
