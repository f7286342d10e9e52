#include "ops/eigen/syevx/drivers.hh"

#include <algorithm>
#include <limits>

#include "ops/eigen/syevx/kernel_convergence.hh"
#include "ops/eigen/syevx/kernel_filter.hh"
#include "ops/eigen/syevx/kernel_lobpcg.hh"
#include "ops/eigen/syevx/solver.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/ormqr/call.hh"
#include "ops/sparse/iluk_apply/call.hh"
#include "runtime/queue_state.hh"

namespace batchlas::ops {
namespace {

using namespace passes;
using namespace select;

/// The largest order at which a direct method takes over the items that an iteration has not solved.
constexpr int64_t most_fallback_order = 4096;

/// How an iteration begins. Every item that is still running later goes on by LOBPCG with the polynomial
/// preconditioner.
struct FirstPhase {
  int64_t iterations;
  int filter_degree = 0;     ///< Odd, or 0 for LOBPCG with the caller's preconditioner.
  bool only_graded = false;  ///< A direct method takes all other items.
};

constexpr FirstPhase filters_first{.iterations = 16, .filter_degree = 23};

/// The wanted vectors and some guards. Beside a guess there are enough random vectors to do without it.
int64_t block_size(const Syevx& call) {
  return call.w.rows + std::max({call.w.rows / 2, call.guess.cols + 2, int64_t{3}});
}

/// Whether the basis is small enough beside the order. Otherwise an iteration's scratch would exceed six times the
/// operands.
bool has_room_to_iterate(const Syevx& call) { return 9 * block_size(call) <= 2 * call.order(); }

bool may_change_method(const Syevx& call) { return call.method == 'A' && call.max_iterations == 0; }

/// A block of vectors, improved by Rayleigh-Ritz steps. Bases are made orthonormal by Householder's method, which no
/// loss of rank can break. What is done to an item depends on that item alone.
class Iteration : public Solver {
 public:
  Iteration(Context& context, const Syevx& call, FirstPhase first_phase)
      : Solver(context, call, true),
        m_(block_size(call)),
        first_phase_(first_phase),
        finished_directly_(first_phase.only_graded || (may_change_method(call) && n_ <= most_fallback_order)),
        search_state_{matrix_.gershgorin,
                      context.scratch(sizeof(Pair<double>) * m_ * batch_),
                      context.scratch(sizeof(Progress<double>) * batch_),
                      m_,
                      matrix_.scales.status,
                      open_,
                      integers(context, 1, batch_)} {}

  /// `subset` is for the direct method.
  void solve(bool subset = true) {
    using enum OrientSpectrum::End;
    {
      const Context::Scope scope(context_);
      take_scratch();
      if (call_.by_magnitude || call_.largest) turn(call_.largest ? Largest : Farthest);
      search(false);
      if (call_.by_magnitude) {
        turn(Other);
        search(true);
        // Each end's vectors are orthogonal to the other's only as far as they have converged.
        if (call_.vectors.given()) orthonormalise(call_.vectors);
      }
    }
    if (finished_directly_) {
      if (call_.by_magnitude || call_.largest) turn(Smallest);
      solve_directly(subset);
    }
    finish();
  }

 private:
  AnyMatrix columns(int64_t count) { return context_.scratch(call_.dtype(), n_, count, batch_); }

  void turn(OrientSpectrum::End end) {
    run_groups(context_, OrientSpectrum{.a = matrix_.a, .gershgorin = matrix_.gershgorin, .end = end});
  }

  void take_scratch() {
    x_ = columns(m_);
    product_ = columns(m_);
    small_ = context_.scratch(call_.dtype(), 3 * m_, 3 * m_, batch_);
    values_ = reals_for(context_, x_, 3 * m_);
    if (call_.guess.empty()) return;
    guess_ = columns(call_.guess.cols);
    overlaps_ = context_.scratch(call_.dtype(), guess_.cols, m_, batch_);
    run_pass(context_, Move{.from = call_.guess, .to = guess_});
    orthonormalise(guess_);
  }

  /// Finds the lowest pairs of the copy. At the second end, they replace the results that are smaller in size.
  void search(bool second_end) {
    second_end_ = second_end;
    iteration_ = 0;
    run_pass(context_, OnReals<StartSearch>{{.call = call_,
                                             .search_state = search_state_,
                                             .second_end = second_end,
                                             .only_graded = first_phase_.only_graded}});
    if ((second_end || first_phase_.only_graded) && next_steps() == 0) return;
    if (const int steps = start_and_filter(); steps > 0) lobpcg(steps);
  }

