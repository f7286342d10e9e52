#include "cases/projection.hh"

#include <algorithm>
#include <cmath>
#include <map>

#include "cases/linear_map.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

using Map = LinearMap;
using verify::Factor;

/// Errors are weighed against this many roundings at most, since a longer side would let a wrong result pass.
constexpr int64_t most_roundings = 4096;

struct Call {
  const Problem& problem;
  const Operands& before;
  const Operands& after;

  Uplo uplo() const { return problem.flag<Uplo>("uplo"); }
  Transpose trans() const { return problem.flag<Transpose>("trans"); }
  Map given(std::string_view name) const { return Map::of(before[name]); }
  Map result(std::string_view name) const { return Map::of(after.result(name)); }
};

/// The largest relative error.
using Error = std::optional<double>;

Map identity(int64_t order) { return Map::identity(order, order); }

Map from_cholesky(const AnyMatrix& factor, Uplo uplo) {
  const Map plain = Map::of(factor, triangle(uplo));
  const Map adjoint = Map::adjoint(factor, triangle(uplo));
  return uplo == Uplo::Lower ? plain * adjoint : adjoint * plain;
}

/// op(A), from the factors and pivots of A.
Map from_lu(const AnyMatrix& factors, std::vector<int32_t> pivots, Transpose trans = Transpose::NoTrans) {
  const int64_t m = factors.rows;
  const int64_t k = std::min(m, factors.cols);
  const bool plain = trans == Transpose::NoTrans;
  const Map lower =
      Map::of(factors.block(0, 0, m, k), Part::Below, trans) + (plain ? Map::identity(m, k) : Map::identity(k, m));
  const Map upper = Map::of(factors.block(0, 0, k, factors.cols), Part::Upper, trans);
  const Map rows = Map::exchanges(std::move(pivots), m, plain);
  return plain ? rows * lower * upper : upper * lower * rows;
}

double departure_from_orthonormal(const AnyMatrix& q) {
  return difference(Map::adjoint(q) * Map::of(q), identity(q.cols));
}

/// Infinite unless they rise, or fall if `direction` is negative.
double disorder(const AnyMatrix& values, double direction) {
  for (int64_t k = 1; k < values.rows; ++k) {
    if (!(direction * (verify::load(values, k, 0, 0) - verify::load(values, k - 1, 0, 0)).real() >= 0)) return INFINITY;
  }
  return 0;
}

/// Between the Frobenius norm of a matrix, or of the Hermitian one that a triangle stands for, and that of its values.
double difference_in_norm(const AnyMatrix& a, Part part, const AnyMatrix& values) {
  const auto norm = [](const AnyMatrix& matrix, Part read) {
    double squares = 0;
    for (int64_t j = 0; j < matrix.cols; ++j) {
      for (int64_t i = read == Part::Lower ? j : 0; i < (read == Part::Upper ? j + 1 : matrix.rows); ++i) {
        const std::complex<double> entry = verify::load(matrix, i, j, 0);
        squares += (read == Part::All || i == j ? 1 : 2) * (entry.real() * entry.real() + entry.imag() * entry.imag());
      }
    }
    return std::sqrt(squares);
  };
  const double share = std::abs(norm(values, Part::All) / norm(a, part) - 1);
  return std::isnan(share) ? INFINITY : share;
}

Error gemm(const Call& call) {
  const Problem& problem = call.problem;
  if (problem.flag<Precision>("precision") == Precision::TF32 || problem.number("alpha") == 0.0) return {};
  const Map product = problem.number("alpha") *
                      Map::of(call.before["A"], Part::All, problem.flag<Transpose>("transA")) *
                      Map::of(call.before["B"], Part::All, problem.flag<Transpose>("transB"));
  const std::complex<double> beta = problem.number("beta");
  return difference(call.result("C"), beta == 0.0 ? product : product + beta * call.given("C"));
}

Error trsm(const Call& call) {
  const Problem& problem = call.problem;
  if (problem.number("alpha") == 0.0) return {};
  const auto diag = problem.flag<Diag>("diag");
  const Map stored = Map::of(call.before["A"], triangle(call.uplo(), diag), call.trans());
  const Map a = diag == Diag::Unit ? stored + identity(problem.n) : stored;
  const bool left = problem.flag<Side>("side") == Side::Left;
  return difference(left ? a * call.result("B") : call.result("B") * a, problem.number("alpha") * call.given("B"));
}

Error potrf(const Call& call) {
  return difference(from_cholesky(call.after.result("A"), call.uplo()), Map::hermitian(call.before["A"], call.uplo()));
}

Error potri(const Call& call) {
  const Map inverse = Map::hermitian(call.after.result("A"), call.uplo());
  return difference(from_cholesky(call.before["A"], call.uplo()) * inverse, identity(call.problem.n));
}

Error potrs(const Call& call) {
  return difference(from_cholesky(call.before["A"], call.uplo()) * call.result("B"), call.given("B"));
}

Error posv(const Call& call) {
  return difference(Map::hermitian(call.before["A"], call.uplo()) * call.result("B"), call.given("B"));
}

Error getrf(const Call& call) {
  return difference(from_lu(call.after.result("A"), pivots_from_one(call.problem, call.after)), call.given("A"));
}

Error getrs(const Call& call) {
  const Map a = from_lu(call.before["A"], pivots_from_one(call.problem, call.before), call.trans());
  return difference(a * call.result("B"), call.given("B"));
}

Error getri(const Call& call) {
  const Map a = from_lu(call.before["A"], pivots_from_one(call.problem, call.before));
  return difference(a * call.result("C"), identity(call.problem.n));
}

