// A window on the diagonal of a Hessenberg matrix. It is worked on in local memory, where the transformations are
// accumulated too, and those then reach the rest of the matrix as products.
#pragma once

#include "ops/general/hseqr/kernel_blocks.hh"
#include "ops/general/hseqr/kernel_shared_pass.hh"

namespace batchlas::ops {

/// A matrix in scratch, with zeros below its first subdiagonal, and its vectors.
template <class T>
struct SchurItem {
  passes::Packed<T> h;
  passes::Packed<T> z;
  int order;
  int z_rows;  ///< 0 if there are no vectors.
  int begin;   ///< Only the rows from this one on,
  int end;     ///< and the columns before this one, are kept up to date.

  BATCHLAS_DEVICE static SchurItem of(const AnyMatrix& h, const AnyMatrix& z, int64_t item, int order) {
    return {passes::Packed<T>::of(h, item), passes::Packed<T>::of(z, item), order, z.given() ? order : 0, 0, order};
  }
};

/// A step of a chase, or an exchange of two blocks of which the upper one begins in `row`.
template <class T>
struct Step {
  device::ShortReflector<T> first;
  device::ShortReflector<T> second;
  int row;  ///< −1 if there is none.
  int upper;
  int lower;
};

/// The layout of local memory for windows of up to a `capacity`. The matrix has a spare row and column before it.
template <class T>
struct Window {
  Square<T> h;
  Square<T> u;
  Step<T>* steps;             ///< One for each two rows.
  device::Shifts<T>* shifts;  ///< Likewise.
  int* marks;                 ///< One for each row.
  int capacity;
  int top = 0;
  int order = 0;

  /// An odd `ld` spreads a row over the banks of shared memory.
  BATCHLAS_INLINE static int64_t bytes(int64_t capacity) {
    return sizeof(T) * (2 * capacity + 2) * (capacity + 1) +
           capacity / 2 * (sizeof(Step<T>) + sizeof(device::Shifts<T>)) + capacity * sizeof(int);
  }

  template <class Group>
  BATCHLAS_DEVICE Window(const Group& group, int capacity)
      : h{group.template local_memory<T>() + capacity + 2, capacity + 1},
        u{group.template local_memory<T>() + (capacity + 1) * (capacity + 1), capacity + 1},
        steps(reinterpret_cast<Step<T>*>(&u(0, capacity + 1))),
        shifts(reinterpret_cast<device::Shifts<T>*>(steps + capacity / 2)),
        marks(reinterpret_cast<int*>(shifts + capacity / 2)),
        capacity(capacity) {}

  /// Takes rows and columns `first` to `end` − 1, and makes U the identity.
  template <class Group>
  BATCHLAS_DEVICE void open(Group& group, const SchurItem<T>& item, int first, int end) {
    top = first;
    order = end - first;
    group.copy(item.h.from(top, top), h, order);
    for (int col = group.team(); col < gpu::max(order, 8); col += group.teams()) {
      for (int row = group.team_lane(); row < order; row += Group::width) u(row, col) = gpu::make<T>(row == col);
    }
    group.sync();
  }

  /// Writes the window back, and applies U, which has so many diagonals. `corner` goes left of the first entry.
  template <class Group>
  BATCHLAS_DEVICE void close(Group& group, const SchurItem<T>& item, int above, int below,
                             const T* corner = nullptr) const {
    const int end = top + order;
    group.meet();
    if (group.leads()) {
      group.copy(h, item.h.from(top, top), order);
      if (corner != nullptr && group.lane() == 0) item.h(top, top - 1) = *corner;
    }
    group.rotate(Similarity<T>{u,
                               order,
                               above,
                               below,
                               {item.h.from(item.begin, top), top - item.begin},
                               {item.z_rows > 0 ? item.z.from(0, top) : item.z, item.z_rows},
                               {item.h.from(top, end), item.end - end}});
    group.meet();
  }
};

/// Three rows of a matrix, or three columns, of which each line has an entry. Without a `third` there are two.
template <class T, bool Rows>
struct TripleLines {
  Square<T> a;
  bool third;

  BATCHLAS_DEVICE T& entry(int line, int k) const { return Rows ? a(k, line) : a(line, k); }

  BATCHLAS_DEVICE device::Column3<T> read(int line, bool wanted) const {
    return {wanted ? entry(line, 0) : T{}, wanted ? entry(line, 1) : T{}, wanted && third ? entry(line, 2) : T{}};
  }

  /// Pᴴ multiplies rows from the left, and P columns from the right.
  BATCHLAS_DEVICE void write(int line, bool wanted, const device::ShortReflector<T>& p, device::Column3<T> old) const {
    Rows ? p.from_left(old.x, old.y, old.z) : p.from_right(old.x, old.y, old.z);
    if (wanted) entry(line, 0) = old.x;
    if (wanted) entry(line, 1) = old.y;
    if (wanted && third) entry(line, 2) = old.z;
  }
};

/// Lines `first` to `end` − 1 of those, for a team to apply a reflector to. A warp reads them when this is made, so it
/// need not wait for the reflector first.
template <class T, class Group, bool Rows>
class Triples {
 public:
  BATCHLAS_DEVICE Triples(const Group& group, Square<T> a, int first, int end, bool third)
      : lines_{Rows ? a.from(0, first + group.team_lane()) : a.from(first + group.team_lane(), 0), third},
        count_(end - first - group.team_lane()) {
    BATCHLAS_UNROLL
    for (int k = 0; Group::width > 1 && k < held; ++k)
      held_[k] = lines_.read(k * Group::width, k * Group::width < count_);
  }

  BATCHLAS_DEVICE void reflect(const device::ShortReflector<T>& p) const {
    if constexpr (Group::width > 1) {
      BATCHLAS_UNROLL
      for (int k = 0; k < held; ++k) lines_.write(k * Group::width, k * Group::width < count_, p, held_[k]);
    } else {
      Group::reflect(lines_, count_, p);
    }
  }

 private:
  static constexpr int held = widest_gpu_window / 32;

  TripleLines<T, Rows> lines_;
  int count_;
  device::Column3<T> held_[held];
};

template <class T, class Group>
BATCHLAS_DEVICE Triples<T, Group, true> rows_at(const Group& group, Square<T> a, int row, int first, int end,
                                                bool third) {
  return {group, a.from(row, 0), first, end, third};
}

template <class T, class Group>
BATCHLAS_DEVICE Triples<T, Group, false> columns_at(const Group& group, Square<T> a, int col, int first, int end,
                                                    bool third) {
  return {group, a.from(0, col), first, end, third};
}

BATCHLAS_INLINE passes::GroupNeeds window_needs(const AnyMatrix& h, int capacity) {
  const int64_t bytes =
      is_complex(h.dtype) ? (h.dtype == DType::C64 ? Window<gpu::Complex<float>>::bytes(capacity)
                                                   : Window<gpu::Complex<double>>::bytes(capacity))
                          : (h.dtype == DType::F32 ? Window<float>::bytes(capacity) : Window<double>::bytes(capacity));
  const int64_t order = h.rows < 4096 ? h.rows : 4096;
  return {h.dtype, h.batch, h.rows <= 32 ? 32 : 4 * capacity, order * order * (order + 200), bytes};
}

}  // namespace batchlas::ops
