// A thread takes an item, whose vectors are arrays of packs. A large item is cut into runs of rows, which spare threads
// may take. The cuts depend on its order alone, and so the bits do too.
//
// Where a pack's rows have their entries on a few diagonals, as in a stencil or a band, those are copied as packs, and
// the product needs no gathering.
#include "ops/sparse/cg_bicgstab_gmres/kernel_solve.hh"
#include "ops/sparse/iluk_apply/kernel_levels.hh"
#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using ops::Reals;

/// The sizes of an item's arrays, in packs.
template <class P>
struct Room {
  using T = ScalarOf<P>;
  static constexpr int width = width_of<P>;
  static constexpr int most_diagonals = 64;
  static constexpr int64_t run = 2048 / width;

  int64_t packs;
  int64_t stride;  ///< From one vector to the next. It is odd, so that they do not share sets of the cache.
  int64_t runs;
  int64_t slots;  ///< The numbers that a run may add to a sum.
  int64_t numbers;
  int64_t diagonals;  ///< The most that are copied for a pack of rows.
  int64_t total;

  explicit Room(const ops::Krylov& call)
      : packs((call.a.rows + width - 1) / width),
        stride((packs + 2) | 1),
        runs(max<int64_t>((packs + run - 1) / run, 1)),
        slots(max(call.restart, 4)),
        numbers((call.numbers() + runs * slots) / width + 1),
        diagonals(min<int64_t>(2 * call.a.values.rows / max<int64_t>(call.a.rows, 1) + 1, most_diagonals)),
        total((call.vectors() + 2) * stride + numbers + packs * diagonals + packs * (diagonals + 1) / width + 1) {}
};

template <class P>
class PackEngine {
 public:
  using Lane = P;
  using T = ScalarOf<P>;
  using R = ElementOf<P>;

  PackEngine(const ops::Krylov& call, int64_t item, void* scratch)
      : call_(call),
        item_(item),
        a_(call.a, item),
        room_(call),
        weights_(static_cast<P*>(scratch)),
        seen_(reinterpret_cast<T*>(weights_ + room_.stride + 1)),
        slots_(reinterpret_cast<T*>(vector(call.vectors()))),
        diagonals_(vector(call.vectors()) + room_.numbers),
        shifts_(reinterpret_cast<int32_t*>(diagonals_ + room_.packs * room_.diagonals)) {
    store_run(seen_ - width, P{});
    store_run(seen_ + room_.packs * width, P{});
  }

  ops::KrylovMethod method() const { return call_.method; }
  P* vector(int64_t index) const { return weights_ + (2 + index) * room_.stride; }
  T* numbers() const { return slots_ + room_.runs * room_.slots; }
  static P spread(T number) { return in_every_lane<P>(number); }
  static bool leads() { return true; }
  P weighted(int64_t i, P value) const { return call_.jacobi ? value * weights_[i] : value; }
  bool sweeps() const { return call_.factors.given(); }
  P exposed(int64_t i) const { return load_run<P>(seen_ + i * width, 1, width); }

  __attribute__((noinline)) P load(const AnyMatrix& operand, int64_t i) const {
    return load_run<P>(gpu::address<T>(operand, {i * width, 0, item_}), operand.inc, call_.a.rows - i * width);
  }
  __attribute__((noinline)) void store(const AnyMatrix& operand, int64_t i, P value) const {
    T* const first = gpu::address<T>(operand, {i * width, 0, item_});
    const int64_t count = min<int64_t>(call_.a.rows - i * width, width);
    if (operand.inc == 1 && count == width) return store_run(first, value);
    for (int lane = 0; lane < count; ++lane) gpu::store(first + lane * operand.inc, in_lane(value, lane));
  }

