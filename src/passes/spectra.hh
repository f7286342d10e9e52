// The first and last passes of the eigenvalue and SVD drivers: a scaled copy into scratch, and the writing of the
// results.
#pragma once

#include "passes/group_pass.hh"

namespace batchlas::passes {

/// A number of diagonals that leaves none out.
inline constexpr int64_t all_diagonals = int64_t{1} << 60;

/// A random number from −1 to 1 for each place of a start vector.
template <class R>
BATCHLAS_DEVICE R noise(uint64_t row, uint64_t col) {
  uint64_t bits = ((row << 32) + col + 1) * 0x9e3779b97f4a7c15;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
  return static_cast<R>(static_cast<int32_t>(bits >> 32)) * R(0x1p-31);
}

/// What a normalising pass finds out about each item.
struct Scales {
  AnyMatrix units;            ///< What undoes the scaling: 0 for a zero item, and NaN for one that is not finite.
  int32_t* status = nullptr;  ///< 0, or -1 if it is not finite.

  /// Records an item's scaling and status from its largest entry, which is infinity if any is not finite. Returns the
  /// factor to scale by, or 0 if the item is not finite.
  template <class R, class Group>
  BATCHLAS_DEVICE R record(const Group& group, int64_t item, R largest) const {
    const bool finite = largest < gpu::Constants<R>::infinity;
    const device::UnitScale<R> scale(largest);
    if (group.lane() == 0) {
      put<R>(units, {0, 0, item}, finite ? (largest > 0 ? scale.inverse : 0) : gpu::Constants<R>::nan);
      status[item] = finite ? 0 : -1;
    }
    return finite ? scale.factor : 0;
  }

  template <class R>
  BATCHLAS_DEVICE R unit(int64_t item) const {
    return units.given() ? get<R>(units, {0, 0, item}) : 1;
  }
};

/// The largest entry that a group has seen, or infinity if any was not finite.
template <class R, class Group>
BATCHLAS_DEVICE R largest_seen(Group& group, const device::Magnitude<R>& size) {
  return group.max(size.finite() ? size.largest : gpu::Constants<R>::infinity);
}

/// With fewer groups than this, a copy is bound by memory latency rather than bandwidth, so it is given more threads.
inline constexpr int64_t enough_groups = 512;

BATCHLAS_INLINE GroupNeeds needs_of_copy(const AnyMatrix& a) {
  const int64_t threads = a.rows * a.cols < 4096 ? a.rows * a.cols / 16 : 256;
  return {a.dtype, a.batch, a.batch < enough_groups ? 4 * threads : threads, 4 * a.rows * a.cols};
}

/// How the lanes of a team lie on a matrix: over `across` neighbouring columns, and down each of them. With more than
/// one column, a row-major matrix is read or written in whole sectors of memory.
struct Footprint {
  int across;
  int col;  ///< Of this lane.
  int row;
  int down;

