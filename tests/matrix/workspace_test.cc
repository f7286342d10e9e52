// The scratch of the functions of linalg and of their backward passes. Only the dry walk runs, so items can be large.
#include <deque>
#include <numeric>

#include "linalg/adjoints/layout.hh"
#include "linalg/invocation.hh"
#include "matrix/differentiable.hh"
#include "select/sequence.hh"
#include "support/devices.hh"
#include "support/environment.hh"

namespace batchlas::test {
namespace {

using differentiable::Case;
using Axes = std::vector<int64_t>;

struct Shape {
  int64_t m;
  int64_t n;
  int64_t nrhs;
  Axes of_a;
  Axes of_b;
};

/// One large item, a few, many tiny ones, very tall and very wide ones, and shared and partly shared operands.
std::vector<Shape> shapes() {
  return {{2000, 2000, 1, {}, {}},          {1100, 1100, 1100, {}, {}},     {700, 700, 2, {3}, {3}},
          {130, 130, 1, {300}, {300}},      {40, 40, 1, {999}, {999}},      {3, 3, 1, {400000}, {400000}},
          {1, 1, 1, {900000}, {900000}},    {900000, 5, 1, {}, {}},         {5, 900000, 1, {}, {}},
          {1500, 1000, 1, {}, {}},          {1000, 1500, 1, {}, {}},        {90, 20, 1, {2000}, {2000}},
          {200, 200, 1, {}, {5000}},        {60, 60, 2, {30, 1}, {1, 200}}, {8, 8, 500, {3000}, {}},
          {3000, 10, 1, {20, 1}, {1, 100}}, {3000, 4, 500, {300}, {}},      {520, 520, 3, {2}, {2}},
          {20, 20, 1, {9000}, {9000}}};
}

/// Row-major operands without memory.
class Operands {
 public:
  void add(DType dtype, linalg::Extents batch, int64_t rows, int64_t cols) {
    const Axes& shape = axes_.emplace_back(batch.begin(), batch.end());
    Axes& strides = axes_.emplace_back(shape.size());
    std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), rows * cols, std::multiplies());
    const int64_t items = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    // NOLINTNEXTLINE(performance-no-int-to-ptr): addresses that are far apart, and never read
    auto* const data = reinterpret_cast<void*>(next_address_ += uintptr_t{1} << 36);
    all.push_back({AnyMatrix::packed(data, dtype, cols, rows, items).transposed(), shape, strides});
    bytes += 1.0 * items * rows * cols * size_of(dtype);
  }

  std::vector<linalg::Operand> all;
  double bytes = 0;

 private:
  std::deque<Axes> axes_;
  uintptr_t next_address_ = 0;
};

class Scratch : public DeviceTest {
 protected:
  /// Adds the outputs to the operands.
  void expect_within_bound(const std::string& name, const linalg::Flags& flags, Operands& operands) {
    const std::vector<linalg::Operand> inputs = operands.all;
    const linalg::Invocation call(*linalg::functions().at(name), flags, inputs);
    std::vector<AnyMatrix> outputs;
    for (const linalg::Output& output : call.outputs()) {
      const bool as_row = output.axes < 2;
      operands.add(output.dtype, call.batch_of(output), as_row ? 1 : output.rows, as_row ? output.rows : output.cols);
      outputs.push_back(as_row ? operands.all.back().item.transposed() : operands.all.back().item);
    }
    const select::Sequence::Body body = [&](select::Context& context) {
      call.run(queue(), context, outputs, nullptr, linalg::Care::Failures);
    };
    const select::Sequence walk(name.c_str(), queue(), body, {.only_sizes = true});
    const AnyMatrix& a = inputs[0].item;
    EXPECT_LE((static_cast<double>(walk.scratch_bytes()) - (1 << 20)) / operands.bytes, 6)
        << name << ' ' << flags[0].as<int>(0) << ' ' << to_string(a.dtype) << ' ' << call.shape_of(0) << ' '
        << call.shape_of(1);
  }

  void check(const Case& each, DType dtype, const Shape& shape) {
    Operands operands;
    operands.add(dtype, shape.of_a, shape.m, shape.n);
    if (each.has_b) operands.add(dtype, shape.of_b, shape.m, shape.nrhs);
    const std::size_t inputs = operands.all.size();
    expect_within_bound(each.name, each.flags, operands);

    const std::size_t outputs = operands.all.size() - inputs;
    for (std::size_t index = 0; index < outputs; ++index) {
      const linalg::Operand output = operands.all[inputs + index];
      if ((each.cotangents >> index & 1U) != 0)
        operands.add(output.item.dtype, output.shape, output.item.rows, output.item.cols);
    }
    linalg::Flags flags = each.flags;
    const unsigned wanted = (1U << inputs) - 1;
    flags[adjoints::wanted_flag] = wanted;
    flags[adjoints::present_flag] =
        wanted | ((1U << outputs) - 1) << adjoints::first_output | each.cotangents << adjoints::first_cotangent;
    expect_within_bound(each.name + "_backward", flags, operands);
  }
};

TEST_P(Scratch, IsAtMostSixTimesTheOperands) {
  // The bound is on native routes. A vendor's routine decides its own workspace.
  const ScopedSetting no_vendor("BATCHLAS_NO_VENDOR", "1");
  std::vector<Case> cases = differentiable::cases();
  cases.push_back({"singular_values", {}, 1, false, true});
  for (const char kind : {'S', 's', 'F'}) cases.push_back({"condition", {kind}, 1, false, kind == 'S'});
  cases.push_back({"norm", {'S'}, 1, false, true});
  for (const Case& each : cases) {
    for (const Shape& shape : shapes()) {
      if (shape.m != shape.n && !each.any_shape) continue;
      Case called = each;
      // Only a tall system has residuals.
      if (each.name == "least_squares" && shape.m <= shape.n) called.cotangents = 1;
      for (const DType dtype : {DType::F32, DType::F64, DType::C64}) check(called, dtype, shape);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Scratch,
                         testing::ValuesIn(with_profile(device_kinds(), "large", "shared=232448,threads=1024")),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
