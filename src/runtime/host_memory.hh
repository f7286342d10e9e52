#pragma once

#include <cstddef>

namespace batchlas::runtime {

/// Memory that is never freed. It is page-locked if the back end can do that, so that the current device copies to it
/// without staging.
void* allocate_for_downloads(std::size_t bytes);

}  // namespace batchlas::runtime
