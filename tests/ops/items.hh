// The inputs of single items, and what must become of them. They follow from the structure of the operand "A".
#pragma once

#include <complex>
#include <map>
#include <string>
#include <vector>

#include "cases/case.hh"
#include "verify/dense.hh"

namespace batchlas::test {

using Entry = std::complex<double>;
using Entries = verify::Dense<Entry>;

struct Item {
  std::string label;
  std::map<std::string, Entries> inputs{};  ///< By operand. Hermitian ones hold both triangles.
  int32_t least_info = 0;
  int32_t most_info = 0;
  bool accurate = true;    ///< Whether its residual must pass.
  bool may_stall = false;  ///< An iteration may instead report, by a positive `info`, that it has not converged.

  Entries& a() { return inputs.at("A"); }
  const Entries& a() const { return inputs.at("A"); }
};

using Items = std::vector<Item>;

cases::Operand operand_a(const cases::Problem& problem);

/// A matrix whose element (i, j) is `entry(i, j)`.
Entries tabulate(int64_t rows, int64_t cols, const std::function<Entry(int64_t, int64_t)>& entry);
Entries scaled(const Entries& a, double factor);

Item random_item(const cases::Problem& problem, uint64_t seed);
Items random_items(const cases::Problem& problem, int count);

/// The largest condition number and the largest power of ten that the contracts name.
double hard_condition(DType type);
int hard_exponent(DType type);

/// D A D, where D² falls from 1 to 1 / `condition`, or rises if that is below 1.
Entries graded(const Entries& a, double condition);
/// A Gaussian process's kernel matrix, with a jitter of a few roundings that makes it just definite.
Entries squared_exponential(int64_t n, DType type);
/// Finite items that have broken other libraries. Every one must be solved accurately.
Items hard_items(const cases::Problem& problem);
/// About one in eight of those, with other random entries. Those that are scaled are always among them, and are scaled
/// by any power of ten in the contracts' range.
Items some_hard_items(const cases::Problem& problem, uint32_t seed);
/// A plain pattern plus a multiple of another, down to a rounding of it; or no item, if the op needs another structure.
Items regular_items(const cases::Problem& problem, uint32_t seed);
/// Items that are singular, indefinite or not finite.
Items failing_items(const cases::Problem& problem);

}  // namespace batchlas::test
