// Finite inputs that are hard: the kinds of LAPACK's test generators, and those of the literature on eigenvalues.
#include <fmt/core.h>

#include <random>

#include "batchlas/verify.hh"
#include "cases/inputs.hh"
#include "ops/band_items.hh"
#include "ops/function_items.hh"
#include "ops/pivoted_items.hh"

namespace batchlas::test {
namespace {

using cases::Problem;
using cases::Structure;
using Index = int64_t;

/// From 0 at the first index to 1 at the last.
double fraction(Index k, Index n) { return n > 1 ? static_cast<double>(k) / static_cast<double>(n - 1) : 0; }

Entries unitary(DType type, Index n, uint64_t seed) {
  const DType wide = is_complex(type) ? DType::C128 : DType::F64;
  std::vector<Entry> memory(n * n);
  const auto host = AnyMatrix::packed(memory.data(), wide, n, n, 1);
  cases::generate({.name = "Q", .dtype = wide, .rows = n, .cols = n, .structure = Structure::Orthonormal}, host, seed);
  return {host, 0};
}

class Catalogue {
 public:
  /// The seed 0 gives every item, at the extremes of scale.
  Catalogue(const Problem& problem, uint32_t seed)
      : problem_(problem),
        seed_(seed),
        draws_(seed),
        exponent_(hard_exponent(problem.dtype) - static_cast<int>(seed % hard_exponent(problem.dtype))),
        a_(operand_a(problem)),
        n_(std::min(a_.rows, a_.cols)),
        left_(unitary(problem.dtype, a_.rows, seed_ + 1)),
        right_(is_hermitian() ? left_.adjoint() : unitary(problem.dtype, a_.cols, seed_ + 2)) {}

  Items list() && {
    if (is_matrix_function(problem_)) return hard_function_items(problem_, seed_);
    if (a_.reads == cases::Part::None) return {};
    using enum Structure;
    const auto is = [&](auto... structures) { return ((a_.structure == structures) || ...); };
    if (is(General, AnyRank, RealDiagonal, Hermitian, PositiveDefinite, Nonsingular, FullRank)) for_every_structure();
    if (is(Triangular)) for_substitution();
    if (is(Factors)) for_factors();
    if (is(Tridiagonal)) for_tridiagonal();
    if (is(Independent)) for_vectors();
    if (is(Reflectors, ShortReflectors)) add("reflectors along the axes", [](Index, Index) { return 0; });
    if (is(Hermitian, AnyRank)) for_spectra();
    if (is(AnyRank)) for_singular_values();
    if (is(AnyRank) && has_general_spectrum()) for_general_spectra();
    if (is(Diagonal)) for_diagonals();
    if (is(PositiveDefinite)) for_cholesky();
    if (is(Nonsingular)) for_elimination();
    if (is(General) && cases::Operands(problem_)["tau"].given()) for_qr();
    return std::move(items_);
  }

 private:
  bool is_hermitian() const {
    return a_.structure == Structure::Hermitian || a_.structure == Structure::PositiveDefinite;
  }
  bool has_general_spectrum() const {
    return is_complex(cases::Operands(problem_)["w"].dtype) || problem_.op().name == "gebal";
  }
  double roundoff() const { return verify::Tolerance::roundoff(problem_.dtype); }

  bool passed_over() { return seed_ != 0 && draws_() % 8 != 0; }
  Entries random_entries() const { return random_item(problem_, seed_ + 3).a(); }

  Item& add(std::string label) {
    return items_.emplace_back(Item{std::move(label), random_item(problem_, seed_ + 200 + items_.size()).inputs});
  }

  void add(std::string label, const std::function<Entry(Index, Index)>& entry) {
    if (passed_over()) return;
    add(std::move(label)).a() = tabulate(a_.rows, a_.cols, entry);
  }

