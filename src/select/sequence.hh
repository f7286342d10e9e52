// Several ops as one call.
#pragma once

#include <functional>

#include "select/context.hh"

namespace batchlas::select {

inline constexpr std::size_t scratch_alignment = 256;

constexpr std::size_t aligned_for_scratch(std::size_t bytes) {
  return (bytes + scratch_alignment - 1) / scratch_alignment * scratch_alignment;
}

struct SequenceOptions {
  bool ragged = false;         ///< For the ops that the body runs through the context.
  bool checks_memory = false;  ///< Each op checks the memory of its operands, of which none may then be scratch.
  bool native = false;         ///< An op that has no pin takes a native route.
  bool only_sizes = false;     ///< It will not be run.
};

/// Walks a body as a driver is walked: first dry, and then for real. The public ops that the body calls on the queue
/// join that walk. So they share one stack of scratch, and all are checked before the first one writes.
class Sequence {
 public:
  using Body = std::function<void(Context&)>;

  /// Makes the dry walk. `name` begins its errors. The body must outlive the sequence.
  Sequence(const char* name, const Queue& queue, const Body& body, const SequenceOptions& options = {});

  std::size_t scratch_bytes() const;
  void run(const Workspace& workspace);

  /// While it lives, the body runs as that of a ragged call does.
  class Ragged {
   public:
    explicit Ragged(Context& context) : context_(context), before_(std::exchange(context.ragged_, true)) {}
    Ragged(const Ragged&) = delete;
    Ragged& operator=(const Ragged&) = delete;
    ~Ragged() { context_.ragged_ = before_; }

   private:
    Context& context_;
    bool before_;
  };

  /// The sequence whose body this thread is in, or null.
  static Sequence* open();
  const char* name() const { return name_; }
  bool is_on(const Queue& queue) const { return &queue.state() == &context_.queue().state(); }
  /// Takes the place of `Context::submit` in the body.
  void add(const Operation& operation, const void* call, runtime::Arguments& arguments);
  /// The same for a call that has something to write, without a look at its memory.
  void add_checked(const Operation& operation, const void* call, bool ragged);

 private:
  void walk();

  const char* name_;
  const Body& body_;
  SequenceOptions options_;
  Context context_;
  int64_t added_ = 0;
  const Candidate* first_ = nullptr;  ///< The route of the first op, which both walks give the same call.
};

}  // namespace batchlas::select
