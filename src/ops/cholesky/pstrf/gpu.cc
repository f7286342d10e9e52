// A team or a block keeps an item's triangle in shared memory, with two rows for each thread. It is left-looking, but
// the diagonal is kept up to date, in a vector: the entries of a column share a few banks, and so are touched seldom.
#include "device/packed_triangle.hh"
#include "ops/cholesky/pstrf/kernel_panel.hh"
#include "passes/gpu_group.hh"

namespace batchlas::ops {
namespace {

using namespace semidefinite;

/// A thread's part of column k, whose pivot is in row p.
template <class T>
class Column {
 public:
  using R = RealOf<T>;
  using Rows = TriangleRows<T>;

  /// Reads what others will overwrite.
  BATCHLAS_DEVICE Column(const Rows& a, R* diagonal, int k, int p)
      : a_(a),
        diagonal_(diagonal),
        k_(k),
        p_(p),
        upper_(a.base_of(k)),
        lower_(a.base_of(p)),
        root_(diagonal[p]),
        displaced_(diagonal[k]) {
    a.tops[1] > k ? add_products<2>() : add_products<1>();
  }

  /// Exchanges rows and columns k and p on the way. Returns this thread's candidate for the next pivot.
  BATCHLAS_DEVICE Candidate finish(bool wanted) const {
    Candidate next;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows::count; ++r) {
      const int t = a_.rows[r];
      T* const x = a_.either(r, k_, upper_);
      T* const in_p = a_.either(r, p_, lower_);
      T* const y = (t == k_) | (t == p_) ? x : in_p;
      if (!wanted || t < 0) continue;
      const bool crosses = t > k_ && t <= p_;
      const T other = conj_if(crosses, *y);
      const T entry = (other - sums_[r]) * root_.inverse;
      const R rest = select(t == p_, displaced_, diagonal_[t]) - norm(entry);
      *y = conj_if(crosses, *x);
      *x = choose(t > k_, entry, choose(t == k_, make<T>(root_.root), other));
      diagonal_[t] = rest;
      next.see(Candidate::of(select(t > k_, pivot_size(rest), R(0)), t));
    }
    return next;
  }

 private:
  /// Of the first k entries of the pivot's row with those of the first `Live` of this thread's rows. A finished row
  /// reads the pivot's too, which costs less than a branch.
  template <int Live>
  BATCHLAS_DEVICE void add_products() {
    T* lines[Live];
    BATCHLAS_UNROLL
    for (int r = 0; r < Live; ++r) lines[r] = a_.rows[r] <= k_ ? lower_ : (a_.rows[r] == p_ ? upper_ : a_.lines[r]);
    const auto add = [&](int col, int count) {
      const Quad<T> weights = quad_at(lower_ + col);
      BATCHLAS_UNROLL
      for (int r = 0; r < Live; ++r) {
        const Quad<T> entries = quad_at(lines[r] + col);
        BATCHLAS_UNROLL
        for (int e = 0; e < quad; ++e) {
          if (e < count) sums_[r] = add_product(sums_[r], entries[e], conj(weights[e]));
        }
      }
    };
    int col = k_ & -quad;
    add(col, k_ & (quad - 1));
    if ((k_ & quad) != 0) add(col -= quad, quad);
    BATCHLAS_ROLLED
    for (; col > 0; col -= 2 * quad) {
      add(col - quad, quad);
      add(col - 2 * quad, quad);
    }
  }

  const Rows& a_;
  R* diagonal_;
  int k_;
  int p_;
  T* upper_;
  T* lower_;
  SquareRoot<R> root_;
  R displaced_;  ///< The diagonal entry that moves to row p.
  T sums_[Rows::count] = {};
};

template <class T, bool WholeBlock>
struct PstrfKernel {
  using R = RealOf<T>;
  using Group = ItemThreads<WholeBlock>;
  using Rows = TriangleRows<T>;
  static constexpr int max_threads = Group::max_threads;

  Pstrf call;
  Packing packing;
  Slot<T> triangle;
  Slot<int> order;
  Slot<R> rests;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    Group group(block, packing);
    const int n = group.has_item() ? static_cast<int>(call.a.rows_of(group.item())) : 0;
    const Rows a(group, group.local(triangle), n);
    int* const origins = gpu::as_shared_base(group.local(order));
    R* const diagonal = gpu::as_shared_base(group.local(rests));
    const auto given = passes::Strided<T>::of(call.a, group.item());
    group.each_entry(given, n, n, call.a.lies_by_rows(), true,
                     [&](int i, int j, const T* from) { group.start_copy(&a(i, j), from); });
    for (int i = group.lane(); i < n; i += group.size()) origins[i] = i;
    block.finish_copies();

    Candidate own;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows::count; ++r) {
      const int t = a.rows[r];
      if (t >= 0) own.see(Candidate::of(pivot_size(diagonal[t] = real(a.lines[r][t])), t));
    }
    Candidate pivot = group.best(own);
    const Thresholds<R> thresholds(call, n, pivot.size<R>());
    int rank = 0;
    BATCHLAS_ROLLED
    for (int k = 0; k < static_cast<int>(call.out.cols); ++k) {
      const bool live = (rank == k) & thresholds.takes(pivot.size<R>());
      if (!group.any(live)) break;
      const int p = live ? pivot.index() : k;
      const Column<T> column(a, diagonal, k, p);
      if (live && group.lane() == 0) passes::exchange(origins[k], origins[p]);
      group.sync();
      pivot = group.best(column.finish(live));
      rank += live ? 1 : 0;
    }

    own = {};
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows::count; ++r) {
      if (a.rows[r] >= rank && !thresholds.allows(diagonal[a.rows[r]])) own.key = 1;
    }
    const Outcome outcome{rank, group.best(own).key != 0};
    // The diagonal is spent, so it takes the row of L that goes to each row of the result.
    int* const places = reinterpret_cast<int*>(diagonal);
    for (int i = group.lane(); i < n; i += group.size()) places[call.permute ? origins[i] : i] = i;
    group.sync();
    if (!group.has_item()) return;
    const auto out = passes::Strided<T>::of(call.out, group.item());
    group.each_entry(out, n, min(n, static_cast<int>(call.out.cols)), call.out.lies_by_rows(), !call.permute,
                     [&](int i, int j, T* to) { gpu::store(to, outcome.entry<T>(a, places[i], j)); });
    outcome.report(call, group.item(), group, origins);
  }
};

}  // namespace

Refusal pstrf_rows(const gpu::Stream& stream, const Pstrf& call, const select::Knobs& /*knobs*/) {
  if (call.order() > 256) return "the order is above 256";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    const int n = call.order() > 0 ? static_cast<int>(call.order()) : 1;
    Seating seating(stream.limits, call.a.batch, TriangleRows<T>::threads_for(n));
    const Slot<T> triangle = seating.packing.reserve<T>(PackedTriangle<T>::entries(n));
    const Slot<int> order = seating.packing.reserve<int>(n);
    const Slot<RealOf<T>> rests = seating.packing.reserve<RealOf<T>>(n);
    return seating.launch<PstrfKernel<T, false>, PstrfKernel<T, true>>(stream, call, triangle, order, rests);
  });
}

}  // namespace batchlas::ops

template void batchlas::passes::run_groups_on_gpu(const gpu::Stream&, const ops::semidefinite::FactorPanel&,
                                                  const GroupLaunch&);
