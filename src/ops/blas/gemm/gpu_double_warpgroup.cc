// Products in double precision on Hopper's tensor cores. One warpgroup copies slices of the factors into a ring of
// stages, and runs ahead into the next tile while the results of the last are written. Two more multiply. A tile is
// 4 x 4 cells, and each of their eight warps has a part of every cell, so all gain alike from a cell that is left out.
// The real and imaginary parts of a complex factor count as separate rows, so that a lane gets all four products of two
// entries.
#include "batchlas/gpu/mma.hh"
#include "batchlas/gpu/squad.hh"
#include "ops/blas/gemm/gpu_tiling.hh"

namespace batchlas::ops {
namespace {

using namespace device;
using Mma = gpu::Mma<double>;

template <class T>
class Kernel {
 public:
  static constexpr int max_threads = 384;

  static Refusal launch(const gpu::Stream& stream, const Product& call) {
    if (const Refusal refusal = Tiles::refusal(stream, call)) return refusal;
    const Kernel kernel(stream, call);
    return gpu::launch(stream, {kernel.tiles_.blocks(), max_threads, sizeof(Shared)}, kernel);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    if (gpu::compiles_warpgroups) {
      Shared& shared = *block.shared<Shared>();
      if (block.thread() == 0) shared.consumers.expect(Tiles::consumers);
      shared.ring.open(block, producers, Tiles::consumers);
      const int warp = block.team<32>().broadcast(block.thread() / 32, 0);
      if (warp < Tiles::consumers / 32) {
        gpu::set_registers<224, true>();
        consume(block, shared, warp);
      } else {
        gpu::set_registers<56, false>();
        produce(block, shared);
      }
    }
  }

 private:
  static constexpr int parts = is_complex_v<T> ? 2 : 1;
  static constexpr int side = 128 / parts;
  static constexpr int depth = 16;
  static constexpr int stages = 4;
  static constexpr int producers = 128;
  static constexpr int cells = 4;
  static constexpr int cell = side / cells;
  /// A warp's part of a cell.
  static constexpr int own_rows = Mma::rows / parts;
  static constexpr int own_cols = Mma::cols / parts;
  using Tiles = Tiling<T, side, depth>;
  using Place = typename Tiles::Place;
  /// The rows of each cell are apart, so that the step between cells does not depend on how a factor lies.
  using Piece = StagedFactor<T, cell, depth>;
  using Slice = Piece[cells];
  using Sums = double[cells * cells][4];

  struct Shared {
    Slice lefts[stages];
    Slice rights[stages];
    gpu::Ring<stages> ring;
    gpu::Gate consumers;
  };

  struct Layout {
    static constexpr int each = 4 / (parts * parts);
    static constexpr int count = each * cells * cells;
    static constexpr int together = 16;
    BATCHLAS_DEVICE static constexpr int row_of(int index) {
      return index / each % cells * cell + index % each / 2 * 8;
    }
    BATCHLAS_DEVICE static constexpr int col_of(int index) { return index / (each * cells) * cell + index % each % 2; }
  };

  /// How a warp reads its part of a factor's slices.
  struct View {
    Slice* slices;
    int first;
    bool by_rows;

    BATCHLAS_DEVICE T& at(unsigned turn, int piece, int row, int k) const {
      return slices[turn % stages][piece].at(by_rows, first + row, k);
    }

    /// The entries whose row, less their depth, is below `mirrored` are conjugated.
    BATCHLAS_DEVICE Mma::Left left(int lane, unsigned turn, int piece, int step, int mirrored = -side) const {
      return {lane, [&](int row, int k) {
                const T entry = at(turn, piece, row % own_rows, step + k);
                const bool flips = mirrored > -side && piece * cell + row % own_rows - step - k < mirrored;
                return row < own_rows ? real(entry) : imag(conj_if(flips, entry));
              }};
    }
    BATCHLAS_DEVICE Mma::Right right(int lane, unsigned turn, int piece, int step) const {
      return {lane, [&](int col, int k) {
                return reinterpret_cast<const double*>(&at(turn, piece, col / parts, step + k))[col % parts];
              }};
    }
  };

  /// How many cells of each row of cells need the warp's part, from the left.
  struct Widths {
    int each[cells];
  };

  Kernel(const gpu::Stream& stream, const Product& call) : tiles_(stream, call) {}

