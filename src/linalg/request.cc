// The C++ way into the functions: it checks a caller's memory, or allocates the results.
#include "linalg/request.hh"

#include <algorithm>

#include "linalg/invocation.hh"
#include "linalg/sized.hh"
#include "linalg/stacks.hh"
#include "runtime/overlap.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"
#include "select/sequence.hh"

namespace batchlas::linalg::erased {
namespace {

/// What an op checks of each operand by itself.
void check_alone(const char* title, const Queue& queue, const char* name, AnyMatrix operand, bool written) {
  if (operand.dtype == DType::I32) operand.dtype = DType::F32;
  runtime::Arguments arguments(title, queue);
  const runtime::Shape shape{operand.rows, operand.cols};
  arguments.lead(name, operand);
  written ? arguments.output(name, operand, shape) : arguments.input(name, operand, shape);
  arguments.check_memory({});
}

/// A request as the operands of an `Invocation`.
class Call {
 public:
  /// Inputs with a batch of one are shared by `batch` items, even if no other input has that many.
  Call(Queue& queue, const Request& request, int64_t batch)
      : queue_(queue), request_(request), function_(*request.function), current_(*queue.state().driver) {
    std::ranges::copy(request.flags, flags_.begin());
    for (const AnyMatrix& input : request.inputs) batch = batch == 1 && input.given() ? input.batch : batch;
    const bool shaped = !request.shapes.a.empty() || !request.shapes.b.empty();
    for (std::size_t index = 0; index < request.inputs.size(); ++index) {
      const char* const name = function_.inputs[index].name;
      AnyMatrix input = request.inputs[index];
      Layout& layout = layouts_.at(index);
      if (input.given()) {
        check_alone(function_.title, queue, name, input, false);
        if (!shaped && input.batch == 1 && batch != 1) input = detail::broadcast(input, batch);
        layout.shape = index == 1 ? request.shapes.b : request.shapes.a;
        if (layout.shape.empty()) layout.shape = {input.batch};
        lay_out(name, input, layout);
      }
      operands_.push_back({input, layout.shape, layout.strides});
    }
  }

  Invocation invocation() const { return {function_, flags_, operands_}; }

  /// `fresh` outputs are the call's own, and are padded with zeros if it is ragged.
  Event run(const Invocation& call, std::span<const AnyMatrix> outputs, std::span<const AnyMatrix> fresh = {}) {
    std::vector<std::pair<const char*, AnyMatrix>> written;
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const AnyMatrix& given = outputs[index];
      const Output& wanted = call.outputs()[index];
      if (!given.given()) continue;
      if (given.dtype != wanted.dtype || given.rows != wanted.rows || given.cols != wanted.cols ||
          given.batch != call.items()) {
        runtime::reject("{}: {} is {} {}x{} with a batch of {}, but must be {} {}x{} with a batch of {}", call.title(),
                        wanted.name, batchlas::to_string(given.dtype), given.rows, given.cols, given.batch,
                        batchlas::to_string(wanted.dtype), wanted.rows, wanted.cols, call.items());
      }
      written.emplace_back(wanted.name, given);
    }
    const Span<int32_t> info = request_.info;
    if (!info.empty()) written.emplace_back("info", integers("info", info, 1, call.items()));
    const std::vector<std::size_t> overwritten = check_overlaps(written);
    const select::Sequence::Body body = [&](select::Context& context) {
      // The cause of a failure is sought in the inputs, after the results have been written.
      for (const std::size_t index : info.empty() ? std::vector<std::size_t>() : overwritten) {
        const AnyMatrix& input = request_.inputs[index];
        operands_[index].item = copy_of(queue_, context, input);
        lay_out(function_.inputs[index].name, operands_[index].item, layouts_.at(index));
      }
      for (const AnyMatrix& output : fresh.first(call.ragged() ? fresh.size() : 0)) clear(context, output);
      call.run(queue_, context, outputs, info.empty() ? nullptr : info.data(),
               info.empty() ? Care::Failures : Care::Causes);
    };
    select::Sequence(function_.title, queue_, body, {.ragged = call.ragged()}).run({});
    return queue_.state().wants_events ? queue_.record() : Event();
  }

  AnyMatrix integers(const char* name, Span<int32_t> span, int64_t per_item, int64_t batch) const {
    if (std::cmp_less(span.size(), per_item * batch))
      runtime::reject("{}: {} has {} entries, but needs {}", function_.title, name, span.size(), per_item * batch);
    return AnyMatrix::packed(span.data(), DType::I32, per_item, 1, batch);
  }

 private:
  struct Layout {
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
  };

