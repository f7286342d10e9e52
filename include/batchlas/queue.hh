// Queues run ops in order on one device, and own their scratch memory.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "batchlas/devices.hh"
#include "batchlas/span.hh"

namespace batchlas {

namespace runtime {
class Marker;
struct QueueState;
}  // namespace runtime

/// A point in a queue's work. A default event has already happened.
class Event {
 public:
  Event() = default;
  explicit Event(std::shared_ptr<runtime::Marker> marker) : marker_(std::move(marker)) {}

  /// Blocks until the work before this point is done.
  void wait() const;
  bool ready() const;

  runtime::Marker* marker() const { return marker_.get(); }

 private:
  std::shared_ptr<runtime::Marker> marker_;
};

/// Where an op takes scratch from: the queue's arena by default, or the caller's bytes. An empty span is a workspace
/// of zero bytes.
class Workspace {
 public:
  Workspace() = default;
  Workspace(Span<std::byte> bytes) : bytes_(bytes) {}

  const std::optional<Span<std::byte>>& bytes() const { return bytes_; }

 private:
  std::optional<Span<std::byte>> bytes_;
};

/// Bytes borrowed from a queue's arena for work on that queue. They go back when the last copy of the lease dies.
class WorkspaceLease : public Span<std::byte> {
 public:
  WorkspaceLease() = default;
  WorkspaceLease(std::shared_ptr<std::byte> memory, std::size_t bytes)
      : Span(memory.get(), bytes), memory_(std::move(memory)) {}
  /// Moving copies, so that no lease shows bytes that it does not hold.
  WorkspaceLease(const WorkspaceLease&) = default;
  WorkspaceLease& operator=(const WorkspaceLease&) = default;
  ~WorkspaceLease() = default;

 private:
  std::shared_ptr<std::byte> memory_;
};

struct QueueOptions {
  /// A stream of the caller's, which must outlive the queue: a `cudaStream_t` or a `hipStream_t`, of which null is
  /// the default stream, or the address of an in-order `sycl::queue`.
  std::optional<void*> stream{};
  /// Makes an item's bits independent of its batch, as BATCHLAS_REPRODUCIBLE does for every queue.
  bool reproducible = false;
};

/// A handle: copies refer to the same queue, which lives as long as any copy or any memory allocated on it.
/// One thread at a time may use a queue. Different queues are independent.
class Queue {
 public:
  explicit Queue(const Device& device = Device::default_device(), const QueueOptions& options = {});
  /// Wraps the caller's stream.
  Queue(const Device& device, void* stream) : Queue(device, QueueOptions{.stream = stream}) {}
  /// Moving copies, so that every `Queue` is usable.
  Queue(const Queue&) = default;
  Queue& operator=(const Queue&) = default;
  ~Queue() = default;

  const Device& device() const;
  Backend backend() const { return device().backend(); }
  /// The `cudaStream_t`, the `hipStream_t` or the address of the `sycl::queue`; else null.
  void* native_handle() const;
  bool reproducible() const;
  /// Whether this queue's kernels may read and write the memory at `pointer`.
  bool is_device_accessible(const void* pointer) const;

  /// Blocks until all work on the queue is done.
  void wait() const;
  /// Holds later work on this queue until `event`, which may come from any queue, has happened.
  void wait_for(const Event& event) const;
  /// The point after all work submitted so far.
  Event record() const;

  /// Copies between any two of the host and this device, in order. The host's bytes may be reused once it returns,
  /// unless they are page-locked; a copy to the host is complete after `wait`.
  void copy_bytes(void* to, const void* from, std::size_t bytes) const;
  void zero_bytes(void* to, std::size_t bytes) const;

  /// Borrows `bytes` from the arena, growing it if need be.
  WorkspaceLease workspace(std::size_t bytes) const;
  /// The bytes that the arena holds, lent or not.
  std::size_t workspace_capacity() const;
  /// Frees the arena, except what is lent and what a graph capture has used.
  void trim_workspace() const;

  runtime::QueueState& state() const { return *state_; }

 private:
  std::shared_ptr<runtime::QueueState> state_;
};

}  // namespace batchlas
