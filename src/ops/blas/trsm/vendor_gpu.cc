#include "ops/blas/trsm/vendor.hh"
#include "vendor/gpu_blas.hh"

namespace batchlas::vendor {
namespace {

using namespace gpu_blas;

void solve(Context& context, const Trsm& system, const TrsmOperands& given) {
  auto* const handle = blas(context.queue());
  const AnyMatrix& b = given.b;
  const Untyped triangles = pointers(context, given.a.stored);
  const Untyped sides = pointers(context, b);
  call(context, "trsmBatched", [&] {
    return Blas::trsm_batched(b.dtype, handle, side_flag(given.side), triangle_flag(given.uplo),
                              operation(given.a.trans, b.dtype), diagonal_flag(system.unit), b.rows, b.cols,
                              Coefficient(b.dtype, system.alpha.real, system.alpha.imag), triangles,
                              leading(given.a.stored), sides, leading(b), b.batch);
  });
}

void solve_each(Context& context, const Trsm& system, const TrsmOperands& given) {
  const AnyMatrix& b = given.b;
  const Coefficient alpha(b.dtype, system.alpha.real, system.alpha.imag);
  for_each_item(context, "trsm", b.batch, [&](auto* handle, int64_t index) {
    return Blas::trsm(b.dtype, handle, side_flag(given.side), triangle_flag(given.uplo),
                      operation(given.a.trans, b.dtype), diagonal_flag(system.unit), b.rows, b.cols, alpha,
                      item(given.a.stored, index), leading(given.a.stored), item(b, index), leading(b));
  });
}

Refusal operands_refusal(const Context& context, const Trsm& call) {
  return call.alpha.is_zero() ? nullptr : blas_refusal(context, {call.a, call.x});
}

Refusal can_run(const Context& context, const Trsm& call) {
  if (call.x.cols > largest_chunk) return "its routine takes at most 65,535 right-hand sides";
  return operands_refusal(context, call);
}

void run(Context& context, const Trsm& call) { trsm<Library>(context, call, /*only_left=*/false, solve); }

Refusal can_loop(const Context& context, const ItemByItem<Trsm>& call) { return operands_refusal(context, call); }

// The routine loses more time on a solve from the right than two copies take.
void run_loop(Context& context, const ItemByItem<Trsm>& call) {
  trsm<Library>(context, call, /*only_left=*/true, solve_each);
}

const select::VendorRoutine<Trsm> routine(backend, can_run, run);
const select::VendorRoutine<ItemByItem<Trsm>> loop(backend, can_loop, run_loop);

}  // namespace
}  // namespace batchlas::vendor
