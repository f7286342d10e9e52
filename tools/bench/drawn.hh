// Calls drawn from a seed, so that no table or kernel can be fitted to them.
#pragma once

#include <cstdint>
#include <vector>

#include "cells.hh"

namespace batchlas::tools {

/// Calls of the scope's ops and types that have a peer on the device, up to the scope's largest order or 4,096. Orders,
/// batches and numbers of columns are log-uniform, as far as `operand_bytes` allow. The same on any standard library.
std::vector<cases::Problem> drawn_problems(const Scope& scope, const Device& device, int64_t operand_bytes,
                                           uint64_t seed, int count);

/// The call as a peer is given it: column-major, and with a ragged batch padded.
cases::Problem for_peers(cases::Problem problem);

}  // namespace batchlas::tools
