// A Krylov method at any size, in one launch. A crew of blocks takes one item after another, and each block a range of
// its rows. A block keeps its part of the vectors and of A in shared memory as far as that goes, and the rest in
// scratch. The blocks of a crew meet, in global memory, for each sum and for the vector that A multiplies.
#pragma once

#include "batchlas/gpu/groups.hh"
#include "batchlas/gpu/letter.hh"
#include "batchlas/gpu/together.hh"
#include "ops/sparse/cg_bicgstab_gmres/gpu_bundle.hh"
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
  int rows = 0;  ///< Of a block. Its threads take them in rounds, of one bundle each.
  int bundles = 0;
  int room = 0;  ///< As in `RowStrip`, as is `step`.
  int step = 0;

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

  int counts = 0;  ///< For each larger crew: its `Progress`, and the space of more, which holds its letters.
  int64_t crew_bytes = 0;
  gpu::Progress* progress = nullptr;
  char* crew_scratch =
      nullptr;  ///< For each larger crew: the exposed vector, and each block's part of GMRES's products.
  char* block_scratch = nullptr;
};

inline constexpr int most_crew_threads = 512;

template <class T>
class CrewEngine {
 public:
  using Lane = typename Bundled<T>::Type;
  using R = gpu::RealOf<T>;

  BATCHLAS_DEVICE CrewEngine(gpu::Block block, const Krylov& call, const CrewPlan& plan)
      : block_(block),
        call_(call),
        plan_(plan),
        number_(static_cast<int>(block.index()) / plan.size),
        rank_(static_cast<int>(block.index()) % plan.size),
        item_(number_),
        totals_(block),
        crew_(block, plan.size, *progress()),
        near_(block.shared<Lane>(static_cast<int>(plan.near_vectors.offset))),
        far_(at<Lane>(plan.far_vectors)),
        weights_(at<Lane>(plan.weights)),
        seen_(plan.size == 1 ? at<T>(plan.seen) : of_crew()),
        extents_(at<typename Strip::Extent>(plan.extents)),
        values_(at<typename Strip::Piece>(plan.values)),
        places_(at<typename Strip::Places>(plan.places)) {}

  BATCHLAS_DEVICE int64_t item() const { return item_; }
  BATCHLAS_DEVICE void take_next_item() { item_ += plan_.crews; }

  BATCHLAS_DEVICE KrylovMethod method() const { return call_.method; }
  BATCHLAS_DEVICE Lane* vector(int index) const {
    return (index < plan_.near_count ? near_ : far_) + int64_t{index} * plan_.bundles;
  }
  BATCHLAS_DEVICE T* numbers() const { return at<T>(plan_.numbers); }
  BATCHLAS_DEVICE static Lane spread(T number) {
    return bundle_of<T>([&](int /*k*/) { return number; });
  }
  BATCHLAS_DEVICE bool leads() const { return rank_ == 0 && block_.thread() == 0; }
  BATCHLAS_DEVICE Lane weighted(int i, Lane value) const { return call_.jacobi ? value * weights_[i] : value; }
  BATCHLAS_DEVICE bool sweeps() const { return call_.factors.given(); }
  BATCHLAS_DEVICE Lane exposed(int i) const {
    return bundle_of<T>([&](int k) { return seen_[row(i, k)]; });
  }

  BATCHLAS_DEVICE Lane load(const AnyMatrix& operand, int i) const {
    return bundle_of<T>(
        [&](int k) { return row(i, k) < call_.a.rows ? passes::get<T>(operand, {row(i, k), 0, item_}) : T{}; });
  }
  BATCHLAS_DEVICE void store(const AnyMatrix& operand, int i, Lane value) const {
    BATCHLAS_UNROLL
    for (int k = 0; k < rows; ++k) {
      if (row(i, k) < call_.a.rows) passes::put(operand, {row(i, k), 0, item_}, number_in<T>(value, k));
    }
  }

  template <class Body>
  BATCHLAS_DEVICE void each(const Body& body) const {
    int i = block_.thread();
    BATCHLAS_ROLLED
    do body(i);
    while ((i += block_.threads()) < plan_.bundles);
  }

  template <class Body>
  BATCHLAS_DEVICE void together(int count, const Body& body) const {
    BATCHLAS_ROLLED
    for (int k = block_.thread(); k < count; k += block_.threads()) body(k);
    block_.sync();
  }

