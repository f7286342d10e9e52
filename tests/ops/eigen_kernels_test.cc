// The paths of syev's GPU kernels that the orders and batches of the common tests do not reach.
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

class EigenKernels : public OpTest {
 protected:
  void check_family(std::string_view name, const Problem& problem, const Items& items) {
    for (const Route route : routes_for(problem)) {
      if (route->family->name == name) expect(Trial(rig(), problem, items).run(route).failure);
    }
  }
};

TEST_P(EigenKernels, DivideHardItemsOfTheLargestOrders) {
  if (!queue().device().is_gpu()) GTEST_SKIP() << "the family is a GPU's";
  for (const int64_t n : by_device<Orders>({66}, {}, {83, 128})) {
    const Problem single(op(), dtype(), n, 1);
    const Items items = on_gpu() ? hard_items(single) : some_hard_items(single, static_cast<uint32_t>(salt()));
    check_family("divide", Problem(op(), dtype(), n, std::ssize(items), n % 2 == 0 ? "" : "uplo=U out=1"), items);
  }
}

// In so large a batch a block takes its items in several turns, and the last block has fewer.
TEST_P(EigenKernels, FindValuesInTurns) {
  if (!queue().device().is_gpu()) GTEST_SKIP() << "the kernel is a GPU's";
  for (const int64_t n : by_device<Orders>({9}, {}, {11, 19})) {
    const Problem problem(op(), dtype(), n, by_device(501, 1, 20'011), "jobz=N");
    Items items = random_items(problem, 5);
    for (Item& item : failing_items(problem)) items.push_back(std::move(item));
    check_family("ql", problem, items);
  }
}

INSTANTIATE_TEST_SUITE_P(, EigenKernels, testing::ValuesIn(targets_of({"syev"}, device_kinds())),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
