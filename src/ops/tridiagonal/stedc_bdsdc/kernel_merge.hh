// The passes of divide and conquer that merge two solved halves, for eigenvalues (Cuppen, 1981) and singular values (Gu
// and Eisenstat, 1995). On a GPU each pass has a team of threads for every value of every merge of a level, except
// `Deflate`, which has a group for each merge. A CPU has loops of its own around the same steps.
//
// A tridiagonal matrix is the direct sum of its halves plus the rank-one update z zᵀ. A bidiagonal matrix is the direct
// sum of its halves, with the last row of the first half removed, plus that row; in the halves' singular vectors the
// row is zᵀ. Removing the row gives the first half a singular value of 0, which is called the middle pole.
#pragma once

#include "ops/tridiagonal/stedc_bdsdc/call.hh"
#include "ops/tridiagonal/stedc_bdsdc/kernel_secular.hh"
#include "passes/diagonals.hh"

namespace batchlas::ops {

/// An eigenvalue or singular value of one of the halves, with what deflation decides about it. A merge's entries are
/// sorted by ascending value.
template <class R>
struct alignas(16) Entry {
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

  /// What the values of a merge are sorted by, as a function of their indices.
  template <class R>
  struct Keys {
    const R* old;
    R floor;
    int middle;

    BATCHLAS_DEVICE R operator()(int i) const { return old[i] > floor ? old[i] : (i == middle ? R(0) : R(-1)); }
  };

  template <class R>
  BATCHLAS_DEVICE Keys<R> keys(int64_t merge) const {
    return {values.item<R>(merge), singular() ? tolerance<R>(merge) : -gpu::Constants<R>::infinity, size() / 2 - 1};
  }

  template <class R, class Team>
  BATCHLAS_DEVICE void run(passes::Place at, const Team& team) const {
    const auto own = static_cast<int>(at.row);
    const int count = active(at.item);
    const Keys<R> key = keys<R>(at.item);
    const R value = key(own);
    int rank = 0;
    BATCHLAS_UNROLL_BY(4)
    for (int i = team.lane(); i < count; i += team.size()) rank += precedes(key(i), i, value, own);
    rank = team.sum(rank);
    if (team.leads()) place(at, key, count, rank);
  }

