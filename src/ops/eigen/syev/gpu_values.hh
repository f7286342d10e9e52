// Eigenvalues alone. A block reduces its items in turns, and keeps only their tridiagonal matrices. A thread for each
// item then runs the QL iteration, so the scalar recurrences of a whole warp's items take the time of one.
#pragma once

#include "batchlas/device/detail/tridiagonalise.hh"
#include "device/thread_ql.hh"
#include "ops/eigen/syev/gpu_columns.hh"

namespace batchlas::ops::by_columns {

template <class T, int Order, int Parts, int Columns, int Stage, int Registers>
struct ValuesKernel : Tier<T, Order, Parts, Columns, Stage, Registers, true> {
  using Base = Tier<T, Order, Parts, Columns, Stage, Registers, true>;
  using R = RealOf<T>;
  using Base::call, Base::items;
  using typename Base::Matrix, typename Base::Reduction;
  static constexpr int most_items = 32;

  /// The results of the reductions. Neighbouring items lie in neighbouring banks.
  struct alignas(16) Kept {
    Band<R> bands[Order + 1][most_items];  ///< The first row is only read ahead.
    R units[most_items];
  };

  struct Shared {
    typename Reduction::Reflectors reflectors;
    typename Reduction::Scratch scratch;
    uint32_t sizes[Matrix::groups];
  };

  int turns = 1;

  /// The blocks share the batch evenly, in as few waves as can hold it.
  Refusal launch(const gpu::Stream& stream) {
    const int bytes = int{sizeof(Kept)} + items * Base::spaced(sizeof(Shared));
    const int by_registers = 65536 / (Registers * Base::max_threads);
    const int by_memory = stream.limits.shared_bytes / (bytes + 1024);
    const int64_t at_once =
        int64_t{items} * stream.limits.multiprocessors * (by_memory < by_registers ? by_memory : by_registers);
    const int64_t rounds = (call.a.batch - 1) / (at_once > 0 ? at_once : 1) + 1;
    const int64_t waves = (rounds - 1) / (most_items / items) + 1;
    turns = static_cast<int>((rounds - 1) / waves + 1);
    return gpu::launch(stream, {(call.a.batch - 1) / (turns * items) + 1, Base::max_threads, bytes}, *this);
  }

  BATCHLAS_DEVICE void operator()(gpu::Block block) const {
    const auto n = static_cast<int>(call.order());
    const int count = turns * items;
    const int64_t first = block.index() * count;
    Kept& kept = *block.shared<Kept>();
    Shared& shared = *block.shared<Shared>(int{sizeof(Kept)} + Matrix::item_of(block) * Base::spaced(sizeof(Shared)));
    Matrix a(block);
    BATCHLAS_ROLLED
    for (int place = Matrix::item_of(block); place < count; place += items) {
      const R unit = Base::load(a, first + place, Base::order_of(first + place), shared.sizes);
      const R diagonal = Reduction(a, shared.reflectors, n).reduce(shared.scratch);
      if (a.lane < n) kept.bands[a.lane + 1][place] = {diagonal, shared.reflectors.beside[a.lane]};
      if (a.lane == 0) kept.units[place] = unit;
    }
    block.sync();
    if (const int place = block.thread(); place < count && first + place < call.a.batch) {
      const int unknown = iterate(&kept.bands[1][place], n);
      if (call.info != nullptr) call.info[first + place] = kept.units[place] > 0 ? unknown : -1;
      if (unknown != 0) kept.units[place] = Constants<R>::nan;
    }
    block.sync();
    BATCHLAS_ROLLED
    for (int place = Matrix::item_of(block); place < count && first + place < call.a.batch && a.lane < n;
         place += items) {
      const R value = kept.bands[a.lane + 1][place].d;
      int rank = 0;
      BATCHLAS_UNROLL_BY(4)
      for (int i = 0; i < n; ++i) {
        const R other = kept.bands[i + 1][place].d;
        rank += (i < a.lane ? other <= value : other < value) ? 1 : 0;
      }
      *gpu::address<R>(call.w, {rank, 0, first + place}) = value * kept.units[place];
    }
  }

  /// Leaves the eigenvalues on the diagonal. Returns how many did not converge, which should be 0.
  BATCHLAS_DEVICE static int iterate(Band<R>* bands, int n) {
    constexpr int steps_per_value = 30;
    const auto row = [&](int i) -> Band<R>& { return bands[i * most_items]; };
    int top = 0;
    int bottom = 0;
    BATCHLAS_ROLLED
    for (int steps = 0; steps < steps_per_value * n; ++steps) {
      while (top < n - 1 && abs(row(top).e) <= negligible_beside(row(top).d, row(top + 1).d)) ++top;
      if (top == n - 1) break;
      const R negligible = negligible_beside(row(top).d, row(top + 1).d);
      if (bottom <= top) {
        for (bottom = top + 1; bottom < n - 1 && abs(row(bottom).e) > negligible;) ++bottom;
      }
      QlStep<R> chase(wilkinson_shift(row(top).d, row(top).e, row(top + 1).d), row(bottom).d);
      Band<R> old = row(bottom - 1);
      BATCHLAS_UNROLL_BY(2)
      for (int i = bottom - 1; i >= top; --i) {
        const Band<R> next = row(i - 1);
        const auto [d, e] = chase.advance({old.d, old.e});
        row(i + 1) = {d, e};
        if (abs(e) <= negligible) bottom = i + 1;
        old = next;
      }
      const auto [d, e] = chase.finish();
      row(top) = {d, e};
    }
    return n - 1 - top;
  }
};

}  // namespace batchlas::ops::by_columns