  template <class Group>
  BATCHLAS_DEVICE Footprint(const Group& group, int columns)
      : across(Group::width < columns ? 1 : columns),
        col(group.team_lane() % across),
        row(group.team_lane() / across),
        down(Group::width / across) {}
};

/// As `each_entry` for one thread, which crosses a few columns before it goes down.
template <class Visit>
BATCHLAS_DEVICE void each_entry_by_strips(int64_t rows, int64_t cols, int64_t above, int64_t below,
                                          const Visit& visit) {
  for (int64_t first = 0; first < cols; first += strip) {
    for (int64_t row = gpu::max<int64_t>(first - above, 0); row < gpu::min(rows, first + strip + below); ++row) {
      const int64_t end = gpu::min(gpu::min(first + strip, cols), row + above + 1);
      for (int64_t col = gpu::max(first, row - below); col < end; ++col) visit(row, col);
    }
  }
}

/// Calls `use(row, load(row))` for the rows from `first` to before `end`, in steps of `step`. A GPU thread loads
/// several before it uses one, which a compiler may not do for it where `use` writes.
template <int Width, class Load, class Use>
BATCHLAS_DEVICE void down_rows(int64_t first, int64_t end, int step, const Load& load, const Use& use) {
  using T = decltype(load(first));
  constexpr int depth = Width == 1 ? 1 : (sizeof(T) == 16 ? 4 : 8);
  BATCHLAS_ROLLED
  for (int64_t top = first; top < end; top += depth * step) {
    T values[depth];
    BATCHLAS_UNROLL
    for (int k = 0; k < depth; ++k) values[k] = load(k == 0 || top + k * step < end ? top + k * step : top);
    BATCHLAS_UNROLL
    for (int k = 0; k < depth; ++k) {
      if (k == 0 || top + k * step < end) use(top + k * step, values[k]);
    }
  }
}

/// As `each_entry` with `use(row, col, load(row, col))`, in a footprint of that many `columns`.
template <class Group, class Load, class Use>
BATCHLAS_DEVICE void each_entry_across(const Group& group, int columns, int64_t rows, int64_t cols, int64_t above,
                                       int64_t below, const Load& load, const Use& use) {
  if constexpr (Group::width == 1) {
    const auto visit = [&](int64_t row, int64_t col) { use(row, col, load(row, col)); };
    if (columns > 1) return each_entry_by_strips(rows, cols, above, below, visit);
  }
  const Footprint lanes(group, columns);
  for (int64_t col = group.team() * lanes.across + lanes.col; col < cols; col += group.teams() * lanes.across) {
    int64_t first = gpu::max<int64_t>(col - lanes.col - above, 0) + lanes.row;
    while (first < col - above) first += lanes.down;
    down_rows<Group::width>(
        first, gpu::min(rows, col + below + 1), lanes.down, [&](int64_t row) { return load(row, col); },
        [&](int64_t row, auto value) { use(row, col, value); });
  }
}

/// Copies each item, scaled by `UnitScale`. One that is not finite becomes zero.
struct Normalise {
  static constexpr const char* name = "normalise";
  static constexpr bool real_only = false;
  enum class Shape : uint8_t {
    Tall,       ///< An item with fewer rows than columns gives its adjoint.
    Lower,      ///< Of a Hermitian matrix.
    Hermitian,  ///< Reads the same, and writes both triangles.
  };

  AnyMatrix from;
  AnyMatrix to;
  Scales scales;
  Shape shape = Shape::Lower;
  bool conjugate = false;
  int64_t from_below = all_diagonals;  ///< The diagonals below the main one that are read,
  int64_t to_below = all_diagonals;    ///< and written.

  BATCHLAS_INLINE GroupNeeds needs() const { return needs_of_copy(to); }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using R = gpu::RealOf<T>;
    const bool general = shape == Shape::Tall;
    const int64_t rows = from.rows_of(item);
    const int64_t cols = from.cols_of(item);
    const auto read = [&](int64_t row, int64_t col) {
      const T value = get<T>(from, {row, col, item});
      return gpu::make<T>(gpu::real(value), general || row != col ? gpu::imag(value) : 0);
    };
    device::Magnitude<R> size;
    const bool by_rows = from.lies_by_rows();
    const bool turns = shape == Shape::Hermitian || by_rows != (general && rows < cols);
    each_entry_across(group, by_rows && cols >= 32 ? 8 : 1, rows, cols, general ? all_diagonals : 0, from_below, read,
                      [&](int64_t /*row*/, int64_t /*col*/, T value) { size.see(value); });
    const R factor = scales.record(group, item, largest_seen(group, size));
    const auto scaled = [&](int64_t i, int64_t j) {
      const bool turned = general ? rows < cols : i < j;
      const int64_t row = turned ? j : i;
      const int64_t col = turned ? i : j;
      const bool inside = factor != 0 && row - col <= from_below;
      return gpu::conj_if(conjugate != turned && inside, inside ? read(row, col) : T{}) * factor;
    };
    each_entry_across(group, turns && to.cols >= 32 ? 4 : 1, to.rows_of(item), to.cols_of(item),
                      shape == Shape::Lower ? 0 : all_diagonals, to_below, scaled,
                      [&](int64_t i, int64_t j, T value) { put(to, {i, j, item}, value); });
  }
};

/// Copies some diagonals of each item.
struct CopyBand {
  static constexpr const char* name = "copy band";
  static constexpr bool real_only = false;

  AnyMatrix from;
  AnyMatrix to;
  int64_t above = all_diagonals;
  int64_t below = all_diagonals;
  bool conjugate = false;
  bool hermitian = false;  ///< The main diagonal is real.
  Scales scales{};         ///< If given, the copy is multiplied by the units.

  BATCHLAS_INLINE GroupNeeds needs() const { return needs_of_copy(to); }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const auto unit = scales.unit<gpu::RealOf<T>>(item);
    each_entry(group, to.rows, to.cols, above, below, [&](int64_t row, int64_t col) {
      const T value = gpu::conj_if(conjugate, get<T>(from, {row, col, item})) * unit;
      put(to, {row, col, item}, hermitian && row == col ? gpu::make<T>(gpu::real(value)) : value);
    });
  }
};

