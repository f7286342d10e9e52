// The drivers for large or ragged items: a reduction of a scaled copy to tridiagonal form, divide and conquer on that,
// and the product of its vectors with the reduction's Q.
#include "ops/eigen/syev/drivers.hh"

#include "ops/tridiagonal/ormtr_sb2st/call.hh"
#include "ops/tridiagonal/steqr_bdsqr/call.hh"
#include "ops/tridiagonal/sytrd/call.hh"
#include "ops/tridiagonal/sytrd_sb2st/call.hh"
#include "ops/tridiagonal/sytrd_sy2sb/call.hh"
#include "passes/run_normalise.hh"

namespace batchlas::ops {
namespace {

using namespace passes;
using namespace select;

class Eigensolver {
 public:
  Eigensolver(Context& context, const Syev& call)
      : context_(context),
        call_(call),
        n_(call.order()),
        work_(sized(aligned_scratch(context, call.dtype(), n_, n_, call.a.batch), call.a, call.a)),
        scales_(scales_for(context, work_)),
        d_(reals_for(context, work_, n_)),
        e_(reals_for(context, work_, n_ - 1)),
        tau_(context.scratch(call.dtype(), n_ - 1, 1, call.a.batch)),
        z_(sized(call.vectors, call.a, call.a)),
        failures_(integers(context, 1, call.a.batch)) {
    const bool upper = call.uplo == Uplo::Upper;
    normalise(context, {.from = upper ? call.a.transposed() : call.a,
                        .to = work_,
                        .scales = scales_,
                        .shape = Normalise::Shape::Lower,
                        .conjugate = upper});
  }

  void in_one_stage() {
    context_.run(Sytrd{.a = work_, .out = {}, .d = d_, .e = e_, .tau = tau_});
    solve_tridiagonal();
    finish(1);
  }

  void in_two_stages(int64_t kd) {
    const AnyMatrix reflectors = z_.given() ? context_.scratch(work_.dtype, n_, n_, work_.batch) : AnyMatrix{};
    context_.run(ToBand{.a = work_, .out = work_, .tau = tau_, .kd = kd});
    context_.run(FromBand{.a = work_, .kd = kd, .d = d_, .e = e_, .reflectors = reflectors});
    solve_tridiagonal();
    if (z_.given()) context_.run(BandProduct{{.v = reflectors, .tau = {}, .c = z_, .out = z_}, kd});
    finish(kd);
  }

 private:
  void solve_tridiagonal() {
    context_.run(
        Stedc{{.d = sized(d_, work_), .e = e_, .values = d_, .left = z_, .info = failures_, .any_signs = true}});
  }

  /// The reflectors start `shift` rows below the diagonal.
  void finish(int64_t shift) {
    const int64_t count = n_ - shift;
    if (z_.given() && count > 0) {
      const AnyMatrix rows = z_.block(shift, 0, count, n_);
      context_.run(
          Ormqr{.v = work_.block(shift, 0, count, count), .tau = tau_.block(0, 0, count, 1), .c = rows, .out = rows});
    }
    run_groups(context_, WriteResults{.shape = call_.a,
                                      .scales = scales_,
                                      .values = {d_, call_.w},
                                      .left = {z_, call_.vectors},
                                      .failures = failures_,
                                      .info = call_.info});
  }

  Context& context_;
  const Syev& call_;
  int64_t n_;
  AnyMatrix work_;
  Scales scales_;
  AnyMatrix d_;
  AnyMatrix e_;
  AnyMatrix tau_;
  AnyMatrix z_;
  int32_t* failures_;
};

}  // namespace

void syev_blocked(Context& context, const Syev& call, const Knobs& /*knobs*/) {
  Eigensolver(context, call).in_one_stage();
}

void syev_two_stage(Context& context, const Syev& call, const Knobs& /*knobs*/) {
  Eigensolver(context, call).in_two_stages(std::clamp<int64_t>(call.order() / 32 * 4, 4, 32));
}

}  // namespace batchlas::ops
