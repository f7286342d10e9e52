// The least time that a device could take, from its measured speeds.
#pragma once

#include <map>

#include "race.hh"

namespace batchlas::tools {

class Roof {
 public:
  /// Times a copy of `bytes`, and the peers' largest matrix products in the precision of each of `types`.
  Roof(Stopwatch& stopwatch, int64_t bytes, const std::vector<DType>& types);

  /// Per matrix: the longer of moving its bytes and doing its arithmetic.
  double ns(const cases::Problem& problem) const;
  std::string describe() const;

 private:
  double bytes_per_ns_;
  std::map<DType, double> flops_per_ns_;  ///< By real type. Lacks those that no peer can multiply.
};

}  // namespace batchlas::tools
