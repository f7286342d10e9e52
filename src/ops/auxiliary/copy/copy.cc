#include "batchlas/ops/copy.hh"

#include "ops/auxiliary/copy/call.hh"
#include "select/op.hh"

namespace batchlas {
namespace {

using ops::Copy;
using namespace select;

Copy checked(runtime::Arguments& arguments, AnyMatrix a, AnyMatrix b, const CopyOptions& options) {
  // A copy within one real type does no arithmetic, so it moves any bits of that size.
  if (a.dtype == DType::I32 && b.dtype == DType::I32) a.dtype = b.dtype = DType::F32;
  arguments.lead("B", b);
  arguments.lead("A", a);
  return {.a = arguments.input("A", a, {a.rows, a.cols}),
          .b = arguments.output("B", b, {a.rows, a.cols, b.dtype}),
          .conjugate = options.conjugate};
}

const auto& copy_op = define_op<Copy>({
    .name = "copy",
    .fields = {exact_key("type"), log_key("m"), log_key("n"), log_key("batch")},
    .key = [](const Copy& call) { return Key{call.b.dtype, call.b.rows, call.b.cols, call.b.batch}; },
    .families = {gpu_family<Copy>("strided", ops::copy_strided),
                 cpu_family<Copy>("strided", any_size, BATCHLAS_PER_ISA(ops::copy_columns))},
});

}  // namespace

template <>
const Operation& select::operation_for<Copy>() {
  return copy_op;
}

Event erased::copy(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const CopyOptions& options,
                   Workspace workspace) {
  return submit(copy_op, queue, workspace, checked, a, b, options);
}

std::size_t erased::copy_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const CopyOptions& options) {
  return buffer_size(copy_op, queue, checked, a, b, options);
}

}  // namespace batchlas
