// Multiplies by a ratio without overflow or underflow, by the kernels of elementwise.
#include "batchlas/ops/lascl.hh"

#include <cmath>

#include "descriptions/described.hh"
#include "ops/auxiliary/elementwise/call.hh"
#include "ops/auxiliary/elementwise/families.hh"
#include "runtime/text.hh"

namespace batchlas {
namespace {

using ops::Map;
using namespace descriptions;
using namespace select;

/// Splits `to` / `from` into three factors that the type can hold, all of which scale in the same direction. Only one
/// of them is not a power of two, and it is applied where the numbers are largest, so that it does not round a
/// subnormal.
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

const auto& lascl_op = define_op<Map>(ops::map_op("lascl", false));

const Described lascl_description(erased::lascl, lascl<Complex>, lascl_op, checked_lascl,
                                  {.summary = {.does = "Scaling by a ratio, without overflow"},
                                   .operands = {"a"},
                                   .c = "portion cfrom:real cto:real m n a[m,n]"});

}  // namespace

constinit decltype(erased::lascl) erased::lascl{lascl_description};

}  // namespace batchlas
