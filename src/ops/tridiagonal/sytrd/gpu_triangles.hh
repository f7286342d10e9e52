// A block's share of the lower triangle of a Hermitian matrix, and its sweep: a rank-2 update, and then a product with
// a vector.
//
// The indices are dealt in runs of 16 to a few classes in turn, and end with the last run of the last class. A round of
// that deal is a slot. A block has the entries whose row is in one class and whose column is in another or the same,
// and each of its 16 x 16 threads has one entry for each pair of slots. So all threads of all blocks have equal work
// while the matrix shrinks. The diagonal is halved, as the triangle and its adjoint both count it.
#pragma once

#include "batchlas/device/detail/local.hh"
#include "passes/group_pass.hh"

namespace batchlas::ops::triangles {

using namespace device;

inline constexpr int side = 16;
inline constexpr int threads = side * side;

/// Where a thread is in the deal. Neighbours in a warp share their rows or their columns, so loads of either broadcast.
struct Seat {
  int down;
  int across;
  int classes;
  int row_class;
  int col_class;

  BATCHLAS_DEVICE Seat(int thread, int rank, int classes)
      : down(thread / 2 % side),
        across(thread / 32 * 2 + thread % 2),
        classes(classes),
        row_class(rank % classes),
        col_class(rank / classes) {}

  BATCHLAS_DEVICE bool on_diagonal() const { return row_class == col_class; }

  BATCHLAS_DEVICE int index(int slot, int its_class, int lane) const {
    return (slot * classes + its_class) * side + lane;
  }

  /// How much of the matrix's entry this thread keeps, where its row and column have the same slot.
  template <class R>
  BATCHLAS_DEVICE R share_of_diagonal() const {
    const int below = index(0, row_class, down) - index(0, col_class, across);
    return below > 0 ? 1 : (below == 0 ? R(0.5) : 0);
  }
};

/// The column that a sweep starts at.
struct Head {
  int slot;
  int its_class;
  int lane;

  BATCHLAS_DEVICE Head from(int first_slot) const {
    Head head = *this;
    head.slot -= first_slot;
    return head;
  }

  BATCHLAS_DEVICE Head(int index, int classes)
      : slot(index / side / classes), its_class(index / side % classes), lane(index % side) {}

  BATCHLAS_DEVICE void advance(int classes) {
    lane = (lane + 1) % side;
    its_class += lane == 0 ? 1 : 0;
    slot += its_class == classes ? 1 : 0;
    its_class = its_class == classes ? 0 : its_class;
  }

  BATCHLAS_DEVICE bool is_with(const Seat& seat) const { return its_class == seat.col_class && lane == seat.across; }
};

/// The vectors of one class in shared memory. A chunk holds one lane's entries of neighbouring slots.
template <class T>
struct Lines {
  static constexpr int per = Chunk<T>::size;
  static constexpr int count = 4;

  T* v;
  T* w;
  T* x;
  T* column;

  BATCHLAS_DEVICE Lines(T* memory, int length)
      : v(memory), w(memory + length), x(memory + 2 * length), column(memory + 3 * length) {}

  /// From a slot on, which starts a chunk.
  BATCHLAS_DEVICE Lines from(int slot) const { return {v + slot * side, static_cast<int>(w - v)}; }

  BATCHLAS_DEVICE static int place(unsigned slot, int lane) { return (slot / per * side + lane) * per + slot % per; }
  BATCHLAS_DEVICE static int slot_at(unsigned place) { return place / (side * per) * per + place % per; }
  BATCHLAS_DEVICE static int lane_at(unsigned place) { return place / per % side; }

  BATCHLAS_DEVICE static Chunk<T>& chunk(T* line, int number, int lane) {
    return reinterpret_cast<Chunk<T>*>(line)[number * side + lane];
  }
};

/// Sixteen threads' parts of each entry of a line. `Ld` keeps their writes free of bank conflicts.
template <class T, int Ld>
struct Parts {
  static constexpr int per = Chunk<T>::size;

  T* data;

  BATCHLAS_INLINE static constexpr int size(int slots) { return slots * side * Ld; }

  BATCHLAS_DEVICE Chunk<T>& chunk(int number, int part, int lane) const {
    return reinterpret_cast<Chunk<T>*>(data)[(number * side + part) * Ld + lane];
  }

