#include "select/sequence.hh"

#include <optional>

#include "batchlas/settings.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"
#include "select/choose.hh"
#include "select/kernel_trace.hh"
#include "select/shortcut.hh"
#include "simd/team.hh"

namespace batchlas::select {
namespace {

thread_local Sequence* newest = nullptr;

class Opened {
 public:
  explicit Opened(Sequence* sequence) : outer_(std::exchange(newest, sequence)) {}
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;
  ~Opened() { newest = outer_; }

 private:
  Sequence* outer_;
};

}  // namespace

Sequence::Sequence(const char* name, const Queue& queue, const Body& body, const SequenceOptions& options)
    : name_(name), body_(body), options_(options), context_(queue, options.ragged) {
  walk();
}

Sequence* Sequence::open() { return newest; }

// A workspace may start anywhere, so a size that is not zero has room to align it.
std::size_t Sequence::scratch_bytes() const { return context_.peak_ == 0 ? 0 : context_.peak_ + scratch_alignment - 1; }

void Sequence::run(const Workspace& workspace) {
  const Queue& queue = context_.queue();
  const std::size_t needed = scratch_bytes();
  const auto& given = workspace.bytes();
  if (given && given->size() < needed)
    runtime::reject("{}: the workspace has {} bytes, but the call needs {}", name_, given->size(), needed);
  const WorkspaceLease lease = given || needed == 0 ? WorkspaceLease() : queue.workspace(needed);
  context_.base_ = aligned_for_scratch(reinterpret_cast<uintptr_t>(given ? given->data() : lease.data()));
  context_.dry_ = false;
  // Work that is captured into a graph does not run now, and has no time.
  std::optional<KernelTrace> trace;
  if (context_.settings().kernel_trace && !queue.state().driver->capturing())
    context_.trace_ = &trace.emplace(queue, context_.settings().kernel_trace_path);
  walk();
  if (trace) trace->write();
}

void Sequence::walk() {
  const runtime::CurrentDevice current(*context_.queue().state().driver);
  const simd::StandardArithmetic arithmetic;
  const Opened opened(this);
  const Context::Scope scope(context_);
  added_ = 0;
  body_(context_);
}

void Sequence::add(const Operation& operation, const void* call, runtime::Arguments& arguments) {
  if (options_.checks_memory && context_.dry_) arguments.check_memory({});
  if (arguments.nothing_to_write()) {
    int32_t* const info = arguments.info();
    if (info != nullptr && !context_.dry_) context_.queue().zero_bytes(info, sizeof(int32_t) * arguments.batch());
    return;
  }
  add_checked(operation, call, arguments.ragged());
}

void Sequence::add_checked(const Operation& operation, const void* call, bool ragged) {
  const std::string& op = operation.name();
  const bool pinned = ScopedPin::find(op) != nullptr || context_.settings().routes.contains(op);
  const bool automatic = !pinned || pin_of(context_, operation).empty();
  std::optional<ScopedPin> pin;
  if (options_.native && !pinned) pin.emplace(op, "native");
  if (automatic && !ragged && !context_.ragged_ && !context_.reproducible()) {
    const Context::Scope scope(context_);
    // What a shortcut runs may be in scratch.
    const bool checks_memory = std::exchange(options_.checks_memory, false);
    const bool taken = Shortcut::took(context_, operation, call);
    options_.checks_memory = checks_memory;
    if (taken) return;
  }
  const bool outer = std::exchange(context_.ragged_, ragged);
  if (added_++ > 0) {
    if (!context_.dry_) simd::Interruption::poll();
    context_.run(operation, call);
  } else {
    if (context_.dry_) {
      context_.dry_ = options_.only_sizes;  // Else this choice is the final one, which traces show.
      first_ = &choose(context_, operation, call);
      context_.dry_ = true;
    }
    context_.run(operation, call, *first_);
  }
  context_.ragged_ = outer;
}

}  // namespace batchlas::select
