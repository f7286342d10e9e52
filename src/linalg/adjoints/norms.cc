// The gradients of norms and condition numbers. A flag names the norm by its letter in `Norm`, by that letter in lower
// case for the least in place of the largest, or by N for the nuclear norm.
#include "batchlas/ops/inv.hh"
#include "batchlas/ops/norm.hh"
#include "linalg/adjoints/backward.hh"
#include "linalg/adjoints/kernel_norms.hh"

namespace batchlas::adjoints {
namespace {

/// What a gradient is multiplied by, from the norm.
using Rate = std::function<View(const View&)>;

bool takes_svd(char kind) { return kind == 'N' || kind == 'S' || kind == 's'; }

View norm_of(Program& program, const View& a, Norm kind) {
  const View norm = program.reals(1, 1);
  program.op({a, norm}, [kind](const Scene& scene, std::span<const View> x) {
    erased::norm(scene.queue, x[0], x[1], {.kind = kind});
  });
  return norm;
}

View sum_of(Program& program, const View& row) { return program.dots({}, transposed(row)); }

/// For a function of the values that is smooth at ties, and so has a kink only at zero.
View through_all_values(Program& program, const Svd& svd, const View& rates, const Product& options) {
  const View found = program.product(program.times(svd.u, rates), adjoint(svd.v), options);
  program.fail_used(found, ties_and_zeros(program, svd.s, svd.u, svd.v).second);
  return found;
}

View by_values(Program& program, char kind, const Svd& svd, const Rate& rate, const Product& options) {
  const View& s = svd.s;
  if (kind == 'N') return through_all_values(program, svd, rate(sum_of(program, s)), options);
  const int64_t place = kind == 'S' ? 0 : s.cols - 1;
  const View rates = program.fill(program.reals(1, s.cols), 0);
  program.copy(rate(columns(s, place, 1)), columns(rates, place, 1));
  return through_values(program, svd, rates, options);
}

/// `value` is the norm, if it is known.
View of_norm(Program& program, char kind, const View& a, const View& value, const Rate& rate, const View& into = {}) {
  if (takes_svd(kind)) return by_values(program, kind, thin_svd(program, a), rate, {.into = into});
  const View out = program.or_like(into, a);
  if (kind == 'F') {
    const View norm = value.given() ? value : norm_of(program, a, Norm::Frobenius);
    const View factors = program.reals(1, 2);
    program.step<FrobeniusFactors>({factors, a, norm, rate(norm)});
    return program.scale(a, columns(factors, 0, 1), columns(factors, 1, 1), false, out);
  }
  const auto by_columns = [&](const View& x) { return kind == 'O' || kind == 'o' ? x : transposed(x); };
  const View marks = program.reals(1, by_columns(a).cols);
  const View norm = program.reals(1, 1);
  program.step<MarkExtremeColumn>({marks, norm, by_columns(a), value}, kind == 'o' || kind == 'i');
  program.times(marks, rate(norm), marks);
  program.step<WeighSigns>({out, a, spread(by_columns(marks), a)});
  return out;
}

void norm(Program& program, Call& call) {
  const auto kind = call.flag(0).as<char>();
  View a = call.input(0);
  if (takes_svd(kind)) a = program.times(a, moderating_factor(program, a), call.gradient(0));
  of_norm(program, kind, a, call.output(0), [&](const View& /*norm*/) { return call.cotangent(0); }, call.gradient(0));
}

/// The condition number times the gradients of the logarithms of its two factors, at a moderate scale.
void condition(Program& program, Call& call) {
  const auto kind = call.flag(0).as<char>();
  const View factor = moderating_factor(program, call.input(0));
  // An SVD takes most of the workspace, so then the gradient's memory holds A until the first term takes its place.
  const View home = takes_svd(kind) ? call.gradient(0) : View{};
  const View a = program.times(call.input(0), factor, home);
  const View weight = program.times(call.cotangent(0), call.output(0));
  const auto rate = [&](const View& norm) { return program.over(weight, norm); };
  View found;
  if (kind == 'S' || kind == 's') {
    const Svd svd = thin_svd(program, a);
    found = by_values(program, kind, svd, rate, {.into = home});
    by_values(program, kind == 'S' ? 's' : 'S', svd, rate, {-1, found, found});
  } else if (kind == 'N') {
    // The values of the inverse are the reciprocals.
    const Svd svd = thin_svd(program, a);
    const View reciprocals = program.over(program.fill(program.reals(1, a.cols), 1), svd.s);
    const View falls = program.times(program.times(reciprocals, rate(sum_of(program, reciprocals))), reciprocals);
    const View rates = program.add(spread(rate(sum_of(program, svd.s)), falls), falls, {-1});
    found = through_all_values(program, svd, rates, {.into = home});
  } else {
    const View x = program.matrix(a.rows, a.cols);
    program.op({a, x}, [](const Scene& scene, std::span<const View> y) { erased::inv(scene.queue, y[0], y[1]); });
    found = of_norm(program, kind, a, {}, rate);
    program.add(found, inverse_cotangent(program, x, of_norm(program, kind, x, {}, rate)), {}, found);
  }
  program.times(found, factor, call.gradient(0));
}

const std::array definitions{&define_backward<norm>("norm_backward"),
                             &define_backward<condition>("condition_backward")};

}  // namespace

View moderating_factor(Program& program, const View& a) {
  const View factor = program.reals(1, 1);
  program.step<UnitFactor>({factor, norm_of(program, a, Norm::Max)});
  return factor;
}

}  // namespace batchlas::adjoints
