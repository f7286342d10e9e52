// The gradients of the pseudoinverse and of least squares.
//
// At full rank they follow from Golub and Pereyra's formula, with no SVD. An item that has been cut takes one, as the
// values that were dropped still turn the vectors of those that were kept.
#include "linalg/adjoints/backward.hh"
#include "linalg/invocation.hh"

namespace batchlas::adjoints {
namespace {

struct Cut {
  View rank;
  View is_cut;
  View jumps;
};

/// The cut-off that is not given is a few rounding errors.
Cut judge(Program& program, Call& call, const View& rank, const View& cutoffs, const View& result) {
  const View a = call.input(0);
  const double ratio = call.flag(1).as(gpu::Constants<double>::epsilon);
  const Cutoff cutoff{.zero = ratio == 0,
                      .below_one = ratio < 1,
                      .count = static_cast<int32_t>(std::min(a.rows, a.cols)),
                      .denoise = call.flag(0).as<bool>()};
  const View marks = program.reals(1, 2);
  program.step<JudgeCut>({marks, rank, cutoffs, block(result, 0, 0, 1, 1)}, cutoff);
  return {rank, columns(marks, 0, 1), columns(marks, 1, 1)};
}

/// Of the items that have been cut.
struct Truncated {
  Svd svd;
  View reciprocals;

  Truncated(Program& program, const View& a, const Cut& cut)
      : svd(thin_svd(program, a, cut.is_cut)), reciprocals(program.reals(1, svd.s.cols)) {
    program.step<InvertKept>({reciprocals, svd.s, cut.rank});
  }

