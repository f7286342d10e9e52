// A team or a block keeps an item's triangle in shared memory, with two rows for each thread, and updates the whole
// trailing matrix at each step. A column that the search looks at is then ready to be read. Each right-hand side is
// solved for by a part of one warp.
#include <type_traits>

#include "device/packed_triangle.hh"
#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/gpu_solve.hh"

namespace batchlas::ops {
namespace {

using namespace ldl;

template <class T, class Group>
class Factorisation {
 public:
  using R = RealOf<T>;
  using Rows = TriangleRows<T>;
  using Entry = std::conditional_t<sizeof(R) == 4, RoughCandidate, Candidate>;
  /// The quads of a row that are updated at a time.
  static constexpr int quads = Group::is_whole_block && sizeof(T) < 16 ? 2 : 1;

  /// `weights` has room for two columns of whole quads.
  BATCHLAS_DEVICE Factorisation(Group& group, const Item<T>& item, const Rows& a, T* weights)
      : group_(group),
        a_(a),
        weights_(gpu::as_shared_base(weights)),
        n_(item.n),
        hermitian_(item.call.hermitian),
        bounded_(item.call.bounded) {}

  BATCHLAS_DEVICE Tally<int> run(Step* steps) {
    Tally<int> tally;
    BATCHLAS_ROLLED
    for (int k = 0; group_.any(k < n_);) {
      const bool live = k < n_;
      const int top = live ? k : 0;
      const PivotWalk<R, int> walk = search(k, top);
      a_.exchange(k, walk.first, k, hermitian_);
      group_.sync();
      if (group_.any(walk.pair())) {
        a_.exchange(k + 1, walk.pair() ? walk.second : 0, k, hermitian_);
        group_.sync();
      }
      const int last = walk.pair() ? k + 1 : top;
      const T* const line = a_.line(last);
      const PivotInverse<T> inverse(walk.pair(), a_(top, top), line[top], line[last], hermitian_, R(0));
      tally.see(live, k, walk.pair(), inverse);
      if (group_.lane() == 0 && live) {
        steps[last] = Step::of(walk.second, Step::Second);
        steps[k] = Step::of(walk.first, walk.pair() ? Step::First : Step::Single);
      }
      eliminate(inverse, k, live ? last : k, walk.pair());
      k = live ? last + 1 : k;
    }
    return tally;
  }

 private:
  /// The largest entry of column `col` from row k on, and the size of its diagonal entry.
  BATCHLAS_DEVICE Entry look_at(int k, int col, R& diagonal) {
    T* const line = a_.base_of(col);
    diagonal = size1(on_diagonal(line[col], hermitian_));
    Entry own;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows::count; ++r) {
      const Entry entry = Entry::of(size1(*a_.either(r, col, line)), a_.rows[r]);
      if ((a_.rows[r] >= k) & (a_.rows[r] != col)) own.key = max(own.key, entry.key);
    }
    return group_.best(own);
  }

  BATCHLAS_DEVICE PivotWalk<R, int> search(int k, int top) {
    R diagonal;
    Entry largest = look_at(k, top, diagonal);
    PivotWalk<R, int> walk(top, diagonal, largest.template size<R>(), largest.index());
    const auto go_on = [&](bool bounded) {
      largest = look_at(k, walk.second, diagonal);
      walk.see(bounded, diagonal, largest.template size<R>(), largest.index());
    };
    if (!bounded_) go_on(false);
    BATCHLAS_ROLLED
    while (group_.any(walk.searching)) go_on(true);
    return walk;
  }

  /// The weights of a quad of columns lie side by side, for the first column of the block and then for the second.
  BATCHLAS_DEVICE T* weight(int col) const { return weights_ + col + (col & -quad); }

  /// Finishes columns k to `last`, and subtracts them from the rest.
  BATCHLAS_DEVICE void eliminate(const PivotInverse<T>& inverse, int k, int last, bool pair) {
    T multipliers[Rows::count][2];
    int ends[Rows::count];
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows::count; ++r) {
      const bool below = a_.rows[r] > last;
      ends[r] = below ? a_.rows[r] : -1;
      T& x = multipliers[r][0] = T{};
      T& y = multipliers[r][1] = T{};
      if (below) x = a_.lines[r][k];
      if (below && pair) y = a_.lines[r][last];
      // A finished column has the weight 0, so the update can start at a whole quad.
      if (a_.rows[r] >= k) {
        weight(a_.rows[r])[0] = conj_if(hermitian_, x);
        weight(a_.rows[r])[quad] = conj_if(hermitian_, y);
      }
      inverse.divide_row(x, y);
      if (below) a_.lines[r][last] = y;
      if (below) a_.lines[r][k] = x;
    }
    group_.sync();
    // An item's bits may not depend on its neighbours' pivots.
    if (pair || group_.shares_warp()) {
      update<2, Rows::count>((last + 1) & -(quads * quad), multipliers, ends);
    } else {
      update<1, Rows::count>((last + 1) & -(quads * quad), multipliers, ends);
    }
    group_.sync();
  }

