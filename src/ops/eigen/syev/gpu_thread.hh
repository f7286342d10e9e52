// A thread holds a tiny matrix and its eigenvectors in registers. A matrix of a lower order is padded with zeros. Each
// thread loads its own item, whose other entries the first cache then has.
#pragma once

#include "device/exponent_bits.hh"
#include "device/tiny_stores.hh"
#include "ops/eigen/syev/call.hh"
#include "ops/eigen/weigh/kernel_function.hh"

namespace batchlas::ops::one_thread {

using namespace device;

/// The `Solver` has the interface of `ThreadQl`. With `Functions`, the kernel can go on to a function of the matrix.
template <template <class, int, bool> class Solver, class T, int Order, bool Vectors, bool Functions>
struct Kernel {
  using R = RealOf<T>;
  using Values = TinyStores<R, Order, 1>;
  using Squares = TinyStores<T, Order, Order>;
  static constexpr int max_threads = Order <= 3 ? 256 : (Order == 4 ? 128 : 64);
  static constexpr int max_registers = Order * sizeof(T) <= 12 ? 40 : 0;

  /// A warp's.
  struct Shared {
    T squares[32][Vectors ? Squares::pitch : 1];
    R values[32][Values::pitch];
  };

  AnyMatrix a;  ///< Its lower triangle.
  Values values;
  Squares vectors;
  Squares result;
  MatrixFunction function;
  bool conjugate;
  int ahead;  ///< The items by which a prefetch runs ahead, or 0.
  int32_t* info;

  static Refusal launch(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function) {
    // The lower triangle of the transpose is that of the conjugate.
    const bool upper = call.uplo == Uplo::Upper;
    // Small blocks let a small batch reach every multiprocessor.
    int threads = max_threads;
    while (threads > stream.limits.width && (call.a.batch < int64_t{2} * threads * stream.limits.multiprocessors ||
                                             threads / 32 * int{sizeof(Shared)} > stream.limits.shared_bytes / 4))
      threads /= 2;
    const int64_t ahead = call.a.fills_stride() ? prefetch_distance / (call.a.stride * int{sizeof(T)}) : 0;
    return gpu::launch(stream, {(call.a.batch + threads - 1) / threads, threads, threads / 32 * int{sizeof(Shared)}},
                       Kernel{upper ? call.a.transposed() : call.a, Values(call.w), Squares(call.vectors),
                              Squares(function.result), function, upper, static_cast<int>(ahead), call.info});
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto warp = block.team<32>();
    const int lane = warp.lane();
    const int64_t first = block.index() * block.threads() + (block.thread() - lane);
    const auto count = static_cast<int>(max<int64_t>(min<int64_t>(a.batch - first, 32), 0));
    Shared& shared = block.shared<Shared>()[warp.index()];
    if (block.thread() == 0 && ahead > 0 && first + ahead + block.threads() < a.batch)
      block.prefetch(a.item<T>(first + ahead), static_cast<int>(block.threads() * a.stride * int{sizeof(T)}));
    R unit = 0;
    int status = lane < count ? solve(first + lane, shared.squares[lane], shared.values[lane], unit) : 0;
    // A function needs the values as they were found, so they are scaled back in a second copy.
    const bool goes_on = Functions && function.result.given();
    R scaled[Order];
    BATCHLAS_UNROLL
    for (int j = 0; j < Order; ++j) shared.values[lane][j] = (scaled[j] = shared.values[lane][j]) * unit;
    warp.sync();
    values.store(lane, shared.values[0], first, count);
    if constexpr (Vectors) vectors.store(lane, shared.squares[0], first, count);
    if (goes_on) {
      warp.sync();
      BATCHLAS_UNROLL
      for (int j = 0; j < Order; ++j) shared.values[lane][j] = scaled[j];
      if (lane < count) status = multiply(shared.squares[lane], shared.values[lane], unit, status);
      warp.sync();
      result.store(lane, shared.squares[0], first, count);
    }
    if (info != nullptr && lane < count) info[first + lane] = status;
  }

  BATCHLAS_DEVICE int order() const { return static_cast<int>(a.rows); }
  BATCHLAS_DEVICE bool is_row(int i) const { return i == 0 || i < order(); }

