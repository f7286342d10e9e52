// Divide and conquer (Cuppen, 1981; Gu and Eisenstat, 1995) on a tridiagonal matrix in shared memory, by the threads of
// a `ColumnMatrix`. Thread j finds one eigenpair of each merge that holds row j, and nothing is sorted until the end.
// Merges are of 2, 4, 8, ... rows. Their vectors lie in shared memory, and those of the last one in the matrix.
#pragma once

#include "batchlas/device/detail/jacobi.hh"
#include "device/column_matrix.hh"
#include "device/rank_one_update.hh"

namespace batchlas::device {

template <class Matrix>
class ColumnDivide {
 public:
  using T = typename Matrix::Scalar;
  using R = RealOf<T>;
  static constexpr int order = Matrix::order;
  /// The rows of the first half of the last merge.
  static constexpr int top = order > 64 ? 64 : (order > 32 ? 32 : (order > 16 ? 16 : 8));
  static constexpr int ld = local_ld<R>(top);

  struct alignas(16) Lists {
    WeightedPole<R> entries[order];  ///< Their weights become the recomputed z.
    WeightedPole<R> poles[order];    ///< The first of equal entries has the weight of them all.
    OffsetRoot<R> roots[order];
    R values[order];
  };

  /// Only the vectors need this.
  struct alignas(16) Halves {
    R vectors[order * ld];  ///< Column j has only the rows of its merge.
    Combination<R> sorted[order];
  };

  /// `steps` is as for `ColumnReduction`, and `halves` is null if only values are wanted.
  BATCHLAS_DEVICE ColumnDivide(Matrix& a, Lists& lists, Halves* halves, const R* beside, int steps)
      : a_(a), lists_(lists), halves_(halves), beside_(beside), j_(a.lane), bound_(round_up(steps, step)) {}

  /// This thread's eigenvalue, and its place among them.
  struct Ranked {
    R value;
    int rank;
  };

  /// Takes this thread's diagonal entry. It starts with a barrier, before which the lists may be in other use.
  BATCHLAS_DEVICE Ranked find_values(R diagonal, int n) {
    solve_pair(diagonal);
    a_.sync();
    BATCHLAS_ROLLED
    for (int half = 2;; half *= 2) {
      const Update update = find_root(half);
      if (half == top && halves_ == nullptr) break;
      combination_ = reweigh(update);
      if (half == top) break;
      if (halves_ == nullptr) {
        combine_edges(update, half);
      } else {
        combine_sized<2>(update, half);
      }
    }
    int rank = j_;
    if (j_ < n) {
      rank = 0;
      for_quads(lists_.values, 0, bound_,
                [&](int i, R value) { rank += (i < j_ ? value <= value_ : (value < value_) & (i < n)) ? 1 : 0; });
    }
    if (active() && halves_ != nullptr) halves_->sorted[rank] = combination_;
    return {value_, rank};
  }

  /// Overwrites the matrix with the sorted eigenvectors, which are not normalised.
  BATCHLAS_DEVICE void form_vectors() {
    a_.sync();
    a_.for_each([](int /*row*/, int /*slot*/, T& entry) { entry = T{}; });
    Combination<R> columns[Matrix::columns];
    BATCHLAS_UNROLL
    for (int slot = 0; slot < Matrix::columns; ++slot) columns[slot] = halves_->sorted[a_.col(slot)];
    // Each lane of a group finds the components for one entry, a step before they are needed.
    const auto components = [&](int first) {
      const int i = min(first + a_.part, order - 1);
      Run<R, Matrix::columns> found;
      BATCHLAS_UNROLL
      for (int slot = 0; slot < Matrix::columns; ++slot) found[slot] = columns[slot].component(i, lists_.entries[i]);
      return found;
    };
    auto next = components(0);
    BATCHLAS_UNROLL
    for (int begin = 0; begin < order; begin += top) {
      const int end = min(begin + top, bound_);
      BATCHLAS_ROLLED
      for (int first = begin; first < end; first += Matrix::parts) {
        const auto now = next;
        next = components(first + Matrix::parts);
        BATCHLAS_UNROLL
        for (int part = 0; part < Matrix::parts; ++part) add_column(begin, first + part, now, part);
      }
    }
  }

 private:
  /// Ranges of entries are whole multiples of this.
  static constexpr int step = Matrix::parts > quad ? Matrix::parts : quad;

  /// Neighbouring rows of a vector, which move in the widest accesses.
  template <int Rows>
  struct alignas(Rows * sizeof(R) < 16 ? Rows * sizeof(R) : 16) Piece {
    R each[Rows];
  };

  /// This thread's entry in a merge of the rows from `begin` to `end`.
  struct Update {
    int begin;
    int end;
    R z;
    WeightedPole<R> entry;
    R earlier = 0;  ///< The weight of the earlier entries that have the same pole.
    R total = 0;    ///< That of all of them.
    OffsetRoot<R> root{far_pole<R>, 0};
  };

