// The passes of linalg that move items, or mark those that fail.
#pragma once

#include "batchlas/gpu/parameter.hh"
#include "device/overflow.hh"
#include "passes/fill_with_nan.hh"
#include "passes/stacks.hh"

namespace batchlas::linalg {

using passes::Place;

/// A copy of a batch that has several axes.
struct Gather {
  static constexpr const char* name = "gather";

  passes::Batch batch{};
  passes::Stack from;
  passes::Stack to;
  int64_t items = 0;

  BATCHLAS_INLINE AnyMatrix extent() const {
    return AnyMatrix::packed(nullptr, to.item.dtype, to.item.rows, to.item.cols, items);
  }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const AnyMatrix source = from.at(batch, at.item);
    const AnyMatrix target = to.at(batch, at.item);
    const int64_t end = gpu::min(target.cols, at.col + passes::strip);
    for (at.item = 0; at.col < end; ++at.col) passes::put(target, at, passes::get<T>(source, at));
  }
};

/// Sets `info` to -1 for an item that is not finite. All threads that write do so with the same value.
struct MarkNonFinite {
  static constexpr const char* name = "mark non-finite";

  AnyMatrix a;
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return a; }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const int64_t end = at.row < a.rows_of(at.item) ? gpu::min(a.cols_of(at.item), at.col + passes::strip) : 0;
    for (; at.col < end; ++at.col) {
      if (!passes::is_finite(passes::get<T>(a, at))) info[at.item] = -1;
    }
  }
};

/// Copies each code that is not 0, to the `info` of its item or, with a `step` of 0, to one for all.
struct SpreadCodes {
  static constexpr const char* name = "spread codes";

  passes::Batch batch;
  passes::Stack codes;
  int32_t* info;
  int64_t step;
  int64_t items;

  BATCHLAS_INLINE AnyMatrix extent() const { return AnyMatrix::packed(nullptr, DType::F32, 1, 1, items); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const int32_t code = *codes.at(batch, at.item).item<int32_t>(0);
    if (code != 0) info[at.item * step] = code;
  }
};

/// The Hermitian items that lower triangles stand for.
struct MirrorLower {
  static constexpr const char* name = "mirror lower";

  AnyMatrix from;
  AnyMatrix to;
  bool upper = false;      ///< It is the upper triangle that is read.
  bool symmetric = false;  ///< Nothing is conjugated.

  BATCHLAS_INLINE AnyMatrix extent() const { return to; }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    for (const int64_t end = gpu::min(to.cols, at.col + passes::strip); at.col < end; ++at.col) {
      const bool mirrored = upper ? at.row > at.col : at.row < at.col;
      const T value = passes::get<T>(from, mirrored ? Place{at.col, at.row, at.item} : at);
      const T hermitian = at.row == at.col ? gpu::make<T>(gpu::real(value)) : gpu::conj_if(mirrored, value);
      passes::put(to, at, symmetric ? value : hermitian);
    }
  }
};

/// NumPy's relative cut-off for the singular values of each item.
struct DefaultCutoffs {
  static constexpr const char* name = "default cut-offs";

  AnyMatrix a;
  gpu::Parameter epsilon;
  /// A long vector's only value is above any fraction of itself, but not above max(m, n) epsilons of it.
  bool spares_vectors;
  AnyMatrix cutoffs{};

  BATCHLAS_INLINE AnyMatrix extent() const { return cutoffs; }
  template <class R = double>
  BATCHLAS_INLINE R of(int64_t rows, int64_t cols) const {
    return spares_vectors && (rows <= 1 || cols <= 1) ? 0 : epsilon.as<R>() * static_cast<R>(rows < cols ? cols : rows);
  }

  template <class R>
  BATCHLAS_DEVICE void run(Place at) const {
    passes::put(cutoffs, at, of<R>(a.rows_of(at.item), a.cols_of(at.item)));
  }
};

/// Merges the `info` of an eigensolver into that of the weights which were made from its values.
struct BlameSpectrum {
  static constexpr const char* name = "blame spectrum";

  AnyMatrix a;
  const int32_t* solved;
  int32_t* info;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(a); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const int32_t code = solved[at.item];
    if (code != 0) info[at.item] = code > 0 ? code + static_cast<int32_t>(a.rows) : code;
    if (code == 0 && info[at.item] < 0) info[at.item] = device::out_of_range;
  }
};

/// Gives each item of a least-squares problem the rank and the values of the matrix that it shares, unless it failed.
struct SpreadSpectrum {
  static constexpr const char* name = "spread spectrum";

  passes::Batch batch;
  passes::Stack shared_values;
  passes::Stack shared_ranks;
  const int32_t* info;
  AnyMatrix values;  ///< These three need not be given.
  AnyMatrix residuals;
  int32_t* ranks;
  int64_t items;

  BATCHLAS_INLINE AnyMatrix extent() const {
    return AnyMatrix::packed(nullptr, shared_values.item.dtype, values.rows > 0 ? values.rows : 1, 1, items);
  }

  template <class R>
  BATCHLAS_DEVICE void run(Place at) const {
    const bool failed = info[at.item] != 0;
    if (at.row < values.rows) {
      const R value = passes::get<R>(shared_values.at(batch, at.item), {at.row, 0, 0});
      passes::put(values, at, failed ? gpu::Constants<R>::nan : value);
    }
    if (at.row > 0) return;
    if (ranks != nullptr) ranks[at.item] = failed ? 0 : *shared_ranks.at(batch, at.item).item<int32_t>(0);
    if (failed) passes::fill_with_nan<R>(residuals, at.item);
  }
};

}  // namespace batchlas::linalg
