// A problem with random data on a device, ready to be run, timed and checked.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "batchlas/buffer.hh"
#include "cases/case.hh"

namespace batchlas::cases {

struct Check {
  double residual = 0;    ///< The worst scaled residual; infinite if a result is NaN or an `info` is not 0.
  std::string failure{};  ///< Empty if every item that was looked at is within tolerance.

  bool passed() const { return failure.empty(); }
};

/// With `Quick`, a large item is made once in a process and repeated, and is judged by `projected_residual`.
enum class Care : uint8_t { Thorough, Quick };

/// Some distinct items, from a few hundred small ones to three large ones, repeated through the batch. Hermitian inputs
/// hold both triangles. The memory is borrowed from the queue's arena, which keeps it for the next instance.
class Instance {
 public:
  static constexpr int64_t every_item = std::numeric_limits<int64_t>::max();

  Instance(const Queue& queue, const Problem& problem, uint64_t seed = 1, Care care = Care::Thorough);

  const Problem& problem() const { return problem_; }
  Queue& queue() { return queue_; }
  const Operands& operands() const { return operands_; }
  /// On the device. Not `given()` if the problem has no such operand.
  AnyMatrix operator[](std::string_view name) const { return operands_[name]; }

  Event run(Workspace workspace = {}) { return call_.run(queue_, workspace); }
  std::size_t buffer_size() { return call_.buffer_size(queue_); }

  /// Puts back the inputs that a run overwrites, in the queue's order and without waiting.
  void restore();
  /// Puts back every operand, so that no earlier result can pass for the next run's: outputs are NaN, integers 0.
  void reset();

  /// Judges one run since `restore` or `reset`, on evenly spread items that include the first and the last, or
  /// with quick care on the last of very large ones. Waits.
  Check check(int64_t items = 64);

 private:
  struct Storage {
    std::vector<std::byte> host;   ///< The distinct items.
    std::byte* distinct;           ///< The same on the device.
    std::vector<std::byte> found;  ///< The items that were last checked, if the op writes to them.
  };

  void replicate(const Operand& operand, const Storage& storage);

  Queue queue_;
  Problem problem_;
  Operands operands_;
  uint64_t seed_;
  bool quick_;  ///< Its items are large, and that care was asked for.
  int64_t period_;
  WorkspaceLease memory_;
  std::vector<Storage> storage_;  ///< One for each operand.
  BoundCall call_;
};

}  // namespace batchlas::cases
