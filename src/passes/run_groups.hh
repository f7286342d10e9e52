// What a driver runs its group passes with, and the scratch that the spectral ones fill.
#pragma once

#include "passes/diagonals.hh"
#include "passes/drivers.hh"
#include "passes/spectra.hh"
#include "runtime/text.hh"

namespace batchlas::passes {

inline int group_threads(const gpu::Limits& limits, const GroupNeeds& needs) {
  const int64_t wanted = std::clamp<int64_t>(needs.threads, 1, std::min(limits.threads, most_group_threads));
  return static_cast<int>((wanted + limits.width - 1) / limits.width * limits.width);
}

template <class Pass>
void run_groups(select::Context& context, const Pass& pass) {
  const GroupNeeds needs = pass.needs();
  if (!context.device().is_gpu()) {
    constexpr std::array<void (*)(const Pass&), std::size(simd::all_isas)> kernels =
        BATCHLAS_PER_ISA(run_groups_on_cpu);
    return context.step(Pass::name, [&] { kernels.at(static_cast<std::size_t>(context.settings().cpu_isa))(pass); });
  }
  const gpu::Limits limits = context.stream().limits;
  const int threads = group_threads(limits, needs);
  const int64_t bytes = (needs.bytes + threads / 32 * needs.team_bytes + 15) / 16 * 16;
  const bool spills = 2 * (bytes + reduction_bytes) > limits.shared_bytes;
  const select::Context::Scope scope(context);
  char* const local_memory = spills ? context.scratch(DType::I32, bytes / 4, 1, needs.items).item<char>(0) : nullptr;
  context.step(Pass::name, [&] { run_groups_on_gpu(context.stream(), pass, {threads, bytes, local_memory}); });
}

/// Reduces the trailing matrices in registers, if the device is a GPU and `kernel` takes their size. Returns whether it
/// did.
template <class Call>
bool finished_in_registers(select::Context& context, Refusal (*kernel)(const gpu::Stream&, const Call&),
                           const Call& rest) {
  if (!context.device().is_gpu()) return false;
  gpu::Stream probe = context.stream();
  probe.probe = true;
  if (kernel(probe, rest) != nullptr) return false;
  context.step("reduce in registers", [&] { kernel(context.stream(), rest); });
  return true;
}

/// A vector's entries from number `first` on.
inline AnyMatrix entries_from(const AnyMatrix& vector, int64_t first) {
  return vector.block(first, 0, vector.rows - first, 1);
}

/// Scratch whose columns are aligned to 32 bytes, unless they are so short that the padding would cost much.
inline AnyMatrix aligned_scratch(select::Context& context, DType dtype, int64_t rows, int64_t cols, int64_t batch) {
  const int64_t step = rows > 64 ? 32 / size_of(dtype) : 1;
  return context.scratch(dtype, (rows + step - 1) / step * step, cols, batch).block(0, 0, rows, cols);
}

/// `a` with the active rows of `rows` and the active columns of `cols`.
inline AnyMatrix sized(AnyMatrix a, const AnyMatrix& rows, const AnyMatrix& cols = {}) {
  if (!a.given()) return a;
  a.active_rows = rows.active_rows;
  a.skipped_rows = rows.skipped_rows;
  a.active_cols = cols.active_cols;
  a.skipped_cols = cols.skipped_cols;
  return a;
}

/// Rejects a caller's ragged batch, for an op whose routes take ragged items only as the scratch of another op's
/// driver.
inline void refuse_ragged(const runtime::Arguments& arguments) {
  if (arguments.ragged()) runtime::reject("{}: it takes no ragged batch", arguments.op());
}

/// A real vector for each item of `a`.
inline AnyMatrix reals_for(select::Context& context, const AnyMatrix& a, int64_t count) {
  return context.scratch(real_type(a.dtype), std::max<int64_t>(count, 0), 1, a.batch);
}

inline Scales scales_for(select::Context& context, const AnyMatrix& a) {
  return {reals_for(context, a, 1), integers(context, 1, a.batch)};
}

/// A scaled copy of the diagonals, `length` long.
inline Diagonals normalised(select::Context& context, const AnyMatrix& d, const AnyMatrix& e, int64_t length) {
  const Diagonals copy{reals_for(context, d, length), reals_for(context, d, length), reals_for(context, d, 1),
                       scales_for(context, d)};
  run_groups(context, NormaliseDiagonals{.d = d, .e = e, .to = copy});
  return copy;
}

/// A view with its rows, and by default its columns, in reverse order, which makes an upper triangle a lower one.
inline AnyMatrix reversed(const AnyMatrix& a, bool columns_too = true) {
  if (a.empty()) return a;
  AnyMatrix turned = a.block(a.rows - 1, columns_too ? a.cols - 1 : 0, a.rows, a.cols);
  turned.inc = -a.inc;
  turned.ld = columns_too ? -a.ld : a.ld;
  turned.any_strides = true;
  return turned;
}

}  // namespace batchlas::passes
