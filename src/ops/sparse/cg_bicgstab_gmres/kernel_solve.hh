// The solution of one item, as iterative refinement around the cycles of a Krylov method. Only the true residual, which
// is summed in twice the precision from the very x that is returned, decides whether the item is solved.
//
// A, b and each cycle's residual are scaled by powers of two to about 1. Beyond what the cycles need, an engine offers:
//
//   method()                The call's method, which may be a constant.
//   prepare()               Takes in A, scales it, and returns its largest entry, or infinity if one is not finite.
//   load(operand, i), store(operand, i, lane)   Access the item's part of a caller's vector.
//   subtract_product(r)     Takes A times the exposed vector v from r, accurately, and returns ‖|A| |v|‖₂².
//   leads()                 Whether this thread writes the item's reports.
//   watch, watch_restart    Are optional, and follow each iteration and each new x.
#pragma once

#include "device/exponent.hh"
#include "ops/sparse/cg_bicgstab_gmres/kernel_cycles.hh"

namespace batchlas::ops {

/// A power of two, as two factors, because it may be beyond the type's range.
template <class R>
struct WideFactor {
  R first;
  R second;

  BATCHLAS_DEVICE explicit WideFactor(int exponent)
      : first(gpu::ldexp(R(1), exponent / 2)), second(gpu::ldexp(R(1), exponent - exponent / 2)) {}

  template <class L>
  BATCHLAS_DEVICE L times(L x) const {
    return x * gpu::RealOf<L>(first) * gpu::RealOf<L>(second);
  }
};

template <class T, class Engine>
class Refinement {
 public:
  BATCHLAS_DEVICE Refinement(Engine& engine, const Krylov& call)
      : engine_(engine), call_(call), d_(engine.vector(0)), r_(engine.vector(1)) {}

  BATCHLAS_DEVICE void solve(int64_t item) {
    const Reals<R, 2> sizes = engine_.template reduce<2>(TakingLarger{}, [&](auto i, auto& most) {
      r_[i] = engine_.load(call_.b, i);
      d_[i] = call_.guess.given() ? engine_.load(call_.guess, i) : L{};
      engine_.store(call_.x, i, L{});
      most[0] = TakingLarger{}(most[0], size_or_infinity(r_[i]));
      most[1] = TakingLarger{}(most[1], size_or_infinity(d_[i]));
    });
    const R size_of_a = engine_.prepare();
    const device::UnitScale<R> of_b(sizes[0]);
    KrylovInfo info = KrylovInfo::NotFinite;
    if (gpu::max(size_of_a, gpu::max(sizes[0], sizes[1])) < infinity)
      info = sizes[0] == 0 ? KrylovInfo::Solved : refine(device::UnitScale<R>(size_of_a), of_b, sizes[1] > 0);
    if (info < KrylovInfo::Solved) {
      residual_ = gpu::Constants<R>::nan;
      engine_.each([&](auto i) { engine_.store(call_.x, i, engine_.spread(gpu::make<T>(residual_, residual_))); });
    }
    if (!engine_.leads()) return;
    if (call_.residuals.given()) *call_.residuals.item<R>(item) = residual_ * of_b.inverse;
    if (call_.iterations != nullptr) call_.iterations[item] = iterations_;
    if (call_.info != nullptr) call_.info[item] = static_cast<int32_t>(info);
  }

 private:
  using R = gpu::RealOf<T>;
  using L = typename Engine::Lane;
  using Factor = gpu::RealOf<L>;
  static constexpr bool is_watched = requires(Engine& engine) { engine.watch_restart(); };
  static constexpr R epsilon = gpu::Constants<R>::epsilon;
  static constexpr R infinity = gpu::Constants<R>::infinity;
  /// About ∛ε. However large x is, a residual above this share of ‖b‖ is no solution: A may be singular.
  static constexpr R most_rounding = sizeof(R) == 4 ? R(0x1p-7) : R(0x1p-17);

  /// Multiplies r by a power of two, and returns its norm.
  BATCHLAS_DEVICE R rescale(R factor) {
    return square_root(engine_.template reduce<1>(Adding{}, [&](auto i, auto& totals) {
      r_[i] = r_[i] * Factor(factor);
      add_real_dot(totals[0], r_[i], r_[i]);
    })[0]);
  }

