// Where a kernel is launched. Plain C++: the runtime fills it in, and `launch` in port.hh reads it.
#pragma once

#include <cstdint>

namespace batchlas {

class Queue;

/// Why a call cannot run, as a string literal; null if it can.
using Refusal = const char*;

namespace gpu {

inline constexpr int narrow_width = 16;

/// Whether a kernel declares that it has no wider team.
template <class Kernel>
inline constexpr bool allows_narrow = requires { requires Kernel::widest_team <= narrow_width; };

struct Limits {
  int width = 32;                 ///< Lanes that the hardware runs in step: 32 or 64.
  int threads = 1024;             ///< Per block.
  int shared_bytes = 227 * 1024;  ///< Per block.
  int multiprocessors = 1;
  bool fp64 = true;
  bool narrow = false;  ///< A kernel whose teams allow it runs in subgroups of `narrow_width`.
};

struct Stream {
  void* native = nullptr;  ///< The queue's native handle, or the emulator's profile.
  Limits limits{};
  bool probe = false;  ///< `launch` only says whether it would refuse.
};

struct Grid {
  int64_t blocks = 0;
  int threads = 0;
  int shared_bytes = 0;
};

/// Throws DeviceError unless `status`, a `cudaError_t` or a `hipError_t`, is a success. Only those back ends have it.
void throw_error(int status, const char* action);

/// Throws std::invalid_argument for a CPU queue.
Limits limits_of(const Queue& queue);

/// Calls `launch(stream, closure)` with the queue's device current, and throws its refusal as std::invalid_argument.
void submit(const Queue& queue, Refusal (*launch)(const Stream&, const void*), const void* closure);

}  // namespace gpu
}  // namespace batchlas
