// A block holds an item in registers, and reduces it a column and a row at a time.
#include "ops/tridiagonal/sytrd/gpu_grid.hh"
#include "ops/svd/gebrd/call.hh"

namespace batchlas::ops {
namespace {

using namespace on_grid;

template <class Matrix>
struct GebrdKernel {
  using T = typename Matrix::Scalar;
  using Line = typename Matrix::Line;
  using Share = typename Matrix::Share;
  static constexpr int side = Matrix::side;
  static constexpr int tiles = Matrix::tiles;
  static constexpr int max_threads = Matrix::threads;
  static constexpr int max_registers = registers<Matrix>;

  struct Shared {
    Line vector;
    Line product;
    Line row;
    T parts[tiles][side][side];  ///< Of a product with the rows, from each team.
    T tau;
  };

  Gebrd call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = block.index();
    const auto n = static_cast<int>(call.a.cols_of(item));
    if (n == 0) return;
    Matrix a(block, static_cast<int>(call.a.rows_of(item)), n);
    a.for_each(call.a, item, [&](int i, int j, const T* entry) { a.x[i][j] = *entry; });
    a.for_each_column([&](int tile, int k) {
      from_the_left(block, a, tile, k);
      if (a.index(tile, k) < n - 1) from_the_right(block, a, tile, k);
    });
    if (block.thread() == 0) passes::put(call.taup, {n - 1, 0, item}, T{});
    a.for_each(call.a, item, [&](int i, int j, T* entry) { *entry = a.x[i][j]; });
  }

  /// A team reads only its own entries of the product.
  BATCHLAS_DEVICE void from_the_left(gpu::Block block, Matrix& a, int tile, int k) const {
    Shared& shared = *block.shared<Shared>();
    reflect_column(a, tile, k, k, shared.vector, shared.tau, {call.d, call.tauq}, block.index());
    block.sync();
    publish_product(a, tile, k, shared.vector[a.down], shared.tau, shared.product);
    a.team.sync();
    subtract_outer(a, tile, shared.vector[a.down], shared.product[a.across]);
  }

  /// Each team works out the reflector for itself.
  BATCHLAS_DEVICE void from_the_right(gpu::Block block, Matrix& a, int tile, int k) const {
    Shared& shared = *block.shared<Shared>();
    BATCHLAS_UNROLL
    for (int j = tile; j < tiles; ++j) {
      if (a.down == k) shared.row[a.across][j] = conj(a.x[tile][j]);
    }
    block.sync();
    const Reflector<T> reflector = reflector_of(a, tile, k + 1, [&](int j) { return shared.row[a.down][j]; });
    Share u;
    BATCHLAS_UNROLL
    for (int j = tile; j < tiles; ++j) {
      const int place = (j - tile) * side + a.across;
      u[j] = j > tile + 1 ? shared.row[a.across][j] * reflector.scale
                          : vector_entry(place, k + 1, shared.row[a.across][j], reflector);
      a.x[tile][j] = choose(a.down == k && (j > tile + 1 || place > k + 1), conj(u[j]), a.x[tile][j]);
    }
    if (block.thread() == 0) Results{call.e, call.taup}.write(a.index(tile, k), block.index(), reflector);
    BATCHLAS_UNROLL
    for (int i = tile; i < tiles; ++i) {
      T sum{};
      BATCHLAS_UNROLL
      for (int j = tile; j < tiles; ++j) sum = add_product(sum, a.x[i][j], u[j]);
      shared.parts[i][a.across][a.down] = sum;
    }
    block.sync();
    if (const int i = tile + a.across; i < tiles) {
      T sums[2]{};
      BATCHLAS_UNROLL
      for (int team = 0; team < side; ++team) sums[team % 2] = sums[team % 2] + shared.parts[i][team][a.down];
      shared.row[a.down][i] = choose(i > tile || a.down > k, reflector.tau * (sums[0] + sums[1]), T{});
    }
    block.sync();
    subtract_outer(a, tile, shared.row[a.down], u);
  }
};

}  // namespace

Refusal gebrd_in_registers(const gpu::Stream& stream, const Gebrd& call) { return launch<GebrdKernel>(stream, call); }

}  // namespace batchlas::ops
