// A block solves one leaf, with a thread for each value and the vectors in its registers.
#include "device/column_divide.hh"
#include "device/tile_memory.hh"
#include "ops/tridiagonal/stedc_bdsdc/call.hh"
#include "passes/pass.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class R, int Order>
struct LeafKernel {
  using Matrix = ColumnMatrix<R, Order, 2, 2>;
  using Divide = ColumnDivide<Matrix>;
  static constexpr int max_threads = Matrix::threads;
  static constexpr int max_registers = Order * sizeof(R) > 256 ? 255 : 128;

  struct Shared {
    typename Divide::Lists lists;
    typename Divide::Halves halves;
    R beside[Order];
  };

  Spectrum call;

  static Refusal launch(const gpu::Stream& stream, const Spectrum& call) {
    if (!device::has_short_steps(call.left)) return "the entries of an item are too far apart";
    return gpu::launch(stream, {call.d.batch, max_threads, sizeof(Shared)}, LeafKernel{call});
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    // Scaling up keeps the squares of a block that is far smaller than the others from underflowing.
    constexpr R headroom = Constants<R>::headroom;
    const int64_t item = block.index();
    const auto n = static_cast<int>(call.order());
    Shared& shared = *block.shared<Shared>();
    Matrix a(block);
    const passes::Place own{a.lane, 0, item};
    const R diagonal = a.lane < n ? passes::get<R>(call.d, own) * headroom : 0;
    shared.beside[a.lane] = a.lane + 1 < n ? passes::get<R>(call.e, own) * headroom : 0;
    a.sync();

    Divide divide(a, shared.lists, &shared.halves, shared.beside, n);
    const auto [value, rank] = divide.find_values(diagonal, n);
    if (a.lane < n) passes::put(call.values, {rank, 0, item}, value * (1 / headroom));
    if (a.lane == 0) call.info[item] = 0;
    divide.form_vectors();

    R scales[Matrix::columns]{};
    a.for_each([&](int /*row*/, int slot, R entry) { scales[slot] += entry * entry; });
    BATCHLAS_UNROLL
    for (R& scale : scales) scale = rsqrt(a.group_sum(scale));
    a.for_each([&](int /*row*/, int slot, R& entry) { entry = without_dust(entry * scales[slot]); });
    a.store(call.left, item, n);
  }
};

}  // namespace

Refusal solve_leaves(const gpu::Stream& stream, const Spectrum& call) {
  if (call.dtype() == DType::F64) return LeafKernel<double, 64>::launch(stream, call);
  return call.order() <= 64 ? LeafKernel<float, 64>::launch(stream, call)
                            : LeafKernel<float, 128>::launch(stream, call);
}

}  // namespace batchlas::ops
