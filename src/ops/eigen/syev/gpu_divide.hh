// The whole solve in the registers and shared memory of a thread or two for each column: scaling, Householder
// reduction, divide and conquer, the product with Q, and the phases. Global memory is read and written once.
#pragma once

#include "device/column_divide.hh"
#include "ops/eigen/syev/gpu_columns.hh"
#include "ops/eigen/weigh/kernel_function.hh"

namespace batchlas::ops::by_columns {

/// The largest order at which a kernel can go on to a function of the matrix.
inline constexpr int function_order = 32;

template <class T, int Order, int Parts, int Columns, int Stage, int Registers, bool Holds = true>
struct DivideKernel : Tier<T, Order, Parts, Columns, Stage, Registers, Holds> {
  using Base = Tier<T, Order, Parts, Columns, Stage, Registers, Holds>;
  using R = RealOf<T>;
  using Base::call, Base::items;
  using typename Base::Matrix, typename Base::Reduction;
  using Divide = ColumnDivide<Matrix>;
  static constexpr int ld = local_ld<T>(Order);

  struct Shared {
    typename Reduction::Reflectors reflectors;
    union {
      uint32_t sizes[Matrix::groups];
      typename Reduction::Scratch scratch;
      typename Divide::Lists lists;
    };
  };

  MatrixFunction function;

  /// What a function of the matrix keeps where the `Halves` were.
  struct alignas(16) Factors {
    T vectors[Order * ld];
  };

  BATCHLAS_INLINE bool has_function() const { return Order <= function_order && function.result.given(); }
  BATCHLAS_INLINE bool has_vectors() const { return call.vectors.given() || has_function(); }

  BATCHLAS_INLINE int item_bytes() const {
    constexpr int halves = sizeof(typename Divide::Halves);
    constexpr int factors = sizeof(Factors) > halves ? sizeof(Factors) : halves;
    return Base::spaced(int{sizeof(Shared)} + (has_function() ? factors : (has_vectors() ? halves : 0)));
  }

  Refusal launch(const gpu::Stream& stream) const {
    if (function.result.given() && Order > function_order) return "it forms functions up to order 32";
    if (!has_short_steps(function.result)) return "the entries of the result are too far apart";
    return gpu::launch(stream, {(call.a.batch + items - 1) / items, Base::max_threads, items * item_bytes()}, *this);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int place = items == 1 ? 0 : Matrix::item_of(block);
    const int64_t item = block.index() * items + place;
    const int n = Base::order_of(item);
    const int steps = items == 1 ? n : static_cast<int>(call.order());
    const bool vectors = has_vectors();
    Shared& shared = *block.shared<Shared>(place * item_bytes());

    Matrix a(block);
    const R unit = Base::load(a, item, n, shared.sizes);
    const bool finite = unit > 0;
    const bool reports = call.info != nullptr && item < call.a.batch && a.lane == 0;
    if (reports) call.info[item] = finite ? 0 : -1;

    Reduction reduction(a, shared.reflectors, steps);
    const R diagonal = reduction.reduce(shared.scratch);
    Divide divide(a, shared.lists, vectors ? reinterpret_cast<typename Divide::Halves*>(&shared + 1) : nullptr,
                  shared.reflectors.beside, steps);
    const auto [value, rank] = divide.find_values(diagonal, n);
    if (a.lane < n && call.w.given()) *gpu::address<R>(call.w, {rank, 0, item}) = value * unit;
    if (!vectors) return;
    R* const weights = shared.reflectors.beside;
    if (has_function()) find_weights(a, weights, value, rank, unit, n);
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

}  // namespace batchlas::ops::by_columns
