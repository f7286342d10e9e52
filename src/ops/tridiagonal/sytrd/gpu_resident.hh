// The unblocked reduction of an item whose lower triangle stays with a square crew of blocks (gpu_triangles.hh).
//
// A column takes one sweep and one exchange among the blocks. For that, the sweep multiplies by x, the last column
// below its first entry, before the norm of x is known. With h as the row of that first entry, the reflector's vector
// is v = e(h) + scale x, so A v is column h plus scale A x. All the scalars follow from sums that travel with A x.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "batchlas/gpu/cluster.hh"
#include "batchlas/gpu/letter.hh"
#include "batchlas/gpu/together.hh"
#include "ops/tridiagonal/sytrd/call.hh"
#include "ops/tridiagonal/sytrd/gpu_triangles.hh"
#include "select/scratch_kernel.hh"

namespace batchlas::ops::triangles {

/// Four warps read a letter from each block of a crew.
inline constexpr int most_classes = 11;

/// The scalars of a step, in shared memory.
template <class T>
struct alignas(16) Scalars {
  static constexpr int warps = threads / 32;
  /// The places in `totals`. xᴴ A x takes the first four.
  enum : uint8_t { tail = 4, product, diagonal, first };

  T totals[warps];
  RealOf<T> forms[warps];  ///< Each warp's part in this block,
  RealOf<T> tails[warps];  ///< and the same of |x|².
  T next_first;
};

/// What a block tells the others in a step. It has two, for alternate steps: a block that has heard from all the others
/// knows that they have read what it told them the step before.
template <class T>
struct Outbox {
  using Letter = gpu::Letter<T>;
  enum : uint8_t { form, tail, first, scalars = 4 };

  Letter* letters;
  int length;

  BATCHLAS_INLINE static constexpr int size(int length) { return 3 * length + 32; }

  BATCHLAS_DEVICE Letter* row_sum(int place) const { return letters + place; }
  BATCHLAS_DEVICE Letter* column_sum(int place) const { return letters + length + place; }
  BATCHLAS_DEVICE Letter* column(int place) const { return letters + 2 * length + place; }
  BATCHLAS_DEVICE Letter* scalar(int which) const { return letters + 3 * length + which; }
};

/// Reduces the first `count` columns of each item, and leaves the rest updated.
template <class Triangle, int Registers = 256>
struct ResidentReduction {
  using T = typename Triangle::Scalar;
  using R = RealOf<T>;
  using L = Lines<T>;
  using Shape = typename Triangle::Shape;
  static constexpr int max_threads = threads;
  static constexpr int max_registers = Registers;

  Sytrd call;
  Shape shape;
  int classes;
  int count;
  int64_t crews = 0;
  gpu::Letter<T>* outboxes = nullptr;  ///< Null if a crew is a cluster, or a single block.

  BATCHLAS_INLINE int length() const { return side * shape.slots(); }
  BATCHLAS_INLINE int letters() const { return 2 * Outbox<T>::size(length()); }
  BATCHLAS_INLINE int lines_offset() const { return sizeof(Scalars<T>); }
  BATCHLAS_INLINE int triangle_offset() const { return lines_offset() + 2 * L::count * length() * sizeof(T); }
  BATCHLAS_INLINE int outbox_offset() const { return triangle_offset() + shape.shared_entries() * sizeof(T); }
  BATCHLAS_INLINE int shared_bytes(bool clustered) const {
    return outbox_offset() + (clustered ? letters() * sizeof(gpu::Letter<T>) : 0);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto size = static_cast<unsigned>(classes * classes);
    const auto crew = static_cast<unsigned>(block.index()) / size;
    const Seat seat(block.thread(), static_cast<unsigned>(block.index()) % size, classes);
    const bool clustered = classes > 1 && outboxes == nullptr;
    Member member{
        *this, block, seat,
        clustered ? block.shared<gpu::Letter<T>>(outbox_offset()) : outboxes + int64_t{crew} * size * letters()};
    if (clustered) {
      for (int at = block.thread(); at < letters(); at += threads) member.mail[at] = {};
      gpu::Cluster(block).sync();
    }
    BATCHLAS_ROLLED
    for (int64_t item = crew; item < call.a.batch; item += crews) member.reduce(item);
    if (clustered) gpu::Cluster(block).sync();
  }

