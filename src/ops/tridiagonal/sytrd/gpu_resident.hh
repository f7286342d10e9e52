// The unblocked reduction of an item whose lower triangle stays with a square crew of blocks (gpu_triangles.hh).
//
// A column takes one sweep and one exchange among the blocks. For that, the sweep multiplies by x, the last column
// below its first entry, before the norm of x is known. With h as the row of that first entry, the reflector's vector
// is v = e(h) + scale x, so A v is column h plus scale A x. All the scalars follow from sums that travel with A x.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "batchlas/gpu/hints.hh"
#include "batchlas/gpu/together.hh"
#include "ops/tridiagonal/sytrd/call.hh"
#include "ops/tridiagonal/sytrd/gpu_crew.hh"
#include "ops/tridiagonal/sytrd/gpu_extended.hh"

namespace batchlas::ops::triangles {

/// Reduces the first `count` columns of each item, and leaves the rest updated. `Classes` is 1 or 2 if each item has a
/// block or a cluster. With 0 the crews are those of `launch_together`, and take the items in turn.
template <class Triangle, int Classes>
struct ResidentReduction {
  using T = typename Triangle::Scalar;
  using R = RealOf<T>;
  using L = Lines<T>;
  using S = Scalars<T>;
  using Shape = typename Triangle::Shape;
  using Row = gpu::LetterRow<T>;
  static constexpr int max_threads = threads;

  /// The results of a step wait in shared memory until every thread has one to write.
  struct alignas(16) Results {
    T tau;
    R beta;
    R diagonal;
  };

  Sytrd call;
  Shape shape;
  int classes;
  int count;
  int64_t crews = 0;
  Row* letters = nullptr;
  T* scratch = nullptr;

  BATCHLAS_INLINE int length() const { return Desk<Triangle>::length_of(shape); }
  /// Of a crew.
  BATCHLAS_INLINE int letter_rows() const {
    return Classes > 0 ? 0 : 2 * ManyBlocks<Triangle>::rows_of_set(classes, length());
  }
  BATCHLAS_INLINE int results_offset() const { return Desk<Triangle>::shared_bytes(shape); }
  BATCHLAS_INLINE int triangle_offset() const { return results_offset() + threads * sizeof(Results); }
  BATCHLAS_INLINE int inbox_offset() const { return triangle_offset() + shape.shared_entries() * sizeof(T); }
  BATCHLAS_INLINE int shared_bytes() const {
    return inbox_offset() + (Classes == 2 ? FourBlocks<Triangle>::shared_bytes(length()) : 0);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int across = Classes > 0 ? Classes : classes;
    const auto size = static_cast<unsigned>(across * across);
    const auto number = static_cast<unsigned>(block.index()) / size;
    // The compiler keeps what comes from a shuffle in a register, and would else read the slow special one at each use.
    const int thread = block.team<32>().exchange(block.thread(), 0);
    const Desk<Triangle> desk{block, thread, Seat(thread, static_cast<unsigned>(block.index()) % size, across), shape};
    if constexpr (Classes == 1) {
      OneBlock<Triangle> crew(desk);
      reduce(desk, crew, block.index());
    } else if constexpr (Classes == 2) {
      FourBlocks<Triangle> crew(desk, block.shared<char>(inbox_offset()));
      gpu::Cluster(block).sync();
      reduce(desk, crew, number);
      gpu::Cluster(block).sync();
    } else {
      ManyBlocks<Triangle> crew(desk, letters + int64_t{number} * letter_rows());
      BATCHLAS_ROLLED
      for (int64_t item = number; item < call.a.batch; item += crews) reduce(desk, crew, item);
    }
  }

