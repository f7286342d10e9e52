#include "select/statements.hh"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "runtime/text.hh"

namespace batchlas::select {
namespace {

using runtime::reject;

/// Takes the first line off `text`. It may end in LF, CRLF or CR.
std::string_view take_line(std::string_view& text) {
  const std::string_view line(text.begin(),
                              std::ranges::find_if(text, [](char letter) { return letter == '\r' || letter == '\n'; }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

void check_format(std::string_view line, std::string_view format, int version) {
  const auto words = runtime::words(line);
  if (words.size() != 2 || runtime::fold(words[0]) != format) reject("expected '{} {}'", format, version);
  if (runtime::parse_number<int>(words[1]) != version) {
    reject("the file has format version {}, but this library reads version {}", words[1], version);
  }
}

}  // namespace

std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::string line; std::getline(file, line);) text.append(line).push_back('\n');
  if (!file.eof()) reject("{}: the file cannot be read: {}", path, std::generic_category().message(errno));
  return text;
}

int for_each_statement(std::string_view text, std::string_view source, std::string_view format, int version,
                       const std::function<void(std::string_view, int)>& take) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  int last = 0;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view whole = take_line(text);
    const std::string_view line = runtime::trim(whole.substr(0, whole.find('#')));
    if (line.empty()) continue;
    try {
      if (line.find('\0') != std::string_view::npos) reject("the line has a zero byte; save the file as UTF-8");
      if (last == 0) {
        check_format(line, format, version);
      } else {
        take(line, number);
      }
    } catch (const std::invalid_argument& error) {
      reject("{}:{}: {}", source, number, error.what());
    }
    last = number;
  }
  if (last == 0) reject("{}:1: the file is empty; expected '{} {}'", source, format, version);
  return last;
}

std::string canonical_value(std::string_view word) {
  std::string value = runtime::fold(word);
  if (value.size() == 1 && value[0] >= 'a' && value[0] <= 'z') value[0] = static_cast<char>(value[0] - 'a' + 'A');
  return value;
}

}  // namespace batchlas::select
