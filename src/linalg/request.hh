// How the C++ form of a function names its call.
#pragma once

#include "batchlas/linalg.hh"
#include "linalg/function.hh"

namespace batchlas::linalg::erased {

Request request(const Function& function, std::initializer_list<Flag> flags, std::initializer_list<AnyMatrix> inputs,
                Span<int32_t> info = {}, const BatchShapes& shapes = {});

}  // namespace batchlas::linalg::erased
