// A team or a block keeps an item in registers. Each thread has two columns, or an equal part of each, whose rows are
// dealt to a few neighbouring lanes. Columns never move: each knows its place. Once every part has finished a row, the
// rows move up by one register, so the loop is rolled. Finished entries go back to where they were in shared memory.
#include "batchlas/gpu/shared_base.hh"
#include "device/item_threads.hh"
#include "ops/qr/geqp3/call.hh"
#include "ops/qr/geqp3/kernel_norms.hh"
#include "passes/pivoting.hh"

namespace batchlas::ops {
namespace {

using namespace pivoted_qr;

constexpr int own_cols = 2;

/// The shared memory of an item.
template <class T>
struct Room {
  LocalMatrix<T> a;
  LocalMatrix<T> pivot;  ///< A column for each part.
  T* taus;
  int* origins;
};

template <class T, int Rows, class Group>
class Factorisation {
 public:
  using R = RealOf<T>;
  /// A loop over the rows stops after one of these.
  static constexpr int piece = 2 * Chunk<T>::size;

  /// A column has 2^`bits` parts.
  BATCHLAS_DEVICE Factorisation(gpu::Block block, Group& group, const Room<T>& room, int m, int n, int bits)
      : group_(group), parts_(block, 1 << bits), room_(room), m_(m), n_(n), bits_(bits) {
    BATCHLAS_UNROLL
    for (int c = 0; c < own_cols; ++c) {
      places_[c] = col(c) < n ? col(c) : -1;
      const T* const column = &room.a(parts_.lane(), max(places_[c], 0));
      const int count = col(c) < n ? (m - parts_.lane() + parts_.size() - 1) >> bits : 0;
      Magnitude<R> size;
      BATCHLAS_UNROLL
      for (int e = 0; e < Rows; ++e) size.see(x_[c][e] = e < count ? column[e << bits] : T{});
      const UnitScale<R> scale(parts_.max(size.largest));
      const R factor = scale.factor + parts_.sum(size.zero_or_nan);
      BATCHLAS_UNROLL
      for (int e = 0; e < Rows; ++e) x_[c][e] = x_[c][e] * factor;
      norms_[c].unit = scale.inverse;
      norms_[c].set(sum_of_squares(c, Rows));
    }
  }

  /// `rows` and `steps` are the largest in the batch.
  BATCHLAS_DEVICE void run(int rows, int steps) {
    BATCHLAS_ROLLED
    for (int k = 0; k < steps; ++k) step(k, ((rows - 1) >> bits_) + 1 - (k >> bits_));
    BATCHLAS_UNROLL
    for (int c = 0; c < own_cols; ++c) {
      if (places_[c] >= min(m_, n_) && parts_.lane() == 0) room_.origins[places_[c]] = col(c);
    }
    group_.sync();
  }

 private:
  using Piece = Run<T, piece>;

  BATCHLAS_DEVICE int col(int c) const { return (group_.lane() + c * group_.size()) >> bits_; }

  /// Calls `visit(first)` for the pieces that hold the `left` rows.
  template <class Visit>
  BATCHLAS_DEVICE static void each_piece(int left, const Visit& visit) {
    BATCHLAS_UNROLL
    for (int first = 0; first < Rows; first += piece) {
      if (first > 0 && first >= left) break;
      visit(first);
    }
  }

  BATCHLAS_DEVICE Piece& published(int first) const {
    return reinterpret_cast<Piece&>(room_.pivot(first, parts_.lane()));
  }

  BATCHLAS_DEVICE R sum_of_squares(int c, int left) const {
    R sums[2] = {};
    each_piece(left, [&](int first) {
      BATCHLAS_UNROLL
      for (int e = 0; e < piece; ++e) sums[e % 2] += norm(x_[c][first + e]);
    });
    return parts_.sum(sums[0] + sums[1]);
  }

  /// Gives the longest column the place k, and lets every thread read it.
  BATCHLAS_DEVICE void choose_pivot(int k, bool live, int left) {
    Candidate own;
    BATCHLAS_UNROLL
    for (int c = 0; c < own_cols; ++c) {
      const Candidate column = Candidate::of_bits(norms_[c].key(), places_[c]);
      own.see({places_[c] >= k ? column.key : 0});
    }
    const int best = group_.best(own).index();
    BATCHLAS_UNROLL
    for (int c = 0; c < own_cols; ++c) {
      if (!live) continue;
      if (places_[c] == best) {
        each_piece(left, [&](int first) {
          Piece entries;
          BATCHLAS_UNROLL
          for (int e = 0; e < piece; ++e) entries[e] = x_[c][first + e];
          published(first) = entries;
        });
        if (parts_.lane() == 0) room_.origins[k] = col(c);
      }
      places_[c] = places_[c] == best ? k : (places_[c] == k ? best : places_[c]);
    }
    group_.sync();
  }

