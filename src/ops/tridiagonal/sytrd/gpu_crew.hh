// How the blocks that share an item add up their products. Between sweeps, each thread looks after one place in every
// 256 of the lines of its block's two classes.
#pragma once

#include "batchlas/gpu/letter.hh"
#include "batchlas/gpu/mail.hh"
#include "ops/tridiagonal/sytrd/gpu_triangles.hh"

namespace batchlas::ops::triangles {

inline constexpr int warps = threads / 32;

/// The scalars of a step, in shared memory. With h as the head, they are half of xᴴ A x as `form_term` scales it, |x|²,
/// the entry of the last column that x leaves out, (A x)(h), and half of A(h, h).
template <class T>
struct alignas(16) Scalars {
  enum Name : uint8_t { form, tail, first, product, diagonal };

  T parts[first + 1][warps];  ///< Of this block's warps.
  T totals[warps];            ///< Over the crew.

  /// The form is left in four parts.
  BATCHLAS_DEVICE static constexpr int place_of(int name) { return name == form ? 0 : name + 3; }
  BATCHLAS_DEVICE T of_block(int name) const {
    const T(&each)[warps] = parts[name];
    return ((each[0] + each[1]) + (each[2] + each[3])) + ((each[4] + each[5]) + (each[6] + each[7]));
  }
};

/// What a thread works with between sweeps.
template <class Triangle>
struct Desk {
  using T = typename Triangle::Scalar;
  using L = Lines<T>;
  using Shape = typename Triangle::Shape;

  gpu::Block block;
  int thread;
  Seat seat;
  Shape shape;

  BATCHLAS_INLINE static int length_of(Shape shape) { return side * shape.slots(); }
  BATCHLAS_INLINE static int shared_bytes(Shape shape) {
    return sizeof(Scalars<T>) + 2 * L::count * length_of(shape) * sizeof(T);
  }

  BATCHLAS_DEVICE int length() const { return length_of(shape); }
  BATCHLAS_DEVICE Scalars<T>& scalars() const { return *block.shared<Scalars<T>>(); }
  BATCHLAS_DEVICE L rows() const { return {block.shared<T>(sizeof(Scalars<T>)), length()}; }
  BATCHLAS_DEVICE L cols() const { return {rows().v + (seat.on_diagonal() ? 0 : L::count * length()), length()}; }
  BATCHLAS_DEVICE L lines(bool of_rows) const { return of_rows ? rows() : cols(); }

  BATCHLAS_DEVICE int rounds() const { return (length() + threads - 1) / threads; }
  /// Whether a place is in a chunk that still has work.
  BATCHLAS_DEVICE bool is_live(int place, const Head& head) const {
    return place < length() && L::slot_at(place | (L::per - 1)) >= head.slot;
  }
  template <class Visit>
  BATCHLAS_DEVICE void each_place(const Head& head, const Visit& visit) const {
    for (int round = 0; round < rounds(); ++round) {
      if (is_live(round * threads + thread, head)) visit(round * threads + thread);
    }
  }

  /// The scalar that this thread adds up for its block, if it is not above `first`. That falls to a warp with no
  /// places, or else to the one whose places finish first.
  BATCHLAS_DEVICE unsigned scalar_to_add() const { return length() < threads ? threads - 1 - thread : thread; }
};

/// A crew of one block. After a crew's `add_up`, all of its threads can read the totals, and each the head column and A
/// x at its own places.
template <class Triangle>
class OneBlock {
 public:
  using T = typename Triangle::Scalar;
  using S = Scalars<T>;

  BATCHLAS_DEVICE explicit OneBlock(const Desk<Triangle>& desk) : desk_(desk) {}

  BATCHLAS_DEVICE void add_up(const Triangle& triangle, const Head& head) const {
    S& scalars = desk_.scalars();
    if (const unsigned name = desk_.scalar_to_add(); name <= S::first)
      scalars.totals[S::place_of(name)] = scalars.of_block(name);
    desk_.each_place(head, [&](int place) {
      const T entry = desk_.rows().column[place];
      const T sum = desk_.rows().w[place] = triangle.row_sum(place) + triangle.column_sum(place);
      if (place != Lines<T>::place(head.slot, head.lane)) return;
      scalars.totals[S::place_of(S::product)] = sum;
      scalars.totals[S::place_of(S::diagonal)] = entry;
    });
    desk_.block.sync();
  }