  /// An item with these eigenvalues if Hermitian, or else singular values.
  void add_spectrum(std::string label, const std::function<double(Index)>& value) {
    if (passed_over()) return;
    const auto columns = [&](Index i, Index k) { return k < n_ ? left_(i, k) * value(k) : 0; };
    add(std::move(label)).a() = tabulate(a_.rows, a_.cols, columns) * right_;
  }

  void add_tridiagonal(std::string label, const std::function<double(Index)>& diagonal,
                       const std::function<double(Index)>& beside) {
    add(std::move(label),
        [&](Index i, Index j) { return i == j ? diagonal(i) : (std::abs(i - j) == 1 ? beside(std::min(i, j)) : 0); });
  }

  void for_every_structure() {
    const double condition = hard_condition(problem_.dtype);
    // Rounding the entries must leave a definite matrix definite, and a regular one regular.
    const double small =
        1 / (a_.structure == Structure::Hermitian || a_.structure == Structure::AnyRank ? condition : condition / 32);
    add("the identity", [](Index i, Index j) { return i == j ? 1 : 0; });
    add("a graded diagonal", [&](Index i, Index j) { return i == j ? std::pow(condition, fraction(i, n_)) : 0; });
    add_tridiagonal("the second difference", [](Index) { return 2; }, [](Index) { return -1; });
    add_spectrum("one large value", [&](Index k) { return k == 0 ? 1 : small; });
    add_spectrum("one small value", [&](Index k) { return k == 0 ? small : 1; });
    add_spectrum("geometric values", [&](Index k) { return std::pow(small, fraction(k, n_)); });
    add_spectrum("arithmetic values", [&](Index k) { return 1 - fraction(k, n_) * (1 - small); });
    if (a_.structure == Structure::Hermitian || a_.structure == Structure::AnyRank)
      add_spectrum("values of a uniform logarithm",
                   [&](Index k) { return std::pow(small, std::fmod(0.618 * k * k, 1)); });
    for (const double grade : {condition, 1 / condition}) {
      if (passed_over()) continue;
      Entries& a = add(grade > 1 ? "graded downwards" : "graded upwards").a();
      a = graded(a, grade);
    }
    add_extremes();
  }

  void add_extremes() {
    const bool divides = a_.structure != Structure::General && a_.structure != Structure::RealDiagonal;
    const bool squares = problem_.has("k") && problem_.has("trans") && !cases::Operands(problem_)["B"].given();
    for (const int sign : {1, -1}) {
      const int exponent = sign * exponent_ / (squares ? 2 : 1);
      Item& item = add(fmt::format("scaled by 1e{}", exponent));
      item.a() = scaled(item.a(), std::pow(10.0, exponent));
      if (!item.inputs.contains("B")) continue;
      // A product or a solution stays near 1.
      const bool quotient =
          divides || (problem_.has("combine") && problem_.flag<Combine>("combine") == Combine::Divide);
      Entries& b = item.inputs.at("B");
      b = scaled(b, std::pow(10.0, quotient ? exponent : -exponent));
    }
  }

  /// Inverting a diagonal block would lose the residual of the ill-conditioned ones.
  void for_substitution() {
    const double condition = hard_condition(problem_.dtype);
    const Entries random = random_entries();
    add("the identity", [](Index i, Index j) { return i == j ? 1 : 0; });
    add("all ones", [](Index, Index) { return 1; });
    add("an inverse that doubles in each row",
        [](Index i, Index j) { return i == j ? 1 : (i < 100 && j < 100 ? -1 : 0); });
    if (a_.reads != cases::Part::Lower && a_.reads != cases::Part::Upper) return;
    add("graded rows", [&](Index i, Index j) { return random(i, j) * std::pow(condition, fraction(i, n_)); });
    add("graded columns", [&](Index i, Index j) { return random(i, j) / std::pow(condition, fraction(j, n_)); });
    add_extremes();
  }

