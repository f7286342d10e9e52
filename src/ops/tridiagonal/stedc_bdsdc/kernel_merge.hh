// The passes of divide and conquer that merge two solved halves, for eigenvalues (Cuppen, 1981) and singular values (Gu
// and Eisenstat, 1995). Each pass has a thread for every value of every merge of a level, except `Deflate`, which has a
// group for each merge.
//
// A tridiagonal matrix is the direct sum of its halves plus the rank-one update z zᵀ. A bidiagonal matrix is the direct
// sum of its halves, with the last row of the first half removed, plus that row; in the halves' singular vectors the
// row is zᵀ. Removing the row gives the first half a singular value of 0, which is called the middle pole.
#pragma once

#include "ops/tridiagonal/stedc_bdsdc/kernel_secular.hh"
#include "passes/diagonals.hh"

namespace batchlas::ops {

/// An eigenvalue or singular value of one of the halves, with what deflation decides about it. A merge's entries are
/// sorted by ascending value.
template <class R>
struct Entry {
  static constexpr int alone = -2;   ///< Deflated, as its component of z is negligible.
  static constexpr int turned = -1;  ///< Deflated by a rotation that moved its component of z to a later entry.

  R d;
  R c;  ///< Its component of z. After `Deflate`, c and s are the rotation with entry `link`.
  R s;
  int source;  ///< Its index among the values of the two halves.
  int link;    ///< The entry whose component of z was rotated into this one, or -1.
  int slot;    ///< Its index among the poles of the secular equation, or `alone` or `turned`.
  int rank;    ///< Its index in the sorted result.
};

/// 1 if the first key comes before the second, where their indices break a tie, and else 0. It has no branch.
template <class R>
BATCHLAS_DEVICE int precedes(R key, int index, R other_key, int other_index) {
  return int{key < other_key} | (int{key == other_key} & int{index < other_index});
}

/// Tears the matrix into independent leaves, by changing the diagonal entries at each cut.
struct Tear {
  static constexpr const char* name = "tear";

  passes::Diagonals matrix;
  AnyMatrix values;
  int leaf;
  bool singular;

  BATCHLAS_INLINE AnyMatrix extent() const { return values; }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const R* const e = matrix.e.item<R>(at.item) + at.row;
    R d = matrix.d.item<R>(at.item)[at.row];
    if ((at.row + 1) % leaf == 0 && at.row + 1 < values.rows) d = singular ? 0 : d - gpu::abs(*e);
    if (at.row % leaf == 0 && at.row > 0 && !singular) d -= gpu::abs(e[-1]);
    passes::put(values, at, d);
  }
};

/// The operands of the passes on one level of the tree. An item of these operands is one merge, or one half of a merge.
struct Level {
  passes::Diagonals matrix;
  AnyMatrix given;    ///< The diagonal, for its sizes.
  AnyMatrix values;   ///< Of the halves, and then of the merges.
  AnyMatrix halves;   ///< Their eigenvectors or right vectors, as rows.
  AnyMatrix left{};   ///< Takes, as rows, the new vectors in terms of the halves' own.
  AnyMatrix right{};  ///< Given for singular values.
  void* entries = nullptr;
  void* poles = nullptr;
  void* roots = nullptr;
  int32_t* counts = nullptr;  ///< Of the poles.
  bool compacts = false;      ///< Whether `MergeVectors` takes the weights.

  BATCHLAS_INLINE AnyMatrix extent() const { return values; }
  BATCHLAS_INLINE static int64_t entry_bytes(DType dtype) {
    return dtype == DType::F32 ? sizeof(Entry<float>) : sizeof(Entry<double>);
  }
  BATCHLAS_INLINE int size() const { return static_cast<int>(values.rows); }
  BATCHLAS_INLINE bool singular() const { return right.given(); }
  /// The number of values in a merge that are not padding. The padding is above every eigenvalue, so it stays at the
  /// end.
  BATCHLAS_DEVICE int active(int64_t merge) const {
    const int64_t left = given.rows_of(merge / merges()) - merge % merges() * size();
    return singular() || left > size() ? size() : static_cast<int>(left < 0 ? 0 : left);
  }
  /// Whether so much deflates that the weights of entries that are `alone` are neither written nor read.
  BATCHLAS_DEVICE bool is_compact(int64_t merge) const { return compacts && 4 * counts[merge] <= 3 * size(); }
  /// The number of merges that each item has on this level.
  BATCHLAS_INLINE int64_t merges() const { return matrix.d.rows / values.rows; }

