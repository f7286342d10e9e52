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
  BATCHLAS_DEVICE void prepare(const Rows& a, const R* diagonal, int k, int p) {
    upper_ = a.base_of(k);
    lower_ = a.base_of(p);
    pivot_ = diagonal[p];
    displaced_ = diagonal[k];
    if (a.tops[1] > k) {
      add_products<2>(a, k, p);
    } else {
      add_products<1>(a, k, p);
    }
  }

  /// Exchanges rows and columns k and p on the way. Returns this thread's candidate for the next pivot.
  BATCHLAS_DEVICE Candidate finish(const Rows& a, R* diagonal, int k, int p) const {
    const SquareRoot<R> root(pivot_);
    Candidate next;
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows::count; ++r) {
      const int t = a.rows[r];
      if (t < 0) continue;
      T* const x = a.either(r, k, upper_);
      T* const y = t == k || t == p ? x : a.either(r, p, lower_);
      const bool crosses = t > k && t <= p;
      const T other = conj_if(crosses, *y);
      const T entry = (other - (sums_[r][0] + sums_[r][1])) * root.inverse;
      const R rest = select(t == p, displaced_, diagonal[t]) - norm(entry);
      *y = conj_if(crosses, *x);
      *x = choose(t > k, entry, choose(t == k, make<T>(root.root), other));
      diagonal[t] = rest;
      next.see(Candidate::of(select(t > k, pivot_size(rest), R(0)), t));
    }
    return next;
  }

 private:
  /// Of the first k entries of the pivot's row with those of the first `Live` of this thread's rows.
  template <int Live>
  BATCHLAS_DEVICE void add_products(const Rows& a, int k, int p) {
    Quad<T> entries[Live] = {};
    const auto add = [&](int col, int count) {
      const Quad<T> weights = quad_at(lower_ + col);
      BATCHLAS_UNROLL
      for (int r = 0; r < Live; ++r) {
        if (a.rows[r] > k) entries[r] = quad_at((a.rows[r] == p ? upper_ : a.lines[r]) + col);
        BATCHLAS_UNROLL
        for (int e = 0; e < quad; ++e) {
          if (e < count) sums_[r][e % 2] = add_product(sums_[r][e % 2], entries[r][e], conj(weights[e]));
        }
      }
    };
    BATCHLAS_UNROLL_BY(sizeof(T) < 16 ? 2 : 1)
    for (int col = 0; col + quad <= k; col += quad) add(col, quad);
    if ((k & (quad - 1)) != 0) add(k & -quad, k & (quad - 1));
  }

  T* upper_ = nullptr;
  T* lower_ = nullptr;
  R pivot_ = 0;
  R displaced_ = 0;  ///< The diagonal entry that moves to row p.
  T sums_[Rows::count][2] = {};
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
    group.each_entry(n, n, call.a.lies_by_rows(), true,
                     [&](int i, int j) { group.start_copy(&a(i, j), given.address(i, j)); });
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
      const bool live = rank == k && thresholds.takes(pivot.size<R>());
      if (!group.any(live)) break;
      const int p = pivot.index();
      Column<T> column;
      if (live) column.prepare(a, diagonal, k, p);
      if (live && group.lane() == 0) passes::exchange(origins[k], origins[p]);
      group.sync();
      pivot = group.best(live ? column.finish(a, diagonal, k, p) : Candidate{});
      rank += live ? 1 : 0;
    }

    own = {};
    BATCHLAS_UNROLL
    for (int r = 0; r < Rows::count; ++r) {
      if (a.rows[r] >= rank && !thresholds.allows(diagonal[a.rows[r]])) own.key = 1;
    }
    const Outcome outcome{rank, group.best(own).key != 0};
    if (!group.has_item()) return;
    outcome.store<T>(call, group.item(), group, [&](auto... arguments) { group.each_entry(arguments...); }, a, origins);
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
