#include "batchlas/ops/steqr.hh"

#include "batchlas/ops/bdsqr.hh"
#include "ops/tridiagonal/stebz/run_bisection.hh"
#include "ops/tridiagonal/steqr_bdsqr/checks.hh"
#include "ops/tridiagonal/steqr_bdsqr/kernel_iteration.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace ops;
using namespace passes;
using namespace select;

void iterate(Context& context, const Spectrum& call, const Knobs& /*knobs*/) {
  call.singular ? run_groups(context, Iterate<true>{call}) : run_groups(context, Iterate<false>{call});
}

void bisect(Context& context, const Spectrum& call, const Knobs& /*knobs*/) {
  const Stebz all{.d = call.d, .e = call.e, .w = call.values, .info = call.info};
  call.singular ? run_bisection<true>(context, all) : run_bisection<false>(context, all);
}

Refusal values_only(const Spectrum& call, const Knobs& /*knobs*/) {
  return call.left.given() ? "it finds no vectors" : nullptr;
}

std::vector<FamilyOf<Spectrum>> families() {
  return {ragged_too(driver<Spectrum>("implicit", always, iterate)),
          ragged_too(driver<Spectrum>("bisection", values_only, bisect)),
          ragged_too(gpu_family<Spectrum>("thread", spectrum_thread))};
}

const auto& steqr_op = define_op<Spectrum>(spectrum_op("steqr", families()));
const auto& bdsqr_op = define_op<Spectrum>(spectrum_op("bdsqr", families()));

}  // namespace

template <>
const Operation& select::operation_for<Steqr>() {
  return steqr_op;
}

template <>
const Operation& select::operation_for<Bdsqr>() {
  return bdsqr_op;
}

Event erased::steqr(Queue& queue, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& z,
                    const SteqrOptions& options, Workspace workspace) {
  return submit(steqr_op, queue, workspace, checked_tridiagonal<SteqrOptions>, d, e, z, options);
}

std::size_t erased::steqr_buffer_size(Queue& queue, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& z,
                                      const SteqrOptions& options) {
  return buffer_size(steqr_op, queue, checked_tridiagonal<SteqrOptions>, d, e, z, options);
}

Event erased::bdsqr(Queue& queue, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& u, const AnyMatrix& vh,
                    const BdsqrOptions& options, Workspace workspace) {
  return submit(bdsqr_op, queue, workspace, checked_bidiagonal<BdsqrOptions>, d, e, u, vh, options);
}

std::size_t erased::bdsqr_buffer_size(Queue& queue, const AnyMatrix& d, const AnyMatrix& e, const AnyMatrix& u,
                                      const AnyMatrix& vh, const BdsqrOptions& options) {
  return buffer_size(bdsqr_op, queue, checked_bidiagonal<BdsqrOptions>, d, e, u, vh, options);
}

}  // namespace batchlas
