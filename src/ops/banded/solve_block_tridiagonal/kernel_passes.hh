// The passes of the drivers of solve_block_tridiagonal.
#pragma once

#include "ops/banded/solve_block_tridiagonal/call.hh"
#include "passes/group_pass.hh"

namespace batchlas::ops {

/// Writes the lower triangle in the storage of `pbtrf`, with 2 m diagonals.
struct PackBlocks {
  static constexpr const char* name = "pack blocks";

  BlockTridiagonal call;
  AnyMatrix ab;

  BATCHLAS_INLINE AnyMatrix extent() const { return ab; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const auto m = static_cast<uint32_t>(call.side());
    int64_t link = static_cast<uint32_t>(at.col) / m;
    int64_t col = at.col - link * m;
    for (const int64_t end = gpu::min(at.col + passes::strip, ab.cols); at.col < end; ++at.col) {
      const int64_t row = col + at.row;
      const bool is_entry = row < 2 * m && at.col + at.row < ab.cols;
      const T* const from =
          row < m ? call.diagonal.at<T>(at.item, link, row, col) : call.below.at<T>(at.item, link, row - m, col);
      passes::put(ab, at, is_entry ? gpu::load(from) : T{});
      if (++col < m) continue;
      col = 0;
      ++link;
    }
  }
};

/// One level of cyclic reduction, which eliminates the links 0, 2, 4 and so on. The scratch has an item for each of
/// those, with the links of an item of the call in a run.
struct ReductionLevel {
  BlockTridiagonal call;
  BlockTridiagonal reduced;  ///< The Schur complement on the other links, which is solved in place.
  int64_t eliminated;
  AnyMatrix factors;  ///< The diagonal blocks, and then their factors L.
  /// The rest of each block row: the block on the left, the one on the right, and the right-hand sides. Then L⁻¹ times
  /// that.
  AnyMatrix rest;
  /// On the way down, the product of the adjoint of the two blocks with all three. On the way up, the two neighbours'
  /// solutions.
  AnyMatrix work;
  int32_t* codes;  ///< The `info` of `factors`.

  /// Calls `visit(item, link, col)` for a strip of a pass over `extent`.
  template <class Visit>
  BATCHLAS_DEVICE static void each(const AnyMatrix& extent, int64_t links, passes::Place at, const Visit& visit) {
    const int64_t item = at.item / links;
    for (int64_t col = at.col; col < gpu::min(at.col + passes::strip, extent.cols); ++col)
      visit(item, at.item - item * links, col);
  }

  template <class T>
  BATCHLAS_DEVICE T entry(const Blocks& blocks, int64_t item, int64_t link, int64_t row, int64_t col) const {
    return gpu::conj_if(call.conjugated, gpu::load(blocks.at<T>(item, link, row, col)));
  }
};

struct GatherEliminated : ReductionLevel {
  static constexpr const char* name = "gather links";

  BATCHLAS_INLINE AnyMatrix extent() const { return rest; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t m = call.side();
    each(rest, eliminated, at, [&](int64_t item, int64_t index, int64_t col) {
      const int64_t link = 2 * index;
      const passes::Place to{at.row, col, at.item};
      T value{};
      if (col <= at.row) passes::put(factors, to, entry<T>(call.diagonal, item, link, at.row, col));
      if (col < m) {
        if (link > 0) value = entry<T>(call.below, item, link - 1, at.row, col);
      } else if (col < 2 * m) {
        if (link + 1 < call.length()) value = gpu::conj(entry<T>(call.below, item, link, col - m, at.row));
      } else {
        value = passes::get<T>(call.b, {link * m + at.row, col - 2 * m, item});
      }
      passes::put(rest, to, value);
    });
  }
};

struct FormComplement : ReductionLevel {
  static constexpr const char* name = "form complement";

  BATCHLAS_INLINE AnyMatrix extent() const {
    return AnyMatrix::packed(nullptr, rest.dtype, rest.rows, rest.cols, reduced.length() * call.x.batch);
  }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t m = call.side();
    const int64_t row = at.row;
    each(rest, reduced.length(), at, [&](int64_t item, int64_t index, int64_t col) {
      const auto product = [&](int64_t link, int64_t i, int64_t j) {
        return link < eliminated ? passes::get<T>(work, {i, j, item * eliminated + link}) : T{};
      };
      const int64_t link = 2 * index + 1;
      if (col <= row) {
        const T sum = product(index, m + row, m + col) + product(index + 1, row, col);
        gpu::store(reduced.diagonal.at<T>(item, index, row, col), entry<T>(call.diagonal, item, link, row, col) - sum);
      }
      if (col < m && index + 1 < reduced.length())
        gpu::store(reduced.below.at<T>(item, index, row, col), -product(index + 1, m + row, col));
      if (col < 2 * m) return;
      const T sum = product(index, m + row, col) + product(index + 1, row, col);
      passes::put(reduced.b, {index * m + row, col - 2 * m, item},
                  passes::get<T>(call.b, {link * m + row, col - 2 * m, item}) - sum);
    });
  }
};

struct GatherNeighbours : ReductionLevel {
  static constexpr const char* name = "gather neighbours";

  BATCHLAS_INLINE AnyMatrix extent() const { return work; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    each(work, eliminated, at, [&](int64_t item, int64_t index, int64_t col) {
      const int64_t row = (index - 1) * call.side() + at.row;
      const bool exists = row >= 0 && row < reduced.x.rows;
      passes::put(work, {at.row, col, at.item}, exists ? passes::get<T>(reduced.x, {row, col, item}) : T{});
    });
  }
};

/// An item's `info` is that of its first eliminated link that failed, or else that of its complement.
struct MergeLevels : ReductionLevel {
  static constexpr const char* name = "merge levels";
  static constexpr bool real_only = true;

  passes::GroupNeeds needs() const { return {DType::F32, call.x.batch, eliminated / 8, eliminated}; }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const auto m = static_cast<int32_t>(call.side());
    int32_t first = INT32_MAX;
    BATCHLAS_UNROLL_BY(4)
    for (int32_t index = group.lane(); index < eliminated; index += group.size()) {
      const int32_t code = codes[item * eliminated + index];
      first = gpu::min(first, code == 0 ? INT32_MAX : 2 * index * m + code);
    }
    first = -group.max(-first);
    const int32_t inner = reduced.length() > 0 ? reduced.info[item] : 0;
    if (first == INT32_MAX) first = inner == 0 ? 0 : inner + ((inner - 1) / m + 1) * m;
    if (group.lane() == 0) call.info[item] = first;
  }
};

struct InterleaveSolutions : ReductionLevel {
  static constexpr const char* name = "interleave solutions";

  BATCHLAS_INLINE AnyMatrix extent() const { return call.x; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int64_t m = call.side();
    const int64_t link = at.row / m;
    const int64_t row = at.row - link * m;
    const bool failed = call.info[at.item] != 0;
    if (failed && call.keeps_failed) return;
    const auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
    each(call.x, 1, at, [&](int64_t item, int64_t /*index*/, int64_t col) {
      const T value = link % 2 == 0 ? passes::get<T>(rest, {row, 2 * m + col, item * eliminated + link / 2})
                                    : passes::get<T>(reduced.x, {link / 2 * m + row, col, item});
      passes::put(call.x, {at.row, col, item}, failed ? gpu::make<T>(nan, nan) : value);
    });
  }
};

}  // namespace batchlas::ops