  template <class T>
  BATCHLAS_DEVICE T* list(void* lists, int64_t merge) const {
    return static_cast<T*>(lists) + merge * size();
  }
  template <class R>
  BATCHLAS_DEVICE R norm(int64_t merge) const {
    return *matrix.norms.item<R>(merge / merges());
  }
  template <class R>
  BATCHLAS_DEVICE R tolerance(int64_t merge) const {
    return gpu::Constants<R>::epsilon * norm<R>(merge);
  }
  /// The entry of `diagonal` at the cut between a merge's halves, which is in the last row of the first half.
  template <class R>
  BATCHLAS_DEVICE R joint(const AnyMatrix& diagonal, int64_t merge) const {
    return static_cast<const R*>(diagonal.data)[merge * size() + size() / 2 - 1];
  }
};

/// Sorts the values of the two halves, and forms z. Negligible singular values become 0, and the middle pole comes last
/// among those.
struct SortPoles : Level {
  static constexpr const char* name = "sort poles";

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const int half = size() / 2;
    const auto own = static_cast<int>(at.row);
    const int count = active(at.item);
    if (own >= count) return void(list<Entry<R>>(entries, at.item)[own] = {0, 1, 0, own, -1, Entry<R>::alone, own});
    const R floor = singular() ? tolerance<R>(at.item) : -gpu::Constants<R>::infinity;
    const R* const old = values.item<R>(at.item);
    const auto key = [&](int i) { return old[i] > floor ? old[i] : (i == half - 1 ? R(0) : R(-1)); };
    const R value = key(own);
    int rank = 0;
    BATCHLAS_REDUCE(+ : rank)
    for (int i = 0; i < count; ++i) rank += precedes(key(i), i, value, own);

    const bool first = own < half;
    const R e = joint<R>(matrix.e, at.item);
    const R root = e == 0 ? 0 : device::SquareRoot<R>(gpu::abs(e)).root;
    const R weight = singular() ? (first ? joint<R>(matrix.d, at.item) : e) : (first ? root : gpu::copysign(root, e));
    const R edge = passes::get<R>(halves, {own % half, first ? half - 1 : 0, 2 * at.item + (first ? 0 : 1)});
    list<Entry<R>>(entries, at.item)[rank] = {old[own] > floor ? value : 0, weight * edge, 0, own, -1, 0, 0};
  }
};

/// Deflation: drops each pole whose component of z is negligible, and rotates the earlier of two close poles away. One
/// thread must scan the entries in order, so the group copies them to local memory for it, and back afterwards.
struct Deflate : Level {
  static constexpr const char* name = "deflate";
  static constexpr bool real_only = true;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {values.dtype, values.batch, values.rows / 4, 20 * values.rows, values.rows * entry_bytes(values.dtype)};
  }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t merge) const {
    Entry<R>* const all = list<Entry<R>>(entries, merge);
    Entry<R>* const near = group.template local_memory<Entry<R>>();
    const int end = active(merge);
    for (int i = group.lane(); i < end; i += group.size()) near[i] = all[i];
    const R size = singular() ? norm<R>(merge) : block_norm<R>(group, merge);
    group.sync();
    if (group.lane() == 0) counts[merge] = walk(near, end, merge, size);
    group.sync();
    for (int i = group.lane(); i < end; i += group.size()) all[i] = near[i];
  }

 private:
  /// The norm of the block, between zeros beside the diagonal, that holds a merge's joint. Only its entries have a z.
  /// It is kept where the secular equation does not underflow.
  template <class R, class Group>
  BATCHLAS_DEVICE R block_norm(Group& group, int64_t merge) const {
    const R* const d = matrix.d.item<R>(merge / merges());
    const R* const e = matrix.e.item<R>(merge / merges());
    const auto last = static_cast<int>(given.rows_of(merge / merges())) - 1;
    const auto middle = static_cast<int>(merge % merges() * size() + size() / 2 - 1);
    int top = 0;
    int bottom = last;
    for (int i = group.lane(); i < last; i += group.size()) {
      if (e[i] == 0) i < middle ? top = i + 1 : bottom = gpu::min(bottom, i);
    }
    top = group.max(top);
    bottom = -group.max(-bottom);
    if (top == 0 && bottom == last) return norm<R>(merge);
    auto most = R(sizeof(R) == 4 ? 0x1p-70 : 0x1p-900);
    for (int i = top + group.lane(); i <= bottom; i += group.size())
      most = gpu::max(most, (i > 0 ? gpu::abs(e[i - 1]) : 0) + gpu::abs(d[i]) + gpu::abs(e[i]));
    return group.max(most);
  }

  /// Returns the number of poles. What is negligible beside `norm` is dropped.
  template <class R>
  BATCHLAS_DEVICE int walk(Entry<R>* all, int end, int64_t merge, R norm) const {
    Pole<R>* const kept = list<Pole<R>>(poles, merge);
    // The tests are scaled, as they have products of two numbers of a small block's size.
    const R factor = singular() ? 1 : device::UnitScale<R>(norm).factor;
    const R limit = gpu::Constants<R>::epsilon * norm * factor;
    const R z_square = singular() ? 1 : 2 * gpu::abs(joint<R>(matrix.e, merge)) * factor * factor;
    int count = 0;
    int before = -1;
    Pole<R> held{};
    for (int i = 0; i < end; ++i) {
      Entry<R> entry = all[i];
      Pole<R> pole{entry.d, entry.c};
      const bool middle = singular() && entry.source == size() / 2 - 1;
      const bool small = pole.z * pole.z * z_square <= limit * limit;
      if (small && middle) pole.z = limit;
      entry.c = 1;
      entry.slot = Entry<R>::alone;
      if (!small || middle) {
        if (before >= 0) {
          const R square = pole.z * pole.z + held.z * held.z;
          const R gap = pole.d - held.d;
          const bool close =
              singular() && held.d == 0 ? gap == 0 : gpu::abs(gap * factor * pole.z * held.z) <= limit * square;
          if (close) {
            const R inverse = gpu::rsqrt(square);
            entry.c = pole.z * inverse;
            entry.s = held.z * inverse;
            entry.link = before;
            const R shift = gpu::min(entry.s * entry.s, R(1)) * gap;
            all[before].d = held.d + shift;
            all[before].slot = Entry<R>::turned;
            pole = {gpu::max(pole.d - shift, held.d), square * inverse};
            --count;
          }
        }
        entry.slot = count;
        kept[count++] = held = pole;
        before = i;
      }
      all[i] = entry;
    }
    return count;
  }
};

