// How a typed call crosses into the library, where the scalar type is a run-time value.
#pragma once

#include "batchlas/queue.hh"

namespace batchlas::erased {

/// What the library defines for each op.
template <class Options, class... Operands>
class Implementation {
 public:
  virtual Event run(Queue& queue, const Operands&... operands, const Options& options, Workspace workspace) const = 0;
  virtual std::size_t buffer_size(Queue& queue, const Operands&... operands, const Options& options) const = 0;

 protected:
  ~Implementation() = default;
};

/// `erased::<op>`, which is called as a function.
template <class Options, class... Operands>
struct EntryPoint {
  const Implementation<Options, Operands...>& implementation;

  Event operator()(Queue& queue, const Operands&... operands, const Options& options = {},
                   Workspace workspace = {}) const {
    return implementation.run(queue, operands..., options, workspace);
  }
};

/// `erased::<op>_buffer_size`, likewise.
template <class Options, class... Operands>
class BufferSize {
 public:
  constexpr explicit BufferSize(const EntryPoint<Options, Operands...>& op) : op_(op) {}

  std::size_t operator()(Queue& queue, const Operands&... operands, const Options& options = {}) const {
    return op_.implementation.buffer_size(queue, operands..., options);
  }

 private:
  const EntryPoint<Options, Operands...>& op_;
};

}  // namespace batchlas::erased
