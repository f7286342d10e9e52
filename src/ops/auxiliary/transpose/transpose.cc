// A transposed copy, by the kernels of elementwise.
#include "batchlas/ops/transpose.hh"

#include "ops/auxiliary/elementwise/call.hh"
#include "ops/auxiliary/elementwise/families.hh"
#include "select/op.hh"

namespace batchlas {
namespace {

using ops::Map;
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

}  // namespace

Event erased::transpose(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const TransposeOptions& options,
                        Workspace workspace) {
  return submit(transpose_op, queue, workspace, checked_transpose, a, b, options);
}

std::size_t erased::transpose_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& b,
                                          const TransposeOptions& options) {
  return buffer_size(transpose_op, queue, checked_transpose, a, b, options);
}

}  // namespace batchlas