template <bool Singular>
struct FindRoots : Level {
  static constexpr const char* name = "find roots";

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    Entry<R>& entry = list<Entry<R>>(entries, at.item)[at.row];
    if (entry.slot < 0) return;
    const auto root = SecularEquation<R, Singular>(list<Pole<R>>(poles, at.item), counts[at.item]).solve(entry.slot);
    list<Root<R, Singular>>(roots, at.item)[entry.slot] = root;
    entry.d = root.value();
  }
};

/// Sorts the new values, and recomputes z so that they are the exact roots of its secular equation, which makes the
/// vectors orthogonal. Singular values are sorted in descending order, except that the last merge puts the padding
/// last. Ties keep the order of the halves.
template <bool Singular>
struct RecomputeZ : Level {
  static constexpr const char* name = "reweigh";

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    Entry<R>* const all = list<Entry<R>>(entries, at.item);
    Entry<R>& own = all[at.row];
    const int end = active(at.item);
    if (at.row >= end) return;
    const R ceiling = (merges() == 1 ? (1 + passes::Diagonals::padding) / 2 : 4) * norm<R>(at.item);
    const auto key = [&](R d) { return Singular ? (d > ceiling ? R(1) : -d) : d; };
    const R value = key(own.d);
    const int source = own.source;
    int rank = 0;
    BATCHLAS_REDUCE(+ : rank)
    for (int i = 0; i < end; ++i) rank += precedes(key(all[i].d), all[i].source, value, source);
    own.rank = rank;
    values.item<R>(at.item)[rank] = own.d;

    const int slot = own.slot;
    if (slot < 0) return;
    Pole<R>* const kept = list<Pole<R>>(poles, at.item);
    const auto* const found = list<Root<R, Singular>>(roots, at.item);
    const R d = kept[slot].d;
    const int count = counts[at.item];
    R product = 1;
    BATCHLAS_REDUCE(* : product)
    for (int j = 0; j < count; ++j)
      product *= j == slot ? 1 : found[j].distance(d) * gpu::reciprocal(found[j].gap(d, kept[j].d));
    const R square = gpu::abs(product * found[slot].distance(d));
    kept[slot].z = gpu::copysign(device::SquareRoot<R>(square).root, kept[slot].z);
  }
};

/// A thread writes one vector, and undoes the rotations of `Deflate` on the way. The vectors are rows, so a CPU writes
/// several `Together`, which fills cache lines.
template <bool Singular>
struct FormVectors : Level {
  static constexpr const char* name = "form vectors";

