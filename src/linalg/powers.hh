// The products that make a whole power of a matrix.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace batchlas::linalg {

/// For each product, whether it squares the one before it. The others multiply that by the matrix.
inline std::vector<bool> squarings(uint64_t power) {
  std::vector<bool> squares;
  for (uint64_t bit = std::bit_floor(power) >> 1; bit != 0; bit >>= 1) {
    squares.push_back(true);
    if ((power & bit) != 0) squares.push_back(false);
  }
  return squares;
}

}  // namespace batchlas::linalg
