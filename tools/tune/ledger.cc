#include "tune/ledger.hh"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <utility>

#include "runtime/text.hh"

namespace batchlas::tools {
namespace {

using runtime::reject;
using Words = std::vector<std::string_view>;

constexpr std::string_view format_name = "batchlas-ledger";

std::string now() {
  const std::time_t time = std::time(nullptr);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", std::gmtime(&time))};
}

void check_version(const Words& words) {
  if (words.size() != 2 || !words[0].ends_with(format_name)) reject("expected '{}' and its version", format_name);
  if (runtime::parse_number<int>(words[1]) != Ledger::version) {
    reject("the ledger has format version {}, but this program reads version {}", words[1], Ledger::version);
  }
}

select::Table::Entry parse_entry(std::string_view field) {
  const Words words = runtime::words(field);
  if (words.size() == 2 && words[1] == "failed") return {std::string(words[0]), 0};
  const double ns = words.size() == 2 ? runtime::parse_number<double>(words[1]).value_or(0) : 0;
  if (!(ns > 0 && std::isfinite(ns))) reject("'{}' is not a route with its time or 'failed'", field);
  return {std::string(words[0]), ns};
}

Ledger::Cell parse_cell(const Words& fields) {
  const Words head = runtime::words(fields[0]);
  if (head.size() != 4 || head[0] != "cell" || fields.size() < 3) {
    reject("expected 'run TIME | HARDWARE | SOFTWARE' or 'cell OP TIER REVISIONS | KEY | ROUTE TIME ...'");
  }
  const Words key = runtime::words(fields[1]);
  Ledger::Cell cell{std::string(head[1]), runtime::join({key.begin(), key.end()}, " "), std::string(head[2]),
                    Revisions::parse(head[3])};
  for (auto field = fields.begin() + 2; field != fields.end(); ++field) cell.entries.push_back(parse_entry(*field));
  return cell;
}

}  // namespace

Ledger::Ledger(const std::filesystem::path& path, Machine machine, Access access)
    : path_(path), machine_(std::move(machine)) {
  if (access == Access::Append && !file_.emplace(path).lock()) {
    throw std::runtime_error(fmt::format("{} is in use by another `batchlas tune`", path.string()));
  }
  std::string text = read_file(path);
  // A file that has no whole line, and is not the start of a ledger, is someone else's.
  const std::string first_line = fmt::format("{} {}\n", format_name, version);
  if (text.find('\n') != std::string::npos || first_line.starts_with(text)) text.resize(text.rfind('\n') + 1);
  parse(text);
  if (file_) file_->truncate(text.size());
  if (runtime::trim(text).empty()) preamble_ = first_line;
  preamble_ += fmt::format("run {} | {} | {}\n", now(), machine_.hardware, machine_.software);
}

std::filesystem::path Ledger::path_in(const std::filesystem::path& folder, const Device& device) {
  return folder / fmt::format("{}.ledger", device.architecture());
}

void Ledger::parse(std::string_view text) {
  Machine run;
  int number = 0;
  int statements = 0;
  try {
    for (const std::string_view line : runtime::split(text, '\n')) {
      ++number;
      if (line.empty()) continue;
      const Words fields = runtime::split(line, '|');
      if (statements++ == 0) {
        check_version(runtime::words(line));
      } else if (line.starts_with("run") && fields.size() == 3) {
        run = {std::string(fields[1]), std::string(fields[2])};
      } else {
        Cell cell = parse_cell(fields);
        cell.software = run.software;
        if (run.hardware == machine_.hardware) remember(std::move(cell));
      }
    }
  } catch (const std::invalid_argument& error) {
    reject("{}:{}: {}", path_.string(), number, error.what());
  }
}

const Ledger::Cell* Ledger::find(const std::string& op, const std::string& key) const {
  const auto found = cells_.find({op, key});
  return found == cells_.end() ? nullptr : &found->second;
}

bool Ledger::has_failure(const std::string& op) const {
  return std::ranges::any_of(cells_, [&](const auto& known) {
    return known.second.op == op && std::ranges::count(known.second.entries, 0, &select::Table::Entry::ns) > 0;
  });
}

void Ledger::append(Cell cell) {
  if (!file_) throw std::logic_error("the ledger was opened for reading");
  std::string text = std::exchange(preamble_, {});
  text += fmt::format("cell {} {} {} | {}", cell.op, cell.tier, cell.revisions.text(), cell.key);
  for (const auto& [spelling, ns] : cell.entries) {
    text += ns > 0 ? fmt::format(" | {} {:.4g}", spelling, ns) : fmt::format(" | {} failed", spelling);
  }
  file_->append(text + '\n');
  cell.software = machine_.software;
  remember(std::move(cell));
}

void Ledger::remember(Cell cell) {
  Cell& place = cells_[{cell.op, cell.key}];
  place = std::move(cell);
}

}  // namespace batchlas::tools
