// The passes of LOBPCG. Its own preconditioner is some steps of Chebyshev's iteration of the fourth kind (Lottes) for
// (A − shift) z = r, with each row weighted by its size. That is positive definite whatever the shift, and the weights
// take a penalty or a grading out of the spectrum that the polynomial must cover. One step is Jacobi's method.
#pragma once

#include "ops/eigen/syevx/kernel_ritz_pairs.hh"

namespace batchlas::ops {

/// What brings a residual to the size of what will divide it: its rows if it is `weighted`, and else 1.
template <class R>
BATCHLAS_DEVICE R magnifier_of(const Pair<R>& pair, bool weighted) {
  const R length = weighted ? pair.scale : 1;
  constexpr R smallest = gpu::Constants<R>::smallest;
  return 1 / gpu::min(gpu::max(pair.residual / length, smallest), 1 / smallest);
}

/// A row that is far larger than its neighbours and the value, as a penalty is, fixes its own component. That is set
/// directly and kept out of the search, as a basis that spanned such a row would be projected with errors of its size.
template <class R>
BATCHLAS_DEVICE bool fixes_itself(const Disc<R>& disc, const Pair<R>& pair, const Progress<R>& progress) {
  return disc.centre > 1024 * (disc.radius + gpu::abs(pair.value) + progress.spread);
}

/// Forms the residuals, the weights, and the first step.
struct StartCorrection {
  static constexpr const char* name = "start correction";

  SearchState search_state;
  AnyMatrix x;
  AnyMatrix product;
  AnyMatrix residuals;
  AnyMatrix weights;  ///< Negative for a row whose centre lies below the shift. The polynomial leaves it out.
  AnyMatrix first;
  bool weighs;  ///< Whether the caller has chosen Jacobi's method.

  BATCHLAS_INLINE AnyMatrix extent() const { return x; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const Progress<R>& progress = search_state.progress_of<R>(at.item);
    const Disc<R> disc = search_state.gershgorin.discs_of<R>(at.item)[at.row];
    const bool common = progress.common_weight > 0;
    const R size = common ? progress.common_weight : gpu::abs(disc.centre - progress.shift) + disc.radius;
    // The margin keeps rounding from carrying the weighted spectrum beyond 1.
    const R weight = R(0.99) / (size + progress.spread / 4);
    const bool left_out = !common && disc.centre < progress.shift;
    if (at.col == 0) weights.item<R>(at.item)[at.row] = left_out ? -weight : weight;
    for (const int64_t end = gpu::min(x.cols, at.col + passes::strip); at.col < end; ++at.col) {
      const Pair<R>& pair = search_state.pairs_of<R>(at.item)[at.col];
      T residual = passes::get<T>(product, at) - passes::get<T>(x, at) * pair.offset;
      if (fixes_itself(disc, pair, progress)) {
        passes::put(x, at, passes::get<T>(x, at) - residual * (1 / (disc.centre - pair.value)));
        residual = T{};
      }
      residual = residual * magnifier_of(pair, weighs || progress.degree > 0);
      passes::put(residuals, at, residual);
      passes::put(first, at, left_out ? T{} : residual * (weight * R(4) / 3));
    }
  }
};

/// Step `step`, from 1, which overwrites `older`. An item that has had its steps keeps its vectors.
struct CorrectionStep {
  static constexpr const char* name = "correction step";

  SearchState search_state;
  AnyMatrix weights;
  AnyMatrix residuals;
  AnyMatrix product;  ///< Of the matrix with `newer`. All four are packed.
  AnyMatrix newer;
  AnyMatrix older;
  int step;
  float momentum = static_cast<float>(2 * step - 1) / static_cast<float>(2 * step + 3);

  BATCHLAS_INLINE AnyMatrix extent() const { return older; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const Progress<R>& progress = search_state.progress_of<R>(at.item);
    const R weight = (2 + 2 * R(momentum)) * gpu::max(weights.item<R>(at.item)[at.row], R(0));
    const R shift = progress.shift;
    const bool moves = step < progress.degree;
    const int64_t first = at.item * older.stride + at.col * older.ld + at.row;
    T next[passes::strip];
    BATCHLAS_UNROLL
    for (int j = 0; j < passes::strip; ++j) {
      if (at.col + j >= older.cols) break;
      const auto entry = [&](const AnyMatrix& x) { return x.item<T>(0)[first + j * older.ld]; };
      const T z = entry(newer);
      const T defect = entry(residuals) - (entry(product) - z * shift);
      next[j] = moves ? z + ((step == 1 ? z : z - entry(older)) * R(momentum) + defect * weight) : z;
    }
    BATCHLAS_UNROLL
    for (int j = 0; j < passes::strip; ++j) {
      if (at.col + j < older.cols) older.item<T>(0)[first + j * older.ld] = next[j];
    }
  }
};

/// Lays out the vectors, then the corrections and the last steps that join them, and then zeros. The corrections are
/// the polynomial's, or else those that the caller has chosen.
struct GatherBasis {
  static constexpr const char* name = "gather basis";

  SearchState search_state;
  AnyMatrix x;
  AnyMatrix last_step;  ///< Not given in the first iteration.
  AnyMatrix weights;
  AnyMatrix residuals;
  AnyMatrix polynomial;
  AnyMatrix solved;  ///< With the incomplete factors, if there are any.
  bool weighs;
  const int32_t* places;  ///< Of each row in the basis.
  AnyMatrix basis;

