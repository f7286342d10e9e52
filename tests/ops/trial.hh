// One call of an op in poisoned memory, and the judgement of every word that it leaves there.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "batchlas/buffer.hh"
#include "ops/items.hh"
#include "ops/layout.hh"
#include "select/operation.hh"

namespace batchlas::test {

using Route = const select::Candidate*;

inline bool is_native(Route route) { return route->family->kind != select::FamilyKind::Vendor; }
inline bool is_loop(Route route) { return route->family->name == "vendor_loop"; }

/// A vendor's loop takes up to a millisecond for each item, however small, so tests give it no more items than this.
inline constexpr int64_t most_looped_items = 64;

/// The routes that take a call, found without running it.
std::vector<Route> accepting_routes(Queue& queue, const cases::Problem& problem, const cases::Operands& operands);

/// Says so if a route asks for more workspace than it may, and is empty otherwise. It runs nothing.
std::string excess_workspace(Queue& queue, const cases::Problem& problem, const cases::Operands& operands, Route route);

/// A queue, and device memory that its trials take turns with.
class Rig {
 public:
  explicit Rig(const Queue& queue) : queue(queue) {}

  std::byte* operands(std::size_t bytes) { return grown(operands_, bytes); }
  std::byte* workspace(std::size_t bytes) { return grown(workspace_, bytes); }

  Queue queue;

 private:
  struct Block {
    Allocation memory;
    std::size_t bytes = 0;
  };

  std::byte* grown(Block& block, std::size_t bytes);

  Block operands_;
  Block workspace_;
};

struct Arrangement {
  Layout layout = Layout::Packed;
  bool nan_poison = false;  ///< What must not be read holds NaN instead of huge finite numbers.
  bool without_info = false;
  bool out_in_place = false;  ///< "out" is the very operand that it stands in for.
  bool tight = false;         ///< Each operand fills an allocation, so that a memory checker sees stray reads.
};

struct Outcome {
  std::string failure{};  ///< Empty if the call kept every contract.
  /// A hash of the results of each distinct item; 0 for one that is not meant to be accurate, or that a vendor had.
  std::vector<uint64_t> bits{};
};

/// The batch repeats the distinct `items` in no regular order, but the last of them is its last item alone. Every
/// distinct result is judged, and on a native route all copies of an item must have the same bits.
class Trial {
 public:
  /// Is given the op's call to make.
  using Launcher = std::function<void(const std::function<void()>&)>;

  Trial(Rig& rig, const cases::Problem& problem, Items items, const Arrangement& arrangement = {});

  /// As in "potrf type=f32 n=8 batch=19 uplo=U layout=padded".
  std::string describe() const;
  const cases::Problem& problem() const { return problem_; }
  const Items& items() const { return items_; }
  /// Those that take the call, and are quick enough on its batch.
  std::vector<Route> routes();

  /// Pins `route` and gives it exactly the workspace that it asks for. A null route is chosen freely, and uses the
  /// arena.
  Outcome run(Route route, const Launcher& launcher = {});
  /// Makes a call that must throw std::invalid_argument and write nothing. Returns what went wrong, if anything.
  std::string expect_rejection(const std::function<void()>& call);

  /// The largest test ratio that passed, in any run so far.
  double worst_ratio() const { return worst_ratio_; }
  const cases::Operands& on_device() const { return on_device_; }
  /// On the host, after a run. The first items of the batch are the distinct ones, but for the last.
  const cases::Operands& results() const { return results_; }
  /// Which of the distinct items this one of the batch is.
  std::size_t source_of(int64_t item) const;

 private:
  /// Words of the image, and where they lie on the device.
  struct Piece {
    int64_t first;
    int64_t words;
    std::byte* device;
  };

  void arrange();
  void place_on_device(const std::vector<Piece>& regions);
  void attach_sizes();
  void derive_inputs(Item& item) const;
  void write_inputs();
  void upload();
  void download();

  std::string launch(Route route, const Launcher& launcher);
  Outcome judge(bool native);
  uint64_t accept_results(int64_t item);
  std::string judge_item(int64_t item, const Item& source);
  std::string judge_failed_item(int64_t item) const;
  std::string stray_write(const std::vector<uint32_t>& expected) const;

  Rig& rig_;
  cases::Problem problem_;
  Items items_;
  Arrangement arrangement_;
  uint32_t poison_;
  double worst_ratio_ = 0;
  std::vector<uint32_t> before_;  ///< An image of all operands, with guards between them.
  std::vector<uint32_t> after_;
  std::vector<uint32_t> expected_;  ///< `before_`, with the results of `after_`.
  cases::Operands inputs_;          ///< In `before_`.
  cases::Operands results_;         ///< In `after_`.
  cases::Operands on_device_;
  std::vector<int32_t> sizes_;  ///< Of a ragged batch.
  Buffer<int32_t> sizes_on_device_;
  std::vector<Piece> pieces_;
  std::vector<Allocation> allocations_;
  std::set<std::pair<std::size_t, uint64_t>>
      passed_;  ///< Distinct items with hashes of results that were judged right.
};

}  // namespace batchlas::test
