// The backward pass of a function of linalg is another such function, whose name ends in "_backward".
//
// It takes the flags of the forward function, and two sets of bits. Its operands are the forward function's inputs, the
// outputs that it uses, and the cotangents that are not zero. A vector of values is a row. The cotangent of z is
// dL/dRe z + i dL/dIm z.
//
// Each gradient has the batch of its input. An item whose cotangents are all zero adds zero to it, even if it failed.
// That of any other item is not finite if there is no derivative. Nothing waits for the device.
#pragma once

#include <cstddef>

namespace batchlas::adjoints {

/// The places of the operands, after those of the inputs.
inline constexpr std::size_t first_output = 3;
inline constexpr std::size_t first_cotangent = 8;
inline constexpr std::size_t most_operands = 12;

/// The flag with a bit for each input whose gradient is wanted, which only the first two can have.
inline constexpr std::size_t wanted_flag = 3;
inline constexpr std::size_t most_gradients = 2;
/// The flag with a bit for each place that has an operand. The operands follow each other without gaps.
inline constexpr std::size_t present_flag = 4;

}  // namespace batchlas::adjoints
