// How many blocks of the resident reduction share an item, and for how many steps.
#pragma once

#include "batchlas/device/detail/packing.hh"
#include "ops/svd/gebrd/kernel_steps.hh"

namespace batchlas::ops::crews {

using namespace device;

inline constexpr int most_threads = 512;
inline constexpr int most_blocks = 160;
/// Up to this many blocks each read all the others' sums. More share out the adding, and meet a second time.
inline constexpr int one_round = 12;
/// `gebrd_in_registers` takes over from here.
template <class T>
inline constexpr int rows_in_registers = sizeof(T) == 16 ? 96 : 128;

/// How the blocks share an item.
struct Sharing {
  int blocks = 0;  ///< Of an item; 0 if it cannot run.
  bool on_chip = false;
  int crews = 0;  ///< The items in progress at once, if each has several blocks.
};

/// Where the parts of a block's shared memory lie, in entries. `BidiagonalSteps` comes first.
template <class T>
struct Layout {
  using Steps = BidiagonalSteps<T>;

  int cols;
  int threads;
  int bits = 5;      ///< A pair of columns has 2 to this many threads.
  Divider teams;     ///< Of those.
  int row_bits = 0;  ///< A product with the rows has 2 to this many partial sums.
  int length;        ///< Of those.
  int ld;
  int sums;
  int next;
  int scales;
  int columns;
  int64_t bytes;

  Layout(int m, int n, const Sharing& sharing, const gpu::Limits& limits)
      : cols((n + sharing.blocks - 1) / sharing.blocks), length(Steps::sums_length(m)) {
    const int chunks = Steps::chunks_of(m);
    const int wanted = round_up(chunks > 16 * cols ? chunks : 16 * cols, limits.width);
    const int most = limits.threads < most_threads ? limits.threads : most_threads;
    threads = wanted < most ? wanted : most;
    while (row_bits < 3 && chunks << (row_bits + 1) <= threads) ++row_bits;
    // One round takes all the columns if it can.
    while (bits > 2 && 2 * threads >> bits < cols) --bits;
    teams = Divider(threads >> bits);
    // The lanes that read shared memory together must use different banks.
    ld = (bits == 4 ? round_up(chunks + 4, 8) - 4 : (bits == 3 ? round_up(chunks + 2, 4) - 2 : chunks | 1)) *
         Chunk<T>::size;
    sums = Steps::bytes(m, cols) / int{sizeof(T)};
    next = sums + (length << row_bits);
    scales = next + (sharing.blocks > 1 ? length : 0);
    columns = scales + round_up(cols, quad);
    bytes = (columns + (sharing.on_chip ? int64_t{ld} * cols : 0)) * int64_t{sizeof(T)};
  }
};

template <class T>
class Planner {
 public:
  /// `at_once` blocks can wait for each other.
  Planner(const gpu::Limits& limits, int64_t at_once, int64_t batch, bool spreads)
      : limits_(limits), batch_(batch), spreads_(spreads), at_once_(least(at_once, most_blocks)) {}

  /// The fewest blocks that hold the item, or more if some multiprocessors would be idle.
  Sharing share(int m, int n) const {
    const int most = at_once_ > 0 ? least(at_once_, n) : 1;
    Sharing sharing{1, true};
    while (sharing.blocks < most && !fits(m, n, sharing)) ++sharing.blocks;
    sharing.on_chip = fits(m, n, sharing);
    if (!sharing.on_chip && spreads_) sharing.blocks = 1;
    if (!fits(m, n, sharing)) return {};
    if (at_once_ == 0) return sharing;
    // The letters of the crews take at most four times the memory of the batch.
    const int64_t affordable = batch_ * n / (sharing.blocks + 2);
    sharing.crews = least(least(at_once_ / sharing.blocks, batch_), affordable > 1 ? affordable : 1);
    // Beyond one round of sums, more blocks pay only if they replace many.
    const int useful = sharing.on_chip && 2 * sharing.blocks <= one_round ? least(one_round, n / 32) : n / 16;
    Sharing wider = sharing;
    wider.blocks = spreads_ ? least(at_once_ / sharing.crews, useful) : 1;
    return wider.blocks > sharing.blocks && fits(m, n, wider) ? wider : sharing;
  }

  /// The steps after which the rest is worth a launch of its own.
  int steps(int m, int n, const Sharing& now) const {
    int k = stage_step;
    for (; k < n && m - k > rows_in_registers<T>; k += stage_step) {
      const Sharing next = share(m - k, n - k);
      if (next.on_chip != now.on_chip || 5 * next.blocks <= 4 * now.blocks) break;
    }
    return least(k, n);
  }

 private:
  /// It keeps the corners aligned.
  static constexpr int stage_step = 8;

  static int least(int64_t a, int64_t b) { return static_cast<int>(a < b ? a : b); }
  bool fits(int m, int n, const Sharing& sharing) const {
    return Layout<T>(m, n, sharing, limits_).bytes <= limits_.shared_bytes;
  }

  gpu::Limits limits_;
  int64_t batch_;
  bool spreads_;
  int at_once_;
};

}  // namespace batchlas::ops::crews
