// A small real Gram matrix without shared memory. A warp holds one item's triangle, and feeds the FP64 tensor cores
// straight from global memory; the same registers serve as the left factor and the right one. Floats are widened to
// doubles.
#include "batchlas/gpu/mma.hh"
#include "device/tile_memory.hh"
#include "ops/blas/syrk_herk_syr2k_her2k/call.hh"

namespace batchlas::ops {
namespace {

using Mma = gpu::Mma<double>;

template <class T, int Side>
struct DirectKernel {
  static constexpr int max_threads = 32;
  static constexpr int max_registers = Side > 32 ? 255 : 168;
  static constexpr int down = Side / Mma::rows;
  static constexpr int across = Side / Mma::cols;
  /// The depth whose loads are in flight together.
  static constexpr int reach = 4096 / ((Side > 32 ? 64 : Side) * sizeof(T));
  using Sums = double[down][across][4];

  Product call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const Product::Sizes sizes = call.sizes(block.index());
    const auto order = static_cast<int>(sizes.rows);
    if (order == 0) return;
    const T* a = call.a.item<T>(block.index());
    // The rows beyond the item repeat its last one.
    const auto entry = [&](int row, int k) -> double {
      return a[gpu::min(row, order - 1) * call.a.inc + k * call.a.ld];
    };
    Sums sums{};
    int64_t rest = sizes.depth;
    BATCHLAS_ROLLED
    for (; rest >= reach; rest -= reach, a += reach * call.a.ld) {
      BATCHLAS_UNROLL
      for (int first = 0; first < reach; first += Mma::depth) add(sums, block.thread(), entry, first);
    }
    BATCHLAS_ROLLED
    for (int first = 0; first < rest; first += Mma::depth)
      add(sums, block.thread(), [&](int row, int k) { return k < rest ? entry(row, k) : 0; }, first);
    store(sums, block, order);
  }

  template <class Entries>
  BATCHLAS_DEVICE static void add(Sums& sums, int lane, const Entries& a, int first) {
    BATCHLAS_UNROLL
    for (int i = 0; i < down; ++i) {
      const Mma::Left left(lane, [&](int row, int k) { return a(i * Mma::rows + row, first + k); });
      BATCHLAS_UNROLL
      for (int j = 0; j < across; ++j) {
        if (j * Mma::cols >= (i + 1) * Mma::rows) continue;
        Mma::add(sums[i][j], left, {lane, [&](int col, int k) { return a(j * Mma::cols + col, first + k); }});
      }
    }
  }

  BATCHLAS_DEVICE void store(const Sums& sums, gpu::Block block, int order) const {
    BATCHLAS_UNROLL
    for (int i = 0; i < down; ++i) {
      const auto each = [&](const AnyMatrix& matrix, const auto& visit) {
        const int top = i * Mma::rows + Mma::row(block.thread(), 0);
        const int left = Mma::col(block.thread(), 0);
        const auto own = device::Item<T>::of(matrix, block.index()).from(top, left);
        BATCHLAS_UNROLL
        for (int at = 0; at < 4 * across; ++at) {
          if (at / 4 * Mma::cols >= (i + 1) * Mma::rows) continue;
          const int row = Mma::row(0, at % 4);
          const int col = at / 4 * Mma::cols + Mma::col(0, at % 4);
          if (top + row < order && top + row >= left + col) visit(*own.address(row, col), at);
        }
      };
      T old[4 * across] = {};
      if (!call.beta.is_zero()) each(call.c, [&](T entry, int at) { old[at] = entry; });
      each(call.out, [&](T& entry, int at) {
        entry = static_cast<T>(call.alpha.real * sums[i][at / 4][at % 4] + call.beta.real * old[at]);
      });
    }
  }
};

template <class T>
Refusal launch(const gpu::Stream& stream, const Product& call) {
  if (!device::Item<T>::reaches(call.c) || !device::Item<T>::reaches(call.out))
    return "an item spans 2^31 entries or more";
  const gpu::Grid grid{call.out.batch, 32};
  if (call.side() > 48) return gpu::launch(stream, grid, DirectKernel<T, 64>{call});
  if (call.side() > 32) return gpu::launch(stream, grid, DirectKernel<T, 48>{call});
  return call.side() <= 16 ? gpu::launch(stream, grid, DirectKernel<T, 16>{call})
                           : gpu::launch(stream, grid, DirectKernel<T, 32>{call});
}

}  // namespace

Refusal update_direct(const gpu::Stream& stream, const Product& call, const select::Knobs& /*knobs*/) {
  if (is_complex(call.dtype())) return "it takes real types";
  if (!stream.limits.fp64) return "the device has no FP64";
  if (call.side() > 64) return "the order is above 64";
  return call.dtype() == DType::F32 ? launch<float>(stream, call) : launch<double>(stream, call);
}

}  // namespace batchlas::ops
