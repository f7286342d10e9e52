#include "select/context.hh"

#include <algorithm>

#include "runtime/overlap.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"
#include "select/choose.hh"
#include "select/coverage.hh"
#include "select/kernel_trace.hh"
#include "select/sequence.hh"
#include "simd/team.hh"

namespace batchlas::select {
namespace {

constexpr std::size_t most_scratch = std::size_t{1} << 62;

const char* category(const Family& family) {
  if (family.is_kernel()) return "kernel";
  return family.kind == FamilyKind::Vendor ? "vendor" : "driver";
}

}  // namespace

Context::Context(const Queue& queue, bool ragged)
    : queue_(queue),
      settings_(runtime::settings()),
      reproducible_(queue.reproducible()),
      ragged_(ragged),
      base_(scratch_alignment) {}

gpu::Stream Context::stream() const {
  return {.native = queue_.state().driver->launch_handle(), .limits = device().state().limits, .probe = dry_};
}

void* Context::scratch(std::size_t bytes) {
  const uintptr_t address = base_ + top_;
  if (bytes > most_scratch - top_) runtime::reject("{}: its workspace overflows", Sequence::open()->name());
  top_ += aligned_for_scratch(bytes);
  if (!dry_ && top_ > peak_) throw std::logic_error("a family took more scratch than in its sizing walk");
  peak_ = std::max(peak_, top_);
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): a dry walk has no memory to point into
}

AnyMatrix Context::scratch(DType dtype, int64_t rows, int64_t cols, int64_t batch) {
  if (runtime::is_absurd(rows, cols)) {
    runtime::reject("{}: it needs a {}x{} item, but one may have at most 2^40 elements", Sequence::open()->name(), rows,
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
  const Sequence::Body body = [&](Context& /*context*/) {
    Sequence::open()->add_checked(operation, call, arguments.ragged());
  };
  return Sequence(arguments.op(), queue, body, {.only_sizes = true}).scratch_bytes();
}

Event Context::submit(const Queue& queue, const Operation& operation, const void* call, runtime::Arguments& arguments,
                      const Workspace& workspace) {
  const auto add = [&] { Sequence::open()->add(operation, call, arguments); };
  if (const Sequence* outer = Sequence::open(); outer != nullptr && outer->is_on(queue)) {
    add();
    return {};
  }
  const runtime::CurrentDevice current(*queue.state().driver);
  arguments.check_memory(workspace);
  const Sequence::Body body = [&add](Context& /*context*/) { add(); };
  Sequence(arguments.op(), queue, body).run(workspace);
  return queue.state().wants_events ? queue.record() : Event();
}

}  // namespace batchlas::select
