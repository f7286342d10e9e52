// A block stages its items' factors in shared memory. Each thread solves for one column of W = L⁻¹, and then forms that
// column of Wᴴ W, from its diagonal down, in the factor's place. The threads of a warp start at the same row, so that
// they read the same entries of L and of the other columns at once.
#include "passes/gpu.hh"
#include "device/column_solver.hh"
#include "device/transfer.hh"
#include "ops/cholesky/potri/call.hh"
#include "ops/cholesky/potri/kernel_finish.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int most_rows = 96;
/// The columns that start at the same row.
constexpr int column_group = 32;

template <class T>
struct InverseKernel {
  using R = RealOf<T>;
  using Solver = ColumnSolver<T, quad, Factor::Lower>;
  static constexpr int max_threads = Packing::usual_threads;

  Packing packing;
  Transfer<T, Region::Lower> in;
  Transfer<T, Region::Lower> out;
  Slot<T> columns;
  Slot<R> scales;
  int order;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    block.finish_copies();
    const int n = packing.item(block) < packing.count(block) ? order : 0;
    const int col = packing.lane(block);
    const int first = col / column_group * column_group;
    const LocalMatrix<T> a = packing.local(block, in.slot());
    const LocalMatrix<T> w = packing.local(block, columns);
    const LocalMatrix<R> divisors = packing.local(block, scales);
    int failure = 0;
    BATCHLAS_UNROLL_BY(4)
    for (int k = n - 1; k >= 0; --k) failure = passes::is_finite(a(k, k)) && size1(a(k, k)) != 0 ? failure : k + 1;
    block.sync();
    Solver(a, divisors, n).prepare(col, packing.lanes(), false);
    block.sync();
    if (col < n) {
      const LocalMatrix<T> side{&w(first, col), w.ld};
      BATCHLAS_ROLLED
      for (int row = 0; row < n - first; row += quad) {
        Quad<T> unit;
        BATCHLAS_UNROLL
        for (int i = 0; i < quad; ++i) unit[i] = make<T>(first + row + i == col ? 1 : 0);
        side.quad_at(row) = unit;
      }
      Solver({&a(first, first), a.ld}, {&divisors[first], 0}, n - first).solve(side, make<T>(1), false);
      for (int row = n; row % quad != 0; ++row) w(row, col) = T{};
    }
    block.sync();
    if (col < n) multiply(w, a, col, first, n);
    block.sync();
    bool finite = true;
    BATCHLAS_UNROLL_BY(4)
    for (int k = 0; k < n; ++k) finite &= passes::is_finite(real(a(k, k)));
    if (failure == 0 && !finite) failure = out_of_range;
    packing.report(block, info, failure);
    block.sync();
    BATCHLAS_ROLLED
    for (int row = 0; failure != 0 && col < n && row < n; ++row) a(row, col) = not_a_number<T>();
    block.sync();
    out.store(block, packing);
  }

  /// Writes the column `col` of Wᴴ W from its diagonal down, and the mirror image of that.
  BATCHLAS_DEVICE static void multiply(LocalMatrix<T> w, LocalMatrix<T> x, int col, int first, int n) {
    BATCHLAS_ROLLED
    for (int top = first; top < n; top += quad) {
      if (top + quad <= col) continue;
      Quad<T> sums{};
      BATCHLAS_UNROLL_BY(2)
      for (int k = top; k < n; k += quad) {
        const Quad<T> own = w.quad_at(k, col);
        const Tile<T> others(w, k, top);
        BATCHLAS_UNROLL
        for (int at = 0; at < quad * quad; ++at)
          sums[at % quad] = subtract_product(sums[at % quad], conj(others(at / quad, at % quad)), own[at / quad]);
      }
      BATCHLAS_UNROLL
      for (int i = 0; i < quad; ++i) {
        if (top + i < col || top + i >= n) continue;
        const T entry = top + i == col ? make<T>(-real(sums[i])) : T{} - sums[i];
        x(col, top + i) = conj(entry);
        x(top + i, col) = entry;
      }
    }
  }
};

}  // namespace

Refusal potri_columns(const gpu::Stream& stream, const Potri& call, const select::Knobs& /*knobs*/) {
  if (call.order() > most_rows) return "the order is above 96";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const auto n = static_cast<int>(call.order());
    const int padded = round_up(n == 0 ? 1 : n, quad);
    Packing packing(call.factor.batch);
    const Slot<T> factor = packing.reserve<T>(padded, padded);
    const Slot<T> columns = packing.reserve<T>(padded, padded);
    const Slot<RealOf<T>> scales = packing.reserve<RealOf<T>>(padded);
    packing.spread(stream.limits, n == 0 ? 1 : n);
    packing.thin_out(stream.limits);
    const InverseKernel<T> kernel{.packing = packing,
                                  .in = {packing, call.factor, factor},
                                  .out = {packing, call.out, factor, call.fill},
                                  .columns = columns,
                                  .scales = scales,
                                  .order = n,
                                  .info = call.info};
    return gpu::launch(stream, packing.grid(), kernel);
  });
}

}  // namespace batchlas::ops

template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::CheckInverse&);
template void batchlas::passes::run_on_gpu(const gpu::Stream&, const ops::CompleteInverse&);
