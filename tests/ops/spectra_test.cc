// What the eigensolvers and the singular value decomposition promise beyond the contracts of every op.
#include <fmt/core.h>

#include <algorithm>

#include "batchlas/ops/gesvd.hh"
#include "batchlas/settings.hh"
#include "batchlas/verify.hh"
#include "cases/instance.hh"
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;
using verify::Tolerance;

class Eigenvalues : public OpTest {};

TEST_P(Eigenvalues, ScaleWhileTheVectorsStay) {
  const Entries covariance = tabulate(3, 3, [&](int64_t i, int64_t j) {
    const double phase = is_complex(dtype()) ? 0.3 * static_cast<double>(i - j) : 0;
    return std::polar(i == j ? std::pow(3.0, i) : 0.5, phase);
  });
  std::vector<double> scales{1};
  const int most = hard_exponent(dtype());
  for (int exponent = -most; exponent <= most; ++exponent) {
    if (std::abs(exponent) <= 30 || exponent % 10 == 0) scales.push_back(std::pow(10.0, exponent));
  }
  Items items;
  for (const double scale : scales)
    items.push_back({fmt::format("scaled by {:.0e}", scale), {{"A", scaled(covariance, scale)}}});

  Trial trial(rig(), Problem(op(), dtype(), 3, std::ssize(items)), items);
  check(trial, [&](Route /*route*/) -> std::string {
    const auto result = [&](const char* name, int64_t item) { return Entries(trial.results()[name], item); };
    for (int64_t item = 1; item < std::ssize(items); ++item) {
      const double values = (scaled(result("w", item), 1 / scales[item]) - result("w", 0)).norm() / covariance.norm();
      const double vectors = (result("A", item) - result("A", 0)).norm();
      const double ratio = std::max(values, vectors) / (3 * Tolerance::roundoff(dtype()));
      if (!verify::passes(ratio))
        return fmt::format("item {} ({}) moves by {:.3g} n ε", item, items[item].label, ratio);
    }
    return "";
  });
}

/// The logarithm of the determinant of a positive definite matrix.
long double log_determinant(const Entries& entries) {
  using Wide = std::complex<long double>;
  verify::Dense<Wide> a(entries.rows(), entries.rows());
  long double sum = 0;
  for (int64_t j = 0; j < a.rows(); ++j) {
    for (int64_t i = j; i < a.rows(); ++i) {
      a(i, j) = entries(i, j);
      for (int64_t k = 0; k < j; ++k) a(i, j) -= a(i, k) * std::conj(a(j, k)) / a(k, k).real();
    }
    sum += std::log(a(j, j).real());
  }
  return sum;
}

