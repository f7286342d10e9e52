#include "linalg/stacks.hh"

#include <algorithm>

#include "batchlas/ops/copy.hh"
#include "linalg/kernel_items.hh"
#include "passes/drivers.hh"

namespace batchlas::linalg {
namespace {

/// A slab holds about as much as the outputs do, within these bounds. The upper ones are enough to keep a device busy.
constexpr int64_t least_slab_bytes = 256 << 10;
constexpr int64_t most_slab_bytes_on_cpu = 8 << 20;
constexpr int64_t most_slab_bytes_on_gpu = 256 << 20;
/// Of the results of a run of items that is called by itself; on a CPU, for each thread.
constexpr int64_t least_run_bytes = 64 << 10;
constexpr int64_t least_run_bytes_on_gpu = 2 << 20;

int64_t entries(const Stack& stack) { return stack.item.rows * stack.item.cols; }
int64_t bytes(const Stack& stack) { return entries(stack) * size_of(stack.item.dtype); }

/// Whether the call may treat a shared operand otherwise than one of its own for each item. That changes the bits of
/// the results, and needs all items to have one size.
bool may_share(const Stacks& stacks) { return !stacks.context.reproducible() && !stacks.context.ragged(); }

void run_whole(const Stacks& stacks, const Body& body) {
  const select::Context::Scope scope(stacks.context);
  const Batch& batch = stacks.batch;
  Few<AnyMatrix> in;
  Few<AnyMatrix> out;
  for (const Stack& input : stacks.in) {
    if (batch.axes <= 1 || one_stride(input, batch)) {
      in.push_back(flat(input, batch));
      continue;
    }
    const Stack copy = scratch_stack(stacks, batch, input.item.dtype, input.item.rows, input.item.cols);
    copy_items(stacks, batch, input, copy);
    in.push_back(flat(copy, batch));
  }
  for (const Stack& output : stacks.out) out.push_back(flat(output, batch));
  const int64_t items = batch.items();
  Work work{stacks, items, in, out, {stacks.info, stacks.info == nullptr ? 0 : static_cast<std::size_t>(items)}};
  body(work);
}

/// The bytes for each item that the inputs' copies take. An op may itself copy a shared operand for each item, so that
/// counts too if the caller could not deal with it.
int64_t copied_bytes(const Stacks& stacks) {
  const bool unshared = stacks.context.reproducible() && !stacks.context.ragged();
  int64_t total = 0;
  for (const Stack& input : stacks.in) {
    const std::optional<int64_t> stride = one_stride(input, stacks.batch);
    if (!stride || (unshared && *stride == 0)) total += bytes(input);
  }
  return total;
}

/// Whether the items along the innermost axis, which needs no copy, are worth a call of their own.
bool has_long_runs(const Stacks& stacks, const Stack& output) {
  const int64_t least =
      stacks.queue.device().is_gpu() ? least_run_bytes_on_gpu : least_run_bytes * simd::thread_count();
  return !stacks.context.reproducible() && stacks.batch.extents[0] * bytes(output) >= least;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the batch has axes
void run_slabs(const Stacks& stacks, const Body& body, int64_t slab_bytes) {
  const int64_t items = stacks.batch.items();
  const int64_t copied = copied_bytes(stacks);
  const int64_t slab = copied == 0 ? items : std::max<int64_t>(slab_bytes / copied, 1);
  if (items <= slab) return run_whole(stacks, body);
  int axis = stacks.batch.axes - 1;
  while (stacks.batch.extents[axis] == 1) --axis;
  const int64_t extent = stacks.batch.extents[axis];
  const int64_t inner = items / extent;
  const int64_t thickness = std::max<int64_t>(slab / inner, 1);
  for (int64_t first = 0; first < extent; first += thickness) {
    Few<Stack, 24> moved;
    for (const auto operands : {stacks.in, stacks.out}) {
      for (const Stack& stack : operands)
        moved.push_back(stack).item = advanced(stack.item, first * stack.strides[axis]);
    }
    const std::span<const Stack> all = moved;
    Stacks part{stacks, stacks.batch, all.first(stacks.in.size()), all.last(stacks.out.size()),
                stacks.info == nullptr ? nullptr : stacks.info + first * inner};
    part.batch.extents[axis] = std::min(thickness, extent - first);
    run_slabs(part, body, slab_bytes);
  }
}

}  // namespace

std::optional<int64_t> one_stride(const Stack& stack, const Batch& batch, int64_t count, int64_t step) {
  for (int axis = 0; axis < batch.axes; ++axis) {
    if (batch.extents[axis] == 1) continue;
    if (count == 1) step = stack.strides[axis];
    if (stack.strides[axis] != count * step && entries(stack) > 0) return std::nullopt;
    count *= batch.extents[axis];
  }
  return step;
}

Fold::Fold(const Batch& batch, std::span<const Stack> matrices) : own_(own_items(batch, matrices)), sharing_(batch) {
  for (int axis = 0; axis < batch.axes; ++axis) sharing_.extents[axis] /= own_.extents[axis];
}

std::optional<Stack> Fold::view(Stack stack, bool written) const {
  const auto ld = one_stride(stack, sharing_, stack.item.cols, stack.item.ld);
  if (!ld || (written && !one_stride(stack, own_))) return std::nullopt;
  stack.item.cols *= sharing_.items();
  stack.item.ld = *ld;
  stack.item.any_strides = true;
  return stack;
}

Stack Fold::room(const Scene& scene, const Stack& stack) const {
  return scratch_stack(scene, own_items(own_, {&stack, 1}), stack.item.dtype, stack.item.rows,
                       stack.item.cols * sharing_.items());
}

Stack Fold::apart(Stack room) const {
  room.item.cols /= sharing_.items();
  int64_t step = entries(room);
  for (int axis = 0; axis < sharing_.axes; ++axis) {
    if (sharing_.extents[axis] > 1) room.strides[axis] = step;
    step *= sharing_.extents[axis];
  }
  return room;
}

AnyMatrix advanced(AnyMatrix a, int64_t elements) {
  if (a.data != nullptr) a.data = static_cast<char*>(a.data) + elements * size_of(a.dtype);
  return a;
}

Stack transposed(Stack stack) {
  stack.item = stack.item.transposed();
  return stack;
}

AnyMatrix flat(const Stack& stack, const Batch& batch) {
  if (!stack.item.given()) return {};
  AnyMatrix items = stack.item;
  items.batch = batch.items();
  items.stride = items.batch == 1 ? entries(stack) : one_stride(stack, batch).value_or(0);
  return items;
}

Span<int32_t> span_of(const AnyMatrix& integers) {
  return {integers.item<int32_t>(0), static_cast<std::size_t>(integers.rows * integers.cols * integers.batch)};
}

AnyMatrix without_padding(const Scene& scene, const AnyMatrix& integers) {
  const bool packed = (integers.rows <= 1 || integers.inc == 1) && integers.stride == integers.rows;
  return packed ? integers : copy_of(scene.queue, scene.context, integers);
}

AnyMatrix copy_of(Queue& queue, select::Context& context, const AnyMatrix& a) {
  const AnyMatrix copy = passes::scratch_like(context, a);
  const auto whole = [](AnyMatrix x) {
    x.active_rows = x.active_cols = nullptr;
    return x;
  };
  batchlas::erased::copy(queue, whole(a), whole(copy));
  return copy;
}

Batch own_items(const Batch& batch, std::span<const Stack> operands) {
  Batch own = batch;
  for (int axis = 0; axis < batch.axes; ++axis) {
    if (std::ranges::all_of(operands, [&](const Stack& stack) { return stack.strides[axis] == 0; }))
      own.extents[axis] = 1;
  }
  return own;
}

std::optional<Batch> distinct_items(const Stacks& stacks, std::span<const Stack> operands) {
  const Batch own = own_items(stacks.batch, operands);
  const bool gains = own.items() < stacks.batch.items() && may_share(stacks) && !flat(stacks.out[0], own).empty();
  return gains ? std::optional(own) : std::nullopt;
}

Stack scratch_stack(const Scene& scene, const Batch& batch, DType dtype, int64_t rows, int64_t cols) {
  Stack stack{scene.context.scratch(dtype, rows, cols, batch.items())};
  int64_t step = rows * cols;
  for (int axis = 0; axis < batch.axes; step *= batch.extents[axis++])
    stack.strides[axis] = batch.extents[axis] == 1 ? 0 : step;
  return stack;
}

void copy_items(const Scene& scene, const Batch& batch, const Stack& from, const Stack& to) {
  struct Dimension {
    int64_t extent;
    int64_t from;
    int64_t to;
  };
  if (entries(to) == 0) return;
  std::vector<Dimension> all{{to.item.rows, from.item.inc, to.item.inc}, {to.item.cols, from.item.ld, to.item.ld}};
  for (int axis = 0; axis < batch.axes; ++axis)
    all.push_back({batch.extents[axis], from.strides[axis], to.strides[axis]});
  std::ranges::sort(all, {}, [](const Dimension& each) { return std::abs(each.to); });
  std::vector<Dimension> merged;
  for (const Dimension& next : all) {
    if (next.extent == 1) continue;
    Dimension* const last = merged.empty() ? nullptr : &merged.back();
    if (last != nullptr && next.from == last->from * last->extent && next.to == last->to * last->extent) {
      last->extent *= next.extent;
    } else {
      merged.push_back(next);
    }
  }
  merged.resize(std::max<std::size_t>(merged.size(), 3), {1, 0, 0});

  // A copy does no arithmetic, so integers pass as floats.
  const DType dtype = to.item.dtype == DType::I32 ? DType::F32 : to.item.dtype;
  const auto reshaped = [&](void* data, int64_t Dimension::* stride) {
    Stack stack{{.data = data,
                 .dtype = dtype,
                 .rows = merged[0].extent,
                 .cols = merged[1].extent,
                 .inc = merged[0].*stride,
                 .ld = merged[1].*stride,
                 .any_strides = true}};
    for (std::size_t axis = 2; axis < merged.size(); ++axis) stack.strides[axis - 2] = merged[axis].*stride;
    return stack;
  };
  Gather pass{.from = reshaped(from.item.data, &Dimension::from), .to = reshaped(to.item.data, &Dimension::to)};
  for (std::size_t axis = 2; axis < merged.size(); ++axis) pass.batch.extents[pass.batch.axes++] = merged[axis].extent;
  pass.items = pass.batch.items();
  if (pass.batch.axes > 1) return passes::run_pass(scene.context, pass);
  batchlas::erased::copy(scene.queue, flat(pass.from, pass.batch), flat(pass.to, pass.batch));
}

void each_run(const Stacks& stacks, const Body& body) {
  if (stacks.batch.axes <= 1 && !stacks.context.reproducible()) return run_whole(stacks, body);
  if (!stacks.out.empty() && has_long_runs(stacks, stacks.out.front())) return run_slabs(stacks, body, 1);
  int64_t written = 0;
  for (const Stack& output : stacks.out) written += bytes(output) * stacks.batch.items();
  const int64_t most = stacks.queue.device().is_gpu() ? most_slab_bytes_on_gpu : most_slab_bytes_on_cpu;
  run_slabs(stacks, body, std::clamp(written, least_slab_bytes, most));
}

void by_columns(const Stacks& stacks, StackList in, StackList out, const Body& body, StackList per_matrix) {
  const std::span<const Stack> matrices(in.begin(), in.size() - 1);
  const Stack& sides = *std::prev(in.end());
  const Fold fold(stacks.batch, matrices);
  if (per_matrix.size() == 0) {
    if (fold.sharing().items() == 1 || !may_share(stacks)) return each_run(stacks, stacks.batch, in, out, body);
    int64_t moved = fold.view(sides, false) ? 0 : 2 * entries(sides);
    for (const Stack& output : out) moved += fold.view(output, true) ? 0 : 2 * entries(output);
    const auto walkable = [&](const Stack& input) { return one_stride(input, stacks.batch).has_value(); };
    if (entries(matrices.front()) <= moved && (std::ranges::all_of(in, walkable) || has_long_runs(stacks, sides)))
      return each_run(stacks, stacks.batch, in, out, body);
  }

  const select::Context::Scope scope(stacks.context);
  Few<Stack> inputs;
  for (const Stack& matrix : matrices) inputs.push_back(matrix);
  if (const std::optional<Stack> view = fold.view(sides, false)) {
    inputs.push_back(*view);
  } else {
    const Stack room = fold.apart(inputs.push_back(fold.room(stacks, sides)));
    copy_items(stacks, own_items(stacks.batch, {&room, 1}), sides, room);
  }
  Few<Stack> outputs;
  for (const Stack& output : out) {
    const std::optional<Stack> view = fold.view(output, true);
    outputs.push_back(view ? *view : fold.room(stacks, output));
  }
  for (const Stack& output : per_matrix) outputs.push_back(output);
  each_run({stacks, fold.own(), inputs, outputs, nullptr}, body);
  for (std::size_t index = 0; index < out.size(); ++index) {
    const Stack& output = std::data(out)[index];
    if (!fold.view(output, true)) copy_items(stacks, stacks.batch, fold.apart(outputs[index]), output);
  }
}

}  // namespace batchlas::linalg
