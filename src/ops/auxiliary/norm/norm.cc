#include "batchlas/ops/norm.hh"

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
  const bool turn = kind == Norm::Inf || (kind != Norm::One && a.lies_by_rows());
  return {.a = turn ? a.transposed() : a,
          .norms = arguments.output("norms", norms, {1, 1, real_type(a.dtype)}),
          .kind = kind == Norm::Inf ? Norm::One : kind};
}

/// Makes a kernel family refuse the spectral norm.
FamilyOf<NormOf> entrywise(FamilyOf<NormOf> family) {
  family.can_run = [inner = family.can_run](const Context& context, const void* call, const Knobs& knobs) {
    const bool spectral = static_cast<const NormOf*>(call)->kind == Norm::Spectral;
    return spectral ? "it finds no singular values" : inner(context, call, knobs);
  };
  return family;
}

Refusal only_spectral(const NormOf& call, const Knobs& /*knobs*/) {
  return call.kind == Norm::Spectral ? nullptr : "it is for the spectral norm";
}

void from_singular_values(Context& context, const NormOf& call, const Knobs& /*knobs*/) {
  ops::measure_spectrum(context, call.a, call.norms, false);
}

const auto& norm_op = define_op<NormOf>({
    .name = "norm",
    .fields = {exact_key("type"), exact_key("across"), log_key("m"), log_key("n"), log_key("batch")},
    .key =
        [](const NormOf& call) {
          return Key{call.dtype(), KeyValue::whether(call.a.lies_by_rows()), call.a.rows, call.a.cols, call.a.batch};
        },
    .families = {ragged_too(
                     entrywise(gpu_family<NormOf>("group", ops::norm_group, {{"threads", {32, 1, 4, 16, 128, 512}}}))),
                 ragged_too(entrywise(cpu_family<NormOf>("vectors", any_size, BATCHLAS_PER_ISA(ops::norm_vectors)))),
                 entrywise(cpu_family<NormOf>("lanes", order_at_most<32>, BATCHLAS_PER_ISA(ops::norm_lanes))),
                 ragged_too(driver<NormOf>("svd", only_spectral, from_singular_values))},
});

const Described norm_description(erased::norm, batchlas::norm<Complex>, norm_op, checked,
                                 {.summary = {.does = "Matrix norm"}, .operands = {input("a"), "norms"}});

}  // namespace

constinit decltype(erased::norm) erased::norm{norm_description};

}  // namespace batchlas
