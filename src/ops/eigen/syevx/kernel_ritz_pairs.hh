// What an iteration knows of each item and of its Ritz pairs. It seeks the lowest pairs of the scaled copy.
#pragma once

#include "ops/eigen/syevx/call.hh"
#include "ops/eigen/syevx/kernel_matrix.hh"

namespace batchlas::ops {

/// What LOBPCG does with a vector's correction.
enum class Use : uint8_t {
  Search,    ///< It joins the basis, with the last step.
  Subtract,  ///< As in inverse iteration
  None,
};

template <class R>
struct Pair {
  R value;
  R offset;      ///< The value less the shift of the product that it came with, to full precision.
  R residual;    ///< ‖A x − value x‖₂
  R scale;       ///< About ‖ |A| |x| ‖₂, so that rounding x leaves a residual of ε times this.
  Disc<R> disc;  ///< The mean of the discs, weighted by |x|².
  R guessed;     ///< The share of ‖x‖² that lies in the span of the guess.
  R best_value;  ///< This and `best_residual` are as of the last time that they fell by enough to count.
  R best_residual;
  R value_then;  ///< The value that went with that residual.
  Use use = Use::Search;
  int32_t slot = 0;  ///< Its place among the corrections, of which those that join the basis come first.
};

template <class R>
struct Progress {
  R shift;               ///< The preconditioner stands for the inverse of A − shift.
  R spread;              ///< Of the values that lie above the shift.
  R worst = 0;           ///< The largest residual of a wanted pair in the last iteration.
  R work = 0;            ///< So far, in products with the block.
  int32_t degree = 0;    ///< Of the polynomial preconditioner, or 0 for the caller's choice.
  int32_t top = 0;       ///< The last pair that does not come from the guess.
  int32_t idle = 0;      ///< The iterations since a residual fell,
  int32_t flat = 0;      ///< and since that or a value did.
  int32_t kept = 0;      ///< The pairs that go to the results now.
  int32_t searched = 0;  ///< The corrections that join the basis.
  /// In a cluster that outruns the block, a projection cannot tell good vectors from those with errors up to √ε. So the
  /// corrections are then subtracted as they are, which is inverse iteration.
  bool polishes = false;
  /// The corrections of a guess may hold exact eigenvectors, which would pass for random ones and crowd those out. So
  /// they stay out of the basis until a random vector has vouched for the values.
  bool vouched = false;
  R common_weight = 0;  ///< If not 0, it stands for the sizes of all rows.
};

struct SearchState {
  GershgorinDiscs gershgorin;
  void* pairs;
  void* progress;
  int64_t block;  ///< The pairs of an item.
  int32_t* status;
  int32_t* open;   ///< The wanted pairs that have not converged.
  int32_t* steps;  ///< The steps of the item's next preconditioner, or 0 once it has stopped.

  template <class R>
  BATCHLAS_DEVICE Pair<R>* pairs_of(int64_t item) const {
    return static_cast<Pair<R>*>(pairs) + item * block;
  }
  template <class R>
  BATCHLAS_DEVICE Progress<R>& progress_of(int64_t item) const {
    return static_cast<Progress<R>*>(progress)[item];
  }
};

/// A group takes one column. The Rayleigh quotient of its residual corrects the value, whose own sums were of large
/// terms.
struct MeasurePairs {
  static constexpr const char* name = "measure pairs";
  static constexpr bool real_only = false;

  SearchState search_state;
  AnyMatrix values;
  AnyMatrix x;
  AnyMatrix product;   ///< Of the matrix with `x`. Both are packed.
  AnyMatrix overlaps;  ///< Of the guess with `x`, if there is one.
  bool shifted;        ///< Whether the values and the product are those of A − shift.

  BATCHLAS_INLINE passes::GroupNeeds needs() const { return {x.dtype, x.batch * x.cols, x.rows / 16, 12 * x.rows}; }

  template <class T, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t index) const {
    using R = gpu::RealOf<T>;
    const int64_t item = index / x.cols;
    const int64_t col = index % x.cols;
    if (search_state.steps[item] == 0) return;
    const Disc<R>* const discs = search_state.gershgorin.discs_of<R>(item);
    const T* const vector = x.item<T>(item) + col * x.ld;
    const T* const image = product.item<T>(item) + col * product.ld;
    const R theta = values.item<R>(item)[col];
    R excess = 0;
    R size = 0;
    R peak = 0;
    Disc<R> mean{0, 0};
    for (int64_t row = group.lane(); row < x.rows; row += group.size()) {
      const R mass = gpu::norm(vector[row]);
      const T defect = image[row] - vector[row] * theta;
      excess += gpu::real(gpu::conj(vector[row]) * defect);
      peak = gpu::max(peak, device::size1(defect));
      size += mass * discs[row].size();
      mean.centre += mass * discs[row].centre;
      mean.radius += mass * discs[row].radius;
    }
    excess = group.sum(excess);
    mean = {group.sum(mean.centre), group.sum(mean.radius)};

    // Squares are taken in units of the vector's own rows, which may be tiny beside the largest. Rounding in a
    // large row can leave a residual that is far above those, so it has a unit of its own.
    const R least = search_state.gershgorin.bounds_of<R>(item).least;
    size = gpu::max(group.sum(size), least);
    const R inverse = 1 / size;
    const R unit = gpu::max(group.max(peak), size);
    const R per_unit = 1 / unit;
    R residual = 0;
    R scale = 0;
    for (int64_t row = group.lane(); row < x.rows; row += group.size()) {
      residual += gpu::norm((image[row] - vector[row] * theta - vector[row] * excess) * per_unit);
      scale += gpu::norm(vector[row] * (discs[row].size() * inverse));
    }
    residual = group.sum(residual);
    scale = group.sum(scale);
    if (group.lane() != 0) return;
    Pair<R>& pair = search_state.pairs_of<R>(item)[col];
    pair.offset = theta + excess;
    pair.value = pair.offset + (shifted ? search_state.progress_of<R>(item).shift : 0);
    pair.residual = device::root_of(residual) * unit;
    pair.scale = gpu::max(device::root_of(scale) * size, least);
    pair.disc = mean;
    pair.guessed = 0;
    for (int64_t row = 0; row < overlaps.rows; ++row)
      pair.guessed += gpu::norm(passes::get<T>(overlaps, {row, col, item}));
  }
};

/// Copies the vectors of the items that have just stopped to the results, in the order of A's own eigenvalues.
struct KeepPairs {
  static constexpr const char* name = "keep pairs";

  SearchState search_state;
  AnyMatrix x;
  AnyMatrix vectors;

  BATCHLAS_INLINE AnyMatrix extent() const { return vectors; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const int64_t end = gpu::min<int64_t>(search_state.progress_of<R>(at.item).kept, at.col + passes::strip);
    for (; at.col < end; ++at.col) {
      const int64_t place = search_state.gershgorin.bounds_of<R>(at.item).sign < 0 ? vectors.cols - 1 - at.col : at.col;
      passes::put(vectors, {at.row, place, at.item}, passes::get<T>(x, at));
    }
  }
};

}  // namespace batchlas::ops
