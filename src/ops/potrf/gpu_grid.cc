// A block holds one item's triangle in registers, and looks right. The team that holds a step's column finishes and
// publishes it, so a step has one barrier.
#include "batchlas/device/grid.hh"
#include "ops/potrf/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class Matrix>
struct GridKernel {
  using T = typename Matrix::Scalar;
  using Line = typename Matrix::Line;
  static constexpr int tiles = Matrix::tiles;
  static constexpr int max_threads = Matrix::threads;
  static constexpr int max_registers = round_up(Matrix::row_registers * (tiles + 3) / 2 + 24, 8);

  struct Shared {
    Line columns[2];  ///< A step writes one, while slower threads may still read the last step's.
    int failure;
  };

  AnyMatrix in;
  AnyMatrix out;
  bool fill;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto n = static_cast<int>(in.rows_of(block.index()));
    if (n == 0) return report(block, 0);
    Shared& shared = *block.shared<Shared>();
    Matrix a(block, n, n);
    a.for_each(in, block.index(), [&](int i, int j, const T* entry) {
      if (a.is_lower(i, j)) a.x[i][j] = gpu::load(entry);
    });
    if (block.thread() == 0) shared.failure = 0;
    block.sync();
    a.for_each_column([&](int tile, int k) {
      Line& column = shared.columns[k & 1];
      if (a.is_near(k)) finish_column(a, tile, k, column, shared.failure);
      block.sync();
      subtract_column(a, tile, column);
    });
    const int failure = shared.failure;
    report(block, failure);
    if (fill) complete(block, a, n, failure != 0);
    if (fill && failure != 0) return;
    a.for_each(out, block.index(), [&](int i, int j, T* entry) {
      if (a.is_lower(i, j)) gpu::store(entry, a.x[i][j]);
    });
  }

  /// Zeros above the diagonal, or NaN everywhere.
  BATCHLAS_DEVICE void complete(gpu::Block block, const Matrix& a, int n, bool failed) const {
    BATCHLAS_ROLLED
    for (int col = a.across; col < n; col += Matrix::side) {
      BATCHLAS_ROLLED
      for (int row = a.down; row < (failed ? n : col); row += Matrix::side)
        gpu::store(gpu::address<T>(out, {row, col, block.index()}), failed ? not_a_number<T>() : T{});
    }
  }

  BATCHLAS_DEVICE void report(gpu::Block block, int failure) const {
    if (info != nullptr && block.thread() == 0) info[block.index()] = failure;
  }

  /// What is published is zero down to the diagonal, which leaves the finished columns as they are.
  BATCHLAS_DEVICE static void finish_column(Matrix& a, int tile, int k, Line& column, int& failure) {
    using R = RealOf<T>;
    const R pivot = a.team.broadcast(real(a.x[tile][tile]), k);
    if (a.across != k) return;
    const SquareRoot<R> root(pivot);
    BATCHLAS_UNROLL
    for (int i = tile; i < tiles; ++i) {
      a.x[i][tile] = a.x[i][tile] * root.inverse;
      column[a.down][i] = choose(i > tile || a.down > k, a.x[i][tile], T{});
    }
    if (a.down != k) return;
    a.x[tile][tile] = make<T>(root.root);
    if (!(pivot > 0 && pivot < Constants<R>::infinity) && failure == 0) failure = a.index(tile, k) + 1;
  }

  BATCHLAS_DEVICE static void subtract_column(Matrix& a, int tile, const Line& column) {
    BATCHLAS_UNROLL
    for (int j = tile; j < tiles; ++j) {
      BATCHLAS_UNROLL
      for (int i = j; i < tiles; ++i)
        a.x[i][j] = subtract_product(a.x[i][j], column[a.down][i], conj(column[a.across][j]));
    }
  }
};

template <class... Grids>
Refusal launch(const gpu::Stream& stream, const Potrf& call) {
  const auto lower = [&](const AnyMatrix& a) { return call.uplo == Uplo::Lower ? a : a.transposed(); };
  return with_grid<Grids...>(call.order(), [&]<class Matrix>() {
    using Kernel = GridKernel<Matrix>;
    return gpu::launch(stream, {call.a.batch, Matrix::threads, sizeof(typename Kernel::Shared)},
                       Kernel{lower(call.a), lower(call.out), call.fill, call.info});
  });
}

}  // namespace

Refusal potrf_grid(const gpu::Stream& stream, const Potrf& call, const select::Knobs& /*knobs*/) {
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if constexpr (sizeof(T) == 4) {
      return launch<Grid<T, 8, 6>, Grid<T, 8, 8>, Grid<T, 8, 12>, Grid<T, 16, 8>, Grid<T, 16, 12>>(stream, call);
    } else if constexpr (sizeof(T) == 8) {
      return launch<Grid<T, 8, 6>, Grid<T, 8, 8>, Grid<T, 16, 6>, Grid<T, 16, 8>>(stream, call);
    } else {
      return launch<Grid<T, 8, 6>, Grid<T, 16, 4>, Grid<T, 16, 8>>(stream, call);
    }
  });
}

}  // namespace batchlas::ops
