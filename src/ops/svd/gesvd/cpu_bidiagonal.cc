// An item in each SIMD lane: Householder reduction, and the QR iteration. A tall item is L S Wᵀ, and so is the
// transpose of a wide one.
#include "ops/svd/gesvd/call.hh"
#include "simd/bidiagonal.hh"
#include "simd/sorted_groups.hh"
#include "simd/spectrum.hh"
#include "simd/sweeps.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// A constant `Order` is for a square.
template <class P, int Order = any_order>
class Decomposition {
 public:
  using R = RealOf<P>;

  static int64_t packs(const ops::Gesvd& call) {
    const auto cols = static_cast<int>(call.short_side());
    return Tile<P>::size(static_cast<int>(call.long_side()), static_cast<int>(call.left_cols())) +
           Tile<P>::size(cols, cols) + 4 * cols;
  }

  BATCHLAS_INLINE Decomposition(const ops::Gesvd& call, Group group, P* scratch)
      : call_(call),
        group_(group),
        rows_(static_cast<int>(call.long_side())),
        cols_(static_cast<int>(call.short_side())),
        scratch_(scratch) {}

  /// Leaves B in pack `half` of `d` and `e`, and gives the vectors that are wanted to `lefts` and `rights`.
  [[gnu::noinline, gnu::flatten]] void reduce(int half, Twin<R>* d, Twin<R>* e, RotatedVectors<R>& lefts,
                                              RotatedVectors<R>& rights) {
    const int m = order_or<Order>(rows_);
    const int n = order_or<Order>(cols_);
    const auto [own_d, own_e, taus, right, left] = room();
    load<Order, Order>(Order == any_order && call_.wide() ? call_.a.transposed() : call_.a, group_, left);
    Magnitude<R> magnitude;
    for (int j = 0; j < n; ++j) {
      Magnitude<R> column;
      for (int i = 0; i < m; ++i) column.see(left(i, j));
      magnitude.see(column.largest + column.zero_or_nan);
    }
    const MaskOf<P> finite = magnitude.finite();
    const UnitScale<R> scale(select(finite, magnitude.largest, R(1)));
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < m; ++i) left(i, j) = choose(finite, left(i, j), P{}) * scale.factor;
    }

    bidiagonalize(left, m, n, own_d, own_e, taus);
    for (int i = 0; i < n; ++i) {
      d[i].of[half] = own_d[i];
      e[i].of[half] = own_e[i];
    }
    if (call_.wants_right()) {
      for (int k = 0; k < n; ++k) right(k, 0) = right(0, k) = make<P>(R(k == 0 ? 1 : 0));
      form(left.from(0, 1).transposed(), taus + n, n - 1, right.from(1, 1), n - 1, n - 1);
      rights.take(right, n);
    }
    if (call_.wants_left()) {
      form(left, taus, n, left, m, order_or<Order>(call_.left_cols()));
      lefts.take(left, m);
    }
    finite_ = finite;
    unit_ = scale.inverse;
  }

  [[gnu::noinline, gnu::flatten]] void finish(int half, const Twin<R>* d, R unconverged) const {
    const int n = order_or<Order>(cols_);
    const auto [values, keys, taus, right, left] = room();
    const R info = select(finite_, unconverged, R(-1));
    const MaskOf<P> failed = info != R(0);
    report(call_.info, group_, info);
    for (int j = 0; j < n; ++j) keys[j] = select(failed, R(0), -abs(values[j] = d[j].of[half]));
    const auto value = [&, keys = keys](int j) { return select(failed, not_a_number<R>(), abs(keys[j]) * unit_); };

    const bool wide = Order == any_order && call_.wide();
    const Tile<P> u = wide ? right : left;
    const Tile<P> v = wide ? left : right;
    const auto u_rows = order_or<Order>(call_.u.rows);
    const auto v_rows = order_or<Order>(call_.v.rows);
    const int u_cols = call_.u.given() ? order_or<Order>(call_.u.cols) : 0;
    const int v_cols = call_.v.given() ? order_or<Order>(call_.v.cols) : 0;
    for (int j = 0; j < order_or<Order>(max(u_cols, v_cols)); ++j) {
      P phase{};
      if (j < u_cols) phase = align(&u(0, j), u_rows, failed);
      if (j < v_cols && j < u_cols) {
        phase = choose(values[j] < R(0), -conj(phase), conj(phase));
        for (int i = 0; i < v_rows; ++i) v(i, j) = choose(failed, not_a_number<P>(), v(i, j) * phase + P{});
      } else if (j < v_cols) {
        align(&v(0, j), v_rows, failed);
      }
    }

    if constexpr (is_tiny<Order>) {
      sort_in_registers<Order>(keys, [&](MaskOf<P> lanes, int j) {
        if (u_cols > 0) exchange_where(lanes, &u(0, j), &u(0, j + 1), Order);
        if (v_cols > 0) exchange_where(lanes, &v(0, j), &v(0, j + 1), Order);
      });
      for (int j = 0; j < n; ++j) values[j] = value(j);
      store<Order, 1>(call_.s, group_, Tile<R>{values, 1, Order});
      _Pragma("GCC unroll 1") for (int side = 0; side < 2; ++side) {
        const AnyMatrix& to = side == 0 ? call_.u : call_.v;
        if (to.given()) store<Order, Order>(to, group_, Tile<P>{side == 0 ? u.data : v.data, 1, Order});
      }
    } else {
      for (int j = 0; j < max(n, max(u_cols, v_cols)); ++j) {
        const SortedPlace<R> place(group_, keys, n, j);
        if (j < n) place.store_value(call_.s, value(j));
        if (j < u_cols) place.store_column(call_.u, &u(0, j), u_rows);
        if (j < v_cols) place.store_column(call_.v, &v(0, j), v_rows);
      }
    }
  }

 private:
  struct Room {
    R* d;
    R* e;
    P* taus;
    Tile<P> right;
    Tile<P> left;
  };

  BATCHLAS_INLINE Room room() const {
    const int n = order_or<Order>(cols_);
    R* const d = reinterpret_cast<R*>(scratch_);
    const auto right = Tile<P>::column_major(scratch_ + 4 * n, n);
    return {d, d + n, scratch_ + 2 * n, right, Tile<P>::column_major(&right(0, n), order_or<Order>(rows_))};
  }

  /// `form_product`, of which any order has only one copy.
  BATCHLAS_INLINE static void form(Tile<P> v, const P* taus, int count, Tile<P> q, int rows, int cols) {
    const auto apart = [](auto... arguments) __attribute__((noinline, flatten)) { form_product(arguments...); };
    if constexpr (Order == any_order) {
      apart(v, taus, count, q, rows, cols);
    } else {
      form_product(v, taus, count, q, rows, cols);
    }
  }

  const ops::Gesvd& call_;
  Group group_;
  int rows_;
  int cols_;
  P* scratch_;
  R unit_{};
  MaskOf<P> finite_{};
};

