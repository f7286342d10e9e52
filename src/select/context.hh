// What a family runs in: the queue, the scratch stack, and the way to other ops.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "batchlas/queue.hh"
#include "runtime/arguments.hh"
#include "runtime/profiler.hh"
#include "runtime/settings.hh"
#include "select/operation.hh"

namespace batchlas::select {

class KernelTrace;

/// The op that takes a `Call`, as `define_op` sets it. Null if there is none, or more than one.
template <class Call>
inline const Operation* operation_for = nullptr;

/// Every call goes through its family twice. The first time is a dry walk, which touches no data: it selects the family
/// of each nested call and finds the peak size of the scratch stack. The second time it runs.
class Context {
 public:
  /// Runs a checked call, and returns the event that marks its end.
  static Event submit(const Queue& queue, const Operation& operation, const void* call, runtime::Arguments& arguments,
                      const Workspace& workspace);
  /// The bytes of scratch that `submit` needs.
  static std::size_t measure(const Queue& queue, const Operation& operation, const void* call,
                             const runtime::Arguments& arguments);

  const Queue& queue() const { return queue_; }
  const Device& device() const { return queue_.device(); }
  const runtime::Settings& settings() const { return settings_; }
  bool reproducible() const { return reproducible_; }
  /// Whether an operand of the outermost call has active sizes.
  bool ragged() const { return ragged_; }
  /// Whether this is the dry walk, in which a driver must take its scratch and run its nested ops, but touch no data.
  bool dry() const { return dry_; }
  /// The calls that this one is nested in.
  const std::vector<const Operation*>& callers() const { return callers_; }
  /// The stream to launch GPU kernels on. During the dry walk its `probe` is set, so that nothing is launched.
  gpu::Stream stream() const;

  /// Selects a family for a nested call and runs it.
  template <class Call>
  void run(const Call& call) {
    run(nested(operation_for<Call>), &call);
  }

  /// The same for a call on scratch that has no active sizes, even if the outermost call's operands have.
  template <class Call>
  void run_uniform(const Call& call) {
    const bool ragged = std::exchange(ragged_, false);
    run(call);
    ragged_ = ragged;
  }

  /// The same for a call whose active sizes a driver has made, even if the outermost call's operands have none.
  template <class Call>
  void run_ragged(const Call& call) {
    const bool ragged = std::exchange(ragged_, true);
    run(call);
    ragged_ = ragged;
  }

  /// A launch or a vendor call that a driver makes itself: `work()` is left out of the dry walk, and shows under
  /// `name` in traces and profilers.
  template <class Work>
  void step(const char* name, const Work& work) {
    if (dry_) return;
    const runtime::ProfilerRange range(name);
    begin_step(name);
    work();
    end_step();
  }

  /// Its destructor frees the scratch that has been taken since its construction.
  class Scope {
   public:
    explicit Scope(Context& context) : context_(context), mark_(context.top_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { context_.top_ = mark_; }

   private:
    Context& context_;
    std::size_t mark_;
  };

  /// Uninitialised bytes, aligned to 256, that last until the calling family returns.
  void* scratch(std::size_t bytes);
  /// Packed items of scratch.
  AnyMatrix scratch(DType dtype, int64_t rows, int64_t cols, int64_t batch);

 private:
  friend class Sequence;

  Context(const Queue& queue, bool ragged);

  /// Throws std::logic_error if it is null.
  static const Operation& nested(const Operation* operation);
  void run(const Operation& operation, const void* call);
  void run(const Operation& operation, const void* call, const Candidate& candidate);
  void enter(const Operation& operation, const void* call, const Candidate& candidate);
  void begin_step(const char* name) const;
  void end_step() const;

  const Queue& queue_;
  const runtime::Settings& settings_;
  bool reproducible_;
  bool ragged_;
  bool dry_ = true;
  uintptr_t base_;
  std::size_t top_ = 0;
  std::size_t peak_ = 0;
  std::vector<const Operation*> callers_;
  KernelTrace* trace_ = nullptr;
};

}  // namespace batchlas::select