 private:
  template <class Crew>
  BATCHLAS_DEVICE void reduce(const Desk<Triangle>& desk, Crew& crew, int64_t item) const {
    const gpu::Block block = desk.block;
    const auto n = static_cast<int>(call.a.rows_of(item));
    if (n == 0) return;
    const int last = min(count, n - 1);
    const int before = desk.length() * desk.seat.classes - n;
    const auto a = passes::Packed<T>::of(call.a, item);
    const Source<T> source(desk.seat, a, before);
    Triangle triangle(desk.seat, shape,
                      {block.team<32>(), desk.thread, block.shared<T>(triangle_offset()),
                       scratch + block.index() * shape.scratch_entries()});
    triangle.load(source);
    for (int at = desk.thread; at < results_offset() / int{sizeof(T)}; at += threads) block.shared<T>()[at] = T{};
    block.sync();

    Head head(before, desk.seat.classes);
    T* column = gpu::as_base(&a(-before, -1));
    R tail = 0;
    BATCHLAS_ROLLED
    for (int h = 0;; ++h, column += a.ld) {
      const R form = triangle.sweep(desk.rows(), desk.cols(), head);
      if (h > last) break;
      share_sums(desk, form, tail);
      block.sync();
      crew.add_up(triangle, head);
      tail = reflect(desk, crew, head, h, before + h, column);
      block.sync();
      if (h % threads == threads - 1 || h == last) write_results(desk, item, h);
      if (h < last) head.advance(desk.seat.classes);
    }
    triangle.store(source, last);
    block.sync();
  }

  BATCHLAS_DEVICE static void share_sums(const Desk<Triangle>& desk, R form, R tail) {
    const auto team = desk.block.template team<32>();
    const bool odd = desk.thread % 2 != 0;
    R sum = (odd ? tail : form) + team.exchange(odd ? form : tail, 1);
    BATCHLAS_UNROLL
    for (int mask = 2; mask < 32; mask *= 2) sum += team.exchange(sum, mask);
    const unsigned thread = desk.thread;
    if (thread % 32 < 2) desk.scalars().parts[odd ? S::tail : S::form][thread / 32] = make<T>(sum);
  }

  /// Finds the reflector of column h − 1, which is the identity if h is 0, writes its vector to `column`, and sets v, w
  /// and the next x. `index` is h as the deal counts. Returns this thread's part of the next |x|², in its rows' class.
  template <class Crew>
  BATCHLAS_DEVICE R reflect(const Desk<Triangle>& desk, const Crew& crew, const Head& head, int h, int index,
                            T* column) const {
    const Reflector<T> reflector(crew.total(S::first), real(crew.total(S::tail)));
    const R half = real(crew.total(S::diagonal));
    const T along = reflector.scale * crew.total(S::product);
    const R form = norm(reflector.scale) * (1 / Constants<R>::headroom) * real(crew.total(S::form));
    const R correction = norm(reflector.tau) * (half + real(along) + form);
    const T w_head = reflector.tau * (make<T>(2 * half) + along) - make<T>(correction);
    if (desk.thread == 0) results(desk)[h % threads] = {reflector.tau, reflector.beta, 2 * (half - real(w_head))};

    struct Step {
      int row;
      T v;
      T w;
      T next;
    };
    const auto step = [&](bool of_rows, int place) {
      const int its_class = of_rows ? desk.seat.row_class : desk.seat.col_class;
      const T entry = crew.column(of_rows, place);
      const T v = desk.lines(of_rows).x[place] * reflector.scale;
      const T w = reflector.tau * add_product(entry, reflector.scale, crew.product(of_rows, place)) - v * correction;
      return Step{desk.seat.index(L::slot_at(place), its_class, L::lane_at(place)), v, w,
                  subtract_product(entry - w, v, conj(w_head))};
    };
    const auto keep = [&](const L& lines, int place, const Step& found) {
      lines.v[place] = choose(found.row == index, make<T>(1), found.v);
      lines.w[place] = choose(found.row > index, found.w, choose(found.row == index, w_head, T{}));
      return lines.x[place] = choose(found.row > index + 1, found.next, T{});
    };
    R tail = 0;
    desk.each_place(head, [&](int place) {
      const Step own = step(true, place);
      if (!desk.seat.on_diagonal()) keep(desk.cols(), place, step(false, place));
      tail += norm(keep(desk.rows(), place, own));
      if (own.row == index + 1) desk.scalars().parts[S::first][0] = own.next;
      if (own.row > index && h > 0 && desk.seat.on_diagonal()) column[own.row] = own.v;
    });
    return tail;
  }