  /// A block's letters of one turn are replaced two turns later, by when all the others have read them.
  template <int Count, class Combine, class Body>
  BATCHLAS_DEVICE Reals<R, Count> reduce(Combine combine, const Body& body) {
    Reals<gpu::RealOf<Lane>, Count> bundles{};
    each([&](int i) { body(i, bundles); });
    Reals<R, Count> mine;
    BATCHLAS_UNROLL
    for (int c = 0; c < Count; ++c) mine[c] = folded(bundles[c], combine);
    mine = totals_.combined(mine, combine);
    if (plan_.size == 1) return mine;
    auto* const letters =
        reinterpret_cast<gpu::Letter<R>*>(progress() + 1) + ++stamp_ % 2 * BlockTotals<R>::most * plan_.size;
    BATCHLAS_UNROLL
    for (int c = 0; c < Count; ++c) {
      if (block_.thread() == 0) letters[c * plan_.size + rank_].post(mine[c], stamp_);
    }
    mine = {};
    BATCHLAS_ROLLED
    for (int other = block_.thread(); other < plan_.size; other += block_.threads()) {
      const gpu::Letter<R>* from[Count];
      R parts[Count];
      BATCHLAS_UNROLL
      for (int c = 0; c < Count; ++c) from[c] = letters + c * plan_.size + other;
      gpu::receive(from, stamp_, parts);
      BATCHLAS_UNROLL
      for (int c = 0; c < Count; ++c) mine[c] = combine(mine[c], parts[c]);
    }
    return totals_.combined(mine, combine);
  }

  template <class Body>
  BATCHLAS_DEVICE void expose(const Body& body) {
    each([&](int i) {
      const Lane value = body(i);
      BATCHLAS_UNROLL
      for (int k = 0; k < rows; ++k) seen_[row(i, k)] = number_in<T>(value, k);
    });
    crew_.sync();
  }

  template <int Count, class Body>
  BATCHLAS_DEVICE Reals<R, Count> multiply(Lane* out, const Body& body) {
    return reduce<Count>(Adding{}, [&](int i, auto& totals) {
      PlainSum<T> sums[rows];
      strip(i).multiply(extent_of(i), scale_, seen_, sums);
      out[i] = bundle_of<T>([&](int k) { return sums[k].sum; });
      body(i, totals);
    });
  }

  BATCHLAS_DEVICE R subtract_product(Lane* r) {
    return reduce<1>(Adding{}, [&](int i, auto& totals) {
      TwofoldSum<T> sums[rows];
      strip(i).multiply(extent_of(i), scale_, seen_, sums);
      const Lane side = r[i];
      r[i] = bundle_of<T>([&](int k) {
        totals[0].each[k] += sums[k].size * sums[k].size;
        return sums[k].taken_from(number_in<T>(side, k));
      });
    })[0];
  }

  BATCHLAS_DEVICE R prepare() {
    const R largest = reduce<1>(TakingLarger{}, [&](int i, auto& most) {
      RowSurvey<T> surveys[rows];
      const auto extent = strip(i).copy(surveys);
      if (i % 32 == 0) extent_of(i) = extent;
      const Lane diagonals = bundle_of<T>([&](int k) {
        most[0].each[k] = gpu::max(most[0].each[k], surveys[k].largest);
        return surveys[k].diagonal;
      });
      if (call_.jacobi) weights_[i] = diagonals;
    })[0];
    scale_ = device::UnitScale<R>(largest).factor;
    each([&](int i) {
      const Lane found = call_.jacobi ? weights_[i] : Lane{};
      T diagonals[rows];
      BATCHLAS_UNROLL
      for (int k = 0; k < rows; ++k) diagonals[k] = number_in<T>(found, k);
      strip(i).rescale(extent_of(i), scale_, diagonals);
      if (call_.jacobi) weights_[i] = bundle_of<T>([&](int k) { return diagonals[k]; });
    });
    return largest;
  }

  /// The whole crew shares a level that has several rows for each thread of a block. Its first block takes the others.
  BATCHLAS_DEVICE void sweep() {
    if (!sweeps()) return;
    T* const x = seen_;
    const auto entry = [x](int32_t column) { return x[column]; };
    const auto n = static_cast<int32_t>(call_.a.rows);
    const int threads = block_.threads();
    bool alone = false;
    BATCHLAS_ROLLED
    for (int half = 0; half < 2; ++half) {
      LevelSweep<T> levels(call_.factors, item_, half == 0, scale_);
      for (int32_t first = 0, stop = 0; first < n; first = stop) {
        stop = levels.seek(first);
        const bool wide = plan_.size > 1 && stop - first > threads;
        if (wide && alone) crew_.sync();
        alone = !wide;
        if (alone) stop = gpu::min(first + threads, n);
        BATCHLAS_ROLLED
        for (int32_t own = first + rank_ * threads; own < stop; own += plan_.size * threads) {
          levels.take(gpu::WholeBlock(block_), own, gpu::min(own + threads, stop), entry, entry,
                      [x](int32_t row, T value) { x[row] = value; });
        }
        if (wide) crew_.sync();
      }
    }
    if (alone && plan_.size > 1) crew_.sync();
  }

