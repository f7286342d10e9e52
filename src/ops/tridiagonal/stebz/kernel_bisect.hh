// A thread finds one eigenvalue of a tridiagonal matrix, or one singular value of a bidiagonal one. On a CPU it finds
// one in each lane of a `V`, and the lanes take their Sturm counts together. Where a GPU has threads to spare, a
// warp finds one, and takes the counts for several halvings at once.
#pragma once

#include "ops/tridiagonal/stebz/call.hh"
#include "ops/tridiagonal/stebz/kernel_sturm.hh"

namespace batchlas::ops {

/// The lanes of a `V` of real numbers, or of its counts.
template <class R, class V>
struct Lanes {
  static constexpr int count = sizeof(V) / sizeof(R);  // NOLINT(bugprone-sizeof-expression): V may be R itself

  template <class T>
  struct Each {
    T at[count];
  };

  template <class Function>
  BATCHLAS_DEVICE static V gather(const Function& of_lane) {
    Each<R> all;
    for (int lane = 0; lane < count; ++lane) all.at[lane] = of_lane(lane);
    return gpu::bit_cast<V>(all);
  }

  template <class Count>
  BATCHLAS_DEVICE static auto counts(Count all) {
    if constexpr (sizeof(Count) == count * sizeof(int32_t)) {
      return gpu::bit_cast<Each<int32_t>>(all);
    } else {
      return gpu::bit_cast<Each<int64_t>>(all);
    }
  }
};

/// An interval in the tree of halvings. The root holds all that is sought and is node 1; node k has the halves 2 k and
/// 2 k + 1.
template <class R>
struct Interval {
  R low;
  R high;

  BATCHLAS_DEVICE static Interval root(bool singular, R norm) { return {singular ? 0 : -norm, norm}; }
  BATCHLAS_DEVICE R middle() const { return (low + high) / 2; }
  BATCHLAS_DEVICE Interval half(bool upper) const { return {upper ? middle() : low, upper ? high : middle()}; }

  /// In the tree of which this is the root.
  BATCHLAS_DEVICE Interval node(int number) const {
    int depth = 0;
    while (number >> depth > 1) ++depth;
    Interval interval = *this;
    while (--depth >= 0) interval = interval.half((number >> depth & 1) != 0);
    return interval;
  }
};

/// All searches begin with the same bisections, so the Sturm counts at the tree's first nodes are computed once, with a
/// thread for each node.
template <bool Singular>
struct CountAtNodes {
  static constexpr const char* name = "count at nodes";

  Stebz call;
  passes::Diagonals matrix;
  int32_t* counts;  ///< `nodes()` for each item.

  BATCHLAS_INLINE int64_t nodes() const { return call.w.rows > 0 ? call.w.rows - 1 : 0; }
  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(call.w, nodes()); }
  BATCHLAS_INLINE int64_t cycles() const { return 200 + (Singular ? 16 : 8) * call.d.rows; }

  template <class R, class V = R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using L = Lanes<R, V>;
    const SturmSequence<R, Singular, V> sequence(matrix, at.item, static_cast<int>(call.d.rows_of(at.item)));
    const auto found = L::counts(sequence.about_at_most(L::gather([&](int lane) {
      const auto root = Interval<R>::root(Singular, *matrix.norms.item<R>(at.item));
      return root.node(static_cast<int>(at.row) + lane + 1).middle();
    })));
    for (int lane = 0; lane < L::count && at.row + lane < nodes(); ++lane)
      counts[at.item * nodes() + at.row + lane] = static_cast<int32_t>(found.at[lane]);
  }
};

/// In place of the team that shares a search.
struct NoTeam {
  BATCHLAS_DEVICE static constexpr int size() { return 1; }
};

/// Follows the tree to the eigenvalue of a rank in each lane. No search leaves an interval that it has entered, so the
/// results are in order. All threads of a team take the same steps.
template <class R, bool Singular, class V, class Team>
class EigenvalueSearch {
 public:
  using Sequence = SturmSequence<R, Singular, V>;
  using L = Lanes<R, V>;