  void for_factors() {
    const Entries random = random_entries();
    const bool cholesky = a_.reads != cases::Part::All;
    add("all ones", [](Index, Index) { return 1; });
    for (const int sign : {1, -1}) {
      const double scale = std::pow(10.0, sign * exponent_ / (cholesky ? 2 : 1));
      add(fmt::format("factors of a matrix near {:.0e}", scale),
          [&](Index i, Index j) { return random(i, j) * (cholesky || i <= j ? scale : 1); });
    }
  }

  void for_tridiagonal() {
    add("a tiny diagonal", [&](Index i, Index) { return i == 0 ? 1 : roundoff(); });
    for (const int sign : {1, -1}) {
      const int exponent = sign * exponent_;
      for (auto& [name, entries] : add(fmt::format("scaled by 1e{}", exponent)).inputs)
        entries = scaled(entries, std::pow(10.0, exponent));
    }
  }

  void for_vectors() {
    const Entries random = random_entries();
    const double huge = std::pow(10.0, exponent_);
    add("huge and tiny vectors", [&](Index i, Index j) { return random(i, j) * (j % 2 == 0 ? huge : 1 / huge); });
  }

  void for_qr() {
    const double huge = std::pow(10.0, exponent_);
    const Entries random = random_entries();
    for_vectors();
    add("zeros", [](Index, Index) { return 0; });
    add("ones", [](Index, Index) { return 1; });
    add("a triangle of ones", [](Index i, Index j) { return i >= j ? 1 : 0; });
    add("tiny entries below the diagonal", [&](Index i, Index j) { return random(i, j) / (i > j ? huge : 1); });
    add("one row above tiny ones", [&](Index i, Index j) { return random(i, j) / (i > 0 ? std::sqrt(huge) : 1); });
    add_spectrum("rank one", [](Index k) { return k == 0 ? 3 : 0; });
  }

  void for_spectra() {
    const double huge = std::pow(10.0, exponent_);
    const auto sign = [](Index k) { return k % 2 == 0 ? 1 : -1; };
    add("zeros", [](Index, Index) { return 0; });
    add("ones", [](Index, Index) { return 1; });
    add("minus the identity", [](Index i, Index j) { return i == j ? -1 : 0; });
    add("a diagonal with few non-zeros", [](Index i, Index j) { return i == j && i % 5 == 1 ? 7 - i : 0; });
    add("a ring", [&](Index i, Index j) { return (i + 1) % n_ == j || (j + 1) % n_ == i ? 1 : 0; });
    add("an arrow", [](Index i, Index j) { return i == 0 || j == 0 ? 1 : 0; });
    add("the exchange matrix", [&](Index i, Index j) { return i + j == n_ - 1 ? 1 : 0; });
    add("the identity with tiny couplings", [&](Index i, Index j) { return i == j ? 1 : 1 / huge; });
    add("the identity plus a constant", [&](Index i, Index j) { return (i == j ? 1 : 0) + 50 * roundoff(); });
    add("one entry among tiny ones", [&](Index i, Index j) { return i + j == 0 ? 1 : std::cos(i * j) / huge; });
    add("couplings whose squares are subnormal",
        [&](Index i, Index j) { return i == j ? i % 2 : std::cos(i * j) * (roundoff() > 1e-10 ? 1e-21 : 1e-158); });
    add("a product of few distinct entries", [](Index i, Index j) { return (i % 3) * (j % 3); });
    add("entries graded down to subnormal squares", [&](Index i, Index j) {
      return std::cos(i * j + 1) * std::pow(roundoff() > 1e-10 ? 1e-15 : 1e-100, fraction(i, n_) + fraction(j, n_));
    });
    add("a huge block and a tiny one", [&](Index i, Index j) {
      return (2 * i < n_) != (2 * j < n_) ? 0 : std::cos(i * j + 1) * (2 * i < n_ ? 1 / huge : huge);
    });
    add_spectrum("rank one", [](Index k) { return k == 0 ? 3 : 0; });
    add_spectrum("repeated values", [](Index k) { return static_cast<double>(k % 3 - 1); });
    add_spectrum("clustered values", [&](Index k) { return sign(k) * (1 + 4 * roundoff() * k); });
    add_spectrum("geometric values of both signs",
                 [&](Index k) { return sign(k) * std::pow(roundoff(), fraction(k, n_)); });
    add_tridiagonal(
        "Wilkinson's matrix", [&](Index k) { return std::abs(k - (n_ - 1) / 2.0); }, [](Index) { return 1; });
    const Index piece = n_ >= 42 ? 21 : 5;
    add_tridiagonal(
        "glued Wilkinson matrices", [&](Index k) { return std::abs(k % piece - piece / 2); },
        [&](Index k) { return (k + 1) % piece == 0 ? std::sqrt(roundoff()) : 1; });
    if (is_complex(problem_.dtype)) {
      add("imaginary entries", [](Index i, Index j) { return Entry(0, i == j ? 0 : (i > j ? 1 : -1)); });
    }
  }

