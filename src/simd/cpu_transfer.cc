#include "simd/transfer.hh"

namespace batchlas::simd::BATCHLAS_ISA {

template <Direction Way, class P>
[[gnu::flatten]] void move_strided(const AnyMatrix& matrix, Group group, Tile<P> tile, Part part) {
  const bool by_rows = matrix.cols > 1 && matrix.ld == 1 && (matrix.inc != 1 || matrix.rows == 1);
  AnyMatrix lines = by_rows ? matrix.transposed() : matrix;
  if (by_rows) {
    tile = tile.transposed();
    part = mirrored(part);
  }
  const int64_t size = lines.rows * lines.cols;
  if (part == Part::Whole && lines.inc == 1 && lines.ld == lines.rows && tile.inc == 1 && tile.ld == lines.rows) {
    // The item and the tile are both contiguous, so they can be recut into columns that suit the vectors.
    lines.rows = lines.ld = tile.ld = 32;
  }
  const LaneOffsets<P> offsets(group.count, matrix.stride);
  ElementOf<P>* data = first_item<P>(matrix, group);
  for (int j = 0; j * lines.rows < size; ++j) {
    const RowRange<Way, P> range(part, static_cast<int>(min(lines.rows, size - j * lines.rows)), j);
    move_line<Way>(data + (range.first * lines.inc + j * lines.ld) * parts<P>, lines.inc, offsets,
                   &tile(range.first, j), tile.inc, range.count);
    group.ahead.advance(range.count);
  }
}

#define BATCHLAS_MOVES(P)                                                              \
  template void move_strided<Direction::Load>(const AnyMatrix&, Group, Tile<P>, Part); \
  template void move_strided<Direction::Store>(const AnyMatrix&, Group, Tile<P>, Part);
BATCHLAS_FOR_EACH_PACK(BATCHLAS_MOVES)

}  // namespace batchlas::simd::BATCHLAS_ISA
