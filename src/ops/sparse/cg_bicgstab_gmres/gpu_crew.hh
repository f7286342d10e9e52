// A Krylov method at any size, in one launch. A crew of blocks takes one item after another, and each block a range of
// its rows. A block keeps its part of the vectors and of A in shared memory as far as that goes, and the rest in
// scratch. The blocks of a crew meet, in global memory, for each sum and for the vector that A multiplies.
#pragma once

#include "batchlas/gpu/together.hh"
#include "ops/sparse/cg_bicgstab_gmres/gpu_rows.hh"
#include "ops/sparse/iluk_apply/kernel_levels.hh"

namespace batchlas::ops {

/// The first byte of an array in a block's shared memory, or in its scratch.
struct Lodging {
  bool on_chip = false;
  int64_t offset = 0;
};

/// Who takes what, and where it lies.
struct CrewPlan {
  int64_t crews = 0;
  int size = 1;  ///< The blocks of a crew.
  int threads = 0;
  int rows = 0;  ///< Of a block, and a multiple of its threads.
  int room = 0;  ///< As in `RowStrip`.

  Lodging extents;
  Lodging numbers;
  Lodging dots;  ///< Each team's part of GMRES's products.
  Lodging seen;  ///< The exposed vector, in a crew of one.
  Lodging weights;
  Lodging values;
  Lodging places;
  Lodging near_vectors;  ///< The first `near_count` vectors, which are on chip.
  Lodging far_vectors;
  int near_count = 0;
  int64_t shared_bytes = 0;
  int64_t block_bytes = 0;

  int64_t slots = 0;  ///< How many numbers a block can pass to the others at once.
  int64_t crew_bytes = 0;
  gpu::Progress* progress = nullptr;
  char* crew_scratch = nullptr;  ///< For each larger crew, the exposed vector and two turns of every block's slots.
  char* block_scratch = nullptr;
};

inline constexpr int most_crew_threads = 512;

template <class T>
class CrewEngine {
 public:
  using Lane = T;
  using R = gpu::RealOf<T>;
  using Strip = RowStrip<T, int32_t, 1>;

  BATCHLAS_DEVICE CrewEngine(gpu::Block block, const Krylov& call, const CrewPlan& plan)
      : block_(block),
        call_(call),
        plan_(plan),
        number_(static_cast<int>(block.index()) / plan.size),
        rank_(static_cast<int>(block.index()) % plan.size),
        item_(number_),
        totals_(block),
        crew_(block, plan.size, plan.progress[plan.size == 1 ? 0 : number_]) {}

  BATCHLAS_DEVICE int64_t item() const { return item_; }
  BATCHLAS_DEVICE void take_next_item() { item_ += plan_.crews; }

  BATCHLAS_DEVICE KrylovMethod method() const { return call_.method; }
  BATCHLAS_DEVICE T* vector(int index) const {
    return (index < plan_.near_count ? block_.shared<T>(static_cast<int>(plan_.near_vectors.offset))
                                     : scratch<T>(plan_.far_vectors.offset)) +
           int64_t{index} * plan_.rows;
  }
  BATCHLAS_DEVICE T* numbers() const { return at<T>(plan_.numbers); }
  BATCHLAS_DEVICE static T spread(T number) { return number; }
  BATCHLAS_DEVICE bool leads() const { return rank_ == 0 && block_.thread() == 0; }
  BATCHLAS_DEVICE T weighted(int i, T value) const { return call_.jacobi ? value * at<T>(plan_.weights)[i] : value; }
  BATCHLAS_DEVICE bool sweeps() const { return call_.factors.given(); }
  BATCHLAS_DEVICE T exposed(int i) const { return seen()[row(i)]; }

  BATCHLAS_DEVICE T load(const AnyMatrix& operand, int i) const {
    return row(i) < call_.a.rows ? passes::get<T>(operand, {row(i), 0, item_}) : T{};
  }
  BATCHLAS_DEVICE void store(const AnyMatrix& operand, int i, T value) const {
    if (row(i) < call_.a.rows) passes::put(operand, {row(i), 0, item_}, value);
  }

  template <class Body>
  BATCHLAS_DEVICE void each(const Body& body) const {
    BATCHLAS_ROLLED
    for (int i = block_.thread(); i < plan_.rows; i += block_.threads()) body(i);
  }

  template <class Body>
  BATCHLAS_DEVICE void together(int count, const Body& body) const {
    BATCHLAS_ROLLED
    for (int k = block_.thread(); k < count; k += block_.threads()) body(k);
    block_.sync();
  }