  /// Zhou and Saad (2007). Returns the steps of the preconditioner that is to follow, or 0 if all items have stopped.
  int start_and_filter() {
    const Context::Scope scope(context_);
    const AnyMatrix basis = columns(m_);
    const AnyMatrix image = columns(m_);
    const AnyMatrix filters = reals_for(context_, x_, 3);
    run_pass(context_, FillRandomly{basis});
    if (guess_.given()) run_pass(context_, Move{.from = guess_, .to = basis.block(0, 0, n_, guess_.cols)});
    const int degree = first_phase_.filter_degree;
    for (;;) {
      orthonormalise(basis);
      matrix_.multiply(context_, basis, image);
      project(basis, image);
      const int steps = take_lowest(basis, image, false);
      if (steps == 0 || degree == 0 || iteration_ > (context_.dry() ? 1 : first_phase_.iterations)) return steps;
      run_pass(context_, OnReals<DesignFilter>{{.search_state = search_state_,
                                                .filters = filters,
                                                .wanted = k_,
                                                .degree = degree,
                                                .widens = iteration_ % 2 == 1}});
      AnyMatrix newer = x_;
      AnyMatrix older = basis;
      // The two buffers alternate, so an odd number of steps leaves the result in `basis`.
      for (int step = 0; step < degree; ++step, std::swap(newer, older)) {
        if (step > 0) matrix_.multiply(context_, newer, product_);
        run_pass(context_,
                 FilterStep{.filters = filters, .product = product_, .newer = newer, .older = older, .step = step});
      }
    }
  }

  /// Knyazev (2001), with the orthonormal basis of Hetmaniuk and Lehoucq (2006): the vectors, their corrections, and
  /// the last step.
  void lobpcg(int steps) {
    const Context::Scope scope(context_);
    const AnyMatrix step = columns(m_);
    const AnyMatrix sorted = columns(3 * m_);
    int32_t* const order = integers(context_, n_, batch_);
    int32_t* const places = integers(context_, n_, batch_);
    run_groups(context_, OrderSmallRowsFirst{.gershgorin = matrix_.gershgorin,
                                             .count = static_cast<int32_t>(sorted.cols),
                                             .order = order,
                                             .inverse = places});
    for (bool stepped = false;; stepped = true) {
      gather_basis(steps, stepped ? step : AnyMatrix{}, places, sorted);
      orthonormalise(sorted);
      const Context::Scope inner(context_);
      const AnyMatrix basis = columns(3 * m_);
      run_pass(context_, Move{.from = sorted, .to = basis, .origins = places});
      const AnyMatrix image = sorted;
      matrix_.multiply(context_, basis, image);
      run_pass(context_, ShiftImage{.search_state = search_state_, .basis = basis, .image = image});
      run_pass(context_,
               MaskProjection{.search_state = search_state_, .small = project(basis, image), .stepped = stepped});
      steps = take_lowest(basis, image, true);
      if (steps == 0) return;
      context_.run(Gemm{{.a = basis.block(0, m_, n_, 2 * m_),
                         .b = small_.block(m_, 0, 2 * m_, m_),
                         .c = step,
                         .out = step,
                         .alpha = {1}}});
      if (context_.dry()) return;
    }
  }

  /// Applies each item's preconditioner to its residuals on the way. It spoils the product.
  void gather_basis(int steps, const AnyMatrix& last_step, const int32_t* places, const AnyMatrix& basis) {
    const Context::Scope scope(context_);
    const AnyMatrix weights = reals_for(context_, x_, n_);
    const AnyMatrix residuals = columns(m_);
    AnyMatrix newer = columns(m_);
    AnyMatrix older = columns(m_);
    const bool weighs = call_.preconditioner == Syevx::Scaling::Diagonal;
    run_pass(context_, StartCorrection{.search_state = search_state_,
                                       .x = x_,
                                       .product = product_,
                                       .residuals = residuals,
                                       .weights = weights,
                                       .first = newer,
                                       .weighs = weighs});
    for (int step = 1; step < steps; ++step, std::swap(newer, older)) {
      matrix_.multiply(context_, newer, product_);
      run_pass(context_, CorrectionStep{.search_state = search_state_,
                                        .weights = weights,
                                        .residuals = residuals,
                                        .product = product_,
                                        .newer = newer,
                                        .older = older,
                                        .step = step});
    }
    const AnyMatrix solved = call_.preconditioner == Syevx::Scaling::Factors ? older : AnyMatrix{};
    if (solved.given()) context_.run(IluApply{.factors = call_.factors, .b = residuals, .x = solved});
    run_pass(context_, GatherBasis{.search_state = search_state_,
                                   .x = x_,
                                   .last_step = last_step,
                                   .weights = weights,
                                   .residuals = residuals,
                                   .polynomial = newer,
                                   .solved = solved,
                                   .weighs = weighs,
                                   .places = places,
                                   .basis = basis});
  }

  void orthonormalise(const AnyMatrix& basis) {
    const Context::Scope scope(context_);
    const AnyMatrix tau = context_.scratch(basis.dtype, basis.cols, 1, batch_);
    context_.run(Geqrf{.a = basis, .out = basis, .tau = tau});
    context_.run(Orgqr{{.v = basis, .tau = tau, .c = {}, .out = basis}});
  }

