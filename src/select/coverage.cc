#include "select/coverage.hh"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

#include "runtime/text.hh"
#include "select/context.hh"
#include "select/statements.hh"

namespace batchlas::select {
namespace {

constexpr std::string_view format = "batchlas-coverage";

std::string line_of(const Coverage::Row& row, uint64_t calls) {
  return fmt::format("{} {} {} {} {} {} {} {}\n", row.status, row.op, row.type, row.backend, row.flags, row.shape,
                     row.route, calls);
}

std::string list_or_dash(const std::vector<std::string>& pieces) {
  return pieces.empty() ? "-" : runtime::join(pieces, ",");
}

/// Puts a list of flags or sizes in lower case, except for the flags' letters.
std::string canonical_list(std::string_view text) {
  std::vector<std::string> pieces;
  for (const std::string_view piece : runtime::split(text, ',')) {
    const std::size_t value = piece.find('=') + 1;
    pieces.push_back(runtime::fold(piece.substr(0, value)) + canonical_value(piece.substr(value)));
  }
  return list_or_dash(pieces);
}

Coverage::Row row_of(const Operation& operation, const Key& key, Backend backend, const Candidate* chosen) {
  std::vector<std::string> flags;
  std::vector<std::string> sizes;
  for (std::size_t place = 1; place < operation.fields().size(); ++place) {
    const KeyField& field = operation.fields()[place];
    if (field.exact()) {
      flags.push_back(fmt::format("{}={}", runtime::fold(field.name), key[place].word));
    } else {
      sizes.push_back(fmt::format("{}<={}", field.name, std::bit_ceil(static_cast<uint64_t>(key[place].number))));
    }
  }
  return {.status = chosen == nullptr ? "miss" : "reached",
          .op = operation.name(),
          .type = std::string(key.front().word),
          .backend = to_string(backend),
          .flags = list_or_dash(flags),
          .shape = list_or_dash(sizes),
          .route = chosen == nullptr ? "-" : chosen->spelling};
}

/// One process's file. A new row is appended at once, so a process that is killed loses only counts; one that exits
/// writes the file again, sorted and with the totals.
class Recorder {
 public:
  explicit Recorder(const std::filesystem::path& directory) {
    std::error_code error;
    std::filesystem::create_directories(directory, error);
    // Process ids recur, so the name has the time too.
    const auto now = std::chrono::system_clock::now().time_since_epoch().count();
    path_ = std::filesystem::absolute(directory) / fmt::format("{}-{:x}.coverage", getpid(), now);
    stream_.open(path_);
    if (!(stream_ << coverage_.text() << std::flush)) {
      runtime::reject("BATCHLAS_COVERAGE_OUT is '{}': {}", directory.string(),
                      error ? error.message() : "no file can be written there");
    }
  }

  void link(Backend backend) {
    if (!linked_.insert(backend).second) return;
    for (const Operation* operation : operations()) {
      for (const Candidate& candidate : operation->candidates(backend != Backend::CPU)) {
        if (candidate.family->linked != nullptr && !candidate.family->linked(backend)) continue;
        add({"linked", operation->name(), "-", to_string(backend), "-", "-", candidate.spelling}, 0);
      }
    }
  }

  void add(const Coverage::Row& row, uint64_t calls) {
    const auto [entry, is_new] = coverage_.calls.try_emplace(row, 0);
    entry->second += calls;
    if (is_new) stream_ << line_of(row, calls) << std::flush;
  }

  void finish() const {
    const std::filesystem::path partial = path_.string() + ".partial";
    std::error_code error;
    if (std::ofstream(partial) << coverage_.text() << std::flush) std::filesystem::rename(partial, path_, error);
  }

 private:
  std::filesystem::path path_;
  std::ofstream stream_;
  Coverage coverage_;
  std::set<Backend> linked_;
};

/// Each process has its own file in each directory, so that a forked child does not write to its parent's.
struct Recorders {
  std::mutex mutex;
  std::map<std::pair<pid_t, std::string>, Recorder> all;
};

Recorders& recorders() {
  static auto& instance = *new Recorders;
  return instance;
}

void finish_recorders() {
  const std::scoped_lock lock(recorders().mutex);
  for (const auto& [owner, recorder] : recorders().all) {
    if (owner.first == getpid()) recorder.finish();
  }
}

}  // namespace

void Coverage::read(std::string_view text, std::string_view source) {
  for_each_statement(text, source, format, version, [&](std::string_view line, int /*number*/) {
    const std::string folded = runtime::fold(line);
    const auto pieces = runtime::words(folded);
    const std::vector<std::string> words(pieces.begin(), pieces.end());
    if (words.size() != 8) runtime::reject("expected a status, op, type, back end, flags, shape, route and count");
    if (words[0] != "linked" && words[0] != "reached" && words[0] != "miss") {
      runtime::reject("the status is '{}', but must be linked, reached or miss", pieces[0]);
    }
    const auto count = runtime::parse_number<uint64_t>(words[7]);
    if (!count) runtime::reject("the count is '{}', but must be a whole number", words[7]);
    calls[{words[0], words[1], words[2], words[3], canonical_list(words[4]), words[5], words[6]}] += *count;
  });
}

std::string Coverage::text() const {
  std::string text = fmt::format("{} {}\n# status op type backend flags shape route calls\n", format, version);
  for (const auto& [row, count] : calls) text += line_of(row, count);
  return text;
}

void record_coverage(const Context& context, const Operation& operation, const Key& key, const Candidate* chosen) {
  [[maybe_unused]] static const int registered = std::atexit(finish_recorders);
  const std::string& directory = context.settings().coverage_out;
  const Backend backend = context.device().backend();
  const std::scoped_lock lock(recorders().mutex);
  Recorder& recorder = recorders().all.try_emplace({getpid(), directory}, directory).first->second;
  recorder.link(backend);
  recorder.add(row_of(operation, key, backend, chosen), 1);
}

}  // namespace batchlas::select
