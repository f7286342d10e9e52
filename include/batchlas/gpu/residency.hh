#pragma once

namespace batchlas::gpu::native {

/// How many of a kernel's largest blocks must fit a multiprocessor of NVIDIA's, which bounds a thread's registers.
template <class Kernel>
inline constexpr int resident_blocks = [] {
  int registers = 0;
  if constexpr (requires { Kernel::max_registers; }) registers = Kernel::max_registers;
  return registers == 0 ? 1 : 65536 / (registers * Kernel::max_threads);
}();

}  // namespace batchlas::gpu::native
