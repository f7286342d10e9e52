// Values that are far below the largest, and that the entries determine to all their digits.
#include <fmt/core.h>

#include <algorithm>

#include "batchlas/settings.hh"
#include "batchlas/verify.hh"
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;
using Values = std::vector<double>;

/// Items, and the values of each in the op's order.
struct Known {
  Items items;
  std::vector<Values> values;

  void add(std::string label, Entries a, Values own, bool descending) {
    items.push_back({std::move(label), {{"A", std::move(a)}}});
    std::ranges::sort(own);
    if (descending) std::ranges::reverse(own);
    values.push_back(std::move(own));
  }
};

class SmallValues : public OpTest {
 protected:
  bool single() const { return real_type(dtype()) == DType::F32; }

  /// From `largest` down by the ratio 2 to the `-bits`, in no order.
  static Values grades(int64_t n, int bits, int largest = 0) {
    Values values(n);
    for (int64_t k = 0; k < n; ++k)
      values[(k * 7 + 1) % n] = std::ldexp(1.25, largest - static_cast<int>(bits * k / std::max<int64_t>(n - 1, 1)));
    return values;
  }

  /// An entry of a dense reflector.
  Entry unitary(int64_t n, int64_t i, int64_t j) const {
    const double phase = is_complex(dtype()) ? 0.7 * static_cast<double>(i - j) : 0;
    return (i == j ? 1.0 : 0.0) - std::polar(2.0 / static_cast<double>(n), phase);
  }

  /// Two blocks, of which the first is the smaller by 2 to the `-bits`. Each has the values of its size times 1, 2, ….
  void add_blocks(Known& known, int64_t n, int bits, bool descending) const {
    const int64_t half = n / 2;
    Values values(n);
    for (int64_t k = 0; k < n; ++k)
      values[k] = std::ldexp(1 + static_cast<double>(k) / static_cast<double>(n), k < half ? -bits : 0);
    const auto entry = [&](int64_t i, int64_t j) {
      const int64_t first = i < half ? 0 : half;
      const int64_t order = i < half ? half : n - half;
      Entry sum = 0;
      for (int64_t k = 0; (i < half) == (j < half) && k < order; ++k)
        sum += unitary(order, i - first, k) * values[first + k] * unitary(order, k, j - first);
      return sum;
    };
    known.add(fmt::format("blocks that differ by 2^{}", bits), tabulate(n, n, entry), values, descending);
  }

  /// Every route must find each value to within `roundings` of its own.
  void expect_values(const Problem& problem, const Known& known, const char* name, double roundings) {
    Trial trial(rig(), problem, known.items);
    check(trial, [&](Route /*route*/) -> std::string {
      for (int64_t item = 0; item < problem.batch; ++item) {
        const std::size_t source = trial.source_of(item);
        for (int64_t k = 0; k < std::ssize(known.values[source]); ++k) {
          const double expected = known.values[source][k];
          const double found = verify::load(trial.results()[name], k, 0, item).real();
          if (std::abs(found - expected) <= roundings * verify::Tolerance::roundoff(dtype()) * std::abs(expected))
            continue;
          return fmt::format("item {} ({}) has {} for {}", item, known.items[source].label, found, expected);
        }
      }
      return "";
    });
  }
};

class SmallSingularValues : public SmallValues {
 protected:
  Known scaled_items(int64_t m, int64_t n, int bits, int largest = 0) const {
    const int64_t k = std::min(m, n);
    const Values s = grades(k, bits, largest);
    const auto size = [&](int64_t index) { return index < k ? s[index] : 0; };
    Known known;
    const auto add = [&](const char* label, const auto& entry) {
      known.add(fmt::format("{} over 2^{}", label, bits), tabulate(m, n, entry), s, true);
    };
    add("a diagonal", [&](int64_t i, int64_t j) { return i == j ? -size(i) : 0; });
    add("a permuted diagonal", [&](int64_t i, int64_t j) { return i == (j + 1) % m ? size(j) : 0; });
    add("scaled columns", [&](int64_t i, int64_t j) { return unitary(m, i, j) * size(j); });
    add("scaled rows", [&](int64_t i, int64_t j) { return unitary(n, i, j) * size(i); });
    return known;
  }
};

