// The singular values of a bidiagonal matrix on chip, by divide and conquer (Gu and Eisenstat, 1995) with a column of
// threads for each value. Blocks of 1, 2, 4, … columns merge through the row between them. Every block but the last has
// one row less than columns, and keeps its null vector in its last place.
//
// Nothing is sorted and nothing is rotated, so no step is serial. Each value stays in the place of the pole below it.
// Only poles that are equal deflate each other: the first takes the root, and each later one takes the vector that is
// orthogonal to z within the poles up to itself.
#pragma once

#include "ops/svd/gebrd/kernel_columns.hh"
#include "ops/svd/gesvd/kernel_root.hh"

namespace batchlas::ops {

/// The square of a value of a half, and its entry of the row that joins the halves. That is 0 if it has deflated.
template <class R>
struct alignas(2 * sizeof(R)) Pole {
  R square;
  R z;
};

/// A vector of a merged block, before it is normalised. It is the sum of `own` times vector `own_place` of the halves,
/// and of their vectors before place `end` with their weights.
template <class R>
struct Combination {
  R origin;
  R offset;
  R scale;
  R own;
  int own_place;
  int end;

  BATCHLAS_DEVICE static Combination unchanged(int place) { return {0, 1, 1, 1, place, 0}; }
  BATCHLAS_DEVICE static Combination of_root(R origin, R offset, int end) {
    return {origin, offset, offset, 0, -1, end};
  }
  /// So near to a pole, only the places that share it have a weight.
  BATCHLAS_DEVICE static Combination of_tie(R pole, R own, int place) {
    constexpr R tiny = 64 * gpu::Constants<R>::smallest;
    return {pole, tiny, tiny, own, place, place};
  }

  BATCHLAS_DEVICE R weight(Pole<R> pole) const {
    return pole.z * (scale * gpu::rough_reciprocal((pole.square - origin) - offset));
  }
};

/// All that the vectors need from the merges, level after level.
template <class R>
struct MergeRecords {
  static constexpr int tied = 255;

  Pole<R>* poles;
  R* offsets;        ///< Or `Combination::own` of a tie.
  uint8_t* origins;  ///< A place, or `tied`.

  BATCHLAS_INLINE static int bytes(int count) { return device::round_up(count * (3 * int{sizeof(R)} + 1), 16); }
  BATCHLAS_DEVICE static MergeRecords at(char* memory, int count) {
    auto* const poles = reinterpret_cast<Pole<R>*>(memory);
    auto* const offsets = reinterpret_cast<R*>(poles + count);
    return {poles, offsets, reinterpret_cast<uint8_t*>(offsets + count)};
  }
  BATCHLAS_DEVICE MergeRecords from(int first) const { return {poles + first, offsets + first, origins + first}; }
};

template <class R, class Threads>
class Merges {
 public:
  /// The largest entry is brought to about this size. Then every offset, and every sum of squares, is a normal number.
  static constexpr R size = 0x1p24;
  /// An entry of z, or a value, that is this small counts as zero. It is far below the rounding of the largest one.
  static constexpr R least = size * gpu::Constants<R>::epsilon / 128;

  BATCHLAS_INLINE static int bytes(int n) { return device::round_up(11 * n * int{sizeof(R)}, 16); }

  /// `d` and `e` have n entries each.
  BATCHLAS_DEVICE Merges(const Threads& threads, int n, const R* d, const R* e, char* memory)
      : threads_(threads),
        n_(n),
        place_(threads.column()),
        d_(d),
        e_(e),
        roots_(reinterpret_cast<Root*>(memory)),
        edges_(reinterpret_cast<Edge*>(roots_ + n)),
        terms_(reinterpret_cast<Term*>(edges_ + n)),
        tied_weights_(reinterpret_cast<R*>(terms_ + n)) {
    R largest = 0;
    threads.share(0, n, [&](int k) { largest = gpu::max(largest, gpu::max(gpu::abs(d[k]), gpu::abs(e[k]))); });
    largest = threads.reduce(largest, [](R a, R b) { return gpu::max(a, b); });
    const device::UnitScale<R> scale(largest > 0 ? largest : 1);
    factor_ = scale.factor * size;
    unit_ = scale.inverse * (1 / size);
    const R last = place_ == n - 1 ? d[place_] * factor_ : 0;
    square_ = last * last;
  }

