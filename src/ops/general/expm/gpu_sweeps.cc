// The steps between the driver's products. A block takes a slice of an item's real numbers, 16 bytes to a thread.
#include "batchlas/device/detail/local.hh"
#include "ops/general/expm/kernel_exponential.hh"
#include "ops/general/expm/scratch.hh"
#include "passes/gpu_group.hh"

namespace batchlas::ops {
namespace {

using namespace device;

constexpr int threads = 256;
static_assert(ExpmScratch::most_slices <= threads);

template <class R>
class Slice {
 public:
  BATCHLAS_DEVICE Slice(gpu::Block block, const ExpmScratch& scratch)
      : group_(block, nullptr),
        scratch_(scratch),
        item_(block.index() / scratch.slices),
        slice_(static_cast<int>(block.index() - item_ * scratch.slices)),
        parts_(is_complex(scratch.call.dtype()) ? 2 : 1),
        column_(scratch.order() * parts_ / size) {
    const int64_t chunks = column_ * scratch.order();
    const int64_t each = (chunks + scratch.slices - 1) / scratch.slices;
    begin_ = slice_ * each;
    end_ = min(begin_ + each, chunks);
  }

  BATCHLAS_DEVICE static bool any(bool condition) { return condition; }

  BATCHLAS_DEVICE void load() {
    Magnitude<R> seen;
    Chunk<R>* const to = matrix(0);
    each_chunk([&](int64_t at) {
      Chunk<R> chunk{};
      each_active(scratch_.call.a, at, [&](int e, const R& entry) { seen.see(chunk[e] = entry); });
      to[at] = chunk;
    });
    record(0, group_.max(largest_or_infinity(seen)));
    if (slice_ == 0 && group_.lane() < 2) scratch_.orders_of(group_.lane())[item_] = 0;
  }

  /// An item that is not finite becomes zero.
  BATCHLAS_DEVICE void shrink() {
    const R factor = scaling().factor;
    if (factor == 1) return;
    each_chunk([&](int64_t at) {
      for (R& entry : matrix(0)[at].elements) entry = factor < 1 ? entry * factor : 0;
    });
  }

  /// If an item needs the next power, some slice has more than its share of the norm. That slice asks for it.
  BATCHLAS_DEVICE void measure(int power) {
    if (power > 1 && scratch_.orders_of(power - 2)[item_] == 0) return;
    const Chunk<R>* const from = matrix(power);
    R squares = 0;
    each_chunk([&](int64_t at) {
      const Chunk<R> chunk = from[at];
      for (const R entry : chunk.elements) squares += entry * entry;
    });
    squares = group_.sum(squares);
    record(power, squares);
    if (power == 3) return;
    const R bound = squares * R(1.0625) * scratch_.slices;
    const bool needed = power == 1 ? Plan::needs_third(bound) : Plan::needs_sixth(total(1), bound);
    if (needed && group_.lane() == 0) scratch_.orders_of(power - 1)[item_] = static_cast<int32_t>(scratch_.order());
  }

  /// Replaces the powers by the five sums of `TaylorForm`.
  BATCHLAS_DEVICE void combine() {
    Plan plan = scaling();
    const R second = total(1);
    const bool has_third = Plan::needs_third(second);
    const R third = has_third ? total(2) : 0;
    const bool has_sixth = Plan::needs_sixth(second, third);
    const TaylorForm<R> form = plan.polynomial(*this, second, third, has_sixth ? total(3) : 0);
    BATCHLAS_ROLLED
    for (int64_t at = begin_ + group_.lane(); at < end_; at += threads) {
      const Chunk<R> a = matrix(0)[at];
      const Chunk<R> a2 = matrix(1)[at];
      const Chunk<R> a3 = has_third ? matrix(2)[at] : Chunk<R>{};
      const Chunk<R> a6 = has_sixth ? matrix(3)[at] : Chunk<R>{};
      const auto write = [&](int index, const PowerSum<R>& weights) {
        Chunk<R> sum;
        BATCHLAS_UNROLL
        for (int e = 0; e < size; ++e) sum[e] = Plan::weighted(weights, a[e], a2[e], a3[e], a6[e]);
        matrix(index)[at] = sum;
      };
      write(0, form.left);
      write(1, form.right);
      write(2, form.inner);
      write(3, form.outer);
      write(4, form.rest);
    }

    const auto squarings = static_cast<int>(plan.squarings);
    const int early = ExpmScratch::early(squarings);
    group_.sync();
    const int64_t step = (scratch_.order() + 1) * parts_;
    for (int64_t at = ((begin_ * size + step - 1) / step + group_.lane()) * step; at < end_ * size;
         at += threads * step) {
      reinterpret_cast<R*>(matrix(3))[at] += form.constant;
      // The early squarings add the identity themselves.
      if (early == 0) reinterpret_cast<R*>(matrix(4))[at] += 1;
    }
    if (slice_ != 0 || group_.lane() >= ExpmScratch::plain_squarings) return;
    const bool squares = early + group_.lane() < squarings;
    scratch_.orders_of(2 + group_.lane())[item_] = squares ? static_cast<int32_t>(scratch_.order()) : 0;
    if (group_.lane() == 0) scratch_.squarings[item_] = squarings;
  }

