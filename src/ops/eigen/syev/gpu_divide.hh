// The whole solve in the registers and shared memory of a thread or two for each column: scaling, Householder
// reduction, divide and conquer, the product with Q, and the phases. Global memory is read and written once.
#pragma once

#include "device/column_divide.hh"
#include "device/column_reduction.hh"
#include "device/exponent_bits.hh"
#include "ops/eigen/syev/call.hh"
#include "ops/eigen/weigh/kernel_function.hh"

namespace batchlas::ops::divide {

using namespace device;

/// The largest order at which a kernel can go on to a function of the matrix.
inline constexpr int function_order = 32;

/// The kernel for the orders up to `Order`. The other parameters are those of `ColumnMatrix` and `ColumnReduction`.
template <class T, int Order, int Parts, int Columns, int Stage, int Registers, bool Holds = true>
struct Kernel {
  using R = RealOf<T>;
  using Matrix = ColumnMatrix<T, Order, Parts, Columns>;
  using Reduction = ColumnReduction<Matrix, Stage, Holds>;
  using Divide = ColumnDivide<Matrix>;

  /// A block has the fewest items that fill whole warps, but at least two warps.
  static constexpr int max_threads = [] {
    int threads = Matrix::threads;
    while (threads % 32 != 0 || threads < 64) threads += Matrix::threads;
    return threads;
  }();
  static constexpr int items = max_threads / Matrix::threads;
  static constexpr int max_registers = Registers;
  static constexpr int ld = local_ld<T>(Order);

  struct Shared {
    typename Reduction::Reflectors reflectors;
    union {
      uint32_t sizes[Matrix::groups];
      typename Reduction::Scratch scratch;
      typename Divide::Lists lists;
    };
  };

  Syev call;  ///< Its A is the lower triangle.
  bool conjugate;
  MatrixFunction function;

  /// What a function of the matrix keeps where the `Halves` were.
  struct alignas(16) Factors {
    T vectors[Order * ld];
  };

  BATCHLAS_INLINE bool has_function() const { return Order <= function_order && function.result.given(); }
  BATCHLAS_INLINE bool has_vectors() const { return call.vectors.given() || has_function(); }

  /// Neighbours in a warp start half of the banks apart.
  BATCHLAS_INLINE int item_bytes() const {
    constexpr int halves = sizeof(typename Divide::Halves);
    constexpr int factors = sizeof(Factors) > halves ? sizeof(Factors) : halves;
    return round_up(int{sizeof(Shared)} + (has_function() ? factors : (has_vectors() ? halves : 0)) + 64, 128) - 64;
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int place = items == 1 ? 0 : Matrix::item_of(block);
    const int64_t item = block.index() * items + place;
    const bool present = item < call.a.batch;
    const int n = present ? static_cast<int>(call.a.rows_of(item)) : 0;
    const int steps = items == 1 ? n : static_cast<int>(call.order());
    const bool vectors = has_vectors();
    Shared& shared = *block.shared<Shared>(place * item_bytes());

    Matrix a(block);
    a.load_hermitian(call.a, present ? item : 0, n, conjugate);
    const R size = largest_power(a, shared.sizes);
    const bool finite = size < Constants<R>::infinity || n == 0;
    const UnitScale<R> scale(size);
    a.keep_scaled(finite ? n : 0, scale.factor);
    const bool reports = call.info != nullptr && present && a.lane == 0;
    if (reports) call.info[item] = finite ? 0 : -1;

    Reduction reduction(a, shared.reflectors, steps);
    const R diagonal = reduction.reduce(shared.scratch);
    Divide divide(a, shared.lists, vectors ? reinterpret_cast<typename Divide::Halves*>(&shared + 1) : nullptr,
                  shared.reflectors.beside, steps);
    const auto [value, rank] = divide.find_values(diagonal, n);
    if (a.lane < n && call.w.given())
      *gpu::address<R>(call.w, {rank, 0, item}) = finite ? value * scale.inverse : Constants<R>::nan;
    if (!vectors) return;
    R* const weights = shared.reflectors.beside;
    if (has_function()) find_weights(a, weights, value, rank, scale.inverse, n);
    divide.form_vectors();
    reduction.apply_q();
    normalise(a, finite);
    // The second turn, if there is one, writes the function.
    BATCHLAS_ROLLED
    for (const AnyMatrix* to = &call.vectors;; to = &function.result) {
      if (to->given()) a.store(*to, item, n);
      if (!has_function() || to == &function.result) break;
      const int failures = multiply(a, *reinterpret_cast<Factors*>(&shared + 1), weights, n);
      if (reports && finite) call.info[item] = failures;
    }
  }

  /// Each thread has the value of some rank, and writes its weight there.
  BATCHLAS_DEVICE void find_weights(const Matrix& a, R* weights, R value, int rank, R unit, int n) const {
    if (a.lane < n) weights[rank] = value;
    a.sync();
    const R largest = a.lane < n ? max(-weights[0], weights[n - 1]) : 0;
    a.sync();
    if (a.lane < n) weights[rank] = weight_of_scaled(function.function, function.power, value, largest, unit, n);
  }