TEST_P(SmallSingularValues, OfScaledItemsKeepTheirDigits) {
  int turn = 0;
  for (const int64_t n : by_device<Orders>({2, 6}, {2, 3, 9, 33}, {2, 3, 9, 33, 72})) {
    for (const int bits : single() ? std::array{27, 220} : std::array{60, 1900}) {
      for (int variants = by_device(2, 3, 3); variants > 0; --variants) {
        const std::array settings{"",        "jobu=N jobvh=N", "m=2n jobu=A", "m=2 jobvh=A",
                                  "jobvh=N", "m=2n jobu=N",    "jobu=N"};
        const Problem problem(op(), dtype(), n, 4, settings.at(turn++ % settings.size()));
        expect_values(problem, scaled_items(problem.size("m"), n, bits, bits / 2), "s", 30);
      }
    }
  }
}

TEST_P(SmallSingularValues, OfABlockKeepTheirDigits) {
  for (const int64_t n : by_device<Orders>({5}, {5, 40}, {5, 40})) {
    Known known;
    for (const int bits : {30, 100}) add_blocks(known, n, bits, true);
    expect_values(Problem(op(), dtype(), n, 2, variant(n % 2)), known, "s", 30.0 * static_cast<double>(n));
  }
}

// With 1 above a diagonal of δ, the values are within δ of 1, but for one that is δⁿ. No row of it is small.
TEST_P(SmallSingularValues, OfABidiagonalItemKeepTheirDigits) {
  const int bits = single() ? 24 : 53;
  const Entries upper =
      tabulate(4, 4, [&](int64_t i, int64_t j) { return i == j ? std::ldexp(1, -bits) : (j == i + 1 ? 1 : 0); });
  Known known;
  known.add("upper", upper, {1, 1, 1, std::ldexp(1, -4 * bits)}, true);
  known.add("lower", upper.adjoint(), known.values[0], true);
  expect_values(Problem(op(), dtype(), 4, 2), known, "s", 30);
}

// In a large batch a GPU's thread screens an item, and its block takes those that need care in turn.
TEST_P(SmallSingularValues, AreFoundAmongOrdinaryItems) {
  const int64_t batch = dtype() == DType::F32 || by_device(false, true, true) ? 1100 : 50;
  Known known = scaled_items(2, 2, 100);
  for (int copy = 0; copy < 40; ++copy)
    known.add("ordinary", tabulate(2, 2, [](int64_t i, int64_t j) { return i + j == 2 ? -3 : 3 + i + j; }), {5, 5},
              true);
  expect_values(Problem(op(), dtype(), 2, batch, "jobu=N jobvh=N"), known, "s", 30);
}

INSTANTIATE_TEST_SUITE_P(, SmallSingularValues, testing::ValuesIn(targets_of({"gesvd"}, test_devices())),
                         testing::PrintToStringParamName());

class SmallEigenvalues : public SmallValues {};

TEST_P(SmallEigenvalues, OfADiagonalAreExact) {
  for (const int64_t n : by_device<Orders>({2, 20}, {2, 3, 20, 66}, {2, 3, 20, 66})) {
    Values w = grades(n, single() ? 120 : 1000);
    w[0] = -w[0];
    Known known;
    known.add("a diagonal", tabulate(n, n, [&](int64_t i, int64_t j) { return i == j ? w[i] : 0; }), w, false);
    expect_values(Problem(op(), dtype(), n, 1), known, "w", 0);
    for (const char* route : {"implicit", "bisection"}) {
      const ScopedPin pin("steqr", route);
      expect_values(Problem(op(), dtype(), n, 1, "jobz=N"), known, "w", 0);
    }
  }
}

// Up to order 32 a GPU has the vendor's Jacobi, whose tolerance is absolute.
TEST_P(SmallEigenvalues, OfABlockKeepTheirDigits) {
  for (const int64_t n : by_device<Orders>({38}, {6, 74}, {38, 74})) {
    Known known;
    add_blocks(known, n, single() ? 26 : 300, false);
    for (const char* job : {"jobz=V", "jobz=N"})
      expect_values(Problem(op(), dtype(), n, 1, job), known, "w", 30.0 * static_cast<double>(n));
  }
}

INSTANTIATE_TEST_SUITE_P(, SmallEigenvalues, testing::ValuesIn(targets_of({"syev"}, test_devices())),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
