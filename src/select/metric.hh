// How far a call is from a table's row.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "select/operation.hh"

namespace batchlas::select {

/// The binary logarithm of the value in each of a table's logarithmic columns.
using Position = std::array<float, std::tuple_size_v<Key>>;

inline float logarithm(int64_t value) { return std::log2(static_cast<float>(std::max<int64_t>(value, 1))); }

/// The ranges that a row spans. Both ends are the same if the row has a single value in each column.
struct Box {
  /// The upper end of a range such as "4096+", which is `logarithm(INT64_MAX)`.
  static constexpr float endless = 63;

  Position low{};
  Position high{};
  bool thinned = false;
};

struct Metric {
  static constexpr std::size_t no_column = SIZE_MAX;

  std::vector<float> weights;  ///< One for each logarithmic column.
  std::size_t batch_column = no_column;

  /// A row from a thinned table counts as 1 further away, so that a cell which was timed later serves the calls near
  /// it. With `ignore_batch`, the call's batch has no effect: a row whose range of batches has no end beats all others,
  /// and between equally near rows the one with the larger batch wins.
  float distance(const Box& row, const Position& call, bool ignore_batch = false) const {
    float sum = row.thinned ? 1 : 0;
    for (std::size_t column = 0; column < weights.size(); ++column) {
      if (ignore_batch && column == batch_column) {
        sum += row.high[column] >= Box::endless ? -256 : 1e-4F * (64 - row.high[column]);
      } else {
        sum += weights[column] * std::abs(call[column] - std::clamp(call[column], row.low[column], row.high[column]));
      }
    }
    return sum;
  }
};

}  // namespace batchlas::select