  void for_singular_values() {
    const double condition = hard_condition(problem_.dtype);
    const Entries random = random_entries();
    for_vectors();
    add("a zero row", [&](Index i, Index j) { return i == a_.rows / 2 ? 0 : random(i, j); });
    add("a zero column", [&](Index i, Index j) { return j == 0 ? 0 : random(i, j); });
    add("1, 2, 3, ... by rows", [&](Index i, Index j) { return i * a_.cols + j + 1; });
    add("multiples of a rotation", [](Index i, Index j) { return i / 2 != j / 2 ? 0 : (i == j ? 3 : 4 * (i - j)); });
    add("graded rows", [&](Index i, Index j) { return random(i, j) * std::pow(condition, fraction(i, a_.rows)); });
    add("graded columns", [&](Index i, Index j) { return random(i, j) / std::pow(condition, fraction(j, a_.cols)); });
    add("Kahan's matrix", [](Index i, Index j) { return i > j ? 0 : std::pow(0.8, i) * (i == j ? 1 : -0.6); });
    add("a Jordan block", [](Index i, Index j) { return j == i + 1 ? 1 : 0; });
    add("a cluster about one", [&](Index i, Index j) { return i == j ? 1 : (j == i + 1 ? 20 * roundoff() : 0); });
    add_spectrum("half of full rank", [&](Index k) { return 2 * k < n_ ? 1 + k : 0; });
  }

  /// Q T Qᴴ for a random unitary Q.
  void add_similar(std::string label, const std::function<Entry(Index, Index)>& t) {
    if (!passed_over()) add(std::move(label)).a() = left_ * tabulate(n_, n_, t) * left_.adjoint();
  }

