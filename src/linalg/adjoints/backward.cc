// How a batch of several axes reaches a rule, and how the gradients of shared inputs are summed.
#include "linalg/adjoints/backward.hh"

#include <algorithm>
#include <bit>
#include <bitset>

namespace batchlas::adjoints {
namespace {

using linalg::Batch, linalg::Fold, linalg::Stack;

/// The most that is copied for a slab of the batch, unless its items are so large or the outputs larger still.
constexpr int64_t least_slab_bytes = 1 << 20;

constexpr std::size_t first_gradient = most_operands;
constexpr std::size_t places = first_gradient + most_gradients;

/// The operands and the gradients of some items.
struct Slab {
  Batch batch;
  std::array<Stack, places> at;
  std::bitset<most_gradients> adds{};  ///< Whether an earlier slab has written to a gradient's items.
};

struct Task {
  const Scene& scene;
  Rule* rule;
  bool folds;
  int64_t budget = 0;  ///< The bytes of scratch that the operands allow.
};

int64_t entries(const Stack& stack) { return stack.item.rows * stack.item.cols; }
bool is_cotangent(std::size_t place) { return place >= first_cotangent && place < first_gradient; }

bool has_columns(std::size_t place) {
  return place == 1 || place == first_output || is_cotangent(place) || place == first_gradient + 1;
}

bool is_summed(const Stack& gradient, const Batch& batch) {
  return gradient.item.given() && linalg::own_items(batch, {&gradient, 1}).items() < batch.items();
}

/// The items that become one, because they share all that has no columns.
Fold fold_of(const Task& task, const Slab& slab) {
  const Fold fold(slab.batch, std::array{slab.at[0], slab.at[2], slab.at[first_gradient]});
  // The cotangent of the singular values of least squares has no columns.
  const bool folds = task.folds && !slab.at[first_cotangent + 2].item.given() &&
                     !is_summed(slab.at[first_gradient + 1], fold.sharing());
  if (folds) return fold;
  Stack own;
  std::ranges::fill(own.strides, 1);
  return {slab.batch, {&own, 1}};
}

/// Copies each operand that has no one stride when a rule first asks for it.
class SlabCall final : public Call {
 public:
  SlabCall(const Task& task, const Slab& slab)
      : scene_(task.scene), slab_(slab), fold_(fold_of(task, slab)), folded_(fold_.sharing().items() > 1) {}

  const Batch& own() const { return fold_.own(); }

  Flag flag(std::size_t index) const override { return scene_.flags.at(index); }
  bool is_folded() const override { return folded_; }
  View gradient(std::size_t index) override { return operand(first_gradient + index); }

  /// The bytes that may be copied for an item of `own()`.
  int64_t copied_bytes() const {
    int64_t bytes = 0;
    for (std::size_t place = 0; place < places; ++place) {
      if (is_read(place) && !in_place(place)) bytes += entries(slab_.at[place]) * copies(place) * item_size(place);
    }
    return bytes;
  }

  /// Puts the gradients that a rule has left in scratch in their places.
  void deliver() {
    for (std::size_t place = first_gradient; place < places; ++place) {
      if (!slab_.at[place].item.given()) continue;
      if (folded_ && has_columns(place)) clear_unused(place);
      if (!in_place(place)) sum_into(slab_.at[place], apart(place), slab_.adds[place - first_gradient]);
    }
  }

 private:
  int64_t item_size(std::size_t place) const { return size_of(slab_.at[place].item.dtype); }
  int64_t copies(std::size_t place) const { return has_columns(place) ? fold_.sharing().items() : 1; }

  /// Items that share a matrix may differ in its other outputs, as one of them may have failed alone.
  bool is_read(std::size_t place) const {
    return slab_.at[place].item.given() && !(folded_ && place > first_output && place < first_cotangent);
  }

  /// The operand with one stride, if it needs no copy. Among the columns of one item, those of an unused item must be
  /// made finite, which takes one.
  std::optional<Stack> in_place(std::size_t place) const {
    std::optional<Stack> stack = slab_.at[place];
    if (place >= first_gradient && (slab_.adds[place - first_gradient] || is_summed(*stack, own()))) return {};
    if (copies(place) > 1) {
      if (place < first_cotangent) return {};
      // Its items must also follow each other, for `clear_unused`.
      const int64_t stride = linalg::one_stride(*stack, own()).value_or(0);
      stack = fold_.view(*stack, false);
      if (stack && own().items() > 1 && stride != stack->item.cols * stack->item.ld) return {};
    }
    return stack && linalg::one_stride(*stack, own()) ? stack : std::nullopt;
  }

  Stack apart(std::size_t place) { return copies(place) > 1 ? fold_.apart(found_[place]) : found_[place]; }

