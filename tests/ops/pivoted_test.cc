// What the factorisations with symmetric pivoting promise beyond a residual, in every family.
#include <fmt/format.h>

#include "batchlas/settings.hh"
#include "ops/fixture.hh"
#include "select/choose.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

int32_t count_of(const Trial& trial, std::string_view name, int64_t item) {
  return trial.results().integers(name).data()[item];
}

class Indefinite : public OpTest {
 protected:
  /// Runs the trial's `route` with each family of another op that takes `like` pinned beneath it.
  void check_beneath(Trial& trial, Route route, const Problem& like) {
    for (const Route nested : accepting_routes(queue(), like, cases::Operands(like))) {
      const ScopedPin pin(like.op().name, nested->spelling);
      const std::string failure = trial.run(route).failure;
      expect(failure.empty() ? "" : fmt::format("over {} of {}: {}", nested->spelling, like.op().name, failure));
    }
  }
};

// A saddle point matrix with a definite block and constraints of full rank has one negative eigenvalue for each.
TEST_P(Indefinite, CountTheSignsOfASaddlePoint) {
  for (const int64_t n : by_device<Orders>({6, 39}, {3, 15, 39, 99}, {3, 15, 39, 99, 150})) {
    const int64_t constraints = n / 3;
    const Problem shape(op(), dtype(), n, 3, n % 2 == 0 ? "inertia=1" : "inertia=1 uplo=U");
    Items items = random_items(shape, 3);
    for (Item& item : items) {
      for (int64_t j = 0; j < n; ++j) {
        for (int64_t i = 0; i < n; ++i) {
          const bool is_constraint = i % 3 == 0;
          if (is_constraint == (j % 3 == 0)) item.a()(i, j) = i == j && !is_constraint ? 0.25 : 0;
        }
      }
    }
    Trial trial(rig(), shape, items);
    check(trial, [&](Route) -> std::string {
      for (int64_t item = 0; item < shape.batch; ++item) {
        if (count_of(trial, "positive", item) != n - constraints || count_of(trial, "negative", item) != constraints)
          return fmt::format("item {} has the wrong inertia", item);
      }
      return "";
    });
  }
}

TEST_P(Indefinite, TakeSymmetricItemsInEveryFamily) {
  if (!is_complex(dtype())) return;
  for (const int64_t n : by_device<Orders>({7, 35}, {2, 7, 35, 70}, {2, 7, 35, 70, 140})) {
    const char* const settings = n % 2 == 0 ? "nrhs=2" : "nrhs=3 uplo=U bounded=0";
    const Problem shape(cases::find("sysv"), dtype(), n, 3, settings);
    Trial trial(rig(), shape, random_items(shape, 3));
    check_beneath(trial, nullptr, Problem(op(), dtype(), n, 3, settings));
    const ScopedPin pin("hesv", "steps");
    for (const char* step : {"hetrf", "hetrs"})
      check_beneath(trial, nullptr, Problem(cases::find(step), dtype(), n, 3));
  }
}

TEST_P(Indefinite, SolveRaggedAndFailedItemsInSteps) {
  for (const char* settings : {"ragged=1 nrhs=3 uplo=U", "ragged=1 nrhs=9 out=1"}) {
    const Problem shape = problem(11, settings, 12);
    Items items = failing_items(shape);
    for (const Item& item : random_items(shape, 5)) items.push_back(item);
    Trial trial(rig(), shape, items);
    const ScopedPin pin("hetrs", "steps");
    expect(trial.run(trial.routes().back()).failure);
  }
}

TEST_P(Indefinite, ReportASolutionThatOverflows) {
  const double huge = std::pow(10.0, hard_exponent(dtype()));
  const Problem shape(op(), dtype(), 5, 3, "nrhs=2");
  Items items = random_items(shape, 3);
  items[1].a() = scaled(items[1].a(), 1 / huge);
  items[1].inputs.at("B")(3, 1) = huge;
  Trial trial(rig(), Problem(shape).set("out", "1"), items);
  for (const Route route : trial.routes()) {
    trial.run(route);
    EXPECT_EQ(count_of(trial, "info", 1), -2) << route->spelling;
    EXPECT_EQ(count_of(trial, "info", 2), 0) << route->spelling;
  }
}

INSTANTIATE_TEST_SUITE_P(, Indefinite, testing::ValuesIn(targets_of({"hesv"}, device_kinds())),
                         testing::PrintToStringParamName());

class Semidefinite : public OpTest {};

// The items of a batch stop at different steps, and some of them within a panel.
TEST_P(Semidefinite, StopsAtTheRank) {
  for (const int64_t n : by_device<Orders>({9, 70}, {9, 30, 70, 140}, {9, 30, 70, 140})) {
    const Orders ranks{0, 1, n / 4, n / 2, n};
    const Problem shape(op(), dtype(), n, std::ssize(ranks), n % 4 == 2 ? "uplo=U out=1 permute=1" : "");
    Items items = random_items(shape, std::ssize(ranks));
    for (std::size_t index = 0; index + 1 < ranks.size(); ++index) {
      // Small whole numbers make the product exact.
      const Entries factor = tabulate(n, ranks[index], [&](int64_t i, int64_t j) {
        return i == n - 1 - 2 * j ? 8 : static_cast<double>((i * 7 + j * j * 3 + i * j) % 11 == 0);
      });
      items[index].a() = factor * factor.adjoint();
    }
    Trial trial(rig(), shape, items);
    check(trial, [&](Route) -> std::string {
      for (int64_t item = 0; item < shape.batch; ++item) {
        if (count_of(trial, "ranks", item) != ranks[trial.source_of(item)])
          return fmt::format("item {} has the rank {}", item, count_of(trial, "ranks", item));
      }
      return "";
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, Semidefinite, testing::ValuesIn(targets_of({"pstrf"}, device_kinds())),
                         testing::PrintToStringParamName());

class ColumnPivoting : public OpTest {};

// All that a plain downdate would leave of these norms after the first step is rounding.
TEST_P(ColumnPivoting, OrdersColumnsThatAreNearlyParallel) {
  const double part = real_type(dtype()) == DType::F32 ? 1e-4 : 1e-9;
  for (const int64_t n : by_device<Orders>({5, 37}, {5, 12, 37, 70}, {5, 12, 37, 70, 140})) {
    const Problem shape(op(), dtype(), n, 2);
    Items items = random_items(shape, 2);
    for (Item& item : items) {
      const Entries a = item.a();
      item.a() = tabulate(n, n, [&](int64_t i, int64_t j) { return a(i, 0) + part * (j % 5) * a(i, j); });
    }
    check(shape, items);
  }
}

INSTANTIATE_TEST_SUITE_P(, ColumnPivoting, testing::ValuesIn(targets_of({"geqp3"}, device_kinds())),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
