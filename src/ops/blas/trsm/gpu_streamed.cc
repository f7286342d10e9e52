// For few right-hand sides, where the time goes into reading the triangle. A block keeps one right-hand side in shared
// memory. The warps take the rows of tiles cyclically, and each streams its tiles through its own double buffer. An
// upper triangle is a lower one with every index reversed.
#include "batchlas/device/detail/local.hh"
#include "batchlas/gpu/entries.hh"
#include "ops/blas/trsm/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int side = 32;

template <class T>
struct StreamedKernel {
  using R = RealOf<T>;
  using Buffer = T[side][side + 1];  ///< By columns.
  static constexpr int max_threads = 256;

  struct TileIndex {
    int row;
    int col;
  };

  Trsm call;
  int width;  ///< Of a subgroup. Where it is 64, the second half only keeps in step.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = block.index() / call.x.cols;
    const int64_t col = block.index() - item * call.x.cols;
    const int n = col < call.x.cols_of(item) ? static_cast<int>(call.order_of(item)) : 0;
    T* const x = block.shared<T>(block.threads() / width * 2 * int{sizeof(Buffer)});
    const auto place = [&](int i) { return gpu::Place{call.upper ? n - 1 - i : i, col, item}; };
    const bool zero = call.alpha.is_zero();
    for (int i = block.thread(); i < n; i += block.threads())
      x[i] = zero ? T{} : conj_if(call.conjugate, call.alpha.as<T>() * gpu::load(gpu::address<T>(call.b, place(i))));
    const int corner = call.upper ? n - 1 : 0;
    if (!zero) solve(block, gpu::address<T>(call.a, {corner, corner, item}), n, x);
    for (int i = block.thread(); i < n; i += block.threads())
      gpu::store(gpu::address<T>(call.x, place(i)), conj_if(call.conjugate, x[i]));
  }

  BATCHLAS_DEVICE void solve(gpu::Block block, const T* a, int n, T* x) const {
    const auto team = block.team<side>();
    const int workers = block.threads() / width;
    const bool leads = block.thread() - block.subgroup() * width < side;
    const int tiles = (n + side - 1) / side;
    Buffer* const buffers = block.shared<Buffer>() + 2 * block.subgroup();
    const auto top_of = [&](int col) { return TileIndex{col + ((block.subgroup() - col) & (workers - 1)), col}; };
    const auto fetch = [&](TileIndex tile, Buffer& buffer) {
      if (leads && tile.row < tiles) start_load(block, a, n, tile, buffer);
      block.close_copies();
    };

    TileIndex next = top_of(0);
    int turn = 0;
    fetch(next, buffers[turn]);
    const auto take = [&]() -> const Buffer& {
      next = next.row + workers < tiles ? TileIndex{next.row + workers, next.col} : top_of(next.col + 1);
      team.sync();
      fetch(next, buffers[turn ^= 1]);
      block.await_copies<1>();
      team.sync();
      return buffers[turn ^ 1];
    };

    block.sync();
    BATCHLAS_ROLLED
    for (int col = 0; col < tiles; ++col) {
      T* const known = x + col * side;
      if (next.row == col) {
        const Buffer& tile = take();
        const T value = solve_diagonal(team, tile, leads ? known[team.lane()] : T{});
        if (leads) known[team.lane()] = value;
      }
      block.sync();
      BATCHLAS_ROLLED
      while (next.col == col && next.row < tiles) {
        T& unknown = x[next.row * side + team.lane()];
        const Buffer& tile = take();
        if (!leads) continue;
        T value = unknown;
        BATCHLAS_UNROLL
        for (int j = 0; j < side; ++j) value = subtract_product(value, tile[j][team.lane()], known[j]);
        unknown = value;
      }
    }
  }

  /// Starts a coalesced load of a tile. The entries beyond the order are not loaded, and affect only unknowns beyond
  /// the order.
  BATCHLAS_DEVICE void start_load(gpu::Block block, const T* a, int n, TileIndex tile, Buffer& buffer) const {
    const int lane = block.team<side>().lane();
    const bool by_rows = call.a.lies_by_rows();
    const int64_t inc = call.upper ? -call.a.inc : call.a.inc;
    const int64_t ld = call.upper ? -call.a.ld : call.a.ld;
    const int rows = n - tile.row * side;
    const int gap = tile.row > tile.col ? -side : int{call.unit};
    const int first = by_rows ? max(lane + gap, 0) : 0;
    const int end = by_rows ? rows : (lane < rows ? lane - gap + 1 : 0);
    const T* from = a + side * (tile.row * inc + tile.col * ld) + lane * (by_rows ? ld : inc);
    T* to = by_rows ? &buffer[lane][0] : &buffer[0][lane];
    BATCHLAS_UNROLL_BY(8)
    for (int line = 0; line < side; ++line, from += by_rows ? inc : ld, to += by_rows ? 1 : side + 1) {
      BATCHLAS_UNROLL
      for (int part = 0; part < (is_complex_v<T> ? 2 : 1); ++part) {
        block.start_copy_if<sizeof(R)>(line >= first && line < end, reinterpret_cast<R*>(to) + part,
                                       reinterpret_cast<const R*>(from) + part);
      }
    }
  }

  BATCHLAS_DEVICE T solve_diagonal(gpu::Team<side> team, const Buffer& tile, T value) const {
    const Divisor<T> divisor(call.unit ? make<T>(1) : tile[team.lane()][team.lane()]);
    BATCHLAS_UNROLL
    for (int k = 0; k < side - 1; ++k) {
      const T found = team.broadcast(divisor.divide(value), k);
      value = choose(team.lane() > k, subtract_product(value, tile[k][team.lane()], found), value);
    }
    return divisor.divide(value);
  }
};

}  // namespace

Refusal trsm_streamed(const gpu::Stream& stream, const Trsm& call, const select::Knobs& knobs) {
  if (call.order() > stream.limits.shared_bytes) return "a block needs more shared memory than the device has";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    using Kernel = StreamedKernel<T>;
    const int workers = knobs["teams"];
    const int bytes = 2 * workers * int{sizeof(typename Kernel::Buffer)} +
                      round_up(static_cast<int>(call.order()), side) * int{sizeof(T)};
    return gpu::launch(stream, {call.x.batch * call.x.cols, workers * stream.limits.width, bytes},
                       Kernel{call, stream.limits.width});
  });
}

}  // namespace batchlas::ops
