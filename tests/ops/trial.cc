#include "ops/trial.hh"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "batchlas/errors.hh"
#include "batchlas/settings.hh"
#include "batchlas/verify.hh"
#include "ops/words.hh"
#include "select/choose.hh"

namespace batchlas::test {
namespace {

using cases::OnFailure;
using cases::Operand;
using cases::Operands;
using cases::Part;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// Notes whether every route that is chosen during its life is native.
struct NativeWatch {
  bool native = true;
  select::Observer observer{
      [this](const select::Decision& decision) { native &= decision.chosen != nullptr && is_native(decision.chosen); }};
};

double workspace_limit(const cases::Problem& problem, Route route, bool native) {
  if (route->family->is_kernel()) return 0;
  if (!native || Operands(problem)["offsets"].given()) return INFINITY;
  double bytes = 0;
  for (const Operand& operand : Operands(problem)) bytes += 1.0 * operand.rows * operand.cols * size_of(operand.dtype);
  return 6 * bytes * problem.batch + mebibyte;
}

}  // namespace

std::string excess_workspace(Queue& queue, const cases::Problem& problem, const Operands& operands, Route route) {
  NativeWatch watch;
  const ScopedPin pin(problem.op().name, route->spelling);
  const auto bytes = static_cast<double>(problem.op().bind(problem, operands).buffer_size(queue));
  const double limit = workspace_limit(problem, route, watch.native);
  return bytes <= limit ? "" : fmt::format("it asks for {} bytes of workspace, and may have {}", bytes, limit);
}

std::vector<Route> accepting_routes(Queue& queue, const cases::Problem& problem, const Operands& operands) {
  std::vector<Route> routes;
  for (const auto& candidate : select::find_operation(problem.op().name).candidates(queue.device().is_gpu())) {
    routes.push_back(&candidate);
  }
  // Without a pin, a call with a shared operand turns into other calls.
  const ScopedPin pin(problem.op().name, "native");
  // A call with nothing to write makes no decision, and every route takes it.
  const select::Observer observer([&](const select::Decision& decision) {
    for (const auto& [candidate, refusal] : decision.verdicts) {
      if (decision.depth == 0 && refusal != nullptr) std::erase(routes, candidate);
    }
  });
  try {
    problem.op().bind(problem, operands).buffer_size(queue);
  } catch (const NoRouteError&) {
    return {};
  }
  return routes;
}

std::vector<Route> Trial::routes() {
  std::vector<Route> routes = accepting_routes(rig_.queue, problem_, on_device_);
  if (problem_.batch > most_looped_items) std::erase_if(routes, is_loop);
  return routes;
}

std::string Trial::describe() const {
  return fmt::format("{} layout={}{}{}{}", problem_.describe(), to_string(arrangement_.layout),
                     arrangement_.nan_poison ? ",nan-poison" : "", arrangement_.without_info ? ",without-info" : "",
                     arrangement_.out_in_place ? ",out-in-place" : "");
}

Outcome Trial::run(Route route, const Launcher& launcher) {
  Outcome outcome;
  bool native = true;
  try {
    if (route != nullptr) outcome.failure = excess_workspace(rig_.queue, problem_, on_device_, route);
    NativeWatch watch;
    if (outcome.failure.empty()) outcome.failure = launch(route, launcher);
    native = watch.native;
  } catch (const std::exception& error) {
    outcome.failure = fmt::format("it threw: {}", error.what());
  }
  if (outcome.failure.empty()) outcome = judge(native);
  if (!outcome.failure.empty()) {
    outcome.failure = fmt::format("{} route={} on {}: {}", describe(), route == nullptr ? "auto" : route->spelling,
                                  rig_.queue.device().name(), outcome.failure);
  }
  return outcome;
}

std::string Trial::launch(Route route, const Launcher& launcher) {
  Queue& queue = rig_.queue;
  const ScopedPin pin(problem_.op().name, route == nullptr ? "auto" : route->spelling);
  const cases::BoundCall call = problem_.op().bind(problem_, on_device_);
  const std::size_t bytes = route == nullptr ? 0 : call.buffer_size(queue);

  // The workspace starts at an odd address, is poisoned, and has a guard behind it.
  std::vector<uint8_t> guard(bytes == 0 ? 0 : 1024, poison_ & 0xff);
  const std::vector<uint8_t> poison(std::min(bytes, 64 * mebibyte), poison_ & 0xff);
  std::byte* const scratch = bytes == 0 ? nullptr : rig_.workspace(1 + bytes + guard.size()) + 1;
  queue.copy_bytes(scratch, poison.data(), poison.size());
  queue.copy_bytes(scratch + bytes, guard.data(), guard.size());
  upload();

  const auto submit = [&] { call.run(queue, route == nullptr ? Workspace() : Span<std::byte>(scratch, bytes)); };
  launcher ? launcher(submit) : submit();
  queue.copy_bytes(guard.data(), scratch + bytes, guard.size());
  download();
  return std::ranges::count(guard, poison_ & 0xff) == std::ssize(guard) ? "" : "it wrote beyond its workspace";
}

std::string Trial::expect_rejection(const std::function<void()>& call) {
  upload();
  try {
    call();
  } catch (const std::invalid_argument& error) {
    download();
    const bool named = std::string_view(error.what()).starts_with(problem_.op().name + ": ");
    return named ? stray_write(before_) : fmt::format("the message does not name the op: {}", error.what());
  }
  return "it did not throw";
}

Outcome Trial::judge(bool native) {
  std::vector<uint64_t> first(items_.size());
  for (int64_t item = 0; item < problem_.batch; ++item) {
    const std::size_t index = source_of(item);
    const Item& source = items_[index];
    const uint64_t bits = accept_results(item);
    if (bits == first[index]) continue;
    std::string fault = passed_.contains({index, bits}) ? "" : judge_item(item, source);
    if (fault.empty() && native && source.accurate && first[index] != 0) {
      fault = fmt::format("has other bits than item {}, which has the same input", index);
    }
    if (!fault.empty()) return {fmt::format("item {} ({}) {}", item, source.label, fault)};
    passed_.emplace(index, bits);
    if (source.accurate) first[index] = bits;
  }
  return {stray_write(expected_), native ? first : std::vector<uint64_t>(first.size())};
}

/// Copies what an item may write into `expected_`, and returns a hash of it that is not 0.
uint64_t Trial::accept_results(int64_t item) {
  uint64_t hash = 0;
  const uint32_t* const found = after_.data();
  uint32_t* const expected = expected_.data();
  for (const Operand& operand : results_) {
    for_each_word(operand.matrix, item, operand.writes, [&](const uint32_t& word, int64_t /*place*/) {
      expected[&word - found] = word;
      hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 31);
    });
  }
  return hash | 1;
}

