// Reorders a Schur form in a window, by exchanges of neighbouring blocks (Bai and Demmel, 1993). In each round every
// marked block that lies under an unmarked one rises above it. These pairs cannot overlap, so a thread works out each
// exchange and a team applies it. Blocks of order 2 are brought to standard form only at the end.
#pragma once

#include "ops/general/hseqr/kernel_window.hh"

namespace batchlas::ops {

template <class T>
class Exchanges {
 public:
  using R = gpu::RealOf<T>;

  struct Outcome {
    bool moved;
    bool failed;  ///< Two blocks were too close to exchange. The upper one is now marked too.
  };

  BATCHLAS_DEVICE explicit Exchanges(const Window<T>& window) : window_(window), h_(window.h) {}

  /// Whether rows `k` − 1 and `k` are one block.
  BATCHLAS_DEVICE bool joined(int k) const {
    return !gpu::is_complex_v<T> && k > 0 && k < window_.order && gpu::real(h_(k, k - 1)) != 0;
  }

  /// One round among the rows before `end`.
  template <class Group>
  BATCHLAS_DEVICE Outcome round(Group& group, int end) const {
    const int slots = end / 2;
    const int* const marks = window_.marks;
    for (int slot = group.lane(); slot < slots; slot += group.size()) {
      const auto rises = [&](int k) { return k < end && marks[k] != 0 && marks[k - 1] == 0; };
      const int k = rises(2 * slot + 1) ? 2 * slot + 1 : 2 * slot + 2;
      Step<T>& step = window_.steps[slot];
      step.row = -1;
      if (!rises(k)) continue;
      step.upper = joined(k - 1) ? 2 : 1;
      step.lower = joined(k + 1) ? 2 : 1;
      step.row = k - step.upper;
    }
    group.sync();
    int state = 0;
    for (int slot = group.lane(); slot < slots; slot += group.size()) {
      if (window_.steps[slot].row >= 0) state = gpu::max(state, exchange(window_.steps[slot]) ? 1 : 2);
    }
    state = group.max(state);
    if (state != 0) spread(group, slots);
    return {state != 0, state == 2};
  }

  template <class Group>
  BATCHLAS_DEVICE void standardise(Group& group) const {
    if constexpr (!gpu::is_complex_v<T>) {
      const int slots = window_.order / 2;
      for (int slot = group.lane(); slot < slots; slot += group.size())
        window_.steps[slot].row = joined(2 * slot + 1) ? 2 * slot : (joined(2 * slot + 2) ? 2 * slot + 1 : -1);
      group.sync();
      for (int slot = group.lane(); slot < slots; slot += group.size()) {
        Step<T>& step = window_.steps[slot];
        if (step.row < 0) continue;
        const device::StandardBlock<T> block(device::Block2<T>::at(h_, step.row));
        const auto [c, s] = block.rotation;
        if (s == 0) {
          block.put(h_, step.row);
          step.row = -1;
          continue;
        }
        // The reflector differs from the rotation in the sign of one column.
        step.first = device::ShortReflector<T>({c, s, T{}});
        step.upper = step.lower = 1;
        device::Block2<T>{block.a, -block.b, -block.c, block.d}.put(h_, step.row);
      }
      group.sync();
      spread(group, slots);
    }
  }

 private:
  /// Exchanges the blocks themselves, and their marks. Returns false if that would not be stable.
  BATCHLAS_DEVICE bool exchange(Step<T>& step) const {
    const int k = step.row;
    const int lower = step.lower;
    const int order = step.upper + lower;
    bool stable = true;
    if (order == 2) {
      auto block = device::Block2<T>::at(h_, k);
      const T gap = block.d - block.a;
      step.first = device::ShortReflector<T>({block.b, gap, T{}});
      T row[3] = {block.a, block.b, T{}};
      T next[3] = {T{}, block.d, T{}};
      step.first.from_right(row[0], row[1], row[2]);
      step.first.from_right(next[0], next[1], next[2]);
      step.first.from_left(row[1], next[1], next[2]);
      device::Block2<T>{block.d, row[1], T{}, block.a}.put(h_, k);
    } else if constexpr (!gpu::is_complex_v<T>) {
      stable = exchange_pairs(step);
    }
    BATCHLAS_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (i < order) window_.marks[k + i] = i < lower || !stable ? 1 : 0;
    }
    if (!stable) step.row = -1;
    return stable;
  }

