#include "select/kernel_trace.hh"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <fstream>
#include <map>
#include <mutex>
#include <system_error>

#include "runtime/queue_state.hh"
#include "runtime/text.hh"

namespace batchlas::select {

class KernelTrace::File {
 public:
  /// One for each path and process. A forked child puts its process id after a path that its parent has opened.
  static File& open(const std::string& setting) {
    static auto& files = *new std::map<std::string, File>;
    const std::scoped_lock lock(mutex_);
    std::string path = setting.empty() ? fmt::format("batchlas-trace-{}.json", getpid()) : setting;
    if (const auto found = files.find(path); found != files.end() && found->second.process_ != getpid()) {
      path += fmt::format(".{}", getpid());
    }
    return files.try_emplace(path, path).first->second;
  }

  explicit File(const std::string& path) : path_(path), stream_(path) {
    if (!(stream_ << opening << closing << std::flush)) {
      runtime::reject("BATCHLAS_KERNEL_TRACE_PATH: {} cannot be written: {}", path,
                      std::generic_category().message(errno));
    }
  }

  void append(const std::string& events) {
    const std::scoped_lock lock(mutex_);
    stream_.seekp(-static_cast<std::streamoff>(closing.size()), std::ios::end);
    stream_ << (std::exchange(empty_, false) ? "\n" : ",\n") << events << closing << std::flush;
    if (!stream_) runtime::warn_once(fmt::format("the kernel trace {} could not be written in full", path_));
  }

 private:
  static constexpr std::string_view opening = R"({"displayTimeUnit": "ns", "traceEvents": [)";
  static constexpr std::string_view closing = "\n]}\n";
  static inline std::mutex mutex_;

  std::string path_;
  std::ofstream stream_;
  pid_t process_ = getpid();
  bool empty_ = true;
};

KernelTrace::KernelTrace(const Queue& queue, const std::string& path) : queue_(queue), file_(File::open(path)) {}

void KernelTrace::begin(const char* name, const char* category, std::string call) {
  spans_.push_back({name, category, std::move(call), queue_.state().driver->record(true)});
}

void KernelTrace::end() {
  const auto innermost = std::find_if(spans_.rbegin(), spans_.rend(), [](const Span& span) { return !span.stop; });
  innermost->stop = queue_.state().driver->record(true);
}

// A device's markers give only differences of times, so times are counted back from the host's clock at the end of the
// call. An event holds no text from the user, so nothing needs escaping for JSON.
void KernelTrace::write() const {
  if (spans_.empty()) return;
  const auto offset = [&](const auto& marker) { return 1e6 * marker->seconds_since(*spans_.front().start); };
  double length = 0;
  for (const Span& span : spans_) length = std::max(length, offset(span.stop));
  const std::chrono::duration<double, std::micro> now = std::chrono::steady_clock::now().time_since_epoch();
  std::vector<std::string> events;
  for (const Span& span : spans_) {
    const double start = offset(span.start);
    events.push_back(fmt::format(R"({{"name": "{}", "cat": "{}", "ph": "X", "ts": {:.3f}, "dur": {:.3f}, "pid": {}, )"
                                 R"("tid": {}, "args": {{"device": "{}:{}", "call": "{}"}}}})",
                                 span.name, span.category, now.count() - length + start, offset(span.stop) - start,
                                 getpid(), gettid(), to_string(queue_.backend()), queue_.device().index(), span.call));
  }
  file_.append(runtime::join(events, ",\n"));
}

}  // namespace batchlas::select
