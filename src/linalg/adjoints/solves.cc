// The gradients of products, Cholesky's factor, linear systems, the inverse and the determinant.
#include "linalg/solves.hh"
#include "batchlas/ops/gesv.hh"
#include "batchlas/ops/getrf.hh"
#include "batchlas/ops/getri.hh"
#include "batchlas/ops/getrs.hh"
#include "batchlas/ops/inv.hh"
#include "batchlas/ops/posv.hh"
#include "batchlas/ops/potrf.hh"
#include "batchlas/ops/potrs.hh"
#include "linalg/adjoints/backward.hh"

namespace batchlas::adjoints {
namespace {

using Operands = std::span<const View>;

constexpr Triangle lower{};
constexpr Triangle upper{.upper = true};

View conjugated_if(bool wanted, const View& x) { return wanted ? conjugated(x) : x; }

/// The lower triangular factor, or its cotangent, from the one of `uplo`.
View as_lower(const View& x, Uplo uplo) { return uplo == Uplo::Lower ? x : adjoint(x); }

/// Makes NaN of the zeros that an infinite pivot gives a solution, so that its item is seen to fail.
void fail_with(Program& program, const View& factor, const View& y) {
  if (y.given()) program.add(y, transposed(diagonal(factor)), {.second = 0}, y);
}

void product(Program& program, Call& call) {
  const auto as_used = [&](std::size_t index, const View& x) {
    return conjugated_if(call.flag(index).as<Transpose>() == Transpose::ConjTrans, x);
  };
  const View g = call.cotangent(0);
  if (const View ga = call.gradient(0); ga.given())
    program.product(g, adjoint(as_used(1, call.input(1))), {.into = as_used(0, ga)});
  if (const View gb = call.gradient(1); gb.given())
    program.product(adjoint(as_used(0, call.input(0))), g, {.into = as_used(1, gb)});
}

void cholesky(Program& program, Call& call) {
  const auto uplo = call.flag(0).as<Uplo>();
  const View factor = as_lower(call.output(0), uplo);
  const View g = program.weighted(as_lower(call.cotangent(0), uplo), triangle_of(Uplo::Lower));
  const View inner = program.product(adjoint(factor), g);
  program.weighted(inner, triangle_of(Uplo::Lower, 0.5F), inner);
  program.solve(adjoint(factor), upper, inner, inner);
  program.solve(transposed(factor), upper, transposed(inner), transposed(inner));
  program.onto_triangle(inner, uplo, call.gradient(0));
}

struct Lu {
  View factors;
  View pivots;
  View codes;
};

/// From the outputs at `first` and after.
Lu kept_factors(Call& call, std::size_t first) {
  return {call.output(first), transposed(call.output(first + 1)), call.output(first + 2)};
}

Lu factorise(Program& program, const View& a) {
  const Lu lu{program.packed(a.rows, a.rows), program.packed(a.rows, 1, DType::I32), program.packed(1, 1, DType::I32)};
  program.op({a, lu.factors, lu.pivots, lu.codes}, [](const Scene& scene, Operands x) {
    erased::getrf(scene.queue, x[0], linalg::span_of(x[2]), {.info = linalg::span_of(x[3]), .out = x[1]});
  });
  return lu;
}

/// Solves Aᴴ y = g.
void substitute_adjoint(Program& program, const View& a, const Lu& lu, const View& g, const View& y) {
  program.op({lu.factors, lu.pivots, lu.codes, a, g, y}, [](const Scene& scene, Operands x) {
    const linalg::Flags flags{Transpose::ConjTrans};
    const std::vector<AnyMatrix> inputs(x.begin(), x.end() - 1);
    const std::array<AnyMatrix, 1> outputs{x.back()};
    linalg::Work work{{scene.queue, scene.context, flags, scene.care}, x[0].batch, inputs, outputs, {}};
    linalg::substitute_lu(work);
  });
}

/// The kernels that factorise and solve at once keep an item in one block, and so do not suit a folded call.
void solve_general(Program& program, Call& call) {
  const View a = call.input(0);
  const View gb = call.gradient(1);
  View g = call.cotangent(0);
  View y = program.or_like(gb, g);
  if (call.is_folded() || call.output(1).given()) {
    substitute_adjoint(program, a, call.is_folded() ? factorise(program, a) : kept_factors(call, 1), g, y);
  } else {  // Aᴴ y = g is Aᵀ conj(y) = conj(g).
    if (program.is_complex()) g = program.copy(conjugated(g));
    y = conjugated(y);
    program.op({transposed(a), g, y},
               [](const Scene& scene, Operands x) { erased::gesv(scene.queue, x[0], x[1], {}, {.out = x[2]}); });
  }
  if (const View ga = call.gradient(0); ga.given())
    program.product(y, adjoint(call.output(0)), {.alpha = -1, .into = ga});
  if (y.conjugate && gb.given()) program.copy(y, gb);
}

void solve_positive(Program& program, Call& call) {
  const auto uplo = call.flag(0).as<Uplo>();
  const View a = call.input(0);
  const View y = program.or_like(call.gradient(1), call.cotangent(0));
  const View factor = call.is_folded() ? program.packed(a.rows, a.rows) : View{};
  program.op({a, call.cotangent(0), y, factor}, [uplo](const Scene& scene, Operands x) {
    if (x[3].given()) {
      erased::potrf(scene.queue, x[0], {.uplo = uplo, .out = x[3], .fill = true});
      erased::potrs(scene.queue, x[3], x[1], {.uplo = uplo, .out = x[2]});
    } else {
      erased::posv(scene.queue, x[0], x[1], {.uplo = uplo, .out = x[2]});
    }
  });
  if (const View ga = call.gradient(0); ga.given())
    program.onto_triangle(program.product(y, adjoint(call.output(0)), {.alpha = -1}), uplo, ga);
}

/// The cotangent of L is the lower triangle of −(y xᴴ + x yᴴ) L. As Lᴴ x would cancel, it is found as L⁻¹ b.
void solve_with_cholesky(Program& program, Call& call) {
  const auto uplo = call.flag(0).as<Uplo>();
  const View factor = as_lower(call.input(0), uplo);
  const View half = program.solve(factor, lower, call.cotangent(0));
  const View y = program.solve(adjoint(factor), upper, half, call.gradient(1));
  if (const View ga = call.gradient(0); ga.given()) {
    const View x = call.output(0);
    const View turned = program.solve(factor, lower, call.input(1));
    const View whole = program.product(y, adjoint(turned), {.alpha = -1});
    program.product(x, adjoint(half), {.alpha = -1, .plus = whole, .into = whole});
    program.weighted(whole, triangle_of(Uplo::Lower), as_lower(ga, uplo));
  }
  fail_with(program, factor, call.gradient(1));
}

void solve_triangle(Program& program, Call& call) {
  const auto uplo = call.flag(0).as<Uplo>();
  const auto trans = call.flag(1).as<Transpose>();
  const bool unit = call.flag(2).as<Diag>() == Diag::Unit;
  const auto as_used = [&](const View& x) {
    return trans == Transpose::NoTrans ? x : conjugated_if(trans == Transpose::ConjTrans, transposed(x));
  };
  const Triangle of_adjoint{.upper = (uplo == Uplo::Lower) == (trans == Transpose::NoTrans), .unit = unit};
  const View y = program.solve(adjoint(as_used(call.input(0))), of_adjoint, call.cotangent(0), call.gradient(1));
  if (const View ga = call.gradient(0); ga.given()) {
    program.product(y, adjoint(call.output(0)), {.alpha = -1, .into = as_used(ga)});
    program.weighted(ga, triangle_of(uplo, unit ? 0 : 1), ga);
  }
}

/// Of the two solves, one is with the matrix and one with its adjoint. The pivots act after both factors of that one.
void solve_with_lu(Program& program, Call& call) {
  const auto trans = call.flag(0).as<Transpose>();
  const bool plain = trans == Transpose::NoTrans;
  const bool conjugate = trans == Transpose::Trans && program.is_complex();
  const View g = call.cotangent(0);
  const View factors = conjugate ? program.copy(conjugated(call.input(0))) : call.input(0);
  const View y = program.or_like(call.gradient(1), g);
  program.op({factors, g, call.input(2), y}, [plain](const Scene& scene, Operands x) {
    erased::getrs(scene.queue, x[0], x[1], linalg::span_of(linalg::without_padding(scene, x[2])),
                  {.trans = plain ? Transpose::ConjTrans : Transpose::NoTrans, .out = x[3], .from_zero = true});
  });
  if (const View ga = conjugated_if(conjugate, call.gradient(0)); ga.given()) {
    const View solution = plain ? call.output(0) : y;
    const View half = program.solve(adjoint(factors), lower, plain ? g : call.input(1));
    const View right = program.product(program.weighted(factors, triangle_of(Uplo::Upper)), solution);
    const View left = program.solve(adjoint(factors), {.upper = true, .unit = true}, half);
    const View of_l = program.product(left, adjoint(right), {.alpha = -1});
    const View of_u = program.product(half, adjoint(solution), {.alpha = -1});
    program.weighted(of_l, triangle_of(Uplo::Lower, 0), of_l);
    program.add(of_l, program.weighted(of_u, triangle_of(Uplo::Upper), of_u), {}, ga);
  }
  fail_with(program, factors, call.gradient(1));
}

void invert(Program& program, Call& call) {
  inverse_cotangent(program, call.output(0), call.cotangent(0), call.gradient(0));
}

/// Up to order 2 the cofactors need no arithmetic. An entry that is not finite still shows.
void of_tiny_determinant(Program& program, const View& a, const View& g, const View& ga) {
  if (a.rows == 1) return static_cast<void>(program.add(g, a, {.second = 0}, ga));
  View opposite = block(conjugated(a), 1, 1, 2, 2);
  opposite.inc = -a.inc;
  opposite.ld = -a.ld;
  program.times(program.weighted(opposite, {-1, 1, -1}, ga), g, ga);
}

void determinant(Program& program, Call& call) {
  const View a = call.input(0);
  const View ga = call.gradient(0);
  if (a.rows <= 2) return of_tiny_determinant(program, a, call.cotangent(0), ga);
  const bool kept = call.output(1).given();
  const View factors = program.packed(a.rows, a.rows);
  const View pivots = kept ? transposed(call.output(2)) : program.packed(a.rows, 1, DType::I32);
  if (kept) program.copy(call.output(1), factors);
  program.op({a, factors, pivots, transposed(ga)}, [kept](const Scene& scene, Operands x) {
    const Span<int32_t> rows = linalg::span_of(linalg::without_padding(scene, x[2]));
    if (!kept) erased::getrf(scene.queue, x[0], rows, {.out = x[1]});
    erased::getri(scene.queue, x[1], x[3], rows);
  });
  program.step<FinishCofactors>({ga, a, factors, pivots, program.packed(4 * a.rows, 1, DType::I32), call.cotangent(0)});
}

void log_determinant(Program& program, Call& call) {
  const View ga = call.gradient(0);
  const bool kept = call.output(2).given();
  if (kept) {
    const View identity = program.weighted({}, {0, 1, 0}, program.matrix(ga.rows, ga.cols));
    substitute_adjoint(program, call.input(0), kept_factors(call, 2), identity, ga);
  } else {
    program.op({call.input(0), transposed(ga)},
               [](const Scene& scene, Operands x) { erased::inv(scene.queue, x[0], x[1]); });
  }
  View rate = call.cotangent(1);
  if (const View g = call.cotangent(0); g.given()) {  // The sign only turns.
    const View turn = program.times(g, conjugated(call.output(0)));
    rate = program.add(program.add(turn, conjugated(turn), {-1, {0.5F, 0.5F, 0.5F}}), rate);
  }
  program.times(conjugated_if(!kept, ga), rate, ga);
}

void determinant_keeping_factors(Program& program, Call& call) {
  call.flag(0).as<bool>() ? log_determinant(program, call) : determinant(program, call);
}

const std::array definitions{
    &define_backward<product, Sharing::Factors>("multiply_backward"),
    &define_backward<cholesky>("factor_cholesky_backward"),
    &define_backward<solve_general, Sharing::Columns>("solve_general_backward"),
    &define_backward<solve_general>("solve_keeping_factors_backward"),
    &define_backward<solve_positive, Sharing::Columns>("solve_positive_backward"),
    &define_backward<solve_with_cholesky, Sharing::Columns>("solve_with_cholesky_backward"),
    &define_backward<solve_triangle, Sharing::Columns>("solve_triangle_backward"),
    &define_backward<solve_with_lu, Sharing::Columns>("solve_with_lu_backward"),
    &define_backward<determinant_keeping_factors>("determinant_keeping_factors_backward"),
    &define_backward<invert>("invert_backward"),
    &define_backward<determinant>("determinant_backward"),
    &define_backward<log_determinant>("log_determinant_backward"),
};

}  // namespace

View inverse_cotangent(Program& program, const View& x, const View& g, const View& into) {
  const View inverse = program.copy(x);
  const View rates = program.copy(g);
  const View shifts = program.packed(1, 2 * x.rows + 2, DType::I32);
  program.step<ScaleConjugation>({inverse, rates, shifts});
  const View half = program.product(adjoint(inverse), rates, {.alpha = -1});
  const View found = program.product(half, adjoint(inverse), {.into = into});
  program.step<UnscaleConjugation>({found, shifts});
  return found;
}

}  // namespace batchlas::adjoints
