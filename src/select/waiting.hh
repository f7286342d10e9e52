// How a driver skips work that no item needs.
#pragma once

#include "select/context.hh"

namespace batchlas::select {

/// While one lives, this thread's caller waits for the device after its call. A driver may then wait too.
class CallerWaits {
 public:
  explicit CallerWaits(bool waits = true);
  CallerWaits(const CallerWaits&) = delete;
  CallerWaits& operator=(const CallerWaits&) = delete;
  ~CallerWaits();

 private:
  bool before_;
};

/// Whether a driver may read what the device has computed: on a CPU, and on a GPU whose caller waits.
bool may_read_results(const Context& context);

/// False only if all of these words on the device are known to be 0. The sizing walk gets true.
bool may_be_marked(const Context& context, const int32_t* marks, int64_t count);

}  // namespace batchlas::select
