// The passes around the two triangular solves of a system with many right-hand sides, or of a large one. Their scratch
// has no active sizes: a small item is padded with an identity.
#pragma once

#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_item.hh"

namespace batchlas::select {
class Context;
}

namespace batchlas::ops::ldl {

using passes::Place;

/// A call with factors, and the scratch that their passes share.
struct Decoded {
  Ldl call;
  Step* steps;
  int32_t* origins;  ///< For each row of Pᵀ A P, its row in A.
  int32_t* codes;    ///< Each item's `info` or `bad_pivots`, and then whether its B is not finite.

  BATCHLAS_DEVICE Step* steps_of(int64_t item) const { return steps + item * call.order(); }
  BATCHLAS_DEVICE int32_t& origin(Place at) const { return origins[at.item * call.order() + at.row]; }
};

struct DecodePivots : Decoded {
  static constexpr const char* name = "decode pivots";

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(call.a); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const Item<T> item = Item<T>::of(call, at.item);
    codes[2 * at.item] = item.decode(steps_of(at.item), [&](int k) { return item.pivot(k); });
    codes[2 * at.item + 1] = 0;
  }
};

/// Writes the part below the diagonal of the L of Pᵀ A P = L D Lᴴ, and the origins. The thread of a row follows it back
/// through the exchanges.
struct UnpackTriangle : Decoded {
  static constexpr const char* name = "unpack triangle";

  AnyMatrix l;

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_row(l, l.rows); }

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const Item<T> item = Item<T>::of(call, at.item);
    const auto to = passes::Packed<T>::of(l, at.item);
    const auto own = static_cast<int>(at.row);
    if (own >= item.n) {
      for (int k = 0; k < own; ++k) to(own, k) = T{};
      return;
    }
    const Strided<T> a = item.triangle(call.a);
    const Step* const steps = steps_of(at.item);
    int row = own;
    const auto undo = [&](int k) { row = row == k ? steps[k].partner() : (row == steps[k].partner() ? k : row); };
    BATCHLAS_UNROLL_BY(4)
    for (int k = own; k >= 0; --k) {
      const bool starts_pair = steps[k].is(Step::First);
      if (k < own) to(own, k) = starts_pair && k + 1 == own ? T{} : a.get(row, k);
      if (starts_pair && k < own) undo(k + 1);
      if (!steps[k].is(Step::Second)) undo(k);
    }
    origin(at) = row;
  }
};

struct WithSides : Decoded {
  AnyMatrix work;

  BATCHLAS_INLINE AnyMatrix extent() const { return work; }
  /// The end of the strip of columns from `at` on.
  BATCHLAS_DEVICE int64_t end_of(Place at) const { return gpu::min(at.col + passes::strip, work.cols); }
  BATCHLAS_DEVICE bool is_active(Place at) const {
    return at.row < call.a.rows_of(at.item) && at.col < call.x.cols_of(at.item);
  }
};

struct GatherSides : WithSides {
  static constexpr const char* name = "gather sides";

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const Strided<T> b = Item<T>::of(call, at.item).sides(call.b);
    for (const int64_t end = end_of(at); at.col < end; ++at.col) {
      const T entry = is_active(at) ? b.get(origin(at), at.col) : T{};
      if (!passes::is_finite(entry)) codes[2 * at.item + 1] = 1;
      passes::put(work, at, entry);
    }
  }
};

struct DivideByBlocks : WithSides {
  static constexpr const char* name = "divide by blocks";

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const Strided<T> a = Item<T>::of(call, at.item).triangle(call.a);
    for (const int64_t end = end_of(at); at.col < end && is_active(at); ++at.col) {
      divide_by_block([&](int i, int j) { return a.get(i, j); }, steps_of(at.item)[at.row], static_cast<int>(at.row),
                      call.hermitian, gpu::address<T>(work, {0, at.col, at.item}));
    }
  }
};

struct ScatterSolutions : WithSides {
  static constexpr const char* name = "scatter solutions";

  template <class T>
  BATCHLAS_DEVICE void run(Place at) const {
    const Item<T> item = Item<T>::of(call, at.item);
    const int32_t code = codes[2 * at.item];
    if (code != 0 && !item.is_voided(code)) return;
    constexpr auto nan = Constants<RealOf<T>>::nan;
    for (const int64_t end = end_of(at); at.col < end && is_active(at); ++at.col) {
      const T entry = code == 0 ? passes::get<T>(work, at) : make<T>(nan, nan);
      item.sides(call.x).put(origin(at), at.col, entry);
      if (code == 0 && !passes::is_finite(entry) && call.info != nullptr && codes[2 * at.item + 1] == 0)
        call.info[at.item] = out_of_range;
    }
  }
};

/// Runs `UnpackTriangle` on the factors of a call, into scratch.
UnpackTriangle unpack(batchlas::select::Context& context, const Ldl& call);

}  // namespace batchlas::ops::ldl