  void each(const auto& body) const {
    each_run(0, [&](int64_t /*run*/, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) body(i);
    });
  }

  static void together(int count, const auto& body) {
    for (int k = 0; k < count; ++k) body(k);
  }

  template <int Count>
  Reals<R, Count> reduce(auto combine, const auto& body) const {
    return reduce_runs<Count>(combine, 0, [](int64_t /*begin*/, int64_t /*end*/) {}, body);
  }

  void expose(const auto& body) const {
    each([&](int64_t i) { store_run(seen_ + i * width, body(i)); });
  }

  template <int Count>
  Reals<R, Count> multiply(P* out, const auto& body) const {
    return reduce_runs<Count>(
        ops::Adding{}, 2, [&](int64_t begin, int64_t end) { multiply_rows(out, begin, end); }, body);
  }

  __attribute__((noinline)) R subtract_product(P* r) const {
    return reduce_runs<1>(
        ops::Adding{}, 6, [](int64_t /*begin*/, int64_t /*end*/) {},
        [&](int64_t i, auto& totals) {
          T rows[width];
          Vector<R> sizes{};
          store_run(rows, r[i]);
          for (int lane = 0; lane < rows_in(i); ++lane) {
            const auto sum = row_times_exposed(i * width + lane);
            rows[lane] = sum.taken_from(rows[lane]);
            sizes[lane] = sum.size;
          }
          r[i] = load_run<P>(rows, 1, width);
          totals[0] = totals[0] + Pack<R>(sizes * sizes);
        })[0];
  }

  __attribute__((noinline)) R prepare() {
    const R largest = reduce_runs<1>(
        ops::TakingLarger{}, 2, [](int64_t /*begin*/, int64_t /*end*/) {},
        [&](int64_t i, auto& most) {
          const int32_t end = a_.offsets[i * width + rows_in(i)];
          for (int64_t k = a_.offsets[i * width]; k < end; k += width)
            most[0] = max(most[0], ops::size_or_infinity(load_run<P>(a_.values + k * a_.inc, a_.inc, end - k)));
        })[0];
    scale_ = UnitScale<R>(largest).factor;
    each_run(4, [&](int64_t /*run*/, int64_t begin, int64_t end) {
      P* diagonals = diagonals_ + begin * room_.diagonals;
      int32_t* shifts = shifts_ + begin * (room_.diagonals + 1);
      for (int64_t i = begin; i < end; ++i) {
        const int count = *shifts = copy_diagonals(i, diagonals, shifts + 1);
        diagonals += count;
        shifts += 1 + count;
        if (call_.jacobi) weights_[i] = jacobi_weights(i);
      }
    });
    return largest;
  }

  /// The rows are taken in their own order, which the cache likes better than that of the levels.
  __attribute__((noinline)) void sweep() const {
    if (!sweeps()) return;
    const ops::IluTriangle<T> lower(call_.factors, item_, true);
    const ops::IluTriangle<T> upper(call_.factors, item_, false, scale_);
    const auto entry = [x = seen_](int32_t column) { return x[column]; };
    const auto n = static_cast<int32_t>(call_.a.rows);
    for (int32_t row = 0; row < n; ++row) seen_[row] = lower.solved(row, seen_[row], entry);
    for (int32_t row = n - 1; row >= 0; --row) seen_[row] = upper.solved(row, seen_[row], entry);
  }

  __attribute__((noinline)) void project(int count, const P* w, T* dots) const {
    constexpr int at_once = 4;
    each_run(count / 8, [&](int64_t run, int64_t begin, int64_t end) {
      for (int first = 0; first < count; first += at_once) {
        P sums[at_once] = {};
        for (int64_t i = begin; i < end; ++i) {
          BATCHLAS_STRAIGHT
          for (int c = 0; c < at_once; ++c)
            sums[c] = add_product(sums[c], conj(vector(1 + min(first + c, count - 1))[i]), w[i]);
        }
        for (int c = 0; c < min(at_once, count - first); ++c)
          slots_[run * room_.slots + first + c] = sum_of_lanes(sums[c]);
      }
    });
    for (int k = 0; k < count; ++k) {
      dots[k] = slots_[k];
      for (int64_t run = 1; run < room_.runs; ++run) dots[k] = dots[k] + slots_[run * room_.slots + k];
    }
  }

 private:
  static constexpr int width = width_of<P>;
  using RunBody = void(const void* closure, int64_t run, int64_t begin, int64_t end);

  int rows_in(int64_t i) const { return static_cast<int>(min<int64_t>(call_.a.rows - i * width, width)); }

  /// Calls `body(run, begin, end)` with each run's packs. It takes about `effort` cycles for each entry of A.
  template <class Body>
  void each_run(int64_t effort, const Body& body) const {
    RunBody* const call = [](const void* closure, int64_t run, int64_t begin, int64_t end) __attribute__((flatten)) {
      const Body own = *static_cast<const Body*>(closure);
      own(run, begin, end);
    };
    share_runs(effort, call, &body);
  }

  __attribute__((noinline, noclone)) void share_runs(int64_t effort, RunBody* body, const void* closure) const {
    if (room_.runs == 1) return body(closure, 0, 0, room_.packs);
    const Loop loop{room_.runs, 8 * Room<P>::run + effort * call_.a.values.rows / room_.runs, 0};
    for_each_range(loop, [&](int64_t first, int64_t last, void* /*scratch*/) {
      for (int64_t run = first; run < last; ++run)
        body(closure, run, run * Room<P>::run, min((run + 1) * Room<P>::run, room_.packs));
    });
  }

  /// `before(begin, end)` comes first in each run.
  template <int Count>
  Reals<R, Count> reduce_runs(auto combine, int64_t effort, const auto& before, const auto& body) const {
    R* const slots = reinterpret_cast<R*>(slots_);
    each_run(effort, [&](int64_t run, int64_t begin, int64_t end) {
      before(begin, end);
      Reals<Pack<R>, Count> totals{};
      for (int64_t i = begin; i < end; ++i) body(i, totals);
      for (int c = 0; c < Count; ++c) slots[run * Count + c] = of_lanes(totals[c], combine);
    });
    Reals<R, Count> all{};
    for (int64_t run = 0; run < room_.runs; ++run) {
      for (int c = 0; c < Count; ++c) all[c] = combine(all[c], slots[run * Count + c]);
    }
    return all;
  }

  static R of_lanes(Pack<R> pack, ops::Adding /*combine*/) { return sum_of_lanes(pack); }
  static R of_lanes(Pack<R> pack, ops::TakingLarger /*combine*/) {
    R most = 0;
    for (int lane = 0; lane < width; ++lane) most = max<R>(most, pack.lanes[lane]);
    return most;
  }

  ops::TwofoldSum<T> row_times_exposed(int64_t row) const {
    ops::TwofoldSum<T> sum;
    for (int64_t k = a_.offsets[row], end = a_.offsets[row + 1]; k < end; ++k)
      sum.add(gpu::load(a_.values + k * a_.inc) * scale_, seen_[a_.columns[k]]);
    return sum;
  }

  /// Returns how many diagonals a pack of rows has, or 0 if they are too many. A shift is a column less its row.
  int copy_diagonals(int64_t i, P* diagonals, int32_t* shifts) const {
    T entries[Room<P>::most_diagonals][width];
    int count = 0;
    for (int lane = 0; lane < rows_in(i); ++lane) {
      const auto row = static_cast<int32_t>(i * width + lane);
      // A row's shifts mostly come in the order of those before it.
      for (int32_t k = a_.offsets[row], end = a_.offsets[row + 1], at = 0; k < end; ++k, ++at) {
        const int32_t shift = a_.columns[k] - row;
        if (at >= count || shifts[at] != shift) {
          for (at = 0; at < count && shifts[at] != shift;) ++at;
          if (at == room_.diagonals) return 0;
          if (at == count) {
            shifts[count++] = shift;
            store_run(entries[at], P{});
          }
        }
        entries[at][lane] = entries[at][lane] + a_.value(k) * scale_;
      }
    }
    for (int at = 0; at < count; ++at) diagonals[at] = load_run<P>(entries[at], 1, width);
    return count;
  }

  __attribute__((noinline)) void multiply_rows(P* out, int64_t begin, int64_t end) const {
    const PackEngine engine = *this;
    const P* diagonals = diagonals_ + begin * room_.diagonals;
    const int32_t* shifts = shifts_ + begin * (room_.diagonals + 1);
    for (int64_t i = begin; i < end; ++i) {
      const int count = *shifts++;
      if (count == 0) {
        engine.gather_rows(out + i, i);
        continue;
      }
      P sum{};
      for (const int32_t* const last = shifts + count; shifts < last;)
        sum = add_product(sum, *diagonals++, load_run<P>(engine.seen_ + i * width + *shifts++, 1, width));
      out[i] = sum;
    }
  }

  /// A complex pack is first written as consecutive entries.
  BATCHLAS_INLINE void gather_rows(P* out, int64_t i) const {
    T* const sums = reinterpret_cast<T*>(out);
    const int rows = rows_in(i);
    const int32_t* const offsets = a_.offsets + i * width;
    const T* value = a_.values + offsets[0] * a_.inc;
    const int32_t* column = a_.columns + offsets[0];
    const auto term = [&](T sum, int k) {
      return add_product(sum, gpu::load(value + k * a_.inc) * scale_, seen_[column[k]]);
    };
    *out = P{};
    for (int lane = 0; lane < rows; ++lane) {
      T even{};
      T odd{};
      const int32_t* const end = a_.columns + offsets[lane + 1];
      for (; end - column >= 4; column += 4, value += 4 * a_.inc) {
        even = term(term(even, 0), 2);
        odd = term(term(odd, 1), 3);
      }
      for (; column < end; ++column, value += a_.inc) even = term(even, 0);
      write(sums + lane, even + odd);
    }
    if constexpr (is_complex_v<P>) *out = load_run<P>(sums, 1, width);
  }

  P jacobi_weights(int64_t i) const {
    T weights[width] = {};
    for (int lane = 0; lane < rows_in(i); ++lane) {
      const int64_t row = i * width + lane;
      T diagonal{};
      for (int32_t k = a_.offsets[row]; k < a_.offsets[row + 1]; ++k) {
        if (a_.columns[k] == row) diagonal = diagonal + a_.value(k);
      }
      weights[lane] = ops::jacobi_weight(diagonal * scale_);
    }
    return load_run<P>(weights, 1, width);
  }

  const ops::Krylov& call_;
  int64_t item_;
  ops::SparseItem<T> a_;
  Room<P> room_;
  P* weights_;
  T* seen_;  ///< With a pack of zeros on each side, for the diagonals that run off its ends.
  T* slots_;
  P* diagonals_;
  int32_t* shifts_;  ///< For each pack of rows, the count of its diagonals and then their shifts.
  R scale_ = 1;
};

template <class P>
void solve(const ops::Krylov& call) {
  const Loop loop{call.x.batch, min<int64_t>(call.a.rows, 30) * (2 * call.a.values.rows + 200) + 500,
                  Room<P>(call).total * sizeof(P)};
  for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
    for (int64_t item = begin; item < end; ++item) {
      PackEngine<P> engine(call, item, scratch);
      ops::Refinement<ScalarOf<P>, PackEngine<P>>(engine, call).solve(item);
    }
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::krylov_packs<batchlas::simd::Isa::BATCHLAS_ISA>(const Krylov& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { solve<P>(call); });
}
