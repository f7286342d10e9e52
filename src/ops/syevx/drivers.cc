#include "ops/syevx/drivers.hh"

#include <algorithm>

#include "ops/geqrf/call.hh"
#include "ops/iluk_apply/call.hh"
#include "ops/ormqr/call.hh"
#include "ops/stebz/call.hh"
#include "ops/steqr/call.hh"
#include "ops/syevx/operator.hh"
#include "ops/syevx/steps.hh"
#include "ops/sytrd/call.hh"

namespace batchlas::ops {
namespace {

using namespace passes;
using namespace select;

/// What a direct method may take at a time for dense copies of sparse items.
constexpr int64_t densified_bytes = int64_t{1} << 30;
/// The largest order at which a direct method finishes what an iteration has not.
constexpr int64_t largest_finished = 4096;
constexpr int polling_period = 3;
constexpr int filtered_iterations = 200;

/// What every method starts and ends with.
class Solver {
 public:
  Solver(Context& context, const Syevx& call, bool iterates)
      : context_(context),
        call_(call),
        n_(call.order()),
        k_(call.w.rows),
        batch_(call.w.batch),
        matrix_(context, call.a, call.uplo, iterates),
        open_(integers(context, 1, batch_)),
        iterates_(iterates) {}

  /// It spoils a dense copy. After an iteration, it takes only the items that are still open.
  void solve_directly(bool subset) {
    const bool sparse = call_.a.sparse.given();
    const int64_t chunk = sparse ? std::max<int64_t>(densified_bytes / n_ / n_ / size_of(call_.dtype()), 1) : batch_;
    for_each_chunk(context_, batch_, chunk, [&](int64_t first, int64_t count) {
      if (iterates_ && !context_.dry() && !any_open(first, count)) return;
      AnyMatrix a = matrix_.a.dense;
      if (sparse) {
        a = aligned_scratch(context_, call_.dtype(), n_, n_, count);
        run_pass(context_, Move{.to = a, .diagonal = 0});
        run_pass(context_, Densify{matrix_.a.sparse.items(first, count), a});
      }
      Syevx part = call_;
      part.w = call_.w.items(first, count);
      part.vectors = call_.vectors.items(first, count);
      part.counts = call_.counts == nullptr ? nullptr : call_.counts + first;
      int32_t* const failures = integers(context_, 1, count);
      KeepWindow keep{part, {}, {}, call_.largest ? n_ - k_ : call_.first, nullptr, failures, open_ + first, iterates_};
      auto* const windows = reinterpret_cast<Window*>(integers(context_, 2, count));
      const FindWindow window{part, {matrix_.scales.units.items(first, count)}, {}, windows};
      if (call_.by_value) keep.windows = windows;
      subset&& k_ > 0 ? find_some(a, keep, window, failures) : find_all(a, keep, window, failures);
      run_crews(context_, keep);
    });
  }

  void finish() {
    if (k_ > 0) {
      run_crews(context_, Deliver{.shape = AnyMatrix::packed(nullptr, call_.dtype(), n_, k_, batch_),
                                  .scales = matrix_.scales,
                                  .values = {call_.w, call_.w},
                                  .left = {call_.vectors, call_.vectors}});
    }
    run_pass(context_, OnReals<ReportPairs>{{call_, matrix_.scales.status, open_, iterates_}});
  }

 protected:
  /// Waits.
  bool any_open(int64_t first, int64_t count) const {
    std::vector<int32_t> open(count);
    context_.queue().copy_bytes(open.data(), open_ + first, sizeof(int32_t) * count);
    context_.queue().wait();
    return std::ranges::count(open, 0) < count;
  }

  Context& context_;
  const Syevx& call_;
  int64_t n_;
  int64_t k_;
  int64_t batch_;
  ScaledOperator matrix_;
  int32_t* open_;

 private:
  void find_all(const AnyMatrix& a, KeepWindow& keep, FindWindow window, int32_t* failures) {
    window.values = keep.values = reals_for(context_, a, n_);
    if (!call_.vectors.empty()) keep.vectors = a;
    context_.run(Syev{.a = a, .w = keep.values, .vectors = keep.vectors, .info = failures});
    if (call_.by_value) run_pass(context_, OnReals<FindWindow>{window});
  }

