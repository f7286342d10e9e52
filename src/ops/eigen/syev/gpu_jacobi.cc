// A thread holds a matrix of order at most 4, and its eigenvectors, in registers. A smaller one is padded with zeros,
// which no rotation touches.
#include "batchlas/device/detail/jacobi.hh"
#include "device/transfer.hh"
#include "ops/eigen/syev/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T, int Order, bool Vectors>
class Eigensystem {
 public:
  using R = RealOf<T>;

  BATCHLAS_DEVICE Eigensystem(LocalMatrix<T> from, int n, bool conjugate) : a_(from, 0, 0), n_(n) {
    Magnitude<R> magnitude;
    each_of_lower([&](int i, int j) {
      const T given = conj_if(conjugate, a_(i, j));
      a_(i, j) = choose(i < n, i == j ? make<T>(real(given)) : given, T{});
      magnitude.see(a_(i, j));
    });
    status_ = magnitude.finite() ? 0 : -1;
    const UnitScale<R> scale(magnitude.largest);
    unit_ = scale.inverse;
    each_of_lower([&](int i, int j) {
      a_(i, j) = a_(i, j) * scale.factor * Constants<R>::headroom;
      if (i == j) d_[i] = real(a_(i, i));
      v_[i][j] = v_[j][i] = make<T>(i == j ? 1 : 0);
    });
  }

  /// Returns the item's `info`.
  BATCHLAS_DEVICE int iterate() {
    const auto lower = [&](int i, int j) -> T& { return a_(i, j); };
    const auto rotate = [&](int p, int q, const Rotation<T>& rotation) {
      BATCHLAS_UNROLL
      for (int i = 0; Vectors && i < Order; ++i) rotation.apply(v_[p][i], v_[q][i]);
    };
    BATCHLAS_ROLLED
    for (int sweep = 0; status_ == 0 && jacobi_sweep<T>(Order, d_, lower, rotate); ++sweep) {
      if (sweep == jacobi_sweep_limit) status_ = n_;
    }
    return status_;
  }

  BATCHLAS_DEVICE void store(LocalMatrix<R> values, LocalMatrix<T> vectors) const {
    BATCHLAS_UNROLL
    for (int j = 0; j < Order; ++j) {
      if (j >= n_) break;
      const int place = status_ == 0 ? rank(j) : j;
      values[place] = status_ == 0 ? d_[j] * (1 / Constants<R>::headroom) * unit_ : Constants<R>::nan;
      if constexpr (Vectors) vectors.quad_at(0, place) = with_fixed_phase(v_[j]);
    }
  }

 private:
  template <class Visit>
  BATCHLAS_DEVICE static void each_of_lower(const Visit& visit) {
    BATCHLAS_UNROLL
    for (int j = 0; j < Order; ++j) {
      BATCHLAS_UNROLL
      for (int i = j; i < Order; ++i) visit(i, j);
    }
  }

  BATCHLAS_DEVICE int rank(int j) const {
    int smaller = 0;
    BATCHLAS_UNROLL
    for (int i = 0; i < Order; ++i) smaller += i < n_ && (i < j ? d_[i] <= d_[j] : d_[i] < d_[j]) ? 1 : 0;
    return smaller;
  }

  /// The vector, scaled so that its largest component is real and positive.
  BATCHLAS_DEVICE Quad<T> with_fixed_phase(const T (&vector)[Order]) const {
    T peak = vector[0];
    int peak_row = 0;
    BATCHLAS_UNROLL
    for (int i = 1; i < Order; ++i) {
      const bool larger = exceeds(vector[i], peak);
      peak = choose(larger, vector[i], peak);
      peak_row = larger ? i : peak_row;
    }
    const T phase = status_ == 0 ? aligning_phase(peak) : not_a_number<T>();
    Quad<T> column{};
    BATCHLAS_UNROLL
    for (int i = 0; i < Order; ++i) {
      const T value = vector[i] * phase;
      column[i] = make<T>(real(value), i == peak_row && status_ == 0 ? 0 : imag(value));
    }
    return column;
  }

  Tile<T> a_;
  R d_[Order]{};
  T v_[Order][Order]{};  ///< By columns.
  R unit_;
  int n_;
  int status_;
};

template <class T, int Order, bool Vectors>
struct JacobiKernel {
  static constexpr int max_threads = Packing::usual_threads;
  static constexpr int widest_team = 1;
  Packing packing;
  Transfer<T, Region::Lower> in;
  Transfer<RealOf<T>> values;
  Transfer<T> vectors;
  int n;
  bool conjugate;
  int32_t* info;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    in.start_load(block, packing);
    block.finish_copies();
    if (packing.item(block) < packing.count(block)) {
      const LocalMatrix<T> a{packing.local(block, in.slot()).data, quad};
      Eigensystem<T, Order, Vectors> system(a, n, conjugate);
      packing.report(block, info, system.iterate());
      system.store(packing.local(block, values.slot()), a);
    }
    block.sync();
    values.store(block, packing);
    if constexpr (Vectors) vectors.store(block, packing);
  }
};

template <class T, int Order, bool Vectors>
Refusal launch(const gpu::Stream& stream, const Syev& call) {
  // The lower triangle of the transpose is that of the conjugate.
  const bool upper = call.uplo == Uplo::Upper;
  Packing packing(call.a.batch);
  const Slot<T> a = packing.reserve<T>(quad, quad);
  const Slot<RealOf<T>> values = packing.reserve<RealOf<T>>(quad);
  packing.spread(stream.limits, 1);
  const JacobiKernel<T, Order, Vectors> kernel{.packing = packing,
                                               .in = {packing, upper ? call.a.transposed() : call.a, a},
                                               .values = {packing, call.w, values},
                                               .vectors = {packing, call.vectors, a},
                                               .n = static_cast<int>(call.order()),
                                               .conjugate = upper,
                                               .info = call.info};
  return gpu::launch(stream, packing.grid(), kernel);
}

template <class T, int Order>
Refusal launch(const gpu::Stream& stream, const Syev& call) {
  return call.vectors.given() ? launch<T, Order, true>(stream, call) : launch<T, Order, false>(stream, call);
}

}  // namespace

Refusal syev_jacobi(const gpu::Stream& stream, const Syev& call, const select::Knobs& /*knobs*/) {
  if (call.order() > quad || call.a.ragged()) return syev_jacobi_blocks(stream, call);
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    return call.order() <= 3 ? launch<T, 3>(stream, call) : launch<T, 4>(stream, call);
  });
}

}  // namespace batchlas::ops