  BATCHLAS_INLINE AnyMatrix extent() const { return x; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const Progress<R>& progress = search_state.progress_of<R>(at.item);
    const Disc<R> disc = search_state.gershgorin.discs_of<R>(at.item)[at.row];
    const int64_t row = places[at.item * x.rows + at.row];
    for (const int64_t end = gpu::min(x.cols, at.col + passes::strip); at.col < end; ++at.col) {
      const Pair<R>& pair = search_state.pairs_of<R>(at.item)[at.col];
      const T correction = correction_at<T>(at, progress.degree > 0);
      T vector = passes::get<T>(x, at);
      if (pair.use == Use::Subtract) vector = vector - correction * (1 / magnifier_of(pair, true));
      const bool joins = pair.use == Use::Search;
      const bool stepped = joins && last_step.given() && !fixes_itself(disc, pair, progress);
      const int64_t first = x.cols + (joins ? pair.slot : 2 * pair.slot);
      passes::put(basis, {row, at.col, at.item}, vector);
      passes::put(basis, {row, first, at.item}, joins ? correction : T{});
      passes::put(basis, {row, first + (joins ? progress.searched : 1), at.item},
                  stepped ? passes::get<T>(last_step, at) : T{});
    }
  }

 private:
  template <class T>
  BATCHLAS_DEVICE T correction_at(passes::Place at, bool by_polynomial) const {
    using R = gpu::RealOf<T>;
    if (!by_polynomial && solved.given()) return passes::get<T>(solved, at);
    const R weight = weights.item<R>(at.item)[at.row];
    const T z = passes::get<T>(polynomial, at);
    // An eigenvalue that lies unseen far below the shift can make the polynomial overflow.
    if (by_polynomial && weight > 0 && device::size1(z) < R(1e30)) return z;
    return passes::get<T>(residuals, at) * (by_polynomial || weighs ? gpu::abs(weight) : 1);
  }
};

/// QR fills the columns of zeros with vectors that lie in a few rows, and such a one may be an eigenvector that is not
/// wanted. This takes them out of the projection, by giving them a value above those of the block.
struct MaskProjection {
  static constexpr const char* name = "mask projection";

  SearchState search_state;
  AnyMatrix small;
  bool stepped;  ///< Whether the basis has the last steps.

  BATCHLAS_INLINE AnyMatrix extent() const { return small; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    using R = gpu::RealOf<T>;
    const Progress<R>& progress = search_state.progress_of<R>(at.item);
    const int64_t used = search_state.block + (stepped ? 2 : 1) * progress.searched;
    for (const int64_t end = gpu::min(small.cols, at.col + passes::strip); at.col < end; ++at.col) {
      if (at.row < used && at.col < used) continue;
      passes::put(small, at, gpu::make<T>(at.row == at.col ? progress.spread + 2 * size_of_block<T>(at.item) : 0));
    }
  }

 private:
  template <class T>
  BATCHLAS_DEVICE gpu::RealOf<T> size_of_block(int64_t item) const {
    gpu::RealOf<T> sum = 0;
    for (int64_t col = 0; col < search_state.block; ++col) {
      for (int64_t row = col; row < search_state.block; ++row)
        sum += device::size1(passes::get<T>(small, {row, col, item}));
    }
    return sum;
  }
};

/// Makes the image of a basis under A that under A − shift, whose projection loses fewer digits.
struct ShiftImage {
  static constexpr const char* name = "shift image";

  SearchState search_state;
  AnyMatrix basis;
  AnyMatrix image;

  BATCHLAS_INLINE AnyMatrix extent() const { return image; }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const auto shift = search_state.progress_of<gpu::RealOf<T>>(at.item).shift;
    for (const int64_t end = gpu::min(image.cols, at.col + passes::strip); at.col < end; ++at.col)
      passes::put(image, at, passes::get<T>(image, at) - passes::get<T>(basis, at) * shift);
  }
};

/// Householder's QR leaves errors of ε in as many rows as there are columns, however small their entries, and a large
/// row of A would magnify those. This finds an order of the rows that has the `count` smallest first, and its inverse.
struct OrderSmallRowsFirst {
  static constexpr const char* name = "light rows first";
  static constexpr bool real_only = true;

  GershgorinDiscs gershgorin;
  int32_t count;
  int32_t* order;
  int32_t* inverse;

  BATCHLAS_INLINE passes::GroupNeeds needs() const {
    return {gershgorin.discs.dtype, gershgorin.discs.batch, gershgorin.discs.rows / 8, gershgorin.discs.rows * count};
  }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const auto n = static_cast<int32_t>(gershgorin.discs.rows / 2);
    const Disc<R>* const discs = gershgorin.discs_of<R>(item);
    int32_t* const rows = order + item * n;
    for (int32_t place = group.lane(); place < n; place += group.size()) rows[place] = place;
    group.sync();
    for (int32_t first = 0; first < count; ++first) {
      R least = gpu::Constants<R>::infinity;
      int32_t found = first;
      for (int32_t place = first + group.lane(); place < n; place += group.size()) {
        if (const R size = discs[rows[place]].size(); size < least) {
          least = size;
          found = place;
        }
      }
      const bool holds_least = least == -group.max(-least);
      found = -group.max(holds_least ? -found : -n);
      if (group.lane() == 0) {
        const int32_t row = rows[found];
        rows[found] = rows[first];
        rows[first] = row;
      }
      group.sync();
    }
    for (int32_t place = group.lane(); place < n; place += group.size()) inverse[item * n + rows[place]] = place;
  }
};

}  // namespace batchlas::ops