  /// The cotangent of A from `h`, that of the adjoint of its pseudoinverse.
  View cotangent(Program& program, const View& h) const {
    const auto couple = [&](const View& along) {
      const View inner = program.matrix(along.rows, along.cols);
      program.step<CoupleAcrossCut>({inner, along, svd.s, reciprocals});
      return inner;
    };
    const auto beyond = [&](const View& x) { return program.scale(x, reciprocals, reciprocals, false, x); };
    return through_function(program, svd, h, couple, beyond);
  }
};

/// For a tall A of full rank, and its pseudoinverse X: −Xᴴ G Xᴴ + (I − A X) Gᴴ X Xᴴ. One X of each term is divided by
/// the factor, as the product of two may be out of range where that of three is not.
void of_tall_inverse(Program& program, const View& a, const View& x, const View& g, const View& factor,
                     const View& ga) {
  const View small = program.over(x, factor);
  const View part = program.product(adjoint(g), program.product(small, adjoint(x)));
  program.product(a, program.product(x, part), {-1, part, part});
  program.product(adjoint(small), program.product(g, adjoint(x)), {-1, part, part});
  program.times(part, factor, ga);
}

void pseudoinverse(Program& program, Call& call) {
  const View a = call.input(0);
  const View x = call.output(0);
  const View g = call.cotangent(0);
  const View ga = call.gradient(0);
  const Cut cut = judge(program, call, call.output(1), call.input(1), x);
  const auto as_tall = [&](const View& y) { return a.rows < a.cols ? adjoint(y) : y; };
  View factor;
  if (a.rows == a.cols) {
    inverse_cotangent(program, x, g, ga);
  } else {
    factor = moderating_factor(program, a);
    of_tall_inverse(program, as_tall(a), as_tall(x), as_tall(g), factor, as_tall(ga));
  }
  // A single value is cut only if it is zero or the cut-off is at least 1, and then the result is zero.
  if (std::min(a.rows, a.cols) == 1) {
    program.choose(cut.is_cut, {}, ga, ga);
  } else {
    program.if_any(cut.is_cut, [&] {
      if (!factor.given()) factor = moderating_factor(program, a);
      const Truncated truncated(program, program.times(a, factor), cut);
      const View found = truncated.cotangent(program, program.times(adjoint(g), factor));
      program.choose(cut.is_cut, program.times(found, factor, found), ga, ga);
    });
  }
  program.fail_used(ga, g, cut.jumps);
}

/// A system whose A has been multiplied by the factor. So have B and the residual, which leaves the solution as it is.
struct System {
  View a;
  View x;
  View residual;  ///< Given if A is tall.
};

struct Gradients {
  View a;
  View b;
};

/// From the cotangent of the solution, through a QR factorisation of A or of its adjoint.
Gradients at_full_rank(Program& program, const System& system, const View& g, const View& into) {
  const auto& [a, x, residual] = system;
  constexpr Triangle upper{.upper = true};
  if (a.rows > a.cols) {
    const View r = thin_qr(program, a, false).second;
    const View z = program.solve(r, upper, program.solve(adjoint(r), {}, g));
    const View gb = program.product(a, z);
    const View ga = program.product(residual, adjoint(z), {.into = into});
    return {program.product(gb, adjoint(x), {-1, ga, ga}), gb};
  }
  // Aᵀ = Q R, and so the adjoint of the pseudoinverse is conj(R)⁻¹ Qᵀ.
  const auto [q, r] = thin_qr(program, transposed(a), true);
  const View along = program.product(transposed(q), g);
  const View gb = program.solve(conjugated(r), upper, along);
  const View ga = program.product(gb, adjoint(x), {.alpha = -1, .into = into});
  if (a.rows == a.cols) return {ga, gb};
  const View unseen = program.product(conjugated(q), along, {.alpha = -1, .plus = g});
  const View multipliers = program.solve(conjugated(r), upper, program.product(transposed(q), x));
  return {program.product(multipliers, adjoint(unseen), {.plus = ga, .into = ga}), gb};
}

/// Items that have become the columns of one have no rank, so it is found again.
Cut judge_system(Program& program, Call& call) {
  if (call.output(1).given()) return judge(program, call, call.output(1), call.input(2), call.output(0));
  const View rank = program.packed(1, 1, DType::I32);
  program.op({call.input(0), call.input(2), rank}, [](const Scene& scene, std::span<const View> x) {
    const AnyMatrix no_sides = x[0].block(0, 0, x[0].rows, 0);
    linalg::call({scene, no_sides.batch, {}, {}, {}}, *linalg::functions().at("least_squares"), scene.flags,
                 {x[0], no_sides, x[1]}, {AnyMatrix{}, x[2]});
  });
  return judge(program, call, rank, call.input(2), {});
}

/// From the cotangents of the solution and of the squared residuals, of which one need not be given.
void of_solution(Program& program, Call& call, const Gradients& into) {
  const View a = call.input(0);
  const View g = call.cotangent(0);
  const View rates = call.cotangent(3);
  const Cut cut = judge_system(program, call);
  const View factor = moderating_factor(program, a);
  const View b = program.times(call.input(1), factor);
  System system{program.times(a, factor), call.output(0), {}};
  if (a.rows > a.cols) system.residual = program.product(system.a, system.x, {.alpha = -1, .plus = b});
  const View half_pull = rates.given() ? program.over(program.times(system.residual, rates), factor) : View{};

  const auto zero = [&](const View& like) { return program.fill(program.matrix(like.rows, like.cols), 0); };
  const Gradients found = g.given() ? at_full_rank(program, system, g, into.a) : Gradients{zero(a), zero(b)};
  program.if_any(cut.is_cut, [&] {
    // The residual is orthogonal to the matrix, but not to its dropped part.
    const View whole = rates.given() ? program.product(adjoint(a), half_pull, {.alpha = -2, .plus = g}) : g;
    const Truncated truncated(program, system.a, cut);
    const View along = program.product(adjoint(truncated.svd.v), whole);
    program.times(along, transposed(truncated.reciprocals), along);
    program.choose(cut.is_cut, program.product(truncated.svd.u, along), found.b, found.b);
    if (!into.a.given()) return;
    program.choose(cut.is_cut, truncated.cotangent(program, program.product(b, adjoint(whole))), found.a, found.a);
  });

  if (into.b.given()) {
    program.times(found.b, factor, into.b);
    if (rates.given()) program.add(into.b, half_pull, {2}, into.b);
  }
  if (!into.a.given()) return;
  program.times(found.a, factor, into.a);
  if (rates.given()) program.product(half_pull, adjoint(system.x), {-2, into.a, into.a});
  for (const View& each : {g, rates}) program.fail_used(into.a, each, cut.jumps);
}

void least_squares(Program& program, Call& call) {
  const Gradients into{call.gradient(0), call.gradient(1)};
  const View a = call.input(0);
  const View rates = call.cotangent(3);
  if (a.rows * a.cols > 0 && (call.cotangent(0).given() || rates.given())) {
    of_solution(program, call, into);
  } else {
    for (const View& gradient : {into.a, into.b}) {
      if (gradient.given()) program.fill(gradient, 0);
    }
    if (rates.given() && into.b.given()) program.add(into.b, program.times(call.input(1), rates), {2}, into.b);
  }
  if (const View gs = call.cotangent(2); gs.given() && into.a.given())
    through_values(program, thin_svd(program, a), gs, {.plus = into.a, .into = into.a});
}

const std::array definitions{
    &define_backward<pseudoinverse>("pseudo_inverse_backward"),
    &define_backward<least_squares, Sharing::Columns>("least_squares_backward"),
};

}  // namespace
}  // namespace batchlas::adjoints
