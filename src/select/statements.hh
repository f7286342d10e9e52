// The line-based text that tables and coverage files are written in.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace batchlas::select {

/// Throws std::invalid_argument that begins with `path`.
std::string read_text(const std::string& path);

/// Checks that the first line is `format` and `version`, then calls `take(line, number)` for each other line that holds
/// more than a comment. It rethrows a std::invalid_argument with `source` and the line number in front. Returns the
/// number of the last line that holds anything.
int for_each_statement(std::string_view text, std::string_view source, std::string_view format, int version,
                       const std::function<void(std::string_view, int)>& take);

/// As the library spells a key's value: a flag's letter in upper case, and any other word in lower case.
std::string canonical_value(std::string_view word);

}  // namespace batchlas::select
