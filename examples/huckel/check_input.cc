// Refuses the arguments and the file that huckel would refuse. It needs nothing of the library, so scripts/run can
// compile it in seconds, ahead of a build that takes minutes.
#include <filesystem>

#include "arguments.hh"
#include "graph_file.hh"

namespace {

/// What is read from a pipe or a terminal would be gone when huckel comes to it.
bool can_be_read_twice(const std::filesystem::path& file) {
  std::error_code ignored;
  const std::string target = std::filesystem::canonical(file, ignored);
  const bool is_terminal = target.starts_with("/dev/tty") || target.starts_with("/dev/pts/");
  return !is_terminal && !is_fifo(file, ignored) && !is_socket(file, ignored);
}

void check(const huckel::Arguments& arguments) {
  if (arguments.file && can_be_read_twice(*arguments.file)) huckel::read_graphs(*arguments.file);
}

}  // namespace

int main(int count, char** words) { return huckel::run_program(count, words, check); }
