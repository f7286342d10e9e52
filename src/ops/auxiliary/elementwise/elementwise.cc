// Each entry of the result comes from one entry of each operand. lascl and transpose use the same kernels.
#include "batchlas/ops/elementwise.hh"

#include "descriptions/described.hh"
#include "ops/auxiliary/elementwise/call.hh"
#include "ops/auxiliary/elementwise/families.hh"

namespace batchlas {
namespace {

using ops::Map;
using namespace descriptions;
using namespace select;

Map checked_elementwise(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b,
                        const ElementwiseOptions& options) {
  arguments.lead("B", b);
  const AnyMatrix out = arguments.updated("B", b, options.out, {b.rows, b.cols});
  const std::complex<double> alpha = arguments.scalar("alpha", options.alpha);
  const std::complex<double> beta = arguments.scalar("beta", options.beta);
  const Combine combine =
      arguments.flag("combine", options.combine, {Combine::Add, Combine::Multiply, Combine::Divide});
  return {.a = arguments.input_or_same("A", a, out, {b.rows, b.cols}),
          .b = b,
          .out = out,
          .combine = combine,
          .alpha = {alpha.real(), alpha.imag()},
          .beta = {beta.real(), beta.imag()},
          .reads_a = combine != Combine::Add || alpha != 0.0,
          .reads_b = combine != Combine::Add || beta != 0.0};
}

const auto& elementwise_op = define_op<Map>(ops::map_op("elementwise", false));

const Described elementwise_description(erased::elementwise, elementwise<Complex>, elementwise_op, checked_elementwise,
                                        {.summary = {.does = "Sum, product or quotient, entry by entry"},
                                         .operands = {input("a"), "b"},
                                         .c = "combine m n alpha a[m,n] beta b[m,n]"});

}  // namespace

Op<Map>::Definition ops::map_op(std::string name, bool with_tiles) {
  Op<Map>::Definition definition{
      .name = std::move(name),
      .fields = {exact_key("type"), log_key("m"), log_key("n"), log_key("batch")},
      .key = [](const Map& call) { return Key{call.dtype(), call.out.rows, call.out.cols, call.out.batch}; },
      .families = {ragged_too(gpu_family<Map>("strided", ops::map_strided)),
                   ragged_too(cpu_family<Map>("strided", any_size, BATCHLAS_PER_ISA(ops::map_columns)))}};
  if (with_tiles) definition.families.push_back(ragged_too(gpu_family<Map>("tiled", ops::map_tiled)));
  return definition;
}

constinit decltype(erased::elementwise) erased::elementwise{elementwise_description};

}  // namespace batchlas
