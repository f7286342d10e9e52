// The implicit QL and QR iterations. The group's first thread chases a bulge and records its rotations, and then each
// thread applies them to some rows of the vectors. Zeros beside the diagonal cut the matrix into blocks.
// Each is scaled by itself, and an entry is negligible beside the largest of its block.
#pragma once

#include "device/bidiagonal_step.hh"
#include "ops/tridiagonal/steqr_bdsqr/call.hh"
#include "passes/spectra.hh"

namespace batchlas::ops {

/// Rotation i joins columns i and i + 1. A sweep has those from `top` to `bottom` − 1, and none once all is done.
struct Sweep {
  int top;
  int bottom;
};

/// A scaled tridiagonal or upper bidiagonal matrix, and the rotations of its last sweep.
template <class R, class Reals = R*, class Turns = device::Rotation<R>*>
struct Chase {
  Reals d;
  Reals e;
  Turns left;
  Turns right;
  int order;
  int begin = 0;  ///< The block has the rows from here to before `end`.
  int end = 0;
  int first = 0;  ///< Those from here to `last` have not converged.
  int last = 0;
  R negligible = 0;
  R unit = 1;  ///< What undoes its scaling.

  template <bool Singular>
  BATCHLAS_DEVICE Sweep next() {
    while (true) {
      if (first < last) {
        const Sweep sweep = Singular ? qr() : ql();
        if (sweep.top < sweep.bottom) return sweep;
      }
      for (; begin < end; ++begin) d[begin] *= unit;
      if (end == order) return {};
      open_block();
    }
  }

 private:
  BATCHLAS_DEVICE void open_block() {
    R largest = 0;
    for (bool joined = true; joined; ++end) {
      joined = end + 1 < order && e[end] != 0;
      largest = gpu::max(largest, gpu::max(gpu::abs(d[end]), joined ? gpu::abs(e[end]) : 0));
    }
    const device::UnitScale<R> scale(largest);
    for (int i = begin; i < end && scale.factor != 1; ++i) {
      d[i] *= scale.factor;
      e[i] *= scale.factor;
    }
    first = begin;
    last = end - 1;
    negligible = gpu::Constants<R>::epsilon / 2 * (largest * scale.factor);
    unit = scale.inverse;
  }

  BATCHLAS_DEVICE bool splits(int i) const { return device::splits_above(negligible, d[i], e[i], d[i + 1]); }

  /// One QL sweep, whose rotations apply from the bottom up.
  BATCHLAS_DEVICE Sweep ql() {
    while (first < last && splits(first)) ++first;
    int bottom = first;
    while (bottom < last && !splits(bottom)) ++bottom;
    if (bottom == first) return {};
    device::QlStep<R> step(device::wilkinson_shift(d[first], e[first], d[first + 1]), d[bottom]);
    for (int i = bottom - 1; i >= first; --i) {
      const auto below = step.advance({d[i], e[i]});
      d[i + 1] = below.d;
      e[i + 1] = below.e;
      left[i] = step.rotation;
    }
    const auto top = step.finish();
    d[first] = top.d;
    e[first] = top.e;
    return {first, bottom};
  }

  /// One QR sweep, whose rotations apply from the top down.
  BATCHLAS_DEVICE Sweep qr() {
    while (last > first && splits(last - 1)) --last;
    int top = last;
    bool regular = true;
    for (;; --top) {
      if (gpu::abs(d[top]) <= negligible) {
        d[top] = 0;
        regular = false;
      }
      if (top == first || splits(top - 1)) break;
    }
    if (top == last) return {};
    regular ? chase(device::ShiftedQrStep<R>({d[last - 1], e[last - 1]}, d[last]), top)
            : chase(device::ZeroShiftQrStep<R>(), top);
    return {top, last};
  }

  template <class Step>
  BATCHLAS_DEVICE void chase(Step step, int top) {
    device::BidiagonalRow<R> row{d[top], e[top]};
    for (int i = top; i < last; ++i) {
      const device::BidiagonalRow<R> next{d[i + 1], i + 1 < last ? e[i + 1] : 0};
      const auto done = step.advance(true, i == top, row, next);
      d[i] = done.d;
      if (i > top) e[i - 1] = done.e;
      left[i] = step.left;
      right[i] = step.right;
      row = next;
    }
    const auto end = step.finish(row.d);
    d[last] = end.d;
    e[last - 1] = end.e;
  }
};

inline constexpr int sweeps_per_value = 30;

/// The place of value j among ascending eigenvalues, or descending singular values.
template <bool Singular, class Reals>
BATCHLAS_DEVICE int rank_of(const Reals& d, int n, int j) {
  const auto key = [&](int i) { return Singular ? -gpu::abs(d[i]) : d[i]; };
  int place = 0;
  for (int i = 0; i < n; ++i) place += key(i) < key(j) || (key(i) == key(j) && i < j) ? 1 : 0;
  return place;
}

template <bool Singular>
struct Iterate {
  static constexpr const char* name = Singular ? "QR iteration" : "QL iteration";
  static constexpr bool real_only = true;
  static constexpr int sides = Singular ? 2 : 1;

