// Inputs so regular that their rounding errors all have one sign, and so grow with the order.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "batchlas/linalg.hh"
#include "batchlas/settings.hh"
#include "batchlas/verify.hh"
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;
using verify::Tolerance;

class Clusters : public OpTest {};

// Every rotation has a length near 1 here, where a root's rounding is biased.
TEST_P(Clusters, AboutOneDoNotDrift) {
  if (emulated()) GTEST_SKIP() << "the emulator meets the hard inputs at smaller orders";
  for (const int64_t n : {125, 180}) {
    const Problem single(op(), dtype(), n, 1);
    Items items = hard_items(single);
    std::erase_if(items, [](const Item& item) { return item.label != "a cluster about one"; });
    ASSERT_EQ(items.size(), 1U);
    check(single, items);
  }
}

// Without fused products, a step of the QR iteration takes each of these pairs back to itself.
TEST_P(Clusters, OfOneRoundingConverge) {
  const auto values = real_type(dtype()) == DType::F32
                          ? std::array{-0x1.73691ep+0, 0x1.73691cp+0, -0x1.4000dap-22}
                          : std::array{-0x1.606c1c58c9088p+0, -0x1.606c1c58c9089p+0, 0x1.1495aca8f6f48p-51};
  const Problem single(op(), dtype(), 2, 1);
  Item item = random_item(single, 1);
  item.a() = tabulate(2, 1, [&](int64_t i, int64_t) { return values.at(i); });
  item.inputs.at("e") = tabulate(1, 1, [&](int64_t, int64_t) { return values[2]; });
  check(single, {item});
}

INSTANTIATE_TEST_SUITE_P(, Clusters, testing::ValuesIn(targets_of({"steqr", "bdsqr"}, test_devices())),
                         testing::PrintToStringParamName());

class EqualEntries : public OpTest {
 protected:
  /// Multiples of the identity plus constants from one rounding to a thousand.
  Items equicorrelated(const Problem& problem) {
    Items items = random_items(problem, static_cast<int>(problem.batch));
    double step = 0;
    for (Item& item : items) {
      const double constant = Tolerance::roundoff(dtype()) * std::pow(1000, step);
      item.a() =
          tabulate(problem.n, problem.n, [&](int64_t i, int64_t j) { return constant + (i == j ? 1 + step : 0); });
      step += 1 / static_cast<double>(problem.batch);
    }
    return items;
  }
};

