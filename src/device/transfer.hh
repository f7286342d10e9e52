// Copies a block's items between global and shared memory with coalesced accesses, whatever their strides. Each thread
// computes one position and then copies a run from it at a constant step. If the items are small, the run takes the
// same entry of successive items. If they are large, it crosses the lines of one item, where a line is a column or a
// row, whichever is nearer to contiguous.
#pragma once

#include "batchlas/device/detail/packing.hh"

namespace batchlas::device {

enum class Region : uint8_t { Whole, Lower };

/// Some columns of a wide matrix, for a transfer that was made for at least `count`.
struct Panel {
  int64_t first;
  int count;
};

/// `ThroughItems` is for `store_in_order`.
enum class Runs : uint8_t { Any, ThroughItems };

template <class T, Region Shape = Region::Whole, Runs Allowed = Runs::Any>
class Transfer {
 public:
  /// `packing` is complete. A `global` that is not given, or has no data, makes a transfer that does nothing. With
  /// `whole`, a triangle's transfer moves the other one too.
  Transfer(const Packing& packing, const AnyMatrix& global, Slot<T> slot, bool whole = false)
      : data_(static_cast<char*>(global.data)), item_bytes_(global.stride * bytes), slot_(slot) {
    if (global.data == nullptr || global.empty()) return;
    const auto rows = static_cast<int>(global.rows);
    const auto cols = static_cast<int>(global.cols);
    const auto address = reinterpret_cast<uintptr_t>(global.data);
    const bool aligned = address % 16 == 0 && (rows | global.stride | (cols > 1 ? global.ld : 0)) % chunk == 0;
    // Copies of 16 bytes pass by the first cache, so all blocks would queue for the few lines of a shared item.
    const bool shared = global.stride == 0 && global.batch > 1;
    if (address % sizeof(T) != 0 || (shared && bytes == 16)) unit_ = Unit::Halves;
    if (chunk > 1 && aligned && global.inc == 1 && !shared) unit_ = Unit::Chunks;

    const int height = unit_ == Unit::Chunks ? chunk : 1;
    const Axis down{global.inc * height * bytes, height * bytes, whole ? 0 : height};
    const Axis across{global.ld * bytes, slot.ld * bytes, whole ? 0 : -1};
    along_rows_ = height == 1 && global.lies_by_rows();
    fast_ = along_rows_ ? across : down;
    slow_ = along_rows_ ? down : across;
    line_ = Divider(along_rows_ ? cols : rows / height);

    const int positions = rows / height * cols;
    const int at_once = packing.threads() > positions ? packing.threads() / positions : 1;
    positions_ = Divider(positions);
    at_once_ = Divider(at_once);
    walk_ = {at_once * item_bytes_, at_once * packing.stride(), 0};
    if (Allowed == Runs::Any && positions >= 4 * packing.threads())
      plan_sweeps(packing, height, along_rows_ ? rows : cols);
    idle_ = false;
    if (global.fills_stride()) items_ahead_ = static_cast<int>(prefetch_distance / item_bytes_);
  }

  BATCHLAS_INLINE Slot<T> slot() const { return slot_; }

  /// Starts an asynchronous load, which `Block::finish_copies` waits for. The load of a triangle may bring some entries
  /// from beyond the diagonal.
  template <class... Columns>
  BATCHLAS_DEVICE void start_load(gpu::Block block, const Packing& packing, Columns... panel) const {
    const auto load = [&]<class Word>(Word* global, Word* local) { block.start_copy<sizeof(Word)>(local, global); };
    for_each_position(block, packing, [&](auto unit, const Position& at) { for_each_item(unit, at, load); }, panel...);
  }

  /// Fetches into the cache what a block that starts a little later will load. A kernel that computes for long has
  /// few blocks waiting for memory at once, and each then waits less.
  BATCHLAS_DEVICE void prefetch(gpu::Block block, const Packing& packing) const {
    if (items_ahead_ == 0 || block.thread() != 0) return;
    const int64_t first = packing.first(block) + items_ahead_;
    const int64_t count = packing.count_from(first);
    if (count > 0) block.prefetch(data_ + first * item_bytes_, static_cast<int>(count * item_bytes_));
  }

