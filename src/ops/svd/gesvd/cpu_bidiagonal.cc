// An item in each SIMD lane: Householder reduction, and the QR iteration. A tall item is L S Wᵀ, and so is the
// transpose of a wide one.
#include "ops/svd/gesvd/call.hh"
#include "simd/bidiagonal.hh"
#include "simd/sorted_groups.hh"
#include "simd/spectrum.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

template <class P>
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
        d_(reinterpret_cast<R*>(scratch)),
        e_(d_ + cols_),
        taus_(scratch + 2 * cols_),
        right_(Tile<P>::column_major(taus_ + 2 * cols_, cols_)),
        left_(Tile<P>::column_major(&right_(0, cols_), rows_)) {}

  BATCHLAS_INLINE void run() const {
    load<any_order, any_order>(call_.wide() ? call_.a.transposed() : call_.a, group_, left_);
    Magnitude<R> magnitude;
    each_entry([&](P& entry) { magnitude.see(entry); });
    const MaskOf<P> finite = magnitude.finite();
    const UnitScale<R> scale(select(finite, magnitude.largest, R(1)));
    each_entry([&](P& entry) { entry = choose(finite, entry, P{}) * scale.factor; });

    bidiagonalize(left_, rows_, cols_, d_, e_, taus_);
    if (call_.wants_right()) {
      for (int k = 0; k < cols_; ++k) right_(k, 0) = right_(0, k) = make<P>(R(k == 0 ? 1 : 0));
      form_product(left_.from(0, 1).transposed(), taus_ + cols_, cols_ - 1, right_.from(1, 1), cols_ - 1, cols_ - 1);
    }
    if (call_.wants_left()) form_product(left_, taus_, cols_, left_, rows_, static_cast<int>(call_.left_cols()));
    const SingularVectors<P> vectors{left_, call_.wants_left() ? rows_ : 0, right_, call_.wants_right() ? cols_ : 0};
    const R info = select(finite, select(QrIteration<P>(d_, e_, cols_, vectors).run(), R(cols_), R(0)), R(-1));
    report(call_.info, group_, info);
    finish(scale.inverse, info != R(0));
  }

 private:
  BATCHLAS_INLINE void each_entry(const auto& visit) const {
    for (int j = 0; j < cols_; ++j) {
      for (int i = 0; i < rows_; ++i) visit(left_(i, j));
    }
  }

  BATCHLAS_INLINE void finish(R unit, MaskOf<P> failed) const {
    const AnyMatrix& u = call_.u;
    const AnyMatrix& v = call_.v;
    R* const keys = e_;
    for (int j = 0; j < cols_; ++j) keys[j] = select(failed, R(0), -abs(d_[j]));
    for (int j = 0; j < max(cols_, static_cast<int>(max(u.cols, v.cols))); ++j) {
      const SortedPlace<R> place(group_, keys, cols_, j);
      if (j < cols_) place.store_value(call_.s, select(failed, not_a_number<R>(), abs(d_[j]) * unit));
      P phase{};
      if (j < u.cols) {
        P* const column = &(call_.wide() ? right_ : left_)(0, j);
        phase = align(column, static_cast<int>(u.rows), failed);
        place.store_column(u, column, static_cast<int>(u.rows));
      }
      if (j >= v.cols) continue;
      P* const column = &(call_.wide() ? left_ : right_)(0, j);
      if (j < u.cols) {
        phase = choose(d_[j] < R(0), -conj(phase), conj(phase));
        for (int i = 0; i < v.rows; ++i) column[i] = choose(failed, not_a_number<P>(), column[i] * phase + P{});
      } else {
        align(column, static_cast<int>(v.rows), failed);
      }
      place.store_column(v, column, static_cast<int>(v.rows));
    }
  }

  const ops::Gesvd& call_;
  Group group_;
  int rows_;
  int cols_;
  R* d_;
  R* e_;
  P* taus_;
  Tile<P> right_;
  Tile<P> left_;
};

template <class P>
[[gnu::noinline, gnu::flatten]] void decompose(const ops::Gesvd& call, Group group, P* scratch) {
  Decomposition<P>(call, group, scratch).run();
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
  for_each_sorted_group<P>(a, cycles, Decomposition<P>::packs(largest) + copies, kind, [&](auto& group) {
    const int64_t count = min(group.rows(), group.cols());
    const ops::Gesvd padded{.a = group.padded_copy(a),
                            .s = group.room(call.s, count, 1),
                            .u = group.room(call.u, group.rows(), call.all_u ? group.rows() : count),
                            .v = group.room(call.v, group.cols(), call.all_v ? group.cols() : count),
                            .all_u = call.all_u,
                            .all_v = call.all_v,
                            .info = group.info()};
    decompose(padded, group.group(), group.scratch());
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
  with_pack(call.dtype(), [&]<class P>(P) {
    if (call.a.ragged()) return decompose_ragged<P>(call, cycles);
    for_each_group<P>(call.a.batch, cycles, Decomposition<P>::packs(call), Lookahead(0, 0),
                      [&](Group group, P* scratch) { decompose(call, group, scratch); });
  });
}
