#include "linalg/invocation.hh"

#include <algorithm>

#include "linalg/checks.hh"
#include "linalg/sized.hh"
#include "linalg/stacks.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

int64_t product(const char* title, Extents extents) {
  if (std::ranges::count(extents, 0) > 0) return 0;
  int64_t count = 1;
  for (const int64_t extent : extents) {
    if (__builtin_mul_overflow(count, extent, &count))
      runtime::reject("{}: the size of the batch {} overflows", title, to_string(extents));
  }
  return count;
}

/// The operands of a call, which take the axes of its batch one by one, from the innermost on.
class Broadcast {
 public:
  Broadcast(const Invocation& call, select::Context& context, std::span<const AnyMatrix> outputs) : call_(call) {
    for (std::size_t index = 0; index < call.function().inputs.size(); ++index) stacks_.push_back({call.in(index)});
    for (std::size_t index = 0; index < call.outputs().size(); ++index) {
      const Output& wanted = call.outputs()[index];
      AnyMatrix output = index < outputs.size() ? outputs[index] : AnyMatrix{};
      if (!output.given() && !wanted.optional)
        output = context.scratch(wanted.dtype, wanted.rows, wanted.cols, product(call.title(), call.batch_of(wanted)));
      stacks_.push_back({output});
    }
    for (; taken_ < call.batch().size() && take(taken_); ++taken_) {
    }
  }

  void run(const Scene& scene, int32_t* info) {
    if (taken_ == call_.batch().size() || batch_.items() == 0) return run_part(scene, info);
    // The axes that a `Batch` has no room for are walked here.
    const std::span<const Stack> whole = stacks_;
    const std::vector<Stack> first(whole.begin(), whole.end());
    for (int64_t part = 0; part * batch_.items() < call_.items(); ++part) {
      std::ranges::copy(first, stacks_.begin());
      int64_t rest = part;
      for (std::size_t axis = taken_; axis < call_.batch().size(); rest /= extent(axis++)) {
        for (std::size_t index = 0; index < stacks_.size(); ++index) {
          if (is_like_input(index)) runtime::reject("{}: the batch has too many axes", call_.title());
          stacks_[index].item = advanced(stacks_[index].item, rest % extent(axis) * stride(index, axis));
        }
      }
      const select::Context::Scope scope(scene.context);
      run_part(scene, info == nullptr ? nullptr : info + part * batch_.items());
    }
  }

 private:
  std::size_t inputs() const { return call_.function().inputs.size(); }
  bool is_like_input(std::size_t index) const {
    return index >= inputs() && call_.outputs()[index - inputs()].like >= 0;
  }
  int64_t extent(std::size_t axis) const { return call_.batch()[call_.batch().size() - 1 - axis]; }

  int64_t stride(std::size_t index, std::size_t axis) const {
    const bool is_input = index < inputs();
    const Extents shape = is_input ? call_.operand(index).shape : call_.batch_of(call_.outputs()[index - inputs()]);
    if (axis >= shape.size() || shape[shape.size() - 1 - axis] == 1) return 0;
    if (is_input) return call_.operand(index).strides[shape.size() - 1 - axis];
    return stacks_[index].item.stride * product(call_.title(), shape.last(axis));
  }

  /// False if there is no room for the axis.
  bool take(std::size_t axis) {
    if (extent(axis) == 1) return true;
    const int last = batch_.axes - 1;
    bool continues = last >= 0;
    for (std::size_t index = 0; continues && index < stacks_.size(); ++index)
      continues = stride(index, axis) == stacks_[index].strides[last] * batch_.extents[last];
    if (continues) {
      batch_.extents[last] *= extent(axis);
      return true;
    }
    if (batch_.axes == passes::most_axes) return false;
    for (std::size_t index = 0; index < stacks_.size(); ++index) stacks_[index].strides[last + 1] = stride(index, axis);
    batch_.extents[batch_.axes++] = extent(axis);
    return true;
  }

  void run_part(const Scene& scene, int32_t* info) const {
    const Function& function = call_.function();
    const std::span<const Stack> all = stacks_;
    Stacks stacks{scene, batch_, all.first(inputs()), all.subspan(inputs()), info};
    if (function.whole != nullptr) return run_sized(stacks, *function.whole);
    if (batch_.axes > 1 && call_.ragged())
      runtime::reject("{}: each operand of a ragged batch must have one stride from item to item", call_.title());
    if (!function.fails && info != nullptr) {
      mark_non_finite(stacks);
      stacks.info = nullptr;
    }
    function.run_stacks != nullptr ? function.run_stacks(stacks) : each_run(stacks, function.run);
  }

  const Invocation& call_;
  Few<Stack, 24> stacks_;  ///< The inputs, and then the outputs.
  Batch batch_;
  std::size_t taken_ = 0;
};

}  // namespace

Invocation::Invocation(const Function& function, const Flags& flags, std::span<const Operand> inputs)
    : Plan(function, flags, inputs) {
  for (const Operand& input : inputs) {
    while (batch_.size() < input.shape.size()) batch_.push_back(1);
  }
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Extents shape = inputs[index].shape;
    for (std::size_t axis = 1; axis <= shape.size(); ++axis) {
      const int64_t own = shape[shape.size() - axis];
      int64_t& common = batch_[batch_.size() - axis];
      if (common == 1) common = own;
      if (own == 1 || own == common) continue;
      const auto other = std::ranges::find_if(inputs, [&](const Operand& input) {
        return input.shape.size() >= axis && input.shape[input.shape.size() - axis] == common;
      });
      runtime::reject("{}: the batches of {}, {}, and of {}, {}, do not broadcast", title(),
                      function.inputs[other - inputs.begin()].name, to_string(other->shape),
                      function.inputs[index].name, to_string(shape));
    }
  }
}

int64_t Invocation::items() const { return product(title(), batch_); }

bool Invocation::ragged() const {
  for (std::size_t index = 0; index < function().inputs.size(); ++index) {
    if (in(index).ragged()) return true;
  }
  return false;
}

void Invocation::run(Queue& queue, select::Context& context, std::span<const AnyMatrix> outputs, int32_t* info,
                     Care care) const {
  for (std::size_t index = 0; index < function().inputs.size(); ++index) {
    const DType type = type_beside(function().inputs[index].type, dtype());
    if (!in(index).given() || type == DType::None || type == in(index).dtype) continue;
    runtime::reject("{}: {} is of type {}, but must be {}", title(), function().inputs[index].name,
                    batchlas::to_string(in(index).dtype), batchlas::to_string(type));
  }
  if (items() == 0 && std::ranges::all_of(Plan::outputs(), [](const Output& output) { return output.like < 0; }))
    return;
  const select::Context::Scope scope(context);
  Broadcast(*this, context, outputs).run({queue, context, flags(), care}, info);
}

void call(const Work& work, const Function& function, const Flags& flags, std::initializer_list<AnyMatrix> inputs,
          std::initializer_list<AnyMatrix> outputs, Span<int32_t> info) {
  Few<Operand> operands;
  for (const AnyMatrix& input : inputs)
    operands.push_back(input.given() ? Operand{input, {&input.batch, 1}, {&input.stride, 1}} : Operand{});
  Invocation(function, flags, operands)
      .run(work.queue, work.context, outputs, info.data(), info.empty() ? Care::None : work.care);
}

}  // namespace batchlas::linalg
