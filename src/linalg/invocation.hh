// One call of a function of linalg.
#pragma once

#include "linalg/function.hh"

namespace batchlas::linalg {

/// NumPy's limit.
inline constexpr std::size_t most_dimensions = 64;

/// A plan, and the batch to which its inputs broadcast.
class Invocation : public Plan {
 public:
  /// Throws if the shapes do not fit. The inputs must outlive it.
  Invocation(const Function& function, const Flags& flags, std::span<const Operand> inputs);

  Extents batch() const { return batch_; }
  Extents batch_of(const Output& output) const { return output.like < 0 ? batch() : operand(output.like).shape; }
  int64_t items() const;
  bool ragged() const;

  /// Is the body, or a part of the body, of a `select::Sequence`. Each of `outputs` has its items in row-major order,
  /// with one stride; it need not be given. The caller has checked their shapes and all memory.
  void run(Queue& queue, select::Context& context, std::span<const AnyMatrix> outputs, int32_t* info, Care care) const;

 private:
  Few<int64_t, most_dimensions> batch_;
};

/// Runs a function as a part of another.
void call(const Work& work, const Function& function, const Flags& flags, std::initializer_list<AnyMatrix> inputs,
          std::initializer_list<AnyMatrix> outputs, Span<int32_t> info = {});

}  // namespace batchlas::linalg
