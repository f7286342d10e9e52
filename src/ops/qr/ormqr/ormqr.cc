// Products with the Q of geqrf.
#include "batchlas/ops/ormqr.hh"

#include "descriptions/described.hh"
#include "ops/blas/gemm/kernel_slabs.hh"
#include "ops/blas/trsm/call.hh"
#include "ops/qr/geqrf/call.hh"
#include "ops/qr/geqrf/leaves.hh"
#include "ops/qr/ormqr/call.hh"
#include "ops/qr/ormqr/families.hh"
#include "ops/qr/ormqr/kernel_reflectors.hh"
#include "passes/drivers.hh"
#include "select/scratch_family.hh"
#include "select/vendor_loop.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace passes;
using namespace select;

/// (C Q)ᵀ is conj(Qᴴ) Cᵀ.
Ormqr checked_product(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                      const OrmqrOptions& options) {
  arguments.lead("C", c);
  const bool right = arguments.flag("side", options.side) == Side::Right;
  const Transpose trans = arguments.flag("trans", options.trans);
  arguments.input("A", a, {right ? c.cols : c.rows, a.cols});
  const AnyMatrix out = arguments.updated("C", c, options.out, {c.rows, c.cols});
  const auto by_columns = [&](const AnyMatrix& x) {
    return arguments.with_active_rows("C", right ? x.transposed() : x, a.active_rows);
  };
  return {.v = a.block(0, 0, a.rows, checked_tau(arguments, tau, a).rows),
          .tau = tau,
          .c = by_columns(c),
          .out = by_columns(out),
          .adjoint = right != (trans != Transpose::NoTrans),
          .conjugate = is_complex(c.dtype) && right != (trans == Transpose::Trans)};
}

/// Sets one item's packed `gram` to the sum over its first `count` pieces, whose products are one batch.
void gram_of_batch(Context& context, AnyMatrix y, AnyMatrix v, const AnyMatrix& gram, int64_t piece, int64_t count) {
  const Context::Scope scope(context);
  y.cols = v.rows = piece;
  y.batch = v.batch = count;
  y.stride = piece * y.ld;
  v.stride = piece * v.inc;
  const AnyMatrix terms = context.scratch(gram.dtype, gram.rows, gram.cols, count);
  const AnyMatrix ones = context.scratch(gram.dtype, 1, 1, count);
  const auto as_item = [](const AnyMatrix& x, int64_t rows, int64_t cols) {
    return AnyMatrix::packed(x.data, x.dtype, rows, cols, 1);
  };
  const AnyMatrix sum = as_item(gram, gram.rows * gram.cols, 1);
  run_pass(context, Move{.to = ones});
  context.run(Gemm{{.a = y, .b = v, .c = terms, .out = terms, .alpha = {1}, .conjugate_a = is_complex(v.dtype)}});
  context.run(
      Gemm{{.a = as_item(terms, sum.rows, count), .b = as_item(ones, count, 1), .c = sum, .out = sum, .alpha = {1}}});
}

void gram_in_pieces(Context& context, const AnyMatrix& y, const AnyMatrix& v, const AnyMatrix& gram, int64_t piece) {
  const bool alone = v.batch == 1 && !v.ragged() && context.device().is_gpu() && !context.reproducible();
  const int64_t batched = alone && v.rows > 3 * piece ? v.rows / piece : 0;
  if (batched > 0) gram_of_batch(context, y, v, gram, piece, batched);
  for (int64_t row = batched * piece; row < v.rows; row += piece) {
    const int64_t rows = std::min(piece, v.rows - row);
    context.run(Gemm{{.a = y.block(0, row, y.rows, rows),
                      .b = v.block(row, 0, rows, v.cols),
                      .c = gram,
                      .out = gram,
                      .alpha = {1},
                      .beta = {row == 0 ? 0.0 : 1.0},
                      .conjugate_a = is_complex(v.dtype)}});
  }
}

