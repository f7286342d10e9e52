// One thread as the group of a shared pass. Spare threads take strips of its products.
#pragma once

#include "ops/general/geev/kernel_crew.hh"
#include "ops/general/hseqr/kernel_window.hh"
#include "passes/cpu_group.hh"
#include "simd/micro_kernel.hh"

namespace batchlas::simd::BATCHLAS_ISA {

/// The products of a `Similarity`, a strip at a time. A strip is copied to padded memory and back, so that one
/// micro-kernel serves every shape, and the product can overwrite its factor.
template <class T>
class StripProducts {
 public:
  explicit StripProducts(const ops::Similarity<T>& job) : job_(job) {
    for (int k = 0; job.side.lines > 0 && k < job.order; ++k) {
      for (int i = 0; i < (job.order + rows - 1) / rows * rows; ++i)
        adjoint_[i / rows][k][i % rows] = i < job.order ? conj(job.u(k, i)) : T{};
    }
  }

  int64_t count() const { return side_strips() + strips(job_.top.lines) + strips(job_.vectors.lines); }
  int64_t cycles() const { return job_.order * job_.order * parts<T>; }

  void run(int index) const {
    if (index < side_strips()) return from_left(index * cols * 2);
    index -= side_strips();
    const bool top = index < strips(job_.top.lines);
    const auto& part = top ? job_.top : job_.vectors;
    const int first = rows * (top ? index : index - strips(job_.top.lines));
    from_right(part.entries.from(first, 0), min(rows, part.lines - first));
  }

 private:
  using R = RealOf<T>;
  static constexpr int vectors = vector_registers == 32 ? 2 : 3;
  static constexpr int rows = vectors * vector_width<R> / parts<T>;
  static constexpr int cols = (vector_registers == 32 ? 8 : 4) / parts<T>;
  static constexpr int widest = ops::widest_cpu_window;
  static_assert(widest % rows == 0);

  static int strips(int lines) { return (lines + rows - 1) / rows; }
  int side_strips() const { return (job_.side.lines + 2 * cols - 1) / (2 * cols); }

  /// Sets a tile of `out` to the product of terms `begin` to `end` − 1.
  __attribute__((noinline)) static void tile(const T (*a)[rows], ops::Square<T> b, ops::Square<T> out, int begin,
                                             int end) {
    const auto reals = [](const T* data, int ld) {
      return Strided<R>{const_cast<R*>(reinterpret_cast<const R*>(data)), parts<T>, ld * parts<T>, 0};
    };
    Lookahead idle(0, 0);
    MicroKernel<T, vector_width<R>, vectors, cols>::run(
        {reals(a[begin], rows), reals(&b(begin, 0), b.ld), reals(out.data, out.ld), reals(out.data, out.ld), rows, cols,
         end - begin, 1, make<T>(1), T{}, false, false, false},
        idle);
  }

  BATCHLAS_INLINE static void copy_run(const T* from, T* to, int count) {
    if (count == rows) {
      __builtin_memcpy(to, from, rows * sizeof(T));
    } else {
      for (int i = 0; i < count; ++i) to[i] = from[i];
    }
  }

  /// The last tile overlaps the one before. If U has too few columns for one, it reads those of the rest of the window.
  void from_right(passes::Packed<T> a, int count) const {
    alignas(64) T old[widest][rows];
    alignas(64) T sums[cols][rows];
    for (int k = 0; k < job_.order; ++k) {
      for (int i = count; i < rows; ++i) old[k][i] = T{};
      copy_run(&a(0, k), old[k], count);
      __builtin_prefetch(&a(0, k) + rows);
      __builtin_prefetch(&a(0, k) + rows + rows / 2);
    }
    for (int next = 0; next < job_.order; next += cols) {
      const int col = max(min(next, job_.order - cols), 0);
      tile(old, job_.u.from(0, col), {sums[0], rows}, max(col - job_.above, 0),
           min(col + cols + job_.below, job_.order));
      for (int j = next - col; j < min(cols, job_.order); ++j) copy_run(sums[j], &a(0, col + j), count);
    }
  }

  void from_left(int first) const {
    alignas(64) T old[cols][widest + rows];
    alignas(64) T sums[cols][rows];
    for (int col = first; col < min(first + 2 * cols, job_.side.lines); col += cols) {
      const passes::Packed<T> a = job_.side.entries.from(0, col);
      const int count = min(cols, job_.side.lines - col);
      for (int j = 0; j < cols; ++j) __builtin_memcpy(old[j], &a(0, min(j, count - 1)), job_.order * sizeof(T));
      for (int row = 0; row < job_.order; row += rows) {
        for (int j = 0; j < cols; ++j) {
          __builtin_prefetch(&a(row, j) + cols * a.ld);
          __builtin_prefetch(&a(row, j) + cols * a.ld + rows / 2);
        }
        tile(adjoint_[row / rows], {old[0], widest + rows}, {sums[0], rows}, max(row - job_.above, 0),
             min(row + rows + job_.below, job_.order));
        for (int j = 0; j < count; ++j) copy_run(sums[j], &a(row, j), min(rows, job_.order - row));
      }
    }
  }

  const ops::Similarity<T>& job_;
  alignas(64) T adjoint_[widest / rows][widest][rows];
};

class SharingGroup : public SerialGroup {
 public:
  using SerialGroup::SerialGroup;

