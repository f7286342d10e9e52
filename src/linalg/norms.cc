// Norms and condition numbers, in all of NumPy's orders.
#include "batchlas/ops/cond.hh"
#include "batchlas/ops/gesvd.hh"
#include "batchlas/ops/inv.hh"
#include "batchlas/ops/norm.hh"
#include "linalg/kernel_norms.hh"
#include "linalg/request.hh"
#include "linalg/stacks.hh"
#include "passes/drivers.hh"
#include "passes/group_pass.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

using Summary = Summarise::Kind;

/// The orders that the ops have are spelled with the letters of `Norm`.
bool has_op(Order order) {
  return order != Order::Nuclear && order != Order::MinusOne && order != Order::MinusTwo && order != Order::MinusInf;
}

void summarise(const Work& work, const AnyMatrix& shape, const AnyMatrix& values, const AnyMatrix& results,
               Summary kind) {
  passes::run_pass(work.context,
                   passes::OnReals<Summarise>{{.shape = shape, .values = values, .results = results, .kind = kind}});
}

void summarise_spectrum(const Work& work, const AnyMatrix& a, const AnyMatrix& results, Summary kind) {
  const AnyMatrix values = work.scratch(results.dtype, std::min(a.rows, a.cols));
  batchlas::erased::gesvd(work.queue, a, values, {}, {}, {.jobu = Job::None, .jobvh = Job::None});
  summarise(work, a, values, results, kind);
}

void measure(const Work& work, const AnyMatrix& a, const AnyMatrix& norms) {
  const select::Context::Scope scope(work.context);
  const auto order = work.flags[0].as<Order>();
  if (has_op(order)) {
    batchlas::erased::norm(work.queue, a, norms, {static_cast<Norm>(order)});
  } else if (order == Order::Nuclear || order == Order::MinusTwo) {
    summarise_spectrum(work, a, norms, order == Order::Nuclear ? Summary::Sum : Summary::Least);
  } else {
    const AnyMatrix summed = order == Order::MinusOne ? a : a.transposed();
    const AnyMatrix sums = work.scratch(norms.dtype, summed.cols);
    passes::run_pass(work.context, SumColumns{.a = summed, .sums = sums});
    summarise(work, passes::product_shape(summed.transposed(), summed), sums, norms, Summary::Least);
  }
}

bool is_empty(const AnyMatrix& a) { return a.rows == 0 || a.cols == 0; }

void plan_norm(Plan& plan) {
  const auto order = plan.flag(0).as<Order>();
  if (!has_op(order) && order != Order::Nuclear && is_empty(plan.in(0)))
    runtime::reject("matrix_norm: x has the shape {}, and so no norm of a negative order", plan.shape_of(0));
  plan.number("the norms", plan.real());
}

/// Flag: the `Order`.
const Function& norms = define({
    .name = "norm",
    .title = "matrix_norm",
    .inputs = {{"x"}},
    .plan = plan_norm,
    .run = [](Work& work) { measure(work, work.in[0], work.out[0]); },
    .fails = false,
});

void plan_condition(Plan& plan) {
  const auto order = plan.flag(0).as<Order>();
  if (order != Order::Two && order != Order::MinusTwo) plan.order(0);
  if (is_empty(plan.in(0))) throw ShapeError("cond: it is not defined on empty matrices");
  plan.number("the condition numbers", plan.real());
}

/// Each item is scaled by a power of two, so that its norm and that of its inverse overflow only if their product does.
void run_condition(Work& work) {
  const AnyMatrix& a = work.in[0];
  const AnyMatrix& results = work.out[0];
  const auto order = work.flags[0].as<Order>();
  if (has_op(order)) {
    batchlas::erased::cond(work.queue, a, results, {static_cast<Norm>(order)});
    return;
  }
  AnyMatrix largest = work.scratch(results.dtype, 1);
  batchlas::erased::norm(work.queue, a, largest, {Norm::Max});
  largest.inc = 0;
  const AnyMatrix scaled = passes::scratch_like(work.context, a);
  passes::run_pass(work.context, passes::Rescale{.from = a, .to = scaled, .divisors = largest, .roughly = true});
  ConcludeCondition conclusion{.largest = largest, .factors = {}, .results = results};
  if (order == Order::MinusTwo) {
    summarise_spectrum(work, scaled, results, Summary::LastOverFirst);
  } else {
    conclusion.factors = work.scratch(results.dtype, 1);
    measure(work, scaled, results);
    {
      // The inverse takes the place of A, as the SVD of a norm leaves no room for both.
      const select::Context::Scope scope(work.context);
      batchlas::erased::inv(work.queue, copy_of(work.queue, work.context, scaled), scaled, {});
    }
    measure(work, scaled, conclusion.factors);
  }
  passes::run_pass(work.context, passes::OnReals<ConcludeCondition>{conclusion});
}

/// Flag: the `Order`.
const Function& conditions = define({
    .name = "condition",
    .title = "cond",
    .inputs = {{"x"}},
    .plan = plan_condition,
    .run = run_condition,
    .fails = false,
});

}  // namespace

erased::Request erased::matrix_norm(const AnyMatrix& a, Order order) { return request(norms, {order}, {a}); }

erased::Request erased::cond(const AnyMatrix& a, Order order) { return request(conditions, {order}, {a}); }

}  // namespace batchlas::linalg
