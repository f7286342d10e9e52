// Balancing, Hessenberg reduction, the QR iteration and back substitution, each on the whole batch.
#include "ops/general/hseqr/drivers.hh"

#include "ops/general/gehrd/call.hh"
#include "ops/general/hseqr/call.hh"
#include "ops/general/hseqr/kernel_harm.hh"
#include "ops/general/hseqr/kernel_write.hh"
#include "ops/general/hseqr/shared_passes.hh"
#include "ops/general/trevc_trsen/call.hh"
#include "ops/general/trevc_trsen/vectors.hh"
#include "select/sequence.hh"

namespace batchlas::ops {
namespace {

using namespace passes;
using namespace select;

/// The scaled Schur form of each balanced item, in scratch.
struct BalancedSchur {
  /// What is wanted: the blocks on the diagonal, all of T, or Z too.
  enum class Extent : uint8_t { Values, Form, Vectors };

  AnyMatrix t;
  AnyMatrix z;
  AnyMatrix scale;
  int32_t* permutation;
  int32_t* low;
  int32_t* high;
  Scales scales;

  BalancedSchur(Context& context, const AnyMatrix& a, bool permutes, bool rescales, Extent extent)
      : t(square_scratch(context, a)),
        z(extent == Extent::Vectors ? square_scratch(context, a) : AnyMatrix{}),
        scale(reals_for(context, a, a.rows)),
        permutation(integers(context, a.rows, a.batch)),
        low(integers(context, 1, a.batch)),
        high(integers(context, 1, a.batch)),
        scales(scales_for(context, a)) {
    context.run(Gebal{.a = a,
                      .balanced = t,
                      .scale = scale,
                      .permutation = permutation,
                      .permutes = permutes,
                      .scales = rescales,
                      .low = low,
                      .high = high,
                      .info = scales.status,
                      .unit = scales.units});
    if (a.rows == 0) return;
    context.run(Gehrd{.a = t, .out = {}, .tau = context.scratch(a.dtype, a.rows - 1, 1, a.batch), .q = z});
    context.run(Hseqr{.h = t, .z = z, .whole = extent != Extent::Values, .info = scales.status});
  }

  /// A pass that writes nothing until it is given results.
  WriteSchur writer() const { return {t, scales.units, scales.status, z, permutation}; }
};

using enum BalancedSchur::Extent;

void schur_form(Context& context, const Gees& call, const Knobs& /*knobs*/) {
  WriteSchur write = BalancedSchur(context, call.a, true, false, call.z.given() ? Vectors : Form).writer();
  write.t = call.t;
  write.z = call.z;
  write.w = call.w;
  write.info = call.info;
  write.zeros = call.count;
  run_pass(context, write);
}

void sorted_schur_form(Context& context, const Gees& call, const Knobs& /*knobs*/) {
  int32_t* const info = integers(context, 1, call.a.batch, call.info);
  context.run(Gees{.a = call.a, .t = call.t, .w = call.w, .z = call.z, .info = info});
  context.run(Trsen{.t = sized(call.t, call.a, call.a),
                    .out = call.t,
                    .w = call.w,
                    .z = call.z,
                    .region = static_cast<char>(call.sort),
                    .count = call.count,
                    .info = info,
                    .continues = true});
}

/// If `harmed` is not null, it takes the orders for a second attempt.
void attempt(Context& context, const Geev& call, bool is_second, int32_t* harmed) {
  const Context::Scope scope(context);
  const bool vectors = call.left.given() || call.right.given();
  const BalancedSchur schur(context, call.a, call.permutes, call.scales, vectors ? Vectors : Values);
  WriteSchur write = schur.writer();
  write.w = call.w;
  write.info = call.info;
  write.retries = is_second;
  write.original = call.a;
  write.low = schur.low;
  write.high = schur.high;
  run_pass(context, write);
  if (!vectors) return;
  // An imaginary part may underflow in its true scale, so the pairs are told from the scaled values.
  const AnyMatrix w = context.scratch(call.w.dtype, call.order(), 1, call.a.batch);
  run_pass(context, WriteSchur{.h = schur.t, .units = {}, .status = write.status, .w = w});
  for (const bool left : {true, false}) {
    const AnyMatrix& result = left ? call.left : call.right;
    if (result.given())
      find_vectors(context, schur.t, schur.z, {{}, w, schur.scale, schur.permutation, write.status, left, result});
  }
  if (harmed != nullptr) run_groups(context, FindHarmed{call, schur.scale, write.status, harmed});
}

/// The second attempt does not scale, and has active sizes that make the items which need none empty.
void eigenpairs(Context& context, const Geev& call, const Knobs& /*knobs*/) {
  if (!call.scales || !(call.left.given() || call.right.given())) return attempt(context, call, false, nullptr);
  int32_t* const harmed = integers(context, 1, call.a.batch);
  attempt(context, call, false, harmed);
  const bool readable = !context.dry() && !context.device().is_gpu();
  if (readable && std::all_of(harmed, harmed + call.a.batch, std::logical_not())) return;
  Geev again = call;
  again.scales = false;
  again.a.active_rows = again.a.active_cols = harmed;
  again.a.skipped_rows = again.a.skipped_cols = 0;
  const Sequence::Ragged ragged(context);
  attempt(context, again, true, nullptr);
}

}  // namespace

FamilyOf<Gees> blocked_gees() {
  const auto limit = [](const Gees& call, const Knobs&) { return call.sorts() ? "it does not sort" : nullptr; };
  return ragged_too(driver<Gees>("blocked", limit, schur_form));
}

FamilyOf<Gees> sorting_gees() {
  const auto limit = [](const Gees& call, const Knobs&) { return call.sorts() ? nullptr : "it only sorts"; };
  return ragged_too(driver<Gees>("sorting", limit, sorted_schur_form));
}

FamilyOf<Geev> blocked_geev() { return ragged_too(driver<Geev>("blocked", always, eigenpairs)); }

}  // namespace batchlas::ops