  /// Writes the sorted pairs of the item divided by `unit`, and returns its `info`.
  BATCHLAS_DEVICE int solve(int64_t item, T* square, R* sorted, R& unit) const {
    const T* const entries = gpu::as_base(a.item<T>(item));
    T lower[Order][Order];
    uint32_t bits = 0;
    for_lower([&](int i, int j) {
      const T given = is_row(i) ? conj_if(conjugate, gpu::load(entries + (i * a.inc + j * a.ld))) : T{};
      lower[j][i] = i == j ? make<T>(real(given)) : given;
      bits = max(bits, exponent_bits(lower[j][i]));
    });
    const UnitScale<R> scale(from_exponent_bits<R>(bits));
    for_lower([&](int i, int j) { lower[j][i] = lower[j][i] * scale.factor; });
    if (from_exponent_bits<R>(bits) == Constants<R>::infinity) return fail(square, unit, -1);
    const Solver<T, Order, Vectors> solver(lower);
    if (!solver.converged) return fail(square, unit, order());

    unit = scale.inverse;
    int ranks[Order]{};
    for_lower([&](int i, int j) {
      const bool swapped = i != j && is_row(i) && solver.values[i] < solver.values[j];
      if (i != j) ranks[j] += swapped ? 1 : 0;
      if (i != j) ranks[i] += swapped ? 0 : 1;
    });
    BATCHLAS_UNROLL
    for (int j = 0; j < Order; ++j) {
      sorted[ranks[j]] = solver.values[j];
      if constexpr (Vectors) write_with_fixed_phase(solver.vectors[j], square + vectors.place(0, ranks[j]));
    }
    return 0;
  }

  BATCHLAS_DEVICE static int fail(T* square, R& unit, int status) {
    BATCHLAS_ROLLED
    for (int at = 0; Vectors && at < Order * Order; ++at) square[at] = not_a_number<T>();
    unit = Constants<R>::nan;
    return status;
  }

  /// Overwrites the values with their weights, and the vectors V with V diag(weights) Vᴴ. Returns the item's `info`.
  BATCHLAS_DEVICE int multiply(T* square, R* weights, R unit, int status) const {
    const int n = order();
    if (status != 0) return status > 0 ? n + status : status;
    const R largest = max(-weights[0], weights[n - 1]);
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k) {
      weights[k] = weight_of_scaled(function.function, function.power, weights[k], largest, unit, n);
      status += abs(weights[k]) < Constants<R>::infinity ? 0 : 1;
    }
    if (status != 0) return fail(square, unit, status);
    T sums[Order][Order]{};
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k) {
      const auto v = [&](int i) { return square[vectors.place(i, k)]; };
      for_lower([&](int i, int j) { sums[j][i] = add_product(sums[j][i], v(i), conj(v(j)) * weights[k]); });
    }
    for_lower([&](int i, int j) {
      if (i != j) square[result.place(j, i)] = conj(sums[j][i]);
      square[result.place(i, j)] = i == j ? make<T>(real(sums[j][i])) : sums[j][i];
    });
    return 0;
  }

  template <class Visit>
  BATCHLAS_DEVICE static void for_lower(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int at = 0; at < Order * Order; ++at) {
      if (at % Order >= at / Order) visit(at % Order, at / Order);
    }
  }

  /// Scales the vector so that its largest component is real and positive.
  BATCHLAS_DEVICE void write_with_fixed_phase(const T (&vector)[Order], T* column) const {
    T peak = vector[0];
    int peak_row = 0;
    BATCHLAS_UNROLL
    for (int i = 1; i < Order; ++i) {
      const bool larger = exceeds(vector[i], peak);
      peak = choose(larger, vector[i], peak);
      peak_row = larger ? i : peak_row;
    }
    const T phase = aligning_phase(peak);
    const int step = vectors.place(1, 0);
    BATCHLAS_UNROLL
    for (int i = 0; i < Order; ++i) {
      const T value = vector[i] * phase;
      column[i * step] = make<T>(real(value), i == peak_row ? 0 : imag(value));
    }
  }
};

}  // namespace batchlas::ops::one_thread