// The determinant is the product of the eigenvalues, so it shows a relative error in any of them, however small it is.
TEST_P(Eigenvalues, FromJacobiHaveHighRelativeAccuracy) {
  for (const int64_t n : by_device<Orders>({2, 3, 4, 9}, {2, 3, 4, 9, 24}, {2, 3, 4, 9, 24, 40})) {
    const Entries definite = random_item(Problem(cases::find("potrf"), dtype(), n), 1).a();
    const double condition = hard_condition(dtype());
    const Items items{{"graded downwards", {{"A", graded(definite, condition)}}},
                      {"graded upwards", {{"A", graded(definite, 1 / condition)}}}};
    Trial trial(rig(), Problem(op(), dtype(), n, 2, variant(n % 2)), items);
    check(trial, [&](Route route) -> std::string {
      for (int64_t item = 0; item < 2 && route->family->name.ends_with("jacobi"); ++item) {
        long double error = log_determinant(items[item].a());
        for (int64_t k = 0; k < n; ++k) error -= std::log(0.0L + verify::load(trial.results()["w"], k, 0, item).real());
        const double ratio = static_cast<double>(std::abs(error) / n / Tolerance::roundoff(dtype()));
        if (!verify::passes(ratio))
          return fmt::format("item {} ({}) has the relative ratio {:.3g}", item, items[item].label, ratio);
      }
      return "";
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, Eigenvalues, testing::ValuesIn(targets_of({"syev"}, test_devices())),
                         testing::PrintToStringParamName());

class SingularValues : public OpTest {};

// Scaling the columns scales the determinant, which is the product of the singular values.
TEST_P(SingularValues, FromJacobiHaveHighRelativeAccuracy) {
  for (const int64_t n : by_device<Orders>({2, 3, 9}, {2, 3, 4, 9, 24}, {2, 3, 4, 9, 24, 40})) {
    const Entries regular = random_item(Problem(cases::find("potrf"), dtype(), n), 1).a();
    Items items;
    for (const double grade : {hard_condition(dtype()), 1 / hard_condition(dtype())}) {
      const auto entry = [&](int64_t i, int64_t j) {
        const double exponent = std::log2(grade) * (static_cast<double>(j) / static_cast<double>(n - 1) - 0.5);
        return regular(i, j) * std::exp2(std::round(exponent));
      };
      items.push_back({fmt::format("columns graded by {:.0e}", grade), {{"A", tabulate(n, n, entry)}}});
    }
    Trial trial(rig(), Problem(op(), dtype(), n, 2, variant(n % 2)), items);
    check(trial, [&](Route route) -> std::string {
      for (int64_t item = 0; item < 2 && route->family->name == "jacobi"; ++item) {
        long double error = log_determinant(regular);
        for (int64_t k = 0; k < n; ++k) error -= std::log(0.0L + verify::load(trial.results()["s"], k, 0, item).real());
        const double ratio = static_cast<double>(std::abs(error) / n / Tolerance::roundoff(dtype()));
        if (!verify::passes(ratio))
          return fmt::format("item {} ({}) has the relative ratio {:.3g}", item, items[item].label, ratio);
      }
      return "";
    });
  }
}

TEST_P(SingularValues, OfARaggedBatchMayBeTallAndWide) {
  const std::vector<int32_t> rows{19, 3, 0, 21, 7, 4, 1};
  const std::vector<int32_t> cols{4, 18, 5, 18, 7, 0, 9};
  const auto sizes = std::array{Buffer<int32_t>::from_host(queue(), rows), Buffer<int32_t>::from_host(queue(), cols)};
  for (const Job job : {Job::Thin, Job::All}) {
    const Problem whole(op(), dtype(), 18, std::ssize(rows), job == Job::All ? "m=21 jobu=A jobvh=A" : "m=21");
    Trial trial(rig(), whole, random_items(whole, 7));
    const cases::Operands& given = trial.on_device();
    AnyMatrix a = given["A"];
    a.active_rows = sizes[0].data();
    a.active_cols = sizes[1].data();
    for (const Route route : wanted(trial.routes())) {
      if (!route->family->takes_ragged) continue;
      // The trial then judges whole items, which is of no interest here.
      trial.run(route, [&](const auto& /*submit*/) {
        erased::gesvd(queue(), a, given["s"], given["U"], given["Vh"], {job, job});
      });
      for (std::size_t item = 0; item < rows.size(); ++item) {
        const cases::Operands found = trial.results().item(static_cast<int64_t>(item));
        const int64_t m = rows[item];
        const int64_t n = cols[item];
        const int64_t k = std::min(m, n);
        const verify::Ratios ratios = verify::svd(found["A"].block(0, 0, m, n), found["s"].block(0, 0, k, 1),
                                                  found["U"].block(0, 0, m, job == Job::All ? m : k),
                                                  found["Vh"].block(0, 0, job == Job::All ? n : k, n));
        EXPECT_LT(ratios.front(), Tolerance::ratio) << route->spelling << " on " << m << "x" << n;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, SingularValues, testing::ValuesIn(targets_of({"gesvd"}, test_devices())),
                         testing::PrintToStringParamName());

class LargeSpectra : public OpTest {};

TEST_P(LargeSpectra, SurviveHardInputs) {
  if (emulated()) GTEST_SKIP() << "the emulator meets the hard inputs at smaller orders";
  for (const int64_t n : on_gpu() && !is_complex(dtype()) ? Orders{75, 203} : Orders{is_complex(dtype()) ? 67 : 99}) {
    const std::string settings = Problem(op()).has("k") ? "k=n" : "";
    const Items items = hard_items(Problem(op(), dtype(), n, 1, settings));
    check(Problem(op(), dtype(), n, std::ssize(items), settings), items);
  }
}

INSTANTIATE_TEST_SUITE_P(, LargeSpectra,
                         testing::ValuesIn(targets_of({"syev", "gesvd", "stedc", "bdsdc", "stein"}, device_kinds())),
                         testing::PrintToStringParamName());

class Repeats : public OpTest {
 protected:
  std::vector<std::byte> results_of(const cases::Instance& instance) {
    std::vector<std::byte> bytes;
    for (const cases::Operand& operand : instance.operands()) {
      const std::size_t size = operand.matrix.stride * operand.matrix.batch * size_of(operand.dtype);
      if (operand.writes == cases::Part::None) continue;
      bytes.resize(bytes.size() + size);
      queue().copy_bytes(bytes.data() + bytes.size() - size, operand.matrix.data, size);
      queue().wait();
    }
    return bytes;
  }
};

// Each batch has more blocks than the card has multiprocessors.
TEST_P(Repeats, OfASaturatingBatchGiveTheSameBits) {
  const int64_t units = queue().device().compute_units();
  for (const auto& [n, batch] : {std::pair<int64_t, int64_t>{4, 256 * units}, {35, 4 * units}}) {
    const Problem filling(op(), dtype(), n, batch);
    cases::Instance instance(queue(), filling);
    for (const Route route : routes_for(filling)) {
      if (!is_native(route) || (n == 4 && !route->family->is_kernel())) continue;
      const ScopedPin pin(op().name, route->spelling);
      instance.reset();
      instance.run();
      ASSERT_EQ(instance.check(2).failure, "");
      const std::vector<std::byte> first = results_of(instance);
      for (int repeat = 1; repeat < 1000; ++repeat) {
        instance.restore();
        instance.run();
        ASSERT_TRUE(results_of(instance) == first)
            << filling.describe() << " route=" << route->spelling << " run " << repeat;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Repeats,
                         testing::ValuesIn(targets(device_kinds(),
                                                   [](const Target& target) {
                                                     const bool solver =
                                                         target.op->name == "syev" || target.op->name == "gesvd";
                                                     return solver && target.device.name == "gpu" &&
                                                            target.dtype == DType::F32;
                                                   })),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
