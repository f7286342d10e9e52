// The ops treat a matrix whose batch stride is 0 as the functions do: it is factorised once, and its items' columns go
// together where their strides allow that.
#include "linalg/products.hh"
#include "linalg/solves.hh"
#include "linalg/stacks.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/cholesky/posv/call.hh"
#include "ops/lu/gesv/call.hh"
#include "ops/lu/getrs/call.hh"
#include "ops/lu/getrs/kernel_checks.hh"
#include "passes/drivers.hh"
#include "select/shortcut.hh"

namespace batchlas::linalg {
namespace {

using select::Context;
using select::Shortcut;

Stack stack_of(const AnyMatrix& a) { return {a, {a.stride}}; }
bool is_shared(const AnyMatrix& a) { return a.stride == 0 && a.batch > 1 && !a.empty(); }

/// Makes one item of a call whose matrix is shared, or returns false if the columns of an operand do not line up.
bool fold(AnyMatrix& matrix, std::initializer_list<AnyMatrix*> sides) {
  if (!is_shared(matrix)) return false;
  const Stack shared = stack_of(matrix);
  const Fold batch({1, {matrix.batch}}, {&shared, 1});
  for (AnyMatrix* operand : sides) {
    const std::optional<Stack> view = batch.view(stack_of(*operand), false);
    if (!view) return false;
    *operand = flat(*view, batch.own());
  }
  matrix = flat(shared, batch.own());
  return true;
}

bool take_product(Context& context, const ops::Gemm& given) {
  if (!is_shared(given.a) && !is_shared(given.b)) return false;
  ops::Gemm call{is_shared(given.a) ? ops::Product(given) : given.transposed()};
  if (!fold(call.a, {&call.b, &call.c, &call.out})) return false;
  in_panels(context, call, [&](const ops::Product& part) { context.run(ops::Gemm{part}); });
  return true;
}

bool take_triangle(Context& context, ops::Trsm call) {
  if (!fold(call.a, {&call.b, &call.x})) return false;
  context.run(call);
  return true;
}

bool take_cholesky_factor(Context& context, const ops::Solve& given) {
  ops::Potrs call{given};
  if (!fold(call.factors, {&call.b, &call.x})) return false;
  context.run(call);
  return true;
}

/// `pivots` may be null.
template <class Call>
bool take_system(Context& context, const Call& call, Flag flag, int32_t* pivots,
                 SharedFactors (*solve)(const Stacks&, const Batch&)) {
  if (!is_shared(call.a) || call.x.empty()) return false;
  Queue queue = context.queue();
  const Flags flags{flag};
  const AnyMatrix b = call.b.data == call.x.data ? copy_of(queue, context, call.b) : call.b;
  const std::array in{stack_of(call.a), stack_of(b)};
  const std::array out{stack_of(call.x)};
  const Stacks stacks{{queue, context, flags, Care::None}, {1, {call.x.batch}}, in, out, nullptr};
  const SharedFactors found = solve(stacks, {1, {1}});
  const auto spread = [&](const Stack& shared, int32_t* each) {
    copy_items(stacks, stacks.batch, shared,
               stack_of(AnyMatrix::packed(each, DType::I32, shared.item.rows, 1, call.x.batch)));
  };
  if (pivots != nullptr) spread(found.pivots, pivots);
  int32_t* const info = passes::integers(context, 1, call.x.batch, call.info);
  spread(found.codes, info);
  passes::run_pass(context, ops::CheckSolution{.b = b, .x = call.x, .info = info});
  passes::run_pass(context, passes::Move{.from = call.x, .to = call.x, .info = info});
  return true;
}

bool take_general(Context& context, const ops::Gesv& call) {
  return take_system(context, call, call.trans, call.pivots, solve_by_shared_lu);
}

bool take_positive(Context& context, const ops::Posv& call) {
  return take_system(context, call, call.uplo, nullptr, solve_by_shared_cholesky);
}

const std::array shortcuts{Shortcut::of<ops::Gemm, take_product>(), Shortcut::of<ops::Trsm, take_triangle>(),
                           Shortcut::of<ops::Solve, take_cholesky_factor, ops::Potrs>(),
                           Shortcut::of<ops::Gesv, take_general>(), Shortcut::of<ops::Posv, take_positive>()};

}  // namespace
}  // namespace batchlas::linalg
