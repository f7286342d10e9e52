#include "ops/blas/gemm/vendor.hh"
#include "simd/cpu.hh"
#include "vendor/lapack.hh"

namespace batchlas::vendor::lapack {
namespace {

/// The shape of the tiles of a batch that is too small for the threads. Its batch is the number of all tiles.
AnyMatrix tiles_of(const AnyMatrix& c, int64_t depth) {
  constexpr int64_t least_products = 1 << 19;
  AnyMatrix tile = c;
  while (tile.batch < simd::thread_count() && tile.rows * tile.cols > 2 * least_products / depth) {
    int64_t& side = tile.rows > tile.cols ? tile.rows : tile.cols;
    if (side < 64) break;
    side = (side + 31) / 32 * 16;
    tile.batch = c.batch * ((c.rows + tile.rows - 1) / tile.rows) * ((c.cols + tile.cols - 1) / tile.cols);
  }
  return tile;
}

void multiply(Context& context, const Gemm& call, const GemmOperand& a, const GemmOperand& b, const AnyMatrix& c) {
  if (c.empty()) return;
  const Coefficient alpha(c.dtype, call.alpha.real, call.alpha.imag);
  const Coefficient beta(c.dtype, call.beta.real, call.beta.imag);
  const int64_t depth = call.a.cols;
  const AnyMatrix tile = tiles_of(c, depth);
  const int64_t down = (c.rows + tile.rows - 1) / tile.rows;
  const int64_t tiles = tile.batch / c.batch;
  for_each_item(context, "CBLAS gemm", tile, nullptr, [&](int64_t step, int64_t /*worker*/) {
    const int64_t index = step / tiles;
    const int64_t row = step % down * tile.rows;
    const int64_t col = step % tiles / down * tile.cols;
    const auto from = [&](const GemmOperand& x, int64_t i, int64_t j) {
      return item(x.trans == Transpose::NoTrans ? x.stored.block(i, j, 1, 1) : x.stored.block(j, i, 1, 1), index);
    };
    dispatch<cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm>(
        c.dtype, CblasColMajor, operation(a.trans), operation(b.trans), std::min(tile.rows, c.rows - row),
        std::min(tile.cols, c.cols - col), depth, alpha, from(a, row, 0), leading(a.stored), from(b, 0, col),
        leading(b.stored), beta, from({c}, row, col), leading(c));
    return 0;
  });
}

Refusal can_run(const Context& /*context*/, const Gemm& call) { return refusal({call.a, call.b, call.out}); }

void run(Context& context, const Gemm& call) { gemm<Library>(context, call, multiply); }

const select::VendorRoutine<Gemm> routine(Backend::CPU, can_run, run);

}  // namespace
}  // namespace batchlas::vendor::lapack
