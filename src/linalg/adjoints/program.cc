// How a program's steps become launches, and where its temporaries lie.
#include "linalg/adjoints/program.hh"

#include <algorithm>
#include <bit>

#include "linalg/stacks.hh"

namespace batchlas::adjoints {
namespace {

/// The temporaries of a chunk are to stay in each CPU thread's cache. Those on a GPU are enough to keep it busy.
constexpr int64_t chunk_bytes_of_thread = 1 << 20;
constexpr int64_t most_chunk_bytes = 256 << 20;
/// A CPU thread's chunk fills the widest vectors.
constexpr int64_t least_items_of_thread = 16;
/// Of the fused kernel in a multiprocessor, as its registers allow.
constexpr int warps_at_once = 16;

/// Fusing saves launches and traffic, but its steps are slower than the ops. Items of more than a strip gain only while
/// the device takes them all at once.
int64_t most_fused_side(const select::Context& context, int64_t batch) {
  if (!context.device().is_gpu()) return -1;
  const bool few = batch <= int64_t{warps_at_once} * context.stream().limits.multiprocessors;
  return few && !context.reproducible() ? FusedSteps::most_side : strip;
}

bool marks_any(const View& marks) {
  for (int64_t item = 0; item < marks.batch; ++item) {
    if (marks.dtype == DType::F32 ? *marks.item<float>(item) != 0 : *marks.item<double>(item) != 0) return true;
  }
  return false;
}

}  // namespace

Program::Program(const Scene& scene, DType dtype, int64_t batch)
    : scene_(scene),
      dtype_(dtype),
      batch_(batch),
      on_gpu_(scene.context.device().is_gpu()),
      fused_side_(most_fused_side(scene.context, batch)) {
  steps_.reserve(FusedSteps::most_steps);
  operands_.reserve(FusedSteps::most_operands);
  buffers_.reserve(FusedSteps::most_steps);
}

View Program::temporary(int64_t rows, int64_t cols, int64_t inc, int64_t ld, int64_t elements, DType dtype) {
  if (dtype == DType::None) dtype = dtype_;
  buffers_.push_back({.elements = elements, .bytes = (elements * size_of(dtype) + 15) / 16 * 16});
  const AnyMatrix shape{.dtype = dtype, .rows = rows, .cols = cols, .inc = inc, .ld = ld, .any_strides = true};
  return {shape, false, static_cast<int>(buffers_.size()) - 1};
}

View Program::matrix(int64_t rows, int64_t cols, DType dtype) {
  // In shared memory, an odd step puts the entries of a column in different banks.
  const bool padded = rows > 1 && cols % 8 == 0 && std::max(rows, cols) <= fused_side_;
  const int64_t inc = cols + (padded ? 1 : 0);
  return temporary(rows, cols, inc, 1, rows * inc, dtype);
}

View Program::packed(int64_t rows, int64_t cols, DType dtype) {
  return temporary(rows, cols, 1, rows, rows * cols, dtype);
}

void Program::record(std::span<const View> operands, Run run, int kind, const Options& options) {
  const bool fuses = std::ranges::all_of(operands, [this](const View& x) {
    return std::max(x.rows, x.cols) <= fused_side_ && std::max(std::abs(x.inc), std::abs(x.ld)) <= INT32_MAX;
  });
  steps_.push_back({std::move(run), operands_.size(), operands.size(), fuses ? kind : -1, options});
  for (const View& operand : operands) {
    operands_.push_back(operand);
    if (operand.buffer < 0) continue;
    Buffer& buffer = buffers_[operand.buffer];
    buffer.last_use = steps_.size() - 1;
    buffer.first_use = std::min(buffer.first_use, buffer.last_use);
  }
}

void Program::if_any(const View& marks, const std::function<void()>& body) {
  if (on_gpu_) return body();
  const std::size_t test = steps_.size();
  record({&marks, 1}, nullptr);
  body();
  steps_[test].skips_to = steps_.size();
}

std::span<const View> Program::operands_of(const Recorded& step) const {
  return std::span(operands_).subspan(step.first_operand, step.operands);
}

/// A thread for each strip of the largest item that the launch writes.
int Program::lanes_for(std::size_t first) const {
  int64_t calls = 1;
  for (std::size_t at = first; at < steps_[first].launch_end; ++at) {
    const View& out = operands_[steps_[at].first_operand];
    calls = std::max(calls, std::max(out.rows, out.cols) * ((std::min(out.rows, out.cols) + strip - 1) / strip));
  }
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(calls)));
}

/// Gives each such buffer that is first used in these steps the lowest offset that is free while it lives. The large
/// ones go first, so that no small one spoils a gap that they leave. Returns the bytes that an item then needs.
int64_t Program::place_buffers(bool on_chip, std::size_t first, std::size_t end) {
  std::vector<Buffer*> placed;
  placed.reserve(buffers_.size());
  for (Buffer& buffer : buffers_) {
    if (buffer.on_chip == on_chip && buffer.first_use >= first && buffer.first_use < end) placed.push_back(&buffer);
  }
  std::ranges::sort(placed, {}, [](const Buffer* buffer) { return std::pair(-buffer->bytes, buffer); });
  int64_t total = 0;
  for (auto next = placed.begin(); next != placed.end(); ++next) {
    Buffer& buffer = **next;
    const auto collides = [&](const Buffer* other) {
      return other->first_use <= buffer.last_use && buffer.first_use <= other->last_use &&
             other->offset < buffer.offset + buffer.bytes && buffer.offset < other->offset + other->bytes;
    };
    buffer.offset = 0;
    for (auto other = next; (other = std::find_if(placed.begin(), next, collides)) != next;)
      buffer.offset = (*other)->offset + (*other)->bytes;
    total = std::max(total, buffer.offset + buffer.bytes);
  }
  return total;
}

