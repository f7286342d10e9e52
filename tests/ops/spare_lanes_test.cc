// The tridiagonal and bidiagonal solvers on a device with so many threads that several share each value.
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Problem;

class SpareLanes : public OpTest {};

// Clusters make chains of rotations that run through several lanes' pieces of a vector.
TEST_P(SpareLanes, SolveHardItems) {
  const bool bisects = op().name == "stebz";
  for (const int64_t n : bisects ? Orders{23} : Orders{37, 131}) {
    Items items = hard_items(Problem(op(), dtype(), n, 1));
    if (n > 128) std::erase_if(items, [](const Item& item) { return item.label.find("glued") == std::string::npos; });
    ASSERT_FALSE(items.empty());
    check(Problem(op(), dtype(), n, std::ssize(items)), items);
  }
}

INSTANTIATE_TEST_SUITE_P(, SpareLanes,
                         testing::ValuesIn(targets_of({"stedc", "bdsdc", "stebz"},
                                                      with_profile({device_kinds().back()}, "large",
                                                                   "multiprocessors=132,order=shuffled"))),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