  template <class R, int Together = 1>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const Entry<R>* const all = list<Entry<R>>(entries, at.item);
    const Pole<R>* const kept = list<Pole<R>>(poles, at.item);
    Vector<R> vectors[Together];
    const bool compact = Together > 1 && is_compact(at.item);
    const auto first = static_cast<int>(at.row);
    int count = 0;
    for (int own = first; own < (Together == 1 ? first + 1 : gpu::min(first + Together, size())); ++own) {
      if (!compact || all[own].slot != Entry<R>::alone) vectors[Together == 1 ? 0 : count++] = begin<R>(at.item, own);
    }
    if (Together > 1 && count == 0) return;
    R* const vs = (Singular ? right : left).template item<R>(at.item);
    R* const us = left.item<R>(at.item);
    BATCHLAS_UNROLL_BY(2)
    for (int i = size() - 1; i >= 0; --i) {
      const Entry<R> entry = all[i];
      if (compact && entry.slot == Entry<R>::alone) continue;
      const Pole<R> pole = entry.slot < 0 ? Pole<R>{} : kept[entry.slot];
      const int64_t col = entry.source * left.ld;
      for (int k = 0; k < (Together == 1 ? 1 : count); ++k) vectors[k].write(i, entry, pole, vs + col, us + col);
    }
  }

 private:
  /// Of the eigenvector or right vector, and of the left one.
  template <class R>
  struct Pair {
    R v;
    R u;
  };

  template <class R>
  struct Vector {
    int own;
    int rank;
    bool deflated;
    Root<R, Singular> root;
    R inverse_value;
    Pair<R> scale;
    Pair<R> carried;

    /// The first pole is the middle one.
    BATCHLAS_DEVICE Pair<R> components(Pole<R> pole, bool first) const {
      const R v = pole.z * root.nearness(pole.d);
      return {v, (first ? -root.offset : pole.d * v) * inverse_value};
    }

    BATCHLAS_DEVICE void write(int i, const Entry<R>& entry, Pole<R> pole, R* vs, R* us) {
      const R itself = i == own ? 1 : 0;
      const R linked = entry.link == own ? 1 : 0;
      Pair<R> value = entry.slot == Entry<R>::alone ? Pair<R>{itself, itself} : carried;
      if (entry.slot >= 0) value = {};
      if (entry.slot >= 0 && !deflated) {
        const auto [v, u] = components(pole, entry.slot == 0);
        value = {v * scale.v, u * scale.u};
      }
      vs[rank] = entry.c * value.v - entry.s * linked;
      if (entry.slot != Entry<R>::alone)
        carried = {entry.s * value.v + entry.c * linked, entry.s * value.u + entry.c * linked};
      if (!Singular) return;
      // The rotations among the zero poles turn only right vectors.
      const R unturned = entry.slot == 0 ? value.u : itself;
      us[rank] = entry.slot == 0 || entry.d == 0 ? unturned : entry.c * value.u - entry.s * linked;
    }
  };

  template <class R>
  BATCHLAS_DEVICE Vector<R> begin(int64_t merge, int own) const {
    const Entry<R> entry = list<Entry<R>>(entries, merge)[own];
    Vector<R> vector{own, entry.rank, entry.slot < 0, {}, 0, {}, {}};
    if (vector.deflated) return vector;
    const Pole<R>* const kept = list<Pole<R>>(poles, merge);
    vector.root = list<Root<R, Singular>>(roots, merge)[entry.slot];
    vector.inverse_value = Singular ? gpu::reciprocal(entry.d) : 0;
    const Pair<R> first = vector.components(kept[0], true);
    R v_squares = first.v * first.v;
    R u_squares = first.u * first.u;
    const int count = counts[merge];
    BATCHLAS_REDUCE(+ : v_squares, u_squares)
    for (int i = 1; i < count; ++i) {
      const auto [v, u] = vector.components({kept[i].d, kept[i].z}, false);
      v_squares += v * v;
      u_squares += u * u;
    }
    vector.scale = {gpu::rsqrt(v_squares), Singular ? gpu::rsqrt(u_squares) : 0};
    return vector;
  }
};

/// On a CPU, the products of a level's weights with its halves' vectors. All have vectors as rows, and the weights are
/// overwritten.
struct MergeVectors {
  Level level;
  AnyMatrix weights;
  AnyMatrix halves;
  AnyMatrix out;
};

template <simd::Isa>
void merge_vectors_on_cpu(const MergeVectors& call);

/// Runs one of the passes that have a thread for each value, with the loops over the poles in SIMD lanes.
template <simd::Isa, class Pass>
void run_level_on_cpu(const Pass& pass);

}  // namespace batchlas::ops
