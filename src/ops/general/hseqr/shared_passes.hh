// What the drivers of the general eigenproblem run their shared passes with.
#pragma once

#include "ops/general/hseqr/kernel_window.hh"
#include "passes/run_normalise.hh"

namespace batchlas::ops {

/// The most blocks that an item of `a` has work for, while the device has multiprocessors to spare.
inline int blocks_to_share(const select::Context& context, const AnyMatrix& a) {
  if (!context.device().is_gpu()) return 1;
  const int64_t spare = context.stream().limits.multiprocessors / std::max<int64_t>(a.batch, 1);
  return static_cast<int>(std::clamp<int64_t>(std::min(a.rows / 32, spare), 1, 16));
}

template <class Pass>
void run_shared(select::Context& context, const Pass& pass, int blocks) {
  constexpr std::array<void (*)(const Pass&), std::size(simd::all_isas)> kernels = BATCHLAS_PER_ISA(run_shared_on_cpu);
  context.step(Pass::name, [&] {
    if (context.device().is_gpu()) return run_shared_on_gpu(context.stream(), pass, blocks);
    kernels.at(static_cast<std::size_t>(context.settings().cpu_isa))(pass);
  });
}

/// The capacity of the windows for items of `a`: a multiple of 8, up to `most`, that the device has room for.
inline int window_capacity(const select::Context& context, const AnyMatrix& a, int most) {
  const bool on_gpu = context.device().is_gpu();
  int capacity = static_cast<int>(
      std::min<int64_t>({(std::max<int64_t>(a.rows, 1) + 7) / 8 * 8, most, on_gpu ? widest_gpu_window : most}));
  while (on_gpu && window_needs(a, capacity).bytes + passes::reduction_bytes > context.stream().limits.shared_bytes)
    capacity -= 8;
  return capacity;
}

/// Scratch for square items with the orders of `a`. A long column takes an odd number of cache lines, so that a row
/// spreads over the whole cache.
inline AnyMatrix square_scratch(select::Context& context, const AnyMatrix& a) {
  const int64_t line = 64 / size_of(a.dtype);
  const int64_t ld = a.rows < 8 * line ? a.rows : ((a.rows + line - 1) / line | 1) * line;
  return passes::sized(context.scratch(a.dtype, ld, a.rows, a.batch).block(0, 0, a.rows, a.rows), a, a);
}

/// A scaled copy of a Hessenberg matrix or a Schur form, with zeros below it.
struct ScaledForm {
  AnyMatrix h;
  passes::Scales scales;

  ScaledForm(select::Context& context, const AnyMatrix& given)
      : h(square_scratch(context, given)), scales(passes::scales_for(context, given)) {
    passes::normalise(
        context, {.from = given, .to = h, .scales = scales, .shape = passes::Normalise::Shape::Tall, .from_below = 1});
  }
};

}  // namespace batchlas::ops
