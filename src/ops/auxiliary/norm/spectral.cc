#include "ops/auxiliary/norm/spectral.hh"

#include "ops/svd/gesvd/call.hh"
#include "ops/svd/gesvd/kernel_extremes.hh"
#include "passes/run_groups.hh"

void batchlas::ops::measure_spectrum(select::Context& context, const AnyMatrix& a, const AnyMatrix& results,
                                     bool ratio) {
  const AnyMatrix values = passes::reals_for(context, a, std::min(a.rows, a.cols));
  // The singular values may be left scaled by a power of two, which does not change their ratio.
  int32_t* const shifts = ratio ? passes::integers(context, 1, a.batch) : nullptr;
  if (!a.empty()) context.run(Gesvd{.a = a, .s = values, .shifts = shifts, .relative = ratio});
  passes::run_pass(context,
                   passes::OnReals<TakeExtremes>{{.a = a, .values = values, .results = results, .ratio = ratio}});
}
