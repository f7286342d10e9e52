// The quick check of large items, and the layouts that a problem can have.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cases/instance.hh"
#include "runtime/text.hh"
#include "verify/elements.hh"

namespace batchlas::test {
namespace {

class QuickCheck : public testing::TestWithParam<const char*> {};

TEST_P(QuickCheck, PassesTheResultAndSeesOneWrongEntryInIt) {
  const auto words = runtime::split(GetParam(), ':');
  const cases::Case& op = cases::find(words[0]);
  for (const char* call : {"type=f64", "type=c128 layout=R pad=1"}) {
    const auto problem = cases::Problem(op, DType::F64, 182, 2, words[2]).apply(call);
    cases::Instance instance(Queue(Device("cpu")), problem, 1, cases::Care::Quick);
    instance.run().wait();
    EXPECT_EQ(instance.check().failure, "") << call;
    for (const std::string_view name : runtime::words(words[1])) {
      const AnyMatrix result = instance[name];
      const std::complex<double> right = verify::load(result, 1, std::min<int64_t>(1, result.cols - 1), 1);
      for (const auto& value : {right + 1e-3, right * double{NAN}, right}) {
        verify::store(result, 1, std::min<int64_t>(1, result.cols - 1), 1, value);
        EXPECT_EQ(instance.check().passed(), value == right) << call << ": " << name << " " << value;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, QuickCheck,
                         testing::Values("gemm:C:transA=C m=3 k=200 beta=2 shared=B",
                                         "trsm:B:side=R trans=C diag=U alpha=2", "trsm:B:uplo=U",
                                         "potrf:A:", "potrf:A:uplo=U", "potri:A:uplo=U", "potrs:B:nrhs=2 shared=A",
                                         "posv:B:uplo=U", "getrf:A:m=190", "getrf:A:m=181", "getrs:B:nrhs=3 trans=C",
                                         "getri:C:", "gesv:B:trans=T", "inv:C:", "geqrf:A tau:n=4 m=9000",
                                         "geqrf:A tau:n=9000 m=4", "orgqr:A:n=4 extra=9000", "ormqr:C:k=3 trans=C",
                                         "ormqr:C:k=3 side=R", "gels:B:n=4 m=9000", "gelss:X:n=4 m=9000",
                                         "pinv:X:n=9000 m=4", "syev:A w:", "syev:w:jobz=N uplo=U",
                                         "gesvd:U s Vh:n=4 m=9000", "gesvd:s:n=4 m=9000 jobu=N jobvh=N",
                                         "sytrd:d e tau:", "gebrd:d e tauq taup:n=4 m=9000"));

TEST(Layouts, AreSpelledAsTheyAreSetAndOnlyAnInputIsShared) {
  cases::Problem problem(cases::find("trsm"), DType::F32, 3, 5, "nrhs=2 shared=a layout=r pad=1");
  EXPECT_EQ(problem.settings(), "pad=1 nrhs=2 layout=R shared=A");
  const cases::Operands operands(problem);
  EXPECT_EQ(operands["A"].stride, 0);
  EXPECT_THAT((std::array{operands["B"].inc, operands["B"].ld, operands["B"].stride}), testing::ElementsAre(3, 1, 9));
  EXPECT_THAT([&] { problem.set("shared", "B"); },
              testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("only reads")));
}

}  // namespace
}  // namespace batchlas::test