/// A copy of a batch of vectors, or of columns of vectors. `from` may be `to`, or real where that is complex.
struct ResultCopy {
  AnyMatrix from{};
  AnyMatrix to{};
  bool square = false;  ///< An item has as many columns as rows, and not as values.
};

/// Writes values and vectors out, or NaN for an item that has failed. The largest component of each left vector becomes
/// real and positive, as does that of a right vector that has no left one. Right vectors are conjugated.
struct WriteResults {
  static constexpr const char* name = "write results";
  static constexpr bool real_only = false;

  AnyMatrix shape;  ///< The matrix that was decomposed; only its sizes count.
  Scales scales;
  ResultCopy values;
  ResultCopy left{};
  ResultCopy right{};  ///< For an item with fewer rows than columns, its source and that of `left` change places.
  const int32_t* failures = nullptr;  ///< `solvers` codes for each item, or null.
  int64_t solvers = 1;
  int32_t* info = nullptr;

  BATCHLAS_INLINE GroupNeeds needs() const {
    AnyMatrix part = lead();
    part.cols = (part.cols + shares() - 1) / shares();
    GroupNeeds needs = needs_of_copy(part);
    needs.items *= shares();
    return needs;
  }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    using R = gpu::RealOf<T>;
    const int64_t item = index >> share_bits();
    const int64_t share = index & (shares() - 1);
    int32_t code = scales.status[item];
    for (int64_t k = 0; failures != nullptr && code >= 0 && k < solvers; ++k)
      code += gpu::max(failures[item * solvers + k], -failures[item * solvers + k]);
    if (info != nullptr && share == 0 && group.lane() == 0) info[item] = code;

    const int64_t rows = shape.rows_of(item);
    const int64_t cols = shape.cols_of(item);
    const int64_t count = gpu::min(rows, cols);
    const R unit = code == 0 ? scales.unit<R>(item) : gpu::Constants<R>::nan;
    for (int64_t k = group.lane(); values.to.given() && share == 0 && k < count; k += group.size())
      put(values.to, {k, 0, item}, get<R>(values.from, {k, 0, item}) * unit + 0);