// Half the limit at these orders leaves room for those that are too large to test.
TEST_P(EqualEntries, OffTheDiagonalDoNotDrift) {
  if (emulated()) GTEST_SKIP() << "the emulator meets the hard inputs at smaller orders";
  for (const int64_t n : dtype() == DType::F32 ? Orders{60, 300} : Orders{60}) {
    const Problem problem(op(), dtype(), n, 16);
    for (const Route route : routes_for(problem)) {
      if (!is_native(route)) continue;
      Trial trial(rig(), problem, equicorrelated(problem));
      {
        const ScopedPin panels("geqrf", "native");
        expect(trial.run(route).failure);
        EXPECT_LT(trial.worst_ratio(), Tolerance::ratio / 2) << trial.describe() << " route=" << route->spelling;
      }
      // LAPACK makes whole panels of constant reflectors from rounding noise, which is harder on the later steps.
      if (route->spelling != "two_stage" || on_gpu() || n < 100) continue;
      const ScopedPin panels("geqrf", "vendor");
      expect(trial.run(route).failure);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EqualEntries, testing::ValuesIn(targets_of({"syev"}, test_devices())),
                         testing::PrintToStringParamName());

/// A plain matrix, and a band beside its diagonal that is a few roundings high.
class NarrowBands : public OpTest {
 protected:
  /// Calls `fill(item, coupling)` with couplings from `least` roundings to `most`. Returns the worst ratio.
  double check_couplings(int64_t n, std::string_view settings, double least, double most, const auto& fill) {
    const Problem problem(op(), dtype(), n, by_device(2, 24, 24), settings);
    Items items = random_items(problem, static_cast<int>(problem.batch));
    double coupling = least * Tolerance::roundoff(dtype());
    for (Item& item : items) {
      fill(item, coupling);
      coupling *= std::pow(most / least, 1 / static_cast<double>(problem.batch));
    }
    Trial trial(rig(), problem, std::move(items));
    check(trial);
    return trial.worst_ratio();
  }
};

class InverseIteration : public NarrowBands {};

TEST_P(InverseIteration, KeepsTwoClustersApart) {
  const int64_t n = by_device(48, 150, 150);
  const auto fill = [&](Item& item, double coupling) {
    item.a() = tabulate(n, 1, [&](int64_t i, int64_t) { return (3 * i < n ? -1.2 : 1.2) + coupling; });
    item.inputs.at("e") = tabulate(n - 1, 1, [&](int64_t, int64_t) { return coupling; });
  };
  EXPECT_LT(check_couplings(n, fmt::format("k={} first=n", 2 * n / 3 - 1), 10, 200, fill), Tolerance::ratio / 2);
}

INSTANTIATE_TEST_SUITE_P(, InverseIteration, testing::ValuesIn(targets_of({"stein"}, test_devices())),
                         testing::PrintToStringParamName());

class KrylovBases : public NarrowBands {};

TEST_P(KrylovBases, StayOrthogonalWhereEveryOtherStepNearlyBreaksDown) {
  const int64_t n = by_device(40, 150, 150);
  const auto fill = [&](Item& item, double coupling) {
    item.a() = tabulate(
        n, n, [&](int64_t i, int64_t j) { return (i + j == n - 1 ? 1 : 0) + (std::abs(i - j) == 1 ? coupling : 0); });
  };
  EXPECT_LT(check_couplings(n, "", 3, 8, fill), Tolerance::ratio / 2);
}

INSTANTIATE_TEST_SUITE_P(, KrylovBases, testing::ValuesIn(targets_of({"lanczos"}, test_devices())),
                         testing::PrintToStringParamName());

class ParallelReflectors : public NarrowBands {};

// All but the first reflector of a matrix of ones have nearly the same constant tail.
TEST_P(ParallelReflectors, GiveOrthogonalVectors) {
  if (emulated() || dtype() != DType::F32) GTEST_SKIP() << "one type on real devices meets this large order";
  const ScopedPin products("ormqr", "native");
  const auto fill = [&](Item& item, double coupling) {
    item.a() = tabulate(256, 235, [&](int64_t i, int64_t j) { return 1 + (std::abs(i - j) == 1 ? coupling : 0); });
  };
  EXPECT_LT(check_couplings(235, "m=256 jobu=A", 2, 2000, fill), Tolerance::ratio * 2 / 3);
}

INSTANTIATE_TEST_SUITE_P(, ParallelReflectors, testing::ValuesIn(targets_of({"gesvd"}, test_devices())),
                         testing::PrintToStringParamName());

class Determinants : public DeviceTest {};

// Pivot k takes k equal updates, each of which may lose a whole rounding. The reference LAPACK reaches a ratio of 59
// here.
TEST_P(Determinants, DriftNoMoreThanInPlainElimination) {
  constexpr int64_t n = 148;
  std::vector<double> entries(n * n, 1.2093258809763938 * 2.53e-8);
  for (int64_t k = 0; k < n; ++k) entries[k * (n + 1)] += 1.2093258809763938;
  const auto a = Matrix<double>::from_host(queue(), entries, n, n, 1);
  const Queue host(Device("cpu"));
  EXPECT_LT(verify::determinants(a.to(host), linalg::det(queue(), a).to(host)).front(), 60);
}

INSTANTIATE_TEST_SUITE_P(, Determinants, testing::ValuesIn(device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
