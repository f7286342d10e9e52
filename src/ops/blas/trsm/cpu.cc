#include "ops/blas/trsm/call.hh"
#include "simd/column_sides.hh"
#include "simd/triangular.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// alpha b, and its conjugate if A is conjugated: conj(A) x = b is A conj(x) = conj(b).
template <class P>
BATCHLAS_INLINE void prepare_sides(const ops::Trsm& call, Tile<P> b, int n, int cols) {
  if (call.alpha.real != 1 || call.alpha.imag != 0) {
    const P alpha = in_every_lane<P>(call.alpha.as<ScalarOf<P>>());
    for (int j = 0; j < cols; ++j) {
      for (int i = 0; i < n; ++i) b(i, j) = call.alpha.is_zero() ? P{} : alpha * b(i, j);
    }
  }
  if (call.conjugate) conjugate(b, n, cols);
}

/// An item in each SIMD lane.
template <class P, int Order>
void by_lanes(const ops::Trsm& call, Constant<Order>) {
  const Sides sides{call.b, call.x, false};
  const int order = static_cast<int>(call.order());
  const int64_t cycles = order * (20 + 4 * order + call.x.cols * (8 + order / 2));
  const int64_t packs = Tile<P>::size(order, order) + sides.scratch_size<P>();
  const Lookahead ahead =
      lookahead_for<P, Order>(order * (order / 2 + 2 * call.x.cols)).add(call.a).add(call.b).add(call.x);
  const AnyMatrix lower = call.upper ? call.a.transposed() : call.a;
  for_each_group<P>(call.x.batch, cycles, packs, ahead, [&](Group group, P* scratch) {
    const int n = order_or<Order>(order);
    const auto tile = Tile<P>::column_major(scratch, n);
    load<Order, Order, Part::Lower>(lower, group, tile);
    Divisor<P> divisors[capacity<Order>];
    for (int k = 0; k < n; ++k) divisors[k] = Divisor<P>(call.unit ? make<P>(RealOf<P>(1)) : tile(k, k));
    const InverseDiagonal<Divisor<P>> diagonal{divisors};
    sides.solve<Order>(group, MaskOf<P>{}, &tile(0, n), [&](Tile<P> b, int cols) {
      prepare_sides(call, b, n, cols);
      if (call.alpha.is_zero()) return;
      call.upper ? solve_upper<Order>(tile.transposed(), diagonal, b, n, cols)
                 : solve_lower<Order>(tile, diagonal, b, n, cols);
      if (call.conjugate) conjugate(b, n, cols);
    });
  });
}

/// A copy of one item's lower triangle in the bands of rows that `for_blocks` makes, each a run of short columns, so
/// that a solve reads it in order. Its entries are the same in every lane.
template <class P>
class BandedTriangle {
 public:
  using T = ScalarOf<P>;

  static int64_t size(int n) { return (n + block_side<P>)*(n + block_side<P>) / 2; }

  BATCHLAS_INLINE BandedTriangle(T* room, const T* a, int64_t inc, int64_t ld, int n) : data_(room), n_(n) {
    for_blocks<block_side<P>>(0, n, [&]<int Rows>(Constant<Rows>, int i) {
      for (int k = 0; k < i + Rows; ++k, room += Rows) {
        const T* const column = a + i * inc + k * ld;
        if (inc == 1) __builtin_memcpy(static_cast<void*>(room), column, Rows * sizeof(T));
        for (int r = 0; inc != 1 && r < Rows; ++r) room[r] = gpu::load(column + r * inc);
      }
    });
  }

  /// Reports about n² / 8 to `ahead` for each column.
  [[gnu::noinline, gnu::flatten]] void solve(InverseDiagonal<Divisor<P>> diagonal, Tile<P> b, int cols,
                                             Lookahead& ahead) const {
    for_constants<block_side<P>>([&]<int Index>(Constant<Index>) {
      if (cols != Index + 1) return;
      const T* band = data_;
      for_blocks<block_side<P>>(0, n_, [&]<int Rows>(Constant<Rows>, int i) {
        solve_block<Rows, Index + 1>(Band<Rows>{band, i}, diagonal, b, i);
        band += Rows * (i + Rows);
        ahead.advance(cols * Rows * (i + Rows) / 4);
      });
    });
  }

 private:
  template <int Rows>
  struct Band {
    const T* data;
    int first;

    BATCHLAS_INLINE P operator()(int64_t row, int64_t col) const {
      return in_every_lane<P>(data[row - first + col * Rows]);
    }
    BATCHLAS_INLINE Band from(int row, int /*col*/) const { return {data, first - row}; }
  };

  T* data_;
  int n_;
};