  BATCHLAS_DEVICE T sum(unsigned place) const {
    const T* const first = data + place / (side * per) * (side * Ld * per) + place % (side * per);
    T sums[4];
    BATCHLAS_UNROLL
    for (int part = 0; part < side; ++part)
      sums[part % 4] = part < 4 ? first[part * Ld * per] : sums[part % 4] + first[part * Ld * per];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
};

template <class T>
using RowParts = Parts<T, side + 4>;

/// a − v wᴴ − w vᴴ, from the entries of the row and of the column.
template <class T>
BATCHLAS_DEVICE T updated(T a, T v_row, T w_row, T v_col, T w_col) {
  return subtract_product(subtract_product(a, v_row, conj(w_col)), w_row, conj(v_col));
}

/// A column's term of xᴴ A x, which is scaled up as it has three factors that may each be tiny.
template <class T>
BATCHLAS_DEVICE RealOf<T> form_term(T sum, T x) {
  return real(conj(sum * Constants<RealOf<T>>::headroom) * x);
}

/// The entries of an item that one thread has.
template <class T>
class Source {
 public:
  /// `before` indices come before the item's first.
  BATCHLAS_DEVICE Source(const Seat& seat, passes::Packed<T> a, int before)
      : a_(a),
        row_(seat.index(0, seat.row_class, seat.down) - before),
        col_(seat.index(0, seat.col_class, seat.across) - before),
        step_(side * seat.classes),
        share_(seat.share_of_diagonal<RealOf<T>>()) {}

  BATCHLAS_DEVICE Source from(int slot) const {
    Source rest = *this;
    rest.row_ += slot * step_;
    rest.col_ += slot * step_;
    return rest;
  }

  BATCHLAS_DEVICE T get(int i, int j) const {
    const T entry = has(i, j, 0) ? at(i, j) : T{};
    return i == j ? make<T>(real(entry) * share_, share_ == 1 ? imag(entry) : 0) : entry;
  }

  /// Writes the entry if its column is number `first` or a later one.
  BATCHLAS_DEVICE void put(int i, int j, int first, T entry) const {
    if (has(i, j, first)) at(i, j) = i == j && share_ != 1 ? make<T>(2 * real(entry)) : entry;
  }

 private:
  BATCHLAS_DEVICE bool has(int i, int j, int first) const {
    return col_ + j * step_ >= first && (i > j || (i == j && share_ != 0));
  }
  BATCHLAS_DEVICE T& at(int i, int j) const { return (&a_(row_, col_ + j * step_))[i * step_]; }

  passes::Packed<T> a_;
  int row_;
  int col_;
  int step_;
  RealOf<T> share_;
};

/// What a block keeps its share in.
template <class T>
struct Memory {
  gpu::Team<32> team;
  int thread;
  T* shared;
  T* scratch;
};

/// The last `Slots` slots of the share, in registers. A sweep skips the finished columns two slots at a time, and so
/// the finished rows too.
template <class T, int Slots>
class Held {
 public:
  using Scalar = T;
  using R = RealOf<T>;
  using L = Lines<T>;
  using ColumnParts = Parts<T, side + 2>;
  static constexpr int per = L::per;
  static_assert(Slots % per == 0 && Slots % 2 == 0);

  struct Shape {
    BATCHLAS_INLINE static constexpr int slots() { return Slots; }
    BATCHLAS_INLINE static constexpr int64_t scratch_entries() { return 0; }
    BATCHLAS_INLINE static constexpr int shared_entries() {
      return RowParts<T>::size(Slots) + ColumnParts::size(Slots);
    }
  };

  BATCHLAS_DEVICE Held(const Seat& seat, Shape /*shape*/, const Memory<T>& memory) : Held(seat, 0, memory.shared) {}
  /// The same with `skipped` slots before these, whose row parts come first.
  BATCHLAS_DEVICE Held(const Seat& seat, int skipped, T* shared)
      : seat_(seat),
        row_parts_{shared + ColumnParts::size(Slots) + RowParts<T>::size(skipped)},
        column_parts_{shared} {}

  BATCHLAS_DEVICE void load(const Source<T>& source) {
    each([&](int i, int j) { a_[i][j] = source.get(i, j); });
  }
  BATCHLAS_DEVICE void store(const Source<T>& source, int first) const {
    each([&](int i, int j) { source.put(i, j, first, a_[i][j]); });
  }

