// The process's helper threads. Work is only ever offered to them, so a caller never waits for one that has no core.
#pragma once

#include <array>
#include <cstdint>

#include "simd/cores.hh"

namespace batchlas::simd {

inline constexpr int most_threads = 256;

/// While it lives, helpers may take seats 1 to `seats` − 1 of a job, each at most once. Seat 0 is the caller's. Any
/// seat may stay empty, so the caller must be ready to do all the work.
class Offer {
 public:
  using Job = void(void* closure, int seat) noexcept;

  /// `cycles` is a rough guess at the whole job. The seats share out the caller's `thread_count()` for nested offers.
  Offer(int seats, int64_t cycles, Job* job, void* closure);
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  /// Withdraws the offer, and waits for the helpers that took a seat.
  ~Offer();

  /// Offers the seats for which other callers had left no helper.
  void renew();

 private:
  friend class Helper;

  bool hire();
  void wake() const;

  Job* job_;
  void* closure_;
  int seats_;
  int threads_;
  int outer_threads_;
  int core_;
  Cores cores_;
  int hired_ = 0;
  std::array<uint8_t, most_threads> helpers_;
};

}  // namespace batchlas::simd
