// Inputs so regular that their rounding errors all have one sign, and so grow with the order.
#include <algorithm>
#include <array>
#include <cmath>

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

}  // namespace
}  // namespace batchlas::test