  /// Each part has at most `left` rows that are not finished, and zeros after them.
  BATCHLAS_DEVICE void step(int k, int left) {
    const bool live = k < min(m_, n_);
    choose_pivot(k, live, left);
    const int top = k & (parts_.size() - 1);  // The part that has row k.
    const bool starts_below = parts_.lane() > top;
    R tails[2] = {};
    T dots[own_cols][2] = {};
    each_piece(left, [&](int first) {
      Piece v = published(first);
      if (first == 0) v[0] = choose(starts_below, v[0], T{});
      BATCHLAS_UNROLL
      for (int e = 0; e < piece; ++e) {
        tails[e % 2] += norm(v[e]);
        BATCHLAS_UNROLL
        for (int c = 0; c < own_cols; ++c) dots[c][e % 2] = add_product(dots[c][e % 2], conj(v[e]), x_[c][first + e]);
      }
    });
    Sums sums{tails[0] + tails[1]};
    BATCHLAS_UNROLL
    for (int c = 0; c < own_cols; ++c) {
      sums.dots[c] = dots[c][0] + dots[c][1];
      sums.heads[c] = choose(parts_.lane() == top, x_[c][0], T{});
    }
    sums = parts_.sum(sums);

    const Reflector<T> reflector(room_.pivot(0, top), sums.tail);
    T factors[own_cols];
    BATCHLAS_UNROLL
    for (int c = 0; c < own_cols; ++c) {
      const T weight = conj(reflector.tau) * add_product(sums.heads[c], conj(reflector.scale), sums.dots[c]);
      const T entry = choose(places_[c] == k, make<T>(reflector.beta), sums.heads[c] - weight);
      factors[c] = reflector.scale * weight;
      norms_[c].subtract(norm(entry));
      if (live && places_[c] >= k && parts_.lane() == 0) room_.a(k, col(c)) = entry * norms_[c].unit;
    }
    if (live) store_reflector(k, reflector);
    top == parts_.size() - 1 ? reflect<1>(left, factors, false) : reflect<0>(left, factors, starts_below);

    const auto is_stale = [&](int c) { return live & (places_[c] > k) & norms_[c].is_stale(); };
    bool any = false;
    BATCHLAS_UNROLL
    for (int c = 0; c < own_cols; ++c) any |= is_stale(c);
    if (!parts_.any_in_subgroup(any)) return;
    BATCHLAS_UNROLL
    for (int c = 0; c < own_cols; ++c) {
      const R sum = sum_of_squares(c, left);
      if (is_stale(c)) norms_[c].set(sum);
    }
  }

  BATCHLAS_DEVICE void store_reflector(int k, const Reflector<T>& reflector) const {
    T* const column = &room_.a(0, room_.origins[k]);
    if (group_.lane() == 0) room_.taus[k] = reflector.tau;
    BATCHLAS_ROLLED
    for (int i = k + 1 + group_.lane(); i < m_; i += group_.size())
      column[i] = room_.pivot((i >> bits_) - (k >> bits_), i & (parts_.size() - 1)) * reflector.scale;
  }

  /// Subtracts multiples of the pivot's column, and moves the rows up by `Shift`.
  template <int Shift>
  BATCHLAS_DEVICE void reflect(int left, const T (&factors)[own_cols], bool keeps_first) {
    each_piece(left, [&](int first) {
      const Piece v = published(first);
      BATCHLAS_UNROLL
      for (int c = 0; c < own_cols; ++c) {
        BATCHLAS_UNROLL
        for (int e = first == 0 ? Shift : 0; e < piece; ++e)
          x_[c][first + e - Shift] = subtract_product(x_[c][first + e], v[e], factors[c]);
        if (Shift == 1) x_[c][first + piece - 1] = T{};
        if (Shift == 0 && first == 0) x_[c][0] = choose(keeps_first, x_[c][0], T{});
      }
    });
  }

  struct Sums {
    R tail;
    T dots[own_cols] = {};
    T heads[own_cols] = {};  ///< The entries of row k.

