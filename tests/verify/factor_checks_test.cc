// Each check of a solve, an inverse or a QR factorisation fails a result that is wrong in one entry.
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "batchlas/verify.hh"
#include "cases/instance.hh"
#include "verify/elements.hh"

namespace batchlas::cases {
namespace {

TEST(FactorChecks, SeeAnErrorInEachResult) {
  const Queue queue(Device("cpu"));
  for (const auto& [op, settings, result] : {std::tuple{"potrs", "", "B"},
                                             {"getrs", "trans=C", "B"},
                                             {"getri", "", "C"},
                                             {"inv", "", "C"},
                                             {"gtsv", "", "B"},
                                             {"gbsv", "out=1", "out"},
                                             {"gbtrs", "trans=C", "B"},
                                             {"gbtrf", "kl=0 ku=0", "A"},
                                             {"pbtrf", "", "A"},
                                             {"pbtrs", "", "B"},
                                             {"pbsv", "uplo=U", "B"},
                                             {"solve_block_tridiagonal", "", "B"},
                                             {"cond", "", "conditions"},
                                             {"det", "", "logs"},
                                             {"det", "", "dets"},
                                             {"det", "logs=0", "dets"},
                                             {"geqrf", "m=9", "A"},
                                             {"geqrf", "", "tau"},
                                             {"ormqr", "side=R trans=T", "C"},
                                             {"orgqr", "extra=2", "A"},
                                             {"gels", "m=9", "B"},
                                             {"gels", "m=3", "B"},
                                             {"ortho", "against=2", "A"}}) {
    for (const DType type : {DType::F64, DType::C128}) {
      Instance instance(queue, Problem(find(op), type, 5, 2, settings));
      instance.run();
      EXPECT_EQ(instance.check(Instance::every_item).failure, "") << op;
      const AnyMatrix found = instance[result];
      verify::store(found, 0, found.cols - 1, 1, verify::load(found, 0, found.cols - 1, 1) * (1 + 1e-8));
      EXPECT_FALSE(instance.check(Instance::every_item).passed()) << op << ' ' << settings << ' ' << result;
    }
  }
}

TEST(FactorChecks, TakeAnInfiniteConditionNumberOnlyWithinRoundingOfASingularItem) {
  std::array<float, 8> a{1, 0, 0, 1e-7F, 1, 0, 0, 1e-5F};
  std::array<float, 2> conditions{INFINITY, INFINITY};
  const verify::Ratios ratios = verify::condition_numbers(AnyMatrix::packed(a.data(), DType::F32, 2, 2, 2),
                                                          AnyMatrix::packed(conditions.data(), DType::F32, 1, 1, 2));
  EXPECT_TRUE(verify::passes(ratios[0]));
  EXPECT_FALSE(verify::passes(ratios[1]));
}

}  // namespace
}  // namespace batchlas::cases
