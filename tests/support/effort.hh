// How much the tests are asked to do.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>

namespace batchlas::test {

/// Whether the slow cases run too.
inline bool runs_everything() { return std::getenv("BATCHLAS_TEST_ALL") != nullptr; }

inline std::optional<int64_t> number_set_by(const char* variable) {
  const char* const text = std::getenv(variable);
  if (text == nullptr) return std::nullopt;
  return std::stoll(text);
}

/// The random calls that each test is to make, if that is set. Such a run reports its worst ratios.
inline std::optional<int64_t> calls_wanted() { return number_set_by("BATCHLAS_TEST_CALLS"); }

/// If set, random calls take all sizes up to this alike, and more hard items.
inline std::optional<int64_t> size_wanted() { return number_set_by("BATCHLAS_TEST_SIZE"); }

}  // namespace batchlas::test