  BATCHLAS_DEVICE bool active() const { return Matrix::threads == order || j_ < order; }

  /// The entry that joins `row` to the row before.
  BATCHLAS_DEVICE R joint(int row) const {
    const R e = row > 0 && row < order ? beside_[row - 1] : 0;
    return e * e > negligible_square<R>() ? e : 0;
  }

  /// Tears the matrix between all pairs of rows, and diagonalises each pair.
  BATCHLAS_DEVICE void solve_pair(R diagonal) {
    const bool second = j_ % 2 == 1;
    const R own = diagonal - abs(joint(j_ + (second ? 1 : 0)));
    const R other = a_.warp().exchange(own, 1);
    const R e = joint(j_ | 1);
    const JacobiRotation<R> pair(e != 0, second ? other : own, e, second ? own : other);
    value_ = second ? own + pair.shift : own - pair.shift;
    first_ = second ? pair.rotation.s : pair.rotation.c;
    last_ = second ? pair.rotation.c : -pair.rotation.s;
    if (halves_ == nullptr || !active()) return;
    halves_->vectors[j_ * ld] = first_;
    halves_->vectors[j_ * ld + 1] = last_;
  }

  /// Replaces this thread's value by one of the merge, and publishes it.
  BATCHLAS_DEVICE Update find_root(int half) {
    constexpr R far = far_pole<R>;
    const int begin = j_ & -(2 * half);
    const R e = joint(begin + half);
    const R rho = abs(e);
    const UnitScale<R> scale(rho);
    const R z = (j_ & half) == 0 ? last_ : (e < 0 ? -first_ : first_);
    const bool live = active() && abs(z) * rho > Constants<R>::epsilon * max(abs(value_), rho);
    const R scaled = value_ * scale.factor;
    const R grid = copysign(R(0.125), scaled);
    const R pole = abs(scaled) < R(0.125) ? (scaled + grid) - grid : scaled;
    Update update{begin, min(begin + 2 * half, bound_), z, {live ? pole : far, live ? rho * scale.factor * z * z : 0}};
    if (active()) lists_.entries[j_] = update.entry;
    a_.sync();

    update.total = update.entry.weight;
    const int above = live ? survey(update) : -1;
    const bool solves = live && update.earlier == 0;
    const WeightedPole<R> own{solves ? pole : far, solves ? update.total : 0};
    if (active()) lists_.poles[j_] = own;
    a_.sync();

    if (solves) {
      const R reach = R(2.001) * rho * scale.factor;
      update.root = RankOneEquation<R>(lists_.poles, begin, update.end)
                        .solve(own, above < 0 ? WeightedPole<R>{far, 0} : lists_.poles[above], reach);
      value_ = (update.root.origin + update.root.offset) * scale.inverse;
    }
    if (active()) {
      lists_.roots[j_] = update.root;
      lists_.values[j_] = value_;
    }
    a_.sync();
    return update;
  }

  /// Sums the weights of the entries that equal this thread's. Returns the first entry with the next pole, or -1.
  BATCHLAS_DEVICE int survey(Update& update) const {
    const R pole = update.entry.pole;
    R next = far_pole<R>;
    int above = -1;
    int equal = 0;
    for_quads(lists_.entries, update.begin, update.end, [&](int i, WeightedPole<R> each) {
      const bool nearer = (each.pole > pole) & (each.pole < next);
      next = nearer ? each.pole : next;
      above = nearer ? i : above;
      if (each.pole == pole) ++equal;
    });
    if (equal == 1) return above;
    update.total = 0;
    for_quads(lists_.entries, update.begin, update.end, [&](int i, WeightedPole<R> each) {
      if (i == j_) update.earlier = update.total;
      if (each.pole == pole) update.total += each.weight;
    });
    return above;
  }

  /// Publishes the z for which the roots are exact, which makes the vectors orthogonal.
  BATCHLAS_DEVICE Combination<R> reweigh(const Update& update) const {
    const R pole = update.entry.pole;
    const auto self = static_cast<int16_t>(j_);
    Combination<R> combination{0, 0, 1, 0, self};
    if (update.entry.weight > 0) {
      // A double has the range for one division in four.
      constexpr int together = sizeof(R) == 4 ? 1 : quad;
      R product = rough_reciprocal(update.total);
      BATCHLAS_ROLLED
      for (int first = update.begin; first < update.end; first += quad) {
        const auto poles = reinterpret_cast<const Quad<WeightedPole<R>>&>(lists_.poles[first]);
        const auto roots = reinterpret_cast<const Quad<OffsetRoot<R>>&>(lists_.roots[first]);
        R distances = 1;
        R gaps = 1;
        BATCHLAS_UNROLL
        for (int i = 0; i < quad; ++i) {
          distances *= (roots[i].origin - pole) + roots[i].offset;
          gaps *= poles[i].pole == pole ? 1 : poles[i].pole - pole;
          if ((i + 1) % together != 0) continue;
          product *= distances * rough_reciprocal(gaps);
          distances = gaps = 1;
        }
      }
      const R z = update.z * product * rough_rsqrt(product);
      lists_.entries[j_].weight = z;
      if (update.earlier == 0) {
        combination = {update.root.origin, rough_reciprocal(update.root.offset), 0, order, -1};
      } else {
        constexpr R remote = R(sizeof(R) == 4 ? 0x1p110 : 0x1p700);
        combination = {pole, remote, z * update.earlier * rough_reciprocal(update.entry.weight), self, self};
      }
    }
    return combination;
  }

