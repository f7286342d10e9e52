// The product of matrices, and arithmetic entry by entry.
#include "linalg/products.hh"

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
  const int64_t columns = by_rows ? a.item.rows : b.item.cols;
  const Body multiply = [by_rows, columns](Work& work) {
    const auto run = [&](const ops::Product& part) {
      const ops::Product given = by_rows ? part.transposed() : part;
      const Transpose left = transpose_of(work.flags[0]);
      const Transpose right = transpose_of(work.flags[1]);
      batchlas::erased::gemm(work.queue, left == Transpose::NoTrans ? given.a : given.a.transposed(),
                             right == Transpose::NoTrans ? given.b : given.b.transposed(), given.out,
                             {.transA = left, .transB = right, .precision = work.flags[2].as(Precision::Exact)});
    };
    const ops::Product whole{.a = work.in[0], .b = work.in[1], .c = work.out[0], .out = work.out[0], .alpha = {1}};
    whole.out.cols == columns ? run(whole) : in_panels(work.context, whole, run);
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

void in_panels(const select::Context& context, const ops::Product& folded,
               const std::function<void(const ops::Product&)>& run) {
  const int64_t side = std::max(folded.a.rows, folded.a.cols);
  const int64_t width = side <= 16 ? 32 : 64;
  const int64_t panels = folded.out.cols / width;
  if (!context.device().is_gpu() || folded.out.batch > 1 || side > 32 || panels < 2) return run(folded);
  const auto run_part = [&](int64_t first, int64_t cols, int64_t count) {
    ops::Product part = folded;
    part.a = detail::broadcast(folded.a, count);
    for (AnyMatrix* operand : {&part.b, &part.c, &part.out}) {
      *operand = operand->block(0, first, operand->rows, cols);
      operand->batch = count;
      operand->stride = cols * operand->ld;
    }
    if (cols > 0) run(part);
  };
  run_part(0, width, panels);
  run_part(panels * width, folded.out.cols % width, 1);
}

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
