// SciPy's `lu`, which takes singular items and gives the factors apart.
#include "linalg/lu.hh"

#include <cstring>

#include "batchlas/ops/getrf.hh"
#include "linalg/checks.hh"
#include "linalg/kernel_factors.hh"
#include "linalg/stacks.hh"
#include "passes/drivers.hh"
#include "passes/run_groups.hh"
#include "runtime/text.hh"

namespace batchlas::linalg {
namespace {

/// For the rows of `shape`, whose columns count the pivots. Those count from 0.
int32_t* traced_rows(const Scene& scene, const AnyMatrix& shape, const AnyMatrix& pivots, bool undo) {
  int32_t* const origins = passes::integers(scene.context, shape.rows, shape.batch);
  passes::run_pass(scene.context, passes::TracePivots{.factors = shape,
                                                      .pivots = without_padding(scene, pivots).item<int32_t>(0),
                                                      .first_row = 0,
                                                      .undo = undo,
                                                      .origins = origins});
  return origins;
}

void factor_any(Work& work) {
  const AnyMatrix& a = work.in[0];
  const AnyMatrix factors = passes::sized(work.out[0], a, a);
  const Span info(passes::integers(work.context, 1, work.batch, work.info.data()), work.batch);
  batchlas::erased::getrf(work.queue, a, span_of(work.out[1]), {.info = info, .out = work.out[0], .from_zero = true});
  passes::run_pass(work.context, CheckBeyondZeroPivots{.factors = factors, .info = info.data()});
  passes::run_pass(work.context, ForgiveZeroPivots{.factors = factors, .info = info.data()});
  explain({{work.queue, work.context, work.flags, Care::Causes}, work.batch, {}, {}, info}, Diagnosis::Role::Factorised,
          a, work.out[0]);
}

/// As `factor_lu`, but a singular item does not fail.
[[maybe_unused]] const Function& factor_any_lu = define({
    .name = "factor_any_lu",
    .title = "lu",
    .inputs = {{"a"}},
    .plan = plan_lu,
    .run = factor_any,
    .ignores_identity = true,
});

void plan_unpacked(Plan& plan) {
  const AnyMatrix& factors = plan.in(0);
  const int64_t steps = std::min(factors.rows, factors.cols);
  if (plan.in(1).rows != steps) runtime::reject("lu: piv has the shape {}; it needs {}", plan.shape_of(1), steps);
  plan.matrix("L", factors.rows, steps);
  plan.matrix("U", steps, factors.cols);
  if (plan.flag(0).as<Exchanges>() == Exchanges::Matrix) plan.matrix("P", factors.rows, factors.rows, plan.real());
  if (plan.flag(0).as<Exchanges>() == Exchanges::Indices) plan.vector("p", factors.rows, DType::I32);
}

/// A step is a row, which is a run of entries beside a run of zeros.
template <class T>
void unpack_rows(const void* closure, int64_t begin, int64_t end, void* /*scratch*/) {
  using Which = UnpackFactor::Which;
  const UnpackFactor pass = *static_cast<const UnpackFactor*>(closure);
  for (int64_t item = begin / pass.to.rows; item * pass.to.rows < end; ++item) {
    const passes::Place shape = pass.end_of(item);
    const T zero = shape.row * shape.col == 0 ? T{} : pass.zero_of<T>(item);
    const int64_t last = std::min(shape.row, end - item * pass.to.rows);
    for (int64_t at = std::max<int64_t>(begin - item * pass.to.rows, 0); at < last; ++at) {
      const int64_t row = pass.origin(at, item);
      T* const to = gpu::address<T>(pass.to, {at, 0, item});
      const int64_t first = pass.which == Which::Upper ? row : 0;
      const int64_t stored = pass.which == Which::Lower ? std::min(row, shape.col) : shape.col - first;
      std::fill_n(to, shape.col, zero);
      if (row < shape.col) to[row] = zero + gpu::make<T>(pass.diagonal);
      if (pass.which != Which::Exchanges)
        std::memcpy(to + first, gpu::address<T>(pass.factors, {row, first, item}), stored * sizeof(T));
    }
  }
}

void run_unpacking(select::Context& context, const UnpackFactor& pass) {
  if (context.device().is_gpu() || pass.to.ld != 1 || pass.factors.ld != 1 || pass.to.empty())
    return passes::run_pass(context, pass);
  context.step(UnpackFactor::name, [&] {
    auto* const body = gpu::with_scalar(pass.to.dtype, []<class T>(T) { return &unpack_rows<T>; });
    simd::parallel_for({pass.to.batch * pass.to.rows, 16 + pass.to.cols, 0}, body, &pass);
  });
}

void unpack(Work& work) {
  const AnyMatrix& factors = work.in[0];
  const auto exchanges = work.flags[0].as<Exchanges>();
  int32_t* const origins = traced_rows(work, factors, work.in[1], true);
  const auto write = [&](std::size_t output, UnpackFactor::Which which, int diagonal, const int32_t* rows) {
    run_unpacking(work.context, {factors, work.out[output], which, diagonal, rows});
  };
  write(0, UnpackFactor::Which::Lower, work.flags[1].as(1), exchanges == Exchanges::InLower ? origins : nullptr);
  write(1, UnpackFactor::Which::Upper, 0, nullptr);
  if (exchanges == Exchanges::Matrix) {
    write(2, UnpackFactor::Which::Exchanges, 1, origins);
  } else if (exchanges == Exchanges::Indices) {
    AnyMatrix indices = passes::sized(work.out[2], factors);
    indices.dtype = DType::F32;  // A move does no arithmetic.
    passes::run_pass(
        work.context,
        passes::Move{.from = AnyMatrix::packed(origins, DType::F32, indices.rows, 1, work.batch), .to = indices});
  }
}

/// Flags: the `Exchanges`, and perhaps the diagonal of L.
[[maybe_unused]] const Function& unpack_lu = define({
    .name = "unpack_lu",
    .title = "lu",
    .inputs = {{"lu"}, {"piv", Axes::Vector, Type::Index}},
    .plan = plan_unpacked,
    .run = unpack,
    .fails = false,
});

/// For the derivatives. Flag: whether it undoes the exchanges.
[[maybe_unused]] const Function& exchange = define({
    .name = "exchange_rows",
    .title = "backward",
    .inputs = {{"a"}, {"piv", Axes::Vector, Type::Index}},
    .plan = [](Plan& plan) { plan.matrix("the result", plan.in(0).rows, plan.in(0).cols); },
    .run = [](Work& work) { exchange_rows(work, work.in[0], work.in[1], work.flags[0].as<bool>(), work.out[0]); },
    .fails = false,
});

}  // namespace

void plan_lu(Plan& plan) {
  const AnyMatrix& a = plan.in(0);
  plan.matrix("the factors", a.rows, a.cols);
  plan.vector("pivots", std::min(a.rows, a.cols), DType::I32);
}

void exchange_rows(const Scene& scene, const AnyMatrix& from, const AnyMatrix& pivots, bool undo, const AnyMatrix& to) {
  const select::Context::Scope scope(scene.context);
  const AnyMatrix shape = AnyMatrix::packed(nullptr, from.dtype, from.rows, pivots.rows, from.batch);
  passes::run_pass(scene.context,
                   passes::Move{.from = from, .to = to, .origins = traced_rows(scene, shape, pivots, undo)});
}

}  // namespace batchlas::linalg