/// An item at a time, with a right-hand side in each lane.
template <class P>
void by_columns(const ops::Trsm& call) {
  using T = ScalarOf<P>;
  constexpr int width = width_of<P>;
  // Each band copies the triangle, so bands are only as narrow as it takes to give each thread some.
  int64_t band = 16 * block_side<P> * width;
  while (band > block_side<P> * width && call.x.batch * call.x.cols < 2 * band * (thread_count() - 1)) band /= 2;
  const int order = static_cast<int>(call.order());
  const int64_t bands = (call.x.cols + band - 1) / band;
  const int64_t runs = (min<int64_t>(call.x.cols, band) + width - 1) / width;
  const Loop loop{
      call.x.batch * bands, order * (20 + runs * (8 + order / 4) * parts<P> * parts<P>),
      order * (block_side<P> * sizeof(P) + sizeof(Divisor<P>)) + BandedTriangle<P>::size(order) * sizeof(T)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    Lookahead ahead(1, order * (2 + order / 8) * runs);
    if (bands == 1 && !call.ragged()) ahead.add(call.a).add(call.b).add(call.x);
    for (int64_t step = begin; step < end; ++step) {
      ahead.start(step);
      const int64_t item = step / bands;
      const int n = static_cast<int>(call.order_of(item));
      const int64_t last = min((step % bands + 1) * band, call.x.cols_of(item));
      // An upper triangle is a lower one with its rows and columns in reverse order.
      const int64_t way = call.upper ? -1 : 1;
      const T* const a =
          gpu::address<T>(call.a, call.upper && n > 0 ? gpu::Place{n - 1, n - 1, item} : gpu::Place{0, 0, item});
      const Tile<P> b{static_cast<P*>(scratch), 1, n};
      auto* const divisors = reinterpret_cast<Divisor<P>*>(&b(0, block_side<P>));
      for (int k = 0; k < n; ++k)
        divisors[k] =
            Divisor<P>(in_every_lane<P>(call.unit ? make<T>(1) : gpu::load(a + way * k * (call.a.inc + call.a.ld))));
      const BandedTriangle<P> triangle(reinterpret_cast<T*>(divisors + n), a, way * call.a.inc, way * call.a.ld, n);
      // The item's columns, as a batch of vectors.
      const auto columns = [&](const AnyMatrix& x) {
        return AnyMatrix{x.item<T>(item), x.dtype, n, 1, x.cols, x.inc, n, x.ld};
      };
      for (int64_t first = step % bands * band; first < last && n > 0; first += block_side<P> * width) {
        const int packs = static_cast<int>(min<int64_t>((last - first + width - 1) / width, block_side<P>));
        const auto group = [&](int j) {
          return Group{first + j * width, static_cast<int>(min<int64_t>(last - first - j * width, width)), ahead};
        };
        for (int j = 0; j < packs; ++j) move_lanes<Direction::Load>(columns(call.b), group(j), b.from(0, j));
        prepare_sides(call, b, n, packs);
        if (!call.alpha.is_zero()) triangle.solve({divisors}, call.upper ? b.upside_down(n) : b, packs, ahead);
        if (call.conjugate) conjugate(b, n, packs);
        for (int j = 0; j < packs; ++j) move_lanes<Direction::Store>(columns(call.x), group(j), b.from(0, j));
      }
    }
  });
}

/// Reads one item in place, with the interface of `Columns`. Each read prefetches the same entries of the next item,
/// which is `stride` further on. `Lookahead` is not used, as it would fetch the unused triangle too.
template <class P>
struct ColumnsInPlace {
  const ScalarOf<P>* data;
  int64_t inc;
  int64_t ld;
  int64_t stride;
  int rows;

  BATCHLAS_INLINE ScalarOf<P> get(int row, int col) const { return gpu::load(data + row * inc + col * ld); }
  BATCHLAS_INLINE P operator()(int run, int col) const {
    const ScalarOf<P>* const from = data + run * width_of<P> * inc + col * ld;
    __builtin_prefetch(from + stride, 0, 2);
    return load_run<P>(from, inc, rows - run * width_of<P>);
  }
};

/// An item at a time, for one right-hand side, with the lanes along A's memory.
template <class P>
void by_rows(const ops::Trsm& call) {
  const bool transposed = call.a.lies_by_rows();
  const AnyMatrix held = transposed ? call.a.transposed() : call.a;
  const int64_t runs = call.order() / width_of<P> + 1;
  const Loop loop{call.x.batch, call.order() * (20 + runs * parts<P> * parts<P>), runs * sizeof(P)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    for (int64_t item = begin; item < end; ++item) {
      if (call.x.cols_of(item) == 0) continue;
      const int n = static_cast<int>(call.order_of(item));
      const ColumnsInPlace<P> a{held.item<ScalarOf<P>>(item), held.inc, held.ld,
                                item + 1 < call.x.batch ? held.stride : 0, n};
      const Columns<P> x(call.b.active(item).block(0, 0, n, 1), Part::Whole, static_cast<P*>(scratch));
      prepare_sides(call, x.from(0, 0), x.runs(), 1);
      if (!call.alpha.is_zero()) {
        if (transposed) {
          call.upper ? substitute<false, true>(a, call.unit, x) : substitute<true, true>(a, call.unit, x);
        } else {
          call.upper ? substitute<true, false>(a, call.unit, x) : substitute<false, false>(a, call.unit, x);
        }
      }
      if (call.conjugate) conjugate(x);
      x.store(call.x.active(item).block(0, 0, n, 1));
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::trsm_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Trsm& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack_and_order<ops::least(largest_fixed_order, 4)>(call.dtype(), call.order(),
                                                          [&]<class P>(P, auto order) { by_lanes<P>(call, order); });
}

template <>
void batchlas::ops::trsm_vectors<batchlas::simd::Isa::BATCHLAS_ISA>(const Trsm& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { call.x.cols == 1 ? by_rows<P>(call) : by_columns<P>(call); });
}
