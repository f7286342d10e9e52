// Streams any number of right-hand sides past a factorisation that stays in shared memory. They come in panels, and
// an item's group splits into parts that take a column each.
#pragma once

#include "device/overflow.hh"
#include "device/reduction_team.hh"
#include "device/transfer.hh"

namespace batchlas::device {

/// The room for the right-hand sides in each item's share.
template <class T>
struct RightSideSlots {
  int part_bits = 0;
  int width;
  Slot<T> panel;
  Slot<T> work;  ///< A column for each part.

  /// With no `lanes`, there is no `work`.
  RightSideSlots(Packing& packing, const AnyMatrix& b, int lanes) {
    constexpr int most_parts = 16;
    constexpr int least_width = 8;
    while ((1 << part_bits) < b.cols && (2 << part_bits) <= lanes && (2 << part_bits) <= most_parts) ++part_bits;
    const int parts = 1 << part_bits;
    const int room = parts > least_width ? parts : least_width;
    width = b.cols < room ? static_cast<int>(b.cols) : room;
    panel = packing.reserve<T>(static_cast<int>(b.rows), width);
    if (lanes > 0) work = packing.reserve<T>(static_cast<int>(b.rows), parts);
  }
};

template <class T>
class RightSides {
 public:
  /// With `conjugate`, the solver's matrix is the conjugate of the system's. A failed item's `x` is its `b` if
  /// `in_place`, and else NaN.
  RightSides(const Packing& packing, const RightSideSlots<T>& slots, const AnyMatrix& b, const AnyMatrix& x,
             bool in_place, bool conjugate)
      : b_(packing, b.block(0, 0, x.rows, slots.width), slots.panel),
        x_(packing, x.block(0, 0, x.rows, slots.width), slots.panel),
        slots_(slots),
        cols_(x.cols),
        in_place_(in_place),
        conjugate_(conjugate) {}

  /// Starts loading the first panel, so that it arrives together with the matrix.
  BATCHLAS_DEVICE void start_load(gpu::Block block, const Packing& packing) const { b_.start_load(block, packing); }

  /// The first panel, for a kernel that solves it by itself and then calls `store` after a barrier.
  BATCHLAS_DEVICE LocalMatrix<T> local(gpu::Block block, const Packing& packing) const {
    return packing.local(block, slots_.panel);
  }
  BATCHLAS_DEVICE void store(gpu::Block block, const Packing& packing) const { x_.store(block, packing); }

  /// `solver.solve(part, vector)` works in place and ends with a barrier. Its element i comes from row
  /// `solver.source(i)` of B, and goes to row `solver.target(i)` of X. Returns what this thread has seen, as one of
  /// the `reduction_team`.
  template <class Group, class Solver>
  BATCHLAS_DEVICE OverflowCheck<RealOf<T>> solve(gpu::Block block, const Packing& packing, const Group& group, int n,
                                                 bool failed, const Solver& solver) const {
    const gpu::Part part(group, slots_.part_bits);
    const LocalMatrix<T> panel = packing.local(block, slots_.panel);
    const LocalMatrix<T> work = packing.local(block, slots_.work).column(part.index());
    const auto team = reduction_team(block, group);
    const auto survey = [&](Magnitude<RealOf<T>>& seen, int count) {
      BATCHLAS_ROLLED
      for (int i = team.lane(); i < n; i += team.size()) {
        BATCHLAS_UNROLL_BY(2)
        for (int j = 0; j < count; ++j) seen.see(panel(i, j));
      }
    };
    OverflowCheck<RealOf<T>> watch;
    BATCHLAS_ROLLED
    for (int64_t first = 0; first < cols_; first += slots_.width) {
      const auto count = static_cast<int>(min(cols_ - first, int64_t{slots_.width}));
      if (first > 0) {
        block.sync();
        b_.start_load(block, packing, Panel{first, count});
        block.finish_copies();
      }
      survey(watch.sides, count);
      BATCHLAS_ROLLED
      for (int base = 0; base < count; base += part.parts()) {
        const LocalMatrix<T> b = panel.column(base + part.index());
        const int rows = base + part.index() < count ? n : 0;
        BATCHLAS_ROLLED
        for (int i = part.lane(); i < rows; i += part.size()) work[i] = conj_if(conjugate_, b[solver.source(i)]);
        part.sync();
        solver.solve(part, work);
        BATCHLAS_ROLLED
        for (int i = part.lane(); i < (failed && in_place_ ? 0 : rows); i += part.size()) {
          b[solver.target(i)] = failed ? not_a_number<T>() : conj_if(conjugate_, work[i]);
        }
      }
      block.sync();
      x_.store(block, packing, Panel{first, count});
      survey(watch.solution, count);
    }
    return watch;
  }

 private:
  Transfer<T> b_;
  Transfer<T> x_;
  RightSideSlots<T> slots_;
  int64_t cols_;
  bool in_place_;
  bool conjugate_;
};

}  // namespace batchlas::device
