// A thread takes a strip of the columns of an item. It copies the side that A's columns index so that each of its rows
// is one vector, and gathers from that or scatters into it.
#include "ops/sparse/spmm/kernel_entries.hh"
#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
void multiply(const ops::Spmm& call) {
  using T = ScalarOf<P>;
  constexpr int width = width_of<P>;
  const int64_t strips = (call.out.cols + width - 1) / width;
  const Loop loop{strips * call.out.batch, 3 * call.a.values.rows + 20 * (call.a.rows + call.a.cols),
                  call.a.cols * sizeof(P)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    P* const lines = static_cast<P*>(scratch);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t item = task / strips;
      const int64_t col = task % strips * width;
      const auto cols = static_cast<int>(min<int64_t>(call.out.cols - col, width));
      const ops::SparseItem<T> a(call.a, item);
      const auto line_of_b = [&](int64_t row) {
        return load_run<P>(gpu::address<T>(call.b, {row, col, item}), call.b.ld, cols);
      };
      const auto finish = [&](int64_t row, const P& sums) {
        for (int j = 0; j < cols; ++j) store_sum(call, {row, col + j, item}, in_lane(sums, j));
      };
      if (call.transposed) {
        for (int64_t i = 0; i < call.out.rows; ++i) lines[i] = P{};
        for (int64_t row = 0; row < call.b.rows; ++row) {
          const P line = line_of_b(row);
          for (int32_t k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
            lines[a.columns[k]] = add_product(lines[a.columns[k]], in_every_lane<P>(factor_at(call, a, k)), line);
        }
        for (int64_t i = 0; i < call.out.rows; ++i) finish(i, lines[i]);
        continue;
      }
      for (int64_t k = 0; k < call.b.rows; ++k) lines[k] = line_of_b(k);
      for (int64_t row = 0; row < call.out.rows; ++row) {
        P sums{};
        for (int32_t k = row_start(call, a, row), last = row_start(call, a, row + 1); k < last; ++k)
          sums = add_product(sums, in_every_lane<P>(factor_at(call, a, k)), lines[a.columns[k]]);
        finish(row, sums);
      }
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::spmm_strips<batchlas::simd::Isa::BATCHLAS_ISA>(const Spmm& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { multiply<P>(call); });
}
