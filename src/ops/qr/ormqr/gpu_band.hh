// The warps that share out the rows of some columns: those of one block, or of a cluster. All that passes between them
// is sums over the rows, in an order that depends only on their numbers.
#pragma once

#include "batchlas/gpu/mail.hh"
#include "batchlas/gpu/opaque.hh"
#include "ops/qr/ormqr/gpu_panels.hh"

namespace batchlas::ops::panels {

struct BandShape {
  static constexpr int most_warps = 8;
  static constexpr int most_blocks = 16;

  int warps;   ///< Of a block.
  int blocks;  ///< Of the cluster.
  int slots;   ///< The squares in shared memory that each warp has for its own use.
};

/// A sum that leaves the block is a turn of mail. The turns alternate between two boxes. No block can finish a turn
/// until all have begun it, so by then all have read the box that the next turn overwrites.
template <class T>
class Band {
 public:
  static int shared_bytes(const BandShape& shape) {
    return squares_of(shape) * sizeof(Square<T>) + (shape.blocks > 1 ? 2 * sizeof(Box) : 0);
  }

  /// If there are several blocks, a barrier of the cluster must follow.
  BATCHLAS_DEVICE Band(gpu::Block block, const BandShape& shape) : block(block), lane(block), shape(shape) {
    if (shape.blocks > 1 && block.thread() < 2) box(block.thread()).mail.open();
  }

  BATCHLAS_DEVICE int size() const { return shape.warps * shape.blocks; }
  /// This warp's number. Neighbours are in different blocks.
  BATCHLAS_DEVICE int index() const { return lane.warp * shape.blocks + gpu::Cluster::rank(); }

  /// Keeps the compiler from holding what it has derived from the lane's place beyond this point, which would spill.
  BATCHLAS_DEVICE void begin_phase() {
    lane.row = gpu::opaque(lane.row) & 7;
    lane.pair = gpu::opaque(lane.pair) & 3;
  }

  /// A square for all of the block's warps.
  BATCHLAS_DEVICE Square<T>& common() const { return *block.shared<Square<T>>(); }
  /// A square for a warp's term of a sum, which `reduce` uses too.
  BATCHLAS_DEVICE Square<T>& part(int number) const { return block.shared<Square<T>>()[1 + number]; }
  BATCHLAS_DEVICE Square<T>& slot(int number) const { return part(shape.warps + lane.warp * shape.slots + number); }
  /// A word for all of the block's warps, while the slots are not in use.
  BATCHLAS_DEVICE uint32_t& notice() const { return reinterpret_cast<uint32_t&>(part(shape.warps)); }

  /// The sum of the blocks' first parts, which lasts until the next sum. Each block adds up a share of the chunks, and
  /// sends the results to all.
  BATCHLAS_DEVICE Square<T>& sum_of_blocks() {
    const int rank = gpu::Cluster::rank();
    const auto first_of = [&](int owner) { return (owner * chunks + shape.blocks - 1) / shape.blocks; };
    const int first = first_of(rank);
    const int share = first_of(rank + 1) - first;
    const int room = first_of(1);
    Box& terms = begin_turn(share * shape.blocks * sizeof(Chunk<T>));
    BATCHLAS_ROLLED
    for (int at = block.thread(); at < chunks; at += block.threads()) {
      const int owner = at * shape.blocks / chunks;
      terms.mail.send(owner, terms.square.chunk(rank * room + at - first_of(owner)), part(0).chunk(at));
    }
    terms.mail.await(turn_++ / 2);
    Box& result = begin_turn(sizeof(Square<T>));
    BATCHLAS_ROLLED
    for (int at = block.thread(); at < share; at += block.threads()) {
      Chunk<T> total = terms.square.chunk(at);
      BATCHLAS_UNROLL_BY(4)
      for (int from = 1; from < shape.blocks; ++from) {
        const Chunk<T> term = terms.square.chunk(from * room + at);
        BATCHLAS_UNROLL
        for (int e = 0; e < Chunk<T>::size; ++e) total[e] = total[e] + term[e];
      }
      BATCHLAS_ROLLED
      for (int to = 0; to < shape.blocks; ++to) result.mail.send(to, result.square.chunk(first + at), total);
    }
    result.mail.await(turn_++ / 2);
    return result.square;
  }

