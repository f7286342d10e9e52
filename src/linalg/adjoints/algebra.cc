// The views and the steps that rules are written with.
#include <algorithm>

#include "batchlas/ops/copy.hh"
#include "batchlas/ops/gemm.hh"
#include "batchlas/ops/trsm.hh"
#include "linalg/adjoints/program.hh"

namespace batchlas::adjoints {
namespace {

/// A long inner dimension is cut into pieces of this length, which are multiplied as a batch.
constexpr int64_t piece = 512;
/// The pieces of an item must be at least so many times the items, as each item then takes launches of its own.
constexpr int64_t least_pieces = 8;

/// An op conjugates only what it transposes.
AnyMatrix as_stored(const View& x) { return x.conjugate ? x.transposed() : static_cast<const AnyMatrix&>(x); }
Transpose flag_of(const View& x) { return x.conjugate ? Transpose::ConjTrans : Transpose::NoTrans; }

View with(View x, const AnyMatrix& part) {
  static_cast<AnyMatrix&>(x) = part;
  return x;
}

void multiply(Queue& queue, const Multiply& call) {
  const bool adds = call.c.given();
  erased::gemm(queue, as_stored(call.a), as_stored(call.b), adds ? call.c : call.out,
               {.alpha = call.alpha,
                .beta = adds ? 1 : 0,
                .transA = flag_of(call.a),
                .transB = flag_of(call.b),
                .out = adds ? call.out : View{}});
}

/// The last term is what is left after the whole pieces.
void multiply_in_pieces(const Scene& scene, const Multiply& call, int64_t item) {
  const select::Context::Scope scope(scene.context);
  const int64_t m = call.out.rows;
  const int64_t n = call.out.cols;
  const int64_t pieces = (call.a.cols - 1) / piece;
  const int64_t done = pieces * piece;
  const AnyMatrix a = call.a.items(item, 1);
  const AnyMatrix b = call.b.items(item, 1);
  const AnyMatrix terms = scene.context.scratch(call.out.dtype, m, n, pieces + 1);
  Multiply whole{{terms.items(0, pieces)},
                 with(call.a, a.block(0, 0, m, piece)),
                 with(call.b, b.block(0, 0, piece, n)),
                 {},
                 call.alpha};
  whole.a.batch = whole.b.batch = pieces;
  whole.a.stride = piece * a.ld;
  whole.b.stride = piece * b.inc;
  multiply(scene.queue, whole);
  multiply(scene.queue, {{terms.items(pieces, 1)},
                         with(call.a, a.block(0, done, m, a.cols - done)),
                         with(call.b, b.block(done, 0, a.cols - done, n)),
                         call.c.given() ? View{call.c.items(item, 1)} : View{},
                         call.alpha});
  const AnyMatrix sum = summed_columns(scene.context, AnyMatrix::packed(terms.data, terms.dtype, m * n, pieces + 1, 1));
  erased::copy(scene.queue, AnyMatrix::packed(sum.data, sum.dtype, m, n, 1), call.out.items(item, 1));
}

void run_product(const Scene& scene, const Multiply& call) {
  const int64_t items = scene.context.reproducible() ? 1 : call.out.batch;
  if (call.a.cols < least_pieces * piece * items || std::min(call.out.rows, call.out.cols) > piece / 2)
    return multiply(scene.queue, call);
  for (int64_t item = 0; item < call.out.batch; ++item) multiply_in_pieces(scene, call, item);
}

}  // namespace

View transposed(View x) { return with(x, x.transposed()); }

View conjugated(View x) {
  x.conjugate = is_complex(x.dtype) && !x.conjugate;
  return x;
}

View block(View x, int64_t row, int64_t col, int64_t rows, int64_t cols) {
  if (!x.given()) return x;
  x.offset += row * x.inc + col * x.ld;
  x.rows = rows;
  x.cols = cols;
  x.any_strides = true;
  return x;
}

View diagonal(View x) {
  x.ld += x.inc;
  return block(x, 0, 0, 1, std::min(x.rows, x.cols));
}

View spread(View x, const View& like) {
  if (x.rows == 1) x.inc = 0;
  if (x.cols == 1) x.ld = 0;
  return block(x, 0, 0, like.rows, like.cols);
}

AnyMatrix summed_columns(select::Context& context, AnyMatrix terms) {
  while (terms.cols > 1) {
    const int64_t count = (terms.cols + SumColumns::terms - 1) / SumColumns::terms;
    const AnyMatrix sums = context.scratch(terms.dtype, terms.rows, count, terms.batch);
    Program::launch(context, SumColumns{terms, sums});
    terms = sums;
  }
  return terms;
}

DType Program::type_of(std::initializer_list<View> operands) const {
  return std::ranges::count(operands, dtype_, &View::dtype) > 0 ? dtype_ : real_type(dtype_);
}

View Program::product(const View& a, const View& b, const Product& options) {
  const View out = options.into.given() ? options.into : matrix(a.rows, b.cols);
  if (out.rows == 0 || out.cols == 0) return out;
  const bool as_it_is = !options.plus.given() || options.plus.conjugate == out.conjugate;
  std::array operands{out, a, b, as_it_is ? options.plus : copy(options.plus, out)};
  if (out.conjugate) std::ranges::transform(operands, operands.begin(), conjugated);
  // On chip, neighbouring threads take neighbouring rows.
  if (out.lies_by_rows())
    operands = {transposed(operands[0]), transposed(operands[2]), transposed(operands[1]), transposed(operands[3])};
  const auto run = [alpha = options.alpha, by_rows = out.lies_by_rows()](const Scene& scene, std::span<const View> x) {
    if (!by_rows) return run_product(scene, {x[0], x[1], x[2], x[3], alpha});
    run_product(scene, {transposed(x[0]), transposed(x[2]), transposed(x[1]), transposed(x[3]), alpha});
  };
  record(operands, run, FusedKinds::place_of<Kind<Multiply, 4, float>>, options_of(options.alpha));
  return out;
}

View Program::solve(const View& a, Triangle triangle, const View& b, const View& into) {
  const View out = or_like(into, b);
  const View sides = b.conjugate == out.conjugate ? b : copy(b, out);
  const auto run = [triangle](const Scene& scene, std::span<const View> x) {
    const View matrix = x[0].conjugate ? conjugated(x[1]) : x[1];
    erased::trsm(scene.queue, as_stored(matrix), x[2],
                 {.uplo = triangle.upper != matrix.conjugate ? Uplo::Upper : Uplo::Lower,
                  .trans = flag_of(matrix),
                  .diag = triangle.unit ? Diag::Unit : Diag::NonUnit,
                  .out = x[0]});
  };
  record(std::array{out, a, sides}, run, FusedKinds::place_of<Kind<Substitute, 3, Triangle>>, options_of(triangle));
  return out;
}

View Program::add(const View& x, const View& y, const Terms& terms, const View& into) {
  const View out = into.given() ? into : matrix(x.rows, x.cols, type_of({x, y}));
  step<Add>({out, spread(x, out), spread(y, out)}, terms);
  return out;
}

View Program::scale(const View& x, const View& y, const View& z, bool divides, const View& into) {
  const View out = into.given() ? into : matrix(x.rows, x.cols, type_of({x, y, z}));
  step<Scale>({out, spread(x, out), spread(y, out), spread(z, out)}, divides);
  return out;
}

View Program::choose(const View& mask, const View& marked, const View& other, const View& into) {
  const View out = into.given() ? into : matrix(other.rows, other.cols, type_of({marked, other}));
  step<Choose>({out, spread(mask, out), spread(marked, out), spread(other, out)});
  return out;
}

View Program::dots(const View& x, const View& y) {
  const View out = matrix(1, y.cols, type_of({x, y}));
  step<Dots>({out, x, y});
  return out;
}

void Program::fail_used(const View& gradient, const View& g, const View& places) {
  if (gradient.given() && g.rows * g.cols > 0) step<FailUsed>({gradient, g, places});
}

}  // namespace batchlas::adjoints