  Spectrum call;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    const int64_t n = call.order();
    const int64_t rows = call.left.given() ? sides * n : 0;
    return {call.dtype(), call.d.batch, rows, n * n * (60 + rows), (n * ((rows | 1) + 7) + 2) * size_of(call.dtype())};
  }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    using Turn = device::Rotation<R>;
    const auto n = static_cast<int>(call.d.rows_of(item));
    const int rows = call.left.given() ? sides * n : 0;
    Sweep& sweep = *group.template local_memory<Sweep>();
    Turn* const turns = group.template local_memory<Turn>() + 1;
    R* const d = reinterpret_cast<R*>(turns + 2 * n);
    R* const e = d + n;
    int* const places = reinterpret_cast<int*>(e + n);
    // V lies below U.
    const passes::Packed<R> z{e + 2 * n, rows | 1};

    device::Magnitude<R> size;
    for (int i = group.lane(); i < n; i += group.size()) {
      size.see(d[i] = passes::get<R>(call.d, {i, 0, item}));
      size.see(e[i] = i + 1 < n ? passes::get<R>(call.e, {i, 0, item}) : 0);
    }
    const R largest = passes::largest_seen(group, size);
    const device::UnitScale<R> scale(largest);
    const bool finite = largest < gpu::Constants<R>::infinity;
    for (int i = group.lane(); i < n; i += group.size()) {
      d[i] = finite ? d[i] * scale.factor : 0;
      e[i] = finite ? e[i] * scale.factor : 0;
    }
    for (int col = 0; col < n; ++col) {
      for (int row = group.lane(); row < rows; row += group.size()) z(row, col) = row == col || row == n + col ? 1 : 0;
    }
    group.sync();

    Chase<R> chase{d, e, turns, turns + n, n};
    int code = finite ? 0 : -1;
    for (int count = 0; n > 0; ++count) {
      if (group.lane() == 0) sweep = chase.template next<Singular>();
      group.sync();
      const Sweep span = sweep;
      if (span.top == span.bottom) break;
      if (count == sweeps_per_value * n) {
        code = span.bottom - span.top;
        break;
      }
      if (rows > 0) rotate(group, z, n, span, chase.left);
      if (rows > 0 && Singular) rotate(group, z.from(n, 0), n, span, chase.right, n);
      group.sync();
    }
    if (call.info != nullptr && group.lane() == 0) call.info[item] = code;
    finish(group, item, n, d, e, places, z, code == 0 ? scale.inverse : gpu::Constants<R>::nan);
  }

 private:
  /// Applies a sweep's rotations to the rows of `z`. Lane `skipped` takes the first row.
  template <class R, class Group>
  BATCHLAS_DEVICE static void rotate(const Group& group, passes::Packed<R> z, int rows, Sweep span,
                                     const device::Rotation<R>* turns, int skipped = 0) {
    const int start = Singular ? span.top : span.bottom;
    const int way = Singular ? 1 : -1;
    const int end = span.top + span.bottom - start;
    const auto turn = [&](int col, R& behind, R& ahead) {
      Singular ? turns[col].apply(behind, ahead) : turns[col - 1].apply(ahead, behind);
    };
    if constexpr (Group::width == 1) {
      for (int col = start; col != end; col += way) {
        R* __restrict const behind = &z(0, col);
        R* __restrict const ahead = &z(0, col + way);
        for (int row = 0; row < rows; ++row) turn(col, behind[row], ahead[row]);
      }
    } else {
      for (int row = (group.lane() + group.size() - skipped % group.size()) % group.size(); row < rows;
           row += group.size()) {
        R behind = z(row, start);
        BATCHLAS_UNROLL_BY(4)
        for (int col = start; col != end; col += way) {
          R ahead = z(row, col + way);
          turn(col, behind, ahead);
          z(row, col) = behind;
          behind = ahead;
        }
        z(row, end) = behind;
      }
    }
  }

  /// Sorts and stores the results. `signs` is free memory.
  template <class R, class Group>
  BATCHLAS_DEVICE void finish(const Group& group, int64_t item, int n, const R* d, R* signs, int* places,
                              passes::Packed<R> z, R unit) const {
    const bool vectors = call.left.given();
    for (int j = group.lane(); j < n; j += group.size()) {
      const int place = rank_of<Singular>(d, n, j);
      passes::put(call.values, {place, 0, item}, (Singular ? gpu::abs(d[j]) : d[j]) * unit);
      places[j] = place;
      R peak = 0;
      for (int i = 0; vectors && i < n; ++i) {
        const R value = z(call.lower ? n + i : i, j);
        peak = device::exceeds(value, peak) ? value : peak;
      }
      signs[j] = device::aligning_phase(peak) + unit * 0;
    }
    group.sync();
    const auto write = [&](const AnyMatrix& to, int first, bool signed_too) {
      const bool across = to.lies_by_rows();
      passes::each_entry(group, vectors ? n : 0, n, n, n, [&](int64_t along, int64_t line) {
        const auto row = static_cast<int>(across ? line : along);
        const auto col = static_cast<int>(across ? along : line);
        const R value = z(first + row, col) * (signed_too && d[col] < 0 ? -signs[col] : signs[col]);
        const passes::Place at{row, places[col], item};
        is_complex(to.dtype) ? passes::put(to, at, gpu::Complex<R>{value, 0}) : passes::put(to, at, value);
      });
    };
    write(call.left, call.lower ? n : 0, false);
    if (Singular) write(call.right, call.lower ? 0 : n, true);
  }
};

}  // namespace batchlas::ops
