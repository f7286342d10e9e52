// The Schur and Hessenberg forms of a general matrix.
#include "batchlas/linalg_schur.hh"
#include "linalg/kernel_frame.hh"
#include "linalg/kernel_schur_basis.hh"
#include "linalg/request.hh"
#include "ops/general/gees/call.hh"
#include "ops/general/gehrd/call.hh"
#include "ops/general/trevc_trsen/call.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

using passes::Move;
using passes::run_pass;

/// The order of an item is its active rows or, without those, its active columns.
AnyMatrix square(const AnyMatrix& a) {
  return a.active_rows != nullptr ? passes::sized(a, a, a.transposed()) : passes::sized(a, a.transposed(), a);
}

AnyMatrix square_like(const Work& work, const AnyMatrix& a, DType dtype) {
  return passes::sized(work.scratch(dtype, a.rows, a.rows), a, a);
}

void change_basis(const Work& work, const AnyMatrix& t, const AnyMatrix& z, const AnyMatrix& new_t,
                  const AnyMatrix& new_z) {
  const AnyMatrix weights = work.scratch(new_t.dtype, 3, t.rows);
  run_pass(work.context, ChangeSchurBasis<false>{t, z, weights, new_t, new_z});
  run_pass(work.context, ChangeSchurBasis<true>{t, z, weights, new_t, new_z});
}

void plan_schur(Plan& plan) {
  const int64_t n = plan.order(0);
  const DType complex = ops::complex_type(plan.dtype());
  if (plan.in(1).given() && plan.in(1).rows != n)
    runtime::reject("schur: sort gave the shape {}; it must give a truth value for each eigenvalue", plan.shape_of(1));
  plan.matrix("T", n, n, plan.flag(1).as(false) ? complex : plan.dtype());
  plan.matrix("Z", n, n, plan.flag(1).as(false) ? complex : plan.dtype());
  plan.count("count").optional = true;
}

void run_schur(Work& work) {
  const AnyMatrix a = square(work.in[0]);
  AnyMatrix t = square_like(work, a, a.dtype);
  AnyMatrix z = square_like(work, a, a.dtype);
  int32_t* const info = passes::integers(work.context, 1, work.batch, work.info.data());
  int32_t* const count = work.out[2].given() ? work.out[2].item<int32_t>(0) : nullptr;
  if (a.empty()) {
    const auto clear = [&](int32_t* list) { work.queue.zero_bytes(list, list == nullptr ? 0 : 4 * work.batch); };
    return work.context.step("clear", [&] { clear(count), clear(info); });
  }
  work.context.run(ops::Gees{a, t, {}, z, work.flags[0].as(Sort::None), count, info});
  if (work.in[1].given()) {
    // One value of a pair may be chosen alone once the form is complex.
    if (work.out[0].dtype != t.dtype) {
      const std::array form{square_like(work, t, work.out[0].dtype), square_like(work, t, work.out[0].dtype)};
      change_basis(work, t, z, form[0], form[1]);
      t = form[0];
      z = form[1];
    }
    AnyMatrix select = work.scratch(DType::F32, a.rows);
    AnyMatrix chosen = work.in[1];
    chosen.dtype = DType::F32;  // A move does no arithmetic.
    run_pass(work.context, Move{.from = chosen, .to = select});
    work.context.run(ops::Trsen{t, t, {}, z, select.item<int32_t>(0), 'N', count, info, true});
  }
  change_basis(work, t, z, work.out[0], work.out[1]);
}

/// Flags: the `Sort`, and whether the results are complex. `select` reorders the unsorted form of the same call.
const Function& factor_schur = define({
    .name = "factor_schur",
    .title = "schur",
    .inputs = {{.name = "a", .reusable = true}, {"select", Axes::Vector, Type::Index}},
    .plan = plan_schur,
    .run = run_schur,
});

/// With `Reflectors`, the results are those of `gehrd`.
enum class Wanted : char { Form = 'H', Basis = 'Q', Reflectors = 'R' };

void plan_hessenberg(Plan& plan) {
  const int64_t n = plan.order(0);
  plan.matrix("H", n, n);
  if (plan.flag(0).as<Wanted>() == Wanted::Basis) plan.matrix("Q", n, n);
  if (plan.flag(0).as<Wanted>() == Wanted::Reflectors) plan.vector("tau", std::max<int64_t>(n - 1, 0));
}

void run_hessenberg(Work& work) {
  const AnyMatrix a = square(work.in[0]);
  const auto wanted = work.flags[0].as<Wanted>();
  if (a.empty()) return;
  if (wanted == Wanted::Reflectors) return work.context.run(ops::Gehrd{a, work.out[0], work.out[1], {}});
  const AnyMatrix tau = work.scratch(a.dtype, a.rows - 1);
  const AnyMatrix q = wanted == Wanted::Basis ? work.out[1] : AnyMatrix{};
  work.context.run(ops::Gehrd{a, work.out[0], tau, q, false});
}

/// Flag: what is `Wanted`.
const Function& factor_hessenberg = define({
    .name = "factor_hessenberg",
    .title = "hessenberg",
    .inputs = {{"a"}},
    .plan = plan_hessenberg,
    .run = run_hessenberg,
    .fails = false,
});

/// For the derivatives. Flags: whether the form is Schur's, and whether it is the adjoint.
[[maybe_unused]] const Function& solve_frame = define({
    .name = "solve_frame",
    .title = "backward",
    .inputs = {{"h"}, {"e"}, {"orders", Axes::Matrix, Type::Index}},
    .plan =
        [](Plan& plan) {
          if (plan.order(1) != plan.order(0)) runtime::reject("backward: the orders of h and e differ");
          plan.matrix("the result", plan.order(0), plan.order(0));
        },
    .run =
        [](Work& work) {
          passes::run_groups(work.context, SolveFrame{work.in[0], work.in[1], work.in[2], work.out[0],
                                                      work.flags[0].as<bool>(), work.flags[1].as<bool>()});
        },
    .fails = false,
});

}  // namespace

erased::Request erased::schur(const AnyMatrix& a, bool complex, const SchurOptions& options) {
  return request(factor_schur, {options.sort, complex}, {a}, options.info);
}

erased::Request erased::hessenberg(const AnyMatrix& a, bool with_q) {
  return request(factor_hessenberg, {with_q ? Wanted::Basis : Wanted::Form}, {a});
}

}  // namespace batchlas::linalg
