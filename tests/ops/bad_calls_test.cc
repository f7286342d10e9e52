// A bad call throws before it writes, and leaves the queue usable.
#include <fmt/core.h>

#include <algorithm>

#include "batchlas/errors.hh"
#include "batchlas/settings.hh"
#include "ops/fixture.hh"

namespace batchlas::test {
namespace {

using cases::Operand;
using cases::Operands;
using cases::Part;
using cases::Problem;

bool is_scalar(const Operand& operand) { return operand.dtype != DType::I32; }

struct Mistake {
  const char* name;
  void (*make)(AnyMatrix&);
};

constexpr int64_t enormous = int64_t{1} << 62;

const std::vector<Mistake> in_any_operand{
    {"a null pointer", [](AnyMatrix& a) { a.data = nullptr; }},
    {"a pointer one byte off", [](AnyMatrix& a) { a.data = static_cast<char*>(a.data) + 1; }},
};
const std::vector<Mistake> in_integers{{"too few entries", [](AnyMatrix& a) { --a.batch; }}};
const std::vector<Mistake> in_scalars{
    {"ld below the rows", [](AnyMatrix& a) { a.ld = a.rows - 1; }},
    {"negative rows", [](AnyMatrix& a) { a.rows = -1; }},
    {"negative columns", [](AnyMatrix& a) { a.cols = -1; }},
    {"a negative batch", [](AnyMatrix& a) { a.batch = -1; }},
    {"a stride that overflows", [](AnyMatrix& a) { a.stride = enormous; }},
    {"a batch that overflows", [](AnyMatrix& a) { a.batch = enormous; }},
    {"integers", [](AnyMatrix& a) { a.dtype = DType::I32; }},
};
const std::vector<Mistake> among_scalars{
    {"a row and a column too few", [](AnyMatrix& a) { a = a.block(0, 0, a.rows - 1, a.cols - 1); }},
    {"an item too few", [](AnyMatrix& a) { --a.batch; }},
};
const Mistake another_type{"another type",
                           [](AnyMatrix& a) { a.dtype = a.dtype == DType::F32 ? DType::F64 : DType::F32; }};
const std::vector<Mistake> in_outputs{
    {"a read-only view", [](AnyMatrix& a) { a.read_only = true; }},
    {"a stride of 0", [](AnyMatrix& a) { a.stride = 0; }},
    {"items that overlap", [](AnyMatrix& a) { a.stride = a.rows - 1; }},
};

std::vector<Mistake> mistakes_for(const cases::Case& op, const Operand& operand, const Operands& operands) {
  std::vector<Mistake> list = in_any_operand;
  const auto add = [&](const std::vector<Mistake>& more) { list.insert(list.end(), more.begin(), more.end()); };
  add(is_scalar(operand) ? in_scalars : in_integers);
  const bool has_partner = is_scalar(operand) && std::ranges::count_if(operands, is_scalar) > 1;
  if (has_partner) add(among_scalars);
  // An op that gives a number for each item takes any order.
  const auto is_sized = [](const Operand& other) { return other.name != "A" && other.rows * other.cols != 1; };
  if (has_partner && operand.name == "A" && std::ranges::none_of(operands, is_sized))
    list.erase(list.end() - std::ssize(among_scalars));
  if (has_partner && op.name != "copy") list.push_back(another_type);
  if (is_scalar(operand) && operand.writes != Part::None) add(in_outputs);
  return list;
}

class BadCalls : public OpTest {
 protected:
  /// Gives `test` a trial of each of the first variants, and then sees that the trial still passes.
  void for_each_trial(const std::function<void(Trial&)>& test) {
    for (int64_t index = 0; index < 4; ++index) {
      const Problem small(op(), dtype(), 5, 3, variant(index));
      Trial trial(rig(), small, random_items(small, 3));
      test(trial);
      expect(trial.run(nullptr).failure);
    }
  }

  void expect_rejection(Trial& trial, const std::string& mistake, const Operands& operands, Workspace workspace = {}) {
    const std::string fault =
        trial.expect_rejection([&] { op().bind(trial.problem(), operands).run(queue(), workspace); });
    if (!fault.empty()) expect(fmt::format("{}, with {}: {}", trial.describe(), mistake, fault));
  }

  void expect_rejection(Trial& trial, const std::string& mistake, const Operand& operand,
                        const std::function<void(AnyMatrix&)>& make) {
    Operands spoilt = trial.on_device();
    make(std::ranges::find(spoilt, operand.name, &Operand::name)->matrix);
    expect_rejection(trial, fmt::format("{} for {}", mistake, operand.name), spoilt);
  }
};

TEST_P(BadCalls, OfEachOperand) {
  for_each_trial([&](Trial& trial) {
    for (const Operand& operand : trial.on_device()) {
      if (operand.matrix.empty()) continue;
      for (const auto& [name, make] : mistakes_for(op(), operand, trial.on_device()))
        expect_rejection(trial, name, operand, make);
      if (!queue().device().is_gpu()) continue;
      expect_rejection(trial, "host memory", operand,
                       [&](AnyMatrix& a) { a.data = trial.results()[operand.name].data; });
    }
  });
}

TEST_P(BadCalls, WithOperandsThatShareMemory) {
  for_each_trial([&](Trial& trial) {
    for (const Operand& output : trial.on_device()) {
      if (output.matrix.empty()) continue;
      for (const Operand& other : trial.on_device()) {
        if (output.writes == Part::None || &other == &output || other.matrix.empty()) continue;
        // "out" may be the very operand that it stands in for, as may a guess or any operand of elementwise, but not a
        // shifted view of it.
        const bool may_be_same =
            output.name == "out" || other.name == "out" || other.name == "guess" || op().name == "elementwise";
        const int64_t shift = may_be_same ? size_of(real_type(dtype())) : 0;
        expect_rejection(trial, "the memory of " + other.name, output,
                         [&](AnyMatrix& a) { a.data = static_cast<char*>(other.matrix.data) + shift; });
      }
      expect_rejection(trial, "a workspace in " + output.name, trial.on_device(),
                       Span(static_cast<std::byte*>(output.matrix.data), 8));
    }
  });
}

TEST_P(BadCalls, WithAShortWorkspaceOrAnUnknownRoute) {
  for_each_trial([&](Trial& trial) {
    for (const Route route : trial.routes()) {
      const ScopedPin pin(op().name, route->spelling);
      const std::size_t bytes = op().bind(trial.problem(), trial.on_device()).buffer_size(queue());
      if (bytes == 0) continue;
      expect_rejection(trial, "a short workspace", trial.on_device(), Span(rig().workspace(bytes), bytes - 1));
    }
    const ScopedPin pin(op().name, "unheard-of");
    expect_rejection(trial, "an unknown route", trial.on_device());
  });
}

TEST_P(BadCalls, AfterRunningOutOfMemory) {
  for_each_trial([&](Trial& /*trial*/) { EXPECT_THROW(Allocation(queue(), enormous), OutOfMemory); });
}

// Validation is written once for every type; a complex one has operands of two types.
INSTANTIATE_TEST_SUITE_P(, BadCalls,
                         testing::ValuesIn(targets(device_kinds(),
                                                   [](const Target& target) {
                                                     return target.dtype == DType::F32 || target.dtype == DType::C128;
                                                   })),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace batchlas::test