 private:
  /// A thread of a crew. Between sweeps it looks after one place of the lines of the block's two classes.
  struct Member {
    const ResidentReduction& kernel;
    gpu::Block block;
    Seat seat;
    gpu::Letter<T>* mail;
    uint32_t stamp = 0;

    BATCHLAS_DEVICE Scalars<T>& scalars() const { return *block.shared<Scalars<T>>(); }
    BATCHLAS_DEVICE L rows() const { return {block.shared<T>(kernel.lines_offset()), kernel.length()}; }
    BATCHLAS_DEVICE L cols() const { return {rows().v + (alone() ? 0 : L::count * kernel.length()), kernel.length()}; }
    BATCHLAS_DEVICE bool alone() const { return seat.classes == 1; }

    BATCHLAS_DEVICE void reduce(int64_t item) {
      const auto n = static_cast<int>(kernel.call.a.rows_of(item));
      if (n == 0) return;
      const int count = min(kernel.count, n - 1);
      const int before = kernel.length() * seat.classes - n;
      const Source<T> source(seat, passes::Packed<T>::of(kernel.call.a, item), before);
      Triangle triangle(block, seat, kernel.shape, block.shared<T>(kernel.triangle_offset()));
      triangle.load(source);
      for (int at = block.thread(); at < 2 * L::count * kernel.length(); at += threads) rows().v[at] = T{};
      if (block.thread() == 0) scalars().next_first = T{};
      block.sync();

      Head head(before, seat.classes);
      R tail = 0;
      BATCHLAS_ROLLED
      for (int h = 0;; ++h) {
        const R form = triangle.sweep(rows(), cols(), head);
        if (h > count) break;
        share_sums(form, tail);
        block.sync();
        ++stamp;
        alone() ? add_up(triangle, head) : exchange(triangle, head);
        block.sync();
        tail = reflect(item, h, before, head);
        block.sync();
        if (h < count) head.advance(seat.classes);
      }
      triangle.store(source, count);
      block.sync();
    }

    BATCHLAS_DEVICE void share_sums(R form, R tail) const {
      const auto team = block.team<32>();
      const bool odd = team.lane() % 2 == 1;
      R sum = (odd ? tail : form) + team.exchange(odd ? form : tail, 1);
      BATCHLAS_UNROLL
      for (int mask = 2; mask < 32; mask *= 2) sum += team.exchange(sum, mask);
      if (team.lane() < 2) (odd ? scalars().tails : scalars().forms)[team.index()] = sum;
    }

    BATCHLAS_DEVICE static T total(const R (&parts)[Scalars<T>::warps]) {
      return make<T>(((parts[0] + parts[1]) + (parts[2] + parts[3])) + ((parts[4] + parts[5]) + (parts[6] + parts[7])));
    }

    /// The first place of the chunks that still have work.
    BATCHLAS_DEVICE static int first_place(const Head& head) { return L::place(head.slot / L::per * L::per, 0); }

    /// Leaves A x in the place of w, and the scalars in `totals`.
    BATCHLAS_DEVICE void add_up(const Triangle& triangle, const Head& head) const {
      T* const totals = scalars().totals;
      if (block.thread() == threads - 1) {
        totals[0] = total(scalars().forms);
        totals[1] = totals[2] = totals[3] = T{};
        totals[Scalars<T>::tail] = total(scalars().tails);
        totals[Scalars<T>::first] = scalars().next_first;
      }
      for (int place = first_place(head) + block.thread(); place < kernel.length(); place += threads) {
        const T entry = rows().column[place];
        const T sum = rows().w[place] = triangle.row_sum(place) + triangle.column_sum(place);
        if (place != L::place(head.slot, head.lane)) continue;
        totals[Scalars<T>::product] = sum;
        totals[Scalars<T>::diagonal] = entry;
      }
    }

    BATCHLAS_DEVICE Outbox<T> outbox(int row_class, int col_class) const {
      const int rank = row_class + col_class * seat.classes;
      gpu::Letter<T>* const both =
          kernel.outboxes == nullptr ? gpu::Cluster::of(rank, mail) : mail + rank * kernel.letters();
      return {both + stamp % 2 * Outbox<T>::size(kernel.length()), kernel.length()};
    }

