#include "arguments.hh"

#include <charconv>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "limits.hh"

namespace huckel {
namespace {

constexpr const char* usage = "usage: huckel [FILE] [--device NAME] [--batch COUNT]";

int64_t parse_batch(const std::string& text) {
  int64_t batch = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, batch).ptr != end || batch < 1 || batch > most_batch) {
    throw std::invalid_argument("--batch is '" + text + "', but must be a whole number from 1 up to " +
                                std::to_string(most_batch));
  }
  return batch;
}

Arguments parse(const std::vector<std::string>& words) {
  Arguments arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool has_value = word + 1 != words.end();
    if (*word == "--device" && has_value) {
      arguments.device = *++word;
    } else if (*word == "--batch" && has_value) {
      arguments.batch = parse_batch(*++word);
    } else if (!word->starts_with('-') && !arguments.file) {
      arguments.file = *word;
    } else {
      throw std::invalid_argument("cannot use '" + *word + "' here\n" + usage);
    }
  }
  if (arguments.file && arguments.batch) throw std::invalid_argument("--batch does not go with a file");
  return arguments;
}

}  // namespace

int run_program(int count, char** words, void (*program)(const Arguments&)) try {
  program(parse({words + 1, words + count}));
  return 0;
} catch (const std::exception& error) {
  std::fflush(stdout);
  std::fprintf(stderr, "huckel: %s\n", error.what());
  return 1;
}

}  // namespace huckel