  /// The kinds of LAPACK's drvev, and those on which the usual shifts or balancing are known to fail.
  void for_general_spectra() {
    const double condition = hard_condition(problem_.dtype);
    const Entries random = random_entries();
    const auto jordan = [](double value) {
      return [=](Index i, Index j) { return i == j ? value : (j == i + 1 ? 1 : 0); };
    };
    const auto companion = [&](const char* label, const std::function<Entry(Index)>& coefficient) {
      add(label, [&](Index i, Index j) { return i == 0 ? coefficient(j) : Entry(i == j + 1 ? 1 : 0); });
    };
    add("a transposed Jordan block", [&](Index i, Index j) { return jordan(2)(j, i); });
    add_similar("a hidden Jordan block", jordan(1));
    add_similar("a hidden nilpotent block", jordan(0));
    add_similar("a hidden nilpotent triangle", [&](Index i, Index j) { return i < j ? random(i, j) : 0; });
    add_similar("clustered values under a triangle", [&](Index i, Index j) {
      return i == j ? Entry(i == 0 ? 1 : roundoff()) : (i < j ? random(i, j) / static_cast<double>(n_) : 0);
    });
    add("a defective complex pair", [](Index i, Index j) { return i / 2 == j / 2 ? j - i : (j == i + 2 ? 1 : 0); });
    add("a cyclic permutation", [&](Index i, Index j) { return (j + 1) % n_ == i ? 1 : 0; });
    add("a cyclic permutation upwards", [&](Index i, Index j) { return (i + 1) % n_ == j ? 1 : 0; });
    add("a cycle about the identity",
        [&](Index i, Index j) { return (i == j ? 1 : 0) + ((j + 1) % n_ == i ? 1e-3 : 0); });
    add("a skew-symmetric band", [](Index i, Index j) { return std::abs(i - j) == 1 ? j - i : 0; });
    add("a skew-symmetric matrix", [&](Index i, Index j) { return random(i, j) - random(j, i); });
    for (const double link : {1e-3, std::sqrt(roundoff()), 8 * roundoff()}) {
      add(fmt::format("Day's exchanges linked by {:.0e}", link), [&](Index i, Index j) {
        return std::abs(i - j) != 1 ? 0 : (i / 2 == j / 2 ? 1 : link * static_cast<double>(j - i));
      });
      add(fmt::format("a ring of exchanges linked by {:.0e}", link),
          [&](Index i, Index j) { return (i ^ j) == 1 ? 1 : ((j + 1) % n_ == i ? link : 0); });
    }
    companion("a companion matrix", [&](Index k) { return random(0, k); });
    companion("the companion of a geometric series", [](Index) { return -1; });
    add("Frank's matrix", [&](Index i, Index j) { return i > j + 1 ? 0 : n_ - std::max(i, j); });
    add("Grcar's matrix", [](Index i, Index j) { return i == j + 1 ? -1 : (j >= i && j <= i + 3 ? 1 : 0); });
    add("a badly scaled similarity",
        [&](Index i, Index j) { return random(i, j) * std::pow(condition, fraction(i, n_) - fraction(j, n_)); });
    add("a triangle that balancing harms", [&](Index i, Index j) {
      return i == j ? 1.0 + i : (j == i + 1 ? 1 : (i == n_ - 1 && j == 0 ? roundoff() * roundoff() : 0));
    });
    add("a shuffled triangle", [&](Index i, Index j) { return i * 37 % 101 <= j * 37 % 101 ? random(i, j) : 0; });
    add("a block between triangles", [&](Index i, Index j) {
      const auto part = [&](Index k) { return k % 3 == 0 ? 0 : (k % 3 == 1 ? k : -k); };
      return part(i) <= part(j) ? random(i, j) : 0;
    });
  }

  void add_diagonals(std::string label, const std::function<double(Index)>& d, const std::function<double(Index)>& e) {
    if (passed_over()) return;
    Item& item = add(std::move(label));
    item.a() = tabulate(a_.rows, 1, [&](Index i, Index) { return d(i); });
    item.inputs.at("e") = tabulate(item.inputs.at("e").rows(), 1, [&](Index i, Index) { return e(i); });
  }

