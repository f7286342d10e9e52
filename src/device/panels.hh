// Splits an operand whose columns are independent into panels, and gives each panel its own blocks.
#pragma once

#include "device/transfer.hh"

namespace batchlas::device {

/// A `Transfer` counts fewer entries than this in an item.
inline constexpr int most_positions = 1 << 15;

/// The largest triangle that is staged beside a panel.
inline constexpr int most_solved_rows = 96;

class PanelGrid {
 public:
  /// An item has `other_bytes` of shared memory besides its panel. Wide panels leave room for a second block.
  PanelGrid(const gpu::Limits& limits, int64_t cols, int other_bytes, int column_bytes) : cols_(cols) {
    int widest = Packing::usual_threads;
    const auto room = [&] { return limits.shared_bytes / (widest > 32 ? 2 : 1) - 256; };
    while (widest > 1 && other_bytes + widest * column_bytes > room()) widest /= 2;
    count_ = (cols + widest - 1) / widest;
    width_ = count_ <= 1 ? static_cast<int>(cols > 0 ? cols : 1) : widest;
  }

  int width() const { return width_; }
  BATCHLAS_INLINE int64_t count() const { return count_; }
  /// The first panel of `a`, from which a `Transfer` for all the panels is made.
  AnyMatrix first_of(const AnyMatrix& a) const { return a.block(0, 0, a.rows, a.cols < width_ ? a.cols : width_); }
  gpu::Grid grid(const Packing& packing) const {
    gpu::Grid grid = packing.grid();
    grid.blocks *= count_;
    return grid;
  }

  /// This block, numbered as the `Packing` numbers blocks, which takes no account of panels.
  BATCHLAS_DEVICE gpu::Block block_of(gpu::Block place) const {
    return place.renumbered(count_ == 1 ? place.index() : place.index() / count_);
  }
  BATCHLAS_DEVICE Panel panel_of(gpu::Block place) const {
    const int64_t first = (place.index() - block_of(place).index() * count_) * width_;
    return {first, static_cast<int>(min<int64_t>(cols_ - first, width_))};
  }

 private:
  int64_t cols_;
  int64_t count_;
  int width_;
};

}  // namespace batchlas::device
