// Householder QR, and products with its Q, in which a thread works on one column at a time. A few neighbouring lanes
// may share a column, and then exchange only its dot product with the reflector.
#pragma once

#include "batchlas/device/detail/packing.hh"
#include "batchlas/device/detail/reflector.hh"
#include "batchlas/gpu/entries.hh"

namespace batchlas::device {

/// A matrix in shared memory that is read and written in 16-byte chunks. Its rows are padded to a whole chunk.
template <class T>
struct LocalColumns {
  using Scalar = T;
  using Piece = Chunk<T>;
  LocalMatrix<T> a;

  BATCHLAS_DEVICE Piece get(int row, int col) const { return a.chunk_at(row, col); }
  BATCHLAS_DEVICE void put(int row, int col, const Piece& piece) const { a.chunk_at(row, col) = piece; }
  BATCHLAS_DEVICE T at(int row, int col) const { return a(row, col); }
};

/// An item in global memory, which moves an entry at a time.
template <class T>
struct GlobalColumns {
  using Scalar = T;
  struct Piece {
    static constexpr int size = 1;
    T entry;
    BATCHLAS_DEVICE T& operator[](int /*index*/) { return entry; }
    BATCHLAS_DEVICE const T& operator[](int /*index*/) const { return entry; }
  };
  T* data;
  int64_t inc;
  int64_t ld;

  BATCHLAS_DEVICE GlobalColumns(const AnyMatrix& a, int64_t item) : data(a.item<T>(item)), inc(a.inc), ld(a.ld) {}

  BATCHLAS_DEVICE Piece get(int row, int col) const { return {at(row, col)}; }
  BATCHLAS_DEVICE void put(int row, int col, const Piece& piece) const {
    gpu::store(data + row * inc + col * ld, piece.entry);
  }
  BATCHLAS_DEVICE T at(int row, int col) const { return gpu::load(data + row * inc + col * ld); }
};

/// The least power of two from `count` up.
inline int whole_power(int64_t count) {
  int power = 1;
  while (power < count) power *= 2;
  return power;
}

/// Reserves a matrix whose leading dimension avoids bank conflicts when `parts` lanes work on each of some neighbouring
/// columns.
template <class T>
Slot<T> reserve_columns(Packing& packing, int rows, int cols, int parts) {
  int chunks = round_up(rows, quad) / Chunk<T>::size;
  while (parts < 8 && rows > quad && chunks % (2 * parts) != parts) ++chunks;
  Slot<T> slot = packing.reserve<T>(chunks * Chunk<T>::size * cols);
  slot.ld = chunks * Chunk<T>::size;
  return slot;
}

/// The lanes for each of `cols` columns, when an item has `lanes` threads.
inline int column_parts(int lanes, int cols) {
  const int spare = lanes / whole_power(cols);
  return spare < 1 ? 1 : (spare > 32 ? 32 : spare);
}

/// Splits an item's `lanes` threads into teams of `parts` lanes. A team works on one column at a time.
class ColumnTeams {
 public:
  BATCHLAS_DEVICE ColumnTeams(gpu::Block block, int lane, int lanes, int parts)
      : team(block, parts), index(lane / parts), count(lanes / parts) {}

  /// Calls `visit(row)` for this lane's pieces from `first` up to `rows`. A lane always has the same ones.
  template <class Piece, class Visit>
  BATCHLAS_DEVICE void for_pieces(int first, int rows, const Visit& visit) const {
    const int skipped = (team.lane() - first / Piece::size) & (team.size() - 1);
    BATCHLAS_UNROLL_BY(Piece::size == 1 ? 4 : 2)
    for (int row = first + skipped * Piece::size; row < rows; row += team.size() * Piece::size) visit(row);
  }

  /// Calls `visit(col, wanted)` for the columns from `first` up to `cols`, in rounds that all threads go through.
  template <class Visit>
  BATCHLAS_DEVICE void for_columns(int first, int cols, const Visit& visit) const {
    BATCHLAS_ROLLED
    for (int base = first; base < cols; base += count) visit(base + index, base + index < cols);
  }

  /// Sets each entry of a column to `value(entry of from, row)`.
  template <class From, class To, class Value>
  BATCHLAS_DEVICE void rewrite(const From& from, const To& to, int col, int first, int rows, const Value& value) const {
    using Piece = typename To::Piece;
    for_pieces<Piece>(first, rows, [&](int row) {
      Piece piece = from.get(row, col);
      BATCHLAS_UNROLL
      for (int i = 0; i < Piece::size; ++i) piece[i] = value(piece[i], row + i);
      to.put(row, col, piece);
    });
  }

  /// Subtracts `factor` times column k of `v` from column `col` of `c`, from row `first` on.
  template <class Columns, class T>
  BATCHLAS_DEVICE void subtract(const Columns& c, int col, const Columns& v, int k, T factor, int first,
                                int rows) const {
    using Piece = typename Columns::Piece;
    for_pieces<Piece>(first, rows, [&](int row) {
      const Piece x = v.get(row, k);
      Piece y = c.get(row, col);
      BATCHLAS_UNROLL
      for (int i = 0; i < Piece::size; ++i) y[i] = subtract_product(y[i], x[i], factor);
      c.put(row, col, y);
    });
  }

  gpu::Lanes team;
  int index;
  int count;
};

/// The scalars of each column's reflector and scaling, in shared memory.
template <class T>
struct QrScalars {
  LocalMatrix<T> taus;
  LocalMatrix<T> scales;
  LocalMatrix<RealOf<T>> betas;
  LocalMatrix<RealOf<T>> units;
};

/// Where they lie in each item's share.
template <class T>
struct QrScalarSlots {
  Slot<T> taus;
  Slot<T> scales;
  Slot<RealOf<T>> betas;
  Slot<RealOf<T>> units;

