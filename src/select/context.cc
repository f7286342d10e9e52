#include "select/context.hh"

#include <algorithm>
#include <optional>

#include "runtime/overlap.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"
#include "select/choose.hh"
#include "select/coverage.hh"
#include "select/kernel_trace.hh"
#include "simd/team.hh"

namespace batchlas::select {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t most_scratch = std::size_t{1} << 62;

constexpr std::size_t aligned(std::size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; }

/// A caller's workspace may start anywhere, so a size that is not zero includes room to align it.
constexpr std::size_t with_slack(std::size_t peak) { return peak == 0 ? 0 : peak + alignment - 1; }

const char* category(const Family& family) {
  if (family.is_kernel()) return "kernel";
  return family.kind == FamilyKind::Vendor ? "vendor" : "driver";
}

Event end_of_call(const Queue& queue) { return queue.state().wants_events ? queue.record() : Event(); }

}  // namespace

Context::Context(const Queue& queue, bool ragged)
    : queue_(queue),
      settings_(runtime::settings()),
      reproducible_(queue.reproducible()),
      ragged_(ragged),
      base_(alignment) {}

gpu::Stream Context::stream() const {
  return {.native = queue_.state().driver->launch_handle(), .limits = device().state().limits, .probe = dry_};
}

void* Context::scratch(std::size_t bytes) {
  const uintptr_t address = base_ + top_;
  if (bytes > most_scratch - top_) runtime::reject("{}: its workspace overflows", callers_.front()->name());
  top_ += aligned(bytes);
  if (!dry_ && top_ > peak_) throw std::logic_error("a family took more scratch than in its sizing walk");
  peak_ = std::max(peak_, top_);
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): a dry walk has no memory to point into
}

AnyMatrix Context::scratch(DType dtype, int64_t rows, int64_t cols, int64_t batch) {
  if (runtime::is_absurd(rows, cols)) {
    runtime::reject("{}: it needs a {}x{} item, but one may have at most 2^40 elements", callers_.front()->name(), rows,
                    cols);
  }
  void* data = scratch(Allocation::size_for("scratch", {rows, cols, batch, size_of(dtype)}));
  return AnyMatrix::packed(data, dtype, rows, cols, batch);
}

const Operation& Context::nested(const Operation* operation) {
  if (operation == nullptr) throw std::logic_error("no single op takes this call; give one a tag in its define_op");
  return *operation;
}

void Context::run(const Operation& operation, const void* call) {
  run(operation, call, choose(*this, operation, call));
}

void Context::run(const Operation& operation, const void* call, const Candidate& candidate) {
  if (dry_) return enter(operation, call, candidate);
  if (!callers_.empty()) simd::Interruption::poll();
  if (!settings_.coverage_out.empty()) record_coverage(*this, operation, operation.key(call), &candidate);
  const char* label = candidate.label.c_str();
  const runtime::ProfilerRange range(label);
  if (trace_ != nullptr) trace_->begin(label, category(*candidate.family), operation.describe(operation.key(call)));
  enter(operation, call, candidate);
  end_step();
}

void Context::enter(const Operation& operation, const void* call, const Candidate& candidate) {
  const Family& family = *candidate.family;
  if (family.is_kernel()) {
    if (!dry_) family.run(*this, call, candidate.knobs);
    return;
  }
  const Scope scope(*this);
  callers_.push_back(&operation);
  family.run(*this, call, candidate.knobs);
  callers_.pop_back();
}

void Context::begin_step(const char* name) const {
  if (trace_ != nullptr) trace_->begin(name, "step");
}

void Context::end_step() const {
  if (trace_ != nullptr) trace_->end();
}

std::size_t Context::measure(const Queue& queue, const Operation& operation, const void* call,
                             const runtime::Arguments& arguments) {
  if (arguments.nothing_to_write()) return 0;
  const runtime::CurrentDevice current(*queue.state().driver);
  Context context(queue, arguments.ragged());
  context.run(operation, call);
  return with_slack(context.peak_);
}

Event Context::submit(const Queue& queue, const Operation& operation, const void* call, runtime::Arguments& arguments,
                      const Workspace& workspace) {
  const runtime::CurrentDevice current(*queue.state().driver);
  const simd::StandardArithmetic arithmetic;
  arguments.check_memory(workspace);
  if (arguments.nothing_to_write()) {
    if (int32_t* info = arguments.info()) queue.zero_bytes(info, sizeof(int32_t) * arguments.batch());
    return end_of_call(queue);
  }

  Context context(queue, arguments.ragged());
  context.dry_ = false;
  const Candidate& candidate = choose(context, operation, call);
  context.dry_ = true;
  context.run(operation, call, candidate);

  const std::size_t needed = with_slack(context.peak_);
  const auto& given = workspace.bytes();
  if (given && given->size() < needed) {
    runtime::reject("{}: the workspace has {} bytes, but the call needs {}", operation.name(), given->size(), needed);
  }
  const WorkspaceLease lease = queue.workspace(given ? 0 : needed);
  context.base_ = aligned(reinterpret_cast<uintptr_t>(given ? given->data() : lease.data()));
  context.dry_ = false;
  // Work that is captured into a graph does not run now, and has no time.
  std::optional<KernelTrace> trace;
  if (context.settings_.kernel_trace && !queue.state().driver->capturing()) {
    context.trace_ = &trace.emplace(queue, context.settings_.kernel_trace_path);
  }
  context.run(operation, call, candidate);
  if (trace) trace->write();
  return end_of_call(queue);
}

}  // namespace batchlas::select
