#include "ops/gtsv/call.hh"
#include "passes/run.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

using ops::Gtsv;

Refusal can_run(const Context& /*context*/, const Gtsv& call) {
  return call.x.cols == 0 ? "there is no right-hand side" : refusal({call.x});
}

void run(Context& context, const Gtsv& call) {
  const int64_t n = call.order();
  const int64_t chunk = Library::chunk_size(context, 3 * item_bytes(call.d) + item_bytes(call.x));
  for_each_chunk(context, call.x.batch, chunk, [&](int64_t first, int64_t count) {
    const auto copy = [&](const AnyMatrix& operand) {
      const AnyMatrix packed = scratch_like(context, operand.items(first, count));
      transfer<Library>(context, {.from = operand.items(first, count), .to = packed});
      return packed;
    };
    const AnyMatrix dl = copy(call.dl);
    const AnyMatrix d = copy(call.d);
    const AnyMatrix du = copy(call.du);
    const AnyMatrix b = copy(call.b);
    int32_t* const info = integers_or_scratch(context, call.info, first, count);
    for_each_item(context, "LAPACK gtsv", count, nullptr, [&](int64_t i, int64_t /*worker*/) {
      return dispatch<LAPACKE_sgtsv_work, LAPACKE_dgtsv_work, LAPACKE_cgtsv_work, LAPACKE_zgtsv_work>(
          b.dtype, LAPACK_COL_MAJOR, n, b.cols, item(dl, i), item(d, i), item(du, i), item(b, i), n);
    });
    // A matrix each of whose columns is the diagonal of U.
    passes::run_pass(context, passes::CheckDiagonal{{d.data, d.dtype, n, n, count, 1, 0, d.stride}, info});
    transfer<Library>(context, {.from = b,
                                .to = call.x.items(first, count),
                                .info = info,
                                .failed = call.in_place ? Transfer::Failed::Nothing : Transfer::Failed::Nan});
  });
}

const select::VendorRoutine<Gtsv> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
