#include "select/table.hh"

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/text.hh"
#include "select/statements.hh"

namespace batchlas::select {
namespace {

using runtime::fold;
using runtime::parse_number;
using runtime::reject;
using Words = std::vector<std::string_view>;

std::string value_after(std::string_view keyword, const Words& words) {
  if (words.size() != 2 || fold(words[0]) != keyword) reject("expected '{}' and one value", keyword);
  return fold(words[1]);
}

KeyField parse_field(std::string_view word) {
  const Words parts = runtime::split(word, ':');
  if (parts.size() == 2 && fold(parts[1]) == "exact") return exact_key(std::string(parts[0]));
  if ((parts.size() == 2 || parts.size() == 3) && fold(parts[1]) == "log") {
    const double weight = parts.size() == 3 ? parse_number<double>(parts[2]).value_or(0) : 1;
    if (weight > 0 && weight <= 1e6) return log_key(std::string(parts[0]), weight);
  }
  reject("the key '{}' is not NAME:exact, NAME:log or NAME:log:WEIGHT with a positive weight up to 1e6", word);
}

std::vector<KeyField> parse_fields(const Words& words) {
  if (words.size() < 2 || fold(words[0]) != "keys") reject("expected 'keys' and the keys");
  std::vector<KeyField> fields;
  for (auto word = words.begin() + 1; word != words.end(); ++word) {
    KeyField field = parse_field(*word);
    if (find_field(fields, field.name) != nullptr) reject("the key '{}' stands twice", field.name);
    fields.push_back(std::move(field));
  }
  return fields;
}

/// Removes the spaces around the colons and equals signs of a spelling.
std::string closed_up(std::string_view text) {
  std::string closed;
  for (const std::string_view word : runtime::words(text)) {
    const auto is_joint = [](char letter) { return letter == ':' || letter == '='; };
    if (!closed.empty() && !is_joint(closed.back()) && !is_joint(word.front())) closed += ' ';
    closed += word;
  }
  return closed;
}

Table::Entry parse_entry(std::string_view cell) {
  const Words words = runtime::words(cell);
  const double ns = words.size() >= 2 ? parse_number<double>(words.back()).value_or(0) : 0;
  if (!(ns >= 1e-300 && ns <= 1e300)) reject("'{}' is not a route and its positive time", cell);
  if (words.size() == 2) return {fold(words.front()), ns};
  return {fold(closed_up(cell.substr(0, cell.size() - words.back().size()))), ns};
}

/// A thinned row may leave out its first values where they are those of the thinned row `above`.
Table::Row parse_row(std::string_view line, const std::vector<KeyField>& fields, int number, const Table::Row* above) {
  const Words cells = runtime::split(line, '|');
  Words key = runtime::words(cells[0]);
  if (above != nullptr && !key.empty() && key.size() < fields.size())
    key.insert(key.begin(), above->key.begin(), above->key.end() - std::ssize(key));
  if (key.size() != fields.size())
    reject("the row has {} key values, but there are {} keys", key.size(), fields.size());
  if (cells.size() < 2) reject("the row has no route");
  for (std::size_t field = 1; field < key.size(); ++field) {
    if (key[field] == "=") key[field] = key[field - 1];
  }
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (!fields[field].exact() && !Range::parse(key[field])) {
      reject("{} is '{}', but must be a whole number, or a range such as 33-64 or 65+", fields[field].name, key[field]);
    }
  }
  Table::Row row{.key = {}, .entries = {}, .line = number};
  row.key.reserve(key.size());
  row.entries.reserve(cells.size() - 1);
  std::ranges::transform(key, std::back_inserter(row.key), canonical_value);
  std::transform(cells.begin() + 1, cells.end(), std::back_inserter(row.entries), parse_entry);
  return row;
}

/// Four significant digits, as in "12.35" or "1.235e4".
std::string time_text(double ns) {
  std::string text = fmt::format("{:.4g}", ns);
  if (const auto sign = text.find("+0"); sign != std::string::npos) text.erase(sign, 2);
  return text;
}

std::string row_text(const Table::Row& row, std::string_view bar, const Table::Row* above = nullptr) {
  const auto first =
      above == nullptr ? row.key.begin() : std::mismatch(row.key.begin(), row.key.end() - 1, above->key.begin()).first;
  std::string text = *first;
  for (auto value = first + 1; value != row.key.end(); ++value)
    text += " " + (above != nullptr && value->size() > 1 && *value == value[-1] ? "=" : *value);
  for (const Table::Entry& entry : row.entries)
    text += fmt::format("{}{} {}", bar, entry.spelling, time_text(entry.ns));
  return text;
}

}  // namespace

std::optional<Range> Range::parse(std::string_view word) {
  const bool endless = word.ends_with('+');
  if (endless) word.remove_suffix(1);
  const auto dash = endless ? std::string_view::npos : word.find('-');
  const auto low = parse_number<int64_t>(word.substr(0, dash));
  const auto high = dash == std::string_view::npos ? low : parse_number<int64_t>(word.substr(dash + 1));
  if (!low || !high || *low < 0 || *high < *low) return std::nullopt;
  return Range{*low, endless ? INT64_MAX : *high};
}

std::string Range::text() const {
  if (low == high) return std::to_string(low);
  return high == INT64_MAX ? fmt::format("{}+", low) : fmt::format("{}-{}", low, high);
}

Table Table::parse(std::string_view text, std::string_view source) {
  Table table;
  bool thinned = false;
  const int last = for_each_statement(text, source, "batchlas-table", version, [&](std::string_view line, int number) {
    if (table.op.empty()) {
      table.op = value_after("op", runtime::words(line));
      table.op_line = number;
    } else if (table.device.empty()) {
      table.device = value_after("device", runtime::words(line));
    } else if (table.fields.empty()) {
      table.fields = parse_fields(runtime::words(closed_up(line)));
      table.keys_line = number;
    } else if (line.find('|') == std::string_view::npos && fold(line) == "thinned") {
      thinned = true;
    } else {
      const Row* const above = !table.rows.empty() && table.rows.back().thinned ? &table.rows.back() : nullptr;
      table.rows.emplace_back(parse_row(line, table.fields, number, above)).thinned = thinned;
    }
  });
  if (table.fields.empty()) reject("{}:{}: the table ends before its 'keys' line", source, last);
  return table;
}

std::string Table::text() const {
  std::string text = fmt::format("batchlas-table {}\nop {}\ndevice {}\nkeys", version, op, device);
  for (const KeyField& field : fields) {
    text += fmt::format(" {}:{}", field.name, field.exact() ? "exact" : "log");
    if (!field.exact() && field.weight != 1) text += fmt::format(":{}", field.weight);
  }
  const Row* above = nullptr;
  for (const Row& row : rows) {
    if (row.thinned && above == nullptr) text += "\nthinned";
    text.append("\n").append(row_text(row, row.thinned ? "|" : " | ", above));
    if (row.thinned) above = &row;
  }
  return text + '\n';
}

std::string to_string(const Table::Row& row) { return row_text(row, " | "); }

}  // namespace batchlas::select