  /// Returns whether it had not been found before.
  bool find(std::size_t place) {
    if (!is_read(place) || found_[place].item.given()) return false;
    if (const std::optional<Stack> given = in_place(place)) {
      found_[place] = *given;
      return true;
    }
    const AnyMatrix& item = slab_.at[place].item;
    found_[place] = linalg::scratch_stack(scene_, own(), item.dtype, item.rows, item.cols * copies(place));
    if (place < first_gradient)
      linalg::copy_items(scene_, copies(place) > 1 ? slab_.batch : own(), slab_.at[place], apart(place));
    return true;
  }

  View operand(std::size_t place) override {
    if (find(place) && place < first_cotangent && copies(place) > 1) clear_unused(place);
    return {linalg::flat(found_[place], own())};
  }

  /// A folded operand as a batch of the items that it was made of.
  View unfolded(std::size_t place) {
    find(place);
    View x{linalg::flat(found_[place], own())};
    x.cols /= copies(place);
    x.batch *= copies(place);
    x.stride = x.cols * x.ld;
    return x;
  }

  void clear_unused(std::size_t place) {
    const ClearUnused pass{unfolded(place), {}, unfolded(first_cotangent), unfolded(first_cotangent + 3), {}};
    Program::launch(scene_.context, pass);
  }

  /// `from` is packed scratch. It is summed along one axis at a time.
  void sum_into(const Stack& to, Stack from, bool adds) const {
    const select::Context::Scope scope(scene_.context);
    Batch batch = linalg::own_items(slab_.batch, {&from, 1});
    const DType dtype = from.item.dtype;
    for (int axis = 0; axis < batch.axes; ++axis) {
      const int64_t terms = batch.extents[axis];
      if (terms == 1 || to.strides[axis] != 0) continue;
      const int64_t step = from.strides[axis];
      const int64_t outer = batch.items() * entries(from) / (step * terms);
      from.item.data =
          summed_columns(scene_.context, AnyMatrix::packed(from.item.data, dtype, step, terms, outer)).data;
      batch.extents[axis] = 1;
      for (int64_t& stride : from.strides) stride = stride > step ? stride / terms : stride;
    }
    if (adds) {
      const int64_t count = batch.items() * entries(from);
      Stack earlier = from;
      earlier.item.data = scene_.context.scratch(dtype, count, 1, 1).data;
      linalg::copy_items(scene_, batch, to, earlier);
      const auto whole = [&](const Stack& x) { return View{AnyMatrix::packed(x.item.data, dtype, count, 1, 1)}; };
      Program::launch(scene_.context, Add{whole(from), whole(from), whole(earlier), {}});
    }
    linalg::copy_items(scene_, batch, from, to);
  }