  /// Writes a value's entry. The merge has `count` active ones.
  template <class R>
  BATCHLAS_DEVICE void place(passes::Place at, const Keys<R>& key, int count, int rank) const {
    const int half = size() / 2;
    const auto own = static_cast<int>(at.row);
    if (own >= count) return void(list<Entry<R>>(entries, at.item)[own] = {0, 1, 0, own, -1, Entry<R>::alone, own});

    const bool first = own < half;
    const R e = joint<R>(matrix.e, at.item);
    const R root = e == 0 ? 0 : device::SquareRoot<R>(gpu::abs(e)).root;
    const R weight = singular() ? (first ? joint<R>(matrix.d, at.item) : e) : (first ? root : gpu::copysign(root, e));
    const R edge = passes::get<R>(halves, {own % half, first ? half - 1 : 0, 2 * at.item + (first ? 0 : 1)});
    list<Entry<R>>(entries, at.item)[rank] = {
        key.old[own] > key.floor ? key.old[own] : 0, weight * edge, 0, own, -1, 0, 0};
  }
};

/// Deflation: drops each pole whose component of z is negligible, and rotates the earlier of two close poles away. A
/// rotation changes the later pole, so one thread walks each run of neighbours that are close to begin with. It only
/// lowers that pole, so the gap to the next run stays wide enough.
struct Deflate : Level {
  static constexpr const char* name = "deflate";
  static constexpr bool real_only = true;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    const int64_t node = values.dtype == DType::F32 ? sizeof(Node<float>) : sizeof(Node<double>);
    return {values.dtype, values.batch, values.rows / 2, 20 * values.rows, values.rows * node, 33 * sizeof(int)};
  }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t merge) const {
    Entry<R>* const all = list<Entry<R>>(entries, merge);
    Node<R>* const nodes = group.template local_memory<Node<R>>();
    const int end = active(merge);
    const Tests<R> tests(*this, merge, singular() ? norm<R>(merge) : block_norm<R>(group, merge));
    for (int i = group.lane(); i < end; i += group.size()) {
      const bool middle = singular() && all[i].source == size() / 2 - 1;
      const bool small = tests.is_small(all[i].c);
      nodes[i] = {all[i].d, small && middle ? tests.limit : all[i].c, -1, false,
                  static_cast<int16_t>(small && !middle ? Entry<R>::alone : 0)};
      all[i].c = 1;
    }
    group.sync();
    for (int i = group.lane(); i < end; i += group.size()) {
      if (nodes[i].slot == Entry<R>::alone) continue;
      int next = i + 1;
      while (next < end && nodes[next].slot == Entry<R>::alone) ++next;
      if (next == end || !tests.are_close(nodes[i], nodes[next])) continue;
      nodes[i].next = next;
      nodes[next].follows = true;
    }
    group.sync();
    for (int i = group.lane(); i < end; i += group.size()) {
      if (!nodes[i].follows) walk(all, nodes, i, tests);
    }
    group.sync();
    gather(group, nodes, end, merge);
  }

 private:
  /// An entry in local memory.
  template <class R>
  struct Node {
    R d;
    R z;
    int next;      ///< The next pole if it is close, and else -1.
    bool follows;  ///< Whether it is some pole's `next`.
    int16_t slot;  ///< 0 for any pole.
  };

  /// What is negligible beside a norm. The tests are scaled, as they have products of two numbers of that size.
  template <class R>
  struct Tests {
    bool singular;
    R factor;
    R limit;
    R z_square;

    BATCHLAS_DEVICE Tests(const Level& level, int64_t merge, R norm)
        : singular(level.singular()),
          factor(singular ? 1 : device::UnitScale<R>(norm).factor),
          limit(gpu::Constants<R>::epsilon * norm * factor),
          z_square(singular ? 1 : 2 * gpu::abs(level.joint<R>(level.matrix.e, merge)) * factor * factor) {}

    BATCHLAS_DEVICE bool is_small(R z) const { return z * z * z_square <= limit * limit; }
    BATCHLAS_DEVICE bool are_close(const Node<R>& a, const Node<R>& b) const {
      const R gap = b.d - a.d;
      return singular && a.d == 0 ? gap == 0 : gpu::abs(gap * factor * b.z * a.z) <= limit * (b.z * b.z + a.z * a.z);
    }
  };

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
    BATCHLAS_UNROLL_BY(8)
    for (int i = group.lane(); i < last; i += group.size()) {
      const bool cut = e[i] == 0;
      top = gpu::max(top, cut && i < middle ? i + 1 : 0);
      bottom = gpu::min(bottom, cut && i >= middle ? i : last);
    }
    top = group.max(top);
    bottom = -group.max(-bottom);
    if (top == 0 && bottom == last) return norm<R>(merge);
    auto most = R(sizeof(R) == 4 ? 0x1p-70 : 0x1p-900);
    for (int i = top + group.lane(); i <= bottom; i += group.size())
      most = gpu::max(most, (i > 0 ? gpu::abs(e[i - 1]) : 0) + gpu::abs(d[i]) + gpu::abs(e[i]));
    return group.max(most);
  }

  template <class R>
  BATCHLAS_DEVICE static void walk(Entry<R>* all, Node<R>* nodes, int before, const Tests<R>& tests) {
    for (int i = nodes[before].next; i >= 0; before = i, i = nodes[i].next) {
      Node<R>& held = nodes[before];
      Node<R>& pole = nodes[i];
      if (!tests.are_close(held, pole)) continue;
      const R square = pole.z * pole.z + held.z * held.z;
      const R inverse = gpu::rsqrt(square);
      const R s = held.z * inverse;
      const R shift = gpu::min(s * s, R(1)) * (pole.d - held.d);
      all[i].c = pole.z * inverse;
      all[i].s = s;
      all[i].link = before;
      all[before].d = held.d + shift;
      held.slot = Entry<R>::turned;
      pole.d = gpu::max(pole.d - shift, held.d);
      pole.z = square * inverse;
    }
  }

  /// Numbers and lists the poles that are left. Each thread takes some neighbouring entries.
  template <class R, class Group>
  BATCHLAS_DEVICE void gather(Group& group, Node<R>* nodes, int end, int64_t merge) const {
    int* const of_lanes = reinterpret_cast<int*>(nodes + size());
    int* const of_teams = of_lanes + group.size();
    const int each = (end + group.size() - 1) / group.size();
    const int first = group.lane() * each;
    const int last = gpu::min(first + each, end);
    int own = 0;
    for (int i = first; i < last; ++i) own += nodes[i].slot == 0 ? 1 : 0;
    of_lanes[group.lane()] = own;
    own = group.team_reduce(own, [](int a, int b) { return a + b; });
    if (group.team_lane() == 0) of_teams[group.team()] = own;
    group.sync();
    int count = 0;
    for (int team = 0; team < group.team(); ++team) count += of_teams[team];
    for (int lane = group.lane() - group.team_lane(); lane < group.lane(); ++lane) count += of_lanes[lane];
    for (int i = first; i < last; ++i) {
      list<Entry<R>>(entries, merge)[i].slot = nodes[i].slot == 0 ? count : nodes[i].slot;
      if (nodes[i].slot == 0) list<Pole<R>>(poles, merge)[count++] = {nodes[i].d, nodes[i].z};
    }
    if (group.lane() + 1 == group.size()) counts[merge] = count;
  }
};

