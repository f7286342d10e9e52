// A block holds both triangles of an item in registers, and reduces it a column at a time.
#include "ops/tridiagonal/sytrd/gpu_grid.hh"
#include "ops/tridiagonal/sytrd/call.hh"

namespace batchlas::ops {
namespace {

using namespace on_grid;

template <class Matrix>
struct SytrdKernel {
  using T = typename Matrix::Scalar;
  using Line = typename Matrix::Line;
  static constexpr int max_threads = Matrix::threads;
  static constexpr int max_registers = registers<Matrix>;

  struct Shared {
    Line vectors[2];  ///< A step writes one, while slower threads may still read the last step's.
    Line product;
    T taus[2];
  };

  Sytrd call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = block.index();
    const auto n = static_cast<int>(call.a.rows_of(item));
    if (n == 0) return;
    Matrix a(block, n, n);
    a.for_each(call.a, item, [&](int i, int j, const T* entry) {
      if (a.is_lower(i, j)) a.x[i][j] = *entry;
    });
    a.for_each(call.a.transposed(), item, [&](int i, int j, const T* entry) {
      if (!a.is_lower(i, j)) a.x[i][j] = conj(*entry);
    });
    a.for_each_column([&](int tile, int k) {
      if (a.index(tile, k) < n - 1) step(block, a, tile, k);
    });
    a.for_each(call.a, item, [&](int i, int j, T* entry) {
      if (a.is_lower(i, j)) *entry = a.x[i][j];
      if (i == j && a.down == a.across) passes::put(call.d, {a.index(i, a.down), 0, item}, real(a.x[i][j]));
    });
  }

  /// With p = tau A v, subtracts v pᴴ and (p − v tau pᴴ v) vᴴ.
  BATCHLAS_DEVICE void step(gpu::Block block, Matrix& a, int tile, int k) const {
    Shared& shared = *block.shared<Shared>();
    Line& v = shared.vectors[k & 1];
    reflect_column(a, tile, k, k + 1, v, shared.taus[k & 1], {call.e, call.tau}, block.index());
    block.sync();
    const T tau = shared.taus[k & 1];
    publish_product(a, tile, k, v[a.down], tau, shared.product);
    block.sync();
    typename Matrix::Share p = shared.product[a.down];
    RealOf<T> form = 0;
    BATCHLAS_UNROLL
    for (int i = tile; i < Matrix::tiles; ++i) form += real(tau * conj(p[i]) * v[a.down][i]);
    form = a.team.sum(form);
    subtract_outer(a, tile, v[a.down], shared.product[a.across]);
    BATCHLAS_UNROLL
    for (int i = tile; i < Matrix::tiles; ++i) p[i] = p[i] - v[a.down][i] * form;
    subtract_outer(a, tile, p, v[a.across]);
  }
};

}  // namespace

Refusal sytrd_in_registers(const gpu::Stream& stream, const Sytrd& call) { return launch<SytrdKernel>(stream, call); }

}  // namespace batchlas::ops
