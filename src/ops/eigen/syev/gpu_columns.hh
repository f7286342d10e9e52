// What the kernels share that give each column of an item a thread or two.
#pragma once

#include "device/column_reduction.hh"
#include "device/exponent_bits.hh"
#include "ops/eigen/syev/call.hh"

namespace batchlas::ops::by_columns {

using namespace device;

/// The base of a kernel for the orders up to `Order`. The other parameters are those of `ColumnMatrix` and
/// `ColumnReduction`.
template <class T, int Order, int Parts, int Columns, int Stage, int Registers, bool Holds>
struct Tier {
  using R = RealOf<T>;
  using Matrix = ColumnMatrix<T, Order, Parts, Columns>;
  using Reduction = ColumnReduction<Matrix, Stage, Holds>;

  /// A block works on the fewest items at once that fill whole warps, but at least two warps.
  static constexpr int max_threads = [] {
    int threads = Matrix::threads;
    while (threads % 32 != 0 || threads < 64) threads += Matrix::threads;
    return threads;
  }();
  static constexpr int items = max_threads / Matrix::threads;
  static constexpr int max_registers = Registers;

  Syev call;  ///< Its A is the lower triangle.
  bool conjugate;

  /// The bytes from one item's share of shared memory to the next. Neighbours in a warp use different banks.
  BATCHLAS_INLINE static constexpr int spaced(int bytes) { return round_up(bytes + 64, 128) - 64; }

  BATCHLAS_DEVICE int order_of(int64_t item) const {
    return item < call.a.batch ? static_cast<int>(call.a.rows_of(item)) : 0;
  }

  /// Loads and scales an item, and returns what undoes that. If an entry is not finite, it returns NaN and the matrix
  /// is zero. `sizes` has a word for each group, and is free again on return.
  BATCHLAS_DEVICE R load(Matrix& a, int64_t item, int n, uint32_t* sizes) const {
    a.load_hermitian(call.a, item < call.a.batch ? item : 0, n, conjugate);
    uint32_t bits = 0;
    a.for_each([&](int /*row*/, int /*slot*/, const T& entry) { bits = max(bits, exponent_bits(entry)); });
    bits = a.over_group(bits, [](uint32_t x, uint32_t y) { return max(x, y); });
    if (a.part == 0) sizes[a.group] = bits;
    a.sync();
    BATCHLAS_UNROLL
    for (int group = 0; group < Matrix::groups; ++group) bits = max(bits, sizes[group]);
    a.sync();
    const R size = from_exponent_bits<R>(bits);
    const bool finite = size < Constants<R>::infinity || n == 0;
    const UnitScale<R> scale(size);
    a.keep_scaled(finite ? n : 0, scale.factor);
    return finite ? scale.inverse : Constants<R>::nan;
  }
};

/// Launches the first of `Kernels` that takes the call on this device. Each is made from its `Tier` and `arguments`.
template <class... Kernels, class... Arguments>
Refusal launch_first(const gpu::Stream& stream, const Syev& call, const Arguments&... arguments) {
  // The lower triangle of the transpose is that of the conjugate.
  const bool upper = call.uplo == Uplo::Upper;
  Syev lower = call;
  if (upper) lower.a = call.a.transposed();
  Refusal refusal = "the registers of a block do not hold the item";
  const auto launched = [&]<class Kernel>(Kernel* /*type*/) {
    if (call.order() > Kernel::Matrix::order) return false;
    refusal = Kernel::max_threads % stream.limits.width != 0 ? "a block would not be whole subgroups"
                                                             : Kernel{{lower, upper}, arguments...}.launch(stream);
    return refusal == nullptr;
  };
  if (!has_short_steps(call.a) || !has_short_steps(call.vectors)) return "the entries of an item are too far apart";
  (launched(static_cast<Kernels*>(nullptr)) || ...);
  return refusal;
}

}  // namespace batchlas::ops::by_columns
