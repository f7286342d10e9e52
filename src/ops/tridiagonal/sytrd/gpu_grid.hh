// What sytrd and gebrd share when they reduce an item in the registers of a block.
#pragma once

#include "batchlas/device/detail/reflector.hh"
#include "device/register_matrix.hh"
#include "passes/pass.hh"

namespace batchlas::ops::on_grid {

using namespace device;

/// Where a reduction writes the scalars of its reflectors.
struct Results {
  AnyMatrix betas;
  AnyMatrix taus;

  template <class T>
  BATCHLAS_DEVICE void write(int k, int64_t item, const Reflector<T>& reflector) const {
    passes::put(betas, {k, 0, item}, reflector.beta);
    passes::put(taus, {k, 0, item}, reflector.tau);
  }
};

/// The reflector of the vector whose entry in tile i is `entry(i)`, from place `head` of `tile` on. That may be the
/// first place of the next tile. Each team has a vector of its own, or a copy.
template <class Matrix, class Entry>
BATCHLAS_DEVICE auto reflector_of(const Matrix& a, int tile, int head, const Entry& entry) {
  using T = typename Matrix::Scalar;
  RealOf<T> tail = 0;
  BATCHLAS_UNROLL
  for (int i = tile; i < Matrix::tiles; ++i) {
    if (i > tile + 1 || (i - tile) * Matrix::side + a.down > head) tail += norm(entry(i));
  }
  const T first = tile + 1 < Matrix::tiles ? choose(head < Matrix::side, entry(tile), entry(tile + 1)) : entry(tile);
  return Reflector<T>(a.team.broadcast(first, head & (Matrix::side - 1)), a.team.sum(tail));
}

/// Entry `place` of a reflector's vector that starts at `head`, from the same entry of what it reflects.
template <class T>
BATCHLAS_DEVICE T vector_entry(int place, int head, T entry, const Reflector<T>& reflector) {
  return choose(place > head, entry * reflector.scale, make<T>(place == head ? 1 : 0));
}

/// The team that holds column k of `tile` computes its reflector, from row `head` of that tile on, and writes it to
/// shared memory.
template <class Matrix, class T = typename Matrix::Scalar>
BATCHLAS_DEVICE void reflect_column(Matrix& a, int tile, int k, int head, typename Matrix::Line& v, T& tau,
                                    const Results& results, int64_t item) {
  if (!a.is_near(k)) return;
  const Reflector<T> reflector = reflector_of(a, tile, head, [&](int i) { return a.x[i][tile]; });
  if (a.across != k) return;
  BATCHLAS_UNROLL
  for (int i = tile; i < Matrix::tiles; ++i) {
    const int place = i > tile + 1 ? Matrix::side + 1 : (i - tile) * Matrix::side + a.down;
    const T entry = vector_entry(place, min(head, int{Matrix::side}), a.x[i][tile], reflector);
    v[a.down][i] = entry;
    a.x[i][tile] = choose(place > head, entry, a.x[i][tile]);
  }
  if (a.down != 0) return;
  tau = reflector.tau;
  results.write(a.index(tile, k), item, reflector);
}

/// Publishes Aᴴ v times `tau` for the columns after number k of `tile`, and zeros for the others of that tile.
template <class Matrix, class T = typename Matrix::Scalar>
BATCHLAS_DEVICE void publish_product(const Matrix& a, int tile, int k, const typename Matrix::Share& v, T tau,
                                     typename Matrix::Line& product) {
  T sums[Matrix::tiles]{};
  BATCHLAS_UNROLL
  for (int j = tile; j < Matrix::tiles; ++j) {
    BATCHLAS_UNROLL
    for (int i = tile; i < Matrix::tiles; ++i) sums[j - tile] = add_product(sums[j - tile], conj(a.x[i][j]), v[i]);
  }
  const T sum = a.deal_sums(sums, Matrix::tiles - tile);
  if (a.down < Matrix::tiles - tile)
    product[a.across][tile + a.down] = choose(a.down > 0 || a.across > k, tau * sum, T{});
}

/// Subtracts `left(i)` times the conjugate of `right(j)` from the tiles from `tile` on.
template <class Matrix, class Left, class Right>
BATCHLAS_DEVICE void subtract_outer(Matrix& a, int tile, const Left& left, const Right& right) {
  BATCHLAS_UNROLL
  for (int j = tile; j < Matrix::tiles; ++j) {
    BATCHLAS_UNROLL
    for (int i = tile; i < Matrix::tiles; ++i) a.x[i][j] = subtract_product(a.x[i][j], left[i], conj(right[j]));
  }
}

/// Launches `Kernel`, for a `RegisterMatrix` that holds the rows, with a block for each item of `call.a`.
template <template <class> class Kernel, class Call>
Refusal launch(const gpu::Stream& stream, const Call& call) {
  const auto on = [&]<class Matrix>() {
    return gpu::launch(stream, {call.a.batch, Matrix::threads, sizeof(typename Kernel<Matrix>::Shared)},
                       Kernel<Matrix>{call});
  };
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if constexpr (sizeof(T) == 16) {
      return with_register_matrix<RegisterMatrix<T, 8, 4>, RegisterMatrix<T, 16, 3>, RegisterMatrix<T, 16, 4>,
                                  RegisterMatrix<T, 16, 6>>(call.a.rows, on);
    } else {
      return with_register_matrix<RegisterMatrix<T, 8, 4>, RegisterMatrix<T, 8, 6>, RegisterMatrix<T, 8, 8>,
                                  RegisterMatrix<T, 16, 6>, RegisterMatrix<T, 16, 8>>(call.a.rows, on);
    }
  });
}

/// For a kernel's `max_registers`: the matrix, three vectors and a few more.
template <class Matrix>
inline constexpr int registers = round_up(Matrix::row_registers * (Matrix::tiles + 3) + 32, 8);

}  // namespace batchlas::ops::on_grid