/// The packs of scratch that the groups share.
template <class P>
int64_t shared_packs(const ops::Gesvd& call) {
  return 4 * call.short_side() + 2 * RotatedVectors<RealOf<P>>::size(static_cast<int>(call.short_side()));
}

template <int Order, class P>
[[gnu::noinline]] void decompose(const ops::Gesvd& call, const Groups& groups, P* scratch) {
  using R = RealOf<P>;
  const auto n = static_cast<int>(call.short_side());
  auto* const d = reinterpret_cast<Twin<R>*>(scratch);
  Twin<R>* const e = d + n;
  for (int i = 0; groups.count == 1 && i < 2 * n; ++i) d[i].of[1] = R(0);
  RotatedVectors<R> left(reinterpret_cast<R*>(e + n), n);
  RotatedVectors<R> right(reinterpret_cast<R*>(e + n) + left.size(n), n);
  P* const own = scratch + shared_packs<P>(call);
  Decomposition<P, Order> halves[] = {{call, groups.of[0], own},
                                      {call, groups.of[1], own + (groups.count - 1) * Decomposition<P>::packs(call)}};
  for (int half = 0; half < groups.count; ++half) halves[half].reduce(half, d, e, left, right);
  const Twin<R> unconverged = qr_iteration(d, e, n, left, right);
  for (int half = 0; half < groups.count; ++half) halves[half].finish(half, d, unconverged.of[half]);
}

/// The sort is stable, so the zero values of an item come before those of its padding.
template <class P>
void decompose_ragged(const ops::Gesvd& call, int64_t cycles) {
  const AnyMatrix& a = call.a;
  // A right vector takes its phase from the left one, which therefore must not be one of the padding's.
  const auto kind = [&](int64_t item) {
    return a.rows_of(item) >= a.cols_of(item) ? -1 : (call.all_v && call.u.given() ? a.rows_of(item) : 0);
  };
  ops::Gesvd largest = call;
  largest.all_u = largest.all_v = call.all_u || call.all_v;
  const int64_t copies = a.rows * a.cols + call.s.rows + call.u.rows * call.u.cols + call.v.rows * call.v.cols;
  const int64_t packs = shared_packs<P>(call) + Decomposition<P>::packs(largest) + copies;
  for_each_sorted_group<P>(a, cycles, packs, kind, [&](auto& group) {
    const int64_t count = min(group.rows(), group.cols());
    const ops::Gesvd padded{.a = group.padded_copy(a),
                            .s = group.room(call.s, count, 1),
                            .u = group.room(call.u, group.rows(), call.all_u ? group.rows() : count),
                            .v = group.room(call.v, group.cols(), call.all_v ? group.cols() : count),
                            .all_u = call.all_u,
                            .all_v = call.all_v,
                            .info = group.info()};
    decompose<any_order>(padded, Groups{{group.group(), group.group()}, 1}, group.scratch());
    for (int lane = 0; lane < group.count(); ++lane) {
      const int64_t m = a.rows_of(group.item(lane));
      const int64_t n = a.cols_of(group.item(lane));
      group.template deliver<ElementOf<P>>(padded.s, lane, min(m, n), 1, call.s);
      group.template deliver<ScalarOf<P>>(padded.u, lane, m, call.all_u ? m : min(m, n), call.u);
      group.template deliver<ScalarOf<P>>(padded.v, lane, n, call.all_v ? n : min(m, n), call.v);
    }
    group.deliver_info(call.info);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::gesvd_lanes_bidiagonal<batchlas::simd::Isa::BATCHLAS_ISA>(const Gesvd& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  const int64_t cycles = call.short_side() * call.short_side() * (150 + 6 * call.long_side());
  if (call.a.ragged()) return with_pack(call.dtype(), [&]<class P>(P) { decompose_ragged<P>(call, cycles); });
  const int64_t square = call.a.rows == call.a.cols ? call.a.rows : any_order;
  with_pack_and_order<largest_tiny_order>(call.dtype(), square, [&]<class P, int Order>(P, Constant<Order>) {
    for_each_pair<P>(call.a.batch, cycles, shared_packs<P>(call), Decomposition<P>::packs(call),
                     [&](const Groups& groups, P* scratch) { decompose<Order>(call, groups, scratch); });
  });
}
