// The passes that turn the results of hetrf into those of `ldl` and `inertia`.
#pragma once

#include "ops/indefinite/hetrf_hetrs_hesv_sytrf_sytrs_sysv/kernel_steps.hh"

namespace batchlas::linalg {

/// A zero pivot is no failure, so `info` is left only to an item whose D is not finite. It also writes the inertia.
struct SettleBlocks {
  static constexpr const char* name = "settle blocks";

  ops::Ldl call;     ///< One that has run, with `factors` and `info`.
  AnyMatrix counts;  ///< Need not be given.

  BATCHLAS_INLINE AnyMatrix extent() const { return passes::each_item(call.a); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const auto item = ops::ldl::Item<T>::of(call, at.item);
    const auto d = item.triangle(call.factors);
    bool finite = true;
    for (int k = 0; call.info[at.item] != 0 && k < item.n; ++k)
      finite &= passes::is_finite(d.get(k, k)) && passes::is_finite(d.get(gpu::min(k + 1, item.n - 1), k));
    call.info[at.item] = finite ? 0 : device::out_of_range;
    if (!counts.given()) return;
    const int32_t found[] = {call.positive[at.item], call.negative[at.item],
                             item.n - call.positive[at.item] - call.negative[at.item]};
    for (int k = 0; k < 3; ++k) *gpu::address<int32_t>(counts, {k, 0, at.item}) = finite ? found[k] : 0;
  }
};

/// Writes the whole of P L and of D, which are NaN if the item has failed, and the rows that make the first triangular.
struct ExpandLdl {
  static constexpr const char* name = "expand factors";

  ops::ldl::UnpackTriangle unpacked;
  AnyMatrix l;
  AnyMatrix d;
  int32_t* permutation;
  int32_t first_row;

  /// The threads lie along the rows of the results.
  BATCHLAS_INLINE AnyMatrix extent() const { return l.transposed(); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place line) const {
    using Step = ops::ldl::Step;
    const auto item = ops::ldl::Item<T>::of(unpacked.call, line.item);
    const auto factors = item.triangle(unpacked.call.a);
    const Step* const steps = unpacked.steps_of(line.item);
    const auto j = static_cast<int>(line.row);
    const auto zero = unpacked.codes[2 * line.item] == 0 ? 0 : gpu::Constants<gpu::RealOf<T>>::nan;
    for (auto i = static_cast<int>(line.col); j < item.n && i < gpu::min<int64_t>(item.n, line.col + passes::strip);
         ++i) {
      const int origin = unpacked.origin({i, 0, line.item});
      const T multiplier = i > j ? passes::get<T>(unpacked.l, {i, j, line.item}) : gpu::make<T>(i == j ? 1 : 0);
      const int first = gpu::min(i, j);
      const int last = gpu::max(i, j);
      const bool in_block = last == first || (last == first + 1 && steps[first].is(Step::First));
      const T entry = in_block ? gpu::conj_if(unpacked.call.hermitian && i < j, factors.get(last, first)) : T{};
      item.triangle(l).put(origin, j, multiplier + gpu::make<T>(zero, zero));
      item.triangle(d).put(i, j, entry + gpu::make<T>(zero, zero));
      if (j == 0) permutation[line.item * l.rows + item.row(i)] = item.row(origin) + first_row;
    }
  }
};

}  // namespace batchlas::linalg
