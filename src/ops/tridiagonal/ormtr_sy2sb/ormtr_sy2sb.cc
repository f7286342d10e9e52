// Products with the Q of sytrd_sy2sb, by the driver of ormtr.
#include "batchlas/ops/ormtr_sy2sb.hh"

#include "descriptions/described.hh"
#include "ops/tridiagonal/ormtr/call.hh"
#include "ops/tridiagonal/ormtr/families.hh"

namespace batchlas {
namespace {

using namespace descriptions;
using namespace ops;
using namespace select;

/// The upper triangle is the lower one of the conjugate matrix.
Ormtr checked_sy2sb(runtime::Arguments& arguments, const AnyMatrix& a, const AnyMatrix& c, const AnyMatrix& tau,
                    const OrmtrSy2sbOptions& options) {
  Ormtr call = checked_square(arguments, a, c, tau, a.rows - 1, true, options);
  if (arguments.flag("uplo", options.uplo) == Uplo::Lower) return call;
  call.v = a.transposed();
  call.conjugate = is_complex(a.dtype) && !call.conjugate;
  return call;
}

const auto& ormtr_sy2sb_op = define_op<Ormtr>(shifted_op("ormtr_sy2sb"));

const Described ormtr_sy2sb_description(erased::ormtr_sy2sb, ormtr_sy2sb<Complex>, ormtr_sy2sb_op, checked_sy2sb,
                                        {.summary = {.does = "Applies the Q of `sytrd_sy2sb`"},
                                         .operands = {input("a"), "c", input("tau")},
                                         .c = "side uplo trans m n kd a[on(side,m,n)] tau[on(side,m,n)-kd] c[m,n]"});

}  // namespace

constinit decltype(erased::ormtr_sy2sb) erased::ormtr_sy2sb{ormtr_sy2sb_description};

}  // namespace batchlas
