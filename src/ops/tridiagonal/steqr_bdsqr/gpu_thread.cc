// Values without vectors, with a thread for each item. The only work is the serial bulge chase, so no lane waits for
// another.
#include "batchlas/gpu/port.hh"
#include "ops/tridiagonal/steqr_bdsqr/kernel_iteration.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// One thread's entries of shared memory, which lie in a bank of their own.
template <class R>
struct Interleaved {
  R* data;
  int step;
  BATCHLAS_DEVICE R& operator[](int index) const { return data[index * step]; }
};

template <class R>
struct Unwanted {
  BATCHLAS_DEVICE Rotation<R> operator[](int /*index*/) const { return {}; }
};

template <class R, bool Singular>
struct ThreadKernel {
  static constexpr int max_threads = 64;
  static constexpr int widest_team = 1;

  Spectrum call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = block.index() * block.threads() + block.thread();
    if (item >= call.d.batch) return;
    const auto n = static_cast<int>(call.d.rows_of(item));
    const Interleaved<R> d{block.shared<R>() + block.thread(), 2 * block.threads()};
    const Interleaved<R> e{d.data + block.threads(), d.step};

    Magnitude<R> size;
    BATCHLAS_UNROLL_BY(4)
    for (int i = 0; i < n; ++i) {
      size.see(d[i] = passes::get<R>(call.d, {i, 0, item}));
      size.see(e[i] = i + 1 < n ? passes::get<R>(call.e, {i, 0, item}) : 0);
    }
    const UnitScale<R> scale(size.largest);
    for (int i = 0; i < n; ++i) {
      d[i] = size.finite() ? d[i] * scale.factor : 0;
      e[i] = size.finite() ? e[i] * scale.factor : 0;
    }

    Chase<R, Interleaved<R>, Unwanted<R>> chase{d, e, {}, {}, n};
    int code = size.finite() ? 0 : -1;
    for (int count = 0; n > 0 && code == 0; ++count) {
      const Sweep sweep = chase.template next<Singular>();
      if (sweep.top == sweep.bottom) break;
      if (count == sweeps_per_value * n) code = sweep.bottom - sweep.top;
    }
    if (call.info != nullptr) call.info[item] = code;

    const R unit = code == 0 ? scale.inverse : Constants<R>::nan;
    for (int j = 0; j < n; ++j)
      passes::put(call.values, {rank_of<Singular>(d, n, j), 0, item}, (Singular ? abs(d[j]) : d[j]) * unit);
  }
};

}  // namespace

Refusal spectrum_thread(const gpu::Stream& stream, const Spectrum& call, const select::Knobs& /*knobs*/) {
  if (call.left.given()) return "it finds no vectors";
  const int threads = stream.limits.width;
  const int64_t bytes = 2 * call.order() * threads * size_of(call.dtype());
  if (bytes > stream.limits.shared_bytes) return "a block needs more shared memory than the device has";
  const gpu::Grid grid{(call.d.batch + threads - 1) / threads, threads, static_cast<int>(bytes)};
  const auto launch = [&]<class R>(R) {
    return call.singular ? gpu::launch(stream, grid, ThreadKernel<R, true>{call})
                         : gpu::launch(stream, grid, ThreadKernel<R, false>{call});
  };
  return call.dtype() == DType::F32 ? launch(float{}) : launch(double{});
}

}  // namespace batchlas::ops