  /// The four lanes that hold parts of some columns of a tile each take care of one column, or two lanes of the same.
  BATCHLAS_DEVICE int column() const { return lane.row + lane.pair / twins * block_side; }
  /// Whether this lane is the first of those.
  BATCHLAS_DEVICE bool speaks() const { return lane.pair % twins == 0; }
  /// The value that a lane has for the column that is row `row` of block `i`.
  template <class Value>
  BATCHLAS_DEVICE Value of_column(int i, int row, Value value) const {
    return lane.from(row, i * twins, value);
  }

  /// Combines all lanes' `parts`, one for each row of blocks of a tile, and returns the result for `column()`. It also
  /// gives every warp the first one's `news` for that column. A barrier must come between this and another use of the
  /// parts.
  template <class Combine>
  BATCHLAS_DEVICE T reduce(T (&parts)[blocks<T>], const Combine& combine, T& news) {
    // Each exchange halves the columns that a lane has, until one is left.
    BATCHLAS_UNROLL
    for (int mask = 2; mask > 0; --mask) {
      const int kept = mask / twins;
      const bool upper = (lane.pair & mask) != 0;
      if (kept == 0) parts[0] = combine(parts[0], lane.team.exchange(parts[0], mask));
      BATCHLAS_UNROLL
      for (int i = 0; i < kept; ++i) {
        const T given = choose(upper, parts[i], parts[i + kept]);
        parts[i] = combine(choose(upper, parts[i + kept], parts[i]), lane.team.exchange(given, mask));
      }
    }
    if (size() == 1) return parts[0];
    const int own = lane.team.lane() / twins;
    const auto post = [&](int number) { return part(number).entries + (turn_ & 1) * 2 * width<T> + own; };
    if (speaks()) {
      post(lane.warp)[0] = parts[0];
      post(lane.warp)[width<T>] = news;
    }
    block.sync();
    T total = fold<BandShape::most_warps>(shape.warps, combine, [&](int number) { return *post(number); });
    news = post(0)[width<T>];
    if (shape.blocks > 1) {
      Box& box = begin_turn((shape.blocks + 1) * width<T> * sizeof(T));
      T* const letters = box.square.entries + own;
      const int rank = gpu::Cluster::rank();
      BATCHLAS_ROLLED
      for (int to = lane.warp; to < shape.blocks && speaks(); to += shape.warps) {
        box.mail.send(to, letters[(1 + rank) * width<T>], total);
        if (rank == 0) box.mail.send(to, *letters, news);
      }
      box.mail.await(turn_ / 2);
      const auto letter = [&](int from) { return letters[(1 + from) * width<T>]; };
      news = *letters;
      total = shape.blocks > 4 ? fold<BandShape::most_blocks>(shape.blocks, combine, letter)
                               : fold<4>(shape.blocks, combine, letter);
    }
    ++turn_;
    return total;
  }

  gpu::Block block;
  BlockLane lane;
  BandShape shape;

 private:
  static constexpr int chunks = Square<T>::chunks;
  static constexpr int twins = 4 / blocks<T>;

  struct Box {
    Square<T> square;
    Chunk<T> overflow[BandShape::most_blocks];  ///< For a line more than there are blocks, or for uneven shares.
    alignas(16) gpu::Mailbox mail;
  };

  BATCHLAS_INLINE static int squares_of(const BandShape& shape) { return 1 + shape.warps * (1 + shape.slots); }
  BATCHLAS_DEVICE Box& box(int turn) const { return reinterpret_cast<Box*>(&common() + squares_of(shape))[turn & 1]; }

  BATCHLAS_DEVICE Box& begin_turn(int bytes) const {
    if (block.thread() == 0) box(turn_).mail.expect(bytes);
    return box(turn_);
  }

  /// Combines `count` terms as a tree, whose loads do not wait for each other.
  template <int Most, class Combine, class Term>
  BATCHLAS_DEVICE static T fold(int count, const Combine& combine, const Term& term) {
    T terms[Most];
    BATCHLAS_UNROLL
    for (int at = 0; at < Most; ++at) terms[at] = at == 0 || at < count ? term(at) : T{};
    BATCHLAS_UNROLL
    for (int at = 0; at < Most - 1; ++at) terms[at] = combine(terms[2 * at % Most], terms[(2 * at + 1) % Most]);
    return terms[Most - 2];
  }

  int turn_ = 0;
};

}  // namespace batchlas::ops::panels