/// A block of reflectors is I − V M⁻¹ Yᴴ, where M is a triangle of Yᴴ V with ones on its diagonal. This is the UT form
/// of the WY representation (Joffrain and others, 2006), arranged so that a tau may be 0.
void apply_by_blocks(Context& context, const Ormqr& call, const Knobs& knobs) {
  const int64_t m = call.order();
  const int64_t count = call.v.cols;
  const int64_t nb = std::min<int64_t>(knobs["nb"], count);
  const AnyMatrix v = scratch_like(context, call.v, call.v);
  const AnyMatrix y = scratch_like(context, call.v, call.v);
  run_pass(context, ExpandReflectors{.call = call, .vectors = v, .weighted = y});
  const bool first_block_copies = call.adjoint && count > 0;
  if (!first_block_copies && (!call.c.given() || call.c.data != call.out.data))
    run_pass(context, Move{.from = call.c, .to = call.out});

  const bool complex = is_complex(call.dtype());
  for (int64_t done = 0; done < count; done += nb) {
    const int64_t k = call.adjoint ? done : (count - 1 - done) / nb * nb;
    const int64_t width = std::min(nb, count - k);
    // The reflectors from k on leave the first k columns of the identity as they are.
    const int64_t col = call.c.given() ? 0 : k;
    const AnyMatrix out = call.out.block(k, col, m - k, call.out.cols - col);
    const AnyMatrix c = first_block_copies && done == 0 ? call.c : out;
    const AnyMatrix vectors = v.block(k, k, m - k, width);
    const AnyMatrix weighted = y.block(k, k, m - k, width).transposed();
    const Context::Scope scope(context);
    const AnyMatrix gram = scratch_like(context, product_shape(weighted, vectors));
    const AnyMatrix w = scratch_like(context, product_shape(weighted, out), out);
    gram_in_pieces(context, weighted, vectors, gram, longest_sum(m, count));
    context.run(Gemm{{.a = weighted, .b = c, .c = w, .out = w, .alpha = {1}, .conjugate_a = complex}});
    context.run(Trsm{.a = gram, .b = w, .x = w, .alpha = {1}, .upper = !call.adjoint, .unit = true});
    context.run(Gemm{{.a = vectors, .b = w, .c = c, .out = out, .alpha = {-1}, .beta = {1}}});
  }
}

/// If V is Z S, then Q is the Q of S within the span of Z, and the identity outside it.
void apply_by_tree(Context& context, const Ormqr& call, const Knobs& knobs) {
  if (call.out.empty()) return;
  const QrLeaves tree(context, call.v, call.v.cols, knobs);
  const AnyMatrix leaves = tree.new_leaves(call.out);
  Ormqr stacked = call;
  stacked.v = tree.stack();
  stacked.out = tree.new_stack(call.out.cols);
  if (call.c.given()) {
    stacked.c = stacked.out;
    tree.contract(call.c, leaves, stacked.c, call.conjugate);
    context.run(stacked);
  } else {
    context.run(Orgqr{stacked});
  }
  tree.expand(stacked.out, leaves, call.conjugate, call.c.given());
  tree.join(stacked.out, leaves, call.out);
}

Refusal few_and_long(const Ormqr& call, const Knobs& /*knobs*/) {
  if (!call.c.given() && call.out.cols > call.v.cols) return "Q has more columns than there are reflectors";
  return QrLeaves::refusal(call.order(), call.v.cols);
}

Refusal few_reflectors(const Ormqr& call) {
  const bool fits = call.v.cols <= most_qr_columns && call.order() <= most_qr_rows;
  return fits ? nullptr : "it has more than 128 reflectors or 2^30 rows";
}

Refusal fits_slabs(const Ormqr& call) { return slabs_refusal(call.v); }

const auto& ormqr_op = define_op<Ormqr>(reflectors_op("ormqr"));

const Described ormqr_description(
    erased::ormqr, ormqr<Complex>, ormqr_op, checked_product,
    {.summary = {.does = "Applies the Q of `geqrf`", .cuda = "A loop of `ormqr`", .cpu = "`ormqr`"},
     .operands = {input("a"), "c", input("tau")},
     .c = "side trans m n k a[on(side,m,n),k] tau[k] c[m,n]"});

}  // namespace

Op<Ormqr>::Definition ops::reflectors_op(std::string name) {
  return {
      .name = std::move(name),
      .fields = {exact_key("type"), log_key("m", 2), log_key("k"), log_key("columns"), log_key("batch")},
      .key =
          [](const Ormqr& call) { return Key{call.dtype(), call.order(), call.v.cols, call.out.cols, call.out.batch}; },
      .families = {gpu_family<Ormqr>("columns", ormqr_columns, {{"parts", {1, 2, 4, 16}}}),
                   cpu_family<Ormqr>("lanes", order_at_most<64>, BATCHLAS_PER_ISA(ormqr_lanes)),
                   revised(2, ragged_too(scratch_family<Ormqr>("resident", ormqr_panels, {{"spread", {1, 4}}}))),
                   ragged_too(driver<Ormqr>("blocked", always, apply_by_blocks, {{"nb", {32, 64}}})),
                   cpu_family<Ormqr>("vectors", few_reflectors, BATCHLAS_PER_ISA(ormqr_vectors)),
                   driver<Ormqr>("tree", few_and_long, apply_by_tree, {QrLeaves::knob()}),
                   cpu_family<Ormqr>("slabs", fits_slabs, BATCHLAS_PER_ISA(ormqr_slabs)), vendor_family<Ormqr>(),
                   vendor_loop_family<Ormqr>()}};
}

AnyMatrix ops::checked_tau(runtime::Arguments& arguments, const AnyMatrix& tau, const AnyMatrix& a) {
  return arguments.input("tau", tau, {std::min({tau.rows, a.rows, a.cols}), 1});
}

constinit decltype(erased::ormqr) erased::ormqr{ormqr_description};

}  // namespace batchlas