  void for_diagonals() {
    const Index n = a_.rows;
    const double huge = std::pow(10.0, exponent_);
    const auto constant = [](double value) { return [=](Index) { return value; }; };
    const auto wave = [](Index k) { return std::cos(k * k + 1); };
    add_diagonals("zeros", constant(0), constant(0));
    add_diagonals("the identity", constant(1), constant(0));
    add_diagonals("minus the identity", constant(-1), constant(0));
    add_diagonals("a zero diagonal", constant(0), constant(1));
    add_diagonals("the second difference", constant(2), constant(-1));
    add_diagonals("couplings of a rounding", constant(1), constant(3 * roundoff()));
    add_diagonals("a cluster about one", constant(1), constant(20 * roundoff()));
    add_diagonals("tiny couplings", constant(1), constant(1 / huge));
    add_diagonals("a tiny diagonal", constant(1 / huge), wave);
    add_diagonals("some zeros on the diagonal", [&](Index k) { return k % 4 == 1 ? 0 : wave(k); }, constant(0.5));
    add_diagonals("equal blocks", [&](Index k) { return wave(k % 3); }, [](Index k) { return k % 3 == 2 ? 0 : 1; });
    add_diagonals("Wilkinson's matrix", [&](Index k) { return std::abs(k - (n - 1) / 2.0); }, constant(1));
    add_diagonals("Clement's matrix", constant(0), [&](Index k) { return std::sqrt((k + 1) * (n - k - 1)); });
    const Index piece = n >= 42 ? 21 : 5;
    for (const double glue : {std::sqrt(roundoff()), 30 * roundoff()}) {
      add_diagonals(
          fmt::format("Wilkinson matrices glued by {:.0e}", glue),
          [&](Index k) { return std::abs(k % piece - piece / 2); },
          [&](Index k) { return (k + 1) % piece == 0 ? glue : 1; });
    }
    for (const double grade : {roundoff(), 1 / roundoff(), 1 / huge}) {
      const auto graded = [&](Index k) { return wave(k) * std::pow(grade, fraction(k, n)); };
      add_diagonals(fmt::format("graded by {:.0e}", grade), graded, graded);
    }
    for (const double scale : {huge, 1 / huge}) {
      add_diagonals(
          fmt::format("scaled by {:.0e}", scale), [&](Index k) { return scale * wave(k); },
          [&](Index k) { return scale * wave(k + 7); });
    }
  }

  void for_cholesky() {
    add("a squared-exponential kernel with jitter").a() = squared_exponential(n_, problem_.dtype);
    add("the matrix min(i, j)", [](Index i, Index j) { return std::min(i, j) + 1; });
  }

  void for_elimination() {
    const double condition = hard_condition(problem_.dtype);
    const Entries random = random_entries();
    add("the exchange matrix", [&](Index i, Index j) { return i + j == n_ - 1 ? 1 : 0; });
    add("a tiny diagonal", [&](Index i, Index j) { return i == j ? random(i, j) * roundoff() : random(i, j); });
    add("upper triangular", [&](Index i, Index j) { return i == j ? 2 : (i < j ? random(i, j) : 0); });
    add("lower triangular", [&](Index i, Index j) { return i == j ? 2 : (i > j ? random(i, j) : 0); });
    add("graded rows", [&](Index i, Index j) { return random(i, j) * std::pow(condition, fraction(i, a_.rows)); });
    add("graded columns", [&](Index i, Index j) { return random(i, j) / std::pow(condition, fraction(j, a_.cols)); });
  }

  const Problem& problem_;
  uint64_t seed_;
  std::mt19937 draws_;
  int exponent_;
  cases::Operand a_;
  Index n_;
  Entries left_;
  Entries right_;
  Items items_;
};

}  // namespace

double hard_condition(DType type) { return real_type(type) == DType::F32 ? 1e6 : 1e14; }

int hard_exponent(DType type) { return real_type(type) == DType::F32 ? 30 : 290; }

Entries graded(const Entries& a, double condition) {
  return tabulate(a.rows(), a.cols(), [&](Index i, Index j) {
    return a(i, j) * std::pow(condition, -(fraction(i, a.rows()) + fraction(j, a.cols())) / 2);
  });
}

Entries squared_exponential(Index n, DType type) {
  const double jitter = 8 * n * verify::Tolerance::roundoff(type);
  return tabulate(
      n, n, [&](Index i, Index j) { return std::exp(-8 * std::pow(fraction(i - j, n), 2)) + (i == j ? jitter : 0); });
}

Items hard_items(const Problem& problem) {
  return is_banded(problem) ? hard_band_items(problem) : fit_for_pivoting(problem, Catalogue(problem, 0).list());
}

Items some_hard_items(const Problem& problem, uint32_t seed) {
  return is_banded(problem) ? hard_band_items(problem)
                            : fit_for_pivoting(problem, Catalogue(problem, seed | 1U << 31).list());
}

}  // namespace batchlas::test
