// Functions of general matrices, and matrix equations. All but the exponential work on Schur forms.
#include "batchlas/linalg_functions.hh"
#include "batchlas/ops/expm.hh"
#include "batchlas/ops/gees.hh"
#include "batchlas/ops/gemm.hh"
#include "linalg/request.hh"
#include "linalg/stacks.hh"
#include "ops/general/gebal/call.hh"
#include "ops/general/trsyl/kernel_functions.hh"
#include "passes/run_in_room.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

constexpr Transpose adjoint = Transpose::ConjTrans;

/// `x` with the orders of two square matrices as its active rows and columns.
AnyMatrix between(AnyMatrix x, const AnyMatrix& left, const AnyMatrix& right) {
  x.active_rows = left.active_rows == nullptr ? left.active_cols : left.active_rows;
  x.active_cols = right.active_rows == nullptr ? right.active_cols : right.active_rows;
  return x;
}

void find_schur_form(const Work& work, const AnyMatrix& a, const AnyMatrix& t, const AnyMatrix& z, Span<int32_t> info) {
  const select::Context::Scope scope(work.context);
  batchlas::erased::gees(work.queue, a, work.scratch(ops::complex_type(a.dtype), a.rows), z, {.info = info, .out = t});
}

/// Writes alpha L M Rᴴ, or with `inward` alpha Lᴴ M R.
void transform(const Work& work, const AnyMatrix& left, const AnyMatrix& middle, const AnyMatrix& right,
               const AnyMatrix& result, bool inward = false, double alpha = 1) {
  const select::Context::Scope scope(work.context);
  const AnyMatrix half = between(work.scratch(result.dtype, result.rows, result.cols), left, right);
  batchlas::erased::gemm(work.queue, left, between(middle, left, right), half,
                         {.alpha = alpha, .transA = inward ? adjoint : Transpose::NoTrans});
  batchlas::erased::gemm(work.queue, half, right, between(result, left, right),
                         {.transB = inward ? Transpose::NoTrans : adjoint});
}

const Function& exponential = define({
    .name = "exponential",
    .title = "expm",
    .inputs = {{"a"}},
    .plan = [](Plan& plan) { plan.matrix("the result", plan.order(0), plan.order(0)); },
    .run = [](Work& work) { batchlas::erased::expm(work.queue, work.in[0], work.out[0], {.info = work.info}); },
    .ignores_identity = true,
});

/// The real parts of complex items, or with `part` = 1 their imaginary parts.
AnyMatrix parts_of(AnyMatrix a, int64_t part) {
  a.dtype = real_type(a.dtype);
  a.inc *= 2;
  a.ld *= 2;
  a.stride *= 2;
  a.any_strides = true;
  return advanced(a, part);
}

template <bool Logarithm>
void run_principal(Work& work) {
  const AnyMatrix a = between(work.in[0], work.in[0], work.in[0]);
  const AnyMatrix& result = work.out[0];
  int32_t* const info = passes::integers(work.context, 1, work.batch, work.info.empty() ? nullptr : work.info.data());
  if (!Logarithm && a.rows == 1) return passes::run_pass(work.context, ops::RootsOfNumbers{a, result, info});
  const auto square = [&] { return between(work.scratch(a.dtype, a.rows, a.rows), a, a); };
  const AnyMatrix t = square();
  const AnyMatrix z = square();
  const AnyMatrix imaginary = result.dtype == a.dtype ? AnyMatrix{} : square();
  find_schur_form(work, a, t, z, {info, static_cast<std::size_t>(work.batch)});
  if (a.empty()) return;
  passes::run_in_room(work.context, ops::SchurFunction{Logarithm, t, imaginary, info});
  if (!imaginary.given()) return transform(work, z, t, z, result);
  transform(work, z, t, z, parts_of(result, 0));
  transform(work, z, imaginary, z, parts_of(result, 1));
}

/// Flag: whether the result is complex even if A is real.
template <bool Logarithm>
const Function& define_principal(const char* name, const char* title) {
  return define({
      .name = name,
      .title = title,
      .inputs = {{"a"}},
      .plan =
          [](Plan& plan) {
            plan.matrix("the result", plan.order(0), plan.order(0),
                        plan.flag(0).as(false) ? ops::complex_type(plan.dtype()) : plan.dtype());
          },
      .run = run_principal<Logarithm>,
  });
}

const Function& square_root = define_principal<false>("square_root", "sqrtm");
const Function& logarithm = define_principal<true>("logarithm", "logm");

struct SchurForms {
  Stack t;
  Stack z;
  Stack codes;
};

