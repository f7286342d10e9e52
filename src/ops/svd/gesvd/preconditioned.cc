// One-sided Jacobi that starts from the eigenvectors of the Gram matrix. Those are orthonormal, so the sweeps on A
// times them lose no accuracy, and one or two suffice unless A is ill conditioned.
#include "ops/svd/gesvd/preconditioned.hh"

#include "ops/eigen/syev/call.hh"
#include "ops/svd/gesvd/scaled.hh"
#include "ops/svd/pinv/families.hh"

namespace batchlas::ops {
namespace {

using namespace passes;
using namespace select;

const Knobs sweep_knobs{{"chunks"}, {4}};

Refusal fits_the_sweeps(const Context& context, const Gesvd& call, const Knobs& /*knobs*/) {
  if (const Refusal refusal = precision_refusal(context, call.dtype())) return refusal;
  if (call.a.empty() || !call.vectors()) return "it is empty, or wants no vectors";
  if (call.loan.given()) return "its caller has too little workspace left";
  gpu::Stream probe = context.stream();
  probe.probe = true;
  return gesvd_jacobi(probe, call, sweep_knobs);
}

void precondition(Context& context, const Gesvd& call, const Knobs& /*knobs*/) {
  const int64_t k = call.short_side();
  const ScaledSvd svd(context, call, aligned_scratch(context, call.dtype(), call.long_side(), k, call.a.batch));
  const AnyMatrix start = context.scratch(call.dtype(), k, k, call.a.batch);
  multiply_conjugated(context, svd.work.transposed(), true, svd.work, false, start);
  context.run(Syev{.a = start, .w = svd.values, .vectors = start});
  const AnyMatrix turned = scratch_like(context, svd.work);
  multiply_conjugated(context, svd.work, false, start, false, turned);
  const AnyMatrix rotations = svd.right.given() ? svd.work.block(0, 0, k, k) : AnyMatrix{};
  const Gesvd sweeps{.a = turned,
                     .s = svd.values,
                     .u = svd.left,
                     .v = rotations,
                     .all_u = svd.left.given() && svd.left.cols > k,
                     .info = svd.failures};
  context.step("sweeps", [&] { gesvd_jacobi(context.stream(), sweeps, sweep_knobs); });
  if (svd.right.given()) multiply_conjugated(context, start, false, rotations, true, svd.right);
  svd.write_results(context, call);
}

}  // namespace

FamilyOf<Gesvd> gesvd_preconditioned() {
  return family<Gesvd>("preconditioned", FamilyKind::GpuDriver, {}, fits_the_sweeps, precondition);
}

}  // namespace batchlas::ops
