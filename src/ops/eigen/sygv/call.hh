// A checked sygv call.
#pragma once

#include "ops/eigen/syev/call.hh"

namespace batchlas::ops {

struct Sygv : Syev {
  AnyMatrix b;
  AnyMatrix codes{};  ///< If given, `b` holds the factors of B, and these are the `info` of `potrf`.
};

}  // namespace batchlas::ops
