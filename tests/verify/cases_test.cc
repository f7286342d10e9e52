// Problems, instances and the cases themselves, as the tuner and the benchmark use them.
#include <gmock/gmock.h>

#include "cases/instance.hh"
#include "support/devices.hh"

namespace batchlas::cases {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Problems, ReadSettingsAsPeopleTypeThem) {
  const Problem typed(find(" GEMM "), DType::F32, 1, 1,
                      "Type=C64\tN=8  batch=3 TRANSA=conjTrans alpha=+1-2J out=True\r\n");
  EXPECT_EQ(typed.describe(), "gemm type=c64 n=8 batch=3 transA=C alpha=1-2i out=1");
  EXPECT_EQ(typed.size("k"), 8);
  EXPECT_EQ(Problem(typed.op(), DType::C64, 8, 3, typed.settings()).describe(), typed.describe());
}

TEST(Problems, NameWhatIsWrongWithASetting) {
  for (const auto& [settings, cause] : {std::pair{"n=-1", "n is '-1'"},
                                        {"type=half", "must be f32, f64, c64 or c128"},
                                        {"transA=U", "one of the letters NTC"},
                                        {"alpha=1,5", "alpha is '1,5'"},
                                        {"out=2", "must be 0 or 1"},
                                        {"uplo=U", "there is no parameter 'uplo'"},
                                        {"m", "not of the form name=value"}}) {
    const std::string_view text = settings;
    EXPECT_THAT([&] { Problem(find("gemm")).apply(text); }, ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  }
  EXPECT_THAT([] { find("gem"); }, ThrowsMessage<std::invalid_argument>(HasSubstr("gemm, gemv")));
}

TEST(Problems, CountFlopsAndBytes) {
  EXPECT_EQ(Problem(find("gemm"), DType::C64, 2, 1, "m=3 k=5").flops(), 4 * 2 * 2 * 3 * 5);
  EXPECT_EQ(Problem(find("gemm"), DType::F32, 4).bytes(), 3 * 16 * 4);
  EXPECT_EQ(Problem(find("gemm"), DType::F32, 4, 1, "beta=1").bytes(), 4 * 16 * 4);
  EXPECT_DOUBLE_EQ(Problem(find("getrf"), DType::F32, 3).flops(), 18);
  EXPECT_EQ(Problem(find("potrf"), DType::F64, 32).bytes(), 2 * 32 * 32 * 8);
  EXPECT_EQ(Problem(find("potrf"), DType::F64, 33).bytes(), 33 * 34 * 8);
  EXPECT_EQ(Problem(find("posv"), DType::F32, 4, 1, "nrhs=8").batch_filling(1280), 10);
}

TEST(Cases, HaveGridsThatParse) {
  for (const Case& op : all()) {
    for (const TuningGrid& grid : {op.quick, op.full}) {
      for (const std::string& variant : grid.variants) EXPECT_NO_THROW(Problem(op).apply(variant)) << op.name;
    }
  }
}

class Instances : public test::DeviceTest {};

TEST_P(Instances, PassOnlyAfterOneRun) {
  for (const Case& op : all()) {
    Instance instance(queue(), Problem(op, DType::C64, 3, 520, "pad=1"));
    EXPECT_FALSE(instance.check().passed()) << op.name;
    instance.run();
    instance.restore();
    instance.run();
    EXPECT_EQ(instance.check(Instance::every_item).failure, "") << op.name;
    instance.reset();
    EXPECT_FALSE(instance.check().passed()) << op.name;
  }
}

TEST_P(Instances, CheckTheLastItem) {
  Instance instance(queue(), Problem(find("gemm"), DType::F64, 2, 1100));
  instance.run();
  queue().zero_bytes(instance["C"].item<double>(1099), sizeof(double));
  EXPECT_THAT(instance.check(2).failure, HasSubstr("item 1099"));
}

TEST_P(Instances, ThatCannotFitAreOutOfMemory) {
  EXPECT_THROW(Instance(queue(), Problem(find("potrf"), DType::F64, 64, int64_t{1} << 40)), std::bad_alloc);
}

INSTANTIATE_TEST_SUITE_P(, Instances, testing::ValuesIn(test::device_kinds()), testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::cases
