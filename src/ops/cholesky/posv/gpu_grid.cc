// A block factorises one item in its registers, and solves for each column in turn, with a barrier for each tile. Every
// team solves with the diagonal tile for itself, and so needs no second barrier to learn the result.
#include "ops/cholesky/potrf/gpu_grid.hh"
#include "device/overflow.hh"
#include "ops/cholesky/posv/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class Matrix>
struct GridKernel {
  using T = typename Matrix::Scalar;
  using R = RealOf<T>;
  using Factor = grid_cholesky::Factor<Matrix>;
  static constexpr int side = Matrix::side;
  static constexpr int tiles = Matrix::tiles;
  static constexpr int max_threads = Matrix::threads;
  static constexpr int max_registers = Factor::registers;

  using Tile = T[side][side + 1];
  struct Shared {
    typename Factor::Shared factor;
    Tile diagonal[tiles];
    Tile parts[2];  ///< Each thread's share of a product. A tile writes one, while slower threads may read the other.
    T sides[2][tiles * side];  ///< The right-hand sides of the two solves.
    bool finite_sides;
  };

  Posv call;  ///< With the triangle in the lower half of `a`, which conjugates an upper one.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto n = static_cast<int>(call.a.rows_of(block.index()));
    const int64_t cols = call.x.cols_of(block.index());
    Shared& shared = *block.shared<Shared>();
    Factor a(block, call.a, n);
    OverflowCheck<R> watch;
    if (block.thread() == 0) shared.finite_sides = true;
    if (cols > 0) fetch(block, a, 0, watch.sides);
    const int failure = a.factorise(block, shared.factor);
    if (call.info != nullptr && block.thread() == 0) call.info[block.index()] = failure;
    if (call.in_place) a.store(block, call.a);
    if (failure != 0 && call.in_place) return;
    BATCHLAS_UNROLL
    for (int tile = 0; tile < tiles; ++tile) shared.diagonal[tile][a.down][a.across] = a.x[tile][tile];
    BATCHLAS_ROLLED
    for (int64_t col = 0; col < cols; ++col) {
      if (col > 0) fetch(block, a, col, watch.sides);
      substitute<false>(block, a, [&](int tile, T value) { shared.sides[1][tile * side + a.down] = value; });
      substitute<true>(block, a, [&](int tile, T value) {
        watch.solution.see(value);
        if (const int row = a.index(tile, a.down); row >= 0)
          gpu::store(gpu::address<T>(call.x, {row, col, block.index()}),
                     failure == 0 ? conj_if(call.uplo == Uplo::Upper, value) : not_a_number<T>());
      });
    }
    if (call.info == nullptr || failure != 0) return;
    if (!watch.sides.finite()) shared.finite_sides = false;
    block.sync();
    if (!watch.solution.finite() && shared.finite_sides) call.info[block.index()] = out_of_range;
  }

  BATCHLAS_DEVICE void fetch(gpu::Block block, const Matrix& a, int64_t col, Magnitude<R>& seen) const {
    BATCHLAS_ROLLED
    for (int place = block.thread(); place < tiles * side; place += Matrix::threads) {
      const int row = a.index(0, place);
      const T value = row < 0 ? T{} : gpu::load(gpu::address<T>(call.b, {row, col, block.index()}));
      seen.see(value);
      block.shared<Shared>()->sides[0][place] = conj_if(call.uplo == Uplo::Upper, value);
    }
  }

  /// Solves with L, or with its adjoint. The first team calls `put(tile, unknown)` with those of its rows.
  template <bool Adjoint, class Put>
  BATCHLAS_DEVICE static void substitute(gpu::Block block, const Matrix& a, const Put& put) {
    Shared& shared = *block.shared<Shared>();
    T known[tiles]{};
    BATCHLAS_UNROLL
    for (int step = 0; step < tiles; ++step) {
      const int tile = Adjoint ? tiles - 1 - step : step;
      if (a.index(tile, side - 1) < 0) continue;
      T part{};
      BATCHLAS_UNROLL
      for (int j = Adjoint ? tile + 1 : 0; j < (Adjoint ? tiles : tile); ++j)
        part = add_product(part, Adjoint ? conj(a.x[j][tile]) : a.x[tile][j], known[j]);
      Tile& parts = shared.parts[(tile + (Adjoint ? 1 : 0)) % 2];
      (Adjoint ? parts[a.across][a.down] : parts[a.down][a.across]) = part;
      block.sync();
      T rest = shared.sides[Adjoint ? 1 : 0][tile * side + a.down];
      BATCHLAS_UNROLL_BY(8)
      for (int k = 0; k < side; ++k) rest = rest - parts[a.down][k];
      const T own = solve_tile<Adjoint>(a, shared.diagonal[tile], rest, a.index(tile, a.down) >= 0);
      known[tile] = Adjoint ? own : a.team.broadcast(own, a.across);
      if (a.across == 0) put(tile, own);
    }
    // This barrier is needed because the next right-hand side may start by writing either buffer.
    if (Adjoint) block.sync();
  }

  /// The unknown of this lane's row, which is 0 if the row is before the matrix.
  template <bool Adjoint>
  BATCHLAS_DEVICE static T solve_tile(const Matrix& a, const Tile& l, T rest, bool exists) {
    const R inverse = exists ? gpu::reciprocal(real(l[a.down][a.down])) : 0;
    BATCHLAS_UNROLL_BY(4)
    for (int step = 0; step < side - 1; ++step) {
      const int k = Adjoint ? side - 1 - step : step;
      const T found = a.team.broadcast(rest * inverse, k);
      const T entry = Adjoint ? conj(l[k][a.down]) : l[a.down][k];
      rest = choose(Adjoint ? a.down < k : a.down > k, subtract_product(rest, entry, found), rest);
    }
    return choose(exists, rest * inverse, T{});
  }
};

}  // namespace

Refusal posv_grid(const gpu::Stream& stream, const Posv& call, const select::Knobs& /*knobs*/) {
  Posv lower = call;
  if (call.uplo == Uplo::Upper) lower.a = call.a.transposed();
  return grid_cholesky::with_least_matrix(call.dtype(), call.order(), [&]<class Matrix>() {
    using Kernel = GridKernel<Matrix>;
    return gpu::launch(stream, {call.a.batch, Matrix::threads, sizeof(typename Kernel::Shared)}, Kernel{lower});
  });
}

}  // namespace batchlas::ops