  void find_some(const AnyMatrix& a, KeepWindow& keep, FindWindow window, int32_t* failures) {
    const AnyMatrix d = reals_for(context_, a, n_);
    const AnyMatrix e = reals_for(context_, a, n_ - 1);
    const AnyMatrix tau = context_.scratch(a.dtype, n_ - 1, 1, a.batch);
    context_.run(Sytrd{a, {}, d, e, tau});
    window.near = keep.values = reals_for(context_, a, k_);
    window.values = call_.by_value ? reals_for(context_, a, n_) : keep.values;
    const int64_t first = std::exchange(keep.first, 0);
    context_.run(Stebz{.d = d, .e = e, .w = window.values, .first = first, .info = failures});
    if (call_.by_value) run_pass(context_, OnReals<FindWindow>{window});
    if (!call_.vectors.given()) return;
    keep.vectors = context_.scratch(a.dtype, n_, k_, a.batch);
    context_.run(Stein{d, e, keep.values, keep.vectors, failures});
    const AnyMatrix rows = keep.vectors.block(1, 0, n_ - 1, k_);
    if (n_ > 1) context_.run(Ormqr{a.block(1, 0, n_ - 1, n_ - 1), tau, rows, rows});
  }

  bool iterates_;
};

int64_t block_size(const Syevx& call) { return call.w.rows + std::max<int64_t>(call.w.rows / 2, 3); }

/// A block of the wanted vectors and some guards, improved by Rayleigh-Ritz steps. Bases are made orthonormal by
/// Householder's method, which no loss of rank can break.
class Iteration : public Solver {
 public:
  Iteration(Context& context, const Syevx& call) : Solver(context, call, true), m_(block_size(call)) {
    matrix_.survey(context, call.largest ? -1 : 1);
  }

  /// Zhou and Saad (2007). A polynomial tells apart only values that are further apart than the width of the spectrum
  /// over the square of its degree, so that grows while an item is slow.
  void filter() {
    const auto degree_at = [](int64_t iteration) { return (24 << std::clamp<int64_t>(iteration / 3 - 3, 0, 6)) - 1; };
    int64_t patience = 0;
    for (int64_t steps = 0; steps < 2 * n_; ++patience) steps += degree_at(patience);
    {
      const Context::Scope scope(context_);
      start(m_);
      const AnyMatrix filters = reals_for(context_, x_, 3);
      iterate(patience, filtered_iterations, [&](int64_t iteration) {
        const int degree = degree_at(iteration);
        run_pass(context_,
                 OnReals<DesignFilter>{{matrix_.bounds, values_, lengths_, filters, k_, degree, iteration % 2 == 0}});
        AnyMatrix newer = x_;
        AnyMatrix older = basis_;
        // An odd number of steps ends in the basis.
        for (int step = 0; step < degree; ++step, std::swap(newer, older)) {
          if (step > 0) matrix_.multiply(context_, newer, product_);
          run_pass(context_, FilterStep{filters, product_, newer, older, step});
        }
        project(basis_);
      });
    }
    conclude();
  }

  /// Knyazev (2001), with the orthonormal basis of Hetmaniuk and Lehoucq (2006): the vectors, their residuals, and the
  /// last step.
  void lobpcg() {
    {
      const Context::Scope scope(context_);
      start(3 * m_);
      residuals_ = basis_.block(0, m_, n_, m_);
      const AnyMatrix step = context_.scratch(x_.dtype, n_, m_, batch_);
      run_pass(context_, FillRandomly{basis_.block(0, 2 * m_, n_, m_)});
      iterate(n_ / 2 + 1, 1000 + 30 * n_, [&](int64_t /*iteration*/) {
        if (call_.preconditioner == Syevx::Scaling::Factors)
          context_.run(IluApply{call_.factors, residuals_, residuals_});
        run_pass(context_, Move{x_, basis_.block(0, 0, n_, m_)});
        project(basis_);
        context_.run(Gemm{{basis_.block(0, m_, n_, 2 * m_), small_.block(m_, 0, 2 * m_, m_), step, step, {1}, {}}});
        run_pass(context_, Move{step, basis_.block(0, 2 * m_, n_, m_)});
      });
    }
    conclude();
  }

