#pragma once

#include <batchlas/batchlas.hh>
#include <cstdio>

namespace huckel {

/// The ascending levels of Hückel matrices that are in the host's memory, on the host. Writes the route, the residual
/// and the speed to `report`, and throws std::runtime_error if a result is wrong.
template <class T>
batchlas::Vector<T> solve_and_report(batchlas::Queue& queue, const batchlas::Matrix<T>& matrices, std::FILE* report);

/// The levels alone, with no report.
batchlas::Vector<double> solve(batchlas::Queue& queue, const batchlas::Matrix<double>& matrices);

}  // namespace huckel
