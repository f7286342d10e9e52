// A thread finds one eigenvalue of a tridiagonal matrix, or one singular value of a bidiagonal one.
#pragma once

#include "ops/tridiagonal/stebz/call.hh"
#include "ops/tridiagonal/stebz/kernel_sturm.hh"

namespace batchlas::ops {

/// An interval in the tree of halvings. The root holds all that is sought and is node 1; node k has the halves 2 k and
/// 2 k + 1.
template <class R>
struct Interval {
  R low;
  R high;

  BATCHLAS_DEVICE static Interval root(bool singular, R norm) { return {singular ? 0 : -norm, norm}; }
  BATCHLAS_DEVICE R middle() const { return (low + high) / 2; }
  BATCHLAS_DEVICE Interval half(bool upper) const { return {upper ? middle() : low, upper ? high : middle()}; }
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
  BATCHLAS_INLINE int64_t cycles() const { return 20 + 10 * call.d.rows; }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const SturmSequence<R, Singular> sequence(matrix, at.item, static_cast<int>(call.d.rows_of(at.item)));
    const auto node = static_cast<int>(at.row) + 1;
    int depth = 0;
    while (node >> depth > 1) ++depth;
    auto interval = Interval<R>::root(Singular, *matrix.norms.item<R>(at.item));
    while (--depth >= 0) interval = interval.half((node >> depth & 1) != 0);
    counts[at.item * nodes() + at.row] = sequence.about_at_most(interval.middle());
  }
};

/// Follows the tree to the eigenvalue of a rank. No search leaves an interval that it has entered, so the results are
/// in order.
template <class R, bool Singular>
class EigenvalueSearch {
 public:
  using Sequence = SturmSequence<R, Singular>;

  BATCHLAS_DEVICE EigenvalueSearch(const Sequence& sequence, R norm, int rank)
      : sequence_(sequence),
        norm_(norm),
        noise_(gpu::Constants<R>::epsilon * norm),
        rank_(rank),
        interval_(Interval<R>::root(Singular, norm)),
        first_(Singular ? sequence.order() / 2 : 0),
        end_(sequence.order()) {}

  /// `counts` are those at the first `nodes`. They save time, and do not change the result.
  BATCHLAS_DEVICE R find(const int32_t* counts, int64_t nodes) {
    const R value = locate(counts, nodes);
    // The bound is a node of the tree, so the results stay in order.
    const R bound = norm_ * R(0x1p-6);
    return gpu::abs(value) <= bound && sequence_.is_reducible() ? resolve(bound) : value;
  }

  /// Halves by the pivots' counts, which resolve a small eigenvalue as well as the entries determine it, until the
  /// interval is as narrow as `width` or as its ends can be.
  BATCHLAS_DEVICE R find_within(R width) {
    width = gpu::max(width, device::negligible_square<R>());
    BATCHLAS_ROLLED
    while (interval_.high - interval_.low > gpu::max(width, 2 * gpu::Constants<R>::epsilon * gpu::abs(interval_.high)))
      halve(sequence_.at_most(interval_.middle()));
    return interval_.high;
  }

 private:
  static constexpr int most_strides = 12;

  /// To within the noise.
  BATCHLAS_DEVICE R locate(const int32_t* counts, int64_t nodes) {
    BATCHLAS_ROLLED
    for (int64_t node = 1; node <= nodes && goes_on();) node = 2 * node + (halve(counts[node - 1]) ? 1 : 0);
    BATCHLAS_ROLLED
    while (goes_on()) halve();
    if constexpr (Sequence::holds_minors) {
      if (halvings_ > most_strides) {
        const R guess = approach();
        if (confirms(guess)) return guess;
      }
      BATCHLAS_ROLLED
      while (halvings_ > 0) halve();
    }
    BATCHLAS_ROLLED
    while (Singular && interval_.high - interval_.low > noise_at(interval_.high)) halve();
    return interval_.high;
  }

  /// The entries of a bidiagonal matrix determine its small values too. Those that are not lost in the rounding of a
  /// reduction get a few more steps, which keep them to 2⁷ roundings of their own.
  BATCHLAS_DEVICE R noise_at(R x) const {
    const bool distinct = Singular && x > norm_ * R(sizeof(R) == 4 ? 0x1p-16 : 0x1p-28);
    return distinct ? gpu::min(noise_, 128 * gpu::Constants<R>::epsilon * x) : noise_;
  }