  template <class Rank>
  BATCHLAS_DEVICE EigenvalueSearch(const Sequence& sequence, R norm, const Rank& rank_of_lane, Team team)
      : team_(team), sequence_(sequence), norm_(norm), noise_(gpu::Constants<R>::epsilon * norm) {
    const int order = sequence.order();
    for (int lane = 0; lane < L::count; ++lane)
      targets_[lane] = {rank_of_lane(lane), Interval<R>::root(Singular, norm), Singular ? order / 2 : 0, order};
  }

  BATCHLAS_DEVICE R value(int lane) const { return targets_[lane].interval.high; }

  /// `counts` are those at the first `nodes`. They save time, and do not change the result.
  BATCHLAS_DEVICE void find(const int32_t* counts, int64_t nodes) {
    locate(counts, nodes);
    // The bound is a node of the tree, so the results stay in order.
    const R bound = norm_ * R(0x1p-6);
    if (any([&](const Target& target) { return gpu::abs(target.interval.high) <= bound; }) && sequence_.is_reducible())
      resolve(bound);
  }

  /// Halves by the pivots' counts, which resolve a small eigenvalue as well as the entries determine it, until the
  /// interval is as narrow as `width` or as its ends can be.
  BATCHLAS_DEVICE void find_within(R width) {
    width = gpu::max(width, device::negligible_square<R>());
    halve_while</*ByPivots=*/true>([&](const Target& target) {
      return target.width() > gpu::max(width, 2 * gpu::Constants<R>::epsilon * gpu::abs(target.interval.high));
    });
  }

 private:
  static constexpr int most_strides = 12;

  /// The result is the upper end of the interval.
  struct Target {
    int rank;
    Interval<R> interval;
    int first;  ///< The interval holds the ranks from this one to before `end`.
    int end;
    int halvings = sizeof(R) == 4 ? 26 : 55;

    BATCHLAS_DEVICE R width() const { return interval.high - interval.low; }

    /// Whether to bisect again. A float is only ever bisected, as it has too few digits to gain by `approach`.
    BATCHLAS_DEVICE bool goes_on() const { return halvings > 0 && (!Sequence::holds_minors || end - first > 1); }

    /// Takes the count at the middle, and returns whether the upper half is kept.
    BATCHLAS_DEVICE bool halve(int count) {
      const bool upper = count <= rank;
      interval = interval.half(upper);
      first = upper ? count : first;
      end = upper ? end : count;
      --halvings;
      return upper;
    }
  };

  template <class Condition>
  BATCHLAS_DEVICE bool any(const Condition& holds) const {
    bool found = false;
    for (int lane = 0; lane < L::count && !found; ++lane) found = holds(targets_[lane]);
    return found;
  }

  template <bool ByPivots = false, class Condition>
  BATCHLAS_DEVICE void halve_while(const Condition& holds) {
    BATCHLAS_ROLLED
    while (any(holds)) {
      const auto count_at = [&](V x) { return ByPivots ? sequence_.at_most(x) : sequence_.about_at_most(x); };
      if constexpr (Team::size() > 1) {
        Target& target = targets_[0];
        const int count = count_at(target.interval.node(team_.lane()).middle());
        BATCHLAS_ROLLED
        for (int node = 1; node < Team::size() && holds(target);)
          node = 2 * node + (target.halve(team_.broadcast(count, node)) ? 1 : 0);
      } else {
        const auto counts = L::counts(count_at(L::gather([&](int lane) { return targets_[lane].interval.middle(); })));
        for (int lane = 0; lane < L::count; ++lane) {
          if (holds(targets_[lane])) targets_[lane].halve(static_cast<int>(counts.at[lane]));
        }
      }
    }
  }

  /// To within the noise.
  BATCHLAS_DEVICE void locate(const int32_t* counts, int64_t nodes) {
    for (Target& target : targets_) {
      BATCHLAS_ROLLED
      for (int64_t node = 1; node <= nodes && target.goes_on();)
        node = 2 * node + (target.halve(counts[node - 1]) ? 1 : 0);
    }
    halve_while([](const Target& target) { return target.goes_on(); });
    if constexpr (Sequence::holds_minors) {
      if (any([](const Target& target) { return target.halvings > most_strides; })) accept_if_confirmed(approach());
      halve_while([](const Target& target) { return target.halvings > 0; });
    }
    if (Singular) halve_while([&](const Target& target) { return target.width() > noise_at(target.interval.high); });
  }

