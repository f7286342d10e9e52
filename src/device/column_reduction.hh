// Householder reduction of a Hermitian `ColumnMatrix` to real tridiagonal form, and the product with its Q.
//
// It starts at the last column, so the work shrinks to the leading rows. Step h clears the rows above h in column
// h + 1. Those entries, the tail, are never scaled: the reflector's scalars multiply the sums instead, so the product
// with the matrix need not wait for them. Every group repeats the sums that the whole item shares.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "device/column_matrix.hh"

namespace batchlas::device {

/// The steps of a stage all work on the same rows, `Stage` more than those of the stage before. With `Holds`, a thread
/// keeps its part of the tail in registers.
template <class Matrix, int Stage, bool Holds>
class ColumnReduction {
 public:
  using T = typename Matrix::Scalar;
  using R = RealOf<T>;
  static constexpr int order = Matrix::order;
  static constexpr int stages = order / Stage;
  static_assert(order % Stage == 0 && Stage % Matrix::band == 0);

  /// Reflector h is I − factor u uᴴ, where u is its tail and then its head.
  struct alignas(16) Reflectors {
    T tails[Stage * Stage * stages * (stages + 1) / 2];
    T factors[order];
    R beside[order];  ///< Entry h joins rows h and h + 1 of the tridiagonal matrix.
  };

  struct alignas(16) Scratch {
    T column[order];
    T product[order];
    T edge[order];  ///< The next column to clear, and after it the finished diagonal.
    T heads[order];
  };

  /// `steps` is at least the item's order, and is the same for all threads that share a barrier.
  BATCHLAS_DEVICE ColumnReduction(Matrix& a, Reflectors& reflectors, int steps)
      : a_(a), reflectors_(reflectors), steps_(steps) {}

  /// The matrix is scaled by `UnitScale`. Returns the diagonal entry of this thread's lane. `scratch` is free after the
  /// next barrier.
  BATCHLAS_DEVICE R reduce(Scratch& scratch) {
    if (a_.lane < order) {
      scratch.edge[a_.lane] = T{};
      reflectors_.beside[a_.lane] = 0;
    }
    T own[Matrix::columns]{};
    BATCHLAS_UNROLL
    for (int stage = stages - 1; stage >= 0; --stage) {
      BATCHLAS_ROLLED
      for (int h = min(steps_, height(stage)) - 1; h >= stage * Stage; --h) step(scratch, stage, h, own);
    }
    a_.sync();
    if (a_.lane >= steps_) return 0;
    tail_of(a_.lane / Stage, a_.lane)[a_.lane] = scratch.heads[a_.lane];
    return real(scratch.edge[a_.lane]);
  }

  /// Multiplies whatever the matrix now holds by Q.
  BATCHLAS_DEVICE void apply_q() {
    BATCHLAS_UNROLL
    for (int stage = 0; stage < stages; ++stage) {
      const int end = min(steps_ - 1, height(stage));
      BATCHLAS_ROLLED
      for (int h = stage * Stage; h < end; ++h) reflect(stage, h);
    }
  }

 private:
  static constexpr int chunk = Matrix::chunk;

  BATCHLAS_DEVICE static constexpr int height(int stage) { return (stage + 1) * Stage; }
  BATCHLAS_DEVICE T* tail_of(int stage, int h) const {
    return reflectors_.tails + (h - stage * Stage / 2) * height(stage);
  }

  /// Calls `visit(k)` for this lane's chunks in a stage.
  template <class Visit>
  BATCHLAS_DEVICE static void for_chunks(int stage, const Visit& visit) {
    BATCHLAS_UNROLL
    for (int k = 0; k < Matrix::chunks; ++k) {
      if (k * Matrix::band < height(stage)) visit(k);
    }
  }

  /// Calls `visit(slot)` for the slots that have a column in a stage.
  template <class Visit>
  BATCHLAS_DEVICE static void for_slots(int stage, const Visit& visit) {
    BATCHLAS_UNROLL
    for (int slot = 0; slot < Matrix::columns; ++slot) {
      if (slot * Matrix::groups < height(stage)) visit(slot);
    }
  }

  /// sums[slot] += xᴴ y for chunk k of each column x.
  BATCHLAS_DEVICE void add_products(int stage, int k, const Chunk<T>& y, T (&sums)[Matrix::columns]) const {
    BATCHLAS_UNROLL
    for (int i = 0; i < chunk; ++i)
      for_slots(stage, [&](int slot) { sums[slot] = add_product(sums[slot], conj(a_.x[slot][k][i]), y[i]); });
  }

  /// Subtracts y times factors[slot] from chunk k of each column.
  BATCHLAS_DEVICE void subtract(int stage, int k, const Chunk<T>& y, const T (&factors)[Matrix::columns]) {
    for_slots(stage, [&](int slot) {
      BATCHLAS_UNROLL
      for (int i = 0; i < chunk; ++i) a_.x[slot][k][i] = subtract_product(a_.x[slot][k][i], y[i], factors[slot]);
    });
  }

