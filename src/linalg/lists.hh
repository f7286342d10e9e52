// A function of linalg on lists of matrices, each of which has its own size and lies anywhere.
#pragma once

#include <functional>
#include <vector>

#include "linalg/function.hh"
#include "linalg/kernel_pieces.hh"
#include "select/sequence.hh"

namespace batchlas::linalg {

/// An input, with a piece for each item.
struct List {
  DType dtype = DType::None;
  int axes = 2;  ///< As in an `Operand`.
  std::vector<Piece> pieces{};
};

/// Sorts the items into groups of like sizes, and runs each group as one batch: a uniform one if its items have one
/// shape, and else a ragged one. The slots of a group hold at most four times the entries of its items.
///
/// Each output is one array with no padding, in which the results are row-major and in sorted order.
class ListCall {
 public:
  /// The items whose inputs have the same shapes.
  struct Kind {
    int64_t example;  ///< The place of one of them in the lists.
    int64_t count = 0;
    int64_t first = 0;  ///< The rank of the first of them in sorted order.
    std::vector<Output> outputs{};
    std::vector<int64_t> offsets{};  ///< Where their results begin in each output.
  };

  /// The lists have one length, which is not 0, and must outlive the call. Throws if the shapes of an item do not fit.
  ListCall(const Function& function, const Flags& flags, std::span<const List> inputs, const Queue& queue);

  /// In sorted order.
  std::span<const Kind> kinds() const { return kinds_; }
  /// The rank of each item in sorted order.
  std::span<const int64_t> ranks() const { return ranks_; }
  /// The entries of an output.
  int64_t length(std::size_t output) const { return lengths_[output]; }
  std::size_t groups() const { return groups_.size(); }

  /// Runs the body of a batch as a `select::Sequence`.
  using Runner = std::function<void(const select::Sequence::Body& body, bool ragged)>;

  /// An output that is null is left out, as is `info`. That is in sorted order, and says only which items failed.
  void run(Queue& queue, std::span<void* const> outputs, int32_t* info, const Runner& runner) const;

 private:
  class Batch;

  void find_kinds();
  void form_groups(const Queue& queue);
  void lay_out();

  const Function& function_;
  Flags flags_;
  std::span<const List> inputs_;
  std::vector<Kind> kinds_;
  std::vector<int64_t> ranks_;
  std::vector<int64_t> items_;  ///< In sorted order, as is `kind_of_`.
  std::vector<int64_t> kind_of_;
  std::vector<int64_t> groups_;  ///< The rank after each one's last item.
  std::vector<int64_t> lengths_;
};

}  // namespace batchlas::linalg