  /// The caller must put a barrier before this store.
  template <class... Columns>
  BATCHLAS_DEVICE void store(gpu::Block block, const Packing& packing, Columns... panel) const {
    const auto visit = [&]<class Word>(Moving<Word> unit, const Position& at) {
      if constexpr (Shape == Region::Lower && __is_same(Word, Chunk<T>)) {
        if (at.depth + (at.items - 1) * walk_.depth < 0) return store_across_diagonal(at);
      }
      for_each_item(unit, at, [](Word* global, Word* local) { *global = *local; });
    };
    for_each_position(block, packing, visit, panel...);
  }

  /// Column j of each item comes from its local column `order[j]`.
  BATCHLAS_DEVICE void store_in_order(gpu::Block block, const Packing& packing, Slot<int> order) const {
    static_assert(Allowed == Runs::ThroughItems);
    for_each_position(block, packing, [&]<class Word>(Moving<Word> unit, Position at) {
      const int* source = &packing.local(block, order, at.item)[at.col];
      const int items = at.items;
      at.items = 1;
      BATCHLAS_ROLLED
      for (int done = 0; done < items; ++done) {
        const int shift = (*source - at.col) * slot_.ld * bytes;
        for_each_item(unit, at, [&](Word* global, Word* local) { *global = *(local + shift / int{sizeof(Word)}); });
        at.global += walk_.global;
        at.local += walk_.local;
        source += walk_.local / int{sizeof(int)};
      }
    });
  }

 private:
  static constexpr int bytes = sizeof(T);
  static constexpr int chunk = Chunk<T>::size;

  /// `Halves` moves the parts of a complex number apart, as when it is aligned only as they are.
  enum class Unit : uint8_t { Chunks, Elements, Halves };

  template <class Word>
  struct Moving {};

  /// What one step adds to the global address, to the shared address, and to `depth`, which is the row minus the
  /// column.
  struct Axis {
    int64_t global = 0;
    int local = 0;
    int depth = 0;
  };

  /// The start of a run of `items` steps. A run through the items starts at item number `item` of the block.
  struct Position {
    char* global;
    char* local;
    int item;
    int items;
    int col;
    int depth;
  };

  /// Plans the runs across an item's lines. It interleaves enough of them to give every thread one, and to fill whole
  /// memory transactions.
  void plan_sweeps(const Packing& packing, int height, int lines) {
    const int line = line_.divisor();
    const int across = line * packing.items();
    int phases = packing.threads() / across;
    if (4 * phases * across < 3 * packing.threads()) phases = 2 * packing.threads() / across;
    const int least = (256 + line * height * bytes - 1) / (line * height * bytes);
    phases = phases > least ? phases : least;
    lines_ = lines;
    at_once_ = Divider(phases);
    walk_ = {phases * slow_.global, phases * slow_.local, phases * slow_.depth};
  }