  void lay_out(const char* name, const AnyMatrix& input, Layout& layout) const {
    layout.strides.resize(layout.shape.size());
    int64_t count = 1;
    bool possible = layout.shape.size() <= most_dimensions;
    for (std::size_t axis = layout.shape.size(); possible && axis-- > 0;) {
      layout.strides[axis] = detail::wrapping_product(count, input.stride);
      possible = layout.shape[axis] >= 0 && !__builtin_mul_overflow(count, layout.shape[axis], &count);
    }
    if (!possible || count != input.batch) {
      runtime::reject("{}: {} has a batch of {}, which cannot have the shape {}", function_.title, name, input.batch,
                      to_string(layout.shape));
    }
  }

  /// Returns the inputs that a result takes the place of.
  std::vector<std::size_t> check_overlaps(const std::vector<std::pair<const char*, AnyMatrix>>& written) const {
    std::vector<std::size_t> overwritten;
    for (const auto& later : written) {
      const auto& [name, output] = later;
      check_alone(function_.title, queue_, name, output, true);
      const auto refuse = [&, name = name](const char* other) {
        runtime::reject("{}: {} and {} share memory, but {} is written", function_.title, other, name, name);
      };
      for (const auto& earlier : std::span(written.data(), &later)) {
        if (runtime::overlap(earlier.second, output)) refuse(earlier.first);
      }
      for (std::size_t index = 0; index < request_.inputs.size(); ++index) {
        const AnyMatrix& input = request_.inputs[index];
        if (!input.given() || !runtime::overlap(input, output)) continue;
        if (!function_.inputs[index].reusable || !runtime::same_elements(input, output))
          refuse(function_.inputs[index].name);
        overwritten.push_back(index);
      }
    }
    return overwritten;
  }

  Queue& queue_;
  const Request& request_;
  const Function& function_;
  runtime::CurrentDevice current_;
  Flags flags_;
  std::array<Layout, 3> layouts_;
  Few<Operand> operands_;
};

bool is_option(const Request& request, const Invocation& invocation, const Output& output) {
  return request.last && &output == &invocation.outputs().back();
}

}  // namespace

Request request(const Function& function, std::initializer_list<Flag> flags, std::initializer_list<AnyMatrix> inputs,
                Span<int32_t> info, const BatchShapes& shapes) {
  Request made{.function = &function, .flags = {}, .inputs = inputs, .info = info, .shapes = shapes};
  for (const Flag flag : flags) made.flags.push_back(flag.as<double>());
  return made;
}

Event write(Queue& queue, const Request& request, std::initializer_list<AnyMatrix> results, Span<int32_t> integers) {
  Call call(queue, request, results.size() == 0 || !results.begin()->given() ? 1 : results.begin()->batch);
  const Invocation invocation = call.invocation();
  const int64_t batch = invocation.items();
  Few<AnyMatrix> outputs;
  const AnyMatrix* next = results.begin();
  for (const Output& wanted : invocation.outputs()) {
    if (wanted.dtype == DType::I32 && !is_option(request, invocation, wanted)) {
      const bool absent = wanted.optional && integers.empty();
      outputs.push_back(absent ? AnyMatrix{} : call.integers(wanted.name, integers, wanted.rows, batch));
      continue;
    }
    const bool listed = !wanted.kept && next != results.end();
    outputs.push_back(is_option(request, invocation, wanted) ? request.last.value_or(AnyMatrix{})
                                                             : (listed ? *next++ : AnyMatrix{}));
  }
  return call.run(invocation, outputs);
}

Results compute(Queue& queue, const Request& request) {
  Call call(queue, request, 1);
  const Invocation invocation = call.invocation();
  const int64_t batch = invocation.items();
  Results results;
  Few<AnyMatrix> fresh;
  Few<AnyMatrix> outputs;
  for (const Output& wanted : invocation.outputs()) {
    if (wanted.kept || is_option(request, invocation, wanted)) {
      outputs.push_back(wanted.kept ? AnyMatrix{} : request.last.value_or(AnyMatrix{}));
    } else if (wanted.dtype == DType::I32) {
      results.integers = {queue, static_cast<int64_t>(Allocation::size_for(invocation.title(), {wanted.rows, batch}))};
      fresh.push_back(outputs.push_back(call.integers(wanted.name, results.integers, wanted.rows, batch)));
    } else {
      results.arrays.push_back(
          batchlas::erased::allocate(invocation.title(), queue, wanted.dtype, wanted.rows, wanted.cols, batch));
      fresh.push_back(outputs.push_back(results.arrays.back().view));
    }
  }
  call.run(invocation, outputs, fresh);
  return results;
}

}  // namespace batchlas::linalg::erased
