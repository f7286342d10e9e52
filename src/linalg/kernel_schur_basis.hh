// The passes that make a Schur form unique for its order of eigenvalues, and turn a real one into a complex one. Each
// new vector is a combination of the one or two old vectors of its block.
#pragma once

#include "ops/general/hseqr/kernel_blocks.hh"
#include "passes/group_pass.hh"

namespace batchlas::linalg {

/// Both passes in one: the first finds the `weights`, and the second uses them.
template <bool Writes>
struct ChangeSchurBasis {
  static constexpr const char* name = Writes ? "change Schur basis" : "choose Schur basis";

  AnyMatrix t;  ///< Scratch, with the active sizes, as is `z`. They are NaN for an item that has failed.
  AnyMatrix z;
  AnyMatrix weights;  ///< A column of three for each new vector, in the type of the results.
  AnyMatrix new_t;
  AnyMatrix new_z;

  BATCHLAS_INLINE AnyMatrix extent() const { return Writes ? t : passes::each_row(t, t.rows); }

  template <class T>
  BATCHLAS_DEVICE void run(passes::Place at) const {
    const auto n = static_cast<int>(t.rows_of(at.item));
    if (at.row >= n) return;
    const auto in = [&]<class Out>(Out) {
      const Item<T, Out> item{passes::Packed<T>::of(t, at.item), passes::Packed<T>::of(z, at.item),
                              passes::Packed<Out>::of(weights, at.item), n};
      if (!Writes) item.choose(static_cast<int>(at.row));
      for (const int64_t end = Writes ? gpu::min<int64_t>(at.col + passes::strip, n) : 0; at.col < end; ++at.col) {
        passes::put(new_t, at, item.form_entry(static_cast<int>(at.row), static_cast<int>(at.col)));
        passes::put(new_z, at, item.vector_entry(static_cast<int>(at.row), static_cast<int>(at.col)));
      }
    };
    weights.dtype == t.dtype ? in(T{}) : in(gpu::Complex<gpu::RealOf<T>>{});
  }

 private:
  template <class T, class Out>
  struct Item {
    using R = gpu::RealOf<T>;
    static constexpr bool widens = gpu::is_complex_v<Out> && !gpu::is_complex_v<T>;

    passes::Packed<T> t;
    passes::Packed<T> z;
    passes::Packed<Out> weights;
    int n;

    BATCHLAS_DEVICE bool joined(int k) const {
      return !gpu::is_complex_v<T> && k > 0 && k < n && gpu::abs(gpu::real(t(k, k - 1))) > 0;
    }
    BATCHLAS_DEVICE int first(int k) const { return joined(k) ? k - 1 : k; }

    /// Σ `entry(old)` times its weight in the new vector `k`.
    template <class Entry>
    BATCHLAS_DEVICE Out combined(int k, const Entry& entry) const {
      const int old = first(k);
      const Out sum = weights(0, k) * entry(old);
      return joined(old + 1) ? sum + weights(1, k) * entry(old + 1) : sum;
    }

    /// A real block keeps the larger of its entries above the diagonal. In each vector the largest component becomes
    /// real and positive, and the third row of the weights says where that is.
    BATCHLAS_DEVICE void choose(int k) const {
      using namespace device;
      const int old = first(k);
      Out pair[2] = {make<Out>(1), Out{}};
      if (joined(old + 1)) {
        const R b = real(t(old, old + 1));
        const R c = real(t(old + 1, old));
        if constexpr (widens) {
          const auto turn = Givens<R>::zeroing(square_root(abs(b)), copysign(square_root(abs(c)), b));
          pair[0] = {turn.c, 0};
          pair[1] = {0, turn.s};
        }
        if ((k != old) != (!widens && abs(b) < abs(c))) {
          const Out kept = pair[0];
          pair[0] = pair[1];
          pair[1] = kept;
        }
      }
      weights(0, k) = pair[0];
      weights(1, k) = pair[1];
      Out peak{};
      int row = 0;
      for (int i = 0; i < n; ++i) {
        const Out entry = combined(k, [&](int col) { return z(i, col); });
        if (!exceeds(entry, peak)) continue;
        peak = entry;
        row = i;
      }
      const Out phase = aligning_phase(peak);
      weights(0, k) = pair[0] * phase;
      weights(1, k) = pair[1] * phase;
      weights(2, k) = make<Out>(static_cast<R>(row));
    }

    BATCHLAS_DEVICE Out vector_entry(int i, int k) const {
      const Out entry = combined(k, [&](int col) { return z(i, col); });
      return static_cast<R>(i) == gpu::real(weights(2, k)) ? gpu::make<Out>(gpu::real(entry)) : entry;
    }

    /// The eigenvalues keep their bits.
    BATCHLAS_DEVICE Out form_entry(int i, int k) const {
      using namespace device;
      if (i == k) {
        const R part = widens && joined(first(k) + 1) ? real(Block2<T>::at(t, first(k)).imaginary()) : imag(t(k, k));
        return make<Out>(real(t(k, k)), widens && joined(k) ? -part : part);
      }
      if (i > k && (widens || first(i) != k)) return make<Out>(real(t(i, i)) * 0 + 0);
      return conj(combined(i, [&](int row) { return conj(combined(k, [&](int col) { return t(row, col); })); }));
    }
  };
};

}  // namespace batchlas::linalg
