// A thread holds a tiny matrix and its eigenvectors in registers. A matrix of a lower order is padded with zeros.
#pragma once

#include "device/exponent_bits.hh"
#include "device/transfer.hh"
#include "ops/eigen/syev/call.hh"
#include "ops/eigen/weigh/kernel_function.hh"

namespace batchlas::ops::one_thread {

using namespace device;

/// The `Solver` has the interface of `ThreadQl`. With `Functions`, the kernel can go on to a function of the matrix.
template <template <class, int, bool> class Solver, class T, int Order, bool Vectors, bool Functions>
struct Kernel {
  using R = RealOf<T>;
  using Column = Run<T, round_up(Order, Chunk<T>::size)>;
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int widest_team = 1;
  Packing packing;
  Transfer<T, Region::Lower> in;
  Transfer<R> values;
  Transfer<T> vectors;
  Transfer<T> result;
  Slot<R> weights;
  MatrixFunction function;
  int n;
  bool conjugate;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    block.finish_copies();
    const bool present = packing.item(block) < packing.count(block);
    const bool goes_on = Functions && function.result.given();
    const LocalMatrix<T> a{packing.local(block, in.slot()).data, Column::size};
    int status = present ? solve(a, packing.local(block, values.slot()), packing.local(block, weights), goes_on) : 0;
    block.sync();
    values.store(block, packing);
    if constexpr (Vectors) vectors.store(block, packing);
    if (goes_on) {
      block.sync();
      if (present) status = multiply(a, packing.local(block, weights), status);
      block.sync();
      result.store(block, packing);
    }
    packing.report(block, info, status);
  }

  /// Overwrites `a` with the vectors, and returns the item's `info`.
  BATCHLAS_DEVICE int solve(LocalMatrix<T> a, LocalMatrix<R> sorted, LocalMatrix<R> factors, bool goes_on) const {
    T lower[Order][Order];
    uint32_t bits = 0;
    for_lower([&](int i, int j) {
      const T given = conj_if(conjugate, column(a, j)[i]);
      lower[j][i] = choose(is_row(i), i == j ? make<T>(real(given)) : given, T{});
      bits = max(bits, exponent_bits(lower[j][i]));
    });
    const UnitScale<R> scale(from_exponent_bits<R>(bits));
    for_lower([&](int i, int j) { lower[j][i] = lower[j][i] * scale.factor; });
    if (from_exponent_bits<R>(bits) == Constants<R>::infinity) return fail(a, sorted, -1);
    const Solver<T, Order, Vectors> solver(lower);
    if (!solver.converged) return fail(a, sorted, n);

    int ranks[Order]{};
    for_lower([&](int i, int j) {
      const bool swapped = i != j && is_row(i) && solver.values[i] < solver.values[j];
      if (i != j) ranks[j] += swapped ? 1 : 0;
      if (i != j) ranks[i] += swapped ? 0 : 1;
    });
    BATCHLAS_UNROLL
    for (int j = 0; j < Order; ++j) {
      sorted[ranks[j]] = solver.values[j] * scale.inverse;
      if (goes_on) factors[ranks[j]] = solver.values[j];
      if constexpr (Vectors) column(a, ranks[j]) = with_fixed_phase(solver.vectors[j]);
    }
    if (!goes_on) return 0;
    const R largest = max(-factors[0], factors[n - 1]);
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k)
      factors[k] = weight_of_scaled(function.function, function.power, factors[k], largest, scale.inverse, n);
    return 0;
  }

  BATCHLAS_DEVICE int fail(LocalMatrix<T> a, LocalMatrix<R> sorted, int status) const {
    BATCHLAS_ROLLED
    for (int at = 0; at < Order * Column::size; ++at) a[at] = not_a_number<T>();
    BATCHLAS_ROLLED
    for (int j = 0; j < Order; ++j) sorted[j] = Constants<R>::nan;
    return status;
  }

  /// Overwrites the vectors V with V diag(factors) Vᴴ. Returns the item's `info`.
  BATCHLAS_DEVICE int multiply(LocalMatrix<T> a, LocalMatrix<R> factors, int status) const {
    if (status != 0) return status > 0 ? n + status : status;
    T sums[Order][Order]{};
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k) {
      const Column v = column(a, k);
      status += abs(factors[k]) < Constants<R>::infinity ? 0 : 1;
      for_lower([&](int i, int j) { sums[j][i] = add_product(sums[j][i], v[i], conj(v[j]) * factors[k]); });
    }
    for_lower([&](int i, int j) {
      const T entry = choose(status == 0, make<T>(real(sums[j][i]), i == j ? 0 : imag(sums[j][i])), not_a_number<T>());
      a(j, i) = conj(entry);
      a(i, j) = entry;
    });
    return status;
  }

  BATCHLAS_DEVICE bool is_row(int i) const { return i == 0 || i < n; }

  BATCHLAS_DEVICE static Column& column(LocalMatrix<T> a, int j) { return reinterpret_cast<Column&>(a(0, j)); }

  template <class Visit>
  BATCHLAS_DEVICE static void for_lower(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int at = 0; at < Order * Order; ++at) {
      if (at % Order >= at / Order) visit(at % Order, at / Order);
    }
  }

  /// The vector, scaled so that its largest component is real and positive.
  BATCHLAS_DEVICE static Column with_fixed_phase(const T (&vector)[Order]) {
    T peak = vector[0];
    int peak_row = 0;
    BATCHLAS_UNROLL
    for (int i = 1; i < Order; ++i) {
      const bool larger = exceeds(vector[i], peak);
      peak = choose(larger, vector[i], peak);
      peak_row = larger ? i : peak_row;
    }
    const T phase = aligning_phase(peak);
    Column aligned{};
    BATCHLAS_UNROLL
    for (int i = 0; i < Order; ++i) {
      const T value = vector[i] * phase;
      aligned[i] = make<T>(real(value), i == peak_row ? 0 : imag(value));
    }
    return aligned;
  }

  static Refusal launch(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function) {
    // The lower triangle of the transpose is that of the conjugate.
    const bool upper = call.uplo == Uplo::Upper;
    Packing packing(call.a.batch);
    const Slot<T> a{packing.reserve<T>(Order * Column::size).offset, Column::size};
    const Slot<R> values = packing.reserve<R>(Order);
    const Slot<R> weights = function.result.given() ? packing.reserve<R>(Order) : values;
    packing.spread(stream.limits, 1);
    const Kernel kernel{.packing = packing,
                        .in = {packing, upper ? call.a.transposed() : call.a, a},
                        .values = {packing, call.w, values},
                        .vectors = {packing, call.vectors, a},
                        .result = {packing, function.result, a},
                        .weights = weights,
                        .function = function,
                        .n = static_cast<int>(call.order()),
                        .conjugate = upper,
                        .info = call.info};
    return gpu::launch(stream, packing.grid(), kernel);
  }
};

}  // namespace batchlas::ops::one_thread
