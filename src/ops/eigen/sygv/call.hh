// A checked sygv call.
#pragma once

#include "ops/eigen/syev/call.hh"

namespace batchlas::ops {

struct Sygv : Syev {
  AnyMatrix b;
};

}  // namespace batchlas::ops