  /// The columns of (−X; I) span the lower block's invariant subspace, where A₁₁ X − X A₂₂ = A₁₂.
  BATCHLAS_DEVICE bool exchange_pairs(Step<T>& step) const {
    using namespace device;
    const Square<T> corner = h_.from(step.row, step.row);
    const int upper = step.upper;
    const int lower = step.lower;
    const auto each = [&](const auto& visit) {
      BATCHLAS_UNROLL
      for (int at = 0; at < 16; ++at) {
        if ((at % 4 < 3 && at / 4 < 3) || upper + lower == 4) visit(at % 4, at / 4);
      }
    };
    R d[4][4] = {};
    R largest = 0;
    R of_blocks = 0;
    each([&](int i, int j) {
      d[i][j] = corner(i, j);
      largest = max(largest, abs(d[i][j]));
      of_blocks = max(of_blocks, i < upper && j >= upper ? 0 : abs(d[i][j]));
    });
    // The blocks and their coupling each have their own scale, and so the identity is multiplied by `one`.
    const UnitScale<R> unit(of_blocks);
    const R factor = UnitScale<R>(largest).factor;
    const R one = unit.inverse * factor;
    const auto part = [&](int k, int order, R scale) {
      const R first = corner(k, k) * scale;
      if (order == 1) return Block2<R>{first, 0, 0, first};
      return Block2<R>{first, corner(k, k + 1) * scale, corner(k + 1, k) * scale, corner(k + 1, k + 1) * scale};
    };
    const auto coupling = [&](int i, int j) { return i < upper && j < lower ? -corner(i, upper + j) * factor : 0; };
    Block2<R> x{coupling(0, 0), coupling(0, 1), coupling(1, 0), coupling(1, 1)};
    solve_tiny_sylvester(part(0, upper, unit.factor), part(upper, lower, -unit.factor), x, Constants<R>::epsilon);

    const ShortReflector<R> first(upper == 1 ? Column3<R>{x.a, one, 0} : Column3<R>{x.a, x.c, one});
    Column3<R> next = upper == 1 ? Column3<R>{x.b, 0, one} : Column3<R>{x.b, x.d, 0};
    first.from_left(next.x, next.y, next.z);
    const ShortReflector<R> second(lower == 1 ? Column3<R>{} : Column3<R>{next.y, next.z, upper == 1 ? 0 : one});
    step.first = first;
    step.second = second;
    const R old_first = d[0][0];
    const R old_last = d[2][2];
    BATCHLAS_UNROLL
    for (int k = 0; k < 4; ++k) {
      first.from_left(d[0][k], d[1][k], d[2][k]);
      second.from_left(d[1][k], d[2][k], d[3][k]);
    }
    BATCHLAS_UNROLL
    for (R(&row)[4] : d) {
      first.from_right(row[0], row[1], row[2]);
      second.from_right(row[1], row[2], row[3]);
    }
    R dropped = 0;
    each([&](int i, int j) {
      if (i < lower || j >= lower) return;
      dropped = max(dropped, abs(d[i][j]));
      d[i][j] = 0;
    });
    if (!(dropped <= max(20 * Constants<R>::epsilon * largest, negligible_entry<R>()))) return false;
    d[0][0] = lower == 1 ? old_last : d[0][0];
    d[2][2] = upper == 1 ? old_first : d[2][2];
    each([&](int i, int j) { corner(i, j) = d[i][j]; });
    return true;
  }

  /// Calls `reflect(p, offset, third)` for each reflector of a step.
  template <class Reflect>
  BATCHLAS_DEVICE static void each_reflector(const Step<T>& step, const Reflect& reflect) {
    const int order = step.upper + step.lower;
    BATCHLAS_ROLLED
    for (int offset = 0; offset < step.lower; ++offset)
      reflect(offset == 0 ? step.first : step.second, step.row + offset, offset + 2 < order);
  }

  /// Applies the steps to the rest of the window, and to U. A lane keeps its lines from one reflector to the next.
  template <class Group>
  BATCHLAS_DEVICE void spread(Group& group, int slots) const {
    for (int slot = group.team(); slot < slots; slot += group.teams()) {
      const Step<T>& step = window_.steps[slot];
      if (step.row < 0) continue;
      each_reflector(step, [&](const device::ShortReflector<T> p, int k, bool third) {
        rows_at(group, h_, k, step.row + step.upper + step.lower, window_.order, third).reflect(p);
      });
    }
    group.sync();
    for (int slot = group.team(); slot < slots; slot += group.teams()) {
      const Step<T>& step = window_.steps[slot];
      if (step.row < 0) continue;
      each_reflector(step, [&](const device::ShortReflector<T> p, int k, bool third) {
        columns_at(group, h_, k, 0, step.row, third).reflect(p);
        columns_at(group, window_.u, k, 0, window_.order, third).reflect(p);
      });
    }
    group.sync();
  }

  const Window<T>& window_;
  Square<T> h_;
};

}  // namespace batchlas::ops