  /// The next merge needs only the first and last row of the vectors.
  BATCHLAS_DEVICE void combine_edges(const Update& update, int half) {
    // Only the last merge's values are read again.
    if (active()) lists_.values[j_] = (j_ & half) == 0 ? first_ : last_;
    a_.sync();
    const auto edge = [&](int i) { return Piece<1>{lists_.values[i]}; };
    R square = 0;
    last_ = combine<1>(update, update.begin + half, half, square, edge).each[0];
    first_ = combine<1>(update, update.begin, half, square, edge).each[0];
    a_.sync();
    first_ *= normalising(square);
    last_ *= normalising(square);
  }

  /// The lower half of the new column goes straight to rows that the old one does not have.
  template <int Half>
  BATCHLAS_DEVICE void combine_sized(const Update& update, int half) {
    if constexpr (2 * Half < top) {
      if (half > Half) return combine_sized<2 * Half>(update, half);
    }
    using Rows = Piece<Half>;
    const auto column = [&](int i) { return reinterpret_cast<Rows*>(&halves_->vectors[i * ld]); };
    a_.sync();
    R square = 0;
    Rows upper;
    BATCHLAS_UNROLL_BY(Half < 8 ? 2 : 1)
    for (int side = 1; side >= 0; --side) {
      upper = combine<Half>(update, update.begin + side * Half, Half, square, [&](int i) { return *column(i); });
      if (side == 1 && active()) column(j_)[1] = upper;
    }
    a_.sync();
    if (!active()) return;
    const R scale = normalising(square);
    const auto scaled = [&](Rows rows) {
      BATCHLAS_UNROLL
      for (R& row : rows.each) row *= scale;
      return rows;
    };
    first_ = (column(j_)[0] = scaled(upper)).each[0];
    last_ = (column(j_)[1] = scaled(column(j_)[1])).each[Half - 1];
  }

  BATCHLAS_DEVICE R normalising(R square) const { return j_ < bound_ ? rsqrt(square) : 0; }

  /// Sums `column(i)` times this thread's components over the half from `begin` on, and adds their squares to `square`.
  template <int Rows, class Column>
  BATCHLAS_DEVICE Piece<Rows> combine(const Update& update, int begin, int half, R& square,
                                      const Column& column) const {
    constexpr int together = Rows < quad || Rows * sizeof(R) > 64 ? 2 : quad;
    const int end = min(begin + half, update.end);
    Piece<Rows> sums{};
    BATCHLAS_ROLLED
    for (int first = begin; first < end; first += together) {
      const auto entries = reinterpret_cast<const Run<WeightedPole<R>, together>&>(lists_.entries[first]);
      BATCHLAS_UNROLL
      for (int i = 0; i < together; ++i) {
        const R component = combination_.component(first + i, entries[i]);
        const Piece<Rows> source = column(first + i);
        square += component * component;
        BATCHLAS_UNROLL
        for (int row = 0; row < Rows; ++row) sums.each[row] += component * source.each[row];
      }
    }
    return sums;
  }

  /// Adds vector i of the half that starts at row `begin`, times the components that lane `part` has.
  BATCHLAS_DEVICE void add_column(int begin, int i, const Run<R, Matrix::columns>& components, int part) {
    using Reals = Piece<Matrix::chunk>;
    R factors[Matrix::columns];
    BATCHLAS_UNROLL
    for (int slot = 0; slot < Matrix::columns; ++slot) factors[slot] = a_.from_part(components[slot], part);
    BATCHLAS_UNROLL
    for (int k = 0; k < Matrix::chunks; ++k) {
      if (k * Matrix::band / top != begin / top) continue;
      const Reals source = reinterpret_cast<const Reals&>(halves_->vectors[i * ld + a_.row(k) - begin]);
      BATCHLAS_UNROLL
      for (int at = 0; at < Matrix::columns * Matrix::chunk; ++at) {
        T& entry = a_.x[at / Matrix::chunk][k][at % Matrix::chunk];
        entry = make<T>(real(entry) + factors[at / Matrix::chunk] * source.each[at % Matrix::chunk]);
      }
    }
  }

  Matrix& a_;
  Lists& lists_;
  Halves* halves_;
  const R* beside_;
  int j_;
  int bound_;
  R value_ = 0;
  R first_ = 0;  ///< The ends of this thread's vector.
  R last_ = 0;
  Combination<R> combination_{};
};

}  // namespace batchlas::device
