#include "linalg/function.hh"

#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

std::map<std::string, const Function*, std::less<>>& registry() {
  static auto& all = *new std::map<std::string, const Function*, std::less<>>;
  return all;
}

}  // namespace

const Function& define(Function function) {
  const auto* const defined = new Function(std::move(function));
  if (!registry().emplace(defined->name, defined).second)
    throw std::logic_error(fmt::format("two functions are named {}", defined->name));
  return *defined;
}

const std::map<std::string, const Function*, std::less<>>& functions() { return registry(); }

std::string to_string(Extents shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(std::to_string(extent));
  return fmt::format("({}{})", runtime::join(extents, ", "), shape.size() == 1 ? "," : "");
}

Plan::Plan(const Function& function, const Flags& flags, std::span<const Operand> inputs)
    : function_(function), flags_(flags), inputs_(inputs) {
  if (inputs.size() > function.inputs.size())
    runtime::reject("{}: it takes at most {} operands", title(), function.inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Input& input = function.inputs[index];
    if (!in(index).given()) continue;
    if (dtype_ == DType::None && input.type == Type::Scalar) dtype_ = in(index).dtype;
    if (input.axes == Axes::Matrix && operand(index).axes < 2) {
      throw ShapeError(fmt::format("{}: {} has the shape {}; it must be at least two-dimensional", title(), input.name,
                                   shape_of(index)));
    }
  }
  function.plan(*this);
}

const char* Plan::title() const { return function_.title; }

const Operand& Plan::operand(std::size_t index) const {
  static constexpr Operand absent;
  return index < inputs_.size() ? inputs_[index] : absent;
}

std::string Plan::shape_of(std::size_t index) const {
  const auto& [item, batch, strides, axes] = operand(index);
  std::vector<int64_t> shape(batch.begin(), batch.end());
  if (axes == 1) shape.push_back(item.rows * item.cols);
  if (axes == 2) shape.insert(shape.end(), {item.rows, item.cols});
  return to_string(shape);
}

int64_t Plan::order(std::size_t index) const {
  if (in(index).rows == in(index).cols) return in(index).rows;
  throw ShapeError(fmt::format("{}: {} has the shape {}; its last two dimensions must be square", title(),
                               function_.inputs[index].name, shape_of(index)));
}

Output& Plan::matrix(const char* name, int64_t rows, int64_t cols, DType dtype) {
  return outputs_.push_back(
      {.name = name, .dtype = dtype == DType::None ? dtype_ : dtype, .axes = 2, .rows = rows, .cols = cols});
}

Output& Plan::vector(const char* name, int64_t size, DType dtype) {
  Output& output = matrix(name, size, 1, dtype);
  output.axes = 1;
  return output;
}

Output& Plan::number(const char* name, DType dtype) {
  Output& output = vector(name, 1, dtype);
  output.drops_rows = true;
  return output;
}

Output& Plan::count(const char* name) { return outputs_.push_back({.name = name, .dtype = DType::I32, .axes = 0}); }

}  // namespace batchlas::linalg
