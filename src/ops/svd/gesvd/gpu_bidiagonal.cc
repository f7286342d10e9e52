// The whole SVD in shared memory: a reduction to bidiagonal form, divide and conquer for the values, and then each
// vector in the registers of its own threads, which also turn it to its phase and write it to its sorted place. Its
// time hardly depends on the spectrum. A block has one item, or several small ones.
#include "ops/svd/gesvd/kernel_products.hh"
#include "ops/svd/gesvd/kernel_tiles.hh"
#include "ops/svd/gesvd/kernel_vectors.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// Where the parts of an item lie in its shared memory, in bytes. The item itself comes first, and the three phases
/// take turns in `work`.
struct Layout {
  int ld;
  int kept;  ///< U, if the call has products. V then takes the place of the item.
  int reflectors;
  int records;
  int record_count;
  int work;
  int diagonals;
  int bytes;
};

/// A thread holds 4 `Quads` entries. The more those are, the less of its work repeats that of its column's other
/// threads.
template <class T, int Quads, int Bits>
struct BidiagonalKernel {
  using R = RealOf<T>;
  using Threads = ColumnThreads<Bits>;
  /// Where shared memory limits the blocks of a multiprocessor, more registers cost nothing.
  static constexpr bool roomy = sizeof(T) == 8 && (Quads > 8 || Bits == 1);
  static constexpr int max_threads = sizeof(T) == 16 ? 256 : (roomy ? 384 : 512);
  static constexpr int max_registers = 65536 / max_threads;
  static constexpr int held = sizeof(T) == 16 ? 0 : (sizeof(T) * Quads <= 48 || (roomy && Quads == 8) ? 8 : 4);

  Gesvd call;
  Layout layout;
  TileLayout<T> tiles;
  Divider cols;  ///< Of the threads of an item.
  int bits;      ///< A column has 2 to this many threads.
  int items;     ///< Of a block.

  /// The tall form of one item.
  struct Item {
    int64_t index;
    int m;
    int n;
    bool wide;
    char* memory;
    LocalMatrix<T> a;
  };

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t first = block.index() * items;
    const Threads threads(block, bits, cols, static_cast<int>(min<int64_t>(call.a.batch - first, items)));
    const int64_t index = first + threads.item();
    const auto rows = static_cast<int>(call.a.rows_of(index));
    const auto columns = static_cast<int>(call.a.cols_of(index));
    char* const memory = block.shared<char>(threads.item() * layout.bytes);
    const Item item{index,
                    max(rows, columns),
                    min(rows, columns),
                    rows < columns,
                    memory,
                    {reinterpret_cast<T*>(memory), layout.ld}};

