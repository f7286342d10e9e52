// The products with one square factor that is read from a triangle: symm, hemm and trmm. One on the right side is the
// transpose of one on the left.
#include "batchlas/ops/symm.hh"

#include "batchlas/ops/hemm.hh"
#include "batchlas/ops/trmm.hh"
#include "descriptions/described.hh"
#include "ops/blas/gemm/families.hh"
#include "ops/blas/symm_hemm_trmm/call.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

/// Checks the operands, and gives the call without A's structure. A product from the right is transposed, so that `a`
/// is always the left factor.
StructuredProduct checked_operands(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b,
                                   const AnyMatrix& c, const AnyMatrix& out, Number alpha, Side side, Uplo uplo) {
  arguments.lead("C", c);
  const bool right = arguments.flag("side", side) == Side::Right;
  const int64_t order = right ? c.cols : c.rows;
  const StructuredProduct::Terms terms{.a = square(arguments.input("A", a, {order, order})),
                                       .b = arguments.input("B", b, {c.rows, c.cols}),
                                       .c = c,
                                       .out = arguments.updated("C", c, out, {c.rows, c.cols}),
                                       .alpha = coefficient(arguments.scalar("alpha", alpha)),
                                       .side = side,
                                       .uplo = arguments.flag("uplo", uplo)};
  const auto turned = [&](const AnyMatrix& x) { return right ? x.transposed() : x; };
  return {{.a = turned(terms.a),
           .b = turned(b),
           .c = turned(c),
           .out = turned(terms.out),
           .alpha = terms.alpha,
           .beta = {}},
          terms};
}

/// Whether the triangle that is stored lies above the diagonal of the call's `a`.
bool is_upper(const StructuredProduct& call) {
  return (call.terms.uplo == Uplo::Upper) != (call.terms.side == Side::Right);
}

StructuredProduct with_form(StructuredProduct call, Form form, bool unit = false) {
  if (call.alpha.is_zero()) {
    call.a.cols = call.b.rows = 0;
  } else {
    call.form = form;
    call.unit = unit;
  }
  return call;
}

template <Form Kind, class Options>
StructuredProduct checked(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& c,
                          const Options& options) {
  StructuredProduct call = checked_operands(arguments, a, b, c, options.out, options.alpha, options.side, options.uplo);
  const bool hermitian = Kind == Form::Hermitian && is_complex(c.dtype);
  call.beta = coefficient(arguments.scalar("beta", options.beta));
  if (is_upper(call)) {
    call.a = call.a.transposed();
    call.conjugate_a = hermitian;
  }
  return with_form(call, hermitian ? Form::Hermitian : Form::Symmetric);
}

StructuredProduct checked_trmm(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b,
                               const AnyMatrix& c, const TrmmOptions& options) {
  StructuredProduct call = checked_operands(arguments, a, b, c, {}, options.alpha, options.side, options.uplo);
  call.terms.trans = arguments.flag("trans", options.trans);
  const bool flip = options.trans != Transpose::NoTrans;
  if (flip) call.a = call.a.transposed();
  call.conjugate_a = options.trans == Transpose::ConjTrans && is_complex(c.dtype);
  return with_form(call, is_upper(call) != flip ? Form::Upper : Form::Lower,
                   arguments.flag("diag", options.diag) == Diag::Unit);
}

const auto& symm_op = define_op<StructuredProduct>(structured_op("symm"));
const auto& hemm_op = define_op<StructuredProduct, Hemm>(structured_op("hemm"));
const auto& trmm_op = define_op<StructuredProduct>(structured_op("trmm"));

const Described symm_description(
    erased::symm, symm<Complex>, symm_op, checked<Form::Symmetric, SymmOptions>,
    {.summary = {.does = "Product with a symmetric factor", .cuda = "A loop of `symm`", .cpu = "`symm`"},
     .operands = {input("a"), input("b"), "c"},
     .c = "side uplo m n alpha a[on(side,m,n)] b[m,n] beta c[m,n]"});

const Described hemm_description(
    erased::hemm, hemm<Complex>, hemm_op, checked<Form::Hermitian, HemmOptions>,
    {.summary = {.does = "Product with a Hermitian factor", .cuda = "A loop of `hemm`", .cpu = "`hemm`"},
     .operands = {input("a"), input("b"), "c"},
     .c = "side uplo m n alpha a[on(side,m,n)] b[m,n] beta c[m,n]"});

const Described trmm_description(
    erased::trmm, trmm<Complex>, trmm_op, checked_trmm,
    {.summary = {.does = "Product with a triangular factor", .cuda = "A loop of `trmm`", .cpu = "`trmm`"},
     .operands = {input("a"), input("b"), "c"},
     .c = "side uplo trans diag m n alpha a[on(side,m,n)] b[m,n] c[m,n]"});

}  // namespace

constinit decltype(erased::symm) erased::symm{symm_description};
constinit decltype(erased::hemm) erased::hemm{hemm_description};
constinit decltype(erased::trmm) erased::trmm{trmm_description};

}  // namespace batchlas
