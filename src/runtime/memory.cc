#include <cstdio>

#include "batchlas/buffer.hh"
#include "batchlas/errors.hh"
#include "runtime/host_memory.hh"
#include "runtime/queue_state.hh"
#include "runtime/text.hh"

namespace batchlas {

// A back end that has page-locked memory defines its own.
[[gnu::weak]] void* runtime::allocate_for_downloads(std::size_t bytes) { return operator new(bytes); }

OutOfMemory::OutOfMemory(std::size_t bytes, const char* device) noexcept : bytes_(bytes) {
  std::snprintf(message_.data(), message_.size(), "out of memory: could not allocate %zu bytes on %s", bytes, device);
}

Allocation::Allocation(const Queue& queue, std::size_t bytes, Release release) : queue_(queue), release_(release) {
  if (bytes == 0) return;
  // A host that overcommits would grant more than it has, and kill the process later.
  if (bytes <= static_cast<std::size_t>(queue.device().memory_bytes())) {
    data_ = queue.state().driver->allocate(bytes, release);
  }
  if (data_ == nullptr) throw OutOfMemory(bytes, queue.device().name().c_str());
}

Allocation::~Allocation() {
  if (queue_ && data_ != nullptr) queue_->state().driver->free(data_, release_);
}

const Queue& Allocation::queue() const {
  if (!queue_) throw std::logic_error("this container is on no queue: it was default-constructed or moved from");
  return *queue_;
}

std::size_t Allocation::size_for(const char* owner, std::initializer_list<int64_t> factors) {
  int64_t product = 1;
  for (const int64_t factor : factors) {
    if (factor < 0) runtime::reject("{}: a size is {}; it must not be negative", owner, factor);
    if (__builtin_mul_overflow(product, factor, &product)) runtime::reject("{}: the size overflows 64 bits", owner);
  }
  return static_cast<std::size_t>(product);
}

}  // namespace batchlas
