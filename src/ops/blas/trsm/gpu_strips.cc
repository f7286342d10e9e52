// A block keeps an item's triangle in shared memory, beside the transpose of up to 32 right-hand sides for each of its
// warps, which then need not wait for each other.
#include "device/strip_solves.hh"
#include "ops/blas/trsm/call.hh"

namespace batchlas::ops {
namespace {

using namespace device;

template <class T>
struct Kernel {
  using Matrix = StripMatrix<T>;
  static constexpr int max_threads = 128;
  static constexpr int max_registers = sizeof(T) == 16 ? 168 : 128;

  Trsm call;
  int parts;  ///< The blocks of an item.
  int width;  ///< The right-hand sides of each.

  static Refusal launch(const gpu::Stream& stream, const Trsm& call, int warps) {
    if (stream.limits.width != 32) return "it needs subgroups of 32 threads";
    if (call.order() > 1024) return "a block needs more shared memory than the device has";
    if (!(Item<T>::reaches(call.a) && Item<T>::reaches(call.b) && Item<T>::reaches(call.x)))
      return "an item spans 2^31 entries or more";
    const int order = round_up(static_cast<int>(call.order()), block_side);
    const auto cols = static_cast<int>(call.x.cols > 0 ? call.x.cols : 1);
    const int parts = (cols - 1) / (32 * warps) + 1;
    const int width = round_up((cols - 1) / parts + 1, block_side);
    const auto bytes =
        static_cast<int>((Matrix::triangle_size(order) + order * (width + 1)) * sizeof(T) + order * sizeof(Divisor<T>));
    return gpu::launch(stream, {call.x.batch * parts, 32 * warps, bytes}, Kernel{call, parts, width});
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const int64_t item = parts == 1 ? block.index() : block.index() / parts;
    const int first = static_cast<int>(block.index() - item * parts) * width;
    const auto n = static_cast<int>(call.order_of(item));
    const int sides = min(static_cast<int>(call.x.cols_of(item)) - first, width);
    if (sides <= 0 || n == 0) return;
    const Warps warps(block, block.threads() / 32);
    const Matrix l = Matrix::triangle(block.shared<T>(), n);
    T* const unknowns = block.shared<T>() + Matrix::triangle_size(n);
    const Matrix x = Matrix::rectangle(unknowns, sides);
    const int entries = l.rows() * (x.rows() + 1);
    auto* const divisors = reinterpret_cast<Divisor<T>*>(unknowns + entries);
    // An upper triangle is a lower one when the unknowns are taken from the last.
    const auto ordered = [&](Item<T> matrix) { return call.upper ? matrix.upside_down(n) : matrix; };
    const auto region_of = [&](const AnyMatrix& b) {
      return Region<T>{ordered(Item<T>::of(b, item)).transposed().from(first, 0), !b.lies_by_rows(), sides, n, Whole};
    };

    const Item<T> a = ordered(ordered(Item<T>::of(call.a, item)).transposed()).transposed();
    l.start_load(block, warps, {a, call.a.lies_by_rows(), n, n, BelowDiagonal});
    x.start_load(block, warps, region_of(call.b));
    for (int k = block.thread(); k < n; k += block.threads())
      divisors[k] = Divisor<T>(call.unit ? make<T>(1) : conj_if(call.conjugate, a.get(k, k)));
    block.finish_copies();
    if (call.alpha.real.template as<gpu::RealOf<T>>() != 1 || !call.alpha.imag.is_zero()) {
      for (int at = block.thread(); at < entries; at += block.threads())
        unknowns[at] = unknowns[at] * call.alpha.template as<T>();
      block.sync();
    }
    if (32 * warps.own < sides) {
      solve_strips<gpu::Range::Any>(warps.lane, x, l, call.conjugate, 32 * warps.own,
                                    [&](T value, int k) { return divisors[k].divide(value); });
    }
    block.sync();
    x.store(warps, region_of(call.x));
  }
};

}  // namespace

Refusal trsm_strips(const gpu::Stream& stream, const Trsm& call, const select::Knobs& knobs) {
  if (call.alpha.is_zero()) return "alpha is 0";
  return gpu::with_scalar(call.dtype(), [&]<class T>(T) { return Kernel<T>::launch(stream, call, knobs["warps"]); });
}

}  // namespace batchlas::ops