Error gesv(const Call& call) {
  return difference(Map::of(call.before["A"], Part::All, call.trans()) * call.result("B"), call.given("B"));
}

Error inv(const Call& call) { return difference(call.given("A") * call.result("C"), identity(call.problem.n)); }

Error geqrf(const Call& call) {
  const AnyMatrix factors = call.after.result("A");
  const Map q = Map::reflectors(factors, call.after["tau"], factors.rows);
  return difference(q * Map::of(factors, Part::Upper), call.given("A"));
}

Error orgqr(const Call& call) {
  const AnyMatrix a = call.before["A"];
  return difference(Map::reflectors(a, call.before["tau"], a.rows) * Map::identity(a.rows, a.cols), call.result("A"));
}

Error ormqr(const Call& call) {
  if (call.trans() == Transpose::Trans && is_complex(call.problem.dtype)) return {};
  const Map q =
      Map::reflectors(call.before["A"], call.before["tau"], call.problem.n, {}, call.trans() != Transpose::NoTrans);
  const bool left = call.problem.flag<Side>("side") == Side::Left;
  return difference(left ? q * call.given("C") : call.given("C") * q, call.result("C"));
}

/// The normal equations.
double least_squares(const AnyMatrix& a, const Map& b, const Map& x) {
  return difference(Map::adjoint(a) * Map::of(a) * x, Map::adjoint(a) * b);
}

Error gels(const Call& call) {
  const AnyMatrix a = call.before["A"];
  const AnyMatrix x = call.after.result("B");
  if (call.trans() != Transpose::NoTrans || a.rows < a.cols) return {};
  return least_squares(a, call.given("B"), Map::of(x.block(0, 0, a.cols, x.cols)));
}

Error gelss(const Call& call) { return least_squares(call.before["A"], call.given("B"), call.result("X")); }

Error pinv(const Call& call) {
  const AnyMatrix a = call.before["A"];
  return std::max(least_squares(a, identity(a.rows), call.result("X")),
                  difference(call.result("X") * Map::of(a) * Map::adjoint(a), Map::adjoint(a)));
}

Error syev(const Call& call) {
  const AnyMatrix a = call.before["A"];
  const AnyMatrix w = call.after["w"];
  const double values = std::max(disorder(w, 1), difference_in_norm(a, triangle(call.uplo()), w));
  if (call.problem.flag<Job>("jobz") == Job::None) return values;
  const Map v = call.result("A");
  return std::max({values, departure_from_orthonormal(call.after.result("A")),
                   difference(Map::hermitian(a, call.uplo()) * v, v * Map::diagonal(w, a.rows, a.rows))});
}

Error gesvd(const Call& call) {
  const AnyMatrix u = call.after["U"];
  const AnyMatrix s = call.after["s"];
  const AnyMatrix vh = call.after["Vh"];
  if (u.given() != vh.given()) return {};
  const double values = std::max(disorder(s, -1), difference_in_norm(call.before["A"], Part::All, s));
  if (!u.given()) return values;
  return std::max({values, departure_from_orthonormal(u), departure_from_orthonormal(vh.transposed()),
                   difference(Map::of(u) * Map::diagonal(s, u.cols, vh.rows) * Map::of(vh), call.given("A"))});
}

Error sytrd(const Call& call) {
  const int64_t n = call.problem.n;
  const Map q = Map::reflectors(call.after.result("A"), call.after["tau"], n, {Factor::Tridiagonal, call.uplo()});
  const Map t = Map::diagonal(call.after["d"], n, n) + Map::diagonal(call.after["e"], n, n, 1) +
                Map::diagonal(call.after["e"], n, n, -1);
  return difference(Map::hermitian(call.before["A"], call.uplo()) * q, q * t);
}

Error gebrd(const Call& call) {
  const AnyMatrix stored = call.after.result("A");
  const int64_t m = stored.rows;
  const int64_t n = stored.cols;
  const Map b = Map::diagonal(call.after["d"], m, n) + Map::diagonal(call.after["e"], m, n, m < n ? 1 : -1);
  return difference(call.given("A") * Map::reflectors(stored, call.after["taup"], n, {Factor::BidiagonalP}),
                    Map::reflectors(stored, call.after["tauq"], m, {Factor::BidiagonalQ}) * b);
}

}  // namespace

std::optional<double> projected_residual(const Problem& problem, const Operands& before, const Operands& after) {
  static const std::map<std::string, Error (*)(const Call&)> checks{
      {"gebrd", gebrd}, {"gels", gels},   {"gelss", gelss}, {"gemm", gemm},   {"geqrf", geqrf}, {"gesv", gesv},
      {"gesvd", gesvd}, {"getrf", getrf}, {"getri", getri}, {"getrs", getrs}, {"inv", inv},     {"orgqr", orgqr},
      {"ormqr", ormqr}, {"pinv", pinv},   {"posv", posv},   {"potrf", potrf}, {"potri", potri}, {"potrs", potrs},
      {"syev", syev},   {"sytrd", sytrd}, {"trsm", trsm}};
  const auto check = checks.find(problem.op().name);
  if (check == checks.end()) return {};
  int64_t longest = 0;
  for (const Operand& operand : before) {
    if (operand.matrix.empty()) return {};
    longest = std::max({longest, operand.matrix.rows, operand.matrix.cols});
  }
  const Error error = check->second({problem, before, after});
  if (!error) return {};
  return *error / (static_cast<double>(std::min(longest, most_roundings)) * verify::Tolerance::roundoff(problem.dtype));
}

}  // namespace batchlas::cases
