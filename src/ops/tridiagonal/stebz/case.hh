// What the cases of stebz and stein share.
#pragma once

#include <algorithm>

#include "cases/spectra.hh"

namespace batchlas::cases {

inline int64_t subset_count(const Problem& problem) { return std::min(problem.size("k"), problem.n); }
inline int64_t subset_first(const Problem& problem) {
  return std::min(problem.size("first"), problem.n - subset_count(problem));
}

inline Case subset_case(std::string name) {
  return {.name = std::move(name),
          .parameters = {size("k", "8"), size("first", "0")},
          .flops = [](const Problem& problem) { return 100.0 * problem.n * subset_count(problem); },
          .variants = {"", "k=n", "k=3 first=2", "k=20 first=n", "k=1 first=5", "k=0"},
          .any_order = true,
          .borrows_kernels = true};
}

}  // namespace batchlas::cases