 private:
  void start(int64_t size) {
    const auto columns = [&](int64_t count) { return context_.scratch(call_.dtype(), n_, count, batch_); };
    basis_ = columns(size);
    x_ = columns(m_);
    product_ = columns(m_);
    small_ = context_.scratch(call_.dtype(), size, size, batch_);
    values_ = reals_for(context_, x_, size).block(0, 0, m_, 1);
    lengths_ = reals_for(context_, x_, m_);
    const AnyMatrix first = basis_.block(0, 0, n_, m_);
    run_pass(context_, FillRandomly{first});
    if (!call_.guess.empty()) run_pass(context_, Move{call_.guess, first.block(0, 0, n_, call_.guess.cols)});
    project(first);
  }

  /// Replaces the block by the lowest Ritz pairs from the span of `basis`.
  void project(const AnyMatrix& basis) {
    const Context::Scope scope(context_);
    const AnyMatrix tau = context_.scratch(basis.dtype, basis.cols, 1, batch_);
    context_.run(Geqrf{basis, basis, tau});
    context_.run(Orgqr{{.v = basis, .tau = tau, .c = {}, .out = basis}});
    const AnyMatrix image = scratch_like(context_, basis);
    const AnyMatrix small = small_.block(0, 0, basis.cols, basis.cols);
    matrix_.multiply(context_, basis, image);
    context_.run(Gemm{{basis.transposed(), image, small, small, {1}, {}, is_complex(basis.dtype)}});
    context_.run(Syev{.a = small, .w = values_.block(0, 0, basis.cols, 1), .vectors = small});
    context_.run(Gemm{{basis, small.block(0, 0, basis.cols, m_), x_, x_, {1}, {}}});
    context_.run(Gemm{{image, small.block(0, 0, basis.cols, m_), product_, product_, {1}, {}}});
  }

  bool may_be_finished() const { return call_.method == 'A' && call_.max_iterations == 0 && n_ <= largest_finished; }

  /// `patience` iterations cost about as much as a few direct solves.
  void iterate(int64_t patience, int64_t most, const auto& improve) {
    const int64_t limit = may_be_finished() ? patience : (call_.max_iterations > 0 ? call_.max_iterations : most);
    for (int64_t iteration = 0;; ++iteration) {
      run_crews(context_, Assess{call_, matrix_.bounds, matrix_.diagonal, values_, x_, product_, residuals_, lengths_,
                                 matrix_.scales.status, open_, iteration});
      if (iteration == limit ||
          (context_.dry() ? iteration > 0 : iteration % polling_period == 0 && !any_open(0, batch_)))
        return;
      improve(iteration);
    }
  }

  void conclude() {
    if (may_be_finished()) solve_directly(true);
    finish();
  }

  int64_t m_;
  AnyMatrix basis_;
  AnyMatrix x_;
  AnyMatrix product_;
  AnyMatrix residuals_;
  AnyMatrix small_;
  AnyMatrix values_;
  AnyMatrix lengths_;
};

void solve_directly(Context& context, const Syevx& call, bool subset) {
  Solver solver(context, call, false);
  solver.solve_directly(subset);
  solver.finish();
}

}  // namespace

void syevx_direct(Context& context, const Syevx& call, const Knobs& /*knobs*/) { solve_directly(context, call, false); }

void syevx_subset(Context& context, const Syevx& call, const Knobs& /*knobs*/) { solve_directly(context, call, true); }

// With a basis of most of the space, an iteration's scratch would pass six times the operands.

void syevx_filtered(Context& context, const Syevx& call, const Knobs& /*knobs*/) {
  if (2 * block_size(call) > call.order()) return solve_directly(context, call, false);
  Iteration(context, call).filter();
}

void syevx_lobpcg(Context& context, const Syevx& call, const Knobs& /*knobs*/) {
  if (3 * block_size(call) > 2 * call.order() / 3) return solve_directly(context, call, false);
  Iteration(context, call).lobpcg();
}

}  // namespace batchlas::ops
