#include "batchlas/ops/steqr.hh"

#include "batchlas/ops/bdsqr.hh"
#include "descriptions/described.hh"
#include "ops/tridiagonal/stebz/run_bisection.hh"
#include "ops/tridiagonal/steqr_bdsqr/checks.hh"
#include "ops/tridiagonal/steqr_bdsqr/kernel_iteration.hh"
#include "ops/tridiagonal/steqr_bdsqr/kernel_lanes.hh"
#include "passes/run_groups.hh"

namespace batchlas {
namespace {

using namespace descriptions;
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

Refusal fits_a_lane(const Spectrum& call) {
  return call.order() == 0 ? "it is empty" : order_at_most<most_in_lanes>(call);
}

std::vector<FamilyOf<Spectrum>> families() {
  return {cpu_family<Spectrum>("lanes", fits_a_lane, BATCHLAS_PER_ISA(spectrum_lanes)),
          ragged_too(driver<Spectrum>("implicit", always, iterate)),
          revised(2, ragged_too(driver<Spectrum>("bisection", values_only, bisect))),
          ragged_too(gpu_family<Spectrum>("thread", spectrum_thread))};
}

const auto& steqr_op = define_op<Spectrum, Steqr>(spectrum_op("steqr", families()));
const auto& bdsqr_op = define_op<Spectrum, Bdsqr>(spectrum_op("bdsqr", families()));

const Described steqr_description(erased::steqr, steqr<float>, steqr_op, checked_tridiagonal<SteqrOptions>,
                                  {.summary = {.does = "Tridiagonal eigenproblem, by the QL iteration"},
                                   .operands = {"d", input("e"), optional("z")},
                                   .options = {reals(vectors("out"))},
                                   .c = "jobz n d[n] e[n-1] z[n] info"});

const Described bdsqr_description(erased::bdsqr, bdsqr<float>, bdsqr_op, checked_bidiagonal<BdsqrOptions>,
                                  {.summary = {.does = "Bidiagonal SVD, by the QR iteration"},
                                   .operands = {"d", input("e"), optional("u"), optional("vh")},
                                   .options = {reals(vectors("out"))},
                                   .c = "jobz uplo n d[n] e[n-1] u[n] vh[n] info"});

}  // namespace

constinit decltype(erased::steqr) erased::steqr{steqr_description};
constinit decltype(erased::bdsqr) erased::bdsqr{bdsqr_description};

}  // namespace batchlas