  BATCHLAS_DEVICE void add() {
    const Chunk<R>* __restrict__ const from = matrix(2);
    Chunk<R>* __restrict__ const to = matrix(3);
    each_chunk([&](int64_t at) {
      Chunk<R> sum = to[at];
      const Chunk<R> term = from[at];
      BATCHLAS_UNROLL
      for (int e = 0; e < size; ++e) sum[e] += term[e];
      to[at] = sum;
    });
  }

  BATCHLAS_DEVICE void store() {
    const Chunk<R>* const from = matrix(scratch_.after(scratch_.squarings[item_]));
    Magnitude<R> seen;
    each_chunk([&](int64_t at) {
      const Chunk<R> chunk = from[at];
      each_active(scratch_.call.x, at, [&](int e, R& entry) { seen.see(entry = chunk[e]); });
    });
    record(1, group_.max(largest_or_infinity(seen)));
  }

  BATCHLAS_DEVICE void finish() {
    const bool given = largest(0) < Constants<R>::infinity;
    const bool found = largest(1) < Constants<R>::infinity;
    int32_t* const info = scratch_.call.info;
    if (info != nullptr && slice_ == 0 && group_.lane() == 0) info[item_] = given ? (found ? 0 : -2) : -1;
    if (given && found) return;
    BATCHLAS_ROLLED
    for (int64_t at = begin_ + group_.lane(); at < end_; at += threads)
      each_active(scratch_.call.x, at, [](int /*e*/, R& entry) { entry = Constants<R>::nan; });
  }

 private:
  using Plan = Scaling<R, R>;
  static constexpr int size = Chunk<R>::size;

  BATCHLAS_DEVICE Chunk<R>* matrix(const AnyMatrix& all) const {
    return static_cast<Chunk<R>*>(all.data) + item_ * column_ * scratch_.order();
  }
  BATCHLAS_DEVICE Chunk<R>* matrix(int index) const { return matrix(scratch_.matrices[index]); }

  template <class Visit>
  BATCHLAS_DEVICE void each_chunk(const Visit& visit) const {
    BATCHLAS_UNROLL_BY(2)
    for (int64_t at = begin_ + group_.lane(); at < end_; at += threads) visit(at);
  }

  /// Calls `visit(e, number)` with the numbers of an operand that belong to a chunk.
  template <class Visit>
  BATCHLAS_DEVICE void each_active(const AnyMatrix& a, int64_t at, const Visit& visit) const {
    const int64_t col = at / column_;
    const int64_t top = (at - col * column_) * size >> (parts_ - 1);
    const int64_t n = a.rows_of(item_);
    R* const first = static_cast<R*>(a.data) + (item_ * a.stride + col * a.ld + top * a.inc) * parts_;
    BATCHLAS_UNROLL
    for (int e = 0; e < size; ++e) {
      const int row = e >> (parts_ - 1);
      if (col < n && top + row < n) visit(e, first[row * a.inc * parts_ + (e & (parts_ - 1))]);
    }
  }

  BATCHLAS_DEVICE R* partial(int list) const {
    return static_cast<R*>(scratch_.norms) + (item_ * 4 + list) * scratch_.slices;
  }
  BATCHLAS_DEVICE void record(int list, R value) const {
    if (group_.lane() == 0) partial(list)[slice_] = value;
  }
  BATCHLAS_DEVICE R own(int list) const { return group_.lane() < scratch_.slices ? partial(list)[group_.lane()] : 0; }
  BATCHLAS_DEVICE R total(int list) { return group_.sum(own(list)); }
  BATCHLAS_DEVICE R largest(int list) { return group_.max(own(list)); }
  BATCHLAS_DEVICE Plan scaling() { return {*this, largest(0), static_cast<R>(scratch_.order())}; }

  passes::BlockGroup group_;
  const ExpmScratch& scratch_;
  int64_t item_;
  int slice_;
  int parts_;
  int64_t column_;  ///< In chunks, as are the next two.
  int64_t begin_;
  int64_t end_;
};

template <class R, bool Combines>
struct SweepKernel {
  static constexpr int max_threads = threads;
  static constexpr int max_registers = Combines ? (sizeof(R) == 4 ? 85 : 128) : 64;

  ExpmScratch scratch;
  ExpmSweep sweep;

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    using enum ExpmSweep;
    Slice<R> slice(block, scratch);
    if constexpr (Combines) return slice.combine();
    if (sweep == Load) return slice.load();
    if (sweep == Shrink) return slice.shrink();
    if (sweep == Add) return slice.add();
    if (sweep == Store) return slice.store();
    if (sweep == Finish) return slice.finish();
    slice.measure(static_cast<int>(sweep) - static_cast<int>(Shrink));
  }
};

}  // namespace

void expm_sweep(const gpu::Stream& stream, const ExpmScratch& scratch, ExpmSweep sweep) {
  const gpu::Grid grid{scratch.call.a.batch * scratch.slices, threads, passes::reduction_bytes};
  gpu::with_scalar(scratch.call.dtype(), [&]<class T>(T) {
    if (sweep == ExpmSweep::Combine) return gpu::launch(stream, grid, SweepKernel<RealOf<T>, true>{scratch, sweep});
    return gpu::launch(stream, grid, SweepKernel<RealOf<T>, false>{scratch, sweep});
  });
}

}  // namespace batchlas::ops