  BATCHLAS_DEVICE T total(typename S::Name name) const { return desk_.scalars().totals[S::place_of(name)]; }
  BATCHLAS_DEVICE T column(bool of_rows, int place) const { return desk_.lines(of_rows).column[place]; }
  BATCHLAS_DEVICE T product(bool of_rows, int place) const { return desk_.lines(of_rows).w[place]; }

 protected:
  const Desk<Triangle>& desk_;
};

/// A cluster of four blocks, which write to each other's shared memory. Three of them have a part of A x in a class,
/// and need the whole: the one on the diagonal, the one whose rows are in it, and the one whose columns are.
/// No barrier follows the exchange: a block also sends its scalars to itself, so they have been read once it ends.
template <class Triangle>
class FourBlocks {
 public:
  using T = typename Triangle::Scalar;
  using S = Scalars<T>;

  BATCHLAS_INLINE static int shared_bytes(int length) { return 2 * (sizeof(Inbox) + 2 * lines * length * sizeof(T)); }

  /// A barrier of the cluster must follow.
  BATCHLAS_DEVICE FourBlocks(const Desk<Triangle>& desk, char* shared) : desk_(desk), shared_(shared) {
    if (desk.thread < 2) inbox(desk.thread).mailbox.open();
  }

  BATCHLAS_DEVICE void add_up(const Triangle& triangle, const Head& head) {
    ++step_;
    const Seat& seat = desk_.seat;
    Inbox& box = inbox(step_);
    const int rank = seat.row_class + 2 * seat.col_class;
    const int mirror = seat.col_class + 2 * seat.row_class;
    const auto tell_all = [&](T& place, T value) {
      BATCHLAS_UNROLL
      for (int to = 0; to < 4; ++to) box.mailbox.send(to, place, value);
    };
    if (const unsigned name = desk_.scalar_to_add(); name <= S::first) {
      const int live = desk_.length() - head.slot / Lines<T>::per * Lines<T>::per * side;
      if (name == 0) box.mailbox.expect((Inbox::scalars + (seat.on_diagonal() ? 1 : 2) * lines * live) * sizeof(T));
      tell_all(box.parts[name][rank], desk_.scalars().of_block(name));
    }
    desk_.each_place(head, [&](int place) {
      const T entry = desk_.rows().column[place];
      const T row_sum = triangle.row_sum(place);
      const T column_sum = triangle.column_sum(place);
      const bool has_column = head.its_class == seat.col_class;
      // These two have the class of this block's rows, as their rows and as their columns.
      const int beside = seat.row_class + 2 * (1 - seat.row_class);
      const auto send = [&](int to, bool of_rows, int line, T value) {
        box.mailbox.send(to, received(of_rows, line, place), value);
      };
      if (seat.on_diagonal()) {
        send(beside, true, 0, desk_.rows().w[place] = row_sum + column_sum);
        send(3 - beside, false, 0, row_sum + column_sum);
      } else {
        send(3 * seat.row_class, true, 0, desk_.rows().w[place] = row_sum);
        send(mirror, false, 1, row_sum);
        send(3 * seat.col_class, true, 1, desk_.cols().w[place] = column_sum);
        send(mirror, true, 1, column_sum);
      }
      if (has_column) {
        send(3 * seat.row_class, true, 2, entry);
        send(beside, true, 2, entry);
        send(3 - beside, false, 2, entry);
      }
      if (!has_column || place != Lines<T>::place(head.slot, head.lane)) return;
      tell_all(box.products[seat.row_class], column_sum);
      if (seat.on_diagonal()) tell_all(box.diagonal, entry);
    });
    box.mailbox.await(step_ / 2);
    head_class_ = head.its_class;
  }

