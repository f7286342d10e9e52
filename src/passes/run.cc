#include "passes/run.hh"

#include <numeric>

#include "passes/move_lines.hh"
#include "select/op.hh"

namespace batchlas::passes {

void run_whole_item(const TracePivots& pass, int64_t item) {
  const auto rows = static_cast<int32_t>(pass.factors.rows_of(item));
  const auto steps = static_cast<int32_t>(std::min<int64_t>(rows, pass.factors.cols_of(item)));
  const int32_t* const pivots = pass.pivots + item * std::min(pass.factors.rows, pass.factors.cols);
  const auto partner = [&](int32_t k) { return pass.above + partner_of(k, pivots[k], pass.first_row, rows); };
  for (int32_t k = 0; pass.copy != nullptr && k < steps; ++k)
    pass.copy[item * pass.copy_stride + pass.above + k] = partner(k) + pass.copy_first_row;
  if (pass.origins == nullptr) return;
  const int64_t count = pass.above + pass.factors.rows;
  int32_t* const origins = pass.origins + item * count;
  std::iota(origins, origins + count, 0);
  for (int32_t done = 0; done < steps; ++done) {
    const int32_t k = pass.undo ? steps - 1 - done : done;
    std::swap(origins[pass.above + k], origins[partner(k)]);
  }
}

void run_pass(select::Context& context, const Move& pass) {
  constexpr std::array<void (*)(const Move&), std::size(simd::all_isas)> kernels = BATCHLAS_PER_ISA(move_lines);
  const AnyMatrix lines = pass.to.lies_by_rows() ? pass.to.transposed() : pass.to;
  if (context.device().is_gpu() || lines.empty() || lines.inc != 1 || lines.rows < 32)
    return run_pass<Move>(context, pass);
  context.step(Move::name, [&] { kernels.at(static_cast<std::size_t>(context.settings().cpu_isa))(pass); });
}

template void run_pass(select::Context&, const Rescale&);
template void run_pass(select::Context&, const TracePivots&);
template void run_pass(select::Context&, const MergeInfo&);
template void run_pass(select::Context&, const CheckDiagonal&);

}  // namespace batchlas::passes