    R* const d = reinterpret_cast<R*>(memory + layout.diagonals);
    R* const e = d + cols.divisor();
    const R unit = reduce(threads, item, d, e);
    if (call.info != nullptr && threads.lane() == 0) call.info[index] = unit > 0 ? 0 : -1;
    const R sign = item.n > 0 ? copysign(R(1), d[item.n - 1]) : 1;
    const auto records = MergeRecords<R>::at(memory + layout.records, layout.record_count);
    const R value = Merges<R, Threads>(threads, item.n, d, e, memory + layout.work).run(has_vectors(), records);
    const int place = sorted_place(threads, item, value);
    if (threads.column() < item.n && threads.part() == 0) *gpu::address<R>(call.s, {place, 0, index}) = value * unit;
    if (has_vectors()) write_vectors(threads, item, records, sign, place, unit > 0);
    if (Quads == 8 && call.products()) write_products(threads, item, place, value, unit);
  }

  BATCHLAS_DEVICE bool has_vectors() const { return layout.kept > 0; }

  BATCHLAS_DEVICE StoredReflector<T>* reflectors_of(const Item& item, bool left) const {
    return reinterpret_cast<StoredReflector<T>*>(item.memory + layout.reflectors) + (left ? 0 : item.n);
  }

  /// Loads the item, scales it and reduces it. Returns what undoes the scaling; NaN if an entry is not finite, and then
  /// the item counts as zero.
  BATCHLAS_DEVICE R reduce(const Threads& threads, const Item& item, R* d, R* e) const {
    TileReduction<T, Threads, Quads> reduction(threads, tiles, item.m, item.n,
                                               reinterpret_cast<T*>(item.memory + layout.work));
    const T* const source = call.a.item<T>(item.index);
    const int64_t down = item.wide ? call.a.ld : call.a.inc;
    const int64_t across = item.wide ? call.a.inc : call.a.ld;
    const Magnitude<R> size = reduction.load([&](int i, int j) { return gpu::load(source + i * down + j * across); });
    const auto larger = [](R a, R b) { return max(a, b); };
    R largest = threads.reduce(size.finite() ? size.largest : Constants<R>::infinity, larger);
    if (threads.column() != Threads::idle && threads.part() == 0) d[threads.column()] = largest;
    threads.sync();
    threads.share(0, cols.divisor(), [&](int j) { largest = max(largest, d[j]); });
    largest = threads.reduce(largest, larger);
    const UnitScale<R> scale(largest);
    const bool finite = largest < Constants<R>::infinity;
    if (threads.lane() == 0 && item.n > 0) e[item.n - 1] = 0;
    if (threads.lane() == 0) reflectors_of(item, false)[0] = {};
    reduction.change([&](T entry) { return finite ? conj_if(item.wide, entry) * scale.factor : T{}; });

    reduction.run(
        [&](int i, int j, T entry) {
          if (has_vectors()) item.a(i, j) = entry;
        },
        [&](bool left, int k, const Reflector<T>& reflector) {
          (left ? d : e)[k] = reflector.beta;
          reflectors_of(item, left)[left ? k : k + 1] = {reflector.tau, reflector.scale};
        });
    return finite ? scale.inverse : Constants<R>::nan;
  }

  BATCHLAS_DEVICE int sorted_place(const Threads& threads, const Item& item, R value) const {
    R* const values = reinterpret_cast<R*>(item.memory + layout.work);
    const int col = threads.column();
    threads.sync();
    if (col < item.n && threads.part() == 0) values[col] = value;
    threads.sync();
    int place = 0;
    threads.share(0, item.n, [&](int j) { place += values[j] > value || (values[j] == value && j < col) ? 1 : 0; });
    return threads.sum(place);
  }

  BATCHLAS_DEVICE LocalMatrix<T> kept(const Item& item, int side) const {
    return {reinterpret_cast<T*>(item.memory + (side == 0 ? layout.kept : 0)), layout.ld};
  }

  BATCHLAS_DEVICE void write_products(const Threads& threads, const Item& item, int place, R value, R unit) const {
    R* const values = reinterpret_cast<R*>(item.memory + layout.work);
    if (threads.column() < item.n && threads.part() == 0) values[place] = value;
    threads.sync();
    SvdProducts<T, true>{call,
                         item.index,
                         kept(item, 0),
                         kept(item, 1),
                         nullptr,
                         values,
                         reinterpret_cast<int32_t*>(values + item.n),
                         exponent_of(unit),
                         unit > 0 ? 0 : -1}
        .write(threads);
  }

  /// U comes first, as a pair takes its phase from there. Vectors beyond the values take further rounds.
  BATCHLAS_DEVICE void write_vectors(const Threads& threads, const Item& item, const MergeRecords<R>& records, R sign,
                                     int place, bool finite) const {
    ColumnVector<T, Threads, Quads, held> vector(threads, item.memory + layout.work);
    T shared_phase{};
    // Neighbouring threads take vectors that are neighbours in the result.
    int* const sources = reinterpret_cast<int*>(item.memory + layout.diagonals);
    if (threads.column() < item.n && threads.part() == 0) sources[place] = threads.column();
    threads.sync();
    const int source = threads.column() < item.n ? sources[threads.column()] : threads.column();
    threads.sync();
    BATCHLAS_ROLLED
    for (int side = 0; side < 2; ++side) {
      const AnyMatrix& result = side == 0 ? call.u : call.v;
      if (!result.given() && !call.products()) continue;
      const bool left = (side == 0) != item.wide;
      const int rows = left ? item.m : item.n;
      const int count = (side == 0 ? call.all_u : call.all_v) ? rows : item.n;
      const bool in_quads =
          result.inc == 1 &&
          (reinterpret_cast<uintptr_t>(result.data) | (result.ld | result.stride) * sizeof(T)) % 16 == 0;
      BATCHLAS_ROLLED
      for (int first = 0; first < count; first += first < item.n ? item.n : cols.divisor()) {
        const bool paired = first < item.n;
        const int col = first + threads.column();
        paired ? vector.set_singular(item.n, source, left, sign, records) : vector.set_unit(col);
        vector.reflect(item.a, left, reflectors_of(item, left), item.n, rows);
        if (Quads == 8 && call.products() && threads.column() < item.n) vector.keep(kept(item, side).column(col), rows);
        if (!result.given()) continue;
        const bool follows = paired && side == 1 && call.u.given();
        const VectorPeak<T> peak = follows ? VectorPeak<T>{T{}, -1} : vector.peak();
        const T phase = follows ? shared_phase : (finite ? aligning_phase(peak.value) : not_a_number<T>());
        if (paired) shared_phase = phase;
        vector.turn(phase, finite ? peak.row : -1, side == 1);
        if (paired ? threads.column() < item.n : col < count)
          vector.store(gpu::address<T>(result, {0, col, item.index}), result.inc, rows, in_quads);
      }
    }
  }
};