  BATCHLAS_DEVICE T total(typename S::Name name) const {
    const Inbox& box = inbox(step_);
    if (name > S::first) return name == S::product ? box.products[0] + box.products[1] : box.diagonal;
    const T(&parts)[4] = box.parts[name];
    if (name == S::first) return parts[head_class_];
    return name == S::tail ? parts[0] + parts[1] : (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }
  BATCHLAS_DEVICE T column(bool of_rows, int place) const { return received(of_rows, 2, place); }

  /// Each block adds the diagonal one's part last, so all get the same bits.
  BATCHLAS_DEVICE T product(bool of_rows, int place) const {
    const T own = desk_.lines(of_rows).w[place];
    const T other = received(of_rows, 0, place);
    const bool diagonal = desk_.seat.on_diagonal();
    return choose(diagonal, own, other) + (choose(diagonal, other, own) + received(of_rows, 1, place));
  }

 private:
  /// For each of a block's classes: the other two parts of A x, and the head column.
  static constexpr int lines = 3;

  /// A block has two, for alternate steps: one that has heard from all the others knows that they have read what it
  /// told them the step before. The lines follow.
  struct alignas(16) Inbox {
    static constexpr int scalars = 4 * (S::first + 1) + 3;

    T parts[S::first + 1][4];
    T products[2];
    T diagonal;
    gpu::Mailbox mailbox;
  };

  BATCHLAS_DEVICE Inbox& inbox(int step) const {
    return *reinterpret_cast<Inbox*>(shared_ + (step & 1) * (shared_bytes(desk_.length()) / 2));
  }
  BATCHLAS_DEVICE T& received(bool of_rows, int line, int place) const {
    return reinterpret_cast<T*>(&inbox(step_) + 1)[((of_rows ? 0 : lines) + line) * desk_.length() + place];
  }

  const Desk<Triangle>& desk_;
  char* shared_;
  int step_ = -1;
  int head_class_ = 0;
};

/// Four warps of `ManyBlocks` read a letter from each block.
inline constexpr int most_classes = 11;

/// A crew that passes letters through global memory. It has two sets of them, for the reason that `FourBlocks` has two
/// inboxes. A set has a row for each warp's total, and then a run of rows for every 32 places of each class: the head
/// column, and the parts of A x.
template <class Triangle>
class ManyBlocks : public OneBlock<Triangle> {
 public:
  using T = typename Triangle::Scalar;
  using S = Scalars<T>;
  using Letter = gpu::Letter<T>;
  using Row = gpu::LetterRow<T>;

  BATCHLAS_INLINE static int rows_of_set(int classes, int length) {
    return warps + 2 * classes * classes * (length / 32);
  }

  BATCHLAS_DEVICE ManyBlocks(const Desk<Triangle>& desk, Row* rows) : OneBlock<Triangle>(desk), rows_(rows) {}

  BATCHLAS_DEVICE void add_up(const Triangle& triangle, const Head& head) {
    ++stamp_;
    post(triangle, head);
    const Reading reading = scalar_to_read(head);
    Letter scalar = blank(reading.counts);
    desk_.each_place(head, [&](int place) { collect(place, reading, scalar); });
    gpu::poll([&] {
      look_again(scalar, reading.row, reading.lane);
      return scalar.differs_from(stamp_) == 0;
    });
    const T total = desk_.block.template team<32>().sum(scalar.value());
    if (desk_.thread % 32 == 0) desk_.scalars().totals[desk_.thread / 32] = total;
    desk_.block.sync();
  }

  BATCHLAS_DEVICE T total(typename S::Name name) const {
    const T* const totals = desk_.scalars().totals;
    return name == S::form ? (totals[0] + totals[1]) + (totals[2] + totals[3]) : totals[S::place_of(name)];
  }

 private:
  using OneBlock<Triangle>::desk_;

  /// Each warp adds up one of the totals, from a letter for each lane that `counts`.
  struct Reading {
    const Row* row;
    int lane;
    bool counts;
  };

  BATCHLAS_DEVICE int classes() const { return desk_.seat.classes; }
  BATCHLAS_DEVICE Row* set() const { return rows_ + stamp_ % 2 * rows_of_set(classes(), desk_.length()); }
  BATCHLAS_DEVICE Row* run(int its_class, unsigned place) const {
    return set() + (warps + (its_class * (desk_.length() / 32) + place / 32) * 2 * classes());
  }