  BATCHLAS_DEVICE void produce(gpu::Block block, Shared& shared) const {
    const unsigned thread = block.thread() - Tiles::consumers;
    unsigned turn = 0;
    tiles_.each_tile(block, [&](const Place& place) {
      for (int term = 0; term < place.terms; ++term) {
        BATCHLAS_ROLLED
        for (int k = place.begin; k < place.end; k += depth, ++turn) {
          shared.ring.await_room(turn);
          const auto load = [&](Slice& slice, const FactorBatch<T> factor, int row, int rows) {
            const Item<T> from = factor.item(place.item).from(row, k);
            BATCHLAS_ROLLED
            for (int top = 0; top < rows; top += cell)
              slice[top / cell].template start_load<producers>(thread, factor, from.from(top, 0), rows - top,
                                                               place.end - k);
          };
          if (!tiles_.shares_slices(place))
            load(shared.rights[turn % stages], tiles_.right(term), place.col, place.cols);
          if (tiles_.crosses(place, k)) {
            expand(thread, shared.lefts[turn % stages], place, k);
          } else {
            load(shared.lefts[turn % stages], tiles_.left(place, term, k), place.row, place.rows);
          }
          shared.ring.mark_copying(turn);
        }
      }
    });
    block.close_copies();
    block.await_copies<0>();
  }

  /// Makes a slice that crosses A's diagonal, by columns. A warp reads eight rows of four columns at a time, which
  /// suits both sides of the diagonal.
  BATCHLAS_DEVICE void expand(unsigned thread, Slice& slice, const Place& place, int k) const {
    const auto row = static_cast<int>(thread % 8);
    const auto col = static_cast<int>(thread / 8);
    const typename Tiles::Column column(tiles_, place, 0, row, k + col);
    BATCHLAS_UNROLL
    for (int i = 0; i < side; i += 8) {
      T& entry = slice[i / cell].at(false, row + i % cell, col);
      if (column.is_one(i)) {
        entry = make<T>(1);
        continue;
      }
      BATCHLAS_UNROLL
      for (int part = 0; part < parts; ++part) {
        gpu::start_padded_copy<8>(reinterpret_cast<double*>(&entry) + part,
                                  reinterpret_cast<const double*>(column.address(i)) + part,
                                  column.is_read(i) && !(part == 1 && column.is_real(i)) ? 8 : 0);
      }
    }
  }

  BATCHLAS_DEVICE void consume(gpu::Block block, Shared& shared, int warp) const {
    const auto team = block.team<32>();
    const int row = warp / 4 * own_rows;
    const int col = warp % 4 * own_cols;
    gpu::Squad barrier(shared.consumers);
    unsigned turn = 0;
    tiles_.each_tile(block, [&](const Place& place) {
      tiles_.prefetch_c(block, place);
      Sums sums{};
      const Widths widths = widths_of(place, row, col);
      const bool is_whole = widths.each[0] == cells && widths.each[cells - 1] == cells;
      BATCHLAS_ROLLED
      for (int term = 0; term < place.terms; ++term) {
        if (is_complex_v<T> && term == 1) scale(sums, tiles_.phase());
        BATCHLAS_ROLLED
        for (int k = place.begin; k < place.end;) {
          const bool plain = !tiles_.crosses(place, k);
          const auto& left = tiles_.left(place, term, plain ? k : 0);
          const auto& right = tiles_.right(term);
          const View a{shared.lefts, row, plain && left.by_rows};
          const View b{tiles_.shares_slices(place) ? shared.lefts : shared.rights, col, right.by_rows};
          const int end = tiles_.run_end(place, k);
          const auto each_slice = [&](const auto& add) {
            BATCHLAS_ROLLED
            for (; k < end; k += depth, ++turn) {
              shared.ring.await_filled(turn);
              add();
              shared.ring.mark_used(turn);
            }
          };
          if constexpr (is_complex_v<T>) conjugate(sums, left.conjugate, right.conjugate);
          if (is_whole && (plain || !(tiles_.is_triangular() || tiles_.is_hermitian()))) {
            each_slice([&] { add_all(sums, team.lane(), a, b, turn); });
          } else {
            each_slice([&] {
              const int mirrored = !plain && tiles_.is_hermitian() ? k - place.row - row : -side;
              add_some(sums, team.lane(), a, b, turn, mirrored, [&](int i) {
                return !plain && tiles_.vanishes(place, k, i * cell + row, own_rows) ? 0 : widths.each[i];
              });
            });
          }
          if constexpr (is_complex_v<T>) conjugate(sums, left.conjugate, right.conjugate);
        }
      }
      tiles_.template store<Layout>(
          place, row + Mma::row(team.lane(), 0), col + Mma::col(team.lane(), 0) / parts,
          [&](int index) { return sum_at(sums, index); }, [&] { barrier.sync(); });
    });
  }