  /// Overwrites the vectors V with V diag(weights) Vᴴ, or with NaN. Returns how many weights are not finite.
  BATCHLAS_DEVICE static int multiply(Matrix& a, Factors& factors, const R* weights, int n) {
    a.sync();
    BATCHLAS_UNROLL
    for (int at = 0; at < Columns * Matrix::chunks; ++at) {
      Chunk<T>& chunk = a.x[at % Columns][at / Columns];
      a.chunk_of(factors.vectors + a.col(at % Columns) * ld, at / Columns) = chunk;
      chunk = {};
    }
    a.sync();
    int failures = 0;
    BATCHLAS_ROLLED
    for (int k = 0; k < n; ++k) {
      T* const vector = factors.vectors + k * ld;
      const bool fails = !(abs(weights[k]) < Constants<R>::infinity);
      failures += fails ? 1 : 0;
      BATCHLAS_UNROLL
      for (int at = 0; at < Columns * Matrix::chunks; ++at) {
        const T factor = conj(vector[a.col(at % Columns)]) * (fails ? Constants<R>::nan : weights[k]);
        const Chunk<T> source = a.chunk_of(vector, at / Columns);
        Chunk<T>& sums = a.x[at % Columns][at / Columns];
        BATCHLAS_UNROLL
        for (int i = 0; i < Matrix::chunk; ++i) sums[i] = add_product(sums[i], source[i], factor);
      }
    }
    return failures;
  }

  /// The power of two below the largest part of any entry, or infinity if one is not finite.
  BATCHLAS_DEVICE static R largest_power(Matrix& a, uint32_t* sizes) {
    const auto larger = [](uint32_t x, uint32_t y) { return max(x, y); };
    uint32_t size = 0;
    a.for_each([&](int /*row*/, int /*slot*/, const T& entry) { size = max(size, exponent_bits(entry)); });
    size = a.over_group(size, larger);
    if (a.part == 0) sizes[a.group] = size;
    a.sync();
    BATCHLAS_UNROLL
    for (int group = 0; group < Matrix::groups; ++group) size = max(size, sizes[group]);
    a.sync();
    return from_exponent_bits<R>(size);
  }

  /// Gives each column the length 1, and makes its largest component real and positive.
  BATCHLAS_DEVICE static void normalise(Matrix& a, bool finite) {
    struct Peak {
      T entry;
      int64_t row;
    };
    R squares[Columns]{};
    T peaks[Columns]{};
    int rows[Columns]{};
    a.for_each([&](int row, int slot, const T& entry) {
      squares[slot] += norm(entry);
      const bool larger = exceeds(entry, peaks[slot]);
      peaks[slot] = choose(larger, entry, peaks[slot]);
      rows[slot] = larger ? row : rows[slot];
    });
    T factors[Columns];
    BATCHLAS_UNROLL
    for (int slot = 0; slot < Columns; ++slot) {
      const Peak peak = a.over_group(Peak{peaks[slot], rows[slot]}, [](Peak x, Peak y) {
        return (x.row < y.row ? exceeds(y.entry, x.entry) : !exceeds(x.entry, y.entry)) ? y : x;
      });
      rows[slot] = finite ? static_cast<int>(peak.row) : -1;
      factors[slot] = choose(finite, aligning_phase(peak.entry) * rsqrt(a.group_sum(squares[slot])), not_a_number<T>());
    }
    a.for_each([&](int row, int slot, T& entry) {
      entry = entry * factors[slot];
      entry = make<T>(real(entry), row == rows[slot] ? 0 : imag(entry));
    });
  }
};

/// Launches the first of `Kernels` that takes the call on this device.
template <class... Kernels>
Refusal launch_first(const gpu::Stream& stream, const Syev& call, const MatrixFunction& function) {
  if (function.result.given() && call.order() > function_order) return "it forms functions up to order 32";
  // The lower triangle of the transpose is that of the conjugate.
  const bool upper = call.uplo == Uplo::Upper;
  Syev lower = call;
  if (upper) lower.a = call.a.transposed();
  Refusal refusal = "the registers of a block do not hold the item";
  const auto launched = [&]<class Each>(Each* /*kernel*/) {
    if (call.order() > Each::Matrix::order) return false;
    if (Each::max_threads % stream.limits.width != 0) {
      refusal = "a block would not be whole subgroups";
    } else if (!Each::Matrix::reaches(call.a) || !Each::Matrix::reaches(call.vectors) ||
               !Each::Matrix::reaches(function.result)) {
      refusal = "the entries of an item are too far apart";
    } else {
      const Each kernel{lower, upper, function};
      const int64_t blocks = (call.a.batch + Each::items - 1) / Each::items;
      refusal = gpu::launch(stream, {blocks, Each::max_threads, Each::items * kernel.item_bytes()}, kernel);
    }
    return refusal == nullptr;
  };
  (launched(static_cast<Kernels*>(nullptr)) || ...);
  return refusal;
}

}  // namespace batchlas::ops::divide
