// The most that the example takes on. docs/examples.md lists them too.
#pragma once

#include <cstdint>

namespace huckel {

/// Each graph is a dense matrix. The largest takes 800 MB a copy, and minutes on a CPU.
inline constexpr int most_atoms = 10'000;
inline constexpr int64_t most_graphs = 4'000'000;
/// Of the sum of the cubes of the graphs' atoms, which the time follows.
inline constexpr double most_work = 1e13;

inline constexpr int64_t most_file_bytes = int64_t{1} << 30;
inline constexpr int64_t most_line_bytes = int64_t{1} << 20;
inline constexpr int64_t most_lines = 100'000'000;

inline constexpr int64_t most_batch = 1'000'000;

}  // namespace huckel