    /// The same for a crew, which also leaves the head column in the lines of both classes.
    BATCHLAS_DEVICE void exchange(const Triangle& triangle, const Head& head) const {
      const Outbox<T> own = outbox(seat.row_class, seat.col_class);
      if (block.thread() == threads - 1) {
        own.scalar(own.form)->post(total(scalars().forms), stamp);
        own.scalar(own.tail)->post(total(scalars().tails), stamp);
        own.scalar(own.first)->post(scalars().next_first, stamp);
      }
      for (int place = first_place(head) + block.thread(); place < kernel.length(); place += threads) {
        if (head.its_class == seat.col_class) own.column(place)->post(rows().column[place], stamp);
        const T row_sum = triangle.row_sum(place);
        const T column_sum = triangle.column_sum(place);
        own.row_sum(place)->post(row_sum, stamp);
        own.column_sum(place)->post(column_sum, stamp);
      }
      const auto [letter, counts] = scalar_to_read(head);
      T scalar{};
      BATCHLAS_ROLLED
      for (int place = first_place(head) + block.thread(); place - block.thread() < kernel.length(); place += threads)
        scalar = collect(place, head, letter);
      const auto team = block.team<32>();
      scalar = gpu::Lanes(block, seat.classes == 2 ? 4 : 32).sum(choose(counts, scalar, T{}));
      if (team.lane() == 0) scalars().totals[team.index()] = scalar;
    }

    struct Reading {
      const gpu::Letter<T>* letter;
      bool counts;
    };

    /// Each warp adds up one of the totals.
    BATCHLAS_DEVICE Reading scalar_to_read(const Head& head) const {
      using S = Scalars<T>;
      const int warp = block.thread() / 32;
      const int number = warp < S::tail ? block.thread() : block.thread() % 32;
      const int count = warp < S::tail ? seat.classes * seat.classes : (warp <= S::product ? seat.classes : 1);
      const int k = min(number, count - 1);
      const Outbox<T> from = outbox(warp <= S::product ? k : head.its_class, warp <= S::tail ? 0 : head.its_class);
      const int place = L::place(head.slot, head.lane);
      const gpu::Letter<T>* letter =
          from.scalar(warp < S::tail ? from.form : (warp == S::tail ? from.tail : from.first));
      if (warp == S::product) letter = from.column_sum(place);
      if (warp == S::diagonal) letter = from.column(place);
      return {letter, number < count};
    }

    /// The letters from class `other` that add to A x in both of this block's classes.
    BATCHLAS_DEVICE void list_sums(int place, int other, const gpu::Letter<T>** letters) const {
      letters[0] = outbox(seat.row_class, other).row_sum(place);
      letters[1] = outbox(other, seat.row_class).column_sum(place);
      letters[2] = outbox(seat.col_class, other).row_sum(place);
      letters[3] = outbox(other, seat.col_class).column_sum(place);
    }

    /// Reads the letters for one place, and `scalar`, whose value it returns. A place past the end reads the last one.
    BATCHLAS_DEVICE T collect(int wanted, const Head& head, const gpu::Letter<T>* scalar) const {
      constexpr int early = sizeof(T) == 16 ? 1 : 2;
      constexpr int later = sizeof(T) == 4 ? 3 : early;
      const int place = min(wanted, kernel.length() - 1);
      const gpu::Letter<T>* letters[3 + 4 * early] = {scalar, outbox(seat.row_class, head.its_class).column(place),
                                                      outbox(seat.col_class, head.its_class).column(place)};
      BATCHLAS_UNROLL
      for (int k = 0; k < early; ++k) list_sums(place, k, letters + 3 + 4 * k);
      T values[3 + 4 * early];
      gpu::receive(letters, stamp, values);
      if (wanted != place) return values[0];
      rows().column[place] = values[1];
      cols().column[place] = values[2];
      T sums[2] = {};
      BATCHLAS_UNROLL
      for (int k = 0; k < 2 * early; ++k) sums[k % 2] = sums[k % 2] + (values[3 + 2 * k] + values[4 + 2 * k]);
      BATCHLAS_ROLLED
      for (int other = early; other < seat.classes; other += later) {
        const gpu::Letter<T>* more[4 * later];
        BATCHLAS_UNROLL
        for (int k = 0; k < later; ++k) list_sums(place, min(other + k, seat.classes - 1), more + 4 * k);
        T terms[4 * later];
        gpu::receive(more, stamp, terms);
        BATCHLAS_UNROLL
        for (int k = 0; k < 2 * later; ++k)
          sums[k % 2] = sums[k % 2] + choose(other + k / 2 < seat.classes, terms[2 * k] + terms[2 * k + 1], T{});
      }
      rows().w[place] = sums[0];
      cols().w[place] = sums[1];
      return values[0];
    }