/// One for each matrix that the input has, however many items share it.
SchurForms schur_forms(const Stacks& stacks, std::size_t input) {
  const Batch own = distinct_items(stacks, stacks.in.subspan(input, 1)).value_or(stacks.batch);
  const AnyMatrix& a = stacks.in[input].item;
  const auto square = [&] {
    Stack stack = scratch_stack(stacks, own, a.dtype, a.rows, a.rows);
    stack.item = between(stack.item, a, a);
    return stack;
  };
  const SchurForms forms{square(), square(), scratch_stack(stacks, own, DType::I32, 1)};
  each_run(stacks, own, {stacks.in[input]}, {forms.t, forms.z, forms.codes}, [](Work& work) {
    find_schur_form(work, between(work.in[0], work.in[0], work.in[0]), work.out[0], work.out[1], span_of(work.out[2]));
  });
  return forms;
}

enum class Equation : uint8_t { Sylvester, Continuous, Discrete };

void run_equation(const Stacks& stacks, Equation equation) {
  const SchurForms a = schur_forms(stacks, 0);
  const SchurForms b = equation == Equation::Sylvester ? schur_forms(stacks, 1) : a;
  const std::array inputs{a.t, a.z, a.codes, b.t, b.z, b.codes, stacks.in.back()};
  each_run({stacks, stacks.batch, inputs, stacks.out, stacks.info}, [equation](Work& work) {
    const AnyMatrix& left = work.in[1];
    const AnyMatrix& right = work.in[4];
    const AnyMatrix x = between(work.out[0], left, right);
    if (x.empty())
      return work.context.step("clear info", [&] { work.queue.zero_bytes(work.info.data(), 4 * work.info.size()); });
    const int sign = equation == Equation::Discrete ? -1 : 1;
    transform(work, left, work.in[6], right, x, true, sign);
    work.context.run(ops::Trsyl{.a = work.in[0],
                                .b = work.in[3],
                                .c = x,
                                .x = x,
                                .trans_b = equation == Equation::Sylvester ? Transpose::NoTrans : adjoint,
                                .sign = sign,
                                .discrete = equation == Equation::Discrete,
                                .info = work.info.empty() ? nullptr : work.info.data(),
                                .codes_a = work.in[2],
                                .codes_b = work.in[5]});
    transform(work, left, x, right, x);
  });
}

template <Equation Kind>
const Function& define_equation(const char* name, const char* title) {
  constexpr std::size_t q = Kind == Equation::Sylvester ? 2 : 1;
  return define({
      .name = name,
      .title = title,
      .inputs = q == 2 ? std::vector<Input>{{"a"}, {"b"}, {"q"}} : std::vector<Input>{{"a"}, {"q"}},
      .plan =
          [](Plan& plan) {
            const int64_t m = plan.order(0);
            const int64_t n = plan.order(q - 1);
            if (plan.in(q).rows != m || plan.in(q).cols != n) {
              runtime::reject("{}: q has the shape {}, but the equation needs (..., {}, {})", plan.title(),
                              plan.shape_of(q), m, n);
            }
            plan.matrix("X", m, n);
          },
      .run_stacks = [](Stacks& stacks) { run_equation(stacks, Kind); },
  });
}

const Function& sylvester = define_equation<Equation::Sylvester>("sylvester", "solve_sylvester");
const Function& continuous_lyapunov =
    define_equation<Equation::Continuous>("continuous_lyapunov", "solve_continuous_lyapunov");
const Function& discrete_lyapunov = define_equation<Equation::Discrete>("discrete_lyapunov", "solve_discrete_lyapunov");

}  // namespace

erased::Request erased::expm(const AnyMatrix& a, const MatrixFunctionOptions& options) {
  return request(exponential, {}, {a}, options.info);
}

erased::Request erased::sqrtm(const AnyMatrix& a, DType result, const MatrixFunctionOptions& options) {
  return request(square_root, {is_complex(result)}, {a}, options.info);
}

erased::Request erased::logm(const AnyMatrix& a, DType result, const MatrixFunctionOptions& options) {
  return request(logarithm, {is_complex(result)}, {a}, options.info);
}

erased::Request erased::solve_sylvester(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& q,
                                        const MatrixFunctionOptions& options) {
  return request(sylvester, {}, {a, b, q}, options.info);
}

erased::Request erased::solve_continuous_lyapunov(const AnyMatrix& a, const AnyMatrix& q,
                                                  const MatrixFunctionOptions& options) {
  return request(continuous_lyapunov, {}, {a, q}, options.info);
}

erased::Request erased::solve_discrete_lyapunov(const AnyMatrix& a, const AnyMatrix& q,
                                                const MatrixFunctionOptions& options) {
  return request(discrete_lyapunov, {}, {a, q}, options.info);
}

}  // namespace batchlas::linalg
