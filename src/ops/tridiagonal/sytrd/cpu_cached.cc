// An item at a time in the cache, with vectors down the columns of its lower triangle. The diagonal is kept apart.
#include "ops/tridiagonal/sytrd/call.hh"
#include "ops/tridiagonal/sytrd/kernel_cached.hh"
#include "passes/pass.hh"
#include "simd/column_reduction.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Lane l of the result is the sum of the lanes of `packs[l]`. It spoils them.
template <class R, int Size = vector_width<R> / 2>
BATCHLAS_INLINE Pack<R> sum_of_each(Pack<R>* packs) {
  BATCHLAS_STRAIGHT
  for (int i = 0; i < Size; ++i) {
    const Vector<R> low = packs[i].lanes;
    const Vector<R> high = packs[i + Size].lanes;
    packs[i].lanes = shuffle<Blocks<R, Size, 0>>(low, high) + shuffle<Blocks<R, Size, 1>>(low, high);
  }
  if constexpr (Size > 1) return sum_of_each<R, Size / 2>(packs);
  return packs[0];
}

template <class P>
class Reduction {
 public:
  static int64_t packs(int64_t n) { return packs_for<P>(n, n + together + Sums + most_shares); }

  BATCHLAS_INLINE Reduction(const AnyMatrix& item, P* scratch)
      : a_(item, Part::Lower, scratch), x_(zero_columns(a_.rows(), Sums, &a_(0, a_.cols() + together))) {
    for (int j = 0; j < a_.cols(); ++j) x_.set(j, Diagonal, make<T>(real(a_.get(j, j))));
    for (int j = 0; j < together; ++j) a_(a_.runs() - 1, a_.cols() + j) = P{};
  }

  [[gnu::noinline, gnu::flatten]] void run(const ops::Sytrd& call, int64_t item, Lookahead& ahead) const {
    const int n = a_.rows();
    for (int k = 0; k < n; ++k) {
      passes::put(call.d, {k, 0, item}, real(x_.get(k, Diagonal)));
      if (k + 1 == n) break;
      const Reflector<T> reflector = reflect_column(k);
      passes::put(call.e, {k, 0, item}, reflector.beta);
      passes::put(call.tau, {k, 0, item}, reflector.tau);
      ahead.advance(1);
      const int top = (k + 1) / width;
      const int64_t runs = a_.runs() - top;
      sum_in_shares(x_, Sums, top, runs * runs * width / 2, [&](int share, int shares, P* sums) {
        // The shares have equal areas of the triangle.
        const auto cut = [&](int index) {
          return a_.runs() - static_cast<int>(runs * __builtin_sqrt(1 - static_cast<double>(index) / shares));
        };
        const int end = shares == 1 ? a_.runs() : cut(share + 1);
        for (int run = share == 0 ? top : cut(share); run < end; ++run) pass(run, k + 1, sums);
      });
      finish_step(k, reflector.tau);
    }
    a_.store(call.a.active(item), Part::Lower);
  }

 private:
  using T = ScalarOf<P>;
  using R = RealOf<P>;
  static constexpr int width = width_of<P>;
  static constexpr int together = columns_together<P>;
  /// The columns of `x_`. The matrix has yet to lose v wᴴ + w vᴴ, and u is the next v.
  enum : uint8_t { V, W, U, Diagonal, Sums };

  BATCHLAS_INLINE Reflector<T> reflect_column(int k) const {
    const int top = (k + 1) / width;
    const P by_v = in_every_lane<P>(conj(x_.get(k, W)));
    const P by_w = in_every_lane<P>(conj(x_.get(k, V)));
    for (int run = top; run < a_.runs(); ++run)
      x_(run, U) = subtract_product(subtract_product(a_(run, k), x_(run, V), by_v), x_(run, W), by_w);
    const Reflector<T> reflector = make_reflector(x_, k + 1, U);
    for (int run = top; run < a_.runs(); ++run) a_(run, k) = x_(run, U);
    // A pass may then cover finished columns, and change nothing.
    for (int col = V; col <= W; ++col) x_(top, col) = choose(x_.below(top, k), x_(top, col), P{});
    return reflector;
  }

  /// Updates the columns from `first` on whose diagonal is in run `own`, and adds their part of A u to `sums`.
  BATCHLAS_INLINE void pass(int own, int first, P* sums) const {
    const Columns<P> a = a_;
    const P* const v = &x_(0, V);
    const P* const w = &x_(0, W);
    const P* const u = &x_(0, U);
    R dots[parts<P>][width] = {};
    const int end = min((own + 1) * width, a.cols());
    for (int j = max(own * width, first / together * together); j < end; j += together) {
      P by_v[together];
      P by_w[together];
      P weights[together];
      P totals[together] = {};
      BATCHLAS_STRAIGHT
      for (int c = 0; c < together; ++c) {
        by_v[c] = in_every_lane<P>(conj(x_.get(j + c, W)));
        by_w[c] = in_every_lane<P>(conj(x_.get(j + c, V)));
        weights[c] = in_every_lane<P>(x_.get(j + c, U));
      }
      const Tile<P> columns = a.from(0, j);
      const auto take = [&](int run, bool is_own) __attribute__((always_inline)) {
        const P vi = v[run];
        const P wi = w[run];
        const P ui = u[run];
        P sum{};
        BATCHLAS_STRAIGHT
        for (int c = 0; c < together; ++c) {
          P entries = subtract_product(subtract_product(columns(run, c), vi, by_v[c]), wi, by_w[c]);
          if (is_own) entries = choose(a.below(run, j + c), entries, P{});
          columns(run, c) = entries;
          totals[c] = add_product(totals[c], conj(entries), ui);
          sum = c == 0 ? entries * weights[c] : add_product(sum, entries, weights[c]);
        }
        sums[run] = sums[run] + sum;
      };
      take(own, true);
      for (int run = own + 1; run < a.runs(); ++run) take(run, false);
      BATCHLAS_STRAIGHT
      for (int c = 0; c < together * parts<P>; ++c)
        dots[c % parts<P>][j % width + c / parts<P>] = part_of(totals[c / parts<P>], c % parts<P>);
    }
    for (int part = 0; part < parts<P>; ++part)
      part_of(sums[own], part) = part_of(sums[own], part) + sum_of_each(dots[part]);
  }

  /// The diagonal term is added last, as many small terms that were added after it could all round the same way.
  BATCHLAS_INLINE void finish_step(int k, T tau) const {
    const int top = (k + 1) / width;
    x_(top, Sums) = choose(x_.below(top, k), x_(top, Sums), P{});
    R form{};
    for (int run = top; run < x_.runs(); ++run) {
      const P product = x_(run, Sums) = x_(run, Sums) + x_(run, U) * real(x_(run, Diagonal));
      form = form + real(conj(x_(run, U)) * product);
    }
    const R correction(ElementOf<P>(0.5) * norm(tau) * sum_of_lanes(form));
    for (int run = top; run < x_.runs(); ++run) {
      const P v = x_(run, V) = x_(run, U);
      const P w = x_(run, W) = in_every_lane<P>(tau) * x_(run, Sums) - v * correction;
      x_(run, Diagonal) = make<P>(real(x_(run, Diagonal)) - R(2) * real(conj(v) * w));
    }
  }

  Columns<P> a_;
  Columns<P> x_;
};

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::sytrd_in_cache<batchlas::simd::Isa::BATCHLAS_ISA>(const Sytrd& call) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { reduce_each<Reduction<P>>(call, P{}, Reduction<P>::packs(call.a.rows)); });
}
