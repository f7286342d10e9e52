// Ctrl-C during a call.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>
#include <optional>

#include "simd/team.hh"

namespace batchlas::python {

/// Releases the GIL if this thread holds it, and meanwhile runs Python's signal handlers now and then. One that raises
/// ends the call.
class Interruptible final : simd::Interruption {
 public:
  explicit Interruptible(bool holds_gil) {
    if (holds_gil) release_.emplace();
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// Taking the GIL from a busy thread costs milliseconds.
  static constexpr std::chrono::milliseconds period{100};

  void check() override {
    if (next_ == Clock::time_point()) next_ = Clock::now() + period;
    if (Clock::now() < next_) return;
    if (gettid() == getpid()) {  // Only the main thread runs handlers.
      const nanobind::gil_scoped_acquire acquire;
      if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
    }
    next_ = Clock::now() + period;
  }

  std::optional<nanobind::gil_scoped_release> release_;
  Clock::time_point next_;
};

}  // namespace batchlas::python