  QrScalarSlots(Packing& packing, int cols)
      : taus(packing.reserve<T>(cols)),
        scales(packing.reserve<T>(cols)),
        betas(packing.reserve<RealOf<T>>(cols)),
        units(packing.reserve<RealOf<T>>(cols)) {}

  BATCHLAS_DEVICE QrScalars<T> local(gpu::Block block, const Packing& packing) const {
    return {packing.local(block, taus), packing.local(block, scales), packing.local(block, betas),
            packing.local(block, units)};
  }
};

/// Each column is scaled by a power of two, which changes only that column of R. A reflector's column is not normalised
/// until the end, and every team computes that column's norm along with its own dot product, so a step needs only one
/// barrier.
template <class Group, class Columns>
class Householder {
 public:
  using T = typename Columns::Scalar;
  using R = RealOf<T>;

  /// The last `sides` of the columns are only multiplied by Qᴴ.
  BATCHLAS_DEVICE Householder(const Group& group, const ColumnTeams& teams, const Columns& a, int rows, int cols,
                              const QrScalars<T>& scalars, int sides = 0)
      : group_(group),
        teams_(teams),
        a_(a),
        scalars_(scalars),
        rows_(rows),
        cols_(cols),
        steps_(min(rows, cols - sides)) {}

  /// Leaves the factors of `input`, which may be `a`, in `a` and `scalars.taus`. A barrier must follow.
  BATCHLAS_DEVICE void factorise(const Columns& input) const {
    teams_.for_columns(0, cols_, [&](int col, bool wanted) { normalise(input, col, wanted ? rows_ : 0); });
    group_.sync();
    BATCHLAS_ROLLED
    for (int k = 0; k < steps_; ++k) {
      teams_.for_columns(min(k + 1, cols_ - 1), cols_, [&](int col, bool wanted) { reflect(k, col, wanted); });
      group_.sync();
    }
    teams_.for_columns(0, cols_, [&](int col, bool wanted) {
      if (wanted) finish(col);
    });
  }

 private:
  using Piece = typename Columns::Piece;

  /// A column that is not finite becomes NaN throughout.
  BATCHLAS_DEVICE void normalise(const Columns& input, int col, int rows) const {
    Magnitude<R> size;
    teams_.template for_pieces<Piece>(0, rows, [&](int row) {
      const Piece piece = input.get(row, col);
      BATCHLAS_UNROLL
      for (int i = 0; i < Piece::size; ++i) size.see(choose(row + i < rows, piece[i], T{}));
    });
    const R largest = teams_.team.max(size.finite() ? size.largest : Constants<R>::infinity);
    const UnitScale<R> scale(largest);
    const R factor = scale.factor + largest * 0;
    if (rows > 0 && teams_.team.lane() == 0) scalars_.units[col] = scale.inverse;
    teams_.rewrite(input, a_, col, 0, rows, [&](T x, int row) { return choose(row < rows, x * factor, T{}); });
  }

  /// Applies reflector k to column `col`. The last step passes the reflector's own column, which is left unchanged.
  BATCHLAS_DEVICE void reflect(int k, int col, bool wanted) const {
    const int head = k - k % Piece::size;
    if (!wanted) col = k;
    T along{};
    R tail = 0;
    const auto add = [&](const Piece& x, const Piece& y) {
      BATCHLAS_UNROLL
      for (int i = 0; i < Piece::size; ++i) {
        along = add_product(along, conj(x[i]), y[i]);
        tail += norm(x[i]);
      }
    };
    teams_.template for_pieces<Piece>(head + Piece::size, wanted ? rows_ : 0,
                                      [&](int row) { add(a_.get(row, k), a_.get(row, col)); });
    if (teams_.team.size() > 1) {
      along = teams_.team.sum(along);
      tail = teams_.team.sum(tail);
    }
    Piece x = a_.get(head, k);
    Piece y = a_.get(head, col);
    BATCHLAS_UNROLL
    for (int i = 0; i < Piece::size; ++i) x[i] = choose(head + i > k, x[i], T{});
    if constexpr (Piece::size > 1) add(x, y);
    const Reflector<T> reflector(a_.at(k, k), tail);
    const T weight = conj(reflector.tau) * add_product(a_.at(k, col), conj(reflector.scale), along);
    const T factor = reflector.scale * weight;
    teams_.team.sync();
    if (teams_.index == 0 && teams_.team.lane() == 0 && col <= k + 1) {
      scalars_.taus[k] = reflector.tau;
      scalars_.scales[k] = reflector.scale;
      scalars_.betas[k] = reflector.beta;
    }
    if (col == k) return;
    BATCHLAS_UNROLL
    for (int i = 0; i < Piece::size; ++i)
      y[i] = choose(head + i == k, y[i] - weight, subtract_product(y[i], x[i], factor));
    if (teams_.team.lane() == 0) a_.put(head, col, y);
    teams_.subtract(a_, col, a_, k, factor, head + Piece::size, rows_);
  }

  BATCHLAS_DEVICE void finish(int col) const {
    if (rows_ == 0) return;
    const R unit = scalars_.units[col];
    const T scale = col < steps_ ? scalars_.scales[col] : T{};
    const T diagonal = make<T>(col < steps_ ? scalars_.betas[col] * unit : 0);
    const int top = col < steps_ ? col : rows_;
    teams_.rewrite(a_, a_, col, 0, rows_,
                   [&](T x, int row) { return choose(row < top, x * unit, choose(row == top, diagonal, x * scale)); });
  }

  Group group_;
  ColumnTeams teams_;
  Columns a_;
  QrScalars<T> scalars_;
  int rows_;
  int cols_;
  int steps_;
};

}  // namespace batchlas::device