    const Side<T> u(left, rows < cols ? right.from : left.from, item, rows, count);
    const Side<T> v(right, rows < cols ? left.from : right.from, item, cols, count);
    const bool has_rows = left.to.lies_by_rows() || right.to.lies_by_rows();
    if constexpr (Group::width == 1) {
      if (has_rows && group.size() == 1) return write_by_strips(u, v, share, count, code != 0);
    }
    const Footprint lanes(group, has_rows ? columns_of_team() : 1);
    const int64_t together = int64_t{group.teams()} * lanes.across;
    for (int64_t first = share * together; first < gpu::max(u.cols, v.cols); first += shares() * together) {
      const int64_t col = first + group.team() * lanes.across + lanes.col;
      const bool paired = col < gpu::min(u.cols, count);
      const Peak<T> peak = u.peak(group, lanes, col, col < u.cols);
      const Peak<T> own = v.cols == 0 ? peak : v.peak(group, lanes, col, col < v.cols && !paired);
      u.template write_column<Group::width>(lanes, col, peak, true, code != 0, false);
      v.template write_column<Group::width>(lanes, col, paired ? peak : own, !paired, code != 0, true);
    }
  }

 private:
  BATCHLAS_INLINE const AnyMatrix& lead() const {
    return left.to.given() ? left.to : (right.to.given() ? right.to : values.to);
  }

  /// For row-major vectors: whole lines of memory if that leaves enough teams at work, and else whole sectors.
  BATCHLAS_INLINE int columns_of_team() const {
    if (lead().cols >= 256 && lead().cols * lead().batch >= 64 * enough_groups) return 32;
    return lead().cols >= 32 ? 8 : 1;
  }

  /// In a small batch several groups share an item's columns.
  BATCHLAS_INLINE int64_t shares() const { return int64_t{1} << share_bits(); }
  BATCHLAS_INLINE int share_bits() const {
    int bits = 0;
    while (lead().batch << bits < enough_groups && lead().cols >> bits >= 16) ++bits;
    return bits;
  }

  template <class T>
  struct Peak {
    T value;
    int32_t row;
  };

  template <class T>
  struct Side {
    const AnyMatrix& from;
    const AnyMatrix& to;
    int64_t item;
    int64_t rows;
    int64_t cols;

    BATCHLAS_DEVICE Side(const ResultCopy& copy, const AnyMatrix& from, int64_t item, int64_t rows, int64_t count)
        : from(from), to(copy.to), item(item), rows(rows), cols(copy.to.given() ? (copy.square ? rows : count) : 0) {}

    BATCHLAS_DEVICE T read(int64_t row, int64_t col) const {
      if (gpu::is_complex_v<T> && !is_complex(from.dtype))
        return gpu::make<T>(get<gpu::RealOf<T>>(from, {row, col, item}));
      return get<T>(from, {row, col, item});
    }

    /// The component of a column that is largest in size, and the first of several equal ones.
    template <class Group>
    BATCHLAS_DEVICE Peak<T> peak(const Group& group, Footprint lanes, int64_t col, bool wanted) const {
      Peak<T> best{T{}, 0};
      down_rows<Group::width>(
          lanes.row, wanted ? rows : 0, lanes.down, [&](int64_t row) { return read(row, col); },
          [&](int64_t row, T value) {
            if (device::exceeds(value, best.value)) best = {value, static_cast<int32_t>(row)};
          });
      BATCHLAS_ROLLED
      for (int turn = 0; turn < lanes.across; ++turn) {
        const Peak<T> found = group.team_reduce(turn == lanes.col ? best : Peak<T>{T{}, 0}, [](Peak<T> a, Peak<T> b) {
          return device::exceeds(a.value, b.value) || (!device::exceeds(b.value, a.value) && a.row < b.row) ? a : b;
        });
        if (turn == lanes.col) best = found;
      }
      return best;
    }

    template <int Width>
    BATCHLAS_DEVICE void write_column(Footprint lanes, int64_t col, Peak<T> peak, bool own, bool failed,
                                      bool conjugate) const {
      const Peak<T> turn = turn_for(peak, own, failed);
      down_rows<Width>(
          lanes.row, col < cols ? rows : 0, lanes.down, [&](int64_t row) { return read(row, col); },
          [&](int64_t row, T value) { write(row, col, value, turn, conjugate); });
    }

    /// The factor for a column, and the row that becomes real, or -1.
    BATCHLAS_DEVICE static Peak<T> turn_for(Peak<T> peak, bool own, bool failed) {
      const auto nan = gpu::Constants<gpu::RealOf<T>>::nan;
      return {failed ? gpu::make<T>(nan, nan) : device::aligning_phase(peak.value), own && !failed ? peak.row : -1};
    }

    BATCHLAS_DEVICE void write(int64_t row, int64_t col, T old, Peak<T> turn, bool conjugate) const {
      const T value = gpu::conj_if(conjugate, old * turn.value);
      put(to, {row, col, item}, row == turn.row ? gpu::make<T>(gpu::real(value)) : value);
    }

    /// Calls `visit(row, col, k)` along the rows of the strip whose column k is `first` + k.
    template <class Visit>
    BATCHLAS_DEVICE void across_strip(int64_t first, const Visit& visit) const {
      const auto count = static_cast<int>(gpu::min<int64_t>(cols - first, strip));
      for (int32_t row = 0; row < (count > 0 ? rows : 0); ++row) {
        for (int k = 0; k < count; ++k) visit(row, first + k, k);
      }
    }
  };

  /// One thread takes several columns at once, as it would otherwise use one entry of each cache line.
  template <class T>
  BATCHLAS_DEVICE void write_by_strips(const Side<T>& u, const Side<T>& v, int64_t share, int64_t count,
                                       bool failed) const {
    for (int64_t first = share * strip; first < gpu::max(u.cols, v.cols); first += shares() * strip) {
      Peak<T> peaks[strip] = {};
      Peak<T> turns[strip];
      const auto finish = [&](const Side<T>& side, int64_t paired_cols, bool conjugate) {
        for (int k = 0; k < strip; ++k) peaks[k] = first + k < paired_cols ? peaks[k] : Peak<T>{};
        if (first + strip > paired_cols) {
          side.across_strip(first, [&](int32_t row, int64_t col, int k) {
            const T value = side.read(row, col);
            if (col >= paired_cols && device::exceeds(value, peaks[k].value)) peaks[k] = {value, row};
          });
        }
        for (int k = 0; k < strip; ++k) turns[k] = side.turn_for(peaks[k], first + k >= paired_cols, failed);
        side.across_strip(first, [&](int32_t row, int64_t col, int k) {
          side.write(row, col, side.read(row, col), turns[k], conjugate);
        });
      };
      finish(u, 0, false);
      finish(v, gpu::min(u.cols, count), true);
    }
  }
};

}  // namespace batchlas::passes