  /// Subtracts v wᴴ + w vᴴ, copies the head column to `rows.column`, and multiplies the triangle and its adjoint by x.
  /// Returns this thread's part of half of xᴴ A x, as `form_term` scales it. The products can be read after a barrier.
  BATCHLAS_DEVICE R sweep(const L& rows, const L& cols, const Head& head) {
    update(rows, cols, head.slot);
    if (head.is_with(seat_)) {
      BATCHLAS_UNROLL
      for (int j = 0; j < Slots; ++j) {
        if (j == head.slot) copy_column(j, rows.column);
      }
    }
    return multiply(rows, cols, head.slot);
  }

  BATCHLAS_DEVICE T row_sum(int place) const { return row_parts_.sum(place); }
  BATCHLAS_DEVICE T column_sum(int place) const { return column_parts_.sum(place); }

 private:
  template <class Visit>
  BATCHLAS_DEVICE static void each(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int j = 0; j < Slots; ++j) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Slots; ++i) {
        if (i >= j) visit(i, j);
      }
    }
  }

  /// From the last column back, so that it loads each row's entries only once they are needed.
  BATCHLAS_DEVICE void update(const L& rows, const L& cols, int first) {
    const R share = seat_.share_of_diagonal<R>();
    Chunk<T> v[Slots / per];
    Chunk<T> w[Slots / per];
    Chunk<T> v_col;
    Chunk<T> w_col;
    BATCHLAS_UNROLL
    for (int j = Slots - 1; j >= 0; --j) {
      if (j % 2 == 1 && j < first) break;
      if (j % per == per - 1) {
        v[j / per] = L::chunk(rows.v, j / per, seat_.down);
        w[j / per] = L::chunk(rows.w, j / per, seat_.down);
        v_col = L::chunk(cols.v, j / per, seat_.across);
        w_col = L::chunk(cols.w, j / per, seat_.across);
      }
      BATCHLAS_UNROLL
      for (int i = Slots - 1; i >= 0; --i) {
        if (i < j) break;
        const T after =
            updated(i == j ? T{} : a_[i][j], v[i / per][i % per], w[i / per][i % per], v_col[j % per], w_col[j % per]);
        a_[i][j] = i == j ? a_[i][j] + after * share : after;
      }
    }
  }

  BATCHLAS_DEVICE void copy_column(int j, T* line) const {
    BATCHLAS_UNROLL
    for (int number = 0; number < Slots / per; ++number) {
      if (number < j / per) continue;
      Chunk<T> entries;
      BATCHLAS_UNROLL
      for (int e = 0; e < per; ++e) entries[e] = number * per + e >= j ? a_[number * per + e][j] : T{};
      L::chunk(line, number, seat_.down) = entries;
    }
  }

  /// From the first column on, so that the sums of a row are finished with those of its column.
  BATCHLAS_DEVICE R multiply(const L& rows, const L& cols, int first) const {
    constexpr int group = per < 2 ? 2 : per;
    Chunk<T> x[Slots / per];
    Chunk<T> sums[Slots / per] = {};
    BATCHLAS_UNROLL
    for (int number = 0; number < Slots / per; ++number) x[number] = L::chunk(rows.x, number, seat_.down);
    R form = 0;
    BATCHLAS_UNROLL
    for (int start = 0; start < Slots; start += group) {
      if (start + group <= first) continue;
      Chunk<T> x_col[group / per];
      Chunk<T> dots[group / per] = {};
      BATCHLAS_UNROLL
      for (int c = 0; c < group / per; ++c) x_col[c] = L::chunk(cols.x, start / per + c, seat_.across);
      BATCHLAS_UNROLL
      for (int k = 0; k < group; ++k) {
        if (k + 2 < group && start + k / 2 * 2 + 2 <= first) continue;
        T& dot = dots[k / per][k % per];
        BATCHLAS_UNROLL
        for (int i = 0; i < Slots; ++i) {
          if (i < start + k) continue;
          sums[i / per][i % per] = add_product(sums[i / per][i % per], a_[i][start + k], x_col[k / per][k % per]);
          dot = add_product(dot, conj(a_[i][start + k]), x[i / per][i % per]);
        }
        form += form_term(dot, x_col[k / per][k % per]);
      }
      BATCHLAS_UNROLL
      for (int c = 0; c < group / per; ++c) {
        row_parts_.chunk(start / per + c, seat_.across, seat_.down) = sums[start / per + c];
        column_parts_.chunk(start / per + c, seat_.down, seat_.across) = dots[c];
      }
    }
    return form;
  }

  Seat seat_;
  RowParts<T> row_parts_;
  ColumnParts column_parts_;
  T a_[Slots][Slots];
};

}  // namespace batchlas::ops::triangles
