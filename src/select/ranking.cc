#include "select/ranking.hh"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "runtime/text.hh"
#include "select/statements.hh"

namespace batchlas::select {
namespace {

/// Rejects a misspelt value of an exact field. It would match no call, so its row would silently never be used.
void check_value(std::string_view field, std::string_view value) {
  const auto is_type = [&](DType type) { return value == to_string(type); };
  if (std::ranges::any_of(std::array{DType::F32, DType::F64, DType::C64, DType::C128, DType::I32}, is_type)) return;
  if (field == "type") runtime::reject("type is '{}', but must be f32, f64, c64 or c128", value);
  if (value.size() != 1 || value[0] < 'A' || value[0] > 'Z') {
    runtime::reject("{} is '{}', but must be one letter", field, value);
  }
}

/// Where a table is: in the library, or else in the file `name`.
struct Source {
  std::string name;
  const EmbeddedTable* embedded = nullptr;

  std::string read() const { return embedded != nullptr ? std::string(embedded->text) : read_text(name); }
};

/// The op's tables for GPUs or for CPUs, by device.
std::map<std::string, Source> sources_of(const std::string& op, bool gpu, const std::string& directory) {
  std::map<std::string, Source> sources;
  const auto offer = [&](std::string_view file, Source source) {
    const std::string folded = runtime::fold(file);
    const auto parts = runtime::split(folded, '.');
    if (parts.size() == 3 && parts[0] == op && parts[2] == "txt" && parts[1].starts_with("cpu_") != gpu) {
      sources[std::string(parts[1])] = std::move(source);
    }
  };
  for (const EmbeddedTable& table : embedded_tables()) {
    if (table.file.starts_with(op)) offer(table.file, {fmt::format("built-in {}", table.file), &table});
  }
  if (directory.empty()) return sources;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    offer(entry.path().filename().string(), {entry.path().string()});
  }
  if (error) runtime::reject("BATCHLAS_TUNED_DIR is '{}': {}", directory, error.message());
  return sources;
}

/// For borrowing a table. Two devices with the same prefix ("sm_", "cpu_avx") are as far apart as their numbers, and
/// devices with different prefixes are further apart than any such pair.
double distance(std::string_view a, std::string_view b) {
  const auto prefix = [](std::string_view name) { return name.substr(0, name.find_first_of("0123456789")); };
  const auto number = [&](std::string_view name) {
    return runtime::parse_number<int>(name.substr(prefix(name).size())).value_or(0);
  };
  if (a == b) return -1;
  return std::abs(static_cast<double>(number(a)) - number(b)) + (prefix(a) == prefix(b) ? 0 : 1e10);
}

}  // namespace

void warn_of_unknown_route(const Operation& operation, bool gpu, std::string_view spelling, std::string_view source) {
  const std::string_view family = runtime::split(spelling, ':').front();
  runtime::warn_once(fmt::format("{}: {} has no route '{}' on {}, so its entries are skipped", source, operation.name(),
                                 operation.named_by(family, gpu).empty() ? family : spelling,
                                 gpu ? "a GPU" : "the CPU"));
}

Ranking::Ranking(const Operation& operation, bool gpu, Table table, std::string source)
    : table_(std::move(table)), source_(std::move(source)) {
  if (table_.op != operation.name())
    runtime::reject("{}:{}: the table is for {}, not {}", source_, table_.op_line, table_.op, operation.name());
  const auto& fields = operation.fields();
  for (std::size_t column = 0; column < table_.fields.size(); ++column) {
    const KeyField& field = table_.fields[column];
    const KeyField* own = find_field(fields, field.name);
    if (own == nullptr || own->exact() != field.exact()) {
      runtime::reject("{}:{}: '{}' is no {} key of {}", source_, table_.keys_line, field.name,
                      field.exact() ? "exact" : "log", operation.name());
    }
    (field.exact() ? exact_ : logarithmic_).push_back({column, static_cast<std::size_t>(own - fields.data())});
    if (own->name == "batch") metric_.batch_column = metric_.weights.size();
    if (!field.exact()) metric_.weights.push_back(static_cast<float>(field.weight));
  }
  Named named;
  for (const Table::Row& row : table_.rows) {
    try {
      add(operation, gpu, row, named);
    } catch (const std::invalid_argument& error) {
      runtime::reject("{}:{}: {}", source_, row.line, error.what());
    }
  }
}

void Ranking::add(const Operation& operation, bool gpu, const Table::Row& text, Named& named) {
  Row row{&text};
  for (const Table::Entry& entry : text.entries) {
    const auto [known, is_new] = named.try_emplace(entry.spelling);
    if (is_new) {
      known->second = operation.named_by(entry.spelling, gpu);
      if (known->second.empty()) warn_of_unknown_route(operation, gpu, entry.spelling, source_);
    }
    std::ranges::copy(known->second, std::back_inserter(row.candidates));
  }
  row.box.thinned = text.thinned;
  for (std::size_t column = 0; column < logarithmic_.size(); ++column) {
    const Range range = Range::parse(text.key[logarithmic_[column].in_table]).value_or(Range());
    row.box.low.at(column) = logarithm(range.low);
    row.box.high.at(column) = logarithm(range.high);
  }
  std::vector<std::string_view> words;
  words.reserve(exact_.size());
  for (const Column& column : exact_) {
    check_value(operation.fields()[column.in_key].name, words.emplace_back(text.key[column.in_table]));
  }
  auto group = std::ranges::find(groups_, words, &Group::words);
  if (group == groups_.end()) group = groups_.insert(group, {std::move(words), {}});
  group->rows.push_back(std::move(row));
}

std::size_t Ranking::shared_prefix(const Group& group, const Key& key) const {
  std::size_t length = 0;
  while (length < exact_.size() && group.words[length] == key[exact_[length].in_key].word) ++length;
  return length;
}

Position Ranking::position_of(const Key& key) const {
  Position position{};
  std::ranges::transform(logarithmic_, position.begin(),
                         [&](const Column& column) { return logarithm(key[column.in_key].number); });
  return position;
}

const Ranking::Row* Ranking::nearest_naming(std::span<const Candidate* const> wanted, const Key& key,
                                            bool ignore_batch) const {
  const Position call = position_of(key);
  const auto qualifies = [&](const Row& row) {
    return wanted.empty() || std::ranges::find_first_of(row.candidates, wanted) != row.candidates.end();
  };
  const Row* best = nullptr;
  float least = 0;
  for (std::size_t dropped = 0; best == nullptr && dropped <= exact_.size(); ++dropped) {
    for (const Group& group : groups_) {
      if (shared_prefix(group, key) + dropped != exact_.size()) continue;
      for (const Row& row : group.rows) {
        const float gap = metric_.distance(row.box, call, ignore_batch);
        if ((best == nullptr || gap < least) && qualifies(row)) std::tie(best, least) = std::pair(&row, gap);
      }
    }
  }
  return best;
}

std::unique_ptr<Ranking> load_ranking(const Operation& operation, bool gpu, const std::string& device,
                                      const std::string& directory) {
  const auto sources = sources_of(operation.name(), gpu, directory);
  if (sources.empty()) return nullptr;
  const auto& [lender, source] =
      *std::ranges::min_element(sources, {}, [&](const auto& entry) { return distance(entry.first, device); });
  if (lender != device && gpu) {
    runtime::warn_once(fmt::format("there is no tuned table for {}, so those of {} are used; `batchlas tune` makes one",
                                   device, lender));
  }
  return std::make_unique<Ranking>(operation, gpu, Table::parse(source.read(), source.name), source.name);
}

}  // namespace batchlas::select
