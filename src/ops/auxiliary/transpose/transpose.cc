// A transposed copy, by the kernels of elementwise.
#include "batchlas/ops/transpose.hh"

#include "descriptions/described.hh"
#include "ops/auxiliary/elementwise/call.hh"
#include "ops/auxiliary/elementwise/families.hh"

namespace batchlas {
namespace {

using ops::Map;
using namespace descriptions;
using namespace select;

Map checked_transpose(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b,
                      const TransposeOptions& options) {
  arguments.lead("B", b);
  const AnyMatrix source = arguments.input("A", a, {b.cols, b.rows});
  return {.a = source.transposed(),
          .b = b,
          .out = arguments.output("B", b, {b.rows, b.cols}),
          .conjugate = options.conjugate};
}

const auto& transpose_op = define_op<Map>(ops::map_op("transpose", true));

const Described transpose_description(erased::transpose, batchlas::transpose<Complex>, transpose_op, checked_transpose,
                                      {.summary = {.does = "Transpose or conjugate transpose"},
                                       .operands = {input("a"), "b"},
                                       .c = "conjugate m n a[m,n] b[n,m]"});

}  // namespace

constinit decltype(erased::transpose) erased::transpose{transpose_description};

}  // namespace batchlas
