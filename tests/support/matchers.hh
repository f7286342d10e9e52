// Matchers that many tests use.
#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <vector>

namespace batchlas::test {

/// Matches a function that throws std::invalid_argument with `text` in its message.
inline auto refuses(const char* text) {
  return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(text));
}

/// Matches doubles that equal `values` up to rounding. No NaN matches.
inline auto near(const std::vector<double>& values) { return testing::Pointwise(testing::DoubleNear(1e-13), values); }

/// The same, but a NaN in `values` matches a NaN.
inline auto near_with_nans(const std::vector<double>& values) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(1e-13), values);
}

}  // namespace batchlas::test
