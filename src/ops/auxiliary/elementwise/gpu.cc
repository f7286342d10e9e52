#include "batchlas/gpu/port.hh"
#include "ops/auxiliary/elementwise/call.hh"
#include "ops/auxiliary/elementwise/kernel_arithmetic.hh"

namespace batchlas::ops {
namespace {

/// Each block takes a run of entries in the order of the result's memory, and each thread a few of them, a block's
/// width apart. A thread has all of its loads in flight before its first store.
template <class T>
struct StridedMap {
  static constexpr int max_threads = 128;
  static constexpr int widest_team = 1;
  static constexpr int per_thread = sizeof(T) > 8 ? 4 : 8;
  static constexpr int64_t per_block = max_threads * per_thread;

  Map call;
  MapFunction<T> function;
  gpu::Place step;  ///< Between a thread's entries.
  bool single;      ///< All entries are in one column, with none left out.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t first = block.index() * per_block + block.thread();
    if (single)
      return apply([&](int k, gpu::Place& place) {
        place = {first + k * max_threads, 0, 0};
        return place.row < call.out.rows;
      });
    apply([&](int k, gpu::Place& place) {
      place = k == 0 ? gpu::place_in(call.out, first) : gpu::advanced(call.out, place, step);
      return is_wanted(place);
    });
  }

  BATCHLAS_DEVICE bool is_wanted(gpu::Place place) const {
    if (place.item >= call.out.batch) return false;
    if (call.portion == Portion::Lower ? place.row < place.col
                                       : call.portion == Portion::Upper && place.row > place.col)
      return false;
    return !call.ragged() || (place.row < call.rows_of(place.item) && place.col < call.cols_of(place.item));
  }

  template <class Next>
  BATCHLAS_DEVICE void apply(const Next& next) const {
    gpu::Place place{};
    T a[per_thread] = {};
    T b[per_thread] = {};
    T* targets[per_thread] = {};
    BATCHLAS_UNROLL
    for (int k = 0; k < per_thread; ++k) {
      if (!next(k, place)) continue;
      if (call.reads_a) a[k] = gpu::load(gpu::address<T>(call.a, place));
      if (call.reads_b) b[k] = gpu::load(gpu::address<T>(call.b, place));
      targets[k] = gpu::address<T>(call.out, place);
    }
    BATCHLAS_UNROLL
    for (int k = 0; k < per_thread; ++k) {
      if (targets[k] != nullptr) gpu::store(targets[k], function(a[k], b[k]));
    }
  }
};

/// A block reads a square tile along the rows of `a`, and writes it down the columns of the result.
template <class T>
struct TiledTranspose {
  static constexpr int side = 32;
  static constexpr int max_threads = 128;
  static constexpr int widest_team = 1;
  static constexpr int lines = max_threads / side;

  Map call;
  int64_t tiles_down;
  int64_t tiles;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = block.index() / tiles;
    const int64_t tile = block.index() - item * tiles;
    const gpu::Place corner{tile % tiles_down * side, tile / tiles_down * side, item};
    const auto rows = static_cast<int>(least(call.rows_of(item) - corner.row, side));
    const auto cols = static_cast<int>(least(call.cols_of(item) - corner.col, side));
    const int along = block.thread() % side;
    const int first = block.thread() / side;
    T* const staged = block.shared<T>();
    const T* from = gpu::address<T>(call.a, {corner.row + first, corner.col + along, item});
    T values[side / lines] = {};
    BATCHLAS_UNROLL
    for (int k = 0; k < side / lines; ++k, from += lines * call.a.inc) {
      if (along < cols && first + k * lines < rows) values[k] = gpu::load(from);
    }
    BATCHLAS_UNROLL
    for (int k = 0; k < side / lines; ++k) staged[along * (side + 1) + first + k * lines] = values[k];
    block.sync();
    T* to = gpu::address<T>(call.out, {corner.row + along, corner.col + first, item});
    BATCHLAS_UNROLL
    for (int col = first; col < first + side; col += lines, to += lines * call.out.ld) {
      if (along < rows && col < cols) gpu::store(to, gpu::conj_if(call.conjugate, staged[col * (side + 1) + along]));
    }
  }
};

}  // namespace

Refusal map_strided(const gpu::Stream& stream, const Map& given, const select::Knobs& /*knobs*/) {
  if (given.out.empty()) return nullptr;
  const Map call = given.along_memory();
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    using Kernel = StridedMap<T>;
    const bool single = call.out.cols * call.out.batch == 1 && call.portion == Portion::All && !call.ragged();
    const Kernel kernel{call, MapFunction<T>(call), gpu::place_in(call.out, Kernel::max_threads), single};
    const int64_t blocks = (gpu::entries(call.out) + Kernel::per_block - 1) / Kernel::per_block;
    return gpu::launch(stream, {blocks, Kernel::max_threads}, kernel);
  });
}

Refusal map_tiled(const gpu::Stream& stream, const Map& given, const select::Knobs& /*knobs*/) {
  const Map call = given.by_columns();
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    using Kernel = TiledTranspose<T>;
    const int64_t down = (call.out.rows + Kernel::side - 1) / Kernel::side;
    const int64_t tiles = down * ((call.out.cols + Kernel::side - 1) / Kernel::side);
    const gpu::Grid grid{tiles * call.out.batch, Kernel::max_threads, Kernel::side * (Kernel::side + 1) * sizeof(T)};
    return gpu::launch(stream, grid, Kernel{call, down, tiles});
  });
}

}  // namespace batchlas::ops