template <bool Singular>
struct FindRoots : Level {
  static constexpr const char* name = "find roots";

  template <class R, class Team>
  BATCHLAS_DEVICE void run(passes::Place at, const Team& team) const {
    Entry<R>& entry = list<Entry<R>>(entries, at.item)[at.row];
    const int slot = entry.slot;
    if (!team.any(slot >= 0)) return;
    const SecularEquation<R, Singular, Team> equation(list<Pole<R>>(poles, at.item), slot < 0 ? 0 : counts[at.item],
                                                      team);
    const auto root = equation.solve(gpu::max(slot, 0));
    if (slot < 0 || !team.leads()) return;
    list<Root<R, Singular>>(roots, at.item)[slot] = root;
    entry.d = root.value();
  }
};

/// Sorts the new values, and recomputes z so that they are the exact roots of its secular equation, which makes the
/// vectors orthogonal. Singular values are sorted in descending order, except that the last merge puts the padding
/// last. Ties keep the order of the halves.
template <bool Singular>
struct RecomputeZ : Level {
  static constexpr const char* name = "reweigh";

  /// What the values of a merge are sorted by.
  template <class R>
  struct Keys {
    R ceiling;

    BATCHLAS_DEVICE R operator()(R d) const { return Singular ? (d > ceiling ? R(1) : -d) : d; }
  };

  template <class R>
  BATCHLAS_DEVICE Keys<R> keys(int64_t merge) const {
    const R ceiling = (merges() == 1 ? (1 + passes::Diagonals::padding) / 2 : 4) * norm<R>(merge);
    return {ceiling};
  }

  template <class R, class Team>
  BATCHLAS_DEVICE void run(passes::Place at, const Team& team) const {
    Entry<R>* const all = list<Entry<R>>(entries, at.item);
    Entry<R>& own = all[at.row];
    const int end = at.row < active(at.item) ? active(at.item) : 0;
    const Keys<R> key = keys<R>(at.item);
    const R value = key(own.d);
    const int source = own.source;
    int rank = 0;
    BATCHLAS_UNROLL_BY(4)
    for (int i = team.lane(); i < end; i += team.size()) rank += precedes(key(all[i].d), all[i].source, value, source);
    rank = team.sum(rank);
    if (end > 0 && team.leads()) place(at.item, own, rank);

    const int slot = own.slot;
    const Pole<R>* const kept = list<Pole<R>>(poles, at.item);
    const auto* const found = list<Root<R, Singular>>(roots, at.item);
    const R d = slot < 0 ? 0 : kept[slot].d;
    const int count = slot < 0 ? 0 : counts[at.item];
    R product = 1;
    BATCHLAS_UNROLL_BY(4)
    for (int j = team.lane(); j < count; j += team.size()) product *= j == slot ? 1 : found[j].ratio(d, kept[j].d);
    product = team.product(product);
    if (slot >= 0 && team.leads()) reweigh(at.item, slot, product);
  }

  template <class R>
  BATCHLAS_DEVICE void place(int64_t merge, Entry<R>& entry, int rank) const {
    entry.rank = rank;
    values.item<R>(merge)[rank] = entry.d;
  }

  /// `product` is that of the other roots' `ratio` for this pole.
  template <class R>
  BATCHLAS_DEVICE void reweigh(int64_t merge, int slot, R product) const {
    Pole<R>& pole = list<Pole<R>>(poles, merge)[slot];
    const R square = gpu::abs(product * list<Root<R, Singular>>(roots, merge)[slot].distance(pole.d));
    pole.z = gpu::copysign(device::SquareRoot<R>(square).root, pole.z);
  }
};

/// Of the eigenvector or right vector, and of the left one.
template <class R>
struct VectorPair {
  R v;
  R u;
};

/// Gives the components of a new vector from the last entry to the first, and undoes the rotations of `Deflate` on the
/// way. `R` and `Index` are numbers, or packs with a vector in each lane.
template <class R, class Index, bool Singular>
struct MergedVector {
  using Pair = VectorPair<R>;

  Index own;
  decltype(R{} < R{}) deflated;
  Root<R, Singular> root{};
  R inverse_value{};
  Pair scale{};
  Pair carried{};

  /// The first pole is the middle one.
  template <class Number>
  BATCHLAS_DEVICE Pair components(Pole<Number> pole, bool first) const {
    const R v = R(pole.z) * root.nearness(R(pole.d));
    return {v, (first ? -root.offset : R(pole.d) * v) * inverse_value};
  }

  /// Takes the sums of the squares of the `components`.
  BATCHLAS_DEVICE void set_scale(Pair squares) {
    using gpu::rsqrt;
    scale = {rsqrt(squares.v), Singular ? rsqrt(squares.u) : R(0)};
  }

