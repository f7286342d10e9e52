// The gradients of singular values, singular vectors and the polar decomposition.
#include "batchlas/ops/gesvd.hh"
#include "linalg/adjoints/backward.hh"
#include "ops/svd/gesvd/scratch.hh"
#include "select/binding.hh"

namespace batchlas::adjoints {
namespace {

/// A pin may hold the SVD, or one of its steps, to a route that takes no active sizes.
bool takes_sizes(const select::Context& context) {
  return !select::binds_any(context, {"gesvd", "gebrd", "bdsdc", "bdsqr", "ormqr", "gemm", "trsm"});
}

/// From the outputs s, U and Vᴴ, of which s is at `first`.
Svd svd_of(Call& call, std::size_t first) {
  const View s = call.output(first);
  return {s, columns(call.output(first + 1), 0, s.cols), columns(adjoint(call.output(first + 2)), 0, s.cols)};
}

View smooth_rates(Program& program, const View& s, const View& gs) {
  const View rates = program.reals(1, s.cols);
  program.step<passes::FindKinks>({s, gs, rates}, true);
  return rates;
}

/// One of `gu` and `gv` need not be given, and nor need `gs`.
void from_vectors(Program& program, const Svd& svd, const View& gs, const View& gu, const View& gv, const View& ga) {
  const auto& [s, u, v] = svd;
  const auto [tied, zero] = ties_and_zeros(program, s, u, v);
  View free = gu;
  if (program.is_complex()) {
    const View of_u = gu.given() ? program.dots(u, gu) : View{};
    const View turns = gv.given() ? program.add(program.dots(v, gv), of_u) : of_u;
    free = gu.given() ? program.copy(gu) : program.fill(program.matrix(u.rows, u.cols), 0);
    program.step<FreePhases>({free, u, turns});
  }
  const View left = free.given() ? program.product(adjoint(u), free) : View{};
  const View right = gv.given() ? program.product(adjoint(v), gv) : View{};
  const View inner = program.matrix(s.cols, s.cols);
  program.step<CoupleVectors>({inner, s, tied, zero, left, right});
  if (gs.given()) program.add(diagonal(inner), smooth_rates(program, s, gs), {}, diagonal(inner));

  // At a zero value the longer vector is not unique.
  const View rough = u.rows == v.rows ? tied : program.add(tied, zero);
  const auto beyond = [&](const View& vectors, const View& g, const View& along) {
    const View rest = program.product(vectors, along, {.alpha = -1, .plus = g});
    return program.choose(rough, {}, program.over(rest, svd.s, rest), rest);
  };
  if (v.rows > u.rows) {
    const View rest = gv.given() ? beyond(v, gv, right) : View{};
    program.product(u, adjoint(program.product(v, adjoint(inner), {.plus = rest, .into = rest})), {.into = ga});
  } else {
    const View rest = u.rows > v.rows && free.given() ? beyond(u, free, left) : View{};
    program.product(program.product(u, inner, {.plus = rest, .into = rest}), adjoint(v), {.into = ga});
  }
  program.fail_used(ga, gu, u.rows > v.rows ? rough : tied);
  program.fail_used(ga, gv, v.rows > u.rows ? rough : tied);
  if (program.is_complex() && gv.given()) {  // Nor is the phase of the right one.
    const View turns = program.matrix(1, s.cols);
    program.step<FindTurns>({turns, v, gv, zero});
    program.fail_used(ga, turns);
  }
}

void singular_values(Program& program, Call& call) {
  through_values(program, thin_svd(program, call.input(0)), call.cotangent(0), {.into = call.gradient(0)});
}

void singular_triplets(Program& program, Call& call) {
  const Svd svd = svd_of(call, 0);
  const int64_t k = svd.s.cols;
  const View ga = call.gradient(0);
  const View gu = call.cotangent(1);
  const View gv = adjoint(call.cotangent(2));
  if (!gu.given() && !gv.given())
    return static_cast<void>(through_values(program, svd, call.cotangent(0), {.into = ga}));
  from_vectors(program, svd, call.cotangent(0), columns(gu, 0, k), columns(gv, 0, k), ga);
  for (const View& g : {gu, gv}) program.fail_used(ga, columns(g, k, g.cols - k));
}

/// It is smooth at full rank, where the singular vectors may not be.
void polar(Program& program, Call& call) {
  const Svd svd = svd_of(call, 2);
  const View a = call.input(0);
  const View q = call.output(0);
  const View ga = call.gradient(0);
  const View gq = call.cotangent(0);
  const View gp = call.cotangent(1);
  View g = gq;
  if (gp.given()) {
    const bool left = call.flag(0).as<Side>() == Side::Left;
    g = left ? program.product(adjoint(gp), a, {.plus = gq}) : program.product(a, adjoint(gp), {.plus = gq});
    program.product(left ? gp : q, left ? q : gp, {.into = ga});
  }
  const auto couple = [&](const View& along) {
    const View sums = program.add(spread(svd.s, along), transposed(svd.s));
    const View skew = program.add(along, adjoint(along), {-1});
    return program.over(skew, sums, skew);
  };
  const auto beyond = [&](const View& rest) { return program.over(rest, svd.s, rest); };
  through_function(program, svd, g, couple, beyond, {.plus = gp.given() ? ga : View{}, .into = ga});
  const View singular = program.dots({}, transposed(ties_and_zeros(program, svd.s, svd.u, svd.v).second));
  for (const View& each : {gq, gp}) program.fail_used(ga, each, singular);
}

const std::array definitions{
    &define_backward<singular_values>("singular_values_backward"),
    &define_backward<singular_triplets>("singular_triplets_backward"),
    &define_backward<polar>("polar_factors_backward"),
};

}  // namespace

/// A GPU cannot tell the host whether any item is marked. There the others get the size 0, and so take no time.
Svd thin_svd(Program& program, const View& a, const View& marks) {
  const int64_t k = std::min(a.rows, a.cols);
  const View vh = program.matrix(k, a.cols);
  if (k > 8) program.reserve(ops::svd_scratch_bytes(std::max(a.rows, a.cols), k, program.dtype()));
  const Svd svd{program.reals(1, k), program.matrix(a.rows, k), adjoint(vh)};
  program.op({a, transposed(svd.s), svd.u, vh, marks}, [](const Scene& scene, std::span<const View> x) {
    AnyMatrix items = x[0];
    const auto sizes = [&](int64_t size) {
      auto* const found = scene.context.scratch(DType::I32, 1, 1, items.batch).item<int32_t>(0);
      Program::launch(scene.context, SizeMarked{x[4], found, static_cast<int32_t>(size)});
      return found;
    };
    if (x[4].given() && scene.context.device().is_gpu() && takes_sizes(scene.context)) {
      items.active_rows = sizes(items.rows);
      items.active_cols = items.rows == items.cols ? items.active_rows : sizes(items.cols);
    }
    erased::gesvd(scene.queue, items, x[1], x[2], x[3]);
  });
  return svd;
}

View through_values(Program& program, const Svd& svd, const View& gs, const Product& options) {
  const View rates = smooth_rates(program, svd.s, gs);
  if (svd.u.rows < svd.v.rows) return program.product(program.times(svd.u, rates), adjoint(svd.v), options);
  return program.product(svd.u, adjoint(program.times(svd.v, rates)), options);
}

View through_function(Program& program, const Svd& svd, const View& g, const std::function<View(View)>& couple,
                      const std::function<View(View)>& beyond, const Product& options) {
  const bool wide = svd.u.rows < svd.v.rows;
  const View& longer = wide ? svd.v : svd.u;
  const View& shorter = wide ? svd.u : svd.v;
  const View turned = program.product(wide ? adjoint(g) : g, shorter);
  const View along = program.product(adjoint(longer), turned);
  const View inner = couple(along);
  const bool square = longer.rows == shorter.rows;
  const View rest = square ? View{} : beyond(program.product(longer, along, {-1, turned, turned}));
  const View found = program.product(longer, inner, {.plus = rest, .into = rest});
  return wide ? program.product(shorter, adjoint(found), options) : program.product(found, adjoint(shorter), options);
}

}  // namespace batchlas::adjoints
