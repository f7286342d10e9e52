// What results were measured on.
#pragma once

#include <string>
#include <string_view>

#include "batchlas/devices.hh"

namespace batchlas::tools {

/// Neither text holds a '|' or a '#'.
struct Machine {
  std::string hardware;  ///< The model and its threads or multiprocessors.
  std::string software;  ///< The versions of this library, its compiler and the libraries that it calls.
};

/// Whether two `software` texts differ at most in this library's version, for which the families' revisions stand in.
bool same_dependencies(std::string_view a, std::string_view b);

Machine machine_of(const Device& device);

}  // namespace batchlas::tools