  template <class Visit, class... Columns>
  BATCHLAS_DEVICE void for_each_position(gpu::Block block, const Packing& packing, const Visit& visit,
                                         Columns... panel) const {
    const bool sweeps = Allowed == Runs::Any && lines_ > 0;
    const int own_item = sweeps ? 0 : positions_.quotient(block.thread());
    const int remaining = packing.count(block) - own_item;
    if (idle_ || own_item >= at_once_.divisor() || remaining <= 0) return;
    const int own_items = at_once_.quotient(remaining - 1) + 1;
    const int end = sweeps ? remaining * at_once_.divisor() * line_.divisor() : positions_.divisor();
    char* const global = data_ + (packing.first(block) + own_item) * item_bytes_ +
                         (0 + ... + (panel.first * (along_rows_ ? fast_ : slow_).global));
    char* const local = block.shared<char>(own_item * packing.stride() + slot_.offset);
    const auto walk = [&]<class Word>(Moving<Word> unit) {
      constexpr int least_depth = __is_same(Word, Chunk<T>) ? 1 - chunk : 0;
      BATCHLAS_ROLLED
      for (int at = block.thread() - own_item * positions_.divisor(); at < end; at += packing.threads()) {
        int slow = line_.quotient(at);
        const int fast = at - slow * line_.divisor();
        Position run{global, local, own_item, own_items, 0, 0};
        if (sweeps) {
          const int item = at_once_.quotient(slow);
          slow -= item * at_once_.divisor();
          int last = lines_ - 1;
          if (!along_rows_) ((last = min(last, panel.count - 1)), ...);
          if (Shape == Region::Lower && slow_.depth < 0) last = min(last, fast * fast_.depth - least_depth);
          if (Shape == Region::Lower && slow_.depth > 0 && slow < fast)
            slow += steps_between(slow, fast - 1) * at_once_.divisor();
          if (slow > last) continue;
          run.items = steps_between(slow, last);
          run.global += static_cast<uint32_t>(item) * item_bytes_;
          run.local += item * packing.stride();
        }
        run.col = along_rows_ ? fast : slow;
        run.depth = fast * fast_.depth + slow * slow_.depth;
        if ((Shape == Region::Lower && run.depth < least_depth) || ((run.col >= panel.count) || ...)) continue;
        run.global += static_cast<uint32_t>(fast) * fast_.global + static_cast<uint32_t>(slow) * slow_.global;
        run.local += fast * fast_.local + slow * slow_.local;
        visit(unit, run);
      }
    };
    if (chunk > 1 && unit_ == Unit::Chunks) return walk(Moving<Chunk<T>>{});
    if (!is_complex_v<T> || unit_ == Unit::Elements) return walk(Moving<T>{});
    walk(Moving<RealOf<T>>{});
  }

  /// The number of steps in a run across the lines from `first` to `last`.
  BATCHLAS_DEVICE int steps_between(int first, int last) const { return at_once_.quotient(last - first) + 1; }

  template <class Word, class Move>
  BATCHLAS_DEVICE void for_each_item(Moving<Word> /*unit*/, Position at, const Move& move) const {
    const auto step = [&] {
      move(reinterpret_cast<Word*>(at.global), reinterpret_cast<Word*>(at.local));
      if constexpr (sizeof(Word) < sizeof(T))
        move(reinterpret_cast<Word*>(at.global) + 1, reinterpret_cast<Word*>(at.local) + 1);
      at.global += walk_.global;
      at.local += walk_.local;
    };
    BATCHLAS_ROLLED
    for (; at.items >= 4; at.items -= 4) {
      BATCHLAS_UNROLL
      for (int i = 0; i < 4; ++i) step();
    }
    if (at.items == 0) return;
    step();
    if (at.items > 1) step();
    if (at.items > 2) step();
  }

  /// Stores a run of chunks that may start above the diagonal, and leaves the entries above it unwritten.
  BATCHLAS_DEVICE void store_across_diagonal(const Position& at) const {
    int depth = at.depth;
    for_each_item(Moving<Chunk<T>>{}, at, [&](Chunk<T>* global, const Chunk<T>* local) {
      const Chunk<T> values = *local;
      if (depth >= 0) *global = values;
      BATCHLAS_UNROLL
      for (int i = 1; i < chunk; ++i) {
        if (depth < 0 && depth + i >= 0) (*global)[i] = values[i];
      }
      depth += walk_.depth;
    });
  }

  char* data_;
  int64_t item_bytes_;
  Axis fast_;  ///< The dimension whose stride in global memory is the smaller.
  Axis slow_;
  Axis walk_;  ///< A step of a run.
  Slot<T> slot_;
  Divider line_;         ///< The positions along the fast dimension.
  Divider positions_;    ///< In one item.
  Divider at_once_;      ///< The items that the block's threads cover together, or the runs that share an item's lines.
  int lines_ = 0;        ///< Of an item, if runs cross them; else 0.
  int items_ahead_ = 0;  ///< 0 unless the items fill one range of memory.
  Unit unit_ = Unit::Elements;
  bool along_rows_ = false;
  bool idle_ = true;
};

}  // namespace batchlas::device
