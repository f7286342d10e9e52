#include "batchlas/ops/norm.hh"

#include <cmath>

#include "descriptions/described.hh"
#include "ops/auxiliary/norm/call.hh"
#include "ops/auxiliary/norm/spectral.hh"

namespace batchlas {
namespace {

using ops::NormOf;
using namespace descriptions;
using namespace select;

NormOf checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& norms, const NormOptions& options) {
  arguments.lead("A", a);
  const Norm kind =
      arguments.flag("kind", options.kind, {Norm::Frobenius, Norm::One, Norm::Inf, Norm::Max, Norm::Spectral});
  arguments.input("A", a, {a.rows, a.cols});
  return NormOf::any_kind(a, arguments.output("norms", norms, {1, 1, real_type(a.dtype)}), kind);
}

/// Makes a kernel family refuse the spectral norm.
FamilyOf<NormOf> entrywise(FamilyOf<NormOf> family) {
  family.can_run = [inner = family.can_run](const Context& context, const void* call, const Knobs& knobs) {
    const bool spectral = static_cast<const NormOf*>(call)->kind == Norm::Spectral;
    return spectral ? "it finds no singular values" : inner(context, call, knobs);
  };
  return family;
}

Refusal several_entries(const NormOf& call, const Knobs& /*knobs*/) {
  return call.a.rows * call.a.cols > 1 ? nullptr : "it has at most one entry";
}

/// A norm is that of the norms of any shares of its columns. This finds those with many blocks or threads for one item,
/// and returns the smaller call that is left.
NormOf shrunk(Context& context, const NormOf& call) {
  AnyMatrix a = call.kind == Norm::One ? call.a : ops::flattened(call.a);
  if (call.kind != Norm::One && a.cols > a.rows) a = a.transposed();
  const bool on_gpu = context.device().is_gpu();
  const int lanes = !a.lies_by_rows() && a.rows >= 1024 ? 32 : 1;
  const int64_t share = on_gpu ? 64 * lanes : (a.lies_by_rows() ? 64 : 8192);
  const int64_t count = (a.rows + share - 1) / share;
  const DType real = real_type(a.dtype);
  const AnyMatrix norms = a.lies_by_rows() ? context.scratch(real, a.cols, count, a.batch).transposed()
                                           : context.scratch(real, count, a.cols, a.batch);
  const ops::NormsOfShares shares{{.a = a, .norms = norms, .kind = call.kind}, lanes};
  context.step("norms of shares", [&] {
    if (on_gpu) return ops::norm_shares_on_gpu(context.stream(), shares);
    constexpr PerIsa<ops::NormsOfShares> kernels = BATCHLAS_PER_ISA(ops::norm_shares_on_cpu);
    kernels.at(static_cast<std::size_t>(context.settings().cpu_isa))(shares, {});
  });
  return NormOf::any_kind(norms, call.norms, call.kind == Norm::One && count == 1 ? Norm::Max : call.kind);
}

/// It goes on until the rest is 64 entries for each of 128 threads, as the tables have no rows for the odd shapes
/// between.
void from_shares(Context& context, const NormOf& call, const Knobs& /*knobs*/) {
  NormOf rest = shrunk(context, call);
  while (rest.a.rows * rest.a.cols > int64_t{64} * 128) rest = shrunk(context, rest);
  context.run(rest);
}

Refusal only_spectral(const NormOf& call, const Knobs& /*knobs*/) {
  return call.kind == Norm::Spectral ? nullptr : "it is for the spectral norm";
}

void from_singular_values(Context& context, const NormOf& call, const Knobs& /*knobs*/) {
  ops::measure_spectrum(context, call.a, call.norms, false);
}

/// Entries that are read as one run cost the same in any shape, so they count as a square.
Key key_of(const NormOf& call) {
  const AnyMatrix& a = call.a;
  const bool is_run = (call.kind == Norm::One ? a : ops::flattened(a)).cols == 1;
  const int64_t side = std::llround(std::sqrt(1.0 * a.rows * a.cols));
  return {call.dtype(), KeyValue::whether(a.lies_by_rows()), is_run ? side : a.rows, is_run ? side : a.cols, a.batch};
}

const auto& norm_op = define_op<NormOf>({
    .name = "norm",
    .fields = {exact_key("type"), exact_key("across"), log_key("m"), log_key("n"), log_key("batch")},
    .key = key_of,
    .families = {revised(2, ragged_too(entrywise(gpu_family<NormOf>("group", ops::norm_group,
                                                                    {{"threads", {32, 1, 4, 16, 128, 512}}})))),
                 ragged_too(entrywise(cpu_family<NormOf>("vectors", any_size, BATCHLAS_PER_ISA(ops::norm_vectors)))),
                 entrywise(cpu_family<NormOf>("lanes", order_at_most<32>, BATCHLAS_PER_ISA(ops::norm_lanes))),
                 entrywise(driver<NormOf>("split", several_entries, from_shares)),
                 ragged_too(driver<NormOf>("svd", only_spectral, from_singular_values))},
});

const Described norm_description(erased::norm, batchlas::norm<Complex>, norm_op, checked,
                                 {.summary = {.does = "Matrix norm"},
                                  .operands = {input("a"), "norms"},
                                  .c = "kind m n a[m,n] norms"});

}  // namespace

constinit decltype(erased::norm) erased::norm{norm_description};

}  // namespace batchlas