  /// r is the scaled system's residual in units of `unit`, and has the norm `length`. d is in the same units, and the
  /// guess counts as a first correction. x is the best solution so far.
  BATCHLAS_DEVICE KrylovInfo refine(device::UnitScale<R> of_a, device::UnitScale<R> of_b, bool guessed) {
    const int shift = device::exponent_of(of_a.inverse) - device::exponent_of(of_b.inverse);
    const WideFactor<R> to_scaled(shift);
    const WideFactor<R> from_scaled(-shift);
    const R norm_of_b = rescale(of_b.factor);
    const R tolerance = gpu::max(call_.rtol.rounded_down<R>() * norm_of_b, call_.atol.rounded_down<R>() * of_b.factor);
    R length = residual_ = norm_of_b;
    R unit = 1;
    R rounding = epsilon * norm_of_b;
    KrylovInfo ending = KrylovInfo::Solved;
    if (guessed) engine_.each([&](auto i) { d_[i] = to_scaled.times(d_[i]); });
    for (bool corrects = guessed, dropped = false;; corrects = true) {
      bool stalled = false;
      if (corrects) {
        engine_.expose([&](auto i) {
          d_[i] = from_scaled.times(to_scaled.times(engine_.load(call_.x, i)) + d_[i] * Factor(unit));
          r_[i] = engine_.load(call_.b, i) * Factor(of_b.factor);
          return to_scaled.times(d_[i]);
        });
        const R terms = square_root(engine_.subtract_product(r_));
        const device::UnitScale<R> of_r(engine_.template reduce<1>(TakingLarger{}, [&](auto i, auto& most) {
          r_[i] = r_[i] + d_[i] * Factor(0);  // An empty column would hide an entry of x that is not finite.
          most[0] = TakingLarger{}(most[0], size_or_infinity(r_[i]));
        })[0]);
        length = rescale(of_r.factor);
        unit = of_r.inverse;
        const R found = length * unit;
        if (guessed && !(found * epsilon <= norm_of_b)) {  // The rounding of so wild a guess exceeds b.
          if (dropped) return KrylovInfo::NotFinite;       // Only a caller's operator can fail on zeros.
          dropped = true;
          engine_.each([&](auto i) { d_[i] = L{}; });
          continue;
        }
        const bool at_limit = iterations_ == call_.max_iterations;
        if (!(found < infinity) && ending == KrylovInfo::Solved && !at_limit) return KrylovInfo::Overflowed;
        stalled = !guessed && !(found < residual_ * R(1 - 0x1p-20));
        // The error of CG falls in every iteration though its residual may not, so the last iterate is the one to keep.
        if (guessed || found < (at_limit && ending == KrylovInfo::Solved ? infinity : residual_)) {
          engine_.each([&](auto i) { engine_.store(call_.x, i, d_[i]); });
          residual_ = found;
          rounding = epsilon * gpu::max(terms, norm_of_b);
        }
        if constexpr (is_watched) guessed ? void() : engine_.watch_restart();
        guessed = false;
      }
      const R target = call_.has_tolerance ? tolerance : gpu::min(2 * rounding, most_rounding * norm_of_b);
      if (residual_ <= target) return KrylovInfo::Solved;
      if (ending != KrylovInfo::Solved) return ending;
      if (iterations_ == call_.max_iterations) return KrylovInfo::OutOfIterations;
      if (stalled) return KrylovInfo::Stagnated;
      // A cycle leaves room for the rounding of its correction, but need not go far below that.
      const R aim = gpu::max(gpu::max(target - rounding / 2, target / 2), gpu::min(rounding / 32, residual_ / 16));
      ending = cycle(length, aim * gpu::reciprocal(unit), [&]([[maybe_unused]] R square) {
        if constexpr (is_watched) engine_.watch(d_, from_scaled.times(unit), square_root(square) * unit / norm_of_b);
      });
    }
  }

  template <class Watch>
  BATCHLAS_DEVICE KrylovInfo cycle(R length, R aim, const Watch& watch) {
    const R least = aim * aim;
    const R most = length * length * (1 / (epsilon * epsilon));
    bool diverged = false;
    const auto step = [&](R square) {
      watch(square);
      diverged = !(square < most);
      return ++iterations_ < call_.max_iterations && square > least && !diverged;
    };
    KrylovInfo ending{};
    if (engine_.method() == KrylovMethod::Cg) {
      ending = cg_cycle<T>(engine_, r_, d_, step);
    } else {
      if (engine_.method() == KrylovMethod::Bicgstab) {
        ending = bicgstab_cycle<T>(engine_, r_, d_, length, step);
      } else if constexpr (requires { engine_.numbers(); }) {
        ending = gmres_cycle<T>(engine_, d_, length, call_.restart, step);
      }
      if (engine_.sweeps()) {
        engine_.expose([&](auto i) { return d_[i]; });
        engine_.sweep();
      }
      engine_.each([&](auto i) { d_[i] = engine_.sweeps() ? engine_.exposed(i) : engine_.weighted(i, d_[i]); });
    }
    return diverged ? KrylovInfo::BrokeDown : ending;
  }

  Engine& engine_;
  const Krylov& call_;
  decltype(engine_.vector(0)) d_;
  decltype(engine_.vector(0)) r_;
  R residual_ = 0;  ///< Of x, in the scaled system.
  int32_t iterations_ = 0;
};

}  // namespace batchlas::ops
