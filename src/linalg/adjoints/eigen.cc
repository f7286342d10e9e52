// The gradients of eigenvalues, eigenvectors and functions of a Hermitian matrix.
#include "batchlas/ops/syev.hh"
#include "batchlas/ops/sygv.hh"
#include "linalg/adjoints/backward.hh"

namespace batchlas::adjoints {
namespace {

/// Values with their vectors, or the cotangents of those.
struct Pairs {
  View w;
  View v;
};

Pairs all_pairs(Program& program, Call& call) {
  const View a = call.input(0);
  const Pairs pairs{program.reals(1, a.rows), program.matrix(a.rows, a.rows)};
  const auto run = [uplo = call.flag(0).as<Uplo>()](const Scene& scene, std::span<const View> x) {
    if (x[1].given()) {
      erased::sygv(scene.queue, x[0], x[1], x[2], {.uplo = uplo, .out = x[3]});
    } else {
      erased::syev(scene.queue, x[0], x[2], {.uplo = uplo, .out = x[3]});
    }
  };
  program.op({a, call.input(1), transposed(pairs.w), pairs.v}, run);
  return pairs;
}

/// `basis` holds all the vectors, as those of `pairs` do, up to phases.
void from_pairs(Program& program, Call& call, const Pairs& pairs, const Pairs& g, const View& basis) {
  const auto& [w, v] = pairs;
  const bool generalised = call.input(1).given();
  View left;
  View dots;
  if (g.w.given()) {
    const View rates = program.reals(1, w.cols);
    program.step<passes::FindKinks>({w, g.w, rates}, false);
    left = program.times(v, rates);
  }
  if (g.v.given()) {
    const View orthonormal = generalised ? View{} : basis;
    const View tied = ties_and_zeros(program, w, orthonormal, orthonormal).first;
    View free = g.v;
    if (program.is_complex()) {
      free = program.copy(g.v);
      program.step<FreePhases>({free, v, program.dots(v, g.v)});
    }
    const View inner = program.matrix(w.cols, w.cols);
    program.step<CoupleVectors>({inner, w, tied, {}, program.product(adjoint(basis), free), {}});
    left = program.product(basis, inner, {.plus = left, .into = left});
    program.fail_used(left, g.v, tied);
    if (call.gradient(1).given()) dots = program.dots(v, free);
  }
  const auto uplo = call.flag(0).as<Uplo>();
  if (const View ga = call.gradient(0); ga.given()) program.onto_triangle(program.product(left, adjoint(v)), uplo, ga);
  if (const View gb = call.gradient(1); gb.given()) {
    program.times(left, w, left);
    if (dots.given()) {
      const View stretch = program.add(dots, conjugated(dots), {1, {0.25F, 0.25F, 0.25F}});
      program.add(left, program.times(v, stretch), {}, left);
    }
    program.onto_triangle(program.product(left, adjoint(v), {.alpha = -1}), uplo, gb);
  }
}

void part_of_spectrum(Program& program, Call& call) {
  const Pairs all = all_pairs(program, call);
  const auto spliced = [&](const View& whole, const View& part) {
    program.copy(part, columns(whole, call.flag(1).as<int64_t>(), part.cols));
    return whole;
  };
  const auto padded = [&](const View& g) {
    return g.given() ? spliced(program.fill(program.matrix(g.rows, all.w.cols, g.dtype), 0), g) : g;
  };
  // Where two components are the largest, the call's own vector may have another sign than the one found here.
  const View v = call.cotangent(1).given() ? spliced(program.copy(all.v), call.output(1)) : all.v;
  const View gw = padded(call.cotangent(0));
  from_pairs(program, call, {all.w, v}, {gw, padded(call.cotangent(1))}, all.v);
}

void spectrum(Program& program, Call& call) {
  if (call.flag(1).given()) return part_of_spectrum(program, call);
  const Pairs pairs = call.output(1).given() ? Pairs{call.output(0), call.output(1)} : all_pairs(program, call);
  from_pairs(program, call, pairs, {call.cotangent(0), call.cotangent(1)}, pairs.v);
}

void mirror_lower(Program& program, Call& call) {
  const View g = call.cotangent(0);
  const Weights triangle = triangle_of(call.flag(0).as(Uplo::Lower), 0.5F);
  program.add(g, call.flag(1).as(false) ? transposed(g) : adjoint(g), {1, triangle}, call.gradient(0));
}

/// By the theorem of Daleckii and Krein.
void function_of_spectrum(Program& program, Call& call) {
  const SpectralFunction f{call.flag(2).as<double>(), call.flag(1).as<char>()};
  const View w = call.output(1);
  const View v = call.output(2);
  const View g = call.cotangent(0);
  const bool is_root = f.letter == 'P' && f.power > 0 && f.power != std::floor(f.power);
  const View zero = is_root ? ties_and_zeros(program, w, v, v).second : View{};
  const View inner = program.product(program.product(adjoint(v), g), v);
  program.step<WeighByDifferences>({inner, inner, w, zero, call.output(0)}, f);
  const View whole = program.product(program.product(v, inner), adjoint(v));
  program.onto_triangle(whole, call.flag(0).as<Uplo>(), call.gradient(0));
  if (is_root && f.power < 1) program.fail_used(call.gradient(0), g, program.dots({}, transposed(zero)));
}

const std::array definitions{
    &define_backward<spectrum>("eigenvalues_backward"),
    &define_backward<spectrum>("eigenpairs_backward"),
    &define_backward<spectrum>("generalised_eigenvalues_backward"),
    &define_backward<spectrum>("generalised_eigenpairs_backward"),
    &define_backward<mirror_lower>("mirror_lower_backward"),
    &define_backward<function_of_spectrum>("function_of_spectrum_backward"),
};

}  // namespace

std::pair<View, View> ties_and_zeros(Program& program, const View& values, const View& left, const View& right) {
  const std::pair masks{program.reals(1, values.cols), program.reals(1, values.cols)};
  program.step<passes::FindTies>({values, left, right, masks.first, masks.second});
  return masks;
}

}  // namespace batchlas::adjoints
