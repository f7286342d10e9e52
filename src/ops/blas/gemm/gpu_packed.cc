// A block stages whole items in shared memory, and each thread holds one tile of one product in registers. The tile's
// chunks of rows are interleaved with its neighbours', so that the threads read consecutive addresses.
#include "device/transfer.hh"
#include "ops/blas/gemm/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// A deeper factor would have more entries than a `Transfer` can index.
constexpr int largest_depth = 256;

template <class T, int Rows, bool Structured>
struct PackedKernel {
  static constexpr int max_threads = 256;
  static constexpr int chunk = Chunk<T>::size;
  static constexpr int chunks = Rows / chunk;
  using Sums = Chunk<T>[quad][chunks];

  Packing packing;
  Transfer<T, Structured ? Region::Lower : Region::Whole> a;
  Transfer<T> b;
  Transfer<T, Structured ? Region::Lower : Region::Whole> c;  ///< Does nothing if beta is 0.
  Transfer<T, Structured ? Region::Lower : Region::Whole> out;
  Divider tiles_down;
  int depth;
  T alpha;
  T beta;
  bool reads_c;
  bool conjugate_a;
  bool conjugate_b;
  Form form;
  Form result;
  bool unit;
  bool twofold;
  Divider order;  ///< Of a structured A, in quads.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    a.start_load(block, packing);
    b.start_load(block, packing);
    c.start_load(block, packing);
    if (!Structured || form == Form::General || depth <= 32) a.prefetch(block, packing);
    // A store that covers only part of a 32-byte sector must wait for the rest of the sector to be read.
    if (Structured && sizeof(T) == 4 && result != Form::General && tiles_down.divisor() * Rows <= 32)
      out.prefetch(block, packing);
    b.prefetch(block, packing);
    block.finish_copies();
    const bool busy = packing.item(block) < packing.count(block);
    const int across = tiles_down.quotient(packing.lane(block));
    const int row = chunk * (packing.lane(block) - across * tiles_down.divisor());
    const LocalMatrix<T> left = packing.local(block, a.slot());
    if (Structured && form != Form::General) {
      if (busy) complete(left, packing.lane(block));
      block.sync();
    }
    Sums sums{};
    if (busy) multiply(sums, left, packing.local(block, b.slot()).column(quad * across), row);
    for_each(sums, row, [&](T& sum, int /*i*/, int /*j*/) { sum = alpha * conj_if(conjugate_a, sum); });
    if (Structured && twofold) {
      block.sync();
      if (busy) combine(sums, left, row, quad * across, false);
      block.sync();
      const bool adjoint = result == Form::Hermitian;
      if (busy)
        for_each(sums, row, [&](T& sum, int i, int j) { sum = sum + conj_if(adjoint, left(quad * across + j, i)); });
    }
    if (!reads_c) block.sync();  // The product takes the factors' room.
    if (busy) combine(sums, packing.local(block, out.slot()), row, quad * across, reads_c);
    block.sync();
    out.store(block, packing);
  }

  /// Expands a stored triangle into the full matrix, by filling in the other triangle a tile at a time.
  BATCHLAS_DEVICE void complete(LocalMatrix<T> left, int lane) const {
    const int tiles = order.divisor();
    BATCHLAS_ROLLED
    for (int at = lane; at < tiles * tiles; at += packing.lanes()) {
      const int col = quad * order.quotient(at);
      const int row = quad * at - col * tiles;
      const int beyond = form == Form::Upper ? row - col : col - row;
      if (beyond < 0) continue;
      const Tile<T> stored(left, col, row);
      Tile<T> whole = stored;
      BATCHLAS_UNROLL
      for (int index = 0; index < quad * quad; ++index) {
        const int i = index % quad;
        const int j = index / quad;
        const T other = form >= Form::Lower ? T{} : conj_if(form == Form::Hermitian, stored(j, i));
        const T own =
            i == j && (unit || form == Form::Hermitian) ? make<T>(unit ? 1 : real(stored(i, j))) : stored(i, j);
        whole(i, j) = choose(beyond > 0 || (form == Form::Upper ? i > j : i < j), other, own);
      }
      whole.store(left, row, col);
    }
  }

  /// Calls `visit(sum, its row, its column in the tile)`.
  template <class Visit>
  BATCHLAS_DEVICE void for_each(Sums& sums, int row, const Visit& visit) const {
    BATCHLAS_UNROLL
    for (int index = 0; index < quad * Rows; ++index) {
      const int i = index % Rows;
      visit(sums[index / Rows][i / chunk][i % chunk], row_of(row, i / chunk) + i % chunk, index / Rows);
    }
  }

  BATCHLAS_DEVICE int row_of(int row, int index) const { return row + index * chunk * tiles_down.divisor(); }

  /// Accumulates A B, or A conj(B) if exactly one factor is conjugated. If A is conjugated, the caller conjugates the
  /// sums.
  BATCHLAS_DEVICE void multiply(Sums& sums, LocalMatrix<T> left, LocalMatrix<T> right, int row) const {
    const auto add_steps = [&](int first, int count) {
      const Tile<T, Chunk<T>> factors(right, first, 0);
      BATCHLAS_UNROLL
      for (int k = 0; k < chunk; ++k) {
        if (k >= count) break;
        BATCHLAS_UNROLL
        for (int index = 0; index < chunks; ++index) {
          const Chunk<T> column = left.chunk_at(row_of(row, index), first + k);
          BATCHLAS_UNROLL
          for (int j = 0; j < quad; ++j) {
            const T factor = conj_if(conjugate_a != conjugate_b, factors(k, j));
            BATCHLAS_UNROLL
            for (int i = 0; i < chunk; ++i) sums[j][index][i] = add_product(sums[j][index][i], column[i], factor);
          }
        }
      }
    };
    const int whole = depth & -chunk;
    BATCHLAS_UNROLL_BY(2)
    for (int first = 0; first < whole; first += chunk) add_steps(first, chunk);
    if (whole < depth) add_steps(whole, depth - whole);
  }

  BATCHLAS_DEVICE void combine(const Sums& sums, LocalMatrix<T> to, int row, int col, bool adds) const {
    BATCHLAS_UNROLL
    for (int j = 0; j < quad; ++j) {
      BATCHLAS_UNROLL
      for (int index = 0; index < chunks; ++index) {
        Chunk<T> values = sums[j][index];
        const auto on_real_diagonal = [&](int i) {
          return Structured && result == Form::Hermitian && row_of(row, index) + i == col + j;
        };
        if (adds) {
          const Chunk<T> old = to.chunk_at(row_of(row, index), col + j);
          BATCHLAS_UNROLL
          for (int i = 0; i < chunk; ++i) {
            values[i] = add_product(values[i], beta, on_real_diagonal(i) ? make<T>(real(old[i])) : old[i]);
          }
        }
        BATCHLAS_UNROLL
        for (int i = 0; i < chunk; ++i) values[i] = on_real_diagonal(i) ? make<T>(real(values[i])) : values[i];
        to.chunk_at(row_of(row, index), col + j) = values;
      }
    }
  }
};

