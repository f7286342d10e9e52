#include "ops/svd/gesvd/tree.hh"

#include "ops/auxiliary/norm/call.hh"
#include "ops/qr/geqrf/leaves.hh"
#include "ops/svd/gesvd/kernel_phases.hh"
#include "passes/run_groups.hh"

namespace batchlas::ops {
namespace {

using namespace passes;
using namespace select;

Refusal long_and_thin(const Gesvd& call, const Knobs& /*knobs*/) {
  if (call.wants_left() && call.left_cols() > call.short_side()) return "it completes no basis";
  return QrLeaves::refusal(call.long_side(), call.short_side());
}

/// A, or the transpose of a wide one, is Z S. So it has the values and the short vectors of S, and Z times its long
/// ones.
void decompose(Context& context, const Gesvd& call, const Knobs& knobs) {
  const bool wide = call.wide();
  const int64_t k = call.short_side();
  const int64_t batch = call.a.batch;
  const AnyMatrix sizes = reals_for(context, call.a, 1);
  context.run(NormOf::any_kind(call.a, sizes, Norm::Frobenius));
  const QrLeaves tree(context, wide ? call.a.transposed() : call.a, 0, knobs, sizes);
  const AnyMatrix stacked = call.wants_left() ? tree.new_stack(k) : AnyMatrix{};
  int32_t* const info = integers(context, 1, batch, call.info);
  context.run(Gesvd{.a = wide ? tree.stack().transposed() : tree.stack(),
                    .s = call.s,
                    .u = wide ? call.u : stacked,
                    .v = wide ? stacked : call.v,
                    .info = info,
                    .relative = false});

  const auto new_peaks = [&](int64_t count) {
    return Peaks{context.scratch(call.dtype(), k, 1, count), integers(context, k, count)};
  };
  ChoosePhases choice{.values = call.s,
                      .sizes = sizes,
                      .info = info,
                      .peaks = {},
                      .short_vectors = wide ? call.u : call.v,
                      .phases = new_peaks(batch)};
  if (!call.wants_left()) return run_groups(context, choice);
  const AnyMatrix& vectors = wide ? call.v : call.u;
  const LeafRows rows = tree.rows_of(vectors, tree.new_leaves(vectors));
  tree.expand(stacked, rows.leaves);
  // The phases follow U, which is already final if it is the short side.
  if (!wide || !call.u.given()) {
    choice.peaks = new_peaks(rows.leaves.batch);
    run_groups(context, FindPeaks{rows, choice.peaks});
  }
  run_groups(context, choice);
  run_groups(context, CollectVectors{rows, choice.phases});
}

}  // namespace

FamilyOf<Gesvd> gesvd_tree() { return driver<Gesvd>("tree", long_and_thin, decompose, {QrLeaves::knob()}); }

}  // namespace batchlas::ops
