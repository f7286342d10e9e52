#pragma once

#include "runtime/driver.hh"

namespace batchlas::runtime {

/// A driver whose work is done, in host memory, by the time each call returns.
class HostDriver : public BackendDriver {
 public:
  bool is_accessible(const void* pointer) const override;
  void* allocate(std::size_t bytes, Allocation::Release release) override;
  void free(void* pointer, Allocation::Release release) noexcept override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  void zero(void* to, std::size_t bytes) override;
  void wait() override {}
  void wait_for(const Marker& marker) override { marker.wait(); }
  std::shared_ptr<Marker> record(bool timed) override;
};

}  // namespace batchlas::runtime