  BATCHLAS_DEVICE void project(int count, const Lane* w, T* dots) {
    constexpr int at_once = 4;
    const auto team = block_.team<32>();
    const int teams = block_.threads() / 32;
    T* const parts = at<T>(plan_.dots);
    BATCHLAS_ROLLED
    for (int first = 0; first < count; first += at_once) {
      T sums[at_once] = {};
      const Lane* basis[at_once];
      BATCHLAS_UNROLL
      for (int c = 0; c < at_once; ++c) basis[c] = vector(1 + gpu::min(first + c, count - 1));
      each([&](int i) {
        const Lane own = w[i];
        BATCHLAS_UNROLL
        for (int c = 0; c < at_once; ++c) {
          const Lane other = basis[c][i];
          BATCHLAS_UNROLL
          for (int k = 0; k < rows; ++k)
            sums[c] = gpu::add_product(sums[c], gpu::conj(number_in<T>(other, k)), number_in<T>(own, k));
        }
      });
      const T sum = reduce_scatter(team, sums, Adding{});
      const int k = first + team.lane() / (32 / at_once);
      if (team.lane() % (32 / at_once) == 0 && k < count) parts[int64_t{k} * teams + team.index()] = sum;
    }
    block_.sync();
    if (plan_.size == 1) return add_up(parts, teams, count, dots, 1);
    T* const of_blocks = of_crew() + int64_t{plan_.size} * plan_.rows;
    add_up(parts, teams, count, of_blocks + rank_, plan_.size);
    crew_.sync();
    add_up(of_blocks, plan_.size, count, dots, 1);
  }

 private:
  static constexpr int rows = Bundled<T>::count;
  using Strip = RowStrip<T, int32_t, rows>;

  template <class U>
  BATCHLAS_DEVICE U* at(const Lodging& lodging) const {
    char* const base =
        lodging.on_chip ? block_.shared<char>() : plan_.block_scratch + block_.index() * plan_.block_bytes;
    return reinterpret_cast<U*>(base + lodging.offset);
  }
  BATCHLAS_DEVICE gpu::Progress* progress() const { return plan_.progress + int64_t{number_} * plan_.counts; }
  BATCHLAS_DEVICE T* of_crew() const { return reinterpret_cast<T*>(plan_.crew_scratch + number_ * plan_.crew_bytes); }
  BATCHLAS_DEVICE int32_t row(int i, int k) const {
    return rank_ * plan_.rows + (i - block_.thread()) * rows + block_.thread() + k * block_.threads();
  }

  BATCHLAS_DEVICE typename Strip::Extent& extent_of(int i) const { return extents_[static_cast<unsigned>(i) / 32]; }

  /// On chip a round has a spare place for each team, which covers its odd step.
  BATCHLAS_DEVICE Strip strip(int i) const {
    const auto before = static_cast<uint32_t>(i - block_.thread());
    const int64_t first = int64_t{before + (plan_.values.on_chip ? before / 32 : 0)} * plan_.room + block_.thread();
    return {block_,          {call_.a, item_}, row(i, 0),  call_.a.rows,
            values_ + first, places_ + first,  plan_.step, plan_.room};
  }

  /// Stores the sum of each of `count` runs of `length` numbers, `step` apart. Eight lanes share a run.
  BATCHLAS_DEVICE void add_up(const T* runs, int length, int count, T* sums, int step) const {
    const auto team = block_.team<8>();
    BATCHLAS_ROLLED
    for (int k = team.index(); team.any_in_subgroup(k < count); k += block_.threads() / 8) {
      T sum{};
      if (k < count) {
        BATCHLAS_UNROLL_BY(4)
        for (int part = team.lane(); part < length; part += 8) sum = sum + runs[int64_t{k} * length + part];
      }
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
  Lane* near_;
  Lane* far_;
  Lane* weights_;
  T* seen_;
  typename Strip::Extent* extents_;
  typename Strip::Piece* values_;
  typename Strip::Places* places_;
  R scale_ = 1;
  uint32_t stamp_ = 0;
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
