#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

struct OrgqrOptions {
  AnyMatrix out{};  ///< Takes any number of columns of Q, from the length of tau to m, and A is left alone.
};

namespace erased {
extern const EntryPoint<OrgqrOptions, AnyMatrix, AnyMatrix> orgqr;
inline constexpr BufferSize orgqr_buffer_size(orgqr);
}  // namespace erased

/// Overwrites each m x n item, n ≤ m, with the first n columns of the Q that it and `tau` stand for after `geqrf`.
/// `tau` may be shorter than n.
template <Scalar T>
Event orgqr(Queue& queue, MatrixView<T> a, VectorOf<T> tau, const OrgqrOptions& options = {},
            Workspace workspace = {}) {
  return erased::orgqr(queue, a, tau, options, workspace);
}

/// The bytes of workspace that `orgqr` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t orgqr_buffer_size(Queue& queue, MatrixView<T> a, VectorOf<T> tau, const OrgqrOptions& options = {}) {
  return erased::orgqr_buffer_size(queue, a, tau, options);
}

}  // namespace batchlas