  const Scene& scene_;
  const Slab& slab_;
  Fold fold_;
  bool folded_;
  std::array<Stack, places> found_{};
};

void run_rule(const Task& task, SlabCall& call, DType dtype) {
  const select::Context::Scope scope(task.scene.context);
  Program program(task.scene, dtype, call.own().items());
  std::array<View, most_gradients> gradients{call.gradient(0), call.gradient(1)};
  std::array<View, first_gradient - first_cotangent> cotangents;
  std::size_t count = 0;
  for (std::size_t index = 0; index < cotangents.size(); ++index) {
    if (const View g = call.cotangent(index); g.given()) cotangents[count++] = g;
  }
  if (!gradients[0].given()) std::swap(gradients[0], gradients[1]);
  if (count > 0) {
    task.rule(program, call);
    program.step<ClearUnused>({gradients[0], gradients[1], cotangents[0], cotangents[1], cotangents[2]});
  }
  for (const View& gradient : gradients) {
    if (count == 0 && gradient.given()) program.fill(gradient, 0);
  }
  program.run(task.budget - call.copied_bytes() * call.own().items());
  call.deliver();
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the batch has axes
void run_slabs(const Task& task, const Slab& slab, int64_t slab_bytes) {
  SlabCall call(task, slab);
  const int64_t items = call.own().items();
  const int64_t most = std::max<int64_t>(slab_bytes / std::max<int64_t>(call.copied_bytes(), 1), 1);
  if (items <= most || call.copied_bytes() == 0) return run_rule(task, call, slab.at[0].item.dtype);
  int axis = slab.batch.axes - 1;
  while (call.own().extents[axis] == 1) --axis;
  const int64_t extent = slab.batch.extents[axis];
  const int64_t thickness = std::max<int64_t>(most / (items / extent), 1);
  for (int64_t first = 0; first < extent; first += thickness) {
    Slab part = slab;
    part.batch.extents[axis] = std::min(thickness, extent - first);
    for (Stack& stack : part.at) stack.item = linalg::advanced(stack.item, first * stack.strides[axis]);
    for (std::size_t index = 0; index < most_gradients; ++index) {
      if (first > 0 && slab.at[first_gradient + index].strides[axis] == 0) part.adds.set(index);
    }
    run_slabs(task, part, slab_bytes);
  }
}

/// A slab's copies take about as much as the largest operand does.
void run_whole(Task task, const Slab& slab) {
  if (!slab.at[first_gradient].item.given() && !slab.at[first_gradient + 1].item.given()) return;
  int64_t bytes = least_slab_bytes;
  task.budget = least_slab_bytes;
  for (const Stack& stack : slab.at) {
    if (!stack.item.given()) continue;
    const int64_t items = linalg::own_items(slab.batch, {&stack, 1}).items();
    const int64_t own = items * entries(stack) * size_of(stack.item.dtype);
    bytes = std::max(bytes, own);
    task.budget += 6 * own;
  }
  run_slabs(task, slab, bytes);
}

/// The same product, transposed.
Slab turned(Slab slab) {
  for (const std::size_t first : {std::size_t{0}, first_gradient}) std::swap(slab.at[first], slab.at[first + 1]);
  for (Stack& stack : slab.at) stack = linalg::transposed(stack);
  return slab;
}

/// The gradient of each factor is folded along the axes over which it is summed, or else over which the other factor
/// would have to be copied. The flags say which factors are adjoints, and the rule gets their transposes.
void run_product(const Scene& scene, Rule* rule, Slab slab) {
  slab.at[first_output] = {};
  for (std::size_t index = 0; index < most_gradients; ++index) {
    if (scene.flags[index].as(Transpose::NoTrans) == Transpose::NoTrans) continue;
    for (Stack* stack : {&slab.at[index], &slab.at[first_gradient + index]}) *stack = linalg::transposed(*stack);
  }
  const auto folds = [](const Slab& part) {
    return is_summed(part.at[first_gradient], part.batch) ||
           (part.at[first_gradient + 1].item.given() && !linalg::one_stride(part.at[0], part.batch));
  };
  if (!folds(slab) && !folds(turned(slab))) return run_whole({scene, rule, false}, slab);
  const linalg::Flags exchanged{scene.flags[1], scene.flags[0]};
  const Scene other{scene.queue, scene.context, exchanged, scene.care};
  for (std::size_t unwanted = first_gradient; unwanted < places; ++unwanted) {
    Slab part = slab;
    part.at[unwanted] = {};
    const bool turns = !is_summed(part.at[first_gradient], part.batch) &&
                       (is_summed(part.at[first_gradient + 1], part.batch) || folds(turned(part)));
    if (turns) part = turned(part);
    run_whole({turns ? other : scene, rule, folds(part)}, part);
  }
}

bool has_bit(Flag bits, std::size_t index) { return (bits.as<unsigned>(0) >> index & 1U) != 0; }

void plan_gradients(linalg::Plan& plan) {
  for (std::size_t index = 0; index < most_gradients; ++index) {
    if (!has_bit(plan.flag(wanted_flag), index)) continue;
    const linalg::Operand& input = plan.operand(index);
    linalg::Output& gradient = plan.matrix("a gradient", input.item.rows, input.item.cols);
    gradient.like = static_cast<int>(index);
    if (input.axes == 1) (input.item.cols == 1 ? gradient.drops_cols : gradient.drops_rows) = true;
  }
}

/// For an empty batch, over which an input may still be shared.
void clear(const linalg::Stacks& stacks, const Stack& gradient) {
  const int64_t count = linalg::own_items(stacks.batch, {&gradient, 1}).items() * entries(gradient);
  const AnyMatrix whole = AnyMatrix::packed(gradient.item.data, gradient.item.dtype, count, 1, 1);
  Program::launch(stacks.context, Add{{whole}, {}, {}, {1, {0, 0, 0}}});
}

}  // namespace

void run_backward(const linalg::Stacks& stacks, Rule* rule, Sharing sharing) {
  if (stacks.batch.items() == 0) {
    for (const Stack& gradient : stacks.out) clear(stacks, gradient);
    return;
  }
  Slab slab{stacks.batch, {}};
  for (std::size_t place = 0, read = 0, written = 0; place < places; ++place) {
    const bool is_gradient = place >= first_gradient;
    if (!has_bit(stacks.flags[is_gradient ? wanted_flag : present_flag], place % first_gradient)) continue;
    const Stack& operand = is_gradient ? stacks.out[written++] : stacks.in[read++];
    if (place == 0 || entries(operand) > 0) slab.at[place] = operand;
  }
  if (sharing == Sharing::Factors) return run_product(stacks, rule, slab);
  run_whole({stacks, rule, sharing == Sharing::Columns}, slab);
}

const linalg::Function& define_backward(const char* name, void (*run)(linalg::Stacks&)) {
  std::vector<linalg::Input> operands(most_operands, {"an operand", linalg::Axes::Sides, linalg::Type::Any});
  operands.front().type = linalg::Type::Scalar;
  return linalg::define({.name = name,
                         .title = "backward",
                         .inputs = std::move(operands),
                         .plan = plan_gradients,
                         .run_stacks = run,
                         .fails = false});
}

}  // namespace batchlas::adjoints
