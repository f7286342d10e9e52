// An item at a time, with vectors along A's memory: down its columns, whose multiples are summed, or along its rows,
// which make dot products. A thread takes a band of rows.
#include "ops/blas/gemv/call.hh"
#include "simd/columns.hh"
#include "simd/sums.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

constexpr int band_height = 256;

/// Writes `rows` elements of A x to `sums`, which has room for whole packs.
template <class P>
struct BandProduct {
  using T = ScalarOf<P>;
  static constexpr int width = width_of<P>;

  const T* a;
  int64_t inc;
  int64_t ld;
  const T* x;
  int64_t x_inc;
  bool conjugate_x;
  int rows;
  int64_t depth;

  BATCHLAS_INLINE void by_columns(T* sums) const {
    // The last pack is aligned to the last row, and may overlap the one before. So no pack is partial unless the item
    // is shorter than a pack.
    const auto row_of = [&](int pack) { return max(min(pack * width, rows - width), 0); };
    for_blocks<4 / parts<P>>(0, (rows + width - 1) / width, [&]<int Packs>(Constant<Packs>, int first) {
      P totals[Packs] = {};
      const auto sweep = [&](int64_t step, int count) {
        sum_runs<int64_t>(0, depth, totals, [&](int64_t k, P* to) {
          const P weight = in_every_lane<P>(conj_if(conjugate_x, gpu::load(x + k * x_inc)));
          BATCHLAS_STRAIGHT
          for (int p = 0; p < Packs; ++p) {
            to[p] = add_product(to[p], load_run<P>(a + row_of(first + p) * step + k * ld, step, count), weight);
          }
        });
      };
      inc == 1 && rows >= width ? sweep(1, width) : sweep(inc, rows);
      BATCHLAS_STRAIGHT
      for (int at = 0; at < Packs * width; ++at)
        sums[row_of(first + at / width) + at % width] = in_lane(totals[at / width], at % width);
    });
  }

  BATCHLAS_INLINE void by_rows(T* sums) const {
    for_blocks<4 / parts<P>>(0, rows, [&]<int Rows>(Constant<Rows>, int first) {
      P totals[Rows] = {};
      const auto add = [&](int64_t k, int64_t step, int64_t count, P* to, const auto& keep) {
        const P weights = conj_if(conjugate_x, load_run<P>(x + k * x_inc, x_inc, count));
        BATCHLAS_STRAIGHT
        for (int i = 0; i < Rows; ++i) {
          to[i] = keep(add_product(to[i], load_run<P>(a + (first + i) * inc + k * step, step, count), weights), to[i]);
        }
      };
      const auto all = [](P sum, P /*old*/) { return sum; };
      if (ld == 1 && depth >= width) {
        sum_runs<int64_t>(0, depth / width, totals, [&](int64_t run, P* to) { add(run * width, 1, width, to, all); });
        // The last pack ends with the row, and only its new lanes count.
        const int rest = static_cast<int>(depth % width);
        const auto last = [&](P sum, P old) { return choose(Columns<P>::below(0, width - rest - 1), sum, old); };
        if (rest > 0) add(depth - width, 1, width, totals, last);
      } else {
        sum_runs<int64_t>(0, (depth + width - 1) / width, totals,
                          [&](int64_t run, P* to) { add(run * width, ld, depth - run * width, to, all); });
      }
      BATCHLAS_STRAIGHT
      for (int i = 0; i < Rows; ++i) sums[first + i] = sum_of_lanes(totals[i]);
    });
  }
};

template <class P>
void multiply(const ops::Gemv& call) {
  using T = ScalarOf<P>;
  const int64_t bands = (call.out.rows + band_height - 1) / band_height;
  const int64_t entries = min<int64_t>(call.out.rows, band_height) * (call.a.cols + 4);
  const T alpha = call.alpha.as<T>();
  const T beta = call.beta.as<T>();
  for_each_range({call.out.batch * bands, 40 + entries * parts<P> / 4, 0}, [&](int64_t begin, int64_t end, void*) {
    T sums[band_height + width_of<P>];
    for (int64_t step = begin; step < end; ++step) {
      const int64_t item = bands == 1 ? step : step / bands;
      const gpu::Place first{(step - item * bands) * band_height, 0, item};
      const ops::Product::Sizes sizes = call.sizes(item);
      const auto rows = static_cast<int>(min<int64_t>(max<int64_t>(sizes.rows - first.row, 0), band_height));
      const BandProduct<P> product{.a = gpu::address<T>(call.a, first),
                                   .inc = call.a.inc,
                                   .ld = call.a.ld,
                                   .x = call.b.item<T>(item),
                                   .x_inc = call.b.inc,
                                   .conjugate_x = call.conjugate_a,
                                   .rows = rows,
                                   .depth = sizes.depth};
      call.a.lies_by_rows() ? product.by_rows(sums) : product.by_columns(sums);
      const T* c = gpu::address<T>(call.c, first);
      T* out = gpu::address<T>(call.out, first);
      for (int i = 0; i < rows; ++i) {
        const T value = alpha * conj_if(call.conjugate_a, sums[i]);
        gpu::store(out + i * call.out.inc,
                   call.beta.is_zero() ? value : add_product(value, beta, gpu::load(c + i * call.c.inc)));
      }
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::gemv_vectors<batchlas::simd::Isa::BATCHLAS_ISA>(const Gemv& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { multiply<P>(call); });
}
