// A thread has a tiny item and its Schur vectors in registers, padded with zeros to the kernel's order.
#include "batchlas/gpu/port.hh"
#include "ops/general/geev/kernel_solve.hh"

namespace batchlas::ops {
namespace {

using namespace device;

/// Every index becomes a constant.
template <int Order>
struct UnrolledLoops {
  static constexpr bool unrolled = true;

  template <class Body>
  BATCHLAS_DEVICE static void steps(int begin, int end, const Body& body) {
    BATCHLAS_UNROLL
    for (int i = 0; i < Order; ++i) {
      if (i >= begin && i < end) body(i);
    }
  }
  template <class Body>
  BATCHLAS_DEVICE static void steps_down(int end, const Body& body) {
    steps(Order - end, Order, [&](int i) { body(Order - 1 - i); });
  }
  template <class Body>
  BATCHLAS_DEVICE static void along(int begin, int end, const Body& body) {
    steps(begin, end, body);
  }
};

template <class T, int Order>
struct Registers {
  struct Square {
    T entries[Order][Order];

    BATCHLAS_DEVICE T& operator()(int row, int col) { return entries[col][row]; }
    BATCHLAS_DEVICE const T& operator()(int row, int col) const { return entries[col][row]; }
  };

  Square h;
  Square z;
  RealOf<T> scale[Order];
  int source[Order];
  int place[Order];
  int in_row[Order];
  int in_column[Order];
  Complex<RealOf<T>> x[Order];

  BATCHLAS_DEVICE PlainVector<Complex<RealOf<T>>> vector(int /*j*/, bool /*paired*/) { return {x}; }
};

template <class T, int Order>
struct ThreadKernel {
  static constexpr int max_threads = 64;
  static constexpr int widest_team = 1;

  OnChip call;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = block.index() * max_threads + block.thread();
    if (item >= call.a.batch) return;
    Registers<T, Order> room{};
    const OneItem items{item, static_cast<int>(call.a.rows_of(item))};
    solve_general<T>(SoleLane<UnrolledLoops<Order>, int>{}, items, room, call, Order);
  }
};

template <class T, int Order>
Refusal launch(const gpu::Stream& stream, const OnChip& call) {
  constexpr int threads = ThreadKernel<T, Order>::max_threads;
  return gpu::launch(stream, {(call.a.batch + threads - 1) / threads, threads}, ThreadKernel<T, Order>{call});
}

}  // namespace

Refusal general_thread(const gpu::Stream& stream, const OnChip& call, const select::Knobs& /*knobs*/) {
  if (call.order() > 4) return "a thread takes orders up to 4";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) {
    if (call.order() <= 2) return launch<T, 2>(stream, call);
    return call.order() == 3 ? launch<T, 3>(stream, call) : launch<T, 4>(stream, call);
  });
}

}  // namespace batchlas::ops