  /// Returns the value of this thread's place. It writes `records` if it `keeps` them.
  BATCHLAS_DEVICE R run(bool keeps, MergeRecords<R> records) {
    BATCHLAS_ROLLED
    for (int half = 1; half < n_; half *= 2, records = records.from(n_)) merge(half, keeps, records);
    return square_ > 4 * least * least ? device::SquareRoot<R>(square_).root * unit_ : 0;
  }

 private:
  /// A pole that has deflated lies here, out of every root's way.
  static constexpr R nowhere = -0x1p60;

  struct alignas(2 * sizeof(R)) Term {
    R pole;
    R weight;
  };
  /// The offset is 0 if the place has no root.
  struct alignas(16) Root {
    R pole;
    R origin;
    R offset;
  };
  /// A vector's entries in the first and the last row of the merged block.
  struct alignas(16) Edge {
    Pole<R> pole;
    R first;
    R last;
  };

  /// What a place learns from the other poles of its block.
  struct Survey {
    R next = gpu::Constants<R>::infinity;
    R total = 0;
    R tied = 0;    ///< The weight of the poles that equal its own,
    R before = 0;  ///< and of those among them in earlier places.
    int next_place = 0;
  };

  BATCHLAS_DEVICE void merge(int half, bool keeps, const MergeRecords<R>& records) {
    const int begin = place_ & -(2 * half);
    const int middle = begin + half - 1;
    const bool writes = place_ < n_ && threads_.part() == 0;
    const bool merges = place_ < n_ && middle + 1 < n_;
    const bool in_first = place_ <= middle;
    R z = merges ? factor_ * (in_first ? d_[middle] * last_ : e_[middle] * first_) : 0;
    // The first null vector never deflates, as its root takes the row between the halves.
    if (place_ == middle && merges) z = gpu::copysign(gpu::max(gpu::abs(z), least), z);
    const bool is_null = ((place_ + 1) & (half - 1)) == 0 && place_ < n_ - 1;
    square_ = is_null ? 0 : gpu::max(square_, least * least);
    const bool active = gpu::abs(z) >= least;
    const R pole = active ? square_ : nowhere;
    const int end = active ? gpu::min(begin + 2 * half, n_) : begin;
    if (writes) terms_[place_] = {pole, active ? z * z : 0};
    threads_.sync();

    const Survey seen = survey(begin, end);
    if (writes) tied_weights_[place_] = seen.tied;
    threads_.sync();
    const bool has_root = active && seen.before == 0;
    int origin = place_;
    const SecularRoot<R> root = solve(seen, begin, has_root ? end : begin, origin);
    if (writes) roots_[place_] = {pole, root.origin, has_root ? root.offset : 0};
    if (has_root) square_ = root.origin + root.offset;
    threads_.sync();
    const bool is_top = 2 * half >= n_;
    if (is_top && !keeps) return;

    const R weight = exact_weight(pole, begin, end);
    const R stretch = active ? weight * gpu::rsqrt(weight) * gpu::rsqrt(seen.tied) : 0;
    const Pole<R> own{pole, z * stretch};
    const R tie = active ? seen.before * stretch * gpu::reciprocal(z) : 1;
    if (keeps && writes) {
      records.poles[place_] = own;
      records.offsets[place_] = has_root ? root.offset : tie;
      records.origins[place_] = static_cast<uint8_t>(has_root ? origin : MergeRecords<R>::tied);
    }
    if (is_top) return;
    const Edge edge{own, in_first ? first_ : 0, in_first ? 0 : last_};
    if (writes) edges_[place_] = edge;
    threads_.sync();
    using Vector = Combination<R>;
    const Vector other = active ? Vector::of_tie(pole, tie, place_) : Vector::unchanged(place_);
    follow_edges(has_root ? Vector::of_root(root.origin, root.offset, end) : other, edge, begin);
  }

