// `batchlas routes`: merging and comparing the coverage files that BATCHLAS_COVERAGE_OUT leaves.
//
// A capture is a coverage file, or a directory of *.coverage files. One that cannot be read, is malformed or has no
// `reached` row is a std::invalid_argument that names it.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace batchlas::tools {

/// The text of one coverage file with the rows of all the captures, their counts added.
std::string merge_routes(const std::vector<std::string>& captures);

/// Prints each kind of call whose routes differ between two captures, or that only one of them has, and then a
/// summary. Returns whether any call that both have changed its routes.
bool diff_routes(const std::string& before, const std::string& after, std::ostream& out);

}  // namespace batchlas::tools
