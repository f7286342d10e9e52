// The gradient of the exponential.
#include <bit>

#include "linalg/adjoints/backward.hh"
#include "ops/general/expm/call.hh"

namespace batchlas::adjoints {
namespace {

/// It is the corner of the exponential of (Aᴴ, G; 0, Aᴴ). G is scaled to a norm below 1, so that it adds no squarings.
void exponential(Program& program, Call& call) {
  const View a = adjoint(call.input(0));
  const View g = call.cotangent(0);
  const int64_t n = a.rows;
  const float shrink = 0.25F / static_cast<float>(std::bit_ceil(static_cast<uint64_t>(n)));
  const View factor = program.weighted(moderating_factor(program, g), {shrink, shrink, shrink});
  const View whole = program.matrix(2 * n, 2 * n);
  program.copy(program.copy(a, block(whole, 0, 0, n, n)), block(whole, n, n, n, n));
  program.fill(block(whole, n, 0, n, n), 0);
  program.times(g, factor, block(whole, 0, n, n, n));
  program.op({whole},
             [](const Scene& scene, std::span<const View> x) { scene.context.run_uniform(ops::Expm{x[0], x[0]}); });
  // The driver pads its matrices, and has a few vectors too.
  program.reserve(ops::expm_matrices * (2 * n + 4) * (2 * n + 4) * size_of(a.dtype));
  program.over(block(whole, 0, n, n, n), factor, call.gradient(0));
}

[[maybe_unused]] const linalg::Function& exponential_backward = define_backward<exponential>("exponential_backward");

}  // namespace
}  // namespace batchlas::adjoints
