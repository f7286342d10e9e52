// The ops in which each entry of the result comes from one entry of each operand: elementwise, lascl and transpose.
#include "batchlas/ops/elementwise.hh"

#include <cmath>

#include "batchlas/ops/lascl.hh"
#include "batchlas/ops/transpose.hh"
#include "ops/auxiliary/elementwise/call.hh"
#include "runtime/text.hh"
#include "select/op.hh"

namespace batchlas {
namespace {

using ops::Map;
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

/// Splits `to` / `from` into factors that the type holds, and that all grow or all shrink. The one that rounds meets
/// the larger numbers.
void set_ratio(Map& call, double to, double from) {
  const int limit = real_type(call.dtype()) == DType::F32 ? 120 : 1000;
  int of_to = 0;
  int of_from = 0;
  const double mantissa = std::frexp(to, &of_to) / std::frexp(from, &of_from);
  int exponent = of_to - of_from;
  const bool grows = exponent > 0;
  double powers[2] = {1, 1};
  for (double& power : powers) {
    if (to == 0 || std::abs(exponent) <= limit) break;
    power = std::ldexp(1, grows ? limit : -limit);
    exponent -= grows ? limit : -limit;
  }
  const double rest = std::ldexp(mantissa, exponent);
  call.alpha = {grows ? powers[0] : rest};
  call.further[0] = powers[1];
  call.further[1] = grows ? rest : powers[0];
}

Map checked_lascl(runtime::Arguments& arguments, const AnyMatrix& a, const LasclOptions& options) {
  arguments.lead("A", a);
  const double from = arguments.real_scalar("cfrom", options.cfrom);
  const double to = arguments.real_scalar("cto", options.cto);
  if (from == 0 || !std::isfinite(from) || !std::isfinite(to)) {
    runtime::reject("lascl: cfrom is {} and cto {} in {}; both must be finite, and cfrom not 0", from, to,
                    to_string(real_type(a.dtype)));
  }
  const AnyMatrix out = arguments.updated("A", a, options.out, {a.rows, a.cols});
  Map call{.a = a, .b = out, .out = out};
  call.portion = arguments.flag("portion", options.portion, {Portion::All, Portion::Lower, Portion::Upper});
  set_ratio(call, to, from);
  return call;
}

Map checked_transpose(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& b,
                      const TransposeOptions& options) {
  arguments.lead("B", b);
  const AnyMatrix source = arguments.input("A", a, {b.cols, b.rows});
  return {.a = source.transposed(),
          .b = b,
          .out = arguments.output("B", b, {b.rows, b.cols}),
          .conjugate = options.conjugate};
}

Op<Map>::Definition map_op(std::string name, bool with_tiles) {
  Op<Map>::Definition definition{
      .name = std::move(name),
      .fields = {exact_key("type"), log_key("m"), log_key("n"), log_key("batch")},
      .key = [](const Map& call) { return Key{call.dtype(), call.out.rows, call.out.cols, call.out.batch}; },
      .families = {ragged_too(gpu_family<Map>("strided", ops::map_strided)),
                   ragged_too(cpu_family<Map>("strided", any_size, BATCHLAS_PER_ISA(ops::map_columns)))}};
  if (with_tiles) definition.families.push_back(ragged_too(gpu_family<Map>("tiled", ops::map_tiled)));
  return definition;
}

const auto& elementwise_op = define_op<Map>(map_op("elementwise", false));
const auto& lascl_op = define_op<Map>(map_op("lascl", false));
const auto& transpose_op = define_op<Map>(map_op("transpose", true));

}  // namespace

Event erased::elementwise(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const ElementwiseOptions& options,
                          Workspace workspace) {
  return submit(elementwise_op, queue, workspace, checked_elementwise, a, b, options);
}

std::size_t erased::elementwise_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& b,
                                            const ElementwiseOptions& options) {
  return buffer_size(elementwise_op, queue, checked_elementwise, a, b, options);
}

Event erased::lascl(Queue& queue, const AnyMatrix& a, const LasclOptions& options, Workspace workspace) {
  return submit(lascl_op, queue, workspace, checked_lascl, a, options);
}

std::size_t erased::lascl_buffer_size(Queue& queue, const AnyMatrix& a, const LasclOptions& options) {
  return buffer_size(lascl_op, queue, checked_lascl, a, options);
}

Event erased::transpose(Queue& queue, const AnyMatrix& a, const AnyMatrix& b, const TransposeOptions& options,
                        Workspace workspace) {
  return submit(transpose_op, queue, workspace, checked_transpose, a, b, options);
}

std::size_t erased::transpose_buffer_size(Queue& queue, const AnyMatrix& a, const AnyMatrix& b,
                                          const TransposeOptions& options) {
  return buffer_size(transpose_op, queue, checked_transpose, a, b, options);
}

}  // namespace batchlas