/// `bits` is `Bits`, unless that is `any_bits`.
template <class T, int Quads, int Bits>
Refusal launch(const gpu::Stream& stream, const Gesvd& call, int m, int n, int bits) {
  using R = RealOf<T>;
  const auto larger = [](int a, int b) { return a > b ? a : b; };
  const bool vectors = call.vectors() || call.products();
  const int cols = larger(n, ((TileLayout<T>::threads(m, n, Quads) - 1) >> bits) + 1);
  const int lanes = cols << bits;
  const TileLayout<T> tiles(m, n, lanes, Quads, Bits);

  Layout layout{};
  layout.ld = Quads == 8 ? local_ld<T>(m) : m | 1;
  layout.kept = vectors ? round_up(layout.ld * n * int{sizeof(T)}, 16) : 0;
  layout.reflectors = layout.kept * (call.products() ? 2 : 1);
  layout.records = layout.reflectors + 2 * n * int{sizeof(StoredReflector<T>)};
  for (int half = 1; vectors && half < n; half *= 2) layout.record_count += n;
  layout.work = layout.records + MergeRecords<R>::bytes(layout.record_count);
  layout.diagonals = layout.work + larger(tiles.entries * int{sizeof(T)}, Merges<R, ColumnThreads<Bits>>::bytes(n));
  layout.bytes = larger(layout.diagonals + round_up(2 * cols * int{sizeof(R)}, 16),
                        layout.work + (vectors ? VectorRoom<T>{Quads, bits}.bytes(n) : 0));
  // Neighbouring items read the same places, which must then lie in different banks.
  layout.bytes |= 16;

  // Takes the block size with which a multiprocessor holds the most items.
  using Kernel = BidiagonalKernel<T, Quads, Bits>;
  const gpu::Limits& limits = stream.limits;
  const auto held_with = [&](int count) {
    constexpr int reserved_bytes = 1024;
    const int by_memory = (limits.shared_bytes + reserved_bytes) / (count * layout.bytes + reserved_bytes);
    const int by_registers = 65536 / (Kernel::max_registers * round_up(count * lanes, limits.width));
    return count * (by_memory < by_registers ? by_memory : by_registers);
  };
  int items = 1;
  for (int threads = limits.width; threads <= 128 && !call.a.ragged(); threads += limits.width) {
    const int more = threads / lanes;
    if (more > 1 && call.a.batch >= more * limits.multiprocessors && 9 * held_with(more) > 10 * held_with(items))
      items = more;
  }
  const gpu::Grid grid{(call.a.batch + items - 1) / items, round_up(items * lanes, limits.width), items * layout.bytes};
  return gpu::launch(stream, grid, Kernel{call, layout, tiles, Divider(cols), bits, items});
}

/// The usual items have kernels whose layout the compiler knows.
template <class T>
Refusal launch(const gpu::Stream& stream, const Gesvd& call) {
  const int m = call.long_side() > 1 ? static_cast<int>(call.long_side()) : 1;
  const int n = call.short_side() > 1 ? static_cast<int>(call.short_side()) : 1;
  int bits = 0;
  while (32 << bits < m || (call.a.ragged() && n << bits <= 16)) ++bits;
  const bool broad = n > 4 << bits;
  if constexpr (sizeof(T) <= 8) {
    if (broad && bits == 0) return launch<T, 8, 0>(stream, call, m, n, 0);
  }
  if constexpr (!is_complex_v<T>) {
    const bool lengthens = broad && !call.products();
    if (lengthens && m > 32 && m <= 48) return launch<T, 12, 0>(stream, call, m, n, 0);
    if constexpr (sizeof(T) == 4) {
      if (lengthens && m > 48 && m <= 64) return launch<T, 16, 0>(stream, call, m, n, 0);
      if (lengthens && m > 64 && m <= 96) return launch<T, 12, 1>(stream, call, m, n, 1);
      if (lengthens && m > 96 && m <= 128) return launch<T, 16, 1>(stream, call, m, n, 1);
    } else {
      // Up to here, two such blocks fit on a multiprocessor.
      if (lengthens && m > 64 && m <= 80) return launch<T, 12, 1>(stream, call, m, n, 1);
      if (broad && bits == 1) return launch<T, 8, 1>(stream, call, m, n, 1);
      if (broad && bits == 2) return launch<T, 8, 2>(stream, call, m, n, 2);
    }
  }
  return launch<T, 8, any_bits>(stream, call, m, n, bits);
}

}  // namespace

Refusal gesvd_bidiagonal(const gpu::Stream& stream, const Gesvd& call, const select::Knobs& /*knobs*/) {
  if (call.short_side() > 128 || call.long_side() > 1024) return "a side is above 1024, or both are above 128";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return launch<T>(stream, call); });
}

}  // namespace batchlas::ops
