// The gradients of LU factors, of the inverse from a Cholesky factor, and of whole powers.
#include "linalg/adjoints/backward.hh"
#include "linalg/lu.hh"
#include "linalg/powers.hh"

namespace batchlas::adjoints {
namespace {

constexpr Weights below{1, 0, 0};

void exchange_rows(Program& program, const View& from, const View& pivots, bool undo, const View& to) {
  program.op({from, pivots, to}, [undo](const Scene& scene, std::span<const View> x) {
    linalg::exchange_rows(scene, x[0], x[1], undo, x[2]);
  });
}

/// Unless the item is tall, its last pivot divides only zeros, and so it may be zero itself.
void lu(Program& program, Call& call) {
  const View factors = call.output(0);
  const View g = call.cotangent(0);
  const int64_t m = factors.rows;
  const int64_t n = factors.cols;
  const int64_t k = std::min(m, n);
  const View square = block(factors, 0, 0, k, k);
  const View found = program.weighted(g, triangle_of(Uplo::Upper));
  const View gu = block(found, 0, 0, k, n);
  const View u = program.weighted(block(factors, 0, 0, k, n), triangle_of(Uplo::Upper));
  const View gl = program.weighted(block(g, 0, 0, k, k), below);
  const View inner = program.product(adjoint(program.weighted(square, below)), gl, {.plus = gl});
  program.product(gu, adjoint(u), {.alpha = -1, .plus = inner, .into = inner});
  program.weighted(inner, below, inner);
  const View divisor = block(u, 0, 0, k, k);
  if (m > k) {
    const View rest = block(g, k, 0, m - k, k);
    const View beyond = program.product(adjoint(block(factors, k, 0, m - k, k)), rest);
    program.add(inner, program.weighted(beyond, triangle_of(Uplo::Upper), beyond), {-1}, inner);
    program.solve(conjugated(divisor), {.upper = true}, transposed(rest), transposed(block(found, k, 0, m - k, k)));
  } else {
    program.fill(block(divisor, k - 1, k - 1, 1, 1), 1);
  }
  program.solve(conjugated(divisor), {.upper = true}, transposed(inner), transposed(inner));
  program.add(columns(gu, 0, k), inner, {}, columns(gu, 0, k));
  program.solve(adjoint(square), {.upper = true, .unit = true}, gu, gu);
  program.add(found, block(factors, 0, 0, 1, 1), {.second = 0}, found);  // An item that has failed must show it.
  exchange_rows(program, found, transposed(call.output(1)), true, call.gradient(0));
}

void unpack_lu(Program& program, Call& call) {
  const View ga = call.gradient(0);
  View gl = call.cotangent(0);
  if (gl.given() && call.flag(0).as<linalg::Exchanges>() == linalg::Exchanges::InLower) {
    gl = program.matrix(gl.rows, gl.cols);
    exchange_rows(program, call.cotangent(0), call.input(1), false, gl);
  }
  program.fill(ga, 0);
  if (gl.given()) program.weighted(gl, below, columns(ga, 0, gl.cols));
  if (const View gu = call.cotangent(1); gu.given()) {
    const View top = block(ga, 0, 0, gu.rows, gu.cols);
    program.add(top, program.weighted(gu, triangle_of(Uplo::Upper)), {}, top);
  }
}

/// The cotangent of L is the lower triangle of −X (G + Gᴴ) L⁻ᴴ.
void invert_with_cholesky(Program& program, Call& call) {
  const bool is_lower = call.flag(0).as<Uplo>() == Uplo::Lower;
  const auto as_lower = [&](const View& x) { return is_lower ? x : adjoint(x); };
  const View half = program.add(call.cotangent(0), adjoint(call.cotangent(0)));
  program.solve(as_lower(call.input(0)), {}, half, half);
  const View whole = program.product(call.output(0), adjoint(half), {.alpha = -1});
  program.weighted(whole, triangle_of(Uplo::Lower), as_lower(call.gradient(0)));
}

/// The gradient is the derivative of the power at Aᴴ along G.
void whole_power(Program& program, Call& call) {
  const auto power = call.flag(0).as<uint64_t>();
  const View a = adjoint(call.input(0));
  const View g = call.cotangent(0);
  if (power == 0) return static_cast<void>(program.fill(call.gradient(0), 0));
  if (power == 1) return static_cast<void>(program.copy(g, call.gradient(0)));
  const std::vector<bool> squares = linalg::squarings(power);
  View x = a;
  View slope = g;
  for (std::size_t at = 0; at < squares.size(); ++at) {
    const bool is_last = at + 1 == squares.size();
    const View right = squares[at] ? x : a;
    const View sum = program.product(slope, right, {.into = is_last ? call.gradient(0) : View{}});
    slope = program.product(x, squares[at] ? slope : g, {.plus = sum, .into = sum});
    if (!is_last) x = program.product(x, right);
  }
}

const std::array definitions{
    &define_backward<lu>("factor_lu_backward"),
    &define_backward<lu>("factor_any_lu_backward"),
    &define_backward<unpack_lu>("unpack_lu_backward"),
    &define_backward<invert_with_cholesky>("invert_with_cholesky_backward"),
    &define_backward<whole_power>("whole_power_backward"),
};

}  // namespace
}  // namespace batchlas::adjoints