  BATCHLAS_DEVICE Survey survey(int begin, int end) const {
    Survey seen;
    threads_.share(begin, end, [&](int k) {
      const Term term = terms_[k];
      seen.total += term.weight;
      if (term.pole == square_) seen.tied += term.weight;
      if (term.pole == square_ && k < place_) seen.before += term.weight;
      const bool nearer = term.pole > square_ && term.pole < seen.next;
      seen.next = nearer ? term.pole : seen.next;
      seen.next_place = nearer ? k : seen.next_place;
    });
    return threads_.reduce(seen, [](const Survey& a, const Survey& b) {
      const bool first = a.next < b.next || (a.next == b.next && a.next_place < b.next_place);
      return Survey{first ? a.next : b.next, a.total + b.total, a.tied + b.tied, a.before + b.before,
                    first ? a.next_place : b.next_place};
    });
  }

  BATCHLAS_DEVICE SecularRoot<R> solve(const Survey& seen, int begin, int end, int& origin) const {
    const bool is_last = seen.next == gpu::Constants<R>::infinity;
    SecularRoot<R> root(square_, seen.tied, is_last ? 0 : seen.next - square_, seen.total);
    bool working = end > begin && !(is_last && seen.total == seen.tied);
    BATCHLAS_ROLLED
    for (int step = 0; threads_.team().any_in_subgroup(working) && step < SecularRoot<R>::step_limit; ++step) {
      typename SecularRoot<R>::Moments sums{};
      threads_.share(begin, working ? end : begin, [&](int k) {
        const Term term = terms_[k];
        root.see(sums, term.pole, term.weight);
      });
      sums = threads_.sum(sums);
      if (!working) continue;
      if (step == 0 && !is_last && root.is_beyond(sums)) {
        origin = seen.next_place;
        root.move_origin(sums, seen.next, tied_weights_[origin]);
      }
      working = root.step(sums, step);
    }
    return root;
  }

  /// The weight of a pole for which the computed roots are exact, which is what keeps the vectors orthogonal.
  BATCHLAS_DEVICE R exact_weight(R pole, int begin, int end) const {
    R product = 1;
    threads_.share(begin, end, [&](int k) {
      const Root root = roots_[k];
      const R distance = root.pole - pole;
      const R factor = ((root.origin - pole) + root.offset) * gpu::rough_reciprocal(distance == 0 ? 1 : distance);
      if (root.offset != 0) product *= factor;
    });
    return threads_.reduce(product, [](R a, R b) { return a * b; });
  }

  BATCHLAS_DEVICE void follow_edges(const Combination<R>& vector, const Edge& own, int begin) {
    struct Sums {
      R square;
      R first;
      R last;

      BATCHLAS_DEVICE Sums plus(R weight, const Edge& edge) const {
        return {square + weight * weight, first + weight * edge.first, last + weight * edge.last};
      }
    };
    Sums sums{};
    threads_.share(begin, gpu::max(vector.end, begin), [&](int k) {
      const Edge edge = edges_[k];
      sums = sums.plus(vector.weight(edge.pole), edge);
    });
    sums = threads_.reduce(
        sums, [](Sums a, Sums b) { return Sums{a.square + b.square, a.first + b.first, a.last + b.last}; });
    sums = sums.plus(vector.own, own);
    const R inverse = gpu::rsqrt(sums.square);
    first_ = sums.first * inverse;
    last_ = sums.last * inverse;
  }

  const Threads& threads_;
  int n_;
  int place_;
  const R* d_;
  const R* e_;
  Root* roots_;
  Edge* edges_;
  Term* terms_;
  R* tied_weights_;
  R factor_;
  R unit_;
  R square_;
  R first_ = 1;  ///< Of this place's right vector in its block, as is `last_`.
  R last_ = 1;
};

}  // namespace batchlas::ops
