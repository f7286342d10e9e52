#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "runtime/driver.hh"

namespace batchlas::runtime {

/// A queue's scratch memory. Blocks are allocated, reused and freed in stream order, so none of that waits.
class Arena {
 public:
  Arena(std::shared_ptr<BackendDriver> driver, std::string device)
      : driver_(std::move(driver)), device_(std::move(device)) {}

  WorkspaceLease lease(std::size_t bytes);
  std::size_t capacity() const;
  void trim();

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;  ///< Shared with the leases on it.
    std::size_t bytes = 0;
    bool captured = false;  ///< A graph may replay into it at any time, so only other captures may use it.

    bool lent() const { return memory.use_count() > 1; }
  };

  std::shared_ptr<BackendDriver> driver_;
  std::string device_;
  std::vector<Block> blocks_;
};

}  // namespace batchlas::runtime