    friend BATCHLAS_DEVICE Sums operator+(Sums a, const Sums& b) {
      a.tail += b.tail;
      BATCHLAS_UNROLL
      for (int c = 0; c < own_cols; ++c) {
        a.dots[c] = a.dots[c] + b.dots[c];
        a.heads[c] = a.heads[c] + b.heads[c];
      }
      return a;
    }
  };

  Group& group_;
  gpu::Lanes parts_;
  Room<T> room_;
  int m_;
  int n_;
  int bits_;
  int places_[own_cols];  ///< Negative for a column that the item lacks.
  ColumnNorm<R> norms_[own_cols];
  T x_[own_cols][Rows];
};

/// Unless it is `Parted`, each thread has whole columns.
template <class T, int Rows, bool WholeBlock, bool Parted>
struct Geqp3Kernel {
  using Group = ItemThreads<WholeBlock>;
  static constexpr int max_threads = Group::max_threads;

  Geqp3 call;
  Packing packing;
  Slot<T> matrix;
  Slot<T> pivot;
  Slot<T> taus;
  Slot<int> origins;
  int bits;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Group group(block, packing);
    const int64_t item = group.item();
    const auto rows = static_cast<int>(call.a.rows);
    const int m = group.has_item() ? static_cast<int>(call.a.rows_of(item)) : 0;
    const int n = group.has_item() ? static_cast<int>(call.a.cols_of(item)) : 0;
    const auto local = [&](auto slot) { return gpu::as_shared_base(group.local(slot)); };
    const Room<T> room{{local(matrix), rows | 1}, {local(pivot), pivot.ld}, local(taus), local(origins)};
    const auto given = passes::Strided<T>::of(call.a, item);
    group.each_entry(given, m, n, call.a.lies_by_rows(), false,
                     [&](int i, int j, const T* from) { group.start_copy(&room.a(i, j), from); });
    block.finish_copies();
    Factorisation<T, Rows, Group>(block, group, room, m, n, Parted ? bits : 0)
        .run(rows, static_cast<int>(call.tau.rows));
    const auto out = passes::Strided<T>::of(call.out, item);
    group.each_entry(out, m, n, call.out.lies_by_rows(), false,
                     [&](int i, int j, T* to) { gpu::store(to, room.a(i, room.origins[j])); });
    for (int j = group.lane(); j < n; j += group.size()) {
      call.permutation[item * call.a.cols + j] = room.origins[j] + call.first_col;
      if (j < m) passes::put(call.tau, {j, 0, item}, room.taus[j]);
    }
  }
};

/// Only the longest columns are compiled for a whole block.
template <class T, int Rows, int MostRows>
Refusal launch(const gpu::Stream& stream, const Geqp3& call) {
  const auto m = static_cast<int>(call.a.rows);
  const auto n = static_cast<int>(call.a.cols);
  if constexpr (Rows < MostRows) {
    if (m > Rows || n > 32 * own_cols) return launch<T, 2 * Rows, MostRows>(stream, call);
  }
  int bits = 0;
  while (Rows << bits < m) ++bits;
  if (bits > 5) return "a column does not fit in the registers of a warp";
  Seating seating(stream.limits, call.a.batch, (n > 0 ? (n + own_cols - 1) / own_cols : 1) << bits);
  const Slot<T> matrix = seating.packing.reserve<T>((m | 1) * n);
  const Slot<T> pivot = seating.packing.reserve<T>(Rows, 1 << bits);
  const Slot<T> taus = seating.packing.reserve<T>(n);
  const Slot<int> origins = seating.packing.reserve<int>(n);
  using ForBlocks = Geqp3Kernel<T, MostRows, true, true>;
  const auto start = [&]<class ForTeams>() {
    return seating.launch<ForTeams, ForBlocks>(stream, call, matrix, pivot, taus, origins, bits);
  };
  if (bits > 0) return start.template operator()<Geqp3Kernel<T, MostRows, false, true>>();
  return start.template operator()<Geqp3Kernel<T, Rows, false, false>>();
}

}  // namespace

Refusal geqp3_registers(const gpu::Stream& stream, const Geqp3& call, const select::Knobs& /*knobs*/) {
  if (call.a.rows > 2048 || call.a.cols > 512) return "it has more than 2048 rows or 512 columns";
  return gpu::with_scalar(call.dtype(),
                          [&]<class T>(T) { return launch<T, 32 / sizeof(T), 256 / sizeof(T)>(stream, call); });
}

}  // namespace batchlas::ops
