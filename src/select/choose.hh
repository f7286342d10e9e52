// The choice of a candidate for one call, and a way to watch it being made.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "select/context.hh"
#include "select/ranking.hh"

namespace batchlas::select {

/// The first candidate that can run, in the order of the nearest table row and then of the last resort, among those
/// that the pin allows. A family of the last resort takes its knobs from the nearest row that names it. Throws
/// std::invalid_argument for a bad pin, and NoRouteError.
const Candidate& choose(const Context& context, const Operation& operation, const void* call);

/// All that went into one choice.
struct Decision {
  struct Verdict {
    const Candidate* candidate;
    Refusal refusal;
  };

  const Operation* operation = nullptr;
  Key key{};
  std::string device{};   ///< As in tables.
  std::size_t depth = 0;  ///< 0 for the outermost call.
  bool dry = false;       ///< Made while sizing.
  std::string pin{};
  std::string table{};                ///< Where the table is from; empty if there is none.
  std::string row{};                  ///< As it stands in the table.
  std::string knob_row{};             ///< The row that gave the knobs, if `row` has no entry that can run.
  std::vector<Verdict> verdicts{};    ///< Every candidate, in the order of preference.
  const Candidate* chosen = nullptr;  ///< Null if the call is about to throw.

  /// The best candidate that could run, other than the chosen one; or null.
  const Candidate* runner_up() const;
};

/// Is shown every decision made on its thread while it lives. Observers nest, and only the newest sees.
class Observer {
 public:
  explicit Observer(std::function<void(const Decision&)> callback);
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

  void operator()(const Decision& decision) const { callback_(decision); }

 private:
  std::function<void(const Decision&)> callback_;
  const Observer* older_;
};

}  // namespace batchlas::select
