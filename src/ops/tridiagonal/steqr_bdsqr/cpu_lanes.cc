// An item in each SIMD lane. As in kernel_iteration.hh, each block between zeros beside the diagonal has its own scale.
#include "ops/tridiagonal/steqr_bdsqr/kernel_lanes.hh"
#include "simd/spectrum.hh"
#include "simd/sweeps.hh"

namespace batchlas::simd::BATCHLAS_ISA {
namespace {

/// One group's matrices and vectors.
template <class R>
class Spectra {
 public:
  static int64_t packs(const ops::Spectrum& call) {
    const auto n = static_cast<int>(call.order());
    return 3 * n + (call.left.given() ? Tile<R>::size(n, call.singular ? 2 * n : n) : 0);
  }

  Spectra(const ops::Spectrum& call, Group group, R* scratch)
      : call_(call),
        group_(group),
        n_(static_cast<int>(call.order())),
        d_(scratch),
        e_(d_ + n_),
        units_(e_ + n_),
        left_(Tile<R>::column_major(units_ + n_, n_)) {}

  /// Leaves the scaled matrices in pack `half` of `d` and `e`. One that is not finite becomes zero.
  void start(int half, Twin<R>* d, Twin<R>* e, RotatedVectors<R>& left, RotatedVectors<R>& right) {
    load<any_order, any_order>(call_.d, group_, Tile<R>{d_, 1, n_});
    if (n_ > 1) load<any_order, any_order>(call_.e, group_, Tile<R>{e_, 1, n_});
    e_[n_ - 1] = R(0);
    Magnitude<R> size;
    R largest{};
    for (int i = 0; i < n_; ++i) {
      size.see(d_[i]);
      size.see(e_[i]);
      units_[i] = largest = max(largest, max(abs(d_[i]), abs(e_[i])));
      largest = select(e_[i] == R(0), R(0), largest);
    }
    finite_ = size.finite();
    for (int i = n_ - 1; i >= 0; --i) {
      largest = select(e_[i] == R(0), units_[i], largest);
      const UnitScale<R> scale(largest);
      units_[i] = scale.inverse;
      d[i].of[half] = select(finite_, d_[i] * scale.factor, R(0));
      e[i].of[half] = select(finite_, e_[i] * scale.factor, R(0));
    }
    for (int side = 0; call_.left.given() && side < (call_.singular ? 2 : 1); ++side) {
      const Tile<R> z = left_.from(0, side * n_);
      for (int j = 0; j < n_; ++j) {
        for (int i = 0; i < n_; ++i) z(i, j) = R(0);
        z(j, j) = R(1);
      }
      (side == 0 ? left : right).take(z, n_);
    }
  }

  void finish(int half, const Twin<R>* d, R unconverged) const {
    const R info = select(finite_, unconverged, R(-1));
    const auto failed = info != R(0);
    report(call_.info, group_, info);
    R* const keys = e_;
    for (int j = 0; j < n_; ++j) {
      d_[j] = select(failed, R(0), d[j].of[half] * units_[j] + R(0));
      keys[j] = call_.singular ? -abs(d_[j]) : d_[j];
    }
    for (int j = 0; j < n_; ++j) {
      const SortedPlace<R> place(group_, keys, n_, j);
      place.store_value(call_.values, select(failed, not_a_number<R>(), call_.singular ? abs(d_[j]) : d_[j]));
      if (!call_.left.given()) continue;
      R* const column = &left_(0, call_.lower ? n_ + j : j);
      const R sign = align(column, n_, failed);
      store(place, call_.left, column);
      if (!call_.singular) continue;
      R* const other = &left_(0, call_.lower ? j : n_ + j);
      const R factor = select(failed, not_a_number<R>(), select(d_[j] < R(0), -sign, sign));
      for (int i = 0; i < n_; ++i) other[i] = select(failed, factor, other[i] * factor + R(0));
      store(place, call_.right, other);
    }
  }

 private:
  [[gnu::noinline, gnu::flatten]] void store(const SortedPlace<R>& place, const AnyMatrix& to, R* column) const {
    if (!is_complex(to.dtype)) return place.store_column(to, column, n_);
    Complex<R> entries[ops::most_in_lanes];
    for (int i = 0; i < n_; ++i) entries[i] = make<Complex<R>>(column[i]);
    place.store_column(to, entries, n_);
  }

  const ops::Spectrum& call_;
  Group group_;
  int n_;
  R* d_;
  R* e_;
  R* units_;
  Tile<R> left_;  ///< The right vectors follow.
  MaskOf<R> finite_{};
};

template <class R>
void iterate(const ops::Spectrum& call) {
  const auto n = static_cast<int>(call.order());
  const int64_t shared = 4 * n + 2 * RotatedVectors<R>::size(n);
  const int64_t own = Spectra<R>::packs(call);
  const int64_t cycles = n * n * (60 + (call.left.given() ? 2 * n : 0)) * (call.singular ? 2 : 1);
  for_each_pair<R>(call.d.batch, cycles, shared, own, [&](const Groups& groups, R* scratch) {
    auto* const d = reinterpret_cast<Twin<R>*>(scratch);
    Twin<R>* const e = d + n;
    for (int i = 0; groups.count == 1 && i < 2 * n; ++i) d[i].of[1] = R(0);
    RotatedVectors<R> left(scratch + 4 * n, n);
    RotatedVectors<R> right(scratch + 4 * n + left.size(n), n);
    Spectra<R> halves[] = {{call, groups.of[0], scratch + shared},
                           {call, groups.of[1], scratch + shared + (groups.count - 1) * own}};
    _Pragma("GCC unroll 1") for (int half = 0; half < groups.count; ++half) halves[half].start(half, d, e, left, right);
    const Twin<R> unconverged = call.singular ? qr_iteration(d, e, n, left, right) : ql_iteration(d, e, n, left);
    _Pragma("GCC unroll 1") for (int half = 0; half < groups.count; ++half) halves[half].finish(half, d,
                                                                                                unconverged.of[half]);
  });
}

}  // namespace
}  // namespace batchlas::simd::BATCHLAS_ISA

template <>
void batchlas::ops::spectrum_lanes<batchlas::simd::Isa::BATCHLAS_ISA>(const Spectrum& call, const select::Knobs&) {
  using namespace simd::BATCHLAS_ISA;
  call.dtype() == DType::F32 ? iterate<Pack<float>>(call) : iterate<Pack<double>>(call);
}
