#include "ops/lu/getrs/kernel_checks.hh"
#include "ops/tridiagonal/gtsv/call.hh"
#include "passes/run.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

using ops::Gtsv;

Refusal can_run(const Context& /*context*/, const Gtsv& call) {
  return call.x.cols == 0 ? "there is no right-hand side" : refusal({call.x});
}

/// LAPACK lets a multiplier underflow. So where the scales of an item's rows are far apart, those below 1 are raised.
template <class T>
void raise_small_rows(const Gtsv& copy, int64_t index) {
  using R = gpu::RealOf<T>;
  const int64_t n = copy.order();
  const auto for_each_entry = [&](int64_t row, const auto& visit) {
    if (row > 0) visit(copy.dl.item<T>(index)[row - 1]);
    visit(copy.d.item<T>(index)[row]);
    if (row + 1 < n) visit(copy.du.item<T>(index)[row]);
  };
  const auto scale_of = [&](int64_t row) {
    device::Magnitude<R> size;
    for_each_entry(row, [&](T entry) { size.see(entry); });
    return size.largest;
  };
  R least = gpu::Constants<R>::infinity;
  R largest = 0;
  for (int64_t row = 0; row < n; ++row) {
    least = std::min(least, scale_of(row));
    largest = std::max(largest, scale_of(row));
  }
  for (int64_t row = 0; largest > least * gpu::Constants<R>::headroom && row < n; ++row) {
    const R factor = device::UnitScale<R>(std::min(scale_of(row), R(1))).factor;
    const auto raise = [&](T& entry) { entry = entry * factor; };
    for_each_entry(row, raise);
    for (int64_t col = 0; col < copy.b.cols; ++col) raise(*gpu::address<T>(copy.b, {row, col, index}));
  }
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
    for_each_item(context, "LAPACK gtsv", d, nullptr, [&](int64_t i, int64_t /*worker*/) {
      gpu::with_scalar(b.dtype, [&]<class T>(T) { raise_small_rows<T>({dl, d, du, b, b}, i); });
      return dispatch<LAPACKE_sgtsv_work, LAPACKE_dgtsv_work, LAPACKE_cgtsv_work, LAPACKE_zgtsv_work>(
          b.dtype, LAPACK_COL_MAJOR, n, b.cols, item(dl, i), item(d, i), item(du, i), item(b, i), n);
    });
    // A matrix each of whose columns is the diagonal of U.
    passes::run_pass(context,
                     passes::CheckDiagonal{.factor = {d.data, d.dtype, n, n, count, 1, 0, d.stride}, .info = info});
    passes::run_pass(context, ops::CheckSolution{.b = call.b.items(first, count), .x = b, .info = info});
    transfer<Library>(context, {.from = b,
                                .to = call.x.items(first, count),
                                .info = info,
                                .failed = call.in_place ? Transfer::Failed::Nothing : Transfer::Failed::Nan});
  });
}

const select::VendorRoutine<Gtsv> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
