// The warps that share out the rows of some columns: those of one block, or of a cluster. All that passes between them
// is sums over the rows, in an order that depends only on their numbers.
#pragma once

#include "batchlas/gpu/mail.hh"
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
    const int boxes = shape.blocks > 1 ? 2 * sizeof(Box) : (shape.warps > 1 ? sizeof(Square<T>) : 0);
    return shape.warps * (1 + shape.slots) * sizeof(Square<T>) + boxes;
  }

  /// If there are several blocks, a barrier of the cluster must follow.
  BATCHLAS_DEVICE Band(gpu::Block block, const BandShape& shape) : block(block), lane(block), shape(shape) {
    if (shape.blocks > 1 && block.thread() < 2) box(block.thread()).mail.open();
  }

  BATCHLAS_DEVICE int size() const { return shape.warps * shape.blocks; }
  /// This warp's number. Neighbours are in different blocks.
  BATCHLAS_DEVICE int index() const { return lane.warp * shape.blocks + gpu::Cluster::rank(); }

  BATCHLAS_DEVICE Square<T>& slot(int number) const {
    return block.shared<Square<T>>()[shape.warps + lane.warp * shape.slots + number];
  }
  /// A square that the warp may use from reading one sum of tiles until it begins the next sum.
  BATCHLAS_DEVICE Square<T>& spare() const { return part(lane.warp); }

  /// A word that every thread of the first block finds at the same place, before the slots are in use.
  BATCHLAS_DEVICE uint32_t& notice() const { return reinterpret_cast<uint32_t&>(part(shape.warps)); }

  /// The sum of the warps' tiles, which lasts until the next sum.
  BATCHLAS_DEVICE Square<T>& sum(Tile<T>& tile) {
    lane.team.sync();
    spare().put(lane, tile);
    block.sync();
    if (size() == 1) return spare();
    if (shape.blocks > 1) return sum_in_cluster();
    BATCHLAS_UNROLL_BY(2)
    for (int at = block.thread(); at < chunks; at += block.threads()) box(0).square.chunk(at) = sum_in_block(at);
    block.sync();
    return box(0).square;
  }

  /// The four lanes that hold parts of some columns of a tile each take care of one column, or two lanes of the same.
  BATCHLAS_DEVICE int column() const { return lane.row + lane.pair / twins * block_side; }
  /// The value that a lane has for the column that is row `row` of block `i`.
  template <class Value>
  BATCHLAS_DEVICE Value of_column(int i, int row, Value value) const {
    return lane.from(row, i * twins, value);
  }

  /// Where the first warp may put a value for each column, which the next `reduce` takes to all the others.
  BATCHLAS_DEVICE T& announcement(int i, int row) const { return posts(0)[width<T> + row * blocks<T> + i]; }
  /// What the last `reduce` brought.
  BATCHLAS_DEVICE T announced(int i, int row) const { return announced_[row * blocks<T> + i]; }

  /// Combines all lanes' `parts`, one for each row of blocks of a tile, and returns the result for `column()`. A
  /// barrier must come between this and a use of `spare`.
  template <bool Announces, class Combine>
  BATCHLAS_DEVICE T reduce(T (&parts)[blocks<T>], const Combine& combine) {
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
    const int own = lane.team.lane() / twins;
    const bool writes = lane.pair % twins == 0;
    if (writes) posts(lane.warp)[own] = parts[0];
    block.sync();
    T total = fold<BandShape::most_warps>(shape.warps, combine, [&](int warp) { return posts(warp)[own]; });
    announced_ = posts(0) + width<T>;
    if (shape.blocks > 1) {
      Box& box = begin_turn((shape.blocks + (Announces ? 1 : 0)) * width<T> * sizeof(T));
      T* const letters = box.square.entries;
      const int rank = gpu::Cluster::rank();
      BATCHLAS_ROLLED
      for (int to = lane.warp; to < shape.blocks && writes; to += shape.warps) {
        box.mail.send(to, letters[(1 + rank) * width<T> + own], total);
        if (Announces && rank == 0) box.mail.send(to, letters[own], announced_[own]);
      }
      box.mail.await(turn_ / 2);
      const auto letter = [&](int from) { return letters[(1 + from) * width<T> + own]; };
      total = fold<BandShape::most_blocks>(shape.blocks, combine, letter);
      announced_ = letters;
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

  BATCHLAS_DEVICE Square<T>& part(int warp) const { return block.shared<Square<T>>()[warp]; }
  BATCHLAS_DEVICE T* posts(int warp) const { return part(warp).entries + (turn_ & 1) * 2 * width<T>; }
  BATCHLAS_DEVICE Box& box(int turn) const {
    return reinterpret_cast<Box*>(&part(shape.warps * (1 + shape.slots)))[turn & 1];
  }

  BATCHLAS_DEVICE Box& begin_turn(int bytes) const {
    if (block.thread() == 0) box(turn_).mail.expect(bytes);
    return box(turn_);
  }

  /// Combines `count` terms as a tree, whose loads wait neither for each other nor for a branch between them.
  template <int Most, class Combine, class Term>
  BATCHLAS_DEVICE static auto fold(int count, const Combine& combine, const Term& term) {
    using Value = decltype(term(0));
    if constexpr (Most == 1) {
      return term(0);
    } else {
      if (count <= Most / 2) return fold<Most / 2>(count, combine, term);
      Value terms[Most];
      BATCHLAS_UNROLL
      for (int at = 0; at < Most; ++at) terms[at] = at <= Most / 2 || at < count ? term(at) : Value{};
      BATCHLAS_UNROLL
      for (int at = Most - 1; at > 0; --at) terms[at & (at - 1)] = combine(terms[at & (at - 1)], terms[at]);
      return terms[0];
    }
  }

  /// The sum of `count` chunks.
  template <class Term>
  BATCHLAS_DEVICE static Chunk<T> add_chunks(int count, const Term& term) {
    Chunk<T> total = term(0);
    BATCHLAS_UNROLL_BY(4)
    for (int at = 1; at < count; ++at) {
      const Chunk<T> next = term(at);
      BATCHLAS_UNROLL
      for (int e = 0; e < Chunk<T>::size; ++e) total[e] = total[e] + next[e];
    }
    return total;
  }

  BATCHLAS_DEVICE Chunk<T> sum_in_block(int at) const {
    return add_chunks(shape.warps, [&](int warp) { return part(warp).chunk(at); });
  }

  /// Each block sums a share of the chunks, and sends the results to all.
  BATCHLAS_DEVICE Square<T>& sum_in_cluster() {
    const int rank = gpu::Cluster::rank();
    const auto first_of = [&](int owner) { return owner * chunks / shape.blocks; };
    const int first = first_of(rank);
    const int share = first_of(rank + 1) - first;
    const int room = (chunks + shape.blocks - 1) / shape.blocks;
    Box& terms = begin_turn(share * shape.blocks * sizeof(Chunk<T>));
    BATCHLAS_ROLLED
    for (int at = block.thread(); at < chunks; at += block.threads()) {
      const int owner = ((at + 1) * shape.blocks - 1) / chunks;
      terms.mail.send(owner, terms.square.chunk(rank * room + at - first_of(owner)), sum_in_block(at));
    }
    terms.mail.await(turn_++ / 2);
    block.sync();
    Box& result = begin_turn(sizeof(Square<T>));
    BATCHLAS_ROLLED
    for (int at = block.thread(); at < share; at += block.threads()) {
      const Chunk<T> total = add_chunks(shape.blocks, [&](int from) { return terms.square.chunk(from * room + at); });
      BATCHLAS_ROLLED
      for (int to = 0; to < shape.blocks; ++to) result.mail.send(to, result.square.chunk(first + at), total);
    }
    result.mail.await(turn_++ / 2);
    return result.square;
  }

  int turn_ = 0;
  const T* announced_ = nullptr;
};

}  // namespace batchlas::ops::panels