  /// A block that is far smaller than the others has values of its own size. Halving the numbers of the type between
  /// −`bound` and `bound`, and not the interval, finds them to the last place.
  BATCHLAS_DEVICE R resolve(R bound) const {
    using Bits = decltype(bits_of(bound));
    const auto number = [](Bits place) { return place < 0 ? -gpu::bit_cast<R>(-place) : gpu::bit_cast<R>(place); };
    Bits high = bits_of(bound);
    Bits low = Singular ? -1 : -high - 1;
    BATCHLAS_ROLLED
    for (int step = 0; low + 1 < high; ++step) {
      // Exact zeros are common, so the first two steps look for one.
      const Bits middle = step < 2 && low < -step && -step < high ? -step : low + (high - low) / 2;
      (sequence_.safely_at_most(number(middle)) > rank_ ? high : low) = middle;
    }
    return number(high);
  }

  BATCHLAS_DEVICE static int32_t bits_of(float x) { return gpu::bit_cast<int32_t>(x); }
  BATCHLAS_DEVICE static int64_t bits_of(double x) { return gpu::bit_cast<int64_t>(x); }

  /// Whether to bisect again. A float is only ever bisected, as it has too few digits to gain by `approach`.
  BATCHLAS_DEVICE bool goes_on() const { return halvings_ > 0 && (!Sequence::holds_minors || end_ - first_ > 1); }

  /// Takes the count at the middle, and returns whether the upper half is kept.
  BATCHLAS_DEVICE bool halve(int count) {
    const bool upper = count <= rank_;
    interval_ = interval_.half(upper);
    first_ = upper ? count : first_;
    end_ = upper ? end_ : count;
    --halvings_;
    return upper;
  }
  BATCHLAS_DEVICE void halve() { halve(sequence_.about_at_most(interval_.middle())); }

  /// Ostrowski's square-root iteration. From the middle of an interval that holds no other eigenvalue it never steps
  /// past this one, and it converges cubically once that is much nearer than the next.
  BATCHLAS_DEVICE R approach() const {
    R x = interval_.middle();
    R last = interval_.high - x;
    BATCHLAS_ROLLED
    for (int done = 0; done < most_strides; ++done) {
      const auto [count, stride] = sequence_.evaluate(x);
      if (!(stride < gpu::Constants<R>::infinity)) break;
      x = gpu::max(interval_.low, gpu::min(count > rank_ ? x - stride : x + stride, interval_.high));
      const R noise = noise_at(x);
      if (stride <= noise || 16 * stride * stride * stride <= noise * last * last) break;
      last = stride;
    }
    return x;
  }

  /// Checks the iteration's `guess` by Sturm counts, as only those are reliable.
  BATCHLAS_DEVICE bool confirms(R guess) const {
    return sequence_.about_at_most(guess - 2 * noise_) <= rank_ && sequence_.about_at_most(guess + 2 * noise_) > rank_;
  }

  Sequence sequence_;
  R norm_;
  R noise_;
  int rank_;
  Interval<R> interval_;
  int first_;  ///< The interval holds the ranks from this one to before `end_`.
  int end_;
  int halvings_ = sizeof(R) == 4 ? 26 : 55;
};

template <bool Singular>
struct Bisect {
  static constexpr const char* name = "bisect";

  CountAtNodes<Singular> top;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(top.call.w, top.nodes() + 1); }
  BATCHLAS_INLINE int64_t cycles() const { return 16 * top.cycles(); }

  template <class R>
  BATCHLAS_DEVICE void run(passes::Place at) const {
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
      const auto up_to = [&](double bound) {
        if (unit == 0) return bound >= 0 ? n : 0;
        const R limit = 2 * norm;
        return sequence.at_most(gpu::max(-limit, gpu::min(static_cast<R>(bound) / unit, limit)) + 0);
      };
      first = up_to(call.low);
      count = up_to(call.high) - first;
    }
    if (at.row == 0 && call.counts != nullptr)
      call.counts[at.item] = status == 0 ? static_cast<int32_t>(gpu::max<int64_t>(count, 0)) : 0;
    if (at.row == 0 && call.info != nullptr) call.info[at.item] = status;
    if (at.row >= (call.d.ragged() ? n : call.w.rows)) return;

    const auto rank = static_cast<int>(Singular ? 2 * n - 1 - at.row : first + at.row);
    const int32_t* const counts = top.counts + at.item * top.nodes();
    EigenvalueSearch<R, Singular> search(sequence, norm, rank);
    const bool sharp = !Singular && call.tolerance > 0 && call.tolerance < gpu::Constants<R>::epsilon * norm * unit;
    R value = gpu::Constants<R>::nan;
    if (at.row < count)
      value = sharp ? search.find_within(static_cast<R>(call.tolerance / unit)) : search.find(counts, top.nodes());
    passes::put(call.w, at, value * unit + 0);
  }
};

}  // namespace batchlas::ops
