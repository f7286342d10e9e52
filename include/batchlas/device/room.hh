// The shared memory in which a group factorises one matrix for a user's kernel.
#pragma once

#include "batchlas/device/detail/tridiagonalise.hh"
#include "batchlas/device/view.hh"

namespace batchlas::device {

/// For orders up to `MaxOrder`. It lies in shared memory, one for each group, and needs no initialisation.
template <class T, int MaxOrder, class Group>
struct alignas(16) Room {
  static_assert(MaxOrder >= 1 && MaxOrder <= 128);
  using R = RealOf<T>;

  /// Where the solvers work. A matrix that is assembled here is not copied, and is spoilt by all but `potrf`. Pass it
  /// untransposed.
  BATCHLAS_DEVICE View<T> matrix(int order) { return {local().data, order, order, ld}; }

  // The rest is for the solvers.
  static constexpr bool is_block = __is_same(Group, gpu::WholeBlock);
  static constexpr int lanes = is_block ? 1 : gpu::widest_team_of<Group>;
  /// The rows that a lane holds in an LU factorisation, and the chunks of rows that it holds in an eigensolver.
  static constexpr int rows = (MaxOrder + lanes - 1) / lanes;
  static constexpr int chunks = (rows + Chunk<T>::size - 1) / Chunk<T>::size;
  static constexpr int owned = owners_of<T>(MaxOrder, chunks) * chunks * Chunk<T>::size;
  static constexpr int height = round_up(lanes * rows > owned ? lanes * rows : owned, quad);
  static constexpr int ld = local_ld<T>(height);
  static constexpr int cols = round_up(MaxOrder, quad);

  /// A team's first slab may start before column 0.
  BATCHLAS_DEVICE LocalMatrix<T> local() { return {elements + quad * ld, ld}; }
  BATCHLAS_DEVICE LocalMatrix<T> vector(int which) { return {elements + which * ld, ld}; }
  /// A second matrix, which only the room of a whole block has.
  BATCHLAS_DEVICE LocalMatrix<T> second_matrix() { return local().column(cols); }

  /// Copies the square `a` in, or its lower triangle.
  BATCHLAS_DEVICE void take(const Group& group, const View<T>& a, bool whole) {
    for_entries(group, a.rows, a.rows, [&](int i, int j) {
      if (whole || i >= j) local()(i, j) = whole || i > j ? a(i, j) : make<T>(real(a(i, j)));
    });
    group.sync();
  }

  T elements[(quad + (is_block ? 2 : 1) * cols) * ld];
  alignas(16) int integers[2][height];
  Band<R> bands[2][MaxOrder + 1];
};

}  // namespace batchlas::device