  /// With p = tau A v, subtracts p vᴴ and v (p − v tau pᴴ v)ᴴ. `own` has the entries of column h + 1 in the rows that
  /// are this thread's columns, and then those of column h. Rows from h on get wrong entries, which only meet zeros.
  BATCHLAS_DEVICE void step(Scratch& scratch, int stage, int h, T (&own)[Matrix::columns]) {
    T* const tail = tail_of(stage, h);
    for_slots(stage, [&](int slot) {
      own[slot] = choose(a_.col(slot) < h, own[slot], T{});
      if (a_.part == 0 && a_.col(slot) < height(stage)) tail[a_.col(slot)] = own[slot];
      if ((slot + 1) * Matrix::groups > stage * Stage && a_.col(slot) == h)
        for_chunks(stage, [&](int k) { a_.chunk_of(scratch.column, k) = a_.x[slot][k]; });
    });
    a_.sync();

    Chunk<T> held[Matrix::chunks]{};
    const auto tail_chunk = [&](int k) { return Holds ? held[k] : a_.chunk_of(tail, k); };
    T p[Matrix::columns]{};
    R square = 0;
    for_chunks(stage, [&](int k) {
      held[k] = a_.chunk_of(tail, k);
      BATCHLAS_UNROLL
      for (int i = 0; i < chunk; ++i) square = real(add_product(make<T>(square), conj(held[k][i]), held[k][i]));
      add_products(stage, k, held[k], p);
    });
    const T alpha = scratch.edge[h];
    const Reflector<T> reflector(alpha, a_.group_sum(square));
    T v[Matrix::columns];
    T factors[Matrix::columns];
    for_slots(stage, [&](int slot) {
      const T entry = scratch.column[a_.col(slot)];
      p[slot] = reflector.tau * add_product(entry, reflector.scale, a_.group_sum(p[slot]));
      if (a_.part == 0) scratch.product[a_.col(slot)] = p[slot];
      v[slot] = choose(a_.col(slot) == h, make<T>(1), own[slot] * reflector.scale);
      factors[slot] = conj(v[slot]);
      own[slot] = entry - p[slot];
    });
    if (a_.lane == 0) {
      reflectors_.beside[h] = reflector.beta;
      reflectors_.factors[h] = reflector.tau * norm(reflector.scale);
      scratch.heads[h] = alpha - make<T>(reflector.beta);
    }
    a_.sync();

    T along{};
    for_chunks(stage, [&](int k) {
      const Chunk<T> product = a_.chunk_of(scratch.product, k);
      const Chunk<T> x = tail_chunk(k);
      BATCHLAS_UNROLL
      for (int i = 0; i < chunk; ++i) along = add_product(along, conj(product[i]), x[i]);
      subtract(stage, k, product, factors);
    });
    const T at_head = conj(scratch.product[h]);
    const R form = real(reflector.tau * add_product(at_head, reflector.scale, a_.group_sum(along)));
    for_slots(stage, [&](int slot) {
      factors[slot] = reflector.scale * conj(p[slot] - v[slot] * form);
      own[slot] = subtract_product(own[slot], v[slot], at_head - make<T>(form));
      if (a_.part == 0 && a_.col(slot) <= h) scratch.edge[a_.col(slot)] = own[slot];
    });
    forget_tail();
    for_chunks(stage, [&](int k) { subtract(stage, k, tail_chunk(k), factors); });
  }

  /// A barrier makes the compiler read the tail again.
  BATCHLAS_DEVICE void forget_tail() const {
    if constexpr (!Holds) a_.warp().sync();
  }

  BATCHLAS_DEVICE void reflect(int stage, int h) {
    T* const u = tail_of(stage, h);
    // Two sums take turns where one would be a long chain.
    constexpr int ways = Matrix::chunks * chunk > 16 ? 2 : 1;
    T sums[2][Matrix::columns]{};
    Chunk<T> held[Matrix::chunks]{};
    for_chunks(stage, [&](int k) { add_products(stages - 1, k, held[k] = a_.chunk_of(u, k), sums[k % ways]); });
    for_slots(stages - 1, [&](int slot) {
      const T sum = ways == 2 ? sums[0][slot] + sums[1][slot] : sums[0][slot];
      sums[0][slot] = reflectors_.factors[h] * conj(a_.group_sum(sum));
    });
    forget_tail();
    for_chunks(stage, [&](int k) { subtract(stages - 1, k, Holds ? held[k] : a_.chunk_of(u, k), sums[0]); });
  }

  Matrix& a_;
  Reflectors& reflectors_;
  int steps_;
};

}  // namespace batchlas::device
