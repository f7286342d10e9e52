#pragma once

#include "batchlas/entry_point.hh"
#include "batchlas/flags.hh"
#include "batchlas/views.hh"

namespace batchlas {

/// Which factor of A = Q B Pᴴ is meant.
enum class Vect : char { Q = 'Q', P = 'P' };

struct OrmbrOptions {
  Vect vect = Vect::Q;
  Side side = Side::Left;
  Transpose trans = Transpose::NoTrans;
  AnyMatrix out{};  ///< Takes the product, and C is left alone.
};

namespace erased {
extern const EntryPoint<OrmbrOptions, AnyMatrix, AnyMatrix, AnyMatrix> ormbr;
inline constexpr BufferSize ormbr_buffer_size(ormbr);
}  // namespace erased

/// Overwrites C with op(Q) C or C op(Q), for the square Q that `a` and `tau` stand for after `gebrd`. With `Vect::P` it
/// applies P instead, and `tau` is `taup`.
template <Scalar T>
Event ormbr(Queue& queue, MatrixOf<T> a, MatrixView<T> c, VectorOf<T> tau, const OrmbrOptions& options = {},
            Workspace workspace = {}) {
  return erased::ormbr(queue, a, c, tau, options, workspace);
}

/// The bytes of workspace that `ormbr` needs for these arguments. Touches no data.
template <Scalar T>
std::size_t ormbr_buffer_size(Queue& queue, MatrixOf<T> a, MatrixView<T> c, VectorOf<T> tau,
                              const OrmbrOptions& options = {}) {
  return erased::ormbr_buffer_size(queue, a, c, tau, options);
}

}  // namespace batchlas