  /// The components for entry i, which is the one below that of the last call.
  template <class Number>
  BATCHLAS_DEVICE Pair next(int i, const Entry<Number>& entry, Pole<Number> pole) {
    using gpu::any, gpu::select;
    const R itself = select(own == Index(i), R(1), R(0));
    const R linked = select(own == Index(entry.link), R(1), R(0));
    const R c(entry.c);
    const R s(entry.s);
    Pair value = entry.slot == Entry<Number>::alone ? Pair{itself, itself} : carried;
    if (entry.slot >= 0) value = {};
    if (entry.slot >= 0 && any(!deflated)) {
      const auto [v, u] = components(pole, entry.slot == 0);
      value = {select(deflated, R(0), v * scale.v), select(deflated, R(0), u * scale.u)};
    }
    if (entry.slot != Entry<Number>::alone) carried = {s * value.v + c * linked, s * value.u + c * linked};
    // The rotations among the zero poles turn only right vectors.
    const R unturned = entry.slot == 0 ? value.u : itself;
    return {c * value.v - s * linked, entry.slot == 0 || entry.d == 0 ? unturned : c * value.u - s * linked};
  }
};

/// A team writes one vector as a row, each lane a piece of it.
template <bool Singular>
struct FormVectors : Level {
  static constexpr const char* name = "form vectors";

  template <class R, class Team>
  BATCHLAS_DEVICE void run(passes::Place at, const Team& team) const {
    const Entry<R>* const all = list<Entry<R>>(entries, at.item);
    const Pole<R>* const kept = list<Pole<R>>(poles, at.item);
    auto vector = begin<R>(at.item, static_cast<int>(at.row), team);
    if (team.is_spare()) return;
    R* const vs = (Singular ? right : left).template item<R>(at.item) + all[at.row].rank;
    R* const us = left.item<R>(at.item) + all[at.row].rank;
    const auto visit = [&](int i, bool writes) {
      const Entry<R> entry = all[i];
      const VectorPair<R> value = vector.next(i, entry, entry.slot < 0 ? Pole<R>{} : kept[entry.slot]);
      if (writes) vs[entry.source * left.ld] = without_dust(value.v);
      if (writes && Singular) us[entry.source * left.ld] = without_dust(value.u);
    };
    const int piece = (size() + team.size() - 1) / team.size();
    const int low = gpu::min(team.lane() * piece, size());
    const int high = gpu::min(low + piece, size());
    for (int i = end_of_chain(all, low, high); i >= high; --i) visit(i, false);
    BATCHLAS_UNROLL_BY(2)
    for (int i = high - 1; i >= low; --i) visit(i, true);
  }

 private:
  /// If a chain of rotations runs on past the entries from `low` to before `high`, its last entry, and else -1.
  template <class R>
  BATCHLAS_DEVICE int end_of_chain(const Entry<R>* all, int low, int high) const {
    int i = high < size() ? high - 1 : -1;
    while (i >= low && all[i].slot == Entry<R>::alone) --i;
    if (i < low || all[i].slot >= 0) return -1;
    while (all[i].slot < 0) ++i;
    return i;
  }

  template <class R, class Team>
  BATCHLAS_DEVICE MergedVector<R, int, Singular> begin(int64_t merge, int own, const Team& team) const {
    const Entry<R> entry = list<Entry<R>>(entries, merge)[own];
    MergedVector<R, int, Singular> vector{own, entry.slot < 0};
    const Pole<R>* const kept = list<Pole<R>>(poles, merge);
    VectorPair<R> first{1, 1};
    if (!vector.deflated) {
      vector.root = list<Root<R, Singular>>(roots, merge)[entry.slot];
      vector.inverse_value = Singular ? gpu::reciprocal(entry.d) : 0;
      first = vector.components(kept[0], true);
    }
    R v_squares = team.lane() == 0 ? first.v * first.v : 0;
    R u_squares = team.lane() == 0 ? first.u * first.u : 0;
    const int count = vector.deflated ? 0 : counts[merge];
    BATCHLAS_UNROLL_BY(4)
    for (int i = 1 + team.lane(); i < count; i += team.size()) {
      const auto [v, u] = vector.components(kept[i], false);
      v_squares += v * v;
      u_squares += u * u;
    }
    vector.set_scale({team.sum(v_squares), Singular ? team.sum(u_squares) : 0});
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

/// Runs one of the passes that have a thread for each value, with a value in each SIMD lane.
template <simd::Isa, class Pass>
void run_level_on_cpu(const Pass& pass);
inline constexpr int most_lanes = 16;
/// The same with `lanes` threads for each value, a power of four up to `most_lanes`.
template <class Pass>
void run_level_on_gpu(const gpu::Stream& stream, const Pass& pass, int lanes);

}  // namespace batchlas::ops
