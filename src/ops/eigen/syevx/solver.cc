#include "ops/eigen/syevx/solver.hh"

#include <algorithm>

#include "ops/qr/ormqr/call.hh"
#include "ops/tridiagonal/stebz/call.hh"
#include "ops/tridiagonal/stein/call.hh"
#include "ops/tridiagonal/sytrd/call.hh"

namespace batchlas::ops {

using namespace passes;
using namespace select;

/// What a direct method may take at a time for dense copies of sparse items.
constexpr int64_t densified_bytes = int64_t{1} << 30;

Solver::Solver(Context& context, const Syevx& call, bool iterates)
    : context_(context),
      call_(call),
      n_(call.order()),
      k_(call.w.rows),
      batch_(call.w.batch),
      matrix_(context, call.a, call.uplo, iterates),
      open_(integers(context, 1, batch_)),
      iterates_(iterates) {
  if (iterates || call.a.sparse.given()) matrix_.find_discs(context);
}

void Solver::solve_directly(bool subset) {
  const bool sparse = call_.a.sparse.given();
  const int64_t chunk = sparse ? std::max<int64_t>(densified_bytes / n_ / n_ / size_of(call_.dtype()), 1) : batch_;
  for_each_chunk(context_, batch_, chunk, [&](int64_t first, int64_t count) {
    if (iterates_ && !context_.dry() && largest_of(open_ + first, count) == 0) return;
    AnyMatrix a = matrix_.a.dense;
    if (sparse) {
      a = aligned_scratch(context_, call_.dtype(), n_, n_, count);
      run_pass(context_, Move{.to = a, .diagonal = 0});
      run_pass(context_, Densify{.from = matrix_.a.sparse.items(first, count), .to = a});
    }
    Syevx part = call_;
    part.w = call_.w.items(first, count);
    part.vectors = call_.vectors.items(first, count);
    part.counts = call_.counts == nullptr ? nullptr : call_.counts + first;
    int32_t* const failures = integers(context_, 1, count);
    KeepWindow keep{.call = part,
                    .values = {},
                    .vectors = {},
                    .first = call_.largest ? n_ - k_ : call_.first,
                    .windows = nullptr,
                    .failures = failures,
                    .open = open_ + first,
                    .only_open = iterates_};
    auto* const windows = static_cast<Window*>(context_.scratch(sizeof(Window) * count));
    const FindWindow window{
        .call = part, .scales = {matrix_.scales.units.items(first, count)}, .values = {}, .windows = windows};
    if (call_.has_windows()) keep.windows = windows;
    subset&& k_ > 0 ? find_some(a, keep, window, failures) : find_all(a, keep, window, failures);
    run_groups(context_, keep);
  });
}

void Solver::finish() {
  if (k_ > 0) {
    run_groups(context_, WriteResults{.shape = AnyMatrix::packed(nullptr, call_.dtype(), n_, k_, batch_),
                                      .scales = matrix_.scales,
                                      .values = {call_.w, call_.w},
                                      .left = {call_.vectors, call_.vectors}});
  }
  run_pass(context_, OnReals<ReportPairs>{
                         {.call = call_, .status = matrix_.scales.status, .open = open_, .iterated = iterates_}});
}

int32_t Solver::largest_of(const int32_t* numbers, int64_t count) const {
  std::vector<int32_t> copy(count);
  context_.queue().copy_bytes(copy.data(), numbers, sizeof(int32_t) * count);
  context_.queue().wait();
  return std::ranges::max(copy);
}

void Solver::find_all(const AnyMatrix& a, KeepWindow& keep, FindWindow window, int32_t* failures) {
  window.values = keep.values = reals_for(context_, a, n_);
  if (!call_.vectors.empty()) keep.vectors = a;
  context_.run(Syev{.a = a, .w = keep.values, .vectors = keep.vectors, .info = failures});
  if (call_.has_windows()) run_pass(context_, OnReals<FindWindow>{window});
}

void Solver::find_some(const AnyMatrix& a, KeepWindow& keep, FindWindow window, int32_t* failures) {
  const AnyMatrix d = reals_for(context_, a, n_);
  const AnyMatrix e = reals_for(context_, a, n_ - 1);
  const AnyMatrix tau = context_.scratch(a.dtype, n_ - 1, 1, a.batch);
  context_.run(Sytrd{.a = a, .out = {}, .d = d, .e = e, .tau = tau});
  window.near = keep.values = reals_for(context_, a, k_);
  window.values = call_.has_windows() ? reals_for(context_, a, n_) : keep.values;
  const int64_t first = std::exchange(keep.first, 0);
  context_.run(Stebz{.d = d, .e = e, .w = window.values, .first = first, .info = failures});
  if (call_.has_windows()) run_pass(context_, OnReals<FindWindow>{window});
  if (!call_.vectors.given()) return;
  keep.vectors = context_.scratch(a.dtype, n_, k_, a.batch);
  context_.run(Stein{.d = d, .e = e, .w = keep.values, .z = keep.vectors, .info = failures});
  const AnyMatrix rows = keep.vectors.block(1, 0, n_ - 1, k_);
  if (n_ > 1) context_.run(Ormqr{.v = a.block(1, 0, n_ - 1, n_ - 1), .tau = tau, .c = rows, .out = rows});
}

}  // namespace batchlas::ops
