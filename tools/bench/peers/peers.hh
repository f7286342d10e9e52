// Other libraries' routines, called as directly as they allow, for the benchmark to compare with.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "cases/case.hh"

namespace batchlas::tools {

/// The ladder's targets name the routines that they are measured against. A drawn call meets all there are.
enum class Field : uint8_t { Ladder, Whole };

struct Peer {
  using Run = std::function<void()>;

  std::string name;
  /// Does all that can be done beforehand, and returns the work to time. That leaves its results where the op would.
  std::function<Run(const Queue&, const cases::Problem&, const cases::Operands&)> prepare;
  /// A slow routine is timed on no more items than this, which still fill the device.
  int64_t largest_batch = std::numeric_limits<int64_t>::max();
  bool approximate = false;     ///< It is timed even if its residual is too large, but finite.
  Field field = Field::Ladder;  ///< The least that it is part of.
};

/// A file of peers defines one at namespace scope.
struct PeerLibrary {
  using Describe = std::string();
  using Offer = std::vector<Peer>(const cases::Problem&);

  PeerLibrary(Backend backend, Describe* describe, Offer* offer) noexcept;

  Backend backend;
  Describe* describe;  ///< Its name and version; empty if it is not installed.
  Offer* offer;
};

/// The routines that compute exactly this call.
std::vector<Peer> peers_for(const Device& device, const cases::Problem& problem, Field field = Field::Ladder);
/// The names and versions of the installed libraries, or "none".
std::string describe_peers(Backend backend);

/// For the CPU: the `largest_batch` of a loop over a routine for one matrix.
int64_t loop_batch(const cases::Problem& problem);
/// For the CPU: calls `work(thread, first, count)` on each of the library's threads, with an even share of the batch.
void on_each_thread(int64_t batch, const std::function<void(int thread, int64_t first, int64_t count)>& work);

}  // namespace batchlas::tools
