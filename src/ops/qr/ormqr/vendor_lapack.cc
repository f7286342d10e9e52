#include "ops/qr/ormqr/call.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

using ops::Ormqr;

Refusal can_run(const Context& /*context*/, const Ormqr& call) {
  return reflectors_refusal(call.out.cols, {call.v, call.out});
}

/// LAPACK writes to the reflectors while it works, so it gets a copy; for orgqr that is where Q is formed.
void run(Context& context, const Ormqr& call) {
  const int64_t chunk = Library::chunk_size(context, item_bytes(call.v) + item_bytes(call.out));
  for_each_chunk(context, call.out.batch, chunk, [&](int64_t first, int64_t count) {
    const AnyMatrix out = call.out.items(first, count);
    const AnyMatrix given = call.v.items(first, count);
    const AnyMatrix c = scratch_like(context, out);
    const AnyMatrix v = call.c.given() ? scratch_like(context, given) : c.block(0, 0, given.rows, given.cols);
    const AnyMatrix tau = column_major<Library>(context, call.tau.items(first, count));
    const AnyMatrix work = context.scratch(c.dtype, work_for_reflectors(c.cols), 1, workers(count));
    transfer<Library>(context, {.from = given, .to = v});
    if (call.c.given())
      transfer<Library>(context, {.from = call.c.items(first, count), .to = c, .conjugate = call.conjugate});
    const char trans = !call.adjoint ? 'N' : (is_complex(c.dtype) ? 'C' : 'T');
    for_each_item(
        context, call.c.given() ? "LAPACK ormqr" : "LAPACK orgqr", count, nullptr, [&](int64_t i, int64_t worker) {
          if (!call.c.given()) {
            return dispatch<LAPACKE_sorgqr_work, LAPACKE_dorgqr_work, LAPACKE_cungqr_work, LAPACKE_zungqr_work>(
                c.dtype, LAPACK_COL_MAJOR, c.rows, c.cols, v.cols, item(c, i), c.rows, item(tau, i), item(work, worker),
                work.rows);
          }
          return dispatch<LAPACKE_sormqr_work, LAPACKE_dormqr_work, LAPACKE_cunmqr_work, LAPACKE_zunmqr_work>(
              c.dtype, LAPACK_COL_MAJOR, 'L', trans, c.rows, c.cols, v.cols, item(v, i), c.rows, item(tau, i),
              item(c, i), c.rows, item(work, worker), work.rows);
        });
    transfer<Library>(context, {.from = c, .to = out, .conjugate = call.conjugate});
  });
}

const select::VendorRoutine<Ormqr> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
