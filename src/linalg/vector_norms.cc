// The norms of vectors, in any power, and their gradients. The vectors along the innermost axis of the batch become the
// columns of one item, so that they need no copy however they lie in memory.
#include "batchlas/ops/norm.hh"
#include "linalg/adjoints/backward.hh"
#include "linalg/kernel_norms.hh"
#include "linalg/stacks.hh"
#include "passes/drivers.hh"

namespace batchlas::linalg {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Takes that axis from the batch, if it has one.
void fold_innermost(Batch& batch, std::span<Stack> operands) {
  if (batch.axes == 0) return;
  for (Stack& stack : operands) {
    stack.item.cols = batch.extents[0];
    stack.item.ld = stack.strides[0];
    stack.item.any_strides = true;
    std::shift_left(std::begin(stack.strides), std::end(stack.strides), 1);
  }
  std::shift_left(std::begin(batch.extents), std::end(batch.extents), 1);
  --batch.axes;
}

/// `on_cpu` serves a CPU if it `suits`.
template <class Pass>
void run_either(select::Context& context, const Pass& pass, bool suits,
                const std::array<void (*)(const Pass&), std::size(simd::all_isas)>& on_cpu) {
  if (context.device().is_gpu() || !suits || is_complex(pass.x.dtype) || pass.x.empty())
    return passes::run_pass(context, pass);
  context.step(Pass::name, [&] { on_cpu.at(static_cast<std::size_t>(context.settings().cpu_isa))(pass); });
}

bool is_plain(double power) { return power == 1 || power == 2 || power == infinity; }

/// Writes the norm of each column to a row.
void measure_columns(const Work& work, double power) {
  MeasureParts pass{.x = work.in[0], .norms = {}, .power = power};
  const auto measure = [&] {
    const bool suits = is_plain(pass.power) && pass.x.cols > 1 && pass.x.ld == 1 && pass.norms.ld == 1;
    run_either(work.context, pass, suits, BATCHLAS_PER_ISA(measure_across));
  };
  while (pass.x.rows > MeasureParts::terms) {
    const int64_t parts = (pass.x.rows - 1) / MeasureParts::terms + 1;
    pass.norms = work.scratch(work.out[0].dtype, pass.x.cols, parts).transposed();
    measure();
    pass = {.x = pass.norms, .norms = {}, .power = power == 0 ? 1 : power};
  }
  pass.norms = work.out[0];
  measure();
}

void measure_vectors(Stacks& stacks) {
  const auto power = stacks.flags[0].as<double>();
  Batch batch = stacks.batch;
  std::array operands{stacks.in[0], stacks.out[0]};
  const bool on_gpu = stacks.context.device().is_gpu();
  const bool are_interleaved = batch.axes > 0 && operands[0].strides[0] == 1 && operands[0].item.rows > 1 &&
                               !stacks.context.ragged() && !stacks.context.reproducible();
  if (are_interleaved && (on_gpu || !is_complex(operands[0].item.dtype))) {
    fold_innermost(batch, operands);
  } else if (is_plain(power)) {
    const Norm kind = power == 1 ? Norm::One : (power == 2 ? Norm::Frobenius : Norm::Max);
    return each_run(stacks,
                    [kind](Work& work) { batchlas::erased::norm(work.queue, work.in[0], work.out[0], {kind}); });
  }
  each_run(stacks, batch, {operands[0]}, {operands[1]}, [power](Work& work) { measure_columns(work, power); });
}

/// Of items with one column. Flag: the power.
[[maybe_unused]] const Function& power_norm = define({
    .name = "power_norm",
    .title = "vector_norm",
    .inputs = {{"x"}},
    .plan = [](Plan& plan) { plan.number("the norms", plan.real()); },
    .run_stacks = measure_vectors,
    .fails = false,
});

/// Its operands are the vectors, their norms and the cotangents. The power is finite.
[[maybe_unused]] const Function& power_norm_backward =
    adjoints::define_backward("power_norm_backward", [](Stacks& stacks) {
      if (stacks.out.empty() || stacks.batch.items() == 0) return;
      Batch batch = stacks.batch;
      std::array operands{stacks.in[0], stacks.in[1], stacks.in[2], stacks.out[0]};
      fold_innermost(batch, operands);
      each_run(stacks, batch, {operands[0], operands[1], operands[2]}, {operands[3]}, [](Work& work) {
        const SlopeOfNorm pass{work.in[0], work.in[1], work.in[2], work.out[0], work.flags[0].as<double>()};
        run_either(work.context, pass, pass.power == 2, BATCHLAS_PER_ISA(slope_of_length));
      });
    });

}  // namespace
}  // namespace batchlas::linalg
