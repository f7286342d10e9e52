// The passes that correct a gradient by what its loss uses. They write only to the items that need it.
#pragma once

#include "passes/item_pass.hh"

namespace batchlas::passes {

/// The parts of an entry of a real or complex matrix, so that one kernel serves any mixture of the two.
template <class R>
BATCHLAS_DEVICE R* parts_of(const AnyMatrix& a, Place at) {
  const int64_t offset = at.item * a.stride + at.row * a.inc + at.col * a.ld;
  return static_cast<R*>(a.data) + (is_complex(a.dtype) ? 2 * offset : offset);
}

template <class R>
BATCHLAS_DEVICE bool is_nonzero(const AnyMatrix& a, Place at) {
  const R* const parts = parts_of<R>(a, at);
  return parts[0] != 0 || (is_complex(a.dtype) && parts[1] != 0);
}

/// Where all cotangents of an item are zero, puts zero for whatever is not finite in its gradients.
struct ClearUnused {
  static constexpr bool real_only = true;
  static constexpr int most_cotangents = 3;
  static constexpr int most_gradients = 2;

  /// Of one precision. All but the first of each need not be given.
  AnyMatrix cotangents[most_cotangents];
  AnyMatrix gradients[most_gradients];

  /// Most items are done with after one entry, so a thread takes a larger one than usual.
  BATCHLAS_INLINE GroupNeeds needs() const {
    int64_t entries = 0;
    for (const AnyMatrix& g : cotangents) entries += g.rows * g.cols;
    for (const AnyMatrix& x : gradients) entries += x.rows * x.cols;
    return {real_type(gradients[0].dtype), gradients[0].batch, threads_for(entries / 16), 8};
  }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    if (is_used<R>(group, cotangents[0], item) || is_used<R>(group, cotangents[1], item) ||
        is_used<R>(group, cotangents[2], item))
      return;
    clear<R>(group, gradients[0], item);
    clear<R>(group, gradients[1], item);
  }

 private:
  template <class R, class Group>
  BATCHLAS_DEVICE static bool is_used(Group& group, const AnyMatrix& g, int64_t item) {
    return any_entry(group, g, [&](int64_t row, int64_t col) { return is_nonzero<R>(g, {row, col, item}); });
  }

  template <class R, class Group>
  BATCHLAS_DEVICE static void clear(Group& group, const AnyMatrix& x, int64_t item) {
    if (x.empty()) return;
    along_rows(group, x, [&](int64_t row, int64_t col) {
      R* const parts = parts_of<R>(x, {row, col, item});
      const int last = is_complex(x.dtype) ? 1 : 0;
      if (!is_finite(parts[0]) || !is_finite(parts[last])) parts[0] = parts[last] = 0;
    });
  }
};

/// Makes the gradient of an item NaN if its cotangent is not zero at one of `places`.
struct FailUsed {
  static constexpr bool real_only = true;

  AnyMatrix cotangent;
  AnyMatrix places;  ///< A byte to an entry. An axis of length 1 serves that whole axis of the cotangent.
  AnyMatrix gradient;

  BATCHLAS_INLINE GroupNeeds needs() const {
    const int64_t entries = cotangent.rows * cotangent.cols + gradient.rows * gradient.cols;
    return {real_type(gradient.dtype), gradient.batch, threads_for(entries / 16), 8 + places.rows * places.cols};
  }

  template <class R, class Group>
  BATCHLAS_DEVICE void run(Group& group, int64_t item) const {
    const auto is_marked = [&](int64_t row, int64_t col) {
      return places.item<const uint8_t>(
                 item)[(places.rows == 1 ? 0 : row * places.inc) + (places.cols == 1 ? 0 : col * places.ld)] != 0;
    };
    const auto is_used = [&](int64_t row, int64_t col) {
      return is_marked(row, col) && is_nonzero<R>(cotangent, {row, col, item});
    };
    if (gradient.empty() || !any_entry(group, places, is_marked) || !any_entry(group, cotangent, is_used)) return;
    along_rows(group, gradient, [&](int64_t row, int64_t col) {
      R* const parts = parts_of<R>(gradient, {row, col, item});
      if (is_complex(gradient.dtype)) parts[1] = 0;
      parts[0] = gpu::Constants<R>::nan;
    });
  }
};

}  // namespace batchlas::passes