  BATCHLAS_DEVICE void post(const Triangle& triangle, const Head& head) const {
    const Seat& seat = desk_.seat;
    if (const unsigned name = desk_.scalar_to_add(); name <= S::first) {
      const int rank = seat.row_class + classes() * seat.col_class;
      const int at = 32 * S::place_of(name) + rank;
      if (name == S::form || rank < classes()) set()[at / 32].post(at % 32, {desk_.scalars().of_block(name), stamp_});
    }
    desk_.each_place(head, [&](unsigned place) {
      const T entry = desk_.rows().column[place];
      const T row_sum = triangle.row_sum(place);
      const T column_sum = triangle.column_sum(place);
      Row* const own = run(seat.row_class, place);
      own[1 + seat.col_class].post(place % 32, {choose(seat.on_diagonal(), row_sum + column_sum, row_sum), stamp_});
      const int after = classes() + seat.row_class + (seat.row_class < seat.col_class ? 1 : 0);
      if (!seat.on_diagonal()) run(seat.col_class, place)[after].post(place % 32, {column_sum, stamp_});
      if (head.its_class == seat.col_class) own->post(place % 32, {entry, stamp_});
    });
  }

  BATCHLAS_DEVICE Reading scalar_to_read(const Head& head) const {
    const unsigned thread = desk_.thread;
    const int warp = thread / 32;
    const int lane = thread % 32;
    const unsigned place = Lines<T>::place(head.slot, head.lane);
    if (warp >= S::place_of(S::product)) {
      const bool counts = warp == S::place_of(S::product) ? lane > 0 && lane < 2 * classes() : lane == 0;
      return {run(head.its_class, place) + lane, static_cast<int>(place % 32), counts};
    }
    const bool counts = warp == S::place_of(S::first) ? lane == head.its_class : lane < classes();
    return {set() + warp, lane, warp < S::place_of(S::tail) ? desk_.thread < classes() * classes() : counts};
  }

  /// What a letter starts as. One that is not `wanted` counts as a zero that has arrived.
  BATCHLAS_DEVICE Letter blank(bool wanted) const { return {T{}, wanted ? 0 : stamp_}; }

  /// The exchange is bound by the bytes that it reads, so a letter that has arrived is not read again.
  BATCHLAS_DEVICE void look_again(Letter& letter, const Row* row, int lane) const {
    if (letter.differs_from(stamp_) != 0) letter = row->peek(lane);
  }

  /// Reads the letters for one place of both classes, as many at once as the registers allow, and the scalar's.
  BATCHLAS_DEVICE void collect(unsigned place, const Reading& reading, Letter& scalar) const {
    constexpr int depth = sizeof(T) == 4 ? 10 : (sizeof(T) == 8 ? 6 : 4);
    const Row* const runs[2] = {run(desk_.seat.row_class, place), run(desk_.seat.col_class, place)};
    T sums[2] = {};
    BATCHLAS_ROLLED
    for (int first = 0; first < 2 * classes(); first += depth) {
      Letter seen[depth][2];
      BATCHLAS_UNROLL
      for (int k = 0; k < depth; ++k) seen[k][0] = seen[k][1] = blank(first + k < 2 * classes());
      gpu::poll([&] {
        BATCHLAS_UNROLL
        for (int at = 0; at < 2 * depth; ++at)
          look_again(seen[at / 2][at % 2], runs[at % 2] + first + at / 2, place % 32);
        look_again(scalar, reading.row, reading.lane);
        uint32_t missing = scalar.differs_from(stamp_);
        BATCHLAS_UNROLL
        for (int at = 0; at < 2 * depth; ++at) missing |= seen[at / 2][at % 2].differs_from(stamp_);
        return missing == 0;
      });
      BATCHLAS_UNROLL
      for (int c = 0; c < 2; ++c) {
        if (first == 0) desk_.lines(c == 0).column[place] = seen[0][c].value();
        T parts[2] = {choose(first == 0, T{}, seen[0][c].value()), seen[1][c].value()};
        BATCHLAS_UNROLL
        for (int k = 2; k < depth; ++k) parts[k % 2] = parts[k % 2] + seen[k][c].value();
        sums[c] = sums[c] + (parts[0] + parts[1]);
      }
    }
    desk_.rows().w[place] = sums[0];
    desk_.cols().w[place] = sums[1];
  }

  Row* rows_;
  uint32_t stamp_ = 0;
};

}  // namespace batchlas::ops::triangles