std::string Trial::judge_item(int64_t item, const Item& source) {
  const Operands before = inputs_.item(item);
  const Operands after = results_.item(item);
  const Span<int32_t> reported = after.integers("info");
  const int32_t info = reported.empty() ? std::clamp(0, source.least_info, source.most_info) : *reported.data();
  if (info > 0 && source.may_stall) return "";
  if (info < source.least_info || info > source.most_info) {
    return fmt::format("has info {}, not {}{}", info, source.least_info,
                       source.most_info == source.least_info ? "" : fmt::format(" to {}", source.most_info));
  }
  // The pivots of an indefinite factorisation have a form of their own, which its residual checks.
  const bool passed_over = operand_a(problem_).structure == cases::Structure::Factors || problem_.has("bounded");
  const Span<int32_t> pivots = passed_over ? Span<int32_t>() : after.integers("pivots");
  for (int64_t k = 0; k < std::ssize(pivots); ++k) {
    const int32_t pivot = pivots.data()[k] + 1 - cases::first_row(problem_);
    if (pivot <= k || pivot > after["A"].rows) return fmt::format("has the pivot {} at step {}", pivot, k + 1);
  }
  if (source.accurate) {
    cases::Problem single = problem_;
    single.batch = 1;
    const double ratio = problem_.op().residuals(single, before, after).front();
    if (!verify::passes(ratio)) return fmt::format("has the ratio {:.3g}", ratio);
    worst_ratio_ = std::max(worst_ratio_, ratio);
    const auto broken_promise = problem_.op().broken_promise;
    const char* promise = info == 0 && broken_promise != nullptr ? broken_promise(single, after, 0) : nullptr;
    if (promise != nullptr) return fmt::format("is accurate, but {}", promise);
  }
  return info == 0 ? "" : judge_failed_item(item);
}

std::string Trial::judge_failed_item(int64_t item) const {
  for (const Operand& operand : results_) {
    if (operand.writes == Part::None || operand.on_failure == OnFailure::Unspecified) continue;
    const AnyMatrix before = inputs_[operand.name];
    for (int64_t j = 0; j < operand.matrix.cols_of(item); ++j) {
      for (int64_t i = 0; i < operand.matrix.rows_of(item); ++i) {
        if ((operand.writes == Part::Lower && i < j) || (operand.writes == Part::Upper && i > j)) continue;
        const Entry found = verify::load(operand.matrix, i, j, item);
        const bool keeps = operand.on_failure == OnFailure::Kept;
        if (keeps ? found == verify::load(before, i, j, item) : std::isnan(found.real())) continue;
        return fmt::format("failed, but {}({}, {}) is not {}", operand.name, i, j, keeps ? "kept" : "NaN");
      }
    }
  }
  return "";
}

std::string Trial::stray_write(const std::vector<uint32_t>& expected) const {
  if (after_ == expected) return "";
  const uint32_t* const stray = &*std::ranges::mismatch(after_, expected).in1;
  const Operand* nearest = &*results_.begin();
  for (const Operand& operand : results_) {
    if (word_at(operand.matrix) <= stray) nearest = &operand;
    for (int64_t item = 0; item < problem_.batch; ++item) {
      int64_t element = -1;
      for_each_word(operand.matrix, item, Part::All, [&](const uint32_t& word, int64_t place) {
        if (&word == stray) element = place / words_of(operand.dtype);
      });
      if (element < 0) continue;
      return fmt::format("item {} has a changed {}({}, {}), which must be left alone", item, operand.name,
                         element % operand.rows, element / operand.rows);
    }
  }
  return fmt::format("it changed padding, {} elements from the first of {}",
                     (stray - word_at(nearest->matrix)) / words_of(nearest->dtype), nearest->name);
}

}  // namespace batchlas::test
