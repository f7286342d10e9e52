// Small items are taken with one in each SIMD lane, and others with vectors down their columns. Both sweep a few
// vectors at a time over a column, which then stays in the cache.
#include "ops/cholesky/cholesky_update/call.hh"
#include "ops/cholesky/cholesky_update/kernel_rotation.hh"
#include "passes/pass.hh"
#include "simd/columns.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using ops::updating::Rotation;

constexpr int vectors_at_once = 8;

/// Rotates `count` packs of a column and of a vector.
template <class P>
BATCHLAS_INLINE void rotate(const Rotation<P> rotation, bool downdate, P* column, P* vector, int count) {
  for (int i = 0; i < count; ++i) {
    P entry = column[i];
    P x = vector[i];
    downdate ? rotation.template apply<true>(entry, x) : rotation.template apply<false>(entry, x);
    column[i] = entry;
    vector[i] = x;
  }
}

template <class P>
void update_lanes(const ops::CholeskyUpdate& call, Group group, Tile<P> a) {
  using R = RealOf<P>;
  const int n = static_cast<int>(call.order());
  const Tile<P> v = a.from(0, n);
  move_strided<Direction::Load>(call.a, group, a, Part::Lower);
  for (int64_t first = 0; first < call.v.cols; first += vectors_at_once) {
    const auto count = static_cast<int>(min<int64_t>(call.v.cols - first, vectors_at_once));
    move_strided<Direction::Load>(call.v.block(0, first, n, count), group, v, Part::Whole);
    if (call.conjugate) conjugate(v, n, count);
    for (int k = 0; k < n; ++k) {
      R diagonal = real(a(k, k));
      for (int c = 0; c < count; ++c)
        rotate(Rotation<P>::taking(diagonal, v(k, c), call.downdate), call.downdate, &a(k + 1, k), &v(k + 1, c),
               n - k - 1);
      a(k, k) = make<P>(diagonal);
    }
  }
  FirstFailure<R> status;
  for (int k = 0; k < n; ++k) status.check(is_finite(a(k, k) = make<P>(real(a(k, k)))));
  report(call.info, group, status.info());
  const P above = choose(status.failed(), not_a_number<P>(), P{});
  for (int j = 0; call.fill && j < n; ++j) {
    for (int i = 0; i < n; ++i) a(i, j) = i < j ? above : choose(status.failed(), above, a(i, j));
  }
  move_strided<Direction::Store>(call.out, group, a, call.fill ? Part::Whole : Part::Lower);
}

/// Returns `info`. The entries above the diagonal are in lanes of their own, and affect no result.
template <class P>
int update_columns(const ops::CholeskyUpdate& call, const AnyMatrix& vectors, const Columns<P>& a, P* room) {
  using T = ScalarOf<P>;
  const int n = a.rows();
  for (int k = 0; k < n; ++k) a(k / a.width, k) = choose(a.below(k / a.width, k - 1), a(k / a.width, k), P{});
  for (int64_t first = 0; first < vectors.cols; first += vectors_at_once) {
    const Columns<P> v(vectors.block(0, first, n, min<int64_t>(vectors.cols - first, vectors_at_once)), Part::Whole,
                       room);
    if (call.conjugate) conjugate(v.from(0, 0), v.runs(), v.cols());
    for (int k = 0; k < n; ++k) {
      const int run = k / a.width;
      ElementOf<P> diagonal = real(a.get(k, k));
      for (int c = 0; c < v.cols(); ++c) {
        const auto [of_entry, cosine, of_vector, sine] = Rotation<T>::taking(diagonal, v.get(k, c), call.downdate);
        rotate<P>({RealOf<P>(of_entry), RealOf<P>(cosine), in_every_lane<P>(of_vector), in_every_lane<P>(sine)},
                  call.downdate, &a(run, k), &v(run, c), a.runs() - run);
        v(run, c) = choose(a.below(run, k), v(run, c), P{});
      }
      a.set(k, k, make<T>(diagonal));
    }
  }
  int failure = 0;
  for (int k = n - 1; k >= 0; --k) {
    a.set(k, k, make<T>(real(a.get(k, k))));
    if (!passes::is_finite(a.get(k, k))) failure = k + 1;
  }
  for (int k = 0; call.fill && k < n; ++k) {
    for (int run = 0; run < k / a.width; ++run) a(run, k) = P{};
  }
  if (call.fill && failure != 0) a.fill(not_a_number<P>());
  return failure;
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::cholesky_update_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const CholeskyUpdate& call,
                                                                             const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  const int n = static_cast<int>(call.order());
  with_pack(call.dtype(), [&]<class P>(P) {
    const Lookahead ahead = Lookahead(width_of<P>, n * n).add(call.a).add(call.out).add(call.v);
    for_each_group<P>(call.a.batch, n * (4 * n + (n + 50) * call.v.cols), Tile<P>::size(n, n + vectors_at_once), ahead,
                      [&](Group group, P* scratch) { update_lanes(call, group, Tile<P>::column_major(scratch, n)); });
  });
}

template <>
void batchlas::ops::cholesky_update_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const CholeskyUpdate& call,
                                                                               const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  const int64_t n = call.order();
  with_pack(call.dtype(), [&]<class P>(P) {
    const int64_t ld = (n + width_of<P> - 1) / width_of<P> | 1;
    const simd::Loop loop{call.a.batch, n * (n + (ld + 50) * call.v.cols) * parts<P>,
                          ld * (n + vectors_at_once) * sizeof(P)};
    for_each_range(loop, [&](int64_t begin, int64_t end, void* scratch) {
      P* const room = static_cast<P*>(scratch);
      for (int64_t item = begin; item < end; ++item) {
        const Columns<P> a(call.a.active(item), Part::Lower, room);
        const int failure = update_columns(call, call.v.active(item), a, room + ld * n);
        if (call.info != nullptr) call.info[item] = failure;
        a.store(call.out.active(item), call.fill ? Part::Whole : Part::Lower);
      }
    });
  });
}
