#include "batchlas/ops/copy.hh"

#include "descriptions/described.hh"
#include "ops/auxiliary/copy/call.hh"

namespace batchlas {
namespace {

using ops::Copy;
using namespace descriptions;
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

const Described copy_description(erased::copy, batchlas::copy, copy_op, checked,
                                 {.summary = {.does = "Copy between layouts and types"},
                                  .operands = {input("a"), "b"},
                                  .c = "conjugate m n a[m,n] b[m,n]"});

}  // namespace

constinit decltype(erased::copy) erased::copy{copy_description};

}  // namespace batchlas
