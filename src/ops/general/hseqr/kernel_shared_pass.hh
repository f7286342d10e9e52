// A shared pass is a group pass whose item may be shared: among the blocks of a cluster on a GPU, and among spare
// threads on a CPU. Every block of a cluster repeats the small steps in its own local memory, so that all take the
// same decisions, and only the large products are divided. No bit depends on how many share an item.
//
// Beyond a group's functions, the group of a shared pass offers:
//
//   rank()        its place in the cluster
//   leads()       whether it is the one that writes the results of the small steps
//   team_sync()   a barrier of a warp
//   meet()        a barrier of all the blocks
//   on_small_matrix(work)  runs `work` on the best crew for a matrix in local memory
//   copy(...)     a square, between local memory and an item
//   rotate(...)   the products of a `Similarity`
//   multiply(...) a large matrix by a vector
#pragma once

#include "passes/group_pass.hh"

namespace batchlas::ops {

/// A column-major matrix in local memory.
template <class T>
struct Square {
  T* data;
  int ld;

  BATCHLAS_DEVICE T& operator()(int row, int col) const { return data[row + col * ld]; }
  BATCHLAS_DEVICE Square from(int row, int col) const { return {&(*this)(row, col), ld}; }
};

/// The largest order of a `Similarity`.
inline constexpr int widest_gpu_window = 64;
inline constexpr int widest_cpu_window = 96;
/// The largest order for a GPU's `on_small_matrix`.
inline constexpr int widest_small_matrix = 32;

/// A unitary U that has acted on a diagonal block of a matrix, and the parts that it has yet to act on.
template <class T>
struct Similarity {
  struct Part {
    passes::Packed<T> entries;
    int lines;
  };

  Square<T> u;
  int order;
  int above;  ///< U is zero beyond this many diagonals above the main one,
  int below;  ///< and this many below it.
  Part top;   ///< Rows, which U multiplies from the right, as it does those of `vectors`.
  Part vectors;
  Part side;  ///< Columns, which Uᴴ multiplies from the left.
};

/// The most threads of a block, and the local memory that `multiply` needs for each.
inline constexpr int window_threads = 256;
inline constexpr int panel_threads_at_most = 512;
inline constexpr int multiply_bytes_of_thread = 32;

/// `blocks` is the most that an item has work for. A GPU file instantiates the first for each pass, from
/// gpu_shared_pass.hh, and a CPU file the second, from cpu_shared_pass.hh.
template <class Pass>
void run_shared_on_gpu(const gpu::Stream& stream, const Pass& pass, int blocks);
template <simd::Isa, class Pass>
void run_shared_on_cpu(const Pass& pass);

}  // namespace batchlas::ops
