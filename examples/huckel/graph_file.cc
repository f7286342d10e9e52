#include "graph_file.hh"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <optional>
#include <sstream>
#include <string_view>

#include "limits.hh"

namespace huckel {
namespace {

/// The start of a word, with all but visible ASCII as \xNN.
std::string visible(std::string_view word) {
  std::ostringstream text;
  for (const unsigned char byte : word.substr(0, 24)) {
    if (byte > ' ' && byte <= '~') {
      text << byte;
    } else {
      text << "\\x" << std::hex << std::setw(2) << std::setfill('0') << int{byte};
    }
  }
  return text.str();
}

struct Row {
  int64_t line;
  std::vector<int> numbers;
};

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), file_(path) {
    check_file();
    std::error_code unknown;
    const std::uintmax_t bytes = std::filesystem::file_size(path, unknown);
    if (!unknown) check_size(bytes);
  }

  std::vector<Graph> read() {
    while (const auto heading = next_row()) graphs_.push_back(read_graph(*heading));
    if (graphs_.empty()) throw std::runtime_error(path_ + ": the file has no graphs");
    return std::move(graphs_);
  }

 private:
  void check_file() const {
    if (!file_.is_open() || file_.bad()) throw std::runtime_error(path_ + ": " + std::strerror(errno));
  }

  void check_size(std::uintmax_t bytes) const {
    if (bytes > most_file_bytes) {
      throw std::runtime_error(path_ + ": the file is over the limit of " + std::to_string(most_file_bytes >> 20) +
                               " MiB; split it");
    }
  }

  [[noreturn]] void fail(int64_t line, const auto&... cause) const {
    std::ostringstream message;
    ((message << path_ << ':' << line << ": graph " << graphs_.size() << ": ") << ... << cause);
    throw std::runtime_error(message.str());
  }

  int number(std::string_view word) const {
    int value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (error == std::errc::result_out_of_range) fail(line_, visible(word), " is out of range");
    if (end != word.data() + word.size()) {
      fail(line_, "'", visible(word), "' is not a whole number; a line holds whole numbers with spaces between them");
    }
    return value;
  }

  /// It lasts until the next call. The buffer is fixed, since a file may have no end of line, and no end.
  std::optional<std::string_view> next_line() {
    file_.getline(buffer_.data(), std::ssize(buffer_));
    check_file();
    if (file_.gcount() == 0) return std::nullopt;
    check_size(bytes_ += file_.gcount());
    if (++line_ > most_lines) fail(line_, "the file is over the limit of ", most_lines, " lines; split it");
    std::string_view text(buffer_.data(), file_.gcount() - (file_.good() ? 1 : 0));
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    text = text.substr(0, text.find_last_not_of("\r \t") + 1);
    if (text.find('\0') != text.npos) fail(line_, "this is not plain text; save the file as UTF-8");
    if (text.find('\r') != text.npos) fail(line_, "lines end in CR alone; save the file with LF or CRLF");
    if (file_.fail()) fail(line_, "the line is over the limit of ", most_line_bytes, " bytes");
    return text;
  }

  std::optional<Row> next_row() {
    const auto is_blank = [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); };
    while (const auto line = next_line()) {
      const std::string_view text = line->substr(0, line->find('#'));
      Row row{line_, {}};
      for (auto end = text.begin(); end != text.end();) {
        const auto start = std::find_if_not(end, text.end(), is_blank);
        end = std::find_if(start, text.end(), is_blank);
        if (start != end) row.numbers.push_back(number({start, end}));
      }
      if (!row.numbers.empty()) return row;
    }
    return std::nullopt;
  }

  /// The next row, without its degree, and ascending.
  Row read_neighbours(int atom, int atoms) {
    std::optional<Row> row = next_row();
    if (!row) fail(line_, "the file ends after ", atom, " of its ", atoms, " atoms");
    auto& neighbours = row->numbers;
    const int degree = neighbours.front();
    neighbours.erase(neighbours.begin());
    if (degree != std::ssize(neighbours)) {
      fail(line_, "atom ", atom, " has degree ", degree, " but lists ", neighbours.size(), " neighbours",
           neighbours.empty() ? "; if the next graph starts here, this one has too few rows" : "");
    }
    for (const int other : neighbours) {
      if (other < 0 || other >= atoms) {
        fail(line_, "atom ", atom, " has the neighbour ", other, ", but atoms are numbered from 0 to ", atoms - 1);
      }
      if (other == atom) fail(line_, "atom ", atom, " lists itself as a neighbour; atoms are numbered from 0");
    }
    std::ranges::sort(neighbours);
    if (const auto twice = std::ranges::adjacent_find(neighbours); twice != neighbours.end())
      fail(line_, "atom ", atom, " lists the neighbour ", *twice, " twice");
    return std::move(*row);
  }

  void check_limits(int atoms) {
    if (atoms > most_atoms) fail(line_, "it has ", atoms, " atoms, but the limit is ", most_atoms);
    if (std::ssize(graphs_) == most_graphs)
      fail(line_, "the file is over the limit of ", most_graphs, " graphs; split it");
    work_ += 1.0 * atoms * atoms * atoms;
    if (work_ > most_work)
      fail(line_, "the cubes of the graphs' atoms add up to over the limit of ", most_work, "; split the file");
  }

  Graph read_graph(const Row& heading) {
    if (heading.numbers.size() != 1) {
      fail(line_, "its first line must hold the number of atoms alone, but has ", heading.numbers.size(), " numbers",
           graphs_.empty() ? "" : "; the graph before may have too many rows");
    }
    Graph graph{heading.numbers.front(), {}};
    check_limits(graph.atoms);
    if (graph.atoms < 2 || graph.atoms % 2 != 0) {
      fail(line_, "it has ", graph.atoms, " atoms, but a gap between the middle levels needs an even number from 2 up");
    }
    std::vector<Row> rows;
    while (std::ssize(rows) < graph.atoms) rows.push_back(read_neighbours(static_cast<int>(rows.size()), graph.atoms));
    for (int atom = 0; atom < graph.atoms; ++atom) {
      for (const int other : rows[atom].numbers) {
        if (!std::ranges::binary_search(rows[other].numbers, atom)) {
          fail(rows[atom].line, "atom ", atom, " lists ", other, " as a neighbour, but atom ", other, " (line ",
               rows[other].line, ") does not list ", atom);
        }
        if (other < atom) graph.bonds.push_back({atom, other});
      }
    }
    return graph;
  }

  std::string path_;
  std::ifstream file_;
  std::vector<char> buffer_ = std::vector<char>(most_line_bytes + 1);
  int64_t line_ = 0;
  int64_t bytes_ = 0;
  double work_ = 0;
  std::vector<Graph> graphs_;
};

}  // namespace

std::vector<Graph> read_graphs(const std::string& path) { return Reader(path).read(); }

}  // namespace huckel
