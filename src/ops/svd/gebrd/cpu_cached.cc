// An item at a time in the cache, with vectors down its columns. A column's product with the left reflector gives that
// column's entry of the right reflector, up to a common factor, so both products are made while it is in the L1 cache.
#include "ops/svd/gebrd/call.hh"
#include "ops/tridiagonal/sytrd/kernel_cached.hh"
#include "passes/pass.hh"
#include "simd/column_reduction.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
class Reduction {
 public:
  static int64_t packs(int64_t m, int64_t n) { return packs_for<P>(m, n + Sums + most_shares) + packs_for<P>(n, 2); }

  BATCHLAS_INLINE Reduction(const AnyMatrix& item, P* scratch)
      : a_(item, Part::Whole, scratch),
        right_(zero_columns(a_.cols(), 2, &a_(0, a_.cols()))),
        left_(zero_columns(a_.rows(), Sums, &right_(0, 2))) {}

  [[gnu::noinline, gnu::flatten]] void run(const ops::Gebrd& call, int64_t item, Lookahead& ahead) const {
    const int n = a_.cols();
    for (int k = 0; k < n; ++k) {
      const Reflector<T> h = reflect_column(k);
      passes::put(call.d, {k, 0, item}, h.beta);
      passes::put(call.tauq, {k, 0, item}, h.tau);
      if (k + 1 == n) break;
      ahead.advance(1);
      const int top = k / width;
      const int cols = n - k - 1;
      sum_in_shares(left_, Sums, top, int64_t{a_.runs() - top} * cols, [&](int share, int shares, P* sums) {
        const auto cut = [&](int index) { return n - cols * (shares - index) / shares / together * together; };
        for_blocks<together>(share == 0 ? k + 1 : cut(share), cut(share + 1),
                             [&]<int Cols>(Constant<Cols>, int j) { pass<Cols>(k, j, h.tau, sums); });
      });
      const Reflector<T> g = make_reflector(right_, k + 1, U);
      passes::put(call.e, {k, 0, item}, g.beta);
      passes::put(call.taup, {k, 0, item}, g.tau);
      finish_step(k, g);
    }
    passes::put(call.taup, {n - 1, 0, item}, T{});
    a_.store(call.a.active(item));
  }

 private:
  using T = ScalarOf<P>;
  static constexpr int width = width_of<P>;
  static constexpr int together = columns_together<P>;
  /// The columns of `left_` and `right_`. The matrix has yet to lose v yᴴ + x uᴴ, and `Next` is the next v.
  enum : uint8_t { V, X, Next, Sums };
  enum : uint8_t { Y, U };

  BATCHLAS_INLINE Reflector<T> reflect_column(int k) const {
    const int top = k / width;
    const P by_v = in_every_lane<P>(conj(right_.get(k, Y)));
    const P by_x = in_every_lane<P>(conj(right_.get(k, U)));
    for (int run = top; run < a_.runs(); ++run)
      left_(run, Next) = subtract_product(subtract_product(a_(run, k), left_(run, V), by_v), left_(run, X), by_x);
    const Reflector<T> reflector = make_reflector(left_, k, Next);
    a_(top, k) = choose(a_.below(top, k), left_(top, Next), a_(top, k));
    for (int run = top + 1; run < a_.runs(); ++run) a_(run, k) = left_(run, Next);
    return reflector;
  }

  /// Updates `Cols` columns, finds their entries of y and of the unscaled u, and adds their part of A u to `sums`.
  template <int Cols>
  BATCHLAS_INLINE void pass(int k, int j, T tau, P* sums) const {
    const Tile<P> columns = a_.from(0, j);
    const Tile<P> left = left_.from(0, 0);
    const int runs = a_.runs();
    P by_v[Cols];
    P by_x[Cols];
    P weights[Cols] = {};
    BATCHLAS_STRAIGHT
    for (int c = 0; c < Cols; ++c) {
      by_v[c] = in_every_lane<P>(conj(right_.get(j + c, Y)));
      by_x[c] = in_every_lane<P>(conj(right_.get(j + c, U)));
    }
    sum_runs(k / width, runs, weights, [&](int run, P* dots) {
      const P v = left(run, V);
      const P x = left(run, X);
      const P next = left(run, Next);
      BATCHLAS_STRAIGHT
      for (int c = 0; c < Cols; ++c) {
        const P entries = columns(run, c) = subtract_product(subtract_product(columns(run, c), v, by_v[c]), x, by_x[c]);
        dots[c] = add_product(dots[c], conj(entries), next);
      }
    });
    BATCHLAS_STRAIGHT
    for (int c = 0; c < Cols; ++c) {
      const T y = tau * sum_of_lanes(weights[c]);
      const T u = conj(a_.get(k, j + c)) - y;
      right_.set(j + c, Y, y);
      right_.set(j + c, U, u);
      weights[c] = in_every_lane<P>(j + c == k + 1 ? T{} : u);
    }
    for (int run = k / width; run < runs; ++run) {
      P sum = columns(run, 0) * weights[0];
      BATCHLAS_STRAIGHT
      for (int c = 1; c < Cols; ++c) sum = add_product(sum, columns(run, c), weights[c]);
      sums[run] = sums[run] + sum;
    }
  }

  BATCHLAS_INLINE void finish_step(int k, const Reflector<T>& g) const {
    P along{};
    for (int run = (k + 1) / width; run < right_.runs(); ++run)
      along = add_product(along, conj(right_(run, Y)), right_(run, U));
    along = in_every_lane<P>(sum_of_lanes(along));
    const int top = (k + 1) / width;
    for (int run = top; run < a_.runs(); ++run) {
      const P v = left_(run, V) = left_(run, Next);
      const P product = add_product(a_(run, k + 1), in_every_lane<P>(g.scale), left_(run, Sums));
      left_(run, X) = in_every_lane<P>(g.tau) * subtract_product(product, v, along);
    }
    // A pass then changes no finished row.
    for (int col = V; col <= X; ++col) left_(top, col) = choose(left_.below(top, k), left_(top, col), P{});
    for (int j = k + 2; j < a_.cols(); ++j) a_.set(k, j, conj(right_.get(j, U)));
  }

  Columns<P> a_;
  Columns<P> right_;
  Columns<P> left_;
};

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::gebrd_in_cache<batchlas::simd::Isa::BATCHLAS_ISA>(const Gebrd& call) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(),
            [&]<class P>(P) { reduce_each<Reduction<P>>(call, P{}, Reduction<P>::packs(call.a.rows, call.a.cols)); });
}
