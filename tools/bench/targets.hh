// The speeds that the library aims at, and how a benchmark's results stand against them.
#pragma once

#include <string>
#include <vector>

#include "bench/results.hh"

namespace batchlas::tools {

/// The orders that the targets are stated for.
std::vector<int64_t> ladder();

/// The cells of one op and type in one range of orders.
struct Band {
  enum class Verdict : uint8_t { Met, MetAtRoof, Missed, Failed, NoPeer, NoTarget };

  std::string op;
  DType dtype;
  std::string settings;
  std::vector<int64_t> orders;
  double ratio;       ///< The geometric mean, as is the share of the roof. 0 if a cell has none.
  double roof_share;  ///< 0 if a cell failed.
  double target;      ///< 0 if there is none.
  /// The share of the roof that meets the band too. Tensor cores can pass a GPU's roof for larger floats, so none does.
  double enough_roof = 0.8;
  double least_roof = 0;  ///< A share of the roof that is a target too.

  Verdict verdict() const;
};

/// Judges the fastest route that was timed, in the cell of each order that has the largest batch.
std::vector<Band> bands_of(const std::vector<CellResult>& cells, bool gpu);

/// A line for each order from 9 up that takes over twice as long as the one before it.
std::vector<std::string> cliffs_in(const std::vector<CellResult>& cells);

/// A line for each cell in which a peer is faster by more than a twentieth.
std::vector<std::string> losses_in(const std::vector<CellResult>& cells);

/// A line for each cell of an op that is held to another op's time on a GPU, and takes too long beside that op's cell.
std::vector<std::string> slowdowns_in(const std::vector<CellResult>& cells);

/// Prints the bands, the cliffs, and a CPU's losses or a GPU's slowdowns. Returns whether every band is met, with none
/// of the others.
bool report_targets(const std::vector<CellResult>& cells, bool gpu);

}  // namespace batchlas::tools