  template <int Count, class Combine, class Body>
  BATCHLAS_DEVICE Reals<R, Count> reduce(Combine combine, const Body& body) {
    Reals<R, Count> mine{};
    each([&](int i) { body(i, mine); });
    mine = totals_.combined(mine, combine);
    if (plan_.size == 1) return mine;
    R* const slots = reinterpret_cast<R*>(next_slots());
    BATCHLAS_UNROLL
    for (int c = 0; c < Count; ++c) {
      if (block_.thread() == 0) slots[c * plan_.size + rank_] = mine[c];
    }
    crew_.sync();
    mine = {};
    BATCHLAS_ROLLED
    for (int other = block_.thread(); other < plan_.size; other += block_.threads()) {
      BATCHLAS_UNROLL
      for (int c = 0; c < Count; ++c) mine[c] = combine(mine[c], slots[c * plan_.size + other]);
    }
    return totals_.combined(mine, combine);
  }

  template <class Body>
  BATCHLAS_DEVICE void expose(const Body& body) {
    T* const mine = seen() + row(0);
    each([&](int i) { mine[i] = body(i); });
    crew_.sync();
  }

  template <int Count, class Body>
  BATCHLAS_DEVICE Reals<R, Count> multiply(T* out, const Body& body) {
    return reduce<Count>(Adding{}, [&](int i, Reals<R, Count>& totals) {
      out[i] = row_times_exposed<PlainSum<T>>(i).sum;
      body(i, totals);
    });
  }

  BATCHLAS_DEVICE R subtract_product(T* r) {
    return reduce<1>(Adding{}, [&](int i, Reals<R, 1>& totals) {
      const auto sum = row_times_exposed<TwofoldSum<T>>(i);
      r[i] = sum.taken_from(r[i]);
      totals[0] += sum.size * sum.size;
    })[0];
  }

  BATCHLAS_DEVICE R prepare() {
    T* const weights = at<T>(plan_.weights);
    const R largest = reduce<1>(TakingLarger{}, [&](int i, Reals<R, 1>& most) {
      RowSurvey<T> survey[1];
      const auto extent = strip(i).copy(survey);
      if (i % 32 == 0) extent_of(i) = extent;
      if (call_.jacobi) weights[i] = survey[0].diagonal;
      most[0] = gpu::max(most[0], survey[0].largest);
    })[0];
    scale_ = device::UnitScale<R>(largest).factor;
    each([&](int i) {
      strip(i).rescale(extent_of(i), scale_);
      if (call_.jacobi) weights[i] = jacobi_weight(weights[i] * scale_);
    });
    return largest;
  }

  /// The whole crew shares a level that has more rows than a block has threads. Its first block takes the others.
  BATCHLAS_DEVICE void sweep() {
    if (!sweeps()) return;
    const IluRows<T> rows(call_.factors, item_);
    const AnyMatrix& schedule = call_.factors.schedule;
    T* const x = seen();
    const auto entry = [x](int32_t column) { return x[column]; };
    bool alone = false;
    BATCHLAS_ROLLED
    for (int column = ForwardOrder; column < ScheduleColumns; column += BackwardOrder - ForwardOrder) {
      const int32_t* const order = rows.diagonals + column * schedule.ld;
      const int32_t* ends = order + schedule.ld;
      for (int32_t first = 0, end = 0; first < call_.a.rows; first = end) {
        end = *ends++;
        const bool wide = plan_.size > 1 && end - first > block_.threads();
        if (wide && alone) crew_.sync();
        alone = !wide;
        if (alone && rank_ != 0) continue;
        const int64_t step = int64_t{block_.threads()} * (wide ? plan_.size : 1);
        for (int64_t task = int64_t{first} + rank_ * block_.threads() + block_.thread(); task < end; task += step) {
          const int32_t own = order[task];
          x[own] =
              column == ForwardOrder ? rows.forward(own, x[own], entry) : rows.backward(own, x[own], entry, scale_);
        }
        wide ? crew_.sync() : block_.sync();
      }
    }
    if (alone && plan_.size > 1) crew_.sync();
  }