  /// For the columns from `col` on, which only the first `Live` of each thread's rows reach.
  template <int Rank, int Live>
  BATCHLAS_DEVICE void update(int col, const T (&multipliers)[Rows::count][2], const int (&ends)[Rows::count]) const {
    BATCHLAS_ROLLED
    for (; col <= (Live == 1 ? ends[0] : a_.tops[Live - 1]); col += quads * quad) {
      Quad<T> weights[quads][Rank];
      Quad<T> entries[quads][Live];
      BATCHLAS_UNROLL
      for (int q = 0; q < quads; ++q) {
        BATCHLAS_UNROLL
        for (int c = 0; c < Rank; ++c) weights[q][c] = quad_at(weights_ + 2 * (col + q * quad) + c * quad);
        BATCHLAS_UNROLL
        for (int r = 0; r < Live; ++r) {
          if (Live == 1 || col <= ends[r]) entries[q][r] = quad_at(a_.lines[r] + col + q * quad);
        }
      }
      BATCHLAS_UNROLL
      for (int at = 0; at < quads * Live; ++at) {
        const int q = at / Live;
        const int r = at % Live;
        Quad<T>& own = entries[q][r];
        BATCHLAS_UNROLL
        for (int e = 0; e < Rank * quad; ++e)
          own[e % quad] = subtract_product(own[e % quad], multipliers[r][e / quad], weights[q][e / quad][e % quad]);
        if (Live == 1 || col <= ends[r]) quad_at(a_.lines[r] + col + q * quad) = own;
      }
    }
    if constexpr (Live > 1) update<Rank, Live - 1>(col, multipliers, ends);
  }

  Group& group_;
  const Rows& a_;
  T* weights_;
  int n_;
  bool hermitian_;
  bool bounded_;
};

template <class T, bool WholeBlock>
struct LdlKernel {
  using Group = ItemThreads<WholeBlock>;
  static constexpr int max_threads = Group::max_threads;

  Ldl call;
  Packing packing;
  Slot<T> triangle;
  Slot<T> vectors;  ///< The weights of the updates, and then the right-hand sides.
  Slot<Step> steps;
  Slot<int> places;
  int solver_bits;  ///< A right-hand side has 2 to this power of lanes.

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Group group(block, packing);
    Item<T> item = Item<T>::of(call, group.item());
    if (!group.has_item()) item.n = 0;
    const int n = item.n;
    const TriangleRows<T> a(group, group.local(triangle), n);
    Step* const own_steps = gpu::as_shared_base(group.local(steps));
    const Strided<T> given = item.triangle(call.a);
    group.each_entry(given, n, n, call.a.lies_by_rows(), true,
                     [&](int i, int j, const T* from) { group.start_copy(&a(i, j), from); });
    for (int k = group.lane(); !call.factorises && k < n; k += group.size()) own_steps[k].word = item.pivot(k);
    block.finish_copies();

    int32_t code = 0;
    if (call.factorises) {
      const Tally<int> tally = Factorisation<T, Group>(group, item, a, group.local(vectors)).run(own_steps);
      code = tally.failure;
      if (group.has_item()) item.report(group, own_steps, tally);
      const Strided<T> factors = item.triangle(call.factors);
      group.each_entry(factors, call.factors.given() ? n : 0, n, call.factors.lies_by_rows(), true,
                       [&](int i, int j, T* to) { gpu::store(to, on_diagonal(a(i, j), call.hermitian && i == j)); });
    } else {
      if (group.lane() == 0) code = item.decode(own_steps, [&](int k) { return own_steps[k].word; });
      code = static_cast<int32_t>(group.best({static_cast<uint32_t>(code)}).key);
    }
    if (call.x.cols == 0) return;

    const Solver<T> solver(group, a, own_steps, group.local(places), n, call.hermitian);
    const gpu::Lanes team(block, 1 << solver_bits);
    const int own = group.lane() >> solver_bits;
    T* const x = group.local(vectors) + own * vectors.ld;
    OverflowCheck<RealOf<T>> watch;
    BATCHLAS_ROLLED
    for (int64_t first = 0; first < call.x.cols; first += group.size() >> solver_bits) {
      solve_column(
          team, item, code, first + own, watch, [&](int i) -> T& { return x[solver.place(i)]; },
          [&](int rows) { solver.solve(team, x, rows); });
    }
    const uint64_t worst = group.best({watch.sides.finite() ? (watch.solution.finite() ? 0U : 1U) : 2U}).key;
    if (worst == 1 && group.lane() == 0 && call.info != nullptr) call.info[item.index] = out_of_range;
  }
};

}  // namespace

Refusal ldl_rows(const gpu::Stream& stream, const Ldl& call, const select::Knobs& /*knobs*/) {
  if (call.order() > 256) return "the order is above 256";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const int n = call.order() > 0 ? static_cast<int>(call.order()) : 1;
    Seating seating(stream.limits, call.a.batch, TriangleRows<T>::threads_for(n));
    int solver_bits = seating.is_whole_block() ? 5 : __builtin_ctz(seating.lanes());
    const auto solvers = [&] { return seating.lanes() >> solver_bits; };
    while (solver_bits > 0 && solvers() < call.x.cols && solvers() < 16) --solver_bits;
    const Slot<T> triangle = seating.packing.reserve<T>(PackedTriangle<T>::entries(round_up(n, quad)));
    const Slot<T> vectors = seating.packing.reserve<T>(round_up(n, seating.is_whole_block() ? 2 * quad : quad),
                                                       solvers() > 2 ? solvers() : 2);
    const Slot<Step> steps = seating.packing.reserve<Step>(n);
    const Slot<int> places = seating.packing.reserve<int>(call.x.cols > 0 ? n : 0);
    return seating.launch<LdlKernel<T, false>, LdlKernel<T, true>>(stream, call, triangle, vectors, steps, places,
                                                                   solver_bits);
  });
}

}  // namespace batchlas::ops