template <class T, int Rows, bool Structured>
Refusal launch(const gpu::Stream& stream, const Product& call) {
  const int m = round_up(call.out.empty() ? 1 : static_cast<int>(call.out.rows), Rows);
  const int n = round_up(call.out.empty() ? 1 : static_cast<int>(call.out.cols), quad);
  const auto k = static_cast<int>(call.a.cols);
  const bool reads_c = !call.beta.is_zero();
  const bool whole = call.result == Form::General;
  Packing packing(call.out.batch);
  // If C is not read, the product overwrites A in shared memory.
  const int room = call.twofold || call.form != Form::General ? (m > n || reads_c ? m : n) : (reads_c ? 0 : n);
  const Slot<T> a = packing.reserve<T>(m, k > room ? k : room);
  const Slot<T> b = packing.reserve<T>(k, n);
  const Slot<T> c = reads_c ? packing.reserve<T>(m, n) : a;
  packing.spread(stream.limits, m / Rows * (n / quad));
  packing.thin_out(stream.limits);
  const PackedKernel<T, Rows, Structured> kernel{
      .packing = packing,
      .a = {packing, call.a, a, call.form == Form::General || call.form == Form::Upper},
      .b = {packing, call.b, b},
      .c = {packing, reads_c ? call.c : AnyMatrix{}, c, whole},
      .out = {packing, call.out, c, whole},
      .tiles_down = Divider(m / Rows),
      .depth = k,
      .alpha = call.alpha.as<T>(),
      .beta = call.beta.as<T>(),
      .reads_c = reads_c,
      .conjugate_a = call.conjugate_a,
      .conjugate_b = call.conjugate_b,
      .form = call.form,
      .result = call.result,
      .unit = call.unit,
      .twofold = call.twofold,
      .order = Divider(k > 0 ? (k + quad - 1) / quad : 1)};
  return gpu::launch(stream, packing.grid(), kernel);
}

template <class T, int Rows>
Refusal launch(const gpu::Stream& stream, const Product& call) {
  return call.is_general() ? launch<T, Rows, false>(stream, call.by_columns()) : launch<T, Rows, true>(stream, call);
}

}  // namespace

Refusal product_packed(const gpu::Stream& stream, const Product& call, const select::Knobs& knobs) {
  if (call.side() > (knobs["rows"] == 4 ? 64 : 80)) return "the product has more tiles than a block has threads";
  if (call.a.cols > largest_depth) return "the depth is above 256";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return knobs["rows"] == 4 ? launch<T, 4>(stream, call) : launch<T, 8>(stream, call);
  });
}

}  // namespace batchlas::ops
