#include "linalg/sized.hh"

#include <cstring>
#include <forward_list>

#include "batchlas/ops/copy.hh"
#include "linalg/invocation.hh"
#include "linalg/kernel_padding.hh"
#include "linalg/stacks.hh"
#include "passes/run.hh"
#include "runtime/text.hh"
#include "select/op.hh"
#include "select/sequence.hh"

namespace batchlas::linalg {
namespace {

/// The kernels for items this small give each a lane or a few, and take no ragged batch.
constexpr int64_t largest_embedded_side = 32;

void plan_sized(Plan& plan) {
  const Function& whole = *plan.function().whole;
  if (plan.in(0).rows < 1 || plan.in(0).rows > 3 || plan.in(0).cols != 1)
    runtime::reject("{}: sizes has the shape {}; it needs one to three for each item", plan.title(), plan.shape_of(0));
  Few<Operand> operands;
  for (std::size_t index = 0; index < whole.inputs.size(); ++index) operands.push_back(plan.operand(index + 1));
  static constexpr int32_t unread = 0;
  operands[0].item.active_rows = &unread;
  const Plan padded(whole, plan.flags(), operands);
  for (const Output& output : padded.outputs()) plan.matrix(output.name, 0, 0) = output;
}

/// Each row of the sizes as a list over the batch, as ops take them. The first stands in for a missing second.
std::array<const int32_t*, 3> lists_of(const Work& work, AnyMatrix sizes) {
  if (sizes.stride != 1 && work.batch > 1) {
    AnyMatrix lists = work.scratch(DType::I32, sizes.rows);
    lists.inc = work.batch;
    lists.stride = 1;
    lists.any_strides = true;
    batchlas::erased::copy(work.queue, sizes, lists);
    sizes = lists;
  } else if (sizes.data == nullptr) {
    // A call that is only measured has no memory, but must be seen to be ragged.
    static std::array<int32_t, 3> unread{};
    sizes = AnyMatrix::packed(unread.data(), DType::I32, sizes.rows, 1, 1);
  }
  const auto list = [&](int64_t row) { return sizes.block(row, 0, 1, 1).item<const int32_t>(0); };
  return {list(0), list(sizes.rows > 1 ? 1 : 0), sizes.rows > 2 ? list(2) : nullptr};
}

/// For columns that are contiguous. It masks their bits, which every instruction set does with vectors.
template <class T>
void pad_on_cpu(const void* closure, int64_t begin, int64_t end, void* /*scratch*/) {
  using Word [[gnu::may_alias]] = uint32_t;
  constexpr int words = sizeof(T) / sizeof(Word);
  const auto [from, to, diagonal] = *static_cast<const Pad*>(closure);
  const auto length = static_cast<int>(to.rows * words);
  for (int64_t item = begin; item < end; ++item) {
    const int64_t rows = from.rows_of(item);
    const int64_t cols = from.cols_of(item);
    for (int64_t col = 0; col < to.cols; ++col) {
      const auto* const source = reinterpret_cast<const Word*>(gpu::address<T>(from, {0, col, item}));
      auto* const target = reinterpret_cast<Word*>(gpu::address<T>(to, {0, col, item}));
      const int kept = col < cols ? static_cast<int>(rows * words) : 0;
#pragma omp simd
      for (int k = 0; k < length; ++k) target[k] = source[k] & -static_cast<uint32_t>(k < kept);
    }
    for (int64_t k = std::min(rows, cols); diagonal != 0 && k < std::min(to.rows, to.cols); ++k)
      passes::put(to, {k, k, item}, gpu::make<T>(diagonal));
  }
}

/// It does no arithmetic, so integers pass as floats.
void pad(select::Context& context, Pad pass) {
  if (pass.to.lies_by_rows()) pass = {pass.from.transposed(), pass.to.transposed(), pass.diagonal};
  if (pass.to.dtype == DType::I32) pass.to.dtype = DType::F32;
  if (context.device().is_gpu() || pass.from.inc != 1 || pass.to.empty()) return passes::run_pass(context, pass);
  context.step(Pad::name, [&] {
    auto* const body = gpu::with_scalar(pass.to.dtype, []<class T>(T) { return &pad_on_cpu<T>; });
    simd::parallel_for({pass.to.batch, (8 + pass.to.rows) * pass.to.cols, 0}, body, &pass);
  });
}

/// Small square items run faster as a uniform batch of whole slots, each of which has an identity beside its item.
/// So do a few large ones on a GPU. A shared matrix is not copied for that.
bool is_embedded(const Work& work, const Function& whole) {
  const AnyMatrix& a = work.in[1];
  const int64_t side = std::max(a.rows, a.cols);
  const bool are_few = work.queue.device().is_gpu() && work.batch * side_for_each_item <= side;
  return whole.ignores_identity && work.in[0].rows == 1 && a.stride != 0 && (side <= largest_embedded_side || are_few);
}

void run_embedded(const Work& work, const Function& whole, std::span<Operand> operands) {
  const int32_t* const orders = operands[0].item.active_rows;
  for (Operand& operand : operands) {
    const AnyMatrix given = operand.item;
    operand.item = given.lies_by_rows() ? work.scratch(given.dtype, given.cols, given.rows).transposed()
                                        : work.scratch(given.dtype, given.rows, given.cols);
    pad(work.context, {.from = given, .to = operand.item, .diagonal = &operand == operands.data() ? 1 : 0});
  }
  const Invocation call(whole, work.flags, operands);
  call.run(work.queue, work.context, work.out, work.info.data(), work.care);
  for (std::size_t index = 0; index < work.out.size(); ++index) {
    const Output& output = call.outputs()[index];
    AnyMatrix corners = work.out[index];
    corners.active_rows = orders;
    corners.active_cols = output.axes == 2 && operands.size() == 1 ? orders : nullptr;
    if (!output.drops_rows) pad(work.context, {.from = corners, .to = work.out[index], .diagonal = 0});
  }
}

void run_items(const Work& work, const Function& whole) {
  const auto [rows, cols, sides] = lists_of(work, work.in[0]);
  Few<Operand> operands;
  for (std::size_t index = 0; index < whole.inputs.size(); ++index) {
    const Axes axes = whole.inputs[index].axes;
    Operand& operand = operands.push_back({work.in[index + 1]});
    AnyMatrix& item = operand.item;
    if (!item.given()) continue;
    operand.shape = {&item.batch, 1};
    operand.strides = {&item.stride, 1};
    if (index == 0) {
      item.active_rows = rows;
      item.active_cols = axes == Axes::Vector ? nullptr : cols;
    } else if (axes == Axes::Sides || axes == Axes::Matrix) {
      const bool multiplied = axes == Axes::Matrix || whole.inputs[0].axes == Axes::Row;
      item.active_rows = multiplied ? cols : rows;
      item.active_cols = sides;
    }
  }
  if (is_embedded(work, whole)) return run_embedded(work, whole, operands);
  for (const AnyMatrix& output : work.out) clear(work.context, output);
  const select::Sequence::Ragged ragged(work.context);
  Invocation(whole, work.flags, operands).run(work.queue, work.context, work.out, work.info.data(), work.care);
}

/// For the derivatives. Its flags say which of the sizes are the rows and the columns of an item, and give the
/// diagonal.
[[maybe_unused]] const Function& fill_padding = define({
    .name = "fill_padding",
    .title = "backward",
    .inputs = {{"sizes", Axes::Matrix, Type::Index}, {"a"}},
    .plan = [](Plan& plan) { plan.matrix("the result", plan.in(1).rows, plan.in(1).cols); },
    .run =
        [](Work& work) {
          const std::array lists = lists_of(work, work.in[0]);
          AnyMatrix items = work.in[1];
          items.active_rows = lists.at(work.flags[0].as<std::size_t>());
          items.active_cols = lists.at(work.flags[1].as<std::size_t>());
          pad(work.context, {.from = items, .to = work.out[0], .diagonal = work.flags[2].as<int>()});
        },
    .fails = false,
});

}  // namespace

const Function& define_sized(const Function& whole) {
  static auto& names = *new std::forward_list<std::string>;  // They last as long as the functions.
  Function sized = whole;
  sized.name = names.emplace_front(fmt::format("sized_{}", whole.name)).c_str();
  sized.inputs.insert(sized.inputs.begin(), {"sizes", Axes::Matrix, Type::Index});
  sized.plan = plan_sized;
  sized.whole = &whole;
  return define(std::move(sized));
}

void run_sized(const Stacks& stacks, const Function& whole) {
  each_run(stacks, [&](Work& work) {
    const AnyMatrix& a = work.in[1];
    const int64_t most = items_at_once(work.queue, 2 * a.rows * a.cols * size_of(a.dtype));
    select::for_each_chunk(work.context, work.batch, most, [&](int64_t first, int64_t count) {
      Few<AnyMatrix> in;
      Few<AnyMatrix> out;
      for (const AnyMatrix& input : work.in) in.push_back(input.given() ? input.items(first, count) : input);
      for (const AnyMatrix& output : work.out) out.push_back(output.given() ? output.items(first, count) : output);
      const Span<int32_t> info =
          work.info.empty() ? work.info : Span(work.info.data() + first, static_cast<std::size_t>(count));
      run_items({work, count, in, out, info}, whole);
    });
  });
}

int64_t items_at_once(const Queue& queue, int64_t bytes) {
  if (queue.device().is_gpu()) return std::max<int64_t>((int64_t{2} << 30) / (bytes + 1), 1024);
  return std::max<int64_t>((1 << 19) / (bytes + 1), 128) * simd::thread_count();
}

void clear(select::Context& context, const AnyMatrix& items) {
  if (items.empty()) return;
  const int64_t bytes = items.rows * items.cols * size_of(items.dtype);
  context.step("clear", [&] {
    if (context.device().is_gpu()) return context.queue().zero_bytes(items.data, bytes * items.batch);
    simd::LoopBody* const body = [](const void* closure, int64_t begin, int64_t end, void* /*scratch*/) {
      const AnyMatrix& all = *static_cast<const AnyMatrix*>(closure);
      std::memset(all.items(begin, 1).data, 0, (end - begin) * all.rows * all.cols * size_of(all.dtype));
    };
    simd::parallel_for({items.batch, bytes / 8, 0}, body, &items);
  });
}

}  // namespace batchlas::linalg
