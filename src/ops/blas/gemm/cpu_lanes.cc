// An item in each SIMD lane, for tiny products of any structure.
#include "ops/blas/gemm/call.hh"
#include "simd/runs.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

using ops::Form;

/// Expands a stored triangle into the full symmetric, Hermitian or triangular matrix.
template <class P>
void complete(Tile<P> a, int n, Form form, bool unit) {
  if (form == Form::Upper) a = a.transposed();
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < j; ++i) a(i, j) = form >= Form::Lower ? P{} : conj_if(form == Form::Hermitian, a(j, i));
    if (unit || form == Form::Hermitian) a(j, j) = make<P>(unit ? RealOf<P>(1) : real(a(j, j)));
  }
}

template <class P>
void multiply(const ops::Product& call) {
  const int m = static_cast<int>(call.out.rows);
  const int n = static_cast<int>(call.out.cols);
  const int k = static_cast<int>(call.a.cols);
  const bool reads_c = !call.beta.is_zero();
  const bool adjoint = call.result == Form::Hermitian;
  const Part part = call.result == Form::General ? Part::Whole : Part::Lower;
  const int packs = m * k + k * n + 2 * m * n;
  const Lookahead ahead =
      Lookahead(width_of<P>, 0).add(call.a).add(call.b).add(call.out).add(reads_c ? call.c : call.out);
  for_each_group<P>(call.out.batch, 6 * packs + m * n * k, packs, ahead, [&](Group group, P* scratch) {
    const Tile<P> a{scratch, 1, m};
    const Tile<P> b{&a(0, k), 1, k};
    const Tile<P> negated{&b(0, n), 1, m};
    const Tile<P> c = negated.from(0, n);
    move_strided<Direction::Load>(call.a, group, a, Part::Whole);
    move_strided<Direction::Load>(call.b, group, b, Part::Whole);
    if (reads_c) move_strided<Direction::Load>(call.c, group, c, Part::Whole);
    if (call.form != Form::General) complete(a, m, call.form, call.unit);
    if (call.conjugate_a) conjugate(a, m, k);
    if (call.conjugate_b) conjugate(b, k, n);

    for (int at = 0; at < m * n; ++at) negated.data[at] = P{};
    for_blocks<2>(0, n, [&]<int Cols>(Constant<Cols>, int j) {
      for_blocks<block_side<P>>(0, m, [&]<int Rows>(Constant<Rows>, int i) {
        Block<P, Rows, Cols> block(negated.from(i, j));
        block.subtract(a.from(i, 0), b.from(0, j), k);
        block.store(negated.from(i, j));
      });
    });

    const P alpha = -in_every_lane<P>(call.alpha.as<ScalarOf<P>>());
    const P beta = in_every_lane<P>(call.beta.as<ScalarOf<P>>());
    for (int j = 0; j < n; ++j) {
      if (adjoint && reads_c) c(j, j) = make<P>(real(c(j, j)));
      for (int i = part == Part::Lower ? j : 0; i < m; ++i) {
        P sum = alpha * negated(i, j);
        if (call.twofold) sum = sum + conj_if(adjoint, alpha * negated(j, i));
        c(i, j) = reads_c ? add_product(sum, beta, c(i, j)) : sum;
      }
      if (adjoint) c(j, j) = make<P>(real(c(j, j)));
    }
    move_strided<Direction::Store>(call.out, group, c, part);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::product_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Product& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  with_pack(call.dtype(), [&]<class P>(P) { multiply<P>(call); });
}
