// The gradient of the QR factorisation.
//
// From the first column that depends on those before it, the columns of Q and the rows of R have no derivative. The
// last column of a real square Q is the exception, as the others determine it.
#include "linalg/adjoints/backward.hh"
#include "ops/qr/geqrf/call.hh"

namespace batchlas::adjoints {
namespace {

void qr(Program& program, Call& call) {
  const View ga = call.gradient(0);
  const int64_t m = ga.rows;
  const int64_t n = ga.cols;
  const int64_t k = std::min(m, n);
  const View q = call.output(2).given() ? columns(call.output(2), 0, k) : thin_qr(program, call.input(0), true).first;
  const View r = block(call.output(0), 0, 0, k, n);
  const View gq = columns(call.cotangent(2), 0, k);
  View gr = block(call.cotangent(0), 0, 0, k, n);
  if (gr.given()) gr = program.weighted(gr, triangle_of(Uplo::Upper));

  // If the cotangents are zero at the lost columns and rows, those pivots divide only zeros.
  const View lost = program.reals(1, k);
  const View divisor = program.matrix(k, k);
  program.step<passes::FindDependentColumns>({columns(r, 0, k), lost, divisor}, m == k && !program.is_complex());

  const View along = gq.given() ? program.product(adjoint(q), gq) : View{};
  const View inner = gr.given() ? program.product(r, adjoint(gr), {.plus = along}) : along;
  const View turn = program.add(inner, adjoint(inner), {-1, triangle_of(Uplo::Lower, 0.5F)});
  const bool outside = m > k && gq.given();
  if (outside) program.add(turn, along, {-1}, turn);
  const View found = program.product(q, turn, {.plus = outside ? gq : View{}});
  program.solve(conjugated(divisor), {.upper = true}, transposed(found), transposed(found));

  if (gr.given()) {
    program.product(q, columns(gr, 0, k), {.plus = found, .into = columns(ga, 0, k)});
    program.product(q, columns(gr, k, n - k), {.into = columns(ga, k, n - k)});
  } else {
    program.copy(found, columns(ga, 0, k));
    if (n > k) program.fill(columns(ga, k, n - k), 0);
  }
  program.fail_used(ga, gq, lost);
  program.fail_used(ga, gr, transposed(lost));
  if (gq.given()) program.fail_used(ga, columns(call.cotangent(2), k, call.cotangent(2).cols - k));
}

const auto& definition = define_backward<qr>("factor_qr_backward");

}  // namespace

std::pair<View, View> thin_qr(Program& program, const View& a, bool wants_q) {
  const int64_t k = std::min(a.rows, a.cols);
  const View factors = program.packed(a.rows, a.cols);
  const View q = wants_q ? program.packed(a.rows, k) : View{};
  program.op({a, factors, program.packed(k, 1), q}, [](const Scene& scene, std::span<const View> x) {
    ops::factor_explicitly(scene.context, {.a = x[0], .out = x[1], .tau = x[2]}, x[3]);
  });
  return {q, block(factors, 0, 0, k, a.cols)};
}

}  // namespace batchlas::adjoints
