#include "runtime/text.hh"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <set>

namespace batchlas::runtime {
namespace {

bool is_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

/// Room for the pieces of a table's row, of which a first call splits thousands.
constexpr std::size_t usual_pieces = 12;

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string fold(std::string_view text) {
  std::string folded(trim(text));
  for (char& letter : folded) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return folded;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  pieces.reserve(usual_pieces);
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(trim(text.substr(0, end)));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(trim(text));
  return pieces;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> pieces;
  pieces.reserve(usual_pieces);
  for (text = trim(text); !text.empty(); text = trim(text.substr(pieces.back().size()))) {
    pieces.emplace_back(text.begin(), std::ranges::find_if(text, is_space));
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string joined;
  for (const std::string& piece : pieces) joined.append(&piece == pieces.data() ? "" : separator).append(piece);
  return joined;
}

void warn_once(const std::string& message) {
  static std::mutex mutex;
  static auto& printed = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  if (printed.insert(message).second) fmt::print(stderr, "batchlas: warning: {}\n", message);
}

}  // namespace batchlas::runtime