  /// Returns the matrix in an orthonormal basis.
  AnyMatrix project(const AnyMatrix& basis, const AnyMatrix& image) {
    const AnyMatrix small = small_.block(0, 0, basis.cols, basis.cols);
    context_.run(Gemm{{.a = basis.transposed(),
                       .b = image,
                       .c = small,
                       .out = small,
                       .alpha = {1},
                       .conjugate_a = is_complex(basis.dtype)}});
    return small;
  }

  /// Replaces the block by the lowest Ritz pairs of that projection, and judges them.
  int take_lowest(const AnyMatrix& basis, const AnyMatrix& image, bool shifted) {
    const AnyMatrix small = small_.block(0, 0, basis.cols, basis.cols);
    context_.run(Syev{.a = small, .w = values_.block(0, 0, basis.cols, 1), .vectors = small});
    context_.run(Gemm{{.a = basis, .b = small.block(0, 0, basis.cols, m_), .c = x_, .out = x_, .alpha = {1}}});
    context_.run(
        Gemm{{.a = image, .b = small.block(0, 0, basis.cols, m_), .c = product_, .out = product_, .alpha = {1}}});
    if (guess_.given()) {
      context_.run(Gemm{{.a = guess_.transposed(),
                         .b = x_,
                         .c = overlaps_,
                         .out = overlaps_,
                         .alpha = {1},
                         .conjugate_a = is_complex(x_.dtype)}});
    }
    run_groups(context_, MeasurePairs{.search_state = search_state_,
                                      .values = values_,
                                      .x = x_,
                                      .product = product_,
                                      .overlaps = overlaps_,
                                      .shifted = shifted});
    const int64_t last = call_.max_iterations > 0 ? call_.max_iterations : 1000 + 30 * n_;
    run_pass(context_, OnReals<CheckConvergence>{{.call = call_,
                                                  .search_state = search_state_,
                                                  .second_end = second_end_,
                                                  .iteration = iteration_++,
                                                  .last_iteration = last,
                                                  .polynomial_from = first_phase_.iterations,
                                                  .filter_degree = first_phase_.filter_degree,
                                                  .patience = patience()}});
    run_pass(context_, KeepPairs{.search_state = search_state_, .x = x_, .vectors = call_.vectors});
    return next_steps();
  }

  /// The most steps that any item's preconditioner takes next. Waits.
  int next_steps() const { return context_.dry() ? 2 : largest_of(search_state_.steps, batch_); }

  /// So many products with the block cost about as much as a few direct solves.
  float patience() const {
    if (!finished_directly_) return std::numeric_limits<float>::infinity();
    return static_cast<float>(std::max({int64_t{512}, 2 * n_, call_.a.sparse.given() ? n_ * n_ / 256 : 0}));
  }

  int64_t m_;
  FirstPhase first_phase_;
  bool finished_directly_;
  SearchState search_state_;
  bool second_end_ = false;
  int64_t iteration_ = 0;
  AnyMatrix x_;
  AnyMatrix product_;
  AnyMatrix small_;
  AnyMatrix values_;
  AnyMatrix guess_;  ///< Orthonormal.
  AnyMatrix overlaps_;
};

void solve_directly(Context& context, const Syevx& call, bool subset) {
  // A direct method's errors are of the size of the largest row, and an iteration's of the rows that a vector lies in.
  if (call.a.sparse.given() && may_change_method(call) && call.tolerance == 0 && call.at_an_end() && !call.w.empty() &&
      has_room_to_iterate(call) && !context.queue().state().driver->capturing())
    return Iteration(context, call, {.iterations = 0, .only_graded = true}).solve(subset);
  Solver solver(context, call, false);
  solver.solve_directly(subset);
  solver.finish();
}

void iterate(Context& context, const Syevx& call, FirstPhase first_phase) {
  has_room_to_iterate(call) ? Iteration(context, call, first_phase).solve() : solve_directly(context, call, false);
}

}  // namespace

void syevx_direct(Context& context, const Syevx& call, const Knobs& /*knobs*/) { solve_directly(context, call, false); }

void syevx_subset(Context& context, const Syevx& call, const Knobs& /*knobs*/) { solve_directly(context, call, true); }

void syevx_filtered(Context& context, const Syevx& call, const Knobs& /*knobs*/) {
  iterate(context, call, filters_first);
}

void syevx_lobpcg(Context& context, const Syevx& call, const Knobs& /*knobs*/) {
  if (call.preconditioner == Syevx::Scaling::Factors)
    return iterate(context, call, {.iterations = std::numeric_limits<int64_t>::max()});
  if (call.guess.empty()) return iterate(context, call, {.iterations = 64});
  // A polynomial improves a guess while it waits to be vouched for, which LOBPCG's own steps may not.
  iterate(context, call, call.preconditioner == Syevx::Scaling::None ? filters_first : FirstPhase{.iterations = 0});
}

}  // namespace batchlas::ops
