#include "batchlas/ops/trsm.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/blas/trsm/call.hh"
#include "select/scratch_family.hh"
#include "select/vendor_loop.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

Trsm checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const TrsmOptions& options) {
  arguments.lead("B", b);
  const bool right = arguments.flag("side", options.side) == Side::Right;
  const bool flip = right != (arguments.flag("trans", options.trans) != Transpose::NoTrans);
  const int64_t order = right ? b.cols : b.rows;
  const AnyMatrix triangle = square(arguments.input("A", a, {order, order}));
  const AnyMatrix x = arguments.updated("B", b, options.out, {b.rows, b.cols});
  return {.a = flip ? triangle.transposed() : triangle,
          .b = right ? b.transposed() : b,
          .x = right ? x.transposed() : x,
          .alpha = coefficient(arguments.scalar("alpha", options.alpha)),
          .upper = flip != (arguments.flag("uplo", options.uplo) == Uplo::Upper),
          .unit = arguments.flag("diag", options.diag) == Diag::Unit,
          .conjugate = is_complex(b.dtype) && options.trans == Transpose::ConjTrans};
}

/// Solves for one half of the unknowns, subtracts them from the other half's equations, and solves those.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the logarithm of the order
void solve_by_halves(Context& context, const Trsm& call, const Knobs& knobs) {
  const int64_t n = call.order();
  const int64_t leaf = knobs["leaf"];
  const int64_t cols = call.x.cols;
  if (call.alpha.is_zero()) {
    const AnyMatrix nothing = call.a.block(0, 0, n, 0);
    return context.run(Gemm{{.a = nothing, .b = call.b.block(0, 0, 0, cols), .c = call.b, .out = call.x, .alpha = {}}});
  }
  if (n <= leaf) return context.run(call);
  const int64_t top = (n + leaf) / (2 * leaf) * leaf;
  const auto [early, late] = call.upper ? std::pair{top, int64_t{0}} : std::pair{int64_t{0}, top};
  const auto half = [&](int64_t first) {
    const int64_t size = first == 0 ? top : n - top;
    Trsm part = call;
    part.a = call.a.block(first, first, size, size);
    part.b = call.b.block(first, 0, size, cols);
    part.x = call.x.block(first, 0, size, cols);
    return part;
  };
  const Trsm first = half(early);
  Trsm second = half(late);
  solve_by_halves(context, first, knobs);
  context.run(Gemm{{.a = call.a.block(late, early, second.order(), first.order()),
                    .b = first.x,
                    .c = second.b,
                    .out = second.x,
                    .alpha = {-1},
                    .beta = call.alpha,
                    .conjugate_a = call.conjugate}});
  second.alpha = {1};
  second.b = second.x;
  solve_by_halves(context, second, knobs);
}

Refusal above_leaf(const Trsm& call, const Knobs& knobs) {
  return call.order() > knobs["leaf"] ? nullptr : "the order is not above the leaf's";
}

Refusal small_or_one_column(const Trsm& call) {
  return call.order() <= 128 || call.x.cols == 1 ? nullptr : "the order is above 128, and it has several columns";
}

Refusal fits_slabs(const Trsm& call) {
  if (call.alpha.is_zero()) return "alpha is 0";
  return slabs_refusal(call.x.block(0, 0, call.order(), std::min<int64_t>(call.x.cols, 64)));
}

const auto& trsm_op = define_op<Trsm>({
    .name = "trsm",
    .fields = {exact_key("type"), exact_key("ragged"), exact_key("B"), log_key("n", 3), log_key("columns"),
               log_key("batch")},
    .key =
        [](const Trsm& call) {
          return Key{call.dtype(), KeyValue::whether(call.ragged()), storage(call.x), call.order(), call.x.cols,
                     call.x.batch};
        },
    .families = {ragged_too(gpu_family<Trsm>("columns", trsm_columns, {{"rows", {8, 4}}, {"share", {1, 4}}})),
                 cpu_family<Trsm>("lanes", fits_a_lane, BATCHLAS_PER_ISA(trsm_lanes)),
                 ragged_too(cpu_family<Trsm>("columns", small_or_one_column, BATCHLAS_PER_ISA(trsm_vectors))),
                 ragged_too(gpu_family<Trsm>("strips", trsm_strips, {{"warps", {4, 2}}})),
                 ragged_too(scratch_family<Trsm>("tiles", trsm_tiles)),
                 ragged_too(driver<Trsm>("halves", above_leaf, solve_by_halves, {{"leaf", {32, 64, 128}}})),
                 ragged_too(gpu_family<Trsm>("streamed", trsm_streamed, {{"teams", {2, 1, 4}}})),
                 cpu_family<Trsm>("slabs", fits_slabs, BATCHLAS_PER_ISA(trsm_slabs)), vendor_family<Trsm>(),
                 vendor_loop_family<Trsm>()},
});

const Described trsm_description(
    erased::trsm, trsm<Complex>, trsm_op, checked,
    {.summary = {.does = "Triangular solve", .cuda = "`trsmBatched`, or a loop of `trsm`", .cpu = "`trsm`"},
     .operands = {input("a"), "b"},
     .c = "side uplo trans diag m n alpha a[on(side,m,n)] b[m,n]"});

}  // namespace

constinit decltype(erased::trsm) erased::trsm{trsm_description};

}  // namespace batchlas