  BATCHLAS_DEVICE Results* results(const Desk<Triangle>& desk) const {
    return desk.block.template shared<Results>(results_offset());
  }

  BATCHLAS_DEVICE void write_results(const Desk<Triangle>& desk, int64_t item, int last) const {
    const int h = last / threads * threads + desk.thread;
    if (h > last || desk.seat.row_class + desk.seat.col_class > 0) return;
    const Results own = results(desk)[desk.thread];
    passes::put(call.d, {h, 0, item}, own.diagonal);
    if (h == 0) return;
    passes::put(call.e, {h - 1, 0, item}, own.beta);
    passes::put(call.tau, {h - 1, 0, item}, own.tau);
  }
};

/// Launches `kernel`, of which `call`, `shape`, `classes` and `count` are set.
template <class Triangle, int Classes>
Refusal launch_crews(const gpu::Stream& stream, ResidentReduction<Triangle, Classes> kernel, select::Scratch& scratch) {
  using T = typename Triangle::Scalar;
  const int size = kernel.classes * kernel.classes;
  const int shared = kernel.shared_bytes();
  kernel.crews = kernel.call.a.batch;
  if constexpr (Classes == 0) {
    const int64_t at_once = gpu::blocks_at_once<decltype(kernel)>(stream.limits, threads, shared) / size;
    if (at_once == 0) return "the device cannot run a crew's blocks at once";
    if (at_once < kernel.crews) kernel.crews = at_once;
  }
  const int64_t rows = kernel.crews * kernel.letter_rows();
  const int64_t letter_bytes = rows * sizeof(gpu::LetterRow<T>);
  scratch.bytes = letter_bytes + kernel.crews * size * kernel.shape.scratch_entries() * sizeof(T);
  if (!stream.probe) {
    kernel.letters = static_cast<gpu::LetterRow<T>*>(scratch.data);
    kernel.scratch = reinterpret_cast<T*>(kernel.letters + rows);
  }
  if constexpr (Classes > 0) {
    return gpu::launch_clusters(stream, {kernel.crews, threads, shared}, size, kernel);
  } else {
    // The launch clears the letters as if they were counts.
    return gpu::launch_together(stream, {kernel.crews * size, threads, shared}, kernel,
                                static_cast<gpu::Progress*>(scratch.data), letter_bytes / sizeof(gpu::Progress));
  }
}

/// Launches a stage with `extra` slots before the held ones, of which shared memory takes as many as it can.
template <class T, int Slots, int Classes>
Refusal launch_stage(const gpu::Stream& stream, const Sytrd& call, int classes, int extra, ResidentStage& stage) {
  if (extra == 0)
    return launch_crews(stream, ResidentReduction<Held<T, Slots>, Classes>{call, {}, classes, stage.columns},
                        stage.scratch);
  using Triangle = Extended<T, Slots>;
  ResidentReduction<Triangle, Classes> kernel{call, {extra, 0}, classes, stage.columns};
  const int room = stream.limits.shared_bytes - kernel.shared_bytes();
  if (room < 0) return "a block needs more shared memory than the device has";
  const int tiles = room / (Triangle::tile_entries * int{sizeof(T)});
  kernel.shape.near_tiles = tiles < kernel.shape.tiles() ? tiles : kernel.shape.tiles();
  return launch_crews(stream, kernel, stage.scratch);
}

}  // namespace batchlas::ops::triangles