void Program::plan_launches() {
  for (std::size_t first = 0, end = 0; first < steps_.size(); first = end) {
    const auto joins = [&](const Recorded& step) {
      return step.kind >= 0 && end - first < FusedSteps::most_steps &&
             step.first_operand + step.operands - steps_[first].first_operand <= FusedSteps::most_operands;
    };
    for (end = first + 1; steps_[first].kind >= 0 && end < steps_.size() && joins(steps_[end]);) ++end;
    steps_[first].launch_end = end;
    if (end == first + 1) continue;

    const auto is_inside = [&](std::size_t step) { return step >= first && step < end; };
    for (Buffer& buffer : buffers_) buffer.on_chip |= is_inside(buffer.first_use) && is_inside(buffer.last_use);
    const gpu::Limits limits = scene_.context.stream().limits;
    const bool fits = (place_buffers(true, first, end) + 16) * (limits.width / lanes_for(first)) <=
                      std::min(limits.shared_bytes, most_fused_bytes);
    // The items of a launch do not keep in step, so a buffer in scratch is taken for all of it.
    for (Buffer& buffer : buffers_) {
      if (is_inside(buffer.first_use) && !fits) buffer.on_chip = false;
      if (buffer.on_chip) continue;
      if (is_inside(buffer.first_use)) buffer.first_use = first;
      if (is_inside(buffer.last_use)) buffer.last_use = end - 1;
    }
  }
}

int64_t Program::chunk_for(int64_t item_bytes, int64_t budget) const {
  if (item_bytes == 0) return batch_;
  int64_t items = std::min(most_chunk_bytes / item_bytes, budget / (item_bytes + reserved_));
  if (!on_gpu_) {
    const int64_t packs = std::max<int64_t>(chunk_bytes_of_thread / item_bytes / least_items_of_thread, 1);
    items = std::min(items, packs * least_items_of_thread * simd::thread_count());
  }
  const int64_t chunks = (batch_ - 1) / std::max<int64_t>(items, 1) + 1;
  return (batch_ - 1) / chunks + 1;
}

View Program::resolved(View x) const {
  if (!x.given()) return x;
  if (x.buffer >= 0) {
    const Buffer& buffer = buffers_[x.buffer];
    x.data = scratch_ + buffer.offset * chunk_;
    x.stride = buffer.elements;
  }
  x.data = linalg::advanced(x, x.offset + (x.buffer < 0 ? first_item_ * x.stride : 0)).data;
  x.batch = chunk_;
  return x;
}

void Program::run_fused(std::size_t first) const {
  FusedSteps fused{.dtype = dtype_, .batch = chunk_, .lanes = lanes_for(first)};
  int count = 0;
  for (std::size_t at = first; at < steps_[first].launch_end; ++at) {
    const Recorded& step = steps_[at];
    fused.steps[fused.count++] = {step.options, static_cast<uint8_t>(step.kind), static_cast<uint8_t>(count)};
    for (const View& operand : operands_of(step)) {
      const bool on_chip = operand.buffer >= 0 && buffers_[operand.buffer].on_chip;
      View x = on_chip ? operand : resolved(operand);
      if (on_chip) {
        const Buffer& buffer = buffers_[x.buffer];
        x.stride = buffer.offset + x.offset * size_of(x.dtype);
        // An odd multiple of 16, so that the items of a warp begin in different banks.
        fused.item_bytes = std::max(fused.item_bytes, static_cast<int>(buffer.offset + buffer.bytes) | 16);
      }
      fused.operands[count++] = {.data = x.data,
                                 .stride = x.stride,
                                 .inc = static_cast<int32_t>(x.inc),
                                 .ld = static_cast<int32_t>(x.ld),
                                 .rows = static_cast<uint8_t>(x.rows),
                                 .cols = static_cast<uint8_t>(x.cols),
                                 .dtype = x.dtype,
                                 .conjugate = x.conjugate};
    }
  }
  run_fused_on_gpu(scene_.context.stream(), fused);
}

void Program::run_chunk() {
  select::Context& context = scene_.context;
  for (std::size_t at = 0, next = 0; at < steps_.size(); at = next) {
    const Recorded& step = steps_[at];
    next = step.launch_end;
    if (next > at + 1) {
      context.step("fused steps", [&] { run_fused(at); });
      continue;
    }
    linalg::Few<View> found;
    for (const View& operand : operands_of(step)) found.push_back(resolved(operand));
    if (step.skips_to != 0) {
      if (!context.dry() && !marks_any(found[0])) next = step.skips_to;
      continue;
    }
    const select::Context::Scope scope(context);
    step.run(scene_, found);
  }
}

void Program::run(int64_t budget) {
  plan_launches();
  const int64_t item_bytes = place_buffers(false, 0, steps_.size());
  chunk_ = chunk_for(item_bytes, budget);
  scratch_ = static_cast<char*>(scene_.context.scratch(static_cast<std::size_t>(item_bytes * chunk_)));
  // The last chunk overlaps the one before, so that all have one size, and every item takes the same routes.
  for (int64_t first = 0; first < (scene_.context.dry() ? 1 : batch_); first += chunk_) {
    first_item_ = std::min(first, batch_ - chunk_);
    run_chunk();
  }
}

}  // namespace batchlas::adjoints