  BATCHLAS_DEVICE void project(int count, const T* w, T* dots) {
    constexpr int at_once = 4;
    const auto team = block_.team<32>();
    const int teams = block_.threads() / 32;
    T* const parts = at<T>(plan_.dots);
    BATCHLAS_ROLLED
    for (int first = 0; first < count; first += at_once) {
      T sums[at_once] = {};
      const T* basis[at_once];
      BATCHLAS_UNROLL
      for (int c = 0; c < at_once; ++c) basis[c] = vector(1 + gpu::min(first + c, count - 1));
      each([&](int i) {
        const T own = w[i];
        BATCHLAS_UNROLL
        for (int c = 0; c < at_once; ++c) sums[c] = gpu::add_product(sums[c], gpu::conj(basis[c][i]), own);
      });
      const T sum = reduce_scatter(team, sums, Adding{});
      const int k = first + team.lane() / (32 / at_once);
      if (team.lane() % (32 / at_once) == 0 && k < count) parts[int64_t{k} * teams + team.index()] = sum;
    }
    block_.sync();
    if (plan_.size == 1) return add_up(parts, teams, count, dots, 1);
    T* const slots = next_slots();
    add_up(parts, teams, count, slots + rank_, plan_.size);
    crew_.sync();
    add_up(slots, plan_.size, count, dots, 1);
  }

 private:
  template <class U>
  BATCHLAS_DEVICE U* scratch(int64_t offset) const {
    return reinterpret_cast<U*>(plan_.block_scratch + block_.index() * plan_.block_bytes + offset);
  }
  template <class U>
  BATCHLAS_DEVICE U* at(const Lodging& lodging) const {
    return lodging.on_chip ? block_.shared<U>(static_cast<int>(lodging.offset)) : scratch<U>(lodging.offset);
  }
  BATCHLAS_DEVICE T* of_crew() const { return reinterpret_cast<T*>(plan_.crew_scratch + number_ * plan_.crew_bytes); }
  BATCHLAS_DEVICE T* seen() const { return plan_.size == 1 ? at<T>(plan_.seen) : of_crew(); }
  BATCHLAS_DEVICE int64_t row(int i) const { return int64_t{rank_} * plan_.rows + i; }

  /// A block may fill its slots of one turn while another still reads those of the turn before.
  BATCHLAS_DEVICE T* next_slots() {
    odd_turn_ = !odd_turn_;
    return of_crew() + plan_.size * (plan_.rows + (odd_turn_ ? plan_.slots : 0));
  }

  BATCHLAS_DEVICE typename Strip::Extent& extent_of(int i) const {
    return at<typename Strip::Extent>(plan_.extents)[i / 32];
  }

  BATCHLAS_DEVICE Strip strip(int i) const {
    const int64_t first = int64_t{i - block_.thread()} * plan_.room + block_.thread();
    return {block_,
            {call_.a, item_},
            row(i),
            call_.a.rows,
            at<typename Strip::Piece>(plan_.values) + first,
            at<typename Strip::Places>(plan_.places) + first,
            plan_.room};
  }

  template <class Sum>
  BATCHLAS_DEVICE Sum row_times_exposed(int i) const {
    Sum sum[1];
    strip(i).multiply(extent_of(i), scale_, seen(), sum);
    return sum[0];
  }

  /// Stores the sum of each of `count` runs of `length` numbers, `step` apart. Eight lanes share a run.
  BATCHLAS_DEVICE void add_up(const T* runs, int length, int count, T* sums, int step) const {
    const auto team = block_.team<8>();
    BATCHLAS_ROLLED
    for (int k = team.index(); team.any_in_subgroup(k < count); k += block_.threads() / 8) {
      T sum{};
      BATCHLAS_UNROLL_BY(4)
      for (int part = team.lane(); k < count && part < length; part += 8) sum = sum + runs[int64_t{k} * length + part];
      sum = team.sum(sum);
      if (k < count && team.lane() == 0) sums[int64_t{k} * step] = sum;
    }
    block_.sync();
  }

  gpu::Block block_;
  const Krylov& call_;
  const CrewPlan& plan_;
  int number_;
  int rank_;
  int64_t item_;
  BlockTotals<R> totals_;
  gpu::Crew crew_;
  R scale_ = 1;
  bool odd_turn_ = false;
};

template <class T>
struct CrewKernel {
  static constexpr int max_threads = most_crew_threads;
  static constexpr int max_registers = 65536 / max_threads;

  Krylov call;
  CrewPlan plan;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    for (CrewEngine<T> engine(block, call, plan); engine.item() < call.x.batch; engine.take_next_item())
      Refinement<T, CrewEngine<T>>(engine, call).solve(engine.item());
  }
};

}  // namespace batchlas::ops
