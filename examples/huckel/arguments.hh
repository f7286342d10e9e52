#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace huckel {

struct Arguments {
  std::optional<std::string> file;
  std::optional<std::string> device;
  std::optional<int64_t> batch;
};

/// Runs `program` on the command line's arguments, prints what it throws, and returns the exit status.
int run_program(int count, char** words, void (*program)(const Arguments&));

}  // namespace huckel
