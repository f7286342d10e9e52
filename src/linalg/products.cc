// The product of matrices, and arithmetic entry by entry.
#include "batchlas/ops/elementwise.hh"
#include "batchlas/ops/gemm.hh"
#include "linalg/request.hh"
#include "linalg/stacks.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

Transpose transpose_of(Flag flag) { return flag.as(Transpose::NoTrans); }

void plan_product(Plan& plan) {
  const AnyMatrix a = transpose_of(plan.flag(0)) == Transpose::NoTrans ? plan.in(0) : plan.in(0).transposed();
  const AnyMatrix b = transpose_of(plan.flag(1)) == Transpose::NoTrans ? plan.in(1) : plan.in(1).transposed();
  if (plan.operand(0).axes == 0 || plan.operand(1).axes == 0 || a.cols != b.rows) {
    runtime::reject("matmul: x1 has the shape {} and x2 {}; they need a shared inner dimension", plan.shape_of(0),
                    plan.shape_of(1));
  }
  Output& product = plan.matrix("the product", a.rows, b.cols);
  product.drops_rows = plan.operand(0).axes == 1;
  product.drops_cols = plan.operand(1).axes == 1;
}

/// The entries of a factor that would be read again for each item that shares it.
int64_t repeated_entries(const Stack& factor, const Batch& batch) {
  return factor.item.rows * factor.item.cols * (batch.items() - own_items(batch, {&factor, 1}).items());
}

/// A shared right factor is the shared left factor of the transposed product.
void run_product(Stacks& stacks) {
  const auto applied = [&](int index) {
    return transpose_of(stacks.flags[index]) == Transpose::NoTrans ? stacks.in[index] : transposed(stacks.in[index]);
  };
  const Stack a = applied(0);
  const Stack b = applied(1);
  const bool by_rows = repeated_entries(b, stacks.batch) > repeated_entries(a, stacks.batch);
  const Body multiply = [by_rows](Work& work) {
    const auto stored = [&](int index) {
      const bool flipped = by_rows != (transpose_of(work.flags[index]) != Transpose::NoTrans);
      const AnyMatrix& factor = work.in[by_rows ? 1 - index : index];
      return flipped ? factor.transposed() : factor;
    };
    batchlas::erased::gemm(work.queue, stored(0), stored(1), by_rows ? work.out[0].transposed() : work.out[0],
                           {.transA = transpose_of(work.flags[0]),
                            .transB = transpose_of(work.flags[1]),
                            .precision = work.flags[2].as(Precision::Exact)});
  };
  if (by_rows) return by_columns(stacks, {transposed(b), transposed(a)}, {transposed(stacks.out[0])}, multiply);
  by_columns(stacks, {a, b}, {stacks.out[0]}, multiply);
}

/// Flags: the two `Transpose` and the `Precision`.
const Function& product = define({
    .name = "multiply",
    .title = "matmul",
    .inputs = {{"x1", Axes::Row}, {"x2", Axes::Sides}},
    .plan = plan_product,
    .run_stacks = run_product,
    .fails = false,
});

/// Flags: the `Combine`, and the parts of alpha and of beta.
const Function& combination = define({
    .name = "combine",
    .title = "elementwise",
    .inputs = {{.name = "a", .reusable = true}, {.name = "b", .reusable = true}},
    .plan = [](Plan& plan) { plan.matrix("the result", plan.in(0).rows, plan.in(0).cols); },
    .run =
        [](Work& work) {
          const auto number = [&](int first) {
            return std::complex(work.flags[first].as<double>(), work.flags[first + 1].as<double>());
          };
          batchlas::erased::elementwise(work.queue, work.in[0], work.in[1],
                                        {work.flags[0].as<Combine>(), number(1), number(3), work.out[0]});
        },
    .fails = false,
});

}  // namespace

erased::Request erased::matmul(const AnyMatrix& a, const AnyMatrix& b, const MatmulOptions& options) {
  return request(product, {options.transA, options.transB, options.precision}, {a, b}, {}, options.shapes);
}

erased::Request erased::combine(Combine how, Number alpha, const AnyMatrix& a, Number beta, const AnyMatrix& b,
                                const BatchShapes& shapes) {
  return request(combination,
                 {how, alpha.value().real(), alpha.value().imag(), beta.value().real(), beta.value().imag()}, {a, b},
                 {}, shapes);
}

}  // namespace batchlas::linalg