  static constexpr int rank() { return 0; }
  static constexpr bool leads() { return true; }
  static void meet() {}

  __attribute__((noinline, flatten)) int on_small_matrix(const auto& work) { return work(Crew(*this)); }

  /// Columns go a pack of rows at a time. The last pack overlaps the one before, and so is read first.
  template <class T, bool Rows>
  __attribute__((noinline)) static void reflect(ops::TripleLines<T, Rows> lines, int count,
                                                const ShortReflector<T>& given) {
    using P = std::conditional_t<is_complex_v<T>, Complex<Pack<RealOf<T>>>, Pack<RealOf<T>>>;
    constexpr int width = width_of<P>;
    const ShortReflector<T> p = given;
    if (Rows || count < width) {
      for (int line = 0; line < count; ++line) {
        lines.write(line, true, p, lines.read(line, true));
        asm("");  // Vectorising this loop takes long and gains nothing.
      }
      return;
    }
    ShortReflector<P> wide;
    wide.tau = in_every_lane<P>(p.tau);
    wide.v1 = in_every_lane<P>(p.v1);
    wide.v2 = in_every_lane<P>(p.v2);
    const auto reflected = [&](int row) __attribute__((always_inline)) {
      const auto run = [&](int k) { return load_run<P>(&lines.entry(row, k), 1, width); };
      Column3<P> runs{run(0), run(1), lines.third ? run(2) : P{}};
      wide.from_right(runs.x, runs.y, runs.z);
      return runs;
    };
    const auto store = [&](int row, const Column3<P>& runs) __attribute__((always_inline)) {
      store_run(&lines.entry(row, 0), runs.x);
      store_run(&lines.entry(row, 1), runs.y);
      if (lines.third) store_run(&lines.entry(row, 2), runs.z);
    };
    const Column3<P> last = reflected(count - width);
    for (int row = 0; row + width < count; row += width) store(row, reflected(row));
    store(count - width, last);
  }

  static void copy(const auto& from, const auto& to, int order) {
    for (int col = 0; col < order; ++col) __builtin_memcpy(&to(0, col), &from(0, col), order * sizeof(from(0, 0)));
  }

  template <class T>
  __attribute__((noinline)) static void rotate(const ops::Similarity<T>& job) {
    const StripProducts<T> products(job);
    for_each_range({products.count(), products.cycles(), 0}, [&](int64_t begin, int64_t end, void* /*scratch*/) {
      for (int64_t index = begin; index < end; ++index) products.run(static_cast<int>(index));
    });
  }

  /// The threads take bands of rows. The columns are added in fours, whatever the band.
  template <class T>
  static void multiply(passes::Packed<T> a, int rows, int cols, const T* x, T* /*parts*/, const auto& finish) {
    constexpr int band = 64;
    constexpr int longest = 8192 / sizeof(T);
    const Loop loop{(rows + band - 1) / band, int64_t{cols} * band * int64_t{sizeof(T)} / 24, 0};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* /*scratch*/) {
      for (int top = begin * band, last = min<int64_t>(end * band, rows); top < last; top += longest) {
        alignas(64) T sums[longest];
        const int count = min(longest, last - top);
        for (int i = 0; i < count; ++i) sums[i] = T{};
        for_blocks<4>(0, cols, [&]<int Cols>(Constant<Cols>, int col) {
          add_columns<Cols>(a.from(top, col), count, x + col, sums);
        });
        for (int i = 0; i < count; ++i) finish(top + i, sums[i]);
      }
    });
  }

 private:
  template <int Cols, class T>
  BATCHLAS_INLINE static void add_columns(passes::Packed<T> a, int rows, const T* x, T* sums) {
    using V = Vector<RealOf<T>>;
    constexpr int width = vector_width<RealOf<T>> / parts<T>;
    T weights[Cols];
    for (int c = 0; c < Cols; ++c) weights[c] = x[c];
    int row = 0;
    for (; row + width <= rows; row += width) {
      V sum = scaled(read<V>(&a(row, 0)), weights[0]);
      BATCHLAS_STRAIGHT
      for (int c = 1; c < Cols; ++c) sum += scaled(read<V>(&a(row, c)), weights[c]);
      write(sums + row, read<V>(sums + row) + sum);
    }
    for (; row < rows; ++row) {
      T sum{};
      for (int c = 0; c < Cols; ++c) sum = add_product(sum, a(row, c), weights[c]);
      sums[row] = sums[row] + sum;
    }
  }
};

}  // namespace batchlas::simd::BATCHLAS_ISA

/// Each file instantiates this for its own instruction set alone.
template <batchlas::simd::Isa, class Pass>
void batchlas::ops::run_shared_on_cpu(const Pass& pass) {
  using namespace simd::BATCHLAS_ISA;
  const passes::GroupNeeds needs = pass.needs();
  const simd::Loop loop{needs.items, needs.cycles + 100, static_cast<std::size_t>(needs.bytes)};
  with_pack(needs.dtype, [&]<class P>(P) {
    for_each_range(loop, [&](int64_t begin, int64_t end, void* local_memory) {
      SharingGroup group(local_memory);
      for (int64_t item = begin; item < end; ++item) pass.template run<ScalarOf<P>>(group, item);
    });
  });
}
