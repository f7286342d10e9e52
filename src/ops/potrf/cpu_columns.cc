// An item at a time, looking left, with vectors down its columns.
#include "ops/potrf/call.hh"
#include "simd/columns.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// Returns `info`. What lies above the diagonal stays in lanes of its own.
template <class P>
int factorise(const Columns<P>& a) {
  using R = ElementOf<P>;
  for (int j = 0; j < a.cols(); ++j) {
    for_blocks<block_side<P>>(j / a.width, a.runs(), [&]<int Runs>(Constant<Runs>, int first) {
      Block<P, Runs, 1> block(Tile<P>{&a(first, j), 1, 0});
      for (int k = 0; k < j; ++k) {
        const P weight = in_every_lane<P>(conj(a.get(j, k)));
        block.for_each([&](int i, int) { block.at[i][0] = subtract_product(block.at[i][0], a(first + i, k), weight); });
      }
      block.store({&a(first, j), 1, 0});
    });
    const R pivot = real(a.get(j, j));
    if (!(pivot > 0 && pivot < Constants<R>::infinity)) return j + 1;
    const SquareRoot<R> root(pivot);
    for (int run = j / a.width; run < a.runs(); ++run) a(run, j) = a(run, j) * RealOf<P>(root.inverse);
    a.set(j, j, make<ScalarOf<P>>(root.root));
  }
  return 0;
}

template <class P>
void factor(const ops::Potrf& call) {
  Columns<P>::for_each(as_lower(call.a, call.uplo), call.order() / 6, [&](int64_t item, const Columns<P>& a) {
    const int failure = factorise(a);
    if (call.info != nullptr) call.info[item] = failure;
    for (int j = 0; call.fill && j < a.cols(); ++j) {
      for (int run = 0; run <= j / a.width; ++run) a(run, j) = choose(a.below(run, j - 1), a(run, j), P{});
    }
    if (call.fill && failure != 0) a.fill(not_a_number<P>());
    a.store(as_lower(call.out, call.uplo).active(item), call.fill ? Part::Whole : Part::Lower);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::potrf_columns<batchlas::simd::Isa::BATCHLAS_ISA>(const Potrf& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { factor<P>(call); });
}