    /// Finds the reflector of column h − 1, which is the identity if h is 0, and sets v, w and the next x. Returns this
    /// thread's part of that x's squared norm, in the class of its rows.
    BATCHLAS_DEVICE R reflect(int64_t item, int h, int before, const Head& head) const {
      using S = Scalars<T>;
      const T* const totals = scalars().totals;
      const Reflector<T> reflector(totals[S::first], real(totals[S::tail]));
      const R form = real((totals[0] + totals[1]) + (totals[2] + totals[3]));
      const R diagonal = 2 * real(totals[S::diagonal]);
      const T along = reflector.scale * totals[S::product];
      const R weight = norm(reflector.scale) * (1 / Constants<R>::headroom);
      const R correction = norm(reflector.tau) * (diagonal / 2 + real(along) + weight * form);
      const T w_head = reflector.tau * (make<T>(diagonal) + along) - make<T>(correction);

      const Sytrd& call = kernel.call;
      if (block.thread() == threads - 1 && seat.row_class == 0 && seat.col_class == 0) {
        passes::put(call.d, {h, 0, item}, diagonal - 2 * real(w_head));
        if (h > 0) {
          passes::put(call.e, {h - 1, 0, item}, reflector.beta);
          passes::put(call.tau, {h - 1, 0, item}, reflector.tau);
        }
      }

      R tail = 0;
      const auto advance = [&](const L& lines, int place, int its_class, bool of_rows) {
        const int row = seat.index(L::slot_at(place), its_class, L::lane_at(place)) - before;
        const T column = lines.column[place];
        const T v = lines.x[place] * reflector.scale;
        const T w = reflector.tau * add_product(column, reflector.scale, lines.w[place]) - v * correction;
        const T next = subtract_product(column - w, v, conj(w_head));
        const T x = choose(row > h + 1, next, T{});
        lines.v[place] = choose(row == h, make<T>(1), v);
        lines.w[place] = choose(row > h, w, choose(row == h, w_head, T{}));
        lines.x[place] = x;
        if (!of_rows) return;
        tail += norm(x);
        if (row == h + 1) scalars().next_first = next;
        if (row > h && h > 0 && seat.row_class == seat.col_class) passes::Packed<T>::of(call.a, item)(row, h - 1) = v;
      };
      for (int place = first_place(head) + block.thread(); place < kernel.length(); place += threads) {
        advance(rows(), place, seat.row_class, true);
        if (!alone()) advance(cols(), place, seat.col_class, false);
      }
      return tail;
    }
  };
};

/// Launches `kernel`, of which `call`, `shape`, `classes` and `count` are set.
template <class Kernel>
Refusal launch_crews(const gpu::Stream& stream, Kernel kernel, bool clustered, select::Scratch& scratch) {
  using T = typename Kernel::T;
  const int size = kernel.classes * kernel.classes;
  const int shared = kernel.shared_bytes(clustered && size > 1);
  kernel.crews = kernel.call.a.batch;
  if (clustered || size == 1) return gpu::launch_clusters(stream, {kernel.crews, threads, shared}, size, kernel);

  const int64_t at_once = gpu::blocks_at_once<Kernel>(stream.limits, threads, shared) / size;
  if (at_once == 0) return "the device cannot run a crew's blocks at once";
  kernel.crews = at_once < kernel.crews ? at_once : kernel.crews;
  const int64_t blocks = kernel.crews * size;
  // The launch clears the letters as if they were counts.
  const int64_t mail = scratch.bytes = blocks * kernel.letters() * sizeof(gpu::Letter<T>);
  kernel.outboxes = static_cast<gpu::Letter<T>*>(scratch.data);
  if constexpr (requires { kernel.shape.scratch; }) {
    if (!stream.probe) kernel.shape.scratch = reinterpret_cast<T*>(static_cast<char*>(scratch.data) + mail);
    scratch.bytes += blocks * kernel.shape.scratch_entries() * sizeof(T);
  }
  return gpu::launch_together(stream, {blocks, threads, shared}, kernel, static_cast<gpu::Progress*>(scratch.data),
                              mail / sizeof(gpu::Progress));
}

}  // namespace batchlas::ops::triangles