  /// The entries of a bidiagonal matrix determine its small values too. Those that are not lost in the rounding of a
  /// reduction get a few more steps, which keep them to 2⁷ roundings of their own.
  BATCHLAS_DEVICE R noise_at(R x) const {
    const bool distinct = Singular && x > norm_ * R(sizeof(R) == 4 ? 0x1p-16 : 0x1p-28);
    return distinct ? gpu::min(noise_, 128 * gpu::Constants<R>::epsilon * x) : noise_;
  }

  /// A block that is far smaller than the others has values of its own size. Halving the numbers of the type between
  /// −`bound` and `bound`, and not the interval, finds them to the last place.
  BATCHLAS_DEVICE void resolve(R bound) {
    using Bits = decltype(bits_of(bound));
    const auto number = [](Bits place) { return place < 0 ? -gpu::bit_cast<R>(-place) : gpu::bit_cast<R>(place); };
    Bits low[L::count];
    Bits high[L::count];
    for (int lane = 0; lane < L::count; ++lane) {
      high[lane] = bits_of(bound);
      low[lane] = gpu::abs(value(lane)) > bound ? high[lane] : (Singular ? -1 : -high[lane] - 1);
    }
    bool open = true;
    BATCHLAS_ROLLED
    for (int step = 0; open; ++step) {
      // Exact zeros are common, so the first two steps look for one.
      const auto middle = [&](int lane) -> Bits {
        return step < 2 && low[lane] < -step && -step < high[lane] ? -step : low[lane] + (high[lane] - low[lane]) / 2;
      };
      const auto counts =
          L::counts(sequence_.safely_at_most(L::gather([&](int lane) { return number(middle(lane)); })));
      open = false;
      for (int lane = 0; lane < L::count; ++lane) {
        if (low[lane] + 1 >= high[lane]) continue;
        const Bits place = middle(lane);
        const bool within = counts.at[lane] > targets_[lane].rank;
        high[lane] = within ? place : high[lane];
        low[lane] = within ? low[lane] : place;
        targets_[lane].interval.high = number(high[lane]);
        open |= low[lane] + 1 < high[lane];
      }
    }
  }

  BATCHLAS_DEVICE static int32_t bits_of(float x) { return gpu::bit_cast<int32_t>(x); }
  BATCHLAS_DEVICE static int64_t bits_of(double x) { return gpu::bit_cast<int64_t>(x); }

  /// Ostrowski's square-root iteration. From the middle of an interval that holds no other eigenvalue it never steps
  /// past this one, and it converges cubically once that is much nearer than the next.
  BATCHLAS_DEVICE V approach() const {
    R x[L::count];
    R last[L::count];
    bool moves[L::count];
    for (int lane = 0; lane < L::count; ++lane) {
      x[lane] = targets_[lane].interval.middle();
      last[lane] = targets_[lane].interval.high - x[lane];
      moves[lane] = targets_[lane].halvings > most_strides;
    }
    const auto points = [&] { return L::gather([&](int lane) { return x[lane]; }); };
    bool open = true;
    BATCHLAS_ROLLED
    for (int done = 0; done < most_strides && open; ++done) {
      const auto found = sequence_.evaluate(points());
      const auto counts = L::counts(found.at_most);
      const auto strides = gpu::bit_cast<typename L::template Each<R>>(found.clearance);
      open = false;
      for (int lane = 0; lane < L::count; ++lane) {
        const R stride = strides.at[lane];
        moves[lane] = moves[lane] && stride < gpu::Constants<R>::infinity;
        if (!moves[lane]) continue;
        const Target& target = targets_[lane];
        const R next = counts.at[lane] > target.rank ? x[lane] - stride : x[lane] + stride;
        x[lane] = gpu::max(target.interval.low, gpu::min(next, target.interval.high));
        const R noise = noise_at(x[lane]);
        moves[lane] = !(stride <= noise || 16 * stride * stride * stride <= noise * last[lane] * last[lane]);
        last[lane] = stride;
        open |= moves[lane];
      }
    }
    return points();
  }

