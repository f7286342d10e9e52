// An item in each SIMD lane, by panels of columns. A large or small column is scaled by a power of two, which changes
// only that column of R. One that is not finite becomes NaN throughout.
#include "batchlas/device/detail/reflector.hh"
#include "ops/qr/geqrf/call.hh"
#include "simd/householder.hh"
#include "simd/transfer.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// The power of two below the larger of |re| and |im|. It is infinite, and never NaN, for a number that is not finite.
/// So one register for each column does the work of the two in `Magnitude`.
template <class P>
BATCHLAS_INLINE RealOf<P> leading_power(P x) {
  if constexpr (is_complex_v<P>) {
    return max(power_of_two_below(x.re), power_of_two_below(x.im));
  } else {
    return power_of_two_below(x);
  }
}

/// Scales `Cols` columns, and gives what undoes that.
template <int Cols, class P>
BATCHLAS_INLINE void normalise(Tile<P> a, int rows, RealOf<P>* units) {
  using R = RealOf<P>;
  R factors[Cols] = {};
  for (int i = 0; i < rows; ++i) {
    BATCHLAS_STRAIGHT
    for (int c = 0; c < Cols; ++c) factors[c] = max(factors[c], leading_power(a(i, c)));
  }
  MaskOf<P> scaled{};
  BATCHLAS_STRAIGHT
  for (int c = 0; c < Cols; ++c) {
    // Each lane decides for itself, so that its bits do not depend on the others.
    const auto extreme = (factors[c] < R(0x1p-8)) | (factors[c] > R(0x1p16));
    units[c] = factors[c] = select(extreme, factors[c], R(1));
    scaled = scaled | extreme;
  }
  if (!any(scaled)) return;
  BATCHLAS_STRAIGHT
  for (int c = 0; c < Cols; ++c) {
    const UnitScale<R> scale(factors[c]);
    units[c] = scale.inverse;
    factors[c] = scale.factor + factors[c] * R(0);
  }
  for (int i = 0; i < rows; ++i) {
    BATCHLAS_STRAIGHT
    for (int c = 0; c < Cols; ++c) a(i, c) = a(i, c) * factors[c];
  }
}

/// Dot products of a panel's column, below its diagonal, with itself and with those after it.
template <class P, int Width>
struct Dots {
  P with[Width];

  template <int Col>
  BATCHLAS_INLINE void add(const Block<P, 1, Width>& row) {
    BATCHLAS_STRAIGHT
    for (int c = Col; c < Width; ++c) with[c] = add_product(with[c], conj(row.at[0][Col]), row.at[0][c]);
  }
};

/// Finishes column K and row K of a panel, and returns tau. One pass reflects the rows and makes the next `dots`.
template <int K, int Width, class P>
BATCHLAS_INLINE P step(Tile<P> a, int rows, const RealOf<P>* units, Dots<P, Width>& dots) {
  const Reflector<P> reflector(a(K, K), real(dots.with[K]));
  a(K, K) = make<P>(reflector.beta * units[K]);
  P weights[Width];
  BATCHLAS_STRAIGHT
  for (int c = K + 1; c < Width; ++c) {
    weights[c] = conj(reflector.tau) * add_product(a(K, c), conj(reflector.scale), dots.with[c]);
    a(K, c) = (a(K, c) - weights[c]) * units[c];
  }
  const auto reflected = [&](int i) __attribute__((always_inline)) {
    Block<P, 1, Width> row(a.from(i, 0));
    a(i, K) = row.at[0][K] = row.at[0][K] * reflector.scale;
    BATCHLAS_STRAIGHT
    for (int c = K + 1; c < Width; ++c)
      a(i, c) = row.at[0][c] = subtract_product(row.at[0][c], row.at[0][K], weights[c]);
    return row;
  };
  dots = {};
  if (K + 1 < rows) reflected(K + 1);
  for (int i = K + 2; i < rows; ++i) dots.template add<K + 1>(reflected(i));
  return reflector.tau;
}

/// The latency of computing a reflector, in units of the time to update one row.
constexpr int step_latency = 16;

BATCHLAS_INLINE int panel_work(int width, int rows, int cols) { return rows * cols + width * step_latency; }

/// Finishes `Width` columns and as many rows from the corner of `a`, and reflects the rest. It calls
/// `report(work)` as it goes, with `panel_work` in all.
template <int Width, class P>
BATCHLAS_INLINE void finish_panel(Tile<P> a, int rows, int cols, const RealOf<P>* units, P* taus, const auto& report) {
  Dots<P, Width> dots{};
  for (int i = 1; i < rows; ++i) dots.template add<0>(Block<P, 1, Width>(a.from(i, 0)));
  P conjugates[Width];
  for_constants<Width>([&]<int K>(Constant<K>) {
    taus[K] = step<K>(a, rows, units, dots);
    conjugates[K] = conj(taus[K]);
    report(rows + step_latency);
  });
  if (cols == Width) return;
  const Reflectors<P, Width> reflectors(a, conjugates, rows);
  for_blocks<block_side<P>>(Width, cols, [&]<int Cols>(Constant<Cols>, int j) {
    reflectors.apply(a.from(0, j), Cols);
    Block<P, Width, Cols>::for_each([&](int i, int c) { a(i, j + c) = a(i, j + c) * units[j + c]; });
    report(Cols * rows);
  });
}

/// A square of a constant order is a single panel.
template <class P, int Order>
void by_lanes(const ops::Geqrf& call, Constant<Order>) {
  constexpr int width = Order == any_order ? block_side<P> : Order;
  const int rows = static_cast<int>(call.a.rows);
  const int cols = static_cast<int>(call.a.cols);
  const int cycles = min(rows, cols) * (100 + rows * cols / 2) + 12 * rows * cols;
  int work = 2 * rows * cols;
  for (int k = 0; k < min(rows, cols); k += width) work += panel_work(width, rows - k, cols - k);
  const Lookahead ahead = lookahead_for<P, Order>(work).add(call.a).add(call.out);
  for_each_group<P>(call.a.batch, cycles, Tile<P>::size(rows, cols + 1), ahead, [&](Group group, P* scratch) {
    const int m = order_or<Order>(rows);
    const int n = order_or<Order>(cols);
    const auto a = Tile<P>::column_major(scratch, m);
    RealOf<P> units[capacity<Order>];
    const auto finish = [&]<int Width>(Constant<Width>, int k) __attribute__((always_inline)) {
      finish_panel<Width>(a.from(k, k), m - k, n - k, units + k, &a(k, n), [&](int done) {
        if (!is_tiny<Order>) group.ahead.advance(done);
      });
    };
    load<Order, Order>(call.a, group, a);
    if constexpr (Order == any_order) {
      for_blocks<width>(0, n, [&]<int Cols>(Constant<Cols>, int j) { normalise<Cols>(a.from(0, j), m, units + j); });
      // Panels of one column come last, where the trailing matrix is smallest.
      int k = 0;
      for (; k + width <= min(m, n); k += width) finish(Constant<width>{}, k);
      for (; k < min(m, n); ++k) finish(Constant<1>{}, k);
    } else {
      normalise<Order>(a, m, units);
      finish(Constant<Order>{}, 0);
    }
    store<Order, Order>(call.out, group, a);
    store<Order, 1>(call.tau, group, a.from(0, n));
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::geqrf_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Geqrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  const int64_t square = call.a.rows == call.a.cols ? call.a.rows : any_order;
  with_pack_and_order<largest_fixed_order>(call.dtype(), square,
                                           [&]<class P>(P, auto order) { by_lanes<P>(call, order); });
}
