// Whole powers of a matrix, by squaring.
#include "linalg/powers.hh"

#include "batchlas/ops/gemm.hh"
#include "linalg/stacks.hh"
#include "passes/drivers.hh"
#include "passes/run_groups.hh"

namespace batchlas::linalg {
namespace {

/// The products go to the result and to scratch in turn, so that the last one is in its place.
void raise(Work& work) {
  const AnyMatrix& a = work.in[0];
  const auto power = work.flags[0].as<uint64_t>();
  AnyMatrix next = passes::sized(work.out[0], a, a);
  if (power < 2) return passes::run_pass(work.context, passes::Move{.from = power == 0 ? AnyMatrix{} : a, .to = next});
  const std::vector<bool> squares = squarings(power);
  AnyMatrix other = squares.size() > 1 ? passes::scratch_like(work.context, next.transposed()).transposed() : next;
  if (squares.size() % 2 == 0) std::swap(next, other);
  AnyMatrix x = a;
  for (const bool is_square : squares) {
    batchlas::erased::gemm(work.queue, x, is_square ? x : a, next, {});
    x = next;
    std::swap(next, other);
  }
}

/// Flag: the power, which is not negative.
[[maybe_unused]] const Function& whole_power = define({
    .name = "whole_power",
    .title = "matrix_power",
    .inputs = {{"a"}},
    .plan = [](Plan& plan) { plan.matrix("the result", plan.order(0), plan.order(0)); },
    .run = raise,
    .fails = false,
    .ignores_identity = true,
});

}  // namespace
}  // namespace batchlas::linalg