  /// Checks the iteration's `guesses` by Sturm counts, as only those are reliable.
  BATCHLAS_DEVICE void accept_if_confirmed(V guesses) {
    const auto below = L::counts(sequence_.about_at_most(guesses - 2 * noise_));
    const auto above = L::counts(sequence_.about_at_most(guesses + 2 * noise_));
    const auto each = gpu::bit_cast<typename L::template Each<R>>(guesses);
    for (int lane = 0; lane < L::count; ++lane) {
      Target& target = targets_[lane];
      if (target.halvings <= most_strides || below.at[lane] > target.rank || above.at[lane] <= target.rank) continue;
      target.interval = {each.at[lane], each.at[lane]};
      target.halvings = 0;
    }
  }

  [[no_unique_address]] Team team_;
  Sequence sequence_;
  R norm_;
  R noise_;
  Target targets_[L::count];
};

template <bool Singular>
struct Bisect {
  static constexpr const char* name = "bisect";

  CountAtNodes<Singular> top;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(top.call.w, top.nodes() + 1); }
  BATCHLAS_INLINE int64_t cycles() const { return 24 * top.cycles(); }

  template <class R, class V = R, class Team = NoTeam>
  BATCHLAS_DEVICE void run(passes::Place at, Team team = {}) const {
    const Stebz& call = top.call;
    const passes::Diagonals& matrix = top.matrix;
    const auto n = static_cast<int>(call.d.rows_of(at.item));
    const SturmSequence<R, Singular> sequence(matrix, at.item, n);
    const R norm = *matrix.norms.item<R>(at.item);
    const R unit = matrix.scales.unit<R>(at.item);
    const int32_t status = matrix.scales.status[at.item];
    int64_t first = call.first;
    int64_t count = gpu::min<int64_t>(call.w.rows, n - first);
    if (!Singular && call.by_value) {
      const auto up_to = [&](const gpu::Parameter& bound) {
        if (unit == 0) return bound.rounded_down<R>() >= 0 ? n : 0;
        const R limit = 2 * norm;
        return sequence.at_most(gpu::max(-limit, gpu::min(bound.as<R>() / unit, limit)) + 0);
      };
      first = up_to(call.low);
      count = up_to(call.high) - first;
    }
    if (at.row == 0 && call.counts != nullptr)
      call.counts[at.item] = status == 0 ? static_cast<int32_t>(gpu::max<int64_t>(count, 0)) : 0;
    if (at.row == 0 && call.info != nullptr) call.info[at.item] = status;
    const int64_t rows = call.d.ragged() ? n : call.w.rows;
    if (at.row >= rows) return;

    // Spare lanes repeat the last search.
    const auto rank_of_lane = [&](int lane) {
      const int64_t row = gpu::min(at.row + lane, count - 1);
      return static_cast<int>(Singular ? 2 * n - 1 - row : first + row);
    };
    EigenvalueSearch<R, Singular, V, Team> search({matrix, at.item, n}, norm, rank_of_lane, team);
    const auto tolerance = call.tolerance.as<gpu::Threshold<R>>();
    const bool sharp = !Singular && tolerance > 0 && tolerance < gpu::Constants<R>::epsilon * norm * unit;
    if (at.row < count) {
      sharp ? search.find_within(static_cast<R>(tolerance / unit))
            : search.find(top.counts + at.item * top.nodes(), top.nodes());
    }
    for (int lane = 0; lane < Lanes<R, V>::count && at.row < rows; ++lane, ++at.row)
      passes::put(call.w, at, (at.row < count ? search.value(lane) : gpu::Constants<R>::nan) * unit + 0);
  }
};

/// Runs one of these passes with a value in each SIMD lane.
template <simd::Isa, class Pass>
void bisect_on_cpu(const Pass& pass);

/// Runs the searches with a subgroup of 32 threads for each value.
template <bool Singular>
void bisect_by_warps(const gpu::Stream& stream, const Bisect<Singular>& pass);

}  // namespace batchlas::ops
