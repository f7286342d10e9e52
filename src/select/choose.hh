// The choice of a candidate for one call, and a way to watch it being made.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "select/context.hh"
#include "select/ranking.hh"

namespace batchlas::select {

/// Chooses among the candidates that the pin allows: the first that can run in the nearest table row, or else the first
/// family that can run in the op's own list. Such a family takes its knobs from the nearest row that names it. Throws
/// std::invalid_argument for a bad pin, and NoRouteError if nothing can run.
const Candidate& choose(const Context& context, const Operation& operation, const void* call);

/// The route that this call is pinned to; empty for none. A pin binds only the outermost call of its op.
std::string_view pin_of(const Context& context, const Operation& operation);

/// The inputs and the result of one choice, for traces and for `batchlas explain`.
struct Decision {
  struct Verdict {
    const Candidate* candidate;
    Refusal refusal;
  };

  const Operation* operation = nullptr;
  Key key{};
  std::string device{};   ///< As tables name it, such as "sm_90".
  std::size_t depth = 0;  ///< 0 for the outermost call.
  bool dry = false;       ///< Whether it was made during a dry walk.
  std::string pin{};
  std::string table{};                ///< Where the table is from; empty if there is none.
  std::string row{};                  ///< As it stands in the table.
  std::string knob_row{};             ///< The row that gave the knobs, if `row` has no entry that can run.
  std::vector<Verdict> verdicts{};    ///< Every candidate, in the order of preference.
  const Candidate* chosen = nullptr;  ///< Null if the call is about to throw.

  /// The best candidate that could run, other than the chosen one; or null.
  const Candidate* runner_up() const;
};

/// While it exists, its callback receives every decision made on its thread. Of nested observers, only the innermost
/// is called.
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