  BATCHLAS_DEVICE Widths widths_of(const Place& place, int row, int col) const {
    Widths widths{};
    BATCHLAS_UNROLL
    for (int i = 0; i < cells; ++i) {
      const int top = i * cell + row;
      const int cols = tiles_.needs_half(place) ? min(place.cols, top + own_rows) : place.cols;
      widths.each[i] = top < place.rows ? (cols - col + cell - 1) / cell : 0;
    }
    return widths;
  }

  BATCHLAS_DEVICE static void add_all(Sums& sums, int lane, const View& a, const View& b, unsigned turn) {
    BATCHLAS_UNROLL
    for (int step = 0; step < depth; step += Mma::depth) {
      Mma::Right rights[cells];
      BATCHLAS_UNROLL
      for (int j = 0; j < cells; ++j) rights[j] = b.right(lane, turn, j, step);
      BATCHLAS_UNROLL
      for (int i = 0; i < cells; ++i) add_row<cells>(sums, i, a.left(lane, turn, i, step), rights);
    }
  }

  /// A product that is merely predicated off takes as long as any, so each `width(i)` has a branch.
  template <class Width>
  BATCHLAS_DEVICE static void add_some(Sums& sums, int lane, const View& a, const View& b, unsigned turn, int mirrored,
                                       const Width& width) {
    Mma::Right rights[2][cells];
    BATCHLAS_UNROLL
    for (int at = 0; at < 2 * cells; ++at)
      rights[at / cells][at % cells] = b.right(lane, turn, at % cells, at / cells * Mma::depth);
    BATCHLAS_UNROLL
    for (int i = 0; i < cells; ++i) {
      const int count = width(i);
      if (count == 0) continue;
      const Mma::Left lefts[2] = {a.left(lane, turn, i, 0, mirrored), a.left(lane, turn, i, Mma::depth, mirrored)};
      const auto add = [&]<int Count>() {
        add_row<Count>(sums, i, lefts[0], rights[0]);
        add_row<Count>(sums, i, lefts[1], rights[1]);
      };
      if (count == 1)
        add.template operator()<1>();
      else if (count == 2)
        add.template operator()<2>();
      else if (count == 3)
        add.template operator()<3>();
      else
        add.template operator()<4>();
    }
  }

  template <int Count>
  BATCHLAS_DEVICE static void add_row(Sums& sums, int i, const Mma::Left& left, const Mma::Right (&rights)[cells]) {
    BATCHLAS_UNROLL
    for (int j = 0; j < Count; ++j) Mma::add(sums[i + j * cells], left, rights[j]);
  }

  BATCHLAS_DEVICE static T sum_at(const Sums& sums, int index) {
    const double(&own)[4] = sums[index / Layout::each];
    return is_complex_v<T> ? make<T>(own[0] - own[3], own[1] + own[2]) : make<T>(own[index % 4]);
  }

  /// Negates the sums that a factor's imaginary parts go into. Doing so before and after a product conjugates that
  /// factor.
  BATCHLAS_DEVICE static void conjugate(Sums& sums, bool left, bool right) {
    if (!left && !right) return;
    BATCHLAS_UNROLL
    for (auto& own : sums) {
      own[1] = right ? -own[1] : own[1];
      own[2] = left ? -own[2] : own[2];
      own[3] = left != right ? -own[3] : own[3];
    }
  }

  /// For complex sums.
  BATCHLAS_DEVICE static void scale(Sums& sums, T factor) {
    BATCHLAS_UNROLL
    for (int index = 0; index < cells * cells; ++index) {
      const T value = sum_at(sums, index) * factor;
      sums[index][0] = real(value);
      sums[index][1] = imag(value);
      sums[index][2] = sums[index][3] = 0;
    }
  }

  Tiles tiles_;
};

}  // namespace

Refusal double_product_warpgroup(const gpu::Stream& stream, const Product& call) {
  return is_complex(call.dtype()) ? Kernel<Complex<double>>::launch(stream, call)
                                  : Kernel<double>::launch(stream, call);
}

}  // namespace batchlas::ops
